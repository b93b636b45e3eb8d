using System;
using System.Buffers.Binary;
using System.IO;
using System.Net;
using System.Net.Security;
using System.Net.Sockets;
using System.Text;
using System.Threading;
using System.Threading.Tasks;

namespace Worldmesh
{
    /// <summary>
    /// A WebSocket on TCP, with one thread that reads and one that writes. So it answers the gateway's pings during a
    /// long frame. Unlike <c>ClientWebSocket</c>, it allocates nothing for a message. It uses no HTTP proxy.
    /// </summary>
    public sealed class WebSocketTransport : ITransport
    {
        /// <summary>How long a logout may hold up the caller, so that a program which then exits has sent it.</summary>
        private const int LogoutWaitMs = 100;
        /// <summary>How long the gateway has to answer a Close, before the socket is torn down.</summary>
        private const int LingerMs = 1000;

        private readonly Uri _url;
        private readonly RemoteCertificateValidationCallback? _trusts;
        private readonly Inbox _inbox = new();
        private readonly FrameWriter _frames = new();
        /// <summary>It is set once the WebSocket is open.</summary>
        private volatile Thread? _writer;
        private volatile Socket? _socket;
        private volatile bool _isClosed;
        private ConnectionException? _failure;
        private bool _hasToldOpened;

        /// <param name="url">A <c>ws://</c> or <c>wss://</c> address.</param>
        /// <param name="trusts">Decides on the gateway's certificate, in place of the system's authorities.</param>
        public WebSocketTransport(Uri url, RemoteCertificateValidationCallback? trusts = null)
        {
            if (url.Scheme is not ("ws" or "wss"))
            {
                throw new ArgumentException($"{url} is not a WebSocket's address", nameof(url));
            }
            _url = url;
            _trusts = trusts;
            new Thread(Read) { IsBackground = true, Name = "Worldmesh reader" }.Start();
        }

        public ConnectionException? Failure => Volatile.Read(ref _failure);

        public TransportEvent Receive(out ReadOnlySpan<byte> bytes)
        {
            bytes = default;
            // Whatever came before a failure is in the inbox by the time that the failure shows.
            var otherwise = Failure == null ? TransportEvent.None : TransportEvent.Closed;
            if (_writer == null) return otherwise;
            if (!_hasToldOpened)
            {
                _hasToldOpened = true;
                return TransportEvent.Opened;
            }
            var message = _inbox.Take();
            return message.IsEmpty ? otherwise : WebSocketMessages.Open(message, out bytes);
        }

        public void SendStream(ReadOnlySpan<byte> bytes)
        {
            if (_frames.QueuedBytes < WebSocketMessages.MaxQueuedBytes) Send(WebSocketMessages.Stream, bytes);
            else Fail(new ConnectionException(CloseReason.Network, $"{_url.Authority} does not read what it is sent"));
        }

        public void SendDatagram(ReadOnlySpan<byte> bytes)
        {
            if (_frames.QueuedBytes < WebSocketMessages.CongestedBytes) Send(WebSocketMessages.Datagram, bytes);
        }

        public void Close(int code)
        {
            _isClosed = true;
            _inbox.Abandon();
            Span<byte> content = stackalloc byte[2];
            BinaryPrimitives.WriteUInt16BigEndian(content, (ushort)(WebSocketMessages.CloseBase + code));
            _frames.Enqueue(Opcode.Close, content);
            if (code == 0) _writer?.Join(LogoutWaitMs);
            Task.Delay(_writer == null ? 0 : LingerMs).ContinueWith(_ => TearDown(), TaskScheduler.Default);
        }

        private void Send(byte way, ReadOnlySpan<byte> bytes) =>
            _frames.Enqueue(Opcode.Binary, stackalloc byte[] { way }, bytes);

        private void Fail(ConnectionException failure) => Interlocked.CompareExchange(ref _failure, failure, null);

        private void Fail(Exception cause)
        {
            var reason = cause is ProtocolException ? CloseReason.Protocol : CloseReason.Network;
            Fail(new ConnectionException(reason, $"{_url.Authority}: {cause.GetBaseException().Message}", cause));
        }

        private void Read()
        {
            try
            {
                var stream = Open();
                var writer = new Thread(() => Write(stream)) { IsBackground = true, Name = "Worldmesh writer" };
                writer.Start();
                _writer = writer;
                ReadMessages(new FrameReader(stream));
            }
            // An exception that left the thread would end the game's process.
            catch (Exception error)
            {
                Fail(error);
            }
            if (_isClosed) TearDown();
        }

        private void Write(Stream stream)
        {
            try
            {
                _frames.WriteAll(stream);
            }
            // The reader meets the same fault, but first reads any Close with the gateway's reason.
            catch (Exception)
            {
            }
        }

        private Stream Open()
        {
            Stream stream = new NetworkStream(Connect());
            if (_url.Scheme == "wss")
            {
                var secure = new SslStream(stream, leaveInnerStreamOpen: false, _trusts);
                secure.AuthenticateAsClient(_url.IdnHost);
                stream = secure;
            }
            WebSocketHandshake.Perform(stream, _url);
            return stream;
        }

        /// <summary>Tries each of the host's addresses.</summary>
        private Socket Connect()
        {
            Exception failure = new IOException("the host has no address");
            foreach (var address in Dns.GetHostAddresses(_url.IdnHost))
            {
                try
                {
                    var socket =
                        new Socket(address.AddressFamily, SocketType.Stream, ProtocolType.Tcp) { NoDelay = true };
                    _socket = socket;
                    if (_isClosed) break;
                    socket.Connect(address, _url.Port);
                    return socket;
                }
                catch (SocketException error)
                {
                    _socket?.Dispose();
                    failure = error;
                }
            }
            throw failure;
        }

        private void ReadMessages(FrameReader frames)
        {
            while (true)
            {
                switch (frames.Read(out var content))
                {
                    case Opcode.Binary when WebSocketMessages.IsKnown(content):
                        _inbox.Put(content);
                        break;
                    case Opcode.Ping when _frames.QueuedBytes < WebSocketMessages.MaxQueuedBytes:
                        _frames.Enqueue(Opcode.Pong, content);
                        break;
                    case Opcode.Close when content.Length < 2:
                        Fail(new ConnectionException(CloseReason.Network));
                        return;
                    case Opcode.Close:
                        int code = BinaryPrimitives.ReadUInt16BigEndian(content);
                        Fail(WebSocketMessages.Failure(code, Encoding.UTF8.GetString(content.Slice(2))));
                        return;
                }
            }
        }

        /// <summary>It also wakes a thread that waits on the socket.</summary>
        internal void TearDown() => _socket?.Dispose();
    }
}
