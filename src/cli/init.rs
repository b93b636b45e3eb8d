//! `worldmesh init`.

use std::fs::File;
use std::io::{ErrorKind, Write};
use std::path::Path;

use anyhow::{Context, bail};
use worldmesh_shared::config::template;

use super::say;
use crate::Game;

pub fn run<G: Game>(path: &Path) -> anyhow::Result<()> {
    let name = path.display();
    match File::create_new(path).and_then(|mut file| file.write_all(template::<G>().as_bytes())) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => {
            bail!("{name} already exists, and was left as it is")
        }
        outcome => outcome.with_context(|| format!("cannot write {name}"))?,
    }
    say(format!("Wrote {name}. Edit it, then run `{} up --config {name}`.", super::program()));
    Ok(())
}
