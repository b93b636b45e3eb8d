//! Fetches what a hook has asked to read, and runs it again.

use worldmesh_base::id::{AttemptId, EntityId};
use worldmesh_base::table::{Set, Table};
use worldmesh_cluster::message::ToObjectServer;
use worldmesh_game::{Found, Lookup, Whereabouts};
use worldmesh_store::{Request, StoreError};

use super::Transactions;
use super::answers::Ending;
use super::attempt::{Attempt, Stage};
use crate::env::Env;
use crate::saves::STORE_FAILED;

type Place = Option<Whereabouts>;

#[derive(Default)]
pub struct Fetch {
    /// How many answers the store has yet to give.
    unread: usize,
    /// The lookups of places, the players whose owners have yet to answer, and the answers.
    parties: Vec<(Vec<EntityId>, Vec<&'static str>)>,
    unlocated: Set<EntityId>,
    places: Table<EntityId, Place>,
}

impl Fetch {
    fn locate(&self, env: &mut Env<'_>, attempt: AttemptId) {
        let names = self.parties.iter().flat_map(|(_, names)| names);
        let fields = Vec::from_iter(names.map(|&name| name.to_owned()));
        for &player in &self.unlocated {
            // An owner that is ceding is asked too, since the move may be waiting for this attempt's locks.
            if let Some(owner) = env.cx.directory.shards.ownership_of(player).owner {
                env.send_to_server(
                    owner,
                    ToObjectServer::Locate { attempt, player, fields: fields.clone() },
                );
            }
        }
    }
}

impl Transactions {
    pub(super) fn fetch(&mut self, env: &mut Env<'_>, id: AttemptId, lookups: Vec<Lookup>) {
        let mut fetch = Fetch::default();
        for lookup in lookups {
            if let Lookup::Places(players, fields) = lookup {
                fetch.unlocated.extend(&players);
                fetch.parties.push((players, fields));
            } else {
                fetch.unread += 1;
                env.ask_store(Request::LookUp(id, lookup));
            }
        }
        fetch.locate(env, id);
        self.attempts[&id].stage = Stage::Fetching(fetch);
        self.go_on_if_fetched(env, id);
    }

    pub fn note_looked_up(
        &mut self,
        env: &mut Env<'_>,
        id: AttemptId,
        lookup: Lookup,
        answer: Result<Found, StoreError>,
    ) {
        let Some(Attempt { stage: Stage::Fetching(fetch), found, .. }) = self.attempts.get_mut(&id)
        else {
            return;
        };
        match answer {
            Ok(answer) => {
                fetch.unread -= 1;
                found.push((lookup, answer));
                self.go_on_if_fetched(env, id);
            }
            Err(error) => {
                tracing::error!(%error, "cannot answer a hook's query");
                self.end(env, id, Ending::unavailable(STORE_FAILED));
            }
        }
    }

    pub fn note_whereabouts(
        &mut self,
        env: &mut Env<'_>,
        id: AttemptId,
        player: EntityId,
        place: Place,
    ) {
        if let Some(Attempt { stage: Stage::Fetching(fetch), .. }) = self.attempts.get_mut(&id)
            && fetch.unlocated.swap_remove(&player)
        {
            fetch.places.insert(player, place);
            self.go_on_if_fetched(env, id);
        }
    }

    /// Shards have changed hands, and their old owners may never answer.
    pub fn locate_again(&mut self, env: &mut Env<'_>) {
        for (&id, attempt) in &self.attempts {
            if let Stage::Fetching(fetch) = &attempt.stage {
                fetch.locate(env, id);
            }
        }
    }

    fn go_on_if_fetched(&mut self, env: &mut Env<'_>, id: AttemptId) {
        let Attempt { stage: Stage::Fetching(fetch), found, .. } = &mut self.attempts[&id] else {
            unreachable!("it is fetching")
        };
        if fetch.unread > 0 || !fetch.unlocated.is_empty() {
            return;
        }
        for (players, fields) in fetch.parties.drain(..) {
            let places = players.iter().map(|player| fetch.places[player].clone()).collect();
            found.push((Lookup::Places(players, fields), Found::Places(places)));
        }
        self.run_hook(env, id);
    }
}
