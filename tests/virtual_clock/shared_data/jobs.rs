//! Work that runs after a commit.

use std::cell::RefCell;
use std::rc::Rc;

use worldmesh::testing::{Fault, StandIn};

use super::hall::*;

/// The oracle fails so often before it answers. Returns the key of each try.
fn oracle(stage: &mut Stage, failures: usize) -> Rc<RefCell<Vec<String>>> {
    let keys = Rc::new(RefCell::new(Vec::new()));
    let tries = keys.clone();
    stage.cluster.stand_in(StandIn::new(ORACLE, move |question: String, key| {
        tries.borrow_mut().push(key.to_owned());
        if tries.borrow().len() > failures {
            Ok(format!("{question} yes"))
        } else {
            Err("asleep".into())
        }
    }));
    keys
}

#[test]
fn a_job_is_tried_again_under_one_key_across_a_takeover_and_its_result_comes_once() {
    let mut stage = Stage::new();
    let keys = oracle(&mut stage, 2);
    stage.run(|_, transaction| transaction.start_job(ORACLE, "rain?"));
    stage.cluster.cause(Fault::ObjectServerCrash(reds()));
    stage.cluster.run_for(seconds(20.0));
    assert_eq!(stage.notes(), ["rain? yes"]);
    let keys = keys.take();
    assert_eq!(keys, [&keys[0][..]; 3]);
}

#[test]
fn the_record_is_told_when_the_last_try_has_failed() {
    let mut stage = Stage::new();
    let keys = oracle(&mut stage, 99);
    stage.run(|_, transaction| transaction.start_job(ORACLE, "rain?"));
    stage.cluster.run_for(seconds(20.0));
    let notes = stage.notes();
    assert!(
        matches!(&notes[..], [note] if note.starts_with("rain?: ") && note.contains("asleep")),
        "{notes:?}"
    );
    assert_eq!(keys.take().len(), 3);
}

#[test]
fn a_job_of_a_transaction_that_fails_never_runs() {
    let mut stage = Stage::new();
    let keys = oracle(&mut stage, 0);
    let answer = stage.ask(|_, transaction| {
        transaction.start_job(ORACLE, "rain?")?;
        transaction.start_job("augur", "snow?")
    });
    assert_refused(answer, "the job `augur` is not in the game's rules");
    stage.cluster.run_for(seconds(5.0));
    assert_eq!(keys.take(), [""; 0]);
}

#[test]
fn many_jobs_each_run_under_a_key_of_their_own() {
    let mut stage = Stage::new();
    let keys = oracle(&mut stage, 0);
    stage.run(|_, transaction| (0..300).try_for_each(|_| transaction.start_job(ORACLE, "")));
    stage.cluster.run_for(seconds(10.0));
    assert_eq!(
        (stage.notes().len(), std::collections::BTreeSet::from_iter(keys.take()).len()),
        (300, 300)
    );
}
