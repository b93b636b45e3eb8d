use std::time::Duration;

use serde::{Deserialize, Serialize};
use worldmesh::{Body, BodyHooks, EntityId, Fields, Game, Kind, NewPlayer, Outcome, Population};
use worldmesh::{Index, Query, RecordHooks, Rules, SettingError, Spawn, Table, Transaction};

struct Wisps;

fn main() {
    worldmesh::run(Wisps)
}

#[derive(Serialize, Deserialize)]
enum Command {
    Zap,
}

#[derive(Serialize, Deserialize)]
enum Message {
    Zapped { damage: u32 },
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
enum Event {
    Popped,
}

const ZAP_RANGE: f32 = 20.0;

#[derive(Default, Fields)]
struct Mage {
    #[field(owner, durable)]
    casts: u32,
}

impl BodyHooks<Wisps> for Mage {
    fn command(&mut self, body: &mut Body<'_, Wisps>, command: Command) -> Outcome {
        match command {
            Command::Zap if body.has_timer("cooldown") => Err("not ready".into()),
            Command::Zap => {
                self.casts += 1;
                body.set_timer("cooldown", Duration::from_millis(500))?;
                let wisp = body.nearest::<Wisp>(ZAP_RANGE).ok_or("no wisp is near")?;
                Ok(body.send(wisp.id, Message::Zapped { damage: 5 })?)
            }
        }
    }
}

#[derive(Default, Fields)]
struct Wisp {
    #[field(everyone)]
    health: u32,
}

impl BodyHooks<Wisps> for Wisp {
    fn tick(&mut self, body: &mut Body<'_, Wisps>) -> Outcome {
        let drift = body.velocity() * 0.9 + body.random().in_disc();
        body.set_velocity(drift);
        Ok(())
    }

    fn message(&mut self, body: &mut Body<'_, Wisps>, from: EntityId, message: Message) -> Outcome {
        let Message::Zapped { damage } = message;
        self.health = self.health.saturating_sub(damage);
        if self.health == 0 {
            body.emit(Event::Popped)?;
            body.send_to_record(from, Bounty(3))?;
            body.despawn();
        }
        Ok(())
    }
}

#[derive(Default, Fields)]
struct Purse {
    #[field(owner, durable)]
    coins: u32,
}

#[derive(Serialize, Deserialize)]
struct Bounty(u32);

#[derive(Default, Fields)]
struct Score {
    coins: u32,
}

#[derive(Serialize, Deserialize)]
struct Standings {
    best: Vec<(EntityId, u32)>,
    rank: Option<u64>,
}

impl RecordHooks<Wisps> for Purse {
    type Command = ();
    type Message = Bounty;

    fn message(&mut self, txn: &mut Transaction<'_, Wisps>, _: EntityId, paid: Bounty) -> Outcome {
        self.coins += paid.0;
        Ok(txn.put(txn.id(), Score { coins: self.coins })?)
    }

    fn command(&mut self, txn: &mut Transaction<'_, Wisps>, (): ()) -> Outcome {
        let richest = Query::index("richest").limit(10);
        let page = txn.query::<Score>(&richest)?;
        let best = page.rows.iter().map(|(player, score)| (*player, score.coins)).collect();
        let rank = txn.rank::<Score>(&richest, txn.id(), ())?;
        Ok(txn.reply(Standings { best, rank })?)
    }
}

impl Game for Wisps {
    type Config = ();
    type Command = Command;
    type Message = Message;
    type Event = Event;
    type Record = Purse;

    fn rules(&self, _: &()) -> Result<Rules<Self>, SettingError> {
        let scores = Table::of::<Score>().index(Index::new("richest").descending("coins"));
        let rules = Rules::new(8.0).query_radius(ZAP_RANGE).table(scores).replies::<Standings>();
        Ok(rules.kind(Kind::of::<Mage>()).kind(Kind::of::<Wisp>().speed(2.0)))
    }

    fn new_player(&self, player: &mut NewPlayer<'_, Self>) -> Spawn<Self> {
        Spawn::new(Mage::default(), player.bounds().centre())
    }

    fn populate(&self, space: &mut Population<'_, Self>) {
        let wisps = space.spawner("wisps", Wisp { health: 5 }, space.bounds().centre());
        wisps.scatter(100, 50.0).respawn_after(Duration::from_secs(10));
    }
}

#[test]
fn a_zap_pops_a_wisp_and_pays() {
    use worldmesh::testing::{Shape, VirtualCluster};

    let mut cluster = VirtualCluster::new(Wisps, Shape::default()).unwrap();
    let mage = cluster.join();
    cluster.session_mut(mage).command(&Command::Zap).unwrap();
    cluster.run_for(Duration::from_secs(1));

    assert_eq!(cluster.bodies::<Wisp>().len(), 99);
    assert_eq!(cluster.session(mage).record::<Purse>().unwrap().coins, 3);

    cluster.session_mut(mage).request(&()).unwrap();
    cluster.run_for(Duration::from_secs(1));
    let standings = cluster.take_events(mage).into_iter().find_map(|event| match event {
        worldmesh::client::Event::Answered { reply, .. } => reply?.decode().ok(),
        _ => None,
    });
    let Standings { best, rank } = standings.unwrap();
    assert_eq!((best, rank), (vec![(cluster.player(mage), 3)], Some(0)));
    assert!(cluster.finish().violations.is_empty());
}
