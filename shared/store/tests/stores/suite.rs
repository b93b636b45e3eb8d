//! What every store must do. Each check is given a store that has just been founded.

use worldmesh_base::id::{AccountId, EntityId, Reign, Term};
use worldmesh_base::time::Time;
use worldmesh_cluster::shard::Shard;
use worldmesh_game::envelope::{MailState, Reader, Rejection};
use worldmesh_store::*;

pub use crate::frames::frames_are_written_once_under_their_term_and_deleted_when_they_expire;
use crate::frames::{assert_frames_filled, fill_frames};
pub use crate::groups::a_group_ends_as_its_commits_would_one_by_one;
pub use crate::moderation::{
    a_mute_covers_a_whole_account_and_no_other, a_new_name_must_be_free_and_frees_the_old_one,
    a_report_is_filed_once_and_a_player_has_only_so_many_open,
    a_timed_broadcast_is_kept_once_and_taken_once,
};
use crate::moderation::{assert_moderation_filled, fill_moderation};
pub use crate::people::{
    a_history_reads_from_its_newest_entry_back, a_session_ends_with_its_member_or_their_password,
    players_are_found_by_any_part_of_their_names,
};
use crate::people::{assert_staff_filled, fill_staff};
use crate::samples::*;
pub use crate::shared_data::{
    a_refused_commit_writes_nothing_and_voids_those_that_follow_it,
    pages_and_ranks_follow_rows_that_come_and_go,
};
use crate::shared_data::{assert_all_filled, fill_all};

/// Makes a test of each check, on the store that `$open` gives beside whatever must outlive it.
macro_rules! suite {
    ($open:expr $(, #[$attribute:meta])?) => {
        $crate::suite::suite!(@each $open, [$(#[$attribute])?]:
            what_is_saved_loads_whole
            a_write_under_an_older_term_is_refused_with_its_mail_and_a_term_never_falls
            a_commit_from_a_stale_read_or_for_a_request_that_has_committed_writes_nothing
            mail_takes_effect_once_even_if_it_is_stored_twice
            mail_comes_in_order_and_what_was_set_aside_returns_with_a_new_owner
            the_audit_log_is_read_by_entity_a_page_at_a_time
            refused_mail_waits_for_an_operator_and_holds_up_no_other
            the_audit_log_grows_by_what_has_changed_and_reads_whole
            what_has_been_pruned_cannot_apply_again
            a_lease_has_one_holder_who_is_told_of_the_standbys
            a_master_whose_lease_has_run_out_and_been_taken_can_write_nothing
            a_copy_is_whole_and_goes_only_into_an_empty_store
            names_are_unique_and_an_account_has_only_so_many_characters
            pages_and_ranks_follow_rows_that_come_and_go
            frames_are_written_once_under_their_term_and_deleted_when_they_expire
            a_refused_commit_writes_nothing_and_voids_those_that_follow_it
            players_are_found_by_any_part_of_their_names
            a_history_reads_from_its_newest_entry_back
            a_session_ends_with_its_member_or_their_password
            a_mute_covers_a_whole_account_and_no_other
            a_new_name_must_be_free_and_frees_the_old_one
            a_report_is_filed_once_and_a_player_has_only_so_many_open
            a_timed_broadcast_is_kept_once_and_taken_once
            a_group_ends_as_its_commits_would_one_by_one
        );
    };
    (@each $open:expr, $attributes:tt: $($check:ident)*) => {
        $($crate::suite::suite!(@one $open, $attributes $check);)*
    };
    (@one $open:expr, [$($attribute:tt)*] $check:ident) => {
        #[test]
        $($attribute)*
        fn $check() -> Checked {
            let (_home, mut store) = $open;
            found(&mut store)?;
            $crate::suite::$check(&mut store)
        }
    };
}
pub(crate) use suite;

pub fn what_is_saved_loads_whole(store: &mut dyn Database) -> Checked {
    fill_all(store)?;
    assert_all_filled(store)
}

pub fn a_write_under_an_older_term_is_refused_with_its_mail_and_a_term_never_falls(
    store: &mut dyn Database,
) -> Checked {
    let mut raised = cluster(2);
    raised.terms.insert(Shard::of(ANN), Term(3));
    let reign = win(store, 2)?.reign;
    store.renew(reign, &renewal(raised))?;
    store.renew(reign, &renewal(cluster(2)))?;
    assert_eq!(
        store.write_bodies(&[write(ANN, vec![mail(1, Reader::Record)]), write(BOB, Vec::new())])?,
        [ANN]
    );
    assert_eq!((store.load_body(ANN)?, store.load_body(BOB)?), (None, Some(body(BOB))));
    assert_eq!(store.load_mail(ANN, Reader::Record, 9)?, []);
    assert_eq!(store.commit(&[commit(1, &[(BOB, 0), (ANN, 0)], 1)])?, [CommitOutcome::Conflict]);
    assert_eq!(amounts(store)?, [None, None]);
    Ok(())
}

pub fn a_commit_from_a_stale_read_or_for_a_request_that_has_committed_writes_nothing(
    store: &mut dyn Database,
) -> Checked {
    let group =
        [commit(1, &[(BOB, 0)], 1), commit(2, &[(ANN, 0), (BOB, 0)], 2), commit(1, &[(BOB, 1)], 3)];
    assert_eq!(
        store.commit(&group)?,
        [
            CommitOutcome::Committed,
            CommitOutcome::Conflict,
            CommitOutcome::Duplicate(group[0].reply.clone())
        ]
    );
    assert_eq!(amounts(store)?, [None, Some(gold(1))]);
    assert_eq!(
        (store.find_commit(&group[0].cause)?, store.find_commit(&group[1].cause)?),
        (Some(Committed { reply: group[0].reply.clone() }), None)
    );
    Ok(())
}

pub fn mail_takes_effect_once_even_if_it_is_stored_twice(store: &mut dyn Database) -> Checked {
    let read = |revision| Commit { consumes_mail: true, ..commit(1, &[(ANN, revision)], 1) };
    for (revision, verdict) in
        [(0, CommitOutcome::Committed), (1, CommitOutcome::Duplicate(read(0).reply))]
    {
        store.write_bodies(&[write(CHEST, vec![mail(1, Reader::Record); 2])])?;
        assert_eq!(store.commit(&[read(revision)])?, [verdict]);
        assert_eq!(store.load_mail(ANN, Reader::Record, 9)?, []);
    }
    Ok(())
}

pub fn mail_comes_in_order_and_what_was_set_aside_returns_with_a_new_owner(
    store: &mut dyn Database,
) -> Checked {
    let [first, second, third] = [9, 3, 5].map(|key| mail(key, Reader::Record));
    store.write_bodies(&[write(CHEST, vec![first.clone(), second.clone(), third.clone()])])?;
    store.set_aside(first.key, &Rejection::new(MailState::SetAside, "it panicked"))?;
    assert_eq!(store.load_mail(ANN, Reader::Record, 9)?, [second.clone(), third]);
    store.take_over(&[Shard::of(ANN)], &[])?;
    assert_eq!(store.load_mail(ANN, Reader::Record, 2)?, [first, second]);
    Ok(())
}

pub fn the_audit_log_is_read_by_entity_a_page_at_a_time(store: &mut dyn Database) -> Checked {
    store.commit(&[
        commit(1, &[(ANN, 0)], 1),
        commit(2, &[(BOB, 0)], 1),
        commit(3, &[(ANN, 1), (BOB, 1)], 2),
    ])?;
    let mut page = |after, limit| {
        Ok::<_, StoreError>(Vec::from_iter(
            store.entries(ANN, after, limit)?.iter().map(|entry| entry.sequence),
        ))
    };
    assert_eq!(
        [page(0, 9)?, page(0, 1)?, page(1, 9)?, page(u64::MAX, 9)?],
        [vec![1, 3], vec![1], vec![3], vec![]]
    );
    Ok(())
}

pub fn refused_mail_waits_for_an_operator_and_holds_up_no_other(
    store: &mut dyn Database,
) -> Checked {
    let [first, second] = [1, 2].map(|key| mail(key, Reader::Record));
    store.write_bodies(&[write(CHEST, vec![first.clone(), second.clone()])])?;
    store.set_aside(first.key, &Rejection::new(MailState::Refused, "no room"))?;
    store.take_over(&[Shard::of(ANN)], &[])?;
    assert_eq!(store.load_mail(ANN, Reader::Record, 1)?, std::slice::from_ref(&second));
    assert_eq!(store.survey()?.refused_mail, 1);

    store.retry_mail(first.key, true)?;
    store.drop_mail(second.key)?;
    assert_eq!(store.add_mail(&second)?.map(|kept| kept.state), Some(MailState::Dropped));
    assert_eq!(store.load_mail(ANN, Reader::Record, 9)?, [first]);
    Ok(())
}

pub fn the_audit_log_grows_by_what_has_changed_and_reads_whole(
    store: &mut dyn Database,
) -> Checked {
    store.commit(&Vec::from_iter((0..300).map(deposit)))?;
    let mut bytes = 0;
    let query = "SELECT CAST(length(before) + length(after) + length(undo) + coalesce(length(snapshot), 0) AS BIGINT) FROM parties";
    store.each(query, Vec::new(), &mut |mut row| {
        bytes += row.take::<u32>()?;
        Ok(())
    })?;
    assert!(bytes < 300 * 200, "{bytes} bytes");

    for after in [0, 120, 250] {
        for (revision, entry) in (after..).zip(store.entries(BANK, after, 50)?) {
            assert_eq!(entry.parties, [deposit(revision).parties.remove(0).logged]);
        }
    }
    Ok(())
}

pub fn what_has_been_pruned_cannot_apply_again(store: &mut dyn Database) -> Checked {
    let purchase = Commit { consumes_mail: true, ..commit(1, &[(ANN, 0)], 1) };
    let purchase =
        Commit { cause: Cause { hook: "message".into(), ..purchase.cause.clone() }, ..purchase };
    store.commit(&[purchase, deposit(0), deposit(1)])?;
    store.begin(Access::Plain)?;
    store.run("UPDATE transactions SET committed_at = 0 WHERE sequence < 3", Vec::new())?;
    store.finish()?;
    assert_eq!(store.prune(LONG)?, 2);
    assert_eq!(store.entries(ANN, 0, 9)?, []);
    assert_eq!(store.entries(BANK, 0, 9)?[0].parties[0].before, vault(1));

    let again = Commit { cause: deposit(0).cause, ..deposit(2) };
    assert_eq!(
        store.commit(&[again])?,
        [CommitOutcome::Duplicate(None)],
        "its reply has been pruned"
    );
    assert_eq!(store.add_mail(&mail(1, Reader::Record))?, None);
    Ok(())
}

pub fn a_lease_has_one_holder_who_is_told_of_the_standbys(store: &mut dyn Database) -> Checked {
    let reign = win(store, 2)?.reign;
    assert!(
        matches!(store.claim(&candidate(3), None)?, Claim::HeldBy(holder, _) if holder == candidate(2))
    );
    let running = SavedCluster {
        running: Some("{}".into()),
        assets: [("map".into(), "null".into())].into(),
        ..cluster(2)
    };
    store.claim(&candidate(4), None)?;
    store.withdraw(&candidate(4))?;
    let standby = Standby { candidate: candidate(3), is_silent: false };
    assert_eq!(
        store.renew(reign, &renewal(running.clone()))?.map(|it| it.standbys),
        Some(vec![standby])
    );

    let heir = win(store, 3)?;
    assert_eq!((heir.reign, heir.saved), (Reign(3), running));
    assert_eq!(store.renew(heir.reign, &Renewal::default())?.map(|it| it.standbys), Some(vec![]));
    Ok(())
}

pub fn a_master_whose_lease_has_run_out_and_been_taken_can_write_nothing(
    store: &mut dyn Database,
) -> Checked {
    let deposed = win(store, 2)?.reign;
    let mut contender = LeaseContender::new(candidate(3), LONG);
    let mut wins_at = |store: &mut dyn Database, hours| {
        contender
            .claim(store, || Time(0) + LONG * hours)
            .map(|claim| matches!(claim, Claim::Won(_)))
    };
    assert!(!wins_at(store, 0)?);
    store.renew(deposed, &Renewal { time: Time(999_999), ..Renewal::default() })?;
    assert_eq!([wins_at(store, 1)?, wins_at(store, 1)?, wins_at(store, 2)?], [false, false, true]);
    assert_eq!(store.renew(deposed, &renewal(cluster(7)))?, None);
    assert!(
        matches!(store.claim(&candidate(2), None)?, Claim::HeldBy(holder, _) if holder == candidate(3))
    );
    assert_eq!(store.write_bodies(&[write(ANN, Vec::new())])?, []);
    Ok(())
}

pub fn a_copy_is_whole_and_goes_only_into_an_empty_store(store: &mut dyn Database) -> Checked {
    fill_all(store)?;
    fill_frames(store)?;
    fill_staff(store)?;
    fill_moderation(store)?;
    let mut backup = SqliteStore::in_memory()?;
    assert_eq!(copy(store, &mut backup)?, Copied { records: 4, bodies: 2, transactions: 4 });
    assert_eq!(copy(&mut backup, store), Err(StoreError::NotEmpty));
    assert_frames_filled(&mut backup)?;
    assert_staff_filled(&mut backup)?;
    assert_moderation_filled(&mut backup)?;
    assert_all_filled(&mut backup)?;
    assert_all_filled(store)
}

pub fn names_are_unique_and_an_account_has_only_so_many_characters(
    store: &mut dyn Database,
) -> Checked {
    let ann = store.enrol(&account())?;
    assert_eq!(store.enrol(&Account::new(AccountId(6), Origin::Password, "ANN"))?, ann);
    let guest = store.enrol(&Account::new(AccountId(7), Origin::Guest, "Ann"))?;
    let tries =
        [(&guest, "Zoë"), (&ann, "zoë"), (&guest, "ZOË"), (&ann, "Zoë"), (&ann, "B"), (&ann, "C")];
    let mut outcomes = Vec::new();
    for (id, (owner, name)) in (1..).map(EntityId).zip(tries) {
        outcomes.push(store.add_character(owner, &character(id, name), 2)?);
    }
    use Creation::*;
    assert_eq!(outcomes, [Made, Made, NameTaken, NameTaken, Made, TooMany]);

    [guest.id, ann.id]
        .into_iter()
        .try_for_each(|owner| store.delete_character(owner, EntityId(5)))?;
    assert_eq!(store.characters(ann.id)?, [character(EntityId(2), "zoë")]);
    let changed = store.amend(guest.id, |account| account.is_allowed = true)?;
    assert_eq!(store.accounts(None, ann.id, 9)?, [Account { is_allowed: true, ..guest }]);
    assert_eq!((store.account(AccountId(7))?, store.amend(AccountId(8), |_| {})?), (changed, None));
    Ok(())
}
