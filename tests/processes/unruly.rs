//! A game whose hooks misbehave when a client says so. The tests in `hooks.rs` run it as processes.

use worldmesh::{
    Body, BodyHooks, EntityId, Fields, Game, Kind, NewPlayer, Outcome, RecordHooks, Rules,
    SettingError, Spawn, Transaction,
};

struct Unruly;

#[derive(Default, Fields)]
struct Player {
    #[field(owner)]
    obeyed: u32,
}

impl BodyHooks<Unruly> for Player {
    fn command(&mut self, body: &mut Body<'_, Unruly>, command: String) -> Outcome {
        self.obeyed += 1;
        let now = body.tick();
        while command == "wait" && body.tick() == now {}
        obey(&command)
    }
}

#[derive(Default, Fields)]
struct Ledger {
    #[field(durable)]
    obeyed: u32,
}

impl RecordHooks<Unruly> for Ledger {
    type Command = ();
    type Message = String;

    fn message(&mut self, _: &mut Transaction<'_, Unruly>, _: EntityId, order: String) -> Outcome {
        self.obeyed += 1;
        obey(&order)
    }
}

fn obey(order: &str) -> Outcome {
    match order {
        "panic" => panic!("as you wish"),
        "sleep" => std::thread::sleep(std::time::Duration::MAX),
        "abort" => std::process::abort(),
        "refuse" => return Err("not today".into()),
        _ => {}
    }
    Ok(())
}

impl Game for Unruly {
    type Config = ();
    type Command = String;
    type Message = ();
    type Event = ();
    type Record = Ledger;

    fn rules(&self, _: &()) -> Result<Rules<Self>, SettingError> {
        Ok(Rules::new(8.0).kind(Kind::of::<Player>()))
    }

    fn new_player(&self, player: &mut NewPlayer<'_, Self>) -> Spawn<Self> {
        Spawn::new(Player::default(), player.bounds().centre())
    }
}

fn main() {
    worldmesh::run(Unruly)
}
