using System;
using System.Globalization;

namespace Worldmesh
{
    /// <summary>Names a player, a body or a record. It uses all 64 bits, and 0 is the operator.</summary>
    public readonly struct EntityId : IEquatable<EntityId>
    {
        public EntityId(ulong number) => Number = number;

        public ulong Number { get; }

        public static bool operator ==(EntityId left, EntityId right) => left.Equals(right);
        public static bool operator !=(EntityId left, EntityId right) => !left.Equals(right);

        public bool Equals(EntityId other) => Number == other.Number;
        public override bool Equals(object? obj) => obj is EntityId other && Equals(other);
        public override int GetHashCode() => Number.GetHashCode();
        public override string ToString() => Number.ToString(CultureInfo.InvariantCulture);
    }

    /// <summary>Names a request in 128 bits. A request that is repeated under its id happens at most once.</summary>
    public readonly struct RequestId : IEquatable<RequestId>
    {
        public RequestId(ulong low, ulong high) => (Low, High) = (low, high);

        public ulong Low { get; }
        public ulong High { get; }

        internal RequestId Next => new(Low + 1, Low == ulong.MaxValue ? High + 1 : High);

        public static bool operator ==(RequestId left, RequestId right) => left.Equals(right);
        public static bool operator !=(RequestId left, RequestId right) => !left.Equals(right);

        public bool Equals(RequestId other) => Low == other.Low && High == other.High;
        public override bool Equals(object? obj) => obj is RequestId other && Equals(other);
        public override int GetHashCode() => Low.GetHashCode() ^ High.GetHashCode();
        public override string ToString() => $"{High:x16}{Low:x16}";
    }
}
