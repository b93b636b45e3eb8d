//! What must be true once the faults have healed.

use std::time::Duration;

use worldmesh_admin_api::State;
use worldmesh_base::id::EntityIdInternals;
use worldmesh_base::role::Role;
use worldmesh_base::table::Set;
use worldmesh_bots::excuses::Span;
use worldmesh_client::{EntityId, Session};
use worldmesh_cluster::process::Ending;

use super::super::Simulation;
use super::super::processes::AnyCore;

/// How long a cluster is given to heal.
const PATIENCE: Duration = Duration::from_secs(40);
/// It must have seemed well for this long, which outlasts any fault that the master has yet to notice,
/// and the memory of a wrong clock.
const RESPITE: Duration = Duration::from_secs(5);
/// Then it must keep the promises of a cluster without faults for this long.
const PROBATION: Duration = Duration::from_secs(2);
const MAX_GAP: Duration = Duration::from_millis(500);
const STEP: Duration = Duration::from_millis(250);

impl Simulation {
    /// Returns the violations, and when the cluster was on probation if it has healed.
    pub(super) fn converge(
        &mut self,
        mut supervise: impl FnMut(&mut Self),
    ) -> (Vec<String>, Option<Span>) {
        let deadline = self.network.now + PATIENCE;
        let mut ill_at = self.network.now;
        while self.network.now - ill_at < RESPITE {
            supervise(self);
            self.run_for(STEP);
            match self.remaining_problem() {
                Some(remaining_problem) if self.network.now > deadline => {
                    return (vec![format!("it never healed: {remaining_problem}")], None);
                }
                Some(_) => ill_at = self.network.now,
                None => {}
            }
        }

        let (start, before) = (self.network.now, self.director.report());
        let mut strays = self.strays();
        let longest_gap = std::mem::take(&mut self.director.tally.longest_gap);
        for _ in 0..PROBATION.div_duration_f32(STEP) as u32 {
            self.run_for(STEP);
            let still = self.strays();
            strays.retain(|stray| still.contains(stray));
        }
        let after = self.director.report();
        let gap = self.director.tally.longest_gap;
        self.director.tally.longest_gap = gap.max(longest_gap);
        let seams = [
            (after.jumps > before.jumps, "a body jumped"),
            (self.director.tally.has_lost_input_since(start), "an input was lost"),
            (after.resumes - after.moves > before.resumes - before.moves, "a client had to resume"),
            (gap > MAX_GAP, "a body stalled"),
        ];
        let seams = seams.into_iter().filter(|&(has, _)| has).map(|(_, what)| what.to_owned());
        let strays = strays.into_iter().take(1).map(|(id, what)| format!("{id} {what}"));
        let violations = seams.chain(strays).map(|what| format!("after healing, {what}"));
        (violations.collect(), Some(Span { from: start, until: self.network.now }))
    }

    /// For when the run is over, since a bot may learn of its own teleport after another has seen it go.
    pub(super) fn check_flickers(&self, probation: Span) -> Option<String> {
        let unexplained = self.director.departures.unexplained();
        let has_flicker = self.director.tally.has_flicker_in(probation, &unexplained);
        has_flicker.then(|| "after healing, a body flickered".into())
    }

    fn remaining_problem(&mut self) -> Option<String> {
        let Some((is_ready, members)) =
            self.ask_master(|master, now| (master.cluster(now).ready, master.processes(now)))
        else {
            return Some("no master leads".into());
        };
        let is_slowed = self.with_master(|master, _| {
            master.nodes().iter().any(|node| node.state != State::Dead && node.pace < 1.0)
        });
        let is_patching = !self.with_master(|master, _| master.is_between_patches());
        let up = members.iter().filter(|member| member.state == State::Up).map(|member| member.id);
        let sessions = self
            .clients
            .values()
            .filter(|client| client.is_connected)
            .map(|client| client.connection.session());
        // A player who goes on a journey may be moved to another gateway at any time.
        let is_cut_off = |session: &Session| session.is_resuming() && !session.has_moved();
        let ailments = [
            (!is_ready, "the cluster takes no players"),
            (!self.queued.is_empty() || !self.turned_away.is_empty(), "a player cannot get in"),
            (is_slowed, "a node is slowed"),
            (is_patching, "a patch is under way"),
            (
                Set::from_iter(up) != Set::from_iter(self.processes.keys().copied()),
                "the master is wrong about who runs",
            ),
            (
                self.applicants.values().any(|it| it.application.role != Role::NodeMaster),
                "a process cannot join",
            ),
            (
                self.clients.values().any(|it| it.farewell.is_some())
                    || sessions.into_iter().any(|it| it.is_none_or(is_cut_off)),
                "a client is not in",
            ),
        ];
        ailments.into_iter().find(|&(has, _)| has).map(|(_, what)| what.into())
    }

    /// Each entity that is not as it should be just now. It may only be between two nodes.
    fn strays(&mut self) -> Set<(EntityId, &'static str)> {
        let (mut bodies, mut records, mut strays) = <(Set<_>, Set<_>, Set<_>)>::default();
        for process in self.processes.values_mut() {
            match &mut process.core {
                AnyCore::Node(node) => {
                    bodies.extend(node.role_logic().leases().map(|lease| lease.entity));
                    strays.extend(node.role_logic().frozen().map(|id| (id, "stays frozen")));
                }
                AnyCore::ObjectServer(server) => records.extend(server.role_logic().entities()),
                _ => {}
            }
        }
        strays.extend(bodies.difference(&records).map(|&id| (id, "has a body and no record")));
        let unplaced = records.difference(&bodies).filter(|id| !id.has_record_hooks());
        strays.extend(unplaced.map(|&id| (id, "has a record and no body")));
        let sessions = self
            .clients
            .values()
            .filter(|it| it.is_connected)
            .filter_map(|it| it.connection.session());
        let seen = sessions.flat_map(|session| session.entities()).map(|entity| entity.id);
        strays.extend(
            seen.filter(|id| !bodies.contains(id)).map(|id| (id, "is seen and has no body")),
        );
        strays
    }

    /// For when every bot has left.
    pub(super) fn check_leftovers(&mut self) -> Vec<String> {
        let leftover = |cluster: &mut Self| cluster.traces().into_iter().find(|id| id.is_player());
        self.run_until(PATIENCE, |cluster| leftover(cluster).is_none());
        let player =
            leftover(self).map(|id| format!("player {id} has left, and is still in memory"));
        let has_no_messages = |cluster: &mut Self| {
            cluster.processes.values_mut().all(|process| match &mut process.core {
                AnyCore::Node(node) => !node.role_logic().has_messages_under_way(),
                _ => true,
            })
        };
        let messages = (!self.run_until(PATIENCE, has_no_messages))
            .then(|| "a node waits for ever for a message to arrive".into());
        let endings = self
            .endings
            .iter()
            .filter(|&&(.., ending)| !matches!(ending, Ending::Fenced | Ending::Stopped));
        endings
            .map(|(id, _, ending)| format!("process {id} ended as {ending:?}"))
            .chain(player)
            .chain(messages)
            .collect()
    }
}
