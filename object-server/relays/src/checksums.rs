//! Compares the checksums that a relay's members send for each frame.

use std::collections::BTreeMap;

use worldmesh_protocol::relay::Mismatch;

/// A checksum for an older frame is ignored.
const WINDOW_FRAMES: u32 = 1200;

#[derive(Default)]
pub struct Checksums {
    /// Each with its sender's seat.
    by_frame: BTreeMap<u32, Vec<(u8, u32)>>,
    /// The first that has been found since the last frame was sealed.
    pub mismatch: Option<Mismatch>,
}

impl Checksums {
    /// `frames` is how many there have been. Only a member's first checksum for a frame counts.
    pub fn add(&mut self, frames: u32, frame: u32, (seat, checksum): (u8, u32)) {
        let window = frames.saturating_sub(WINDOW_FRAMES)..frames;
        while let Some(oldest) = self.by_frame.first_entry().filter(|it| *it.key() < window.start) {
            oldest.remove();
        }
        if !window.contains(&frame) {
            return;
        }
        let checksums = self.by_frame.entry(frame).or_default();
        if checksums.iter().any(|&(known, _)| known == seat) {
            return;
        }
        checksums.push((seat, checksum));
        if checksums.iter().any(|&(_, other)| other != checksum)
            && self.mismatch.as_ref().is_none_or(|known| known.frame >= frame)
        {
            self.mismatch = Some(Mismatch { frame, checksums: checksums.clone() });
        }
    }
}
