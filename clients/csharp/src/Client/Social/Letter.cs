using System.Collections.Generic;

namespace Worldmesh.Social
{
    /// <summary>Why a letter has come. The market's four have the item's name as their subject.</summary>
    public enum LetterOrigin
    {
        Game,
        /// <summary>A player has written it.</summary>
        Player,
        /// <summary>A player has not taken it.</summary>
        Returned,
        /// <summary>A player has paid its cash on delivery.</summary>
        Payment,
        Sold,
        Bought,
        Refund,
        Unsold,
        /// <summary>From the leaderboard whose name is the subject.</summary>
        Reward,
    }

    public sealed class Letter : ValueView
    {
        internal Letter(Value raw) : base(raw) { }

        public ulong Id => Raw["id"].AsUInt64();
        /// <summary>One that a later server has added counts as the game's.</summary>
        public LetterOrigin Origin => Raw["origin"].VariantName switch
        {
            "Player" => LetterOrigin.Player,
            "Returned" => LetterOrigin.Returned,
            "Payment" => LetterOrigin.Payment,
            "Sold" => LetterOrigin.Sold,
            "Bought" => LetterOrigin.Bought,
            "Refund" => LetterOrigin.Refund,
            "Unsold" => LetterOrigin.Unsold,
            "Reward" => LetterOrigin.Reward,
            _ => LetterOrigin.Game,
        };
        /// <summary>The player who has written it, returned it or paid.</summary>
        public Person? Player =>
            Origin is LetterOrigin.Player or LetterOrigin.Returned or LetterOrigin.Payment
                ? new(Raw["origin"].VariantData)
                : null;
        /// <summary>The rank that a reward is for.</summary>
        public int? Rank => Raw["origin"]["Reward"].OrNull()?.AsInt32();
        /// <summary>Show it and the text as text, and never as markup or rich text.</summary>
        public string Subject => Raw["subject"].AsText();
        public string Text => Raw["text"].AsText();
        /// <summary>What it still holds.</summary>
        public Goods Goods => new(Raw["goods"]);
        /// <summary>What collecting that costs.</summary>
        public ulong CashOnDelivery => Raw["cash_on_delivery"].AsUInt64();
        public long SentMs => Raw["sent_ms"].AsInt64();
        /// <summary>When it is returned or thrown away. Goods that have no one to go back to wait for ever.</summary>
        public long? ExpiresMs => Raw["expires_ms"].OrNull()?.AsInt64();
        public bool IsRead => Raw["is_read"].AsBool();
    }

    /// <summary>A letter that the player writes.</summary>
    public sealed class Draft
    {
        /// <summary>Up to 100 bytes.</summary>
        public string Subject { get; set; } = "";
        /// <summary>A request has room for about 700 bytes of it.</summary>
        public string Text { get; set; } = "";
        public ulong Money { get; set; }
        /// <summary>Each is one of the game's <c>Inventory::Choice</c>.</summary>
        public IList<Value> Items { get; } = new List<Value>();
        /// <summary>What the other must pay for its items. Such a letter holds no money.</summary>
        public ulong CashOnDelivery { get; set; }
        /// <summary>For a letter that is to come back sooner than usual.</summary>
        public uint? LifetimeSeconds { get; set; }
    }
}
