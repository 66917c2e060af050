//! Shares the cores among several compiles, and shows how far they are.

use std::num::NonZeroUsize;
use std::sync::Once;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use rayon::ThreadPoolBuilder;
use rayon::prelude::*;
use wavelift_ir::Workers;

/// Work that is over sooner shows no bar.
const PATIENCE: Duration = Duration::from_millis(300);
/// As much as a main thread has, so that what compiles alone compiles in a batch.
const STACK_BYTES: usize = 8 << 20;

type Jobs = Option<NonZeroUsize>;

/// Keeps the order. `work` is told how many of the `jobs` threads are its own. A single task starts no thread.
pub fn map<T: Sync, R: Send>(tasks: &[T], jobs: Jobs, work: impl Fn(&T, Jobs) -> R + Sync) -> Vec<R> {
    if let [task] = tasks {
        return vec![work(task, jobs)];
    }
    let threads = Workers::new(jobs).threads();
    let share = NonZeroUsize::new(threads.div_ceil(tasks.len().max(1)));

    let style =
        ProgressStyle::with_template("compiling {wide_bar} {pos}/{len}, {eta} left").expect("it is well formed");
    let bar = ProgressBar::with_draw_target(Some(tasks.len() as u64), ProgressDrawTarget::hidden()).with_style(style);
    let reveal = Once::new();
    let counted = |task| {
        let result = work(task, share);
        if bar.elapsed() > PATIENCE {
            // This target draws only on a terminal.
            reveal.call_once(|| bar.set_draw_target(ProgressDrawTarget::stderr()));
        }
        bar.inc(1);
        result
    };
    let results = match ThreadPoolBuilder::new().num_threads(threads.min(tasks.len())).stack_size(STACK_BYTES).build() {
        Ok(pool) => pool.install(|| tasks.par_iter().with_max_len(1).map(counted).collect()),
        Err(_) => tasks.iter().map(counted).collect(),
    };
    bar.finish_and_clear();
    results
}
