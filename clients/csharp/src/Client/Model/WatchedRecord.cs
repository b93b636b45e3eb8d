using System;
using System.Collections.Generic;
using System.Linq;

namespace Worldmesh
{
    /// <summary>
    /// A record that the game lets the client watch, as it was last committed. A new object replaces it whenever the
    /// gateway sends the record anew.
    /// </summary>
    public sealed class WatchedRecord
    {
        private const int MaxFields = 256;
        private const int MaxRows = 1 << 20;

        private static readonly Comparer<byte[]> ByBytes = Comparer<byte[]>.Create(
            (a, b) => a.AsSpan().SequenceCompareTo(b));

        private readonly Dictionary<string, Table> _tables = new();
        private int _rows;

        internal WatchedRecord(EntityId id, string kind) => (Id, Kind) = (id, kind);

        public EntityId Id { get; }
        /// <summary>The players' kind is <c>record</c>.</summary>
        public string Kind { get; }
        /// <summary>
        /// Whether all that it had when the watch began has come. Until then, fields and rows may be missing.
        /// </summary>
        public bool IsReady { get; internal set; }
        public Fields Fields { get; } = new();

        /// <summary>Its rows in that table, in the order of their keys. A change makes a new list.</summary>
        public IReadOnlyList<Value> Rows(string table) =>
            _tables.TryGetValue(table, out var found)
                ? found.Sorted ??= found.Rows.Values.ToArray()
                : Array.Empty<Value>();

        internal void SetField(string name, Value value)
        {
            Fields[name] = value;
            if (Fields.Names.Count > MaxFields)
            {
                throw new ProtocolException($"a watched record has more than {MaxFields} fields");
            }
        }

        /// <summary>Nil removes the row. Returns the row that was there.</summary>
        internal Value SetRow(string name, byte[] key, Value row)
        {
            if (!_tables.TryGetValue(name, out var table)) _tables[name] = table = new Table();
            if (table.Rows.Remove(key, out var before)) _rows--;
            if (!row.IsNil)
            {
                if (++_rows > MaxRows) throw new ProtocolException($"a watched record has more than {MaxRows} rows");
                table.Rows.Add(key, row);
            }
            table.Sorted = null;
            if (table.Rows.Count == 0) _tables.Remove(name);
            return before;
        }

        private sealed class Table
        {
            public SortedDictionary<byte[], Value> Rows { get; } = new(ByBytes);
            public Value[]? Sorted { get; set; }
        }
    }
}
