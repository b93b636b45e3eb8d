using System;
using System.Text;
using System.Threading;
using System.Threading.Tasks;

namespace Worldmesh
{
    // A call throws only for an argument outside the protocol's limits. One that cannot be sent just now returns false.
    public partial class Session
    {
        public const int MaxLineBytes = 512;
        public const int MaxReasonBytes = 512;
        public const int MaxRectangles = 8;
        private const int InputsPart = 2;

        private readonly ByteWriter _datagram = new(2048);
        private readonly ByteWriter _part = new(2048);
        private readonly Area?[] _rectangles = new Area?[MaxRectangles];
        private bool _showsBorders;

        /// <summary>Whether the gateway is draining, and nothing would be lost by leaving it.</summary>
        internal bool IsReadyToMove =>
            Replica.Connection.IsDraining && Replica.Relays.OpenFollows == 0
            && PendingInputs == 0 && !Replica.Requests.AwaitsAnswers;

        private Outbox Outbox => Replica.Outbox;

        /// <summary>
        /// Asks for one step. Call it <c>World.TickHz × Pace</c> times a second while the player moves or turns, or let
        /// a <see cref="Walker"/> do so.
        /// </summary>
        /// <remarks>
        /// While the body has more steps than it can make good, as after a stall, the session skips steps and returns
        /// true. It never skips one that changes the buttons. In a level, a step carries just its buttons and its aim
        /// until the floor has come.
        /// </remarks>
        /// <param name="direction">
        /// Along the world's axes. Its length is the share of full speed, and is cut to 1.
        /// </param>
        /// <param name="buttons">The game's own.</param>
        /// <param name="aim">Without one, the body faces where it walks.</param>
        /// <returns>False if the body is 64 inputs behind, or the client is not in the world or has no body.</returns>
        public bool Step(Point direction, ushort buttons = 0, Aim? aim = null)
        {
            if (!double.IsFinite(direction.Length))
            {
                throw new ArgumentException("a direction must be finite", nameof(direction));
            }
            if (!double.IsFinite(aim?.Yaw + aim?.Pitch ?? 0))
            {
                throw new ArgumentException("an aim must be finite", nameof(aim));
            }
            if (!IsInWorld || !HasBody) return false;
            var step = Input.Step(direction, buttons, aim);
            if (Replica.Predictor.Skips(step)) return true;
            if (PendingInputs == Predictor.MaxPending) return false;
            step.Seen = Replica.SeenTick;
            Replica.Predictor.AddStep(step, World);
            SendDatagram();
            return true;
        }

        /// <summary>
        /// Sends the body a command of up to 1,000 bytes. Only a refusal is answered, by <see cref="Refused"/>.
        /// </summary>
        /// <returns>Its input's number, or null where <see cref="Step"/> would return false.</returns>
        public long? Command(Value command)
        {
            var bytes = Outbox.Encode(command);
            if (!IsInWorld || !HasBody || PendingInputs == Predictor.MaxPending) return null;
            Send(Outbox.Begin(ClientMessage.Command).Bytes(bytes));
            Replica.Predictor.Add(new Input { Kind = InputKind.Command, Seen = Replica.SeenTick }, World);
            SendDatagram();
            return (long)Me.LastInput + PendingInputs;
        }

        /// <summary>
        /// Sends the player's record a request of up to 1,000 bytes, and gives the reply once that has committed, or
        /// nil if there is none. While the client is on its way to a gateway, the request waits. Cancelling does not
        /// take back one that was sent.
        /// </summary>
        /// <exception cref="RequestException">It was not carried out, or may not have been.</exception>
        public Task<Value> RequestAsync(Value request, CancellationToken cancellation = default) =>
            Ask(null, request, null, cancellation);

        /// <summary>The same for a record of another kind, such as a guild or a market.</summary>
        public Task<Value> RequestToAsync(EntityId record, Value request, CancellationToken cancellation = default) =>
            Ask(record, request, null, cancellation);

        /// <summary>
        /// Sends a request again under its id, after its outcome was <see cref="RequestOutcome.Unknown"/>. If it has
        /// committed, this does nothing, and gives the same reply. If this fails too, its own error can be repeated.
        /// </summary>
        public Task<Value> RepeatAsync(RequestException failure, CancellationToken cancellation = default)
        {
            var first = failure.Request ?? throw new ArgumentException(
                "that error is not about a request to a record", nameof(failure));
            return Ask(new Request(first.Record, first.Value, first.Id, cancellation) { Reported = first.Reported });
        }

        /// <summary>
        /// The same for an id that the game has kept, as from an earlier login. The player's own record has the id of
        /// <see cref="Me"/>.
        /// </summary>
        public Task<Value> RepeatToAsync(
            EntityId record, Value request, RequestId id, CancellationToken cancellation = default) =>
            Ask(record, request, id, cancellation);

        /// <summary>
        /// Asks the staff to look at another player, for a reason of 1 to <see cref="MaxReasonBytes"/> bytes of UTF-8.
        /// The gateway attaches the chat that it has lately sent to this client. The task ends once the report is filed.
        /// </summary>
        /// <exception cref="RequestException">
        /// It was not filed, or may not have been. <see cref="RepeatAsync"/> then files it once.
        /// </exception>
        public Task ReportAsync(EntityId player, string reason, CancellationToken cancellation = default)
        {
            if (ByteWriter.SizeOf(reason) is < 1 or > MaxReasonBytes)
            {
                throw new ArgumentException($"a reason has from 1 to {MaxReasonBytes} bytes", nameof(reason));
            }
            return Ask(new Request(null, Encoding.UTF8.GetBytes(reason), null, cancellation) { Reported = player });
        }

        /// <summary>
        /// Says a line of 1 to <see cref="MaxLineBytes"/> bytes of UTF-8. Returns false if the client is not in the
        /// world.
        /// </summary>
        public bool Say(Channel channel, string text)
        {
            if (ByteWriter.SizeOf(text) is < 1 or > MaxLineBytes)
            {
                throw new ArgumentException($"a line has from 1 to {MaxLineBytes} bytes", nameof(text));
            }
            return Send(channel.WriteTo(Outbox.Begin(ClientMessage.Say)).Text(text));
        }

        /// <summary>Returns false if the client is not in the world.</summary>
        public bool JoinChannel(string name) => Send(Outbox.Begin(ClientMessage.Join).Text(Channel.CheckName(name)));

        /// <inheritdoc cref="JoinChannel"/>
        public bool LeaveChannel(string name) => Send(Outbox.Begin(ClientMessage.Leave).Text(Channel.CheckName(name)));

        /// <summary>Also sees the bodies in a rectangle, if the game allows it. That outlasts a resume.</summary>
        /// <param name="number">From 0 to 7. It names the rectangle.</param>
        /// <param name="area">Null ends that.</param>
        public void WatchArea(int number, Area? area)
        {
            if (number is < 0 or >= MaxRectangles)
            {
                throw new ArgumentOutOfRangeException(nameof(number), $"rectangles are numbered below {MaxRectangles}");
            }
            _rectangles[number] = area;
            if (area is { } seen) Send(Outbox.Begin(ClientMessage.Watch).U8(number).Point(seen.Min).Point(seen.Max));
            else Send(Outbox.Begin(ClientMessage.Unwatch).U8(number));
        }

        /// <summary>
        /// Asks for <see cref="Borders"/>. By default a gateway tells only clients on its own machine.
        /// </summary>
        public void ShowBorders(bool shows)
        {
            _showsBorders = shows;
            if (!shows) Replica.Borders = null;
            Send(Outbox.Begin(ClientMessage.ShowBorders).U8(shows ? 1 : 0));
        }

        /// <summary>
        /// Asks for the frames of that record's relay, from the one with that number on. They come as
        /// <see cref="FrameReceived"/>, in order and each once, for as long as the client watches the record, and also
        /// across a resume.
        /// </summary>
        /// <exception cref="InvalidOperationException">It follows 4 other relays.</exception>
        public void Follow(EntityId record, uint first = 0) => Replica.Relays.Follow(record, first, IsInWorld);

        /// <summary>Ends that. A relay's end does so too.</summary>
        public void Unfollow(EntityId record) => Replica.Relays.Unfollow(record, Replica.HasEntered);

        /// <summary>Sends up to 1,000 bytes to a relay, for its next frame. Only a refusal is answered.</summary>
        /// <returns>False if the relay is not followed, as after its end, or the client is not in the world.</returns>
        public bool SendInput(EntityId record, ReadOnlySpan<byte> input)
        {
            if (input.Length > Relays.MaxInputBytes)
            {
                throw new ArgumentException($"an input takes at most {Relays.MaxInputBytes} bytes", nameof(input));
            }
            return IsInWorld && Replica.Relays.SendInput(record, input);
        }

        /// <summary>
        /// The same for a checksum of the game's state after that frame. If the members' differ, a later frame says so.
        /// </summary>
        public bool SendChecksum(EntityId record, uint frame, uint checksum) =>
            IsInWorld && Replica.Relays.SendChecksum(record, frame, checksum);

        /// <summary>
        /// Sends a datagram if one is due. It is called once for all that has come, so that a backlog causes no flood.
        /// </summary>
        internal void Confirm()
        {
            if (Replica.Connection.UnconfirmedTicks >= 2 || Replica.Connection.HasUnsentInputs) SendDatagram();
        }

        /// <summary>Tells a new gateway what the last one knew, and what has waited for it.</summary>
        internal void SendAgain()
        {
            if (!IsInWorld) return;
            if (PendingInputs > 0) SendDatagram();
            Replica.Relays.FollowAgain();
            for (int number = 0; number < MaxRectangles; number++)
            {
                if (_rectangles[number] is { } area) WatchArea(number, area);
            }
            if (_showsBorders) ShowBorders(true);
            Replica.Requests.SendWaiting(Me.Id);
        }

        /// <summary>Sends the receipts, and once in the world every input that has not been seen applied.</summary>
        internal void SendDatagram()
        {
            var connection = Replica.Connection;
            connection.UnconfirmedTicks = 0;
            connection.HasUnsentInputs = false;
            connection.WriteReceipts(_datagram.Clear(), _part);
            if (Replica.HasEntered && PendingInputs > 0)
            {
                Replica.Predictor.WriteInputs(_part.Clear());
                _datagram.Part(InputsPart, _part.Written);
            }
            Replica.ClusterClock.WritePing(_datagram);
            Outbox.Transport?.SendDatagram(_datagram.Written);
        }

        private bool Send(ByteWriter message)
        {
            if (IsInWorld) Outbox.Send(message);
            return IsInWorld;
        }

        private Task<Value> Ask(EntityId? record, Value request, RequestId? repeats, CancellationToken cancellation) =>
            Ask(new Request(record, Outbox.Encode(request).ToArray(), repeats, cancellation));

        private Task<Value> Ask(Request request)
        {
            var reply = Replica.Requests.Add(request);
            if (IsInWorld) Replica.Requests.SendWaiting(Me.Id);
            return reply;
        }
    }
}
