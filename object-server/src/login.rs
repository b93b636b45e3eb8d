//! Players coming and going. A player has at most one session, and the newer login wins.

use worldmesh_shared::body::{BodyState, Checkpoint, Fields};
use worldmesh_shared::game::{Game, Random};
use worldmesh_shared::id::{EntityId, Epoch, KindId, Session};
use worldmesh_shared::member::Context;
use worldmesh_shared::message::{ToGateway, ToNode};
use worldmesh_shared::movement::Pose;
use worldmesh_shared::protocol::CloseReason;
use worldmesh_shared::time::Tick;
use worldmesh_store::{Request, SavedRecord, StoreError};

use crate::record::{Custody, Record, checkpoint_from};
use crate::server::ObjectServer;

/// Records that the store is being asked for. Logins and inspections beyond it are refused.
const MAX_LOADING: usize = 10_000;

impl<G: Game> ObjectServer<G> {
    pub(crate) fn login(&mut self, cx: &mut Context, id: EntityId, session: Session) {
        if self.stopping {
            return close(cx, session, CloseReason::Stopping, "");
        }
        if cx.directory.shards.owner_of(id) != Some(cx.id) {
            return close(cx, session, CloseReason::Unavailable, "its shard is moving");
        }
        if !self.records.contains_key(&id) {
            if !self.load(id) {
                return close(cx, session, CloseReason::Unavailable, "the store is behind");
            }
            self.records.insert(id, Record::new(id, KindId::default(), Custody::Loading));
        }
        let record = &mut self.records[&id];
        if let Some(older) = record.session.replace(session) {
            close(cx, older, CloseReason::Replaced, "");
        }
        match record.custody {
            Custody::Leased(node) => {
                cx.send(node, ToNode::Resteer { lease: record.lease(), session });
                let (client, epoch) = (session.client, record.epoch);
                cx.send(session.gateway, ToGateway::Route { client, epoch, node });
            }
            Custody::Unplaced { .. } => self.place(cx, id),
            // The body is on its way here, and is granted again when it comes.
            Custody::Loading | Custody::Recalled(_) | Custody::Retiring(_) => {}
        }
    }

    /// Asks the store for a record. False if too many are being asked for.
    pub(crate) fn load(&mut self, id: EntityId) -> bool {
        if self.loading.len() < MAX_LOADING && !self.loading.contains_key(&id) {
            self.loading.insert(id, Vec::new());
            self.requests.push(Request::LoadRecord(id));
        }
        self.loading.contains_key(&id)
    }

    pub(crate) fn finish_login(
        &mut self,
        cx: &mut Context,
        id: EntityId,
        loaded: Result<Option<SavedRecord>, StoreError>,
    ) {
        let record = self.records.get(&id).filter(|record| record.custody == Custody::Loading);
        let Some(&Record { session, .. }) = record else { return };
        let body = match loaded {
            Ok(Some(saved)) => self.returning_player(saved),
            Ok(None) => self.new_player(id).map(|body| (Epoch::default(), body)),
            Err(error) => Err(format!("the store failed: {error}")),
        };
        match (body, session) {
            (Ok((epoch, body)), Some(_)) => {
                let record = &mut self.records[&id];
                (record.epoch, record.kind) = (epoch, body.state.kind);
                (record.checkpoint, record.custody) = (Some(body), Custody::Unplaced { not: None });
                return self.place(cx, id);
            }
            (Err(problem), Some(session)) => {
                tracing::error!(entity = %id, problem, "refused a login");
                close(cx, session, CloseReason::Unavailable, &problem);
            }
            (_, None) => {}
        }
        self.records.swap_remove(&id);
    }

    /// A save that does not fit the game is refused here, before anything could overwrite it.
    fn returning_player(&self, saved: SavedRecord) -> Result<(Epoch, Checkpoint), String> {
        saved.fields.decode::<G::Fields>().map_err(|error| error.to_string())?;
        Ok((saved.epoch, checkpoint_from(saved, &self.setup.world)?))
    }

    fn new_player(&self, id: EntityId) -> Result<Checkpoint, String> {
        let (world, mut random) = (&self.setup.world, Random::seeded(id.0));
        let spawn = self.setup.game.new_player(world.bounds(), &mut random);
        if world.rules.get(spawn.kind).is_none() {
            return Err(format!(
                "new players are of kind {}, which the game does not declare",
                spawn.kind
            ));
        }
        let pose = Pose::at(world.bounds().clamp(spawn.position));
        let state = BodyState { random, ..BodyState::new(id, spawn.kind, pose, Tick(0)) };
        Ok(Checkpoint {
            state,
            fields: Fields::encode(&spawn.fields).map_err(|error| error.to_string())?,
        })
    }

    /// Takes the player out of the world. `notice` is for a client that has not left by itself.
    pub(crate) fn end_session(
        &mut self,
        cx: &mut Context,
        id: EntityId,
        notice: Option<(CloseReason, &str)>,
    ) {
        let record = &mut self.records[&id];
        if let (Some(session), Some((reason, detail))) = (record.session.take(), notice) {
            close(cx, session, reason, detail);
        }
        match record.custody {
            Custody::Leased(node) => {
                record.custody = Custody::Recalled(node);
                cx.send(node, ToNode::Recall(record.lease()));
            }
            Custody::Unplaced { .. } => self.write_behind.mark_urgent(id, cx.now),
            Custody::Loading | Custody::Recalled(_) | Custody::Retiring(_) => {}
        }
    }
}

fn close(cx: &mut Context, session: Session, reason: CloseReason, detail: &str) {
    cx.send(
        session.gateway,
        ToGateway::Close { client: session.client, reason, detail: detail.into() },
    );
}
