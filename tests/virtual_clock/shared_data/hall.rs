//! A game with guilds and a table of scores, whose hooks run the closures that a test gives them.

use std::any::Any;
use std::cell::RefCell;
use std::rc::Rc;

use serde::{Deserialize, Serialize};
use worldmesh::client::Event;
use worldmesh::testing::{BotId, Shape};
use worldmesh::*;
use worldmesh_testkit::Simulation;

pub use crate::lab::{at, fixed, seconds};

pub const CAVE: &str = "cave";
pub const ORACLE: &str = "oracle";
pub const POOL: &str = "guilds";

pub type Txn<'a> = Transaction<'a, Hall>;
type RecordFn = Rc<dyn Fn(&mut Guild, &mut Txn<'_>) -> Outcome>;
type BodyFn = Rc<dyn Fn(&mut Body<'_, Hall>) -> Outcome>;

thread_local! {
    static CLOSURES: RefCell<Vec<Box<dyn Any>>> = RefCell::default();
}

/// Names a closure.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Task(usize);

impl Task {
    fn keep(closure: impl Any) -> Self {
        CLOSURES.with_borrow_mut(|all| {
            all.push(Box::new(closure));
            Self(all.len() - 1)
        })
    }

    fn get<F: Any + Clone>(self) -> F {
        CLOSURES
            .with_borrow(|all| all[self.0].downcast_ref().cloned())
            .expect("it is for this sort of hook")
    }
}

pub fn task(closure: impl Fn(&mut Guild, &mut Txn<'_>) -> Outcome + 'static) -> Task {
    Task::keep(Rc::new(closure) as RecordFn)
}

pub struct Hall;

#[derive(Default, Fields)]
pub struct Visitor {}

#[derive(Default, Fields)]
pub struct Purse {
    #[field(owner, durable)]
    pub gold: u32,
}

#[derive(Debug, Default, Clone, PartialEq, Fields)]
pub struct Guild {
    #[field(everyone, durable)]
    pub gold: u32,
    #[field(everyone, durable)]
    pub notes: Vec<String>,
    #[field(server, durable)]
    pub secret: u32,
}

#[derive(Debug, Default, Clone, PartialEq, Fields)]
pub struct Score {
    #[field(everyone)]
    pub name: String,
    #[field(everyone)]
    pub points: i64,
    pub badge: Option<String>,
}

pub fn score(name: &str, points: i64) -> Score {
    Score { name: name.into(), points, badge: None }
}

impl Game for Hall {
    type Config = ();
    type Command = Task;
    type Message = ();
    type Event = ();
    type Record = Purse;

    fn rules(&self, _: &()) -> Result<Rules<Self>, SettingError> {
        let scores = Table::of::<Score>()
            .key("name")
            .index(Index::new("best").descending("points").ascending("name"))
            .index(Index::new("name").ascending("name"))
            .index(Index::new("badge").folded("badge").unique());
        Ok(Rules::new(8.0)
            .kind(Kind::of::<Visitor>())
            .space(Space::instance(CAVE, Rect::from_units([0.0, 0.0, 100.0, 100.0])))
            .record_kind(RecordKind::of::<Guild>().public("reds").public("blues").pool(POOL))
            .table(scores)
            .job(Job::post(ORACLE, "http://127.0.0.1:1", &[]).retries(2)))
    }

    fn new_player(&self, _: &mut NewPlayer<'_, Self>) -> Spawn<Self> {
        Spawn::new(Visitor {}, at(50.0, 50.0))
    }
}

impl BodyHooks<Hall> for Visitor {
    fn command(&mut self, body: &mut Body<'_, Hall>, task: Task) -> Outcome {
        task.get::<BodyFn>()(body)
    }
}

impl RecordHooks<Hall> for Purse {
    type Command = ();
    type Message = ();
}

impl RecordHooks<Hall> for Guild {
    type Command = Task;
    /// A note to keep.
    type Message = String;

    fn command(&mut self, transaction: &mut Txn<'_>, task: Task) -> Outcome {
        task.get::<RecordFn>()(self, transaction)
    }

    fn message(&mut self, _: &mut Txn<'_>, _: EntityId, note: String) -> Outcome {
        self.notes.push(note);
        Ok(())
    }

    fn refused(&mut self, _: &mut Txn<'_>, _: EntityId, input: &Payload, why: &str) -> Outcome {
        self.notes.push(format!("{}: {why}", input.decode::<String>().unwrap_or_default()));
        Ok(())
    }
}

pub fn reds() -> EntityId {
    EntityId::named_in(Guild::NAME, "reds")
}

pub fn blues() -> EntityId {
    EntityId::named_in(Guild::NAME, "blues")
}

/// A cluster, and the player through whom a test asks.
pub struct Stage {
    pub cluster: Simulation,
    pub ann: BotId,
}

impl Stage {
    pub fn new() -> Self {
        Self::of(fixed())
    }

    pub fn of(shape: Shape) -> Self {
        let mut cluster = Simulation::new(Hall, shape).expect("the settings are valid");
        let ann = cluster.join_named("Ann");
        Self { cluster, ann }
    }

    /// What the closure has returned in the guild's last run of it, or else the refusal as `code: text`.
    pub fn ask_of<T: 'static>(
        &mut self,
        guild: EntityId,
        closure: impl Fn(&mut Guild, &mut Txn<'_>) -> Result<T, Refused> + 'static,
    ) -> Result<T, String> {
        let result = Rc::new(RefCell::new(None));
        let slot = result.clone();
        let task = task(move |guild, transaction| {
            slot.replace(Some(closure(guild, transaction)?));
            Ok(())
        });
        let Self { cluster, ann } = self;
        cluster.session_mut(*ann).request_to(guild, &task).expect("there is room for a request");
        assert!(cluster.run_until(seconds(20.0), |it| it.session(*ann).pending_requests() == 0));
        for event in cluster.take_events(*ann) {
            if let Event::Answered { outcome: Err(why), code, .. } = event {
                return Err(format!("{}: {why}", code.unwrap_or_default()));
            }
        }
        Ok(result.take().expect("the hook has run"))
    }

    pub fn ask<T: 'static>(
        &mut self,
        closure: impl Fn(&mut Guild, &mut Txn<'_>) -> Result<T, Refused> + 'static,
    ) -> Result<T, String> {
        self.ask_of(reds(), closure)
    }

    #[track_caller]
    pub fn run<T: 'static>(
        &mut self,
        closure: impl Fn(&mut Guild, &mut Txn<'_>) -> Result<T, Refused> + 'static,
    ) -> T {
        self.ask(closure).expect("the hook succeeds")
    }

    pub fn notes(&mut self) -> Vec<String> {
        self.run(|guild, _| Ok(guild.notes.clone()))
    }

    /// What the closure returns in a hook of Ann's body.
    pub fn in_body<T: 'static>(
        &mut self,
        closure: impl Fn(&mut Body<'_, Hall>) -> T + 'static,
    ) -> T {
        let result = Rc::new(RefCell::new(None));
        let slot = result.clone();
        let keep: BodyFn = Rc::new(move |body| {
            slot.replace(Some(closure(body)));
            Ok(())
        });
        self.cluster
            .session_mut(self.ann)
            .command(&Task::keep(keep))
            .expect("there is room for a command");
        self.cluster.run_for(seconds(0.5));
        result.take().expect("the hook has run")
    }

    /// Stops the whole cluster for so long.
    pub fn restart_after(self, pause: std::time::Duration) -> Self {
        let mut cluster = self.cluster.restart_after(Hall, pause).expect("it starts again");
        let ann = cluster.join_named("Ann");
        Self { cluster, ann }
    }
}

#[track_caller]
pub fn assert_refused<T: std::fmt::Debug>(answer: Result<T, String>, cause: &str) {
    assert!(
        answer.as_ref().is_err_and(|why| why.contains(cause)),
        "{answer:?} does not say: {cause}"
    );
}
