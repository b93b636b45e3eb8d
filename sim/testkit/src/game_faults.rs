//! The faults that a game's tests can bring about. Each is over when the call returns.

use std::time::Duration;

use worldmesh_base::id::{EntityId, ProcessId};
use worldmesh_base::role::Role;
use worldmesh_cluster::process::Core;

use crate::{BotId, Simulation};

/// Far longer than any recovery takes.
const MAX_RECOVERY: Duration = Duration::from_secs(60);
/// Time for bodies to be restored and for views to fill again.
const SETTLING: Duration = Duration::from_secs(1);

/// Something that goes wrong in a cluster.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Fault {
    /// The node that holds this body crashes. Its durable bodies go on from their last checkpoints.
    NodeCrash(EntityId),
    /// The object server that has this entity's record crashes.
    ObjectServerCrash(EntityId),
    /// This bot's gateway crashes, and its client resumes.
    GatewayCrash(BotId),
    /// The master crashes, and the next one takes over.
    MasterCrash,
    /// This bot loses its connection, and resumes.
    LostConnection(BotId),
    /// The store refuses every request for this long.
    StoreOutage(Duration),
}

impl Simulation {
    pub fn cause(&mut self, fault: Fault) {
        self.expect_faults();
        // The referee learns who serves whom.
        self.run_for(SETTLING);
        match fault {
            Fault::NodeCrash(body) => {
                let node = self.node_holding(body);
                self.crash_and_replace(node);
            }
            Fault::ObjectServerCrash(entity) => {
                let owner = self.owner_of(entity);
                self.crash_and_replace(owner);
            }
            Fault::GatewayCrash(bot) => {
                self.crash_and_replace(self.gateway_of(bot).expect("the bot is connected"));
            }
            Fault::MasterCrash => self.crash_and_replace(self.master),
            Fault::LostConnection(bot) => self.interrupt(bot),
            Fault::StoreOutage(span) => {
                self.trouble_store(1.0, 0.0);
                self.run_for(span);
                self.trouble_store(0.0, 0.0);
            }
        }
        self.recover();
    }

    /// Runs until the cluster has got over the faults so far.
    pub fn recover(&mut self) {
        assert!(self.run_until(MAX_RECOVERY, Self::is_whole), "the cluster does not recover");
        self.run_for(SETTLING);
    }

    /// The pool of an object server that runs.
    pub fn pool_of(&self, id: ProcessId) -> Option<&str> {
        self.processes[&id].application.pool.as_deref()
    }

    /// It panics if the body is not in the world.
    pub fn node_holding(&mut self, body: EntityId) -> ProcessId {
        let mut holder = None;
        self.run_until(SETTLING, |cluster| {
            holder = cluster.states().find(|(_, state, _)| state.id == body).map(|(node, ..)| node);
            holder.is_some()
        });
        holder.unwrap_or_else(|| panic!("no node holds {body}"))
    }

    /// The object server that has the entity's record.
    pub fn owner_of(&mut self, entity: EntityId) -> ProcessId {
        let owner = self.with_master(|master, _| master.directory().shards.owner_of(entity));
        owner.expect("an object server is up")
    }

    fn crash_and_replace(&mut self, id: ProcessId) {
        let role = self.processes[&id].application.role;
        self.kill(id);
        self.start(role);
    }

    /// The master knows of every death, every shard is served, and no client is still resuming.
    fn is_whole(&mut self) -> bool {
        let peers = self.ask_master(|master, now| {
            let is_ready = master.cluster(now).ready && !master.is_moving_shards();
            is_ready.then(|| master.directory().peers.clone())
        });
        let Some(Some(peers)) = peers else { return false };
        let mut connected = self.clients.values().filter(|client| client.is_connected);
        peers
            .iter()
            .all(|peer| peer.role == Role::NodeMaster || self.processes.contains_key(&peer.id))
            && !connected
                .any(|client| client.connection.session().is_some_and(|it| it.is_resuming()))
    }
}
