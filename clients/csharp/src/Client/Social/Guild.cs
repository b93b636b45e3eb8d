using System.Collections.Generic;

namespace Worldmesh.Social
{
    /// <summary>The rights that a rank can have.</summary>
    public static class Rights
    {
        public const string Chat = "Chat";
        public const string Deposit = "Deposit";
        public const string ReadLog = "ReadLog";
        public const string Invite = "Invite";
        public const string Kick = "Kick";
        public const string Promote = "Promote";
        public const string EditNotice = "EditNotice";
    }

    public sealed class Guild : ValueView
    {
        internal Guild(WatchedRecord record) : base(record.Fields.ToValue()) => Id = record.Id;

        public EntityId Id { get; }
        /// <summary>Show it and the notice as text, and never as markup or rich text.</summary>
        public string Name => Raw["name"].AsText();
        public string Notice => Raw["notice"].AsText();
        public EntityId Leader => Raw["leader"].AsId();
        /// <summary>From the highest to the lowest, which new members get.</summary>
        public IReadOnlyList<Rank> Ranks => Raw["ranks"].AsList(item => new Rank(item));
        /// <summary>In its bank.</summary>
        public ulong Money => Raw["money"].AsUInt64();
    }

    /// <summary>The leader has every right and no limit, whatever the first rank says.</summary>
    public sealed class Rank : ValueView
    {
        public Rank(string name, IEnumerable<string> rights, ulong dailyMoney = 0, uint dailyItems = 0)
            : base(Value.Map(
                ("name", name),
                ("rights", Value.List(rights, right => right)),
                ("daily_money", dailyMoney),
                ("daily_items", dailyItems)))
        {
        }

        internal Rank(Value raw) : base(raw) { }

        public string Name => Raw["name"].AsText();
        /// <summary>Each is one of <see cref="Social.Rights"/>.</summary>
        public IReadOnlyList<string> Rights => Raw["rights"].AsList(item => item.AsText());
        /// <summary>What a member may withdraw in a day, from midnight in UTC.</summary>
        public ulong DailyMoney => Raw["daily_money"].AsUInt64();
        public uint DailyItems => Raw["daily_items"].AsUInt32();
    }

    /// <summary>What a search tells of a guild.</summary>
    public sealed class GuildSummary : ValueView
    {
        internal GuildSummary(Value raw) : base(raw) { }

        public EntityId Id => Raw["id"].AsId();
        public string Name => Raw["name"].AsText();
        public int Members => Raw["members"].AsInt32();
    }

    public sealed class GuildMember : ValueView
    {
        internal GuildMember(Value raw) : base(raw) { }

        public EntityId Player => Raw["player"].AsId();
        /// <summary>Their name when they joined.</summary>
        public string Name => Raw["name"].AsText();
        /// <summary>A place in the guild's ranks.</summary>
        public int Rank => Raw["rank"].AsInt32();
        public long JoinedMs => Raw["joined_ms"].AsInt64();
    }

    public sealed class GuildApplication : ValueView
    {
        internal GuildApplication(Value raw) : base(raw) { }

        public EntityId Player => Raw["player"].AsId();
        public string Name => Raw["name"].AsText();
        public string Text => Raw["text"].AsText();
        public long ExpiresMs => Raw["expires_ms"].AsInt64();
    }

    public sealed class BankItem : ValueView
    {
        internal BankItem(Value raw) : base(raw) { }

        /// <summary>What a withdrawal names it by.</summary>
        public ulong Id => Raw["id"].AsUInt64();
        /// <summary>The game's <c>Inventory::Item</c>.</summary>
        public Value Item => Raw["item"];
    }

    /// <summary>A deposit or a withdrawal.</summary>
    public sealed class BankMovement : ValueView
    {
        internal BankMovement(Value raw) : base(raw) { }

        public Person By => new(Raw["by"]);
        public bool IsDeposit => Raw["is_deposit"].AsBool();
        public Goods Goods => new(Raw["goods"]);
        public long TimeMs => Raw["time_ms"].AsInt64();
    }
}
