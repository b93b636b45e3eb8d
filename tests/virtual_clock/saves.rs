//! Saves, as the game that wrote them changes.

use worldmesh::testing::Shape;
use worldmesh::*;
use worldmesh_store::Store;
use worldmesh_testkit::Simulation;

const PLAYER: EntityId = EntityId(1);

/// One release of a game, by its record and its `SAVE_VERSION`.
struct Release<R, const VERSION: u32>
where
    Self: Game,
{
    kind: fn() -> Kind<Self>,
    migrate: fn(&mut Save) -> Outcome,
}

type Old = Release<Purse, 1>;
type New = Release<Wallet, 2>;

macro_rules! releases {
    ($(($record:ty, $version:literal)),*) => {$(
        impl Game for Release<$record, $version> {
            type Config = ();
            type Command = ();
            type Message = ();
            type Event = ();
            type Record = $record;
            const SAVE_VERSION: u32 = $version;

            fn rules(&self, _: &()) -> Result<Rules<Self>, SettingError> {
                Ok(Rules::new(8.0).kind((self.kind)()))
            }

            fn new_player(&self, _: &mut NewPlayer<'_, Self>) -> Spawn<Self> {
                Spawn::new(First::default(), Point::at(5.0, 5.0))
            }

            fn migrate(&self, save: &mut Save) -> Outcome {
                (self.migrate)(save)
            }
        }
    )*};
}
releases!((Purse, 1), (Wallet, 2));

fn old<K: BodyHooks<Old>>() -> Old {
    Release { kind: Kind::of::<K>, migrate: |_| panic!("no migration is due") }
}

fn new<K: BodyHooks<New>>(migrate: fn(&mut Save) -> Outcome) -> New {
    Release { kind: Kind::of::<K>, migrate }
}

macro_rules! inert {
    ($($name:ident),*) => {$(
        impl<G: Game> BodyHooks<G> for $name {}
        impl<G: Game> RecordHooks<G> for $name {
            type Command = ();
            type Message = ();
        }
    )*};
}
inert!(Trimmed, Retyped, Knight, Wallet);

#[derive(Default, Fields)]
#[fields(name = "hero")]
struct First {
    #[field(durable)]
    hp: u32,
    #[field(durable)]
    motto: String,
    mood: u32,
}

impl<G: Game> BodyHooks<G> for First {
    fn spawn(&mut self, body: &mut Body<'_, G>) -> Outcome {
        if body.is_new() {
            *self = Self { hp: 7, motto: "onward".into(), mood: 3 };
        }
        Ok(())
    }
}

#[derive(Default, Fields)]
struct Purse {
    #[field(durable)]
    gold: u32,
}

impl<G: Game> RecordHooks<G> for Purse {
    type Command = ();
    type Message = ();

    fn login(&mut self, _: &mut Transaction<'_, G>) -> Outcome {
        self.gold += 10;
        Ok(())
    }
}

#[derive(Fields)]
#[fields(name = "hero")]
struct Trimmed {
    #[field(durable)]
    mana: u32,
    #[field(durable)]
    hp: u64,
}

impl Default for Trimmed {
    fn default() -> Self {
        Self { mana: 50, hp: 0 }
    }
}

#[derive(Default, Fields)]
#[fields(name = "hero")]
struct Retyped {
    #[field(durable)]
    hp: Vec<u32>,
}

#[derive(Default, Fields)]
struct Knight {
    #[field(durable)]
    health: String,
}

#[derive(Default, Fields)]
struct Wallet {
    #[field(owner, durable)]
    gold: (u32, u32),
}

fn saved_by_the_first_release() -> Simulation {
    let mut cluster =
        Simulation::new(old::<First>(), Shape::default().nodes(1)).expect("the game is sound");
    cluster.join();
    cluster.restart(old::<First>()).expect("the game is sound")
}

#[test]
fn added_and_removed_fields_just_work_and_a_removed_one_is_there_when_the_game_goes_back() {
    let mut cluster = saved_by_the_first_release().restart(old::<Trimmed>()).unwrap();
    cluster.join();
    let hero = cluster.body::<Trimmed>(PLAYER).unwrap().fields;
    assert_eq!((hero.hp, hero.mana), (7, 50));

    let mut cluster = cluster.restart(old::<First>()).unwrap();
    cluster.join();
    let hero = cluster.body::<First>(PLAYER).unwrap().fields;
    assert_eq!((hero.hp, hero.motto.as_str(), hero.mood), (7, "onward", 0));
    assert_eq!(cluster.books().record(PLAYER).unwrap().unwrap().get("gold"), Some(30));
}

#[test]
fn a_migration_renames_a_kind_and_a_field_and_changes_types_just_once() {
    let game = || {
        new::<Knight>(|save| {
            assert_eq!(save.version(), 1);
            if save.kind() == Save::RECORD {
                return save.convert("gold", |gold: u32| (gold / 4, gold % 4));
            }
            save.set_kind("knight");
            save.rename("hp", "health");
            save.convert("health", |health: u32| format!("{health} of 10"))
        })
    };
    let mut cluster = saved_by_the_first_release().restart(game()).unwrap();
    for _ in 0..2 {
        let bot = cluster.join();
        assert_eq!(cluster.body::<Knight>(PLAYER).unwrap().fields.health, "7 of 10");
        assert_eq!(cluster.session(bot).record_field("gold"), Some((2, 2)));
        cluster = cluster.restart(game()).unwrap();
    }

    let mut cluster = cluster.restart(old::<Knight>()).unwrap();
    let bot = cluster.join();
    assert!(
        cluster.farewell(bot).unwrap().ends_with("it is of version 2, and this game reads up to 1")
    );
}

#[test]
fn a_save_that_does_not_fit_is_refused_by_the_fields_name_and_left_untouched() {
    #[track_caller]
    fn assert_refused<G: Game>(game: G, expected: &str) {
        let mut cluster = saved_by_the_first_release();
        let before = (cluster.store().load_body(PLAYER), cluster.store().load_record(PLAYER));
        let mut cluster = cluster.restart(game).expect("the game is sound");
        let bot = cluster.join();
        let why = cluster.farewell(bot).unwrap_or("it was let in");
        assert!(
            why.starts_with("the player's save does not fit") && why.contains(expected),
            "{why}"
        );
        cluster.run_for(std::time::Duration::from_secs(3));
        assert!(cluster.traces().is_empty());
        assert_eq!(
            (cluster.store().load_body(PLAYER), cluster.store().load_record(PLAYER)),
            before
        );
    }
    assert_refused(old::<Retyped>(), "the field `hp` does not hold a `Vec<u32>`");
    assert_refused(old::<Knight>(), "the game has no kind `hero`");
    assert_refused(new::<First>(|_| Ok(())), "the field `gold` does not hold a `(u32,u32)`");
    assert_refused(
        new::<First>(|save| save.convert("motto", |motto: u8| motto)),
        "cannot read the field `motto`",
    );
    assert_refused(new::<First>(|_| panic!("oops")), "its migration has failed");
}

#[test]
fn a_new_player_of_a_kind_that_is_not_declared_is_refused_with_its_name() {
    let mut cluster = Simulation::new(old::<Knight>(), Shape::default()).unwrap();
    let bot = cluster.join();
    assert!(cluster.farewell(bot).unwrap().ends_with("the kind `hero` is not in the game's rules"));
}
