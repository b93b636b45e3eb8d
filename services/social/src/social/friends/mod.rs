//! Friends and blocks. Each player has a row for every other with whom they have either.
//!
//! A request to a player who has blocked its sender is answered as any other, and leaves a row with the sender alone.

mod presence;

use std::time::Duration;

use serde::{Deserialize, Serialize};
use worldmesh::{
    Abort, Channel, EntityId, Fields, Game, Index, LineFate, Outcome, Query, RecordHooks, Rules,
    Service, Table, Transaction,
};

use super::refusals::{check_room, conflict, not_found};
use super::requests::{caller, charge, put_for, remind, unless_off};
use super::{Person, Presence, Services, SocialGame, Who, groups, people};

const PRESENCE_ROWS: u32 = 100;

/// The service itself: a record whose hooks take players' requests.
#[derive(Default, Fields)]
pub struct Friends {}

/// What another player is to this one.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Relation {
    /// A friend.
    #[default]
    Friend,
    /// This player has asked them.
    Sent,
    /// They have asked this player.
    Received,
    /// This player has blocked them.
    Blocked,
}

/// A row of one player about another.
#[derive(Debug, Default, Clone, PartialEq, Eq, Fields)]
#[fields(name = "social_contact")]
pub struct Contact {
    owner: EntityId,
    /// The other.
    #[field(owner)]
    pub player: EntityId,
    /// Their name.
    #[field(owner)]
    pub name: String,
    /// What they are to the row's owner.
    #[field(owner)]
    pub relation: Relation,
    /// For a friend: whether they are playing. It follows within seconds while the row's owner plays.
    #[field(owner)]
    pub is_online: bool,
}

/// What a player can ask.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Request {
    /// Asks a player to be friends, or accepts their request.
    Add(Who),
    /// Ends a friendship, or withdraws or declines a request.
    Remove(EntityId),
    /// Blocks a player, and ends whatever was between the two.
    Block(Who),
    /// Lifts a block.
    Unblock(EntityId),
    /// Asks where friends are. The reply is [`Reply::Presence`].
    Presence {
        /// The `next` of the page before.
        after: Option<String>,
    },
    /// Asks for the id and the name of a player who has one, as for a whisper. The reply is [`Reply::Found`].
    Find(Who),
}

/// The reply to a request that asks something.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Reply {
    /// Those who are playing, among up to 100 friends.
    #[allow(missing_docs)]
    Presence { playing: Vec<Presence>, next: Option<String> },
    /// The player.
    Found(Person),
}

/// What the game, a script or an operator can send.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub enum Message {
    /// Does what that player could ask.
    Act { player: EntityId, request: Request },
    /// The service's own: a player is coming or going.
    Note { player: EntityId, is_online: bool },
    /// The service's own: they should have by now.
    Announce { player: EntityId, is_online: bool, tries: u8 },
    /// The service's own: these friends are to hear of that.
    Tell { player: EntityId, is_online: bool, friends: Vec<EntityId> },
}

pub(super) fn declare<G: SocialGame>(services: &Services<G>, rules: Rules<G>) -> Rules<G> {
    let by_relation = Index::new("relation").ascending("owner").ascending("relation");
    rules
        .record_kind(services.service::<Friends, Reply>())
        .table(Table::of::<Contact>().key("player").index(by_relation))
}

impl<G: SocialGame> RecordHooks<G> for Friends {
    type Command = Request;
    type Message = Message;

    fn command(&mut self, transaction: &mut Transaction<'_, G>, request: Request) -> Outcome {
        act(transaction, caller(transaction), request)
    }

    fn message(
        &mut self,
        transaction: &mut Transaction<'_, G>,
        _: EntityId,
        message: Message,
    ) -> Outcome {
        match message {
            Message::Act { player, request } => act(transaction, player, request),
            Message::Note { player, is_online } => {
                presence::schedule(transaction, player, is_online)
            }
            Message::Tell { player, is_online, friends } => {
                presence::tell(transaction, player, is_online, &friends)
            }
            Message::Announce { player, is_online, tries } => {
                presence::announce(transaction, player, is_online, tries)
            }
        }
    }
}

impl<G: SocialGame> Service<G> for Friends {
    fn player_enters(transaction: &mut Transaction<'_, G>) -> Outcome {
        presence::note_change(transaction, true)
    }

    fn player_leaves(transaction: &mut Transaction<'_, G>) -> Outcome {
        presence::note_change(transaction, false)
    }

    fn player_says(
        transaction: &mut Transaction<'_, G>,
        channel: &Channel,
        _: &str,
    ) -> Result<LineFate, Abort> {
        match *channel {
            Channel::Whisper(to) if check_blocks(transaction, transaction.id(), to)? => {
                Ok(LineFate::Taken)
            }
            _ => Ok(LineFate::Passed),
        }
    }
}

fn act<G: SocialGame>(
    transaction: &mut Transaction<'_, G>,
    player: EntityId,
    request: Request,
) -> Outcome {
    charge(transaction, player, super::Request::Friends(request.clone()))?;
    match request {
        Request::Add(who) => add(transaction, player, &who),
        Request::Remove(other) => match relation(transaction, player, other)? {
            None | Some(Relation::Blocked) => {
                Err(not_found("they are no friend, and no request waits"))
            }
            Some(_) => part(transaction, player, other),
        },
        Request::Block(who) => block(transaction, player, &who),
        Request::Unblock(other) => match relation(transaction, player, other)? {
            Some(Relation::Blocked) => Ok(transaction.remove::<Contact>(player, other)?),
            _ => Err(not_found("you have not blocked them")),
        },
        Request::Presence { after } => {
            let query = with(player, Relation::Friend).after(after.as_deref()).limit(PRESENCE_ROWS);
            let page = transaction.query::<Contact>(&query)?;
            let friends = Vec::from_iter(page.rows.iter().map(|(_, contact)| contact.player));
            let mut playing = people::presence(transaction, player, &friends)?;
            playing.retain(|friend| friend.place.is_some());
            Ok(transaction.reply(Reply::Presence { playing, next: page.next })?)
        }
        Request::Find(who) => {
            let id = people::find(transaction, &who)?;
            let found = people::person(transaction, id)?;
            if found.name.is_empty() {
                return Err(people::unknown_player());
            }
            Ok(transaction.reply(Reply::Found(found))?)
        }
    }
}

/// A player's friends. There are none if the service is off.
pub fn friends_of<G: SocialGame>(
    transaction: &mut Transaction<'_, G>,
    player: EntityId,
) -> Result<Vec<EntityId>, Abort> {
    let page = transaction.query::<Contact>(&with(player, Relation::Friend).limit(256));
    let rows = unless_off(page.map(|page| page.rows))?;
    Ok(rows.into_iter().map(|(_, contact)| contact.player).collect())
}

/// For each of up to 512 others: whether they have blocked the player, or the player them.
pub fn blocks_either_way<G: Game>(
    transaction: &mut Transaction<'_, G>,
    player: EntityId,
    others: &[EntityId],
) -> Result<Vec<bool>, Abort> {
    blocks_between(transaction, &Vec::from_iter(others.iter().map(|&other| [player, other])))
}

/// For each pair: whether either has blocked the other. Each 512 pairs count as one query.
pub fn blocks_between<G: Game>(
    transaction: &mut Transaction<'_, G>,
    pairs: &[[EntityId; 2]],
) -> Result<Vec<bool>, Abort> {
    // All are asked for before any error is passed on, so that they are fetched together.
    let answers = Vec::from_iter(pairs.chunks(512).map(|some| {
        let keys = some.iter().flat_map(|&[one, other]| [(one, other), (other, one)]);
        unless_off(transaction.rows::<Contact>(keys))
    }));
    let mut rows = answers.into_iter().collect::<Result<Vec<_>, _>>()?.concat();
    rows.resize(2 * pairs.len(), None);
    Ok(rows.chunks(2).map(|pair| pair.iter().any(is_block)).collect())
}

/// Whether what `from` sends must not reach `to`. It fails if `from` has blocked `to`, which `from` may know.
pub fn check_blocks<G: Game>(
    transaction: &mut Transaction<'_, G>,
    from: EntityId,
    to: EntityId,
) -> Result<bool, Abort> {
    let rows = unless_off(transaction.rows::<Contact>([(from, to), (to, from)]))?;
    if rows.first().is_some_and(is_block) {
        return Err(conflict("you have blocked them"));
    }
    Ok(rows.last().is_some_and(is_block))
}

fn is_block(contact: &Option<Contact>) -> bool {
    contact.as_ref().is_some_and(|contact| contact.relation == Relation::Blocked)
}

fn with(player: EntityId, relation: Relation) -> Query {
    Query::index("relation").equal(player).equal(relation)
}

fn relation<G: SocialGame>(
    transaction: &mut Transaction<'_, G>,
    player: EntityId,
    other: EntityId,
) -> Result<Option<Relation>, Abort> {
    Ok(transaction.row::<Contact>(player, other)?.map(|contact| contact.relation))
}

fn relate<G: SocialGame>(
    transaction: &mut Transaction<'_, G>,
    owner: EntityId,
    other: Person,
    relation: Relation,
) -> Outcome {
    put_for(
        transaction,
        owner,
        Contact { owner, player: other.id, name: other.name, relation, is_online: false },
    )
}

fn add<G: SocialGame>(
    transaction: &mut Transaction<'_, G>,
    player: EntityId,
    who: &Who,
) -> Outcome {
    let [own, other] = people::open_other(transaction, player, who)?;
    let other_id = other.id;
    let settings = G::settings(transaction.config());
    // All are asked before any error is passed on, so that they are fetched together.
    let friends = transaction.count::<Contact>(&with(player, Relation::Friend));
    let sent = transaction.count::<Contact>(&with(player, Relation::Sent));
    let waiting = transaction.count::<Contact>(&with(other_id, Relation::Received));
    let ours = relation(transaction, player, other_id);
    let theirs = relation(transaction, other_id, player);
    let is_blocked = check_blocks(transaction, player, other_id)?;

    match ours? {
        Some(Relation::Friend) => return Err(conflict("you are friends already")),
        Some(Relation::Sent) if theirs != Ok(Some(Relation::Sent)) => {
            return Err(conflict("you have asked them already"));
        }
        Some(Relation::Sent) => {}
        _ => check_room(friends? + sent?, settings.friends, "friends and requests")?,
    }
    if theirs? == Some(Relation::Sent) {
        relate(transaction, player, other, Relation::Friend)?;
        relate(transaction, other_id, own, Relation::Friend)?;
        let message = Message::Announce { player, is_online: true, tries: 0 };
        return remind::<G, Friends>(transaction, ("presence", player.0), Duration::ZERO, message);
    }
    check_room(waiting?, settings.pending, "requests for one player")?;
    relate(transaction, player, other, Relation::Sent)?;
    if !is_blocked {
        relate(transaction, other_id, own, Relation::Received)?;
    }
    Ok(())
}

/// Removes both rows, but not the other's block.
fn part<G: SocialGame>(
    transaction: &mut Transaction<'_, G>,
    player: EntityId,
    other: EntityId,
) -> Outcome {
    transaction.remove::<Contact>(player, other)?;
    transaction.open(other)?;
    if relation(transaction, other, player)?.is_some_and(|it| it != Relation::Blocked) {
        transaction.remove::<Contact>(other, player)?;
    }
    Ok(())
}

fn block<G: SocialGame>(
    transaction: &mut Transaction<'_, G>,
    player: EntityId,
    who: &Who,
) -> Outcome {
    let [_, other] = people::open_other(transaction, player, who)?;
    let blocked = transaction.count::<Contact>(&with(player, Relation::Blocked));
    if relation(transaction, player, other.id)? == Some(Relation::Blocked) {
        return Ok(());
    }
    check_room(blocked?, G::settings(transaction.config()).friends, "blocked players")?;
    groups::drop_invitations_from(transaction, player, other.id)?;
    part(transaction, player, other.id)?;
    relate(transaction, player, other, Relation::Blocked)
}
