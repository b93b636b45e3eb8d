using System;
using System.Collections.Generic;
using System.Linq;

namespace Worldmesh
{
    public enum ValueKind { Nil, Bool, Integer, Float, Text, Bytes, List, Map }

    /// <summary>
    /// A field, a command, a request, a reply or an event, without its type. The types that <c>worldmesh bindings</c>
    /// writes are read from these and written to them.
    /// </summary>
    /// <remarks>
    /// Reading never throws. A member that is missing is nil, and a value of another kind reads as 0, false or empty,
    /// so that a client outlasts a change to the game. A number, a bool and nil allocate nothing.
    /// </remarks>
    public readonly struct Value : IEquatable<Value>
    {
        private readonly object? _content;
        private readonly ulong _bits;

        private Value(ValueKind kind, object? content, ulong bits = 0, bool isNegative = false)
        {
            Kind = kind;
            _content = content;
            _bits = bits;
            IsNegative = isNegative;
        }

        public static Value Nil => default;

        public ValueKind Kind { get; }

        public bool IsNil => Kind == ValueKind.Nil;

        /// <summary>A list's items.</summary>
        public IReadOnlyList<Value> Items => _content as Value[] ?? Array.Empty<Value>();

        /// <summary>A map's entries, or a struct's members by their names.</summary>
        public IReadOnlyList<(Value Key, Value Value)> Entries =>
            _content as (Value, Value)[] ?? Array.Empty<(Value, Value)>();

        /// <summary>The name of an enum's variant. It is empty if this is no enum.</summary>
        public string VariantName => Entries.Count == 1 ? Entries[0].Key.AsText() : AsText();

        /// <summary>What an enum's variant holds.</summary>
        public Value VariantData => Entries.Count == 1 ? Entries[0].Value : Nil;

        /// <summary>Whether this is an integer below 0.</summary>
        internal bool IsNegative { get; }

        /// <summary>A struct's member, or nil.</summary>
        public Value this[string name]
        {
            get
            {
                foreach (var (key, value) in _content as (Value, Value)[] ?? Array.Empty<(Value, Value)>())
                {
                    if (key._content as string == name) return value;
                }
                return Nil;
            }
        }

        /// <summary>An item of a list or a tuple, or nil.</summary>
        public Value this[int index] =>
            _content is Value[] items && index >= 0 && index < items.Length ? items[index] : Nil;

        public static implicit operator Value(bool value) => new(ValueKind.Bool, null, value ? 1UL : 0UL);
        public static implicit operator Value(int value) => (long)value;
        public static implicit operator Value(uint value) => (ulong)value;
        public static implicit operator Value(long value) => new(ValueKind.Integer, null, (ulong)value, value < 0);
        public static implicit operator Value(ulong value) => new(ValueKind.Integer, null, value);
        public static implicit operator Value(double value) =>
            new(ValueKind.Float, null, (ulong)BitConverter.DoubleToInt64Bits(value));
        public static implicit operator Value(EntityId id) => id.Number;
        public static implicit operator Value(string? text) => text == null ? Nil : new(ValueKind.Text, text);
        public static implicit operator Value(byte[]? bytes) => bytes == null ? Nil : new(ValueKind.Bytes, bytes);

        public static bool operator ==(Value left, Value right) => left.Equals(right);
        public static bool operator !=(Value left, Value right) => !left.Equals(right);

        /// <summary>A list or a tuple. It keeps the array.</summary>
        public static Value List(params Value[] items) => new(ValueKind.List, items);

        public static Value List<T>(IEnumerable<T> items, Func<T, Value> write) => List(items.Select(write).ToArray());

        /// <summary>A map or a struct, such as <c>Value.Map(("x", 1), ("y", 2))</c>. It keeps the array.</summary>
        public static Value Map(params (Value Key, Value Value)[] entries) => new(ValueKind.Map, entries);

        public static Value Map<TKey, TValue>(
            IEnumerable<KeyValuePair<TKey, TValue>> entries, Func<TKey, Value> writeKey, Func<TValue, Value> writeValue) =>
            Map(entries.Select(entry => (writeKey(entry.Key), writeValue(entry.Value))).ToArray());

        /// <summary>An enum's variant that holds data. One that holds none is just its name.</summary>
        public static Value Variant(string name, Value data) => Map((name, data));

        /// <summary>Nil for null.</summary>
        public static Value Optional<T>(T? value, Func<T, Value> write) where T : struct =>
            value is { } some ? write(some) : Nil;

        /// <summary>Nil for null.</summary>
        public static Value Optional<T>(T? value, Func<T, Value> write) where T : class =>
            value == null ? Nil : write(value);

        public bool AsBool() => Kind == ValueKind.Bool && _bits != 0;

        /// <summary>An integer that does not fit reads as the nearest that does.</summary>
        public int AsInt32() => (int)Math.Clamp(AsInt64(), int.MinValue, int.MaxValue);

        /// <inheritdoc cref="AsInt32"/>
        public uint AsUInt32() => (uint)Math.Min(AsUInt64(), uint.MaxValue);

        /// <inheritdoc cref="AsInt32"/>
        public long AsInt64() => IsNegative ? (long)_bits : (long)Math.Min(AsUInt64(), long.MaxValue);

        /// <inheritdoc cref="AsInt32"/>
        public ulong AsUInt64() => Kind == ValueKind.Integer && !IsNegative ? _bits : 0;

        public EntityId AsId() => new(AsUInt64());

        /// <summary>A float or an integer.</summary>
        public double AsDouble()
        {
            if (Kind == ValueKind.Float) return BitConverter.Int64BitsToDouble((long)_bits);
            return IsNegative ? (long)_bits : (double)AsUInt64();
        }

        /// <inheritdoc cref="AsDouble"/>
        public float AsSingle() => (float)AsDouble();

        public string AsText() => _content as string ?? "";

        /// <summary>The array is not a copy.</summary>
        public byte[] AsBytes() => _content as byte[] ?? Array.Empty<byte>();

        public List<T> AsList<T>(Func<Value, T> read) => Items.Select(read).ToList();

        public Dictionary<TKey, TValue> AsDictionary<TKey, TValue>(
            Func<Value, TKey> readKey, Func<Value, TValue> readValue)
            where TKey : notnull
        {
            var map = new Dictionary<TKey, TValue>();
            foreach (var (key, value) in Entries) map[readKey(key)] = readValue(value);
            return map;
        }

        /// <summary>Null for nil, so that an option reads as <c>value.OrNull()?.AsInt32()</c>.</summary>
        public Value? OrNull() => IsNil ? default(Value?) : this;

        /// <summary>Compares the contents. The order of a map's entries counts.</summary>
        public bool Equals(Value other) => Kind == other.Kind && Kind switch
        {
            ValueKind.Text => AsText() == other.AsText(),
            ValueKind.Bytes => AsBytes().AsSpan().SequenceEqual(other.AsBytes()),
            ValueKind.List => Items.SequenceEqual(other.Items),
            ValueKind.Map => Entries.Count == other.Entries.Count && HasEntriesOf(other),
            _ => _bits == other._bits && IsNegative == other.IsNegative,
        };

        public override bool Equals(object? obj) => obj is Value other && Equals(other);

        public override int GetHashCode()
        {
            int hash = _bits.GetHashCode() ^ AsText().GetHashCode(StringComparison.Ordinal) ^ AsBytes().Length;
            foreach (var item in Items) hash = hash * 31 + item.GetHashCode();
            foreach (var (_, value) in Entries) hash = hash * 31 + value.GetHashCode();
            return hash;
        }

        /// <summary>As JSON, with bytes in Base64.</summary>
        public override string ToString() => JsonWriter.Write(this);

        private bool HasEntriesOf(Value other)
        {
            for (int place = 0; place < Entries.Count; place++)
            {
                if (Entries[place].Key != other.Entries[place].Key || Entries[place].Value != other.Entries[place].Value)
                {
                    return false;
                }
            }
            return true;
        }
    }
}
