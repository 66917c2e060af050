//! The threads that one compilation shares between its passes and its code generation.

use std::cell::OnceCell;
use std::num::NonZeroUsize;
use std::sync::{Mutex, mpsc};

use rayon::{ThreadPool, ThreadPoolBuilder};
use wavelift_ir::Body;

/// A thread takes small bodies in batches of about so many values. Neighbours share cache lines.
const VALUES_AT_ONCE: usize = 512;

/// Threads start when there is first more than one thing to do.
pub struct Workers {
    jobs: Option<NonZeroUsize>,
    /// The threads beside the caller's.
    helpers: OnceCell<Option<ThreadPool>>,
}

impl Workers {
    /// At most `jobs` threads, or one for each core.
    pub fn new(jobs: Option<NonZeroUsize>) -> Workers {
        Workers { jobs, helpers: OnceCell::new() }
    }

    /// Works on bodies, each with its function's index. The results come in the order of the indices.
    pub fn map<R: Send>(&self, mut bodies: Vec<(usize, Body)>, work: impl Fn((usize, Body)) -> R + Sync) -> Vec<R> {
        let start = || {
            let jobs = self.jobs.or_else(|| std::thread::available_parallelism().ok())?.get();
            let pool =
                (jobs > 1).then(|| ThreadPoolBuilder::new().num_threads(jobs.min(bodies.len()) - 1).build().ok())?;
            // A new thread may queue behind its parent for milliseconds. One that is woken goes to an idle core.
            pool.inspect(|pool| _ = pool.broadcast(|_| ()))
        };
        let Some(Some(helpers)) = (bodies.len() > 1).then(|| self.helpers.get_or_init(start)) else {
            return bodies.into_iter().map(work).collect();
        };
        // The largest are taken first, so that no thread is left alone with one at the end.
        bodies.sort_by_key(|(_, body)| body.value_count() / VALUES_AT_ONCE);
        let (waiting, (sender, results)) = (Mutex::new(bodies), mpsc::channel());
        let take = || {
            let (mut waiting, mut values) = (waiting.lock().ok()?, 0);
            let fill = |(_, body): &(usize, Body)| {
                values += body.value_count();
                values >= VALUES_AT_ONCE
            };
            let first = waiting.iter().rposition(fill).unwrap_or(0);
            Some(waiting.split_off(first)).filter(|batch| !batch.is_empty())
        };
        let drain = || {
            let done: Vec<_> = std::iter::from_fn(take).flatten().map(|item| (item.0, work(item))).collect();
            sender.send(done).ok();
        };
        helpers.in_place_scope(|scope| {
            (0..helpers.current_num_threads()).for_each(|_| scope.spawn(|_| drain()));
            drain();
        });
        let mut results: Vec<_> = results.try_iter().flatten().collect();
        results.sort_by_key(|&(index, _)| index);
        results.into_iter().map(|(_, result)| result).collect()
    }
}
