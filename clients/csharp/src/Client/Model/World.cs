namespace Worldmesh
{
    /// <summary>What the gateway has told of the game.</summary>
    public sealed class World
    {
        internal World() { }

        /// <summary>Ticks in a second. A body takes one step in each.</summary>
        public int TickHz { get; internal set; }
        /// <summary>Of any body, in units a second. A patch may change it.</summary>
        public float TopSpeed { get; internal set; }
        /// <summary>At which a body enters the view. The game may narrow it.</summary>
        public double ViewRadius { get; internal set; }
        public double LeaveRadius { get; internal set; }
        /// <summary>The most that the client is sent, or 0 for no limit.</summary>
        public uint BytesPerSecond { get; internal set; }
        /// <summary>A new object replaces it at each <see cref="Session.SchemaChanged"/>.</summary>
        public Schema Schema { get; internal set; } = new();

        /// <summary>Others' positions come in steps of 2 to this power, in grains.</summary>
        internal int Shift { get; set; }
    }
}
