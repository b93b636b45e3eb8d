//! Which broken promises the faults of a run account for. A fault excuses only the players that it touched,
//! only while it touched them, and only for what a fault of its kind can cause.

use std::time::Duration;

use worldmesh_base::id::ProcessId;
use worldmesh_base::table::Table;
use worldmesh_base::time::Time;
use worldmesh_client::EntityId;

/// The cluster and its clients have this long to get over a fault that has ended.
const AFTERMATH: Duration = Duration::from_secs(4);
/// Who serves whom is only sampled, so each tie is taken to begin this much earlier and to end later.
const SAMPLING: Duration = Duration::from_millis(1500);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum BrokenPromise {
    Refusal,
    /// The player could not resume, and had to log in again.
    Lapse,
    /// A process has logged the player out as it stopped.
    Logout,
    Resume,
    Flicker,
    Jump,
    LostInput,
    Stall,
}

impl BrokenPromise {
    /// What a report counts it among.
    pub fn label(self) -> &'static str {
        match self {
            Self::Refusal => "bots that could not get in",
            Self::Lapse | Self::Logout => "disconnects",
            Self::Resume => "resumes",
            Self::Flicker => "flickers",
            Self::Jump => "jumps",
            Self::LostInput => "inputs lost",
            Self::Stall => "stalls",
        }
    }
}

/// What a process is to a player.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum ProcessRelation {
    Gateway,
    /// The object server that has its record.
    Owner,
    /// The same in a session without a body, of which no node knows.
    OwnerWithoutNode,
    Node,
    /// A node that runs bodies in its view, or that it may be handed to.
    Neighbour,
    /// Any process that its login waits for.
    Entry,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FaultScope {
    Process(ProcessId),
    Link(ProcessId, ProcessId),
    /// The player's own connection.
    Player(EntityId),
    /// Every client's connection.
    Clients,
    /// Every link between processes.
    Links,
    Store,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FaultEffect {
    Delay,
    Death,
    /// It costs nothing, unless another fault comes in its way.
    Drain,
    /// Shards are on their way. That holds up no one, unless another fault holds it up.
    Handover,
}

impl FaultEffect {
    fn is_planned(self) -> bool {
        matches!(self, Self::Drain | Self::Handover)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Span {
    pub from: Time,
    pub until: Time,
}

impl Span {
    pub fn at(now: Time) -> Self {
        Self { from: now, until: now }
    }

    pub fn since(from: Time) -> Self {
        Self { from, until: Time::NEVER }
    }

    pub fn longer(self, by: Duration) -> Self {
        Self { until: Time(self.until.0.saturating_add(by.as_micros() as u64)), ..self }
    }

    pub fn earlier(self, by: Duration) -> Self {
        Self { from: Time(self.from.0.saturating_sub(by.as_micros() as u64)), ..self }
    }

    pub fn length(self) -> Duration {
        self.until - self.from
    }

    pub fn meets(self, other: Self) -> bool {
        self.from <= other.until && other.from <= self.until
    }
}

#[derive(Debug, Clone, Copy)]
pub struct Fault {
    pub scope: FaultScope,
    pub effect: FaultEffect,
    pub span: Span,
}

#[derive(Debug, Clone, Copy)]
pub struct Incident {
    pub broken_promise: BrokenPromise,
    pub player: EntityId,
    /// The body that flickered. For any other broken promise, the player.
    pub subject: EntityId,
    pub span: Span,
    pub count: u64,
}

impl Incident {
    pub fn new(broken_promise: BrokenPromise, player: EntityId, span: Span) -> Self {
        Self { broken_promise, player, subject: player, span, count: 1 }
    }
}

#[derive(Default)]
pub struct Excuses {
    pub faults: Vec<Fault>,
    ties: Table<(EntityId, ProcessId, ProcessRelation), Vec<Span>>,
}

impl Excuses {
    pub fn note_fault(&mut self, scope: FaultScope, effect: FaultEffect, span: Span) {
        self.faults.push(Fault { scope, effect, span });
    }

    /// Ends the faults of that reach and harm that still last.
    pub fn end_fault(&mut self, scope: FaultScope, effect: FaultEffect, now: Time) {
        for fault in self.faults.iter_mut().filter(|it| (it.scope, it.effect) == (scope, effect)) {
            fault.span.until = fault.span.until.min(now);
        }
    }

    /// The cluster has recovered from every death so far.
    pub fn end_deaths(&mut self, now: Time) {
        for fault in self.faults.iter_mut().filter(|it| it.effect == FaultEffect::Death) {
            fault.span.until = fault.span.until.min(now);
        }
    }

    pub fn note_relation(
        &mut self,
        now: Time,
        player: EntityId,
        process: ProcessId,
        tie: ProcessRelation,
    ) {
        let spans = self.ties.entry((player, process, tie)).or_default();
        let span = Span::at(now).longer(SAMPLING);
        match spans.last_mut() {
            Some(last) if last.meets(span) => last.until = span.until,
            _ => spans.push(span.earlier(SAMPLING)),
        }
    }

    /// Whether a fault that no one has planned can still be felt.
    pub fn is_any_felt(&self, now: Time) -> bool {
        self.faults
            .iter()
            .any(|it| !it.effect.is_planned() && it.span.longer(AFTERMATH).meets(Span::at(now)))
    }

    /// The incidents that no fault accounts for.
    pub fn unexcused(&self, incidents: impl Iterator<Item = Incident>) -> Vec<Incident> {
        let faults = self.effects();
        incidents.filter(|incident| !self.is_excused(incident, &faults)).collect()
    }

    /// Each fault, for as long as it can be felt. A recovery or a drain waits for the master, the store and
    /// the other processes, so it lasts through any fault of theirs that meets it.
    fn effects(&self) -> Vec<Fault> {
        let mut felt = self.faults.clone();
        for fault in felt.iter_mut().filter(|it| !it.effect.is_planned()) {
            fault.span = fault.span.longer(AFTERMATH);
        }
        felt.sort_by_key(|fault| fault.span.from);
        let is_obstacle = |it: &&Fault| {
            !it.effect.is_planned()
                && !matches!(it.scope, FaultScope::Player(_) | FaultScope::Clients)
        };
        let mut effects = Vec::new();
        for mut fault in felt.iter().copied() {
            let planned = fault.effect;
            for obstacle in felt.iter().filter(is_obstacle) {
                if planned != FaultEffect::Delay && fault.span.meets(obstacle.span) {
                    fault.effect = if planned == FaultEffect::Handover {
                        FaultEffect::Delay
                    } else {
                        FaultEffect::Death
                    };
                    fault.span.until = fault.span.until.max(obstacle.span.until);
                }
            }
            if !fault.effect.is_planned() {
                effects.push(fault);
            }
        }
        effects
    }

    fn is_excused(&self, incident: &Incident, faults: &[Fault]) -> bool {
        let Incident { broken_promise, player, subject, span, .. } = *incident;
        let faults = faults.iter().filter(|fault| fault.span.meets(span));
        let deaths = || faults.clone().filter(|fault| fault.effect == FaultEffect::Death);
        let has_lost = |player, ties: &[ProcessRelation]| {
            deaths().any(|fault| self.touches(fault, player, ties))
        };
        let is_cut_off = |fault: &Fault| {
            matches!(fault.scope, FaultScope::Clients) || fault.scope == FaultScope::Player(player)
        };
        let is_held_up = |fault: &Fault, ties: &[ProcessRelation]| {
            is_cut_off(fault)
                || fault.scope == FaultScope::Links
                || self.touches(fault, player, ties)
        };
        match broken_promise {
            BrokenPromise::Refusal => faults.clone().any(|it| {
                it.scope == FaultScope::Store
                    || is_held_up(it, &[ProcessRelation::Gateway, ProcessRelation::Entry])
            }),
            BrokenPromise::Lapse => {
                // An owner that gives up on its drain logs its players out, which one who is resuming hears as a lapse.
                let is_drain = |death: &Fault| {
                    self.faults
                        .iter()
                        .any(|it| (it.scope, it.effect) == (death.scope, FaultEffect::Drain))
                };
                let is_logged_out = deaths()
                    .any(|it| is_drain(it) && self.touches(it, player, &[ProcessRelation::Owner]));
                let has_lost_both = has_lost(player, &[ProcessRelation::Owner])
                    && has_lost(
                        player,
                        &[ProcessRelation::Node, ProcessRelation::OwnerWithoutNode],
                    );
                is_logged_out || has_lost_both && has_lost(player, &[ProcessRelation::Gateway])
            }
            BrokenPromise::Logout => {
                has_lost(player, &[ProcessRelation::Gateway, ProcessRelation::Owner])
            }
            BrokenPromise::Resume => faults
                .clone()
                .any(|it| is_cut_off(it) || self.touches(it, player, &[ProcessRelation::Gateway])),
            BrokenPromise::Flicker => {
                has_lost(player, &[ProcessRelation::Node, ProcessRelation::Neighbour])
                    || subject != player && has_lost(subject, &[ProcessRelation::Gateway])
            }
            BrokenPromise::Jump | BrokenPromise::LostInput => {
                has_lost(player, &[ProcessRelation::Node, ProcessRelation::Owner])
            }
            BrokenPromise::Stall => {
                let causes = faults.clone().filter(|it| {
                    is_held_up(
                        it,
                        &[
                            ProcessRelation::Gateway,
                            ProcessRelation::Owner,
                            ProcessRelation::Node,
                            ProcessRelation::Neighbour,
                        ],
                    )
                });
                causes.map(|fault| fault.span.until).max().is_some_and(|end| span.until <= end)
            }
        }
    }

    fn touches(&self, fault: &Fault, player: EntityId, ties: &[ProcessRelation]) -> bool {
        let serves = |process| {
            let spans = ties.iter().filter_map(|&tie| self.ties.get(&(player, process, tie)));
            spans.flatten().any(|span| span.meets(fault.span))
        };
        match fault.scope {
            FaultScope::Process(process) => serves(process),
            FaultScope::Link(one, other) => serves(one) || serves(other),
            FaultScope::Player(_) | FaultScope::Clients | FaultScope::Links | FaultScope::Store => {
                false
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const ANN: EntityId = EntityId(1);
    const BOB: EntityId = EntityId(2);

    fn second(second: u64) -> Time {
        Time(0) + Duration::from_secs(second)
    }

    /// Ann is on node 1 and Bob on node 2. Node 1 has a fault from second 10 to 12.
    fn is_excused(
        effect: FaultEffect,
        broken_promise: BrokenPromise,
        player: EntityId,
        at: u64,
    ) -> bool {
        let mut excuses = Excuses::default();
        for now in (0..30).map(second) {
            excuses.note_relation(now, ANN, ProcessId(1), ProcessRelation::Node);
            excuses.note_relation(now, BOB, ProcessId(2), ProcessRelation::Node);
        }
        excuses.note_fault(
            FaultScope::Process(ProcessId(1)),
            effect,
            Span { from: second(10), until: second(12) },
        );
        excuses
            .unexcused([Incident::new(broken_promise, player, Span::at(second(at)))].into_iter())
            .is_empty()
    }

    #[test]
    fn a_death_excuses_only_its_own_players_and_only_for_a_while() {
        for broken_promise in [
            BrokenPromise::Flicker,
            BrokenPromise::Jump,
            BrokenPromise::LostInput,
            BrokenPromise::Stall,
        ] {
            assert!(is_excused(FaultEffect::Death, broken_promise, ANN, 13));
            assert!(!is_excused(FaultEffect::Death, broken_promise, BOB, 13));
            assert!(
                !is_excused(FaultEffect::Death, broken_promise, ANN, 9)
                    && !is_excused(FaultEffect::Death, broken_promise, ANN, 17)
            );
        }
        assert!(
            !is_excused(FaultEffect::Death, BrokenPromise::Resume, ANN, 13)
                && !is_excused(FaultEffect::Death, BrokenPromise::Lapse, ANN, 13)
        );
    }

    #[test]
    fn a_delay_excuses_only_stalls_and_a_drain_nothing() {
        assert!(is_excused(FaultEffect::Delay, BrokenPromise::Stall, ANN, 11));
        assert!(
            !is_excused(FaultEffect::Delay, BrokenPromise::Flicker, ANN, 11)
                && !is_excused(FaultEffect::Delay, BrokenPromise::Jump, ANN, 11)
        );
        assert!(!is_excused(FaultEffect::Drain, BrokenPromise::Stall, ANN, 11));
    }
}
