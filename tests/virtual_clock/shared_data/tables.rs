//! Rows, indexes and queries.

use std::collections::BTreeMap;

use worldmesh::*;

use super::hall::*;

fn names(stage: &mut Stage, query: Query) -> Vec<String> {
    let page = stage.run(move |_, transaction| transaction.query::<Score>(&query));
    page.rows.into_iter().map(|(_, row)| row.name).collect()
}

fn put_all(stage: &mut Stage, rows: Vec<Score>) {
    stage.run(move |_, transaction| {
        rows.iter().try_for_each(|row| transaction.put(reds(), row.clone()))
    });
}

#[test]
fn pages_counts_and_ranks_agree_with_a_sorted_list_before_and_after_the_commit() {
    let mut stage = Stage::new();
    let mut random = Random::seeded(1);
    let mut model = BTreeMap::new();
    for _ in 0..12 {
        let mut changes = Vec::new();
        for _ in 0..60 {
            let name = format!("p{}", random.bits() % 400);
            let points = random.chance(0.8).then(|| (random.bits() % 100) as i64 - 50);
            model.remove(&name);
            model.extend(points.map(|points| (name.clone(), points)));
            changes.push((name, points));
        }
        let low = (random.bits() % 40) as i64 - 50;
        let mut expected = Vec::from_iter(model.iter().map(|(name, &points)| score(name, points)));
        expected.retain(|row| (low..=40).contains(&row.points));
        expected.sort_by_key(|row| -row.points);
        let middle = expected[expected.len() / 2].name.clone();

        let read = move |transaction: &mut Txn<'_>| {
            let query = Query::index("best").at_least(low).at_most(40);
            let mut rows = Vec::new();
            let mut cursor = None;
            loop {
                let page = transaction.query::<Score>(&query.clone().after(cursor.as_deref()))?;
                rows.extend(page.rows.into_iter().map(|(_, row)| row));
                cursor = page.next;
                if cursor.is_none() {
                    return Ok((
                        rows,
                        transaction.count::<Score>(&query)?,
                        transaction.rank::<Score>(&query, reds(), &middle)?,
                    ));
                }
            }
        };
        let read_again = read.clone();
        let within = stage.run(move |_, transaction| {
            for (name, points) in &changes {
                match points {
                    Some(points) => transaction.put(reds(), score(name, *points))?,
                    None => transaction.remove::<Score>(reds(), name)?,
                }
            }
            read(transaction)
        });
        let count = expected.len() as u64;
        assert_eq!(within, (expected, count, Some(count / 2)));
        assert_eq!(stage.run(move |_, transaction| read_again(transaction)), within);
    }
    assert_eq!(stage.cluster.check_indexes(), None);
}

#[test]
fn a_cursor_goes_on_where_it_was_whatever_has_become_of_its_row() {
    let mut stage = Stage::new();
    put_all(&mut stage, vec![score("a", 4), score("b", 3), score("c", 2), score("d", 1)]);
    let cursor =
        stage.run(|_, transaction| transaction.query::<Score>(&Query::index("best").limit(2))).next;
    stage.run(|_, transaction| transaction.remove::<Score>(reds(), "b"));
    put_all(&mut stage, vec![score("z", 9)]);

    let mut stage = stage.restart_after(seconds(1.0));
    assert_eq!(names(&mut stage, Query::index("best").after(cursor.as_deref())), ["c", "d"]);
    assert_eq!(
        names(&mut stage, Query::index("best").reversed().after_row(reds(), "c")),
        ["a", "z"]
    );
    let second_page = Query::index("best").after(cursor.as_deref());
    assert_eq!(stage.run(move |_, transaction| transaction.count::<Score>(&second_page)), 4);
    assert_eq!(names(&mut stage, Query::owner(reds())), ["a", "c", "d", "z"]);
}

#[test]
fn no_character_in_a_prefix_is_special() {
    let mut stage = Stage::new();
    let odd = [
        "100%",
        "100x",
        "a_b",
        "axb",
        "a\0b",
        "'; DROP TABLE table_rows; --",
        "日本",
        "日本語",
        "\\",
    ];
    put_all(&mut stage, odd.map(|name| score(name, 0)).into());
    for prefix in ["100%", "a_", "%", "_", "a\0", "a", "'; DROP", "日本", "\\", ""] {
        let mut expected = Vec::from_iter(odd.into_iter().filter(|name| name.starts_with(prefix)));
        expected.sort_unstable();
        assert_eq!(names(&mut stage, Query::index("name").prefix(prefix)), expected);
    }
}

#[test]
fn a_unique_index_spans_all_owners_and_its_refusal_undoes_the_transaction() {
    let mut stage = Stage::new();
    let claim = |name: &'static str, badge: &'static str| {
        move |guild: &mut Guild, transaction: &mut Txn<'_>| {
            guild.gold += 1;
            transaction.put(transaction.id(), Score { badge: Some(badge.into()), ..score(name, 0) })
        }
    };
    stage.run(claim("a", "Champion"));
    assert_refused(
        stage.ask_of(blues(), claim("b", "CHAMPION")),
        "duplicate: the table `score` has a row with the same `badge`",
    );
    assert_eq!(stage.ask_of(blues(), |guild, _| Ok(guild.gold)), Ok(0));

    stage.run(move |guild, transaction| {
        claim("a", "Runner-up")(guild, transaction)?;
        claim("b", "Champion")(guild, transaction)
    });
    assert_eq!(names(&mut stage, Query::index("badge").equal("champion")), ["b"]);
}

#[test]
fn a_bad_query_is_refused_with_its_cause() {
    let mut stage = Stage::new();
    put_all(&mut stage, vec![score("a", 1), score("b", 2)]);
    let foreign =
        stage.run(|_, transaction| transaction.query::<Score>(&Query::index("name").limit(1))).next;
    let best = || Query::index("best");
    for (query, cause) in [
        (Query::index("points"), "has no index `points`"),
        (best().limit(257), "from 1 to 256 rows"),
        (best().limit(0), "from 1 to 256 rows"),
        (best().after(Some("'; --")), "its cursor"),
        (best().after(foreign.as_deref()), "its cursor"),
        (best().equal(1).equal("a").equal(2), "more fields"),
    ] {
        let answer = stage.ask(move |_, transaction| transaction.query::<Score>(&query));
        assert_refused(answer.clone(), "bad_query");
        assert_refused(answer, cause);
    }
    assert_refused(
        stage.ask(|_, transaction| transaction.put(reds(), Guild::default())),
        "not in the game's rules",
    );
    assert_refused(
        stage.ask(|_, transaction| transaction.put(reds(), score(&"x".repeat(2000), 0))),
        "its key takes over",
    );
}

#[test]
fn a_record_has_only_so_many_rows() {
    let mut stage = Stage::new();
    for batch in 0..10 {
        put_all(&mut stage, (0..1000).map(|row| score(&format!("{batch} {row}"), row)).collect());
    }
    assert_refused(
        stage.ask(|_, transaction| transaction.put(reds(), score("more", 0))),
        "too_many: there can be at most 10000",
    );
    stage.run(|_, transaction| {
        transaction.put(reds(), score("more", 0))?;
        transaction.remove::<Score>(reds(), "0 0")
    });
    assert_eq!(
        stage.run(|_, transaction| transaction.count::<Score>(&Query::index("best"))),
        10_000
    );
}
