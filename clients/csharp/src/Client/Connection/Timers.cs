using System;
using System.Collections.Generic;
using System.Threading;

namespace Worldmesh
{
    /// <summary>
    /// The time during which the game has been polling, and calls that wait for it. A long frame counts as a short one,
    /// so that a game which was paused does not blame its gateway.
    /// </summary>
    internal sealed class Timers
    {
        private static readonly TimeSpan LongestFrame = TimeSpan.FromMilliseconds(250);

        private readonly List<(TimeSpan Due, Action Call, CancellationToken Cancellation)> _waiting = new();

        public TimeSpan Now { get; private set; }

        public void After(TimeSpan delay, Action call, CancellationToken cancellation = default) =>
            _waiting.Add((Now + delay, call, cancellation));

        public void Advance(TimeSpan elapsed) => Now += elapsed < LongestFrame ? elapsed : LongestFrame;

        public void RunDue()
        {
            for (int place = 0; place < _waiting.Count; place++)
            {
                var timer = _waiting[place];
                if (timer.Due > Now && !timer.Cancellation.IsCancellationRequested) continue;
                _waiting.RemoveAt(place--);
                if (!timer.Cancellation.IsCancellationRequested) timer.Call();
            }
        }
    }
}
