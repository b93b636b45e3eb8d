using System;
using System.Diagnostics;

namespace Worldmesh.Tests
{
    /// <summary>
    /// The CPU time of a frame that takes in one tick of a <see cref="Crowd"/>, and interpolates all of it.
    /// </summary>
    internal static class Benchmark
    {
        private const int WarmUpFrames = 3000;
        private const int Frames = 10_000;

        public static int Run()
        {
            foreach (bool usesBlocks in new[] { true, false })
            {
                using var crowd = new Crowd(WarmUpFrames + Frames, usesBlocks);
                for (int frame = 0; frame < WarmUpFrames; frame++) crowd.RunFrame();
                var before = CpuTime();
                for (int frame = 0; frame < Frames; frame++) crowd.RunFrame();
                double ms = (CpuTime() - before).TotalMilliseconds / Frames;
                Console.WriteLine($"{Crowd.Bodies} bodies in {(usesBlocks ? "blocks" : "single updates")}: {ms:F3} ms of CPU time for a frame");
            }
            return 0;
        }

        private static TimeSpan CpuTime()
        {
            using var process = Process.GetCurrentProcess();
            return process.TotalProcessorTime;
        }
    }
}
