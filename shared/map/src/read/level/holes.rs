//! A region that surrounds a pillar has a second outline, which `rerecast` takes for more floor. So such a region is cut in two.

use rerecast::{BuildContoursFlags, CompactHeightfield, Contour, ContourSet, RegionId};
use worldmesh_base::table::Table;

/// Recast's usual settings, in cells.
const WALL_ERROR: f32 = 1.3;
const LONGEST_WALL: u16 = 40;
/// One round opens every hole. The second only finds that it has.
const MAX_ROUNDS: usize = 4;

/// A hole's outline runs the other way round. This gives a column that goes through it.
fn column_through_hole(contour: &Contour) -> Option<u16> {
    let corners =
        Vec::from_iter(contour.raw_vertices.iter().map(|(it, _)| [it.x, it.z].map(i64::from)));
    let edges = corners.iter().zip(corners.iter().cycle().skip(1));
    let area: i64 = edges.map(|(from, to)| from[0] * to[1] - to[0] * from[1]).sum();
    let columns = contour.raw_vertices.iter().map(|(it, _)| it.x);
    Some(columns.clone().min()?.midpoint(columns.max()?)).filter(|_| area > 0)
}

pub fn outlines_without_holes(floors: &mut CompactHeightfield) -> Result<ContourSet, &'static str> {
    for _ in 0..MAX_ROUNDS {
        let outlines = floors.build_contours(WALL_ERROR, LONGEST_WALL, BuildContoursFlags::DEFAULT);
        // For each region: the columns from which on it becomes another.
        let mut cuts = Table::<RegionId, Vec<(u16, RegionId)>>::default();
        for contour in &outlines.contours {
            let Some(column) = column_through_hole(contour) else { continue };
            floors.max_region += 1;
            if floors.max_region >= RegionId::BORDER_REGION {
                return Err("it has too many regions");
            }
            cuts.entry(contour.region).or_default().push((column, floors.max_region));
        }
        if cuts.is_empty() {
            return Ok(outlines);
        }
        for (cell, column) in floors.cells.iter().zip((0..floors.width).cycle()) {
            for span in &mut floors.spans[cell.index_range()] {
                let passed =
                    cuts.get(&span.region).into_iter().flatten().filter(|cut| cut.0 <= column);
                span.region = passed.max().map_or(span.region, |cut| cut.1);
            }
        }
    }
    Err("a floor has holes that cannot be cut open")
}
