//! Turns services on.

use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;
use worldmesh::{RecordKind, Rules, Service, SettingError, Table};

use super::requests::MAIN;
use super::settings::unfit;
use super::{
    Fees, Settings, SocialGame, friends, groups, guilds, leaderboards, mail, market, parties,
};

const BURST: u32 = 30;

/// The services that a game has.
///
/// ```ignore
/// let rules = Services::new(config).friends().guilds().mail().pool("social").add_to(rules)?;
/// ```
pub struct Services<G: SocialGame> {
    settings: Settings,
    pool: Option<String>,
    /// Each part by its name, so that one which several services need is declared once.
    parts: Vec<(&'static str, Part<G>)>,
}

type Part<G> = fn(&Services<G>, Rules<G>) -> Rules<G>;

impl<G: SocialGame> Services<G> {
    /// None so far.
    pub fn new(config: &G::Config) -> Self {
        Self { settings: G::settings(config), pool: None, parts: Vec::new() }
    }

    /// Friends, blocks, and players by name.
    pub fn friends(self) -> Self {
        self.with("friends", friends::declare)
    }

    /// Parties.
    pub fn parties(self) -> Self {
        self.with("groups", groups::declare).with("parties", parties::declare)
    }

    /// Guilds.
    pub fn guilds(self) -> Self {
        self.with("groups", groups::declare).with("guilds", guilds::declare)
    }

    /// Letters.
    pub fn mail(self) -> Self {
        self.with("mail", mail::declare)
    }

    /// The market, and with it the mail by which it pays.
    pub fn market(self) -> Self {
        self.mail().with("market", market::declare)
    }

    /// Leaderboards, and with them the mail by which rewards come.
    pub fn leaderboards(self) -> Self {
        self.mail().with("leaderboards", leaderboards::declare)
    }

    /// Puts the services' records and timers on the object servers of that pool.
    pub fn pool(self, pool: &str) -> Self {
        Self { pool: Some(pool.into()), ..self }
    }

    /// Checks the settings, and adds the services to the game's rules.
    pub fn add_to(self, rules: Rules<G>) -> Result<Rules<G>, SettingError> {
        self.settings.check()?;
        if self.settings.boards.iter().any(|board| board.is_for_guilds) && !self.has("guilds") {
            return Err(unfit("a board for guilds, which are not turned on".into()));
        }
        let mut rules = rules.table(Table::of::<Fees>());
        for (_, declare) in &self.parts {
            rules = declare(&self, rules);
        }
        Ok(rules)
    }

    fn has(&self, name: &str) -> bool {
        self.parts.iter().any(|&(known, _)| known == name)
    }

    fn with(mut self, name: &'static str, part: Part<G>) -> Self {
        if !self.has(name) {
            self.parts.push((name, part));
        }
        self
    }

    /// The kind of the service `K`, which replies with an `R`.
    pub(super) fn service<K: Service<G>, R: Serialize + DeserializeOwned + 'static>(
        &self,
    ) -> RecordKind<G> {
        let interval = Duration::from_secs(60) / self.settings.requests_per_minute;
        self.pooled(RecordKind::service::<K>().public(MAIN).replies::<R>().rate(interval, BURST))
    }

    pub(super) fn pooled(&self, kind: RecordKind<G>) -> RecordKind<G> {
        match &self.pool {
            Some(pool) => kind.pool(pool),
            None => kind,
        }
    }
}
