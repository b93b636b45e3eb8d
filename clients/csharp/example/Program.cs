// Walks in the example game as a guest for ten seconds, and asks for the player's gold. It exits with 0 if the server has
// moved the player, and has shown them another body. `worldmesh bindings --lang csharp` has written the folder Generated.

using System;
using System.Diagnostics;
using System.Threading;
using System.Threading.Tasks;
using Worldmesh;
using Worldmesh.Game;

const double WalkSeconds = 10;

if (args.Length != 1)
{
    Console.Error.WriteLine("usage: dotnet run --project clients/csharp/example -- LOGIN_URL");
    return 2;
}

try
{
    return await PlayAsync(new Login(args[0]));
}
catch (Exception error) when (error is ArgumentException or LoginException or ConnectionException or RequestException)
{
    Console.Error.WriteLine($"error: {error.Message}");
    return 1;
}

static async Task<int> PlayAsync(Login login)
{
    var account = await login.GuestAsync("Sharp", secret: Guid.NewGuid().ToString());
    var character = (await account.CharactersAsync())[0];
    var invitation = await account.EnterAsync(
        character.Id, onQueue: place => Console.WriteLine($"number {place.Position} in the queue"));

    using var client = new Client();
    var game = new GameClient(client);
    int bodiesSeen = 0;
    client.Entered += body =>
    {
        var health = MonsterBody.Of(body)?.Health ?? PlayerBody.Of(body)?.Health;
        if (bodiesSeen++ == 0) Console.WriteLine($"saw a {body.Kind} at {body.Position}, with {health ?? 0} health");
    };
    client.Interrupted += cause => Console.WriteLine($"interrupted: {cause.Message}");
    client.Resumed += () => Console.WriteLine($"resumed at {client.Gateway}");
    client.PollUntil(client.ConnectAsync(invitation));
    Console.WriteLine($"entered at {client.Gateway}");

    double walked = Walk(client);
    Console.WriteLine($"walked {walked:F1} units, and saw {bodiesSeen} bodies");
    var balance = client.PollUntil(game.RequestAsync(new PurseCommand.Count()));
    Console.WriteLine($"{PlayerBody.Of(client.Me)?.Name} has {balance?.Gold} gold");

    if (walked >= 1 && bodiesSeen > 0) return 0;
    Console.Error.WriteLine(walked < 1 ? "error: the player has not moved" : "error: no other body has come into view");
    return 1;
}

// Walks in a circle, and gives how far the server has moved the body.
static double Walk(Client client)
{
    ConnectionException? failure = null;
    client.Closed += reason => failure = reason;
    var walker = new Walker(client);
    var clock = Stopwatch.StartNew();
    double walked = 0;
    for (double before = 0; before < WalkSeconds; Thread.Sleep(15))
    {
        var from = client.Me.Position;
        client.Poll();
        if (failure != null) throw failure;
        walked += (client.Me.Position - from).Ground.Length;

        double now = clock.Elapsed.TotalSeconds;
        walker.Advance(now - before, new Point(Math.Cos(now), Math.Sin(now)));
        before = now;
    }
    return walked;
}
