//! What a pass is, and how it is named on a command line.

use std::fmt;

use wavelift_ir::{Body, Error, Function, Module, Workers};
use wavelift_isa::Target;

/// What a pass on one body may look at. The module's bodies are out of it meanwhile, so they are independent.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub module: &'a Module,
    pub function: &'a Function,
    pub target: &'a Target,
}

pub(crate) type ModulePass = fn(&mut Module, &Target, &Workers) -> Result<(), Error>;
pub(crate) type BodyPass = fn(&Context, &mut Body) -> Result<(), Error>;

#[derive(Clone, Copy, Debug)]
pub(crate) enum Run {
    Module(ModulePass),
    Body(BodyPass),
}

#[derive(Clone, Copy, Debug)]
pub struct Pass {
    /// LLVM's name for it, where LLVM has such a pass.
    pub name: &'static str,
    /// It only makes the code better, so it can be left out.
    pub is_optional: bool,
    pub is_guarded: bool,
    pub(crate) run: Run,
    pub(crate) applies: fn(&Body) -> bool,
}

impl Pass {
    const fn new(name: &'static str, run: Run) -> Pass {
        Pass { name, is_optional: false, is_guarded: false, run, applies: |_| true }
    }

    pub const fn on_module(name: &'static str, run: ModulePass) -> Pass {
        Pass::new(name, Run::Module(run))
    }

    pub const fn on_body(name: &'static str, run: BodyPass) -> Pass {
        Pass::new(name, Run::Body(run))
    }

    /// Left out at `-O0`, and on request.
    pub const fn optional(self) -> Pass {
        Pass { is_optional: true, ..self }
    }

    /// Undone where it costs too many registers. That takes a copy of the body, and estimates if the body changed.
    pub const fn guarded(self) -> Pass {
        Pass { is_guarded: true, is_optional: true, ..self }
    }

    /// In the pipeline, skips the bodies that fail a quick test, before the guard has copied them.
    pub const fn only_if(self, applies: fn(&Body) -> bool) -> Pass {
        Pass { applies, ..self }
    }

    /// A pass of the pipeline, with no guard and for every body.
    pub fn named(name: &str) -> Option<Pass> {
        crate::PREPARE.iter().find(|pass| pass.name == name).map(|&pass| Pass {
            is_guarded: false,
            applies: |_| true,
            ..pass
        })
    }

    /// Reads `NAME` or `guard(NAME)`.
    pub fn parse(text: &str) -> Result<Pass, String> {
        let named = |name: &str| Pass::named(name.trim()).ok_or_else(|| format!("there is no IR pass `{name}`"));
        match text.trim().strip_prefix("guard(").and_then(|rest| rest.strip_suffix(')')) {
            Some(name) => named(name).map(Pass::guarded),
            None => named(text),
        }
    }
}

impl fmt::Display for Pass {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_guarded { write!(out, "guard({})", self.name) } else { out.write_str(self.name) }
    }
}
