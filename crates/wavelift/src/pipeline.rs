//! The compiler from end to end.

use rayon::prelude::*;
use wavelift_ir::{Body, Error, Module};
use wavelift_isa::Target;
use wavelift_opt::{PREPARE, PassManager, kernarg_layout};

use crate::output::{self, CompiledFunction};
use crate::{Options, describe};

#[derive(Clone, Debug)]
pub struct Compiled {
    /// The output, in the form that [`Options::emit`] names.
    pub bytes: Vec<u8>,
    pub kernels: Vec<KernelReport>,
}

/// What a kernel takes of the hardware.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct KernelReport {
    pub name: String,
}

/// Compiles a module of LLVM text.
pub fn compile(source: &[u8], options: &Options) -> Result<Compiled, Error> {
    let mut module = wavelift_reader::read(source)?;
    let target = with_module_features(options.target, &module)?;
    let mut passes = PassManager::new(&target);
    passes.verify = options.verify;
    passes.run(&mut module, PREPARE)?;

    let kernels = module.functions.iter_mut().enumerate().filter(|(_, function)| function.is_kernel);
    let bodies = kernels.filter_map(|(index, function)| Some((index, function.body.take()?))).collect();
    let functions = in_parallel(bodies, options, |(index, body)| generate(&module, index, body, &target, options))?;
    let kernels =
        functions.iter().map(|function| KernelReport { name: module.functions[function.index].name.clone() }).collect();
    Ok(Compiled { bytes: output::write(&module, target, &functions, options.emit)?, kernels })
}

/// From a prepared body to its bytes.
fn generate(
    module: &Module,
    index: usize,
    body: Body,
    target: &Target,
    options: &Options,
) -> Result<CompiledFunction, Error> {
    let function = &module.functions[index];
    let failure = |error: &dyn std::error::Error| Error::new(function.line, format!("in `{}`: {error}", function.name));
    let layout = kernarg_layout(&module.aggregates, function)?;
    let (argument_bytes, hidden_offset) = (layout.size, describe::hidden_offset(&layout));
    let preloadable_bytes = describe::preloadable_bytes(function, &layout);

    let kernel = wavelift_select::Kernel { module, target, function, argument_bytes, preloadable_bytes, hidden_offset };
    let wavelift_select::Selected { function: mut selected, needs } = wavelift_select::select(kernel, body)?;
    selected.limits = describe::limits(&function.attributes, target, needs.lds_bytes);
    if std::env::var_os("MIR").is_some() {
        eprintln!("{selected}");
    }

    let Options { verify, max_vgprs, max_sgprs, .. } = *options;
    let allocation = wavelift_regalloc::Options { verify, max_vgprs, max_sgprs, ..Default::default() };
    let program = wavelift_regalloc::allocate(selected, target, &allocation).map_err(|error| failure(&error))?;

    let mut code = wavelift_finish::finish(program, target, &Default::default()).map_err(|error| match error {
        wavelift_finish::Error::Asm { line, .. } => Error::new(line, error.to_string()),
        _ => failure(&error),
    })?;
    code.prepend(&needs.inputs.preload_prologue(target));
    let kernel = describe::kernel(module, function, &layout, &needs, code.usage);
    Ok(CompiledFunction { index, code, symbols: needs.symbols, kernel })
}

/// The target with the settings that the kernels' `target-features` ask for. A code object has one set of them.
fn with_module_features(target: Target, module: &Module) -> Result<Target, Error> {
    let mut agreed: Option<(Target, &str)> = None;
    for kernel in module.functions.iter().filter(|function| function.is_kernel && function.body.is_some()) {
        let mut wanted = target;
        for feature in kernel.attributes.target_features.split(',') {
            if let Some((sign, setting @ ("cumode" | "wavefrontsize32" | "wavefrontsize64"))) =
                feature.split_at_checked(1)
            {
                wanted.set(setting, sign == "+").map_err(|error| Error::new(kernel.line, error.to_string()))?;
            }
        }
        let (first, name) = *agreed.get_or_insert((wanted, &kernel.name));
        if first != wanted {
            let message = format!("`{}` and `{name}` ask for different wave sizes or CU modes", kernel.name);
            return Err(Error::new(kernel.line, message));
        }
    }
    Ok(agreed.map_or(target, |(target, _)| target))
}

/// Keeps the order of the results, and reports the first error in that order.
fn in_parallel<T: Send, R: Send>(
    items: Vec<T>,
    options: &Options,
    work: impl Fn(T) -> Result<R, Error> + Sync + Send,
) -> Result<Vec<R>, Error> {
    let threads = options.jobs.map_or(0, |jobs| jobs.get().min(items.len()));
    let pool = (items.len() > 1 && threads != 1).then(|| rayon::ThreadPoolBuilder::new().num_threads(threads).build());
    match pool {
        Some(Ok(pool)) => pool.install(|| items.into_par_iter().map(work).collect::<Vec<_>>()).into_iter().collect(),
        _ => items.into_iter().map(work).collect(),
    }
}
