using System;

namespace Worldmesh
{
    /// <summary>How the protocol lies on a WebSocket, for any transport that is one.</summary>
    public static class WebSocketMessages
    {
        /// <summary>The first byte of a message with the stream's next bytes.</summary>
        public const byte Stream = 0;
        /// <summary>The first byte of a message with one datagram.</summary>
        public const byte Datagram = 1;
        /// <summary>A WebSocket's close code is this much more than the protocol's.</summary>
        public const int CloseBase = 4000;
        /// <summary>A gateway's longest message, with room for what frames it.</summary>
        public const int MaxBytes = Deframer.MaxMessageBytes + 1024;
        /// <summary>
        /// With more waiting to leave, datagrams are dropped, as a congested network would drop them.
        /// </summary>
        public const int CongestedBytes = 8 << 10;
        /// <summary>With more waiting for the game to poll, datagrams that arrive are dropped.</summary>
        public const int BackloggedBytes = 256 << 10;
        /// <summary>The most that may wait in either direction.</summary>
        public const int MaxQueuedBytes = 4 << 20;

        /// <summary>What a WebSocket's close code and reason mean.</summary>
        public static ConnectionException Failure(int code, string reason) =>
            ConnectionException.FromCloseCode(code - CloseBase, reason);

        /// <summary>Whether a binary message is one of the protocol's. Any other is skipped.</summary>
        public static bool IsKnown(ReadOnlySpan<byte> message) => !message.IsEmpty && message[0] <= Datagram;

        /// <summary>Takes apart a message that is known.</summary>
        public static TransportEvent Open(ReadOnlySpan<byte> message, out ReadOnlySpan<byte> bytes)
        {
            bytes = message.Slice(1);
            return message[0] == Stream ? TransportEvent.Stream : TransportEvent.Datagram;
        }
    }
}
