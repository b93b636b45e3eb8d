//! Gathers what the master's parts have decided, stores it, and then announces it.

use worldmesh_admin_api::{EventKind, State};
use worldmesh_base::id::SpaceId;
use worldmesh_base::role::Role;
use worldmesh_base::time::Time;
use worldmesh_cluster::directory::Directory;
use worldmesh_cluster::layout::SpaceLayout;
use worldmesh_cluster::member::JoinAnswer;
use worldmesh_cluster::message::ToObjectServer;
use worldmesh_cluster::process::{Core, Ending};
use worldmesh_net::JoinRequest;
use worldmesh_planner::Partition;
use worldmesh_store::{Candidate, Renewed, Reply, SavedCluster, Standby};

use super::Master;
use crate::lease::{LEASE_INTERVAL, WriteOutcome};
use crate::saved;
use crate::saved::{RunningCluster, SavedSpace, json};

impl Master {
    /// Whether a write has taken so long that the layout had better wait for it.
    pub(super) fn is_store_behind(&self, now: Time) -> bool {
        self.announcer.layout().version != self.balancer.version()
            || self.lease.waits_to_retry(self.local_time(now))
    }

    /// Stores what has changed, to be announced then. Otherwise renews the lease, if that is due.
    pub(super) fn publish(&mut self, now: Time) {
        let local = self.local_time(now);
        if !self.lease.may_write(local) {
            return;
        }
        self.deal_shards(now);
        let announced = self.announcer.directory();
        let revives_mail = self.set_aside.retries != announced.set_aside.retries;
        let next = Directory {
            version: announced.version,
            peers: self.members.peers(),
            last_id: self.last_id,
            shards: self.shards.clone(),
            is_open: self.is_open,
            founding: self.founding,
            edition: self.editions.mark,
            set_aside: self.set_aside.clone(),
            calendar: self.real_clock.calendar(self.clock_start),
        };
        let change = self.announcer.prepare(&next, &mut self.balancer, &self.spaces);
        let spaces = change.map(|change| change.layout.spaces.clone());
        let saved = spaces.map(|spaces| self.saved_cluster(next, spaces));
        self.requests.extend(self.lease.write(local, now, saved, revives_mail));
    }

    fn saved_cluster(
        &mut self,
        directory: Directory,
        spaces: Vec<(SpaceId, Option<SpaceLayout>)>,
    ) -> SavedCluster {
        let mut saved = SavedCluster {
            last_id: directory.last_id,
            last_space: self.spaces.last(),
            founding: directory.founding,
            numbering: self.setup.world.assets.numbering.clone(),
            terms: directory.shards.terms(),
            ..SavedCluster::default()
        };
        self.editions.write(&mut saved);
        let partition = self.balancer.partition();
        for (id, layout) in spaces {
            let Some(layout) = layout else {
                saved.dropped_assets.push(saved::name_of(id));
                continue;
            };
            let land = partition.and_then(|partition| partition.land(id)).cloned();
            let space = SavedSpace { layout, land };
            saved.assets.insert(saved::name_of(id), json(&space));
        }
        let members = self.members.living().filter(|member| member.state != State::Standby);
        let running = RunningCluster {
            directory,
            members: members.map(|it| (it.id, it.application.clone(), it.state)).collect(),
            layout_version: self.balancer.version(),
            partition: partition.map(Partition::without_lands),
            is_paused: self.balancer.is_paused(),
        };
        saved.running = Some(json(&running));
        saved
    }

    pub fn handle_store(&mut self, local: Time, reply: Reply) {
        let Reply::Renewed(reply) = reply else { unreachable!("the master only renews its lease") };
        let now = self.cluster_time(local);
        match self.lease.finish_write(local, reply) {
            WriteOutcome::Deposed => self.ending = Some(Ending::Fenced),
            WriteOutcome::Failed => {
                if self.announcer.note_failure() {
                    self.editions.note_failure();
                }
            }
            WriteOutcome::Stored {
                renewed: Renewed { standbys, real_time },
                asked,
                has_abdicated,
            } => {
                self.real_clock.note_reading([asked, local], real_time);
                self.announce(now);
                if has_abdicated {
                    self.ending = Some(Ending::Stopped);
                } else {
                    self.note_standbys(now, &standbys);
                    self.publish(now);
                }
            }
        }
    }

    fn announce(&mut self, now: Time) {
        let mut announcements = Vec::new();
        let mut new_logins = Vec::new();
        if let Some(before) = self.announcer.announce(self.id, &mut announcements) {
            let directory = self.announcer.directory();
            // No one could send a heartbeat before hearing of this master, or of their own id.
            for peer in directory.peers.iter().filter(|peer| peer.id > before.last_id) {
                if let Some(member) = self.members.living_mut(peer.id) {
                    member.last_heard = now;
                    member.last_heartbeat = now;
                }
                new_logins.extend((peer.role == Role::Login).then_some(peer.id));
                if peer.id > self.id {
                    self.admitted.push(JoinAnswer {
                        id: peer.id,
                        master: self.id,
                        cluster_time: now,
                    });
                }
            }
        }
        self.outbox.extend(announcements);
        for login in new_logins {
            self.repeat_bans(login);
        }
        let layout = self.announcer.layout();
        let is_known = |space| layout.space(space).is_some() || layout.is_closed(space);
        for (server, party, space) in self.seated.extract_if(.., |&mut (.., space)| is_known(space))
        {
            self.outbox.push((server, ToObjectServer::Seated { party, space: Some(space) }.into()));
        }
    }

    fn note_standbys(&mut self, now: Time, standbys: &[Standby]) {
        let is_same = |application: &JoinRequest, Standby { candidate, .. }: &Standby| {
            (application.pid, application.address) == (candidate.pid, candidate.address)
        };
        let known = self.members.with(Role::NodeMaster, State::Standby);
        let known = Vec::from_iter(known.map(|member| (member.id, member.application.clone())));
        for (id, application) in &known {
            let Some(member) = self.members.living_mut(*id) else { continue };
            match standbys.iter().find(|standby| is_same(application, standby)) {
                Some(Standby { is_silent: false, .. }) => member.last_heard = now,
                // The store loses sight of a standby for a moment when its clock is set forward.
                _ if now - member.last_heard <= 3 * LEASE_INTERVAL => {}
                Some(_) => self.handle_death(now, *id, EventKind::Death, "no longer stands by"),
                None => self.handle_death(now, *id, EventKind::Stop, "has stopped"),
            }
        }
        for standby in standbys {
            if standby.is_silent || known.iter().any(|(_, known)| is_same(known, standby)) {
                continue;
            }
            let Candidate { pid, address, metrics_address, .. } = standby.candidate;
            let application = JoinRequest {
                version: String::new(),
                client_address: Some(standby.candidate.admin.clone()),
                metrics_address,
                ..JoinRequest::new(Role::NodeMaster, pid, address)
            };
            self.add_member(now, application, State::Standby);
        }
    }
}
