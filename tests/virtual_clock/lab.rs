//! A game that does what a test says: its commands and messages name closures, which its hooks run.
//! The closures stay on the test's thread, as does the whole virtual cluster.

use std::cell::RefCell;
use std::rc::Rc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use worldmesh::client::{Event, RequestError};
use worldmesh::testing::{BotId, Shape};
use worldmesh::*;
use worldmesh_base::id::ProcessId;
use worldmesh_testkit::Simulation;

pub const DUNGEON: &str = "dungeon";
pub const NURSERY: &str = "nursery";

type BodyFn = Rc<dyn Fn(&mut Body<'_, Lab>) -> Outcome>;
type HeroFn = Rc<dyn Fn(&mut Hero, &mut Body<'_, Lab>) -> Outcome>;
type RecordFn = Rc<dyn Fn(&mut Vault, &mut Transaction<'_, Lab>) -> Outcome>;

thread_local! {
    static HOOK_FNS: RefCell<Vec<BodyFn>> = RefCell::default();
    static HERO_HOOK_FNS: RefCell<Vec<HeroFn>> = RefCell::default();
    static RECORD_HOOK_FNS: RefCell<Vec<RecordFn>> = RefCell::default();
}

/// Something for a body to do.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct HookFn(usize);

pub fn hook_fn(hook_fn: impl Fn(&mut Body<'_, Lab>) -> Outcome + 'static) -> HookFn {
    HOOK_FNS.with_borrow_mut(|hook_fns| {
        hook_fns.push(Rc::new(hook_fn));
        HookFn(hook_fns.len() - 1)
    })
}

fn perform(hook_fn: Option<HookFn>, body: &mut Body<'_, Lab>) -> Outcome {
    hook_fn.map_or(Ok(()), |HookFn(index)| {
        HOOK_FNS.with_borrow(|hook_fns| hook_fns[index].clone())(body)
    })
}

/// Something for a record to do.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Deal(usize);

pub fn deal(deal: impl Fn(&mut Vault, &mut Transaction<'_, Lab>) -> Outcome + 'static) -> Deal {
    RECORD_HOOK_FNS.with_borrow_mut(|hook_fns| {
        hook_fns.push(Rc::new(deal));
        Deal(hook_fns.len() - 1)
    })
}

pub fn mint(coins: u32) -> Deal {
    deal(move |vault, _| {
        vault.coins += coins;
        Ok(())
    })
}

/// Pays each of `to` a coin. The payer is debited last, so a refusal has something to undo.
pub fn pay(to: Vec<EntityId>) -> Deal {
    deal(move |vault, transaction| {
        for &payee in &to {
            transaction.open(payee)?.coins += 1;
            transaction.tell(payee, "paid".into())?;
        }
        vault.coins = vault.coins.checked_sub(to.len() as u32).ok_or("too poor")?;
        Ok(())
    })
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Message {
    Number(u32),
    Do(HookFn),
}

/// What has happened to a body.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Entry {
    Spawned { is_new: bool },
    Got(EntityId, u32),
    Undelivered(EntityId, Message),
    Entered(EntityId),
    Left(EntityId),
    Timer(String),
    Stranded(String),
    Refused(EntityId, String),
}

/// What every kind here has: what it is to do in its hooks, and what has happened to it in which tick.
#[derive(Debug, Default, Clone, PartialEq, Serialize, Deserialize)]
pub struct Mind {
    pub on_spawn: Option<HookFn>,
    pub on_tick: Option<HookFn>,
    pub on_enter: Option<HookFn>,
    pub on_timer: Option<HookFn>,
    pub on_despawn: Option<HookFn>,
    pub journal: Vec<(u64, Entry)>,
}

impl Mind {
    pub fn entries(&self) -> Vec<Entry> {
        self.journal.iter().map(|(_, entry)| entry.clone()).collect()
    }

    pub fn numbers(&self) -> Vec<u32> {
        let number = |entry| if let Entry::Got(_, number) = entry { Some(number) } else { None };
        self.entries().into_iter().filter_map(number).collect()
    }

    fn note(&mut self, body: &Body<'_, Lab>, entry: Entry) -> Outcome {
        self.journal.push((body.tick(), entry));
        Ok(())
    }
}

#[derive(Debug, Default, Fields)]
pub struct Hero {
    #[field(everyone)]
    pub title: String,
    #[field(everyone, durable)]
    pub level: u32,
    #[field(owner)]
    pub diary: String,
    pub dossier: String,
    #[field(durable)]
    pub mind: Mind,
}

#[derive(Debug, Default, Fields)]
pub struct Imp {
    #[field(everyone)]
    pub title: String,
    pub mind: Mind,
}

/// Durable, and seen only from close by.
#[derive(Debug, Default, Fields)]
pub struct Chest {
    #[field(durable)]
    pub mind: Mind,
}

macro_rules! minded {
    ($kind:ty { $($more:tt)* }) => {
        impl BodyHooks<Lab> for $kind {
            fn spawn(&mut self, body: &mut Body<'_, Lab>) -> Outcome {
                self.mind.note(body, Entry::Spawned { is_new: body.is_new() })?;
                perform(self.mind.on_spawn, body)
            }

            fn tick(&mut self, body: &mut Body<'_, Lab>) -> Outcome {
                perform(self.mind.on_tick, body)
            }

            fn message(&mut self, body: &mut Body<'_, Lab>, from: EntityId, message: Message) -> Outcome {
                match message {
                    Message::Number(number) => self.mind.note(body, Entry::Got(from, number)),
                    Message::Do(hook_fn) => perform(Some(hook_fn), body),
                }
            }

            fn undelivered(&mut self, body: &mut Body<'_, Lab>, to: EntityId, message: Message) -> Outcome {
                self.mind.note(body, Entry::Undelivered(to, message))
            }

            fn enter(&mut self, body: &mut Body<'_, Lab>, other: Neighbour) -> Outcome {
                self.mind.note(body, Entry::Entered(other.id))?;
                perform(self.mind.on_enter, body)
            }

            fn leave(&mut self, body: &mut Body<'_, Lab>, other: EntityId) -> Outcome {
                self.mind.note(body, Entry::Left(other))
            }

            fn timer(&mut self, body: &mut Body<'_, Lab>, name: &str) -> Outcome {
                self.mind.note(body, Entry::Timer(name.into()))?;
                perform(self.mind.on_timer, body)
            }

            fn refused(&mut self, body: &mut Body<'_, Lab>, by: EntityId, _: &Payload, why: &str) -> Outcome {
                self.mind.note(body, Entry::Refused(by, why.into()))
            }

            fn journey_failed(&mut self, body: &mut Body<'_, Lab>, why: JourneyError) -> Outcome {
                self.mind.note(body, Entry::Stranded(why.to_string()))
            }

            fn despawn(&mut self, body: &mut Body<'_, Lab>) -> Outcome {
                perform(self.mind.on_despawn, body)
            }

            $($more)*
        }
    };
}

minded!(Imp {});
minded!(Chest {});
minded!(Hero {
    fn command(&mut self, body: &mut Body<'_, Lab>, index: usize) -> Outcome {
        HERO_HOOK_FNS.with_borrow(|hook_fns| hook_fns[index].clone())(self, body)
    }
});

#[derive(Debug, Default, Fields)]
pub struct Vault {
    #[field(owner, durable)]
    pub coins: u32,
    #[field(durable)]
    pub notes: Vec<String>,
    #[field(durable)]
    pub is_banned: bool,
    #[field(owner)]
    pub mood: String,
}

impl RecordHooks<Lab> for Vault {
    type Command = Deal;
    type Message = Deal;

    fn login(&mut self, _: &mut Transaction<'_, Lab>) -> Outcome {
        self.notes.push("login".into());
        if self.is_banned { Err("you are banned".into()) } else { Ok(()) }
    }

    fn logout(&mut self, _: &mut Transaction<'_, Lab>) -> Outcome {
        self.notes.push("logout".into());
        Ok(())
    }

    fn command(&mut self, transaction: &mut Transaction<'_, Lab>, Deal(index): Deal) -> Outcome {
        RECORD_HOOK_FNS.with_borrow(|hook_fns| hook_fns[index].clone())(self, transaction)
    }

    fn message(
        &mut self,
        transaction: &mut Transaction<'_, Lab>,
        _: EntityId,
        deal: Deal,
    ) -> Outcome {
        self.command(transaction, deal)
    }

    fn refused(
        &mut self,
        _: &mut Transaction<'_, Lab>,
        by: EntityId,
        _: &Payload,
        why: &str,
    ) -> Outcome {
        self.notes.push(format!("{by} refused: {why}"));
        Ok(())
    }

    fn chat(&self, _: &Channel, text: &mut String) -> Outcome {
        *text = text.replace("darn", "****");
        if self.mood == "muted" { Err("you are muted".into()) } else { Ok(()) }
    }

    fn join_channel(&self, name: &str) -> Outcome {
        if name == "staff" { Err("that is for staff".into()) } else { Ok(()) }
    }
}

/// With the spawners that `populate` declares.
#[derive(Clone, Copy)]
pub struct Lab(pub fn(&mut Population<'_, Lab>));

pub const BARE: Lab = Lab(|_| {});

#[derive(Default, Serialize, Deserialize)]
pub struct Config {
    /// If above 0, new players start in the nursery.
    nursery: u32,
}

impl Game for Lab {
    type Config = Config;
    type Command = usize;
    type Message = Message;
    type Event = String;
    type Record = Vault;

    fn rules(&self, config: &Config) -> Result<Rules<Self>, SettingError> {
        let small = Rect::from_units([0.0, 0.0, 200.0, 200.0]);
        Ok(Rules::new(12.0)
            .query_radius(20.0)
            .carry_radius(3.0)
            .rewind(Duration::from_millis(300))
            .kind(Kind::of::<Hero>().speed(8.0))
            .kind(Kind::of::<Imp>().watches::<Hero>(10.0, 12.0))
            .kind(Kind::of::<Chest>().seen_within(20.0))
            .space(Space::instance(DUNGEON, small).capacity(4))
            .space(Space::zone(NURSERY, small).capacity(config.nursery.max(1))))
    }

    fn new_player(&self, player: &mut NewPlayer<'_, Self>) -> Spawn<Self> {
        let spawn = Spawn::new(Hero::default(), at(100.0, 100.0));
        if player.config().nursery > 0 { spawn.in_zone(NURSERY) } else { spawn }
    }

    fn populate(&self, space: &mut Population<'_, Self>) {
        self.0(space)
    }
}

pub type Cluster = Simulation;

pub fn at(x: f64, y: f64) -> Point {
    Point::at(x, y)
}

pub fn seconds(seconds: f64) -> Duration {
    Duration::from_secs_f64(seconds)
}

/// Four nodes whose borders stay at x = 1000 and y = 1000.
pub fn fixed() -> Shape {
    Shape::default().set("balance.enabled=false")
}

pub fn start(shape: Shape) -> Cluster {
    Simulation::new(BARE, shape).expect("the settings are valid")
}

pub fn imp(mind: Mind) -> Imp {
    Imp { mind, ..Imp::default() }
}

/// A place for a closure to leave what it has found.
pub fn notebook<T>() -> [Rc<RefCell<Vec<T>>>; 2] {
    let notes = Rc::new(RefCell::new(Vec::new()));
    [notes.clone(), notes]
}

/// What tests do to a cluster of this game.
pub trait Bid {
    /// Sends a command that has the hero do this, and returns at once.
    fn bid(
        &mut self,
        bot: BotId,
        hook_fn: impl Fn(&mut Hero, &mut Body<'_, Lab>) -> Outcome + 'static,
    );
    /// The same, and runs until all that follows has had time to.
    fn make(
        &mut self,
        bot: BotId,
        hook_fn: impl Fn(&mut Hero, &mut Body<'_, Lab>) -> Outcome + 'static,
    );
    /// Has the hero spawn a body.
    fn conjure<K: BodyHooks<Lab>>(
        &mut self,
        bot: BotId,
        fields: impl Fn() -> K + 'static,
        position: Point,
    ) -> EntityId;
    /// Sends a request, and waits for its answer.
    fn ask(&mut self, bot: BotId, deal: Deal) -> Result<(), RequestError>;
    fn hero(&mut self, bot: BotId) -> testing::Seen<Hero>;
    fn stored<T: serde::de::DeserializeOwned>(&mut self, id: EntityId, field: &str) -> Option<T>;
    fn coins(&mut self, bot: BotId) -> u32;
    fn node_of(&mut self, bot: BotId) -> ProcessId;
    /// Two players on two nodes, whose records are on two object servers.
    fn strangers(&mut self) -> [BotId; 2];
    fn log_out(&mut self, bot: BotId);
    fn assert_clean(&mut self);
}

impl Bid for Cluster {
    fn bid(
        &mut self,
        bot: BotId,
        hook_fn: impl Fn(&mut Hero, &mut Body<'_, Lab>) -> Outcome + 'static,
    ) {
        let index = HERO_HOOK_FNS.with_borrow_mut(|hook_fns| {
            hook_fns.push(Rc::new(hook_fn));
            hook_fns.len() - 1
        });
        self.session_mut(bot).command(&index).expect("there is room for a command");
    }

    fn make(
        &mut self,
        bot: BotId,
        hook_fn: impl Fn(&mut Hero, &mut Body<'_, Lab>) -> Outcome + 'static,
    ) {
        self.bid(bot, hook_fn);
        self.run_for(seconds(1.5));
    }

    fn conjure<K: BodyHooks<Lab>>(
        &mut self,
        bot: BotId,
        fields: impl Fn() -> K + 'static,
        position: Point,
    ) -> EntityId {
        let [ids, noted] = notebook();
        self.make(bot, move |_, body| {
            Ok(body.spawn(fields(), position).map(|id| ids.borrow_mut().push(id))?)
        });
        noted.take()[0]
    }

    fn ask(&mut self, bot: BotId, deal: Deal) -> Result<(), RequestError> {
        self.session_mut(bot).request(&deal).expect("there is room for a request");
        assert!(
            self.run_until(seconds(10.0), |cluster| cluster.session(bot).pending_requests() == 0)
        );
        answers(self.take_events(bot)).pop().expect("it was answered")
    }

    fn hero(&mut self, bot: BotId) -> testing::Seen<Hero> {
        self.body(self.player(bot)).expect("the hero is in the world")
    }

    fn stored<T: serde::de::DeserializeOwned>(&mut self, id: EntityId, field: &str) -> Option<T> {
        self.books().record(id).expect("the store can be read")?.get(field)
    }

    fn coins(&mut self, bot: BotId) -> u32 {
        self.stored(self.player(bot), "coins").unwrap_or(0)
    }

    fn node_of(&mut self, bot: BotId) -> ProcessId {
        ProcessId(self.hero(bot).node)
    }

    fn strangers(&mut self) -> [BotId; 2] {
        let first = self.join_at(at(990.0, 500.0));
        loop {
            let other = self.join_at(at(1010.0, 500.0));
            if self.owner_of(self.player(other)) != self.owner_of(self.player(first)) {
                return [first, other];
            }
            self.log_out(other);
        }
    }

    fn log_out(&mut self, bot: BotId) {
        let id = self.player(bot);
        self.disconnect(bot);
        assert!(self.run_until(seconds(5.0), |cluster| !cluster.traces().contains(&id)));
    }

    #[track_caller]
    fn assert_clean(&mut self) {
        assert_eq!(self.finish().violations, [""; 0]);
    }
}

pub fn answers(events: Vec<Event>) -> Vec<Result<(), RequestError>> {
    let answer =
        |event| if let Event::Answered { outcome, .. } = event { Some(outcome) } else { None };
    events.into_iter().filter_map(answer).collect()
}

pub fn refusals(events: Vec<Event>) -> Vec<String> {
    let why = |event| if let Event::Refused { why, .. } = event { Some(why) } else { None };
    events.into_iter().filter_map(why).collect()
}

/// The game's own events.
pub fn heard(events: Vec<Event>) -> Vec<String> {
    let text =
        |event| if let Event::Game { event, .. } = event { event.decode().ok() } else { None };
    events.into_iter().filter_map(text).collect()
}
