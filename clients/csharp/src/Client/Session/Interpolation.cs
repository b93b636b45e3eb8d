using System;

namespace Worldmesh
{
    /// <summary>The tick at which other bodies are drawn. It follows the newest Snapshot at a distance.</summary>
    internal sealed class DrawClock
    {
        public const int LeapTicks = 10;
        /// <summary>Two ticks ride out one lost Snapshot.</summary>
        private const int DelayTicks = 2;
        /// <summary>
        /// It runs up to this much faster or slower to keep its distance, and leaps if it is far off.
        /// </summary>
        private const double MaxSkew = 0.1;

        public double Tick { get; private set; }

        /// <summary>By how many whole ticks the player's screen is behind the newest Snapshot.</summary>
        public long LagTicks { get; private set; } = DelayTicks;

        public void Advance(double ticks, long newest)
        {
            double behind = newest - DelayTicks - Tick - ticks;
            Tick += Math.Abs(behind) > LeapTicks ? ticks + behind : ticks * (1 + Math.Clamp(behind, -1, 1) * MaxSkew);
            LagTicks = Math.Max(0, newest - (long)Math.Round(Tick));
        }
    }

    /// <summary>
    /// The places that one body is yet to be drawn at, in a ring. A body that no one draws costs no work in a frame.
    /// </summary>
    internal sealed class Track
    {
        private const int MaxKeys = 16;
        private const int MaxSpanTicks = 3 * DrawClock.LeapTicks;

        private readonly DrawClock _clock;
        private readonly Key[] _keys = new Key[MaxKeys];
        private int _first;
        private int _count;
        private long _lastTick;
        private bool _wasMoving;

        public Track(DrawClock clock, in Update first)
        {
            _clock = clock;
            Append(first, first.Tick, isJump: false);
        }

        private ref Key this[int place] => ref _keys[(_first + place) & (MaxKeys - 1)];

        public void Add(in Update update, bool isJump)
        {
            if (update.Tick <= _lastTick && !isJump) return;
            DropPassed();
            double drawn = _clock.Tick;
            var last = this[_count - 1];
            // One that stood still has only just set out. One that is seldom updated has been waiting at its last place,
            // and takes as long for the way as it really did.
            double start = Math.Max(Math.Max(last.At, drawn), _wasMoving ? 0 : update.Tick - 1);
            double span = _wasMoving ? Math.Clamp(update.Tick - _lastTick, 1, MaxSpanTicks) : 1;
            if (start > last.At)
            {
                last.At = start;
                Append(last);
            }
            Append(update, Math.Max(Math.Max(drawn + span, update.Tick), start + span / 2), isJump);
        }

        public Placement Sample()
        {
            DropPassed();
            ref var from = ref this[0];
            ref var to = ref _count == 1 || this[1].IsJump ? ref from : ref this[1];
            double share = to.At > from.At ? Math.Max(0, (_clock.Tick - from.At) / (to.At - from.At)) : 0;
            var position = new Position(
                Between(from.Footing.X, to.Footing.X, share) / Grains.PerUnit,
                Between(from.Footing.Y, to.Footing.Y, share) / Grains.PerUnit,
                Between(from.Footing.Height, to.Footing.Height, share) / Grains.PerUnit);
            // The difference wraps, so that the body turns the shorter way.
            double yaw = from.Yaw + (sbyte)(to.Yaw - from.Yaw) * share;
            return new Placement(
                position,
                new Aim(yaw * Update.RadiansPerStep, Between(from.Pitch, to.Pitch, share) * Update.RadiansPerStep));
        }

        private static double Between(double from, double to, double share) => from + (to - from) * share;

        private void Append(in Update update, double at, bool isJump)
        {
            Append(
                new Key { At = at, Footing = update.Footing, Yaw = update.Yaw, Pitch = update.Pitch, IsJump = isJump });
            _lastTick = update.Tick;
            _wasMoving = update.IsMoving;
        }

        private void Append(in Key key)
        {
            if (_count == MaxKeys) DropFirst();
            this[_count++] = key;
        }

        private void DropPassed()
        {
            while (_count > 1 && this[1].At <= _clock.Tick) DropFirst();
        }

        private void DropFirst()
        {
            _first = (_first + 1) & (MaxKeys - 1);
            _count--;
        }

        private struct Key
        {
            /// <summary>The tick at which the body is drawn here.</summary>
            public double At;
            public Footing Footing;
            public byte Yaw;
            public sbyte Pitch;
            /// <summary>Whether the body got here without walking.</summary>
            public bool IsJump;
        }
    }
}
