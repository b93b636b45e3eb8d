//! Moving AI's grids: a few lines of header, and then a character for each tile.

use std::path::Path;

use super::{Extent, MapError, Part, name_of};
use crate::Bits;

pub fn read(file: &Path, text: &str) -> Result<Part, MapError> {
    let mut lines = (1..).zip(text.lines().map(str::trim)).filter(|(_, line)| !line.is_empty());

    let mut size = [None; 2];
    loop {
        let next = lines.next().ok_or_else(|| MapError::new(file, "it ends before the line `map`"));
        let (number, line) = next.map(|(number, line)| (number, line.to_lowercase()))?;
        let (axis, value) = match Vec::from_iter(line.split_whitespace())[..] {
            ["map"] => break,
            ["type", _] => continue,
            ["width", value] => (0, value),
            ["height", value] => (1, value),
            _ => {
                let problem = "expected `type octile`, `height N`, `width N` or `map`";
                return Err(MapError::at_line(file, number, problem));
            }
        };
        let unfit =
            |_| MapError::at_line(file, number, format!("`{value:.20}` is no whole number"));
        size[axis] = Some(i64::from(value.parse::<u32>().map_err(unfit)?));
    }
    let [Some(width), Some(height)] = size else {
        return Err(MapError::new(file, "its header lacks the width or the height"));
    };
    let size = Extent::new([0, 0], [width, height]).size().map_err(|it| MapError::new(file, it))?;

    let mut floor = Bits::new(size);
    for y in 0..size[1] {
        let cut_short = || MapError::new(file, format!("it ends after {y} of its {height} rows"));
        let (number, row) = lines.next().ok_or_else(cut_short)?;
        read_row(row, y, &mut floor).map_err(|problem| MapError::at_line(file, number, problem))?;
    }
    if let Some((number, _)) = lines.next() {
        return Err(MapError::at_line(file, number, format!("there are more than {height} rows")));
    }
    Ok(Part { name: name_of(file), offset: [0, 0], origin: [0, 0], floor, objects: Vec::new() })
}

fn read_row(row: &str, y: i32, floor: &mut Bits) -> Result<(), String> {
    let length = row.chars().count();
    let width = floor.size()[0];
    if length != width as usize {
        return Err(format!("the row has {length} tiles, and the width is {width}"));
    }
    for (x, tile) in (0..).zip(row.chars()) {
        match tile {
            '.' | 'G' | 'S' => floor.set([x, y]),
            '@' | 'O' | 'T' | 'W' => {}
            _ => return Err(format!("`{tile}` is none of . G S for floor, or @ O T W for wall")),
        }
    }
    Ok(())
}
