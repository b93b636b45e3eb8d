//! Shares a tick's views out among jobs, and takes each job's views through their steps.
//!
//! While one view is filled, those behind it are each a step further from being ready, and wait for memory.

use worldmesh_aoi::Slot;
use worldmesh_base::id::ClientId;
use worldmesh_view_state::prefetch_list::PrefetchList;

use super::ViewSources;
use super::looking::{LookScratch, Nearest};
use crate::builder::OutputBuilder;
use crate::gateway::{Effect, JobRunner};
use crate::player::Player;
use crate::subscriptions::Subscriptions;

/// A job sets up buffers of its own, so it fills at least so many views. It fills more rather than exceed `USUAL_JOBS`.
pub const VIEWS_FOR_A_JOB: usize = 128;
const MAX_VIEWS_FOR_A_JOB: usize = 1024;
const USUAL_JOBS: usize = 32;
/// From asking for a player's memory to filling their view.
const STEPS: usize = 4;

/// What comes of the views that one job fills.
#[derive(Default)]
pub struct JobOutput {
    pub effects: Vec<(ClientId, Effect)>,
    pub pinned: Vec<Slot>,
    pub unpinned: Vec<Slot>,
}

impl ViewSources<'_> {
    /// `viewers` have bodies, and are in [`neighbour_order`](super::neighbour_order).
    pub fn fill_all(
        &self,
        viewers: &mut [(ClientId, &mut Player)],
        subscriptions: &Subscriptions,
        job_runner: JobRunner,
    ) -> Vec<JobOutput> {
        let views = (viewers.len() / USUAL_JOBS).clamp(VIEWS_FOR_A_JOB, MAX_VIEWS_FOR_A_JOB);
        let mut outputs = Vec::from_iter(viewers.chunks(views).map(|_| JobOutput::default()));
        let jobs = viewers.chunks_mut(views).zip(&mut outputs);
        let jobs = jobs
            .map(|(some, output)| Box::new(|| self.fill_some(some, subscriptions, output)) as _);
        job_runner(&mut Vec::from_iter(jobs));
        outputs
    }

    fn fill_some(
        &self,
        viewers: &mut [(ClientId, &mut Player)],
        subscriptions: &Subscriptions,
        output: &mut JobOutput,
    ) {
        let mut builder = OutputBuilder::default();
        let mut scratch = LookScratch::default();
        let mut nearest = <[Nearest; STEPS]>::default();
        let mut list = PrefetchList::default();
        for newest in 0..viewers.len() + STEPS {
            let [loading, looking, finding, filling] =
                [1, 2, 3, STEPS].map(|lag| newest.wrapping_sub(lag));
            if let Some((_, player)) = viewers.get_mut(looking) {
                self.look(player, &mut scratch, &mut nearest[looking % STEPS]);
                player.view.prefetch_nearest(&nearest[looking % STEPS], &mut list);
            }
            if let Some((_, player)) = viewers.get(finding) {
                player.view.prefetch_newcomers(&nearest[finding % STEPS], self.encoded, &mut list);
                player.view.prefetch_lap(self.visibility_rules, &mut list);
            }
            if let Some((_, player)) = viewers.get(loading) {
                player.view.prefetch_tick(self.beat(player.entity), self.encoded, &mut list);
            }
            if let Some((_, player)) = viewers.get(newest) {
                list.add::<Player>(player);
            }
            list.start();
            if let Some((client, player)) = viewers.get_mut(filling) {
                let is_cold = player.is_cold(subscriptions);
                self.fill(
                    (*client, player),
                    is_cold,
                    (&mut builder, &mut nearest[filling % STEPS]),
                    output,
                );
            }
            list.finish();
        }
        output.effects = builder.outbox.into_effects();
    }
}
