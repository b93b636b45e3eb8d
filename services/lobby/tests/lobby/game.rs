//! A game with a mode for each thing that the tests try.

use std::time::Duration;

use worldmesh::*;
use worldmesh_lobby::{LobbyGame, Match, MatchKind, MatchResult, Mode, Settings, Turn};
use worldmesh_social::{Inventory, Label, Services, SocialGame};

pub const ARENA: &str = "arena";
/// One against one, with a ready check.
pub const DUEL: &str = "duel";
/// Two against two, with a ready check.
pub const PAIRS: &str = "pairs";
/// A tank and two others, with backfill.
pub const DUNGEON: &str = "dungeon";
/// Relayed, for two or three who each are a team.
pub const RACE: &str = "race";
pub const HOSTED: &str = "hosted";
/// Relayed, for two.
pub const BLITZ: &str = "blitz";
pub const RIDE: &str = "ride";
/// The largest.
pub const WAR: &str = "war";
/// The game has no place for it.
pub const BROKEN: &str = "broken";

pub struct Games;

#[derive(Default, Fields)]
pub struct Hero {}

#[derive(Default, Fields)]
pub struct Career {
    #[field(owner, durable)]
    pub results: u32,
}

impl Game for Games {
    type Config = ();
    /// The ranks with which the match is to end.
    type Command = Vec<u8>;
    type Message = ();
    type Event = ();
    type Record = Career;

    fn rules(&self, config: &()) -> Result<Rules<Self>, SettingError> {
        let arena = Space::instance(ARENA, Rect::from_units([0.0, 0.0, 50.0, 50.0]));
        let rules = Rules::new(8.0).kind(Kind::of::<Hero>()).space(arena);
        worldmesh_lobby::add_to(Services::new(config).friends().parties().add_to(rules)?, config)
    }

    fn new_player(&self, player: &mut NewPlayer<'_, Self>) -> Spawn<Self> {
        let bounds = player.bounds();
        Spawn::new(Hero {}, player.random().point_in(bounds))
    }
}

impl BodyHooks<Games> for Hero {
    fn command(&mut self, body: &mut Body<'_, Games>, ranks: Vec<u8>) -> Outcome {
        worldmesh_lobby::finish_from_body(body, ranks)
    }
}

impl RecordHooks<Games> for Career {
    type Command = ();
    type Message = ();
}

impl LobbyGame for Games {
    fn lobby_settings(_: &()) -> Settings {
        use MatchKind::*;
        let at_once = |name, kind, teams, size| Mode {
            ready_check_s: 0,
            ..Mode::new(name, kind, teams, size)
        };
        Settings {
            modes: vec![
                Mode::new(DUEL, Authoritative, 2, 1),
                Mode::new(PAIRS, Authoritative, 2, 2),
                Mode {
                    has_backfill: true,
                    ..at_once(DUNGEON, Authoritative, 1, 3).role("tank", 1).role("other", 2)
                },
                Mode { min_players: 2, ..at_once(RACE, Relayed, 3, 1) },
                Mode { min_players: 2, ..at_once(HOSTED, Hosted, 3, 1) },
                at_once(BLITZ, Relayed, 2, 1),
                at_once(RIDE, Relayed, 1, 2).role("rider", 1).role("horse", 1),
                at_once(WAR, Authoritative, 2, 64),
                at_once(BROKEN, Authoritative, 2, 1),
            ],
            regions: vec!["east".into(), "west".into()],
            turn: Some(Turn { urls: vec!["turn:turn.example.com".into()], secret: "north".into() }),
            pool: Some("lobby".into()),
            patience: Duration::from_secs(20),
            ..Settings::default()
        }
    }

    fn match_journey(
        _: &mut Transaction<'_, Self>,
        (_, played): (EntityId, &Match),
        _: &[EntityId],
    ) -> Result<Journey, Abort> {
        if played.mode == BROKEN {
            Err("no arena".into())
        } else {
            Ok(Journey::to(ARENA, Point::at(5.0, 5.0)))
        }
    }

    fn match_ended(
        transaction: &mut Transaction<'_, Self>,
        player: EntityId,
        _: &MatchResult,
    ) -> Outcome {
        transaction.open(player)?.results += 1;
        Ok(())
    }
}

impl SocialGame for Games {
    type PartyFields = ();
}

/// Friends and parties cost nothing, and move nothing.
impl Inventory for Career {
    type Item = ();
    type Choice = ();

    fn take_money(&mut self, _: u64) -> Outcome {
        Ok(())
    }

    fn give_money(&mut self, _: u64) -> Outcome {
        Ok(())
    }

    fn take_item(&mut self, _: &()) -> Outcome {
        Ok(())
    }

    fn give_item(&mut self, _: ()) -> Outcome {
        Ok(())
    }

    fn label(_: &()) -> Label {
        Label { category: String::new(), name: String::new() }
    }
}
