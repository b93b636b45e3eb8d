using System.Linq;

namespace Worldmesh.Tests
{
    /// <summary>A game is patched while the client plays.</summary>
    internal static class PatchTests
    {
        private const int HasNewMaps = 1;
        private const int UnknownFlags = 0xfe;

        public static void A_new_top_speed_limits_the_prediction()
        {
            using var rig = Rig.InWorld();
            rig.Gateway.Patch(2.5f, 0);
            rig.Frame();
            rig.Client.Step(new Point(1, 0));
            Check.Equal((2.5f, 0.125), (rig.Client.World.TopSpeed, rig.Client.Predicted.X));
        }

        public static void Tiles_are_forgotten_only_with_new_maps()
        {
            using var rig = Rig.InWorld(FakeGateway.Schema(256));
            var wall = new Point(1.5, 1.5);
            rig.Client.MapsReplaced += () => rig.Log.Add("replaced");
            rig.Gateway.Change(27, FakeGateway.Write().Uint(0).U64(0).Raw(new byte[128]));
            rig.Gateway.Patch(8, UnknownFlags);
            rig.Frame();
            Check.Equal((false, 0), (rig.Client.IsFloor(wall), rig.Log.Count));

            rig.Gateway.Patch(8, HasNewMaps | UnknownFlags);
            rig.Frame();
            Check.Equal(null, rig.Client.IsFloor(wall));
            Check.Items("replaced", rig.Log);
        }

        public static void Polygons_are_forgotten_with_new_maps()
        {
            var probe = Probe.After(Vectors.All["session"].Items.Take(3).Append(Vectors.All["level"][0]));
            Check.That(probe.Session.FloorPolygons.Count > 0, "the level has come");
            var changes = FakeGateway.Write().Bytes(FakeGateway.Write().Uint(0).U64(0).Uint(0).Written)
                .Part(35, FakeGateway.Write().U32(0x41000000).U8(HasNewMaps).Written);
            probe.Perform(Value.Map(("stream", Vectors.Hex(FakeGateway.Write().Part(2, changes.Written).Written))));
            Check.Equal(0, probe.Session.FloorPolygons.Count);
        }

        public static void A_level_that_was_replaced_during_a_resume_leaves_no_polygon_behind()
        {
            var probe = Probe.After(Vectors.All["session"].Items.Take(3).Append(Vectors.All["level"][0]));
            var replica = probe.Session.Replica;
            replica.Maps.NoteWelcome();
            Check.That(probe.Session.FloorPolygons.Count > 1, "the level is kept for now");
            // Its flags, three vertices, three walls and no triangles.
            byte[] triangle = { 0, 12, 3, 0, 0, 0, 3, 100, 0, 0, 3, 0, 100, 0, 6, 1, 0, 1, 0, 1, 0, 0 };
            var list = FakeGateway.Write().Bytes(FakeGateway.Write().Bytes(triangle).Written);
            var note = FakeGateway.Write().Uint(0).Uint(0).Bytes(list.Written);
            replica.Maps.ReadPolygons(new ByteReader(note.Written), replica.World.Schema);
            Check.Equal(1, probe.Session.FloorPolygons.Count);
        }

        public static void A_top_speed_that_is_not_finite_and_above_zero_is_malformed()
        {
            foreach (float speed in new[] { 0, -1, float.PositiveInfinity, float.NaN })
            {
                using var rig = Rig.InWorld();
                rig.Gateway.Patch(speed, 0);
                rig.Frame();
                Check.Items("closed:Protocol", rig.Log);
            }
        }
    }
}
