//! Mutes, new names, reports and timed broadcasts, which format 5 has added.

use worldmesh_base::id::{AccountId, EntityId, RequestId};
use worldmesh_base::time::RealTime;
use worldmesh_store::*;

use crate::samples::*;

const EVERY_REPORT: ReportFilter = ReportFilter { is_open: None, reported: None, before: u64::MAX };

fn mute() -> Mute {
    Mute { until: Some(RealTime(7)), reason: "spam".into() }
}

fn report(request: u128) -> Report {
    let line = ReportedLine { at_ms: 4, from: ANN, channel: "whisper".into(), text: "a\0b".into() };
    Report {
        reporter: BOB,
        request: RequestId(request),
        reported: ANN,
        at: RealTime(5),
        reason: "rude".into(),
        chat: vec![line],
    }
}

fn broadcast() -> TimedBroadcast {
    TimedBroadcast { id: 3, at: 100, text: "We stop at noon".into() }
}

/// The saved store of format 5 holds this too. It follows `fill_all`.
pub fn fill_moderation(store: &mut dyn Database) -> Checked {
    store.set_mute(BOB, Some(mute()))?;
    assert_eq!(store.file_report(&report(1))?, Filing::Filed);
    assert!(store.add_broadcast(&broadcast())?);
    Ok(())
}

pub fn assert_moderation_filled(store: &mut dyn Database) -> Checked {
    assert_eq!(store.load_session_facts(BOB)?.mute, Some(mute()));
    assert_eq!(store.timed_broadcasts()?, [broadcast()]);
    store.file_report(&report(2))?;
    let reports = store.reports(EVERY_REPORT, 9)?.into_iter().map(|filed| filed.report);
    assert_eq!(Vec::from_iter(reports), [report(2), report(1)]);
    Ok(())
}

fn add_characters(store: &mut dyn Database, account: u64, names: &[(u64, &str)]) -> Checked {
    let name = account.to_string();
    let account = store.enrol(&Account::new(AccountId(account), Origin::Password, &name))?;
    for &(id, name) in names {
        let character = Character { id: EntityId(id), name: name.into() };
        assert_eq!(store.add_character(&account, &character, 9)?, Creation::Made);
    }
    Ok(())
}

pub fn a_mute_covers_a_whole_account_and_no_other(store: &mut dyn Database) -> Checked {
    add_characters(store, 8, &[(10, "Ann")])?;
    add_characters(store, 9, &[(20, "Bob")])?;
    store.set_mute(EntityId(10), Some(mute()))?;
    store.delete_character(AccountId(8), EntityId(10))?;
    add_characters(store, 8, &[(11, "Anna"), (12, "Annika")])?;
    let muted = |store: &mut dyn Database| {
        [11, 12, 20].map(|id| {
            store.load_session_facts(EntityId(id)).expect("the store can be read").mute.is_some()
        })
    };
    assert_eq!(muted(store), [true, true, false]);
    store.set_mute(EntityId(12), None)?;
    assert_eq!(muted(store), [false; 3]);

    let deleted = FoundPlayer { id: EntityId(10), name: "Ann".into(), account: Some(AccountId(8)) };
    assert_eq!(store.players(&[EntityId(10)])?, [deleted]);
    store.set_mute(EntityId(10), Some(mute()))?;
    assert_eq!(muted(store), [true, true, false]);
    Ok(())
}

pub fn a_new_name_must_be_free_and_frees_the_old_one(store: &mut dyn Database) -> Checked {
    add_characters(store, 8, &[(1, "Ann"), (2, "Bob")])?;
    store.name_player(ANN, "Ann")?;
    assert_eq!(store.rename(ANN, "BOB")?, Renaming::NameTaken);
    assert_eq!(store.rename(EntityId(3), "Cy")?, Renaming::NoCharacter);
    assert_eq!(store.load_session_facts(ANN)?.given_name, None);

    assert_eq!([store.rename(ANN, "Zoë")?, store.rename(ANN, "Zoë")?], [Renaming::Done; 2]);
    assert_eq!(store.load_session_facts(ANN)?.given_name.as_deref(), Some("Zoë"));
    assert_eq!(store.former_names(ANN)?, ["Ann"]);
    assert_eq!([store.find_players("zo", 9)?.len(), store.find_players("ann", 9)?.len()], [1, 0]);
    assert_eq!(store.rename(BOB, "Ann")?, Renaming::Done);
    Ok(())
}

pub fn a_report_is_filed_once_and_a_player_has_only_so_many_open(
    store: &mut dyn Database,
) -> Checked {
    assert_eq!(store.file_report(&report(0))?, Filing::NoSuchPlayer);
    store.name_player(ANN, "Ann")?;
    for request in (0..MAX_OPEN_REPORTS.into()).chain([0]) {
        assert_eq!(store.file_report(&report(request))?, Filing::Filed);
    }
    assert_eq!(store.file_report(&report(99))?, Filing::TooMany);
    let all = store.reports(EVERY_REPORT, 99)?;
    assert_eq!(all.len(), MAX_OPEN_REPORTS as usize);
    assert_eq!(store.reports(ReportFilter { before: all[1].id, ..EVERY_REPORT }, 2)?, all[2..4]);
    assert_eq!(store.reports(ReportFilter { reported: Some(BOB), ..EVERY_REPORT }, 9)?, []);

    let verdict = Verdict { at_ms: 6, author: None, note: "warned".into() };
    let closed = store.close_report(all[3].id, &verdict)?;
    assert_eq!(closed.as_ref().and_then(|it| it.verdict.as_ref()), Some(&verdict));
    assert_eq!(store.close_report(all[3].id, &Verdict { at_ms: 7, ..verdict })?, closed);
    assert_eq!(
        store.reports(ReportFilter { is_open: Some(false), ..EVERY_REPORT }, 9)?,
        Vec::from_iter(closed)
    );
    assert_eq!(store.file_report(&Report { reason: "\0".into(), ..report(99) })?, Filing::Filed);
    Ok(())
}

pub fn a_timed_broadcast_is_kept_once_and_taken_once(store: &mut dyn Database) -> Checked {
    assert!(store.add_broadcast(&broadcast())? && store.add_broadcast(&broadcast())?);
    assert_eq!(store.take_due_broadcast(99)?, None);
    assert_eq!(store.take_due_broadcast(100)?, Some(broadcast()));
    assert_eq!(store.take_due_broadcast(100)?, None);
    Ok(())
}
