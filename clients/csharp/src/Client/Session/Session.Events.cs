using System;

namespace Worldmesh
{
    // Each event is raised inside Client.Poll, once the session shows its effect.
    public partial class Session
    {
        /// <summary>A body has come into view.</summary>
        public event Action<Body>? Entered
        {
            add => Replica.Events.Entered.Handlers += value;
            remove => Replica.Events.Entered.Handlers -= value;
        }

        /// <summary>A body has left the view.</summary>
        public event Action<Departure>? Left
        {
            add => Replica.Events.Left.Handlers += value;
            remove => Replica.Events.Left.Handlers -= value;
        }

        /// <summary>A field of a body in view has changed, or one of <see cref="Me"/>.</summary>
        public event Action<FieldChange<Entity>>? FieldChanged
        {
            add => Replica.Events.FieldChanged.Handlers += value;
            remove => Replica.Events.FieldChanged.Handlers -= value;
        }

        /// <summary>The field of <see cref="Record"/> with this name has changed.</summary>
        public event Action<string>? RecordChanged
        {
            add => Replica.Events.RecordChanged.Handlers += value;
            remove => Replica.Events.RecordChanged.Handlers -= value;
        }

        /// <summary>The game has sent one of its own events.</summary>
        public event Action<GameEvent>? Happened
        {
            add => Replica.Events.Happened.Handlers += value;
            remove => Replica.Events.Happened.Handlers -= value;
        }

        /// <summary>The server has moved <see cref="Predicted"/>.</summary>
        public event Action<Correction>? Corrected
        {
            add => Replica.Events.Corrected.Handlers += value;
            remove => Replica.Events.Corrected.Handlers -= value;
        }

        /// <summary>Someone has said a line of chat.</summary>
        public event Action<ChatLine>? LineReceived
        {
            add => Replica.Events.Chat.Handlers += value;
            remove => Replica.Events.Chat.Handlers -= value;
        }

        /// <summary>The player has joined a named channel, or has left it.</summary>
        public event Action<Membership>? MembershipChanged
        {
            add => Replica.Events.MembershipChanged.Handlers += value;
            remove => Replica.Events.MembershipChanged.Handlers -= value;
        }

        /// <summary>The server has refused a command, a line, a rectangle, or something sent to a relay.</summary>
        public event Action<Refusal>? Refused
        {
            add => Replica.Events.Refused.Handlers += value;
            remove => Replica.Events.Refused.Handlers -= value;
        }

        /// <summary>So many events, lines and refusals did not fit this client's budget.</summary>
        public event Action<long>? Missed
        {
            add => Replica.Events.Missed.Handlers += value;
            remove => Replica.Events.Missed.Handlers -= value;
        }

        /// <summary>
        /// All of a watched record has come. It comes again whenever the gateway has sent the record anew.
        /// </summary>
        public event Action<WatchedRecord>? WatchReady
        {
            add => Replica.Events.WatchReady.Handlers += value;
            remove => Replica.Events.WatchReady.Handlers -= value;
        }

        /// <summary>A field of a record that is ready has changed.</summary>
        public event Action<FieldChange<WatchedRecord>>? WatchedFieldChanged
        {
            add => Replica.Events.WatchedFieldChanged.Handlers += value;
            remove => Replica.Events.WatchedFieldChanged.Handlers -= value;
        }

        /// <summary>A row of a record that is ready has been added, changed or removed.</summary>
        public event Action<RowChange>? WatchedRowChanged
        {
            add => Replica.Events.WatchedRowChanged.Handlers += value;
            remove => Replica.Events.WatchedRowChanged.Handlers -= value;
        }

        /// <summary>The record is no longer watched. That is also so after a resume, until it is ready again.</summary>
        public event Action<WatchedRecord>? WatchEnded
        {
            add => Replica.Events.WatchEnded.Handlers += value;
            remove => Replica.Events.WatchEnded.Handlers -= value;
        }

        /// <summary>One of a record's hooks has sent this player a value.</summary>
        public event Action<Notification>? Notified
        {
            add => Replica.Events.Notified.Handlers += value;
            remove => Replica.Events.Notified.Handlers -= value;
        }

        /// <summary>The next frame of a relay that the client follows has come.</summary>
        public event Action<RelayFrame>? FrameReceived
        {
            add => Replica.Events.Frame.Handlers += value;
            remove => Replica.Events.Frame.Handlers -= value;
        }

        /// <summary>A relay's last frame has come, or its frames are deleted.</summary>
        public event Action<RelayEnd>? RelayEnded
        {
            add => Replica.Events.RelayEnded.Handlers += value;
            remove => Replica.Events.RelayEnded.Handlers -= value;
        }

        /// <summary>A part of a map has come, or has changed.</summary>
        public event Action<MapChange>? MapChanged
        {
            add => Replica.Events.MapChanged.Handlers += value;
            remove => Replica.Events.MapChanged.Handlers -= value;
        }

        /// <summary>
        /// A patch has changed a map. The session has forgotten every space's tiles and polygons, and they come afresh
        /// as <see cref="MapChanged"/>.
        /// </summary>
        public event Action? MapsReplaced
        {
            add => Replica.Maps.Cleared += value;
            remove => Replica.Maps.Cleared -= value;
        }

        /// <summary>The game has changed during play, and may have new kinds, fields, spaces and types.</summary>
        public event Action<Schema>? SchemaChanged
        {
            add => Replica.Events.SchemaChanged.Handlers += value;
            remove => Replica.Events.SchemaChanged.Handlers -= value;
        }

        /// <summary>The player's node has slowed its time to this <see cref="Pace"/>, or sped it up again.</summary>
        public event Action<double>? PaceChanged
        {
            add => Replica.Events.PaceChanged.Handlers += value;
            remove => Replica.Events.PaceChanged.Handlers -= value;
        }
    }
}
