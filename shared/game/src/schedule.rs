//! When a record's timer is due.

use std::time::SystemTime;

use croner::Cron;
use jiff::tz::TimeZone;
use jiff::{Timestamp, ZonedDateTime};
use worldmesh_base::time::RealTime;

use crate::Refused;

/// A cron pattern or a zone's name is far shorter.
const MAX_BYTES: usize = 256;

/// When a record's timer fires.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Due(When);

#[derive(Debug, Clone, PartialEq, Eq)]
enum When {
    Once(RealTime),
    Repeating(Schedule),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Schedule {
    pub pattern: String,
    pub zone: String,
}

impl Due {
    /// Once, at that time. If that has passed, it is at once.
    pub fn at(time: SystemTime) -> Self {
        Self(When::Once(time.into()))
    }

    /// Whenever the clocks of an IANA time zone match a cron pattern: `Due::every("30 4 * * MON", "Europe/Berlin")`
    /// is each Monday at 4:30 there. A time of day that summer time skips or repeats fires once all the same.
    pub fn every(pattern: &str, zone: &str) -> Self {
        Self(When::Repeating(Schedule { pattern: pattern.into(), zone: zone.into() }))
    }

    /// Fails for a schedule that `set_timer` would refuse, so that a game can check its settings as it starts.
    pub fn check(&self) -> Result<(), Refused> {
        self.clone().first(RealTime(0)).map(drop)
    }

    pub(crate) fn first(self, now: RealTime) -> Result<(RealTime, Option<Schedule>), Refused> {
        match self.0 {
            When::Once(time) => Ok((time, None)),
            When::Repeating(schedule) => {
                Ok((schedule.next_after(now).map_err(Refused::BadSchedule)?, Some(schedule)))
            }
        }
    }
}

impl Schedule {
    pub fn next_after(&self, time: RealTime) -> Result<RealTime, String> {
        let Self { pattern, zone } = self;
        if pattern.len().max(zone.len()) > MAX_BYTES {
            return Err(format!("its pattern and its zone take at most {MAX_BYTES} bytes each"));
        }
        let zone = TimeZone::get(zone).map_err(|_| format!("there is no time zone `{zone}`"))?;
        let unfit = |error| format!("`{pattern}`: {error}");
        let cron: Cron = pattern.parse().map_err(unfit)?;
        let second = Timestamp::from_second((time.0 / 1000).cast_signed())
            .map_err(|error| error.to_string())?;
        let next =
            cron.find_next_occurrence(&ZonedDateTime::new(second, zone), false).map_err(unfit)?;
        Ok(RealTime(next.timestamp().as_millisecond().cast_unsigned()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The first three after `start`, in UTC. Each is asked for a little late, as a timer fires.
    fn firings(pattern: &str, start: &str) -> [String; 3] {
        let schedule = Schedule { pattern: pattern.into(), zone: "Europe/Berlin".into() };
        let mut time = RealTime(start.parse::<Timestamp>().unwrap().as_millisecond() as u64);
        [(); 3].map(|()| {
            time = schedule.next_after(RealTime(time.0 + 1500)).unwrap();
            Timestamp::from_millisecond(time.0 as i64).unwrap().to_string()
        })
    }

    #[test]
    fn a_time_of_day_that_summer_time_skips_or_repeats_fires_once() {
        assert_eq!(
            firings("30 2 * * *", "2030-03-29T12:00:00Z"),
            ["2030-03-30T01:30:00Z", "2030-03-31T01:00:00Z", "2030-04-01T00:30:00Z"]
        );
        assert_eq!(
            firings("30 2 * * *", "2030-10-25T12:00:00Z"),
            ["2030-10-26T00:30:00Z", "2030-10-27T00:30:00Z", "2030-10-28T01:30:00Z"]
        );
        // Asked within the repeated hour, before its second 2:30.
        assert_eq!(firings("30 2 * * *", "2030-10-27T01:10:00Z")[0], "2030-10-28T01:30:00Z");
    }

    #[test]
    fn a_schedule_that_cannot_fire_is_refused_with_the_cause() {
        for (pattern, zone, cause) in [
            ("0 4 * * *", "Europe/Atlantis", "no time zone"),
            ("at dawn", "UTC", "at dawn"),
            ("0 0 30 2 *", "UTC", "0 0 30 2"),
        ] {
            let refusal = Due::every(pattern, zone).first(RealTime(0)).unwrap_err().to_string();
            assert!(refusal.contains(cause), "{refusal}");
        }
    }
}
