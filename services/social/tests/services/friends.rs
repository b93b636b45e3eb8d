//! Friends, presence, whispers and blocks.

use worldmesh::client::{self, Channel};
use worldmesh::testing::Fault;
use worldmesh_social::client::Reply;
use worldmesh_social::friends::{self, Contact, Relation, Request::*};
use worldmesh_social::mail::Origin;
use worldmesh_social::{Goods, Invitation, Request, guilds, parties};

use crate::town::*;

fn contacts(town: &Town, player: usize) -> Vec<(String, Relation, bool)> {
    town.own::<Contact>(player).into_iter().map(|it| (it.name, it.relation, it.is_online)).collect()
}

fn contact(name: &str, relation: Relation, is_online: bool) -> (String, Relation, bool) {
    (name.into(), relation, is_online)
}

pub fn befriend(town: &mut Town, one: usize, other: usize) {
    town.must(one, Add(NAMES[other].into()));
    town.must(other, Add(NAMES[one].into()));
}

/// The lines that the player has heard since the last call, and the refusals of their own.
fn heard(town: &mut Town, player: usize) -> Vec<String> {
    town.run(1.0);
    let text = |event| match event {
        client::Event::Chat(line) => Some(line.text),
        client::Event::Refused { code, .. } => Some(code),
        _ => None,
    };
    town.players[player].others.drain(..).filter_map(text).collect()
}

fn whisper(town: &mut Town, from: usize, name: &str, text: &str) -> client::RequestId {
    let Player { bot, social, .. } = &mut town.players[from];
    social.whisper(town.cluster.session_mut(*bot), name, text).unwrap()
}

#[test]
fn friends_see_each_other_come_and_go_and_where_they_are() {
    let mut town = Town::new(3);
    town.must(ANN, Add("bob".into()));
    assert_eq!(
        [ANN, BOB].map(|it| contacts(&town, it)),
        [[contact("Bob", Relation::Sent, false)], [contact("Ann", Relation::Received, false)]]
    );
    assert!(
        matches!(town.must(ANN, Presence { after: None }), Reply::Friends(friends::Reply::Presence { playing: all, .. }) if all.is_empty())
    );
    town.refused(ANN, Add("Bob".into()), "conflict");
    town.must(BOB, Add("Ann".into()));
    town.run(1.0);
    assert_eq!(
        [ANN, BOB].map(|it| contacts(&town, it)),
        [[contact("Bob", Relation::Friend, true)], [contact("Ann", Relation::Friend, true)]]
    );

    let Reply::Friends(friends::Reply::Presence { playing: all, .. }) =
        town.must(ANN, Presence { after: None })
    else {
        panic!()
    };
    assert_eq!(
        all[0].place.as_ref().unwrap().position,
        town.cluster.session(town.players[BOB].bot).me().position
    );
    town.log_out(BOB);
    town.run(3.0);
    assert_eq!(contacts(&town, ANN), [contact("Bob", Relation::Friend, false)]);

    let mut town = town.restart_after(DAY);
    town.run(4.0);
    assert_eq!([ANN, BOB].map(|it| contacts(&town, it)[0].2), [true; 2]);
    town.cluster.cause(Fault::ObjectServerCrash(town.id(BOB)));
    town.must(BOB, Remove(town.id(ANN)));
    assert_eq!([ANN, BOB].map(|it| contacts(&town, it).len()), [0; 2]);
    town.finish();
}

#[test]
fn two_who_befriend_each_other_at_once_are_friends() {
    for shape in seeded_shapes() {
        let mut town = Town::of(shape, 2);
        assert_eq!(
            town.at_once([(ANN, Add("Bob".into()).into()), (BOB, Add("Ann".into()).into())]),
            ["ok"; 2]
        );
        assert_eq!([ANN, BOB].map(|it| contacts(&town, it)[0].1), [Relation::Friend; 2]);
    }
}

#[test]
fn a_whisper_goes_by_name_and_through_the_games_chat_hook() {
    let mut town = Town::new(3);
    whisper(&mut town, ANN, "BOB", "darn it");
    assert_eq!([BOB, CY].map(|it| heard(&mut town, it)), [vec!["**** it"], vec![]]);
    let id = whisper(&mut town, ANN, "Nobody", "hello");
    assert_eq!(town.answer(ANN, id).err().unwrap(), "unknown_player");
}

/// Bob does the same to Ann, who has blocked him, and to Cy, who has not.
#[test]
fn nothing_from_a_blocked_player_arrives_and_nothing_tells_them_so() {
    let mut town = Town::new(3);
    town.found(BOB, "Owls", &[]);
    befriend(&mut town, ANN, BOB);
    town.must(BOB, guilds::Request::Invite("Ann".into()));
    town.must(ANN, Block("Bob".into()));
    assert_eq!((contacts(&town, BOB), town.own::<Invitation>(ANN)), (vec![], vec![]));

    for player in [ANN, CY] {
        let name = NAMES[player];
        let requests: [Request<u64>; 5] = [
            Add(name.into()).into(),
            parties::Request::Invite(name.into()).into(),
            guilds::Request::Invite(name.into()).into(),
            letter_to(player, Goods::default()),
            letter_to(player, Goods::of_money(10)),
        ];
        for request in requests {
            town.must(BOB, request);
        }
        town.refused(BOB, Add(name.into()), "conflict");
        whisper(&mut town, BOB, name, "by name");
        let id = town.id(player);
        town.cluster.session_mut(town.players[BOB].bot).say(Channel::Whisper(id), "by id").unwrap();
    }
    assert_eq!([ANN, BOB, CY].map(|it| heard(&mut town, it).len()), [0, 0, 2]);
    assert_eq!(
        contacts(&town, BOB),
        [contact("Ann", Relation::Sent, false), contact("Cy", Relation::Sent, false)]
    );
    assert_eq!(contacts(&town, ANN), [contact("Bob", Relation::Blocked, false)]);
    assert_eq!(
        [ANN, BOB, CY].map(|it| (town.own::<Invitation>(it).len(), town.letters(it).len())),
        [(0, 0), (0, 0), (2, 2)]
    );
    town.refused(ANN, letter_to(BOB, Goods::default()), "conflict");

    for player in [ANN, CY] {
        town.log_out(player);
        whisper(&mut town, BOB, NAMES[player], "are you there?");
        assert_eq!(heard(&mut town, BOB), ["unavailable"]);
    }
    town.advance_time(29 * DAY);
    assert_eq!(town.letters(BOB).len(), 0);
    town.advance_time(2 * DAY);
    let returned = town
        .letters(BOB)
        .into_iter()
        .filter(|it| matches!(it.origin, Origin::Returned(_)) && it.goods.money == 10);
    assert_eq!((returned.count(), town.totals().0), (2, 3000));
    town.finish();
}

#[test]
fn a_block_hides_presence_both_ways_in_a_guild_and_in_a_party() {
    let mut town = Town::new(3);
    town.found(ANN, "Owls", &[BOB, CY]);
    crate::parties::form(&mut town, ANN, &[BOB, CY]);
    town.must(ANN, Block("Bob".into()));
    for (player, seen) in [(ANN, vec![ANN, CY]), (BOB, vec![BOB, CY]), (CY, vec![ANN, BOB, CY])] {
        let seen = Vec::from_iter(seen.into_iter().map(|it| town.id(it)));
        let Reply::Guilds(guilds::Reply::Roster { playing, .. }) =
            town.must(player, guilds::Request::Roster { after: None })
        else {
            panic!()
        };
        assert_eq!(Vec::from_iter(playing.iter().map(|it| it.player)), seen);
        let Reply::Parties(parties::Reply::Status(all)) =
            town.must(player, parties::Request::Status)
        else {
            panic!()
        };
        assert_eq!(
            Vec::from_iter(
                all.iter()
                    .filter(|it| it.place.is_some() || it.fields.is_some())
                    .map(|it| it.player)
            ),
            seen
        );
    }
}

#[test]
fn a_block_outlasts_whatever_the_other_does_until_it_is_lifted() {
    let mut town = Town::new(2);
    town.must(ANN, Block("Bob".into()));
    town.must(BOB, Add("Ann".into()));
    town.must(BOB, Remove(town.id(ANN)));
    town.must(BOB, Block("Ann".into()));
    town.must(BOB, Unblock(town.id(ANN)));
    town.must(BOB, Add("Ann".into()));
    assert_eq!(contacts(&town, ANN), [contact("Bob", Relation::Blocked, false)]);
    town.must(ANN, Unblock(town.id(BOB)));
    town.must(ANN, Add("Bob".into()));
    assert_eq!([ANN, BOB].map(|it| contacts(&town, it)[0].1), [Relation::Friend; 2]);
}

#[test]
fn a_blocked_sender_meets_the_same_limit_as_any_other_and_fills_no_mailbox() {
    let mut town = Town::of(shape().set("game.letters_from_one=2").set("game.mailbox_size=3"), 4);
    town.must(ANN, Block("Bob".into()));
    for addressee in [ANN, CY] {
        let letters = vec![(BOB, letter_to(addressee, Goods::default())); 3];
        assert_eq!(town.at_once(letters), ["ok", "ok", "too_many"]);
    }
    assert_eq!(oks(&town.at_once(vec![(DI, letter_to(ANN, Goods::default())); 2])), 2);
    town.refused(BOB, Find(worldmesh::EntityId(999).into()), "unknown_player");
}
