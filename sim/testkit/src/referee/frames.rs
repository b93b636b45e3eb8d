//! Checks that each relay has one run of frames, and that no gateway or client is told any other.

use worldmesh_base::id::EntityId;
use worldmesh_base::table::Table;
use worldmesh_cluster::relay::RelayNews;
use worldmesh_protocol::relay::{EncodedFrame, Frame};
use worldmesh_store::{Database, FrameWrite, SqliteStore, StoreError};

/// What the store has been given.
#[derive(Default)]
pub struct FrameModel(Table<EntityId, Vec<EncodedFrame>>);

impl FrameModel {
    pub fn of_store(store: &mut SqliteStore) -> Result<Self, StoreError> {
        let mut model = Self::default();
        let query = "SELECT record, content FROM frames ORDER BY record, number";
        store.each(query, Vec::new(), &mut |mut row| {
            model.0.entry(row.take()?).or_default().push(EncodedFrame(row.take()?));
            Ok(())
        })?;
        Ok(model)
    }

    pub fn count(&self) -> usize {
        self.0.values().map(Vec::len).sum()
    }

    pub fn note_write(&mut self, write: &FrameWrite) -> Result<(), &'static str> {
        let stored = self.0.entry(write.record).or_default();
        for (number, frame) in (write.first as usize..).zip(&write.frames) {
            match stored.get(number) {
                Some(known) if known != frame => return Err("has two frames with one number"),
                Some(_) => {}
                None if number == stored.len() => stored.push(frame.clone()),
                None => return Err("has skipped a frame"),
            }
        }
        Ok(())
    }

    pub fn check_news(&self, record: EntityId, news: &RelayNews) -> Result<(), &'static str> {
        let stored = self.0.get(&record).map_or(&[][..], Vec::as_slice);
        match news {
            RelayNews::Frames { first, frames } | RelayNews::Stored { first, frames, .. }
                if !stored.get(*first as usize..).is_some_and(|rest| rest.starts_with(frames)) =>
            {
                Err("has told of a frame that the store lacks")
            }
            RelayNews::Ended(count) if *count as usize != stored.len() => {
                Err("has ended elsewhere than at its last frame")
            }
            _ => Ok(()),
        }
    }

    pub fn check_received(&self, record: EntityId, frame: &Frame) -> Result<(), &'static str> {
        let stored = self.0.get(&record).and_then(|frames| frames.get(frame.number as usize));
        if stored.is_some_and(|stored| stored.decode(frame.number).as_ref() == Ok(frame)) {
            Ok(())
        } else {
            Err("has reached a client with a frame that the store lacks")
        }
    }
}
