using System.Collections.Generic;

namespace Worldmesh
{
    /// <summary>The gateway's first message.</summary>
    internal sealed class Welcome
    {
        public const int Version = 2;
        private const int MaxShift = 19;

        public Welcome(ByteReader from)
        {
            int version = from.U16();
            if (version != Version)
            {
                throw new ProtocolException($"the Welcome is of version {version}, and this client speaks {Version}");
            }
            Player = from.Id();
            HasBody = (from.U8() & 1) != 0;
            FirstRequest = from.RequestId();
            Pass = from.Bytes().ToArray();
            Gateways = from.Addresses();
            World = new World
            {
                TickHz = from.U16(),
                TopSpeed = from.F32(),
                ViewRadius = Grains.ToUnits(from.I32()),
                LeaveRadius = Grains.ToUnits(from.I32()),
                Shift = from.U8(),
                BytesPerSecond = from.U32(),
                Schema = SchemaReader.Read(from.Sized()),
            };
            bool isValid =
                World.TickHz > 0 && World.TopSpeed > 0 && float.IsFinite(World.TopSpeed) && World.Shift <= MaxShift;
            if (!isValid) throw new ProtocolException("the Welcome has an invalid tick rate, top speed or shift");
        }

        public EntityId Player { get; }
        public bool HasBody { get; }
        public RequestId FirstRequest { get; }
        public byte[] Pass { get; }
        public IReadOnlyList<string> Gateways { get; }
        public World World { get; }
    }
}
