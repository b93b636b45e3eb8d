//! Draws the demo: a map and bars that change in place on a terminal, and plain lines anywhere else.

use console::{Style, Term, truncate_str};
use worldmesh_admin_api::Event;
use worldmesh_base::geometry::Rect;
use worldmesh_base::id::ProcessId;
use worldmesh_bots::{Phase, Progress};

use super::story::Story;
use crate::cli::{counted, say};

/// A character is about twice as tall as it is wide, so this map is square.
const MAP_COLUMNS: usize = 32;
const MAP_ROWS: usize = 16;
const BAR_COLUMNS: usize = 18;
const CHANGES_SHOWN: usize = 3;
const MIN_TERMINAL: (u16, u16) = ((MAP_ROWS + CHANGES_SHOWN + 5) as u16, 76);
/// From the 256-colour palette: dark enough for white on top.
const COLOURS: [u8; 8] = [25, 28, 130, 91, 30, 124, 100, 60];

pub struct Screen {
    /// Absent when the output is no terminal, or too small a one.
    terminal: Option<Term>,
    lines_drawn: usize,
    changes_printed: usize,
}

impl Screen {
    pub fn new() -> Self {
        let fits = |(rows, columns)| rows >= MIN_TERMINAL.0 && columns >= MIN_TERMINAL.1;
        let terminal = Some(Term::buffered_stdout())
            .filter(|term| term.is_term() && fits(term.size()) && !console::is_dumb());
        Self { terminal, lines_drawn: 0, changes_printed: 0 }
    }

    pub fn show(&mut self, progress: &Progress, story: &Story) {
        let Some(terminal) = &self.terminal else { return self.print_lines(progress, story) };
        let lines = frame(progress, story);
        let width = usize::from(terminal.size().1) - 1;
        let _ = terminal.clear_last_lines(std::mem::replace(&mut self.lines_drawn, lines.len()));
        for line in lines.iter() {
            let _ = terminal.write_line(&truncate_str(line, width, "…"));
        }
        let _ = terminal.flush();
    }

    fn print_lines(&mut self, progress: &Progress, story: &Story) {
        let printed = std::mem::replace(&mut self.changes_printed, story.changes.len());
        for (at, event) in story.changes[printed..].iter() {
            say(change_line(at.as_secs(), event));
        }
        let loads: Vec<_> =
            progress.nodes.iter().map(|node| format!("{:4.1}%", node.load * 100.0)).collect();
        say(format!(
            "{:>3} s  {:<26}  {}, loads {}, imbalance {:.2}",
            progress.elapsed.as_secs(),
            story.caption(progress),
            counted(progress.regions.len(), "region"),
            loads.join(" "),
            progress.cluster.imbalance,
        ));
    }
}

fn change_line(seconds: u64, event: &Event) -> String {
    format!("{seconds:>3} s  {} {}", event.kind, event.reason)
}

fn frame(progress: &Progress, story: &Story) -> Vec<String> {
    let clock = match progress.phase {
        Phase::Running => {
            format!("{} of {} s", progress.elapsed.as_secs(), story.duration.as_secs())
        }
        _ => String::new(),
    };
    let mut lines = vec![
        String::new(),
        format!(
            "{}  {clock}",
            Style::new().bold().apply_to(format!("Now: {}", story.caption(progress)))
        ),
    ];
    let mut panel = panel(progress).into_iter();
    lines.extend(
        map(progress).into_iter().map(|row| format!("{row}  {}", panel.next().unwrap_or_default())),
    );
    lines.push(String::new());
    let recent = &story.changes[story.changes.len().saturating_sub(CHANGES_SHOWN)..];
    lines.extend(recent.iter().map(|(at, event)| change_line(at.as_secs(), event)));
    lines
}

fn colour_of(progress: &Progress, node: ProcessId) -> u8 {
    COLOURS[progress.nodes.iter().position(|known| known.id == node).unwrap_or(0) % COLOURS.len()]
}

/// Regions in their node's colour and marked with its number, with the bots on top. North is up.
fn map(progress: &Progress) -> Vec<String> {
    let bounds = Rect::from_units(progress.cluster.bounds);
    let place_of = |[x, y]: [f64; 2]| {
        let [min_x, min_y, max_x, max_y] = progress.cluster.bounds;
        let across = (x - min_x) / (max_x - min_x);
        let down = (max_y - y) / (max_y - min_y);
        (
            ((down * MAP_ROWS as f64) as usize).min(MAP_ROWS - 1),
            ((across * MAP_COLUMNS as f64) as usize).min(MAP_COLUMNS - 1),
        )
    };
    let mut bots = [[0u32; MAP_COLUMNS]; MAP_ROWS];
    for (row, column) in progress.bots.iter().map(|bot| place_of(bot.to_units())) {
        bots[row][column] += 1;
    }
    let mut glyphs = bots.map(|row| {
        row.map(|count| match count {
            0 => ' ',
            1..=3 => '·',
            4..=11 => '•',
            _ => '●',
        })
    });
    for region in &progress.regions {
        let (row, column) = place_of(Rect::from_units(region.rect).centre().to_units());
        for (glyph, digit) in glyphs[row][column..].iter_mut().zip(region.node.to_string().chars())
        {
            *glyph = digit;
        }
    }

    let draw = |row: usize, column: usize| {
        let middle = bounds.point_at(
            (column as f64 + 0.5) / MAP_COLUMNS as f64,
            1.0 - (row as f64 + 0.5) / MAP_ROWS as f64,
        );
        let region =
            progress.regions.iter().find(|region| Rect::from_units(region.rect).contains(middle));
        let ground = Style::new()
            .color256(231)
            .on_color256(region.map_or(0, |region| colour_of(progress, region.node)));
        ground.apply_to(glyphs[row][column]).to_string()
    };
    (0..MAP_ROWS).map(|row| (0..MAP_COLUMNS).map(|column| draw(row, column)).collect()).collect()
}

fn panel(progress: &Progress) -> Vec<String> {
    let dim = Style::new().dim();
    let total = progress.nodes.iter().map(|node| node.load).sum::<f32>().max(f32::MIN_POSITIVE);
    let mut lines = vec![
        dim.apply_to(format!("node  {:<BAR_COLUMNS$}    load  bodies", "share of the load"))
            .to_string(),
    ];
    for node in progress.nodes.iter().take(MAP_ROWS - 8) {
        let bar = format!(
            "{:<BAR_COLUMNS$}",
            "█".repeat((node.load / total * BAR_COLUMNS as f32).round() as usize)
        );
        let bar = Style::new().color256(colour_of(progress, node.id)).apply_to(bar);
        lines.push(format!(
            "{:>4}  {bar}  {:>5.1}%  {:>6}",
            node.id,
            node.load * 100.0,
            node.bodies
        ));
    }
    let cluster = &progress.cluster;
    let mood = if cluster.imbalance <= 1.25 { Style::new().green() } else { Style::new().red() };
    lines.extend([
        String::new(),
        format!(
            "imbalance {}  {}",
            mood.bold().apply_to(format!("{:.2}", cluster.imbalance)),
            dim.apply_to("busiest node over the mean")
        ),
        format!("players   {}", cluster.players),
        format!("regions   {}", progress.regions.len()),
        format!("handoffs  {}", cluster.handoffs),
        String::new(),
        dim.apply_to("Colours are nodes, and dots are players.").to_string(),
    ]);
    lines
}
