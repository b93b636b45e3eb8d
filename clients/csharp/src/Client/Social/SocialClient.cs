using System;
using System.Threading;
using System.Threading.Tasks;

namespace Worldmesh.Social
{
    /// <summary>
    /// One player's side of the social services. Make one for each client. A call fails with a
    /// <see cref="RequestException"/>, and <see cref="Session.RepeatAsync"/> repeats one whose outcome is unknown. Each
    /// service's properties make a new list.
    /// </summary>
    public sealed class SocialClient
    {
        private readonly Client _client;

        public SocialClient(Client client)
        {
            _client = client;
            Friends = new Friends(client);
            Parties = new Parties(client);
            Guilds = new Guilds(client);
            Mail = new Mail(client);
            Market = new Market(client);
            Leaderboards = new Leaderboards(client);
            client.WatchReady += record =>
            {
                if (record.Id == client.Me.Id) Ready?.Invoke();
            };
            client.WatchedRowChanged += change =>
            {
                if (change.Table == Tables.Invitation)
                {
                    Rows.Raise(InvitationChanged, change, row => new GroupInvitation(row));
                }
            };
        }

        /// <summary>
        /// All the player's contacts, invitations, letters and listings have come, and none of those has an event of
        /// its own. That is so after each login and resume, but not until the player has had one of them. The very
        /// first comes this way too.
        /// </summary>
        public event Action? Ready;

        public event Action<Change<GroupInvitation>>? InvitationChanged;

        public Friends Friends { get; }
        public Parties Parties { get; }
        public Guilds Guilds { get; }
        public Mail Mail { get; }
        public Market Market { get; }
        public Leaderboards Leaderboards { get; }

        /// <summary>
        /// Whispers to any player, and gives who that is. A refusal of the line comes as <see cref="Session.Refused"/>.
        /// </summary>
        public async Task<Person> WhisperAsync(Who who, string text, CancellationToken cancellation = default)
        {
            var person = await Friends.FindAsync(who, cancellation);
            if (_client.Say(Channel.Whisper(person.Id), text)) return person;
            throw new RequestException(RequestOutcome.Unavailable, "unavailable", "the client is not in the world");
        }
    }
}
