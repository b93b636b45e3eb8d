//! The examples in docs/lobby.md, in a game that has no other service.

use worldmesh::testing::Shape;
use worldmesh::*;
use worldmesh_lobby::matcher::{Proposal, Round};
use worldmesh_lobby::{LobbyGame, Match, MatchKind, Mode, Phase, Settings};
use worldmesh_testkit::Simulation;

use crate::game::Hero;
use crate::hall::{ANN, BOB, CY, Hall};

struct Rpg;
type Config = ();

impl BodyHooks<Rpg> for Hero {}

impl Game for Rpg {
    type Config = Config;
    type Command = ();
    type Message = ();
    type Event = ();
    type Record = ();

    fn rules(&self, config: &Config) -> Result<Rules<Self>, SettingError> {
        let rules = Rules::new(8.0).kind(Kind::of::<Hero>());
        let arena = Rect::from_units([0.0, 0.0, 50.0, 50.0]);
        let rules =
            rules.space(Space::instance("duel", arena)).space(Space::instance("crypt", arena));
        worldmesh_lobby::add_to(rules, config)
    }

    fn new_player(&self, _: &mut NewPlayer<'_, Self>) -> Spawn<Self> {
        Spawn::new(Hero {}, Point::at(5.0, 5.0))
    }
}

impl LobbyGame for Rpg {
    fn lobby_settings(_: &Config) -> Settings {
        let duel = Mode::new("duel", MatchKind::Authoritative, 2, 1);
        let crypt = Mode::new("crypt", MatchKind::Authoritative, 1, 5);
        let crypt = crypt.role("tank", 1).role("healer", 1).role("other", 3);
        Settings { modes: vec![duel, Mode { has_backfill: true, ..crypt }], ..Settings::default() }
    }

    fn match_journey(
        _: &mut Transaction<'_, Self>,
        (_id, played): (EntityId, &Match),
        _players: &[EntityId],
    ) -> Result<Journey, Abort> {
        Ok(Journey::to(&played.mode, Point::at(5.0, 5.0)))
    }

    fn find_matches(round: &Round<'_>) -> Vec<Proposal> {
        let pairs = round.tickets.chunks_exact(2).enumerate();
        let friendly = pairs.filter(|(_, pair)| !pair[0].clashes_with(&pair[1]));
        let duel = |first| Proposal::Match { region: 0, teams: vec![vec![first], vec![first + 1]] };
        friendly.map(|(place, _)| duel(2 * place)).collect()
    }
}

#[test]
fn each_example_is_compiled_here() {
    let signs = |code: &str| code.replace(|it: char| it.is_whitespace() || it == ',', "");
    let compiled = signs(include_str!("manual.rs"));
    let blocks =
        Vec::from_iter(include_str!("../../../../docs/lobby.md").split("```rust\n").skip(1));
    assert_eq!(blocks.len(), 3);
    for (code, _) in blocks.into_iter().filter_map(|block| block.split_once("```")) {
        assert!(compiled.contains(signs(code).trim_end_matches('}')), "{code}");
    }
}

#[test]
fn its_own_matcher_makes_duels_and_an_unsound_proposal_is_refused_with_the_cause() {
    let mut hall = Hall::on(Simulation::new(Rpg, Shape::default()).unwrap(), 4);
    hall.play(&[ANN, BOB], "duel");
    assert_eq!(hall.phase(BOB), Some(Phase::Playing));

    hall.queue([CY, 3], "crypt");
    hall.run(1.0);
    let refused = worldmesh_store::Store::survey(hall.cluster.store()).unwrap().refused_mail;
    assert_eq!((hall.waits_in(CY).unwrap().waiting, refused), (2, 1));
    assert!(hall.cluster.hook_failures().1.unwrap().contains("a match that lacks a team"));
}
