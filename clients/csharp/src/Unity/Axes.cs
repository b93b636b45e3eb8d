using System;
using UnityEngine;

namespace Worldmesh.Unity
{
    /// <summary>How the world's x, y and height lie in Unity. None of these mirrors a map.</summary>
    public enum Axes
    {
        /// <summary>(x, height, −y). Seen from above with z up, a map of tiles lies as it does in its editor.</summary>
        FlipZ,
        /// <summary>(−x, height, y). A level lies as Unity imports its file, by negating x.</summary>
        FlipX,
        /// <summary>(x, −y, −height), for a 2D game.</summary>
        Flat,
    }

    public static class AxesExtensions
    {
        public static Vector3 ToUnity(this Axes axes, Position position) => axes switch
        {
            Axes.FlipX => new Vector3((float)-position.X, (float)position.Height, (float)position.Y),
            Axes.Flat => new Vector3((float)position.X, (float)-position.Y, (float)-position.Height),
            _ => new Vector3((float)position.X, (float)position.Height, (float)-position.Y),
        };

        /// <summary>For a position or a direction.</summary>
        public static Position ToWorld(this Axes axes, Vector3 vector) => axes switch
        {
            Axes.FlipX => new Position(-vector.x, vector.z, vector.y),
            Axes.Flat => new Position(vector.x, -vector.y, -vector.z),
            _ => new Position(vector.x, -vector.z, vector.y),
        };

        /// <summary>The direction in which a body with that aim looks, with its pitch.</summary>
        public static Vector3 ToDirection(this Axes axes, Aim aim)
        {
            double level = Math.Cos(aim.Pitch);
            return axes.ToUnity(
                new Position(level * Math.Cos(aim.Yaw), level * Math.Sin(aim.Yaw), Math.Sin(aim.Pitch)));
        }

        public static Aim ToAim(this Axes axes, Vector3 direction)
        {
            var look = axes.ToWorld(direction);
            return new Aim(Math.Atan2(look.Y, look.X), Math.Atan2(look.Height, look.Ground.Length));
        }

        /// <summary>
        /// Turns an upright body to that yaw. A model's front is its z axis, and in a flat world a sprite's front is
        /// its x axis.
        /// </summary>
        public static Quaternion ToRotation(this Axes axes, double yaw)
        {
            if (axes == Axes.Flat) return Quaternion.Euler(0, 0, (float)-yaw * Mathf.Rad2Deg);
            var front = axes.ToDirection(new Aim(yaw));
            return Quaternion.Euler(0, (float)Math.Atan2(front.x, front.z) * Mathf.Rad2Deg, 0);
        }
    }
}
