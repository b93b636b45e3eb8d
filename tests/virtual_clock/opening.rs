//! Hooks that name the records that they will open.

use std::cell::Cell;
use std::time::Duration;

use worldmesh::testing::Shape;
use worldmesh::*;
use worldmesh_testkit::Simulation;

thread_local! {
    static RUNS: Cell<u32> = const { Cell::new(0) };
}

struct Bank;

#[derive(Default, Fields)]
struct Customer {}

impl BodyHooks<Bank> for Customer {}

#[derive(Default, Fields)]
struct Account {
    #[field(durable)]
    coins: u32,
    /// How often hooks had run by the last commit.
    #[field(durable)]
    runs: u32,
}

/// The records that it names, and those that it pays.
type Payment = (Vec<EntityId>, Vec<EntityId>);

impl RecordHooks<Bank> for Account {
    type Command = Payment;
    type Message = Payment;

    fn command_opens(&self, (named, _): &Payment) -> Vec<EntityId> {
        named.clone()
    }

    fn command(&mut self, transaction: &mut Transaction<'_, Bank>, (_, paid): Payment) -> Outcome {
        RUNS.set(RUNS.get() + 1);
        self.runs = RUNS.get();
        for payee in paid {
            transaction.open(payee)?.coins += 1;
        }
        Ok(())
    }

    fn message_opens(&self, _: EntityId, payment: &Payment) -> Vec<EntityId> {
        self.command_opens(payment)
    }

    fn message(
        &mut self,
        transaction: &mut Transaction<'_, Bank>,
        _: EntityId,
        payment: Payment,
    ) -> Outcome {
        self.command(transaction, payment)
    }

    fn logout(&mut self, transaction: &mut Transaction<'_, Bank>) -> Outcome {
        Ok(transaction.send(transaction.id(), (shops(), shops()))?)
    }
}

/// Any client may ask it to pay.
#[derive(Default, Fields)]
struct Clerk {}

impl RecordHooks<Bank> for Clerk {
    type Command = Payment;
    type Message = ();

    fn command_opens(&self, (named, _): &Payment) -> Vec<EntityId> {
        named.clone()
    }

    fn command(&mut self, transaction: &mut Transaction<'_, Bank>, payment: Payment) -> Outcome {
        Account::default().command(transaction, payment)
    }
}

impl Game for Bank {
    type Config = ();
    type Command = ();
    type Message = ();
    type Event = ();
    type Record = Account;

    fn rules(&self, _: &()) -> Result<Rules<Self>, SettingError> {
        Ok(Rules::new(1.0)
            .kind(Kind::of::<Customer>())
            .record_kind(RecordKind::of::<Clerk>().public("main")))
    }

    fn new_player(&self, _: &mut NewPlayer<'_, Self>) -> Spawn<Self> {
        Spawn::new(Customer {}, Point::at(10.0, 10.0))
    }
}

fn shops() -> Vec<EntityId> {
    ["baker", "smith", "tailor"].map(EntityId::named).into()
}

fn stored(cluster: &mut Simulation, id: EntityId, field: &str) -> u32 {
    let record = cluster.books().record(id).expect("the store can be read");
    record.and_then(|record| record.get(field)).unwrap_or(0)
}

#[test]
fn a_hook_that_names_its_records_runs_once_and_a_wrong_list_only_costs_runs() {
    let mut cluster = Simulation::new(Bank, Shape::default()).unwrap();
    let ann = cluster.join();
    let id = cluster.player(ann);
    let useless = vec![id, EntityId(u64::MAX), EntityId(77), shops()[0], shops()[0]];
    for (paid, (named, runs)) in (1..).zip([(shops(), 1), (Vec::new(), 4), (useless, 3)]) {
        RUNS.set(0);
        cluster.session_mut(ann).request(&(named, shops())).unwrap();
        cluster.run_for(Duration::from_secs(1));
        assert_eq!(stored(&mut cluster, id, "runs"), runs);
        assert_eq!(stored(&mut cluster, shops()[2], "coins"), paid);
    }

    RUNS.set(0);
    cluster
        .session_mut(ann)
        .request_to(EntityId::named_in("clerk", "main"), &(shops(), shops()))
        .unwrap();
    cluster.run_for(Duration::from_secs(1));
    assert_eq!(RUNS.get(), 1);

    RUNS.set(0);
    cluster.disconnect(ann);
    cluster.run_for(Duration::from_secs(2));
    assert_eq!(
        [stored(&mut cluster, id, "runs"), stored(&mut cluster, shops()[2], "coins")],
        [1, 5]
    );
}

#[cfg(feature = "luau")]
#[test]
fn a_script_names_its_records_too() {
    let script = "
        local record, runs = extend('record'), 0
        function record:command_opens(payees)
            self.coins = 99
            return payees
        end
        function record:command(transaction, payees)
            runs += 1
            self.runs = runs
            for _, payee in payees do transaction:open(payee).coins += 1 end
            return true
        end";
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("bank.luau"), script).unwrap();
    let shape = Shape::default().set(&format!("game.scripts={}", folder.path().display()));
    let mut cluster = Simulation::new(Bank, shape).unwrap();
    let ann = cluster.join();
    let id = cluster.player(ann);
    for (runs, payees) in (1..).zip([shops(), Vec::new()]) {
        cluster.session_mut(ann).request(&payees).unwrap();
        cluster.run_for(Duration::from_secs(1));
        assert_eq!(
            [stored(&mut cluster, id, "runs"), stored(&mut cluster, id, "coins")],
            [runs, 0]
        );
    }
    assert_eq!(stored(&mut cluster, shops()[2], "coins"), 1);
}
