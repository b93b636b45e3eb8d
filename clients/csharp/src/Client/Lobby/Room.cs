using System.Collections.Generic;
using Worldmesh.Social;

namespace Worldmesh.Lobby
{
    public enum RoomPhase { Unknown, Open, ReadyCheck, Playing, Closed }

    /// <summary>What a room's member and a match's player have alike.</summary>
    public abstract class TeamPlayer : ValueView
    {
        private protected TeamPlayer(Value raw) : base(raw) { }

        public EntityId Player => Raw["player"].AsId();
        /// <summary>Show it as text, and never as markup or rich text.</summary>
        public string Name => Raw["name"].AsText();
        /// <summary>Teams are counted from 0.</summary>
        public int Team => Raw["team"].AsInt32();
        /// <summary>The one that a queue has given them.</summary>
        public string? Role => Raw["role"].OrNull()?.AsText();
    }

    public sealed class RoomMember : TeamPlayer
    {
        internal RoomMember(Value raw) : base(raw) { }

        public bool IsReady => Raw["is_ready"].AsBool();
        /// <summary>
        /// Present while they are known to have left the game. Like every time in the lobby, it is in milliseconds
        /// since 1970.
        /// </summary>
        public long? AwaySinceMs => Raw["away_since_ms"].OrNull()?.AsInt64();
    }

    /// <summary>A queue's room has no name, no code and no owner.</summary>
    public sealed class Room : ValueView
    {
        internal Room(EntityId id, Value raw) : base(raw) => Id = id;

        public EntityId Id { get; }
        public string Mode => Raw["mode"].AsText();
        public MatchKind Kind => Lobby.Mode.KindOf(Raw);
        public int Teams => Raw["teams"].AsInt32();
        public int TeamSize => Raw["team_size"].AsInt32();
        /// <summary>Show it and the tags as text, and never as markup or rich text.</summary>
        public string Name => Raw["name"].AsText();
        public string Code => Raw["code"].AsText();
        public string? Region => Raw["region"].OrNull()?.AsText();
        public IReadOnlyList<string> Tags => Raw["tags"].AsList(item => item.AsText());
        public EntityId? Owner => Raw["owner"].OrNull()?.AsId();
        /// <summary>In the order in which they joined.</summary>
        public IReadOnlyList<RoomMember> Members => Raw["members"].AsList(item => new RoomMember(item));
        public RoomPhase Phase => Raw["phase"].VariantName switch
        {
            "Open" => RoomPhase.Open,
            "ReadyCheck" => RoomPhase.ReadyCheck,
            "Playing" => RoomPhase.Playing,
            "Closed" => RoomPhase.Closed,
            _ => RoomPhase.Unknown,
        };
        /// <summary>When its ready check ends.</summary>
        public long DeadlineMs => Raw["deadline_ms"].AsInt64();
        /// <summary>The match that it plays, or has played last.</summary>
        public EntityId? LastMatch => Raw["last_match"].OrNull()?.AsId();
        public bool IsListed => Raw["is_listed"].AsBool();
        public bool HasPassword => Raw["has_password"].AsBool();
    }

    /// <summary>A room, as the list shows it.</summary>
    public sealed class RoomListing : ValueView
    {
        internal RoomListing(Value raw) : base(raw) { }

        public EntityId Room => Raw["room"].AsId();
        public string Name => Raw["name"].AsText();
        public string Mode => Raw["mode"].AsText();
        public string? Region => Raw["region"].OrNull()?.AsText();
        public IReadOnlyList<string> Tags => Raw["tags"].AsList(item => item.AsText());
        /// <summary>The name of its owner, or in a queue's room of its first member.</summary>
        public string Owner => Raw["owner"].AsText();
        public int Players => Raw["players"].AsInt32();
        public int Capacity => Raw["capacity"].AsInt32();
        public bool HasPassword => Raw["has_password"].AsBool();
        /// <summary>The match that it plays now.</summary>
        public EntityId? Playing => Raw["playing"].OrNull()?.AsId();
    }

    public sealed class RoomInvitation : ValueView
    {
        internal RoomInvitation(Value raw) : base(raw) { }

        /// <summary>Join it to accept.</summary>
        public EntityId Room => Raw["room"].AsId();
        public string Name => Raw["name"].AsText();
        public string Mode => Raw["mode"].AsText();
        public Person From => new(Raw["from"]);
        public long ExpiresMs => Raw["expires_ms"].AsInt64();
    }

    public sealed class RoomOptions
    {
        /// <summary>Keeps it out of the list. Others then join by its code, or by an invitation.</summary>
        public bool IsUnlisted { get; set; }
        public string? Password { get; set; }
        public string? Region { get; set; }
        /// <summary>Up to 8 words of 24 characters, by which others can filter the list.</summary>
        public IList<string> Tags { get; } = new List<string>();
    }

    /// <summary>Each property that is set narrows the list.</summary>
    public sealed class RoomFilter
    {
        public string? Mode { get; set; }
        public string? Region { get; set; }
        /// <summary>A part of the name, in any letter case.</summary>
        public string? Name { get; set; }
        public IList<string> Tags { get; } = new List<string>();
        /// <summary>At least so many.</summary>
        public int FreePlaces { get; set; }
        /// <summary>Only those without a password.</summary>
        public bool IsPublic { get; set; }
        /// <summary>Those that play a match, in place of those that are open.</summary>
        public bool IsPlaying { get; set; }
    }
}
