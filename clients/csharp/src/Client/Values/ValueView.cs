namespace Worldmesh
{
    /// <summary>Something that a server has sent, whose properties read its value. It never changes.</summary>
    public abstract class ValueView
    {
        private protected ValueView(Value raw) => Raw = raw;

        /// <summary>All of it, with whatever a later server has added.</summary>
        public Value Raw { get; }

        public override string ToString() => Raw.ToString();
    }
}
