//! `cargo bench --bench paths -- MAP`: solves every problem of `MAP.scen` with the map server's search and
//! with plain A*, in turns, and fails unless the search takes under a fifth of the CPU time.

#[path = "../tests/paths/plain.rs"]
mod plain;

use std::path::PathBuf;
use std::time::Duration;

use rustix::time::{ClockId, clock_gettime};
use worldmesh_map::{MapInternals, MapOptions, Walker, read_map};
use worldmesh_map_server::{GridPaths, Problem, length_of};

const LEAST_RATIO: f64 = 5.0;

fn timed<T>(total: &mut Duration, work: impl FnOnce() -> T) -> T {
    let now = || Duration::try_from(clock_gettime(ClockId::ThreadCPUTime)).unwrap_or_default();
    let before = now();
    let outcome = work();
    *total += now() - before;
    outcome
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let Some(file) = std::env::args().skip(1).find(|it| it.ends_with(".map")).map(PathBuf::from)
    else {
        println!("paths: skipped, since no Moving AI .map file was named");
        return Ok(());
    };
    let walker = Walker { radius: 0.6, height: 2.0, climb: 0.8, slope: 45.0 };
    let map = read_map(
        &file,
        MapOptions { collision_layer: "", tile_size: 1.0, walker, bake_cache: None },
    )?;
    let terrain = map.terrain().ok_or("it has no tiles")?.clone();
    let problems = Problem::read_all(&file.with_added_extension("scen"), &terrain)?;

    let mut ours = Duration::ZERO;
    let mut theirs = Duration::ZERO;
    let mut most = 0;
    let mut paths = timed(&mut ours, || GridPaths::new(terrain.clone()));
    for &Problem { from, to, length } in &problems {
        let mut budget = u32::MAX;
        let path = timed(&mut ours, || paths.find(from, to, &mut budget))?;
        let plain = timed(&mut theirs, || plain::shortest(&terrain, from, to)).ok_or("no path")?;
        if [length_of(&terrain, from, &path), plain].iter().any(|it| (it - length).abs() > 0.01) {
            return Err(format!("a path from {from:?} to {to:?} is not {length} long").into());
        }
        most = most.max(u32::MAX - budget);
    }
    let count = problems.len() as u32;
    let ratio = theirs.div_duration_f64(ours);
    println!("{count} problems; the dearest took {most} steps of the budget");
    println!("jump points {:.1?} each, with the set-up", ours / count);
    println!("plain A*    {:.1?} each: {ratio:.1} times as long", theirs / count);
    if ratio < LEAST_RATIO {
        Err(format!("that is under {LEAST_RATIO} times").into())
    } else {
        Ok(())
    }
}
