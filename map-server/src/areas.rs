//! The connected areas of the floor. Two tiles in different ones need no search.

use std::ops::Range;

use worldmesh_map::Bits;

pub struct Areas {
    /// Every stretch of floor, row after row, and where each row's begin.
    runs: Vec<Range<i32>>,
    rows: Vec<usize>,
    /// For each run, the one that stands for its area.
    roots: Vec<u32>,
    /// For each of those, the area's tiles.
    sizes: Vec<u32>,
}

impl Areas {
    /// No path cuts a corner, so only tiles that share a side are joined.
    pub fn of(floor: &Bits) -> Self {
        let mut runs = Vec::<Range<i32>>::new();
        let mut rows = vec![0];
        let mut roots = Vec::new();
        for y in 0..floor.size()[1] {
            let mut above = rows[(y as usize).saturating_sub(1)]..runs.len();
            for run in floor.runs(y) {
                let own = runs.len();
                roots.push(own as u32);
                above.start += runs[above.clone()].partition_point(|it| it.end <= run.start);
                for other in above.clone().take_while(|&other| runs[other].start < run.end) {
                    let [a, b] = [own, other].map(|run| root_of(&mut roots, run));
                    roots[a.max(b)] = a.min(b) as u32;
                }
                runs.push(run);
            }
            rows.push(runs.len());
        }
        let mut sizes = vec![0; runs.len()];
        for (index, run) in runs.iter().enumerate() {
            let root = root_of(&mut roots, index);
            roots[index] = root as u32;
            sizes[root] += run.len() as u32;
        }
        Self { runs, rows, roots, sizes }
    }

    /// `None` in a wall.
    pub fn at(&self, [x, y]: [i32; 2]) -> Option<u32> {
        let &[start, end] = self.rows.get(usize::try_from(y).ok()?..)?.first_chunk()?;
        let index = start + self.runs[start..end].partition_point(|run| run.end <= x);
        (index < end && self.runs[index].contains(&x)).then(|| self.roots[index])
    }

    pub fn size_at(&self, place: [i32; 2]) -> u32 {
        self.at(place).map_or(0, |area| self.sizes[area as usize])
    }
}

fn root_of(roots: &mut [u32], mut run: usize) -> usize {
    while roots[run] as usize != run {
        roots[run] = roots[roots[run] as usize];
        run = roots[run] as usize;
    }
    run
}
