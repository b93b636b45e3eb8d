using System.Collections.Generic;

namespace Worldmesh.Lobby
{
    /// <summary>
    /// A match runs in an instance on the server, on every client in lockstep, or on one player's client.
    /// </summary>
    public enum MatchKind { Unknown, Authoritative, Relayed, Hosted }

    /// <summary>One way to play.</summary>
    public sealed class Mode : ValueView
    {
        internal Mode(Value raw) : base(raw) { }

        public string Name => Raw["name"].AsText();
        public MatchKind Kind => KindOf(Raw);
        public int Teams => Raw["teams"].AsInt32();
        public int TeamSize => Raw["team_size"].AsInt32();
        /// <summary>With how few a room's owner can start.</summary>
        public int MinPlayers => Raw["min_players"].AsInt32();
        /// <summary>Those that a queue fills each team with.</summary>
        public IReadOnlyList<(string Name, int Count)> Roles =>
            Raw["roles"].AsList(role => (role["name"].AsText(), role["count"].AsInt32()));
        /// <summary>How far from a new ticket's rating the others' may be.</summary>
        public double SkillRange => Raw["skill_range"].AsDouble();
        /// <summary>How much that grows in each second.</summary>
        public double Widening => Raw["widening"].AsDouble();
        public int ReadyCheckSeconds => Raw["ready_check_s"].AsInt32();
        public bool HasBackfill => Raw["has_backfill"].AsBool();
        public bool IsRated => Raw["is_rated"].AsBool();
        public bool HasSpectators => Raw["has_spectators"].AsBool();
        public int TimeLimitSeconds => Raw["time_limit_s"].AsInt32();

        internal static MatchKind KindOf(Value owner) => owner["kind"].VariantName switch
        {
            "Authoritative" => MatchKind.Authoritative,
            "Relayed" => MatchKind.Relayed,
            "Hosted" => MatchKind.Hosted,
            _ => MatchKind.Unknown,
        };
    }

    /// <summary>What the game's lobby offers.</summary>
    public sealed class LobbySettings : ValueView
    {
        internal LobbySettings(Value raw) : base(raw) { }

        public IReadOnlyList<Mode> Modes => Raw["modes"].AsList(item => new Mode(item));
        public IReadOnlyList<string> Regions => Raw["regions"].AsList(item => item.AsText());
    }
}
