//! Runs the game's jobs, each try on a thread of its own. So one that blocks holds up neither a tick nor another job.

use std::panic::{AssertUnwindSafe, catch_unwind};

use tokio::runtime::{Builder, Runtime};
use tokio::sync::oneshot;
use worldmesh_base::id::{RequestId, RequestIdInternals};
use worldmesh_base::table::Table;
use worldmesh_game::{JobFailure, JobOutcome, JobRules, JobWork, job_outcome};
use worldmesh_protocol::fields::{Payload, PayloadInternals};
use worldmesh_transport::web_agent;

/// A longer answer could not be a message.
const MAX_ANSWER_BYTES: u64 = 64 << 10;

/// One try of a job, for the driver to run.
#[derive(Debug)]
pub struct JobRun {
    pub key: RequestId,
    pub rules: JobRules,
    pub input: Payload,
}

#[derive(Default)]
pub struct JobRunner {
    /// All functions share it, so that a client which one has made serves the next. It is made for the first.
    runtime: Option<Runtime>,
    /// By URL.
    agents: Table<String, ureq::Agent>,
}

type Work = Box<dyn FnOnce() -> JobOutcome + Send>;

impl JobRunner {
    pub fn start(&mut self, run: JobRun) -> impl Future<Output = JobOutcome> + use<> {
        let timeout = run.rules.timeout;
        let (sender, receiver) = oneshot::channel();
        let started = self.work_for(run).and_then(|work| {
            std::thread::Builder::new().spawn(move || {
                let outcome = catch_unwind(AssertUnwindSafe(work));
                let _ = sender
                    .send(outcome.unwrap_or_else(|_| Err(JobFailure::passing("it has panicked"))));
            })
        });
        async move {
            started.map_err(JobFailure::passing)?;
            match tokio::time::timeout(timeout, receiver).await {
                Ok(Ok(outcome)) => outcome,
                _ => Err(timed_out()),
            }
        }
    }

    fn work_for(&mut self, JobRun { key, rules, input }: JobRun) -> std::io::Result<Work> {
        let timeout = rules.timeout;
        Ok(match rules.work {
            JobWork::Function(function) => {
                let runtime = match &mut self.runtime {
                    Some(runtime) => runtime,
                    none => none.insert(
                        Builder::new_multi_thread().worker_threads(1).enable_all().build()?,
                    ),
                };
                let runtime = runtime.handle().clone();
                Box::new(move || {
                    let call = async {
                        tokio::time::timeout(timeout, function(input, key.to_hex())).await
                    };
                    runtime.block_on(call).unwrap_or_else(|_| Err(timed_out()))
                })
            }
            JobWork::Post { url, headers } => {
                let agent = self.agents.entry(url.clone()).or_insert_with(|| web_agent(&url, None));
                let mut request = agent.post(&url).config().timeout_global(Some(timeout)).build();
                for (name, value) in headers {
                    request = request.header(name, value);
                }
                Box::new(move || post(request, key, &input))
            }
        })
    }
}

impl Drop for JobRunner {
    /// A runtime cannot be dropped inside another.
    fn drop(&mut self) {
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_background();
        }
    }
}

fn timed_out() -> JobFailure {
    JobFailure::passing("it has run out of time")
}

fn post(
    request: ureq::RequestBuilder<ureq::typestate::WithBody>,
    key: RequestId,
    input: &Payload,
) -> JobOutcome {
    let request = request.header("Idempotency-Key", key.to_hex());
    let mut response = request.send_json(input.to_json()).map_err(JobFailure::passing)?;
    let status = response.status();
    if !status.is_success() {
        let is_final = !status.is_server_error() && !matches!(status.as_u16(), 408 | 409 | 429);
        return Err(JobFailure { why: format!("the service has answered {status}"), is_final });
    }
    let body = match response.body_mut().with_config().limit(MAX_ANSWER_BYTES).read_to_vec() {
        Err(error @ ureq::Error::BodyExceedsLimit(_)) => return Err(JobFailure::lasting(error)),
        body => body.map_err(JobFailure::passing)?,
    };
    let json =
        if body.is_empty() { Ok(serde_json::Value::Null) } else { serde_json::from_slice(&body) };
    job_outcome(Ok(json.map_err(|error| {
        JobFailure::lasting(format!("the service's answer is no JSON: {error}"))
    })?))
}
