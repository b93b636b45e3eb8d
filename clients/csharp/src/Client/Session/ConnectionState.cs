namespace Worldmesh
{
    /// <summary>What starts afresh with each connection.</summary>
    internal sealed class ConnectionState
    {
        private const int ReceiptsPart = 1;

        /// <summary>Bit n stands for the Snapshot whose number is n below the newest's.</summary>
        private ulong _recentSnapshots;

        public Deframer Stream { get; } = new();
        public bool IsWelcome { get; set; }
        public bool HasOwnFields { get; set; }
        /// <summary>Whether the gateway has asked the client to move to another.</summary>
        public bool IsDraining { get; set; }
        public uint NewestSnapshot { get; private set; }
        public long ChangesTick { get; set; }
        /// <summary>The ticks that have had a Snapshot since the client's last datagram.</summary>
        public int UnconfirmedTicks { get; set; }
        /// <summary>Whether the session has added inputs of its own since then.</summary>
        public bool HasUnsentInputs { get; set; }

        /// <summary>Returns false for a Snapshot that is not the newest so far.</summary>
        public bool AcceptSnapshot(uint number)
        {
            if (number <= NewestSnapshot) return false;
            uint gap = number - NewestSnapshot;
            _recentSnapshots = (gap < 64 ? _recentSnapshots << (int)gap : 0) | 1;
            NewestSnapshot = number;
            return true;
        }

        public void WriteReceipts(ByteWriter datagram, ByteWriter scratch) =>
            datagram.Part(
                ReceiptsPart, scratch.Clear().Uint(NewestSnapshot).U64(_recentSnapshots).Uint(ChangesTick).Written);
    }
}
