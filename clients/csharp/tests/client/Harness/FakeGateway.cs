using System;
using System.Collections.Generic;
using System.Linq;

namespace Worldmesh.Tests
{
    /// <summary>A connection that a test speaks for. Lengths are in grains.</summary>
    internal sealed class FakeGateway : ITransport
    {
        public const int TickHz = 20;
        public const int Shift = 4;
        public const int Edge = 1000 * Grains.PerUnit;

        private readonly Queue<(TransportEvent, byte[])> _waiting = new();
        private uint _snapshots;

        public FakeGateway(string address = "") => Address = address;

        public string Address { get; }
        public ConnectionException? Failure { get; private set; }
        /// <summary>What the client has sent on the stream, each from its tag on.</summary>
        public List<byte[]> Messages { get; } = new();
        public List<byte[]> Datagrams { get; } = new();
        public int? ClosedWith { get; private set; }
        /// <summary>Each Snapshot moves it on.</summary>
        public long Tick { get; set; } = 100;

        public IEnumerable<ClientMessage> Tags => Messages.Select(message => (ClientMessage)message[0]);

        /// <summary>Those in the client's last datagram, each as its number and its kind.</summary>
        public IEnumerable<string> Inputs
        {
            get
            {
                var inputs = new List<string>();
                for (var from = new ByteReader(Datagrams.Last()); !from.IsAtEnd;)
                {
                    bool isInputs = from.U8() == 2;
                    var part = from.Sized();
                    if (!isInputs) continue;
                    for (long number = part.Uint(); !part.IsAtEnd; part.Bytes())
                    {
                        inputs.Add($"{number++}:{(InputKind)part.U8()}");
                    }
                }
                return inputs;
            }
        }

        public static ByteWriter Write() => new();

        public static byte[] Packed(Value value)
        {
            var bytes = Write();
            MessagePackWriter.Write(bytes, value);
            return bytes.Written.ToArray();
        }

        public static long Zigzag(long number) => (number << 1) ^ (number >> 63);

        /// <summary>The values are numbered from 0.</summary>
        public static byte[] Fields(params Value[] values) =>
            values.SelectMany((value, number) => Write().U8(number).Bytes(Packed(value)).Written.ToArray()).ToArray();

        /// <summary>The <c>u32</c> of an update. A client places it half a step of 16 grains further.</summary>
        public static uint Place(int x, int y, int yaw = 0) =>
            (uint)((x >> Shift & 4095) | (y >> Shift & 4095) << 12 | yaw << 24);

        /// <summary>
        /// Each kind is its name and its fields' names, between spaces. The open world has tiles of that side, unless
        /// it is 0.
        /// </summary>
        public static byte[] Schema(int tileSide = 0, params string[] kinds)
        {
            var schema = Write().Part(1, Write().Text("").U8(0).Written);
            foreach (var (words, number) in kinds.DefaultIfEmpty("player name health").Select((kind, number) => (kind.Split(' '), number)))
            {
                var fields = Write();
                for (int place = 1; place < words.Length; place++)
                {
                    fields.Bytes(Write().U8(place - 1).U8(0).Text(words[place]).Uint(0).Text("").Written);
                }
                schema.Part(2, Write().Uint(number).Text(words[0]).I32(-1).Bytes(fields.Written).Written);
            }
            var space = Write().U8(0).Text("world").I32(-Edge).I32(-Edge).I32(Edge).I32(Edge);
            schema.Part(4, space.Part(tileSide == 0 ? 0 : 1, Write().I32(tileSide).Written).Written);
            foreach (string service in new[] { "lobby", "mail" })
            {
                var records = Write().Bytes(Write().Text("main").U64((ulong)service.Length << 60).Written);
                schema.Part(6, Write().Text(service).Uint(0).Uint(0).Uint(0).Bytes(records.Written).Written);
            }
            return schema.Written.ToArray();
        }

        public TransportEvent Receive(out ReadOnlySpan<byte> bytes)
        {
            var (happened, content) = _waiting.Count > 0
                ? _waiting.Dequeue()
                : (TransportEvent.None, Array.Empty<byte>());
            bytes = content;
            return happened;
        }

        public void SendStream(ReadOnlySpan<byte> bytes)
        {
            Check.Equal(bytes.Length - 2, (int)new ByteReader(bytes).U16(), "a message's length");
            Messages.Add(bytes.Slice(2).ToArray());
        }

        public void SendDatagram(ReadOnlySpan<byte> bytes) => Datagrams.Add(bytes.ToArray());

        public void Close(int code) => ClosedWith = code;

        public void Deliver(TransportEvent way, ReadOnlySpan<byte> bytes = default) =>
            _waiting.Enqueue((way, bytes.ToArray()));

        public void End(CloseReason reason = CloseReason.Network, string detail = "")
        {
            Failure = ConnectionException.FromCloseCode((int)reason, detail);
            Deliver(TransportEvent.Closed);
        }

        /// <summary>Opens, and welcomes the player 7.</summary>
        public void Welcome(byte[]? schema = null)
        {
            Deliver(TransportEvent.Opened);
            var welcome = Write().U16(2).U64(7).U8(1).RequestId(new RequestId(5, 0)).Text("pass").Bytes(
                Addresses("a:1", "b:1"))
                .U16(TickHz).I32(BitConverter.SingleToInt32Bits(8)).I32(Edge).I32(Edge).U8(Shift).U32(0).Bytes(
                    schema ?? Schema());
            Deliver(TransportEvent.Stream, Write().Part(1, welcome.Written).Written);
        }

        /// <summary>Does all that puts the player in the world.</summary>
        public void Admit(uint lastInput = 0, byte[]? schema = null)
        {
            Welcome(schema);
            Change(16, Write().Uint(0).Bytes(Fields("Ann")));
            Snapshot(lastInput);
        }

        public void Change(int tag, ByteWriter? content = null)
        {
            var changes = Write().Bytes(Write().Uint(Tick).U64(0).Uint(0).Written).Part(
                tag, (content ?? Write()).Written);
            Deliver(TransportEvent.Stream, Write().Part(2, changes.Written).Written);
        }

        /// <summary>A body enters, with its id as its alias.</summary>
        public void Enter(int id, int x = 0, int y = 0, int kind = 0, params Value[] fields) =>
            Change(0, Write().U64((ulong)id).Uint(kind).Raw(Update(id, x, y).Written).Bytes(Fields(fields)));

        public static ByteWriter Update(int alias, int x, int y = 0, int yaw = 0) =>
            Write().U16(alias | 1 << 14).U32(Place(x, y, yaw));

        public void Snapshot(uint lastInput = 0, int x = 0, int jumps = 0, ByteWriter? updates = null)
        {
            Tick++;
            var body = Write().Uint(0).Uint(Zigzag(x)).Uint(0).U32(0).I32(BitConverter.SingleToInt32Bits(5)).Uint(lastInput).U8(0).U8(jumps);
            Deliver(
                TransportEvent.Datagram,
                BeginDatagram().Part(2, body.Written).Part(5, (updates ?? Write()).Written).Written);
        }

        public ByteWriter BeginDatagram() => Write().Part(1, Write().Uint(++_snapshots).Uint(Tick).Written);

        public void Answer(ulong request, Value reply) =>
            Change(18, Write().RequestId(new RequestId(request, 0)).U8(0).Bytes(Packed(reply)));

        /// <summary>Sends all of a watched record.</summary>
        public void Watch(ulong id, string kind, Value fields)
        {
            Change(31, Write().U64(id).U8(0).Text(kind));
            foreach (var (name, value) in fields.Entries) SetField(id, name.AsText(), value);
            Change(31, Write().U64(id).U8(3));
        }

        public void SetField(ulong id, string name, Value value) =>
            Change(31, Write().U64(id).U8(1).Text(name).Bytes(Packed(value)));

        public void Patch(float topSpeed, int flags) =>
            Change(35, Write().I32(BitConverter.SingleToInt32Bits(topSpeed)).U8(flags));

        public void AskToMove(string to)
        {
            Change(25, Write().Bytes(Addresses(to)));
            Change(28);
        }

        private static byte[] Addresses(params string[] all) =>
            all.SelectMany(address => Write().Bytes(Write().Text(address).Written).Written.ToArray()).ToArray();
    }
}
