using System.Collections.Generic;
using System.Linq;
using Worldmesh.Lobby;

namespace Worldmesh.Tests.Cluster
{
    internal static class LobbyTests
    {
        public static void A_queue_leads_to_a_relayed_match_whose_frames_outlast_a_lost_connection()
        {
            using var players = new Players();
            WebSocketTransport? socket = null;
            var ann = players.Enter("Ann", withoutBody: true, dial: url => socket = new WebSocketTransport(url));
            var bob = players.Enter("Bob", withoutBody: true);
            Check.Equal(
                MatchKind.Relayed,
                players.Await(ann.Lobby.SettingsAsync()).Modes.Single(mode => mode.Name == "tug").Kind);
            ann.Lobby.ReadyCheckBegan += _ => ann.Lobby.SetReadyAsync(true);
            bob.Lobby.ReadyCheckBegan += _ => bob.Lobby.SetReadyAsync(true);
            players.Await(ann.Lobby.EnqueueAsync("tug"));
            Check.Equal(ann.Id, players.Await(ann.Lobby.TicketAsync()).Players.Single());
            players.Until(() => ann.Lobby.Queue?.Mode == "tug", "Ann sees her queue");
            players.Await(bob.Lobby.EnqueueAsync("tug"));
            players.Until(() => ann.Lobby.Playing != null && bob.Lobby.Playing != null, "both play");

            var match = ann.Lobby.Playing!;
            var frames = new List<RelayFrame>();
            ann.Client.FrameReceived += frames.Add;
            ann.Client.Follow(match.Id);
            bob.Client.Follow(match.Id);
            players.Until(() => frames.Count > 0 && bob.Client.NextFrame(match.Id) > 0, "frames come");
            socket!.TearDown();
            bob.Client.SendInput(match.Id, new byte[] { 7 });
            players.Until(() => ann.Log.Contains("resumed"), "Ann is back");
            var (seat, data) = players.One(() => frames.SelectMany(frame => frame.Inputs));
            Check.Equal(
                (bob.Id, "07", match.Id), (match.Players[seat].Player, Vectors.Hex(data), ann.Lobby.Playing?.Id));

            players.Await(ann.Lobby.ReportAsync(new[] { 0, 1 }));
            players.Await(bob.Lobby.ReportAsync(new[] { 0, 1 }));
            players.Until(
                () => ann.Client.NextFrame(match.Id) == null && ann.Lobby.Matches[match.Id].Verdict == Verdict.Ranked,
                "the match has ended");
            Check.That(
                frames.Select(frame => (int)frame.Number).SequenceEqual(Enumerable.Range(0, frames.Count)),
                "each frame has come once");
            Check.Equal(
                match.Players.Single(player => player.Player == ann.Id).Team == 0,
                players.One(() => ann.Lobby.Results).HasWon);
            Check.Equal(1, players.One(() => ann.Lobby.Ratings).Matches);
        }

        public static void A_room_leads_to_a_hosted_match_whose_players_reach_each_other()
        {
            using var players = new Players();
            var (ann, bob) = (players.Enter("Ann", withoutBody: true), players.Enter("Bob", withoutBody: true));
            bob.Lobby.Removed += bob.Log.Add;
            bob.Lobby.LineReceived += (from, text) => bob.Log.Add($"{from.Name}: {text}");
            var room = players.Await(ann.Lobby.MakeAsync("hosted tug", ann.Name, new RoomOptions { Password = "sesame", Tags = { "calm" } }));
            var listing =
                players.Await(bob.Lobby.ListAsync(new RoomFilter { Name = ann.Name, Tags = { "calm" } })).Rows.Single();
            Check.Equal((room, true), (listing.Room, listing.HasPassword));
            Check.Equal("wrong_password", players.Refusal(bob.Lobby.JoinAsync(room)));
            players.Until(() => ann.Lobby.Room != null, "Ann sees her room");
            players.Await(bob.Lobby.JoinAsync(ann.Lobby.Room!.Code, "sesame"));
            players.Await(ann.Lobby.KickAsync(bob.Id));
            Check.Equal("kicked", players.One(() => bob.Log));
            players.Await(ann.Lobby.InviteAsync(bob.Id));
            players.Await(bob.Lobby.JoinAsync(players.One(() => bob.Lobby.Invitations).Room));
            ann.Lobby.Say("ready?");
            players.Until(() => bob.Log.Contains($"{ann.Name}: ready?"), "Bob hears the room");
            players.Await(bob.Lobby.SetTeamAsync(1));
            players.Await(bob.Lobby.SetReadyAsync(true));
            players.Await(ann.Lobby.StartAsync());
            players.Until(() => ann.Lobby.Playing != null && bob.Lobby.Playing != null, "both play");

            using var host = Greeting(ann, 1);
            using var guest = Greeting(bob, 2);
            players.Until(
                () => ann.Log.Contains($"{bob.Id}:02") && bob.Log.Contains($"{ann.Id}:01"),
                "each has the other's message");
            ann.Log.Clear();
            players.Await(ann.Lobby.PassHostAsync(bob.Id));
            players.Until(() => guest.IsHost && ann.Log.Contains($"{bob.Id}:02"), "they have connected anew");
            players.Await(ann.Lobby.LeaveAsync());
            players.Until(() => ann.Log.Contains("closed") && bob.Log.Contains("closed"), "the match is over for both");
        }

        /// <summary>Sends that byte to each peer that connects.</summary>
        private static HostedMatch Greeting(Player player, byte greeting)
        {
            var hosted = new HostedMatch(player.Lobby, player.Lobby.Playing!);
            hosted.PeerConnected += peer => hosted.Send(new[] { greeting }, peer);
            hosted.MessageReceived += (from, data) => player.Log.Add($"{from}:{Vectors.Hex(data)}");
            hosted.Closed += () => player.Log.Add("closed");
            return hosted;
        }
    }
}
