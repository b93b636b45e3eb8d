//! The examples in docs/social.md.

use std::time::Duration;

use worldmesh::testing::{MessageState, Shape, VirtualCluster};
use worldmesh::*;
use worldmesh_social::client::Social;
use worldmesh_social::leaderboards::{Board, Keep, Score};
use worldmesh_social::mail::{GameLetter, Letter};
use worldmesh_social::{
    Goods, Inventory, Label, Services, Settings, SocialGame, leaderboards, mail,
};

const PAGE: &str = include_str!("../../../../docs/social.md");

struct Rpg;

#[derive(Default, Fields)]
struct Hero {}

#[derive(Default, Fields)]
struct Bag {
    #[field(owner, durable)]
    gold: u64,
    #[field(owner, durable)]
    slots: [Option<String>; 4],
}

impl BodyHooks<Rpg> for Hero {}

impl Game for Rpg {
    type Config = ();
    type Command = ();
    type Message = ();
    type Event = ();
    type Record = Bag;

    fn rules(&self, config: &()) -> Result<Rules<Self>, SettingError> {
        let services =
            Services::new(config).friends().parties().guilds().mail().market().leaderboards();
        services.pool("social").add_to(Rules::new(8.0).kind(Kind::of::<Hero>()))
    }

    fn new_player(&self, _: &mut NewPlayer<'_, Self>) -> Spawn<Self> {
        Spawn::new(Hero {}, Point::at(5.0, 5.0))
    }
}

impl Inventory for Bag {
    type Item = String;
    /// How a client points at an item: here by its place in the bag.
    type Choice = usize;

    fn take_money(&mut self, amount: u64) -> Outcome {
        self.gold = self.gold.checked_sub(amount).ok_or("not enough gold")?;
        Ok(())
    }

    fn give_money(&mut self, amount: u64) -> Outcome {
        self.gold = self.gold.checked_add(amount).ok_or("too much gold")?;
        Ok(())
    }

    fn take_item(&mut self, &slot: &usize) -> Result<String, Abort> {
        Ok(self.slots.get_mut(slot).and_then(Option::take).ok_or("that slot is empty")?)
    }

    fn give_item(&mut self, item: String) -> Outcome {
        *self.slots.iter_mut().find(|slot| slot.is_none()).ok_or("the bag is full")? = Some(item);
        Ok(())
    }

    fn label(item: &String) -> Label {
        Label { category: "wares".into(), name: item.clone() }
    }
}

impl SocialGame for Rpg {
    type PartyFields = ();

    fn settings(_: &()) -> Settings {
        Settings { boards: vec![Board::new("slayers", Keep::Sum)], ..Settings::default() }
    }
}

impl RecordHooks<Rpg> for Bag {
    type Command = ();
    type Message = ();

    fn message(&mut self, transaction: &mut Transaction<'_, Rpg>, _: EntityId, (): ()) -> Outcome {
        let player = transaction.id();
        leaderboards::submit(transaction, "slayers", player, 1)?;
        let goods = Goods::of_item("Sword".into());
        mail::send(
            transaction,
            player,
            GameLetter { subject: "Well done".into(), text: String::new(), goods },
        )?;
        Ok(())
    }
}

fn blocks(language: &str) -> Vec<&'static str> {
    PAGE.split(&format!("```{language}\n"))
        .skip(1)
        .map(|block| block.split_once("```").unwrap().0)
        .collect()
}

#[test]
fn each_rust_example_is_compiled_here() {
    let signs = |code: &str| code.replace(|it: char| it.is_whitespace() || it == ',', "");
    let compiled = signs(include_str!("manual.rs"));
    assert_eq!(blocks("rust").len(), 3);
    for part in blocks("rust").iter().flat_map(|block| block.split("\n\n")) {
        assert!(compiled.contains(signs(part).trim_end_matches('}')), "{part}");
    }
}

#[test]
fn the_examples_work_together() {
    let scripts = tempfile::tempdir().unwrap();
    std::fs::write(scripts.path().join("manual.luau"), blocks("lua")[0]).unwrap();
    let shape = Shape::default().set(&format!("game.scripts={}", scripts.path().display()));
    let mut cluster = VirtualCluster::new(Rpg, shape).unwrap();
    let ann = cluster.join_named("Ann");
    let player = cluster.player(ann);
    cluster.session_mut(ann).request(&"Owls").unwrap();
    assert_eq!(cluster.send_to_record(player, "quest", &()), MessageState::Read);
    let posted = blocks("sh")[0].split('\'').nth(1).unwrap();
    let posted: serde_json::Value = serde_json::from_str(posted).unwrap();
    let message = serde_json::from_value(posted["message"].clone()).unwrap();
    assert_eq!(
        cluster.send_to::<mail::Mail>(EntityId::named_in("mail", "main"), "ticket-17", &message),
        MessageState::Read
    );
    cluster.run_for(Duration::from_secs(1));

    let mut social = Social::<Rpg>::default();
    for letter in social.own::<Letter<String>>(cluster.session(ann)) {
        social.ask(cluster.session_mut(ann), mail::Request::Collect(letter.id)).unwrap();
    }
    cluster.run_for(Duration::from_secs(2));
    let bag: Bag = cluster.session(ann).record().unwrap();
    assert_eq!((bag.gold, bag.slots[0].as_deref()), (50, Some("Sword")));
    assert_eq!(cluster.books().rows(Score::NAME, player).unwrap()[0].get("score"), Some(4));
    assert!(
        cluster
            .session(ann)
            .all_watched()
            .any(|(_, it)| it.field("name") == Some("Owls".to_owned()))
    );
    assert_eq!(cluster.finish().violations, [""; 0]);
}
