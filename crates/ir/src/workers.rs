//! The threads that one compilation shares between reading, its passes and its code generation.

use std::cell::{OnceCell, RefCell};
use std::num::NonZeroUsize;
use std::sync::{Mutex, mpsc};

use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::{Body, Module};

/// A thread takes small items in batches of about this size. Neighbours share cache lines.
const SIZE_AT_ONCE: usize = 512;

/// Threads start when there is first more than one thing to do.
pub struct Workers {
    threads: OnceCell<NonZeroUsize>,
    /// The threads beside the caller's.
    helpers: RefCell<Option<ThreadPool>>,
}

impl Workers {
    /// At most `jobs` threads, or one for each core.
    pub fn new(jobs: Option<NonZeroUsize>) -> Workers {
        Workers { threads: jobs.map(OnceCell::from).unwrap_or_default(), helpers: RefCell::default() }
    }

    /// Only the caller's thread.
    pub fn alone() -> Workers {
        Workers::new(Some(NonZeroUsize::MIN))
    }

    /// The most threads that may work, the caller's included.
    pub fn threads(&self) -> usize {
        self.threads.get_or_init(|| std::thread::available_parallelism().unwrap_or(NonZeroUsize::MIN)).get()
    }

    /// For work that is too light to start threads for, but can use them if other work has.
    pub fn if_started<R>(&self, work: impl FnOnce(&Workers) -> R) -> R {
        if self.helpers.borrow().is_some() { work(self) } else { work(&Workers::alone()) }
    }

    /// Takes a quick look at each body. The results are by function, with the default for a declaration.
    pub fn survey<R: Default + Send>(&self, module: &Module, look: impl Fn(usize, &Body) -> R + Sync) -> Vec<R> {
        let bodies = module.functions.iter().map(|function| function.body.as_ref()).enumerate().collect();
        let look = |(index, body): (usize, Option<&Body>)| body.map(|body| look(index, body)).unwrap_or_default();
        self.if_started(|workers| workers.map(bodies, |(_, body)| body.map_or(0, Body::value_count), look))
    }

    /// Takes each body out of the module, and works on it and its function's index. The results are in that order.
    pub fn map_bodies<R: Send>(&self, module: &mut Module, work: impl Fn(&Module, usize, Body) -> R + Sync) -> Vec<R> {
        let functions = module.functions.iter_mut().enumerate();
        let bodies = functions.filter_map(|(index, function)| Some((index, function.body.take()?))).collect();
        self.map(bodies, |(_, body)| body.value_count(), |(index, body)| work(module, index, body))
    }

    /// Keeps the order. An item's `size` is about the number of its instructions.
    pub fn map<T: Send, R: Send>(
        &self,
        items: Vec<T>,
        size: impl Fn(&T) -> usize,
        work: impl Fn(T) -> R + Sync,
    ) -> Vec<R> {
        let wanted = if items.len() > 1 { self.threads().min(items.len()) - 1 } else { 0 };
        self.start(wanted);
        let helpers = self.helpers.borrow();
        let Some(helpers) = helpers.as_ref().filter(|_| wanted > 0) else {
            return items.into_iter().map(work).collect();
        };
        // The largest are taken first, so that no thread is left alone with one at the end.
        let mut waiting: Vec<_> = items.into_iter().enumerate().map(|(at, item)| (size(&item), at, item)).collect();
        waiting.sort_by_key(|&(size, ..)| size / SIZE_AT_ONCE);
        let (waiting, (sender, results)) = (Mutex::new(waiting), mpsc::channel());
        let take = || {
            let (mut waiting, mut total) = (waiting.lock().ok()?, 0);
            let fill = |&(size, ..): &(usize, usize, T)| {
                total += size;
                total >= SIZE_AT_ONCE
            };
            let first = waiting.iter().rposition(fill).unwrap_or(0);
            Some(waiting.split_off(first)).filter(|batch| !batch.is_empty())
        };
        // Results are large, and boxes keep them still while they are put in order.
        let drain = || {
            let done = std::iter::from_fn(take).flatten().map(|(_, at, item)| (at, Box::new(work(item))));
            sender.send(done.collect::<Vec<_>>()).ok();
        };
        helpers.in_place_scope(|scope| {
            (0..wanted).for_each(|_| scope.spawn(|_| drain()));
            drain();
        });
        let mut results: Vec<_> = results.try_iter().flatten().collect();
        results.sort_unstable_by_key(|&(at, _)| at);
        results.into_iter().map(|(_, result)| *result).collect()
    }

    /// Sees to it that there are so many helpers, if the system allows.
    fn start(&self, wanted: usize) {
        if wanted > self.helpers.borrow().as_ref().map_or(0, ThreadPool::current_num_threads)
            && let Ok(pool) = ThreadPoolBuilder::new().num_threads(wanted).build()
        {
            // A new thread may queue behind its parent for milliseconds. One that is woken goes to an idle core.
            pool.broadcast(|_| ());
            self.helpers.replace(Some(pool));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn results_keep_their_order_as_the_threads_grow_in_number() {
        let workers = Workers::new(NonZeroUsize::new(4));
        for count in [0, 1, 2, 1000, 3] {
            let doubled = workers.map((0..count).collect(), |item| item * 37 % 2000, |item| 2 * item);
            assert!(doubled.into_iter().eq((0..count).map(|item| 2 * item)));
            assert_eq!(workers.if_started(Workers::threads), if count > 1 { 4 } else { 1 });
        }
    }
}
