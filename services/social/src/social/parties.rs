//! Parties. Each is a record that its members watch, and each member has a row that keeps them out of any other.

use serde::{Deserialize, Serialize};
use worldmesh::{
    Abort, Channel, EntityId, Fields, Game, Index, LineFate, Outcome, Payload, Query, RecordHooks,
    RecordKind, Rules, Service, Table, Transaction,
};

use super::refusals::{check_room, conflict, forbidden, not_found};
use super::requests::{
    caller, cancel_reminder, charge, now_ms, remind, retry_own_message, unless_off,
};
use super::{Group, Person, Presence, Services, SocialGame, Who, groups, pace, people};

/// What a player says in the named channel of this name goes to their party.
pub const CHANNEL: &str = "party";
/// So many times within its patience, a party looks for members who have left the game.
const ROLL_CALLS: u32 = 5;

/// The service itself: a record whose hooks take players' requests.
#[derive(Default, Fields)]
pub struct Parties {}

/// One party. It has ended once it has no members.
#[derive(Debug, Default, Clone, PartialEq, Eq, Fields)]
#[fields(name = "social_party")]
pub struct Party {
    /// One of its members.
    #[field(everyone, durable)]
    pub leader: EntityId,
    /// In the order in which they joined.
    #[field(everyone, durable)]
    pub members: Vec<Person>,
    /// The members who were away at the last roll call, and since when.
    #[field(durable)]
    away: Vec<(EntityId, u64)>,
    /// The record that is told when the members change.
    #[field(durable)]
    listener: Option<EntityId>,
}

/// A row of a party.
#[derive(Default, Fields)]
#[fields(name = "social_party_member")]
struct Seat {
    player: EntityId,
}

/// What a player can ask.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Request {
    /// For the leader, or for a player without a party, who then leads a new one.
    Invite(Who),
    /// Accepts the invitation to that party.
    Accept(EntityId),
    /// Declines it.
    Decline(EntityId),
    /// If the leader leaves, the member who has been there longest leads.
    Leave,
    /// For the leader.
    Kick(EntityId),
    /// For the leader: makes that member the leader.
    HandOver(EntityId),
    /// For the leader: takes all who are playing where [`SocialGame::party_journey`] says.
    Travel(String),
    /// Asks for the members' places and fields.
    Status,
}

/// The reply to a request that asks something. `F` is the game's [`SocialGame::PartyFields`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Reply<F> {
    /// Every member.
    Status(Vec<Presence<F>>),
}

/// What the game, a script or an operator can send.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub enum Message {
    /// Does what that player could ask.
    Act { player: EntityId, request: Request },
    /// The service's own: an invitation has run out.
    Expire { player: EntityId, party: EntityId, expires_ms: u64 },
    /// The service's own: it is time to look for members who have left the game.
    RollCall(EntityId),
}

/// What a party sends to its [listener](Party::set_listener), whose own type of message must have the same variant.
#[derive(Serialize)]
enum News {
    PartyChanged(EntityId),
}

pub(super) fn declare<G: SocialGame>(services: &Services<G>, rules: Rules<G>) -> Rules<G> {
    let by_player = Index::new("player").ascending("player").unique();
    rules
        .record_kind(services.service::<Parties, Reply<G::PartyFields>>())
        .record_kind(services.pooled(RecordKind::of::<Party>()))
        .table(Table::of::<Seat>().key("player").index(by_player))
}

impl<G: Game> RecordHooks<G> for Party {
    type Command = ();
    type Message = ();
}

impl<G: SocialGame> RecordHooks<G> for Parties {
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
            Message::Expire { player, party, expires_ms } => {
                groups::expire_invitation(transaction, player, party, expires_ms)
            }
            Message::RollCall(party) => call_roll(transaction, party),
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

impl<G: SocialGame> Service<G> for Parties {
    fn player_says(
        transaction: &mut Transaction<'_, G>,
        channel: &Channel,
        text: &str,
    ) -> Result<LineFate, Abort> {
        if !matches!(channel, Channel::Named(name) if name == CHANNEL) {
            return Ok(LineFate::Passed);
        }
        let player = transaction.id();
        let id = own_party(transaction, player)?;
        transaction.open_as::<Party>(id)?;
        groups::add_line(transaction, id, player, text)?;
        Ok(LineFate::Taken)
    }
}

fn act<G: SocialGame>(
    transaction: &mut Transaction<'_, G>,
    player: EntityId,
    request: Request,
) -> Outcome {
    charge(transaction, player, super::Request::Parties(request.clone()))?;
    match request {
        Request::Invite(who) => invite(transaction, player, &who),
        Request::Accept(id) => accept(transaction, player, id),
        Request::Decline(id) => groups::drop_invitation(transaction, player, id),
        Request::Leave => {
            let id = own_party(transaction, player)?;
            remove(transaction, id, player)
        }
        Request::Kick(member) => {
            let id = led_party(transaction, player)?;
            remove(transaction, id, member)
        }
        Request::HandOver(member) => {
            let id = led_party(transaction, player)?;
            let party = transaction.open_as::<Party>(id)?;
            party.place_of(member)?;
            party.leader = member;
            Ok(())
        }
        Request::Travel(destination) => {
            let id = led_party(transaction, player)?;
            let journey = G::party_journey(transaction, player, &destination)?;
            let members = members_of(transaction, id)?;
            let playing =
                transaction.players(&members)?.into_iter().filter(|it| it.place.is_some());
            Ok(transaction.travel(journey.party(playing.map(|member| member.id)))?)
        }
        Request::Status => {
            let id = own_party(transaction, player)?;
            let members = members_of(transaction, id)?;
            let status = people::presence::<G, G::PartyFields>(transaction, player, &members)?;
            Ok(transaction.reply(Reply::Status(status))?)
        }
    }
}

/// The party that a player is in. It locks nothing.
pub fn party_of<G: Game>(
    transaction: &mut Transaction<'_, G>,
    player: EntityId,
) -> Result<Option<EntityId>, Abort> {
    let seats = transaction.query::<Seat>(&Query::index("player").equal(player));
    Ok(unless_off(seats.map(|page| page.rows))?.pop().map(|(party, _)| party))
}

/// A party's members. It locks nothing.
pub fn members_of<G: Game>(
    transaction: &mut Transaction<'_, G>,
    party: EntityId,
) -> Result<Vec<EntityId>, Abort> {
    let seats = transaction.query::<Seat>(&Query::owner(party))?.rows;
    Ok(seats.into_iter().map(|(_, seat)| seat.player).collect())
}

impl Party {
    /// Has that record sent `PartyChanged`, with the party's id, whenever a member comes or goes.
    pub fn set_listener(&mut self, record: EntityId) {
        self.listener = Some(record);
    }

    fn place_of(&self, player: EntityId) -> Result<usize, Abort> {
        let place = self.members.iter().position(|member| member.id == player);
        place.ok_or_else(|| not_found("they are not in the party"))
    }
}

fn own_party<G: Game>(
    transaction: &mut Transaction<'_, G>,
    player: EntityId,
) -> Result<EntityId, Abort> {
    party_of(transaction, player)?.ok_or_else(|| not_found("you are in no party"))
}

/// Opens the party that a player leads, and fails if there is none.
pub fn led_party<G: Game>(
    transaction: &mut Transaction<'_, G>,
    player: EntityId,
) -> Result<EntityId, Abort> {
    let id = own_party(transaction, player)?;
    if transaction.open_as::<Party>(id)?.leader == player {
        Ok(id)
    } else {
        Err(forbidden("only the party's leader can do that"))
    }
}

fn invite<G: SocialGame>(
    transaction: &mut Transaction<'_, G>,
    player: EntityId,
    who: &Who,
) -> Outcome {
    let [leader, guest] = people::open_other(transaction, player, who)?;
    let settings = G::settings(transaction.config());
    let id = match party_of(transaction, player)? {
        Some(_) => led_party(transaction, player)?,
        None => {
            pace::NEW_PARTIES.keep(transaction, player)?;
            let (id, party) = transaction.create::<Party>()?;
            party.leader = player;
            admit(transaction, id, leader.clone())?;
            schedule_roll_call(transaction, id)?;
            id
        }
    };
    let party = transaction.open_as::<Party>(id)?;
    if party.place_of(guest.id).is_ok() {
        return Err(conflict("they are in the party already"));
    }
    check_room(party.members.len() as u64, settings.party_size, "players in a party")?;
    let lifetime = settings.party_invitation_lifetime;
    groups::invite(transaction, guest.id, (id, Group::Party), leader, lifetime)
}

fn accept<G: SocialGame>(
    transaction: &mut Transaction<'_, G>,
    player: EntityId,
    id: EntityId,
) -> Outcome {
    groups::take_invitation(transaction, player, id)?;
    let size = transaction.open_as::<Party>(id)?.members.len() as u64;
    if size == 0 {
        return Err(not_found("that party has ended"));
    }
    check_room(size, G::settings(transaction.config()).party_size, "players in a party")?;
    let person = people::person(transaction, player);
    match party_of(transaction, player)? {
        // Inviting someone has made this party, and no one has come.
        Some(own) if own != id && transaction.open_as::<Party>(own)?.members.len() == 1 => {
            remove(transaction, own, player)?
        }
        Some(_) => return Err(conflict("you are in a party already")),
        None => {}
    }
    admit(transaction, id, person?)
}

fn admit<G: SocialGame>(
    transaction: &mut Transaction<'_, G>,
    id: EntityId,
    person: Person,
) -> Outcome {
    transaction.put(id, Seat { player: person.id })?;
    transaction.add_watcher(id, person.id)?;
    transaction.open_as::<Party>(id)?.members.push(person);
    tell_listener(transaction, id)
}

fn tell_listener<G: Game>(transaction: &mut Transaction<'_, G>, id: EntityId) -> Outcome {
    if let Some(listener) = transaction.open_as::<Party>(id)?.listener {
        transaction.send_to_any(listener, News::PartyChanged(id))?;
    }
    Ok(())
}

fn remove<G: SocialGame>(
    transaction: &mut Transaction<'_, G>,
    id: EntityId,
    player: EntityId,
) -> Outcome {
    let party = transaction.open_as::<Party>(id)?;
    party.members.remove(party.place_of(player)?);
    party.away.retain(|&(member, _)| member != player);
    if party.leader == player {
        party.leader = successor(party).unwrap_or_default();
    }
    if party.members.is_empty() {
        cancel_reminder::<G, Parties>(transaction, ("roll call", id.0))?;
        groups::forget_lines(transaction, id, u64::MAX)?;
    }
    transaction.remove::<Seat>(id, player)?;
    transaction.remove_watcher(id, player)?;
    tell_listener(transaction, id)
}

/// The member who has been there longest, of those who are playing if any are.
fn successor(party: &Party) -> Option<EntityId> {
    let ids = party.members.iter().map(|member| member.id);
    ids.min_by_key(|&id| party.away.iter().any(|&(away, _)| away == id))
}

fn schedule_roll_call<G: SocialGame>(
    transaction: &mut Transaction<'_, G>,
    id: EntityId,
) -> Outcome {
    let delay = G::settings(transaction.config()).party_patience / ROLL_CALLS;
    remind::<G, Parties>(transaction, ("roll call", id.0), delay, Message::RollCall(id))
}

/// It asks who is playing, and does not count on logouts, of which a crash leaves none.
fn call_roll<G: SocialGame>(transaction: &mut Transaction<'_, G>, id: EntityId) -> Outcome {
    let members =
        Vec::from_iter(transaction.open_as::<Party>(id)?.members.iter().map(|member| member.id));
    if members.is_empty() {
        return Ok(());
    }
    schedule_roll_call(transaction, id)?;
    let found = transaction.players(&members)?;
    let now = now_ms(transaction);
    let patience_ms = G::settings(transaction.config()).party_patience.as_millis() as u64;

    let party = transaction.open_as::<Party>(id)?;
    let before = std::mem::take(&mut party.away);
    let away_since = |id| before.iter().find(|&&(member, _)| member == id).map(|&(_, since)| since);
    for member in found.iter().filter(|member| !member.is_online) {
        party.away.push((member.id, away_since(member.id).unwrap_or(now)));
    }
    // A leader who has missed only this roll call may be between two logins.
    let has_missed_two =
        party.away.iter().any(|&(id, _)| id == party.leader && away_since(id).is_some());
    if has_missed_two && party.away.len() < members.len() {
        party.leader = successor(party).unwrap_or(party.leader);
    }
    for (member, since) in party.away.clone() {
        if now >= since + patience_ms {
            remove(transaction, id, member)?;
        }
    }
    Ok(())
}
