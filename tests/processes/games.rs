//! Games other than the example, and what the example's own scenario shows of records.

use std::path::Path;

use tempfile::TempDir;

use crate::clients::{enter, invitation, until};
use crate::harness::{Cluster, game};

/// `cargo test` builds the examples, unless it is told which tests to build.
pub fn program_of(name: &str) -> std::path::PathBuf {
    let program = Path::new(env!("CARGO_BIN_EXE_worldmesh")).with_file_name("examples").join(name);
    assert!(program.exists(), "run `cargo build --workspace --examples` first");
    program
}

pub fn example(name: &str, arguments: &str) -> Cluster {
    let program = program_of(name);
    let home = TempDir::new().expect("there is room for a directory");
    Cluster::run(
        game(&program, home.path(), &format!("up --gateways 1 --object-servers 1 {arguments}")),
        home,
    )
}

#[tokio::test]
async fn the_minimal_game_runs_and_its_spell_lands() {
    let cluster = example("minimal", "--nodes 2");
    let mut caster = enter(&invitation(&cluster, 1, false)).await;
    let mut victim = enter(&invitation(&cluster, 2, false)).await;
    let target = victim.session().me().id;
    until(&mut caster, |session| session.entity(target).is_some()).await;
    caster.session_mut().command(&()).unwrap();
    for client in [&mut caster, &mut victim] {
        until(client, |session| session.field(target, "burns") == Some(1)).await;
    }
}

#[test]
fn the_trade_scenario_adds_up_and_its_transactions_can_be_read_by_entity() {
    let cluster = Cluster::up("--set world.bounds=[0,0,400,400]");
    let (output, report) = cluster.sim("trade --bots 12 --duration 5 --first-player 100");
    assert!(
        output.status.success()
            && report["audit_errors"] == 0
            && report["transactions"].as_u64() > Some(0),
        "{report}"
    );

    let log = cluster.list("entities/100/transactions");
    assert_eq!(
        (&log[0]["hook"], &log[0]["parties"][0]["after"]["gold"]),
        (&"login".into(), &100.into())
    );
    assert_eq!(
        cluster.list(&format!("entities/100/transactions?after={}", log[0]["sequence"])),
        log[1..]
    );
    assert!(cluster.get("records/100")["fields"]["gold"].is_u64());
    assert_eq!(cluster.list("spaces")[0]["name"], "world");
    for (route, status) in [
        ("records/99", 404),
        ("records/@bank", 404),
        ("records/x", 400),
        ("entities/100/transactions?limit=1001", 400),
    ] {
        assert_eq!(cluster.request(route, Some(&cluster.token), None).0, status, "{route}");
    }
}
