//! The tables `relays` and `frames`.

use std::time::Duration;

use worldmesh_base::id::{EntityId, Term};
use worldmesh_base::time::RealTime;
use worldmesh_cluster::shard::Shard;
use worldmesh_protocol::relay::EncodedFrame;

use crate::sql::{Access, Database, Queries, Result, Row, values};
use crate::tables::Terms;

const FRAMES_IN_A_READ: u32 = 512;
const BYTES_IN_A_READ: usize = 32 << 10;
const FRAMES_IN_A_PRUNING: u32 = 5000;
/// An expired relay's owner may be a little behind the store's clock.
const PRUNING_DELAY: Duration = Duration::from_secs(60);

/// Some consecutive frames of one record's relay.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct FrameWrite {
    pub record: EntityId,
    pub term: Term,
    pub first: u32,
    pub frames: Vec<EncodedFrame>,
    pub expires: RealTime,
}

pub trait Frames: Database {
    /// Does each write whose term is still its shard's, and returns the records of the others. A write may be repeated.
    fn write_frames(&mut self, writes: &[FrameWrite]) -> Result<Vec<EntityId>> {
        self.within(Access::Write, |db| {
            let terms = Terms::read(db, writes.iter().map(|write| Shard::of(write.record)))?;
            let mut fenced = Vec::new();
            for FrameWrite { record, term, first, frames, expires } in writes {
                if !terms.is_current(*record, *term) {
                    fenced.push(*record);
                    continue;
                }
                if *first == 0 {
                    let insert = "INSERT INTO relays VALUES (?1, ?2) ON CONFLICT DO NOTHING";
                    db.run(insert, values![*record, *expires])?;
                }
                for (number, frame) in (*first..).zip(frames) {
                    let insert = "INSERT INTO frames VALUES (?1, ?2, ?3) ON CONFLICT DO NOTHING";
                    db.run(insert, values![*record, number, frame.0])?;
                }
            }
            Ok(fenced)
        })
    }

    /// How many frames that record's relay has had.
    fn count_frames(&mut self, record: EntityId) -> Result<u32> {
        let query = "SELECT number + 1 FROM frames WHERE record = ?1 ORDER BY number DESC LIMIT 1";
        Ok(self.one(query, values![record], Row::take)?.unwrap_or(0))
    }

    /// Some of them, from that number on. There are none if that one is missing.
    fn read_frames(&mut self, record: EntityId, first: u32) -> Result<Vec<EncodedFrame>> {
        let query = "SELECT number, content FROM frames
            WHERE record = ?1 AND number >= ?2 AND number < ?3 ORDER BY number";
        let mut frames = Vec::new();
        let mut bytes = 0;
        let end = first.saturating_add(FRAMES_IN_A_READ);
        self.each(query, values![record, first, end], &mut |mut row| {
            if row.take::<u32>()? == first + frames.len() as u32 && bytes < BYTES_IN_A_READ {
                bytes += frames.push_mut(EncodedFrame(row.take()?)).0.len();
            }
            Ok(())
        })?;
        Ok(frames)
    }

    /// Deletes some frames of a relay that has expired. False if there is no such relay.
    fn prune_frames(&mut self) -> Result<bool> {
        let limit = self.now()?.saturating_sub(PRUNING_DELAY.as_millis() as u64);
        let query = "SELECT record FROM relays WHERE expires >= 0 AND expires < ?1 LIMIT 1";
        let Some(record) = self.one(query, values![limit], Row::take::<EntityId>)? else {
            return Ok(false);
        };
        self.within(Access::Plain, |db| {
            let kept = db.count_frames(record)?.saturating_sub(FRAMES_IN_A_PRUNING);
            db.run("DELETE FROM frames WHERE record = ?1 AND number >= ?2", values![record, kept])?;
            if kept == 0 {
                db.run("DELETE FROM relays WHERE record = ?1", values![record])?;
            }
            Ok(true)
        })
    }
}

impl<D: Database + ?Sized> Frames for D {}
