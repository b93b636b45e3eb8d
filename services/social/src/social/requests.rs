//! What all services do alike with a request, a timer and a row.

use std::time::{Duration, SystemTime};

use serde::Serialize;
use worldmesh::{
    Abort, Due, EntityId, Fields, Game, Outcome, Payload, Query, RecordHooks, Refused, Transaction,
};

use super::economy::{self, MAX_MONEY};
use super::refusals::invalid;
use super::{Choice, Goods, SocialGame, friends, guilds, leaderboards, mail, market, parties};

/// The name of each service's public record.
pub const MAIN: &str = "main";
/// A record has room for 10,000 timers, and runs one transaction at a time.
const CLERKS: u64 = 256;
const RETRY_DELAY: Duration = Duration::from_secs(3600);
/// The rows on a page of a search, a log or a leaderboard.
pub(super) const PAGE_ROWS: u32 = 20;

/// A request to any service. `C` is the game's [`Choice`].
#[derive(Debug, Clone, PartialEq)]
#[allow(missing_docs)]
pub enum Request<C> {
    Friends(friends::Request),
    Parties(parties::Request),
    Guilds(guilds::Request<C>),
    Mail(mail::Request<C>),
    Market(market::Request<C>),
    Leaderboards(leaderboards::Request),
}

/// The record that takes requests and messages for the service `K`, such as [`mail::Mail`].
pub fn address_of<K: Fields>() -> EntityId {
    EntityId::named_in(K::NAME, MAIN)
}

/// The record of the service `K` that keeps the timer for that player, letter or listing.
pub fn clerk_of<K: Fields>(subject: u64) -> EntityId {
    EntityId::named_in(K::NAME, &format!("clerk {}", subject % CLERKS))
}

/// The player whose request the `command` hook has.
pub fn caller<G: Game>(transaction: &Transaction<'_, G>) -> EntityId {
    transaction.caller().expect("a command comes from a client")
}

/// Lets the game refuse a request, and takes the price that it names.
pub(super) fn charge<G: SocialGame>(
    transaction: &mut Transaction<'_, G>,
    player: EntityId,
    request: Request<Choice<G>>,
) -> Outcome {
    if !player.is_player() {
        return Err(invalid(format!("entity {player} is not a player")));
    }
    let price = G::price(transaction, player, &request)?;
    economy::take(transaction, player, &Goods::of_money(price))?;
    economy::note_fee(transaction, player, price)
}

/// Has a clerk get `message` after `delay`. It replaces the service's timer for that topic and subject.
pub fn remind<G: Game, K: RecordHooks<G>>(
    transaction: &mut Transaction<'_, G>,
    (topic, subject): (&str, u64),
    delay: Duration,
    message: K::Message,
) -> Outcome {
    let due = Due::at(transaction.now() + delay);
    Ok(transaction.set_timer::<K>(
        clerk_of::<K>(subject),
        &format!("{topic} {subject}"),
        due,
        message,
    )?)
}

/// Ends that timer.
pub fn cancel_reminder<G: Game, K: Fields>(
    transaction: &mut Transaction<'_, G>,
    (topic, subject): (&str, u64),
) -> Outcome {
    Ok(transaction.cancel_timer(clerk_of::<K>(subject), &format!("{topic} {subject}"))?)
}

/// For a `refused` hook. What a record has sent itself must happen in the end, so it comes again later.
pub(super) fn retry_own_message<G: SocialGame, K: RecordHooks<G>>(
    transaction: &mut Transaction<'_, G>,
    refuser: EntityId,
    message: &Payload,
) -> Outcome {
    if refuser == transaction.id() {
        let message = message.decode().map_err(|error| error.to_string())?;
        let name = format!("retry {}", new_id(transaction));
        transaction.set_timer::<K>(
            refuser,
            &name,
            Due::at(transaction.now() + RETRY_DELAY),
            message,
        )?;
    }
    Ok(())
}

/// For a letter, a listing or a place in a bank. JavaScript and Luau have it exactly.
pub(super) fn new_id<G: SocialGame>(transaction: &mut Transaction<'_, G>) -> u64 {
    transaction.random().bits() & MAX_MONEY
}

/// The time `delay` from now, in milliseconds since 1970.
pub fn time_ms<G: Game>(transaction: &Transaction<'_, G>, delay: Duration) -> u64 {
    let since_1970 = (transaction.now() + delay).duration_since(SystemTime::UNIX_EPOCH);
    since_1970.unwrap_or_default().as_millis() as u64
}

/// The real time, in milliseconds since 1970.
pub fn now_ms<G: Game>(transaction: &Transaction<'_, G>) -> u64 {
    time_ms(transaction, Duration::ZERO)
}

/// Gives a player a row, which their client is then sent.
pub fn put_for<G: Game>(
    transaction: &mut Transaction<'_, G>,
    player: EntityId,
    row: impl Fields,
) -> Outcome {
    transaction.put(player, row)?;
    Ok(transaction.add_watcher(player, player)?)
}

/// The first 256 rows of a query that selects no more.
pub fn all_rows<G: Game, R: Fields>(
    transaction: &mut Transaction<'_, G>,
    query: Query,
) -> Result<Vec<R>, Abort> {
    let page = transaction.query(&query.limit(256))?;
    Ok(page.rows.into_iter().map(|(_, row)| row).collect())
}

/// Replies with a page of so many rows, or of fewer if their items are too large for one reply.
pub(super) fn reply_with_page<G: SocialGame, R: Serialize + 'static>(
    transaction: &mut Transaction<'_, G>,
    mut rows: u32,
    page_of: impl Fn(&mut Transaction<'_, G>, u32) -> Result<R, Abort>,
) -> Outcome {
    loop {
        let page = page_of(transaction, rows)?;
        match transaction.reply(page) {
            Err(Refused::Unsendable(_)) if rows > 1 => rows = rows.div_ceil(4),
            outcome => return Ok(outcome?),
        }
    }
}

/// For a table of another service, which has no rows if the game has left that service off.
pub(super) fn unless_off<T: Default>(rows: Result<T, Refused>) -> Result<T, Refused> {
    match rows {
        Err(Refused::Undeclared { .. }) => Ok(T::default()),
        rows => rows,
    }
}

macro_rules! requests_from {
    ($($service:ident($request:ty),)*) => {$(
        impl<C> From<$request> for Request<C> {
            fn from(request: $request) -> Self {
                Self::$service(request)
            }
        }
    )*};
}
requests_from! {
    Friends(friends::Request),
    Parties(parties::Request),
    Guilds(guilds::Request<C>),
    Mail(mail::Request<C>),
    Market(market::Request<C>),
    Leaderboards(leaderboards::Request),
}
