using System;
using System.Linq;

namespace Worldmesh.Tests
{
    internal static class DamageTests
    {
        private const int Seeds = 3000;

        public static void Damaged_sessions_close_with_a_reason_or_play_on_and_never_throw()
        {
            var session = Vectors.All["session"].Items;
            var walk = Enumerable.Repeat(Vectors.Json("{'call':['step',1,0.5,0]}"), 5);
            var scripts = new[]
            {
                session.ToArray(),
                session.Take(3).Concat(Vectors.All["relay"].Items).ToArray(),
                session.Take(3).Append(Vectors.All["level"][0]).Concat(walk).ToArray(),
            };
            int closed = 0;
            for (int seed = 0; seed < Seeds; seed++)
            {
                var failure = Play(scripts[seed % scripts.Length], new Random(seed));
                if (failure == null) continue;
                closed++;
                bool isRefused = failure.Reason == CloseReason.Protocol && failure.InnerException is ProtocolException && failure.Detail.Length > 0;
                Check.That(isRefused, $"the seed {seed} ends with a reason, and not with {failure}");
            }
            Check.That(
                closed is > Seeds / 5 and < Seeds * 9 / 10,
                $"some sessions close and some play on, though {closed} closed");
        }

        public static void Oversized_messages_close_with_their_cause()
        {
            var fragment = FakeGateway.Write().Part(3, FakeGateway.Write().Uint(1).Bytes(new byte[600_000]).Written).Written.ToArray();
            CheckCloses(
                "a datagram of 1101 bytes", gateway => gateway.Deliver(TransportEvent.Datagram, new byte[1101]));
            CheckCloses(
                "over the limit of 1048576",
                gateway => gateway.Deliver(TransportEvent.Stream, FakeGateway.Write().U8(2).Uint(1L << 40).Written));
            CheckCloses(
                "1200000 bytes is over the limit",
                gateway => gateway.Deliver(TransportEvent.Stream, fragment.Concat(fragment).ToArray()));
            CheckCloses(
                "nested too deeply", gateway => Tell(gateway, Enumerable.Repeat((byte)0x91, 100_000).ToArray()));
            CheckCloses("more items than bytes", gateway => Tell(gateway, new byte[] { 0xdd, 0xff, 0xff, 0xff, 0xff }));
            CheckCloses("more than 512 records", gateway =>
            {
                for (ulong id = 0; id <= 512; id++) gateway.Watch(id, "club", Value.Nil);
            });
        }

        private static void Tell(FakeGateway gateway, byte[] value) =>
            gateway.Change(19, FakeGateway.Write().U64(1).Bytes(value));

        private static void CheckCloses(string cause, Action<FakeGateway> send)
        {
            using var rig = Rig.InWorld();
            send(rig.Gateway);
            rig.Frame();
            Check.Items("closed:Protocol", rig.Log);
            Check.Contains(cause, rig.Failure?.Message);
            Check.Equal(0, rig.Gateway.ClosedWith);
        }

        /// <summary>Damages one of the messages, and after each step does all that a game's frame would.</summary>
        private static ConnectionException? Play(Value[] script, Random random)
        {
            using var rig = new Rig();
            var gateway = rig.Gateway;
            var walker = new Walker(rig.Client);
            _ = new Lobby.LobbyClient(rig.Client);
            _ = new Social.SocialClient(rig.Client);
            gateway.Deliver(TransportEvent.Opened);
            var messages = Enumerable.Range(0, script.Length).Where(place => script[place]["call"].IsNil).ToList();
            int victim = messages[random.Next(messages.Count)];
            for (int place = 0; place < script.Length && rig.Client.State != ClientState.Closed; place++)
            {
                var step = script[place];
                var way = step["stream"].IsNil ? TransportEvent.Datagram : TransportEvent.Stream;
                byte[] bytes = Vectors.Bytes(step[way == TransportEvent.Stream ? "stream" : "datagram"]);
                if (!step["call"].IsNil) Probe.Call(rig.Client, step["call"]);
                else gateway.Deliver(way, place == victim ? Damage(bytes, random) : bytes);
                rig.Frame();
                walker.Advance(0.01, new Point(0, 1));
                rig.Client.IsFloor(rig.Client.Predicted.Ground);
                foreach (var body in rig.Client.Bodies)
                {
                    Check.That(double.IsFinite(body.Drawn.Position.X + walker.Drawn.X), "all is drawn somewhere");
                }
            }
            return rig.Failure;
        }

        private static byte[] Damage(byte[] whole, Random random)
        {
            var bytes = whole.ToList();
            for (int left = 1 + random.Next(3); left > 0 && bytes.Count > 0; left--)
            {
                int place = random.Next(bytes.Count);
                switch (random.Next(8))
                {
                    case 0: bytes.RemoveAt(place); break;
                    case 1: bytes.Insert(place, (byte)random.Next(256)); break;
                    case 2: bytes[place] = 0; break;
                    case 3: bytes[place] = (byte)random.Next(256); break;
                    case 4:
                        for (int end = Math.Min(bytes.Count, place + random.Next(9)); place < end; place++)
                        {
                            bytes[place] = 0xff;
                        }
                        break;
                    default: bytes[place] ^= (byte)(1 << random.Next(8)); break;
                }
            }
            return bytes.ToArray();
        }
    }
}
