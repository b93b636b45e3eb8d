using System;

namespace Worldmesh
{
    /// <summary>
    /// Why a client is not, or no longer, in the world. From 1 to 18, these are the gateway's close codes.
    /// </summary>
    public enum CloseReason
    {
        /// <summary>The connection was lost, or never made.</summary>
        Network,
        Malformed, Oversized, TooFrequent, WrongVersion, BadTicket, Forbidden, TooSlow, Replaced, Full, Stopping, Unavailable,
        Despawned, Denied, Incompatible, Lapsed, Failed, Kicked, Banned,
        /// <summary>The gateway has given a code that this client does not know.</summary>
        Unknown = 1000,
        /// <summary>The gateway's bytes were damaged or oversized.</summary>
        Protocol,
    }

    /// <summary>The client is not, or no longer, in the world. The message can be shown to the player.</summary>
    public sealed class ConnectionException : Exception
    {
        public ConnectionException(CloseReason reason, string detail = "", Exception? cause = null)
            : base(Describe(reason) + (detail.Length > 0 ? ": " + detail : ""), cause) => (Reason, Detail) =
                (reason, detail);

        public CloseReason Reason { get; }

        /// <summary>
        /// Text for people, from the gateway if it has closed the connection. The message includes it.
        /// </summary>
        public string Detail { get; }

        /// <summary>For a transport. A connection that has ended with no code, or with 0, is lost.</summary>
        public static ConnectionException FromCloseCode(int code, string detail) =>
            new(code > (int)CloseReason.Banned ? CloseReason.Unknown : (CloseReason)Math.Max(code, 0), detail);

        private static string Describe(CloseReason reason) => reason switch
        {
            CloseReason.Network => "no connection to the gateway",
            CloseReason.Malformed => "the client sent a malformed message",
            CloseReason.Oversized => "the client sent an oversized message",
            CloseReason.TooFrequent => "the client sent too many messages",
            CloseReason.WrongVersion => "the game and the server are of different versions",
            CloseReason.BadTicket => "the ticket was refused",
            CloseReason.Forbidden => "the ticket does not allow that",
            CloseReason.TooSlow => "the client did not keep up",
            CloseReason.Replaced => "the player has logged in elsewhere",
            CloseReason.Full => "the gateway is full",
            CloseReason.Stopping => "the server is stopping",
            CloseReason.Unavailable => "the server cannot hold the player now",
            CloseReason.Despawned => "the game has removed the player",
            CloseReason.Denied => "the game has refused the login",
            CloseReason.Incompatible => "the player's save does not fit this version of the game",
            CloseReason.Lapsed => "the login has ended, and cannot be resumed",
            CloseReason.Failed => "the gateway has failed",
            CloseReason.Kicked => "an operator has removed the player",
            CloseReason.Banned => "the account is banned",
            CloseReason.Protocol => "cannot read the gateway",
            _ => "the gateway has closed the connection",
        };
    }
}
