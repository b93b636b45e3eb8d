//! A game whose hooks misbehave when a client says so. The tests in `games.rs` run it as processes.

use worldmesh::{
    Body, BodyHooks, Fields, Game, Kind, NewPlayer, Outcome, Rules, SettingError, Spawn,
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
        match command.as_str() {
            "panic" => panic!("as you wish"),
            "wait" => {
                let now = body.tick();
                while body.tick() == now {}
            }
            "sleep" => std::thread::sleep(std::time::Duration::MAX),
            _ => {}
        }
        Ok(())
    }
}

impl Game for Unruly {
    type Config = ();
    type Command = String;
    type Message = ();
    type Event = ();
    type Record = ();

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
