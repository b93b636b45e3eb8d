//! The examples of shared data in docs/games.md, as one game.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use worldmesh::testing::{Shape, StandIn, VirtualCluster};
use worldmesh::*;

struct Rpg;

#[derive(Default, Fields)]
struct Hero {
    #[field(owner)]
    told: String,
}

#[derive(Default, Fields)]
struct Purse {
    #[field(owner, durable)]
    gold: u64,
}

#[derive(Default, Fields)]
struct Guild {
    #[field(everyone, durable)]
    motto: String,
    #[field(durable)]
    master: EntityId,
}

#[derive(Default, Fields)]
struct Member {
    #[field(everyone)]
    player: EntityId,
    #[field(everyone)]
    renown: u32,
}

#[derive(Default, Fields)]
struct Board {
    #[field(everyone, durable)]
    relay: Relay,
}

impl RecordHooks<Rpg> for Board {
    type Command = ();
    type Message = ();
}

fn open_board(transaction: &mut Txn<'_>, [ann, bob]: [EntityId; 2], expires_ms: u64) -> Outcome {
    let (id, board) = transaction.create::<Board>()?;
    board.relay = Relay { seats: vec![Some(ann), Some(bob)], is_open: true, expires_ms };
    Ok(transaction.add_watcher(id, ann)?)
}

#[derive(Serialize, Deserialize)]
enum GuildCommand {
    Invite(String),
    Browse(Option<String>),
    SetMotto(String),
    Raid,
}

#[derive(Serialize, Deserialize)]
enum GuildMessage {
    NewWeek,
    Approved(String),
}

type Txn<'a> = Transaction<'a, Rpg>;

impl Game for Rpg {
    type Config = ();
    type Command = ();
    type Message = ();
    type Event = ();
    type Record = Purse;

    fn rules(&self, _: &()) -> Result<Rules<Self>, SettingError> {
        let crypt = Space::instance("crypt", Rect::from_units([0.0, 0.0, 50.0, 50.0]));
        let rules = Rules::new(8.0).kind(Kind::of::<Hero>()).space(crypt);
        let rules = rules.record_kind(RecordKind::of::<Guild>().pool("guilds"));
        let members = Table::of::<Member>()
            .key("player")
            .index(Index::new("player").ascending("player").unique())
            .index(Index::new("renown").descending("renown"));
        let rules = rules.table(members);
        let rules = rules.record_kind(RecordKind::of::<Board>().relay("relay"));
        let rules = rules.job(Job::post("moderate", "https://studio.example/moderate", &[]));
        Ok(rules)
    }

    fn new_player(&self, _: &mut NewPlayer<'_, Self>) -> Spawn<Self> {
        Spawn::new(Hero::default(), Point::at(5.0, 5.0))
    }
}

impl BodyHooks<Rpg> for Hero {
    fn command(&mut self, body: &mut Body<'_, Rpg>, (): ()) -> Outcome {
        let gold = body.record().map_or(0, |purse| purse.gold);
        let difficulty = body.space_parameters::<u8>().unwrap_or(1);
        let cooldown = body.time_left("spell").unwrap_or_default();
        self.told = format!("{gold} {difficulty} {cooldown:?}");
        Ok(())
    }
}

impl RecordHooks<Rpg> for Purse {
    type Command = ();
    type Message = ();

    fn command(&mut self, transaction: &mut Txn<'_>, (): ()) -> Outcome {
        self.gold += 5;
        let founder = transaction.id();
        let (id, guild) = transaction.create::<Guild>()?;
        guild.master = founder;
        transaction.put(id, Member { player: founder, renown: 0 })?;
        transaction.add_watcher(id, founder)?;
        let mondays = Due::every("0 4 * * MON", "Europe/Berlin");
        transaction.set_timer::<Guild>(id, "week", mondays, GuildMessage::NewWeek)?;
        open_board(transaction, [founder, id], u64::MAX)
    }
}

fn invite(transaction: &mut Txn<'_>, name: &str) -> Outcome {
    let guild = transaction.id();
    let player = transaction.find_player(name)?.ok_or("no one has that name")?;
    if transaction.players(&[player])?[0].place.is_none() {
        return Err("they are not playing now".into());
    }
    transaction.put(guild, Member { player, renown: 0 })?;
    transaction.add_watcher(guild, player)?;
    Ok(())
}

fn browse(transaction: &mut Txn<'_>, caller: EntityId, cursor: Option<String>) -> Outcome {
    let guild = transaction.id();
    let best = Query::index("renown");
    let page = transaction.query::<Member>(&best.clone().after(cursor.as_deref()).limit(20))?;
    let rank = transaction.rank::<Member>(&best, guild, caller)?;
    let players = Vec::from_iter(page.rows.iter().map(|(_guild, member)| member.player));
    transaction.reply((players, page.next, rank))?;
    Ok(())
}

fn raid(transaction: &mut Txn<'_>, player: EntityId) -> Outcome {
    transaction.add_to_channel(player, "raid")?;
    transaction.travel(Journey::to("crypt", Point::at(5.0, 5.0)).parameters(3u8))?;
    Ok(())
}

impl RecordHooks<Rpg> for Guild {
    type Command = GuildCommand;
    type Message = GuildMessage;

    fn command(&mut self, transaction: &mut Txn<'_>, command: GuildCommand) -> Outcome {
        if transaction.caller() != Some(self.master) {
            return Err("only the guild's master may".into());
        }
        match command {
            GuildCommand::Invite(name) => invite(transaction, &name),
            GuildCommand::Browse(cursor) => browse(transaction, self.master, cursor),
            GuildCommand::SetMotto(motto) => Ok(transaction.start_job("moderate", motto)?),
            GuildCommand::Raid => raid(transaction, self.master),
        }
    }

    fn message(&mut self, _: &mut Txn<'_>, _: EntityId, message: GuildMessage) -> Outcome {
        match message {
            GuildMessage::NewWeek => self.motto.clear(),
            GuildMessage::Approved(motto) => self.motto = motto,
        }
        Ok(())
    }
}

#[test]
fn the_examples_work_together() -> Result<(), Box<dyn std::error::Error>> {
    let mut cluster = VirtualCluster::new(Rpg, Shape::default())?;
    let [ann, bob] = ["Ann", "Bob"].map(|name| cluster.join_named(name));
    cluster.stand_in(StandIn::new("moderate", |motto, _key| Ok(GuildMessage::Approved(motto))));
    cluster.session_mut(ann).request(&())?;
    cluster.run_for(Duration::from_secs(1));
    let guild = cluster.session(ann).all_watched().find(|(_, it)| it.kind() == Guild::NAME);
    let (guild, _) = guild.ok_or("no guild")?;
    let session = cluster.session_mut(ann);
    session.request_to(guild, &GuildCommand::SetMotto("Onward".into()))?;
    for command in
        [GuildCommand::Invite("bob".into()), GuildCommand::Browse(None), GuildCommand::Raid]
    {
        session.request_to(guild, &command)?;
    }
    cluster.run_for(Duration::from_secs(3));
    cluster.session_mut(ann).command(&())?;
    cluster.run_for(Duration::from_secs(1));
    assert_eq!(cluster.session(ann).field(cluster.player(ann), "told"), Some("5 3 0ns".to_owned()));
    let watched = cluster.session(bob).watched(guild).ok_or("no watch")?;
    assert_eq!(
        (watched.fields::<Guild>().unwrap().motto.as_str(), watched.rows::<Member>().count()),
        ("Onward", 2)
    );

    cluster.advance_time(Duration::from_secs(7 * 24 * 3600));
    assert_eq!(cluster.session(bob).watched(guild).unwrap().field("motto"), Some(String::new()));
    assert_eq!(cluster.finish().violations, [""; 0]);
    Ok(())
}

#[test]
fn each_example_on_the_page_is_compiled_here() {
    let words = |code: &str| Vec::from_iter(code.split_whitespace()).join(" ");
    let compiled = words(include_str!("manual.rs"));
    let (_, page) = include_str!("../../../docs/games.md").split_once("## Shared data").unwrap();
    let (section, _) = page.split_once("## Spaces").unwrap();
    let blocks = Vec::from_iter(
        section.split("```rust\n").skip(1).filter_map(|block| Some(block.split_once("```")?.0)),
    );
    assert_eq!(blocks.len() * 2, section.matches("```").count());
    for part in blocks.iter().flat_map(|block| block.split("\n\n")) {
        assert!(compiled.contains(&words(part)), "{part}");
    }
}
