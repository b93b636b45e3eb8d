using System.Collections.Generic;

namespace Worldmesh.Lobby
{
    /// <summary>One mode's queue.</summary>
    public sealed class MatchQueue : ValueView
    {
        internal MatchQueue(Value raw) : base(raw) { }

        public string Mode => Raw["mode"].AsText();
        /// <summary>How many players wait.</summary>
        public int Waiting => Raw["waiting"].AsInt32();
        /// <summary>An estimate: how long the latest have waited for their matches, once any has had one.</summary>
        public long? WaitMs => Raw["wait_ms"].OrNull()?.AsInt64();
        /// <summary>The same by the role that they were given.</summary>
        public IReadOnlyDictionary<string, long> RoleWaitMs =>
            Raw["role_wait_ms"].AsDictionary(role => role.AsText(), wait => wait.AsInt64());
    }

    public sealed class Ticket : ValueView
    {
        internal Ticket(Value raw) : base(raw) { }

        public string Mode => Raw["mode"].AsText();
        public IReadOnlyList<EntityId> Players => Raw["players"].AsList(item => item.AsId());
        public long WaitedMs => Raw["waited_ms"].AsInt64();
        public double Rating => Raw["rating"].AsDouble();
        /// <summary>How far from that the others' may be by now.</summary>
        public double Range => Raw["range"].AsDouble();
    }

    /// <summary>What a ticket will settle for. With no regions or no roles, any will do.</summary>
    public sealed class TicketWishes
    {
        public IList<string> Regions { get; } = new List<string>();
        /// <summary>Those that the player will play.</summary>
        public IList<string> Roles { get; } = new List<string>();
        /// <summary>The same for the others in the party that the player leads.</summary>
        public IDictionary<EntityId, IList<string>> PartyRoles { get; } = new Dictionary<EntityId, IList<string>>();
    }

    public sealed class Rating : ValueView
    {
        internal Rating(Value raw) : base(raw) { }

        public string Mode => Raw["mode"].AsText();
        /// <summary>It starts at 1,500.</summary>
        public double Points => Raw["rating"].AsDouble();
        /// <summary>How far off that may be.</summary>
        public double Uncertainty => Raw["uncertainty"].AsDouble();
        public int Matches => Raw["matches"].AsInt32();
    }
}
