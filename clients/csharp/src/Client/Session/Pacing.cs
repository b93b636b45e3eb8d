using System;

namespace Worldmesh
{
    /// <summary>
    /// Keeps steps from piling up at the body, where they would be a lag that lasts for as long as the player walks.
    /// After a stall, the body says how many more steps it has than it can make good. So many are then skipped.
    /// </summary>
    internal struct Pacing
    {
        /// <summary>Steps are skipped until the body has applied this input.</summary>
        private long _skipsUntil;
        /// <summary>The body's surplus does not show the last skip until it has applied this one.</summary>
        private long _showsAfter;

        public void NoteSurplus(int surplus, long lastInput)
        {
            if (lastInput >= Math.Max(_skipsUntil, _showsAfter)) _skipsUntil = lastInput + surplus;
        }

        /// <summary>Whether to skip a step that would follow so many pending inputs.</summary>
        public bool Skips(long lastInput, int pending)
        {
            bool skips = lastInput < _skipsUntil && pending > 0;
            if (skips) _showsAfter = lastInput + pending + 1;
            return skips;
        }
    }
}
