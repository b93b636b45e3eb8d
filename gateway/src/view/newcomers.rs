//! Compares a crowd's nearest with those of the last tick: who stays, who has come, and who has gone.
//!
//! Its loops write a result for every body and keep only some, since a branch could not be foreseen.

use worldmesh_base::bits::ones;
use worldmesh_protocol::Alias;
use worldmesh_view_state::encoded::EncodedBodies;

use super::View;
use super::looking::Nearest;
use super::nearest::NearBody;

/// What one job's views use in turn.
#[derive(Default)]
pub struct Marks {
    /// By slot. All are false between two turns.
    is_newcomer: Vec<bool>,
    /// The places, among last tick's nearest, of those who may not stay.
    leaving: Vec<usize>,
    /// By alias, the last turn in which a view kept a copy under it.
    copied_in: Vec<u16>,
    /// The first is 1.
    turn: u16,
}

impl Marks {
    /// For the view whose turn it last was.
    pub fn has_copy(&self, alias: Alias) -> bool {
        self.copied_in[usize::from(alias.0)] == self.turn
    }
}

impl View {
    /// Keeps the copies of those who are still among the nearest, and have only moved. The nearest are within `quanta`.
    pub(super) fn find_newcomers(
        &mut self,
        encoded: &EncodedBodies,
        quanta: u16,
        marks: &mut Marks,
        Nearest { routine, is_large, found, newcomers, receding, former, .. }: &mut Nearest,
    ) {
        let routine = *routine;
        let bodies = encoded.by_slot();
        marks.turn += 1;
        marks.is_newcomer.resize(bodies.len(), false);
        marks.copied_in.resize(Alias::COUNT, 0);
        marks.leaving.resize(self.near.len(), 0);
        let turn = marks.turn;
        let is_newcomer = &mut marks.is_newcomer[..bodies.len()];
        let copied_in = &mut marks.copied_in[..Alias::COUNT];
        let leaving = &mut marks.leaving[..];

        let (neighbours, chosen) = found.places();
        for place in ones(chosen) {
            is_newcomer[neighbours[place].slot.index()] = true;
        }
        if let Some(slot) = self.own_slot {
            is_newcomer[slot.index()] = false;
        }
        let mut count = 0;
        for (index, &NearBody { alias, known, .. }) in self.near.iter().enumerate() {
            let slot = known.slot.index();
            let stays =
                is_newcomer[slot] & routine.has_only_moved_within(quanta, known, &bodies[slot]);
            is_newcomer[slot] ^= stays;
            copied_in[usize::from(alias.0)] = turn;
            leaving[count] = index;
            count += usize::from(!stays);
        }
        for &index in leaving[..count].iter().rev() {
            let near = self.near[index];
            let slot = near.known.slot.index();
            let has_only_moved = routine.has_only_moved(near.known, &bodies[slot]);
            if has_only_moved & is_newcomer[slot] {
                is_newcomer[slot] = false;
                continue;
            }
            self.near.swap_remove(index);
            if *is_large & has_only_moved & routine.centre.is_within(quanta, near.believed) {
                receding.push(near);
            } else {
                copied_in[usize::from(near.alias.0)] = 0;
                former.push(near);
            }
        }
        let mut places = 0;
        for neighbour in neighbours.iter().rev() {
            places =
                places << 1 | u64::from(std::mem::take(&mut is_newcomer[neighbour.slot.index()]));
        }
        newcomers.extend(ones(places).map(|place| neighbours[place]));
    }
}
