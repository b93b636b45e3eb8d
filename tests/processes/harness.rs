//! Real clusters for tests and benchmarks, each in a directory of its own and on free ports.

use std::path::Path;
use std::process::{Child, Command, ExitStatus, Output, Stdio};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use tempfile::TempDir;

/// Only a broken cluster makes anything wait this long.
const PATIENCE: Duration = Duration::from_secs(60);

pub fn wait_for<T>(what: &str, mut attempt: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        match attempt() {
            Some(outcome) => return outcome,
            None => assert!(start.elapsed() < PATIENCE, "gave up waiting for {what}"),
        }
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// The command, run in `home` with the default `--dir`.
pub fn worldmesh(home: &Path, arguments: &str) -> Command {
    game(Path::new(env!("CARGO_BIN_EXE_worldmesh")), home, arguments)
}

pub fn game(program: &Path, home: &Path, arguments: &str) -> Command {
    let mut command = Command::new(program);
    command.current_dir(home).args(arguments.split_whitespace()).stdin(Stdio::null());
    command
}

/// A child that is stopped when it is dropped.
pub struct Running(pub Child);

impl Running {
    pub fn start(command: &mut Command) -> Self {
        Self(command.stdout(Stdio::null()).spawn().expect("the command starts"))
    }

    pub fn end_with(&mut self, signal: Signal) -> ExitStatus {
        if self.0.try_wait().is_ok_and(|status| status.is_none()) {
            kill_process(Pid::from_child(&self.0), signal).expect("it is our child");
        }
        self.0.wait().expect("it is our child")
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.end_with(Signal::TERM);
    }
}

pub struct Cluster {
    pub up: Running,
    pub admin: String,
    pub token: String,
    pub home: TempDir,
}

impl Cluster {
    pub fn up(arguments: &str) -> Self {
        Self::up_in(TempDir::new().expect("there is room for a directory"), arguments)
    }

    pub fn up_in(home: TempDir, arguments: &str) -> Self {
        Self::run(worldmesh(home.path(), &format!("up {arguments}")), home)
    }

    pub fn run(mut up: Command, home: TempDir) -> Self {
        let mut up = Running::start(&mut up);
        let file: Value = wait_for("cluster.json", || {
            assert!(up.0.try_wait().is_ok_and(|status| status.is_none()), "`up` has ended");
            serde_json::from_slice(
                &std::fs::read(home.path().join(".worldmesh/cluster.json")).ok()?,
            )
            .ok()
        });
        let text = |key: &str| file[key].as_str().expect("cluster.json has its keys").to_owned();
        Self { admin: text("admin"), token: text("admin_token"), up, home }
    }

    pub fn command(&self, arguments: &str) -> Command {
        worldmesh(self.home.path(), arguments)
    }

    /// Runs a scenario, and returns how it ended with its report. A slow machine is no violation here.
    pub fn sim(&self, arguments: &str) -> (Output, Value) {
        let output = self
            .command(&format!("sim {arguments} --report report.json --max-gap 60"))
            .output()
            .expect("the command starts");
        let report = std::fs::read(self.home.path().join("report.json"))
            .ok()
            .and_then(|r| serde_json::from_slice(&r).ok());
        let report = report
            .unwrap_or_else(|| panic!("no report: {}", String::from_utf8_lossy(&output.stderr)));
        (output, report)
    }

    /// A GET, or with a body a POST. Returns the status and the JSON.
    pub fn request(&self, route: &str, token: Option<&str>, body: Option<&str>) -> (u16, Value) {
        let agent: ureq::Agent =
            ureq::Agent::config_builder().http_status_as_error(false).proxy(None).build().into();
        let mut request =
            ureq::http::Request::builder().method(if body.is_some() { "POST" } else { "GET" });
        if let Some(token) = token {
            request = request.header("Authorization", format!("Bearer {token}"));
        }
        let request =
            request.uri(format!("{}/api/v1/{route}", self.admin)).body(body.unwrap_or_default());
        let mut response =
            agent.run(request.expect("the request is well formed")).expect("the master answers");
        (response.status().as_u16(), response.body_mut().read_json().expect("every answer is JSON"))
    }

    pub fn get(&self, route: &str) -> Value {
        let (status, answer) = self.request(route, Some(&self.token), None);
        assert_eq!(status, 200, "{route}: {answer}");
        answer
    }

    pub fn list(&self, route: &str) -> Vec<Value> {
        serde_json::from_value(self.get(route)).expect("the route gives a list")
    }
}
