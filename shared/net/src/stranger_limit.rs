//! Counts the connections of strangers, in all and by address, so that no one address can take every place.

use std::collections::BTreeMap;
use std::net::{IpAddr, Ipv6Addr};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// An IPv6 subscriber has a whole /64 to choose from, so that counts as one address.
pub fn network_of(address: IpAddr) -> IpAddr {
    match address.to_canonical() {
        IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into(),
        address => address,
    }
}

#[derive(Default)]
struct Counts {
    all: usize,
    by_network: BTreeMap<IpAddr, usize>,
}

#[derive(Clone)]
pub struct StrangerLimit {
    counts: Arc<Mutex<Counts>>,
    max_all: usize,
    max_each: usize,
}

/// It is free again when it is dropped.
pub struct StrangerPermit(StrangerLimit, IpAddr);

impl StrangerLimit {
    pub fn new(max_all: usize, max_each: usize) -> Self {
        Self { counts: Arc::default(), max_all, max_each }
    }

    pub fn enter(&self, address: IpAddr) -> Option<StrangerPermit> {
        let mut counts = self.counts();
        let network = network_of(address);
        if counts.all == self.max_all || counts.by_network.get(&network) == Some(&self.max_each) {
            return None;
        }
        counts.all += 1;
        *counts.by_network.entry(network).or_default() += 1;
        Some(StrangerPermit(self.clone(), network))
    }

    pub fn occupants(&self) -> usize {
        self.counts().all
    }

    fn counts(&self) -> MutexGuard<'_, Counts> {
        self.counts.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl StrangerPermit {
    /// Whether half of all places are taken, or half of those for its address.
    pub fn is_in_demand(&self) -> bool {
        let Self(lobby, network) = self;
        let counts = lobby.counts();
        counts.all > lobby.max_all / 2 || counts.by_network[network] > lobby.max_each / 2
    }
}

impl Drop for StrangerPermit {
    fn drop(&mut self) {
        let mut counts = self.0.counts();
        counts.all -= 1;
        if let Some(left @ 1..) = counts.by_network.remove(&self.1).map(|count| count - 1) {
            counts.by_network.insert(self.1, left);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_address_cannot_take_the_places_of_others() {
        let lobby = StrangerLimit::new(3, 2);
        let enter = |address: &str| lobby.enter(address.parse().unwrap());
        let places =
            ["2001:db8::1", "2001:db8::2", "2001:db8::3", "192.0.2.1", "192.0.2.2"].map(enter);
        assert_eq!(places.each_ref().map(Option::is_some), [true, true, false, true, false]);
        drop(places);
        assert!(lobby.occupants() == 0 && lobby.counts().by_network.is_empty());
    }
}
