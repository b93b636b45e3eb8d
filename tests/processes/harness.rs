//! Real clusters for tests and benchmarks, each in a directory of its own and on free ports.

use std::net::{Ipv4Addr, TcpListener, UdpSocket};
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Output, Stdio};
use std::sync::atomic::{AtomicU16, Ordering};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process, test_kill_process};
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

/// Free for TCP and UDP, and below the ports that the system gives to outgoing connections, which could take it.
pub fn free_port() -> u16 {
    static TRIES: AtomicU16 = AtomicU16::new(0);
    wait_for("a free port", || {
        let port =
            20_000 + (std::process::id() % 10_000) as u16 + TRIES.fetch_add(1, Ordering::Relaxed);
        let address = (Ipv4Addr::LOCALHOST, port);
        (TcpListener::bind(address).is_ok() && UdpSocket::bind(address).is_ok()).then_some(port)
    })
}

pub fn pid(process: &Value) -> Pid {
    process["pid"].as_i64().and_then(|pid| Pid::from_raw(pid as i32)).expect("a process has a pid")
}

/// One that has exited, but that nothing has reaped, runs no more.
pub fn is_running(pid: Pid) -> bool {
    let stat = std::fs::read_to_string(format!("/proc/{}/stat", pid.as_raw_nonzero()));
    test_kill_process(pid).is_ok() && !stat.is_ok_and(|stat| stat.contains(") Z "))
}

/// Returns the status and the JSON.
pub fn http(method: &str, url: &str, headers: &[(&str, &str)], body: &str) -> (u16, Value) {
    let request = ureq::http::Request::builder().method(method).uri(url);
    let request =
        headers.iter().fold(request, |request, &(name, value)| request.header(name, value));
    let request = request.body(body).expect("the request is well formed");
    let mut response = worldmesh_transport::web_agent(url, None).run(request).expect("it answers");
    (response.status().as_u16(), response.body_mut().read_json().expect("every answer is JSON"))
}

fn posted(home: &Path, name: &str) -> Option<Value> {
    serde_json::from_slice(&std::fs::read(home.join(".worldmesh").join(name)).ok()?).ok()
}

fn cluster_file(home: &Path) -> Option<Value> {
    posted(home, "cluster.json")
}

/// A child that is stopped when it is dropped.
pub struct Running(pub Child);

impl Running {
    pub fn start(command: &mut Command) -> Self {
        Self(command.stdout(Stdio::null()).spawn().expect("the command starts"))
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.0), signal).expect("it is our child");
    }

    pub fn end_with(&mut self, signal: Signal) -> ExitStatus {
        if self.0.try_wait().is_ok_and(|status| status.is_none()) {
            self.signal(signal);
            // A test that fails may leave it paused.
            self.signal(Signal::CONT);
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
            cluster_file(home.path())
        });
        Self { token: file["admin_token"].as_str().expect("it has a token").into(), up, home }
    }

    /// The leading master's URL.
    pub fn admin(&self) -> String {
        let file = cluster_file(self.home.path()).expect("the cluster is up");
        file["admin"].as_str().expect("it has a URL").into()
    }

    /// The master that won the lease last, by its own word. It may have died since.
    pub fn leader(&self) -> Pid {
        pid(&posted(self.home.path(), "master.json").expect("a master has led"))
    }

    /// A GET of the leader. The master in `cluster.json` only redirects, once another has succeeded it.
    pub fn ask_leader(&self, route: &str) -> Value {
        let file = posted(self.home.path(), "master.json").expect("a master has led");
        let admin = file["admin"].as_str().expect("it has a URL");
        http("GET", &format!("{admin}/api/v1/{route}"), &[], "").1
    }

    /// The first login server's URL.
    pub fn login(&self) -> String {
        let file = cluster_file(self.home.path()).expect("the cluster is up");
        file["login"].as_str().expect("it has a login server").into()
    }

    pub fn processes(&self, role: &str, state: &str) -> Vec<Value> {
        let all = self.list("processes").into_iter();
        all.filter(|process| process["role"] == role && process["state"] == state).collect()
    }

    /// Ends `up` and every process in one moment, as a power cut would, and starts them again.
    pub fn crash_and_restart(&mut self, arguments: &str) {
        let living = self.list("processes").into_iter().filter(|it| it["state"] != "dead");
        let mut pids = Vec::from_iter(living.map(|process| pid(&process)));
        pids.push(Pid::from_child(&self.up.0));
        for signal in [Signal::STOP, Signal::KILL] {
            for &pid in pids.iter() {
                kill_process(pid, signal).expect("it runs");
            }
        }
        wait_for("their ends", || (!pids.iter().copied().any(is_running)).then_some(()));
        std::fs::remove_file(self.home.path().join(".worldmesh/cluster.json")).expect("it is left");
        self.up = Running::start(&mut self.command(&format!("up {arguments}")));
        wait_for("cluster.json", || cluster_file(self.home.path()));
    }

    pub fn command(&self, arguments: &str) -> Command {
        worldmesh(self.home.path(), arguments)
    }

    /// Runs a scenario, and returns how it ended with its report. A slow machine is no violation here.
    pub fn sim(&self, arguments: &str) -> (Output, Value) {
        self.report_of(self.start_sim(arguments))
    }

    pub fn start_sim(&self, arguments: &str) -> Child {
        let mut sim = self.command(&format!("sim {arguments} --report report.json --max-gap 60"));
        sim.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().expect("the command starts")
    }

    pub fn report_of(&self, sim: Child) -> (Output, Value) {
        let output = sim.wait_with_output().expect("it is our child");
        let report = std::fs::read(self.home.path().join("report.json"))
            .ok()
            .and_then(|r| serde_json::from_slice(&r).ok());
        let report = report
            .unwrap_or_else(|| panic!("no report: {}", String::from_utf8_lossy(&output.stderr)));
        (output, report)
    }

    /// A GET, or with a body a POST. Returns the status and the JSON.
    pub fn request(&self, route: &str, token: Option<&str>, body: Option<&str>) -> (u16, Value) {
        let method = if body.is_some() { "POST" } else { "GET" };
        let bearer = token.map(|it| format!("Bearer {it}"));
        let headers = Vec::from_iter(bearer.as_deref().map(|bearer| ("Authorization", bearer)));
        http(
            method,
            &format!("{}/api/v1/{route}", self.admin()),
            &headers,
            body.unwrap_or_default(),
        )
    }

    /// A change that must succeed.
    pub fn change(&self, method: &str, route: &str, body: Value) -> Value {
        let url = format!("{}/api/v1/{route}", self.admin());
        let bearer = format!("Bearer {}", self.token);
        let (status, answer) = http(method, &url, &[("Authorization", &bearer)], &body.to_string());
        assert_eq!(status, 200, "{route}: {answer}");
        answer
    }

    pub fn get(&self, route: &str) -> Value {
        let (status, answer) = self.request(route, Some(&self.token), None);
        assert_eq!(status, 200, "{route}: {answer}");
        answer
    }

    /// All that its processes have logged.
    pub fn logs(&self) -> String {
        let files =
            std::fs::read_dir(self.home.path().join(".worldmesh/logs")).expect("it has logs");
        files.filter_map(|file| std::fs::read_to_string(file.ok()?.path()).ok()).collect()
    }

    pub fn list(&self, route: &str) -> Vec<Value> {
        serde_json::from_value(self.get(route)).expect("the route gives a list")
    }
}
