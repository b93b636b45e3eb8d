using System.Collections.Generic;
using System.Linq;
using System.Threading;
using System.Threading.Tasks;
using Worldmesh.Social;

namespace Worldmesh.Lobby
{
    public sealed partial class LobbyClient
    {
        /// <summary>The game's modes and regions.</summary>
        public async Task<LobbySettings> SettingsAsync(CancellationToken cancellation = default) =>
            new(await _service.AskAsync("Modes", cancellation));

        /// <summary>
        /// Makes a room with a name of up to 48 characters, which the player then owns, and gives its id.
        /// </summary>
        public async Task<EntityId> MakeAsync(
            string mode, string name, RoomOptions? options = null, CancellationToken cancellation = default)
        {
            options ??= new RoomOptions();
            var room = Value.Map(
                ("mode", mode),
                ("name", name),
                ("is_unlisted", options.IsUnlisted),
                ("password", options.Password),
                ("region", options.Region),
                ("tags", Texts(options.Tags)));
            return (await _service.AskAsync("Make", room, cancellation)).AsId();
        }

        /// <summary>The newest first.</summary>
        public async Task<Page<RoomListing>> ListAsync(
            RoomFilter? filter = null, string? after = null, CancellationToken cancellation = default)
        {
            filter ??= new RoomFilter();
            var terms = Value.Map(
                ("mode", filter.Mode),
                ("region", filter.Region),
                ("name", filter.Name),
                ("tags", Texts(filter.Tags)),
                ("free_places", filter.FreePlaces),
                ("is_public", filter.IsPublic),
                ("is_playing", filter.IsPlaying),
                ("after", after == null ? Value.Nil : JsonReader.Read(after)));
            var reply = await _service.AskAsync("List", terms, cancellation);
            return new Page<RoomListing>(
                reply["rooms"].AsList(row => new RoomListing(row)), reply["next"].OrNull()?.ToString());
        }

        /// <summary>Joins a room by its id, and gives that. One who is invited needs no password.</summary>
        public Task<EntityId> JoinAsync(
            EntityId room, string? password = null, CancellationToken cancellation = default) =>
            KnockAsync(Value.Variant("Id", room), password, cancellation);

        /// <summary>Joins a room by its code, and gives its id.</summary>
        public Task<EntityId> JoinAsync(
            string code, string? password = null, CancellationToken cancellation = default) =>
            KnockAsync(Value.Variant("Code", code), password, cancellation);

        /// <summary>Only the owner can invite into a room with a password, or invite back one who was kicked.</summary>
        public Task InviteAsync(Who who, CancellationToken cancellation = default) =>
            _service.AskAsync("Invite", who.Value, cancellation);

        /// <summary>Declines the invitation to that room.</summary>
        public Task DeclineAsync(EntityId room, CancellationToken cancellation = default) =>
            _service.AskAsync("Decline", room, cancellation);

        /// <summary>Leaves the queue, or the room and its match. A party's ticket ends for all of it.</summary>
        public Task LeaveAsync(CancellationToken cancellation = default) => _service.AskAsync("Leave", cancellation);

        /// <summary>For the owner.</summary>
        public Task KickAsync(EntityId member, CancellationToken cancellation = default) =>
            _service.AskAsync("Kick", member, cancellation);

        /// <summary>For the owner: makes that member the owner.</summary>
        public Task HandOverAsync(EntityId member, CancellationToken cancellation = default) =>
            _service.AskAsync("HandOver", member, cancellation);

        /// <summary>Moves the player. The owner can move any member.</summary>
        public Task SetTeamAsync(int team, EntityId? member = null, CancellationToken cancellation = default) =>
            _service.AskAsync("SetTeam", Value.Map(("player", member ?? Client.Me.Id), ("team", team)), cancellation);

        /// <summary>At a ready check, false declines the match.</summary>
        public Task SetReadyAsync(bool isReady, CancellationToken cancellation = default) =>
            _service.AskAsync("Ready", isReady, cancellation);

        /// <summary>For the owner, once all others are ready.</summary>
        public Task StartAsync(CancellationToken cancellation = default) => _service.AskAsync("Start", cancellation);

        /// <summary>Says a line to the room. A refusal comes as <see cref="Session.Refused"/>.</summary>
        public bool Say(string text) => Client.Say(Channel.Named("room"), text);

        /// <summary>Takes a ticket for the player, or for the party that they lead.</summary>
        public Task EnqueueAsync(string mode, TicketWishes? wishes = null, CancellationToken cancellation = default)
        {
            wishes ??= new TicketWishes();
            var roles = wishes.PartyRoles.Prepend(KeyValuePair.Create(Client.Me.Id, wishes.Roles)).Where(
                player => player.Value.Count > 0);
            var ticket = Value.Map(
                ("mode", mode),
                ("regions", Texts(wishes.Regions)),
                ("roles", Value.List(roles, player => Value.List(player.Key, Texts(player.Value)))));
            return _service.AskAsync("Queue", ticket, cancellation);
        }

        public async Task<Ticket> TicketAsync(CancellationToken cancellation = default) =>
            new(await _service.AskAsync("Ticket", cancellation));

        /// <summary>Says how a relayed or hosted match has ended: each team's rank, with 0 for the best.</summary>
        public Task ReportAsync(IEnumerable<int> ranks, CancellationToken cancellation = default) =>
            _service.AskAsync("Report", Value.List(ranks, rank => rank), cancellation);

        /// <summary>
        /// Watches a relayed match, running or ended, in place of any other. <see cref="Session.Follow"/> then gives
        /// its frames.
        /// </summary>
        public Task WatchAsync(EntityId match, CancellationToken cancellation = default) =>
            _service.AskAsync("Watch", match, cancellation);

        public Task StopWatchingAsync(CancellationToken cancellation = default) =>
            _service.AskAsync("StopWatching", cancellation);

        /// <summary>For the host of a hosted match: makes that player the host.</summary>
        public Task PassHostAsync(EntityId player, CancellationToken cancellation = default) =>
            _service.AskAsync("PassHost", player, cancellation);

        /// <summary>
        /// In a hosted match: passes up to 950 bytes to another of its players, for a game that connects its peers
        /// itself.
        /// </summary>
        public Task SignalAsync(EntityId to, string text, CancellationToken cancellation = default) =>
            _service.AskAsync(Signal(to, text), cancellation);

        /// <summary>Opens a hosted match's relay.</summary>
        public Task FallBackAsync(CancellationToken cancellation = default) =>
            _service.AskAsync("FallBack", cancellation);

        /// <summary>The game's TURN servers, in a hosted match.</summary>
        public async Task<IReadOnlyList<IceServer>> IceServersAsync(CancellationToken cancellation = default) =>
            (await _service.AskAsync("IceServers", cancellation)).AsList(server => new IceServer(server));

        internal static Value Signal(EntityId to, string text) =>
            Value.Variant("Signal", Value.Map(("to", to), ("text", text)));

        internal void AskPatiently(Value request, CancellationToken cancellation) =>
            _service.AskPatiently(request, Client.Timers, cancellation);

        private static Value Texts(IEnumerable<string> texts) => Value.List(texts, text => text);

        private async Task<EntityId> KnockAsync(Value room, string? password, CancellationToken cancellation) =>
            (await _door.AskAsync(Value.Map(("room", room), ("password", password)), cancellation)).AsId();
    }
}
