using System;
using System.IO;

namespace Worldmesh.Tests
{
    internal static class Vectors
    {
        public static Value All { get; } = JsonReader.Read(File.ReadAllText("docs/protocol-vectors.json"));

        public static string Hex(ReadOnlySpan<byte> bytes) =>
            BitConverter.ToString(bytes.ToArray()).Replace("-", "").ToLowerInvariant();

        public static byte[] Bytes(Value hex)
        {
            var bytes = new byte[hex.AsText().Length / 2];
            for (int place = 0; place < bytes.Length; place++)
            {
                bytes[place] = Convert.ToByte(hex.AsText().Substring(2 * place, 2), 16);
            }
            return bytes;
        }

        /// <summary>The JSON may have ' for ".</summary>
        public static Value Json(string json) => JsonReader.Read(json.Replace('\'', '"'));
    }
}
