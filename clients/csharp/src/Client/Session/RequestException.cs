using System;

namespace Worldmesh
{
    public enum RequestOutcome
    {
        /// <summary>The game has refused, and nothing has changed.</summary>
        Refused,
        /// <summary>The cluster or the client cannot take it now, and nothing has changed.</summary>
        Unavailable,
        /// <summary>It may or may not have committed. <see cref="Session.RepeatAsync"/> finds out.</summary>
        Unknown,
    }

    /// <summary>A request was not carried out, or may not have been. The message is for people.</summary>
    public sealed class RequestException : Exception
    {
        internal RequestException(RequestOutcome outcome, string code, string why, Request? request = null)
            : base(why.Length > 0 ? why : code) => (Outcome, Code, Request) = (outcome, code, request);

        public RequestOutcome Outcome { get; }
        /// <summary>For a program to act on or translate: the game's own code, or one of the protocol's.</summary>
        public string Code { get; }
        /// <summary>Null if the request was never sent.</summary>
        public RequestId? Id => Request?.Id;

        /// <summary>Whether the same request might succeed a moment later.</summary>
        internal bool IsPassing => Outcome != RequestOutcome.Refused || Code == "too_frequent";
        internal Request? Request { get; }
    }
}
