//! `/healthz`, `/readyz` and `/metrics`. They answer from a process's start, and by way of its core once
//! that runs, so a core that hangs fails them.

use std::pin::Pin;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use axum::extract::Request;
use axum::http::{StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Json, Router, middleware};
use rustix::time::{ClockId, clock_gettime};
use worldmesh_base::role::Role;
use worldmesh_base::time::Time;
use worldmesh_config::is_loopback_host;
use worldmesh_net::{Caller, Listener};

use crate::Metrics;

/// Why a process is not ready.
type Readiness = Result<(), String>;
type ProbeFuture = Pin<Box<dyn Future<Output = Option<(Readiness, Metrics)>> + Send>>;

#[derive(Clone)]
pub struct Probes {
    role: Role,
    stands_by: Arc<AtomicBool>,
    core: Arc<OnceLock<Box<dyn Fn() -> ProbeFuture + Send + Sync>>>,
}

fn refusal(status: StatusCode, error: &str) -> Response {
    (status, Json(serde_json::json!({ "error": error }))).into_response()
}

impl Probes {
    pub fn new(role: Role) -> Self {
        Self { role, stands_by: Arc::default(), core: Arc::default() }
    }

    /// A master is ready once it could take the leader's place.
    pub fn note_standing_by(&self) {
        self.stands_by.store(true, Ordering::Relaxed);
    }

    /// From now on, `examine` gives the answers.
    pub fn watch<C: 'static>(
        &self,
        core: Caller<C>,
        examine: fn(&mut C, Time, &mut Metrics) -> Readiness,
    ) {
        let ask = move |core: &mut C, now| {
            let mut metrics = Metrics::default();
            (examine(core, now, &mut metrics), metrics)
        };
        let _ = self.core.set(Box::new(move || {
            let core = core.clone();
            Box::pin(async move { core.ask(ask).await })
        }));
    }

    async fn examine(&self) -> (Readiness, Metrics) {
        let mut metrics = Metrics::default();
        let readiness = match self.core.get() {
            Some(examine) => {
                return examine().await.unwrap_or((Err("it is stopping".into()), metrics));
            }
            None if self.stands_by.load(Ordering::Relaxed) => {
                metrics.leader(false);
                Ok(())
            }
            None => Err("it has yet to join the cluster".into()),
        };
        (readiness, metrics)
    }

    pub async fn metrics(self) -> Response {
        let (readiness, mut metrics) = self.examine().await;
        let build = [self.role.to_string(), worldmesh_base::VERSION.into()];
        let cpu = clock_gettime(ClockId::ProcessCPUTime);
        metrics.gauges(
            "build_info",
            "The process's role and version.",
            ["role", "version"],
            [(build, 1.0)],
        );
        metrics.gauge("ready", "Whether the process takes work.", readiness.is_ok());
        metrics.counter(
            "cpu_seconds",
            "CPU time of the whole process.",
            cpu.tv_sec as f64 + cpu.tv_nsec as f64 / 1e9,
        );
        ([(header::CONTENT_TYPE, prometheus::TEXT_FORMAT)], metrics.to_text()).into_response()
    }

    pub async fn serve(self, socket: Listener) {
        let [health, readiness] = [self.clone(), self.clone()];
        let is_on_loopback = socket.address.ip().is_loopback();
        let is_ready = async move || match readiness.examine().await.0 {
            Ok(()) => "ok\n".into_response(),
            Err(why) => refusal(StatusCode::SERVICE_UNAVAILABLE, &why),
        };
        // A web page can point a name of its own at loopback.
        let check_host = move |request: Request, next: Next| async move {
            let host = request.headers().get(header::HOST).and_then(|host| host.to_str().ok());
            if is_on_loopback && !host.is_some_and(is_loopback_host) {
                refusal(StatusCode::FORBIDDEN, "`Host` must name loopback")
            } else {
                next.run(request).await
            }
        };
        let router = Router::new()
            .route("/healthz", get(async move || (health.examine().await, "ok\n").1))
            .route("/readyz", get(is_ready))
            .route("/metrics", get(async move || self.metrics().await))
            .fallback(async || {
                refusal(StatusCode::NOT_FOUND, "the routes here are /metrics, /healthz and /readyz")
            })
            .layer(middleware::from_fn(check_host));
        crate::serve(socket.into_socket(), None, false, router).await;
    }
}
