//! A table whose columns have names, and whose cells are still text.

use serde::{Deserialize, Serialize};

use crate::number::DecimalMark;
use crate::sheet::{self, Sheet};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Table {
    /// In lower case, with `_` between words.
    pub columns: Vec<String>,
    /// Each with its line in the file.
    pub rows: Vec<(usize, Vec<String>)>,
    pub decimal_mark: DecimalMark,
}

impl Table {
    pub fn parse(text: &str) -> Result<Self, String> {
        let Sheet { header, rows, delimiter } = sheet::split(text)?;
        let columns = Vec::from_iter(header.cells.iter().map(|cell| column_name(cell)));
        let mut seen = std::collections::BTreeSet::new();
        if let Some(name) = columns.iter().find(|name| !name.is_empty() && !seen.insert(*name)) {
            return Err(header.problem(format!("two columns are called `{name}`")));
        }
        let cells =
            rows.iter().flat_map(|row| row.cells.iter().map(|it| (row.number, it.as_str())));
        let decimal_mark = DecimalMark::of(cells, delimiter == b',')?;
        let rows = rows.into_iter().map(|row| (row.number, row.cells)).collect();
        Ok(Self { columns, rows, decimal_mark })
    }
}

/// "Hit Points" is `hit_points`.
fn column_name(heading: &str) -> String {
    let words = heading.split(|letter: char| !letter.is_alphanumeric());
    Vec::from_iter(words.filter(|word| !word.is_empty())).join("_").to_lowercase()
}
