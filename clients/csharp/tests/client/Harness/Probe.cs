using System;
using System.Collections.Generic;
using System.Globalization;
using System.Linq;
using System.Threading.Tasks;

namespace Worldmesh.Tests
{
    /// <summary>
    /// A session without a connection, which plays the steps of the vectors, and notes what it does in their form.
    /// </summary>
    internal sealed class Probe
    {
        private readonly List<Value> _events = new();

        public Probe()
        {
            Session.Replica.Outbox.Transport = Sent;
            Session.Entered += body => Note("entered", Id(body.Id));
            Session.Left += left => Note(
                "left", Id(left.Body.Id), SnakeCase(left.Reason), At(left.Body.Position.Ground));
            Session.FieldChanged += change => NoteField(change.Name, "changed", Id(change.Owner.Id));
            Session.RecordChanged += name => NoteField(name, "record changed");
            Session.WatchReady += record => Note("watch ready", Id(record.Id));
            Session.WatchedFieldChanged += change => Note("watched field", Id(change.Owner.Id), change.Name);
            Session.WatchedRowChanged += change => Note(
                "watched row", Id(change.Record.Id), change.Table, change.Before, change.After);
            Session.WatchEnded += record => Note("watch ended", Id(record.Id));
            Session.Happened += happened => Note(
                "game", Id(happened.Source), Value.Optional(happened.Point, At), happened.Value);
            Session.LineReceived += line => Note("chat", Id(line.From), Describe(line.Channel), line.Text);
            Session.MembershipChanged += membership => Note("membership", membership.Channel, membership.IsMember);
            Session.Refused += NoteRefusal;
            Session.FrameReceived += NoteFrame;
            Session.RelayEnded += end => Note("relay ended", Id(end.Record), end.Frames ?? Value.Nil);
            Session.Notified += notification => Note("notification", Id(notification.Record), notification.Value);
            Session.Missed += count => Note("missed", count);
            Session.PaceChanged += pace => Note("pace", (int)Math.Round(pace * 100));
            Session.Corrected += correction => Note("corrected", At(correction.By), correction.IsTeleport);
            Session.SchemaChanged += _ => Note("schema changed");
            Session.MapsReplaced += () => Note("maps changed");
        }

        public Session Session { get; } = new();
        public FakeGateway Sent { get; } = new();

        public static Value At(Point point) => Value.List(Whole(point.X), Whole(point.Y));

        public static Probe After(IEnumerable<Value> steps)
        {
            var probe = new Probe();
            foreach (var step in steps) probe.Perform(step);
            return probe;
        }

        /// <summary>Makes one of the vectors' calls. For a request, it returns the task.</summary>
        public static Task<Value>? Call(Session session, Value call)
        {
            var (first, second, third) = (call[1], call[2], call[3]);
            switch (call[0].AsText())
            {
                case "request": return session.RequestAsync(first);
                case "repeat": return session.RepeatToAsync(session.Me.Id, second, new RequestId(Number(first), 0));
                case "request to": return session.RequestToAsync(IdIn(first), second);
                case "repeat to": return session.RepeatToAsync(IdIn(first), third, new RequestId(Number(second), 0));
                case "step": session.Step(PointIn(call, 1), (ushort)third.AsUInt32(), AimIn(call[4])); break;
                case "command": session.Command(first); break;
                case "say": session.Say(ChannelIn(first), second.AsText()); break;
                case "join": session.JoinChannel(first.AsText()); break;
                case "leave": session.LeaveChannel(first.AsText()); break;
                case "watch": session.WatchArea(first.AsInt32(), second.IsNil ? null : new Area(PointIn(second, 0), PointIn(second, 2))); break;
                case "borders": session.ShowBorders(first.AsBool()); break;
                case "follow": session.Follow(IdIn(first), second.AsUInt32()); break;
                case "unfollow": session.Unfollow(IdIn(first)); break;
                case "input": session.SendInput(IdIn(first), Vectors.Bytes(second)); break;
                case "checksum": session.SendChecksum(IdIn(first), second.AsUInt32(), third.AsUInt32()); break;
                default: throw new InvalidOperationException($"the vectors have the unknown call {call}");
            }
            return null;
        }

        /// <summary>Returns the step's events, and what it has sent.</summary>
        public Dictionary<string, Value> Perform(Value step)
        {
            _events.Clear();
            Sent.Messages.Clear();
            Sent.Datagrams.Clear();
            if (!step["stream"].IsNil) new StreamDecoder(Session.Replica).Read(Vectors.Bytes(step["stream"]));
            if (!step["datagram"].IsNil) new DatagramDecoder(Session.Replica).Read(Vectors.Bytes(step["datagram"]));
            if (!step["call"].IsNil && Call(Session, step["call"]) is { } request) _ = NoteAnswerAsync(request);
            Session.Confirm();
            Session.Replica.Events.Dispatch();

            var outcome = new Dictionary<string, Value>();
            if (_events.Count > 0) outcome["events"] = Value.List(_events.ToArray());
            if (Sent.Messages.Count > 0)
            {
                outcome["send_stream"] = Vectors.Hex(
                    new ByteWriter().U16(Sent.Messages[0].Length).Raw(Sent.Messages.Single()).Written);
            }
            if (Sent.Datagrams.Count > 0) outcome["send_datagram"] = Vectors.Hex(Sent.Datagrams.Single());
            return outcome;
        }

        public Dictionary<string, Value> State() => new()
        {
            ["me"] = Session.IsInWorld ? Describe(Session.Me) : Value.Nil,
            ["predicted"] = Session.IsInWorld ? At(Session.Predicted.Ground) : Value.Nil,
            ["gold"] = Session.Record["gold"],
            ["entities"] = Value.List(Session.Bodies.OrderBy(body => body.Id.Number), Describe),
            ["borders"] = Value.Optional(Session.Borders, borders => Value.Map(
                ("node", borders.Node),
                ("regions", Value.List(borders.Regions, region => Value.List(At(region.Area.Min), At(region.Area.Max), region.Node))))),
        };

        private static Value Id(EntityId id) => id.ToString();
        private static Value Whole(double units) => (long)(units * Grains.PerUnit);
        private static Value Turns(double radians) => (long)Math.Round(radians / Math.PI * 32_768);
        private static ulong Number(Value text) => ulong.Parse(text.AsText(), CultureInfo.InvariantCulture);
        private static EntityId IdIn(Value text) => new(Number(text));
        private static Point PointIn(Value list, int place) => new(list[place].AsDouble(), list[place + 1].AsDouble());

        private static Aim? AimIn(Value aim) => aim.IsNil ? null : new Aim(aim[0].AsDouble(), aim[1].AsDouble());

        private static string SnakeCase(Enum name) =>
            string.Concat(name.ToString().Select(letter => char.IsUpper(letter) ? $"_{char.ToLowerInvariant(letter)}" : $"{letter}")).Substring(1);

        private static Channel ChannelIn(Value channel) => channel.VariantName switch
        {
            "whisper" => Channel.Whisper(IdIn(channel.VariantData)),
            "named" => Channel.Named(channel.VariantData.AsText()),
            "world" => Channel.World,
            _ => Channel.Nearby,
        };

        private static Value Describe(Channel channel) => channel.Kind switch
        {
            ChannelKind.Whisper => Value.Variant("whisper", Id(channel.To)),
            ChannelKind.Named => Value.Variant("named", channel.Name),
            _ => SnakeCase(channel.Kind),
        };

        private static Value Describe(OwnBody me) => Value.Map(
            ("tick", me.Tick), ("space", me.Space), ("at", At(me.Position.Ground)), ("z", Whole(me.Position.Height)), ("yaw", Turns(me.Yaw)),
            ("carried", me.IsCarried), ("concealed", me.IsConcealed), ("last_input", me.LastInput), ("waiting_steps", me.WaitingSteps),
            ("fields", me.Fields.ToValue()));

        private static Value Describe(Body body) => Value.Map(
            ("id", Id(body.Id)), ("kind", body.Kind), ("at", At(body.Position.Ground)), ("z", Whole(body.Position.Height)),
            ("yaw", Turns(body.Aim.Yaw)), ("pitch", Turns(body.Aim.Pitch)), ("moving", body.IsMoving), ("teleported", body.HasTeleported),
            ("updated", body.UpdatedTick), ("tick", body.Tick), ("fields", body.Fields.ToValue()));

        private void Note(params Value[] parts) => _events.Add(Value.List(parts));

        /// <summary>The vectors have one event for all the fields of a change.</summary>
        private void NoteField(string name, params Value[] head)
        {
            var last = _events.LastOrDefault();
            bool continues = last.Items.Take(head.Length).SequenceEqual(head);
            if (continues) _events.RemoveAt(_events.Count - 1);
            var earlier = continues ? last[head.Length].Items : Array.Empty<Value>();
            Note(head.Append(Value.List(earlier.Append(name).ToArray())).ToArray());
        }

        private void NoteRefusal(Refusal refusal)
        {
            if (refusal.Subject == RefusalSubject.Relay) Note("refused", "relay", refusal.Code, refusal.Why);
            else Note("refused", SnakeCase(refusal.Subject), refusal.Number, refusal.Code, refusal.Why);
        }

        private void NoteFrame(RelayFrame frame) => Note(
            "frame", Id(frame.Record), frame.Number, frame.TakenSeats,
            Value.List(frame.Inputs, input => Value.List(input.Seat, Vectors.Hex(input.Data))),
            Value.Optional(frame.Mismatch, mismatch => Value.List(mismatch.Frame,
                Value.List(mismatch.Checksums, sum => Value.List(sum.Seat, sum.Checksum)))));

        private async Task NoteAnswerAsync(Task<Value> request)
        {
            try
            {
                Note("answered", await request);
            }
            catch (RequestException error)
            {
                Note("request failed", error.Code, error.Message);
            }
        }
    }
}
