//! A game's data files: its designers' tables and documents, in CSV, JSON or TOML.
//!
//! The master reads them into [`DataFiles`], which travel with the edition. Each process then gives them the game's types.

mod cell;
mod number;
mod sheet;
mod table;

use std::collections::BTreeMap;
use std::path::Path;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use table::Table;

/// Of all files together.
const MAX_BYTES: usize = 8 << 20;
const MAX_FILES: usize = 1024;
const MAX_DEPTH: usize = 8;

/// Each by its path within the folder, without its extension.
#[derive(Debug, Default, Clone, PartialEq, Serialize, Deserialize)]
pub struct DataFiles(pub BTreeMap<String, DataFile>);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct DataFile {
    /// Its path within the folder.
    pub path: String,
    content: Content,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
enum Content {
    Table(Table),
    /// As JSON text, so that its numbers read alike in every process.
    Document(String),
}

impl DataFiles {
    /// All in a folder, and in those beneath it.
    pub fn read(folder: &Path) -> Result<Self, String> {
        let mut files = Self::default();
        files.gather(folder, "", &mut 0).map(|()| files)
    }

    fn gather(&mut self, folder: &Path, prefix: &str, bytes: &mut usize) -> Result<(), String> {
        let blame = |path: &Path, error: std::io::Error| format!("{}: {error}", path.display());
        if prefix.matches('/').count() == MAX_DEPTH {
            return Err(format!("{}: folders nest over {MAX_DEPTH} deep", folder.display()));
        }
        for entry in folder.read_dir().map_err(|error| blame(folder, error))? {
            let file = entry.map_err(|error| blame(folder, error))?.path();
            let own = file.file_name().unwrap_or_default().to_string_lossy();
            let path = format!("{prefix}{own}");
            let (name, extension) = path.rsplit_once('.').unwrap_or_default();
            let extension = extension.to_lowercase();
            // Editors, spreadsheets and Kubernetes keep copies and locks under such names.
            if own.starts_with(['.', '~']) {
                continue;
            } else if file.is_dir() {
                self.gather(&file, &format!("{path}/"), bytes)?;
            } else if ["csv", "tsv", "json", "toml"].contains(&&*extension) {
                let text = worldmesh_base::text::read(&file, MAX_BYTES as u64);
                let text = text.map_err(|error| blame(&file, error))?;
                *bytes += text.len();
                if *bytes > MAX_BYTES || self.0.len() == MAX_FILES {
                    let limit = format!("{MAX_FILES} files and {} MiB", MAX_BYTES >> 20);
                    return Err(format!("the data files are over the limit of {limit}"));
                }
                let content = Content::parse(&extension, &text);
                let content = content.map_err(|problem| format!("{path}: {problem}"))?;
                let file = DataFile { path: path.clone(), content };
                if let Some(other) = self.0.insert(name.into(), file) {
                    return Err(format!("{} and {path} are both called `{name}`", other.path));
                }
            }
        }
        Ok(())
    }

    pub fn get(&self, name: &str) -> Result<&DataFile, String> {
        let missing =
            || format!("there is no data file `{name:.60}`, as .csv, .tsv, .json or .toml");
        self.0.get(name).ok_or_else(missing)
    }
}

impl Content {
    fn parse(extension: &str, text: &str) -> Result<Self, String> {
        let document: Value = match extension {
            "json" => serde_json::from_str(text).map_err(|error| error.to_string())?,
            "toml" => toml::from_str(text).map_err(|error: toml::de::Error| {
                let before = &text[..error.span().map_or(0, |span| span.start)];
                format!("line {}: {}", 1 + before.matches('\n').count(), error.message().trim())
            })?,
            _ => return Table::parse(text).map(Self::Table),
        };
        Ok(Self::Document(document.to_string()))
    }
}

impl DataFile {
    /// A table is a list of rows, each a map by its columns' names.
    pub fn typed<T: DeserializeOwned>(&self) -> Result<T, String> {
        let outcome = match &self.content {
            Content::Table(table) => cell::read_rows(table).map_err(|error| error.to_string()),
            Content::Document(text) => {
                let document: Value = serde_json::from_str(text).expect("it has been read before");
                serde_path_to_error::deserialize(document).map_err(|error| error.to_string())
            }
        };
        outcome.map_err(|problem| format!("{}: {problem}", self.path))
    }
}
