using System;

namespace Worldmesh
{
    /// <summary>Applies a gateway's datagrams.</summary>
    internal sealed class DatagramDecoder
    {
        private const int MaxBytes = 1100;
        private const int IsCarriedBit = 1;
        private const int IsConcealedBit = 2;

        private readonly Replica _replica;

        public DatagramDecoder(Replica replica) => _replica = replica;

        private enum Part { Snapshot = 1, OwnBody = 2, Push = 3, Updates = 5, Block = 6, Pong = 7 }

        /// <exception cref="ProtocolException">It is malformed.</exception>
        public void Read(ReadOnlySpan<byte> bytes)
        {
            if (bytes.Length > MaxBytes)
            {
                throw new ProtocolException($"a datagram of {bytes.Length} bytes is over the limit of {MaxBytes}");
            }
            var connection = _replica.Connection;
            if (!connection.IsWelcome) return;
            bool isNewest = false;
            bool hasOwnBody = false;
            for (var from = new ByteReader(bytes); !from.IsAtEnd;)
            {
                var tag = (Part)from.U8();
                var part = from.Sized();
                var head = new MessageHead(
                    _replica.Tick, hasOwnBody ? _replica.Me.Footing.Point : default, _replica.World.Shift);
                switch (tag)
                {
                    case Part.Snapshot:
                        isNewest = ReadSnapshot(part);
                        break;
                    case Part.OwnBody when isNewest:
                        ReadOwnBody(part, _replica.Me);
                        hasOwnBody = true;
                        break;
                    case Part.Push when isNewest && hasOwnBody:
                        _replica.Me.Push = new Push(
                            new Grains(part.Sint16(), part.Sint16()),
                            part.Uint(ushort.MaxValue),
                            part.Uint(byte.MaxValue));
                        break;
                    case Part.Updates when isNewest:
                        _replica.View.ReadUpdates(part, head);
                        break;
                    case Part.Block when isNewest:
                        _replica.View.ReadBlock(part, head);
                        break;
                    case Part.Pong:
                        _replica.ClusterClock.ReadPong(part);
                        break;
                }
            }
            if (hasOwnBody)
            {
                connection.HasUnsentInputs |= _replica.Predictor.Reconcile(
                    _replica.World, !connection.IsDraining, _replica.SeenTick);
            }
        }

        private bool ReadSnapshot(ByteReader from)
        {
            uint number = from.Uint32();
            long tick = from.Uint();
            if (!_replica.Connection.AcceptSnapshot(number)) return false;
            if (tick != _replica.Tick) _replica.Connection.UnconfirmedTicks++;
            _replica.Tick = tick;
            return true;
        }

        private void ReadOwnBody(ByteReader from, OwnBody me)
        {
            me.Tick = _replica.Tick - from.Sint();
            var point = new Grains(from.Sint32(), from.Sint32());
            me.Velocity = new Grains(from.Sint16(), from.Sint16()).InUnits * _replica.World.TickHz;
            me.Yaw = from.U16() * Math.PI / 32_768;
            float speed = from.F32();
            me.Speed = float.IsFinite(speed) && speed >= 0
                ? speed
                : throw new ProtocolException($"the player has the invalid speed {speed}");
            me.LastInput = from.Uint32();
            me.WaitingSteps = from.U8OrZero();
            me.Jumps = from.U8OrZero();
            me.Surplus = from.U8OrZero();
            me.Restores = from.U8OrZero();
            int flags = from.U8OrZero();
            me.IsCarried = (flags & IsCarriedBit) != 0;
            me.IsConcealed = (flags & IsConcealedBit) != 0;
            me.Space = from.IsAtEnd ? 0 : from.Uint32();
            me.Footing = new Footing(point, from.IsAtEnd ? 0 : from.Sint32());
            me.Push = default;
        }
    }
}
