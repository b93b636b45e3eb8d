using System;

namespace Worldmesh
{
    /// <summary>What is needed to read the updates in one message.</summary>
    internal readonly struct MessageHead
    {
        public readonly long Tick;
        public readonly Grains Anchor;
        public readonly int Shift;

        public MessageHead(long tick, Grains anchor, int shift)
        {
            Tick = tick;
            Anchor = anchor;
            Shift = shift;
        }
    }

    /// <summary>The position of one body in view.</summary>
    internal struct Update
    {
        public const int Aliases = 1 << 14;
        public const double RadiansPerStep = Math.PI / 128;
        private const int IsMovingBit = 1 << 14;
        private const int HasExtrasBit = 1 << 15;

        public int Alias;
        public Footing Footing;
        public byte Yaw;
        public sbyte Pitch;
        public bool IsMoving;
        public byte Age;
        public long MessageTick;

        /// <summary>When the body stood there.</summary>
        public readonly long Tick => MessageTick - Age;

        public static int ReadAlias(ref ByteReader from)
        {
            int alias = from.U16();
            return alias < Aliases ? alias : throw new ProtocolException($"a message has the invalid alias {alias}");
        }

        public static Update Read(ref ByteReader from, in MessageHead head)
        {
            int flags = from.U16();
            var update = Unpack(flags % Aliases, from.U32(), head);
            update.IsMoving = (flags & IsMovingBit) != 0;
            if ((flags & HasExtrasBit) == 0) return update;
            var extras = from.Sized();
            update.Age = extras.U8OrZero();
            update.Pitch = (sbyte)extras.U8OrZero();
            int height = extras.IsAtEnd ? 0 : extras.Sint32();
            update.Footing = new Footing(
                extras.IsAtEnd ? update.Footing.Point : new Grains(extras.I32(), extras.I32()), height);
            return update;
        }

        /// <summary>Reads a block's entry. A short one continues from where the client has the body.</summary>
        public static Update ReadEntry(ReadOnlySpan<byte> entry, int alias, Footing before, in MessageHead head)
        {
            if (entry.Length > 3) return Unpack(alias, new ByteReader(entry).U32(), head);
            var footing = new Footing(
                Nearest(entry[0], 8, before.X, head.Shift), Nearest(entry[1], 8, before.Y, head.Shift), 0);
            return Moving(alias, footing, entry[2], head);
        }

        private static Update Unpack(int alias, uint packed, in MessageHead head)
        {
            int x = Nearest((int)packed, 12, (int)head.Anchor.X, head.Shift);
            int y = Nearest((int)(packed >> 12), 12, (int)head.Anchor.Y, head.Shift);
            return Moving(alias, new Footing(x, y, 0), (byte)(packed >> 24), head);
        }

        private static Update Moving(int alias, Footing footing, byte yaw, in MessageHead head) =>
            new() { Alias = alias, Footing = footing, Yaw = yaw, IsMoving = true, MessageTick = head.Tick };

        /// <summary>Of all the coordinates with so many of those low bits, the one nearest to the anchor's.</summary>
        private static int Nearest(int bits, int count, int anchor, int shift)
        {
            int origin = anchor >> shift;
            int offset = (bits - origin) << (32 - count) >> (32 - count);
            return ((origin + offset) << shift) + (1 << shift >> 1);
        }
    }
}
