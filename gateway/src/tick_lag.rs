//! How far the gateway is behind its ticks, and so how much it thins distant updates.

use std::time::Duration;

use worldmesh_base::id::EntityId;
use worldmesh_base::time::Tick;

/// Even at its worst, each view gets its distant bodies at one tick in this many.
const MAX_STRIDE: u64 = 4;
/// The stride shortens by one after this many ticks that began on time.
const RECOVERY_TICKS: u64 = 10;

#[derive(Debug, Default, Clone, Copy)]
pub struct TickLag {
    /// Ticks that it takes to recover, if none is late from now on.
    debt_ticks: u64,
}

impl TickLag {
    pub fn note_start(&mut self, late_by: Duration, period: Duration) {
        self.debt_ticks = match (4.0 * late_by.div_duration_f32(period)) as u64 {
            0 => self.debt_ticks.saturating_sub(1),
            quarters => (self.debt_ticks + quarters.min(MAX_STRIDE) * RECOVERY_TICKS)
                .min(MAX_STRIDE * RECOVERY_TICKS - 1),
        };
    }

    /// Whether that player's view gets only its own news and its nearest bodies at this tick.
    pub fn thins(self, tick: Tick, player: EntityId) -> bool {
        !(tick.0 + player.0).is_multiple_of(1 + self.debt_ticks / RECOVERY_TICKS)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const PERIOD: Duration = Duration::from_millis(50);

    fn full_views(tick_lag: TickLag) -> usize {
        (0..12).filter(|&tick| !tick_lag.thins(Tick(tick), EntityId(7))).count()
    }

    #[test]
    fn a_late_gateway_thins_views_without_starving_them_and_then_recovers() {
        let mut tick_lag = TickLag::default();
        assert_eq!(full_views(tick_lag), 12);
        for _ in 0..100 {
            tick_lag.note_start(PERIOD, PERIOD);
        }
        assert_eq!(full_views(tick_lag), 3);
        for _ in 0..30 {
            tick_lag.note_start(Duration::ZERO, PERIOD);
        }
        assert_eq!(full_views(tick_lag), 12);
    }
}
