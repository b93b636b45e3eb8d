using System;
using System.Collections.Generic;
using System.Linq;
using Worldmesh.Social;

namespace Worldmesh.Lobby
{
    /// <summary>
    /// One player's side of the lobby: rooms, queues and matches. Make one for each client. A call fails with a
    /// <see cref="RequestException"/>. The queue, the room and the matches outlast a resume, and each change makes a
    /// new object.
    /// </summary>
    public sealed partial class LobbyClient
    {
        private const string InvitationTable = "lobby_invitation";
        private const string RatingTable = "lobby_rating";
        private const string ResultTable = "lobby_result";

        /// <summary>
        /// How long a queue, a room or a match is kept after a resume, if the new gateway does not send it.
        /// </summary>
        private static readonly TimeSpan ResumePatience = TimeSpan.FromSeconds(5);

        private readonly Service _service;
        private readonly Service _door;
        private readonly LobbyState _state;
        private int _interruptions;

        public LobbyClient(Client client)
        {
            Client = client;
            _service = new Service(client, "lobby");
            _door = new Service(client, "lobby_door");
            _state = new LobbyState(client);
            _state.Update();
            client.WatchReady += NoteReady;
            client.WatchEnded += NoteRecord;
            client.WatchedFieldChanged += change => NoteRecord(change.Owner);
            client.WatchedRowChanged += NoteRow;
            client.Notified += notification => NoteNotice(notification.Value);
            client.Interrupted += _ => AwaitRecords();
            client.Resumed += StopAwaitingSoon;
        }

        /// <summary>
        /// The player's invitations, ratings and results have come. The very first of any of them may come only this
        /// way.
        /// </summary>
        public event Action? Ready;
        public event Action<Change<RoomInvitation>>? InvitationChanged;
        public event Action<Change<Rating>>? RatingChanged;
        public event Action<Change<MatchResult>>? ResultChanged;
        /// <summary>The queue in which the player waits has changed, or they wait there no longer.</summary>
        public event Action<MatchQueue?>? QueueChanged;
        /// <summary>The same for their room.</summary>
        public event Action<Room?>? RoomChanged;
        /// <summary>
        /// A queue has found a match. Answer with <see cref="SetReadyAsync"/> before the room's deadline.
        /// </summary>
        public event Action<Room>? ReadyCheckBegan;
        /// <summary>A match has come into <see cref="Matches"/>, has changed, or has gone from there.</summary>
        public event Action<Change<Match>>? MatchChanged;
        /// <summary>
        /// The player is out of their queue or room, though they have not asked to be: <c>kicked</c>, <c>declined</c>,
        /// <c>cancelled</c>, <c>party_changed</c>, <c>away</c>, <c>expired</c>, <c>queue_full</c> or <c>closed</c>.
        /// </summary>
        public event Action<string>? Removed;
        /// <summary>
        /// A line of the room's chat, and who has said it. Show it as text, and never as markup or rich text.
        /// </summary>
        public event Action<Person, string>? LineReceived;
        /// <summary>From another player of a hosted match. <see cref="HostedMatch"/> listens for these.</summary>
        public event Action<EntityId, string>? SignalReceived;

        /// <summary>Whether the game has the lobby.</summary>
        public bool IsOn => _service.Record != null;
        /// <summary>The one in which the player waits.</summary>
        public MatchQueue? Queue => _state.Queue;
        public Room? Room => _state.Room;
        /// <summary>Those that the player plays, has played within the last minute, or watches.</summary>
        public IReadOnlyDictionary<EntityId, Match> Matches => _state.Matches;
        /// <summary>The match that the player plays now.</summary>
        public Match? Playing =>
            Room?.LastMatch is { } id && Matches.TryGetValue(id, out var match) && match.Verdict == null ? match : null;
        /// <summary>Those that wait for the player.</summary>
        public IReadOnlyList<RoomInvitation> Invitations =>
            Rows.Own(Client, InvitationTable, row => new RoomInvitation(row));
        /// <summary>One for each mode in which the player has played a rated match.</summary>
        public IReadOnlyList<Rating> Ratings => Rows.Own(Client, RatingTable, row => new Rating(row));
        /// <summary>The player's last 20, the newest first.</summary>
        public IReadOnlyList<MatchResult> Results =>
            Enumerable.Reverse(Rows.Own(Client, ResultTable, row => new MatchResult(row))).ToList();

        internal Client Client { get; }

        private void AwaitRecords()
        {
            _interruptions++;
            _state.AwaitAgain();
        }

        private void StopAwaitingSoon()
        {
            int interruptions = _interruptions;
            Client.Timers.After(ResumePatience, () =>
            {
                if (interruptions != _interruptions) return;
                _state.StopAwaiting();
                Update();
            });
        }

        private void NoteReady(WatchedRecord record)
        {
            if (record.Id == Client.Me.Id) Ready?.Invoke();
            else NoteRecord(record);
        }

        private void NoteRecord(WatchedRecord record)
        {
            if (LobbyState.IsAbout(record)) Update();
        }

        private void Update()
        {
            var (queue, room, matches) = (Queue, Room, Matches);
            _state.Update();
            if (Queue != queue) QueueChanged?.Invoke(Queue);
            if (Room != room) RoomChanged?.Invoke(Room);
            if (Room?.Phase == RoomPhase.ReadyCheck && Room.Id != room?.Id) ReadyCheckBegan?.Invoke(Room);
            foreach (var id in matches.Keys.Union(Matches.Keys))
            {
                matches.TryGetValue(id, out var before);
                Matches.TryGetValue(id, out var after);
                if (before != after) MatchChanged?.Invoke(new Change<Match>(before, after));
            }
        }

        private void NoteRow(RowChange change)
        {
            if (change.Table == InvitationTable) Rows.Raise(InvitationChanged, change, row => new RoomInvitation(row));
            if (change.Table == RatingTable) Rows.Raise(RatingChanged, change, row => new Rating(row));
            if (change.Table == ResultTable) Rows.Raise(ResultChanged, change, row => new MatchResult(row));
        }

        /// <summary>
        /// Any of the lobby's records may be the sender, so its notices are told from the game's own by their form.
        /// </summary>
        private void NoteNotice(Value notice)
        {
            var data = notice.VariantData;
            bool hasText = data["text"].Kind == ValueKind.Text;
            switch (notice.VariantName)
            {
                case "Removed" when data.Kind == ValueKind.Text:
                    Removed?.Invoke(data.AsText());
                    break;
                case "Line" when hasText && data["from"]["id"].Kind == ValueKind.Integer:
                    LineReceived?.Invoke(new Person(data["from"]), data["text"].AsText());
                    break;
                case "Signal" when hasText && data["from"].Kind == ValueKind.Integer:
                    SignalReceived?.Invoke(data["from"].AsId(), data["text"].AsText());
                    break;
            }
        }
    }
}
