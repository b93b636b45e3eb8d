//! Chat, across nodes and gateways.

use worldmesh::client::Event;
use worldmesh::testing::BotId;
use worldmesh::{Channel, EntityId};

use crate::lab::*;

/// On four nodes, and by turns on two gateways. The first two are near each other.
fn four_players() -> (Cluster, [BotId; 4]) {
    let mut cluster = start(fixed());
    let bots = [(990.0, 990.0), (1010.0, 1010.0), (100.0, 1900.0), (1900.0, 100.0)]
        .map(|(x, y)| cluster.join_at(at(x, y)));
    (cluster, bots)
}

fn lines(events: Vec<Event>) -> Vec<String> {
    let text = |event| {
        if let Event::Chat(line) = event {
            Some(format!("{}: {}", line.from, line.text))
        } else {
            None
        }
    };
    events.into_iter().filter_map(text).collect()
}

/// Who hears the first player say this, exactly once.
fn hearers(cluster: &mut Cluster, bots: [BotId; 4], channel: Channel) -> [bool; 4] {
    cluster.session_mut(bots[0]).say(channel, "<b>darn</b> 日本語").expect("the line is short");
    cluster.run_for(seconds(1.0));
    bots.map(|bot| {
        let heard = lines(cluster.take_events(bot));
        assert!(heard.is_empty() || heard == ["1: <b>****</b> 日本語"], "{heard:?}");
        !heard.is_empty()
    })
}

#[test]
fn a_line_reaches_just_those_whom_its_channel_names() {
    let (mut cluster, bots) = four_players();
    let guild = || Channel::Named("guild".into());
    assert_eq!(hearers(&mut cluster, bots, Channel::Nearby), [true, true, false, false]);
    assert_eq!(
        hearers(&mut cluster, bots, Channel::Whisper(EntityId(4))),
        [false, false, false, true]
    );
    assert_eq!(hearers(&mut cluster, bots, Channel::World), [true; 4]);

    for index in [1, 2, 3] {
        cluster.session_mut(bots[index]).join_channel("guild").unwrap();
    }
    assert_eq!(hearers(&mut cluster, bots, guild()), [false; 4], "the speaker is no member");
    cluster.session_mut(bots[0]).join_channel("guild").unwrap();
    assert_eq!(hearers(&mut cluster, bots, guild()), [true; 4]);
    cluster.session_mut(bots[1]).leave_channel("guild").unwrap();
    cluster
        .ask(
            bots[0],
            deal(|_, transaction| Ok(transaction.remove_from_channel(EntityId(3), "guild")?)),
        )
        .unwrap();
    assert_eq!(hearers(&mut cluster, bots, guild()), [true, false, false, true]);
}

#[test]
fn a_line_that_goes_nowhere_is_refused_with_the_reason() {
    let (mut cluster, [ann, bob, ..]) = four_players();
    cluster.session_mut(ann).say(Channel::Whisper(EntityId(77)), "hello?").unwrap();
    cluster.run_for(seconds(1.0));
    cluster.session_mut(ann).join_channel("staff").unwrap();
    cluster.session_mut(ann).say(Channel::Named("staff".into()), "let me in").unwrap();
    let mute = deal(|vault, _| {
        vault.mood = "muted".into();
        Ok(())
    });
    cluster.session_mut(ann).request(&mute).unwrap();
    cluster.session_mut(ann).say(Channel::Nearby, "hey").unwrap();
    cluster.run_for(seconds(1.0));
    let reasons = [
        "player 77 is not in the world",
        "that is for staff",
        "you are not in the channel `staff`",
        "you are muted",
    ];
    assert_eq!(
        (refusals(cluster.take_events(ann)), lines(cluster.take_events(bob))),
        (reasons.map(String::from).to_vec(), vec![])
    );
    assert!(cluster.session_mut(ann).say(Channel::World, &"x".repeat(513)).is_err());
}

#[test]
fn a_chatterbox_is_held_to_the_rate_and_told_so_while_the_game_itself_is_not() {
    let (mut cluster, [ann, bob, ..]) = four_players();
    for (channel, allowed) in [(Channel::Nearby, 10), (Channel::World, 2)] {
        for number in 0..30 {
            cluster.session_mut(ann).say(channel.clone(), &number.to_string()).unwrap();
        }
        cluster.run_for(seconds(11.0));
        assert_eq!(
            lines(cluster.take_events(bob)),
            Vec::from_iter((0..allowed).map(|number| format!("1: {number}")))
        );
        assert_eq!(
            refusals(cluster.take_events(ann)),
            vec!["slow down: the limit is 60 lines a minute"; 30 - allowed]
        );
    }
    cluster.make(ann, |_, body| (0..30).try_for_each(|_| Ok(body.say(Channel::World, "hear ye")?)));
    assert_eq!(lines(cluster.take_events(bob)).len(), 30);
    cluster.assert_clean();
}
