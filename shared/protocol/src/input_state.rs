//! What a player's body keeps of its client's inputs, and the rule by which it takes their steps.

use rkyv::{Archive, Deserialize, Serialize};
use worldmesh_base::id::{Login, Session};
use worldmesh_base::time::Tick;

use crate::input::{Aim, Backlog, InputLog, MAX_INPUTS_PER_TICK};

/// A player whose inputs were held up may make good this many. No client gets further ahead of time.
const MAX_CREDIT: u8 = 10;
/// The most steps that are kept in hand against jitter.
const MAX_DEPTH: u8 = 3;
/// A longer gap between two steps is a pause or a stall, and says nothing of jitter.
const MAX_LATE_TICKS: u8 = 2;
/// Jitter is taken to be over after this many ticks of walking in which no step was late. Jitter that has called for more
/// than one step in hand is the link's own, and is given longer.
const CALM_TICKS: u8 = 40;
const CALM_TICKS_WHEN_DEEP: u8 = 200;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Archive, Serialize, Deserialize)]
pub struct InputState {
    pub session: Session,
    pub login: Login,
    pub inputs: InputLog,
    pub buffer: StepBuffer,
    /// That of the last step.
    pub aim: Option<Aim>,
    /// The tick that the player was looking at, at the last input.
    pub seen: Option<Tick>,
}

impl InputState {
    pub fn new(session: Session, login: Login) -> Self {
        let (inputs, buffer) = Default::default();
        Self { session, login, inputs, buffer, aim: None, seen: None }
    }
}

/// Lets steps that arrive unevenly be taken one a tick, so that others see an even walk. It keeps as many in hand as
/// the jitter has lately called for, and none on a clean link.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, Archive, Serialize, Deserialize)]
pub struct StepBuffer {
    /// Each tick earns one step, which holds a client to the pace of time.
    credit: u8,
    depth: u8,
    /// How many more ticks of walking must pass without a late step, before it shrinks or forgets the last gap.
    ticks_to_calm: u8,
    flow: Flow,
}

#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, Archive, Serialize, Deserialize)]
enum Flow {
    /// The steps are finding their way to a new node or from a new gateway, which is no jitter.
    #[default]
    Rerouted,
    /// So many steps have been left waiting.
    Steady(u8),
    /// No step has waited, for so many ticks.
    Dry(u8),
    /// Steps have been gathering, for so many ticks.
    Filling(u8),
}

impl StepBuffer {
    pub fn note_new_route(&mut self) {
        self.flow = Flow::Rerouted;
    }

    /// Begins a tick in which so many steps wait. Returns how many of them may be taken.
    pub fn begin_tick(&mut self, waiting: usize) -> u32 {
        self.credit = (self.credit + 1).min(MAX_CREDIT);
        // Steps that were late come in a bunch, while a player who has paused sends one.
        match self.flow {
            Flow::Dry(..=MAX_LATE_TICKS) if waiting > usize::from(self.depth) + 1 => {
                self.note_gap()
            }
            Flow::Dry(..=MAX_LATE_TICKS) | Flow::Steady(0) if waiting > 1 && self.depth > 0 => {
                self.wait_for_calm()
            }
            _ => {}
        }
        let is_filled = waiting > self.depth.into();
        self.flow = match self.flow {
            Flow::Rerouted if waiting == 0 => Flow::Rerouted,
            Flow::Dry(ticks) if waiting == 0 => Flow::Dry(ticks.saturating_add(1)),
            _ if waiting == 0 => Flow::Dry(1),
            Flow::Dry(_) if !is_filled => Flow::Filling(1),
            Flow::Filling(ticks) if !is_filled && ticks < self.depth => Flow::Filling(ticks + 1),
            _ => Flow::Steady(u8::try_from(waiting).unwrap_or(u8::MAX)),
        };
        if !matches!(self.flow, Flow::Steady(_)) {
            return 0;
        }
        self.ticks_to_calm = self.ticks_to_calm.saturating_sub(1);
        if self.ticks_to_calm == 0 && self.depth > 0 {
            self.depth -= 1;
            self.wait_for_calm();
        }
        let is_behind = waiting > usize::from(self.depth) + 1;
        u32::from(self.credit).min(if is_behind { MAX_INPUTS_PER_TICK } else { 1 })
    }

    /// More steps were late than it keeps in hand. A single such gap adds no depth, and a second soon after does.
    fn note_gap(&mut self) {
        if self.ticks_to_calm > 0 {
            self.depth = (self.depth + 1).min(MAX_DEPTH);
        }
        self.wait_for_calm();
    }

    fn wait_for_calm(&mut self) {
        self.ticks_to_calm = if self.depth > 1 { CALM_TICKS_WHEN_DEEP } else { CALM_TICKS };
    }

    pub fn take_step(&mut self) {
        self.credit = self.credit.saturating_sub(1);
        if let Flow::Steady(left) = &mut self.flow {
            *left = left.saturating_sub(1);
        }
    }

    /// What the client is told when so many steps still wait at the end of a tick.
    pub fn backlog(&self, waiting: usize) -> Backlog {
        let waiting = u8::try_from(waiting).unwrap_or(u8::MAX);
        Backlog { waiting, surplus: waiting.saturating_sub(self.depth + self.credit) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The steps taken in each tick, when so many arrive just before it.
    fn taken(buffer: &mut StepBuffer, arrivals: impl IntoIterator<Item = usize>) -> Vec<usize> {
        let mut waiting = 0;
        let mut taken = Vec::new();
        for arrived in arrivals {
            waiting += arrived;
            let steps = waiting.min(buffer.begin_tick(waiting) as usize);
            for _ in 0..steps {
                buffer.take_step();
            }
            waiting -= steps;
            taken.push(steps);
        }
        taken
    }

    #[test]
    fn steps_on_a_clean_link_are_taken_at_once_also_after_pauses() {
        let arrivals = [1, 1, 0, 1, 1, 0, 0, 1, 0, 0, 0, 0, 1, 1];
        assert_eq!(taken(&mut StepBuffer::default(), arrivals), arrivals);
    }

    #[test]
    fn a_hiccup_now_and_then_delays_no_later_step() {
        let arrivals = [&[1; 50][..], &[0, 2]].concat().repeat(5);
        assert_eq!(taken(&mut StepBuffer::default(), arrivals.clone()), arrivals);
    }

    #[test]
    fn uneven_steps_are_taken_evenly_after_the_second_gap_until_the_link_calms_down() {
        let mut buffer = StepBuffer::default();
        let steps = taken(&mut buffer, [1, 0, 2].repeat(200));
        assert_eq!((&steps[..5], &steps[5..]), (&[1, 0, 2, 1, 0][..], &[1; 595][..]));
        assert_eq!(buffer.depth, 1);
        taken(&mut buffer, [1; CALM_TICKS as usize]);
        assert_eq!(buffer.depth, 0);
    }

    #[test]
    fn no_rate_of_steps_gets_ahead_of_time() {
        let steps = taken(&mut StepBuffer::default(), [[0; 50], [2; 50], [9; 50]].concat());
        assert_eq!(steps.iter().sum::<usize>(), 100 + usize::from(MAX_CREDIT) - 1);
    }
}
