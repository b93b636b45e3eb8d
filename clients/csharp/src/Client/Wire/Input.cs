using System;

namespace Worldmesh
{
    internal enum InputKind : byte { Nothing, Step, AimedStep, Command }

    /// <summary>One of the player's inputs, as it is sent until the body has applied it.</summary>
    internal struct Input
    {
        private const int Turn = 65_536;

        public InputKind Kind;
        /// <summary>The low bits of the tick that the player was looking at.</summary>
        public ushort Seen;
        public sbyte StickX;
        public sbyte StickY;
        public ushort Buttons;
        public ushort Yaw;
        public short Pitch;

        public readonly bool IsStep => Kind is InputKind.Step or InputKind.AimedStep;

        public static Input Step(Point direction, ushort buttons, Aim? aim)
        {
            var step = new Input { Kind = aim == null ? InputKind.Step : InputKind.AimedStep, Buttons = buttons };
            (step.StickX, step.StickY) = Movement.StickFor(direction);
            if (aim is not { } aimed) return step;
            step.Yaw = (ushort)(int)Scaled(aimed.Yaw % (2 * Math.PI));
            step.Pitch = (short)Math.Clamp(Scaled(aimed.Pitch), -Turn / 4, Turn / 4);
            return step;

            static double Scaled(double radians) =>
                Math.Round(radians / (2 * Math.PI) * Turn, MidpointRounding.AwayFromZero);
        }

        public readonly void WriteTo(ByteWriter to)
        {
            to.U8((int)Kind).Uint(
                Kind switch { InputKind.Command => 2, InputKind.Step => 6, InputKind.AimedStep => 10, _ => 0 });
            if (Kind != InputKind.Nothing) to.U16(Seen);
            if (IsStep) to.U8(StickX).U8(StickY).U16(Buttons);
            if (Kind == InputKind.AimedStep) to.U16(Yaw).U16(Pitch);
        }
    }
}
