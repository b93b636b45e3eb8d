//! The services' limits and fees.

use std::ops::RangeInclusive;
use std::time::Duration;

use worldmesh::SettingError;

use super::leaderboards::Board;

const MINUTE: Duration = Duration::from_secs(60);
const HOUR: Duration = Duration::from_secs(3600);
const DAY: Duration = Duration::from_secs(24 * 3600);
const YEAR: Duration = Duration::from_secs(366 * 24 * 3600);

/// The services' limits and fees. Write those that differ, and end with `..Settings::default()`.
#[derive(Debug, Clone)]
pub struct Settings {
    /// How often a player may ask one service, after a burst of 30.
    pub requests_per_minute: u32,
    /// A player's friends, with the requests that they have sent. They may block as many players.
    pub friends: u64,
    /// The friend requests that wait for a player, the same for invitations, and a guild's applications.
    pub pending: u64,
    /// How long an invitation to a party lasts.
    pub party_invitation_lifetime: Duration,
    /// How long an invitation or an application to a guild lasts.
    pub guild_invitation_lifetime: Duration,
    /// The players in a party.
    pub party_size: u64,
    /// How long a party keeps a member who has left the game.
    pub party_patience: Duration,
    /// The players in a guild.
    pub guild_size: u64,
    /// The items in a guild's bank.
    pub bank_size: u64,
    /// The lines of chat that a party or a guild keeps.
    pub chat_history: u64,
    /// The items in one letter, or in one deposit.
    pub items_at_once: u64,
    /// The letters from players in a mailbox. With as many others, its player can neither send goods nor use the market.
    pub mailbox_size: u64,
    /// The letters from one player in another's mailbox.
    pub letters_from_one: u64,
    /// How long a letter waits before it is returned, or thrown away if it holds nothing.
    pub letter_lifetime: Duration,
    /// A player's listings. They may have the highest bid on as many.
    pub listings: u64,
    /// How long a seller may have a listing last.
    pub listing_lifetime: RangeInclusive<Duration>,
    /// The thousandths of the asking price that a seller puts down, and gets back if the item sells.
    pub deposit_per_mille: u16,
    /// The thousandths of a sale that the market keeps.
    pub fee_per_mille: u16,
    /// The thousandths by which a bid must beat the last, and at least by 1.
    pub raise_per_mille: u16,
    /// The leaderboards.
    pub boards: Vec<Board>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            requests_per_minute: 240,
            friends: 200,
            pending: 50,
            party_invitation_lifetime: 2 * MINUTE,
            guild_invitation_lifetime: 7 * DAY,
            party_size: 5,
            party_patience: 5 * MINUTE,
            guild_size: 1000,
            bank_size: 200,
            chat_history: 50,
            items_at_once: 8,
            mailbox_size: 100,
            letters_from_one: 20,
            letter_lifetime: 30 * DAY,
            listings: 100,
            listing_lifetime: HOUR..=7 * DAY,
            deposit_per_mille: 10,
            fee_per_mille: 50,
            raise_per_mille: 50,
            boards: Vec::new(),
        }
    }
}

impl Settings {
    pub(super) fn check(&self) -> Result<(), SettingError> {
        let (shortest, longest) = self.listing_lifetime.clone().into_inner();
        let year = YEAR.as_secs();
        for (name, value, range) in [
            ("requests_per_minute", self.requests_per_minute.into(), 1..=60_000),
            ("friends", self.friends, 1..=250),
            ("pending", self.pending, 1..=250),
            ("party_invitation_lifetime", self.party_invitation_lifetime.as_secs(), 1..=year),
            ("guild_invitation_lifetime", self.guild_invitation_lifetime.as_secs(), 1..=year),
            ("party_size", self.party_size, 2..=40),
            ("party_patience", self.party_patience.as_secs(), 10..=year),
            ("guild_size", self.guild_size, 1..=5000),
            ("bank_size", self.bank_size, 0..=5000),
            ("chat_history", self.chat_history, 1..=250),
            ("items_at_once", self.items_at_once, 1..=12),
            ("mailbox_size", self.mailbox_size, 1..=1000),
            ("letters_from_one", self.letters_from_one, 1..=1000),
            ("letter_lifetime", self.letter_lifetime.as_secs(), 1..=year),
            ("listings", self.listings, 1..=2000),
            ("listing_lifetime", longest.as_secs(), shortest.as_secs().max(1)..=year),
            ("deposit_per_mille", self.deposit_per_mille.into(), 0..=1000),
            ("fee_per_mille", self.fee_per_mille.into(), 0..=1000),
            ("raise_per_mille", self.raise_per_mille.into(), 0..=1000),
        ] {
            if !range.contains(&value) {
                let (least, most) = range.into_inner();
                return Err(unfit(format!(
                    "`{name}` at {value}, which must be from {least} to {most}"
                )));
            }
        }
        for (place, board) in self.boards.iter().enumerate() {
            if self.boards[..place].iter().any(|other| other.name == board.name) {
                return Err(unfit(format!("the board `{}` twice", board.name)));
            }
            board.check().map_err(|why| unfit(format!("the board `{}`, and {why}", board.name)))?;
        }
        Ok(())
    }
}

pub(super) fn unfit(what: String) -> SettingError {
    SettingError::new("game", format!("has social settings with {what}"))
}
