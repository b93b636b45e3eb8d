//! The lobby's own kind of record, and which part gets each request and each message.

use std::time::Duration;

use worldmesh::{
    Abort, Channel, EntityId, Fields, LineFate, Outcome, Payload, RecordHooks, RecordKind, Rules,
    Service, SettingError, Transaction,
};

use super::seats::{self, Holder};
use super::{Door, LobbyGame, Match, Message, Queue, Reply, Request, Room, matches, queues, rooms};
use crate::social::support::{MAIN, caller, clerk_of, invalid, remind};

/// A hosted match's first connections take a signal for each peer and address.
const REQUEST_BURST: u32 = 120;
const JOIN_BURST: u32 = 10;
/// By then a new login has its body, and one that has replaced another is in.
const PRESENCE_DELAY: Duration = Duration::from_millis(1500);
const RETRY_DELAY: Duration = Duration::from_secs(30);
const RECORD_RETRY_DELAY: Duration = Duration::from_secs(3600);

/// The service, whose record `main` takes [`Request`]s and [`Message`]s.
#[derive(Default, Fields)]
pub struct Lobby {}

/// Checks the game's settings for the lobby, and adds the lobby to its rules.
pub fn add_to<G: LobbyGame>(rules: Rules<G>, config: &G::Config) -> Result<Rules<G>, SettingError> {
    let settings = G::lobby_settings(config);
    settings.check()?;
    let interval = |per_minute| Duration::from_secs(60) / per_minute;
    let lobby =
        RecordKind::service::<Lobby>().rate(interval(settings.requests_per_minute), REQUEST_BURST);
    let door = RecordKind::service::<Door>().rate(interval(settings.joins_per_minute), JOIN_BURST);
    let mut rules = matches::declare(queues::declare(rooms::declare(seats::declare(rules))));
    for kind in [
        lobby.public(MAIN).replies::<Reply>(),
        door.public(MAIN).replies::<Reply>(),
        // These take no requests, but refusing one locks the record.
        RecordKind::of::<Queue>().rate(interval(1), 1),
        RecordKind::of::<Room>().rate(interval(1), 1),
        RecordKind::of::<Match>().rate(interval(1), 1).relay("relay"),
    ] {
        rules = rules.record_kind(match &settings.pool {
            Some(pool) => kind.pool(pool),
            None => kind,
        });
    }
    Ok(rules)
}

/// Has the clerk for that player, queue, room or match get `message`. It locks nothing.
pub fn tell_clerk<G: LobbyGame>(
    transaction: &mut Transaction<'_, G>,
    subject: EntityId,
    message: Message,
) -> Outcome {
    Ok(transaction.send_to::<Lobby>(clerk_of::<Lobby>(subject.0), message)?)
}

impl<G: LobbyGame> RecordHooks<G> for Lobby {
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
            Message::Act { player, request } if player.is_player() => {
                act(transaction, player, request)
            }
            Message::Act { player, .. } => Err(invalid(format!("entity {player} is not a player"))),
            Message::Finish { id, ranks } => matches::end_with_ranks(transaction, id, ranks),
            Message::Round(mode) => queues::run_round(transaction, &mode),
            Message::PartyChanged(party) => queues::check_party(transaction, party),
            Message::RollCall(room) => rooms::call_roll(transaction, room),
            Message::Abandon(room) => rooms::abandon(transaction, room),
            Message::ClearUp(id) => matches::clear_up(transaction, id),
            Message::Record { player, result } => matches::record(transaction, player, result),
            Message::CameOrWent(player) => remind::<G, Self>(
                transaction,
                ("look for", player.0),
                PRESENCE_DELAY,
                Message::LookFor(player),
            ),
            Message::LookFor(player) => match seats::of(transaction, player)? {
                Some(Holder::Room(room)) => tell_clerk(transaction, room, Message::RollCall(room)),
                Some(Holder::Queue { queue, leader }) => {
                    queues::check_presence(transaction, queue, leader)
                }
                None => Ok(()),
            },
            Message::ExpireInvitation { player, room } => {
                rooms::expire_invitation(transaction, player, room)
            }
        }
    }

    /// Only a game's hook, or a mode that it has dropped, makes the lobby refuse its own message.
    fn refused(
        &mut self,
        transaction: &mut Transaction<'_, G>,
        refuser: EntityId,
        message: &Payload,
        _: &str,
    ) -> Outcome {
        // What a game's hook has sent from here is the game's to mend.
        let (false, Ok(message)) = (refuser.is_player(), message.decode()) else { return Ok(()) };
        let delay = match message {
            Message::RollCall(room) => {
                return tell_clerk(transaction, room, Message::Abandon(room));
            }
            Message::Round(mode) => return queues::schedule_round(transaction, &mode, RETRY_DELAY),
            Message::Record { .. } => RECORD_RETRY_DELAY,
            _ => RETRY_DELAY,
        };
        let number = transaction.random().bits();
        remind::<G, Self>(transaction, ("retry", number), delay, message)
    }
}

impl<G: LobbyGame> Service<G> for Lobby {
    fn player_enters(transaction: &mut Transaction<'_, G>) -> Outcome {
        note_coming_or_going(transaction)
    }

    fn player_leaves(transaction: &mut Transaction<'_, G>) -> Outcome {
        note_coming_or_going(transaction)
    }

    fn player_says(
        transaction: &mut Transaction<'_, G>,
        channel: &Channel,
        text: &str,
    ) -> Result<LineFate, Abort> {
        if !matches!(channel, Channel::Named(name) if name == Room::CHANNEL) {
            return Ok(LineFate::Passed);
        }
        rooms::say(transaction, transaction.id(), text).map(|()| LineFate::Taken)
    }
}

fn note_coming_or_going<G: LobbyGame>(transaction: &mut Transaction<'_, G>) -> Outcome {
    let player = transaction.id();
    if seats::of(transaction, player)?.is_some() {
        tell_clerk(transaction, player, Message::CameOrWent(player))?;
    }
    Ok(())
}

fn act<G: LobbyGame>(
    transaction: &mut Transaction<'_, G>,
    player: EntityId,
    request: Request,
) -> Outcome {
    match request {
        Request::Modes => {
            let settings = G::lobby_settings(transaction.config());
            Ok(transaction
                .reply(Reply::Modes { modes: settings.modes, regions: settings.regions })?)
        }
        Request::Leave => match seats::of(transaction, player)? {
            Some(Holder::Room(room)) => rooms::leave(transaction, room, player),
            Some(Holder::Queue { queue, leader }) => queues::leave(transaction, queue, leader),
            None => Ok(()),
        },

        Request::Make(new) => rooms::make(transaction, player, new),
        Request::List(filter) => rooms::list(transaction, player, &filter),
        Request::Invite(who) => rooms::invite(transaction, player, &who),
        Request::Decline(room) => Ok(transaction.remove::<super::Invitation>(player, room)?),
        Request::Kick(member) => rooms::kick(transaction, player, member),
        Request::HandOver(member) => rooms::hand_over(transaction, player, member),
        Request::SetTeam { player: member, team } => {
            rooms::set_team(transaction, player, member, team)
        }
        Request::Ready(is_ready) => rooms::set_ready(transaction, player, is_ready),
        Request::Start => rooms::start(transaction, player),

        Request::Queue(wish) => queues::take_ticket(transaction, player, &wish),
        Request::Ticket => queues::describe_ticket(transaction, player),

        Request::Report(ranks) => matches::report(transaction, player, ranks),
        Request::Watch(id) => matches::watch(transaction, player, id),
        Request::StopWatching => matches::stop_watching(transaction, player),
        Request::Signal { to, text } => matches::signal(transaction, player, to, text),
        Request::IceServers => matches::give_ice_servers(transaction, player),
        Request::FallBack => matches::fall_back(transaction, player),
        Request::PassHost(next) => matches::pass_host(transaction, player, next),
    }
}
