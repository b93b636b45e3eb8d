using System.Collections.Generic;
using System.Threading;
using System.Threading.Tasks;

namespace Worldmesh.Social
{
    /// <summary>
    /// Everyone's scores, the player's with five on either side, their friends', or their guild's members'.
    /// </summary>
    public enum Scope { Top, AroundMe, Friends, Guild }

    public sealed class Board : ValueView
    {
        internal Board(Value raw) : base(raw) { }

        public string Name => Raw["name"].AsText();
        /// <summary>How a new score joins the one that is there: <c>Best</c>, <c>Latest</c> or <c>Sum</c>.</summary>
        public string Keep => Raw["keep"].VariantName;
        public bool IsLowestBest => Raw["is_lowest_best"].AsBool();
        /// <summary>Such a board has only the scopes Top and AroundMe.</summary>
        public bool IsForGuilds => Raw["is_for_guilds"].AsBool();
        /// <summary>When its seasons end, if they do.</summary>
        public (string Cron, string TimeZone)? Seasons =>
            Raw["seasons"].OrNull() is { } seasons ? (seasons[0].AsText(), seasons[1].AsText()) : null;
        /// <summary>How many of the first places get a reward.</summary>
        public int Rewarded => Raw["rewarded"].AsInt32();
    }

    public sealed class Standing : ValueView
    {
        internal Standing(Value raw) : base(raw) { }

        /// <summary>From 1: among all, or among the friends or the guild that were asked for.</summary>
        public long Rank => Raw["rank"].AsInt64();
        public Person Entrant => new(Raw["entrant"]);
        public long Score => Raw["score"].AsInt64();
    }

    /// <summary>One page of a board.</summary>
    public sealed class Standings : ValueView
    {
        internal Standings(Value raw) : base(raw) { }

        /// <summary>Seasons count from 1, so the last season is 0 until one has ended.</summary>
        public long Season => Raw["season"].AsInt64();
        public IReadOnlyList<Standing> Rows => Raw["standings"].AsList(item => new Standing(item));
        /// <summary>The <c>after</c> for the next page, if there may be one.</summary>
        public string? Next => Raw["next"].OrNull()?.AsText();
    }

    /// <summary>Only the game gives scores.</summary>
    public sealed class Leaderboards
    {
        private static readonly string[] ScopeNames = { "Top", "AroundMe", "Friends", "Guild" };

        private readonly Service _service;

        internal Leaderboards(Session session) => _service = new Service(session, "leaderboards");

        /// <summary>Whether the game has this service on.</summary>
        public bool IsOn => _service.Record != null;

        public async Task<IReadOnlyList<Board>> BoardsAsync(CancellationToken cancellation = default) =>
            (await _service.AskAsync("Boards", cancellation)).AsList(board => new Board(board));

        public async Task<Standings> StandingsAsync(
            string board, Scope scope = Scope.Top, bool lastSeason = false, string? after = null,
            CancellationToken cancellation = default)
        {
            var request = Value.Map(
                ("board", board), ("scope", ScopeNames[(int)scope]), ("last_season", lastSeason), ("after", after));
            return new Standings(await _service.AskAsync("Standings", request, cancellation));
        }
    }
}
