//! Reads numbers as spreadsheets write them: with a decimal point or a decimal comma, and with or without grouping.

use serde::{Deserialize, Serialize};
use serde_json::Number;

const GROUP_SPACES: [char; 5] = [' ', '\u{a0}', '\u{202f}', '\'', '\u{2019}'];

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum DecimalMark {
    Point,
    Comma,
}

impl DecimalMark {
    /// `None` for anything but a plain number.
    pub fn read(self, cell: &str) -> Option<Number> {
        let (mark, grouping) = if self == Self::Point { ('.', ',') } else { (',', '.') };
        let cell = cell.replace('\u{2212}', "-");
        let (whole, fraction) = cell.split_once(mark).map_or((&*cell, None), |(a, b)| (a, Some(b)));
        let mut groups = whole.split(|it| it == grouping || GROUP_SPACES.contains(&it));
        let mut plain = String::from(groups.next()?);
        let lead = plain.trim_start_matches(['-', '+']);
        let may_group = (1..=3).contains(&lead.len()) && !lead.starts_with('0');
        for group in groups {
            plain += Some(group).filter(|group| may_group && group.len() == 3)?;
        }
        if let Some(fraction) = fraction {
            plain = format!("{plain}.{fraction}");
        }
        let whole =
            plain.parse::<i64>().map(Number::from).or(plain.parse::<u64>().map(Number::from));
        whole.ok().or_else(|| Number::from_f64(plain.parse().ok()?))
    }

    /// The mark of a file with those cells, each with its line. It fails if that leaves a number in doubt. A spreadsheet that
    /// puts commas between cells has a decimal point.
    pub fn of<'a>(
        cells: impl Iterator<Item = (usize, &'a str)>,
        has_commas_between: bool,
    ) -> Result<Self, String> {
        let [mut with_point, mut with_comma, mut doubtful] = [None; 3];
        for found @ (_, cell) in cells.filter(|(_, cell)| cell.contains(['.', ','])) {
            match [Self::Point, Self::Comma].map(|mark| mark.read(cell).is_some()) {
                [true, false] => with_point = with_point.or(Some(found)),
                [false, true] => with_comma = with_comma.or(Some(found)),
                [true, true] if cell.contains(',') || !has_commas_between => {
                    doubtful = doubtful.or(Some(found))
                }
                _ => {}
            }
        }
        match (with_point, with_comma, doubtful) {
            (Some((first, point)), Some((line, comma)), _) => Err(format!(
                "line {line}: \"{comma}\" has a decimal comma, and \"{point}\" on line {first} a decimal point"
            )),
            (None, Some(_), _) => Ok(Self::Comma),
            (None, None, Some((line, cell))) => Err(format!(
                "line {line}: \"{cell}\" may have decimals or a thousands separator; save it with commas between cells, and numbers without separators"
            )),
            _ => Ok(Self::Point),
        }
    }
}
