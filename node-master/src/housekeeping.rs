//! Measures the store, and prunes its audit log.

use std::time::Duration;

use worldmesh_net::Caller;
use worldmesh_store::{SharedStore, Store};

use crate::Master;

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
        for _ in (0..PRUNINGS_PER_SURVEY).filter(|_| audit_days > 0) {
            match store.call(move |store| store.prune(DAY * audit_days)).await {
                Ok(0) => break,
                Ok(_) => tokio::time::sleep(PRUNING_PAUSE).await,
                Err(error) => {
                    tracing::warn!(%error, "cannot prune the audit log; will retry");
                    break;
                }
            }
        }
        tokio::time::sleep(SURVEY_INTERVAL).await;
    }
}
