using System;
using System.Collections.Generic;

namespace Worldmesh
{
    /// <summary>
    /// One way into the world, by a ticket or by the pass: which gateway to try next, and when to give up.
    /// </summary>
    internal sealed class Route
    {
        private static readonly TimeSpan ResumePatience = TimeSpan.FromSeconds(30);
        private static readonly TimeSpan ResumePause = TimeSpan.FromMilliseconds(200);

        private readonly TimeSpan _giveUpAt;
        private IReadOnlyList<string> _gateways;
        private int _failures;

        private Route(IReadOnlyList<string> gateways, string? ticket, TimeSpan giveUpAt) =>
            (_gateways, Ticket, _giveUpAt) = (gateways, ticket, giveUpAt);

        /// <summary>Null for a resume.</summary>
        public string? Ticket { get; }

        public string? Gateway => _gateways.Count > 0 ? _gateways[_failures % _gateways.Count] : null;

        public TimeSpan NextTryAt { get; private set; }

        /// <summary>For a connection to open. It allows for TLS on a slow link.</summary>
        public TimeSpan OpenTimeout => TimeSpan.FromSeconds(Ticket != null || _failures >= _gateways.Count ? 3 : 1);

        /// <summary>For the body to be shown on an open connection.</summary>
        public TimeSpan EnterTimeout => TimeSpan.FromSeconds(Ticket != null ? 25 : 4);

        public static Route ByTicket(Invitation invitation) =>
            new(invitation.Gateways, invitation.Ticket, TimeSpan.MaxValue);

        public static Route ByPass(IReadOnlyList<string> gateways, TimeSpan now) =>
            new(gateways, null, now + ResumePatience);

        /// <summary>Whether another gateway may take a resume that has failed so.</summary>
        public static bool IsPassing(CloseReason reason) =>
            IsPassingAtEntry(reason) || reason is CloseReason.Unavailable or CloseReason.Failed or CloseReason.TooSlow;

        /// <summary>
        /// Starts again on the list of a gateway that has sent the client on, with no more time than was left.
        /// </summary>
        public void Redirect(IReadOnlyList<string> gateways) => (_gateways, _failures) = (gateways, 0);

        /// <summary>Notes a failure. Returns whether to try again.</summary>
        public bool MoveOn(CloseReason reason, TimeSpan now)
        {
            _failures++;
            if (Ticket != null) return IsPassingAtEntry(reason) && _failures < _gateways.Count;
            NextTryAt = now + ResumePause;
            return IsPassing(reason) && now < _giveUpAt && _gateways.Count > 0;
        }

        private static bool IsPassingAtEntry(CloseReason reason) =>
            reason is CloseReason.Network or CloseReason.Full or CloseReason.Stopping;
    }
}
