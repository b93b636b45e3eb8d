//! What the game decides: settings, hooks, scripts, and which services it has.

use worldmesh::{Fields, Game};
use worldmesh_social::client::Reply;
use worldmesh_social::friends::Contact;
use worldmesh_social::{Goods, Request, friends, guilds, market, parties};
use worldmesh_testkit::Simulation;

use crate::town::*;

const SCRIPT: &str = r#"
local function service(name) return world:record_id(name, "main") end

local market = extend("market")
function market:command(transaction, request)
    if request.Sell and request.Sell.price == 13 then refuse("that is unlucky", "unlucky") end
    if request.Sell then transaction:open(transaction:caller()).gold -= 7 end
end

local record = extend("record")
function record:command(transaction, other)
    local me = transaction:id()
    local function act(name, request) transaction:send(service(name), { Act = { player = me, request = request } }) end
    act("friends", { Add = { Name = other } })
    act("parties", { Invite = { Name = other } })
    act("guilds", { Found = "Moons" })
    act("market", { Sell = { item = 1, price = 5 } })
    transaction:send(service("mail"), { Send = { to = { Id = me }, letter = { subject = "Well done", goods = { money = 9 } } } })
    transaction:send(service("leaderboards"), { Submit = { board = "sum", player = me, score = 3 } })
    return true
end
"#;

#[test]
fn a_script_uses_each_service_and_refuses_or_prices_a_request() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("social.luau"), SCRIPT).unwrap();
    let mut town = Town::of(shape().set(&format!("game.scripts={}", folder.path().display())), 2);
    town.grant(ANN, 0, vec![thing(1, "Sword"), thing(2, "Hat")]);
    town.refused(ANN, sale(2, Some(13), None), "unlucky");
    town.must(ANN, sale(2, Some(14), None));
    assert_eq!(town.bag(ANN).money, GOLD - 7);

    town.cluster.session_mut(town.players[ANN].bot).request(&"Bob").unwrap();
    town.run(3.0);
    assert_eq!(
        (town.own::<Contact>(BOB).len(), town.own::<worldmesh_social::Invitation>(BOB).len()),
        (1, 1)
    );
    assert_eq!(town.guild(ANN).unwrap().name, "Moons");
    assert_eq!(
        (town.own::<market::Listing<Thing>>(ANN).len(), town.letters(ANN)[0].goods.money),
        (2, 9)
    );
    assert_eq!(
        town.stored(worldmesh_social::leaderboards::Score::NAME, town.id(ANN))[0].get("score"),
        Some(3)
    );
    town.finish();
}

#[test]
fn the_game_refuses_or_prices_a_request() {
    let mut town = Town::of(shape().set("game.postage=600"), 2);
    town.refused(ANN, guilds::Request::Found("Admins".into()), "reserved");
    town.must(ANN, letter_to(BOB, Goods::default()));
    town.refused(ANN, letter_to(BOB, Goods::default()), "poor");
    assert_eq!((town.bag(ANN).money, town.totals().0), (400, 2000));
}

#[test]
fn each_player_has_a_rate_for_each_service() {
    let mut town = Town::of(shape().set("game.requests_per_minute=6"), 2);
    let search = Request::from(market::Request::Search(Default::default()));
    let codes = town.at_once(vec![(ANN, search.clone()); 40]);
    assert_eq!((oks(&codes), codes[39].as_str()), (30, "too_frequent"));
    town.must(BOB, search.clone());
    town.must(ANN, friends::Request::Presence { after: None });
    town.run(10.0);
    assert_eq!(oks(&town.at_once(vec![(ANN, search); 5])), 1);
}

#[test]
fn the_other_services_work_without_friends() {
    let mut town = Town::of(shape().set("game.has_friends=false"), 2);
    town.refused(ANN, friends::Request::Presence { after: None }, "refused");
    town.must(ANN, letter_to(BOB, Goods::of_money(1)));
    crate::parties::form(&mut town, ANN, &[BOB]);
    assert!(
        matches!(town.must(BOB, parties::Request::Status), Reply::Parties(parties::Reply::Status(all)) if all.iter().all(|it| it.place.is_some()))
    );
}

#[test]
fn settings_that_cannot_work_are_refused_at_the_start() {
    for (setting, cause) in [
        ("game.party_size=41", "`party_size` at 41"),
        ("game.fee_per_mille=1001", "fee_per_mille"),
        ("game.requests_per_minute=0", "requests_per_minute"),
        ("game.season=at dawn", "the board `best`"),
    ] {
        let error = Simulation::new(Realm, shape().set(setting)).err().unwrap().to_string();
        assert!(error.contains(cause), "{error}");
    }
    assert!(Realm.rules(&Config::default()).is_ok());
}
