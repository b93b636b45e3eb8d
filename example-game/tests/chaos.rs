//! A slice of `sim chaos`.

use worldmesh_config::Sources;
use worldmesh_testkit::Chaos;

use crate::club_scenario::Clubs;
use crate::expedition::Expedition;
use crate::game::Example;
use crate::market::MarketDay;
use crate::tournament::Tournament;
use crate::trade::Trade;

fn chaos() -> Chaos {
    let sources = Sources { overrides: vec![Chaos::SETTING.into()], ..Sources::default() };
    Chaos::new(
        worldmesh_script::load(&Example.into(), &sources).expect("it is valid"),
        vec![
            Box::new(Trade::default()),
            Box::new(Clubs::default()),
            Box::new(MarketDay::default()),
            Box::new(Tournament::default()),
            Box::new(Expedition),
        ],
    )
}

#[test]
fn a_seed_keeps_every_promise_under_its_faults_and_replays_exactly_after_any_other() {
    let mut chaos = chaos();
    let [first, other, lobby, delve, again] = [1, 2, 3, 4, 1].map(|seed| chaos.run(seed));
    assert_eq!(first.report.violations, [""; 0]);
    assert!(!first.exercise.faults.is_empty() && first.exercise.engine["handoffs"] > 50);
    assert!(first.exercise.engine["timers fired"] > 0 && other.report.violations.is_empty());
    assert!(other.exercise.game["sales"] > 0 && other.exercise.game["deposits"] > 0);
    assert_eq!(lobby.report.violations, [""; 0]);
    assert!(lobby.report.matches > 0 && lobby.exercise.engine["frames stored"] > 0);
    assert_eq!(delve.report.violations, [""; 0]);
    assert!(delve.exercise.engine["doors set"] > 0);
    assert!(first == again && first != other);
}
