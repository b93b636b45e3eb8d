using System.Collections.Generic;

namespace Worldmesh
{
    /// <summary>The ways in that are open to a client.</summary>
    public sealed class WaysIn : ValueView
    {
        internal WaysIn(Value raw) : base(raw) { }

        public bool Guests => Raw["guests"].AsBool();
        public bool Registration => Raw["registration"].AsBool();
        public bool Jwt => Raw["jwt"].AsBool();
        public string MinClientVersion => Raw["min_client_version"].AsText();
        /// <summary>For a realm whose accounts are held elsewhere: the URL at which to sign in.</summary>
        public string? Home => Raw["home"].OrNull()?.AsText();
    }

    public sealed class Character : ValueView
    {
        internal Character(Value raw) : base(raw) { }

        public EntityId Id => Raw["id"].AsId();
        /// <summary>Any Unicode. Show it as text, and never as markup or rich text.</summary>
        public string Name => Raw["name"].AsText();
    }

    /// <summary>One cluster of a game that has several.</summary>
    public sealed class Realm : ValueView
    {
        internal Realm(Value raw) : base(raw) { }

        public string Name => Raw["name"].AsText();
        /// <summary>Whether it takes players just now.</summary>
        public bool IsUp => Raw["is_up"].AsBool();
        public int Players => Raw["players"].AsInt32();
        /// <summary>The accounts that wait to enter.</summary>
        public int Queued => Raw["queued"].AsInt32();
        /// <summary>The account's own. They are not known while the realm does not answer.</summary>
        public IReadOnlyList<Character> Characters => Raw["characters"].AsList(character => new Character(character));
    }

    public sealed class QueuePlace : ValueView
    {
        internal QueuePlace(Value raw) : base(raw) { }

        /// <summary>1 is next.</summary>
        public int Position => Raw["position"].AsInt32();
        /// <summary>An estimate, once the queue has moved.</summary>
        public double? WaitSeconds => Raw["wait_seconds"].OrNull()?.AsDouble();
    }
}
