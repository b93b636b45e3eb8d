using System;

namespace Worldmesh
{
    /// <summary>
    /// A point or a direction on the ground plane, in units. Doubles hold each of the server's positions exactly.
    /// </summary>
    public readonly struct Point
    {
        public Point(double x, double y) => (X, Y) = (x, y);

        public double X { get; }
        /// <summary>On a map of tiles, it grows downwards.</summary>
        public double Y { get; }
        public double Length => Math.Sqrt(X * X + Y * Y);

        public static Point operator +(Point a, Point b) => new(a.X + b.X, a.Y + b.Y);
        public static Point operator -(Point a, Point b) => new(a.X - b.X, a.Y - b.Y);
        public static Point operator *(Point point, double factor) => new(point.X * factor, point.Y * factor);

        public override string ToString() => FormattableString.Invariant($"({X}, {Y})");
    }

    /// <summary>A point with its height, in units.</summary>
    public readonly struct Position
    {
        public Position(double x, double y, double height) => (X, Y, Height) = (x, y, height);

        public double X { get; }
        public double Y { get; }
        public double Height { get; }
        public Point Ground => new(X, Y);

        public static Position operator +(Position a, Position b) => new(a.X + b.X, a.Y + b.Y, a.Height + b.Height);
        public static Position operator -(Position a, Position b) => new(a.X - b.X, a.Y - b.Y, a.Height - b.Height);
        public static Position operator *(Position a, double factor) =>
            new(a.X * factor, a.Y * factor, a.Height * factor);

        public override string ToString() => FormattableString.Invariant($"({X}, {Y}, {Height})");
    }

    /// <summary>Where a body is looking, in radians.</summary>
    public readonly struct Aim
    {
        public Aim(double yaw, double pitch = 0) => (Yaw, Pitch) = (yaw, pitch);

        /// <summary>From the x axis towards the y axis.</summary>
        public double Yaw { get; }
        /// <summary>Upwards. A step cuts it to a quarter turn either way.</summary>
        public double Pitch { get; }
    }

    /// <summary>Where to draw a body, and which way it faces.</summary>
    public readonly struct Placement
    {
        public Placement(Position position, Aim aim)
        {
            Position = position;
            Aim = aim;
        }

        public Position Position { get; }
        public Aim Aim { get; }
    }

    /// <summary>A rectangle on the ground plane. It includes its min, and excludes its max.</summary>
    public readonly struct Area
    {
        public Area(Point min, Point max)
        {
            Min = min;
            Max = max;
        }

        public Point Min { get; }
        public Point Max { get; }

        public bool Contains(Point point) => point.X >= Min.X && point.X < Max.X && point.Y >= Min.Y && point.Y < Max.Y;
    }
}
