//! The referee, which watches every step of `sim chaos`, catches each planted fault.

use worldmesh::testing::BotId;
use worldmesh_base::id::{Epoch, ProcessId, Term};
use worldmesh_base::role::Role;
use worldmesh_cluster::message::ToObjectServer::TakeoverReport;
use worldmesh_cluster::message::{Message, ToMember, ToNode};
use worldmesh_cluster::takeover_report::TakeoverFact::Holds;
use worldmesh_store::{BodyChange, CommitOutcome, Reply, Request};

use crate::lab::{Bid, Cluster, at, fixed, mint, seconds, start};

/// Ann crosses a border three times, and makes a transaction each time.
#[track_caller]
fn assert_caught(expected: &str, plant: impl FnOnce(&mut Cluster, BotId)) {
    let mut cluster = start(fixed());
    cluster.expect_faults();
    let ann = cluster.join_at(at(995.0, 500.0));
    plant(&mut cluster, ann);
    for x in [1005.0, 995.0, 1005.0] {
        cluster.head_for(ann, at(x, 500.0));
        let _ = cluster.session_mut(ann).request(&mint(1));
        cluster.run_for(seconds(3.0));
    }
    let violations = cluster.finish().violations;
    assert!(violations.iter().any(|it| it.contains(expected)), "{violations:?}");
}

fn in_messages(mut change: impl FnMut(&mut Message) + 'static) -> impl FnOnce(&mut Cluster, BotId) {
    |cluster, _| {
        cluster.tamper(move |_, message| {
            change(message);
            true
        })
    }
}

#[test]
fn an_epoch_that_is_granted_twice_is_caught() {
    let mut first = None;
    let plant = in_messages(move |message| {
        if let Message::Node(ToNode::Grant { epoch, .. }) = message {
            *epoch = *first.get_or_insert(*epoch);
        }
    });
    assert_caught("was granted twice", plant);
}

#[test]
fn a_body_that_goes_back_in_time_is_caught() {
    let mut leaps = [200, -200].into_iter();
    let plant = in_messages(move |message| {
        if let Message::Node(ToNode::Grant { body, .. }) = message {
            body.state.tick.0 = body.state.tick.0.saturating_add_signed(leaps.next().unwrap_or(0));
        }
    });
    assert_caught("went back from tick", |cluster, ann| {
        plant(cluster, ann);
        for _ in 0..2 {
            let node = cluster.node_of(ann);
            cluster.with_master(|master, now| master.drain(now, Role::Node, node)).unwrap();
            cluster.run_for(seconds(1.0));
        }
    });
}

#[test]
fn two_directories_of_one_version_are_caught() {
    let mut count = 0;
    let plant = in_messages(move |message| {
        if let Message::Member(ToMember::DirectoryChange(change)) = message
            && let Some(directory) = &mut change.directory
        {
            count += 1;
            directory.founding = Some(Term(count));
        }
    });
    assert_caught("two directories have version", |cluster, ann| {
        plant(cluster, ann);
        cluster.start(Role::Gateway);
    });
}

#[test]
fn a_body_that_runs_on_two_living_nodes_is_caught() {
    assert_caught("both simulate", |cluster, ann| {
        let node = cluster.node_of(ann);
        let owner = cluster.owner_of(cluster.player(ann));
        let heir = cluster.running(Role::ObjectServer).into_iter().find(|&id| id != owner);
        cluster.head_for(ann, at(1005.0, 500.0));
        cluster.cut(worldmesh_testkit::Place::Process(owner), worldmesh_testkit::Place::Store);
        cluster.run_until(seconds(3.0), |cluster| cluster.node_of(ann) != node);
        cluster.tamper(move |to: ProcessId, message| {
            if let Message::ObjectServer(TakeoverReport(_, takeover_report)) = message {
                takeover_report.statements.retain(|it| Some(to) != heir || !matches!(it, Holds(_)));
            }
            true
        });
        cluster.kill(owner);
        cluster.run_for(seconds(3.0));
    });
}

#[test]
fn a_stored_epoch_that_falls_is_caught() {
    assert_caught("the stored epoch of", |cluster, _| {
        let mut counter = 1000;
        cluster.tamper_store(move |mut request, store| {
            if let Request::WriteBodies(writes) = &mut request {
                for write in writes {
                    if let BodyChange::Put(body) = &mut write.change {
                        counter -= 1;
                        body.epoch = Epoch { counter, ..body.epoch };
                    }
                }
            }
            request.perform(store)
        })
    });
}

#[test]
fn a_commit_from_a_stale_copy_is_caught() {
    assert_caught("was committed from a stale copy", |cluster, _| {
        cluster.tamper_store(|request, store| match request {
            Request::Commit(mut commits) => {
                for it in commits.iter_mut().flat_map(|it| &mut it.parties) {
                    it.revision = 1;
                }
                let verdicts = vec![CommitOutcome::Committed; commits.len()];
                Reply::Committed(commits, Ok(verdicts))
            }
            request => request.perform(store),
        })
    });
}

#[test]
fn a_false_death_is_caught() {
    assert_caught("a false death", |cluster, _| {
        let pid = cluster.launch(Role::Node);
        cluster.run_for(seconds(1.0));
        let members = cluster.with_master(|master, now| master.processes(now));
        let victim = members.iter().find(|member| member.pid == pid).unwrap().id;
        cluster.tamper(move |to, message| {
            to != victim || !matches!(message, Message::Member(ToMember::Clock { .. }))
        });
    });
}

#[test]
fn a_process_that_is_fenced_for_no_reason_is_caught() {
    assert_caught("no master had declared it dead", |cluster, _| {
        let victim = cluster.running(Role::Gateway)[0];
        cluster.tamper(move |to, message| {
            if to == victim {
                *message = ToMember::Dismissal.into();
            }
            true
        });
    });
}
