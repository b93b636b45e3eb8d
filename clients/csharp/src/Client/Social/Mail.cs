using System;
using System.Collections.Generic;
using System.Linq;
using System.Threading;
using System.Threading.Tasks;

namespace Worldmesh.Social
{
    public sealed class Mail
    {
        /// <summary>
        /// A letter to all is fetched at a random time within this, so that a whole world does not ask at once.
        /// </summary>
        private const int CheckSpreadMs = 5000;

        private readonly Client _client;
        private readonly Service _service;
        private readonly Random _random = new();
        private bool _isCheckDue;

        internal Mail(Client client)
        {
            _client = client;
            _service = new Service(client, "mail");
            client.LineReceived += line =>
            {
                if (line.From == Announcer) CheckSoon();
            };
            client.WatchedRowChanged += change =>
            {
                if (change.Table == Tables.Letter) Rows.Raise(LetterChanged, change, row => new Letter(row));
            };
        }

        public event Action<Change<Letter>>? LetterChanged;

        /// <summary>Whether the game has this service on.</summary>
        public bool IsOn => _service.Record != null;
        /// <summary>The newest first.</summary>
        public IReadOnlyList<Letter> Letters =>
            Rows.Own(_client, Tables.Letter, row => new Letter(row)).OrderByDescending(letter => letter.SentMs).ToList();
        /// <summary>A chat line from this id is the subject of a letter to all, which arrives within seconds.</summary>
        public EntityId? Announcer => _service.Record;

        /// <summary>It also reaches a player who is away.</summary>
        public Task SendAsync(Who to, Draft draft, CancellationToken cancellation = default)
        {
            var letter = Value.Map(
                ("to", to.Value),
                ("subject", draft.Subject),
                ("text", draft.Text),
                ("goods", Goods.Offer(draft.Money, draft.Items)),
                ("cash_on_delivery", draft.CashOnDelivery),
                ("lifetime_s", draft.LifetimeSeconds ?? Value.Nil));
            return _service.AskAsync("Send", letter, cancellation);
        }

        public Task MarkReadAsync(ulong letter, CancellationToken cancellation = default) =>
            _service.AskAsync("Read", letter, cancellation);

        /// <summary>
        /// Pays what a letter asks, and takes all that it holds, or else nothing. A letter without text is then gone.
        /// </summary>
        public Task CollectAsync(ulong letter, CancellationToken cancellation = default) =>
            _service.AskAsync("Collect", letter, cancellation);

        /// <summary>Sends a player's letter back with what it holds.</summary>
        public Task ReturnAsync(ulong letter, CancellationToken cancellation = default) =>
            _service.AskAsync("Return", letter, cancellation);

        /// <summary>Throws away a letter that holds nothing.</summary>
        public Task DeleteAsync(ulong letter, CancellationToken cancellation = default) =>
            _service.AskAsync("Delete", letter, cancellation);

        /// <summary>
        /// Fetches the game's letters to all. Each login does that, and so does this class at each announcement.
        /// </summary>
        public Task CheckAsync(CancellationToken cancellation = default) => _service.AskAsync("Check", cancellation);

        private void CheckSoon()
        {
            if (_isCheckDue) return;
            _isCheckDue = true;
            _client.Timers.After(TimeSpan.FromMilliseconds(_random.Next(CheckSpreadMs)), () =>
            {
                _isCheckDue = false;
                _service.AskPatiently("Check", _client.Timers, CancellationToken.None);
            });
        }
    }
}
