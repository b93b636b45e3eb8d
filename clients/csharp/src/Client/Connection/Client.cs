using System;
using System.Threading;
using System.Threading.Tasks;

namespace Worldmesh
{
    public enum ClientState
    {
        /// <summary>It has not been asked to connect.</summary>
        Idle,
        Entering,
        Connected,
        /// <summary>It has lost or left its gateway, and is on its way to another.</summary>
        Resuming,
        Closed,
    }

    /// <summary>
    /// A session over a connection, which it replaces by itself when a gateway is lost or drains. Call
    /// <see cref="Poll"/> in each frame. Every event is raised, and every task ends, inside that call. One client
    /// serves one login.
    /// </summary>
    public sealed class Client : Session, IDisposable
    {
        /// <summary>The rest wait for the next frame.</summary>
        private const int MaxMessagesInPoll = 4096;
        private const int LogoutCode = 0;
        private const int MovingCode = 1;

        private static readonly TimeSpan Silence = TimeSpan.FromSeconds(2);

        private readonly ClientOptions _options;
        private readonly StreamDecoder _stream;
        private readonly DatagramDecoder _datagrams;
        private readonly TaskCompletionSource<bool> _entered = new();
        private readonly CancellationTokenSource _closed = new();
        private CancellationToken _enteringCancellation;
        private string _scheme = "";
        private uint _resumes;
        private bool _isPolling;
        private TimeSpan? _lastPoll;
        /// <summary>Until then, a gateway that finds the client too slow is right, and the client resumes.</summary>
        private TimeSpan _stallExcusedUntil;

        /// <summary>Null while the client is connected, or waits for an invitation.</summary>
        private Route? _route;
        private Task<Invitation>? _reinvitation;
        private ITransport? _transport;
        private string _gateway = "";
        /// <summary>When the present connection is given up, unless something comes.</summary>
        private TimeSpan _deadline;

        public Client(ClientOptions? options = null)
        {
            _options = options ?? new ClientOptions();
            _stream = new StreamDecoder(Replica);
            _datagrams = new DatagramDecoder(Replica);
        }

        /// <summary>
        /// The connection is lost or its gateway is draining, and the client is on its way to another. Pending steps
        /// are kept.
        /// </summary>
        public event Action<ConnectionException>? Interrupted;

        /// <summary>The player is back. Every other body has left the view, and enters it anew.</summary>
        public event Action? Resumed;

        /// <summary>
        /// The login is over: with a reason, unless the game has closed the client or cancelled its entry.
        /// </summary>
        public event Action<ConnectionException?>? Closed;

        public ClientState State { get; private set; }

        /// <summary>The gateway that the client is connected to or is trying, as <c>HOST:PORT</c>.</summary>
        public string? Gateway => _transport == null ? null : _gateway;

        internal Timers Timers { get; } = new();

        /// <summary>
        /// Enters by the first gateway that answers and has room. The task ends once the body stands in the world, so
        /// keep polling.
        /// </summary>
        /// <exception cref="ConnectionException">No gateway has let the player in.</exception>
        public Task ConnectAsync(Invitation invitation, CancellationToken cancellation = default)
        {
            if (State != ClientState.Idle) throw new InvalidOperationException("a client connects only once");
            State = ClientState.Entering;
            _enteringCancellation = cancellation;
            Accept(invitation);
            return _entered.Task;
        }

        /// <summary>
        /// Takes in what has come, raises its events, ends tasks, and moves on the time at which other bodies are
        /// drawn. Nothing that a gateway sends makes it throw. An exception from one of the game's handlers does pass
        /// through it, and the next call goes on from there.
        /// </summary>
        public void Poll()
        {
            if (_isPolling)
            {
                throw new InvalidOperationException("Poll was called from one of the client's own events or tasks");
            }
            _isPolling = true;
            try
            {
                var elapsed = ReadClock();
                Replica.Events.Dispatch();
                if (State == ClientState.Entering && _enteringCancellation.IsCancellationRequested) End(null);
                if (_reinvitation is { IsCompleted: true } invitation) AcceptReinvitation(invitation);
                if (_transport == null && _route != null && Timers.Now >= _route.NextTryAt) Dial(_route);
                for (int count = 0; count < MaxMessagesInPoll && ReceiveOne(); count++) Replica.Events.Dispatch();
                if (_transport != null && Timers.Now > _deadline)
                {
                    Fail(new ConnectionException(CloseReason.Network, $"{_gateway} is silent"));
                }
                if (Replica.HasEntered) Replica.DrawClock.Advance(elapsed.TotalSeconds * World.TickHz, Tick);
                Confirm();
                Replica.Requests.EndCancelled();
                if (State != ClientState.Closed) Timers.RunDue();
                Replica.Events.Dispatch();
            }
            finally
            {
                _isPolling = false;
            }
        }

        /// <summary>
        /// For a program that has no frames: polls until the task has ended, and throws what it has thrown. It blocks
        /// the thread.
        /// </summary>
        public void PollUntil(Task task)
        {
            for (Poll(); !task.IsCompleted; Poll()) Thread.Sleep(1);
            task.GetAwaiter().GetResult();
        }

        /// <inheritdoc cref="PollUntil(Task)"/>
        public T PollUntil<T>(Task<T> task)
        {
            PollUntil((Task)task);
            return task.Result;
        }

        /// <summary>Logs out. Open tasks end, and <see cref="Closed"/> is raised, without a further poll.</summary>
        public void Dispose()
        {
            End(null);
            if (!_isPolling) Poll();
        }

        private TimeSpan ReadClock()
        {
            var now = _options.Clock();
            var elapsed = now - (_lastPoll ?? now);
            _lastPoll = now;
            Timers.Advance(elapsed);
            Replica.ClusterClock.Now = now.Ticks / 10;
            if (elapsed > Silence) _stallExcusedUntil = Timers.Now + Silence;
            return elapsed;
        }

        private void Accept(Invitation invitation)
        {
            _scheme = invitation.IsSecure ? "wss" : "ws";
            _route = Route.ByTicket(invitation);
        }

        private void Dial(Route route)
        {
            _gateway = route.Gateway ?? "";
            _deadline = Timers.Now + route.OpenTimeout;
            if (Uri.TryCreate($"{_scheme}://{_gateway}/", UriKind.Absolute, out var url))
            {
                _transport = _options.Dial(url);
                return;
            }
            string why = route.Gateway == null ? "none is named" : $"\"{_gateway}\" is not an address";
            Fail(new ConnectionException(CloseReason.Network, why));
        }

        /// <summary>Returns whether anything had come.</summary>
        private bool ReceiveOne()
        {
            if (_transport is not { } transport) return false;
            var happened = transport.Receive(out var bytes);
            switch (happened)
            {
                case TransportEvent.None:
                    return false;
                case TransportEvent.Opened when _route != null:
                    Greet(transport, _route);
                    break;
                case TransportEvent.Stream or TransportEvent.Datagram:
                    Apply(happened, bytes);
                    break;
                case TransportEvent.Closed:
                    Fail(transport.Failure ?? new ConnectionException(CloseReason.Network));
                    break;
            }
            return true;
        }

        private void Greet(ITransport transport, Route route)
        {
            Replica.Outbox.Transport = transport;
            _deadline = Timers.Now + route.EnterTimeout;
            if (route.Ticket != null) Replica.Outbox.SendHello(route.Ticket);
            else Replica.Outbox.SendResume(Replica.Pass, ++_resumes, Me.LastInput);
        }

        private void Apply(TransportEvent way, ReadOnlySpan<byte> bytes)
        {
            try
            {
                if (way == TransportEvent.Stream) _stream.Read(bytes);
                else _datagrams.Read(bytes);
            }
            // None of the game's code runs in here, so even a fault of this library's only closes the connection.
            catch (Exception error)
            {
                Fail(new ConnectionException(CloseReason.Protocol, error.Message, error));
                return;
            }
            if (State != ClientState.Connected && IsInWorld) Arrive();
            if (State == ClientState.Connected) _deadline = Timers.Now + Silence;
            if (IsReadyToMove || (State != ClientState.Connected && Replica.Connection.IsDraining))
            {
                Fail(new ConnectionException(CloseReason.Stopping, $"{_gateway} has asked the client to move"));
            }
        }

        private void Arrive()
        {
            if (State == ClientState.Entering) Replica.Events.Post(() => _entered.TrySetResult(true));
            else Replica.Events.Post(() => Resumed?.Invoke());
            State = ClientState.Connected;
            _route = null;
            SendAgain();
        }

        /// <summary>Ends the present connection, and decides what comes after it.</summary>
        private void Fail(ConnectionException error)
        {
            var reason = error.Reason;
            bool isSentOn = Replica.Connection.IsDraining;
            bool isResumable = reason is CloseReason.Network or CloseReason.Failed
                || (reason == CloseReason.TooSlow && Timers.Now < _stallExcusedUntil)
                || (isSentOn && Route.IsPassing(reason));
            // After a Welcome the ticket is spent, and only the pass lets the player in.
            bool needsPass = _route == null || (_route.Ticket != null && Replica.Connection.IsWelcome);
            bool hasLapsed = reason is CloseReason.Lapsed or CloseReason.BadTicket && _route?.Ticket == null;
            HangUp(reason == CloseReason.Protocol ? LogoutCode : MovingCode);
            if (needsPass && isResumable)
            {
                BeginResuming(error);
                _route = Route.ByPass(Gateways, Timers.Now);
            }
            else if (hasLapsed && _options.Reinvite != null)
            {
                BeginResuming(error);
                _route = null;
                _reinvitation = ReinviteAsync(_options.Reinvite);
            }
            else if (needsPass || !_route!.MoveOn(reason, Timers.Now))
            {
                End(error);
            }
            else if (isSentOn)
            {
                _route.Redirect(Gateways);
            }
        }

        private void BeginResuming(ConnectionException cause)
        {
            if (State != ClientState.Connected) return;
            State = ClientState.Resuming;
            Replica.Events.Post(() => Interrupted?.Invoke(cause));
        }

        /// <summary>Whatever the game's function throws ends up in the task.</summary>
        private async Task<Invitation> ReinviteAsync(Func<CancellationToken, Task<Invitation>> reinvite) =>
            await reinvite(_closed.Token);

        private void AcceptReinvitation(Task<Invitation> invitation)
        {
            _reinvitation = null;
            if (invitation.Status == TaskStatus.RanToCompletion)
            {
                Replica.Predictor.StartNewLogin();
                Accept(invitation.Result);
                return;
            }
            var cause = invitation.Exception?.InnerException;
            var reason = cause is LoginException { Code: "banned" } ? CloseReason.Banned : CloseReason.Lapsed;
            End(new ConnectionException(reason, cause?.Message ?? "", cause));
        }

        private void HangUp(int code)
        {
            _transport?.Close(code);
            _transport = null;
            Replica.Interrupt();
        }

        private void FailToEnter(ConnectionException? error)
        {
            if (error == null) _entered.SetCanceled();
            else _entered.SetException(error);
        }

        private void End(ConnectionException? error)
        {
            if (State == ClientState.Closed) return;
            HangUp(LogoutCode);
            if (State == ClientState.Entering) Replica.Events.Post(() => FailToEnter(error));
            State = ClientState.Closed;
            _route = null;
            _reinvitation = null;
            Replica.Requests.Close();
            Replica.Events.Post(_closed.Cancel);
            Replica.Events.Post(() => Closed?.Invoke(error));
        }
    }
}
