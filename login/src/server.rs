//! What the routes share, and which there are.

use std::net::IpAddr;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use axum::extract::State;
use axum::routing::get;
use axum::{Json, Router, middleware};
use tokio::sync::{Semaphore, oneshot};
use worldmesh_base::id::{AccountId, EntityId, QueryId};
use worldmesh_base::table::Table;
use worldmesh_cluster::admission::{Census, EntryAnswer, EntryRequest};
use worldmesh_cluster::member::Member;
use worldmesh_cluster::ticket::TicketSigner;
use worldmesh_config::Config;
use worldmesh_http::{Limit, PasswordGuesses, describe, documented};
use worldmesh_net::{Caller, Origins};
use worldmesh_protocol::CloseReason;
use worldmesh_store::SharedStore;

use crate::page::Page;
use crate::realms::Realms;
use crate::refusal::{Failure, Refusal};
use crate::token::TokenKey;
use crate::{Issuer, LoginCore, LoginResources, characters, guard, page, realms, sign_in};

/// An address may make this many requests of any kind for each sign-in that it may try.
const REQUESTS_PER_ATTEMPT: u32 = 50;
/// Enough to ask for one's place in the queue twice a second.
const REQUESTS_OF_AN_ACCOUNT: u32 = 240;
const DELETIONS_OF_AN_ACCOUNT: u32 = 30;
/// Each hash takes 19 MiB, and a core while it lasts. Beyond those that wait, more are refused.
const HASHES_AT_ONCE: usize = 2;
const MAX_WAITING_HASHES: usize = 256;
const MASTER_TIMEOUT: Duration = Duration::from_secs(2);

pub type Shared = State<Arc<Server>>;

pub struct Server {
    pub config: Config,
    pub store: SharedStore,
    pub tickets: TicketSigner,
    pub tokens: TokenKey,
    pub authority: String,
    pub issuer: Option<Issuer>,
    pub realms: Realms,
    pub page: Page,
    pub origins: Origins,
    pub requests_by_address: Limit<IpAddr>,
    pub attempts_by_address: Limit<IpAddr>,
    pub requests_by_account: Limit<AccountId>,
    /// Otherwise a player could start a game's limits afresh at will, with a new character.
    pub deletions_by_account: Limit<AccountId>,
    pub guesses: PasswordGuesses,
    /// How often the log may say that `login.proxies` does not fit.
    pub proxy_warnings: Limit<()>,
    hashing: Arc<Semaphore>,
    waiting_hashes: Semaphore,
    caller: Caller<Member<LoginCore>>,
    entry_requests: Mutex<Table<QueryId, oneshot::Sender<EntryAnswer>>>,
}

impl Server {
    pub fn new(resources: LoginResources, caller: Caller<Member<LoginCore>>) -> Self {
        let LoginResources { config, store, tickets, authority, issuer, page } = resources;
        let login = &config.login;
        Self {
            store: SharedStore::new(store),
            tokens: TokenKey(tickets.session_key()),
            realms: Realms::new(login, &tickets),
            page: Page::new(page, login.page),
            origins: Origins::new(&login.origins),
            requests_by_address: Limit::per_minute(
                login.attempts_per_address * REQUESTS_PER_ATTEMPT,
            ),
            attempts_by_address: Limit::per_minute(login.attempts_per_address),
            requests_by_account: Limit::per_minute(REQUESTS_OF_AN_ACCOUNT),
            deletions_by_account: Limit::per_hour(DELETIONS_OF_AN_ACCOUNT),
            guesses: PasswordGuesses::per_minute(login.attempts_per_account),
            proxy_warnings: Limit::per_minute(1),
            hashing: Semaphore::new(HASHES_AT_ONCE).into(),
            waiting_hashes: Semaphore::new(MAX_WAITING_HASHES),
            entry_requests: Mutex::default(),
            config,
            tickets,
            authority,
            issuer,
            caller,
        }
    }

    pub fn router(self: Arc<Self>) -> Router {
        let routes = documented![
            sign_in::options,
            sign_in::register,
            sign_in::sign_in,
            sign_in::sign_out,
            sign_in::change_password,
            characters::list,
            characters::create,
            characters::delete,
            characters::enter,
            realms::list,
            realms::keys,
            realms::visitors::expel,
        ];
        let (router, routes): (Router<Arc<Self>>, _) = routes.split_for_parts();
        let document =
            describe::<Failure>(&routes, "Worldmesh login API", "The token is that of a session.");
        router
            .route("/openapi.json", get(async || Json(document)))
            .method_not_allowed_fallback(async || {
                Refusal::NotFound("such route for that method".into())
            })
            .fallback(page::serve)
            .layer(middleware::from_fn_with_state(self.clone(), realms::forward))
            .layer(middleware::from_fn_with_state(self.clone(), guard::guard))
            .layer(guard::cors(self.origins.clone()))
            .route("/healthz", get(async || "ok\n"))
            .with_state(self)
    }

    /// Runs work that hashes a password.
    pub async fn hash<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T, Refusal> {
        let busy = || Refusal::Unavailable("too many are signing in just now".into());
        let _place = self.waiting_hashes.try_acquire().map_err(|_| busy())?;
        // It goes with the work, which runs on even if its client hangs up.
        let turn = self.hashing.clone().acquire_owned().await;
        tokio::task::spawn_blocking(move || (work(), turn).0).await.map_err(|_| busy())
    }

    pub async fn request_entry(
        self: &Arc<Self>,
        entry_request: EntryRequest,
    ) -> Result<EntryAnswer, Refusal> {
        let server = self.clone();
        let (answer, verdict) = oneshot::channel();
        let ask = move |core: &mut Member<LoginCore>, now| {
            let query =
                core.with(now, |login_core, cx| login_core.request_entry(cx, entry_request));
            let mut entry_requests = server.entry_requests();
            entry_requests.retain(|_, waiting| !waiting.is_closed());
            entry_requests.insert(query, answer);
        };
        self.caller.tell(ask).await;
        let verdict = tokio::time::timeout(MASTER_TIMEOUT, verdict).await.ok().and_then(Result::ok);
        verdict.ok_or_else(|| Refusal::Unavailable("the master does not answer".into()))
    }

    pub fn deliver(&self, query: QueryId, verdict: EntryAnswer) {
        if let Some(waiting) = self.entry_requests().swap_remove(&query) {
            let _ = waiting.send(verdict);
        }
    }

    pub async fn expel(&self, player: EntityId, reason: CloseReason, detail: &str) {
        let detail = detail.to_owned();
        self.caller
            .tell(move |core, now| {
                core.with(now, |login_core, cx| login_core.expel(cx, player, reason, detail))
            })
            .await;
    }

    /// `None` while the master does not answer.
    pub async fn census(&self) -> Option<Census> {
        let (answer, census) = oneshot::channel();
        let ask = move |core: &mut Member<LoginCore>, now| {
            let _ = answer.send(core.with(now, |login_core, cx| login_core.census(cx.now)));
        };
        self.caller.tell(ask).await;
        census.await.ok().flatten()
    }

    fn entry_requests(&self) -> MutexGuard<'_, Table<QueryId, oneshot::Sender<EntryAnswer>>> {
        self.entry_requests.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
