//! A client's inputs on their way to its body.
//!
//! Every input that the body has not been seen to apply goes again each tick, by whatever route is
//! newest. So a handoff needs no care here, and the body drops what it has had.

use std::collections::VecDeque;

use worldmesh_protocol::CloseReason;
use worldmesh_protocol::fields::Payload;
use worldmesh_protocol::input::{Backlog, Input, InputList, MAX_PENDING_INPUTS, TimedInput};

use crate::connection::Closure;

/// The inputs sent to the node in one tick. It is well above what a body applies in one.
const WINDOW_INPUTS: usize = 16;

#[derive(Default)]
pub struct Inputs {
    /// Those after `applied`, without gaps.
    pending: InputList,
    applied: u32,
    /// The last that has ever been sent on.
    forwarded: u32,
    /// Commands that have come before the datagram that marks their place.
    commands: VecDeque<Payload>,
}

fn is_blank(timed: &TimedInput) -> bool {
    matches!(&timed.input, Input::Command(command) if command.as_bytes().is_empty())
}

impl Inputs {
    pub fn after(applied: u32) -> Self {
        Self { applied, ..Self::default() }
    }

    /// Takes those that are new, of the inputs from number `first` on.
    pub fn extend(&mut self, first: u32, inputs: InputList) -> Result<(), Closure> {
        if inputs.is_empty() {
            return Ok(());
        }
        let next = self.applied.saturating_add(self.pending.len() as u32 + 1);
        let Some(known) = next.checked_sub(first) else {
            return Err(Closure::new(CloseReason::Malformed, format!("input {next} was skipped")));
        };
        let room = MAX_PENDING_INPUTS - self.pending.len();
        self.pending.extend(inputs.into_iter().skip(known as usize).take(room));
        self.fill_blanks();
        Ok(())
    }

    pub fn add_command(&mut self, command: Payload) -> Result<(), Closure> {
        if self.commands.len() == MAX_PENDING_INPUTS {
            let detail = format!("over {MAX_PENDING_INPUTS} commands are waiting");
            return Err(Closure::new(CloseReason::TooFrequent, detail));
        }
        self.commands.push_back(command);
        self.fill_blanks();
        Ok(())
    }

    fn fill_blanks(&mut self) {
        for blank in self.pending.iter_mut().filter(|input| is_blank(input)) {
            let Some(command) = self.commands.pop_front() else { break };
            blank.input = Input::Command(command);
        }
    }

    /// Returns what the client is to be told. A restored body is behind that, and the inputs between
    /// are not repeated.
    pub fn note_applied(&mut self, last: u32) -> u32 {
        let newly_applied = last.saturating_sub(self.applied) as usize;
        self.pending.drain(..self.pending.len().min(newly_applied));
        // After a hitch they go back into the player's own memory.
        if self.pending.len() < self.pending.inline_size() {
            self.pending.shrink_to_fit();
        }
        self.applied = self.applied.max(last);
        self.applied
    }

    /// Adds the steps that the body cannot know of, since they are beyond the window.
    pub fn add_unsent(&self, Backlog { waiting, surplus }: Backlog) -> Backlog {
        let beyond = self.pending.iter().skip(WINDOW_INPUTS);
        let unsent = beyond.filter(|timed| timed.input.is_move()).count() as u8;
        Backlog {
            waiting: waiting.saturating_add(unsent),
            surplus: if surplus > 0 { surplus.saturating_add(unsent) } else { 0 },
        }
    }

    /// The number of the first, and the inputs.
    pub fn window(&mut self) -> Option<(u32, InputList)> {
        let ready = self.pending.iter().take(WINDOW_INPUTS).take_while(|input| !is_blank(input));
        let inputs =
            Some(InputList::from_iter(ready.cloned())).filter(|inputs| !inputs.is_empty())?;
        self.forwarded = self.forwarded.max(self.applied.saturating_add(inputs.len() as u32));
        Some((self.applied.saturating_add(1), inputs))
    }

    /// The body has been restored, and may have acted on any command that it was sent. Returns the
    /// numbers of those, which are not sent again.
    pub fn withdraw_commands(&mut self) -> Vec<u32> {
        let sent = (self.applied.saturating_add(1)..=self.forwarded).zip(&mut self.pending);
        let commands = sent.filter(|(_, timed)| matches!(timed.input, Input::Command(_)));
        let withdraw = |(number, timed): (u32, &mut TimedInput)| {
            timed.input = Input::Withdrawn;
            number
        };
        commands.map(withdraw).collect()
    }
}
