using System.Collections.Generic;

namespace Worldmesh.Social
{
    /// <summary>A player, by their id or by their name in any letter case. Both convert to it.</summary>
    public readonly struct Who
    {
        private Who(string variant, Value data) => Value = Value.Variant(variant, data);

        internal Value Value { get; }

        public static implicit operator Who(string name) => new("Name", name);
        public static implicit operator Who(EntityId id) => new("Id", id);
    }

    /// <summary>A player, or on a board for guilds a guild.</summary>
    public sealed class Person : ValueView
    {
        internal Person(Value raw) : base(raw) { }

        public EntityId Id => Raw["id"].AsId();
        /// <summary>Their name when this was written. Show it as text, and never as markup or rich text.</summary>
        public string Name => Raw["name"].AsText();
    }

    public sealed class Presence : ValueView
    {
        internal Presence(Value raw) : base(raw) { }

        public EntityId Player => Raw["player"].AsId();
        /// <summary>
        /// Whether they are logged in, perhaps without a body. It is false if either of the two has blocked the other.
        /// </summary>
        public bool IsOnline => Raw["is_online"].AsBool();
        /// <summary>The name of their space, if they are online and in the world.</summary>
        public string? Space => Raw["place"]["space"].OrNull()?.AsText();
        /// <summary>Where they stood there up to a second ago.</summary>
        public Point? Point =>
            Raw["place"]["position"].OrNull() is { } at ? new Point(at[0].AsDouble(), at[1].AsDouble()) : null;
        /// <summary>The game's <c>PartyFields</c> of their body.</summary>
        public Value Fields => Raw["fields"];
    }

    /// <summary>
    /// An invitation to a party or a guild. Like every time in the services, its end is in milliseconds since 1970.
    /// </summary>
    public sealed class GroupInvitation : ValueView
    {
        internal GroupInvitation(Value raw) : base(raw) { }

        /// <summary>The party or the guild.</summary>
        public EntityId Group => Raw["group"].AsId();
        /// <summary>Null for a party.</summary>
        public string? GuildName => Raw["to"]["Guild"].OrNull()?.AsText();
        public Person From => new(Raw["from"]);
        public long ExpiresMs => Raw["expires_ms"].AsInt64();

        internal static List<GroupInvitation> Own(Session session) =>
            Rows.Own(session, Tables.Invitation, row => new GroupInvitation(row));
    }

    /// <summary>A line in the history of a party's or a guild's chat.</summary>
    public sealed class GroupLine : ValueView
    {
        internal GroupLine(Value raw) : base(raw) { }

        /// <summary>It rises with each line.</summary>
        public ulong Number => Raw["number"].AsUInt64();
        public Person From => new(Raw["from"]);
        /// <summary>Show it as text, and never as markup or rich text.</summary>
        public string Text => Raw["text"].AsText();
        public long TimeMs => Raw["time_ms"].AsInt64();
    }
}
