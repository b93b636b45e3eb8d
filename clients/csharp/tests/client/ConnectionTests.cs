using System;
using System.Linq;
using System.Threading;
using System.Threading.Tasks;

namespace Worldmesh.Tests
{
    internal static class ConnectionTests
    {
        private static readonly Point East = new(1, 0);

        public static void It_enters_by_the_next_gateway_if_one_is_full_or_silent()
        {
            foreach (bool isFull in new[] { true, false })
            {
                using var rig = new Rig();
                if (isFull) rig.Gateway.End(CloseReason.Full);
                rig.NextGateway().Admit();
                rig.Frame();
                Check.Equal((TaskStatus.RanToCompletion, "b:1"), (rig.Entering.Status, rig.Client.Gateway));
                Check.Items("Hello", rig.Gateway.Tags);
            }
        }

        public static void A_refusal_is_final_and_says_why()
        {
            using var rig = new Rig();
            rig.Gateway.End(CloseReason.Denied, "the world is closed for repairs");
            rig.Run(1000);
            var error = Check.Failed<ConnectionException>(rig.Entering);
            Check.Equal("the game has refused the login: the world is closed for repairs", error.Message);
            Check.Equal((CloseReason.Denied, 1), (error.Reason, rig.Dialled.Count));
        }

        public static void A_kick_and_an_unknown_code_end_the_login()
        {
            foreach (var (code, log) in new[] { (17, "closed:Kicked"), (77, "closed:Unknown"), (7, "closed:TooSlow") })
            {
                using var rig = Rig.InWorld(reinvite: _ => throw new InvalidOperationException());
                rig.Gateway.End((CloseReason)code);
                rig.Run(1000);
                Check.Items(log, rig.Log);
            }
        }

        public static void A_gateway_that_dies_after_its_welcome_is_left_by_the_pass()
        {
            using var rig = new Rig();
            rig.Gateway.Welcome();
            rig.Gateway.End();
            rig.NextGateway().Admit();
            rig.Frame();
            Check.Items("Resume", rig.Gateway.Tags);
            Check.Equal(TaskStatus.RanToCompletion, rig.Entering.Status);
        }

        public static void Entering_and_requests_are_cancelled_in_a_poll()
        {
            using var source = new CancellationTokenSource();
            using var entering = new Rig(cancellation: source.Token);
            using var rig = Rig.InWorld();
            var request = rig.Client.RequestAsync("Count", source.Token);
            source.Cancel();
            Check.That(!entering.Entering.IsCompleted && !request.IsCompleted, "nothing ends outside a poll");
            entering.Frame();
            rig.Frame();
            rig.Gateway.Answer(5, 1);
            rig.Frame();
            Check.That(
                entering.Entering.IsCanceled && request.IsCanceled && rig.Client.IsInWorld, "both are cancelled");
            Check.Equal(0, entering.Gateway.ClosedWith);
        }

        public static void A_resume_keeps_steps_and_reports_what_is_in_doubt()
        {
            using var rig = Rig.InWorld();
            var client = rig.Client;
            client.Refused += refusal => rig.Log.Add($"refused:{refusal.Number}:{refusal.Code}");
            client.Left += left => rig.Log.Add($"left:{left.Reason}");
            rig.Gateway.Enter(9);
            client.Step(East);
            client.Command("Nova");
            client.Step(East);
            client.WatchArea(3, new Area(default, new Point(1, 1)));
            client.Follow(new EntityId(99), 4);
            var lost = client.RequestAsync("Buy");
            rig.Gateway.Snapshot(lastInput: 1, x: 64);
            rig.Gateway.End();
            rig.NextGateway().End();
            var waiting = client.RequestAsync("Count");
            var doubt = Check.Failed<RequestException>(lost);
            var repeated = client.RepeatAsync(doubt);
            Check.That(!client.Step(East) && !client.Say(Channel.Nearby, "hi"), "nothing is sent meanwhile");
            rig.NextGateway().Admit(lastInput: 1);
            rig.Frame();

            Check.Equal(RequestOutcome.Unknown, doubt.Outcome);
            Check.Items("refused:2:unknown interrupted:Network left:Resumed resumed", rig.Log);
            Check.Items("a:1 a:1 b:1", rig.Dialled.Select(gateway => gateway.Address));
            Check.Items("2:Nothing 3:Step", rig.Gateway.Inputs);
            Check.Items("Resume Relay Watch Request RepeatedRequest", rig.Gateway.Tags);
            Check.Contains("0470617373" + "01" + "01", Vectors.Hex(rig.Gateway.Messages[0]));
            rig.Gateway.Answer(5, "counted");
            rig.Gateway.Answer(5, "bought");
            rig.Frame();
            Check.Items("counted bought", new[] { Check.Result(waiting).AsText(), Check.Result(repeated).AsText() });
        }

        public static void A_silent_gateway_is_left_after_two_seconds_and_all_after_thirty()
        {
            using var rig = Rig.InWorld();
            rig.Run(1900);
            Check.Items("", rig.Log);
            rig.Run(200);
            var request = rig.Client.RequestAsync("Count");
            rig.Run(29_000);
            Check.Items("interrupted:Network", rig.Log);
            rig.Run(5000);
            Check.Items("interrupted:Network closed:Network", rig.Log);
            Check.Equal(RequestOutcome.Unavailable, Check.Failed<RequestException>(request).Outcome);
            Check.That(rig.Dialled.All(gateway => gateway.ClosedWith != null), "each transport is freed");
        }

        public static void A_move_waits_until_nothing_would_be_lost()
        {
            using var rig = Rig.InWorld();
            var first = rig.Gateway;
            rig.Client.Step(East);
            rig.Client.Follow(new EntityId(99));
            var request = rig.Client.RequestAsync("Count");
            first.AskToMove("c:1");
            first.Snapshot(lastInput: 1, x: 64);
            first.Answer(5, 1);
            first.Change(32, FakeGateway.Write().U64(99).U8(0));
            rig.Frame();
            Check.That(
                first.ClosedWith == null && !rig.Client.Step(East),
                "it waits for the second Following, and adds no input");
            first.Change(32, FakeGateway.Write().U64(99).U8(0));
            rig.NextGateway().Admit(lastInput: 1);
            rig.Frame();
            Check.Equal((1, "c:1", 1), (first.ClosedWith, rig.Client.Gateway, Check.Result(request).AsInt32()));
            Check.Items("interrupted:Stopping resumed", rig.Log);
        }

        public static void A_frame_of_five_seconds_blames_no_gateway_and_floods_none()
        {
            using var rig = Rig.InWorld();
            rig.Frame(5000);
            for (int tick = 0; tick < 100; tick++) rig.Gateway.Snapshot();
            rig.Gateway.Datagrams.Clear();
            rig.Frame(5000);
            Check.Items("", rig.Log);
            Check.Equal((1, rig.Gateway.Tick), (rig.Gateway.Datagrams.Count, rig.Client.Tick));
            Check.Near(rig.Gateway.Tick - 2, rig.Client.DrawnTick);
        }

        public static void A_client_that_was_dropped_in_the_background_resumes()
        {
            foreach (var reason in new[] { CloseReason.Network, CloseReason.TooSlow })
            {
                using var rig = Rig.InWorld();
                rig.Gateway.End(reason);
                rig.Frame(12_000);
                // The time for resuming does not run out in the background either.
                rig.NextGateway().End();
                rig.Frame(60_000);
                rig.NextGateway().Admit();
                rig.Frame();
                Check.Items($"interrupted:{reason} resumed", rig.Log);
            }
        }

        public static void A_login_that_has_lapsed_begins_again_with_a_new_invitation()
        {
            using var rig = Rig.InWorld(
                reinvite: _ => Task.FromResult(new Invitation("again", new[] { "d:1" }, isSecure: false)));
            rig.Client.Corrected += correction => rig.Log.Add($"corrected:{correction.IsTeleport}");
            rig.Client.Step(East);
            rig.Gateway.End();
            rig.NextGateway().End(CloseReason.Lapsed);
            rig.NextGateway().Admit();
            rig.Frame();
            rig.Client.Step(East);
            Check.Items("interrupted:Network corrected:True resumed", rig.Log);
            Check.Items(
                "d:1 Hello 1:Step",
                rig.Gateway.Tags.Select(tag => $"{rig.Gateway.Address} {tag}").Concat(rig.Gateway.Inputs));
        }

        public static void A_lapsed_login_that_cannot_begin_again_says_why()
        {
            using var plain = Rig.InWorld();
            using var banned = Rig.InWorld(reinvite: _ => throw new LoginException("banned", "for a week"));
            foreach (var rig in new[] { plain, banned })
            {
                rig.Gateway.End();
                rig.NextGateway().End(CloseReason.Lapsed);
                rig.Run(100);
            }
            Check.Equal(
                (CloseReason.Lapsed, "the account is banned: for a week"),
                (plain.Failure?.Reason, banned.Failure?.Message));
        }

        public static void A_handler_that_throws_loses_no_other_event()
        {
            using var rig = Rig.InWorld();
            rig.Client.Entered += body =>
            {
                rig.Log.Add(body.Id.ToString());
                if (body.Id.Number == 8) throw new FormatException();
            };
            rig.Gateway.Enter(8);
            rig.Gateway.Enter(9);
            Check.Throws<FormatException>(() => rig.Frame());
            rig.Frame();
            Check.Items("8 9", rig.Log);
        }

        public static void Calls_beyond_a_limit_are_turned_down_with_the_cause()
        {
            using var rig = Rig.InWorld();
            var client = rig.Client;
            Check.Contains(
                "at most 1000 bytes",
                Check.Throws<ArgumentException>(() => client.Command(new string('x', 998))).Message);
            Check.Contains(
                "512 bytes",
                Check.Throws<ArgumentException>(() => client.Say(Channel.World, new string('é', 257))).Message);
            Check.Contains("64 bytes", Check.Throws<ArgumentException>(() => client.JoinChannel("")).Message);
            Check.Contains(
                "finite", Check.Throws<ArgumentException>(() => client.Step(new Point(double.NaN, 0))).Message);
            Check.Contains(
                "finite",
                Check.Throws<ArgumentException>(() => client.Step(East, aim: new Aim(0, double.PositiveInfinity))).Message);
            Check.Equal(64, Enumerable.Range(0, 70).Count(_ => client.Step(East, aim: new Aim(1))));
            Check.That(rig.Gateway.Datagrams.Last().Length <= 1100, "all the pending inputs fit a datagram");
            var requests = Enumerable.Range(0, 65).Select(_ => client.RequestAsync("Count")).ToList();
            Check.Contains("64 requests", Check.Failed<RequestException>(requests[64]).Message);
            client.Dispose();
            Check.Equal(RequestOutcome.Unknown, Check.Failed<RequestException>(requests[0]).Outcome);
            Check.Items("closed:", rig.Log);
        }
    }
}
