//! Finds the header and the rows in text that a spreadsheet has saved.

use csv::{ReaderBuilder, Trim};

/// Of two that fit alike, the later is taken: commas also stand in numbers and in prose.
const DELIMITERS: [u8; 4] = *b"|,;\t";
const TOTALS: [&str; 4] = ["total", "totals", "grand total", "sum"];
/// The delimiter and the header are judged by so many rows.
const SAMPLE_ROWS: usize = 200;

pub struct Line {
    pub number: usize,
    /// Without the empty cells at its end.
    pub cells: Vec<String>,
    /// Whether an empty row stands before it.
    is_set_apart: bool,
}

impl Line {
    fn filled(&self) -> usize {
        self.cells.iter().filter(|cell| !cell.is_empty()).count()
    }

    fn has_number(&self) -> bool {
        self.cells
            .iter()
            .any(|cell| cell.trim_start_matches('-').starts_with(|it: char| it.is_ascii_digit()))
    }

    fn starts_like_comment(&self) -> bool {
        self.cells[0].starts_with("# ")
    }

    /// Whether it stands above the header of a table of that width.
    fn is_title(&self, below: &[Self], width: usize) -> bool {
        let Some((next, rows)) = below.split_first() else { return false };
        let is_narrow = self.filled() < width;
        let is_apart = next.is_set_apart || self.starts_like_comment();
        let heads_numbers = rows.first().is_some_and(Self::has_number);
        is_narrow && self.filled() == 1
            || !next.has_number()
                && (2 * self.filled() <= width || is_apart && (is_narrow || heads_numbers))
    }

    pub fn problem(&self, what: impl std::fmt::Display) -> String {
        format!("line {}: {what}", self.number)
    }
}

/// Without titles above the header, comments and empty rows.
pub struct Sheet {
    pub header: Line,
    pub rows: Vec<Line>,
    pub delimiter: u8,
}

pub fn split(text: &str) -> Result<Sheet, String> {
    let fit = |&delimiter: &u8| {
        let sample = Vec::from_iter(lines(text, delimiter).take(SAMPLE_ROWS));
        (sample.iter().filter(|line| line.cells.len() > 1).count(), usual_width(&sample))
    };
    let delimiter = DELIMITERS.into_iter().max_by_key(fit).expect("there are some");
    let mut all = Vec::from_iter(lines(text, delimiter));
    if text.matches('"').count() % 2 == 1
        && let Some(line) = all.iter().rfind(|line| line.cells.iter().any(|it| it.contains('\n')))
    {
        return Err(line.problem("a quote is never closed"));
    }
    let width = usual_width(&all[..all.len().min(SAMPLE_ROWS)]);
    all.retain(|line| !line.starts_like_comment() || line.filled() >= width);
    let titles =
        (0..all.len()).take_while(|&place| all[place].is_title(&all[place + 1..], width)).count();
    let mut rest = all.into_iter().skip(titles);
    let header = rest.next().ok_or("it has no header")?;
    let rows = Vec::from_iter(rest.filter(|line| line.cells != header.cells));
    for row in &rows {
        let is_named = |place: usize| header.cells.get(place).is_some_and(|it| !it.is_empty());
        let mut filled = row.cells.iter().enumerate().filter(|(_, cell)| !cell.is_empty());
        if let Some((_, cell)) = filled.find(|&(place, _)| !is_named(place)) {
            return Err(row.problem(format!(
                "\"{cell:.40}\" is in no column that line {} names",
                header.number
            )));
        } else if row.starts_like_comment() {
            return Err(row.problem("it may be a comment or a row: put a comment in one cell, and begin no row with `# `"));
        } else if row.is_set_apart && row.filled() == 1 && width > 1 {
            return Err(
                row.problem("it looks like a note, and no row: delete it, or begin it with `# `")
            );
        }
    }
    let is_total = |row: &&Line| {
        let label = row.cells.iter().find(|cell| !cell.is_empty());
        label.is_some_and(|it| TOTALS.contains(&it.trim_end_matches(':').to_lowercase().as_str()))
    };
    match rows.last().filter(is_total) {
        Some(row) => Err(row.problem("it looks like a row of totals: delete it")),
        None => Ok(Sheet { header, rows, delimiter }),
    }
}

/// How many cells are filled in the middle one of those rows, by that count.
fn usual_width(lines: &[Line]) -> usize {
    let mut widths = Vec::from_iter(lines.iter().map(Line::filled));
    widths.sort();
    widths.get(widths.len() / 2).copied().unwrap_or(0)
}

fn lines(text: &str, delimiter: u8) -> impl Iterator<Item = Line> {
    let reader = ReaderBuilder::new()
        .has_headers(false)
        .flexible(true)
        .trim(Trim::All)
        .delimiter(delimiter)
        .from_reader(text.as_bytes());
    let mut follows_gap = false;
    // Text in memory cannot fail to be read, and a flexible reader takes rows of any length.
    reader.into_records().flatten().filter_map(move |record| {
        // The reader's position lies before the blank lines that it has skipped.
        let position = record.position()?;
        let blank = text[position.byte() as usize..].bytes().take_while(|&it| it == b'\n').count();
        let mut cells = Vec::from_iter(record.iter().map(String::from));
        while cells.pop_if(|cell| cell.is_empty()).is_some() {}
        let is_set_apart = std::mem::replace(&mut follows_gap, cells.is_empty()) || blank > 0;
        let first = cells.first()?;
        let is_comment = (first.starts_with("# ") || first == "#") && cells.len() == 1;
        let number = position.line() as usize + blank;
        (!is_comment && !first.starts_with("sep=")).then_some(Line { number, cells, is_set_apart })
    })
}
