//! The threads that work on a module together.
//!
//! They are started once and then woken for each phase. A new thread often waits milliseconds behind its parent for a
//! core, which is as long as a phase takes, while one that wakes gets an idle core at once.

use std::num::NonZeroUsize;
use std::sync::{Mutex, PoisonError};

use rayon_core::{ThreadPool, ThreadPoolBuilder};

/// The stack that a thread needs for input that nests as deeply as the reader allows.
pub const STACK_BYTES: usize = 64 << 20;
/// Beyond the first two, a thread is worth starting for this much input.
const BYTES_PER_THREAD: usize = 1 << 15;

/// The calling thread and its helpers.
pub struct Team(Option<ThreadPool>);

impl Team {
    pub const ALONE: Self = Self(None);

    /// Up to `threads`, for an input of this size. If the system refuses threads, the caller works alone.
    pub fn new(threads: NonZeroUsize, input_bytes: usize) -> Self {
        let helpers = threads.get().min(2 + input_bytes / BYTES_PER_THREAD) - 1;
        let start = || ThreadPoolBuilder::new().num_threads(helpers).stack_size(STACK_BYTES).build().ok();
        Self((helpers > 0).then(start).flatten().inspect(|pool| _ = pool.broadcast(|_| ())))
    }

    pub fn size(&self) -> NonZeroUsize {
        NonZeroUsize::MIN.saturating_add(self.0.as_ref().map_or(0, ThreadPool::current_num_threads))
    }

    /// Does `own`, which may use the team too, while a helper does `errand`.
    pub fn beside<A, B: Send>(&self, own: impl FnOnce() -> A, errand: impl FnOnce() -> B + Send) -> (A, B) {
        let Some(pool) = &self.0 else { return (own(), errand()) };
        let mut brought = None;
        let result = pool.in_place_scope(|scope| {
            scope.spawn(|_| brought = Some(errand()));
            own()
        });
        (result, brought.expect("a scope waits for its jobs"))
    }

    /// Starts the jobs in order, each on whichever thread is free, and returns their results in that order.
    pub fn map<J, R: Send>(&self, jobs: impl Iterator<Item = J> + Send, work: impl Fn(J) -> R + Sync) -> Vec<R> {
        self.map_with(|| (), jobs, |(), job| work(job))
    }

    /// Like [`map`](Self::map), with some tools that each thread makes for itself and keeps from job to job.
    pub fn map_with<T, J, R: Send>(
        &self,
        make_tools: impl Fn() -> T + Sync,
        jobs: impl Iterator<Item = J> + Send,
        work: impl Fn(&mut T, J) -> R + Sync,
    ) -> Vec<R> {
        let Some(pool) = &self.0 else {
            let mut tools = make_tools();
            return jobs.map(|job| work(&mut tools, job)).collect();
        };
        let (jobs, results) = (Mutex::new(jobs.enumerate()), Mutex::new(Vec::new()));
        let take_part = || {
            let claimed = std::iter::from_fn(|| jobs.lock().unwrap_or_else(PoisonError::into_inner).next());
            let mut tools = make_tools();
            let own: Vec<(usize, R)> = claimed.map(|(place, job)| (place, work(&mut tools, job))).collect();
            results.lock().unwrap_or_else(PoisonError::into_inner).extend(own);
        };
        pool.in_place_scope(|scope| {
            scope.spawn_broadcast(|_, _| take_part());
            take_part();
        });
        let mut results = results.into_inner().unwrap_or_else(PoisonError::into_inner);
        results.sort_by_key(|result| result.0);
        results.into_iter().map(|result| result.1).collect()
    }
}
