using System;
using System.Linq;

namespace Worldmesh.Tests
{
    internal static class DrawingTests
    {
        private const int FramesInTick = 5;

        public static void Another_body_moves_evenly_though_snapshots_are_lost()
        {
            using var rig = Rig.InWorld();
            rig.Gateway.Enter(9);
            rig.Frame();
            var body = rig.Client.Bodies.Single();
            for (int tick = 1; tick < 100; tick++)
            {
                if (tick % 7 == 0) rig.Gateway.Tick++;
                else rig.Gateway.Snapshot(updates: FakeGateway.Update(9, 128 * tick));
                for (int frame = 0; frame < FramesInTick; frame++)
                {
                    double before = body.Drawn.Position.X;
                    rig.Frame();
                    if (tick > 40) Check.Near(0.5 / FramesInTick, body.Drawn.Position.X - before, 0.035);
                }
            }
            Check.Near(2, (body.Position.X - body.Drawn.Position.X) / 0.5, 1);
        }

        public static void A_jump_is_not_drawn_as_a_walk_and_a_turn_goes_the_shorter_way()
        {
            using var rig = Rig.InWorld();
            rig.Gateway.Enter(8);
            rig.Gateway.Enter(9);
            rig.Gateway.Snapshot(updates: FakeGateway.Update(8, 0, yaw: 250));
            rig.Gateway.Snapshot(updates: FakeGateway.Update(8, 0, yaw: 6));
            rig.Gateway.Change(4, FakeGateway.Update(9, 25_600));
            var drawn = Enumerable.Range(0, 40).Select(_ =>
            {
                rig.Frame();
                return (rig.Client.Bodies[0].Drawn.Aim.Yaw, (int)rig.Client.Bodies[1].Drawn.Position.X);
            }).ToList();
            Check.Items("0 100", drawn.Select(frame => frame.Item2).Distinct());
            Check.That(
                drawn.All(frame => Math.Cos(frame.Yaw) > 0.98) && drawn.Select(frame => frame.Yaw).Distinct().Count() > 5,
                "it turns by way of 0");
        }

        public static void A_walker_steps_at_the_pace_and_is_drawn_evenly()
        {
            using var rig = Rig.InWorld();
            var walker = new Walker(rig.Client);
            for (int frame = 0; frame < 101; frame++)
            {
                double before = walker.Drawn.X;
                walker.Advance(0.01, new Point(1, 0));
                if (frame > FramesInTick) Check.Near(0.05, walker.Drawn.X - before);
            }
            Check.Equal(20, rig.Client.PendingInputs);
            rig.Gateway.Change(29, FakeGateway.Write().U8(40));
            rig.Frame();
            for (int frame = 0; frame < 100; frame++) walker.Advance(0.01, new Point(1, 0));
            Check.Equal(28, rig.Client.PendingInputs);
            walker.Advance(5, new Point(1, 0));
            Check.Equal(32, rig.Client.PendingInputs, "a long frame is not made up for");
        }

        public static void A_walker_who_stands_still_sends_only_buttons_and_turns()
        {
            using var rig = Rig.InWorld();
            var walker = new Walker(rig.Client);
            for (int frame = 0; frame < 100; frame++) walker.Advance(0.01, default, (ushort)(frame == 21 ? 1 : 0));
            Check.Equal(2, rig.Client.PendingInputs, "a press and its release");
            for (int frame = 0; frame < 100; frame++) walker.Advance(0.01, default, aim: new Aim(2));
            Check.Equal((3, 2.0), (rig.Client.PendingInputs, walker.Facing.Yaw));
        }

        public static void A_correction_is_eased_and_a_teleport_is_not()
        {
            using var rig = Rig.InWorld();
            var walker = new Walker(rig.Client);
            walker.Advance(0.01, default);
            rig.Gateway.Snapshot(x: 256);
            rig.Frame();
            walker.Advance(0.01, default);
            Check.Near(0.1, walker.Drawn.X, 0.02);
            walker.Advance(1, default);
            Check.Near(1, walker.Drawn.X);
            rig.Gateway.Snapshot(x: 2560, jumps: 1);
            rig.Frame();
            walker.Advance(0.01, default);
            Check.Near(10, walker.Drawn.X);
        }
    }
}
