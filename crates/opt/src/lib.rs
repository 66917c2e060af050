//! Passes that link, optimise and prepare the IR.

mod address_spaces;
mod addresses;
mod cfg;
mod cost;
mod emit;
mod expand;
mod forwarding;
mod guard;
mod hints;
mod inline;
mod log;
mod loops;
mod lower;
mod manager;
mod motion;
mod no_clobber;
mod pairing;
mod pass;
mod prepare;
pub mod pressure;
pub mod scalarize;
mod simplify;
mod sroa;
mod symbols;
mod wave_atomics;

use wavelift_ir::{Body, Error, Module};
use wavelift_isa::Target;

use prepare::{byte_vectors, vectorize};

pub use guard::{Decision, GuardSettings, Verdict};
pub use log::{Log, Recording, Totals};
pub use lower::kernel_arguments::{KernargLayout, KernargSlot, kernarg_layout};
pub use manager::PassManager;
pub use pass::{Context, Pass};

/// What selection needs done, in order. Each pass says what it guarantees.
pub const PREPARE: &[Pass] = &[
    Pass::on_module("amdgpu-perf-hint", hints::annotate).optional(),
    Pass::on_body("prepare-callees", inline::prepare_callee).optional(),
    Pass::on_module("inline", |module, _, _| inline::inline(module)),
    Pass::on_module("align-lds", |module, _, _| lower::lds::align(module)).optional(),
    Pass::on_module("outline-whole-wave", |module, _, workers| lower::whole_wave::outline(module, workers)),
    Pass::on_module("lower-calls", |module, _, workers| lower::calls::lower(module, workers)),
    Pass::on_body("lower-stack", lower::stack::lower),
    Pass::on_body("amdgpu-lower-kernel-arguments", lower::kernel_arguments::lower),
    Pass::on_body("split-aggregates", lower::aggregates::split),
    Pass::on_body("amdgpu-lower-intrinsics", lower::intrinsics::lower),
    Pass::on_body("unreachableblockelim", cfg::remove_unreachable),
    Pass::on_body("sroa", sroa::sroa).optional(),
    Pass::on_body("infer-address-spaces", address_spaces::infer).optional().only_if(address_spaces::has_flat_accesses),
    Pass::on_body("simplify", simplify::simplify).optional().only_if(|body| body.has_inlined || is_raw(body)),
    Pass::on_body("simplifycfg", cfg::simplify_cfg).optional(),
    Pass::on_body("sroa", sroa::sroa).optional(),
    Pass::on_body("loop-rotate", loops::rotate::rotate).optional(),
    // Registers in place of scratch are worth a wave, so this one is not guarded.
    Pass::on_body("unroll-for-arrays", loops::unroll::unroll).optional().only_if(sroa::has_variables),
    Pass::on_body("loop-unroll", loops::unroll::unroll).guarded().only_if(loops::unroll::has_fresh_loop),
    Pass::on_body("amdgpu-promote-alloca", sroa::indexed::promote).guarded().only_if(sroa::has_variables),
    Pass::on_body("indvars", loops::inductions::simplify).optional().only_if(loops::may_exist),
    Pass::on_body("forward-memory", forwarding::forward).optional().only_if(is_raw),
    Pass::on_body("infer-address-spaces", address_spaces::infer).optional().only_if(address_spaces::has_flat_accesses),
    Pass::on_body("amdgpu-annotate-uniform", no_clobber::mark_loads),
    Pass::on_body("regroup-addresses", addresses::regroup).optional(),
    Pass::on_body("atomic-expand", lower::atomics::expand),
    Pass::on_body("load-store-vectorizer", vectorize::vectorize).optional().only_if(vectorize::has_narrow_accesses),
    Pass::on_body("amdgpu-late-codegenprepare", byte_vectors::pack).optional().only_if(byte_vectors::has_byte_phis),
    Pass::on_body("amdgpu-lower-buffer-fat-pointers", lower::fat_pointers::lower),
    Pass::on_body("lower-switch", cfg::switches::lower),
    Pass::on_body("unreachableblockelim", cfg::remove_unreachable),
    Pass::on_body("scalarizer", |context, body| scalarize::scalarize(body, context.target)),
    Pass::on_body("expand", expand::expand),
    Pass::on_body("simplify", simplify::simplify),
    Pass::on_body("slp-vectorizer", pairing::pair).optional(),
    Pass::on_body("merge-blocks", cfg::merge_blocks),
    Pass::on_body("fix-irreducible", cfg::irreducible::fix),
    Pass::on_body("amdgpu-atomic-optimizer", wave_atomics::combine).optional().only_if(wave_atomics::has_candidates),
    Pass::on_body("mergereturn", cfg::merge_returns),
    Pass::on_body("loop-simplify", cfg::simplify_loops),
    Pass::on_body("licm", motion::licm::hoist).guarded().only_if(loops::may_exist),
    Pass::on_body("sink", motion::sink::sink).guarded().only_if(|body| body.blocks.len() > 1),
    Pass::on_body("codegenprepare", prepare::near_uses::copy).optional().only_if(is_raw),
    Pass::on_body("break-crit-edges", cfg::split_edges),
    Pass::on_module("globaldce", |module, _, _| symbols::remove_unused(module)),
    Pass::on_module("check-symbols", |module, _, _| symbols::check_defined(module)),
];

/// Some passes find next to nothing in what LLVM has optimised.
fn is_raw(body: &Body) -> bool {
    !body.is_optimised
}

/// Runs [`PREPARE`].
pub fn prepare(module: &mut Module, target: &Target) -> Result<(), Error> {
    PassManager::new(target).run(module, PREPARE)
}
