//! A listing's rows: its own, and one for each word by which it is found.

use serde::{Deserialize, Serialize};
use worldmesh::{Abort, EntityId, Fields, Index, Outcome, Query, Rules, Table, Transaction, names};

use crate::social::requests::put_for;
use crate::social::{Item, Person, SocialGame, Storable};

/// A search finds a name by its start, or by the start of any of its next few words.
const SEARCHED_WORDS: usize = 4;
const MAX_TERM_CHARS: usize = 64;

/// What every player can know of a listing.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Lot<I> {
    /// What requests name it by.
    pub id: u64,
    /// Who sells it.
    pub seller: Person,
    /// The item.
    pub item: I,
    /// From the item's [`crate::social::Label`].
    pub category: String,
    /// The same.
    pub name: String,
    /// For which it can be bought at once.
    pub price: Option<u64>,
    /// The highest bid so far.
    pub bid: Option<u64>,
    /// For an auction: the least that the next bid may be.
    pub next_bid: Option<u64>,
    /// When it ends, in milliseconds since 1970.
    pub expires_ms: u64,
}

impl<I> Lot<I> {
    /// What searches go by: the price, or without one the next bid.
    pub fn asking_price(&self) -> u64 {
        self.price.or(self.next_bid).unwrap_or(0)
    }
}

/// A row of its seller.
#[derive(Debug, Clone, PartialEq, Eq, Fields)]
#[fields(name = "social_listing")]
pub struct Listing<I: Storable> {
    /// That of its lot.
    #[field(owner)]
    pub id: u64,
    /// It is there in every stored row.
    #[field(owner)]
    pub lot: Option<Lot<I>>,
    /// What the seller has put down.
    #[field(owner)]
    pub deposit: u64,
    /// Who has made the highest bid.
    pub bidder: Option<EntityId>,
    category: String,
    asking_price: u64,
}

impl<I: Storable> Default for Listing<I> {
    fn default() -> Self {
        Self {
            id: 0,
            lot: None,
            deposit: 0,
            bidder: None,
            category: String::new(),
            asking_price: 0,
        }
    }
}

/// A row of a seller: the end of a listing's name, from one of its words on.
#[derive(Default, Fields)]
#[fields(name = "social_listing_term")]
pub(super) struct Term {
    pub listing: u64,
    pub term: String,
    category: String,
    asking_price: u64,
}

/// A listing, with all that it holds in escrow.
pub(super) struct Escrow<I> {
    pub lot: Lot<I>,
    pub deposit: u64,
    pub bidder: Option<EntityId>,
}

pub(super) fn declare<G: SocialGame>(rules: Rules<G>) -> Rules<G> {
    let listings = Table::of::<Listing<Item<G>>>()
        .key("id")
        .index(Index::new("id").ascending("id").unique())
        .index(Index::new("bidder").ascending("bidder"))
        .index(Index::new("price").ascending("asking_price"))
        .index(Index::new("category").folded("category").ascending("asking_price"));
    let terms = Table::of::<Term>()
        .key("listing")
        .key("term")
        .index(Index::new("term").ascending("term").ascending("asking_price"))
        .index(
            Index::new("category").folded("category").ascending("term").ascending("asking_price"),
        );
    rules.table(listings).table(terms)
}

/// Text as it is searched.
pub(super) fn term_of(text: &str) -> String {
    names::fold(text).chars().take(MAX_TERM_CHARS).collect()
}

/// In their order in an index, and each once.
pub(super) fn terms_of(name: &str) -> Vec<String> {
    let name = names::fold(name);
    let starts = [0].into_iter().chain(name.match_indices(' ').map(|(space, _)| space + 1));
    let mut terms =
        Vec::from_iter(starts.take(SEARCHED_WORDS).map(|start| term_of(&name[start..])));
    terms.sort_unstable();
    terms.dedup();
    terms
}

/// It opens the seller's record, so the listing stays as it is until the commit.
pub(super) fn open<G: SocialGame>(
    transaction: &mut Transaction<'_, G>,
    id: u64,
) -> Result<Option<Escrow<Item<G>>>, Abort> {
    let found = transaction.query::<Listing<Item<G>>>(&Query::index("id").equal(id))?.rows.pop();
    let Some((seller, Listing { lot: Some(lot), deposit, bidder, .. })) = found else {
        return Ok(None);
    };
    transaction.open(seller)?;
    Ok(Some(Escrow { lot, deposit, bidder }))
}

pub(super) fn put<G: SocialGame>(
    transaction: &mut Transaction<'_, G>,
    escrow: Escrow<Item<G>>,
) -> Outcome {
    let Escrow { lot, deposit, bidder } = escrow;
    let seller = lot.seller.id;
    let asking_price = lot.asking_price();
    let category = lot.category.clone();
    for term in terms_of(&lot.name) {
        transaction.put(
            seller,
            Term { listing: lot.id, term, category: category.clone(), asking_price },
        )?;
    }
    put_for(
        transaction,
        seller,
        Listing { id: lot.id, lot: Some(lot), deposit, bidder, category, asking_price },
    )
}

pub(super) fn remove<G: SocialGame>(
    transaction: &mut Transaction<'_, G>,
    lot: &Lot<Item<G>>,
) -> Outcome {
    for term in terms_of(&lot.name) {
        transaction.remove::<Term>(lot.seller.id, (lot.id, term))?;
    }
    Ok(transaction.remove::<Listing<Item<G>>>(lot.seller.id, lot.id)?)
}
