using System;

namespace Worldmesh
{
    /// <summary>Reads one value. An extension, which no game's type is written as, reads as its bytes.</summary>
    internal ref struct MessagePackReader
    {
        public const int MaxDepth = 1024;

        private ByteReader _from;
        /// <summary>
        /// Each item takes a byte, so this bounds what nested lists allocate by their declared lengths.
        /// </summary>
        private long _itemsLeft;

        /// <exception cref="ProtocolException">The bytes are not MessagePack.</exception>
        public static Value Read(ReadOnlySpan<byte> bytes)
        {
            var reader = new MessagePackReader { _from = new ByteReader(bytes), _itemsLeft = bytes.Length };
            return reader.ReadValue(0);
        }

        private Value ReadValue(int depth)
        {
            if (depth > MaxDepth) throw new ProtocolException("a value is nested too deeply");
            int head = _from.U8();
            return head switch
            {
                < 0x80 => head,
                < 0x90 => ReadMap(head - 0x80, depth),
                < 0xa0 => ReadList(head - 0x90, depth),
                < 0xc0 => ByteReader.DecodeText(_from.Take(head - 0xa0)),
                0xc0 => Value.Nil,
                0xc1 => throw new ProtocolException("a value is not MessagePack"),
                0xc2 or 0xc3 => head == 0xc3,
                <= 0xc6 => _from.Take(BigEndian(1 << (head - 0xc4))).ToArray(),
                <= 0xc9 => _from.Take(1 + BigEndian(1 << (head - 0xc7))).Slice(1).ToArray(),
                0xca => (Value)BitConverter.Int32BitsToSingle((int)BigEndian(4)),
                0xcb => BitConverter.Int64BitsToDouble(BigEndian(8)),
                <= 0xcf => (ulong)BigEndian(1 << (head - 0xcc)),
                <= 0xd3 => Signed(1 << (head - 0xd0)),
                <= 0xd8 => _from.Take(1 + (1 << (head - 0xd4))).Slice(1).ToArray(),
                <= 0xdb => ByteReader.DecodeText(_from.Take(BigEndian(1 << (head - 0xd9)))),
                <= 0xdd => ReadList(BigEndian(2 << (head - 0xdc)), depth),
                <= 0xdf => ReadMap(BigEndian(2 << (head - 0xde)), depth),
                _ => head - 0x100,
            };
        }

        private long BigEndian(int size)
        {
            long number = 0;
            foreach (byte part in _from.Take(size)) number = number << 8 | part;
            return number;
        }

        private long Signed(int size) => BigEndian(size) << (64 - 8 * size) >> (64 - 8 * size);

        private Value ReadList(long count, int depth)
        {
            Reserve(count);
            var items = new Value[count];
            for (int place = 0; place < items.Length; place++) items[place] = ReadValue(depth + 1);
            return Value.List(items);
        }

        private Value ReadMap(long count, int depth)
        {
            Reserve(2 * count);
            var entries = new (Value, Value)[count];
            for (int place = 0; place < entries.Length; place++)
            {
                entries[place] = (ReadValue(depth + 1), ReadValue(depth + 1));
            }
            return Value.Map(entries);
        }

        private void Reserve(long items)
        {
            _itemsLeft -= items;
            if (_itemsLeft < 0) throw new ProtocolException("a value has more items than bytes");
        }
    }
}
