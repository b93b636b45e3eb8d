//! A client that has been let in: the route to its body, its inputs on their way there, and its view.

use std::collections::VecDeque;

use worldmesh_shared::aoi::CellRange;
use worldmesh_shared::id::{ClientId, EntityId, Epoch, ProcessId};
use worldmesh_shared::input::{Input, MAX_PENDING_INPUTS};
use worldmesh_shared::message::{InputWindow, OwnBody};
use worldmesh_shared::protocol::{CloseReason, Controls};
use worldmesh_shared::ticket::Ticket;
use worldmesh_shared::world::World;

use crate::connection::Refusal;
use crate::view::View;

/// The inputs sent to the node in one tick. It is well above what a body applies in one.
const WINDOW_INPUTS: usize = 16;

pub struct Player {
    pub entity: EntityId,
    pub view: View,
    pub body: Option<OwnBody>,
    pub watched: Option<CellRange>,
    may_teleport: bool,
    route: Option<(Epoch, ProcessId)>,
    /// The inputs after `applied`, without gaps.
    inputs: VecDeque<Input>,
    applied: u32,
}

impl Player {
    pub fn new(ticket: Ticket) -> Self {
        Self {
            entity: ticket.player,
            view: View::default(),
            body: None,
            watched: None,
            may_teleport: ticket.may_teleport,
            route: None,
            inputs: VecDeque::new(),
            applied: 0,
        }
    }

    pub fn note_controls(&mut self, controls: Controls) -> Result<(), Refusal> {
        if !self.may_teleport
            && controls.inputs.iter().any(|input| matches!(input, Input::Teleport(_)))
        {
            return Err(Refusal::new(CloseReason::Forbidden, "a teleport"));
        }
        let next = self.applied.saturating_add(self.inputs.len() as u32 + 1);
        let Some(known) = next.checked_sub(controls.first) else {
            return Err(Refusal::new(CloseReason::Malformed, format!("input {next} was skipped")));
        };
        let room = MAX_PENDING_INPUTS - self.inputs.len();
        self.inputs.extend(controls.inputs.into_iter().skip(known as usize).take(room));
        self.view.note_receipts(&controls.receipts);
        Ok(())
    }

    pub fn note_route(&mut self, epoch: Epoch, node: ProcessId) {
        self.route = self.route.max(Some((epoch, node)));
    }

    pub fn note_body(&mut self, node: ProcessId, mut body: OwnBody) {
        self.note_route(body.epoch, node);
        if self.body.is_some_and(|known| known.epoch > body.epoch) {
            return;
        }
        match body.inputs.last.checked_sub(self.applied) {
            Some(newly_applied) => {
                self.inputs.drain(..self.inputs.len().min(newly_applied as usize));
                self.applied = body.inputs.last;
            }
            // A restored body is behind what the client was told. Those inputs are not repeated.
            None => body.inputs.last = self.applied,
        }
        self.body = Some(body);
    }

    /// Every input that the body has not been seen to apply goes again each tick, by whatever route
    /// is newest. So a handoff needs no care here, and the body drops what it has had.
    pub fn input_window(&self, client: ClientId) -> Option<(ProcessId, InputWindow)> {
        let (_, node) = self.route.filter(|_| !self.inputs.is_empty())?;
        let inputs = self.inputs.iter().copied().take(WINDOW_INPUTS).collect();
        Some((node, InputWindow { entity: self.entity, client, first: self.applied + 1, inputs }))
    }

    /// The cells to watch now. They change only when the view would outgrow them, so pacing over
    /// the edge of a cell subscribes to nothing.
    pub fn cells_to_watch(&self, world: &World) -> Option<CellRange> {
        let pose = self.body?.pose;
        let around = |radius| world.cell_size.cells_around(pose.space, pose.point, radius);
        let needed = around(world.view.leave);
        let still_enough = self.watched.filter(|watched| watched.overlap(&needed) == Some(needed));
        Some(still_enough.unwrap_or_else(|| around(world.view.leave + world.cell_size.side() / 4)))
    }
}
