using System;
using System.Collections.Generic;

namespace Worldmesh
{
    /// <summary>
    /// All that a client knows. <see cref="StreamDecoder"/> and <see cref="DatagramDecoder"/> change it, and
    /// <see cref="Session"/> shows it.
    /// </summary>
    internal sealed class Replica
    {
        public Replica()
        {
            View = new View(Events, DrawClock);
            Maps = new KnownMaps(Events);
            Predictor = new Predictor(Me, Maps, Events);
            Requests = new Requests(Outbox, Events);
            Relays = new Relays(Outbox, Events);
            Watches = new Watches(Events);
        }

        public EventQueue Events { get; } = new();
        public Outbox Outbox { get; } = new();
        public DrawClock DrawClock { get; } = new();
        public ClusterClock ClusterClock { get; } = new();
        public OwnBody Me { get; } = new();
        public Fields Record { get; } = new();
        public View View { get; }
        public KnownMaps Maps { get; }
        public Predictor Predictor { get; }
        public Requests Requests { get; }
        public Relays Relays { get; }
        public Watches Watches { get; }

        public ConnectionState Connection { get; private set; } = new();
        public World World { get; private set; } = new();
        public bool HasBody { get; private set; }
        public byte[] Pass { get; private set; } = Array.Empty<byte>();
        public IReadOnlyList<string> Gateways { get; set; } = Array.Empty<string>();
        public long Tick { get; set; }
        public double Pace { get; private set; } = 1;
        public Borders? Borders { get; set; }

        /// <summary>Whether this connection has put the player in the world.</summary>
        public bool HasEntered => Connection.NewestSnapshot > 0 && (Connection.HasOwnFields || !HasBody);

        public bool IsInWorld => HasEntered && !Connection.IsDraining;

        /// <summary>The low bits of the tick that the player is looking at.</summary>
        public ushort SeenTick => (ushort)(Tick - DrawClock.LagTicks);

        public void Accept(Welcome welcome)
        {
            if (Connection.IsWelcome) throw new ProtocolException("a second Welcome has come");
            Connection.IsWelcome = true;
            World = welcome.World;
            HasBody = welcome.HasBody;
            Pass = welcome.Pass;
            Gateways = welcome.Gateways;
            Me.Id = welcome.Player;
            Requests.NextId = welcome.FirstRequest;
            View.Clear();
            Watches.EndAll();
            Maps.NoteWelcome();
            Adopt(World.Schema);
            SetPace(1);
        }

        public void Adopt(Schema schema)
        {
            World.Schema = schema;
            View.Adopt(schema);
            Me.Adopt(schema);
            Record.Prune(schema.Record);
        }

        public void SetPace(double pace)
        {
            if (pace != Pace) Events.PaceChanged.Post(pace);
            Pace = pace;
        }

        /// <summary>Gives up what was on its way. What follows comes from another connection.</summary>
        public void Interrupt()
        {
            Outbox.Transport = null;
            Connection = new ConnectionState();
            Predictor.Interrupt();
            Requests.Interrupt();
            Relays.OpenFollows = 0;
            ClusterClock.Reset();
        }
    }
}
