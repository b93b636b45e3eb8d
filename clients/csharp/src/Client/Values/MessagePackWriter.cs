using System;

namespace Worldmesh
{
    /// <summary>Writes each value in its shortest form.</summary>
    internal static class MessagePackWriter
    {
        public static void Write(ByteWriter to, Value value)
        {
            switch (value.Kind)
            {
                case ValueKind.Nil:
                    to.U8(0xc0);
                    break;
                case ValueKind.Bool:
                    to.U8(value.AsBool() ? 0xc3 : 0xc2);
                    break;
                case ValueKind.Integer when value.IsNegative:
                    WriteNegative(to, value.AsInt64());
                    break;
                case ValueKind.Integer:
                    WriteUnsigned(to, value.AsUInt64());
                    break;
                case ValueKind.Float:
                    WriteFloat(to, value.AsDouble());
                    break;
                case ValueKind.Text:
                    WriteText(to, value.AsText());
                    break;
                case ValueKind.Bytes:
                    WriteSized(to, 0xc4, (ulong)value.AsBytes().Length);
                    to.Raw(value.AsBytes());
                    break;
                case ValueKind.List:
                    WriteCount(to, 0x90, 0xdc, value.Items.Count);
                    foreach (var item in value.Items) Write(to, item);
                    break;
                case ValueKind.Map:
                    WriteCount(to, 0x80, 0xde, value.Entries.Count);
                    foreach (var entry in value.Entries)
                    {
                        Write(to, entry.Key);
                        Write(to, entry.Value);
                    }
                    break;
            }
        }

        private static void WriteUnsigned(ByteWriter to, ulong number)
        {
            if (number < 0x80) to.U8((int)number);
            else WriteSized(to, 0xcc, number);
        }

        private static void WriteNegative(ByteWriter to, long number)
        {
            int width = number >= sbyte.MinValue ? 0 : number >= short.MinValue ? 1 : number >= int.MinValue ? 2 : 3;
            if (number >= -32) to.U8((int)number);
            else to.U8(0xd0 + width).BigEndian((ulong)number, 1 << width);
        }

        private static void WriteFloat(ByteWriter to, double number)
        {
            float single = (float)number;
            if (single == number) to.U8(0xca).BigEndian((uint)BitConverter.SingleToInt32Bits(single), 4);
            else to.U8(0xcb).BigEndian((ulong)BitConverter.DoubleToInt64Bits(number), 8);
        }

        private static void WriteText(ByteWriter to, string text)
        {
            int length = ByteWriter.SizeOf(text);
            if (length < 32) to.U8(0xa0 + length);
            else WriteSized(to, 0xd9, (ulong)length);
            to.RawText(text);
        }

        private static void WriteCount(ByteWriter to, int shortHead, int longHead, int count)
        {
            if (count < 16) to.U8(shortHead + count);
            else if (count <= ushort.MaxValue) to.U8(longHead).BigEndian((ulong)count, 2);
            else to.U8(longHead + 1).BigEndian((ulong)count, 4);
        }

        /// <summary>For the heads that come in a row, for numbers of 1, 2, 4 and 8 bytes.</summary>
        private static void WriteSized(ByteWriter to, int firstHead, ulong number)
        {
            int width = number <= byte.MaxValue ? 0 : number <= ushort.MaxValue ? 1 : number <= uint.MaxValue ? 2 : 3;
            to.U8(firstHead + width).BigEndian(number, 1 << width);
        }
    }
}
