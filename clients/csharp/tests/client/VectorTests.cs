using System;
using System.Collections.Generic;
using System.Linq;

namespace Worldmesh.Tests
{
    internal static class VectorTests
    {
        private static IReadOnlyList<Value> Steps => Vectors.All["session"].Items;

        public static void A_session_goes_as_the_vectors_say()
        {
            var probe = new Probe();
            Check.That(Steps.Count > 60, "the session has its steps");
            foreach (var step in Steps)
            {
                var before = probe.State();
                var outcome = probe.Perform(step).Concat(probe.State().Where(part => part.Value != before[part.Key]));
                CheckOutcome(step, outcome);
            }
        }

        public static void A_relay_goes_as_the_vectors_say()
        {
            var probe = Probe.After(Steps.Take(3));
            Check.That(Vectors.All["relay"].Items.Count > 10, "the relay has its steps");
            foreach (var step in Vectors.All["relay"].Items) CheckOutcome(step, probe.Perform(step));
        }

        public static void The_session_ends_the_same_if_its_stream_comes_a_byte_at_a_time()
        {
            var (whole, piecemeal) = (new Probe(), new Probe());
            foreach (var step in Steps)
            {
                whole.Perform(step);
                if (step["stream"].IsNil) piecemeal.Perform(step);
                foreach (byte piece in Vectors.Bytes(step["stream"]))
                {
                    piecemeal.Perform(Value.Map(("stream", Vectors.Hex(new[] { piece }))));
                }
                Check.Items(string.Join(" ", whole.State()), piecemeal.State());
            }
        }

        public static void The_schema_has_the_vectors_types_and_messages()
        {
            var schema = Probe.After(Steps.Take(1)).Session.World.Schema;
            Value Place(TypeSchema? type) => type == null ? Value.Nil : schema.Types.ToList().IndexOf(type);
            Value Describe(TypeSchema type)
            {
                var parts = new List<Value> { type.Name, type.Form.ToString().ToLowerInvariant() };
                if (type.Bits > 0) parts.Add(type.Bits);
                if (type.Members.Count > 0)
                {
                    parts.Add(Value.List(type.Members, member => Value.List(member.Name, Place(member.Type))));
                }
                if (type.Form == TypeForm.Tuple) parts.Add(Value.List(type.Items, Place));
                else parts.AddRange(type.Items.Select(Place));
                return Value.List(parts.ToArray());
            }
            var described = Value.Map(
                ("types", Value.List(schema.Types, Describe)),
                ("command", Place(schema.Command)), ("request", Place(schema.Request)), ("reply", Place(schema.Reply)), ("event", Place(schema.Event)));
            Check.Equal(Vectors.All["schema"], described);
        }

        public static void Each_stride_is_the_servers()
        {
            Check.That(Vectors.All["strides"].Items.Count > 2, "there are strides");
            foreach (var it in Vectors.All["strides"].Items)
            {
                var stride = Movement.Stride(
                    it["stick"][0].AsInt32(),
                    it["stick"][1].AsInt32(),
                    it["speed"].AsSingle(),
                    it["tick_hz"].AsInt32());
                Check.Equal(it["stride"], Value.List(stride.X, stride.Y));
            }
        }

        public static void Each_step_in_a_level_ends_where_the_vectors_say()
        {
            var level = Vectors.All["level"].Items;
            var session = Probe.After(Steps.Take(3).Append(level[0])).Session;
            Check.Equal(level[0]["polygons"].AsInt32(), session.FloorPolygons.Count);
            Check.That(level.Count > 100, "the level has its steps");
            foreach (var it in level.Skip(1))
            {
                var from = new Footing(it["from"][0].AsInt32(), it["from"][1].AsInt32(), it["from"][2].AsInt32());
                var stride = new Grains(it["stride"][0].AsInt32(), it["stride"][1].AsInt32());
                var to = Movement.Advance(
                    from, stride, session.Space.Bounds, session.Replica.Maps.Of(0, session.World.Schema));
                Check.Equal(it["to"], Value.List(to.X, to.Y, to.Height), it.ToString());
            }
        }

        public static void Greetings_are_as_the_vectors_have_them()
        {
            var (hello, resume) = (Vectors.All["greetings"][0], Vectors.All["greetings"][1]);
            var gateway = new FakeGateway();
            var outbox = new Outbox { Transport = gateway };
            outbox.SendHello(hello["ticket"].AsText());
            outbox.SendResume(
                Vectors.Bytes(resume["pass"]), resume["tries"].AsUInt32(), resume["last_input"].AsUInt32());
            Check.Items(
                $"{hello["bytes"].AsText().Substring(4)} {resume["bytes"].AsText().Substring(4)}",
                gateway.Messages.Select(sent => Vectors.Hex(sent)));
        }

        public static void The_clock_follows_the_quickest_ping()
        {
            var pings = Vectors.All["pings"];
            var probe = Probe.After(Steps.Take(1));
            var clock = probe.Session.Replica.ClusterClock;
            clock.Now = pings["token"].AsInt64();
            probe.Session.SendDatagram();
            Check.Equal(pings["ping"].AsText(), Vectors.Hex(probe.Sent.Datagrams.Single()));
            foreach (int roundTrip in new[] { 90_000, 40_000, 200_000 })
            {
                clock.Now = pings["token"].AsInt64() + roundTrip;
                probe.Perform(Value.Map(("datagram", pings["pong"])));
            }
            Check.Equal(TimeSpan.FromMilliseconds(40), probe.Session.RoundTrip);
            Check.Near(
                (pings["cluster_time"].AsDouble() + 180_000) / 1e6 * probe.Session.World.TickHz,
                probe.Session.ClusterTick ?? 0);
        }

        public static void A_session_without_a_body_needs_only_a_snapshot_and_takes_no_steps()
        {
            var probe = new Probe();
            probe.Perform(Value.Map(("stream", Vectors.All["bodiless"]["stream"])));
            Check.That(
                !probe.Session.HasBody && !probe.Session.IsInWorld, "it has no body, and is not in the world yet");
            probe.Perform(Value.Map(("datagram", Vectors.All["bodiless"]["datagram"])));
            Check.That(probe.Session.IsInWorld && probe.Session.Me.Id.Number == 7, "it is in the world");
            Check.That(
                !probe.Session.Step(new Point(1, 0)) && probe.Session.Command("Nova") == null, "it takes no input");
        }

        public static void Each_malformed_message_is_refused()
        {
            Check.That(Vectors.All["malformed"].Items.Count > 20, "there are malformed messages");
            foreach (var step in Vectors.All["malformed"].Items)
            {
                var probe = Probe.After(Steps.Take(1));
                Check.Throws<ProtocolException>(() => probe.Perform(step), step["about"].AsText());
            }
        }

        private static void CheckOutcome(Value step, IEnumerable<KeyValuePair<string, Value>> outcome) =>
            Check.Equal(
                Sorted(step["then"]), Sorted(Value.Map(outcome, key => key, value => value)), step["about"].AsText());

        private static Value Sorted(Value value) => value.Kind switch
        {
            ValueKind.List => Value.List(value.Items, Sorted),
            ValueKind.Map => Value.Map(value.Entries
                .OrderBy(entry => entry.Key.ToString(), StringComparer.Ordinal)
                .Select(entry => (entry.Key, Sorted(entry.Value))).ToArray()),
            _ => value,
        };
    }
}
