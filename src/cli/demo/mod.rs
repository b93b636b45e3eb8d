//! `worldmesh demo`: a cluster, a crowd, and what the master does about it.

mod screen;
mod story;

use anyhow::{Context, bail};
use worldmesh_admin_api::{Event, Region};
use worldmesh_bots::scenario::{Crowd, crowd};
use worldmesh_bots::{Admin, Ground, Report, Swarm};
use worldmesh_config::Config;
use worldmesh_game::AnyGame;
use worldmesh_game::Setup;

use super::args::Demo;
use super::cluster_dir::ClusterDir;
use super::signals::Signals;
use super::supervisor::{ChildEvent, Supervisor};
use super::{say, sim, up};
use crate::Vec2;
use screen::Screen;
use story::Story;

/// The share of the run after which the crowd goes home.
const CROWD_SHARE: f32 = 0.5;

pub async fn run(game: &AnyGame, dir: &ClusterDir, mut demo: Demo) -> anyhow::Result<()> {
    let world = demo.configuration.keys(game)?.world;
    let usual = Config::defaults(&game.keys).world;
    if let Some(map) = game.demo_map.filter(|_| world == usual) {
        let file = dir.0.join("demo.tmx");
        dir.make()?;
        std::fs::write(&file, map).with_context(|| format!("cannot write {}", file.display()))?;
        demo.configuration =
            demo.configuration.with_default(&format!("world.map={}", file.display()));
    }
    let Setup { config, world, .. } = demo.configuration.load(game)?;
    demo.counts = demo.counts.for_world(&world);
    let mut signals = Signals::listen()?;
    let mut supervisor = Supervisor::new(game, dir, demo.counts, &demo.configuration, &config)?;
    say(format!("Starting {}.", up::describe(demo.counts)));
    let show = async {
        let admin = supervisor.start().await?;
        if let Some(page) = supervisor.cluster_file().and_then(|file| file.play.as_ref()) {
            say(format!("Walk among the bots at {page}?guest=You"));
        }
        say(format!("Watch the regions at {}/", admin.url()));
        tokio::select! {
            outcome = play(admin, &demo) => outcome,
            news = supervisor.next_news() => match news? {
                ChildEvent::Death { description, .. } => bail!(description),
                ChildEvent::Leader(_) => bail!("the master has lost its lease"),
            },
        }
    };
    let outcome = tokio::select! {
        outcome = show => outcome,
        _ = signals.next() => Err(anyhow::anyhow!("the demo was interrupted")),
    };
    let stopped = supervisor.stop().await;
    let (story, report) = outcome?;
    story.print_figures(&report);
    stopped.and(sim::verdict(&report))
}

async fn play(admin: Admin, demo: &Demo) -> anyhow::Result<(Story, Report)> {
    let ground = Ground::of_cluster(&admin)?;
    let regions = admin.get::<Vec<Region>>("regions")?;
    let disperse_after = demo.duration.mul_f32(CROWD_SHARE);
    let middle = Crowd::default_place(&regions).context("the cluster has no node")?;
    // Within that region, but towards the middle of the world, where a visitor is likeliest to start.
    let inwards = middle.offset_to(ground.bounds.centre());
    let at = middle
        .shifted(inwards.signum() * (inwards.abs() - 1.25 * Crowd::DEFAULT_RADIUS).max(Vec2::ZERO));
    let gathering =
        Crowd { at, radius: Crowd::DEFAULT_RADIUS, disperse_after: Some(disperse_after) };
    let parts = crowd(ground.clone(), demo.bots as usize, 1, gathering);

    let mut story = Story::new(demo.duration, disperse_after);
    let mut screen = Screen::new();
    let swarm = Swarm {
        admin: admin.clone(),
        ground,
        parts,
        duration: demo.duration,
        max_gap: demo.max_gap,
        warm_up: <_>::default(),
        expects_faults: false,
        transport: <_>::default(),
        first_player: sim::unused_players(),
    };
    let report = swarm.run(async |progress| {
        let events: Vec<Event> = admin.call(|admin| admin.get("events")).await.unwrap_or_default();
        story.note(&progress, events);
        screen.show(&progress, &story);
    });
    let report = report.await?;
    Ok((story, report))
}
