//! Guilds. Each is a small record that its members watch. Members, the bank and the chat are its rows, so a change
//! costs the same in a guild of any size.

mod applications;
mod bank;
mod directory;
mod members;
mod ranks;

use serde::{Deserialize, Serialize};
use worldmesh::{
    Abort, Channel, EntityId, Fields, LineFate, Outcome, Payload, RecordHooks, RecordKind, Rules,
    Service, Transaction,
};

use super::refusals::check_text;
use super::requests::{caller, charge, retry_own_message};
use super::{Choice, Item, Offer, Presence, Services, SocialGame, Who, groups};
pub use applications::Application;
pub use bank::{BankEntry, BankItem, Movement};
pub use directory::Summary;
pub use members::{Member, guild_of, members_of};
use ranks::Membership;
pub use ranks::{Rank, Right};

/// What a player says in the named channel of this name goes to their guild.
pub const CHANNEL: &str = "guild";
const MAX_NOTICE_BYTES: usize = 500;

/// The service itself: a record whose hooks take players' requests.
#[derive(Default, Fields)]
pub struct Guilds {}

/// One guild.
#[derive(Debug, Default, Clone, PartialEq, Eq, Fields)]
#[fields(name = "social_guild")]
pub struct Guild {
    /// No other guild's name looks like it.
    #[field(everyone, durable)]
    pub name: String,
    /// Its message to its members.
    #[field(everyone, durable)]
    pub notice: String,
    /// The one member of the first rank.
    #[field(everyone, durable)]
    pub leader: EntityId,
    /// From the highest to the lowest, which new members get.
    #[field(everyone, durable)]
    pub ranks: Vec<Rank>,
    /// In its bank.
    #[field(everyone, durable)]
    pub money: u64,
    /// Whether it has ended.
    #[field(durable)]
    pub is_disbanded: bool,
}

/// What a player can ask. `C` is the game's [`Choice`].
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub enum Request<C> {
    /// Founds a guild of that name.
    Found(String),
    /// Asks for the guilds whose names start so. The reply is [`Reply::Guilds`].
    Search { name: String, after: Option<String> },
    /// Applies to a guild.
    Apply { guild: EntityId, text: String },
    /// Asks where the player has applied. The reply is [`Reply::Applications`].
    Applications,
    /// Accepts or rejects an application, with [`Right::Invite`].
    Review { player: EntityId, accept: bool },
    /// With [`Right::Invite`].
    Invite(Who),
    /// Accepts the invitation to that guild.
    Accept(EntityId),
    /// Declines it, and withdraws any application there.
    Decline(EntityId),
    /// For anyone but the leader.
    Leave,
    /// With [`Right::Kick`], for a member of a lower rank.
    Kick(EntityId),
    /// With [`Right::Promote`]: gives a member of a lower rank another lower rank, by its place in [`Guild::ranks`].
    SetRank { player: EntityId, rank: u8 },
    /// For the leader: changes the rank in that place, or adds one below the lowest.
    EditRank { place: u8, rank: Rank },
    /// For the leader: removes the lowest rank, which no member may have.
    RemoveRank,
    /// With [`Right::EditNotice`].
    SetNotice(String),
    /// For the leader, who then has the second rank.
    HandOver(EntityId),
    /// Makes the asker the leader, if the leader's character has been deleted and so has any of a higher rank.
    TakeOver,
    /// For the leader, once the bank is empty.
    Disband,
    /// Asks who is playing. The reply is [`Reply::Roster`].
    Roster { after: Option<String> },
    /// With [`Right::Deposit`].
    Deposit(Offer<C>),
    /// Takes money, and the items with those [ids](BankItem::id), within the rank's daily limits.
    Withdraw(Offer<u64>),
    /// With [`Right::ReadLog`]. The reply is [`Reply::Log`].
    Log { after: Option<String> },
}

/// The reply to a request that asks something. `next` is the `after` for the next page, if there is one.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub enum Reply<I> {
    /// In order of name.
    Guilds { guilds: Vec<Summary>, next: Option<String> },
    /// The guilds' ids.
    Applications(Vec<EntityId>),
    /// Those who are playing, among up to 200 members.
    Roster { playing: Vec<Presence>, next: Option<String> },
    /// The newest first.
    Log { entries: Vec<Movement<I>>, next: Option<String> },
}

/// What the game, a script or an operator can send.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub enum Message<C> {
    /// Does what that player could ask.
    Act { player: EntityId, request: Request<C> },
    /// The service's own: an invitation or an application has run out.
    Expire { player: EntityId, guild: EntityId, expires_ms: u64 },
    /// The service's own: a disbanded guild still has rows.
    Dissolve(EntityId),
}

pub(super) fn declare<G: SocialGame>(services: &Services<G>, rules: Rules<G>) -> Rules<G> {
    let rules = rules
        .record_kind(services.service::<Guilds, Reply<Item<G>>>())
        .record_kind(services.pooled(RecordKind::of::<Guild>()));
    bank::declare(applications::declare(members::declare(directory::declare(rules))))
}

impl<G: SocialGame> RecordHooks<G> for Guild {
    type Command = ();
    type Message = ();
}

impl<G: SocialGame> RecordHooks<G> for Guilds {
    type Command = Request<Choice<G>>;
    type Message = Message<Choice<G>>;

    fn command(&mut self, transaction: &mut Transaction<'_, G>, request: Self::Command) -> Outcome {
        act(transaction, caller(transaction), request)
    }

    fn message(
        &mut self,
        transaction: &mut Transaction<'_, G>,
        _: EntityId,
        message: Self::Message,
    ) -> Outcome {
        match message {
            Message::Act { player, request } => act(transaction, player, request),
            Message::Expire { player, guild, expires_ms } => {
                applications::expire(transaction, player, guild, expires_ms)?;
                groups::expire_invitation(transaction, player, guild, expires_ms)
            }
            Message::Dissolve(guild) => directory::dissolve(transaction, guild),
        }
    }

    fn refused(
        &mut self,
        transaction: &mut Transaction<'_, G>,
        by: EntityId,
        message: &Payload,
        _: &str,
    ) -> Outcome {
        retry_own_message::<G, Self>(transaction, by, message)
    }
}

impl<G: SocialGame> Service<G> for Guilds {
    fn player_says(
        transaction: &mut Transaction<'_, G>,
        channel: &Channel,
        text: &str,
    ) -> Result<LineFate, Abort> {
        if !matches!(channel, Channel::Named(name) if name == CHANNEL) {
            return Ok(LineFate::Passed);
        }
        let player = transaction.id();
        let own = Membership::holding(transaction, player, Right::Chat)?;
        groups::add_line(transaction, own.guild, player, text)?;
        Ok(LineFate::Taken)
    }
}

fn act<G: SocialGame>(
    transaction: &mut Transaction<'_, G>,
    player: EntityId,
    request: Request<Choice<G>>,
) -> Outcome {
    charge(transaction, player, super::Request::Guilds(request.clone()))?;
    match request {
        Request::Found(name) => directory::found(transaction, player, &name),
        Request::Search { name, after } => directory::search(transaction, &name, after.as_deref()),
        Request::Disband => directory::disband(transaction, player),

        Request::Apply { guild, text } => applications::apply(transaction, player, guild, text),
        Request::Review { player: applicant, accept } => {
            applications::review(transaction, player, applicant, accept)
        }
        Request::Invite(who) => members::invite(transaction, player, &who),
        Request::Accept(guild) => {
            groups::take_invitation(transaction, player, guild)?;
            members::admit(transaction, guild, player)
        }
        Request::Decline(guild) => {
            applications::withdraw(transaction, player, guild)?;
            groups::drop_invitation(transaction, player, guild)
        }
        Request::Applications => applications::list(transaction, player),
        Request::Leave => members::leave(transaction, player),
        Request::Kick(member) => members::kick(transaction, player, member),
        Request::Roster { after } => members::roster(transaction, player, after.as_deref()),

        Request::SetRank { player: member, rank } => {
            ranks::assign(transaction, player, member, rank)
        }
        Request::EditRank { place, rank } => ranks::edit(transaction, player, place, rank),
        Request::RemoveRank => ranks::remove_lowest(transaction, player),
        Request::HandOver(member) => ranks::hand_over(transaction, player, member),
        Request::TakeOver => ranks::take_over(transaction, player),
        Request::SetNotice(notice) => {
            check_text(&notice, MAX_NOTICE_BYTES, "a notice")?;
            let own = Membership::holding(transaction, player, Right::EditNotice)?;
            transaction.open_as::<Guild>(own.guild)?.notice = notice;
            Ok(())
        }

        Request::Deposit(offer) => bank::deposit(transaction, player, &offer),
        Request::Withdraw(wanted) => bank::withdraw(transaction, player, &wanted),
        Request::Log { after } => bank::read_log(transaction, player, after.as_deref()),
    }
}
