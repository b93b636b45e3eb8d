using System;
using System.Collections.Generic;

namespace Worldmesh
{
    // This file has what a game reads. Session.Calls.cs has what it asks for, and Session.Events.cs what it is told.

    /// <summary>
    /// One player's time in the world: what the client knows, and what it can ask for. It has no socket and no clock.
    /// <see cref="Client"/> adds those. Use it from one thread at a time.
    /// </summary>
    public partial class Session
    {
        internal Session() { }

        /// <summary>A new object replaces it at each resume.</summary>
        public World World => Replica.World;
        /// <summary>In a session without a body, it holds only the id.</summary>
        public OwnBody Me => Replica.Me;
        /// <summary>A session without a body has only its record, the chat, the services and relays.</summary>
        public bool HasBody => Replica.HasBody;
        /// <summary>What the player sees of their record.</summary>
        public Fields Record => Replica.Record;
        /// <summary>Every other body in view.</summary>
        public BodyList Bodies => Replica.View.Bodies;
        /// <summary>
        /// The records that the game lets this client watch, in the order in which their watches began.
        /// </summary>
        public IReadOnlyList<WatchedRecord> Watched => Replica.Watches.Records;
        /// <summary>What the player's space is a copy or an instance of.</summary>
        public SpaceSchema Space => World.Schema.SpaceOf(Me.Space);
        /// <summary>False until the client has entered, while it changes gateways, and once it is closed.</summary>
        public bool IsInWorld => Replica.IsInWorld;

        /// <summary>
        /// Where the body will stand after the pending inputs. A <see cref="Walker"/> smooths it for drawing.
        /// </summary>
        public Position Predicted => Replica.Predictor.Footing.InUnits;
        /// <summary>
        /// Whether a knockback, a dash or a root will take the place of the next step. Keep stepping meanwhile, even
        /// with no direction.
        /// </summary>
        public bool IsPushed => Replica.Predictor.IsPushed;
        /// <summary>How many inputs the body has yet to apply.</summary>
        public int PendingInputs => Replica.Predictor.PendingCount;
        /// <summary>
        /// The share of ticks that the player's node is running: 1, unless it is overloaded. Step that much less often.
        /// </summary>
        public double Pace => Replica.Pace;

        /// <summary>The tick of the newest snapshot.</summary>
        public long Tick => Replica.Tick;
        /// <summary>
        /// The tick at which <see cref="Body.Drawn"/> shows the others. Each input carries it, for the game's lag
        /// compensation.
        /// </summary>
        public double DrawnTick => Replica.DrawClock.Tick;
        /// <summary>
        /// The tick that the cluster was at when the client last polled. It is known one round trip after entering.
        /// </summary>
        public double? ClusterTick => Replica.ClusterClock.ClusterTime / 1e6 * World.TickHz;
        /// <summary>The quickest of the last few round trips to the gateway.</summary>
        public TimeSpan? RoundTrip =>
            Replica.ClusterClock.RoundTrip is { } micros ? TimeSpan.FromTicks(10 * micros) : null;

        /// <summary>Present after <see cref="ShowBorders"/>, where the gateway allows it.</summary>
        public Borders? Borders => Replica.Borders;
        /// <summary>
        /// The gateways at which the client could resume, as <c>HOST:PORT</c>. Each also answers STUN there.
        /// </summary>
        public IReadOnlyList<string> Gateways => Replica.Gateways;
        /// <summary>If the player is in a level: as much of its floor as has come.</summary>
        public IReadOnlyCollection<FloorPolygon> FloorPolygons =>
            (Map as Level)?.Polygons ?? Array.Empty<FloorPolygon>();

        internal Replica Replica { get; } = new();

        private IMap? Map => Replica.Maps.Of(Me.Space, World.Schema);

        /// <summary>Null unless that body is in view.</summary>
        public Body? FindBody(EntityId id) => Replica.View.Find(id);

        /// <summary>Null unless the client watches that record.</summary>
        public WatchedRecord? FindWatched(EntityId id) => Replica.Watches.Find(id);

        /// <summary>The record of that kind which the game has made public under that name.</summary>
        public EntityId? FindPublicRecord(string kind, string name) =>
            World.Schema.RecordKinds.TryGetValue(kind, out var found) && found.Public.TryGetValue(name, out var id)
                ? id
                : null;

        /// <summary>
        /// Whether a body can stand at that point of the player's space. It is null where the map has not come, and on
        /// an unknown ground. In a level it is true for a floor at any height, false in a closed door, and null
        /// wherever no polygon is.
        /// </summary>
        public bool? IsFloor(Point point)
        {
            if (!Space.Bounds.Contains(point)) return false;
            return Space.Ground == Ground.Open ? true : Map?.IsFloor(Grains.FromUnits(point));
        }

        /// <summary>The number of the next frame to arrive, if that relay is followed.</summary>
        public uint? NextFrame(EntityId record) => Replica.Relays.NextFrame(record);
    }
}
