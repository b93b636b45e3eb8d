using System;
using System.Collections.Generic;
using System.Diagnostics;
using System.IO;
using System.Linq;
using System.Net;
using System.Net.Sockets;
using System.Text;
using System.Threading;

namespace Worldmesh.Tests
{
    /// <summary>The transport against a server on loopback that a test speaks for, byte by byte.</summary>
    internal static class WebSocketTests
    {
        public static void The_handshake_has_the_key_of_RFC_6455() =>
            Check.Equal("s3pPLMBiTxaQ9kYGzzhZRbK+xOo=", WebSocketHandshake.AcceptFor("dGhlIHNhbXBsZSBub25jZQ=="));

        public static void Fragments_are_joined_and_a_close_keeps_its_code_and_reason()
        {
            using var server = new Server();
            // A message in two frames around a Ping, a text, an empty message, one of an unknown sort, a datagram, and a Close.
            server.Send("02020007", "890161", "800108", "810161", "8200", "820109", "827e0003010203", "88040fb16e6f");
            Check.Items("Opened: Stream:0708 Datagram:0203", server.ReceiveUntilClosed());
            Check.Equal(
                (CloseReason.Kicked, "no"), (server.Transport.Failure?.Reason, server.Transport.Failure?.Detail));
        }

        public static void A_ping_is_answered_without_a_poll_and_frames_are_masked()
        {
            using var server = new Server();
            server.Send("89026869");
            Check.Equal("8a:6869", server.ReadFrame());
            server.Transport.SendStream(new byte[200]);
            server.Transport.SendDatagram(new byte[] { 5 });
            server.Transport.Close(0);
            Check.Items(
                $"82:{new string('0', 402)} 82:0105 88:0fa0",
                new[] { server.ReadFrame(), server.ReadFrame(), server.ReadFrame() });
        }

        public static void Damaged_and_oversized_frames_close_with_their_cause()
        {
            var cases = new[]
            {
                ("827fffffffffffffffff", "over the limit"), ("8281", "masked"),
                ("c200", "malformed"), ("8000", "malformed"), ("897e0100", "malformed"),
            };
            foreach (var (frame, cause) in cases)
            {
                using var server = new Server();
                server.Send(frame);
                Check.Items("Opened:", server.ReceiveUntilClosed());
                Check.Equal(CloseReason.Protocol, server.Transport.Failure?.Reason);
                Check.Contains(cause, server.Transport.Failure?.Message);
            }
        }

        public static void A_server_that_is_no_gateway_is_named_as_such()
        {
            var cases = new[]
            {
                ("HTTP/1.1 403 Forbidden\r\n\r\n", "403 Forbidden"),
                ("HTTP/1.1 101 OK\r\n\r\n", "not a WebSocket's"),
                (new string('x', 9000), "more than 8192 bytes"),
            };
            foreach (var (answer, cause) in cases)
            {
                using var server = new Server(answer);
                Check.Items("", server.ReceiveUntilClosed());
                Check.Contains(cause, server.Transport.Failure?.Message);
            }
        }

        public static void A_game_that_does_not_poll_loses_datagrams_and_nothing_of_the_stream()
        {
            using var server = new Server();
            server.Send(Enumerable.Repeat("827e03e8" + "01" + new string('0', 2 * 999), 1000).Append("82020007").Append("8900").Append("8800").ToArray());
            Check.Equal("8a:", server.ReadFrame());
            var received = server.ReceiveUntilClosed();
            Check.Equal("Stream:07", received.Last());
            Check.Near(WebSocketMessages.BackloggedBytes / 1000.0, received.Count, 5);
        }

        private sealed class Server : IDisposable
        {
            private readonly TcpClient _accepted;
            private readonly BinaryReader _reader;

            public Server(string? answer = null)
            {
                var listener = new TcpListener(IPAddress.Loopback, 0);
                listener.Start();
                Transport = new WebSocketTransport(new Uri($"ws://{listener.LocalEndpoint}/"));
                _accepted = listener.AcceptTcpClient();
                _accepted.ReceiveTimeout = 20_000;
                listener.Stop();
                _reader = new BinaryReader(_accepted.GetStream());
                string key = WebSocketHandshake.ReadHead(_reader.BaseStream).Trim().Split(' ').Last();
                answer ??= $"HTTP/1.1 101 Switching Protocols\r\nsec-websocket-accept: {WebSocketHandshake.AcceptFor(key)}\r\n\r\n";
                _reader.BaseStream.Write(Encoding.ASCII.GetBytes(answer));
            }

            public WebSocketTransport Transport { get; }

            public void Send(params string[] frames) => _reader.BaseStream.Write(Vectors.Bytes(string.Concat(frames)));

            public string ReadFrame()
            {
                byte head = _reader.ReadByte();
                int length = _reader.ReadByte() - 0x80;
                if (length == 126) length = _reader.ReadByte() << 8 | _reader.ReadByte();
                byte[] mask = _reader.ReadBytes(4);
                return $"{head:x2}:{Vectors.Hex(_reader.ReadBytes(length).Select((masked, place) => (byte)(masked ^ mask[place % 4])).ToArray())}";
            }

            public List<string> ReceiveUntilClosed()
            {
                var received = new List<string>();
                for (var clock = Stopwatch.StartNew(); clock.Elapsed.TotalSeconds < 20;)
                {
                    var happened = Transport.Receive(out var bytes);
                    if (happened == TransportEvent.Closed) return received;
                    if (happened == TransportEvent.None) Thread.Sleep(1);
                    else received.Add($"{happened}:{Vectors.Hex(bytes)}");
                }
                throw new TimeoutException("the transport has not closed");
            }

            public void Dispose()
            {
                Transport.Close(1);
                _reader.Dispose();
                _accepted.Dispose();
            }
        }
    }
}
