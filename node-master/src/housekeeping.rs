//! Measures the store, and prunes its audit log and the frames of expired relays.

use std::time::Duration;

use worldmesh_master_core::Master;
use worldmesh_net::Caller;
use worldmesh_store::{Frames, SharedStore, Store};

const SURVEY_INTERVAL: Duration = Duration::from_secs(2);
/// Leaves the store to others between two rounds of pruning.
const PRUNING_PAUSE: Duration = Duration::from_millis(20);
const PRUNINGS_PER_SURVEY: usize = 50;
const DAY: Duration = Duration::from_secs(24 * 60 * 60);

/// The master sees for itself when the store is away, so a failure here is only tried again.
pub async fn run(store: SharedStore, master: Caller<Master>, audit_days: u32) {
    loop {
        if let Ok(survey) = store.call(|store| store.survey()).await {
            master.tell(move |master, _| master.note_survey(survey)).await;
        }
        for _ in 0..PRUNINGS_PER_SURVEY {
            let pruning = store.call(move |store| {
                let has_pruned_log = audit_days > 0 && store.prune(DAY * audit_days)? > 0;
                Ok(store.prune_frames()? || has_pruned_log)
            });
            match pruning.await {
                Ok(false) => break,
                Ok(true) => tokio::time::sleep(PRUNING_PAUSE).await,
                Err(error) => {
                    tracing::warn!(%error, "cannot prune the store; will retry");
                    break;
                }
            }
        }
        tokio::time::sleep(SURVEY_INTERVAL).await;
    }
}
