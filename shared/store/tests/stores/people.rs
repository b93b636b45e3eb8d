//! What a game master's desk reads and writes: what format 5 has added.

use worldmesh_base::id::{AccountId, EntityId};
use worldmesh_base::time::RealTime;
use worldmesh_store::*;

use crate::samples::*;

fn found_names(
    store: &mut dyn Database,
    part: &str,
    limit: u32,
) -> Result<Vec<String>, StoreError> {
    Ok(store.find_players(part, limit)?.into_iter().map(|player| player.name).collect())
}

pub fn players_are_found_by_any_part_of_their_names(store: &mut dyn Database) -> Checked {
    let account = store.enrol(&Account::new(AccountId(9), Origin::Password, "owner"))?;
    let names = ["Johanna", "Annika", "Ann", "100% Straße", "a_b", "李小龙", "');--\\"];
    for (id, name) in (10..).zip(names) {
        let character = Character { id: EntityId(id), name: name.into() };
        assert_eq!(store.add_character(&account, &character, 99)?, Creation::Made);
    }
    store.name_player(BOB, "Hannah")?;
    for (part, expected) in [
        ("ＡＮＮ", &["Ann", "Annika", "Hannah", "Johanna"][..]),
        ("%", &[names[3]]),
        ("STRASSE", &[names[3]]),
        ("_", &[names[4]]),
        ("小", &[names[5]]),
        (";--\\", &[names[6]]),
        ("a\0", &[]),
        ("zebra", &[]),
    ] {
        assert_eq!(found_names(store, part, 9)?, expected, "{part}");
    }
    assert_eq!(found_names(store, "ann", 1)?, ["Ann"]);
    assert_eq!(
        store.find_players("hann", 9)?.iter().map(|it| it.account).collect::<Vec<_>>(),
        [None, Some(account.id)]
    );

    store.name_player(BOB, "Bob")?;
    store.delete_character(account.id, EntityId(11))?;
    assert_eq!(found_names(store, "ann", 9)?, ["Ann", "Johanna"]);

    for id in 100..200 {
        store.name_player(EntityId(id), &format!("Big Jo {id}"))?;
    }
    assert_eq!(found_names(store, "jo", 1)?, ["Johanna"]);
    Ok(())
}

pub fn a_history_reads_from_its_newest_entry_back(store: &mut dyn Database) -> Checked {
    store.commit(&Vec::from_iter(
        (0..7).map(|revision| commit(revision.into(), &[(ANN, revision)], revision as u8)),
    ))?;
    let mut all = store.entries(ANN, 0, 9)?;
    all.reverse();
    assert!(all.len() == 7 && all.iter().all(|entry| entry.committed_at.is_some()));
    assert_eq!(store.entries_before(ANN, u64::MAX, 3)?, all[..3]);
    assert_eq!(store.entries_before(ANN, all[2].sequence, 9)?, all[3..]);
    Ok(())
}

fn grace() -> StaffMember {
    StaffMember { name: "Grâce".into(), role: StaffRole::GameMaster }
}

fn kick() -> StaffAction {
    StaffAction {
        key: 1,
        at: RealTime(5),
        author: Some(grace().name),
        method: "POST".into(),
        path: "/api/v1/players/1/kick".into(),
        request: "{}".into(),
        status: 200,
    }
}

/// The saved store of format 5 holds this, besides all that the one before has.
pub fn fill_staff(store: &mut dyn Database) -> Checked {
    assert!(store.add_staff_member(&grace(), "hash".into())?);
    store.log_actions(&[kick(), kick()])
}

pub fn assert_staff_filled(store: &mut dyn Database) -> Checked {
    assert_eq!(store.staff_member("GRÂCE")?, Some((grace(), "hash".into())));
    let next = StaffAction { key: 2, author: None, ..kick() };
    store.log_actions(std::slice::from_ref(&next))?;
    let actions = store.actions_before(u64::MAX, 9)?.into_iter().map(|(_, action)| action);
    assert_eq!(Vec::from_iter(actions), [next, kick()]);
    Ok(())
}

pub fn a_session_ends_with_its_member_or_their_password(store: &mut dyn Database) -> Checked {
    const NEVER: u64 = 1 << 40;
    fill_staff(store)?;
    assert!(
        !store
            .add_staff_member(&StaffMember { name: "grâce".into(), ..grace() }, "other".into())?
    );
    store.begin_staff_session("Grâce", "stale".into(), b"one", NEVER)?;
    assert_eq!(store.staff_session(b"one")?, None);

    store.begin_staff_session("Grâce", "hash".into(), b"one", NEVER)?;
    let viewer = store.change_staff_member("Grâce", Some(StaffRole::Viewer), None)?;
    assert_eq!(
        store.staff_session(b"one")?,
        Some((StaffMember { role: StaffRole::Viewer, ..grace() }, NEVER))
    );
    assert_eq!(store.change_staff_member("Grâce", None, Some("new".into()))?, viewer);
    assert_eq!(store.staff_session(b"one")?, None);

    store.begin_staff_session("Grâce", "new".into(), b"two", NEVER)?;
    assert_eq!(store.remove_staff_member("Grâce")?, viewer);
    store.add_staff_member(&grace(), "new".into())?;
    assert_eq!(store.staff_session(b"two")?, None);
    Ok(())
}
