//! A game that declares something impossible is told what, at start-up.

use std::time::Duration;

use worldmesh::*;
use worldmesh_config::Sources;

struct Faulty(fn(Rules<Self>) -> Rules<Self>, fn(&mut Population<'_, Self>));

#[derive(Default, Fields)]
struct Hero;

#[derive(Default, Fields)]
struct Ghost;

impl BodyHooks<Faulty> for Hero {}
impl BodyHooks<Faulty> for Ghost {}

impl Game for Faulty {
    type Config = ();
    type Command = ();
    type Message = ();
    type Event = ();
    type Record = ();

    fn rules(&self, _: &()) -> Result<Rules<Self>, SettingError> {
        Ok(self.0(Rules::new(8.0).kind(Kind::of::<Hero>())))
    }

    fn new_player(&self, _: &mut NewPlayer<'_, Self>) -> Spawn<Self> {
        Spawn::new(Ghost, Point::default())
    }

    fn populate(&self, space: &mut Population<'_, Self>) {
        self.1(space)
    }
}

fn square(side: f64) -> Rect {
    Rect::from_units([0.0, 0.0, side, side])
}

#[test]
fn each_fault_in_the_rules_is_named() {
    for (game, expected) in [
        (Faulty(|rules| rules.kind(Kind::of::<Hero>()), |_| {}), "the kind `hero` twice"),
        (
            Faulty(|rules| rules.kind(Kind::of::<Ghost>().watches::<Hero>(9.0, 8.0)), |_| {}),
            "its leave radius",
        ),
        (
            Faulty(|rules| rules.kind(Kind::of::<Ghost>().watches::<()>(1.0, 2.0)), |_| {}),
            "kinds that it does not declare",
        ),
        (
            Faulty(|rules| rules.space(Space::zone("world", square(99.0))), |_| {}),
            "the engine keeps",
        ),
        (
            Faulty(|rules| rules.space(Space::zone("cell", square(2.0))), |_| {}),
            "16 units each way",
        ),
        (
            Faulty(|rules| rules.space(Space::zone("inn", square(99.0)).capacity(0)), |_| {}),
            "room for no one",
        ),
        (Faulty(|rules| rules.rewind(Duration::MAX), |_| {}), "at most 1s"),
        (Faulty(|rules| rules.carry_radius(f32::MAX), |_| {}), "border zone"),
        (
            Faulty(|rules| rules, |space| _ = space.spawner("a", Ghost, Point::default())),
            "`ghost`, which is not in its rules",
        ),
        (
            Faulty(
                |rules| rules,
                |space| (0..2).for_each(|_| _ = space.spawner("a", Hero, Point::default())),
            ),
            "`a` in `world` twice",
        ),
    ] {
        let error =
            worldmesh_script::load(&game.into(), &Sources::default()).err().unwrap().to_string();
        assert!(error.contains(expected), "{error}");
    }
}
