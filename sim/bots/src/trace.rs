//! Reads a trace: a CSV file with the columns `id`, `t`, `x` and `y`, as people really save it.

use std::fmt;
use std::path::Path;

use csv::{ReaderBuilder, StringRecord, Trim};
use worldmesh_base::geometry::MAX_COORDINATE;
use worldmesh_base::table::Table;
use worldmesh_client::{Point, Rect};

const COLUMNS: [&str; 4] = ["id", "t", "x", "y"];
const DELIMITERS: [u8; 4] = *b",;\t|";
const TOTALS: [&str; 4] = ["total", "totals", "grand total", "sum"];
const MAX_FILE_BYTES: u64 = 512 << 20;
/// Titles and notes may stand above the header, up to this many lines.
const MAX_PREAMBLE_LINES: usize = 50;

/// One line that says where a trace is wrong, and how.
#[derive(Debug, thiserror::Error)]
#[error("{place}: {problem}")]
pub struct TraceError {
    place: String,
    problem: String,
}

/// One id's rows as `[t, x, y]`, in order of time. There is at least one.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Track(Vec<[f64; 3]>);

impl Track {
    pub fn span(&self) -> [f64; 2] {
        [self.0[0][0], self.0[self.0.len() - 1][0]]
    }

    /// Between two rows, the straight line from one to the other.
    pub fn at(&self, t: f64) -> Point {
        let next = self.0.partition_point(|row| row[0] <= t);
        let from = self.0[next.saturating_sub(1)];
        let to = self.0[next.min(self.0.len() - 1)];
        let share = if to[0] > from[0] { (t - from[0]) / (to[0] - from[0]) } else { 0.0 };
        let [x, y] = [1, 2].map(|axis| from[axis] + (to[axis] - from[axis]) * share);
        Point::from_units(x, y).unwrap_or_default()
    }
}

/// Tracks in order of their first rows. Time starts at zero.
#[derive(Debug, Clone, PartialEq)]
pub struct Trace(Vec<Track>);

impl Trace {
    pub fn read(path: &Path) -> Result<Self, TraceError> {
        let name = path.display().to_string();
        match worldmesh_base::text::read(path, MAX_FILE_BYTES) {
            Ok(text) => Self::parse(&name, &text),
            Err(error) => Err(TraceError { place: name, problem: error.to_string() }),
        }
    }

    fn parse(name: &str, text: &str) -> Result<Self, TraceError> {
        let in_file = |problem: &str| TraceError { place: name.into(), problem: problem.into() };
        let at_line = |line, problem| TraceError { place: format!("{name}, line {line}"), problem };
        let Header { lines, delimiter, places, width } = Header::find(text)
            .ok_or_else(|| in_file("found no header with the columns id, t, x and y"))?;
        let body = text.splitn(lines + 1, '\n').nth(lines).unwrap_or_default();

        let mut tracks = Table::<String, Vec<[f64; 3]>>::default();
        let mut decimals = DecimalParser::default();
        let has_lone_quote = body.matches('"').count() % 2 == 1;
        for record in reader(body, delimiter).into_records() {
            let record = record.map_err(|error| in_file(&error.to_string()))?;
            // The reader's own position lies before any blank lines that it has skipped.
            let start = record.position().map_or(0, |position| position.byte() as usize);
            let line = || {
                lines
                    + 1
                    + body[..body.len() - body[start..].trim_start_matches('\n').len()]
                        .matches('\n')
                        .count()
            };
            let is_filler = record.iter().all(str::is_empty)
                || (record.len() == 1 && record[0].starts_with('#'));
            if is_filler || Header::places(&record) == Some(places) {
                continue;
            }
            if record.iter().skip(width).any(|cell| !cell.is_empty()) {
                return Err(at_line(
                    line(),
                    format!("the row has {} cells, and the header only {width}", record.len()),
                ));
            }
            if has_lone_quote && record.iter().any(|cell| cell.contains('\n')) {
                return Err(at_line(line(), "a quote is never closed".into()));
            }
            let cells = places.map(|place| record.get(place).unwrap_or_default());
            if let Some(empty) = cells.iter().position(|cell| cell.is_empty()) {
                return Err(at_line(line(), format!("`{}` is missing", COLUMNS[empty])));
            }
            if TOTALS.iter().any(|word| cells[0].eq_ignore_ascii_case(word)) {
                return Err(at_line(
                    line(),
                    format!(
                        "\"{}\" looks like a row of totals, and no player: delete it",
                        cells[0]
                    ),
                ));
            }
            let mut row = [0.0; 3];
            for column in 1..4 {
                let wrong = |why| {
                    at_line(
                        line(),
                        format!(
                            "`{}` is \"{}\", which {why}",
                            COLUMNS[column],
                            cells[column].replace('\n', " ")
                        ),
                    )
                };
                row[column - 1] = decimals.number(cells[column], line).map_err(wrong)?;
                if column > 1 && row[column - 1].abs() > MAX_COORDINATE {
                    return Err(wrong("lies outside any world"));
                }
            }
            tracks.entry(cells[0].into()).or_default().push(row);
        }
        if let Some((line, value)) = decimals.ambiguity() {
            let problem = format!(
                "\"{value}\" may have a decimal comma or a thousands separator; save numbers with a decimal point and no separators"
            );
            return Err(at_line(line, problem));
        }
        Self::in_order(tracks.into_values().collect())
            .ok_or_else(|| in_file("has no rows below its header"))
    }

    /// Sorts everything, so that the order of a file's rows makes no difference.
    fn in_order(mut tracks: Vec<Vec<[f64; 3]>>) -> Option<Self> {
        let start = tracks.iter().flatten().map(|row| row[0]).reduce(f64::min)?;
        for rows in &mut tracks {
            for row in rows.iter_mut() {
                row[0] -= start;
            }
            rows.sort_by(|a, b| a.partial_cmp(b).expect("every number is finite"));
            rows.dedup();
        }
        tracks.sort_by(|a, b| a.partial_cmp(b).expect("every number is finite"));
        Some(Self(tracks.into_iter().map(Track).collect()))
    }

    pub fn ids(&self) -> usize {
        self.0.len()
    }

    pub fn seconds(&self) -> f64 {
        self.0.iter().map(|track| track.span()[1]).fold(0.0, f64::max)
    }

    /// `[min x, min y, max x, max y]`.
    pub fn extent(&self) -> [f64; 4] {
        let rows = self.0.iter().flat_map(|track| &track.0);
        rows.fold([f64::MAX, f64::MAX, f64::MIN, f64::MIN], |[a, b, c, d], &[_, x, y]| {
            [a.min(x), b.min(y), c.max(x), d.max(y)]
        })
    }

    /// Keeps the ids that join first.
    pub fn truncate(&mut self, ids: usize) {
        self.0.truncate(ids);
    }

    /// Scales the trace, alike in x and y, to fill `bounds`, and centres it there.
    pub fn fit(&mut self, bounds: Rect) {
        let from = self.extent();
        let to = bounds.to_units();
        let scale = [0, 1].map(|axis| (to[axis + 2] - to[axis]) / (from[axis + 2] - from[axis]));
        let scale = Some(scale[0].min(scale[1])).filter(|scale| scale.is_finite()).unwrap_or(1.0);
        for row in self.0.iter_mut().flat_map(|track| &mut track.0) {
            for axis in [0, 1] {
                let offset = row[axis + 1] - from[axis].midpoint(from[axis + 2]);
                row[axis + 1] = to[axis].midpoint(to[axis + 2]) + offset * scale;
            }
        }
    }

    pub(crate) fn into_tracks(self) -> impl Iterator<Item = Track> {
        self.0.into_iter()
    }
}

impl fmt::Display for Trace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let rows = self.0.iter().map(|track| track.0.len()).sum::<usize>();
        let [min_x, min_y, max_x, max_y] = self.extent();
        let steps = self.0.iter().flat_map(|track| track.0.array_windows());
        let travelled: f64 = steps.map(|[a, b]| (b[1] - a[1]).hypot(b[2] - a[2])).sum();
        write!(f, "{} ids and {rows} rows over {} s, ", self.ids(), self.seconds())?;
        write!(
            f,
            "x from {min_x} to {max_x}, y from {min_y} to {max_y}, {:.1} units travelled",
            travelled.abs()
        )
    }
}

fn reader(text: &str, delimiter: u8) -> csv::Reader<&[u8]> {
    ReaderBuilder::new()
        .has_headers(false)
        .flexible(true)
        .trim(Trim::All)
        .delimiter(delimiter)
        .from_reader(text.as_bytes())
}

struct Header {
    /// Up to and with the header.
    lines: usize,
    delimiter: u8,
    /// Where each of [`COLUMNS`] stands.
    places: [usize; 4],
    width: usize,
}

impl Header {
    fn find(text: &str) -> Option<Self> {
        text.lines().take(MAX_PREAMBLE_LINES).zip(1..).find_map(|(line, lines)| {
            DELIMITERS.into_iter().find_map(|delimiter| {
                let record = reader(line, delimiter).into_records().next()?.ok()?;
                Some(Self { lines, delimiter, places: Self::places(&record)?, width: record.len() })
            })
        })
    }

    fn places(record: &StringRecord) -> Option<[usize; 4]> {
        let place =
            |name: &str| record.iter().position(|cell| unquoted(cell).eq_ignore_ascii_case(name));
        Some([place(COLUMNS[0])?, place(COLUMNS[1])?, place(COLUMNS[2])?, place(COLUMNS[3])?])
    }
}

/// Quotes that follow a space are not the reader's to remove.
fn unquoted(cell: &str) -> &str {
    cell.trim_matches(|c: char| c == '"' || c.is_whitespace())
}

/// Reads numbers with a decimal point or a decimal comma, and notices a file in which "1,234" could
/// be either of two numbers.
#[derive(Default)]
struct DecimalParser {
    has_point: bool,
    has_plain_comma: bool,
    first_doubtful: Option<(usize, String)>,
}

impl DecimalParser {
    fn number(&mut self, cell: &str, line: impl Fn() -> usize) -> Result<f64, &'static str> {
        let text = unquoted(cell).replace('\u{2212}', "-");
        let number =
            text.replacen(',', ".", 1).parse::<f64>().map_err(|_| "is not a plain number")?;
        match text.trim_start_matches('-').split_once(',') {
            Some((whole, fraction))
                if fraction.len() == 3 && whole.len() <= 3 && !whole.starts_with('0') =>
            {
                self.first_doubtful.get_or_insert_with(|| (line(), text.clone()));
            }
            Some(_) => self.has_plain_comma = true,
            None => self.has_point |= text.contains('.'),
        }
        match number {
            _ if self.has_point && self.has_plain_comma => {
                Err("mixes decimal points and commas in one file")
            }
            _ if !number.is_finite() => Err("is not a finite number"),
            _ => Ok(number),
        }
    }

    fn ambiguity(self) -> Option<(usize, String)> {
        self.first_doubtful.filter(|_| !self.has_plain_comma)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const CLEAN: &str = "id,t,x,y\n1,0,10.5,20\n1,2,14.5,-20\n2,1,1500,7\n";

    fn read(bytes: &[u8]) -> Result<Trace, String> {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, bytes).unwrap();
        Trace::read(file.path())
            .map_err(|e| e.to_string().replace(file.path().to_str().unwrap(), "FILE"))
    }

    #[test]
    fn a_trace_as_people_save_it_reads_as_the_clean_one() {
        let expected = Trace(vec![
            Track(vec![[0.0, 10.5, 20.0], [2.0, 14.5, -20.0]]),
            Track(vec![[1.0, 1500.0, 7.0]]),
        ]);
        let utf16: Vec<u8> =
            format!("\u{feff}{CLEAN}").encode_utf16().flat_map(u16::to_le_bytes).collect();
        assert_eq!(read(&utf16).unwrap(), expected);
        for variant in [
            CLEAN,
            &format!("\u{feff}{}", CLEAN.replace('\n', "\r\n")),
            &CLEAN.replace('\n', "\r"),
            &CLEAN.replace(',', "\t"),
            &format!("sep=;\n{}", CLEAN.replace(',', ";").replace('.', ",")),
            &format!("Match 7, exported today\n\n{CLEAN},,,\n\n"),
            "Y,name,X, T ,ID\n7,b,1500,1,2\n\n-20,\"a, jr\",14.5,2,1\n20,a,10.5,0,1",
            "id,t,x,y\na,100,10.5,20\nid,t,x,y\na,102,14.5,-20\nb,101,1.5e3,7\n",
        ] {
            assert_eq!(read(variant.as_bytes()).unwrap(), expected, "{variant:?}");
        }
    }

    #[test]
    fn a_bad_row_is_named_by_line_column_and_value() {
        for (rows, error) in [
            ("1,0,1,1\n\n\n1,1,abc,1", "FILE, line 5: `x` is \"abc\", which is not a plain number"),
            ("1,0,1,500.5,20", "FILE, line 2: the row has 5 cells, and the header only 4"),
            ("1,0,1,\"1\n1,1,2,2\n1,2,3,3", "FILE, line 2: a quote is never closed"),
            (
                "1,0,1,1\nTotal,0,1,1",
                "FILE, line 3: \"Total\" looks like a row of totals, and no player: delete it",
            ),
            ("1,0,1", "FILE, line 2: `y` is missing"),
            ("1,NaN,1,1", "FILE, line 2: `t` is \"NaN\", which is not a finite number"),
            ("1,0,1,1e30", "FILE, line 2: `y` is \"1e30\", which lies outside any world"),
            ("", "FILE: has no rows below its header"),
        ] {
            assert_eq!(read(format!("id,t,x,y\n{rows}").as_bytes()).unwrap_err(), error);
        }
        assert_eq!(
            read(b"id,t,x\n1,2,3").unwrap_err(),
            "FILE: found no header with the columns id, t, x and y"
        );
    }

    #[test]
    fn a_comma_that_could_mean_two_things_is_refused() {
        assert!(
            read(b"id;t;x;y\n1;0;1,234;5")
                .unwrap_err()
                .starts_with("FILE, line 2: \"1,234\" may have")
        );
        assert_eq!(read(b"id;t;x;y\n1;0;1,234;5,5").unwrap().extent(), [1.234, 5.5, 1.234, 5.5]);
    }

    #[test]
    fn a_track_runs_straight_between_its_rows_and_stays_at_its_ends() {
        let track = read(CLEAN.as_bytes()).unwrap().into_tracks().next().unwrap();
        assert_eq!(
            [-1.0, 1.0, 9.0].map(|t| track.at(t).to_units()),
            [[10.5, 20.0], [12.5, 0.0], [14.5, -20.0]]
        );
    }

    #[test]
    fn fitting_keeps_the_shape_and_fills_the_world() {
        let mut trace = read(b"id,t,x,y\n1,0,-1,0\n1,1,1,1").unwrap();
        trace.fit(Rect::from_units([0.0, 0.0, 100.0, 100.0]));
        assert_eq!(trace.extent(), [0.0, 25.0, 100.0, 75.0]);
    }
}
