using System;
using System.Collections.Generic;
using System.Threading;
using System.Threading.Tasks;

namespace Worldmesh.Social
{
    public sealed class Party : ValueView
    {
        internal Party(WatchedRecord record) : base(record.Fields.ToValue()) => Id = record.Id;

        public EntityId Id { get; }
        public EntityId Leader => Raw["leader"].AsId();
        /// <summary>In the order in which they joined.</summary>
        public IReadOnlyList<Person> Members => Raw["members"].AsList(item => new Person(item));
    }

    public sealed class Parties
    {
        private readonly Session _session;
        private readonly Service _service;

        internal Parties(Session session)
        {
            _session = session;
            _service = new Service(session, "parties");
            session.WatchReady += NoteRecord;
            session.WatchEnded += NoteRecord;
            session.WatchedFieldChanged += change => NoteRecord(change.Owner);
            session.WatchedRowChanged += NoteRow;
        }

        /// <summary>
        /// The player's party has begun, changed or ended. A resume ends it, and then brings it again. Its rows come
        /// with it, without events.
        /// </summary>
        public event Action<Party?>? Changed;

        /// <summary>A new line. It may be the player's own, or that of a player whom they have blocked.</summary>
        public event Action<GroupLine>? LineReceived;

        /// <summary>Whether the game has this service on.</summary>
        public bool IsOn => _service.Record != null;
        /// <summary>The player's party.</summary>
        public Party? Current => Record is { } record ? new Party(record) : null;
        /// <summary>What the party has said lately, the oldest first.</summary>
        public IReadOnlyList<GroupLine> Lines => Rows.Of(Record, Tables.Line, row => new GroupLine(row));
        /// <summary>Those that wait for the player.</summary>
        public IReadOnlyList<GroupInvitation> Invitations =>
            GroupInvitation.Own(_session).FindAll(invitation => invitation.GuildName == null);

        private WatchedRecord? Record => Rows.Group(_session, Tables.PartyKind);

        /// <summary>A refusal comes as <see cref="Session.Refused"/>.</summary>
        public bool Say(string text) => _session.Say(Channel.Named("party"), text);

        /// <summary>For the leader, or for a player without a party, who then leads a new one.</summary>
        public Task InviteAsync(Who who, CancellationToken cancellation = default) =>
            _service.AskAsync("Invite", who.Value, cancellation);

        public Task AcceptAsync(EntityId party, CancellationToken cancellation = default) =>
            _service.AskAsync("Accept", party, cancellation);

        public Task DeclineAsync(EntityId party, CancellationToken cancellation = default) =>
            _service.AskAsync("Decline", party, cancellation);

        public Task LeaveAsync(CancellationToken cancellation = default) => _service.AskAsync("Leave", cancellation);

        /// <summary>For the leader.</summary>
        public Task KickAsync(EntityId member, CancellationToken cancellation = default) =>
            _service.AskAsync("Kick", member, cancellation);

        /// <summary>For the leader: makes that member the leader.</summary>
        public Task HandOverAsync(EntityId member, CancellationToken cancellation = default) =>
            _service.AskAsync("HandOver", member, cancellation);

        /// <summary>For the leader: takes all who are playing to a destination that the game knows.</summary>
        public Task TravelAsync(string destination, CancellationToken cancellation = default) =>
            _service.AskAsync("Travel", destination, cancellation);

        /// <summary>Every member's place and fields.</summary>
        public async Task<IReadOnlyList<Presence>> StatusAsync(CancellationToken cancellation = default) =>
            (await _service.AskAsync("Status", cancellation)).AsList(item => new Presence(item));

        private void NoteRecord(WatchedRecord record)
        {
            if (record.Kind == Tables.PartyKind) Changed?.Invoke(Current);
        }

        private void NoteRow(RowChange change)
        {
            if (change.Record.Kind == Tables.PartyKind && change.Table == Tables.Line && !change.After.IsNil)
            {
                LineReceived?.Invoke(new GroupLine(change.After));
            }
        }
    }
}
