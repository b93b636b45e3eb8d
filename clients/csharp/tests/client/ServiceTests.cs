using System;
using System.Linq;
using Worldmesh.Lobby;
using Worldmesh.Social;

namespace Worldmesh.Tests
{
    /// <summary>
    /// What a real cluster does too seldom, or only with other clients. The namespace Cluster has the rest.
    /// </summary>
    internal static class ServiceTests
    {
        public static void A_room_is_shown_only_while_it_makes_sense_and_outlasts_a_resume()
        {
            using var rig = Rig.InWorld();
            var lobby = new LobbyClient(rig.Client);
            lobby.RoomChanged += room => rig.Log.Add($"room:{room?.Phase}");
            rig.Gateway.Watch(20, "lobby_room", Vectors.Json("{'phase':'Open','owner':7,'members':[{'player':7}]}"));
            rig.Gateway.SetField(20, "phase", "Playing");
            rig.Gateway.SetField(20, "last_match", 21);
            rig.Frame();
            Check.Items("room:Open", rig.Log);
            rig.Gateway.Watch(21, "lobby_match", Vectors.Json("{'kind':'Relayed'}"));
            rig.Gateway.End();
            rig.NextGateway().Admit();
            for (int second = 0; second < 6; second++)
            {
                Check.Equal(new EntityId(21), lobby.Playing?.Id);
                rig.Gateway.Snapshot();
                rig.Run(900);
            }
            Check.Items("room:Open room:Playing interrupted:Network resumed room:", rig.Log);
        }

        public static void A_guest_turns_down_a_browsers_offer_and_uses_the_relay()
        {
            using var rig = Rig.InWorld();
            var lobby = new LobbyClient(rig.Client);
            rig.Gateway.Watch(
                21,
                "lobby_match",
                Vectors.Json("{'kind':'Hosted','host':8,'successor':7,'players':[{'player':8},{'player':7}],'relay':{'is_open':true}}"));
            rig.Frame();
            using var hosted = new HostedMatch(lobby, lobby.Matches.Values.Single());
            hosted.PeerConnected += peer => rig.Log.Add($"connected:{peer}");
            Value LastSignal() => JsonReader.Read(LastRequest(rig)["Signal"]["text"].AsText())[0];
            uint number = LastSignal()[1].AsUInt32();
            Check.That(
                LastSignal()[0] == "hello" && !hosted.Send(new byte[1]), "it greets the host, and cannot send yet");
            foreach (string text in new[] { "not JSON", $"[[\"offer\",{number ^ 1},\"\"]]", $"[[\"offer\",{number},\"v=0\"],[\"candidate\",{number},\"\"]]" })
            {
                Check.Items("", rig.Log);
                rig.Gateway.Change(
                    33,
                    FakeGateway.Write().U64(21).Bytes(FakeGateway.Packed(Value.Variant("Signal", Value.Map(("from", 8), ("text", text))))));
                rig.Frame();
            }
            Check.Items("connected:8", rig.Log);
            Check.Equal(Value.List("relay", number, ""), LastSignal());
            Check.That(hosted.Send(new byte[] { 42 }), "it can send");
            Check.Contains(
                "05" + Vectors.Hex(BitConverter.GetBytes(number)) + "2a", Vectors.Hex(rig.Gateway.Messages.Last()));
        }

        public static void An_announced_letter_is_fetched_once_and_again_after_a_failure()
        {
            using var rig = Rig.InWorld();
            var social = new SocialClient(rig.Client);
            for (int line = 0; line < 3; line++)
            {
                rig.Gateway.Change(
                    21, FakeGateway.Write().Id(social.Mail.Announcer!.Value).U8(3).Uint(0).Text("Gifts"));
            }
            for (int second = 0; second < 6; second++)
            {
                rig.Gateway.Snapshot();
                rig.Run(1000);
            }
            Check.Items("Hello RequestTo", rig.Gateway.Tags);
            rig.Gateway.Change(
                18, FakeGateway.Write().RequestId(new RequestId(5, 0)).U8(2).Text("unavailable").Text(""));
            rig.Run(1000);
            Check.Items("Hello RequestTo RequestTo", rig.Gateway.Tags);
            Check.Equal("Check", LastRequest(rig).AsText());
        }

        public static void A_service_that_is_off_says_so()
        {
            using var rig = Rig.InWorld();
            var guilds = new SocialClient(rig.Client).Guilds;
            Check.That(!guilds.IsOn, "the guilds are off");
            Check.Contains("\"guilds\" off", Check.Failed<RequestException>(guilds.FoundAsync("Owls")).Message);
        }

        private static Value LastRequest(Rig rig) =>
            new ByteReader(rig.Gateway.Messages.Last(message => message[0] == (int)ClientMessage.RequestTo).AsSpan(1 + 8 + 16)).Value();
    }
}
