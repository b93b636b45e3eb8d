//! What every store must do. Each check is given a store that has just been founded.

use std::time::Duration;

use worldmesh_shared::account::AccountId;
use worldmesh_shared::id::{EntityId, Reign, Term};
use worldmesh_shared::letter::Reader;
use worldmesh_shared::shard::Shard;
use worldmesh_store::*;

use crate::samples::*;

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
            a_lease_has_one_holder_who_is_told_of_the_standbys
            a_master_whose_lease_has_run_out_and_been_taken_can_write_nothing
            a_copy_is_whole_and_goes_only_into_an_empty_store
            names_are_unique_and_an_account_has_only_so_many_characters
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
    fill(store)?;
    assert_filled(store)
}

pub fn a_write_under_an_older_term_is_refused_with_its_mail_and_a_term_never_falls(
    store: &mut dyn Database,
) -> Checked {
    let mut raised = cluster(2);
    raised.terms[usize::from(Shard::of(ANN).0)] = Term(3);
    let reign = win(store, 2)?.reign;
    store.renew(reign, &renewal(raised))?;
    store.renew(reign, &renewal(cluster(2)))?;
    assert_eq!(
        store.write_bodies(&[write(ANN, vec![mail(1, Reader::Record)]), write(BOB, Vec::new())])?,
        [ANN]
    );
    assert_eq!((store.load_body(ANN)?, store.load_body(BOB)?), (None, Some(body(BOB))));
    assert_eq!(store.load_mail(ANN, Reader::Record, 9)?, []);
    assert_eq!(store.commit(&[commit(1, &[(BOB, 0), (ANN, 0)], 1)])?, [Verdict::Conflict]);
    assert_eq!(amounts(store)?, [None, None]);
    Ok(())
}

pub fn a_commit_from_a_stale_read_or_for_a_request_that_has_committed_writes_nothing(
    store: &mut dyn Database,
) -> Checked {
    let group =
        [commit(1, &[(BOB, 0)], 1), commit(2, &[(ANN, 0), (BOB, 0)], 2), commit(1, &[(BOB, 1)], 3)];
    assert_eq!(store.commit(&group)?, [Verdict::Committed, Verdict::Conflict, Verdict::Duplicate]);
    assert_eq!(amounts(store)?, [None, Some(gold(1))]);
    assert_eq!(
        (store.has_committed(&group[0].cause)?, store.has_committed(&group[1].cause)?),
        (true, false)
    );
    Ok(())
}

pub fn mail_takes_effect_once_even_if_it_is_stored_twice(store: &mut dyn Database) -> Checked {
    let read = |revision| Commit { consumes_mail: true, ..commit(1, &[(ANN, revision)], 1) };
    for (revision, verdict) in [(0, Verdict::Committed), (1, Verdict::Duplicate)] {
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
    store.set_aside(first.key)?;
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

pub fn a_lease_has_one_holder_who_is_told_of_the_standbys(store: &mut dyn Database) -> Checked {
    let reign = win(store, 2)?.reign;
    assert_eq!(store.claim(&candidate(3), LONG)?, Claim::HeldBy(candidate(2)));
    let running = SavedCluster {
        running: Some("{}".into()),
        assets: [("map".into(), "null".into())].into(),
        ..cluster(2)
    };
    assert_eq!(store.renew(reign, &renewal(running.clone()))?, Some(vec![candidate(3)]));

    let heir = win(store, 3)?;
    assert_eq!((heir.reign, heir.saved), (Reign(3), running));
    assert_eq!(store.renew(heir.reign, &Renewal::default())?, Some(vec![]));
    Ok(())
}

pub fn a_master_whose_lease_has_run_out_and_been_taken_can_write_nothing(
    store: &mut dyn Database,
) -> Checked {
    let deposed = win(store, 2)?.reign;
    while let Claim::HeldBy(_) = store.claim(&candidate(3), Duration::ZERO)? {}
    assert_eq!(store.renew(deposed, &renewal(cluster(7)))?, None);
    assert_eq!(store.claim(&candidate(2), LONG)?, Claim::HeldBy(candidate(3)));
    assert_eq!(store.write_bodies(&[write(ANN, Vec::new())])?, []);
    Ok(())
}

pub fn a_copy_is_whole_and_goes_only_into_an_empty_store(store: &mut dyn Database) -> Checked {
    fill(store)?;
    let mut backup = SqliteStore::in_memory()?;
    assert_eq!(copy(store, &mut backup)?, Copied { records: 2, bodies: 2, transactions: 1 });
    assert_eq!(copy(&mut backup, store), Err(StoreError::NotEmpty));
    assert_filled(&mut backup)?;
    assert_filled(store)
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
