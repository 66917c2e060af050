//! Runs a list of passes, and guards, times, verifies and prints after them on request.
//!
//! Bodies go through passes in parallel. Logs and errors are gathered in the module's order, so nothing depends on the
//! number of threads.

use wavelift_ir::{Body, Error, Function, Module, Workers, verify};
use wavelift_isa::Target;

use crate::pass::{BodyPass, ModulePass, Run};
use crate::{Context, GuardSettings, Log, Pass, Recording, Verdict};

pub struct PassManager<'a> {
    target: &'a Target,
    /// Verify each body after each pass.
    pub verify: bool,
    pub guard: GuardSettings,
    /// A bound on every function's VGPRs, which the guard must know of.
    pub max_vgprs: Option<u32>,
    pub recording: Recording,
    pub workers: Workers,
    pub log: Log,
}

impl<'a> PassManager<'a> {
    pub fn new(target: &'a Target) -> Self {
        let (guard, recording, log) = Default::default();
        PassManager { target, verify: false, guard, max_vgprs: None, recording, workers: Workers::alone(), log }
    }

    pub fn run(&mut self, module: &mut Module, passes: &[Pass]) -> Result<(), Error> {
        let PassManager { target, verify, guard, max_vgprs, .. } = *self;
        let runner = Runner { target, verify, guard, max_vgprs, recording: &self.recording };
        let is_printed = |pass: &Pass| self.recording.print_after.iter().any(|name| name == pass.name);
        // A body goes through a whole run of passes while it is in the cache.
        let runs_on = |pass: &Pass, next: &Pass| {
            matches!((pass.run, next.run), (Run::Body(_), Run::Body(_))) && !is_printed(pass)
        };
        for stage in passes.chunk_by(runs_on) {
            let last = &stage[stage.len() - 1];
            match last.run {
                Run::Module(run) => runner.on_module(module, last, run, &self.workers, &mut self.log)?,
                Run::Body(_) => runner.on_bodies(module, stage, &self.workers, &mut self.log)?,
            }
            if is_printed(last) {
                self.log.dumps.push((last.name, module.to_string()));
            }
        }
        Ok(())
    }
}

/// The part of the manager that threads share.
struct Runner<'a> {
    target: &'a Target,
    verify: bool,
    guard: GuardSettings,
    max_vgprs: Option<u32>,
    recording: &'a Recording,
}

fn definitions(module: &Module) -> impl Iterator<Item = (&Function, &Body)> {
    module.functions.iter().filter_map(|function| Some((function, function.body.as_ref()?)))
}

impl Runner<'_> {
    fn guards(&self, pass: &Pass) -> bool {
        pass.is_guarded && self.guard.enabled
    }

    /// Such a pass may move code between functions and renumber symbols, so the guard undoes all of it or none.
    fn on_module(
        &self,
        module: &mut Module,
        pass: &Pass,
        run: ModulePass,
        workers: &Workers,
        log: &mut Log,
    ) -> Result<(), Error> {
        let old = (self.guards(pass) || self.recording.changes).then(|| module.clone());
        log.timed(self.recording, pass.name, || run(module, self.target, workers))?;
        if let Some(old) = old {
            let originals: rustc_hash::FxHashMap<&str, _> =
                definitions(&old).map(|each| (&*each.0.name, each)).collect();
            let mut is_kept = true;
            for (function, body) in definitions(module) {
                let Some(&(original, old_body)) = originals.get(&*function.name) else { continue };
                let context = Context { module, function, target: self.target };
                is_kept &= self.review(&context, pass, [old_body, body], &mut None, log);
                if self.recording.changes && original.attributes != function.attributes && old_body == body {
                    log.totals(pass.name).functions_changed += 1;
                }
            }
            if !is_kept {
                *module = old;
            }
        }
        definitions(module).try_for_each(|(function, body)| self.check(pass, module, function, body))
    }

    fn on_bodies(&self, module: &mut Module, passes: &[Pass], workers: &Workers, log: &mut Log) -> Result<(), Error> {
        let outcomes = workers.map_bodies(module, |module, index, mut body| {
            let context = Context { module, function: &module.functions[index], target: self.target };
            let (mut log, mut need) = (Log::default(), None);
            let result = passes.iter().try_for_each(|pass| match pass.run {
                Run::Body(run) => self.on_body(&context, &mut body, pass, run, &mut need, &mut log),
                Run::Module(_) => Ok(()),
            });
            (index, body, log, result)
        });
        let mut first_error = Ok(());
        for (index, body, own_log, result) in outcomes {
            module.functions[index].body = Some(body);
            log.append(own_log);
            first_error = first_error.and(result);
        }
        first_error
    }

    /// `need` carries the guard's estimate of the body from one guarded pass to the next.
    fn on_body(
        &self,
        context: &Context,
        body: &mut Body,
        pass: &Pass,
        run: BodyPass,
        need: &mut Option<u32>,
        log: &mut Log,
    ) -> Result<(), Error> {
        if !log.timed(self.recording, pass.name, || (pass.applies)(body)) {
            return Ok(());
        }
        let old = match self.guards(pass) {
            true => Some(log.timed(self.recording, "guard", || body.clone())),
            false => {
                *need = None;
                self.recording.changes.then(|| body.clone())
            }
        };
        log.timed(self.recording, pass.name, || run(context, body))?;
        self.check(pass, context.module, context.function, body)?;
        if let Some(old) = old.filter(|old| !self.review(context, pass, [old, body], need, log)) {
            *body = old;
        }
        Ok(())
    }

    /// Records what a pass did to a body, and returns whether that stands.
    fn review(
        &self,
        context: &Context,
        pass: &Pass,
        [old, new]: [&Body; 2],
        need: &mut Option<u32>,
        log: &mut Log,
    ) -> bool {
        let in_full = self.recording.changes;
        let mut is_kept = true;
        if self.guards(pass) {
            log.functions_guarded += 1;
            let judge = || {
                (old != new).then(|| self.guard.judge(context, pass.name, [old, new], need, self.max_vgprs, in_full))?
            };
            let decision = log.timed(self.recording, "guard", judge);
            is_kept = decision.as_ref().is_none_or(|decision| decision.verdict == Verdict::Kept);
            log.decisions.extend(decision.filter(|_| in_full));
        }
        if in_full && is_kept && old != new {
            let totals = log.totals(pass.name);
            totals.functions_changed += 1;
            totals.instructions_added += new.placed().count() as i64 - old.placed().count() as i64;
        }
        is_kept
    }

    fn check(&self, pass: &Pass, module: &Module, function: &Function, body: &Body) -> Result<(), Error> {
        let blame = |fault: Error| {
            Error::new(fault.line, format!("internal error: `{}` broke `{}`: {fault}", pass.name, function.name))
        };
        if self.verify { verify(&module.aggregates, function, body).map_err(blame) } else { Ok(()) }
    }
}
