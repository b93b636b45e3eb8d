//! The driver of every core on the virtual clock.

use std::net::{Ipv4Addr, SocketAddr};
use std::time::Duration;

use worldmesh_gateway::Gateway;
use worldmesh_node::Node;
use worldmesh_node_master::Master;
use worldmesh_object_server::ObjectServer;
use worldmesh_shared::directory::Role;
use worldmesh_shared::game::Game;
use worldmesh_shared::id::ProcessId;
use worldmesh_shared::member::Member;
use worldmesh_shared::net::{Application, append_frame};
use worldmesh_shared::process::{Core, CpuUse};
use worldmesh_shared::time::Time;
use worldmesh_store::{Reply, Store};

use super::network::Happening;
use super::{BotId, VirtualCluster};

pub enum AnyCore<G: Game> {
    Master(Box<Master>),
    Node(Box<Member<Node<G>>>),
    ObjectServer(Box<Member<ObjectServer<G>>>),
    Gateway(Box<Member<Gateway>>),
}

impl<G: Game> AnyCore<G> {
    pub fn core(&mut self) -> &mut dyn Core {
        match self {
            Self::Master(core) => &mut **core,
            Self::Node(core) => &mut **core,
            Self::ObjectServer(core) => &mut **core,
            Self::Gateway(core) => &mut **core,
        }
    }

    pub fn handle_store(&mut self, now: Time, reply: Reply) {
        match self {
            Self::Master(master) => master.handle_store(now, reply),
            Self::ObjectServer(member) => {
                member.with(now, |server, cx| server.handle_store(cx, reply))
            }
            Self::Node(_) | Self::Gateway(_) => unreachable!("only those two use the store"),
        }
    }

    /// On the virtual clock, a node's CPU time is its counted work and all else is free.
    pub fn handle_timeout(&mut self, now: Time) {
        if now >= self.core().poll_timeout() {
            self.core().handle_timeout(now);
            let timeout = if let Self::Node(node) = self {
                node.duty().counted_work()
            } else {
                Duration::ZERO
            };
            self.core().handle_cpu(CpuUse { timeout, total: Duration::ZERO });
        }
    }
}

pub struct Process<G: Game> {
    pub core: AnyCore<G>,
    /// Each process's own clock starts when it does, so no two agree.
    born: Time,
    alarm: Time,
}

impl<G: Game> Process<G> {
    pub fn local(&self, now: Time) -> Time {
        Time(now.0 - self.born.0)
    }

    pub fn silence_alarm(&mut self, now: Time) -> bool {
        let is_due = self.alarm == now;
        self.alarm = if is_due { Time::NEVER } else { self.alarm };
        is_due
    }
}

/// Nothing dials these addresses. A gateway's port is its place in the order of starting.
fn application(role: Role, port: u16) -> Application {
    let address = SocketAddr::from((Ipv4Addr::LOCALHOST, port));
    Application {
        role,
        pid: 0,
        address,
        client_address: (role == Role::Gateway).then_some(address),
    }
}

impl<G: Game> VirtualCluster<G> {
    pub(super) fn start_master(&mut self) {
        let saved = self.store.load_cluster().expect("a store in memory can be read");
        let (world, config) = (self.setup.world.clone(), self.setup.config.clone());
        let master = Master::new(Time(0), world, config, saved, application(Role::NodeMaster, 0));
        self.master = master.id();
        self.install(self.master, AnyCore::Master(master.into()));
    }

    /// Starts one more node, object server or gateway.
    pub fn start(&mut self, role: Role) -> ProcessId {
        let application = application(role, self.gateways.len() as u16);
        let admission = self.with_master(|master, now| master.handle_join(now, application));
        let (admission, setup) =
            (admission.expect("the master admits every role but its own"), self.setup.clone());
        let core = match role {
            Role::Node => AnyCore::Node(
                Member::new(Time(0), admission, Node::new(setup, admission.cluster_time)).into(),
            ),
            Role::ObjectServer => AnyCore::ObjectServer(
                Member::new(Time(0), admission, ObjectServer::new(setup)).into(),
            ),
            Role::Gateway | Role::NodeMaster => {
                self.gateways.push(admission.id);
                let gateway = Gateway::new(
                    setup.world.clone(),
                    setup.config.gateway.clone(),
                    self.tickets.verifier(),
                );
                AnyCore::Gateway(Member::new(Time(0), admission, gateway).into())
            }
        };
        self.install(admission.id, core);
        admission.id
    }

    fn install(&mut self, id: ProcessId, core: AnyCore<G>) {
        self.processes.insert(id, Process { core, born: self.network.now, alarm: Time::NEVER });
        self.with_process(id, |_, _| {});
    }

    /// Calls into a process, if it still runs, and carries out what comes of that.
    pub(super) fn with_process<T>(
        &mut self,
        id: ProcessId,
        call: impl FnOnce(&mut AnyCore<G>, Time) -> T,
    ) -> Option<T> {
        let (process, network) = (self.processes.get_mut(&id)?, &mut self.network);
        let now = process.local(network.now);
        let result = call(&mut process.core, now);

        for (to, mut message) in process.core.core().poll_messages() {
            if self.tamper.as_mut().is_none_or(|tamper| tamper(to, &mut message)) {
                let mut frame = Vec::new();
                append_frame(&message, &mut frame);
                network.send(Happening::Message { from: id, to, frame });
            }
        }
        let requests = match &mut process.core {
            AnyCore::Master(master) => master.poll_store(),
            AnyCore::ObjectServer(server) => server.duty().poll_store(),
            AnyCore::Node(_) | AnyCore::Gateway(_) => Vec::new(),
        };
        requests.into_iter().for_each(|request| network.send(Happening::Store(id, request)));
        if let AnyCore::Gateway(gateway) = &mut process.core {
            for (client, effect) in gateway.duty().poll_effects() {
                let (bot, mut effects) = (BotId(client.0 as usize), vec![effect]);
                self.tamper_downstream.iter_mut().for_each(|tamper| tamper(bot, &mut effects));
                effects.into_iter().for_each(|effect| network.send(Happening::ToBot(bot, effect)));
            }
        }

        let due = Time(process.core.core().poll_timeout().0.saturating_add(process.born.0))
            .max(network.now);
        if process.core.core().poll_ending().is_some() {
            self.processes.shift_remove(&id);
        } else if due < process.alarm {
            process.alarm = due;
            network.schedule(due, Happening::Timeout(id));
        }
        Some(result)
    }
}
