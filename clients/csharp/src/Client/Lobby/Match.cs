using System.Collections.Generic;

namespace Worldmesh.Lobby
{
    /// <summary>How a match has ended.</summary>
    public enum Verdict { Unknown, Ranked, Disputed, Abandoned, TimedOut }

    public sealed class Participant : TeamPlayer
    {
        internal Participant(Value raw) : base(raw) { }

        /// <summary>Whether they have taken a place that another had left.</summary>
        public bool IsBackfill => Raw["is_backfill"].AsBool();
        public bool HasLeft => Raw["has_left"].AsBool();
    }

    public sealed class Match : ValueView
    {
        internal Match(EntityId id, Value raw) : base(raw) => Id = id;

        /// <summary>It is also the record whose relay <see cref="Session.Follow"/> takes.</summary>
        public EntityId Id { get; }
        public string Mode => Raw["mode"].AsText();
        public MatchKind Kind => Lobby.Mode.KindOf(Raw);
        public int Teams => Raw["teams"].AsInt32();
        public string? Region => Raw["region"].OrNull()?.AsText();
        public IReadOnlyList<string> Tags => Raw["tags"].AsList(item => item.AsText());
        /// <summary>All who play or have played. A frame's seats are places in this list.</summary>
        public IReadOnlyList<Participant> Players => Raw["players"].AsList(item => new Participant(item));
        /// <summary>The same random number for all.</summary>
        public ulong Seed => Raw["seed"].AsUInt64();
        public long StartedMs => Raw["started_ms"].AsInt64();
        /// <summary>When it has ended, or else when it will at the latest.</summary>
        public long EndsMs => Raw["ends_ms"].AsInt64();
        /// <summary>Null until it has ended.</summary>
        public Verdict? Verdict => Raw["verdict"].OrNull()?.VariantName switch
        {
            null => null,
            "Ranks" => Lobby.Verdict.Ranked,
            "Disputed" => Lobby.Verdict.Disputed,
            "Abandoned" => Lobby.Verdict.Abandoned,
            "TimedOut" => Lobby.Verdict.TimedOut,
            _ => Lobby.Verdict.Unknown,
        };
        /// <summary>Each team's rank, with 0 for the best, if it has ended with ranks.</summary>
        public IReadOnlyList<int> Ranks => Raw["verdict"]["Ranks"].AsList(rank => rank.AsInt32());
        /// <summary>In a hosted match: the player to whom the others connect.</summary>
        public EntityId? Host => Raw["host"].OrNull()?.AsId();
        /// <summary>The one who takes over from the host.</summary>
        public EntityId? Successor => Raw["successor"].OrNull()?.AsId();
        /// <summary>It is open in a running relayed match, and in a hosted one that has fallen back on it.</summary>
        public bool IsRelayOpen => Raw["relay"]["is_open"].AsBool();
    }

    public sealed class MatchResult : ValueView
    {
        internal MatchResult(Value raw) : base(raw) { }

        /// <summary>The match, which can be watched again if it was relayed.</summary>
        public EntityId Id => Raw["id"].AsId();
        public long EndedMs => Raw["ended_ms"].AsInt64();
        public string Mode => Raw["mode"].AsText();
        public MatchKind Kind => Lobby.Mode.KindOf(Raw);
        /// <summary>How many teams did better than the player's, if it ended with ranks.</summary>
        public int? Rank => Raw["rank"].OrNull()?.AsInt32();
        /// <summary>Whether no other team did as well.</summary>
        public bool HasWon => Raw["has_won"].AsBool();
        /// <summary>Whether the player left it undecided.</summary>
        public bool HasDeserted => Raw["has_deserted"].AsBool();
        /// <summary>Present if it was rated.</summary>
        public double? RatingChange => Raw["rating_change"].OrNull()?.AsDouble();
    }

    /// <summary>A TURN server, with credentials that last as long as the hosted match may.</summary>
    public sealed class IceServer : ValueView
    {
        internal IceServer(Value raw) : base(raw) { }

        public IReadOnlyList<string> Urls => Raw["urls"].AsList(item => item.AsText());
        public string Username => Raw["username"].AsText();
        public string Credential => Raw["credential"].AsText();
    }
}
