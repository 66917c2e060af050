//! Runs a list of passes, and times, verifies and prints after them on request.

use std::time::{Duration, Instant};

use wavelift_ir::{Body, Error, Function, Module, verify};
use wavelift_isa::Target;

/// What a pass on one body may look at. The module's bodies are out of it meanwhile, so they are independent.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub module: &'a Module,
    pub function: &'a Function,
    pub target: &'a Target,
}

type ModulePass = fn(&mut Module) -> Result<(), Error>;
type BodyPass = fn(&Context, &mut Body) -> Result<(), Error>;

#[derive(Clone, Copy)]
enum Run {
    Module(ModulePass),
    Body(BodyPass),
}

#[derive(Clone, Copy)]
pub struct Pass {
    /// LLVM's name for it, where LLVM has such a pass.
    pub name: &'static str,
    run: Run,
}

impl Pass {
    pub const fn on_module(name: &'static str, run: ModulePass) -> Pass {
        Pass { name, run: Run::Module(run) }
    }

    pub const fn on_body(name: &'static str, run: BodyPass) -> Pass {
        Pass { name, run: Run::Body(run) }
    }

    pub fn named(name: &str) -> Option<Pass> {
        crate::PREPARE.iter().find(|pass| pass.name == name).copied()
    }
}

pub struct PassManager<'a> {
    target: &'a Target,
    /// Verify each body after each pass.
    pub verify: bool,
    /// The passes after which the module is printed to `dumps`.
    pub print_after: Vec<String>,
    pub dumps: Vec<(&'static str, String)>,
    /// Set it to an empty list to get the time that each pass has taken.
    pub times: Option<Vec<(&'static str, Duration)>>,
}

impl<'a> PassManager<'a> {
    pub fn new(target: &'a Target) -> Self {
        PassManager { target, verify: false, print_after: Vec::new(), dumps: Vec::new(), times: None }
    }

    pub fn run(&mut self, module: &mut Module, passes: &[Pass]) -> Result<(), Error> {
        let is_printed = |pass: &Pass| self.print_after.iter().any(|name| name == pass.name);
        // A body goes through a whole run of passes while it is in the cache.
        let runs_on = |pass: &Pass, next: &Pass| {
            matches!((pass.run, next.run), (Run::Body(_), Run::Body(_))) && !is_printed(pass)
        };
        let stages: Vec<(&[Pass], bool)> =
            passes.chunk_by(runs_on).map(|stage| (stage, stage.iter().any(is_printed))).collect();
        for (stage, is_printed) in stages {
            match stage[0].run {
                Run::Module(run) => self.run_on_module(module, stage[0].name, run)?,
                Run::Body(_) => self.run_on_bodies(module, stage)?,
            }
            if is_printed {
                self.dumps.push((stage[stage.len() - 1].name, module.to_string()));
            }
        }
        Ok(())
    }

    fn run_on_module(&mut self, module: &mut Module, name: &'static str, run: ModulePass) -> Result<(), Error> {
        self.timed(name, || run(module))?;
        let mut bodies = module.functions.iter().filter_map(|function| Some((function, function.body.as_ref()?)));
        bodies.try_for_each(|(function, body)| self.check(name, module, function, body))
    }

    fn run_on_bodies(&mut self, module: &mut Module, passes: &[Pass]) -> Result<(), Error> {
        let mut bodies: Vec<Option<Body>> = module.functions.iter_mut().map(|function| function.body.take()).collect();
        let result = module.functions.iter().zip(&mut bodies).try_for_each(|(function, body)| {
            let Some(body) = body else { return Ok(()) };
            let context = Context { module, function, target: self.target };
            passes.iter().try_for_each(|pass| {
                let Run::Body(run) = pass.run else { return Ok(()) };
                self.timed(pass.name, || run(&context, body))?;
                self.check(pass.name, module, function, body)
            })
        });
        module.functions.iter_mut().zip(bodies).for_each(|(function, body)| function.body = body);
        result
    }

    fn timed<T>(&mut self, name: &'static str, run: impl FnOnce() -> T) -> T {
        let Some(times) = &mut self.times else { return run() };
        let start = Instant::now();
        let result = run();
        match times.iter_mut().find(|(other, _)| *other == name) {
            Some((_, total)) => *total += start.elapsed(),
            None => times.push((name, start.elapsed())),
        }
        result
    }

    fn check(&self, pass: &str, module: &Module, function: &Function, body: &Body) -> Result<(), Error> {
        let blame = |fault: Error| {
            Error::new(fault.line, format!("internal error: `{pass}` broke `{}`: {fault}", function.name))
        };
        if self.verify { verify(&module.aggregates, function, body).map_err(blame) } else { Ok(()) }
    }
}
