//! `worldmesh reload`.

use std::path::PathBuf;

use anyhow::{anyhow, ensure};
use worldmesh_admin_api as api;
use worldmesh_bots::{Admin, AdminError};
use worldmesh_game::Scripts;

use super::{counted, say};

pub fn run(admin: &Admin, folder: Option<PathBuf>) -> anyhow::Result<()> {
    let scripts =
        folder.map(|folder| Scripts::read(&folder)).transpose().map_err(|why| anyhow!(why))?;
    let before: api::Scripts = admin.get("scripts")?;
    let api::Scripts { edition, from_tick, files, running, behind } =
        match admin.post("reload", &api::Reload { files: scripts.map(|scripts| scripts.0) }) {
            Err(AdminError::Refused { status: 400, why, .. }) => {
                return Err(anyhow!("{why} (edition {} keeps running)", before.edition));
            }
            outcome => outcome?,
        };
    ensure!(
        running,
        "edition {edition} is accepted, but not yet confirmed by the processes {behind:?}"
    );
    say(if edition == before.edition {
        format!("Nothing has changed: edition {edition} keeps running.")
    } else {
        format!(
            "Edition {edition} ({}) runs everywhere since tick {from_tick}.",
            counted(files.len(), "file")
        )
    });
    Ok(())
}
