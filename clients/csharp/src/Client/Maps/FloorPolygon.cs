using System;
using System.Collections.Generic;
using System.Linq;

namespace Worldmesh
{
    /// <summary>A convex piece of a level's floor.</summary>
    public sealed class FloorPolygon
    {
        private const int MaxVertices = 256;
        private const int MinEdges = 3;
        private const int MaxEdges = 16;
        private const int MaxTriangles = 512;
        private const int MaxCoordinate = 1 << 30;
        /// <summary>
        /// From the first vertex to any other, along each axis. It keeps every product within a long.
        /// </summary>
        private const int MaxSpan = 1 << 16;

        private readonly Footing[] _vertices;
        private readonly List<byte[]> _triangles;

        internal FloorPolygon(uint number, ByteReader from)
        {
            Number = number;
            IsClosed = (from.U8() & 1) != 0;
            _vertices = ReadVertices(ref from);
            var beyond = from.List(MaxEdges, item => item.Uint32());
            _triangles = from.List(MaxTriangles, item => item.Take(3).ToArray());
            if (beyond.Count < MinEdges) throw new ProtocolException($"a polygon has fewer than {MinEdges} edges");
            if (beyond.Count > _vertices.Length || _triangles.Any(triangle => triangle.Any(place => place >= _vertices.Length)))
            {
                throw new ProtocolException("a polygon names a vertex that it lacks");
            }
            Edges = new Edge[beyond.Count];
            Min = Max = _vertices[0].Point;
            for (int place = 0; place < Edges.Length; place++)
            {
                var corner = _vertices[place].Point;
                Edges[place] = new Edge(
                    corner, _vertices[(place + 1) % Edges.Length].Point, beyond[place] == 0 ? null : beyond[place] - 1);
                Min = new Grains(Math.Min(Min.X, corner.X), Math.Min(Min.Y, corner.Y));
                Max = new Grains(Math.Max(Max.X, corner.X), Math.Max(Max.Y, corner.Y));
            }
        }

        public uint Number { get; }
        /// <summary>Whether it lies in a door that is closed.</summary>
        public bool IsClosed { get; }
        public IEnumerable<Position> Corners => _vertices.Take(Edges.Length).Select(vertex => vertex.InUnits);
        /// <summary>
        /// For each corner: the number of the polygon beyond the edge to the next, or null if that edge is a wall.
        /// </summary>
        public IEnumerable<uint?> Neighbours => Edges.Select(edge => edge.Beyond);
        /// <summary>
        /// Three positions for each of the triangles that cover it, and that give the heights between its corners.
        /// </summary>
        public IEnumerable<Position> Triangles =>
            _triangles.SelectMany(triangle => triangle).Select(place => _vertices[place].InUnits);

        internal Edge[] Edges { get; }
        /// <summary>The corners' least coordinates.</summary>
        internal Grains Min { get; }
        internal Grains Max { get; }

        /// <summary>Its edges count as inside.</summary>
        internal bool Holds(Grains point)
        {
            if (point.X < Min.X || point.X > Max.X || point.Y < Min.Y || point.Y > Max.Y) return false;
            foreach (var edge in Edges)
            {
                if (Edge.Side(edge.From, edge.To, point) < 0) return false;
            }
            return true;
        }

        /// <summary>
        /// Rounding leaves slivers between the triangles and the edges. A point there goes by the triangle that it is
        /// least outside.
        /// </summary>
        internal long HeightAt(Grains point)
        {
            long height = _vertices[0].Height;
            long best = long.MinValue;
            foreach (byte[] triangle in _triangles)
            {
                var (a, b, c) = (_vertices[triangle[0]], _vertices[triangle[1]], _vertices[triangle[2]]);
                long ofA = Edge.Side(b.Point, c.Point, point);
                long ofB = Edge.Side(c.Point, a.Point, point);
                long ofC = Edge.Side(a.Point, b.Point, point);
                long least = Math.Min(Math.Min(0, ofA), Math.Min(ofB, ofC));
                if (least <= best) continue;
                best = least;
                (ofA, ofB, ofC) = (Math.Max(ofA, 0), Math.Max(ofB, 0), Math.Max(ofC, 0));
                height = a.Height + Grains.DivideDown(
                    ofB * (b.Height - a.Height) + ofC * (c.Height - a.Height), Math.Max(ofA + ofB + ofC, 1));
            }
            return height;
        }

        private static Footing[] ReadVertices(ref ByteReader from)
        {
            var offsets = from.List(MaxVertices, item => new Footing(item.Sint32(), item.Sint32(), item.Sint32()));
            var vertices = new Footing[offsets.Count];
            long x = 0, y = 0, height = 0;
            for (int place = 0; place < vertices.Length; place++)
            {
                x += offsets[place].X;
                y += offsets[place].Y;
                height += offsets[place].Height;
                var first = offsets[0];
                if (place == 0 && Greatest(x, y, height) > MaxCoordinate)
                {
                    throw new ProtocolException("a polygon is too far out");
                }
                if (Greatest(x - first.X, y - first.Y, height - first.Height) > MaxSpan)
                {
                    throw new ProtocolException("a polygon is too large");
                }
                vertices[place] = new Footing(new Grains(x, y), height);
            }
            return vertices;

            static long Greatest(long a, long b, long c) => Math.Max(new Grains(a, b).Reach, Math.Abs(c));
        }
    }

    internal readonly struct Edge
    {
        public Edge(Grains from, Grains to, uint? beyond) => (From, To, Beyond) = (from, to, beyond);

        public Grains From { get; }
        public Grains To { get; }
        /// <summary>The number of the polygon beyond it. A wall has none.</summary>
        public uint? Beyond { get; }

        /// <summary>It is positive if the point is on the inner side of an edge from a to b.</summary>
        public static long Side(Grains a, Grains b, Grains point) =>
            (b.X - a.X) * (point.Y - a.Y) - (b.Y - a.Y) * (point.X - a.X);

        /// <summary>It is rounded down, and so may lie just beside the edge.</summary>
        public Grains NearestTo(Grains point)
        {
            var run = To - From;
            long along = Math.Clamp(run.X * (point.X - From.X) + run.Y * (point.Y - From.Y), 0, run.LengthSquared);
            long whole = Math.Max(run.LengthSquared, 1);
            return From + new Grains(Grains.DivideDown(run.X * along, whole), Grains.DivideDown(run.Y * along, whole));
        }
    }
}
