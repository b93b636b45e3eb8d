using System.Collections.Generic;

namespace Worldmesh
{
    public enum LeaveReason
    {
        OutOfRange,
        Teleported,
        Despawned,
        Hidden,
        /// <summary>The client has changed gateways. The body enters anew if it is still in view.</summary>
        Resumed,
    }

    public enum RefusalSubject { Command, Chat, Rectangle, Relay }

    /// <summary>A body has left the view.</summary>
    public readonly struct Departure
    {
        internal Departure(Body body, LeaveReason reason) => (Body, Reason) = (body, reason);

        public Body Body { get; }
        public LeaveReason Reason { get; }
    }

    /// <summary>A field of a body or a record has a new value.</summary>
    public readonly struct FieldChange<TOwner>
    {
        internal FieldChange(TOwner owner, string name) => (Owner, Name) = (owner, name);

        public TOwner Owner { get; }
        public string Name { get; }
    }

    /// <summary>A row of a watched record has been added, changed or removed.</summary>
    public readonly struct RowChange
    {
        internal RowChange(WatchedRecord record, string table, Value before, Value after) =>
            (Record, Table, Before, After) = (record, table, before, after);

        public WatchedRecord Record { get; }
        public string Table { get; }
        /// <summary>Nil for a new row.</summary>
        public Value Before { get; }
        /// <summary>Nil for a row that is gone.</summary>
        public Value After { get; }
    }

    /// <summary>One of the game's own events.</summary>
    public readonly struct GameEvent
    {
        internal GameEvent(EntityId source, Point? point, Value value) =>
            (Source, Point, Value) = (source, point, value);

        public EntityId Source { get; }
        /// <summary>Where it happened. It is null for an event that is for this player alone.</summary>
        public Point? Point { get; }
        public Value Value { get; }
    }

    /// <summary>From one of a record's hooks, for this player alone. The schema does not give its type.</summary>
    public readonly struct Notification
    {
        internal Notification(EntityId record, Value value) => (Record, Value) = (record, value);

        public EntityId Record { get; }
        public Value Value { get; }
    }

    public readonly struct ChatLine
    {
        internal ChatLine(EntityId from, Channel channel, string text) => (From, Channel, Text) = (from, channel, text);

        /// <summary>It is 0 if an operator has said it.</summary>
        public EntityId From { get; }
        public Channel Channel { get; }
        /// <summary>Show it as text, and never as markup or rich text.</summary>
        public string Text { get; }
    }

    /// <summary>The player has joined a named channel, or has left it.</summary>
    public readonly struct Membership
    {
        internal Membership(bool isMember, string channel) => (IsMember, Channel) = (isMember, channel);

        public bool IsMember { get; }
        public string Channel { get; }
    }

    /// <summary>The server has refused something that gets no answer otherwise.</summary>
    public readonly struct Refusal
    {
        internal Refusal(RefusalSubject subject, long number, string code, string why) =>
            (Subject, Number, Code, Why) = (subject, number, code, why);

        public RefusalSubject Subject { get; }
        /// <summary>That of the command's input, or of the rectangle.</summary>
        public long Number { get; }
        /// <summary>For a program to act on or translate. After <c>unknown</c>, it may have taken effect.</summary>
        public string Code { get; }
        /// <summary>For people.</summary>
        public string Why { get; }
    }

    /// <summary>The server has moved the prediction.</summary>
    public readonly struct Correction
    {
        internal Correction(Point by, bool isTeleport) => (By, IsTeleport) = (by, isTeleport);

        public Point By { get; }
        /// <summary>Ease what is drawn towards the new prediction, unless this is set.</summary>
        public bool IsTeleport { get; }
    }

    /// <summary>Tiles or polygons have come for an area, or have changed there, as for a door.</summary>
    public readonly struct MapChange
    {
        internal MapChange(uint space, Area area) => (Space, Area) = (space, area);

        /// <summary>The open world is 0.</summary>
        public uint Space { get; }
        public Area Area { get; }
    }

    /// <summary>Which node runs which ground near the player.</summary>
    public sealed class Borders
    {
        internal Borders(uint node, IReadOnlyList<(Area, uint)> regions) => (Node, Regions) = (node, regions);

        /// <summary>The one that holds the player.</summary>
        public uint Node { get; }
        public IReadOnlyList<(Area Area, uint Node)> Regions { get; }
    }
}
