using System;
using System.IO;
using System.Text;

namespace Worldmesh
{
    /// <summary>Writes the protocol's types into a buffer that is used again and again.</summary>
    internal sealed class ByteWriter
    {
        private byte[] _buffer;

        public ByteWriter(int capacity = 256) => _buffer = new byte[capacity];

        public int Length { get; private set; }

        /// <summary>It is valid until the next write.</summary>
        public Span<byte> Written => _buffer.AsSpan(0, Length);

        public static int SizeOf(string text) => Encoding.UTF8.GetByteCount(text);

        public ByteWriter Clear()
        {
            Length = 0;
            return this;
        }

        public void WriteTo(Stream stream) => stream.Write(_buffer, 0, Length);

        /// <summary>Removes so many bytes from the front.</summary>
        public void Drop(int count)
        {
            Written.Slice(count).CopyTo(_buffer);
            Length -= count;
        }

        /// <summary>Adds so many bytes, for the caller to fill.</summary>
        public Span<byte> Extend(int count)
        {
            if (Length + count > _buffer.Length)
            {
                Array.Resize(ref _buffer, Math.Max(Length + count, 2 * _buffer.Length));
            }
            Length += count;
            return _buffer.AsSpan(Length - count, count);
        }

        public ByteWriter U8(int value) => LittleEndian((ulong)value, 1);
        public ByteWriter U16(int value) => LittleEndian((ulong)value, 2);
        public ByteWriter U32(uint value) => LittleEndian(value, 4);
        public ByteWriter I32(int value) => U32((uint)value);
        public ByteWriter U64(ulong value) => LittleEndian(value, 8);
        public ByteWriter Id(EntityId id) => U64(id.Number);
        public ByteWriter RequestId(RequestId id) => U64(id.Low).U64(id.High);
        public ByteWriter Point(Point point) => I32(Grains.FromUnits(point.X)).I32(Grains.FromUnits(point.Y));
        public ByteWriter Bytes(ReadOnlySpan<byte> bytes) => Uint(bytes.Length).Raw(bytes);
        public ByteWriter Text(string text) => Uint(SizeOf(text)).RawText(text);
        public ByteWriter Part(int tag, ReadOnlySpan<byte> content) => U8(tag).Bytes(content);

        public ByteWriter Uint(long value)
        {
            for (; value >= 0x80; value >>= 7) U8((int)value | 0x80);
            return U8((int)value);
        }

        public ByteWriter Raw(ReadOnlySpan<byte> bytes)
        {
            bytes.CopyTo(Extend(bytes.Length));
            return this;
        }

        public ByteWriter RawText(string text)
        {
            int size = Extend(SizeOf(text)).Length;
            Encoding.UTF8.GetBytes(text, 0, text.Length, _buffer, Length - size);
            return this;
        }

        public ByteWriter BigEndian(ulong value, int size)
        {
            LittleEndian(value, size).Written.Slice(Length - size).Reverse();
            return this;
        }

        private ByteWriter LittleEndian(ulong value, int size)
        {
            var bytes = Extend(size);
            for (int place = 0; place < size; place++) bytes[place] = (byte)(value >> (8 * place));
            return this;
        }
    }
}
