using System;
using System.Collections.Concurrent;
using System.Collections.Generic;
using System.Linq;
using System.Threading;
using System.Threading.Tasks;
using UnityEngine;
using Worldmesh.Game;
using Worldmesh.Game.Records;
using Worldmesh.Unity;

namespace Worldmesh.Tests.Cluster
{
    internal static class PlayTests
    {
        public static void An_account_has_realms_characters_and_a_password()
        {
            using var players = new Players();
            string name = Players.Unique("\"Zoë\\");
            Check.That(
                players.Await(Players.Login.WaysInAsync()) is { Guests: true, Registration: true, Home: null },
                "guests may enter");
            var account = players.Await(Players.Login.RegisterAsync(name, "correct horse"));
            var realm = account.InRealm(players.Await(account.RealmsAsync()).Single(listed => listed.IsUp).Name);
            var character = players.Await(realm.CreateCharacterAsync(name));
            players.Await(account.ChangePasswordAsync("correct horse", "battery staple"));
            Check.Equal(name, players.Await(realm.RealmsAsync())[0].Characters.Single().Name);
            players.Await(realm.DeleteCharacterAsync(character.Id));
            Check.Equal(0, players.Await(realm.CharactersAsync()).Count);
            players.Await(account.SignOutAsync());
            players.Await(account.SignOutAsync());
            Check.Equal(
                "signed_out", Check.Throws<LoginException>(() => players.Await(account.CharactersAsync())).Code);
            Check.Equal(
                "wrong_credentials",
                Check.Throws<LoginException>(() => players.Await(Players.Login.PasswordAsync(name, "correct horse"))).Code);
        }

        public static void Generated_types_carry_commands_requests_events_and_watched_records()
        {
            using var players = new Players();
            var ann = players.Enter("Ann");
            ann.Game.Happened += (happened, from) => ann.Log.Add($"{happened.GetType().Name}:{from.Source}");
            ann.Client.Refused += refusal => ann.Log.Add($"refused:{refusal.Number}");
            ann.Game.Command(new Command.Nova());
            long? grab = ann.Game.Command(new Command.Grab(new EntityId(ulong.MaxValue)));
            players.Until(
                () => ann.Log.Contains($"Nova:{ann.Id}") && ann.Log.Contains($"refused:{grab}"),
                "one is carried out, and one refused");
            Check.Equal(ann.Name, PlayerBody.Of(ann.Client.Me)?.Name);

            players.Await(ann.Game.RequestAsync(new PurseCommand.BuyPotion()));
            Check.Equal(Ware.Potion, players.One(() => ann.Game.Record.Items).Ware);
            Check.Equal(ann.Game.Record.Gold, players.Await(ann.Game.RequestAsync(new PurseCommand.Count()))?.Gold);
            Check.Equal("unreadable", players.Refusal(ann.Client.RequestAsync(Value.List(1, 2))));

            players.Await(ann.Game.RequestRegistryAsync(new RegistryCommand.Found(Players.Unique("Owls"))));
            var club = players.One(
                () => ann.Client.Watched.Where(record => record.IsReady && record.Kind == ClubRecord.KindName));
            players.Await(ann.Game.RequestClubAsync(club.Id, new ClubCommand.Give(3)));
            players.Until(
                () => MemberRow.Of(club).Single().Given == 3 && ClubRecord.Of(club)?.Gold >= 3,
                "the club has the gold");
            Check.That(ann.Client.RoundTrip != null && Math.Abs(ann.Client.Tick - ann.Client.ClusterTick ?? 99) < 60, "the cluster's time is known");
        }

        public static void A_kick_says_why()
        {
            using var players = new Players();
            var ann = players.Enter("Ann");
            ann.Client.Closed += reason => ann.Log.Add($"{reason?.Reason}: {reason?.Message}");
            players.Admin("POST", $"players/{ann.Id}/kick", "{\"reason\": \"be nice\"}");
            Check.Equal("Kicked: an operator has removed the player: be nice", players.One(() => ann.Log));
        }

        public static void Play_goes_on_after_a_frame_of_five_seconds_and_after_a_long_time_in_the_background()
        {
            using var players = new Players();
            WebSocketTransport? socket = null;
            var slow = players.Enter("Slow");
            var away = players.Enter("Away", dial: url => socket = new WebSocketTransport(url));
            players.Walk(slow);
            players.Walk(away);
            uint inputs = away.Client.Me.LastInput;

            // A phone takes the socket of an application in the background. This cluster's bodies wait for less than this frame takes.
            socket!.TearDown();
            Thread.Sleep(5000);
            players.Until(() => away.Log.Contains("resumed"), "the one who was away is back");
            Check.That(away.Client.Me.LastInput < inputs, "that is a new login");
            players.Walk(slow);
            players.Walk(away);
            Check.Equal(ClientState.Connected, slow.Client.State);
        }

        public static void A_draining_gateway_is_left_with_nothing_in_doubt()
        {
            using var players = new Players();
            var ann = players.Enter("Ann");
            var gateway = players.Admin("GET", "processes").Items.Single(
                process => process["client_address"] == ann.Client.Gateway && process["state"] == "up");
            var requests = new List<Task>();
            players.Admin("POST", $"processes/{gateway["id"]}/drain", "{}");
            players.Until(
                () =>
                {
                    if (requests.TrueForAll(request => request.IsCompleted))
                    {
                        requests.Add(ann.Game.RequestAsync(new PurseCommand.Count()));
                    }
                    return ann.Log.Contains("resumed");
                },
                "Ann has moved");
            players.Await(Task.WhenAll(requests));
            players.Walk(ann);
            Check.That(gateway["client_address"] != ann.Client.Gateway, "she is at another gateway");
        }

        public static void Sending_and_polling_on_a_real_socket_allocate_nothing()
        {
            using var players = new Players();
            var client = players.Enter("Ann").Client;
            // Bodies that enter and events do allocate, so only the other frames count.
            int quietTicks = 0;
            players.Until(
                () =>
                {
                    long tick = client.Tick;
                    Thread.Sleep(50);
                    long bytes = AllocationTests.BytesAllocatedBy(() =>
                    {
                        client.Poll();
                        client.Step(default, aim: new Aim(tick));
                    });
                    quietTicks = bytes == 0 ? quietTicks + (int)(client.Tick - tick) : 0;
                    return quietTicks >= 5;
                },
                "five ticks in a row have allocated nothing");
        }

        public static void The_Unity_sample_walks_among_other_bodies()
        {
            using var players = new Players();
            using var frames = new FrameContext();
            var sample =
                new WorldmeshSamples.WalkAmongBots { loginUrl = Players.LoginUrl, guestName = Players.Unique("Unity") };
            Scene.Load(sample);
            var connection = sample.GetComponent<WorldmeshConnection>();
            var player = Scene.Components.OfType<PredictedPlayer>().Single(found => found.connection == connection);
            players.Until(
                () => frames.Run() && connection.Client?.IsInWorld == true && Scene.Components.OfType<BodyView>().Any(),
                "a body is shown");
            var client = connection.Client!;
            foreach (var view in Scene.Components.OfType<BodyView>())
            {
                Check.Near(-view.Body!.Drawn.Position.Y, view.transform.position.z, 0.01);
                Check.Equal(view.Body.Kind == "player" ? "Capsule(Clone)" : "Cube(Clone)", view.gameObject.name);
            }

            // Towards the middle of the world, where there is room.
            double from = client.Me.Position.Y;
            int north = from > (client.Space.Bounds.Min.Y + client.Space.Bounds.Max.Y) / 2 ? 1 : -1;
            Scene.Axes["Vertical"] = north;
            players.Until(
                () => frames.Run() && (from - client.Me.Position.Y) * north > 2,
                "the server has moved the player along Unity's z");
            Check.Near(-client.Predicted.Y, player.transform.position.z, 2);
            UnityEngine.Object.Destroy(sample.gameObject);
            Check.That(
                client.State == ClientState.Closed && !Scene.Components.OfType<BodyView>().Any(),
                "it logs out, and leaves no body behind");
        }

        /// <summary>Runs what follows an <c>await</c> in the next frame, as Unity does.</summary>
        private sealed class FrameContext : SynchronizationContext, IDisposable
        {
            private readonly ConcurrentQueue<Action> _posted = new();

            public FrameContext() => SetSynchronizationContext(this);

            public override void Post(SendOrPostCallback d, object? state) => _posted.Enqueue(() => d(state));

            public bool Run()
            {
                while (_posted.TryDequeue(out var call)) call();
                Scene.RunFrame(0.005f);
                return true;
            }

            public void Dispose() => SetSynchronizationContext(null);
        }
    }
}
