//! A set of small numbers, in which the next member above or below any number is found at once.

#[derive(Default, Clone)]
pub struct RankSet {
    /// A bit for each number.
    words: Vec<u64>,
    /// A bit for each of those words that is not 0.
    summary: Vec<u64>,
}

impl RankSet {
    pub fn insert(&mut self, rank: usize) {
        let word = rank / 64;
        if word >= self.words.len() {
            self.words.resize(word + 1, 0);
            self.summary.resize(word / 64 + 1, 0);
        }
        self.words[word] |= 1 << (rank % 64);
        self.summary[word / 64] |= 1 << (word % 64);
    }

    /// It must be a member.
    pub fn remove(&mut self, rank: usize) {
        let word = rank / 64;
        self.words[word] &= !(1 << (rank % 64));
        if self.words[word] == 0 {
            self.summary[word / 64] &= !(1 << (word % 64));
        }
    }

    #[inline]
    pub fn above(&self, rank: usize) -> Option<usize> {
        let mut word = rank / 64;
        let mut bits = self.words.get(word)? & !1 << (rank % 64);
        if bits == 0 {
            word = bit_above(&self.summary, word)?;
            bits = self.words[word];
        }
        Some(word * 64 + bits.trailing_zeros() as usize)
    }

    #[inline]
    pub fn below(&self, rank: usize) -> Option<usize> {
        let mut word = rank / 64;
        let mut bits = self.words.get(word).map_or(0, |bits| bits & !(!0 << (rank % 64)));
        if bits == 0 {
            word = bit_below(&self.summary, word)?;
            bits = self.words[word];
        }
        Some(word * 64 + bits.ilog2() as usize)
    }
}

fn bit_above(words: &[u64], bit: usize) -> Option<usize> {
    let mut word = bit / 64;
    let mut bits = words[word] & !1 << (bit % 64);
    while bits == 0 {
        word += 1;
        bits = *words.get(word)?;
    }
    Some(word * 64 + bits.trailing_zeros() as usize)
}

fn bit_below(words: &[u64], bit: usize) -> Option<usize> {
    let mut word = words.len().min(bit / 64);
    let mut bits = words.get(word).map_or(0, |bits| bits & !(!0 << (bit % 64)));
    while bits == 0 {
        word = word.checked_sub(1)?;
        bits = words[word];
    }
    Some(word * 64 + bits.ilog2() as usize)
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::RankSet;

    #[test]
    fn it_finds_what_an_ordered_set_does() {
        let mut random = worldmesh::Random::seeded(1);
        let mut set = RankSet::default();
        let mut plain = BTreeSet::new();
        for _ in 0..5000 {
            let rank = random.bits() as usize % 20_000;
            assert_eq!(set.above(rank), plain.range(rank + 1..).next().copied());
            assert_eq!(set.below(rank), plain.range(..rank).next_back().copied());
            if let Some(next) = set.above(rank).filter(|_| random.chance(0.6)) {
                set.remove(next);
                plain.remove(&next);
            } else {
                set.insert(rank);
                plain.insert(rank);
            }
        }
    }
}
