using System;
using System.Collections.Generic;

namespace Worldmesh
{
    /// <summary>The chunks of a map of tiles that have come, and how their walls stop a step.</summary>
    internal sealed class TileMap : IMap
    {
        private const int ChunkBits = 5;
        private const int ChunkTiles = 1 << ChunkBits;
        /// <summary>Four times as many as the largest map has.</summary>
        private const int MaxChunks = 1 << 20;

        /// <summary>Each has a bit for each tile that is floor, by its row and then its column.</summary>
        private readonly Dictionary<long, uint[]> _chunks = new();

        public TileMap(int side) => Side = side;

        /// <summary>Of a tile, in grains.</summary>
        public int Side { get; }

        /// <summary>Returns the ground that the chunk covers.</summary>
        public Area ReadChunk(ByteReader from)
        {
            long column = from.I32();
            long row = from.I32();
            var rows = new uint[ChunkTiles];
            for (int place = 0; place < rows.Length; place++) rows[place] = from.U32();
            _chunks[Key(column, row)] = rows;
            if (_chunks.Count > MaxChunks) throw new ProtocolException($"a map has more than {MaxChunks} chunks");
            long side = ChunkTiles * Side;
            return new Area(
                new Grains(column * side, row * side).InUnits,
                new Grains((column + 1) * side, (row + 1) * side).InUnits);
        }

        public bool? IsFloor(Grains point)
        {
            long column = Grains.DivideDown(point.X, Side);
            long row = Grains.DivideDown(point.Y, Side);
            if (!_chunks.TryGetValue(Key(column >> ChunkBits, row >> ChunkBits), out var rows)) return null;
            return (rows[row & (ChunkTiles - 1)] >> (int)(column & (ChunkTiles - 1)) & 1) == 1;
        }

        /// <summary>What has not come counts as floor.</summary>
        public Footing Step(Footing from, Grains to)
        {
            var stride = to - from.Point;
            long parts = 1 + stride.Reach / Side;
            long x = from.X;
            long y = from.Y;
            for (long part = 0; part < parts; part++)
            {
                var move = stride.Part(part, parts);
                x = IsFloor(new Grains(x + move.X, y)) == false ? WithinTile(x, move.X) : x + move.X;
                y = IsFloor(new Grains(x, y + move.Y)) == false ? WithinTile(y, move.Y) : y + move.Y;
            }
            return new Footing(new Grains(x, y), from.Height);
        }

        /// <summary>
        /// A long's hash is the XOR of its halves, so the multiplier keeps a grid's keys from colliding.
        /// </summary>
        private static long Key(long column, long row) => row << 32 | (uint)(column + row * 40_503);

        private long WithinTile(long start, long move)
        {
            long low = Grains.DivideDown(start, Side) * Side;
            return Math.Clamp(start + move, low, low + Side - 1);
        }
    }
}
