using System;

namespace Worldmesh.Tests
{
    internal static class StrideTests
    {
        /// <summary>Few strides depend on the rounding, and the seeded steps have none of them.</summary>
        public static void Every_stick_is_rounded_as_32_bit_floats_round_it()
        {
            foreach (var (speed, tickHz) in new[] { (10f, 20), (127f, 32), (200f, 10) })
            {
                for (int stickX = sbyte.MinValue; stickX <= sbyte.MaxValue; stickX++)
                {
                    for (int stickY = sbyte.MinValue; stickY <= sbyte.MaxValue; stickY++)
                    {
                        var expected = StrideInFloats(stickX, stickY, speed, tickHz);
                        var stride = Movement.Stride(stickX, stickY, speed, tickHz);
                        if (stride.X == expected.X && stride.Y == expected.Y) continue;
                        Check.Equal(expected, (stride.X, stride.Y), $"the stick {stickX}, {stickY} at {speed}/{tickHz}");
                    }
                }
            }
        }

        /// <summary>The server's arithmetic. A runtime may keep more bits of any result that is not cast.</summary>
        private static (long X, long Y) StrideInFloats(int stickX, int stickY, float speed, int tickHz)
        {
            var direction = Cut((float)(stickX / 127f), (float)(stickY / 127f), 1);
            var velocity = Cut((float)(direction.X * speed), (float)(direction.Y * speed), speed);
            float grainsPerSpeed = (float)(256f / tickHz);
            return ((long)(float)(velocity.X * grainsPerSpeed), (long)(float)(velocity.Y * grainsPerSpeed));
        }

        private static (float X, float Y) Cut(float x, float y, float max)
        {
            float squared = (float)((float)(x * x) + (float)(y * y));
            if (squared <= (float)(max * max)) return (x, y);
            float length = MathF.Sqrt(squared);
            return ((float)(max * (float)(x / length)), (float)(max * (float)(y / length)));
        }
    }
}
