//! The store of a cluster on the virtual clock.

use worldmesh_shared::id::{EntityId, Term};
use worldmesh_shared::movement::Pose;
use worldmesh_shared::shard::Shard;
use worldmesh_shared::table::Table;

use crate::{SavedCluster, SavedRecord, Store, StoreError};

#[derive(Debug, Default, Clone)]
pub struct MemoryStore {
    cluster: SavedCluster,
    records: Table<EntityId, SavedRecord>,
}

impl Store for MemoryStore {
    fn load_cluster(&mut self) -> Result<SavedCluster, StoreError> {
        Ok(self.cluster.clone())
    }

    fn save_cluster(&mut self, cluster: &SavedCluster) -> Result<(), StoreError> {
        let before = std::mem::replace(&mut self.cluster, cluster.clone());
        for (term, before) in self.cluster.terms.iter_mut().zip(before.terms) {
            *term = before.max(*term);
        }
        Ok(())
    }

    fn load_record(&mut self, id: EntityId) -> Result<Option<SavedRecord>, StoreError> {
        Ok(self.records.get(&id).cloned())
    }

    fn save_records(
        &mut self,
        records: &[(Term, SavedRecord)],
    ) -> Result<Vec<EntityId>, StoreError> {
        let mut fenced = Vec::new();
        for (term, record) in records {
            if self.cluster.terms.get(usize::from(Shard::of(record.id).0)) == Some(term) {
                let pose = Pose { velocity: [0, 0], teleports: 0, ..record.pose };
                self.records.insert(record.id, SavedRecord { pose, ..record.clone() });
            } else {
                fenced.push(record.id);
            }
        }
        Ok(fenced)
    }
}
