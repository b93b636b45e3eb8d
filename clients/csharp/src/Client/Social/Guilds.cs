using System;
using System.Collections.Generic;
using System.Linq;
using System.Threading;
using System.Threading.Tasks;

namespace Worldmesh.Social
{
    public sealed class Guilds
    {
        private readonly Session _session;
        private readonly Service _service;

        internal Guilds(Session session)
        {
            _session = session;
            _service = new Service(session, "guilds");
            session.WatchReady += NoteRecord;
            session.WatchEnded += NoteRecord;
            session.WatchedFieldChanged += change => NoteRecord(change.Owner);
            session.WatchedRowChanged += NoteRow;
        }

        /// <summary>
        /// The player's guild has begun, changed or ended. A resume ends it, and then brings it again. Its rows come
        /// with it, without events.
        /// </summary>
        public event Action<Guild?>? Changed;

        /// <summary>A new line. It may be the player's own, or that of a player whom they have blocked.</summary>
        public event Action<GroupLine>? LineReceived;

        public event Action<Change<GuildMember>>? MemberChanged;
        public event Action<Change<GuildApplication>>? ApplicationChanged;
        public event Action<Change<BankItem>>? BankItemChanged;

        /// <summary>Whether the game has this service on.</summary>
        public bool IsOn => _service.Record != null;
        /// <summary>The player's guild.</summary>
        public Guild? Current => Record is { } record ? new Guild(record) : null;
        public IReadOnlyList<GuildMember> Members => Rows.Of(Record, Tables.Member, row => new GuildMember(row));
        /// <summary>Of the players who want to join the player's guild.</summary>
        public IReadOnlyList<GuildApplication> Applications =>
            Rows.Of(Record, Tables.Application, row => new GuildApplication(row));
        public IReadOnlyList<BankItem> BankItems => Rows.Of(Record, Tables.BankItem, row => new BankItem(row));
        /// <summary>What the guild has said lately, the oldest first.</summary>
        public IReadOnlyList<GroupLine> Lines => Rows.Of(Record, Tables.Line, row => new GroupLine(row));
        /// <summary>Those that wait for the player.</summary>
        public IReadOnlyList<GroupInvitation> Invitations =>
            GroupInvitation.Own(_session).FindAll(invitation => invitation.GuildName != null);
        /// <summary>The player's place in their guild's ranks. The leader's is 0.</summary>
        public int? OwnRank => Members.FirstOrDefault(member => member.Player == _session.Me.Id)?.Rank;

        private WatchedRecord? Record => Rows.Group(_session, Tables.GuildKind);

        /// <summary>Whether the player has one of the <see cref="Rights"/>.</summary>
        public bool HasRight(string right) =>
            OwnRank is { } place && (place == 0 || Current?.Ranks.ElementAtOrDefault(place)?.Rights.Contains(right) == true);

        /// <summary>With the right <c>Chat</c>. A refusal comes as <see cref="Session.Refused"/>.</summary>
        public bool Say(string text) => _session.Say(Channel.Named("guild"), text);

        public Task FoundAsync(string name, CancellationToken cancellation = default) =>
            _service.AskAsync("Found", name, cancellation);

        /// <summary>The guilds whose names start so, in order of name.</summary>
        public async Task<Page<GuildSummary>> SearchAsync(
            string name = "", string? after = null, CancellationToken cancellation = default) =>
            Rows.Page(
                await _service.AskAsync("Search", Value.Map(("name", name), ("after", after)), cancellation),
                "guilds",
                row => new GuildSummary(row));

        public Task ApplyAsync(EntityId guild, string text = "", CancellationToken cancellation = default) =>
            _service.AskAsync("Apply", Value.Map(("guild", guild), ("text", text)), cancellation);

        /// <summary>The guilds that the player has applied to.</summary>
        public async Task<IReadOnlyList<EntityId>> AppliedToAsync(CancellationToken cancellation = default) =>
            (await _service.AskAsync("Applications", cancellation)).AsList(id => id.AsId());

        /// <summary>Accepts or rejects an application, with the right <c>Invite</c>.</summary>
        public Task ReviewAsync(EntityId player, bool accept, CancellationToken cancellation = default) =>
            _service.AskAsync("Review", Value.Map(("player", player), ("accept", accept)), cancellation);

        /// <summary>With the right <c>Invite</c>.</summary>
        public Task InviteAsync(Who who, CancellationToken cancellation = default) =>
            _service.AskAsync("Invite", who.Value, cancellation);

        public Task AcceptAsync(EntityId guild, CancellationToken cancellation = default) =>
            _service.AskAsync("Accept", guild, cancellation);

        /// <summary>Declines that guild's invitation, and withdraws any application there.</summary>
        public Task DeclineAsync(EntityId guild, CancellationToken cancellation = default) =>
            _service.AskAsync("Decline", guild, cancellation);

        /// <summary>For anyone but the leader.</summary>
        public Task LeaveAsync(CancellationToken cancellation = default) => _service.AskAsync("Leave", cancellation);

        /// <summary>With the right <c>Kick</c>, for a member of a lower rank.</summary>
        public Task KickAsync(EntityId member, CancellationToken cancellation = default) =>
            _service.AskAsync("Kick", member, cancellation);

        /// <summary>
        /// With the right <c>Promote</c>: gives a member of a lower rank another lower rank, by its place.
        /// </summary>
        public Task SetRankAsync(EntityId member, int place, CancellationToken cancellation = default) =>
            _service.AskAsync("SetRank", Value.Map(("player", member), ("rank", place)), cancellation);

        /// <summary>For the leader: changes the rank in that place, or adds one below the lowest.</summary>
        public Task EditRankAsync(int place, Rank rank, CancellationToken cancellation = default) =>
            _service.AskAsync("EditRank", Value.Map(("place", place), ("rank", rank.Raw)), cancellation);

        /// <summary>For the leader: removes the lowest rank, which no member may have.</summary>
        public Task RemoveRankAsync(CancellationToken cancellation = default) =>
            _service.AskAsync("RemoveRank", cancellation);

        /// <summary>With the right <c>EditNotice</c>.</summary>
        public Task SetNoticeAsync(string notice, CancellationToken cancellation = default) =>
            _service.AskAsync("SetNotice", notice, cancellation);

        /// <summary>For the leader, who then has the second rank.</summary>
        public Task HandOverAsync(EntityId member, CancellationToken cancellation = default) =>
            _service.AskAsync("HandOver", member, cancellation);

        /// <summary>
        /// Makes the player the leader, if the leader's character has been deleted and so has any of a higher rank.
        /// </summary>
        public Task TakeOverAsync(CancellationToken cancellation = default) =>
            _service.AskAsync("TakeOver", cancellation);

        /// <summary>For the leader, once the bank is empty.</summary>
        public Task DisbandAsync(CancellationToken cancellation = default) =>
            _service.AskAsync("Disband", cancellation);

        /// <summary>Those who are playing, among up to 200 members for each page.</summary>
        public async Task<Page<Presence>> RosterAsync(string? after = null, CancellationToken cancellation = default) =>
            Rows.Page(
                await _service.AskAsync("Roster", Value.Map(("after", after)), cancellation),
                "playing",
                row => new Presence(row));

        /// <summary>With the right <c>Deposit</c>. Each item is one of the game's <c>Inventory::Choice</c>.</summary>
        public Task DepositAsync(
            ulong money, IEnumerable<Value>? items = null, CancellationToken cancellation = default) =>
            _service.AskAsync("Deposit", Goods.Offer(money, items), cancellation);

        /// <summary>Takes money, and the bank's items with those ids, within the rank's daily limits.</summary>
        public Task WithdrawAsync(
            ulong money, IEnumerable<ulong>? items = null, CancellationToken cancellation = default) =>
            _service.AskAsync("Withdraw", Goods.Offer(money, items?.Select(id => (Value)id)), cancellation);

        /// <summary>The bank's log, the newest first. It takes the right <c>ReadLog</c>.</summary>
        public async Task<Page<BankMovement>> LogAsync(
            string? after = null, CancellationToken cancellation = default) =>
            Rows.Page(
                await _service.AskAsync("Log", Value.Map(("after", after)), cancellation),
                "entries",
                row => new BankMovement(row));

        private void NoteRecord(WatchedRecord record)
        {
            if (record.Kind == Tables.GuildKind) Changed?.Invoke(Current);
        }

        private void NoteRow(RowChange change)
        {
            if (change.Record.Kind != Tables.GuildKind) return;
            if (change.Table == Tables.Line && !change.After.IsNil) LineReceived?.Invoke(new GroupLine(change.After));
            if (change.Table == Tables.Member) Rows.Raise(MemberChanged, change, row => new GuildMember(row));
            if (change.Table == Tables.Application)
            {
                Rows.Raise(ApplicationChanged, change, row => new GuildApplication(row));
            }
            if (change.Table == Tables.BankItem) Rows.Raise(BankItemChanged, change, row => new BankItem(row));
        }
    }
}
