//! What the virtual clock runs in place of a game's job.

use serde::Serialize;
use serde::de::DeserializeOwned;
use worldmesh_client::Payload;
use worldmesh_game::{JobOutcome, job_input, job_outcome};

type Function = dyn FnMut(&Payload, &str) -> JobOutcome;

/// Stands in for a job on the virtual clock, which never runs the real one. There, a job without one fails.
pub struct StandIn {
    job: String,
    function: Box<Function>,
}

impl StandIn {
    /// `function` gets each try's input and key, and returns what the job's own function would.
    pub fn new<I: DeserializeOwned, M: Serialize>(
        job: &str,
        mut function: impl FnMut(I, &str) -> Result<M, String> + 'static,
    ) -> Self {
        let erased =
            move |input: &Payload, key: &str| job_outcome(function(job_input(input)?, key));
        Self { job: job.into(), function: Box::new(erased) }
    }
}

/// Absent if it stands in for another job.
pub fn run_stand_in(
    stand_in: &mut StandIn,
    job: &str,
    input: &Payload,
    key: &str,
) -> Option<JobOutcome> {
    (stand_in.job == job).then(|| (stand_in.function)(input, key))
}
