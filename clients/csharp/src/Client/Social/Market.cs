using System;
using System.Collections.Generic;
using System.Linq;
using System.Threading;
using System.Threading.Tasks;

namespace Worldmesh.Social
{
    /// <summary>What every player can know of a listing.</summary>
    public class Lot : ValueView
    {
        internal Lot(Value raw) : base(raw) { }

        public ulong Id => Raw["id"].AsUInt64();
        public Person Seller => new(Raw["seller"]);
        /// <summary>The game's <c>Inventory::Item</c>.</summary>
        public Value Item => Raw["item"];
        public string Category => Raw["category"].AsText();
        public string Name => Raw["name"].AsText();
        /// <summary>For which it can be bought at once.</summary>
        public ulong? Price => Raw["price"].OrNull()?.AsUInt64();
        /// <summary>The highest bid so far.</summary>
        public ulong? Bid => Raw["bid"].OrNull()?.AsUInt64();
        /// <summary>For an auction: the least that the next bid may be.</summary>
        public ulong? NextBid => Raw["next_bid"].OrNull()?.AsUInt64();
        public long ExpiresMs => Raw["expires_ms"].AsInt64();
    }

    /// <summary>One of the player's own.</summary>
    public sealed class Listing : Lot
    {
        internal Listing(Value row) : base(row["lot"]) => Deposit = row["deposit"].AsUInt64();

        /// <summary>What the player has put down, and gets back if the item sells.</summary>
        public ulong Deposit { get; }
    }

    /// <summary>Whatever is left out does not narrow the search.</summary>
    public sealed class MarketSearch
    {
        /// <summary>The whole category, in any letter case.</summary>
        public string? Category { get; set; }
        /// <summary>The start of the name or of one of its first four words, in any letter case.</summary>
        public string? Name { get; set; }
        /// <summary>It and the greatest go by the price, or without one by the next bid.</summary>
        public ulong? MinPrice { get; set; }
        public ulong? MaxPrice { get; set; }
    }

    /// <summary>Whatever leaves a listing comes by mail.</summary>
    public sealed class Market
    {
        private readonly Session _session;
        private readonly Service _service;

        internal Market(Session session)
        {
            _session = session;
            _service = new Service(session, "market");
            session.WatchedRowChanged += change =>
            {
                if (change.Table == Tables.Listing) Rows.Raise(ListingChanged, change, row => new Listing(row));
            };
        }

        public event Action<Change<Listing>>? ListingChanged;

        /// <summary>Whether the game has this service on.</summary>
        public bool IsOn => _service.Record != null;
        /// <summary>The player's own. The one that ends soonest is first.</summary>
        public IReadOnlyList<Listing> Listings =>
            Rows.Own(_session, Tables.Listing, row => new Listing(row)).OrderBy(listing => listing.ExpiresMs).ToList();

        /// <summary>
        /// Lists the item that the game's <c>Inventory::Choice</c> points at, and pays the deposit. It needs a price, a
        /// starting bid, or both. Without a lifetime, it is listed for as long as the game allows.
        /// </summary>
        public Task SellAsync(
            Value item, ulong? price = null, ulong? startingBid = null, uint? lifetimeSeconds = null,
            CancellationToken cancellation = default)
        {
            var sale = Value.Map(
                ("item", item),
                ("price", price ?? Value.Nil),
                ("starting_bid", startingBid ?? Value.Nil),
                ("lifetime_s", lifetimeSeconds ?? Value.Nil));
            return _service.AskAsync("Sell", sale, cancellation);
        }

        public Task BuyAsync(ulong listing, CancellationToken cancellation = default) =>
            _service.AskAsync("Buy", listing, cancellation);

        /// <summary>Pays at once. If the bid loses, it comes back by mail.</summary>
        public Task BidAsync(ulong listing, ulong amount, CancellationToken cancellation = default) =>
            _service.AskAsync("Bid", Value.Map(("listing", listing), ("amount", amount)), cancellation);

        /// <summary>For the seller, who loses the deposit.</summary>
        public Task CancelAsync(ulong listing, CancellationToken cancellation = default) =>
            _service.AskAsync("Cancel", listing, cancellation);

        /// <summary>
        /// The cheapest come first. With a name, they come by the words that matched, and then the cheapest first.
        /// </summary>
        public Task<Page<Lot>> SearchAsync(
            MarketSearch? search = null, string? after = null, CancellationToken cancellation = default)
        {
            var terms = Value.Map(
                ("category", search?.Category),
                ("name", search?.Name),
                ("min_price", search?.MinPrice ?? Value.Nil),
                ("max_price", search?.MaxPrice ?? Value.Nil),
                ("after", after));
            return AskForLotsAsync("Search", terms, cancellation);
        }

        /// <summary>The listings on which the player has the highest bid.</summary>
        public Task<Page<Lot>> BidsAsync(string? after = null, CancellationToken cancellation = default) =>
            AskForLotsAsync("Bids", Value.Map(("after", after)), cancellation);

        private async Task<Page<Lot>> AskForLotsAsync(string variant, Value data, CancellationToken cancellation) =>
            Rows.Page(await _service.AskAsync(variant, data, cancellation), "lots", row => new Lot(row));
    }
}
