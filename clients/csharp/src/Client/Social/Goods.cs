using System;
using System.Collections.Generic;

namespace Worldmesh.Social
{
    /// <summary>Money and items that no player holds.</summary>
    public sealed class Goods : ValueView
    {
        internal Goods(Value raw) : base(raw) { }

        public ulong Money => Raw["money"].AsUInt64();
        /// <summary>Each is one of the game's <c>Inventory::Item</c>.</summary>
        public IReadOnlyList<Value> Items => Raw["items"].Items;

        /// <summary>What a request moves.</summary>
        internal static Value Offer(ulong money, IEnumerable<Value>? items) =>
            Value.Map(("money", money), ("items", Value.List(items ?? Array.Empty<Value>(), item => item)));
    }
}
