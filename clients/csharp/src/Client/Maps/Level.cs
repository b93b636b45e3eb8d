using System;
using System.Collections.Generic;

namespace Worldmesh
{
    /// <summary>The polygons of a level that have come, and how a step moves over them.</summary>
    internal sealed class Level : IMap
    {
        private const int MaxPolygonsInNote = 64;
        private const int MaxPolygons = 1 << 21;
        /// <summary>A step is taken in parts that are shorter than this along each axis.</summary>
        private const int PartGrains = 128;
        /// <summary>For each part.</summary>
        private const int MaxVisited = 32;
        /// <summary>
        /// A polygon that is further above or below a body than this is another floor than the body's.
        /// </summary>
        private const int SameFloorGrains = 64;
        /// <summary>Polygons are listed by squares with a side of 32 units.</summary>
        private const int SquareBits = 13;

        private static readonly List<FloorPolygon> NoPolygons = new();

        private readonly Dictionary<uint, FloorPolygon> _polygons = new();
        private readonly Dictionary<long, List<FloorPolygon>> _squares = new();
        private readonly List<FloorPolygon> _queue = new(MaxVisited);

        public IReadOnlyCollection<FloorPolygon> Polygons => _polygons.Values;

        /// <summary>Reads what follows the space in the note Polygons.</summary>
        public static List<FloorPolygon> ReadPolygons(ByteReader from)
        {
            long next = from.Uint32();
            var polygons = from.List(MaxPolygonsInNote, item => new FloorPolygon((uint)next++, item.Sized()));
            return next - 1 <= uint.MaxValue
                ? polygons
                : throw new ProtocolException("a polygon has too large a number");
        }

        /// <summary>It replaces an earlier one with its number.</summary>
        public void Add(FloorPolygon polygon)
        {
            if (_polygons.TryGetValue(polygon.Number, out var earlier))
            {
                foreach (long square in SquaresOf(earlier)) _squares[square].Remove(earlier);
            }
            _polygons[polygon.Number] = polygon;
            if (_polygons.Count > MaxPolygons)
            {
                throw new ProtocolException($"a level has more than {MaxPolygons} polygons");
            }
            foreach (long square in SquaresOf(polygon))
            {
                if (!_squares.TryGetValue(square, out var listed)) _squares[square] = listed = new List<FloorPolygon>();
                listed.Add(polygon);
            }
        }

        /// <summary>At any height. Where no polygon is, one may be yet to come.</summary>
        public bool? IsFloor(Grains point)
        {
            bool? isFloor = null;
            foreach (var polygon in Near(point))
            {
                if (polygon.Holds(point)) isFloor = isFloor == true || !polygon.IsClosed;
            }
            return isFloor;
        }

        /// <summary>Nothing stops a step that begins on no polygon.</summary>
        public Footing Step(Footing from, Grains to) =>
            Locate(from) is { } polygon ? Walk(polygon, from.Point, to, out _) : new Footing(to, from.Height);

        /// <summary>Whether every polygon that the step depends on has come.</summary>
        public bool KnowsStep(Footing from, Grains to)
        {
            if (Locate(from) is not { } polygon || Math.Abs(polygon.HeightAt(from.Point) - from.Height) > SameFloorGrains)
            {
                return false;
            }
            Walk(polygon, from.Point, to, out bool hasGap);
            return !hasGap;
        }

        private static long SquareKey(long column, long row) => (row << (32 - SquareBits)) + column;

        private static IEnumerable<long> SquaresOf(FloorPolygon polygon)
        {
            for (long row = polygon.Min.Y >> SquareBits; row <= polygon.Max.Y >> SquareBits; row++)
            {
                for (long column = polygon.Min.X >> SquareBits; column <= polygon.Max.X >> SquareBits; column++)
                {
                    yield return SquareKey(column, row);
                }
            }
        }

        private List<FloorPolygon> Near(Grains point) =>
            _squares.TryGetValue(SquareKey(point.X >> SquareBits, point.Y >> SquareBits), out var listed)
                ? listed
                : NoPolygons;

        /// <summary>
        /// The polygon that a body stands on: the nearest in height, then one that is not closed, then the lowest
        /// number.
        /// </summary>
        private FloorPolygon? Locate(Footing at)
        {
            FloorPolygon? best = null;
            long bestRank = long.MaxValue;
            foreach (var polygon in Near(at.Point))
            {
                if (!polygon.Holds(at.Point)) continue;
                long rank = 2 * Math.Abs(polygon.HeightAt(at.Point) - at.Height) + (polygon.IsClosed ? 1 : 0);
                if (rank > bestRank || (rank == bestRank && polygon.Number > best!.Number)) continue;
                best = polygon;
                bestRank = rank;
            }
            return best;
        }

        private Footing Walk(FloorPolygon polygon, Grains from, Grains to, out bool hasGap)
        {
            hasGap = false;
            var stride = to - from;
            long parts = 1 + stride.Reach / PartGrains;
            for (long part = 0; part < parts; part++)
            {
                from = Slide(ref polygon, from, from + stride.Part(part, parts), ref hasGap);
            }
            return new Footing(from, polygon.HeightAt(from));
        }

        /// <summary>
        /// Gives <c>to</c> if that can be reached, and otherwise the nearest point to it beside a wall that is no
        /// further away.
        /// </summary>
        private Grains Slide(ref FloorPolygon standingOn, Grains from, Grains to, ref bool hasGap)
        {
            long reach = (to - from).LengthSquared;
            // One on whom a door has closed may walk out.
            bool passesDoors = standingOn.IsClosed;
            var best = from;
            _queue.Clear();
            _queue.Add(standingOn);
            for (int place = 0; place < _queue.Count; place++)
            {
                var polygon = _queue[place];
                if (polygon.Holds(to))
                {
                    standingOn = polygon;
                    return to;
                }
                foreach (var edge in polygon.Edges)
                {
                    // The margin makes up for rounding.
                    if ((edge.NearestTo(from) - from).LengthSquared > 2 * reach + 8) continue;
                    FloorPolygon? next = null;
                    if (edge.Beyond is { } number && !_polygons.TryGetValue(number, out next)) hasGap = true;
                    if (next != null && (!next.IsClosed || passesDoors))
                    {
                        if (_queue.Count < MaxVisited && !_queue.Contains(next)) _queue.Add(next);
                    }
                    else if (Edge.Side(edge.From, edge.To, to) < 0
                        && ImproveBeside(edge.NearestTo(to), polygon, from, to, ref best))
                    {
                        standingOn = polygon;
                    }
                }
            }
            return best;
        }

        /// <summary>
        /// Tries a point on a wall and the eight around it, row by row. Returns whether one was better.
        /// </summary>
        private static bool ImproveBeside(Grains wall, FloorPolygon polygon, Grains from, Grains to, ref Grains best)
        {
            bool isImproved = false;
            for (int place = 0; place < 9; place++)
            {
                var point = wall + new Grains(place % 3 - 1, place / 3 - 1);
                bool isBetter = (point - to).LengthSquared < (best - to).LengthSquared;
                if (!isBetter || (point - from).LengthSquared > (to - from).LengthSquared || !polygon.Holds(point))
                {
                    continue;
                }
                best = point;
                isImproved = true;
            }
            return isImproved;
        }
    }
}
