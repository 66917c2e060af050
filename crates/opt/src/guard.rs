//! Decides whether a change to a function is worth the registers that it costs.
//!
//! The pass manager takes a copy of the body, runs the pass, and puts the copy back if the verdict is against it. A
//! body owns all that it refers to, so that restores the function exactly and touches nothing else.

use std::fmt;

use serde::Serialize;
use wavelift_ir::Body;

use crate::Context;
use crate::pressure::{Allowance, Estimate};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct GuardSettings {
    /// If not, guarded passes run like any other.
    pub enabled: bool,
    /// By how many percent a change may raise the pressure...
    pub max_increase: u32,
    /// ...of a function that needed at least this many VGPRs before it.
    pub min_baseline: u32,
}

impl Default for GuardSettings {
    fn default() -> GuardSettings {
        GuardSettings { enabled: true, max_increase: 20, min_baseline: 96 }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Kept,
    /// Undone, since the function fitted in its registers before and does not now. The next two are undone too.
    StartsSpilling,
    LosesWave,
    ExceedsIncrease,
}

/// What the guard made of one pass on one function, with the VGPRs that it estimated to be needed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Decision {
    pub function: String,
    pub pass: &'static str,
    pub before: u32,
    pub after: u32,
    pub verdict: Verdict,
}

impl GuardSettings {
    pub fn verdict(&self, allowance: &Allowance, before: u32, after: u32) -> Verdict {
        if before <= allowance.vgprs && after > allowance.vgprs {
            Verdict::StartsSpilling
        } else if allowance.waves(after) < allowance.waves(before) {
            Verdict::LosesWave
        } else if before >= self.min_baseline.max(1) && after.saturating_sub(before) * 100 / before > self.max_increase
        {
            Verdict::ExceedsIncrease
        } else {
            Verdict::Kept
        }
    }

    /// Judges the step from `old` to `new`. Unless `in_full`, it gives None as soon as the change is sure to be kept.
    /// `need` is the body's estimate, where that is known: on entry the old one's, and on return the surviving one's.
    pub(crate) fn judge(
        &self,
        context: &Context,
        pass: &'static str,
        [old, new]: [&Body; 2],
        need: &mut Option<u32>,
        max_vgprs: Option<u32>,
        in_full: bool,
    ) -> Option<Decision> {
        let (allowance, after) = (Allowance::of(context, new).at_most(max_vgprs), Estimate::of(context, new).needed);
        let before = need.replace(after);
        if !in_full && after <= allowance.free_up_to(0).min(self.min_baseline) {
            return None;
        }
        let before = before.unwrap_or_else(|| Estimate::of(context, old).needed);
        let verdict = self.verdict(&allowance, before, after);
        *need = Some(if verdict == Verdict::Kept { after } else { before });
        Some(Decision { function: context.function.name.clone(), pass, before, after, verdict })
    }
}

impl fmt::Display for Decision {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let verdict = match self.verdict {
            Verdict::Kept => "kept",
            Verdict::StartsSpilling => "undone, as it would spill",
            Verdict::LosesWave => "undone, as it would lose a wave",
            Verdict::ExceedsIncrease => "undone, as the increase is too large",
        };
        write!(out, "{} takes the need from {} to {} VGPRs: {verdict}", self.pass, self.before, self.after)
    }
}
