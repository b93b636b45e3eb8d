//! A map server's core: a queue of questions, answered a slice at a time.

use worldmesh_base::id::{EntityId, ProcessId};
use worldmesh_base::serial::SpaceIdInternals;
use worldmesh_base::table::Table;
use worldmesh_base::time::Time;
use worldmesh_cluster::directory::Directory;
use worldmesh_cluster::member::{Context, RoleLogic};
use worldmesh_cluster::message::{ToMapServer, ToNode};
use worldmesh_cluster::report::{MapServerReport, Report};
use worldmesh_game::ClusterFacts;
use worldmesh_game::world::World;
use worldmesh_map::{MapInternals, NoPath, PathRequest};

use crate::Pathfinder;

/// Further questions are dropped, and their nodes ask again.
const MAX_WAITING: usize = 50_000;
/// After this much work it sends what it has, and hears its peers.
const SLICE_WORK: u32 = 200_000;
/// What a question costs besides its search.
const QUESTION_WORK: u32 = 50;

pub struct MapServer {
    /// By template.
    pathfinders: Vec<Option<Pathfinder>>,
    budget: u32,
    /// In order of arrival. A walker's newer question takes the place of its older.
    waiting: Table<EntityId, (ProcessId, PathRequest)>,
    /// When the first of them came, or the last slice began.
    next_slice: Time,
    report: MapServerReport,
}

impl MapServer {
    pub fn new(world: &World, budget: u32) -> Self {
        Self {
            pathfinders: world.maps.iter().map(|map| map.clone().map(Pathfinder::new)).collect(),
            budget,
            waiting: Table::default(),
            next_slice: Time::NEVER,
            report: <_>::default(),
        }
    }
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

    fn handle_directory(&mut self, _: &mut Context, _: &Directory) {}

    fn handle_timeout(&mut self, cx: &mut Context) {
        let mut answers = Table::<_, Vec<_>>::default();
        let mut work = 0;
        let mut answered = 0;
        for (&walker, &(node, question)) in &self.waiting {
            answered += 1;
            let doors = cx.doors(question.space);
            let pathfinder = self.pathfinders.get_mut(usize::from(question.space.template()));
            // If the node has heard of a door that this server has not, or the other way round, it asks again.
            let is_alike =
                |it: &&mut Pathfinder| it.map().view(doors).fingerprint() == question.doors;
            let Some(pathfinder) = pathfinder.and_then(Option::as_mut).filter(is_alike) else {
                continue;
            };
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

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use worldmesh_cluster::member::{JoinAnswer, Lateness, Member};
    use worldmesh_cluster::process::Core;

    use super::*;

    /// How late a server counts as, that is asked for paths again and again, and runs `delay` after each time.
    fn lateness_with(delay: Duration) -> Duration {
        let server = MapServer {
            pathfinders: Vec::new(),
            budget: 100,
            waiting: Table::default(),
            next_slice: Time::NEVER,
            report: MapServerReport::default(),
        };
        let mut now = Time(0) + Duration::from_secs(60);
        let admission = JoinAnswer { id: ProcessId(2), master: ProcessId(1), cluster_time: now };
        let mut member = Member::new(now, admission, server);
        for _ in 0..50 {
            let question = PathRequest::default();
            let find = ToMapServer::Find(vec![(EntityId(1), question)]);
            member.handle_message(now, ProcessId(3), find.into());
            now = now + delay;
            while member.poll_timeout() <= now {
                member.handle_timeout(now);
            }
        }
        member.lateness()
    }

    #[test]
    fn it_is_late_only_if_its_questions_wait() {
        assert!(lateness_with(Duration::from_millis(1)) < Duration::from_millis(2));
        assert!(lateness_with(Duration::from_millis(80)) > Lateness::LIMIT);
    }
}
