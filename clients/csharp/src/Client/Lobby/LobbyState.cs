using System.Collections.Generic;
using System.Linq;

namespace Worldmesh.Lobby
{
    /// <summary>
    /// The player's queue, room and matches, as they last made sense. A watched record's fields come one at a time, and
    /// a resume ends every watch for a moment. So a game is shown copies, which are replaced only by others whose
    /// fields agree.
    /// </summary>
    internal sealed class LobbyState
    {
        private const string QueueKind = "lobby_queue";
        private const string RoomKind = "lobby_room";
        private const string MatchKind = "lobby_match";

        private readonly Session _session;
        /// <summary>In the order in which their watches began.</summary>
        private readonly List<(EntityId Id, ValueView Copy)> _copies = new();
        /// <summary>Those whose watches a resume has ended, and that the next gateway has not sent yet.</summary>
        private readonly HashSet<EntityId> _awaited = new();

        public LobbyState(Session session) => _session = session;

        public MatchQueue? Queue { get; private set; }
        public Room? Room { get; private set; }
        public IReadOnlyDictionary<EntityId, Match> Matches { get; private set; } = new Dictionary<EntityId, Match>();

        public static bool IsAbout(WatchedRecord record) => record.Kind is QueueKind or RoomKind or MatchKind;

        /// <summary>Each copy stays until its record is ready again, or until <see cref="StopAwaiting"/>.</summary>
        public void AwaitAgain() => _awaited.UnionWith(_copies.Select(held => held.Id));

        public void StopAwaiting() => _awaited.Clear();

        public void Update()
        {
            _copies.RemoveAll(held => _session.FindWatched(held.Id) == null && !_awaited.Contains(held.Id));
            var ready = _session.Watched.Where(record => record.IsReady && IsAbout(record));
            // Whether a room makes sense depends on its match, so the rooms come last.
            foreach (var record in ready.OrderBy(record => record.Kind == RoomKind))
            {
                _awaited.Remove(record.Id);
                var fields = record.Fields.ToValue();
                if (CopyOf(record.Id)?.Raw == fields) continue;
                if (record.Kind == QueueKind) Keep(record.Id, new MatchQueue(fields));
                if (record.Kind == MatchKind) UpdateMatch(new Match(record.Id, fields));
                if (record.Kind == RoomKind) UpdateRoom(new Room(record.Id, fields));
            }
            var copies = _copies.ConvertAll(held => held.Copy);
            Room = copies.OfType<Room>().LastOrDefault();
            // The watch of a room may begin before that of the queue has ended.
            Queue = Room == null ? copies.OfType<MatchQueue>().LastOrDefault() : null;
            Matches = copies.OfType<Match>().ToDictionary(match => match.Id);
        }

        private ValueView? CopyOf(EntityId? id) => _copies.Find(held => held.Id == id).Copy;

        private void Keep(EntityId id, ValueView copy)
        {
            int place = _copies.FindIndex(held => held.Id == id);
            if (place < 0) _copies.Add((id, copy));
            else _copies[place] = (id, copy);
        }

        private void UpdateMatch(Match match)
        {
            bool hasHost = match.Players.Any(player => player.Player == match.Host && !player.HasLeft)
                && match.Host != match.Successor;
            if (match.Host == null || hasHost || match.Verdict != null) Keep(match.Id, match);
        }

        private void UpdateRoom(Room room)
        {
            var members = room.Members.Select(member => member.Player).ToList();
            if (room.Phase == RoomPhase.Closed || !members.Contains(_session.Me.Id))
            {
                _copies.RemoveAll(held => held.Id == room.Id);
                return;
            }
            bool hasOwner = room.Owner is not { } owner || members.Contains(owner);
            bool isPhaseRight =
                (room.Phase == RoomPhase.Playing) == (CopyOf(room.LastMatch) is Match { Verdict: null });
            // A queue's room opens for an instant as its match ends, and then closes.
            bool isClosing = room.Owner == null && room.Phase == RoomPhase.Open;
            // One that is seen for the first time has come whole, though perhaps before its match.
            bool isFirst = CopyOf(room.Id) == null;
            if (hasOwner && !isClosing && (isPhaseRight || isFirst)) Keep(room.Id, room);
        }
    }
}
