//! Random numbers that belong to an entity and travel with it, so no outcome depends on the layout.

use crate::geometry::{Point, Rect};
use crate::id::scramble;
use glam::Vec2;
use siphasher::sip::SipHasher13;

/// A secret that makes a generator's numbers unguessable. The default is none, so that tests replay.
#[derive(Default, Clone, Copy, PartialEq, Eq)]
pub struct RandomKey(Option<&'static [u64; 2]>);

impl RandomKey {
    /// It lasts as long as the process, so that each body holds only a pointer to it.
    pub fn new(secret: [u8; 16]) -> Self {
        let bits = u128::from_le_bytes(secret);
        Self(Some(Box::leak([bits as u64, (bits >> 64) as u64].into())))
    }
}

impl std::fmt::Debug for RandomKey {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("RandomKey")
    }
}

/// A generator of random numbers. In a running cluster, no player can work out those that a hook gets:
/// they are SipHash under a secret of the process. On the virtual clock they follow from the seed.
#[derive(Debug, Clone, PartialEq, Eq, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub struct Random {
    counter: u64,
    #[rkyv(with = rkyv::with::Skip)]
    key: RandomKey,
}

impl Random {
    /// A generator that gives the same numbers for the same seed (SplitMix64). Its numbers can be guessed.
    pub fn seeded(seed: u64) -> Self {
        Self::from_counter(scramble(seed))
    }

    /// 64 random bits.
    pub fn bits(&mut self) -> u64 {
        self.counter = self.counter.wrapping_add(0x9e37_79b9_7f4a_7c15);
        match self.key.0 {
            None => scramble(self.counter),
            Some(&[low, high]) => {
                SipHasher13::new_with_keys(low, high).hash(&self.counter.to_le_bytes())
            }
        }
    }

    /// A number from `low` up to `high`.
    pub fn between(&mut self, low: f32, high: f32) -> f32 {
        low + (high - low) * ((self.bits() >> 40) as f32 / (1 << 24) as f32)
    }

    /// True with that probability.
    pub fn chance(&mut self, probability: f32) -> bool {
        self.between(0.0, 1.0) < probability
    }

    /// A point in `area`, with every part equally likely.
    pub fn point_in(&mut self, area: Rect) -> Point {
        area.point_at(self.between(0.0, 1.0).into(), self.between(0.0, 1.0).into())
    }

    /// A vector shorter than 1, with every part of the disc equally likely.
    pub fn in_disc(&mut self) -> Vec2 {
        loop {
            let vector = Vec2::new(self.between(-1.0, 1.0), self.between(-1.0, 1.0));
            if vector.length_squared() < 1.0 {
                return vector;
            }
        }
    }

    /// A vector of length 1.
    pub fn direction(&mut self) -> Vec2 {
        self.in_disc().normalize_or(Vec2::X)
    }
}

/// What the engine does with a [`Random`], and games cannot.
pub trait RandomInternals: Sized {
    fn from_counter(counter: u64) -> Self;
    fn counter(&self) -> u64;
    fn with_key(self, key: RandomKey) -> Self;
}

impl RandomInternals for Random {
    fn from_counter(counter: u64) -> Self {
        Self { counter, key: RandomKey::default() }
    }

    fn counter(&self) -> u64 {
        self.counter
    }

    fn with_key(self, key: RandomKey) -> Self {
        Self { key, ..self }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_seed_gives_the_numbers_that_it_always_has_and_a_key_gives_others() {
        // SplitMix64's published first number for the state 0.
        assert_eq!(Random::from_counter(0).bits(), 0xe220_a839_7b1d_cdaf);
        let roll = |key| Random::seeded(7).with_key(key).bits();
        let rolls =
            [RandomKey::default(), RandomKey::new([1; 16]), RandomKey::new([2; 16])].map(roll);
        assert!(rolls[0] != rolls[1] && rolls[1] != rolls[2]);
    }
}
