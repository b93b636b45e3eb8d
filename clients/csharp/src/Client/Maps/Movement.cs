using System;

namespace Worldmesh
{
    /// <summary>A space's map, as far as it has come.</summary>
    internal interface IMap
    {
        /// <summary>Null where the map has not come.</summary>
        bool? IsFloor(Grains point);

        /// <summary>Where a step towards that point ends.</summary>
        Footing Step(Footing from, Grains to);
    }

    /// <summary>
    /// Movement that the game has imposed on the player. Each of its ticks takes the place of one step.
    /// </summary>
    internal readonly struct Push
    {
        public Push(Grains stride, int ticksLeft, int stepsOwed) =>
            (Stride, TicksLeft, StepsOwed) = (stride, ticksLeft, stepsOwed);

        public Grains Stride { get; }
        public int TicksLeft { get; }
        /// <summary>Its ticks that have passed without a step. So many of the next steps move nothing.</summary>
        public int StepsOwed { get; }

        public Push AfterStep =>
            StepsOwed > 0 ? new(Stride, TicksLeft, StepsOwed - 1) : new(Stride, Math.Max(0, TicksLeft - 1), 0);
    }

    /// <summary>One step, rounded at every operation as the server rounds it, so that a prediction is exact.</summary>
    internal static class Movement
    {
        private const int FullStick = 127;
        private const int Farthest = 1 << 30;

        /// <summary>The direction's length is the share of full speed, and is cut to 1.</summary>
        public static (sbyte X, sbyte Y) StickFor(Point direction)
        {
            double length = Math.Max(1, direction.Length);
            return (Round(direction.X / length), Round(direction.Y / length));

            static sbyte Round(double share) => (sbyte)Math.Round(share * FullStick, MidpointRounding.AwayFromZero);
        }

        public static Grains Stride(int stickX, int stickY, float speed, int tickHz)
        {
            var velocity = Times(Cut(Over(new Point(stickX, stickY), FullStick), 1), speed);
            var stride = Times(Cut(velocity, speed), F32((double)Grains.PerUnit / tickHz));
            return new Grains(Whole(stride.X), Whole(stride.Y));

            static long Whole(double part) =>
                double.IsNaN(part) ? 0 : (long)Math.Clamp(part, short.MinValue, short.MaxValue);
        }

        /// <summary>
        /// No gateway puts a body outside its space, or further out than this, but the way back could take millions of
        /// parts.
        /// </summary>
        public static bool CanStepFrom(Footing from, Area bounds) =>
            bounds.Contains(from.Point.InUnits)
            && from.X is >= -Farthest and < Farthest && from.Y is >= -Farthest and < Farthest;

        /// <summary>A wall, or the edge of the space, stops whatever part of the stride meets it.</summary>
        public static Footing Advance(Footing from, Grains stride, Area bounds, IMap? map)
        {
            if (!CanStepFrom(from, bounds)) return from;
            var min = Grains.FromUnits(bounds.Min);
            var max = Grains.FromUnits(bounds.Max);
            var to = new Grains(
                Math.Clamp(from.X + stride.X, min.X, max.X - 1), Math.Clamp(from.Y + stride.Y, min.Y, max.Y - 1));
            if ((to - from.Point).IsZero) return from;
            return map?.Step(from, to) ?? new Footing(to, from.Height);
        }

        /// <summary>
        /// An operation on two floats that is done in doubles, and then rounded by this, gives the very float that the
        /// server gets. Plain floats might not: Mono may keep more bits, and IL2CPP's compiler may fuse two operations.
        /// </summary>
        private static double F32(double exact) => (float)exact;

        private static Point Times(Point vector, double factor) => new(F32(vector.X * factor), F32(vector.Y * factor));

        private static Point Over(Point vector, double divisor) =>
            new(F32(vector.X / divisor), F32(vector.Y / divisor));

        private static Point Cut(Point vector, double max)
        {
            double squared = F32(F32(vector.X * vector.X) + F32(vector.Y * vector.Y));
            return squared > F32(max * max) ? Times(Over(vector, F32(Math.Sqrt(squared))), max) : vector;
        }
    }
}
