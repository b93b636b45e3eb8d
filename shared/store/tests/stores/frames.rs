//! What every store must do with relays' frames.

use worldmesh_base::id::{EntityId, Term};
use worldmesh_base::time::RealTime;
use worldmesh_protocol::relay::EncodedFrame;
use worldmesh_store::*;

use crate::samples::{CHEST, Checked, POST};

const FAR_AHEAD: RealTime = RealTime(9_000_000_000_000);

fn frames(contents: &[u8]) -> Vec<EncodedFrame> {
    contents.iter().map(|&content| EncodedFrame(vec![content])).collect()
}

fn write(record: EntityId, first: u32, contents: &[u8]) -> FrameWrite {
    FrameWrite { record, term: Term(2), first, frames: frames(contents), expires: FAR_AHEAD }
}

/// The saved store of format 4 holds this, besides all that the one before has.
pub fn fill_frames(store: &mut dyn Database) -> Checked {
    store.write_frames(&[write(CHEST, 0, &[1, 3])]).map(drop)
}

pub fn assert_frames_filled(store: &mut dyn Database) -> Checked {
    assert_eq!((store.read_frames(CHEST, 0)?, store.prune_frames()?), (frames(&[1, 3]), false));
    Ok(())
}

pub fn frames_are_written_once_under_their_term_and_deleted_when_they_expire(
    store: &mut dyn Database,
) -> Checked {
    fill_frames(store)?;
    let stale = FrameWrite { term: Term(1), ..write(POST, 0, &[9]) };
    assert_eq!(store.write_frames(&[stale, write(CHEST, 1, &[3, 5])])?, [POST]);
    assert_eq!([store.count_frames(CHEST)?, store.count_frames(POST)?], [3, 0]);
    assert_eq!(
        [store.read_frames(CHEST, 1)?, store.read_frames(CHEST, 3)?],
        [frames(&[3, 5]), frames(&[])]
    );

    store.write_frames(&[FrameWrite { expires: RealTime(1), ..write(POST, 0, &[7; 6000]) }])?;
    assert_eq!(store.read_frames(POST, 10)?.len(), 512);
    assert_eq!(
        [store.prune_frames()?, store.prune_frames()?, store.prune_frames()?],
        [true, true, false]
    );
    assert_eq!([store.count_frames(CHEST)?, store.count_frames(POST)?], [3, 0]);
    Ok(())
}
