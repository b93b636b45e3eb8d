using System;
using System.IO;

namespace Worldmesh.Tests
{
    /// <summary>SEEDED_STEPS names a file with the output of the Rust client's example <c>seeded_steps</c>.</summary>
    internal static class SeededStepTests
    {
        public static void Steps_on_tiles_and_in_a_level_agree_with_Rust_to_the_grain()
        {
            string path = Environment.GetEnvironmentVariable("SEEDED_STEPS") ?? throw new InvalidOperationException(
                "SEEDED_STEPS is not set");
            var all = JsonReader.Read(File.ReadAllText(path));
            CheckSteps(all["tiles"], Ground.Tiles);
            CheckSteps(all["level"], Ground.Polygons);
        }

        /// <summary>
        /// Each goes the whole way: a Snapshot puts the body in its place, and the session predicts a step from there.
        /// </summary>
        private static void CheckSteps(Value seeded, Ground ground)
        {
            var session = Probe.After(new[] { seeded }).Session;
            session.Replica.Outbox.Transport = null;
            session.Replica.Connection.HasOwnFields = true;
            var decoder = new DatagramDecoder(session.Replica);
            var (datagram, part) = (new ByteWriter(), new ByteWriter());
            Check.Equal(ground, session.Space.Ground);
            uint taken = 0;
            int stopped = 0;
            foreach (var step in seeded["steps"].Items)
            {
                int At(int place) => step[place].AsInt32();
                float speed = step[5].AsSingle();
                datagram.Clear().Part(1, part.Clear().Uint(taken + 1).Uint(taken).Written);
                part.Clear().Uint(0).Uint(FakeGateway.Zigzag(At(0))).Uint(FakeGateway.Zigzag(At(1))).U32(0).I32(
                    BitConverter.SingleToInt32Bits(speed));
                decoder.Read(
                    datagram.Part(2, part.Uint(taken++).U32(0).U16(0).Uint(FakeGateway.Zigzag(At(2))).Written).Written);
                session.Replica.Events.Dispatch();
                session.Replica.Predictor.AddStep(
                    new Input { Kind = InputKind.Step, StickX = (sbyte)At(3), StickY = (sbyte)At(4) }, session.World);

                var stride = Movement.Stride(At(3), At(4), speed, session.World.TickHz);
                var end = session.Replica.Predictor.Footing;
                if (stride.X != At(6) || stride.Y != At(7) || end.X != At(8) || end.Y != At(9) || end.Height != At(10))
                {
                    throw new InvalidOperationException($"{step} has the stride {stride.X}, {stride.Y} here, and ends at {end.X}, {end.Y}, {end.Height}");
                }
                if (end.X != At(0) + stride.X || end.Y != At(1) + stride.Y) stopped++;
            }
            Check.Equal(100_000u, taken);
            Check.That(stopped > 5000, "walls stop many of the steps");
        }
    }
}
