using System;
using System.Collections.Generic;
using System.Threading;
using System.Threading.Tasks;

namespace Worldmesh.Tests
{
    internal static class LoginTests
    {
        private const string Waiting = "{'position':2,'wait_seconds':null,'retry_ms':300}";

        public static void A_place_in_the_queue_outlasts_a_failure()
        {
            var http = new ScriptedHttp(
                (202, Waiting),
                (0, "refused"),
                (202, "{'position':1,'wait_seconds':4,'retry_ms':999999}"),
                (200, "{'ticket':'t','gateways':['[::1]:7'],'pins':[]}"));
            var account = new Account(new Login("http://login.test/", "1.4.0", http), "token").InRealm("Süd & West");
            var invitation = Check.Result(account.EnterAsync(new EntityId(2), onQueue: place => http.Log.Add($"{place.Position}:{place.WaitSeconds}")));
            Check.Items("2: 300 1000 1:4 15000", http.Log);
            Check.Equal(
                "POST http://login.test/api/v1/characters/2/enter?realm=S%C3%BCd%20%26%20West {\"client_version\":\"1.4.0\",\"without_body\":false} token",
                http.Last);
            Check.Equal(("[::1]:7", true), (invitation.Gateways[0], invitation.IsSecure));
        }

        public static void Each_failure_has_a_code_and_a_message()
        {
            static string Failure(params (int, string)[] answers)
            {
                var error = Check.Failed<LoginException>(
                    new Account(new Login("http://login.test", http: new ScriptedHttp(answers)), "").EnterAsync(default));
                return $"{error.Code}: {error.Message}";
            }
            Check.Equal("banned: for a week", Failure((202, Waiting), (403, "{'code':'banned','error':'for a week'}")));
            Check.Equal("network: no answer from the login server: refused", Failure((0, "refused")));
            Check.Contains("with the status 502, is not a login server's", Failure((502, "<html>")));
            Check.Contains("no valid ticket", Failure((200, "{}")));
            Check.Contains(
                "starts with http://", Check.Throws<ArgumentException>(() => _ = new Login("login.test:80")).Message);
        }

        public static void Cancelling_leaves_the_queue()
        {
            using var source = new CancellationTokenSource();
            var account = new Account(new Login("http://login.test", http: new ScriptedHttp((202, Waiting))), "");
            Check.That(
                account.EnterAsync(default, onQueue: _ => source.Cancel(), cancellation: source.Token).IsCanceled,
                "it is cancelled");
        }

        private sealed class ScriptedHttp : IHttp
        {
            private readonly Queue<(int, string)> _answers;

            public ScriptedHttp(params (int, string)[] answers) => _answers = new(answers);

            public List<string> Log { get; } = new();
            public string Last { get; private set; } = "";

            public Task<(int Status, string Body)> SendAsync(
                string method, Uri url, string? json, string? token, CancellationToken cancellation)
            {
                Last = $"{method} {url.AbsoluteUri} {json} {token}";
                var (status, body) = _answers.Dequeue();
                return Task.FromResult((status, body.Replace('\'', '"')));
            }

            public Task DelayAsync(TimeSpan delay, CancellationToken cancellation)
            {
                cancellation.ThrowIfCancellationRequested();
                Log.Add($"{delay.TotalMilliseconds}");
                return Task.CompletedTask;
            }
        }
    }
}
