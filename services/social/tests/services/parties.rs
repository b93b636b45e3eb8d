//! Parties.

use worldmesh::EntityId;
use worldmesh::client::SpaceId;
use worldmesh::testing::Fault;
use worldmesh_social::Invitation;
use worldmesh_social::client::{Event, Reply};
use worldmesh_social::parties::{self, Party, Request::*};

use crate::town::*;

fn invite(town: &mut Town, leader: usize, guest: usize) -> EntityId {
    town.must(leader, Invite(NAMES[guest].into()));
    town.own::<Invitation>(guest)
        .into_iter()
        .find(|it| it.from.id == town.id(leader))
        .unwrap()
        .group
}

pub fn form(town: &mut Town, leader: usize, members: &[usize]) {
    for &member in members {
        let party = invite(town, leader, member);
        town.must(member, Accept(party));
    }
}

/// The leader and the members, as that player's client has them.
fn party(town: &Town, player: usize) -> Option<(usize, Vec<usize>)> {
    let Player { bot, social, .. } = &town.players[player];
    let party: Party = social.party(town.cluster.session(*bot))?.fields()?;
    let number = |id| (0..town.players.len()).find(|&player| town.id(player) == id).unwrap();
    Some((number(party.leader), party.members.iter().map(|member| number(member.id)).collect()))
}

#[test]
fn only_the_leader_invites_kicks_and_takes_the_party_on_a_journey() {
    let mut town = Town::new(4);
    form(&mut town, ANN, &[BOB, CY]);
    for request in
        [Invite("Di".into()), Kick(town.id(CY)), HandOver(town.id(BOB)), Travel(CAVE.into())]
    {
        town.refused(BOB, request, "forbidden");
    }
    town.refused(ANN, HandOver(town.id(DI)), "not_found");
    town.refused(DI, Status, "not_found");
    town.must(ANN, HandOver(town.id(BOB)));
    town.must(BOB, Kick(town.id(CY)));
    assert_eq!([ANN, CY].map(|it| party(&town, it)), [Some((BOB, vec![ANN, BOB])), None]);

    town.must(BOB, Travel(CAVE.into()));
    town.run(3.0);
    let spaces = [ANN, BOB, CY].map(|it| town.cluster.session(town.players[it].bot).me().space);
    assert!(spaces[0] == spaces[1] && spaces[1] != SpaceId::WORLD && spaces[2] == SpaceId::WORLD);
    let Reply::Parties(parties::Reply::Status(all)) = town.must(ANN, Status) else { panic!() };
    assert_eq!(
        (all[1].place.as_ref().unwrap().space.as_str(), &all[1].fields),
        (CAVE, &Some(Vitals { health: 77 }))
    );
    town.finish();
}

#[test]
fn a_partys_chat_reaches_its_members_alone() {
    let mut town = Town::new(3);
    form(&mut town, ANN, &[BOB]);
    town.cluster.session_mut(town.players[CY].bot).join_channel(parties::CHANNEL).unwrap();
    for (player, text) in [(ANN, "darn"), (CY, "let me in"), (BOB, "hush")] {
        let Player { bot, social, .. } = &town.players[player];
        social.say_to_party(town.cluster.session_mut(*bot), text).unwrap();
        town.run(1.0);
    }
    let lines = |player: usize| {
        let line = |event: &Event<Realm>| {
            if let Event::PartyLine(line) = event {
                Some(format!("{}: {}", line.from.name, line.text))
            } else {
                None
            }
        };
        Vec::from_iter(town.players[player].events.iter().filter_map(line))
    };
    assert_eq!([BOB, CY].map(lines), [vec!["Ann: ****", "Bob: hush"], vec![]]);
    assert!(
        !town.players[CY]
            .others
            .iter()
            .any(|event| matches!(event, worldmesh::client::Event::Chat(_)))
    );
    let (ann, bob) = (town.id(ANN), town.id(BOB));
    let line = |from, text: &str| (from, "#social_party".to_string(), text.to_string());
    let reported = town.cluster.report_player(town.players[BOB].bot, ann);
    assert_eq!(reported, [line(ann, "****"), line(bob, "hush")]);
}

#[test]
fn when_the_leader_and_others_leave_at_once_a_member_leads() {
    for shape in seeded_shapes() {
        let mut town = Town::of(shape, 5);
        form(&mut town, ANN, &[BOB, CY, DI, 4]);
        let heir = town.id(CY);
        let codes = town.at_once([
            (ANN, HandOver(heir).into()),
            (ANN, Leave.into()),
            (BOB, Leave.into()),
            (CY, Leave.into()),
        ]);
        assert_eq!(codes[1..], ["ok"; 3]);
        assert_eq!([DI, 4].map(|it| party(&town, it)), [(); 2].map(|()| Some((DI, vec![DI, 4]))));
    }
}

#[test]
fn a_leader_who_resumes_still_leads_and_one_who_stays_away_does_not() {
    let mut town = Town::new(3);
    form(&mut town, ANN, &[BOB, CY]);
    town.cluster.cause(Fault::LostConnection(town.players[ANN].bot));
    town.cluster.cause(Fault::GatewayCrash(town.players[ANN].bot));
    for _ in 0..7 {
        town.advance_time(seconds(60.0));
    }
    assert_eq!(
        [ANN, BOB].map(|it| party(&town, it)),
        [(); 2].map(|()| Some((ANN, vec![ANN, BOB, CY])))
    );

    town.log_out(ANN);
    town.log_out(BOB);
    for _ in 0..2 {
        town.advance_time(seconds(60.0));
    }
    assert_eq!(party(&town, CY), Some((CY, vec![ANN, BOB, CY])));
    town.log_in(BOB);
    town.advance_time(seconds(300.0));
    assert_eq!(party(&town, BOB), Some((CY, vec![BOB, CY])));
    town.finish();
}

#[test]
fn of_those_who_accept_at_once_just_as_many_join_as_there_are_seats() {
    for (seats, shape) in (1..=2).cycle().zip(seeded_shapes()) {
        let mut town = Town::of(shape.set(&format!("game.party_size={}", 1 + seats)), 4);
        let ids = [BOB, CY, DI].map(|guest| (guest, Accept(invite(&mut town, ANN, guest)).into()));
        let codes = town.at_once(ids);
        assert!(codes.iter().all(|code| code == "ok" || code == "too_many"), "{codes:?}");
        assert_eq!((oks(&codes), party(&town, ANN).unwrap().1.len()), (seats, 1 + seats));
    }
}

#[test]
fn two_who_have_invited_each_other_end_in_one_party_and_an_invitation_runs_out() {
    for shape in seeded_shapes() {
        let mut town = Town::of(shape, 3);
        let accepts = [(ANN, BOB), (BOB, ANN)]
            .map(|(host, guest)| (guest, Accept(invite(&mut town, host, guest)).into()));
        assert_eq!(oks(&town.at_once(accepts)), 1);
        let (leader, members) = party(&town, ANN).unwrap();
        assert_eq!((members.len(), party(&town, BOB)), (2, Some((leader, members))));

        let id = invite(&mut town, leader, CY);
        town.advance_time(seconds(121.0));
        assert_eq!(town.own::<Invitation>(CY), []);
        town.refused(CY, Accept(id), "not_found");
    }
}
