//! The text of a game's scripts. The master reads it, and every process is sent it.

use std::collections::BTreeMap;
use std::path::Path;

use crate::Config;

const EXTENSIONS: [&str; 2] = ["luau", "lua"];
const MAX_FILES: usize = 1024;
const MAX_DEPTH: usize = 8;

/// Each file's text, by its path within the scripts' folder.
#[derive(Debug, Default, Clone, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Scripts(pub BTreeMap<String, String>);

impl Scripts {
    pub const KEY: &str = Config::SCRIPTS_KEY;
    /// Of all files together.
    pub const MAX_BYTES: usize = 2 << 20;

    /// One file, or all in a folder and in those beneath it.
    pub fn read(path: &Path) -> Result<Self, String> {
        let mut scripts = Self::default();
        let name = path.file_name().filter(|_| !path.is_dir()).unwrap_or_default();
        scripts.gather(path, name.to_string_lossy().into(), 0)?;
        if scripts.is_empty() {
            Err(format!("{}: it has no .luau file", path.display()))
        } else {
            Ok(scripts)
        }
    }

    fn gather(&mut self, path: &Path, name: String, depth: usize) -> Result<(), String> {
        let blame = |error: std::io::Error| format!("{}: {error}", path.display());
        if !path.is_dir() {
            self.0.insert(
                name,
                worldmesh_base::text::read(path, Self::MAX_BYTES as u64).map_err(blame)?,
            );
            return self.check_size();
        } else if depth == MAX_DEPTH {
            return Err(format!("{}: folders nest over {MAX_DEPTH} deep", path.display()));
        }
        for entry in std::fs::read_dir(path).map_err(blame)? {
            let path = entry.map_err(blame)?.path();
            let own = path.file_name().unwrap_or_default().to_string_lossy();
            let extension = path.extension().unwrap_or_default();
            let is_script = EXTENSIONS.iter().any(|known| extension.eq_ignore_ascii_case(known));
            // Editors and Kubernetes keep copies under names that start with a dot.
            if !own.starts_with('.') && (is_script || path.is_dir()) {
                let name = if name.is_empty() { own.into() } else { format!("{name}/{own}") };
                self.gather(&path, name, depth + 1)?;
            }
        }
        Ok(())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn check_size(&self) -> Result<(), String> {
        let bytes: usize = self.0.iter().map(|(name, text)| name.len() + text.len()).sum();
        if self.0.len() > MAX_FILES || bytes > Self::MAX_BYTES {
            Err(format!(
                "the scripts are over the limit of {MAX_FILES} files and {} MiB",
                Self::MAX_BYTES >> 20
            ))
        } else {
            Ok(())
        }
    }
}
