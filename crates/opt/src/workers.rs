//! The threads that one compilation shares between its passes and its code generation.

use std::cell::OnceCell;
use std::num::NonZeroUsize;

use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

/// Threads start when there is first more than one thing to do.
pub struct Workers {
    jobs: Option<NonZeroUsize>,
    pool: OnceCell<Option<ThreadPool>>,
}

impl Workers {
    /// At most `jobs` threads, or one for each core.
    pub fn new(jobs: Option<NonZeroUsize>) -> Workers {
        Workers { jobs, pool: OnceCell::new() }
    }

    /// Keeps the order of the results.
    pub fn map<T: Send, R: Send>(&self, items: Vec<T>, work: impl Fn(T) -> R + Sync + Send) -> Vec<R> {
        let start = || {
            let jobs = self.jobs.or_else(|| std::thread::available_parallelism().ok())?.get();
            (jobs > 1).then(|| ThreadPoolBuilder::new().num_threads(jobs.min(items.len())).build().ok())?
        };
        match (items.len() > 1).then(|| self.pool.get_or_init(start)) {
            Some(Some(pool)) => pool.install(|| items.into_par_iter().map(work).collect()),
            _ => items.into_iter().map(work).collect(),
        }
    }
}
