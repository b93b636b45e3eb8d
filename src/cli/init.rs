//! `worldmesh init` and `worldmesh certs`.

use std::fs::File;
use std::io::{ErrorKind, Write};
use std::path::Path;

use anyhow::{Context, bail};
use worldmesh_config::template;
use worldmesh_game::AnyGame;

use super::say;

const SCRIPTS: &str = "scripts";

pub fn run(game: &AnyGame, path: &Path) -> anyhow::Result<()> {
    let name = path.display();
    match File::create_new(path)
        .and_then(|mut file| file.write_all(template(&game.keys).as_bytes()))
    {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => {
            bail!("{name} already exists, and was left as it is")
        }
        outcome => outcome.with_context(|| format!("cannot write {name}"))?,
    }
    let program = super::program();
    let folder = path.with_file_name(SCRIPTS);
    say(format!("Wrote {name}. Edit it, then run `{program} up --config {name}`."));
    if cfg!(feature = "luau") && !game.starter_scripts.is_empty() && !folder.exists() {
        let write = |(file, text): &(&str, &str)| std::fs::write(folder.join(file), text);
        let written = std::fs::create_dir(&folder)
            .and_then(|()| game.starter_scripts.iter().try_for_each(write));
        written.with_context(|| format!("cannot write {}", folder.display()))?;
        say(format!(
            "Wrote starter scripts in {}. To run them, set scripts = \"{SCRIPTS}\" under [game].",
            folder.display()
        ));
    }
    Ok(())
}

pub fn certs(out: &Path) -> anyhow::Result<()> {
    worldmesh_net::issue_keys(out)?;
    say(format!(
        "{} has a folder for each role. Give each process its role's, as `network.keys`.",
        out.display()
    ));
    say(
        "Keep the folder `authority` to yourself: no process needs it. The admin token is in node-master/admin.token.",
    );
    Ok(())
}
