using System;
using System.Diagnostics;
using System.Linq;
using System.Reflection;

namespace Worldmesh.Tests
{
    /// <summary>
    /// Runs each public method of the classes whose names end in Tests. Run it in the repository's root. An argument
    /// keeps only the tests whose names contain it, and <c>bench</c> runs the benchmark. Those in the namespace Cluster
    /// run only with CLUSTER_JSON.
    /// </summary>
    internal static class Program
    {
        private static int Main(string[] args)
        {
            if (args.Contains("bench")) return Benchmark.Run();
            bool hasCluster = Environment.GetEnvironmentVariable("CLUSTER_JSON") != null;
            var tests = typeof(Program).Assembly.GetTypes()
                .Where(type => type.Name.EndsWith("Tests", StringComparison.Ordinal)
                    && (hasCluster || type.Namespace != "Worldmesh.Tests.Cluster"))
                .OrderBy(type => type.FullName, StringComparer.Ordinal)
                .SelectMany(type => type.GetMethods(BindingFlags.Public | BindingFlags.Static))
                .Where(
                    test => args.Length == 0 || args.Any(part => NameOf(test).Contains(part, StringComparison.Ordinal)))
                .ToList();
            int failures = tests.Count(test => !Passes(test));
            Console.WriteLine($"{tests.Count - failures} passed, {failures} failed");
            return failures == 0 && tests.Count > 0 ? 0 : 1;
        }

        private static string NameOf(MethodInfo test) =>
            $"{test.DeclaringType!.FullName!.Substring("Worldmesh.Tests.".Length)}.{test.Name}";

        private static bool Passes(MethodInfo test)
        {
            var clock = Stopwatch.StartNew();
            try
            {
                test.Invoke(null, null);
                Console.WriteLine($"ok     {NameOf(test)} ({clock.ElapsedMilliseconds} ms)");
                return true;
            }
            catch (TargetInvocationException error)
            {
                Console.WriteLine($"FAILED {NameOf(test)}\n{error.InnerException}");
                return false;
            }
        }
    }
}
