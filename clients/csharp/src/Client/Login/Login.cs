using System;
using System.Threading;
using System.Threading.Tasks;

namespace Worldmesh
{
    /// <summary>A login server has refused, or has not answered. The message is for the player.</summary>
    public sealed class LoginException : Exception
    {
        public LoginException(string code, string message) : base(message) => Code = code;

        /// <summary>
        /// <c>network</c>, or one of the protocol's, such as <c>wrong_credentials</c>, <c>banned</c> or
        /// <c>outdated</c>.
        /// </summary>
        public string Code { get; }
    }

    /// <summary>
    /// A client of a login server. Its calls need no polling, and fail with a <see cref="LoginException"/>.
    /// </summary>
    public sealed class Login
    {
        /// <summary>For each call.</summary>
        public const int TimeoutSeconds = 15;
        public const int MaxAnswerBytes = 1 << 20;

        private readonly string _api;

        /// <param name="url">Such as <c>https://login.example.com</c>.</param>
        /// <param name="clientVersion">
        /// The game's version, which the server holds against <c>login.min_client_version</c>.
        /// </param>
        /// <param name="http">By default, the system's <c>HttpClient</c>.</param>
        public Login(string url, string? clientVersion = null, IHttp? http = null)
        {
            if (!Uri.TryCreate(url, UriKind.Absolute, out var parsed) || parsed.Scheme is not ("http" or "https"))
            {
                throw new ArgumentException(
                    $"a login server's URL starts with http:// or https://, and this is \"{url}\"", nameof(url));
            }
            _api = url.Trim().TrimEnd('/') + "/api/v1/";
            ClientVersion = clientVersion;
            Http = http ?? new SystemHttp();
        }

        internal string? ClientVersion { get; }
        internal IHttp Http { get; }

        /// <summary>Which ways in are open to this client.</summary>
        public async Task<WaysIn> WaysInAsync(CancellationToken cancellation = default) =>
            new(await CallAsync("GET", "options", Value.Nil, null, cancellation));

        /// <summary>Makes an account and signs in. A name that is taken fails as a wrong password does.</summary>
        public async Task<Account> RegisterAsync(string name, string password, CancellationToken cancellation = default)
        {
            await CallAsync("POST", "accounts", Value.Map(("name", name), ("password", password)), null, cancellation);
            return await PasswordAsync(name, password, cancellation);
        }

        public Task<Account> PasswordAsync(string name, string password, CancellationToken cancellation = default) =>
            SignInAsync(Value.Map(("name", name), ("password", password)), cancellation);

        /// <summary>
        /// A guest has one character of that name. Whoever gives the same name and secret is the same guest.
        /// </summary>
        public Task<Account> GuestAsync(string name, string secret = "", CancellationToken cancellation = default) =>
            SignInAsync(Value.Map(("guest", name), ("secret", secret)), cancellation);

        /// <summary>With a token from the studio's own accounts.</summary>
        public Task<Account> JwtAsync(string token, CancellationToken cancellation = default) =>
            SignInAsync(Value.Map(("jwt", token)), cancellation);

        internal async Task<Value> CallAsync(
            string method, string route, Value body, string? token, CancellationToken cancellation)
        {
            var (status, text) = await Http.SendAsync(
                method, new Uri(_api + route), body.IsNil ? null : body.ToString(), token, cancellation);
            if (status == 0) throw new LoginException("network", $"no answer from the login server: {text}");
            var answer = JsonReader.Read(text);
            if (status is >= 200 and < 300 && (status == 204 || !answer.IsNil)) return answer;
            if (answer["code"].Kind == ValueKind.Text)
            {
                throw new LoginException(answer["code"].AsText(), answer["error"].AsText());
            }
            throw new LoginException(
                "network", $"the answer from {_api}, with the status {status}, is not a login server's");
        }

        private async Task<Account> SignInAsync(Value credentials, CancellationToken cancellation) =>
            new(this, Account.TokenOf(await CallAsync("POST", "sessions", credentials, null, cancellation)));
    }
}
