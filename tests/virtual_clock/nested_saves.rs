//! Two builds whose types have the same names, and differ only in a member of a nested struct.

use worldmesh::testing::{Shape, VirtualCluster};
use worldmesh::*;
use worldmesh_game::schema::Schema;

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
fn neither_may_join_a_cluster_of_the_other() {
    let [older, newer] =
        [Schema::by_default(&older::Build.into()), Schema::by_default(&newer::Build.into())];
    for refusal in [older.check_against(&newer), newer.check_against(&older)] {
        assert!(refusal.as_ref().is_err_and(|why| why.contains("items[].charm")), "{refusal:?}");
    }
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
