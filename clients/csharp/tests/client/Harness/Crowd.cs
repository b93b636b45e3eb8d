using System;
using System.Collections.Generic;

namespace Worldmesh.Tests
{
    /// <summary>
    /// A client with 1,000 bodies in view, all of which move in every tick, and ten of which have a field change. All
    /// that the gateway sends is written beforehand, so that a frame does only the client's work.
    /// </summary>
    internal sealed class Crowd : ITransport, IDisposable
    {
        public const int Bodies = 1000;
        private const int BodiesInDatagram = 160;

        private readonly List<(TransportEvent, byte[])[]> _ticks = new();
        private readonly Client _client;
        private readonly Walker _walker;
        private int _tick;
        private int _taken;

        /// <summary>With blocks, the gateway sends short entries, and otherwise single updates.</summary>
        public Crowd(int ticks, bool usesBlocks)
        {
            var gateway = new FakeGateway();
            gateway.Admit(schema: FakeGateway.Schema(256));
            gateway.Change(27, FakeGateway.Write().Uint(0).U64(0).Raw(Vectors.Bytes(new string('f', 256))));
            for (int id = 0; id < Bodies; id++) gateway.Enter(id, X(id, 0), 16 * id, 0, "Bob", 100);
            Record(gateway);
            for (int tick = 1; tick <= ticks; tick++)
            {
                // The player's last three steps are still under way.
                gateway.Snapshot(lastInput: (uint)Math.Max(0, tick - 4));
                for (int first = 0; first < Bodies; first += BodiesInDatagram)
                {
                    SendMovement(gateway, first, tick, usesBlocks);
                }
                for (int id = 0; id < 10; id++)
                {
                    gateway.Change(
                        1,
                        FakeGateway.Write().U16((tick + id) % Bodies).Bytes(FakeGateway.Write().U8(1).Bytes(FakeGateway.Packed(tick)).Written));
                }
                Record(gateway);
            }

            _client = new Client(new ClientOptions { Dial = _ => this, Clock = () => TimeSpan.FromMilliseconds(_tick * 1000 / FakeGateway.TickHz) });
            _client.FieldChanged += change => FieldChanges += Game.PlayerBody.Of(change.Owner)?.Health > 0 ? 1 : 0;
            _client.ConnectAsync(new Invitation("ticket", new[] { "a:1" }, isSecure: false));
            _client.Poll();
            _walker = new Walker(_client);
        }

        public ConnectionException? Failure => null;
        public int FieldChanges { get; private set; }
        public int DatagramsSent { get; private set; }

        /// <summary>
        /// Takes in one tick, steps the player, and interpolates every body. Returns the mean of their x.
        /// </summary>
        public double RunFrame()
        {
            _tick++;
            _taken = 0;
            _client.Poll();
            _walker.Advance(1.0 / FakeGateway.TickHz, new Point(1, 0), aim: new Aim(_tick));
            double sum = 0;
            foreach (var body in _client.Bodies) sum += body.Drawn.Position.X;
            return sum / Bodies;
        }

        public TransportEvent Receive(out ReadOnlySpan<byte> bytes)
        {
            var (happened, content) = _taken < _ticks[_tick].Length
                ? _ticks[_tick][_taken++]
                : (TransportEvent.None, Array.Empty<byte>());
            bytes = content;
            return happened;
        }

        public void SendStream(ReadOnlySpan<byte> bytes) { }

        public void SendDatagram(ReadOnlySpan<byte> bytes) => DatagramsSent++;

        public void Close(int code) { }

        public void Dispose() => _client.Dispose();

        /// <summary>To and fro, by a quarter of a unit in each tick.</summary>
        private static int X(int id, int tick) => 16 * id + 64 * Math.Abs(tick % 200 - 100);

        private static void SendMovement(FakeGateway gateway, int first, int tick, bool usesBlocks)
        {
            int count = Math.Min(BodiesInDatagram, Bodies - first);
            var part = FakeGateway.Write();
            if (usesBlocks) part.Uint(first).U8(0).U8(3).Bytes(Vectors.Bytes(new string('f', count / 4)));
            for (int id = first; id < first + count; id++)
            {
                if (usesBlocks) part.U8(X(id, tick) >> FakeGateway.Shift).U8(id).U8(tick);
                else part.U16(id | 1 << 14).U32(FakeGateway.Place(X(id, tick), 16 * id, tick & 255));
            }
            gateway.Deliver(
                TransportEvent.Datagram, gateway.BeginDatagram().Part(usesBlocks ? 6 : 5, part.Written).Written);
        }

        private void Record(FakeGateway gateway)
        {
            var messages = new List<(TransportEvent, byte[])>();
            for (var way = gateway.Receive(out var bytes); way != TransportEvent.None; way = gateway.Receive(out bytes))
            {
                messages.Add((way, bytes.ToArray()));
            }
            _ticks.Add(messages.ToArray());
        }
    }
}
