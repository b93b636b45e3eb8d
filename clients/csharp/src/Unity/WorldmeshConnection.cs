using System;
using System.Threading;
using System.Threading.Tasks;
using UnityEngine;

namespace Worldmesh.Unity
{
    /// <summary>
    /// Holds a <see cref="Worldmesh.Client"/>, and polls it before other scripts update. Destroying it logs the player
    /// out.
    /// </summary>
    [DefaultExecutionOrder(-100)]
    public sealed class WorldmeshConnection : MonoBehaviour
    {
        [Tooltip("The login server's URL, which `worldmesh up` prints.")]
        public string loginUrl = "";
        [Tooltip("If this is not empty, the connection enters as that guest when it starts.")]
        public string guestName = "";
        [Tooltip("How the world's x, y and height lie in Unity.")]
        public Axes axes;

        private CancellationTokenSource? _entering;

        /// <summary>A new client is about to enter. Listen to its events here, so as to miss none.</summary>
        public event Action<Client>? ClientCreated;

        /// <summary>The world is full, and the player waits in the queue.</summary>
        public event Action<QueuePlace>? Queued;

        /// <summary>Null before the first login. After a login has ended, it is that login's, and closed.</summary>
        public Client? Client { get; private set; }

        private static bool IsInBrowser => Application.platform == RuntimePlatform.WebGLPlayer;

        /// <summary>
        /// A client of the login server that works on this platform, and gives it the application's version.
        /// </summary>
        public Login CreateLogin() => new(loginUrl, Application.version, IsInBrowser ? new UnityHttp() : null);

        /// <summary>Signs in as a guest, and enters with the guest's one character.</summary>
        public Task<Client> ConnectAsGuestAsync(string guest, string secret = "")
        {
            var cancellation = BeginEntering();
            return SignInAsync();

            async Task<Client> SignInAsync()
            {
                var account = await CreateLogin().GuestAsync(guest, secret, cancellation);
                var characters = await account.CharactersAsync(cancellation);
                var character = characters.Count > 0
                    ? characters[0]
                    : await account.CreateCharacterAsync(guest, cancellation);
                return await EnterAsync(account, character.Id, false, cancellation);
            }
        }

        /// <summary>
        /// Enters with that character, in place of any earlier login. If the application is away for too long, it logs
        /// in again by itself.
        /// </summary>
        public Task<Client> ConnectAsync(Account account, EntityId character, bool withoutBody = false) =>
            EnterAsync(account, character, withoutBody, BeginEntering());

        /// <summary>Logs out, or leaves the queue.</summary>
        public void Disconnect()
        {
            _entering?.Cancel();
            _entering = null;
            Client?.Dispose();
        }

        private async void Start()
        {
            try
            {
                if (guestName.Length > 0) await ConnectAsGuestAsync(guestName);
            }
            catch (OperationCanceledException)
            {
            }
            catch (Exception error) when (error is ArgumentException or LoginException or ConnectionException)
            {
                Debug.LogError($"Worldmesh cannot enter: {error.Message}", this);
            }
        }

        private void Update() => Client?.Poll();

        private void OnDestroy() => Disconnect();

        private CancellationToken BeginEntering()
        {
            Disconnect();
            _entering = new CancellationTokenSource();
            return _entering.Token;
        }

        private async Task<Client> EnterAsync(
            Account account, EntityId character, bool withoutBody, CancellationToken cancellation)
        {
            var invitation = await InviteAsync(cancellation);
            cancellation.ThrowIfCancellationRequested();
            var options = new ClientOptions { Reinvite = InviteAsync };
#if UNITY_WEBGL
            if (IsInBrowser) options.Dial = url => new BrowserTransport(url);
#endif
            var client = new Client(options);
            Client = client;
            ClientCreated?.Invoke(client);
            await client.ConnectAsync(invitation, cancellation);
            return client;

            Task<Invitation> InviteAsync(CancellationToken inviting) =>
                account.EnterAsync(character, withoutBody, place => Queued?.Invoke(place), inviting);
        }
    }
}
