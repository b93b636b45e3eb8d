using System;

namespace Worldmesh
{
    /// <summary>A point or a stride on the ground plane, in the whole numbers that the server computes with.</summary>
    internal readonly struct Grains
    {
        public const int PerUnit = 256;

        public readonly long X;
        public readonly long Y;

        public Grains(long x, long y)
        {
            X = x;
            Y = y;
        }

        public bool IsZero => X == 0 && Y == 0;
        public long LengthSquared => X * X + Y * Y;
        /// <summary>The greater of its extents along the two axes.</summary>
        public long Reach => Math.Max(Math.Abs(X), Math.Abs(Y));
        public Point InUnits => new(ToUnits(X), ToUnits(Y));

        public static Grains operator +(Grains a, Grains b) => new(a.X + b.X, a.Y + b.Y);
        public static Grains operator -(Grains a, Grains b) => new(a.X - b.X, a.Y - b.Y);

        public static double ToUnits(long grains) => grains * (1.0 / PerUnit);

        public static int FromUnits(double units) =>
            (int)Math.Clamp(Math.Floor(units * PerUnit), int.MinValue, int.MaxValue);

        public static Grains FromUnits(Point point) => new(FromUnits(point.X), FromUnits(point.Y));

        /// <summary>The divisor must be above 0.</summary>
        public static long DivideDown(long number, long divisor) =>
            (number < 0 ? number - divisor + 1 : number) / divisor;

        /// <summary>One of so many parts, which add up to the whole.</summary>
        public Grains Part(long part, long parts) =>
            new(X * (part + 1) / parts - X * part / parts, Y * (part + 1) / parts - Y * part / parts);
    }

    /// <summary>A point with its height, in grains.</summary>
    internal readonly struct Footing
    {
        public readonly int X;
        public readonly int Y;
        public readonly int Height;

        public Footing(int x, int y, int height)
        {
            X = x;
            Y = y;
            Height = height;
        }

        public Footing(Grains point, long height) : this((int)point.X, (int)point.Y, (int)height) { }

        public Grains Point => new(X, Y);
        public Position InUnits => new(Grains.ToUnits(X), Grains.ToUnits(Y), Grains.ToUnits(Height));
    }
}
