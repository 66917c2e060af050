//! What is recorded about a compilation on request.

use std::time::{Duration, Instant};

use crate::{Decision, Verdict};

/// What to record. All of it costs time, and none of it changes the code.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Recording {
    pub times: bool,
    /// What each pass changed, and each decision of the guard.
    pub changes: bool,
    /// The passes after which the module is printed.
    pub print_after: Vec<String>,
}

/// The totals of a pass or of a stage of the back end, over all functions and all its places in the pipeline.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Totals {
    pub name: &'static str,
    pub time: Duration,
    pub functions_changed: u32,
    /// Negative if it removed more than it added.
    pub instructions_added: i64,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Log {
    /// In the order in which they first ran.
    pub passes: Vec<Totals>,
    /// How often a function went through a guarded pass. Only those that the pass changed have a decision.
    pub functions_guarded: u32,
    pub decisions: Vec<Decision>,
    /// Passes with the module's text after them.
    pub dumps: Vec<(&'static str, String)>,
}

impl Log {
    pub fn changes_kept(&self) -> usize {
        self.decisions.iter().filter(|decision| decision.verdict == Verdict::Kept).count()
    }

    pub fn changes_undone(&self) -> usize {
        self.decisions.len() - self.changes_kept()
    }

    /// Runs `work`, and charges its time to `name` if times are recorded.
    pub fn timed<T>(&mut self, recording: &Recording, name: &'static str, work: impl FnOnce() -> T) -> T {
        let start = recording.times.then(Instant::now);
        let result = work();
        if let Some(start) = start {
            self.totals(name).time += start.elapsed();
        }
        result
    }

    pub fn totals(&mut self, name: &'static str) -> &mut Totals {
        let at = self.passes.iter().position(|totals| totals.name == name).unwrap_or_else(|| {
            self.passes.push(Totals { name, ..Totals::default() });
            self.passes.len() - 1
        });
        &mut self.passes[at]
    }

    pub fn append(&mut self, other: Log) {
        for more in other.passes {
            let totals = self.totals(more.name);
            totals.time += more.time;
            totals.functions_changed += more.functions_changed;
            totals.instructions_added += more.instructions_added;
        }
        self.functions_guarded += other.functions_guarded;
        self.decisions.extend(other.decisions);
        self.dumps.extend(other.dumps);
    }
}
