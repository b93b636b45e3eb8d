//! The timer by which a core ticks.
//!
//! Tokio's own wakes the thread once more before every second tick, to move the deadline within its wheel, and then rings a
//! millisecond or two late. Linux has one that does neither.

#[cfg(target_os = "linux")]
pub use linux::Alarm;
#[cfg(not(target_os = "linux"))]
pub use portable::Alarm;

#[cfg(target_os = "linux")]
mod linux {
    use std::io;
    use std::time::Duration;

    use rustix::time::{
        Itimerspec, TimerfdClockId, TimerfdFlags, TimerfdTimerFlags, Timespec, timerfd_create,
        timerfd_settime,
    };
    use tokio::net::unix::pipe::Receiver;
    use tokio::time::Instant;

    pub struct Alarm {
        /// Tokio waits for it as it would for a pipe.
        timer: Receiver,
        set_for: Option<Instant>,
    }

    impl Alarm {
        pub fn new() -> io::Result<Self> {
            let timer = timerfd_create(TimerfdClockId::Monotonic, TimerfdFlags::CLOEXEC)?;
            Ok(Self { timer: Receiver::from_owned_fd_unchecked(timer)?, set_for: None })
        }

        pub async fn ring_at(&mut self, deadline: Instant) {
            loop {
                if self.set_for.replace(deadline) != Some(deadline) {
                    self.set(deadline.saturating_duration_since(Instant::now()));
                }
                self.timer.readable().await.expect("its runtime is running");
                // Setting it again empties it, so only Tokio needs to be told that it has been read.
                _ = self.timer.try_io(|| Err::<(), _>(io::ErrorKind::WouldBlock.into()));
                self.set_for = None;
                // It may have rung for an earlier deadline, while no one was waiting.
                if Instant::now() >= deadline {
                    return;
                }
            }
        }

        fn set(&self, wait: Duration) {
            // A wait of zero would turn it off.
            let it_value = wait.max(Duration::from_nanos(1)).try_into().expect("its seconds fit");
            let once = Itimerspec { it_interval: Timespec::default(), it_value };
            timerfd_settime(&self.timer, TimerfdTimerFlags::empty(), &once).expect("it is a timer");
        }
    }
}

#[cfg(not(target_os = "linux"))]
mod portable {
    pub struct Alarm;

    impl Alarm {
        pub fn new() -> std::io::Result<Self> {
            Ok(Self)
        }

        pub async fn ring_at(&mut self, deadline: tokio::time::Instant) {
            tokio::time::sleep_until(deadline).await;
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use futures_util::FutureExt;
    use tokio::time::{Instant, sleep};

    use super::*;

    #[tokio::test]
    async fn it_rings_for_a_past_deadline_each_time_and_never_for_one_that_was_given_up() {
        let mut alarm = Alarm::new().unwrap();
        let start = Instant::now();
        alarm.ring_at(start).await;
        alarm.ring_at(start).await;

        let step = Duration::from_millis(20);
        _ = alarm.ring_at(Instant::now() + step).now_or_never();
        sleep(2 * step).await;
        let deadline = Instant::now() + step;
        alarm.ring_at(deadline).await;
        assert!(Instant::now() >= deadline);
    }
}
