//! Work that runs outside the cluster's ticks and transactions, such as a call to a studio's web service.

use std::fmt;
use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;
use worldmesh_protocol::fields::Payload;

use crate::outcome::encode;

const MAX_TIMEOUT: Duration = Duration::from_secs(600);
const MAX_RETRIES: u32 = 1000;
const FIRST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(300);

/// A kind of work that a transaction can start. It runs after the commit, at least once, and its result comes back
/// once, as a message to the record. If its last try fails, the record's `refused` hook gets its input and the reason.
pub struct Job(pub(crate) JobRules);

/// What a [`Job`] has declared.
#[derive(Debug, Clone)]
pub struct JobRules {
    pub name: String,
    pub timeout: Duration,
    pub retries: u32,
    pub work: JobWork,
}

pub type JobOutcome = Result<Payload, JobFailure>;
type JobFunction =
    dyn Fn(Payload, String) -> Pin<Box<dyn Future<Output = JobOutcome>>> + Send + Sync;

#[derive(Clone)]
pub enum JobWork {
    /// It takes the input and the key.
    Function(Arc<JobFunction>),
    Post {
        url: String,
        headers: Vec<(String, String)>,
    },
}

/// A URL or a header may hold a secret.
impl fmt::Debug for JobWork {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if let Self::Function(_) = self { "a function" } else { "a post" })
    }
}

/// Why one try of a job has failed.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct JobFailure {
    pub why: String,
    /// Another try would fail too.
    pub is_final: bool,
}

impl JobFailure {
    pub fn passing(why: impl ToString) -> Self {
        Self { why: why.to_string(), is_final: false }
    }

    pub fn lasting(why: impl ToString) -> Self {
        Self { why: why.to_string(), is_final: true }
    }
}

/// A job's input, in the type that its function takes.
pub fn job_input<I: DeserializeOwned>(input: &Payload) -> Result<I, JobFailure> {
    input
        .decode()
        .map_err(|error| JobFailure::lasting(format!("its input is of another type: {error}")))
}

/// What a job's function has returned, as the engine takes it.
pub fn job_outcome(result: Result<impl Serialize, String>) -> JobOutcome {
    encode(&result.map_err(JobFailure::passing)?).map_err(JobFailure::lasting)
}

impl Job {
    /// One that calls an async function, on a Tokio runtime. That gets the input, and a key which is the same in each
    /// try. It returns a message for the record, or an error after which it is tried again.
    pub fn new<I, M, F>(
        name: &str,
        function: impl Fn(I, String) -> F + Send + Sync + 'static,
    ) -> Self
    where
        I: DeserializeOwned,
        M: Serialize,
        F: Future<Output = Result<M, String>> + 'static,
    {
        let erased = move |input: Payload, key| -> Pin<Box<dyn Future<Output = JobOutcome>>> {
            let call = job_input(&input).map(|input| function(input, key));
            Box::pin(async { job_outcome(call?.await) })
        };
        Self(JobRules::new(name, JobWork::Function(Arc::new(erased))))
    }

    /// One that posts its input to `url` as JSON, with these headers and with its key as `Idempotency-Key`. The JSON
    /// of the answer is the message. A status of 3xx or 4xx fails it for good, except for 408, 409 and 429.
    pub fn post(name: &str, url: &str, headers: &[(&str, &str)]) -> Self {
        let headers = headers.iter().map(|&(name, value)| (name.into(), value.into())).collect();
        Self(JobRules::new(name, JobWork::Post { url: url.into(), headers }))
    }

    /// How long one try may take, up to 10 minutes. It is 10 s unless this is given.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.0.timeout = timeout;
        self
    }

    /// How often it is tried again, after pauses that double from 1 s up to 5 minutes. It is 8 unless this is given.
    pub fn retries(mut self, retries: u32) -> Self {
        self.0.retries = retries;
        self
    }
}

impl JobRules {
    pub fn new(name: &str, work: JobWork) -> Self {
        Self { name: name.into(), timeout: Duration::from_secs(10), retries: 8, work }
    }

    /// The pause after a failure that follows so many others, unless it was the last try.
    pub fn pause_after(&self, earlier_failures: u32) -> Option<Duration> {
        let pause = FIRST_PAUSE.saturating_mul(2u32.saturating_pow(earlier_failures));
        (earlier_failures < self.retries).then_some(pause.min(LONGEST_PAUSE))
    }

    pub(crate) fn check(&self) -> Result<(), String> {
        match &self.work {
            _ if self.timeout.is_zero() || self.timeout > MAX_TIMEOUT => {
                Err(format!("with a timeout that is not above 0 and at most {MAX_TIMEOUT:?}"))
            }
            _ if self.retries > MAX_RETRIES => Err(format!("with over {MAX_RETRIES} retries")),
            JobWork::Post { url, .. }
                if !url.starts_with("http://") && !url.starts_with("https://") =>
            {
                Err("with a URL that starts with neither http:// nor https://".into())
            }
            _ => Ok(()),
        }
    }
}
