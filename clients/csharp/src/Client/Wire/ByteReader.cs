using System;
using System.Buffers.Binary;
using System.Collections.Generic;
using System.Text;

namespace Worldmesh
{
    internal delegate T ItemReader<T>(ByteReader item);

    /// <summary>
    /// Reads the protocol's types. Each method throws a <see cref="ProtocolException"/> if its value is malformed.
    /// </summary>
    internal ref struct ByteReader
    {
        public const int MaxUintBytes = 8;
        private const int MaxAddresses = 256;

        private static readonly UTF8Encoding StrictUtf8 = new(
            encoderShouldEmitUTF8Identifier: false, throwOnInvalidBytes: true);

        private readonly ReadOnlySpan<byte> _bytes;
        private int _at;

        public ByteReader(ReadOnlySpan<byte> bytes)
        {
            _bytes = bytes;
            _at = 0;
        }

        public int BytesLeft => _bytes.Length - _at;

        public bool IsAtEnd => _at == _bytes.Length;

        public static string DecodeText(ReadOnlySpan<byte> bytes)
        {
            try
            {
                return bytes.IsEmpty ? "" : StrictUtf8.GetString(bytes);
            }
            catch (ArgumentException)
            {
                throw new ProtocolException("a text is not UTF-8");
            }
        }

        public ReadOnlySpan<byte> Take(long count)
        {
            if (count > BytesLeft) throw CutShort();
            var taken = _bytes.Slice(_at, (int)count);
            _at += (int)count;
            return taken;
        }

        public byte U8() => IsAtEnd ? throw CutShort() : _bytes[_at++];
        /// <summary>For a value that may be left out at the end.</summary>
        public byte U8OrZero() => IsAtEnd ? (byte)0 : U8();
        public ushort U16() => BinaryPrimitives.ReadUInt16LittleEndian(Take(2));
        public int I32() => BinaryPrimitives.ReadInt32LittleEndian(Take(4));
        public uint U32() => (uint)I32();
        public float F32() => BitConverter.Int32BitsToSingle(I32());
        public ulong U64() => BinaryPrimitives.ReadUInt64LittleEndian(Take(8));
        public EntityId Id() => new(U64());
        public RequestId RequestId() => new(U64(), U64());
        public Point Point() => new(Grains.ToUnits(I32()), Grains.ToUnits(I32()));
        public Area Area() => new(Point(), Point());
        public ReadOnlySpan<byte> Bytes() => Take(Uint());
        public string Text() => DecodeText(Bytes());
        public Value Value() => MessagePackReader.Read(Bytes());
        public List<string> Addresses() => List(MaxAddresses, item => item.Text());

        /// <summary>Reads <c>bytes</c>, and returns a reader of their content.</summary>
        public ByteReader Sized() => new(Bytes());

        public long Uint()
        {
            long number = 0;
            for (int place = 0; place < MaxUintBytes; place++)
            {
                byte part = U8();
                number |= (part & 0x7fL) << (7 * place);
                if (part < 0x80 && number < 1L << 53) return number;
                if (part < 0x80) break;
            }
            throw TooLarge();
        }

        /// <summary>A <c>uint</c> that counts something with that greatest value.</summary>
        public int Uint(int max)
        {
            long number = Uint();
            return number <= max ? (int)number : throw TooLarge();
        }

        public uint Uint32()
        {
            long number = Uint();
            return number <= uint.MaxValue ? (uint)number : throw TooLarge();
        }

        public long Sint()
        {
            long number = Uint();
            return (number >> 1) ^ -(number & 1);
        }

        public short Sint16()
        {
            long number = Sint();
            return number == (short)number ? (short)number : throw TooLarge();
        }

        public int Sint32()
        {
            long number = Sint();
            return number == (int)number ? (int)number : throw TooLarge();
        }

        public List<T> List<T>(int limit, ItemReader<T> read)
        {
            var items = new List<T>();
            for (var list = Sized(); !list.IsAtEnd;)
            {
                if (items.Count == limit) throw new ProtocolException($"a list has more than {limit} items");
                items.Add(read(list.Sized()));
            }
            return items;
        }

        private static ProtocolException CutShort() => new("a message is cut short");

        private static ProtocolException TooLarge() => new("a number is too large");
    }
}
