//! How far a watcher sees. It leaves at a wider radius than it enters, so that a body on the edge
//! does not come and go.

/// Radii in grains.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq)]
pub struct Range {
    pub enter: i32,
    pub leave: i32,
}

impl Range {
    /// Both radii in proportion, if `radius` is narrower.
    #[inline]
    pub fn narrowed_to(self, radius: Option<i32>) -> Self {
        match radius.filter(|&radius| (0..self.enter).contains(&radius)) {
            Some(enter) => Self {
                enter,
                leave: (i64::from(self.leave) * i64::from(enter) / i64::from(self.enter)) as i32,
            },
            None => self,
        }
    }
}
