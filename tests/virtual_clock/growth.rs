//! Clients and gateways of different ages, and builds of a game whose declarations differ.

use worldmesh::client::{Event, TypeForm, WorldInfo};
use worldmesh::testing::Shape;
use worldmesh::*;
use worldmesh_gateway::Effect;
use worldmesh_protocol::wire::{get_bytes, get_part, put_bytes, put_part, put_uint};
use worldmesh_protocol::{Alias, Change, Notice, Update};
use worldmesh_testkit::Simulation;

use crate::lab::*;

const NEW: &[u8] = b"\xff\xfe new";

/// Those parts, each with a tail if `takes_tail`, and an unknown part after each.
fn grown(mut parts: &[u8], takes_tail: impl Fn(u8) -> bool) -> Vec<u8> {
    let mut out = Vec::new();
    while let Some((tag, content)) = get_part(&mut parts).expect("the gateway's own bytes decode") {
        let tail = if takes_tail(tag) { NEW } else { &[] };
        put_part(&mut out, tag, |out| out.extend([content, tail].concat()));
        put_part(&mut out, 200, |out| out.extend(NEW));
    }
    out
}

/// As a later gateway might send it: with a new message, new changes, a new kind, a new field and longer tails.
fn from_the_future(message: &[u8]) -> Vec<u8> {
    let Ok(Some(Notice::Changes(mut changes))) = Notice::decode(message) else {
        return grown(message, |_| true);
    };
    let mut strangers = Vec::new();
    for change in &mut changes.changes {
        if let Change::Enter { update, fields, .. } = change {
            fields.push(250);
            put_bytes(fields, NEW);
            let update = Update { alias: Alias(update.alias.0 + 9000), ..*update };
            let kind = client::KindId(900);
            strangers.push(Change::Enter {
                id: EntityId(777),
                kind,
                update,
                fields: fields.clone(),
            });
            strangers.push(Change::Fields(update.alias, fields.clone()));
        }
    }
    changes.changes.extend(strangers);
    let mut content = Vec::new();
    changes.put(&mut content);
    let mut rest = content.as_slice();
    let head = get_bytes(&mut rest).expect("it has a head");
    let mut out = Vec::new();
    put_part(&mut out, 2, |out| {
        put_bytes(out, &[head, NEW].concat());
        out.extend(grown(rest, |_| true));
    });
    grown(&out, |_| false)
}

#[test]
fn a_client_plays_on_with_right_views_under_a_gateway_that_sends_what_it_does_not_know() {
    let mut cluster = start(fixed().set("gateway.bytes_per_second=0"));
    cluster.tamper_downstream(|_, effects| match &mut effects[..] {
        [Effect::Stream(bytes)] => *bytes = from_the_future(bytes),
        // Updates run to the end of their part, and grow by their extras.
        [Effect::Datagram(bytes)] => *bytes = grown(bytes, |tag| tag != 5).into(),
        _ => {}
    });
    let [ann, bob] = [990.0, 995.0].map(|x| cluster.join_at(at(x, 500.0)));
    cluster.make(bob, |hero, _| {
        hero.title = "Sir".into();
        Ok(())
    });
    assert!(cluster.walk_to(bob, at(1020.0, 510.0)));
    assert_eq!(cluster.ask(ann, mint(3)), Ok(()));

    let (session, id) = (cluster.session(ann), cluster.player(bob));
    assert_eq!(Vec::from_iter(session.entities().map(|it| it.id)), [id]);
    assert!(session.entity(id).unwrap().position.distance_to(at(1020.0, 510.0)) < 0.1);
    assert_eq!(session.fields::<Hero>(id).unwrap().title, "Sir");
    assert_eq!(session.record_field("coins"), Some(3));
    cluster.assert_clean();
}

#[test]
fn a_gateway_skips_what_a_later_client_sends() {
    let mut cluster = start(fixed());
    let ann = cluster.join_at(at(500.0, 500.0));
    let mut datagram = Vec::new();
    put_part(&mut datagram, 2, |out| {
        put_uint(out, u64::from(cluster.session(ann).me().last_input()) + 1);
        put_part(out, 99, |out| out.extend(NEW));
        put_part(out, 1, |out| out.extend([&[0, 0, 127, 0, 0, 0], NEW].concat()));
    });
    cluster.send_raw(ann, grown(&datagram, |_| false), true);
    cluster.send_raw(ann, vec![3, 0, 99, 1, 2], false);
    cluster.send_raw(ann, [&[9, 0, 5, 0, 0, 2, b'h', b'i'], &NEW[..3]].concat(), false);
    cluster.run_for(seconds(1.0));
    assert_eq!(cluster.hero(ann).position.x, at(500.0, 500.0).x + 102);
    assert!(
        cluster
            .take_events(ann)
            .iter()
            .any(|it| matches!(it, Event::Chat(line) if line.text == "hi"))
    );
}

mod first {
    #[derive(Default, worldmesh::Fields)]
    pub struct Walker {
        #[field(everyone)]
        pub name: String,
        #[field(everyone)]
        pub hat: u8,
    }
}

mod second {
    use serde::{Deserialize, Serialize};

    #[derive(Default, worldmesh::Fields)]
    pub struct Walker {
        #[field(everyone)]
        pub pack: Vec<Thing>,
        #[field(everyone)]
        pub name: String,
    }

    #[derive(Clone, PartialEq, Serialize, Deserialize)]
    pub enum Thing {
        Nothing,
        Coins(u32),
        Bag { owner: Option<worldmesh::EntityId>, holds: Vec<Thing> },
        Odd(serde_json::Value),
    }
}

#[derive(Default, Fields)]
struct Ant {}

/// One of two builds of a game.
struct Build(bool);

impl BodyHooks<Build> for first::Walker {}
impl BodyHooks<Build> for Ant {}
impl BodyHooks<Build> for second::Walker {
    fn spawn(&mut self, _: &mut Body<'_, Build>) -> Outcome {
        self.name = "Ann".into();
        Ok(())
    }

    fn command(&mut self, body: &mut Body<'_, Build>, _: (bool, Vec2)) -> Outcome {
        Ok(body.travel(Journey::to("cave", at(10.0, 10.0)))?)
    }
}

impl Game for Build {
    type Config = ();
    type Command = (bool, Vec2);
    type Message = ();
    type Event = ();
    type Record = ();

    fn rules(&self, _: &()) -> Result<Rules<Self>, SettingError> {
        let zone = |name| Space::zone(name, Rect::from_units([0.0, 0.0, 50.0, 50.0]));
        let rules = Rules::new(8.0);
        Ok(if self.0 {
            rules.kind(Kind::of::<first::Walker>()).space(zone("inn")).space(zone("cave"))
        } else {
            let rules = rules.kind(Kind::of::<Ant>()).kind(Kind::of::<second::Walker>());
            rules.space(zone("fair")).space(zone("cave")).replies::<i16>()
        })
    }

    fn new_player(&self, _: &mut NewPlayer<'_, Self>) -> Spawn<Self> {
        if self.0 {
            Spawn::new(first::Walker::default(), at(100.0, 100.0))
        } else {
            Spawn::new(second::Walker::default(), at(100.0, 100.0))
        }
    }
}

#[test]
fn kinds_fields_and_spaces_keep_their_numbers_in_another_build() {
    let mut cluster = Simulation::new(Build(true), Shape::default()).unwrap();
    cluster.join();
    let mut cluster = cluster.restart(Build(false)).unwrap();
    let [ann, bob] = [(); 2].map(|()| cluster.join());
    let world = cluster.session(ann).world();
    assert_eq!(Vec::from_iter(world.kinds.iter().map(|it| &it.name)), ["walker", "ant"]);
    assert_eq!(
        Vec::from_iter(world.spaces.iter().map(|it| &it.name)),
        ["world", "", "cave", "fair"]
    );
    let fields = world.kinds[0].fields.iter().map(|it| (it.name.as_str(), it.index));
    assert_eq!(Vec::from_iter(fields), [("pack", 2), ("name", 0)]);
    for id in [cluster.player(ann), cluster.player(bob)] {
        assert_eq!(cluster.session(ann).fields::<second::Walker>(id).unwrap().name, "Ann");
    }

    cluster.session_mut(ann).command(&(true, Vec2::ZERO)).unwrap();
    cluster.run_for(seconds(2.0));
    assert_eq!(cluster.session(ann).me().space, client::SpaceId(2));
}

/// As a generator of bindings would write it.
fn spell(world: &WorldInfo, index: usize, is_whole: bool) -> String {
    let info = &world.types[index];
    let part = |index| spell(world, index, false);
    let join = |parts: Vec<String>| parts.join(", ");
    match &info.form {
        _ if !is_whole && !info.name.is_empty() => info.name.clone(),
        TypeForm::Option(inner) => format!("{}?", part(*inner)),
        TypeForm::List(item) => format!("[{}]", part(*item)),
        TypeForm::Tuple(items) => format!("({})", join(items.iter().copied().map(part).collect())),
        TypeForm::Struct(all) => {
            join(all.iter().map(|it| format!("{}: {}", it.name, part(it.type_index))).collect())
        }
        TypeForm::Enum(all) => join(Vec::from_iter(all.iter().map(|it| match it.type_index {
            Some(data) => format!("{}({})", it.name, part(data)),
            None => it.name.clone(),
        }))),
        plain => format!("{plain:?}"),
    }
}

#[test]
fn a_client_is_told_the_structure_of_every_field_and_message() {
    let mut cluster = Simulation::new(Build(false), Shape::default()).unwrap();
    let ann = cluster.join();
    let world = cluster.session(ann).world();
    let named =
        |name| spell(world, world.types.iter().position(|it| it.name == name).unwrap(), true);
    assert_eq!(spell(world, world.kinds[1].fields[0].type_index, true), "[Thing]");
    assert_eq!(
        named("Thing"),
        "Nothing, Coins(Unsigned(32)), Bag(owner: EntityId?, holds: [Thing]), Odd(Opaque)"
    );
    assert_eq!([named("EntityId"), named("Vec2")], ["Unsigned(64)", "(Float(32), Float(32))"]);
    let client::MessageTypes { command, request, reply, .. } = world.messages;
    let messages = [command, request, reply].map(|index| spell(world, index, true));
    assert_eq!(messages, ["(Bool, Vec2)", "Nil", "Signed(16)"]);
}
