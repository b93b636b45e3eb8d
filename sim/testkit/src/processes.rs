//! The driver of every core on the virtual clock.

use std::time::Duration;

use rand::RngExt;
use worldmesh_base::id::{ProcessId, RequestId, RequestIdInternals};
use worldmesh_base::role::Role;
use worldmesh_base::time::Time;
use worldmesh_bots::scenario::run_stand_in;
use worldmesh_cluster::member::Member;
use worldmesh_cluster::message::{Message, ToMember};
use worldmesh_cluster::process::{Core, CpuUse, Ending};
use worldmesh_game::{HookCall, HookGuard, JobFailure, JobOutcome};
use worldmesh_gateway::{Effect, Gateway};
use worldmesh_login::LoginCore;
use worldmesh_map_server::MapServer;
use worldmesh_master_core::Master;
use worldmesh_net::{JoinRequest, append_frame, decode_frame};
use worldmesh_node::Node;
use worldmesh_object_server::{JobRun, ObjectServer};
use worldmesh_protocol::CloseReason;
use worldmesh_store::{Reply, Request, StoreError};

use crate::Simulation;
use crate::network::{Network, Packet, Place, ScheduledEvent};
use crate::patches::BuildId;

pub enum AnyCore {
    Master(Box<Master>),
    Node(Box<Member<Node>>),
    ObjectServer(Box<Member<ObjectServer>>),
    Gateway(Box<Member<Gateway>>),
    Login(Box<Member<LoginCore>>),
    MapServer(Box<Member<MapServer>>),
}

impl AnyCore {
    pub fn core(&mut self) -> &mut dyn Core {
        match self {
            Self::Master(core) => &mut **core,
            Self::Node(core) => &mut **core,
            Self::ObjectServer(core) => &mut **core,
            Self::Gateway(core) => &mut **core,
            Self::Login(core) => &mut **core,
            Self::MapServer(core) => &mut **core,
        }
    }

    pub fn guard(&mut self) -> Option<&mut HookGuard> {
        match self {
            Self::Node(node) => Some(node.role_logic().guard()),
            Self::ObjectServer(server) => Some(server.role_logic().guard()),
            _ => None,
        }
    }

    pub fn handle_store(&mut self, now: Time, reply: Reply) {
        match self {
            Self::Master(master) => master.handle_store(now, reply),
            Self::ObjectServer(member) => {
                member.with(now, |server, cx| server.handle_store(cx, reply))
            }
            _ => unreachable!("only those two use the store"),
        }
    }

    pub fn handle_job(&mut self, now: Time, key: RequestId, outcome: JobOutcome) {
        let Self::ObjectServer(member) = self else { unreachable!("only those run jobs") };
        member.with(now, |server, cx| server.handle_job(cx, key, outcome));
    }

    /// On the virtual clock, a node's CPU time is its counted work and all else is free.
    pub fn handle_timeout(&mut self, now: Time, tick_time: Duration) {
        if now >= self.core().poll_timeout() {
            self.core().handle_timeout(now);
            let timeout = if let Self::Node(node) = self {
                node.role_logic().counted_work()
            } else {
                Duration::ZERO
            };
            self.core().handle_cpu(CpuUse {
                timeout: timeout + tick_time,
                elapsed: timeout + tick_time,
                total: Duration::ZERO,
            });
        }
    }
}

/// A process's own clock. Each starts when its process does, so no two agree.
#[derive(Clone, Copy)]
pub struct Clock {
    /// The true time at which it was last set, and what it read then.
    pub set: (Time, Time),
    /// Its seconds to a true one.
    pub rate: f64,
}

impl Clock {
    pub fn read(self, now: Time) -> Time {
        self.set.1 + (now - self.set.0).mul_f64(self.rate)
    }

    /// The first true time at which it reads that much.
    fn time_of(self, reading: Time) -> Time {
        let time = self.set.0 + (reading - self.set.1).div_f64(self.rate);
        Time(time.0 + u64::from(self.read(time) < reading))
    }
}

pub struct Process {
    pub core: AnyCore,
    pub application: JoinRequest,
    pub build: BuildId,
    pub clock: Clock,
    pub alarm: Time,
    /// How long each of its ticks takes, if it has been slowed.
    pub tick_time: Duration,
    pub hung_in: Option<HookCall>,
}

/// The shares of requests that fail before the store has done them, and after.
#[derive(Debug, Default, Clone, Copy, PartialEq)]
pub struct StoreTrouble {
    pub refuses: f64,
    pub leaves_in_doubt: f64,
    /// All writes fail.
    pub is_full: bool,
}

pub fn send(network: &mut Network, from: ProcessId, to: ProcessId, message: &Message) -> u64 {
    let mut frame = Vec::new();
    append_frame(message, &mut frame);
    let bytes = frame.len() as u64;
    network.send((Place::Process(from), Place::Process(to)), Packet::Frame(frame));
    bytes
}

impl Simulation {
    pub(super) fn install(
        &mut self,
        id: ProcessId,
        (application, build): (JoinRequest, BuildId),
        core: AnyCore,
    ) {
        let clock = Clock { set: (self.network.now, Time(0)), rate: 1.0 };
        self.processes.insert(
            id,
            Process {
                core,
                application,
                build,
                clock,
                alarm: Time::NEVER,
                tick_time: Duration::ZERO,
                hung_in: None,
            },
        );
        self.with_process(id, |_, _| {});
    }

    pub(super) fn remove(&mut self, id: ProcessId) {
        let Some(mut process) = self.processes.shift_remove(&id) else { return };
        if let Some(guard) = process.core.guard() {
            self.past_failures.0 += guard.failures();
            self.past_failures.1 =
                self.past_failures.1.take().or(guard.first_failure().map(Into::into));
        }
        if process.application.role == Role::NodeMaster {
            self.forget_applications_to(id);
        }
    }

    pub(super) fn wake_at_alarm(&mut self, id: ProcessId) {
        let process =
            self.processes.get_mut(&id).filter(|process| process.alarm == self.network.now);
        let Some(process) = process else { return };
        process.alarm = Time::NEVER;
        let tick_time = process.tick_time;
        let here = Place::Process(id);
        if !self.network.frozen.contains(&here) && !self.network.busy.contains(&here) {
            let meter = self.start_meter();
            let spent = self.with_process(id, |core, now| {
                core.handle_timeout(now, tick_time);
                meter.map(|it| it.elapsed())
            });
            self.charge(id, meter, |usage, _| {
                usage.in_timeouts += spent.flatten().unwrap_or_default()
            });
            self.show_bodies_to_referee(id);
            self.check_deaths(id);
            self.spend_tick(id);
        }
    }

    /// As on a real link, a sender that is known to be dead is told so, and is not heard.
    pub(super) fn reach_process(&mut self, from: ProcessId, to: ProcessId, frame: &[u8]) {
        let meter = self.start_meter();
        let message = decode_frame(&frame[4..]).expect("what was encoded decodes");
        self.charge(to, meter, |usage, spent| {
            (usage.busy, usage.bytes) = (usage.busy + spent, usage.bytes + frame.len() as u64)
        });
        let (dismissal, Some(process)) = (ToMember::Dismissal.into(), self.processes.get_mut(&to))
        else {
            return;
        };
        if process.core.core().directory().is_dead(from) && message != dismissal {
            send(&mut self.network, to, from, &dismissal);
            return;
        }
        self.with_process(to, |core, now| core.core().handle_message(now, from, message));
    }

    /// Whether the store fails at its next request, and if so whether it has done it all the same.
    pub(super) fn draw_store_failure(&mut self, writes: bool) -> Option<bool> {
        self.store.set_virtual_time(self.store_time());
        let StoreTrouble { refuses, leaves_in_doubt, is_full } = self.store_trouble;
        if is_full && writes {
            return Some(false);
        }
        let draw = self.network.random.random::<f64>();
        (draw < refuses + leaves_in_doubt).then_some(draw >= refuses)
    }

    pub(super) fn reach_store(&mut self, from: ProcessId, request: Request) {
        let writes = matches!(
            request,
            Request::Renew(..)
                | Request::TakeOver(..)
                | Request::WriteBodies(_)
                | Request::Commit(_)
                | Request::SetAside(..)
                | Request::RewriteRows(..)
                | Request::Sweep(_)
                | Request::EndJob(_)
                | Request::NamePlayer(..)
                | Request::WriteFrames(_)
        );
        let place = if request.is_query() { Place::StoreReader } else { Place::Store };
        if let (Some(referee), Request::Sweep(sweep)) = (&mut self.referee, &request) {
            referee.timers.note_sweep_time(sweep.now);
        }
        let failure = self.draw_store_failure(writes);
        let error =
            failure.map(|_| request.clone().fail(StoreError::Failed("a planted fault".into())));
        let reply = (failure != Some(false)).then(|| match &mut self.tamper_store {
            Some(serve) => serve(request, &mut self.store),
            None => request.perform(&mut self.store),
        });
        if let (Some(referee), Some(reply)) = (&mut self.referee, &reply) {
            referee.note_reply(from, reply, failure.is_some());
        }
        let reply = error.or(reply).expect("it has failed, or been done");
        self.network.send((place, Place::Process(from)), Packet::Reply(reply));
    }

    /// Calls into a process, if it still runs, and carries out what comes of that.
    pub(super) fn with_process<T>(
        &mut self,
        id: ProcessId,
        call: impl FnOnce(&mut AnyCore, Time) -> T,
    ) -> Option<T> {
        let meter = self.start_meter();
        let mut bytes = 0;
        let process = self.processes.get_mut(&id)?;
        let network = &mut self.network;
        let here = Place::Process(id);
        let now = process.clock.read(network.now);
        let result = call(&mut process.core, now);
        if let Some(preparation) = process.core.core().poll_preparation() {
            let patch = preparation.patch;
            process.core.core().handle_prepared(
                now,
                patch,
                self.builds.prepare(process.build, preparation),
            );
        }
        if let AnyCore::Master(master) = &mut process.core {
            if let Some(draft) = master.poll_draft() {
                master.handle_draft(now, draft.make());
            }
            if id == self.master {
                self.setup.clone_from(master.setup());
            }
        }

        for (to, mut message) in process.core.core().poll_messages() {
            if self.tamper.as_mut().is_none_or(|tamper| tamper(to, &mut message)) {
                if let Some(referee) = &mut self.referee {
                    referee.note_message(id, to, &message);
                }
                bytes += send(network, id, to, &message);
            }
        }
        let (mut requests, mut admitted, mut effects, mut jobs) = Default::default();
        match &mut process.core {
            AnyCore::Master(master) => {
                (requests, admitted) = (master.poll_store(), master.poll_admitted())
            }
            AnyCore::ObjectServer(server) => {
                requests = server.role_logic().poll_store();
                jobs = server.role_logic().poll_jobs();
            }
            AnyCore::Gateway(gateway) => effects = gateway.role_logic().poll_effects(),
            AnyCore::Node(_) | AnyCore::Login(_) | AnyCore::MapServer(_) => {}
        }
        for request in requests {
            let store = if request.is_query() { Place::StoreReader } else { Place::Store };
            network.send((here, store), Packet::Request(request));
        }
        for JobRun { key, rules, input } in jobs {
            let mut stand_ins = self.stand_ins.iter_mut().rev();
            let outcome =
                stand_ins.find_map(|it| run_stand_in(it, &rules.name, &input, &key.to_hex()));
            let outcome = outcome.unwrap_or_else(|| {
                Err(JobFailure::lasting("the virtual clock has no stand-in for it"))
            });
            network.send((Place::Jobs, here), Packet::JobOutcome(key, outcome));
        }

        if self.usage.is_none() {
            process.core.core().check_invariants();
        }
        let due = process.clock.time_of(process.core.core().poll_timeout()).max(network.now);
        let ending = process.core.core().poll_ending();
        if ending.is_none() && due < process.alarm {
            process.alarm = due;
            network.schedule(due, ScheduledEvent::Timeout(id));
        }
        self.charge(id, meter, |usage, spent| {
            (usage.busy, usage.bytes) = (usage.busy + spent, usage.bytes + bytes)
        });
        self.note_edition_of(id);
        if let Some(ending) = ending {
            let clients = self
                .links
                .iter()
                .filter(|(_, line)| line.gateway == id && ending != Ending::Stopped);
            effects.extend(
                clients.map(|(&client, _)| {
                    (client, Effect::Close(CloseReason::Failed, String::new()))
                }),
            );
            let application = self.processes[&id].application.clone();
            self.endings.push((id, application.role, ending));
            self.note_ending(id, ending);
            self.remove(id);
            self.close_ports(id, &application);
        }
        for (client, effect) in effects {
            let mut effects = vec![effect];
            if let Some(tamper) = &mut self.tamper_downstream {
                tamper(self.links[&client].bot, &mut effects);
            }
            for effect in effects {
                self.network.send((here, Place::Client(client)), Packet::Down(effect));
            }
        }
        for admission in admitted {
            self.admit(id, admission);
        }
        Some(result)
    }
}
