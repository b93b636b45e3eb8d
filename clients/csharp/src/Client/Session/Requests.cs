using System.Collections.Generic;
using System.Threading;
using System.Threading.Tasks;

namespace Worldmesh
{
    internal sealed class Request
    {
        public Request(EntityId? record, byte[] value, RequestId? repeats, CancellationToken cancellation) =>
            (Record, Value, Id, Cancellation) = (record, value, repeats, cancellation);

        /// <summary>Null for the player's own.</summary>
        public EntityId? Record { get; }
        /// <summary>In a report, this is the reason's UTF-8.</summary>
        public byte[] Value { get; }
        /// <summary>The player whom it reports, if it is a report.</summary>
        public EntityId? Reported { get; set; }
        /// <summary>One that is no repeat gets it when it is sent.</summary>
        public RequestId? Id { get; set; }
        public bool IsSent { get; set; }
        public CancellationToken Cancellation { get; }
        public TaskCompletionSource<Value> Reply { get; } = new();
    }

    /// <summary>The requests that wait for a gateway, or for their answers.</summary>
    internal sealed class Requests
    {
        public const int MaxOpen = 64;

        private readonly Outbox _outbox;
        private readonly EventQueue _events;
        private readonly List<Request> _open = new();
        private bool _isClosed;

        public Requests(Outbox outbox, EventQueue events) => (_outbox, _events) = (outbox, events);

        private enum Outcome { Committed, Refused, Unavailable }

        public RequestId NextId { get; set; }

        public bool AwaitsAnswers => _open.Exists(request => request.IsSent);

        public Task<Value> Add(Request request)
        {
            if (request.Cancellation.IsCancellationRequested) request.Reply.SetCanceled();
            else if (_isClosed) request.Reply.SetException(Closed(request));
            else if (_open.Count == MaxOpen)
            {
                request.Reply.SetException(Unavailable(request, $"{MaxOpen} requests are open already"));
            }
            else _open.Add(request);
            return request.Reply.Task;
        }

        public void SendWaiting(EntityId player)
        {
            foreach (var request in _open)
            {
                if (!request.IsSent && !request.Cancellation.IsCancellationRequested) Send(request, player);
            }
        }

        public void ReadAnswer(ByteReader from)
        {
            var id = from.RequestId();
            var request = _open.Find(open => open.IsSent && open.Id == id);
            if (request == null) return;
            switch ((Outcome)from.U8())
            {
                case Outcome.Committed:
                    var bytes = from.Bytes();
                    var reply = bytes.IsEmpty ? Value.Nil : MessagePackReader.Read(bytes);
                    _events.Post(() => request.Reply.TrySetResult(reply));
                    break;
                case Outcome.Refused:
                    Fail(request, new RequestException(RequestOutcome.Refused, from.Text(), from.Text(), request));
                    break;
                case Outcome.Unavailable:
                    Fail(request, new RequestException(RequestOutcome.Unavailable, from.Text(), from.Text(), request));
                    break;
                default:
                    Fail(request, Unknown(request));
                    break;
            }
            _open.Remove(request);
        }

        /// <summary>
        /// Tokens are looked at here, and not called back, so that every task ends on the polling thread. A request
        /// that has been sent keeps its place until its answer, since the gateway still counts it.
        /// </summary>
        public void EndCancelled()
        {
            for (int place = _open.Count - 1; place >= 0; place--)
            {
                var request = _open[place];
                if (!request.Cancellation.IsCancellationRequested || request.Reply.Task.IsCompleted) continue;
                if (!request.IsSent) _open.RemoveAt(place);
                Cancel(request);
            }
        }

        /// <summary>Gives up those that were sent, since no one can tell how far they got.</summary>
        public void Interrupt()
        {
            foreach (var request in _open.FindAll(open => open.IsSent)) Fail(request, Unknown(request));
            _open.RemoveAll(open => open.IsSent);
        }

        public void Close()
        {
            Interrupt();
            foreach (var request in _open) Fail(request, Closed(request));
            _open.Clear();
            _isClosed = true;
        }

        private static RequestException Unknown(Request request) =>
            new(
                RequestOutcome.Unknown,
                "unknown",
                "the server or the connection has failed, and the request may or may not have committed",
                request);

        private static RequestException Unavailable(Request request, string why) =>
            new(RequestOutcome.Unavailable, "unavailable", why, request);

        private static RequestException Closed(Request request) => Unavailable(request, "the client is closed");

        private void Send(Request request, EntityId player)
        {
            bool isRepeat = request.Id != null;
            var id = request.Id ??= NextId;
            if (!isRepeat) NextId = id.Next;
            var message = request.Reported is { } reported
                ? _outbox.Begin(ClientMessage.Report).RequestId(id).Id(reported)
                : BeginRequest(request.Record, player, isRepeat).RequestId(id);
            _outbox.Send(message.Bytes(request.Value));
            request.IsSent = true;
        }

        private ByteWriter BeginRequest(EntityId? record, EntityId player, bool isRepeat) =>
            record is { } other && other != player
                ? _outbox.Begin(isRepeat ? ClientMessage.RepeatedRequestTo : ClientMessage.RequestTo).Id(other)
                : _outbox.Begin(isRepeat ? ClientMessage.RepeatedRequest : ClientMessage.Request);

        private void Fail(Request request, RequestException error) =>
            _events.Post(() => request.Reply.TrySetException(error));

        private void Cancel(Request request) => _events.Post(() => request.Reply.TrySetCanceled(request.Cancellation));
    }
}
