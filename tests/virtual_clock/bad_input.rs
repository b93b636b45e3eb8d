//! Clients that send what they should not. Each pays for it alone.

use worldmesh::Random;
use worldmesh_bots::scenario::{Action, Part};
use worldmesh_client::{Payload, Point, RequestId, Session, Step, Vec2};
use worldmesh_gateway::Effect;
use worldmesh_protocol::fields::PayloadInternals;
use worldmesh_protocol::input::{Input, SeenTick, TimedInput};
use worldmesh_protocol::{ClientMessage, Controls, Deframer};

use crate::probe::Order::WalkTo;
use crate::probe::*;

fn controls(first: u32, inputs: Vec<Input>) -> Vec<u8> {
    let timed = |input| TimedInput { input, seen: SeenTick(0) };
    let inputs = inputs.into_iter().map(timed).collect();
    Controls { first, inputs, ..Controls::default() }.encode()
}

#[test]
fn a_bad_message_closes_that_connection_alone_and_says_why() {
    let request = ClientMessage::Request {
        to: None,
        request: RequestId(1),
        is_repeat: false,
        command: Payload::from_bytes(vec![0]),
    };
    for (bytes, as_datagram, copies, reason) in [
        (vec![9, 9, 9], true, 1, "malformed message: a message is cut short"),
        (controls(2, vec![])[..10].to_vec(), true, 1, "malformed message: a message is cut short"),
        (controls(50, vec![Input::Withdrawn]), true, 1, "malformed message: input 2 was skipped"),
        (
            vec![1; 1101],
            true,
            1,
            "oversized message: a message of 1101 bytes is over the limit of 1100",
        ),
        (
            vec![255, 255],
            false,
            1,
            "oversized message: a message of 65535 bytes is over the limit of 1032",
        ),
        (vec![2, 0, 8, 0], false, 1, "malformed message: a message is cut short"),
        (controls(2, vec![]), true, 2000, "too many messages"),
        (
            ClientMessage::Command(Payload::from_bytes(vec![])).encode(),
            false,
            1,
            "invalid empty command",
        ),
        (
            ClientMessage::Command(Payload::from_bytes(vec![0])).encode(),
            false,
            65,
            "over 64 commands are waiting",
        ),
        (request.encode(), false, 65, "over 64 requests are open"),
        (ClientMessage::Watch(8, None).encode(), false, 1, "rectangles are numbered below 8"),
        (ClientMessage::Watch(7, None).encode(), false, 2000, "too many messages"),
    ] {
        let mut cluster = fixed_layout(0);
        let [offender, first, second] = [500.0, 505.0, 510.0].map(|x| cluster.puppet(at(x, 500.0)));
        for &bystander in [first, second].iter() {
            cluster.order(bystander, [WalkTo(at(520.0, 520.0))]);
        }
        for _ in 0..copies {
            cluster.send_raw(offender, bytes.clone(), as_datagram);
        }
        cluster.run_for(seconds(2.0));
        let violations = cluster.finish().violations;
        assert!(
            matches!(&violations[..], [only] if only.starts_with("disconnects: 1 ") && only.contains(reason)),
            "{violations:?}"
        );
    }
}

#[test]
fn a_burst_is_throttled_and_forgiven() {
    let mut cluster = fixed_layout(0);
    let player = cluster.puppet(at(500.0, 500.0));
    for _ in 0..500 {
        cluster.send_raw(player, controls(2, vec![]), true);
    }
    cluster.send_raw(player, controls(2, vec![Input::Teleport(at(1.0, 1.0))]), true);
    cluster.run_for(seconds(5.0));
    assert_eq!(
        cluster.player_body(player).1.pose.point,
        at(500.0, 500.0),
        "what came while it was throttled was dropped"
    );
    cluster.perform(player, [WalkTo(at(510.0, 500.0))]);
    cluster.finish_clean();
}

#[test]
fn inputs_sent_faster_than_time_passes_move_a_body_no_faster() {
    let mut cluster = fixed_layout(0);
    let cheat = cluster.puppet(at(500.0, 500.0));
    cluster.pause(cheat);
    for _ in 0..200 {
        let applied = cluster.player_body(cheat).1.steering.as_ref().unwrap().inputs.last;
        let steps = vec![Input::Step(Step::towards(Vec2::X * 1e30).unwrap()); 60];
        cluster.send_raw(cheat, controls(applied.saturating_sub(4).max(2), steps), true);
        cluster.run_for(seconds(0.05));
    }
    let distance = at(500.0, 500.0).offset_to(cluster.player_body(cheat).1.pose.point).length();
    // Ten seconds, and the half second that a player may make good after a stall.
    assert!(distance > 9.5 * TOP_SPEED && distance <= 10.5 * TOP_SPEED, "{distance}");
}

#[test]
fn nan_infinity_and_huge_coordinates_are_never_stored() {
    let mut cluster = fixed_layout(0);
    let player = cluster.puppet(at(500.0, 500.0));
    cluster.perform(player, [press(button::NONSENSE, Vec2::X)]);
    let (_, state, _) = cluster.player_body(player);
    assert_eq!(
        (state.pose.point, state.pose.z, state.settings.radii.view),
        (at(500.0, 500.0), 0, None)
    );

    cluster.perform(player, [teleport(Point { x: i32::MAX, y: i32::MIN })]);
    cluster.disconnect(player);
    assert!(cluster.run_until(seconds(2.0), |cluster| cluster.traces().is_empty()));
    cluster.cast_again(player, Part::new(at(0.0, 0.0), |_| Action::Rest));
    assert_eq!(cluster.player_body(player).1.pose.point, Point { x: 2000 * 256 - 1, y: 0 });
}

#[test]
fn those_for_whom_no_gateway_has_room_wait() {
    let mut cluster = start(shape(&["gateway.max_clients=2"]));
    cluster.cast((0..5).map(|_| Part::new(at(0.0, 0.0), |_| Action::Rest)).collect());
    let report = cluster.finish();
    assert_eq!((report.connected, report.waiting, report.violations), (4, 1, vec![]));
}

#[test]
fn a_client_never_panics_at_damage_to_what_a_gateway_has_sent() {
    let mut cluster = fixed_layout(0);
    let [effects, recorded] = crate::lab::notebook();
    let walker = cluster.puppet(at(500.0, 500.0));
    cluster.tamper_downstream(move |bot, sent| {
        effects.borrow_mut().extend(sent.iter().filter(|_| bot != walker).cloned())
    });
    cluster.puppet(at(570.0, 500.0));
    cluster.perform(walker, [WalkTo(at(485.0, 500.0))]);
    let recorded = recorded.take();
    let mut random = Random::seeded(1);

    let play = |effects: Vec<Effect>| {
        let mut greeting = Deframer::default();
        let mut session = None::<Session>;
        for effect in effects {
            match (effect, &mut session) {
                (Effect::Stream(bytes), None) => {
                    greeting.push(&bytes);
                    session = Session::start(&mut greeting).ok()?;
                }
                (Effect::Stream(bytes), Some(session)) => session.handle_stream(&bytes).ok()?,
                (Effect::Datagram(bytes), Some(session)) => session.handle_datagram(&bytes).ok()?,
                _ => {}
            }
            if let Some(session) = &mut session {
                let _ = session.step(Step::towards(Vec2::X)?);
                let _ = (session.predicted_position(), session.entities().count());
            }
        }
        session
    };
    assert!(play(recorded.clone()).is_some_and(|session| session.is_in_world()));
    let survivors = (0..20_000).filter_map(|_| {
        let mut effects = recorded.clone();
        let index = (random.bits() % effects.len() as u64) >> (random.bits() % 6);
        let mut damaged = |bytes: &[u8]| {
            let mut bytes = bytes.to_vec();
            let at = (random.bits() % bytes.len() as u64) as usize;
            let byte = [0, 0x7f, 0x80, 0xff, random.bits() as u8][random.bits() as usize % 5];
            for it in bytes.iter_mut().skip(at).take(1 + random.bits() as usize % 4) {
                *it = byte;
            }
            bytes
        };
        match &mut effects[index as usize] {
            Effect::Stream(bytes) => *bytes = damaged(bytes),
            Effect::Datagram(bytes) => *bytes = damaged(bytes).into(),
            Effect::Close(..) => {}
        }
        play(effects)
    });
    assert!((2000..18_000).contains(&survivors.count()));
}
