using System;
using System.Diagnostics;
using System.Threading;
using System.Threading.Tasks;

namespace Worldmesh
{
    public sealed class ClientOptions
    {
        private static readonly Stopwatch Uptime = Stopwatch.StartNew();

        /// <summary>Opens a connection to a gateway's <c>ws://</c> or <c>wss://</c> address.</summary>
        public Func<Uri, ITransport> Dial { get; set; } = url => new WebSocketTransport(url);

        /// <summary>The time since any fixed moment. It must never go back.</summary>
        public Func<TimeSpan> Clock { get; set; } = () => Uptime.Elapsed;

        /// <summary>
        /// Gets a new invitation for the same character, as <see cref="Account.EnterAsync"/> does. A body waits for its
        /// client for 15 s by default. With this, a client that was away for longer logs in again by itself. Without
        /// it, the client closes with <see cref="CloseReason.Lapsed"/>.
        /// </summary>
        public Func<CancellationToken, Task<Invitation>>? Reinvite { get; set; }
    }
}
