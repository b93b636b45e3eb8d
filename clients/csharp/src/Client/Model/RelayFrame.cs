using System.Collections.Generic;

namespace Worldmesh
{
    /// <summary>One tick of a relay. All who follow it get the same frames.</summary>
    public sealed class RelayFrame
    {
        private const int MaxSeats = 32;

        internal RelayFrame(EntityId record, uint number, ByteReader from)
        {
            Record = record;
            Number = number;
            TakenSeats = from.Uint32();
            var inputs = new List<(int, byte[])>();
            while (!from.IsAtEnd)
            {
                var tag = (Part)from.U8();
                var part = from.Sized();
                if (tag == Part.Input) inputs.Add((part.U8(), part.Bytes().ToArray()));
                if (tag == Part.Mismatch)
                {
                    Mismatch = new Mismatch(part.Uint32(), part.List(MaxSeats, item => ((int)item.U8(), item.U32())));
                }
            }
            Inputs = inputs;
        }

        private enum Part { Input, Mismatch }

        /// <summary>The record that has the relay.</summary>
        public EntityId Record { get; }
        /// <summary>The first is 0.</summary>
        public uint Number { get; }
        /// <summary>A bit for each seat that is taken, with the first seat as the lowest.</summary>
        public uint TakenSeats { get; }
        /// <summary>In the order in which all are to apply them.</summary>
        public IReadOnlyList<(int Seat, byte[] Data)> Inputs { get; }
        public Mismatch? Mismatch { get; }
    }

    /// <summary>The members' checksums for an earlier frame differ.</summary>
    public sealed class Mismatch
    {
        internal Mismatch(uint frame, IReadOnlyList<(int, uint)> checksums) => (Frame, Checksums) = (frame, checksums);

        public uint Frame { get; }
        /// <summary>Those that had come.</summary>
        public IReadOnlyList<(int Seat, uint Checksum)> Checksums { get; }
    }

    /// <summary>A relay's last frame has come, and the client no longer follows it.</summary>
    public readonly struct RelayEnd
    {
        internal RelayEnd(EntityId record, uint? frames) => (Record, Frames) = (record, frames);

        public EntityId Record { get; }
        /// <summary>How many there have been. It is null if they are deleted, or never were.</summary>
        public uint? Frames { get; }
    }
}
