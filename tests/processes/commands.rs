//! What the commands print, above all when something is wrong.

use std::net::{TcpListener, UdpSocket};
use std::process::Command;

use crate::harness::{Cluster, worldmesh};

/// Runs a command that must fail with one line, and returns the line.
#[track_caller]
pub fn failure(mut command: Command) -> String {
    let output = command.output().expect("the command starts");
    let error = String::from_utf8_lossy(&output.stderr).into_owned();
    assert!(
        output.status.code() == Some(1)
            && error.starts_with("error: ")
            && error.lines().count() == 1,
        "{output:?}"
    );
    error
}

#[test]
fn each_mistake_gets_one_clear_line() {
    let home = tempfile::tempdir().unwrap();
    std::fs::write(home.path().join("bad.toml"), "[world]\ntick_hz = 20\nview_raduis = 5\n")
        .unwrap();
    std::fs::write(home.path().join("bad.csv"), "id,t,x,y\n1,0,5,5\n1,1,five,5\n").unwrap();
    let tcp = TcpListener::bind("127.0.0.1:0").unwrap();
    let udp = UdpSocket::bind("127.0.0.1:0").unwrap();
    let tcp_port = tcp.local_addr().unwrap().port();
    let udp_port = udp.local_addr().unwrap().port();

    for (arguments, expected) in [
        ("status", "no cluster is running in .worldmesh"),
        ("sim wander", "no cluster is running in .worldmesh"),
        ("node", "no cluster is running in .worldmesh"),
        (
            "up --config bad.toml",
            "bad.toml, line 3: unknown key `world.view_raduis`; the nearest valid key is `world.view_radius`",
        ),
        ("up --config none.toml", "none.toml: No such file"),
        ("demo --set game.max_speed=-1", "`game.max_speed` must be from 1 to 200, not -1"),
        ("sim replay bad.csv", "bad.csv, line 3: `x` is \"five\""),
        ("up --dir bad.csv", "cannot use the directory bad.csv"),
        (
            &format!("up --set network.admin_port={tcp_port}"),
            &format!("cannot listen on 127.0.0.1:{tcp_port}: Address already in use"),
        ),
        (
            &format!("up --gateways 1 --set network.gateway_port={udp_port}"),
            "`network.gateway_port`: cannot listen",
        ),
    ] {
        let error = failure(worldmesh(home.path(), arguments));
        assert!(error.contains(expected), "{arguments}: {error}");
    }
}

#[test]
fn init_writes_a_file_that_up_reads_and_never_overwrites_it() {
    let home = tempfile::tempdir().unwrap();
    assert!(worldmesh(home.path(), "init").output().unwrap().status.success());
    let path = home.path().join("worldmesh.toml");
    let edited = std::fs::read_to_string(&path)
        .unwrap()
        .replace("# bounds = [0.0, 0.0", "bounds = [-50.0, 0.0");
    std::fs::write(&path, &edited).unwrap();
    assert!(failure(worldmesh(home.path(), "init")).contains("already exists"));
    assert_eq!(std::fs::read_to_string(&path).unwrap(), edited);

    let cluster = Cluster::up_in(home, "--nodes 1");
    assert_eq!(cluster.get("cluster")["bounds"][0], -50.0);
    let status = String::from_utf8(cluster.command("status").output().unwrap().stdout).unwrap();
    assert!(
        status.starts_with("Taking players") && status.matches("object-server ").count() >= 2,
        "{status}"
    );
}

#[test]
fn map_check_says_what_is_in_a_map_or_what_is_wrong_with_it() {
    let home = tempfile::tempdir().unwrap();
    let yard = "type octile\nheight 2\nwidth 3\nmap\n..@\n.@.\n";
    std::fs::write(home.path().join("yard.map"), yard).unwrap();
    std::fs::write(home.path().join("cut.map"), &yard[..yard.len() - 4]).unwrap();
    let output = worldmesh(home.path(), "map check yard.map").output().unwrap();
    let text = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success() && text.contains("3 by 2, of which 4 are floor"), "{output:?}");
    assert!(failure(worldmesh(home.path(), "map check cut.map")).contains("cut.map"));
}

#[test]
fn the_demo_prints_plain_lines_and_a_verdict() {
    let home = tempfile::tempdir().unwrap();
    let output =
        worldmesh(home.path(), "demo --bots 20 --duration 3 --max-gap 60").output().unwrap();
    let text = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success() && !text.contains('\x1b'), "{output:?}");
    assert!(
        text.contains("a crowd is gathering")
            && text.contains("before")
            && text.ends_with("Every promise held.\n"),
        "{text}"
    );
}

#[test]
fn bindings_are_out_of_date_until_they_are_written_and_again_when_a_script_adds_a_kind() {
    let home = tempfile::tempdir().unwrap();
    std::fs::write(home.path().join("slug.luau"), r#"kind("slug", {})"#).unwrap();
    for language in ["typescript", "csharp", "gdscript"] {
        let run = |more: &str| {
            worldmesh(home.path(), &format!("bindings --lang {language} --out {language} {more}"))
        };
        failure(run("--check"));
        assert!(run("").output().unwrap().status.success());
        assert!(run("--check").output().unwrap().status.success());
        let error = failure(run("--check --set game.scripts=slug.luau"));
        assert!(error.contains("out of date"), "{error}");
    }
}
