using System;

namespace Worldmesh.Tests
{
    internal static class AllocationTests
    {
        public static void A_steady_frame_in_a_crowd_allocates_nothing()
        {
            foreach (bool usesBlocks in new[] { true, false })
            {
                using var crowd = new Crowd(ticks: 220, usesBlocks);
                double meanX = 0;
                for (int frame = 0; frame < 20; frame++) meanX = crowd.RunFrame();
                Check.Near(31.25 + 82 / 4.0, meanX, 0.2);
                Check.Equal(0, BytesAllocatedBy(() =>
                {
                    for (int frame = 0; frame < 200; frame++) crowd.RunFrame();
                }));
                Check.That(crowd.FieldChanges == 2200 && crowd.DatagramsSent > 200, "the frames have done their work");
            }
        }

        public static void Steps_in_a_level_allocate_nothing()
        {
            var level = Vectors.All["level"];
            var session = Probe.After(new[] { Vectors.All["session"][0], level[0] }).Session;
            var floor = (Level)session.Replica.Maps.Of(0, session.World.Schema)!;
            int known = 0;
            void StepEverywhere()
            {
                for (int place = 1; place < level.Items.Count; place++)
                {
                    var from = new Footing(
                        level[place]["from"][0].AsInt32(),
                        level[place]["from"][1].AsInt32(),
                        level[place]["from"][2].AsInt32());
                    if (floor.KnowsStep(from, floor.Step(from, from.Point + new Grains(300, 200)).Point)) known++;
                }
            }
            StepEverywhere();
            Check.Equal(0, BytesAllocatedBy(StepEverywhere));
            Check.That(known > 100, "the steps are on the floor");
        }

        public static void The_measure_sees_an_allocation() =>
            Check.That(BytesAllocatedBy(() => GC.KeepAlive(new byte[1])) > 0, "an array counts");

        internal static long BytesAllocatedBy(Action action)
        {
            long before = GC.GetAllocatedBytesForCurrentThread();
            action();
            return GC.GetAllocatedBytesForCurrentThread() - before;
        }
    }
}
