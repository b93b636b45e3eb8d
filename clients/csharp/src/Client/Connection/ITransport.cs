using System;

namespace Worldmesh
{
    /// <summary>What <see cref="ITransport.Receive"/> has found.</summary>
    public enum TransportEvent
    {
        /// <summary>Nothing is waiting.</summary>
        None,
        /// <summary>It comes once, and the client sends nothing before it.</summary>
        Opened,
        /// <summary>The stream's next bytes.</summary>
        Stream,
        Datagram,
        /// <summary>The connection has ended, or was never made. Nothing follows.</summary>
        Closed,
    }

    /// <summary>
    /// One connection to a gateway: a reliable stream, and datagrams. It starts to connect when it is made. The client
    /// calls it only from the polling thread, and no call may block or throw.
    /// </summary>
    public interface ITransport
    {
        /// <summary>
        /// Why it has closed. <see cref="ConnectionException.FromCloseCode"/> reads a gateway's code.
        /// </summary>
        ConnectionException? Failure { get; }

        /// <summary>Takes the next thing that has happened. The bytes are valid until the next call.</summary>
        TransportEvent Receive(out ReadOnlySpan<byte> bytes);

        void SendStream(ReadOnlySpan<byte> bytes);

        /// <summary>It may drop the datagram, as a congested network would.</summary>
        void SendDatagram(ReadOnlySpan<byte> bytes);

        /// <summary>
        /// Closes with that code of the protocol's, and frees all that it holds. It is the last call, and comes also
        /// after a failure.
        /// </summary>
        void Close(int code);
    }
}
