using System;
using System.Collections.Generic;
using System.Linq;
using System.Threading;
using System.Threading.Tasks;

namespace Worldmesh.Social
{
    public enum Relation
    {
        /// <summary>One that a later server has added.</summary>
        Unknown,
        Friend,
        /// <summary>This player has asked the other.</summary>
        Sent,
        /// <summary>The other has asked.</summary>
        Received,
        Blocked,
    }

    public sealed class Contact : ValueView
    {
        internal Contact(Value raw) : base(raw) { }

        public EntityId Player => Raw["player"].AsId();
        public string Name => Raw["name"].AsText();
        public Relation Relation => Raw["relation"].VariantName switch
        {
            "Friend" => Relation.Friend,
            "Sent" => Relation.Sent,
            "Received" => Relation.Received,
            "Blocked" => Relation.Blocked,
            _ => Relation.Unknown,
        };
        /// <summary>For a friend: whether they are playing. It follows within seconds.</summary>
        public bool IsOnline => Raw["is_online"].AsBool();
    }

    /// <summary>Friends, blocks, and players by name.</summary>
    public sealed class Friends
    {
        private readonly Session _session;
        private readonly Service _service;

        internal Friends(Session session)
        {
            _session = session;
            _service = new Service(session, "friends");
            session.WatchedRowChanged += change =>
            {
                if (change.Table == Tables.Contact) Rows.Raise(ContactChanged, change, row => new Contact(row));
            };
        }

        public event Action<Change<Contact>>? ContactChanged;

        /// <summary>Whether the game has this service on.</summary>
        public bool IsOn => _service.Record != null;
        /// <summary>Friends, requests in both directions, and blocked players.</summary>
        public IReadOnlyList<Contact> Contacts => Rows.Own(_session, Tables.Contact, row => new Contact(row));

        public bool HasBlocked(EntityId player) =>
            Contacts.Any(contact => contact.Player == player && contact.Relation == Relation.Blocked);

        /// <summary>Asks a player to be friends, or accepts their request.</summary>
        public Task AddAsync(Who who, CancellationToken cancellation = default) =>
            _service.AskAsync("Add", who.Value, cancellation);

        /// <summary>Ends a friendship, or withdraws or declines a request.</summary>
        public Task RemoveAsync(EntityId player, CancellationToken cancellation = default) =>
            _service.AskAsync("Remove", player, cancellation);

        /// <summary>Also ends whatever was between the two.</summary>
        public Task BlockAsync(Who who, CancellationToken cancellation = default) =>
            _service.AskAsync("Block", who.Value, cancellation);

        public Task UnblockAsync(EntityId player, CancellationToken cancellation = default) =>
            _service.AskAsync("Unblock", player, cancellation);

        /// <summary>Gives any player's id for their name, or their name for their id.</summary>
        public async Task<Person> FindAsync(Who who, CancellationToken cancellation = default) =>
            new(await _service.AskAsync("Find", who.Value, cancellation));

        /// <summary>Where the friends are who are playing.</summary>
        public async Task<IReadOnlyList<Presence>> PresenceAsync(CancellationToken cancellation = default)
        {
            var all = new List<Presence>();
            var after = Value.Nil;
            do
            {
                var reply = await _service.AskAsync("Presence", Value.Map(("after", after)), cancellation);
                all.AddRange(reply["playing"].AsList(item => new Presence(item)));
                after = reply["next"];
            }
            while (!after.IsNil);
            return all;
        }
    }
}
