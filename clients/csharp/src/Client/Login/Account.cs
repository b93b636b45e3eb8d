using System;
using System.Collections.Generic;
using System.Threading;
using System.Threading.Tasks;

namespace Worldmesh
{
    /// <summary>An account that has signed in.</summary>
    public sealed class Account
    {
        /// <summary>A place in the queue outlasts so many failures in a row.</summary>
        private const int MaxFailuresInQueue = 15;
        private const int RetryMs = 1000;
        private const int MinRetryMs = 50;
        /// <summary>An account that does not ask for 20 s loses its place.</summary>
        private const int MaxRetryMs = 15_000;

        private readonly Login _login;
        /// <summary>
        /// The one that holds the token for all that <see cref="InRealm"/> makes, since a new password replaces it for
        /// all.
        /// </summary>
        private readonly Account _home;
        private readonly string _realmQuery = "";
        private string _token = "";

        /// <summary>Makes an account again from its <see cref="Token"/>.</summary>
        public Account(Login login, string token)
        {
            _login = login;
            _home = this;
            _token = token;
        }

        private Account(Account home, string realm)
        {
            _login = home._login;
            _home = home;
            _realmQuery = "?realm=" + Uri.EscapeDataString(realm);
        }

        /// <summary>Keep it as secret as a password.</summary>
        public string Token => _home._token;

        /// <summary>
        /// The same account, whose calls about characters, and whose <see cref="EnterAsync"/>, are for that realm.
        /// </summary>
        public Account InRealm(string name) => new(_home, name);

        /// <summary>The login server's own realm comes first. A game with one cluster has only that.</summary>
        public async Task<IReadOnlyList<Realm>> RealmsAsync(CancellationToken cancellation = default) =>
            (await CallAsync("GET", "realms", Value.Nil, cancellation)).AsList(realm => new Realm(realm));

        /// <summary>The oldest first.</summary>
        public async Task<IReadOnlyList<Character>> CharactersAsync(CancellationToken cancellation = default) =>
            (await CallAsync("GET", "characters" + _realmQuery, Value.Nil, cancellation)).AsList(
                character => new Character(character));

        public async Task<Character> CreateCharacterAsync(string name, CancellationToken cancellation = default) =>
            new(await CallAsync("POST", "characters" + _realmQuery, Value.Map(("name", name)), cancellation));

        /// <summary>It cannot be undone.</summary>
        public Task DeleteCharacterAsync(EntityId character, CancellationToken cancellation = default) =>
            CallAsync("DELETE", $"characters/{character}{_realmQuery}", Value.Nil, cancellation);

        /// <summary>It signs the account out everywhere else.</summary>
        public async Task ChangePasswordAsync(
            string password, string newPassword, CancellationToken cancellation = default)
        {
            var change = Value.Map(("password", password), ("new_password", newPassword));
            _home._token = TokenOf(await CallAsync("PUT", "password", change, cancellation));
        }

        /// <summary>
        /// Ends this session on the server, and no other of the account's. It also succeeds if the session was over
        /// already.
        /// </summary>
        public async Task SignOutAsync(CancellationToken cancellation = default)
        {
            try
            {
                await CallAsync("DELETE", "sessions", Value.Nil, cancellation);
            }
            catch (LoginException error) when (error.Code == "signed_out")
            {
            }
        }

        /// <summary>Asks for a ticket for that character, and waits while the world is full.</summary>
        /// <param name="character">One of the account's.</param>
        /// <param name="withoutBody">
        /// Enters with only the record, the chat and the services, as for a lobby or a companion app.
        /// </param>
        /// <param name="onQueue">Is called each time that the server has been asked, while the world is full.</param>
        /// <param name="cancellation">Leaves the queue.</param>
        public async Task<Invitation> EnterAsync(
            EntityId character,
            bool withoutBody = false,
            Action<QueuePlace>? onQueue = null,
            CancellationToken cancellation = default)
        {
            (Value, Value) manner = ("without_body", withoutBody);
            // The server takes no null for a version.
            var body = _login.ClientVersion is { } version
                ? Value.Map(("client_version", version), manner)
                : Value.Map(manner);
            int failuresLeft = 0;
            while (true)
            {
                int waitMs = RetryMs;
                try
                {
                    var answer = await CallAsync(
                        "POST", $"characters/{character}/enter{_realmQuery}", body, cancellation);
                    if (answer["position"].IsNil) return Invitation.Read(answer);
                    failuresLeft = MaxFailuresInQueue;
                    waitMs = Math.Clamp(answer["retry_ms"].AsInt32(), MinRetryMs, MaxRetryMs);
                    onQueue?.Invoke(new QueuePlace(answer));
                }
                catch (LoginException error)
                    when (failuresLeft > 0 && error.Code is "network" or "unavailable" or "too_frequent")
                {
                    failuresLeft--;
                }
                await _login.Http.DelayAsync(TimeSpan.FromMilliseconds(waitMs), cancellation);
            }
        }

        internal static string TokenOf(Value session) =>
            session["token"].OrNull()?.AsText() ?? throw new LoginException(
                "network", "the login server's answer has no token");

        private Task<Value> CallAsync(string method, string route, Value body, CancellationToken cancellation) =>
            _login.CallAsync(method, route, body, Token, cancellation);
    }
}
