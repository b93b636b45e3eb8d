using System;

namespace Worldmesh
{
    /// <summary>
    /// Turns a game's frames into steps at the rate that the body takes them, and gives a smooth position at which to
    /// draw the player. Call <see cref="Advance"/> in each frame, after <see cref="Client.Poll"/>.
    /// </summary>
    public sealed class Walker
    {
        /// <summary>After a long frame, no more than these are made up for.</summary>
        private const int MaxStepsInFrame = 4;
        /// <summary>In this time, what is left of a correction shrinks to a third.</summary>
        private const double EasingSeconds = 0.1;

        private readonly Session _session;
        /// <summary>The share of a tick that has passed since the last step was due.</summary>
        private double _beat;
        /// <summary>The last step's way, which is drawn over the following tick.</summary>
        private Position _stride;
        /// <summary>From the prediction to what is drawn, because of corrections.</summary>
        private Position _error;
        private Position _predicted;
        private bool _hasJumped = true;
        private ushort _pressed;
        private ushort _sentButtons;
        private Aim? _sentAim;

        /// <summary>Make one for each session.</summary>
        public Walker(Session session)
        {
            _session = session;
            _predicted = session.Predicted;
            session.Corrected += correction => _hasJumped |= correction.IsTeleport;
        }

        /// <summary>Where to draw the player.</summary>
        public Position Drawn => _predicted + _error - _stride * (1 - _beat);

        /// <summary>Which way the player faces: as they aim, or else as they last walked.</summary>
        public Aim Facing { get; private set; }

        /// <summary>
        /// Sends the steps that are due. A player who stands still sends none. A button that is held for just one frame
        /// is not missed.
        /// </summary>
        /// <param name="seconds">Since the last frame.</param>
        /// <param name="direction">As for <see cref="Session.Step"/>.</param>
        /// <param name="buttons">Those that are held.</param>
        /// <param name="aim">Without one, the body faces where it walks.</param>
        public void Advance(double seconds, Point direction, ushort buttons = 0, Aim? aim = null)
        {
            if (!(seconds >= 0) || double.IsInfinity(seconds))
            {
                throw new ArgumentOutOfRangeException(
                    nameof(seconds), "a frame's time must be finite, and not negative");
            }
            FollowPrediction(seconds);
            _pressed |= buttons;
            if (aim != null || direction.Length > 0) Facing = aim ?? new Aim(Math.Atan2(direction.Y, direction.X));
            _beat = Math.Min(_beat + seconds * _session.World.TickHz * _session.Pace, MaxStepsInFrame);
            for (; _beat >= 1; _beat--)
            {
                Step(direction, _pressed, aim);
                _pressed = buttons;
                _stride = _session.Predicted - _predicted;
                _predicted = _session.Predicted;
            }
        }

        private void FollowPrediction(double seconds)
        {
            _error = (_error + _predicted - _session.Predicted) * Math.Exp(-seconds / EasingSeconds);
            _predicted = _session.Predicted;
            if (!_hasJumped) return;
            _error = _stride = default;
            Facing = new Aim(_session.Me.Yaw);
            // The body's first place is a jump too.
            _hasJumped = !_session.IsInWorld;
        }

        private void Step(Point direction, ushort buttons, Aim? aim)
        {
            bool hasTurned = aim?.Yaw != _sentAim?.Yaw || aim?.Pitch != _sentAim?.Pitch;
            bool isIdle =
                direction.Length == 0 && buttons == 0 && _sentButtons == 0 && !hasTurned && !_session.IsPushed;
            int pending = _session.PendingInputs;
            if (isIdle || !_session.Step(direction, buttons, aim) || _session.PendingInputs == pending) return;
            _sentButtons = buttons;
            _sentAim = aim;
        }
    }
}
