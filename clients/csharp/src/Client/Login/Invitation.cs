using System;
using System.Collections.Generic;

namespace Worldmesh
{
    /// <summary>All that a client needs to enter. Its ticket lets one connection in.</summary>
    public sealed class Invitation
    {
        /// <summary>What a Hello has room for.</summary>
        private const int MaxTicketBytes = 1024;

        /// <param name="ticket">From a login server or the admin API.</param>
        /// <param name="gateways">Each is <c>HOST:PORT</c>.</param>
        /// <param name="isSecure">Whether they take <c>wss://</c>, and not <c>ws://</c>.</param>
        public Invitation(string ticket, IReadOnlyList<string> gateways, bool isSecure)
        {
            if (!Fits(ticket))
            {
                throw new ArgumentException($"a ticket has from 1 to {MaxTicketBytes} bytes", nameof(ticket));
            }
            (Ticket, Gateways, IsSecure) = (ticket, gateways, isSecure);
        }

        public string Ticket { get; }
        public IReadOnlyList<string> Gateways { get; }
        public bool IsSecure { get; }

        /// <summary>Reads one that the game's own backend has passed on from the admin API.</summary>
        /// <exception cref="LoginException">That is not an invitation.</exception>
        public static Invitation FromJson(string json) => Read(JsonReader.Read(json));

        internal static Invitation Read(Value answer)
        {
            string ticket = answer["ticket"].AsText();
            if (!Fits(ticket)) throw new LoginException("network", "the invitation has no valid ticket");
            var scheme = answer["websocket_scheme"];
            bool isSecure = scheme.IsNil ? answer["pins"].Items.Count == 0 : scheme.AsText() != "ws";
            return new Invitation(ticket, answer["gateways"].AsList(gateway => gateway.AsText()), isSecure);
        }

        private static bool Fits(string ticket) => ByteWriter.SizeOf(ticket) is >= 1 and <= MaxTicketBytes;
    }
}
