//! `reload`, while a crowd plays.

use rustix::process::{Signal, kill_process};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::harness::{Cluster, pid, wait_for};
use crate::operations::{SMALL, printed};

const SNAIL: &str = r#"
local snail = kind("snail", { speed = 4, fields = { ticks = 0, mood = "" } })
spawner("snail", { kind = "snail", position = vector.create(500, 500) })
function snail:tick(body)
    self.ticks += 1
    BEHAVIOUR
end
"#;

#[test]
fn under_a_crowd_a_reload_changes_a_monster_and_a_runaway_script_stops_only_its_call() {
    let home = TempDir::new().unwrap();
    let file = home.path().join("scripts/snail.luau");
    let write =
        |behaviour: &str| std::fs::write(&file, SNAIL.replace("BEHAVIOUR", behaviour)).unwrap();
    std::fs::create_dir(home.path().join("scripts")).unwrap();
    write("self.mood = 'still'");
    let cluster = Cluster::up_in(home, "--set game.scripts=scripts");
    let reload = |behaviour: &str| {
        write(behaviour);
        cluster.command("reload").output().unwrap()
    };
    let sim = cluster.start_sim("crowd --bots 60 --at 500,500 --duration 14");
    let id = wait_for("the snail", || {
        let found =
            cluster.list("entities?limit=10000").into_iter().find(|it| it["kind"] == "snail")?;
        found["id"].as_str().map(String::from)
    });
    let snail_that_is = |mood: &str| -> Value {
        wait_for(mood, || {
            Some(cluster.get(&format!("entities/{id}"))).filter(|it| it["fields"]["mood"] == mood)
        })
    };
    wait_for("the bots", || (cluster.get("cluster")["players"] == 60).then_some(()));
    let still = snail_that_is("still");

    let refusal = reload("self.mood = = 1");
    assert!(
        !refusal.status.success()
            && String::from_utf8_lossy(&refusal.stderr).contains("snail.luau:6")
    );

    assert!(
        reload("self.mood = 'roaming' body:set_velocity(vector.create(4, 0))").status.success()
    );
    let roaming = snail_that_is("roaming");
    assert!(roaming["fields"]["ticks"].as_u64() > still["fields"]["ticks"].as_u64());
    assert_eq!(roaming["incarnation"], still["incarnation"]);
    wait_for("it to move", || {
        (snail_that_is("roaming")["position"]["x"].as_f64() > Some(501.0)).then_some(())
    });

    for bomb in ["while true do end", "local text = 'x' while true do text ..= text end"] {
        let failures = cluster.get("cluster")["hook_failures"].as_u64();
        assert!(
            reload(&format!(
                "if body:tick() % 10 == 0 then while true do pcall(function() {bomb} end) end end"
            ))
            .status
            .success()
        );
        wait_for("a failure", || {
            (cluster.get("cluster")["hook_failures"].as_u64() > failures).then_some(())
        });
    }
    assert!(reload("self.mood = 'calm'").status.success());
    assert_eq!(snail_that_is("calm")["incarnation"], still["incarnation"]);

    let (_, report) = cluster.report_of(sim);
    let violations = report["violations"].as_array().unwrap();
    assert!(violations.iter().all(|it| it.as_str().unwrap().contains("hook")), "{report}");
    assert_eq!([&report["connected"], &report["disconnects"], &report["inputs_lost"]], [60, 0, 0]);
}

#[test]
fn a_loop_around_a_costly_builtin_is_set_aside_kills_nothing_and_returns_with_a_reload() {
    let home = TempDir::new().unwrap();
    let file = home.path().join("scripts/snail.luau");
    let write =
        |behaviour: &str| std::fs::write(&file, SNAIL.replace("BEHAVIOUR", behaviour)).unwrap();
    std::fs::create_dir(home.path().join("scripts")).unwrap();
    write("local all = table.create(50000, 1) while true do table.find(all, 2) end");
    let cluster = Cluster::up_in(home, "--set game.scripts=scripts");
    let hook = wait_for("the hook to be set aside", || cluster.list("hooks").pop());
    assert_eq!([&hook["hook"], &hook["kind"]], ["tick", "snail"]);

    write("self.mood = 'calm'");
    assert!(cluster.command("reload").output().unwrap().status.success());
    let snail = format!("entities/{}", hook["entity"].as_str().unwrap());
    wait_for("it to tick again", || {
        (cluster.get(&snail)["fields"]["mood"] == "calm").then_some(())
    });
    assert!(cluster.list("processes").iter().all(|process| process["state"] != "dead"));
}

#[test]
fn a_dry_run_says_what_would_change_and_watch_reloads_each_save_and_outlasts_an_error() {
    let home = TempDir::new().unwrap();
    let file = home.path().join("scripts/snail.luau");
    let config = home.path().join("game.toml");
    let snail = SNAIL.replace("BEHAVIOUR", "");
    std::fs::create_dir_all(home.path().join("scripts")).unwrap();
    std::fs::create_dir_all(home.path().join("draft")).unwrap();
    std::fs::write(&file, &snail).unwrap();
    std::fs::write(&config, "[game]\nscripts = 'scripts'\n").unwrap();
    std::fs::write(home.path().join("draft/snail.luau"), format!("{snail} kind('slug', {{}})"))
        .unwrap();
    let cluster = Cluster::up_in(home, &format!("{SMALL} --config game.toml --watch"));
    let plan = printed(&cluster, "reload draft --dry-run");
    assert!(plan.contains("adds the kind `slug`") && plan.contains("edition 0 keeps"), "{plan}");

    let changes = |number: usize| {
        let editions = || cluster.get("editions")["editions"].get(number).cloned();
        wait_for("the edition", editions)["changes"].clone()
    };
    std::fs::write(&file, "local = 3").unwrap();
    let refusal =
        wait_for("the refusal", || cluster.get("editions")["refusal"].as_str().map(String::from));
    let (_, without_token) = cluster.request("editions", None, None);
    assert!(refusal.contains("snail.luau:1") && without_token["refusal"] != refusal, "{refusal}");
    std::fs::write(&file, snail.replace("ticks = 0", "ticks = 0, slime = 1")).unwrap();
    assert_eq!(
        changes(1),
        json!(["adds the field `snail.slime`", "changes the script `snail.luau`"])
    );
    std::fs::write(&config, "[game]\nscripts = 'scripts'\nmax_speed = 9\n").unwrap();
    assert_eq!(changes(2), json!(["changes the setting `game.max_speed`"]));
}

#[test]
fn a_standby_that_starts_the_cluster_afresh_has_what_was_reloaded_while_it_stood_by() {
    let home = TempDir::new().unwrap();
    let folder = home.path().join("scripts");
    std::fs::create_dir(&folder).unwrap();
    std::fs::write(folder.join("slug.luau"), "kind('slug', {})").unwrap();
    let cluster = Cluster::up_in(home, &format!("{SMALL} --masters 2 --set game.scripts=scripts"));
    wait_for("the standby", || cluster.processes("node-master", "standby").pop());
    std::fs::write(folder.join("snail.luau"), SNAIL.replace("BEHAVIOUR", "")).unwrap();
    printed(&cluster, "reload");
    let leader = cluster.leader();
    for process in cluster.list("processes").iter().filter(|it| it["state"] == "up") {
        kill_process(pid(process), Signal::KILL).unwrap();
    }
    wait_for("the next master", || (cluster.leader() != leader).then_some(()));
    let latest = wait_for("a new start", || {
        Some(cluster.ask_leader("scripts")).filter(|it| it["edition"] == 0)
    });
    assert_eq!(latest["files"], json!(["slug.luau", "snail.luau"]));
}
