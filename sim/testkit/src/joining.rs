//! How a process comes to run: a master by winning the lease, and any other by being admitted.

use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use worldmesh_base::id::ProcessId;
use worldmesh_base::role::Role;
use worldmesh_base::time::Time;
use worldmesh_cluster::member::{JoinAnswer, Member};
use worldmesh_edition::unpack;
use worldmesh_game::Setup;
use worldmesh_gateway::Gateway;
use worldmesh_login::LoginCore;
use worldmesh_map_server::MapServer;
use worldmesh_master_core::{Inheritance, LEASE_INTERVAL, Master, incompatible, lease_time};
use worldmesh_net::{Build, JoinRefusal, JoinRequest};
use worldmesh_node::Node;
use worldmesh_object_server::ObjectServer;
use worldmesh_store::{Candidate, Claim, LeaseContender};

use crate::Simulation;
use crate::network::{Place, ScheduledEvent};
use crate::patches::BuildId;
use crate::processes::AnyCore;

#[derive(Clone)]
pub struct Applicant {
    pub application: JoinRequest,
    build: BuildId,
    /// Its build under the edition that it has last been given, or else as the files have it.
    setup: Arc<Setup>,
    /// The master that has taken its application, and the id that it will get.
    promised: Option<(ProcessId, ProcessId)>,
    /// Used by a master alone.
    contender: LeaseContender,
}

fn candidate(&JoinRequest { pid, address, .. }: &JoinRequest) -> Candidate {
    Candidate { pid, address, admin: address.to_string(), metrics_address: None }
}

impl Simulation {
    /// Starts one more process, and returns its pid at once. A master stands by if another leads.
    pub fn launch(&mut self, role: Role) -> u32 {
        self.last_pid += 1;
        // Nothing dials this address. Its port only tells the process from others.
        let pid = self.last_pid;
        let address = SocketAddr::from((Ipv4Addr::LOCALHOST, self.last_pid as u16));
        let client_address = (role == Role::Gateway).then(|| self.vacant_address()).flatten();
        let pool = (role == Role::ObjectServer).then(|| self.vacant_pool()).flatten();
        let application =
            JoinRequest { client_address, pool, ..JoinRequest::new(role, pid, address) };
        let contender =
            LeaseContender::new(candidate(&application), lease_time(&self.setup.config));
        let (build, setup) = self.builds.installed.clone();
        self.applicants
            .insert(pid, Applicant { application, build, setup, promised: None, contender });
        self.apply(pid);
        pid
    }

    /// As under `up`, a gateway takes the address of one that has ended, where its clients will look.
    fn vacant_address(&self) -> Option<String> {
        let taken = Vec::from_iter(
            self.applications().filter_map(|application| application.client_address.as_ref()),
        );
        (1..).map(|port| format!("gateway:{port}")).find(|address| !taken.contains(&address))
    }

    /// One of the shape's that has no object server, once there are enough outside all pools.
    fn vacant_pool(&self) -> Option<String> {
        let servers =
            self.applications().filter(|application| application.role == Role::ObjectServer);
        let taken = Vec::from_iter(servers.map(|application| application.pool.as_ref()));
        let has_enough =
            taken.iter().filter(|pool| pool.is_none()).count() >= self.shape.object_servers;
        self.shape.pools.iter().find(|&pool| has_enough && !taken.contains(&Some(pool))).cloned()
    }

    fn applications(&self) -> impl Iterator<Item = &JoinRequest> {
        let running = self.processes.values().map(|process| &process.application);
        running.chain(self.applicants.values().map(|applicant| &applicant.application))
    }

    /// The same, and runs until it has an id.
    pub fn start(&mut self, role: Role) -> ProcessId {
        let pid = self.launch(role);
        self.run_until(Duration::from_secs(60), |cluster| !cluster.applicants.contains_key(&pid));
        self.find(|application| application.pid == pid).expect("the process is admitted")
    }

    pub(super) fn find(&self, test: impl Fn(&JoinRequest) -> bool) -> Option<ProcessId> {
        self.processes.iter().find(|(_, process)| test(&process.application)).map(|(&id, _)| id)
    }

    pub(super) fn apply(&mut self, pid: u32) {
        let Some(Applicant { application, promised, .. }) = self.applicants.get(&pid).cloned()
        else {
            return;
        };
        self.network
            .schedule(self.network.now + LEASE_INTERVAL / 2, ScheduledEvent::Application(pid));
        if application.role == Role::NodeMaster {
            self.claim(application);
        } else if promised.is_none_or(|(master, _)| master != self.master) {
            self.ask_to_join(pid);
        }
    }

    fn ask_to_join(&mut self, pid: u32) {
        let application = self.applicants[&pid].application.clone();
        let answer = self.ask_master(|master, now| master.handle_join(now, application));
        let Some(applicant) = self.applicants.get_mut(&pid) else { return };
        applicant.promised = None;
        let refusal = match answer {
            Some(Ok(id)) => return applicant.promised = Some((self.master, id)),
            Some(Err(JoinRefusal::NeedsEdition(packed))) => {
                let own = &applicant.setup;
                let setup = match self.processes.get(&self.master) {
                    Some(master) if master.build == applicant.build => Ok(self.setup.clone()),
                    _ => unpack(&own.game, &own.config, &packed).map(Arc::new),
                };
                match setup {
                    Ok(setup) => {
                        applicant.application.build = Some(Build::new(&packed, &setup));
                        applicant.setup = setup;
                        return self.ask_to_join(pid);
                    }
                    Err(why) => incompatible(&why),
                }
            }
            Some(Err(JoinRefusal::Never(why))) => why,
            _ => return,
        };
        self.applicants.shift_remove(&pid);
        self.builds.refusal = Some(refusal);
    }

    pub(super) fn forget_applications_to(&mut self, master: ProcessId) {
        for applicant in self.applicants.values_mut() {
            applicant.promised.take_if(|(by, _)| *by == master);
        }
    }

    pub(super) fn show_exit_to_standbys(&mut self, leader: &JoinRequest) {
        let standbys =
            self.applicants.iter().filter(|(_, it)| it.application.role == Role::NodeMaster);
        for pid in Vec::from_iter(standbys.map(|(&pid, _)| pid)) {
            let at = self.network.now + self.network.draw_redial() / 2;
            self.network.schedule(at, ScheduledEvent::LeaderExit(pid, candidate(leader).into()));
        }
    }

    pub(super) fn note_leader_exit(&mut self, pid: u32, leader: Candidate) {
        let Some(applicant) = self.applicants.get_mut(&pid) else { return };
        applicant.contender.note_exit(leader);
        let application = applicant.application.clone();
        self.claim(application);
    }

    fn claim(&mut self, application: JoinRequest) {
        let pid = application.pid;
        let now = self.network.now;
        let failure = self.draw_store_failure(true);
        let contender = &mut self.applicants[&pid].contender;
        let claim = (failure != Some(false)).then(|| contender.claim(&mut self.store, || now));
        if failure.is_some() {
            contender.note_failure();
        }
        let Some(Ok(Claim::Won(lease_won))) = claim else { return };
        self.check_master_death();
        if failure.is_some() {
            return;
        }

        let Applicant { build, setup: own, .. } =
            self.applicants.shift_remove(&pid).expect("it applies");
        let inheritance = Inheritance::new(&own.game, &own.config, Ok(own.clone()), &lease_won);
        let master = Master::new(
            inheritance.expect("other numbers break no game"),
            lease_won,
            application.clone(),
        );
        // One that never stored its id has told no one of it, and its successor may have the same.
        self.master = master.id();
        self.remove(self.master);
        self.network.forget(Place::Process(self.master));
        self.network.frozen.swap_remove(&Place::Process(self.master));
        if let Some(referee) = &mut self.referee {
            referee.condemned.swap_remove(&self.master);
        }
        self.install(self.master, (application, build), AnyCore::Master(master.into()));
        self.note_inherited_deaths();
    }

    pub(super) fn admit(&mut self, master: ProcessId, admission: JoinAnswer) {
        let is_promised =
            |_: &_, applicant: &mut Applicant| applicant.promised == Some((master, admission.id));
        let Some((_, Applicant { application, build, setup, .. })) =
            self.applicants.extract_if(.., is_promised).next()
        else {
            return;
        };
        let core = match application.role {
            Role::Node => AnyCore::Node(
                Member::new(
                    Time(0),
                    admission,
                    setup.clone(),
                    Node::new(setup, admission.cluster_time),
                )
                .into(),
            ),
            Role::ObjectServer => AnyCore::ObjectServer(
                Member::new(Time(0), admission, setup.clone(), ObjectServer::new(setup)).into(),
            ),
            Role::Gateway => {
                let world = setup.world.clone();
                let config = setup.config.gateway.clone();
                let gateway =
                    Gateway::new(world, config, self.tickets.verifier(), self.tickets.pass_key());
                AnyCore::Gateway(Member::new(Time(0), admission, setup.clone(), gateway).into())
            }
            Role::Login => AnyCore::Login(
                Member::new(Time(0), admission, setup.clone(), LoginCore::default()).into(),
            ),
            Role::MapServer => {
                let server = MapServer::new(&setup);
                AnyCore::MapServer(Member::new(Time(0), admission, setup.clone(), server).into())
            }
            Role::NodeMaster => unreachable!("a master does not join"),
        };
        self.install(admission.id, (application, build), core);
    }
}
