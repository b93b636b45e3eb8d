using System;
using System.Collections.Generic;
using System.Linq;
using System.Threading;
using System.Threading.Tasks;

namespace Worldmesh.Tests
{
    /// <summary>A client on a clock and on gateways that a test controls.</summary>
    internal sealed class Rig : IDisposable
    {
        public Rig(Func<CancellationToken, Task<Invitation>>? reinvite = null, CancellationToken cancellation = default)
        {
            Client = new Client(new ClientOptions { Clock = () => Now, Dial = Dial, Reinvite = reinvite });
            Client.Interrupted += cause => Log.Add($"interrupted:{cause.Reason}");
            Client.Resumed += () => Log.Add("resumed");
            Client.Closed += reason => Log.Add($"closed:{(Failure = reason)?.Reason}");
            Entering = Client.ConnectAsync(
                new Invitation("ticket", new[] { "a:1", "b:1" }, isSecure: false), cancellation);
            Client.Poll();
        }

        public Client Client { get; }
        public Task Entering { get; }
        public TimeSpan Now { get; set; }
        public List<FakeGateway> Dialled { get; } = new();
        public FakeGateway Gateway => Dialled.Last();
        public List<string> Log { get; } = new();
        public ConnectionException? Failure { get; private set; }

        public static Rig InWorld(byte[]? schema = null, Func<CancellationToken, Task<Invitation>>? reinvite = null)
        {
            var rig = new Rig(reinvite);
            rig.Gateway.Admit(schema: schema);
            rig.Client.Poll();
            Check.Equal(TaskStatus.RanToCompletion, rig.Entering.Status);
            return rig;
        }

        /// <summary>One frame that takes so long.</summary>
        public void Frame(int ms = 10)
        {
            Now += TimeSpan.FromMilliseconds(ms);
            Client.Poll();
        }

        /// <summary>Short frames, for so long.</summary>
        public void Run(int ms)
        {
            for (int passed = 0; passed < ms; passed += 10) Frame();
        }

        /// <summary>Runs frames until the client dials again.</summary>
        public FakeGateway NextGateway()
        {
            var last = Gateway;
            for (int frame = 0; Gateway == last; frame++)
            {
                Check.That(frame < 1000, "the client dials again");
                Frame();
            }
            return Gateway;
        }

        public void Dispose() => Client.Dispose();

        private FakeGateway Dial(Uri url)
        {
            Dialled.Add(new FakeGateway(url.Authority));
            return Gateway;
        }
    }
}
