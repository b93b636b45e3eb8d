using System;
using System.IO;
using System.Linq;
using UnityEngine;
using Worldmesh.Unity;

namespace Worldmesh.Tests
{
    internal static class UnityTests
    {
        private const string Package = "clients/csharp/src";

        public static void No_axes_mirror_the_world_and_each_converts_back()
        {
            foreach (var (axes, expected) in new[] { (Axes.FlipZ, (1f, 3f, -2f)), (Axes.FlipX, (-1f, 3f, 2f)), (Axes.Flat, (1f, -2f, -3f)) })
            {
                var vector = axes.ToUnity(new Position(1, 2, 3));
                Check.Equal(expected, (vector.x, vector.y, vector.z));
                Check.Equal("(1, 2, 3)", axes.ToWorld(vector).ToString());
                var aim = axes.ToAim(axes.ToDirection(new Aim(2, -0.5)));
                Check.Near(0, Math.Abs(aim.Yaw - 2) + Math.Abs(aim.Pitch + 0.5));

                // From above, the world's y is a quarter turn clockwise from its x. In Unity's left-handed axes, their cross product is then up.
                var (x, y, up) = (axes.ToUnity(new Position(1, 0, 0)), axes.ToUnity(new Position(0, 1, 0)), axes.ToUnity(new Position(0, 0, 1)));
                Check.Near(
                    1,
                    (x.y * y.z - x.z * y.y) * up.x + (x.z * y.x - x.x * y.z) * up.y + (x.x * y.y - x.y * y.x) * up.z);
            }
        }

        public static void A_body_faces_along_its_yaw()
        {
            Check.Near(90, Axes.FlipZ.ToRotation(0).eulerAngles.y);
            Check.Near(0, Axes.FlipZ.ToRotation(-Math.PI / 2).eulerAngles.y);
            Check.Near(-90, Axes.FlipX.ToRotation(0).eulerAngles.y);
            Check.Near(-90, Axes.Flat.ToRotation(Math.PI / 2).eulerAngles.z);
        }

        public static void The_sample_says_why_it_cannot_enter()
        {
            var sample = new WorldmeshSamples.WalkAmongBots();
            Scene.Load(sample);
            Scene.RunFrame(0.01f);
            Check.Contains("Worldmesh cannot enter: a login server's URL starts with", Scene.Log.Last());
            UnityEngine.Object.Destroy(sample.gameObject);
        }

        /// <summary>
        /// Unity ignores a file without a .meta in a package that it cannot write to, such as one from git.
        /// </summary>
        public static void Each_file_of_the_package_has_a_meta_file_with_a_guid_of_its_own()
        {
            var paths = Directory.GetFileSystemEntries(Package, "*", SearchOption.AllDirectories).Where(path => !path.Contains('~')).ToList();
            var metas = paths.FindAll(path => path.EndsWith(".meta", StringComparison.Ordinal));
            var wanted = paths.Except(metas).Select(path => path + ".meta").ToList();
            Check.Items(
                "",
                wanted.Except(metas).Select(path => $"{path} is missing").Concat(metas.Except(wanted).Select(path => $"{path} is left over")));
            Check.Equal(
                metas.Count,
                metas.Select(path => File.ReadLines(path).ElementAt(1)).Where(line => line.Length == "guid: ".Length + 32).Distinct().Count());
        }

        public static void The_package_has_its_sample_and_the_version_of_the_library_and_the_server()
        {
            var manifest = JsonReader.Read(File.ReadAllText($"{Package}/package.json"));
            Check.That(Directory.Exists($"{Package}/{manifest["samples"][0]["path"].AsText()}"), "the sample is there");
            Check.Equal(manifest["version"].AsText(), typeof(Client).Assembly.GetName().Version!.ToString(3));
            Check.Contains($"\nversion = {manifest["version"]}\n", File.ReadAllText("Cargo.toml"));
        }
    }
}
