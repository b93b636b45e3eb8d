using System;
using System.IO;
using System.Linq;
using System.Security.Cryptography;
using System.Text;

namespace Worldmesh
{
    /// <summary>The HTTP exchange that opens a WebSocket, by RFC 6455.</summary>
    internal static class WebSocketHandshake
    {
        private const int MaxAnswerBytes = 8 << 10;
        private const string AcceptHeader = "Sec-WebSocket-Accept:";

        /// <exception cref="IOException">The other end has not agreed.</exception>
        public static void Perform(Stream stream, Uri url)
        {
            var nonce = new byte[16];
            RandomNumberGenerator.Fill(nonce);
            string key = Convert.ToBase64String(nonce);
            string host = url.HostNameType == UriHostNameType.Dns ? url.IdnHost : url.Host;
            byte[] request = Encoding.ASCII.GetBytes(
                $"GET {url.PathAndQuery} HTTP/1.1\r\nHost: {host}:{url.Port}\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n"
                + $"Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: {key}\r\n\r\n");
            stream.Write(request, 0, request.Length);

            string[] lines = ReadHead(stream).Split("\r\n");
            if (!lines[0].StartsWith("HTTP/1.1 101", StringComparison.Ordinal))
            {
                throw new IOException($"it has answered \"{lines[0]}\"");
            }
            string? accept = lines.FirstOrDefault(
                line => line.StartsWith(AcceptHeader, StringComparison.OrdinalIgnoreCase));
            if (accept?.Substring(AcceptHeader.Length).Trim() != AcceptFor(key))
            {
                throw new IOException("its answer is not a WebSocket's");
            }
        }

        public static string AcceptFor(string key)
        {
#pragma warning disable CA5350 // The RFC prescribes SHA-1, which guards no secret here.
            using var hash = SHA1.Create();
#pragma warning restore CA5350
            return Convert.ToBase64String(
                hash.ComputeHash(Encoding.ASCII.GetBytes(key + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11")));
        }

        /// <summary>Reads byte by byte, so that it takes nothing of the first frame.</summary>
        public static string ReadHead(Stream stream)
        {
            var head = new StringBuilder();
            for (uint lastFour = 0; lastFour != 0x0d0a0d0a;)
            {
                int next = stream.ReadByte();
                if (next < 0) throw new IOException("it has closed the connection");
                if (head.Length == MaxAnswerBytes)
                {
                    throw new IOException($"its answer has more than {MaxAnswerBytes} bytes");
                }
                head.Append((char)next);
                lastFour = lastFour << 8 | (uint)next;
            }
            return head.ToString();
        }
    }
}
