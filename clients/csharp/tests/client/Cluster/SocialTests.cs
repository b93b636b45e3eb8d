using System.Linq;
using Worldmesh.Game;
using Worldmesh.Social;

namespace Worldmesh.Tests.Cluster
{
    internal static class SocialTests
    {
        public static void Friends_are_made_found_whispered_to_and_blocked()
        {
            using var players = new Players();
            var (ann, bob) = (players.Enter("Ann"), players.Enter("Bob", withoutBody: true));
            bob.Client.LineReceived += line => bob.Log.Add($"{line.From} {line.Channel.Kind} {line.Text}");
            ann.Social.Friends.ContactChanged += change => ann.Log.Add(
                $"{change.Before?.Relation}>{change.After?.Relation}");
            players.Await(ann.Social.Friends.AddAsync(bob.Name));
            Check.Equal(Relation.Received, players.One(() => bob.Social.Friends.Contacts).Relation);
            players.One(() => ann.Social.Friends.Contacts);
            players.Await(bob.Social.Friends.AddAsync(ann.Id));
            players.Until(() => ann.Log.Contains("Sent>Friend"), "they are friends");
            var presence = players.One(() => players.Await(bob.Social.Friends.PresenceAsync()));
            Check.That(
                presence is { IsOnline: true, Space: SpaceNames.World, Point: not null } && presence.Player == ann.Id,
                $"{presence} is Ann's");
            Check.Equal(bob.Id, players.Await(ann.Social.WhisperAsync(bob.Name.ToUpperInvariant(), "<b>hi</b>")).Id);
            Check.Equal($"{ann.Id} Whisper <b>hi</b>", players.One(() => bob.Log));
            players.Await(ann.Social.Friends.RemoveAsync(bob.Id));
            players.Await(ann.Social.Friends.BlockAsync(bob.Id));
            players.Until(() => ann.Social.Friends.HasBlocked(bob.Id), "Bob is blocked");
            players.Await(ann.Social.Friends.UnblockAsync(bob.Id));
            Check.Equal("unknown_player", players.Refusal(ann.Social.Friends.FindAsync("no one at all")));
        }

        public static void A_party_forms_talks_and_changes_hands()
        {
            using var players = new Players();
            var (ann, bob) = (players.Enter("Ann"), players.Enter("Bob"));
            bob.Social.Parties.LineReceived += line => bob.Log.Add($"{line.From.Name}: {line.Text}");
            players.Await(ann.Social.Parties.InviteAsync(bob.Name));
            var invitation = players.One(() => bob.Social.Parties.Invitations);
            Check.Equal(ann.Id, invitation.From.Id);
            players.Await(bob.Social.Parties.AcceptAsync(invitation.Group));
            players.Until(() => bob.Social.Parties.Current?.Members.Count == 2, "Bob is in");
            ann.Social.Parties.Say("hello");
            Check.Equal($"{ann.Name}: hello", players.One(() => bob.Log));
            Check.Equal(2, players.Await(bob.Social.Parties.StatusAsync()).Count);
            Check.Equal("forbidden", players.Refusal(bob.Social.Parties.TravelAsync("crypt")));
            players.Await(ann.Social.Parties.HandOverAsync(bob.Id));
            players.Until(() => ann.Social.Parties.Current?.Leader == bob.Id, "Bob leads");
            players.Await(bob.Social.Parties.KickAsync(ann.Id));
            players.Until(() => ann.Social.Parties.Current == null, "Ann is out");
        }

        public static void A_guild_has_ranks_and_a_bank()
        {
            using var players = new Players();
            var (ann, bob) = (players.Enter("Ann"), players.Enter("Bob"));
            var (leader, member) = (ann.Social.Guilds, bob.Social.Guilds);
            string name = Players.Unique("Owls");
            players.Await(leader.FoundAsync(name));
            var found = players.Await(member.SearchAsync(name)).Rows.Single();
            players.Await(member.ApplyAsync(found.Id, "let me in"));
            Check.Equal(found.Id, players.Await(member.AppliedToAsync()).Single());
            Check.Equal("let me in", players.One(() => leader.Applications).Text);
            players.Await(leader.ReviewAsync(bob.Id, accept: true));
            players.Await(leader.EditRankAsync(1, new Rank("Keeper", new[] { Rights.Deposit, Rights.ReadLog }, dailyMoney: 2, dailyItems: 1)));
            players.Await(leader.SetRankAsync(bob.Id, 1));
            players.Await(leader.SetNoticeAsync("hoot"));
            players.Until(() => member.OwnRank == 1 && member.Current?.Notice == "hoot", "Bob is a keeper");
            Check.That(
                member.HasRight(Rights.Deposit) && !member.HasRight(Rights.Kick) && leader.HasRight(Rights.Kick),
                "rights follow the ranks");

            players.Await(member.DepositAsync(5, new Value[] { BuyPotion(players, bob) }));
            var stored = players.One(() => leader.BankItems);
            Check.Equal(Ware.Potion, stored.Item.AsItem().Ware);
            Check.Equal("daily_limit", players.Refusal(member.WithdrawAsync(3)));
            players.Await(leader.WithdrawAsync(5, new[] { stored.Id }));
            Check.Items(
                "False:5:1 True:5:1",
                players.Await(member.LogAsync()).Rows.Select(entry => $"{entry.IsDeposit}:{entry.Goods.Money}:{entry.Goods.Items.Count}"));
            Check.Equal(2, players.Await(member.RosterAsync()).Rows.Count);
            players.Await(member.LeaveAsync());
            players.Await(leader.DisbandAsync());
            players.Until(() => leader.Current == null, "the guild is gone");
        }

        public static void Goods_move_by_mail_and_by_the_market_and_scores_are_ranked()
        {
            using var players = new Players();
            var (ann, bob) = (players.Enter("Ann"), players.Enter("Bob"));
            players.Await(ann.Social.Mail.SendAsync(bob.Name, new Draft { Subject = "For you", Money = 7, LifetimeSeconds = 3600 }));
            var letter = players.One(() => bob.Social.Mail.Letters);
            Check.Equal(
                (LetterOrigin.Player, ann.Name, "For you", 7UL),
                (letter.Origin, letter.Player?.Name, letter.Subject, letter.Goods.Money));
            players.Await(bob.Social.Mail.MarkReadAsync(letter.Id));
            players.Await(bob.Social.Mail.CollectAsync(letter.Id));
            players.Until(() => bob.Social.Mail.Letters.Count == 0, "the letter is gone");

            players.Await(ann.Social.Market.SellAsync(BuyPotion(players, ann), price: 23, startingBid: 2));
            var listing = players.One(() => ann.Social.Market.Listings);
            var lots = players.Await(
                bob.Social.Market.SearchAsync(new MarketSearch { Name = "potion", MinPrice = 23, MaxPrice = 23 }));
            Check.Equal(2UL, lots.Rows.Single(lot => lot.Id == listing.Id).NextBid);
            players.Await(bob.Social.Market.BidAsync(listing.Id, 3));
            Check.Equal(3UL, players.Await(bob.Social.Market.BidsAsync()).Rows.Single().Bid);
            players.Await(bob.Social.Market.BuyAsync(listing.Id));
            players.One(() => bob.Social.Mail.Letters.Where(bought => bought.Origin == LetterOrigin.Bought));

            var boards = players.Await(ann.Social.Leaderboards.BoardsAsync());
            Check.That(
                boards.Any(board => board is { Keep: "Sum", Seasons: { TimeZone: "UTC" } }), "a board has seasons");
            var score = Value.Map(("board", boards[0].Name), ("player", ann.Id), ("score", (1L << 53) + 1));
            string submit = Value.Map(("key", ann.Name), ("message", Value.Variant("Submit", score))).ToString();
            players.Admin("POST", "records/leaderboards@main/messages", submit);
            var standing = players.One(
                () => players.Await(ann.Social.Leaderboards.StandingsAsync(boards[0].Name, Scope.Friends)).Rows);
            Check.Equal((1, ann.Id, (1L << 53) + 1), (standing.Rank, standing.Entrant.Id, standing.Score));
        }

        /// <summary>Gives its serial number, by which the example game points at an item.</summary>
        private static ulong BuyPotion(Players players, Player buyer)
        {
            players.Await(buyer.Game.RequestAsync(new PurseCommand.BuyPotion()));
            return players.One(() => buyer.Game.Record.Items).Serial;
        }
    }
}
