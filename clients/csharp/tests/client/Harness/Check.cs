using System;
using System.Collections.Generic;
using System.Threading.Tasks;

namespace Worldmesh.Tests
{
    internal static class Check
    {
        public static void That(bool holds, string what)
        {
            if (!holds) throw new InvalidOperationException($"expected that {what}");
        }

        public static void Equal<T>(T expected, T actual, string about = "")
        {
            if (!EqualityComparer<T>.Default.Equals(expected, actual))
            {
                throw new InvalidOperationException($"{about}\nexpected {expected}\n but got {actual}");
            }
        }

        /// <summary>Compares the items as text, with a space between two.</summary>
        public static void Items<T>(string expected, IEnumerable<T> actual) =>
            Equal(expected, string.Join(" ", actual));

        public static void Near(double expected, double actual, double tolerance = 1e-3) =>
            That(Math.Abs(expected - actual) <= tolerance, $"{actual} is within {tolerance} of {expected}");

        public static void Contains(string part, string? text) =>
            That(text?.Contains(part, StringComparison.Ordinal) == true, $"\"{text}\" has \"{part}\"");

        public static T Throws<T>(Action action, string about = "") where T : Exception
        {
            try
            {
                action();
            }
            catch (T error)
            {
                return error;
            }
            throw new InvalidOperationException($"expected a {typeof(T).Name} {about}");
        }

        /// <summary>For a task that must have ended.</summary>
        public static T Failed<T>(Task task) where T : Exception
        {
            That(task.IsCompleted, "the task has ended");
            return Throws<T>(() => task.GetAwaiter().GetResult());
        }

        /// <inheritdoc cref="Failed"/>
        public static T Result<T>(Task<T> task)
        {
            That(task.IsCompleted, "the task has ended");
            return task.GetAwaiter().GetResult();
        }
    }
}
