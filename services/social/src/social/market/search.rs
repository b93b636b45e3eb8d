//! Finding listings. A page costs the same however many listings there are.

use serde::{Deserialize, Serialize};
use worldmesh::{Abort, EntityId, Outcome, Query, Transaction};

use super::listings::{Listing, Term, term_of, terms_of};
use super::{Lot, Reply};
use crate::social::refusals::{check_text, invalid};
use crate::social::requests::{PAGE_ROWS, reply_with_page};
use crate::social::{Item, SocialGame};

const MAX_TEXT_BYTES: usize = 200;
/// A search by name and price reads each name's range of prices in turn, and so many for one page.
const TERMS_FOR_A_PAGE: usize = 4;

/// What to look for. Whatever is left out does not narrow the search.
///
/// The cheapest come first. With a name, they come by the words that matched, and then the cheapest first.
#[derive(Debug, Default, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Search {
    /// The whole category, in any letter case.
    pub category: Option<String>,
    /// The start of the name or of one of its first four words, in any letter case.
    pub name: Option<String>,
    /// The least [asking price](Lot::asking_price).
    pub min_price: Option<u64>,
    /// The greatest.
    pub max_price: Option<u64>,
    /// The `next` of the page before.
    pub after: Option<String>,
}

impl Search {
    /// Every row of the category, by that table's index for it, or else by `other`.
    fn start(&self, other: &str) -> Query {
        match &self.category {
            Some(category) => Query::index("category").equal(category),
            None => Query::index(other),
        }
    }

    fn priced(&self, query: Query) -> Query {
        query.at_least(self.min_price.unwrap_or(0)).at_most(self.max_price.unwrap_or(u64::MAX))
    }
}

type Terms = (Vec<(EntityId, Term)>, Option<String>);

pub(super) fn search<G: SocialGame>(
    transaction: &mut Transaction<'_, G>,
    search: &Search,
) -> Outcome {
    for text in [&search.category, &search.name].into_iter().flatten() {
        check_text(text, MAX_TEXT_BYTES, "what is searched for")?;
    }
    let prefix = search.name.as_deref().map(term_of).unwrap_or_default();
    if prefix.is_empty() {
        return reply_with_listings(
            transaction,
            search.priced(search.start("price")).after(search.after.as_deref()),
        );
    }
    reply_with_page(transaction, PAGE_ROWS, |transaction, rows| {
        let (terms, next) = if search.min_price.is_none() && search.max_price.is_none() {
            let query = search.start("term").prefix(&prefix).after(search.after.as_deref());
            let page = transaction.query::<Term>(&query.limit(rows))?;
            (page.rows, page.next)
        } else {
            terms_within_prices(transaction, search, &prefix, rows)?
        };
        Ok(Reply::Lots { lots: lots_of(transaction, &prefix, &terms)?, next })
    })
}

pub(super) fn bids<G: SocialGame>(
    transaction: &mut Transaction<'_, G>,
    player: EntityId,
    after: Option<&str>,
) -> Outcome {
    reply_with_listings(transaction, Query::index("bidder").equal(player).after(after))
}

fn reply_with_listings<G: SocialGame>(
    transaction: &mut Transaction<'_, G>,
    query: Query,
) -> Outcome {
    reply_with_page(transaction, PAGE_ROWS, |transaction, rows| {
        let page = transaction.query::<Listing<Item<G>>>(&query.clone().limit(rows))?;
        let lots = page.rows.into_iter().filter_map(|(_, listing)| listing.lot).collect();
        Ok(Reply::Lots { lots, next: page.next })
    })
}

/// Its cursor is the engine's cursor within a term, which may be empty, then a space and the least term that is left.
fn terms_within_prices<G: SocialGame>(
    transaction: &mut Transaction<'_, G>,
    search: &Search,
    prefix: &str,
    rows: u32,
) -> Result<Terms, Abort> {
    let after = search.after.as_deref().unwrap_or(" ");
    let (within, least) =
        after.split_once(' ').ok_or_else(|| invalid("that cursor is from another search"))?;
    let mut within = Some(within).filter(|cursor| !cursor.is_empty());
    let first_from = |transaction: &mut Transaction<'_, G>, least: &str| {
        let page = transaction
            .query::<Term>(&search.start("term").prefix(prefix).at_least(least).limit(1));
        page.map(|mut page| page.rows.pop().map(|(_, row)| row.term))
    };
    let mut next_term = first_from(transaction, least)?;
    let mut found = Vec::new();
    for _ in 0..TERMS_FOR_A_PAGE {
        let Some(term) = next_term.take_if(|_| (found.len() as u32) < rows) else { break };
        // No text comes between a term and this. It is asked first, so that both answers are fetched together.
        let following = first_from(transaction, &format!("{term}\0"));
        let query = search.priced(search.start("term").equal(&term)).after(within.take());
        let page = transaction.query::<Term>(&query.limit(rows - found.len() as u32))?;
        found.extend(page.rows);
        if let Some(cursor) = page.next {
            return Ok((found, Some(format!("{cursor} {term}"))));
        }
        next_term = following?;
    }
    Ok((found, next_term.map(|term| format!(" {term}"))))
}

/// A name of which several words match is given for the first of those terms alone.
fn lots_of<G: SocialGame>(
    transaction: &mut Transaction<'_, G>,
    prefix: &str,
    terms: &[(EntityId, Term)],
) -> Result<Vec<Lot<Item<G>>>, Abort> {
    let keys = terms.iter().map(|(seller, term)| (*seller, term.listing));
    let mut lots = Vec::new();
    for (listing, (_, Term { term, .. })) in
        transaction.rows::<Listing<Item<G>>>(keys)?.into_iter().zip(terms)
    {
        if let Some(lot) = listing.and_then(|listing| listing.lot)
            && terms_of(&lot.name).iter().find(|it| it.starts_with(prefix)) == Some(term)
        {
            lots.push(lot);
        }
    }
    Ok(lots)
}
