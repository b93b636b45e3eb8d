#if UNITY_WEBGL
using System;
using System.Runtime.InteropServices;
using System.Text;

namespace Worldmesh.Unity
{
    /// <summary>
    /// The browser's WebSocket, for WebGL builds. Worldmesh.jslib is its other half, and holds what has come until it
    /// is polled.
    /// </summary>
    public sealed class BrowserTransport : ITransport
    {
        private const int Opening = 0;
        private const int Open = 1;
        /// <summary>In place of a close code.</summary>
        private const int Oversized = -1;

        private readonly int _socket;
        private byte[] _buffer = new byte[4096];
        private bool _hasToldOpened;

        public BrowserTransport(Uri url) =>
            _socket = WorldmeshDial(
                url.AbsoluteUri,
                WebSocketMessages.MaxBytes,
                WebSocketMessages.BackloggedBytes,
                WebSocketMessages.MaxQueuedBytes);

        public ConnectionException? Failure { get; private set; }

        public TransportEvent Receive(out ReadOnlySpan<byte> bytes)
        {
            bytes = default;
            int state = WorldmeshState(_socket);
            if (state == Opening) return TransportEvent.None;
            if (state == Open && !_hasToldOpened)
            {
                _hasToldOpened = true;
                return TransportEvent.Opened;
            }
            for (var message = Take(); !message.IsEmpty; message = Take())
            {
                if (WebSocketMessages.IsKnown(message)) return WebSocketMessages.Open(message, out bytes);
            }
            if (state == Open) return TransportEvent.None;

            string reason = Encoding.UTF8.GetString(_buffer, 0, WorldmeshReason(_socket, _buffer, _buffer.Length));
            int code = WorldmeshCloseCode(_socket);
            Failure = code == Oversized
                ? new ConnectionException(CloseReason.Protocol, reason)
                : WebSocketMessages.Failure(code, reason);
            return TransportEvent.Closed;
        }

        public void SendStream(ReadOnlySpan<byte> bytes) =>
            Send(WebSocketMessages.Stream, bytes, WebSocketMessages.MaxQueuedBytes);

        public void SendDatagram(ReadOnlySpan<byte> bytes) =>
            Send(WebSocketMessages.Datagram, bytes, WebSocketMessages.CongestedBytes);

        public void Close(int code) => WorldmeshClose(_socket, WebSocketMessages.CloseBase + code);

        [DllImport("__Internal")]
        private static extern int WorldmeshDial(string url, int maxBytes, int backloggedBytes, int maxQueuedBytes);

        [DllImport("__Internal")]
        private static extern int WorldmeshState(int id);

        [DllImport("__Internal")]
        private static extern int WorldmeshTake(int id, [Out] byte[] buffer, int capacity);

        [DllImport("__Internal")]
        private static extern void WorldmeshSend(int id, int way, ref byte bytes, int length, int maxBuffered);

        [DllImport("__Internal")]
        private static extern int WorldmeshCloseCode(int id);

        [DllImport("__Internal")]
        private static extern int WorldmeshReason(int id, [Out] byte[] buffer, int capacity);

        [DllImport("__Internal")]
        private static extern void WorldmeshClose(int id, int code);

        private void Send(byte way, ReadOnlySpan<byte> bytes, int maxBuffered) =>
            WorldmeshSend(_socket, way, ref MemoryMarshal.GetReference(bytes), bytes.Length, maxBuffered);

        private ReadOnlySpan<byte> Take()
        {
            int length = WorldmeshTake(_socket, _buffer, _buffer.Length);
            if (length <= _buffer.Length) return _buffer.AsSpan(0, length);
            _buffer = new byte[length];
            return Take();
        }
    }
}
#endif
