using System;
using System.Threading;

namespace Worldmesh.Lobby
{
    /// <summary>
    /// Agrees with one peer of a hosted match on the number that marks their messages in the relay. The
    /// signals are those of the TypeScript client, each a JSON list of <c>[type, number, content]</c>:
    /// <code>
    /// host                  guest
    /// call   ----------->            the host has no number for this guest
    ///        &lt;-----------  hello     with a number that the guest chooses
    /// relay  ----------->            or an offer, from a host with WebRTC, which the guest answers with relay
    /// </code>
    /// </summary>
    internal sealed class HostedLink : IDisposable
    {
        /// <summary>
        /// A call or a hello is lost if its receiver is not listening yet. It is repeated after pauses that double up
        /// to the longest.
        /// </summary>
        private const int FirstPauseSeconds = 1;
        private const int LongestPauseSeconds = 8;
        /// <summary>
        /// A peer's signals are answered at most so often, so that it cannot use up this player's requests.
        /// </summary>
        private static readonly TimeSpan AnswerPause = TimeSpan.FromMilliseconds(500);

        private readonly LobbyClient _lobby;
        private readonly bool _isHost;
        private readonly CancellationTokenSource _dropped = new();
        private TimeSpan _nextAnswerAt;
        private int _greetings;
        private string? _answer;

        public HostedLink(LobbyClient lobby, EntityId peer, bool isHost)
        {
            (_lobby, Peer, _isHost) = (lobby, peer, isHost);
            Begin();
            Send(Greeting);
        }

        public EntityId Peer { get; }
        public uint Number { get; private set; }
        /// <summary>Whether both ends are known to have the number.</summary>
        public bool IsAgreed { get; set; }
        /// <summary>The number under which the game has been told of the peer.</summary>
        public uint? Announced { get; set; }

        private string Greeting => _isHost ? "call" : "hello";

        private Timers Timers => _lobby.Client.Timers;

        /// <summary>The text is another player's, so whatever is not a signal is left out.</summary>
        public void ReadSignals(string text)
        {
            foreach (var signal in JsonReader.Read(text).Items)
            {
                uint number = signal[1].AsUInt32();
                switch (signal[0].AsText())
                {
                    case "hello" when _isHost:
                        (Number, IsAgreed) = (number, true);
                        Answer("relay");
                        break;
                    case "call" when !_isHost:
                        // A host that calls after it has answered has logged in again.
                        if (IsAgreed) Begin();
                        Answer("hello");
                        break;
                    case "offer" when !_isHost && number == Number:
                        IsAgreed = true;
                        Answer("relay");
                        break;
                    case "relay" when !_isHost && number == Number:
                        IsAgreed = true;
                        break;
                }
            }
        }

        public void Dispose() => _dropped.Cancel();

        private void Begin()
        {
            Number = _isHost ? 0 : (uint)Guid.NewGuid().GetHashCode();
            IsAgreed = false;
            Remind(++_greetings, FirstPauseSeconds);
        }

        private void Remind(int greeting, int pauseSeconds) => After(TimeSpan.FromSeconds(pauseSeconds), () =>
        {
            if (IsAgreed || greeting != _greetings) return;
            Send(Greeting);
            Remind(greeting, Math.Min(2 * pauseSeconds, LongestPauseSeconds));
        });

        /// <summary>Only the latest answer waits for its turn.</summary>
        private void Answer(string type)
        {
            bool isWaiting = _answer != null;
            _answer = type;
            if (isWaiting) return;
            After(_nextAnswerAt - Timers.Now, () =>
            {
                Send(_answer!);
                _answer = null;
                _nextAnswerAt = Timers.Now + AnswerPause;
            });
        }

        private void After(TimeSpan delay, Action call) => Timers.After(delay, call, _dropped.Token);

        private void Send(string type) =>
            _lobby.AskPatiently(
                LobbyClient.Signal(Peer, Value.List(Value.List(type, Number, "")).ToString()), _dropped.Token);
    }
}
