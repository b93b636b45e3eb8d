using System.Linq;
using Worldmesh.Game;

namespace Worldmesh.Tests
{
    /// <summary>A client with the example game's generated types meets a server that has changed since.</summary>
    internal static class GrowthTests
    {
        public static void New_kinds_fields_members_and_variants_disturb_nothing()
        {
            using var rig = Rig.InWorld();
            var game = new GameClient(rig.Client);
            game.Happened += (happened, _) => rig.Log.Add(happened switch
            {
                Event.Hit hit => $"hit:{hit.By}:{hit.Damage}",
                Event.Unknown unknown => $"unknown:{unknown.Data}",
                _ => "other",
            });
            rig.Gateway.Enter(8, fields: new Value[] { "Bob", 90 });
            rig.Gateway.Change(
                30,
                FakeGateway.Write().Bytes(FakeGateway.Schema(0, "player name health level", "dragon wings", "loot goods")));
            rig.Gateway.Change(1, FakeGateway.Write().U16(8).Bytes(FakeGateway.Fields("Bob", 80, 3)));
            rig.Gateway.Enter(9, kind: 1, fields: 2);
            rig.Gateway.Enter(
                10,
                kind: 2,
                fields: Vectors.Json("{'gems':1,'items':[{'serial':18446744073709551615,'ware':'Sword'}]}"));
            foreach (string happened in new[] { "{'Hit':{'is_critical':true,'by':9007199254740993,'damage':5}}", "{'Roared':[1]}" })
            {
                rig.Gateway.Change(19, FakeGateway.Write().U64(9).Bytes(FakeGateway.Packed(Vectors.Json(happened))));
            }
            rig.Frame();

            Check.Items("hit:9007199254740993:5 unknown:{\"Roared\":[1]}", rig.Log);
            var (bob, dragon, loot) = (rig.Client.Bodies[0], rig.Client.Bodies[1], rig.Client.Bodies[2]);
            Check.Items(
                "Bob 80 3",
                new object?[] { PlayerBody.Of(bob)?.Name, PlayerBody.Of(bob)?.Health, bob.Fields["level"] });
            Check.That(
                dragon.Kind == "dragon" && PlayerBody.Of(dragon) == null, "the new kind is there, and is no player");
            var item = LootBody.Of(loot)!.Value.Goods.Items.Single();
            Check.Equal((ulong.MaxValue, Ware.Unknown), (item.Serial, item.Ware));
        }

        public static void A_field_that_a_new_schema_lacks_is_forgotten()
        {
            using var rig = Rig.InWorld();
            rig.Gateway.Enter(8, fields: new Value[] { "Bob", 90 });
            rig.Gateway.Change(30, FakeGateway.Write().Bytes(FakeGateway.Schema(0, "player name")));
            rig.Frame();
            Check.Items("name", rig.Client.Bodies[0].Fields.Names);
        }

        public static void A_map_that_is_sent_afresh_replaces_the_one_before()
        {
            using var rig = Rig.InWorld(FakeGateway.Schema(256));
            bool? IsFloorAfter(int? tileSide, byte? tiles)
            {
                if (tileSide != null)
                {
                    rig.Gateway.Change(30, FakeGateway.Write().Bytes(FakeGateway.Schema(tileSide.Value)));
                }
                if (tiles != null)
                {
                    rig.Gateway.Change(
                        27, FakeGateway.Write().Uint(0).U64(0).Raw(Enumerable.Repeat(tiles.Value, 128).ToArray()));
                }
                rig.Frame();
                return rig.Client.IsFloor(new Point(1.5, 1.5));
            }
            Check.Equal(null, IsFloorAfter(null, null));
            Check.Equal(false, IsFloorAfter(null, 0));
            Check.Equal(false, IsFloorAfter(256, null), "a wall stays until it is replaced");
            Check.Equal(true, IsFloorAfter(null, 0xff));
            Check.Equal(null, IsFloorAfter(512, null), "tiles of another size count for nothing");
            Check.Equal(false, IsFloorAfter(null, 0xfe));
        }

        public static void In_a_level_a_step_walks_only_where_the_floor_has_come()
        {
            var probe = Probe.After(Vectors.All["session"].Items.Take(3).Append(Vectors.All["level"][0]));
            uint number = 0;
            bool Walks(Value step, int above)
            {
                var body = FakeGateway.Write().Uint(0).Uint(2 * step["from"][0].AsInt32()).Uint(2 * step["from"][1].AsInt32()).U32(0).U32(0x41000000)
                    .Uint(number).U32(0).U16(0).Uint(2 * (step["from"][2].AsInt32() + above));
                var datagram = FakeGateway.Write().Part(1, FakeGateway.Write().Uint(++number + 10).Uint(number).Written).Part(2, body.Written);
                probe.Perform(Value.Map(("datagram", Vectors.Hex(datagram.Written))));
                probe.Session.Step(new Point(1, 0), buttons: 3);
                string sent = Vectors.Hex(probe.Sent.Datagrams.Last());
                Check.Equal("0300", sent.Substring(sent.Length - 4), "the buttons go in any case");
                return sent.Substring(sent.Length - 8, 2) == "7f";
            }
            var steps = Vectors.All["level"].Items.Skip(1).ToList();
            int walking = steps.Count(step => Walks(step, 0));
            Check.That(
                walking > 100 && walking < steps.Count,
                $"all walk but those by the missing polygons, though {walking} did");
            Check.Equal(0, steps.Count(step => Walks(step, 5000)));
        }
    }
}
