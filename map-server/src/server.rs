//! A map server's core: a queue of questions, answered a slice at a time.

use std::sync::Arc;

use worldmesh_base::id::{EntityId, ProcessId};
use worldmesh_base::serial::SpaceIdInternals;
use worldmesh_base::table::Table;
use worldmesh_base::time::{Tick, Time};
use worldmesh_cluster::directory::Directory;
use worldmesh_cluster::member::{Context, RoleLogic};
use worldmesh_cluster::message::{ToMapServer, ToNode};
use worldmesh_cluster::report::{MapServerReport, Report};
use worldmesh_game::{ClusterFacts, Setup};
use worldmesh_map::{Map, MapInternals, NoPath, PathRequest};

use crate::Pathfinder;

/// Further questions are dropped, and their nodes ask again.
const MAX_WAITING: usize = 50_000;
/// After this much work it sends what it has, and hears its peers.
const SLICE_WORK: u32 = 200_000;
/// What a question costs besides its search.
const QUESTION_WORK: u32 = 50;

/// One template's map.
struct Ground {
    map: Arc<Map>,
    pathfinder: Pathfinder,
    /// A question from before this tick was about another map. Its node asks a new one.
    since: Tick,
}

pub struct MapServer {
    grounds: Table<u8, Ground>,
    /// For the maps that are new in the next edition.
    next_grounds: Table<u8, Ground>,
    budget: u32,
    /// In order of arrival. A walker's newer question takes the place of its older.
    waiting: Table<EntityId, (ProcessId, PathRequest)>,
    /// When the first of them came, or the last slice began.
    next_slice: Time,
    report: MapServerReport,
}

impl MapServer {
    pub fn new(setup: &Setup) -> Self {
        Self {
            grounds: new_grounds(setup, &Table::default()),
            next_grounds: Table::default(),
            budget: setup.config.world.path_budget,
            waiting: Table::default(),
            next_slice: Time::NEVER,
            report: <_>::default(),
        }
    }
}

fn new_grounds(setup: &Setup, known: &Table<u8, Ground>) -> Table<u8, Ground> {
    let mut grounds = Table::default();
    for (template, map) in (0..=u8::MAX).zip(&setup.world.maps) {
        if let Some(map) = map
            && known.get(&template).is_none_or(|known| !Arc::ptr_eq(&known.map, map))
        {
            let pathfinder = Pathfinder::new(map.clone());
            grounds.insert(template, Ground { map: map.clone(), pathfinder, since: Tick(0) });
        }
    }
    grounds
}

impl RoleLogic for MapServer {
    type Message = ToMapServer;

    fn check_invariants(&self) {
        assert!(self.waiting.len() <= MAX_WAITING);
        assert!(
            self.waiting.is_empty() || self.next_slice != Time::NEVER,
            "a question waits for no slice"
        );
    }

    fn handle_message(&mut self, cx: &mut Context, from: ProcessId, message: ToMapServer) {
        let ToMapServer::Find(questions) = message;
        self.next_slice = self.next_slice.min(cx.now);
        for (walker, question) in questions {
            if self.waiting.len() < MAX_WAITING {
                self.waiting.insert(walker, (from, question));
            } else {
                self.report.dropped += 1;
            }
        }
    }

    fn prepare(&mut self, next: &Arc<Setup>) -> Result<(), String> {
        self.next_grounds = new_grounds(next, &self.grounds);
        Ok(())
    }

    fn begin_edition(&mut self, cx: &mut Context, next: Arc<Setup>) {
        self.budget = next.config.world.path_budget;
        self.grounds.retain(|&template, _| next.world.maps[usize::from(template)].is_some());
        for (template, ground) in self.next_grounds.drain(..) {
            self.grounds.insert(template, Ground { since: cx.edition_from, ..ground });
        }
    }

    fn handle_directory(&mut self, _: &mut Context, _: &Directory) {}

    fn handle_timeout(&mut self, cx: &mut Context) {
        let mut answers = Table::<_, Vec<_>>::default();
        let mut work = 0;
        let mut answered = 0;
        for (&walker, &(node, question)) in &self.waiting {
            answered += 1;
            let doors = cx.doors(question.space);
            let ground = self.grounds.get_mut(&question.space.template());
            // If the node has heard of a door that this server has not, or the other way round, it asks again.
            let is_alike = |it: &&mut Ground| {
                it.map.view(doors).fingerprint() == question.doors && question.asked >= it.since
            };
            let Some(Ground { pathfinder, .. }) = ground.filter(is_alike) else { continue };
            let mut left = self.budget;
            let found = pathfinder.find(question, doors, &mut left);
            self.report.over_budget += u64::from(found == Err(NoPath::OverBudget));
            answers.entry(node).or_default().push((walker, question, found));
            work = work + QUESTION_WORK + self.budget - left;
            if work >= SLICE_WORK {
                break;
            }
        }
        self.waiting.drain(..answered);
        self.next_slice = if self.waiting.is_empty() { Time::NEVER } else { cx.now };
        self.report.searches += answered as u64;
        for (node, answers) in answers {
            cx.send(node, ToNode::Paths(answers));
        }
    }

    fn handle_stop(&mut self, _: &mut Context) {}

    fn poll_timeout(&self) -> Time {
        self.next_slice
    }

    fn poll_report(&mut self, _: &Context) -> Report {
        Report::MapServer(MapServerReport { waiting: self.waiting.len() as u32, ..self.report })
    }

    fn has_saved(&self) -> bool {
        true
    }
}
