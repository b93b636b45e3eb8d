//! How one master follows another, and how each keeps the store ahead of what it announces.
//!
//! A directory is stored, under the master's reign, before it is sent. So a master that has been deposed
//! can announce nothing, and the next one knows all that the cluster has been told.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use worldmesh_base::id::{ProcessId, Reign, SpaceId};
use worldmesh_base::role::Role;
use worldmesh_base::serial::SpaceIdInternals;
use worldmesh_base::time::Time;
use worldmesh_cluster::directory::Directory;
use worldmesh_cluster::member::Admission;
use worldmesh_cluster::message::{ToMember, ToObjectServer};
use worldmesh_cluster::process::{Core, Ending};
use worldmesh_config::Config;
use worldmesh_game::Edition;
use worldmesh_game::assets::Assets;
use worldmesh_game::schema::Schema;
use worldmesh_game::world::World;
use worldmesh_net::Application;
use worldmesh_store::{Accession, Candidate, Renewal, Reply, Request, SavedCluster};

use crate::admin::api::{EventKind, State};
use crate::balancer::Balancer;
use crate::members::Members;
use crate::planner::Partition;
use crate::spaces::Spaces;
use crate::{Master, editions, shards};

/// How often the leader renews the lease, and a standby tries for it.
pub const LEASE_INTERVAL: Duration = Duration::from_millis(500);
const RETRY_DELAY: Duration = Duration::from_millis(250);
/// A cluster that starts afresh sets its clock this far on, so that no tick number is used twice.
const CLOCK_LEAD: Duration = Duration::from_secs(15);

/// The assets' names in the store.
const MAP: &str = "map";
const SCRIPTS: &str = "scripts";

/// How long after its last renewal the lease can be taken.
pub fn lease_time(config: &Config) -> Duration {
    2 * config.network.death_timeout()
}

/// A cluster that runs, as the store has it.
#[derive(Serialize, Deserialize)]
struct Running {
    directory: Directory,
    members: Vec<(ProcessId, Application, State)>,
    partition: Option<Partition>,
    spaces: Vec<(SpaceId, Option<u64>)>,
    /// Without the store's URL, which may hold a password.
    config: Config,
    schema: Schema,
    is_paused: bool,
}

impl Running {
    fn of(accession: &Accession) -> Option<Self> {
        let running = serde_json::from_str::<Self>(accession.saved.running.as_ref()?).ok();
        running.filter(|running| running.members.iter().any(|(_, a, _)| a.role != Role::NodeMaster))
    }
}

fn json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("it is plain data")
}

fn asset<T: serde::de::DeserializeOwned>(accession: &Accession, name: &str) -> Option<T> {
    serde_json::from_str(accession.saved.assets.get(name)?).ok()
}

/// What the cluster may still be running with, whatever this master's own files say.
pub fn inheritance(accession: &Accession, own: &Config) -> Option<(Config, Assets)> {
    let (store, network) = (own.store.clone(), own.network.clone());
    let config = Config { store, network, log: own.log, ..Running::of(accession)?.config };
    let scripts = asset::<Vec<Edition>>(accession, SCRIPTS)?.pop()?.scripts;
    Some((config, Assets { map: asset(accession, MAP)?, scripts }))
}

#[derive(Default)]
pub struct Lease {
    reign: Reign,
    /// The write under way: the directory that goes out once it is stored, and whether it abdicates.
    writing: Option<(Option<Directory>, bool)>,
    /// These two are on the process's own clock.
    next_renewal: Time,
    not_before: Time,
    /// Whether the store lacks something that the directory does not show.
    pub is_dirty: bool,
    /// The assets that the next write must bring.
    has_new_map: bool,
    pub has_new_scripts: bool,
    pub is_abdicating: bool,
    /// When the store last took a write, on the process's own clock, and how it has failed since.
    pub renewed_at: Time,
    pub error: Option<String>,
    pub was_store_away: bool,
    /// See [`Accession::unwatched`].
    unwatched: Duration,
    /// That of the last reign, if it is not this build's. Such a master leads only if none of that reign lives.
    foreign_schema: Option<Schema>,
    /// Until a process of the last reign is heard from: the world to start if none is.
    pub fallback: Option<Box<(World, Config)>>,
}

impl Master {
    /// Takes up what the last reign has left. `inherited` is the world for [`inheritance`].
    pub(crate) fn succeed(&mut self, accession: Accession, inherited: Option<(World, Config)>) {
        let (own, now) = ((self.world.clone(), self.config.clone()), self.clock_start);
        (self.lease.reign, self.lease.is_dirty) = (accession.reign, true);
        self.lease.unwatched = accession.unwatched;
        self.directory.version = u64::from(accession.reign.0) << 32;
        let (world, config) = inherited.unwrap_or_else(|| own.clone());
        let is_known = |space: &SpaceId| usize::from(space.template()) < world.spaces.len();
        let running = Running::of(&accession).filter(|r| r.directory.spaces.iter().all(is_known));
        let Some(Running { directory, members, partition, spaces, schema, is_paused, .. }) =
            running
        else {
            self.shards = shards::vacate(&accession.saved.terms);
            return self.start_afresh(own);
        };

        let editions = asset::<Vec<_>>(&accession, SCRIPTS).filter(|all| !all.is_empty());
        self.editions = editions.unwrap_or_else(|| editions::first_of(&world.assets));
        self.balancer = Balancer::new(world.clone(), config.balance.clone());
        self.balancer.inherit(now, &directory, partition);
        self.balancer.is_paused = is_paused;
        self.lease.foreign_schema =
            Some(schema).filter(|schema| *schema != self.application.schema);
        self.spaces.inherit(now, spaces);
        (self.world, self.config, self.lease.fallback) = (world, config, Some(own.into()));
        (self.shards, self.is_open) = (directory.shards, directory.is_open);
        self.directory.set_aside.retries = directory.set_aside.retries;
        self.set_aside = directory.set_aside;
        self.members = Members::default();
        for (id, application, state) in members {
            let state = if application.role == Role::NodeMaster { State::Dead } else { state };
            self.members.add(id, application, state, now);
        }
        self.members.add(self.id, self.application.clone(), State::Up, now);
    }

    /// No process of an earlier reign lives.
    pub(crate) fn start_afresh(&mut self, (world, config): (World, Config)) {
        if self.lease.reign > Reign(1) {
            // No ticket may outlast the cluster that gave it out.
            let ticket_life = Duration::from_secs(config.gateway.ticket_seconds.into());
            self.clock_start = self.clock_start + self.lease.unwatched + CLOCK_LEAD + ticket_life;
        }
        (self.members, self.is_open, self.lease.foreign_schema) = (Members::default(), false, None);
        self.members.add(self.id, self.application.clone(), State::Up, self.clock_start);
        self.set_aside.list.clear();
        self.editions = editions::first_of(&world.assets);
        (self.lease.has_new_map, self.lease.has_new_scripts) = (true, true);
        self.spaces = Spaces::new(&world, self.spaces.last);
        self.balancer = Balancer::new(world.clone(), config.balance.clone());
        self.balancer.set_spaces(self.clock_start, self.spaces.ids(), &self.members);
        (self.world, self.config, self.lease.is_dirty) = (world, config, true);
    }

    /// A process of the last reign has kept the cluster's clock, and says that it is now `cluster`. That
    /// can only be stale, so the clock is never set back.
    pub(crate) fn note_survivor(&mut self, now: Time, cluster: Time) {
        self.clock_start = self.clock_start + (cluster - now);
        let now = now.max(cluster);
        if self.lease.fallback.take().is_some() {
            self.members.pardon_all(now);
            self.balancer.rest(now);
            self.record(now, EventKind::Lead, format!("master {} has taken over", self.id));
            if let Some(Err(why)) = self
                .lease
                .foreign_schema
                .as_ref()
                .map(|it| self.application.schema.check_against(it))
            {
                tracing::error!("{why}");
                self.handle_stop(self.local_time(now));
            }
        }
    }

    pub(crate) fn is_incompatible(&self) -> bool {
        self.lease.foreign_schema.is_some() && self.lease.fallback.is_none()
    }

    /// Whether a write has taken so long that the layout had better wait for it.
    pub(crate) fn is_store_behind(&self, now: Time) -> bool {
        self.directory.layout.version != self.balancer.layout().version
            || self.local_time(now) < self.lease.not_before
    }

    /// Stores what has changed, to be announced then. Otherwise renews the lease, if that is due.
    pub(crate) fn publish(&mut self, now: Time) {
        let local = self.local_time(now);
        if self.lease.writing.is_some() || local < self.lease.not_before {
            return;
        }
        self.deal_shards(now);
        let next = Directory {
            version: self.directory.version,
            peers: self.members.peers(),
            last_id: self.last_id,
            layout: self.balancer.layout().clone(),
            remnants: self.balancer.remnants(),
            shards: self.shards.clone(),
            is_open: self.is_open,
            founding: self.founding,
            spaces: self.spaces.ids(),
            last_space: self.spaces.last,
            edition: self.edition().number,
            set_aside: self.set_aside.clone(),
        };
        let is_changed = std::mem::take(&mut self.lease.is_dirty) || next != self.directory;
        let (next, abdicates) = (
            is_changed.then(|| Directory { version: next.version + 1, ..next }),
            self.lease.is_abdicating,
        );
        if is_changed || abdicates || local >= self.lease.next_renewal {
            let change = next.as_ref().map(|next| self.next_save(next));
            let revives_mail = self.set_aside.retries != self.directory.set_aside.retries;
            let renewal = Renewal { time: now, change, revives_mail, abdicates };
            self.requests.push(Request::Renew(self.lease.reign, renewal));
            self.lease.writing = Some((next, abdicates));
            self.lease.next_renewal = local + LEASE_INTERVAL;
        }
    }

    fn next_save(&mut self, directory: &Directory) -> SavedCluster {
        let map = std::mem::take(&mut self.lease.has_new_map)
            .then(|| (MAP.into(), json(&self.world.assets.map)));
        let scripts = std::mem::take(&mut self.lease.has_new_scripts)
            .then(|| (SCRIPTS.into(), json(&self.editions)));
        let members = self.members.living().filter(|member| member.state != State::Standby);
        let mut running = Running {
            directory: directory.clone(),
            members: members
                .map(|member| (member.id, member.application.clone(), member.state))
                .collect(),
            partition: self.balancer.partition().cloned(),
            spaces: self.spaces.keys(),
            config: self.config.clone(),
            schema: self.lease.foreign_schema.as_ref().unwrap_or(&self.application.schema).clone(),
            is_paused: self.balancer.is_paused,
        };
        running.config.store.url.clear();
        SavedCluster {
            last_id: directory.last_id,
            last_space: directory.last_space,
            founding: directory.founding,
            terms: directory.shards.tenures.iter().map(|tenure| tenure.term).collect(),
            running: Some(json(&running)),
            assets: map.into_iter().chain(scripts).collect(),
        }
    }

    pub fn handle_store(&mut self, local: Time, reply: Reply) {
        let (Reply::Renewed(outcome), Some((next, abdicates))) = (reply, self.lease.writing.take())
        else {
            unreachable!("the master only renews its lease, once at a time")
        };
        let now = self.cluster_time(local);
        match outcome {
            Ok(None) => self.ending = Some(Ending::Fenced),
            Ok(Some(standbys)) => {
                (self.lease.renewed_at, self.lease.error) = (local, None);
                next.into_iter().for_each(|next| self.announce(now, next));
                if abdicates {
                    self.ending = Some(Ending::Stopped);
                    return;
                }
                self.note_standbys(now, &standbys);
                self.publish(now);
            }
            Err(error) => {
                tracing::error!(%error, "cannot write to the store; will retry");
                self.lease.error = Some(error.to_string());
                // It may have committed, and must not stay ahead of what is announced.
                self.lease.is_dirty |= next.is_some();
                self.lease.has_new_map |= next.is_some();
                self.lease.has_new_scripts |= next.is_some();
                (self.lease.next_renewal, self.lease.not_before) = (local, local + RETRY_DELAY);
            }
        }
    }

    fn announce(&mut self, now: Time, next: Directory) {
        let before = std::mem::replace(&mut self.directory, next);
        self.send_scripts(&before);
        let directory = &self.directory;
        if before.shards != directory.shards || before.peers != directory.peers {
            self.roll_since = directory.version;
        }
        // Those who have just been declared dead are told too, in case they only hung.
        let newly_dead = before.peers.iter().filter(|peer| directory.is_dead(peer.id));
        for peer in directory.peers.iter().chain(newly_dead).filter(|peer| peer.id != self.id) {
            self.outbox.push((peer.id, ToMember::Directory(directory.clone()).into()));
        }
        // No one could send a heartbeat before hearing of this master, or of their own id.
        for peer in directory.peers.iter().filter(|peer| peer.id > before.last_id) {
            if let Some(member) = self.members.living_mut(peer.id) {
                (member.last_heard, member.last_heartbeat) = (now, now);
            }
            let admission = Admission { id: peer.id, master: self.id, cluster_time: now };
            self.admitted.extend((peer.id > self.id).then_some(admission));
        }
        let is_known = |space: Option<SpaceId>| {
            space
                .is_none_or(|space| directory.spaces.contains(&space) || directory.is_closed(space))
        };
        for (server, party, space) in self.seated.extract_if(.., |(_, _, space)| is_known(*space)) {
            self.outbox.push((server, ToObjectServer::Seated { party, space }.into()));
        }
    }

    fn note_standbys(&mut self, now: Time, standbys: &[Candidate]) {
        let is_same = |a: &Application, b: &Candidate| (a.pid, a.address) == (b.pid, b.address);
        let known = self.members.with(Role::NodeMaster, State::Standby);
        let known = Vec::from_iter(known.map(|member| (member.id, member.application.clone())));
        for (id, application) in &known {
            let Some(member) = self.members.living_mut(*id) else { continue };
            // The store forgets a standby for a moment when its clock is set forward.
            if standbys.iter().any(|standby| is_same(application, standby)) {
                member.last_heard = now;
            } else if now - member.last_heard > 3 * LEASE_INTERVAL {
                self.bury(now, *id, EventKind::Death, "no longer stands by");
            }
        }
        for standby in standbys.iter().filter(|new| !known.iter().any(|(_, old)| is_same(old, new)))
        {
            let Candidate { pid, address, .. } = *standby;
            let application = Application {
                version: String::new(),
                ..Application::new(Role::NodeMaster, pid, address)
            };
            self.enrol(now, application, State::Standby);
        }
    }
}
