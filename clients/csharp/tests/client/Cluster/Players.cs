using System;
using System.Collections.Generic;
using System.Diagnostics;
using System.Linq;
using System.Threading;
using System.Threading.Tasks;
using Worldmesh.Game;
using Worldmesh.Lobby;
using Worldmesh.Social;

namespace Worldmesh.Tests.Cluster
{
    internal sealed class Player
    {
        public Player(string name, Account account, ClientOptions options)
        {
            (Name, Account) = (name, account);
            Client = new Client(options);
            Game = new GameClient(Client);
            Social = new SocialClient(Client);
            Lobby = new LobbyClient(Client);
            Client.Interrupted += _ => Log.Add("interrupted");
            Client.Resumed += () => Log.Add("resumed");
        }

        public string Name { get; }
        public Account Account { get; }
        public Client Client { get; }
        public GameClient Game { get; }
        public SocialClient Social { get; }
        public LobbyClient Lobby { get; }
        public List<string> Log { get; } = new();
        public EntityId Id => Client.Me.Id;
    }

    /// <summary>
    /// One test's players in the example game's cluster, whose cluster.json is the text of CLUSTER_JSON. It polls them
    /// while the test waits.
    /// </summary>
    internal sealed class Players : IDisposable
    {
        private static readonly Value Addresses = JsonReader.Read(
            Environment.GetEnvironmentVariable("CLUSTER_JSON") ?? "");

        private readonly List<Player> _all = new();

        public static string LoginUrl => Addresses["login"].AsText();
        public static Login Login => new(LoginUrl);

        public static string Unique(string name) => name + Guid.NewGuid().ToString("N").Substring(0, 8);

        public Player Enter(string name, bool withoutBody = false, Func<Uri, ITransport>? dial = null)
        {
            name = Unique(name);
            var account = Await(Login.RegisterAsync(name, "correct horse"));
            var character = Await(account.CreateCharacterAsync(name));
            var options = new ClientOptions { Reinvite = cancellation => account.EnterAsync(character.Id, withoutBody, cancellation: cancellation) };
            options.Dial = dial ?? options.Dial;
            var player = new Player(name, account, options);
            _all.Add(player);
            Await(player.Client.ConnectAsync(Await(options.Reinvite(default))));
            return player;
        }

        /// <summary>Calls the admin API.</summary>
        public Value Admin(string method, string route, string? json = null)
        {
            var url = new Uri($"{Addresses["admin"].AsText()}/api/v1/{route}");
            var (status, body) = Await(
                new SystemHttp().SendAsync(method, url, json, Addresses["admin_token"].AsText(), default));
            Check.That(status is >= 200 and < 300, $"{route} succeeds, though it gave {status} {body}");
            return JsonReader.Read(body);
        }

        public void Until(Func<bool> holds, string what)
        {
            for (var clock = Stopwatch.StartNew(); !holds(); Thread.Sleep(4))
            {
                if (clock.Elapsed.TotalSeconds > 40) throw new TimeoutException($"waited in vain until {what}");
                foreach (var player in _all) player.Client.Poll();
            }
        }

        /// <summary>Waits until the list has an item, and checks that it has only that.</summary>
        public T One<T>(Func<IEnumerable<T>> items)
        {
            Until(() => items().Any(), $"there is a {typeof(T).Name}");
            return items().Single();
        }

        public void Await(Task task)
        {
            Until(() => task.IsCompleted, "a task has ended");
            task.GetAwaiter().GetResult();
        }

        public T Await<T>(Task<T> task)
        {
            Await((Task)task);
            return task.Result;
        }

        /// <summary>Gives the code with which the game refuses that.</summary>
        public string Refusal(Task request) => Check.Throws<RequestException>(() => Await(request)).Code;

        /// <summary>
        /// Walks in a circle until the body has applied so many more steps, and checks that it has moved.
        /// </summary>
        public void Walk(Player player, int steps = 10)
        {
            var (walker, clock, from) = (new Walker(player.Client), Stopwatch.StartNew(), player.Client.Me.Position);
            long goal = player.Client.Me.LastInput + steps;
            double before = 0;
            Until(
                () =>
                {
                    double now = clock.Elapsed.TotalSeconds;
                    walker.Advance(now - before, new Point(Math.Cos(now), Math.Sin(now)));
                    before = now;
                    return player.Client.Me.LastInput >= goal && (player.Client.Me.Position - from).Ground.Length > 0.5;
                },
                "the player has walked");
        }

        public void Dispose()
        {
            foreach (var player in _all) player.Client.Dispose();
        }
    }
}
