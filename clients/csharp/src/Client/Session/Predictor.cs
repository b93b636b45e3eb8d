using System;

namespace Worldmesh
{
    /// <summary>
    /// The inputs that the body has yet to apply, and where they will take it. Each Snapshot says where the body stood
    /// after some input, and the rest are played again from there.
    /// </summary>
    internal sealed class Predictor
    {
        public const int MaxPending = 64;

        private readonly OwnBody _me;
        private readonly KnownMaps _maps;
        private readonly EventQueue _events;
        private readonly Input[] _pending = new Input[MaxPending];
        private Pacing _pacing;
        private Input _lastStep = Input.Step(default, 0, null);
        private Prediction _predicted;
        /// <summary>Of the Snapshot that the prediction starts from.</summary>
        private (uint LastInput, uint Space, int Jumps)? _confirmed;

        public Predictor(OwnBody me, KnownMaps maps, EventQueue events) => (_me, _maps, _events) = (me, maps, events);

        public int PendingCount { get; private set; }

        public Footing Footing => _predicted.Footing;

        public bool IsPushed => _predicted.Push.TicksLeft > 0 || _predicted.Push.StepsOwed > 0;

        public bool Skips(in Input step) =>
            step.Buttons == _lastStep.Buttons && _pacing.Skips(_me.LastInput, PendingCount);

        /// <summary>There must be room for it.</summary>
        public void AddStep(Input step, World world)
        {
            if (LacksFloorFor(step, world)) step.StickX = step.StickY = 0;
            _lastStep = step;
            Add(step, world);
        }

        /// <summary>There must be room for it.</summary>
        public void Add(in Input input, World world)
        {
            _pending[PendingCount++] = input;
            _predicted = Predict(_predicted, input, world);
        }

        public void WriteInputs(ByteWriter to)
        {
            to.Uint(_me.LastInput + 1L);
            for (int place = 0; place < PendingCount; place++) _pending[place].WriteTo(to);
        }

        /// <summary>Takes in the body of a new Snapshot. Returns whether it has added steps.</summary>
        public bool Reconcile(World world, bool mayAddSteps, ushort seen)
        {
            var before = _confirmed;
            _confirmed = (_me.LastInput, _me.Space, _me.Jumps);
            _pacing.NoteSurplus(_me.Surplus, _me.LastInput);
            int applied = (int)Math.Clamp((long)_me.LastInput - (before?.LastInput ?? 0), 0, PendingCount);
            PendingCount -= applied;
            Array.Copy(_pending, applied, _pending, 0, PendingCount);
            var now = new Prediction { Footing = _me.Footing, Push = _me.Push };
            for (int place = 0; place < PendingCount; place++) now = Predict(now, _pending[place], world);

            // A player who stands still sends no steps, so the session sends those that a push is owed.
            int owed = mayAddSteps ? Math.Min(now.Push.StepsOwed, MaxPending - PendingCount) : 0;
            var idle = new Input { Kind = _lastStep.Kind, Seen = seen, Yaw = _lastStep.Yaw, Pitch = _lastStep.Pitch };
            for (int added = 0; added < owed; added++)
            {
                Add(idle, world);
                now = Predict(now, idle, world);
            }

            var by = now.Footing.Point - Footing.Point;
            _predicted = now;
            if (before is { } was && (!by.IsZero || was.Space != _me.Space))
            {
                bool isTeleport = was.Jumps != _me.Jumps;
                if (isTeleport || SpaceIn(world).Ground != Ground.Unknown)
                {
                    _events.Corrected.Post(new Correction(by.InUnits, isTeleport));
                }
            }
            return owed > 0;
        }

        /// <summary>
        /// No one can tell how far the commands got on a lost connection. The steps stay, and the body skips those that
        /// it has had.
        /// </summary>
        public void Interrupt()
        {
            _pacing = default;
            for (int place = 0; place < PendingCount; place++)
            {
                if (_pending[place].Kind != InputKind.Command) continue;
                _pending[place] = default;
                const string Why = "the connection was lost, and it may or may not have been applied";
                _events.Refused.Post(new Refusal(RefusalSubject.Command, _me.LastInput + 1L + place, "unknown", Why));
            }
        }

        /// <summary>A new login numbers its inputs afresh, and wherever it puts the body is a jump.</summary>
        public void StartNewLogin()
        {
            PendingCount = 0;
            _me.LastInput = 0;
            if (_confirmed is { } was) _confirmed = (0, was.Space, -1);
        }

        private SpaceSchema SpaceIn(World world) => world.Schema.SpaceOf(_me.Space);

        private Grains StrideOf(in Input step, World world) =>
            Movement.Stride(step.StickX, step.StickY, Math.Min(_me.Speed, world.TopSpeed), world.TickHz);

        private bool LacksFloorFor(in Input step, World world)
        {
            if (SpaceIn(world).Ground != Ground.Polygons || _me.IsCarried) return false;
            return _maps.Of(_me.Space, world.Schema) is not Level level || !level.KnowsStep(
                Footing, Footing.Point + StrideOf(step, world));
        }

        private Prediction Predict(in Prediction from, in Input input, World world)
        {
            if (!input.IsStep) return from;
            var space = SpaceIn(world);
            var next = new Prediction { Footing = from.Footing, Push = from.Push.AfterStep };
            if (from.Push.StepsOwed > 0 || _me.IsCarried || space.Ground == Ground.Unknown) return next;
            var stride = from.Push.TicksLeft > 0 ? from.Push.Stride : StrideOf(input, world);
            next.Footing = Movement.Advance(from.Footing, stride, space.Bounds, _maps.Of(_me.Space, world.Schema));
            return next;
        }

        private struct Prediction
        {
            public Footing Footing;
            public Push Push;
        }
    }
}
