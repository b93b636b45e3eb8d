//! One process that `up` keeps running.

use std::ffi::OsString;
use std::fs;
use std::fs::File;
use std::os::unix::fs::OpenOptionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus};
use std::time::Duration;

use anyhow::Context;
use rustix::process::{Pid, Signal, kill_process};
use worldmesh_base::role::Role;
use worldmesh_config::{NetworkConfig, Sources};

use super::child_socket::ChildSocket;
use super::cluster_dir::ClusterDir;

/// A log that has outgrown this is set aside when its process starts.
const MAX_LOG_BYTES: u64 = 16 << 20;
/// From a child's answer to its next ping, which wakes it.
const PING_DELAY: Duration = Duration::from_millis(400);

/// The key for the port at which that role takes clients.
fn port_key(role: Role) -> &'static str {
    match role {
        Role::Login => "network.login_port",
        Role::NodeMaster => "network.admin_port",
        _ => "network.gateway_port",
    }
}

pub struct ChildSlot {
    pub role: Role,
    pub name: String,
    /// Whether it is to be filled again when its process ends.
    pub is_wanted: bool,
    /// Where it took clients. They will try there again, so its successor listens there too.
    pub last_port: Option<u16>,
    has_fixed_port: bool,
    /// Each `KEY=VALUE` that is its own.
    pub settings: Vec<String>,
    flags: Vec<OsString>,
    log: PathBuf,
    child: Option<(Child, ChildSocket)>,
    /// Counted in looks, so that an `up` which was paused blames no child.
    silence: Duration,
    has_hung: bool,
}

impl ChildSlot {
    /// `index` counts those of its role, and `number` all slots. Fixed ports follow each other by them.
    pub fn new(
        dir: &ClusterDir,
        (role, index, number): (Role, u16, u16),
        network: &NetworkConfig,
    ) -> Self {
        let ports = [
            (role == Role::Gateway, port_key(role), network.gateway_port, index),
            (role == Role::Login, port_key(role), network.login_port, index),
            (role == Role::NodeMaster, port_key(role), network.admin_port, index),
            (role == Role::NodeMaster, "network.master_port", network.master_port, index),
            (true, "network.link_port", network.link_port, number),
            (true, "network.metrics_port", network.metrics_port, number),
        ];
        let ports = Vec::from_iter(
            ports.into_iter().filter(|&(is_its_own, _, first, _)| is_its_own && first != 0),
        );
        let has_fixed_port = ports.iter().any(|&(_, key, ..)| key == port_key(role));
        let setting =
            |(_, key, first, step)| format!("{key}={}", u32::from(first) + u32::from(step));
        let mut settings = Vec::from_iter(ports.into_iter().map(setting));
        let address = network.given_address(role, index.into());
        settings.extend(address.map(|address| format!("network.{role}_address={address}")));
        let flags = vec![
            role.to_string().into(),
            "--supervised".into(),
            "--dir".into(),
            dir.0.clone().into(),
        ];
        // Lettered, so that no one takes a name for the number by which the master knows it.
        let name = format!("{role}-{}", letters(index));
        let log = dir.logs().join(format!("{name}.log"));
        let (last_port, child, silence, has_hung) = Default::default();
        Self {
            role,
            name,
            is_wanted: true,
            last_port,
            has_fixed_port,
            settings,
            flags,
            log,
            child,
            silence,
            has_hung,
        }
    }

    pub fn note_address(&mut self, address: &str) {
        self.last_port = address
            .rsplit(':')
            .next()
            .and_then(|port| port.parse().ok())
            .filter(|_| !self.has_fixed_port);
    }

    pub fn pid(&self) -> Option<u32> {
        self.child.as_ref().map(|(child, _)| child.id())
    }

    pub fn spawn(&mut self, program: &Path, mut sources: Sources) -> anyhow::Result<()> {
        if fs::metadata(&self.log).is_ok_and(|file| file.len() > MAX_LOG_BYTES) {
            fs::rename(&self.log, self.log.with_added_extension("old"))?;
        }
        let log = File::options().create(true).append(true).mode(0o600).open(&self.log);
        let log = log.with_context(|| format!("cannot open {}", self.log.display()))?;
        sources.overrides.extend(self.settings.iter().cloned());
        sources
            .overrides
            .extend(self.last_port.map(|port| format!("{}={port}", port_key(self.role))));
        let (mut child_socket, its_end) = ChildSocket::new()?;
        let mut command = Command::new(program);
        command.args(&self.flags);
        // In a group of its own, so that Ctrl-C reaches only this process, which keeps the order.
        command.process_group(0).stdin(its_end).stdout(log.try_clone()?).stderr(log);
        let child = command.spawn().with_context(|| format!("cannot start {}", self.name))?;
        // If this fails, the child has ended or hangs, which the next looks find.
        let _ = child_socket.send_configuration(&sources);
        self.child = Some((child, child_socket));
        self.silence = Duration::ZERO;
        self.has_hung = false;
        Ok(())
    }

    pub fn signal(&self, signal: Signal) {
        if let Some((child, _)) = &self.child {
            let _ = kill_process(Pid::from_child(child), signal);
        }
    }

    /// Call it once in each `interval`. It kills a child that has not answered for `patience`.
    pub fn look(&mut self, interval: Duration, patience: Duration) {
        let Some((_, child_socket)) = &mut self.child else { return };
        self.silence =
            if child_socket.take_answer() { Duration::ZERO } else { self.silence + interval };
        if (PING_DELAY..PING_DELAY + interval).contains(&self.silence) {
            child_socket.ping();
        }
        if self.silence >= patience {
            self.has_hung = true;
            self.signal(Signal::KILL);
        }
    }

    /// How it has ended, if it just has.
    pub fn poll_exit(&mut self) -> Option<(ExitStatus, String)> {
        let status = self.child.as_mut()?.0.try_wait().ok()??;
        let log = fs::read_to_string(&self.log).unwrap_or_default();
        let name = &self.name;
        // A role that fails says why in the last line of its log.
        let why = log.lines().last().and_then(|line| line.strip_prefix("error: "));
        let description = match why.filter(|_| status.code() == Some(1)) {
            Some(why) => format!("{name}: {why}"),
            None if self.has_hung => format!("{name} hung, and was killed"),
            None => format!("{name} has ended ({status}); see {}", self.log.display()),
        };
        self.child = None;
        self.last_port.take_if(|_| description.contains(port_key(self.role)));
        Some((status, description))
    }

    /// False if it had ended already.
    pub fn kill(&mut self) -> bool {
        self.child.take().map(|(mut child, _)| child.kill().and_then(|()| child.wait())).is_some()
    }
}

/// a to z, then aa and so on.
fn letters(index: u16) -> String {
    let head = (index / 26).checked_sub(1).map(letters).unwrap_or_default();
    format!("{head}{}", char::from(b'a' + (index % 26) as u8))
}
