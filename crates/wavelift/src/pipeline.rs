//! The compiler from end to end.

use wavelift_ir::{Body, Error, Flags, Function, Lines, Module, Op, Workers};
use wavelift_isa::Target;
use wavelift_opt::pressure::{Allowance, Estimate};
use wavelift_opt::{Context, KernargLayout, Log, PREPARE, Pass, PassManager, kernarg_layout};
use wavelift_select::Shared;

use crate::output::{self, CompiledFunction};
use crate::profile::Profile;
use crate::report::{Explanation, KernelReport, Peak};
use crate::{Input, Options, callees, describe, runtime};

/// The stage after which the machine IR can be printed.
const SELECT: &str = "select";
/// The one optional pass of the back end.
const EXEC_MASKS: &str = "si-optimize-exec-masking";

#[derive(Clone, Debug)]
pub struct Compiled {
    /// The output, in the form that [`Options::emit`] names.
    pub bytes: Vec<u8>,
    /// The same code as assembly text, if [`Options::with_assembly`] is set.
    pub assembly: Option<String>,
    /// What each kernel takes of the hardware.
    pub kernels: Vec<KernelReport>,
    /// One for each function, if [`Options::profile`] is set.
    pub profiles: Vec<Profile>,
    /// Leads from a line in a report to its input, and to its place in the source.
    pub lines: Lines,
    /// What [`Options::recording`] asks for.
    pub log: Log,
}

#[derive(Clone, Debug)]
pub struct Transformed {
    /// The module as text that LLVM 22 reads.
    pub text: String,
    pub log: Log,
}

/// The names that [`Recording::print_after`](crate::Recording::print_after) can hold.
pub fn pass_names() -> impl Iterator<Item = &'static str> {
    PREPARE.iter().map(|pass| pass.name).chain([SELECT])
}

/// The names that [`Options::disabled_passes`] can hold.
pub fn optional_passes() -> impl Iterator<Item = &'static str> {
    PREPARE.iter().filter(|pass| pass.is_optional).map(|pass| pass.name).chain([EXEC_MASKS])
}

/// Compiles a module of LLVM text or bitcode.
pub fn compile(source: &[u8], options: &Options) -> Result<Compiled, Error> {
    compile_linked(&[Input::new("", source)], options)
}

/// Links modules and libraries, and compiles them to one output. [`Error::input`] says which of them is at fault.
pub fn compile_linked(inputs: &[Input], options: &Options) -> Result<Compiled, Error> {
    let workers = Workers::new(options.jobs);
    let (mut module, target, log) = read(inputs, options, &workers)?;
    compile_module(&mut module, target, options, workers, log).map_err(|error| module.lines.place(error))
}

fn compile_module(
    module: &mut Module,
    target: Target,
    options: &Options,
    workers: Workers,
    log: Log,
) -> Result<Compiled, Error> {
    let passes: Vec<Pass> =
        PREPARE.iter().filter(|pass| !pass.is_optional || options.enables(pass.name)).copied().collect();
    let PassManager { workers, mut log, .. } = run_passes(module, &target, &passes, options, workers, log)?;

    let surroundings = Surroundings::of(module, &target);
    let generated =
        workers.map_bodies(module, |module, index, body| generate(module, index, body, &surroundings, options));
    let (mut functions, mut explanations) = (Vec::with_capacity(generated.len()), Vec::with_capacity(generated.len()));
    for generated in generated {
        let (function, explanation, own_log) = generated?;
        functions.push(function);
        explanations.push(explanation);
        log.append(own_log);
    }
    callees::add_to_kernels(module, &mut functions);
    let report = |(compiled, mut explanation): (&CompiledFunction, Option<Explanation>)| {
        let function = Some(&module.functions[compiled.index]).filter(|function| function.is_kernel)?;
        if let Some(explanation) = &mut explanation {
            explanation.guard.extend(log.decisions.iter().filter(|each| each.function == function.name).cloned());
        }
        Some(KernelReport {
            explanation,
            ..KernelReport::new(&function.name, &function.attributes, &compiled.needs, &target)
        })
    };
    let kernels = functions.iter().zip(explanations).filter_map(report).collect();
    let (bytes, assembly) =
        log.timed(&options.recording, "write", || output::write(module, target, &functions, options))?;
    let profiles = functions.into_iter().filter_map(|function| function.profile).collect();
    Ok(Compiled { bytes, assembly, kernels, profiles, lines: std::mem::take(&mut module.lines), log })
}

/// Runs the given passes on a module, and no others.
pub fn transform(source: &[u8], passes: &[Pass], options: &Options) -> Result<Transformed, Error> {
    let workers = Workers::new(options.jobs);
    let (mut module, target, log) = read(&[Input::new("", source)], options, &workers)?;
    let mut log =
        run_passes(&mut module, &target, passes, options, workers, log).map_err(|error| module.lines.place(error))?.log;
    Ok(Transformed { text: log.timed(&options.recording, "write", || module.to_string()), log })
}

fn read(inputs: &[Input], options: &Options, workers: &Workers) -> Result<(Module, Target, Log), Error> {
    let mut log = Log::default();
    let mut module = log.timed(&options.recording, "read", || wavelift_reader::link(inputs, workers))?;
    let target = with_module_features(options.target, &module).map_err(|error| module.lines.place(error))?;
    runtime::complete(&mut module, &target, options.library_math).map_err(|error| module.lines.place(error))?;
    if options.contract {
        module.functions.iter_mut().filter_map(|function| function.body.as_mut()).for_each(allow_contraction);
    }
    Ok((module, target, log))
}

fn allow_contraction(body: &mut Body) {
    let values: Vec<_> = body.blocks.values().flat_map(|block| block.insts.iter().copied()).collect();
    for value in values {
        if matches!(body[value].op, Op::FAdd | Op::FSub | Op::FMul) {
            body[value].flags |= Flags::CONTRACT;
        }
    }
}

fn run_passes<'a>(
    module: &mut Module,
    target: &'a Target,
    passes: &[Pass],
    options: &Options,
    workers: Workers,
    log: Log,
) -> Result<PassManager<'a>, Error> {
    let mut manager = PassManager::new(target);
    (manager.verify, manager.guard, manager.log) = (options.verify, options.guard, log);
    (manager.workers, manager.recording) = (workers, options.recording.clone());
    manager.max_vgprs = options.max_vgprs;
    manager.recording.changes |= options.explain;
    manager.run(module, passes).map(|()| manager)
}

/// What the code of each function depends on besides its own body.
struct Surroundings<'a> {
    target: &'a Target,
    shared: Shared,
    /// The occupancy that the most demanding of the kernels that call must have.
    callers_min_waves: u32,
}

impl<'a> Surroundings<'a> {
    fn of(module: &Module, target: &'a Target) -> Self {
        let has_callees = module.functions.iter().any(|function| !function.is_kernel);
        let calls =
            |kernel: &&Function| has_callees && kernel.is_kernel && kernel.body.as_ref().is_some_and(Body::makes_calls);
        let min_waves = module
            .functions
            .iter()
            .filter(calls)
            .map(|kernel| describe::limits(&kernel.attributes, target, 0).min_waves);
        Surroundings { target, shared: Shared::of(module), callers_min_waves: min_waves.max().unwrap_or(1) }
    }
}

/// From a prepared body to its bytes.
fn generate(
    module: &Module,
    index: usize,
    body: Body,
    surroundings: &Surroundings,
    options: &Options,
) -> Result<(CompiledFunction, Option<Explanation>, Log), Error> {
    let &Surroundings { target, ref shared, callers_min_waves } = surroundings;
    let (function, recording, mut log) = (&module.functions[index], &options.recording, Log::default());
    let failure = |error: &dyn std::error::Error| Error::new(function.line, format!("in `{}`: {error}", function.name));
    let layout =
        if function.is_kernel { kernarg_layout(&module.aggregates, function)? } else { KernargLayout::default() };
    let (argument_bytes, hidden_offset) = (layout.size, describe::hidden_offset(&layout));
    let preloadable_bytes = describe::preloadable_bytes(function, &layout);
    let estimate = options.explain.then(|| {
        let context = Context { module, function, target };
        let (estimate, allowance) = (Estimate::of(&context, &body), Allowance::of(&context, &body));
        (estimate.needed, estimate.expected(&context, &body, &allowance.at_most(options.max_vgprs)))
    });

    let kernel =
        wavelift_select::Kernel { module, target, function, shared, argument_bytes, preloadable_bytes, hidden_offset };
    let selected = log.timed(recording, SELECT, || wavelift_select::select(kernel, body))?;
    let wavelift_select::Selected { function: mut selected, needs } = selected;
    let uses_stack = selected.uses_stack;
    selected.limits = describe::limits(&function.attributes, target, needs.lds_bytes);
    if !function.is_kernel {
        selected.limits.min_waves = callers_min_waves;
    }
    if recording.print_after.iter().any(|name| name == SELECT) {
        log.dumps.push((SELECT, format!("{}:\n{selected}", function.name)));
    }

    let Options { verify, max_vgprs, max_sgprs, explain, profile, optimise, .. } = *options;
    let allocation = wavelift_regalloc::Options {
        verify,
        max_vgprs,
        max_sgprs,
        explain,
        profile,
        skip_scheduling: !optimise,
        ..Default::default()
    };
    let allocate = || wavelift_regalloc::allocate_with_statistics(selected, target, &allocation);
    let (program, statistics) = log.timed(recording, "regalloc", allocate).map_err(|error| failure(&error))?;

    let optimise_exec_masks = options.enables(EXEC_MASKS);
    let finishing = wavelift_finish::Options { optimise, optimise_exec_masks, ..Default::default() };
    let finished = log.timed(recording, "finish", || wavelift_finish::finish(program, target, &finishing));
    let mut code = finished.map_err(|error| match error {
        wavelift_finish::Error::Asm { line, .. } => {
            Error::new(statistics.samples.get(line as usize).map_or(line, |sample| sample.line), error.to_string())
        }
        _ => failure(&error),
    })?;
    if recording.changes && code.exec_mask_rewrites > 0 {
        log.totals(EXEC_MASKS).functions_changed += 1;
    }
    if uses_stack || code.usage.scratch_bytes > 0 {
        code.prepend(&needs.inputs.scratch_prologue(target));
    }
    code.prepend(&needs.inputs.preload_prologue(target));
    let symbol_name = |symbol| module.symbol_name(needs.symbols[symbol as usize]);
    let profile = profile.then(|| Profile::new(&function.name, &mut code, &statistics.samples, target, symbol_name));

    let explanation = estimate.map(|(estimated_need, estimated_vgprs)| Explanation {
        estimated_vgprs,
        estimated_need,
        peak: Peak::new(statistics.peak_pressure, statistics.peak_line, statistics.live_lines),
        guard: Vec::new(),
    });
    let (calls_indirectly, own) =
        (needs.calls_indirectly, describe::kernel(module, function, &layout, &needs, code.usage));
    Ok((
        CompiledFunction { index, code, symbols: needs.symbols, calls_indirectly, needs: own, profile },
        explanation,
        log,
    ))
}

/// The target with the settings that the kernels' `target-features` ask for. A code object has one set of them.
fn with_module_features(target: Target, module: &Module) -> Result<Target, Error> {
    let mut agreed: Option<(Target, &str)> = None;
    for kernel in module.functions.iter().filter(|function| function.is_kernel && function.body.is_some()) {
        let mut wanted = target;
        let is_setting =
            |feature: &&str| matches!(feature.get(1..), Some("cumode" | "wavefrontsize32" | "wavefrontsize64"));
        for feature in kernel.attributes.target_features.split(',').filter(is_setting) {
            wanted.set_features(feature).map_err(|error| Error::new(kernel.line, error.to_string()))?;
        }
        let (first, name) = *agreed.get_or_insert((wanted, &kernel.name));
        if first != wanted {
            let message = format!("`{}` and `{name}` ask for different wave sizes or CU modes", kernel.name);
            return Err(Error::new(kernel.line, message));
        }
    }
    Ok(agreed.map_or(target, |(target, _)| target))
}
