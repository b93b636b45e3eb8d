using System;

namespace Worldmesh
{
    /// <summary>
    /// The cluster's time. It follows the quickest of the recent pings, whose two legs differ least. Times are in
    /// microseconds.
    /// </summary>
    internal sealed class ClusterClock
    {
        private const int PingPart = 3;
        /// <summary>The first few come quickly, so that the clock is soon right.</summary>
        private const int FirstPings = 3;
        private const long FirstInterval = 250_000;
        private const long Interval = 4_000_000;

        private readonly (long RoundTrip, long Offset)[] _samples = new (long, long)[8];
        private long _pongs;
        private long _nextPing;

        /// <summary>On the client's own clock. Nothing is pinged until it is set.</summary>
        public long? Now { get; set; }

        public long? RoundTrip => _pongs > 0 ? Best.RoundTrip : null;

        public long? ClusterTime => _pongs > 0 ? Now + Best.Offset : null;

        private (long RoundTrip, long Offset) Best
        {
            get
            {
                var best = _samples[0];
                for (int place = 1; place < Math.Min(_pongs, _samples.Length); place++)
                {
                    if (_samples[place].RoundTrip < best.RoundTrip) best = _samples[place];
                }
                return best;
            }
        }

        public void Reset() => _pongs = _nextPing = 0;

        /// <summary>Adds a Ping to a datagram, when one is due.</summary>
        public void WritePing(ByteWriter datagram)
        {
            if (Now is not { } now || now < _nextPing) return;
            _nextPing = now + (_pongs < FirstPings ? FirstInterval : Interval);
            datagram.U8(PingPart).Uint(sizeof(ulong)).U64((ulong)now);
        }

        public void ReadPong(ByteReader from)
        {
            long now = Now ?? 0;
            long sent = (long)Math.Min(from.U64(), (ulong)now);
            _samples[_pongs++ % _samples.Length] = (now - sent, from.Uint() - (sent + now) / 2);
        }
    }
}
