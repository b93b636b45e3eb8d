//! What a client predicts of its own body, over a poor connection.

use worldmesh::Random;

use super::*;

/// Walks about the corner of four regions, and returns the corrections and the handoffs.
fn wander(avoidance: bool, seed: u64) -> (usize, usize) {
    let mut shape = fixed(&format!("game.avoidance={avoidance}")).seed(seed);
    shape.links.client_delay = seconds(0.05)..=seconds(0.05);
    shape.links.datagram_loss = 0.05;
    let mut cluster = start(shape);
    let mut random = Random::seeded(seed);
    let [ann, _] = [(); 2].map(|()| cluster.join_at(at(1000.0, 1000.0)));
    cluster.take_events(ann);
    let mut nodes = Vec::new();
    for _ in 0..40 {
        cluster.head_for(ann, at(1000.0, 1000.0).shifted(random.in_disc() * 12.0));
        cluster.run_for(seconds(1.5));
        nodes.push(player(&mut cluster, ann).node);
    }
    nodes.dedup();
    let is_correction = |event: &client::Event| matches!(event, client::Event::Corrected { .. });
    let corrections = cluster.take_events(ann).into_iter().filter(is_correction).count();
    (corrections, nodes.len() - 1)
}

#[test]
fn with_100_ms_of_round_trip_and_5_percent_loss_open_ground_needs_no_correction() {
    for seed in 0..5 {
        let (corrections, handoffs) = wander(false, seed);
        assert!(corrections == 0 && handoffs >= 15, "seed {seed}: {corrections}, {handoffs}");
    }
}

#[test]
fn being_pushed_aside_is_a_correction() {
    assert!(wander(true, 0).0 > 0);
}
