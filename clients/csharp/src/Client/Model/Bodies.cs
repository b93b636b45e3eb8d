namespace Worldmesh
{
    /// <summary>What the player's own body has in common with the others.</summary>
    public abstract class Entity
    {
        private protected Entity() { }

        public EntityId Id { get; internal set; }
        /// <summary>The name of its kind.</summary>
        public string Kind => KindSchema.Name;
        public Fields Fields { get; } = new();
        /// <summary>Where the server last had it.</summary>
        public Position Position => Footing.InUnits;
        /// <summary>The tick at which it stood there.</summary>
        public long Tick { get; internal set; }

        internal Footing Footing { get; set; }
        internal int KindNumber { get; private set; } = -1;
        internal KindSchema KindSchema { get; private set; } = KindSchema.Unknown;

        internal void SetKind(int number, Schema schema)
        {
            KindNumber = number;
            KindSchema = schema.KindOf(number);
        }

        internal void Adopt(Schema schema)
        {
            SetKind(KindNumber, schema);
            Fields.Prune(KindSchema.Fields);
        }
    }

    /// <summary>Another body in view. The same object is updated for as long as it is in view.</summary>
    public sealed class Body : Entity
    {
        private readonly Track _track;
        private Update _last;

        internal Body(EntityId id, in Update update, DrawClock clock)
        {
            Id = id;
            _track = new Track(clock, update);
            Place(update, isJump: false);
        }

        /// <summary>
        /// Where to draw it in this frame: a little in the past, between two places that it is known to have been.
        /// </summary>
        public Placement Drawn => _track.Sample();
        /// <summary>As the server last had it. The pitch is 0 unless the body is a player who aims.</summary>
        public Aim Aim => new(_last.Yaw * Update.RadiansPerStep, _last.Pitch * Update.RadiansPerStep);
        /// <summary>One that is not moving will not be updated until it is.</summary>
        public bool IsMoving => _last.IsMoving;
        /// <summary>Whether its last update was a jump: a teleport, a journey, or a restore after a crash.</summary>
        public bool HasTeleported { get; private set; }
        /// <summary>
        /// Counts its jumps. Unlike <see cref="HasTeleported"/>, that cannot be missed between two frames.
        /// </summary>
        public int Jumps { get; private set; }
        /// <summary>The tick of its last update. In a crowd, distant bodies are updated less often.</summary>
        public long UpdatedTick => _last.MessageTick;

        internal int Alias => _last.Alias;
        /// <summary>Its index in <see cref="Session.Bodies"/>.</summary>
        internal int Index { get; set; }

        internal void Place(in Update update, bool isJump)
        {
            _last = update;
            Footing = update.Footing;
            Tick = update.Tick;
            HasTeleported = isJump;
            if (isJump) Jumps++;
            _track.Add(update, isJump);
        }
    }

    /// <summary>
    /// The player's own body, exactly as its node last had it. Draw it at <see cref="Session.Predicted"/>.
    /// </summary>
    public sealed class OwnBody : Entity
    {
        internal OwnBody() { }

        /// <summary>Two instances of one template have different numbers. The open world is 0.</summary>
        public uint Space { get; internal set; }
        /// <summary>In radians, from the x axis towards the y axis.</summary>
        public double Yaw { get; internal set; }
        /// <summary>In units a second.</summary>
        public Point Velocity { get; internal set; }
        /// <summary>How fast a full step takes it, in units a second.</summary>
        public float Speed { get; internal set; }
        /// <summary>Its steps then move nothing.</summary>
        public bool IsCarried { get; internal set; }
        /// <summary>Whether it is hidden from anyone.</summary>
        public bool IsConcealed { get; internal set; }
        /// <summary>Changes with each jump: a teleport, a journey, or a restore after a crash.</summary>
        public int Jumps { get; internal set; }
        /// <summary>Changes with each restore.</summary>
        public int Restores { get; internal set; }
        /// <summary>The number of the last input that it has applied.</summary>
        public uint LastInput { get; internal set; }
        /// <summary>The steps that have reached it, and that it has yet to take.</summary>
        public int WaitingSteps { get; internal set; }

        /// <summary>The waiting steps that the client should make up for by skipping its next ones.</summary>
        internal int Surplus { get; set; }
        internal Push Push { get; set; }
    }
}
