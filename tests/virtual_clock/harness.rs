//! Clusters that run the probe, and bots that a test can steer.

use std::any::Any;
use std::cell::RefCell;
use std::collections::VecDeque;
use std::rc::Rc;
use std::time::Duration;

use worldmesh::client::Event;
use worldmesh::testing::{Action, BotId, Part, Shape, VirtualCluster};
use worldmesh::{EntityId, Point, Step, Vec2};
use worldmesh_shared::body::BodyState;
use worldmesh_shared::fields::AnyFields;
use worldmesh_shared::id::ProcessId;

pub use crate::probe::*;

pub type Cluster = VirtualCluster<Probe>;

pub fn at(x: f64, y: f64) -> Point {
    Point::at(x, y)
}

pub fn seconds(seconds: f64) -> Duration {
    Duration::from_secs_f64(seconds)
}

pub fn shape(settings: &[&str]) -> Shape {
    settings.iter().fold(Shape::default(), |shape, setting| shape.set(setting))
}

pub fn start(shape: Shape) -> Cluster {
    VirtualCluster::new(Probe, shape).expect("the settings are valid")
}

/// Four nodes whose borders stay at x = 1000 and y = 1000.
pub fn fixed_layout(seed: u64) -> Cluster {
    start(shape(&["balance.enabled=false", "game.flock_radius=70"]).seed(seed))
}

#[derive(Clone, Copy)]
pub enum Order {
    WalkTo(Point),
    Do(Action),
}

pub fn teleport(to: Point) -> Order {
    Order::Do(Action::Teleport(to))
}

pub fn press(button: u16, direction: Vec2) -> Order {
    Order::Do(Action::Step(
        Step::towards(direction).expect("the direction is finite").with_buttons(button),
    ))
}

/// A bot that follows orders, and rests when it has none.
#[derive(Clone)]
pub struct Puppet {
    pub bot: BotId,
    pub id: EntityId,
    orders: Rc<RefCell<VecDeque<Order>>>,
}

impl Puppet {
    pub fn order(&self, orders: impl IntoIterator<Item = Order>) {
        self.orders.borrow_mut().extend(orders);
    }
}

/// What tests do to a cluster.
pub trait Steer {
    fn puppet(&mut self, start: Point) -> Puppet;
    /// Gives orders, and waits until they are carried out and all have had time to see it.
    fn perform(&mut self, puppet: &Puppet, orders: impl IntoIterator<Item = Order>);
    fn player_body(&mut self, id: EntityId) -> (ProcessId, BodyState, Player);
    /// The enters (true) and leaves of `other` in a view since the last call.
    fn comings_and_goings(&mut self, viewer: &Puppet, other: &Puppet) -> Vec<bool>;
    /// Ends the run, and checks every promise that bots and the probe can check.
    fn finish_clean(&mut self) -> worldmesh_sim::Report;
}

impl Steer for Cluster {
    fn puppet(&mut self, start: Point) -> Puppet {
        let orders = Rc::new(RefCell::new(VecDeque::new()));
        let queue = orders.clone();
        let part = Part::new(start, move |moment| {
            let mut queue = queue.borrow_mut();
            while let Some(order) = queue.pop_front() {
                match order {
                    Order::Do(action) => return action,
                    Order::WalkTo(goal) => {
                        let Some(step) = moment.walk_to(goal) else { continue };
                        queue.push_front(order);
                        return step;
                    }
                }
            }
            Action::Rest
        });
        let bot = self.cast(vec![part])[0];
        self.run_for(seconds(0.5));
        self.take_events(bot);
        Puppet { bot, id: self.player(bot), orders }
    }

    fn perform(&mut self, puppet: &Puppet, orders: impl IntoIterator<Item = Order>) {
        puppet.order(orders);
        let is_done = |cluster: &mut Self| {
            puppet.orders.borrow().is_empty() && cluster.session(puppet.bot).pending_inputs() == 0
        };
        assert!(self.run_until(seconds(120.0), is_done), "the orders were not carried out");
        self.run_for(seconds(1.0));
    }

    fn player_body(&mut self, id: EntityId) -> (ProcessId, BodyState, Player) {
        assert!(
            self.run_until(seconds(1.0), |cluster| cluster
                .states()
                .any(|(_, state, _)| state.id == id)),
            "no node holds {id}"
        );
        let mut copies: Vec<_> = self
            .states()
            .filter(|(_, state, _)| state.id == id)
            .map(|(n, s, f)| {
                (
                    n,
                    s.clone(),
                    (f as &dyn Any).downcast_ref::<Player>().expect("it is a player").clone(),
                )
            })
            .collect();
        assert_eq!(copies.len(), 1, "two nodes simulate {id}");
        copies.remove(0)
    }

    fn comings_and_goings(&mut self, viewer: &Puppet, other: &Puppet) -> Vec<bool> {
        let events = self.take_events(viewer.bot).into_iter().filter_map(|event| match event {
            Event::Entered(entity) if entity.id == other.id => Some(true),
            Event::Left { entity, .. } if entity.id == other.id => Some(false),
            _ => None,
        });
        events.collect()
    }

    fn finish_clean(&mut self) -> worldmesh_sim::Report {
        let mut ids = Vec::new();
        for (_, state, fields) in self.states() {
            assert_eq!(beat(fields).breaks, 0, "a tick of {} was skipped or repeated", state.id);
            ids.push(state.id);
        }
        ids.sort();
        assert!(ids.array_windows().all(|[a, b]| a != b), "two nodes simulate one body");
        let report = self.finish();
        assert_eq!(report.violations, [""; 0]);
        report
    }
}

pub fn beat(fields: &dyn AnyFields) -> &Beat {
    let fields: &dyn Any = fields;
    let of_drifter = fields.downcast_ref::<Drifter>().map(|drifter| &drifter.beat);
    of_drifter
        .or(fields.downcast_ref::<Player>().map(|player| &player.beat))
        .expect("it is one of the two")
}
