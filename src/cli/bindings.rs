//! `worldmesh bindings`.

use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use worldmesh_bindings::{Language, MARK, SourceFile};
use worldmesh_game::AnyGame;

use super::args::Bindings;
use super::{counted, say};

pub fn run(game: &AnyGame, options: Bindings) -> anyhow::Result<()> {
    let Bindings { lang, out, check, configuration } = options;
    let language = Language::named(&lang).expect("the arguments allow no other");
    let files = language.write(&configuration.load(game)?.world.game_schema());
    let changed = Vec::from_iter(files.iter().filter(|file| !is_current(&out, file)));
    let left_over = left_over(&out, language, &files);
    if check {
        let stale = changed.iter().map(|file| out.join(&file.name)).chain(left_over);
        let stale = Vec::from_iter(stale.map(|path| path.display().to_string()));
        ensure!(stale.is_empty(), "out of date: {} (run this without --check)", stale.join(", "));
        say(format!("The types in {} are up to date.", out.display()));
        return Ok(());
    }
    for path in changed.iter().map(|file| out.join(&file.name)) {
        let is_ours = !path.exists() || is_generated(&path);
        ensure!(
            is_ours,
            "{} is not a generated file: move it, or choose another --out",
            path.display()
        );
    }
    std::fs::create_dir_all(&out).with_context(|| format!("cannot make {}", out.display()))?;
    for file in &changed {
        let path = out.join(&file.name);
        std::fs::write(&path, &file.text)
            .with_context(|| format!("cannot write {}", path.display()))?;
    }
    for path in left_over {
        std::fs::remove_file(&path).with_context(|| format!("cannot remove {}", path.display()))?;
    }
    say(format!(
        "{} has {}, of which {} changed.",
        out.display(),
        counted(files.len(), "file"),
        changed.len()
    ));
    Ok(())
}

/// An editor or git may have added a byte order mark, or changed the ends of its lines.
fn is_current(folder: &Path, file: &SourceFile) -> bool {
    let found = std::fs::read_to_string(folder.join(&file.name));
    found.is_ok_and(|text| text.trim_start_matches('\u{feff}').lines().eq(file.text.lines()))
}

fn is_generated(path: &Path) -> bool {
    let text = std::fs::read_to_string(path).unwrap_or_default();
    text.lines().next().is_some_and(|line| line.contains(MARK))
}

/// What was generated in that language for types that the game no longer has.
fn left_over(folder: &Path, language: Language, files: &[SourceFile]) -> Vec<PathBuf> {
    let found = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    let mut paths = Vec::from_iter(found.filter(|path| {
        path.extension().is_some_and(|it| it == language.extension())
            && files.iter().all(|file| !path.ends_with(&file.name))
            && is_generated(path)
    }));
    paths.sort();
    paths
}
