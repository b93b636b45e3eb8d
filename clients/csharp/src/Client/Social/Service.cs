using System;
using System.Threading;
using System.Threading.Tasks;

namespace Worldmesh.Social
{
    /// <summary>Sends requests to the record <c>main</c> of one service.</summary>
    internal sealed class Service
    {
        private const int FirstPauseMs = 500;
        private const int LongestPauseMs = 8000;

        private readonly Session _session;
        private readonly string _kind;

        public Service(Session session, string kind) => (_session, _kind) = (session, kind);

        /// <summary>Null if the game has the service off.</summary>
        public EntityId? Record => _session.FindPublicRecord(_kind, "main");

        /// <summary>Gives what the reply's variant holds.</summary>
        public async Task<Value> AskAsync(Value request, CancellationToken cancellation)
        {
            if (Record is { } record) return (await _session.RequestToAsync(record, request, cancellation)).VariantData;
            string why = _session.World.TickHz == 0
                ? "the client has not entered yet"
                : $"the game has the service \"{_kind}\" off";
            throw new RequestException(RequestOutcome.Refused, "not_found", why);
        }

        public Task<Value> AskAsync(string variant, Value data, CancellationToken cancellation) =>
            AskAsync(Value.Variant(variant, data), cancellation);

        /// <summary>
        /// Asks again after each passing failure, with pauses that double. It is for a request that does no harm twice.
        /// </summary>
        public void AskPatiently(
            Value request, Timers timers, CancellationToken cancellation, int pauseMs = FirstPauseMs)
        {
            if (Record is not { } record) return;
            _session.RequestToAsync(record, request, cancellation).ContinueWith(
                asked =>
                {
                    if (asked.Exception?.InnerException is not RequestException { IsPassing: true }) return;
                    int nextPauseMs = Math.Min(2 * pauseMs, LongestPauseMs);
                    timers.After(
                        TimeSpan.FromMilliseconds(pauseMs),
                        () => AskPatiently(request, timers, cancellation, nextPauseMs),
                        cancellation);
                },
                CancellationToken.None,
                TaskContinuationOptions.ExecuteSynchronously,
                TaskScheduler.Default);
        }
    }
}
