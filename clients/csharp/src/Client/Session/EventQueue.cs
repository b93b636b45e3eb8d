using System;
using System.Collections.Generic;

namespace Worldmesh
{
    /// <summary>
    /// Holds events until a whole message has been applied, so that a game's handler never sees half of one, and never
    /// runs inside the decoder. It is emptied after each message, which bounds it.
    /// </summary>
    internal sealed class EventQueue
    {
        /// <summary>The topic of each waiting event, in order.</summary>
        private readonly Queue<ITopic> _order = new();
        private readonly Topic<Action> _calls;

        public EventQueue()
        {
            _calls = new(this) { Handlers = call => call() };
            Entered = new(this);
            Left = new(this);
            FieldChanged = new(this);
            RecordChanged = new(this);
            WatchReady = new(this);
            WatchedFieldChanged = new(this);
            WatchedRowChanged = new(this);
            WatchEnded = new(this);
            Frame = new(this);
            RelayEnded = new(this);
            Notified = new(this);
            Happened = new(this);
            Chat = new(this);
            MembershipChanged = new(this);
            Refused = new(this);
            Missed = new(this);
            Corrected = new(this);
            MapChanged = new(this);
            SchemaChanged = new(this);
            PaceChanged = new(this);
        }

        private interface ITopic
        {
            void RaiseNext();
        }

        public Topic<Body> Entered { get; }
        public Topic<Departure> Left { get; }
        public Topic<FieldChange<Entity>> FieldChanged { get; }
        public Topic<string> RecordChanged { get; }
        public Topic<WatchedRecord> WatchReady { get; }
        public Topic<FieldChange<WatchedRecord>> WatchedFieldChanged { get; }
        public Topic<RowChange> WatchedRowChanged { get; }
        public Topic<WatchedRecord> WatchEnded { get; }
        public Topic<RelayFrame> Frame { get; }
        public Topic<RelayEnd> RelayEnded { get; }
        public Topic<Notification> Notified { get; }
        public Topic<GameEvent> Happened { get; }
        public Topic<ChatLine> Chat { get; }
        public Topic<Membership> MembershipChanged { get; }
        public Topic<Refusal> Refused { get; }
        public Topic<long> Missed { get; }
        public Topic<Correction> Corrected { get; }
        public Topic<MapChange> MapChanged { get; }
        public Topic<Schema> SchemaChanged { get; }
        public Topic<double> PaceChanged { get; }

        /// <summary>For what runs a game's code without being one of the events, such as the end of a task.</summary>
        public void Post(Action call) => _calls.Post(call);

        /// <summary>If a handler throws, the events after its own wait for the next call.</summary>
        public void Dispatch()
        {
            while (_order.Count > 0) _order.Dequeue().RaiseNext();
        }

        /// <summary>Each kind of event waits in a queue of its own type, so that none is boxed.</summary>
        internal sealed class Topic<T> : ITopic
        {
            private readonly EventQueue _owner;
            private readonly Queue<T> _waiting = new();

            public Topic(EventQueue owner) => _owner = owner;

            public Action<T>? Handlers { get; set; }

            public void Post(T data)
            {
                _waiting.Enqueue(data);
                _owner._order.Enqueue(this);
            }

            void ITopic.RaiseNext()
            {
                var data = _waiting.Dequeue();
                Handlers?.Invoke(data);
            }
        }
    }
}
