//! Two builds whose types have the same names, and differ only in a member of a nested struct.

use std::time::Duration;

use worldmesh::testing::{Shape, VirtualCluster};
use worldmesh::*;

const PLAYER: EntityId = EntityId(1);

macro_rules! build {
    ($name:ident { $($member:ident = $value:expr),* }) => {
        mod $name {
            use super::*;

            #[derive(Debug, Clone, PartialEq, serde::Serialize, serde::Deserialize)]
            pub struct Item {
                pub serial: u32,
                pub wear: u32,
                $(#[serde(default)] pub $member: u32,)*
            }

            /// Each login loses the oldest item, wears the others, and adds one.
            fn play(items: &mut Vec<Item>) {
                let next = items.last().map_or(0, |item| item.serial + 1);
                items.drain(..items.len().min(1));
                for item in items.iter_mut() { item.wear += 1;
}
                let serials = if next == 0 { 0..4 } else { next..next + 1 };
                items.extend(serials.map(|serial| Item { serial, wear: 0, $($member: $value + serial,)* }));
            }

            #[derive(Default, Fields)]
            pub struct Bag {
                #[field(durable)]
                pub items: Vec<Item>,
            }

            impl BodyHooks<Build> for Bag {
                fn spawn(&mut self, _: &mut Body<'_, Build>) -> Outcome {
                    play(&mut self.items);
                    Ok(())
                }
            }

            impl RecordHooks<Build> for Bag {
                type Command = ();
                type Message = ();

                fn login(&mut self, _: &mut Transaction<'_, Build>) -> Outcome {
                    play(&mut self.items);
                    Ok(())
                }
            }

            pub struct Build;

            impl Game for Build {
                type Config = ();
                type Command = ();
                type Message = ();
                type Event = ();
                type Record = Bag;

                fn rules(&self, _: &()) -> Result<Rules<Self>, SettingError> {
                    Ok(Rules::new(8.0).kind(Kind::of::<Bag>()))
                }

                fn new_player(&self, _: &mut NewPlayer<'_, Self>) -> Spawn<Self> {
                    Spawn::new(Bag::default(), Point::at(5.0, 5.0))
                }
            }
        }
    };
}
build!(older {});
build!(newer { charm = 100 });

#[test]
fn a_member_stays_with_its_item_while_the_builds_are_rolled_in_and_back() {
    let cluster = VirtualCluster::new(older::Build, Shape::default().nodes(2)).unwrap();
    let mut cluster = cluster.roll(newer::Build).unwrap();
    let ann = cluster.join();
    let mut cluster = cluster.roll(older::Build).unwrap();
    cluster.disconnect(ann);
    cluster.run_for(Duration::from_secs(1));
    let ann = cluster.rejoin(ann);
    let mut cluster = cluster.roll(newer::Build).unwrap();

    let item = |(serial, wear, charm)| newer::Item { serial, wear, charm };
    let expected = [(1, 1, 101), (2, 1, 102), (3, 1, 103), (4, 0, 0)].map(item);
    assert!(cluster.is_connected(ann));
    assert_eq!(cluster.body::<newer::Bag>(PLAYER).unwrap().fields.items, expected);
    assert_eq!(
        cluster.books().record(PLAYER).unwrap().unwrap().get::<Vec<newer::Item>>("items").unwrap()
            [..3],
        expected[..3]
    );
}

#[test]
fn a_member_stays_with_its_item_while_a_build_that_lacks_it_changes_the_list() {
    let mut cluster = VirtualCluster::new(newer::Build, Shape::default().nodes(1)).unwrap();
    cluster.join();
    let mut cluster = cluster.restart(older::Build).unwrap();
    cluster.join();
    let mut cluster = cluster.restart(newer::Build).unwrap();
    cluster.join();

    let item = |(serial, wear, charm)| newer::Item { serial, wear, charm };
    let expected = [(2, 2, 102), (3, 2, 103), (4, 1, 0), (5, 0, 105)].map(item);
    assert_eq!(cluster.body::<newer::Bag>(PLAYER).unwrap().fields.items, expected);
    assert_eq!(cluster.books().record(PLAYER).unwrap().unwrap().get("items"), Some(expected));
}
