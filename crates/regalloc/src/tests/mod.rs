//! Random functions through the verifier, the allocator and the checker.

mod generator;
mod kernels;
mod liveness;
mod steps;

use wavelift_isa::Target;

use crate::{Options, allocate};
use generator::{Matrices, generate};

fn seeds() -> std::ops::Range<u64> {
    0..std::env::var("WAVELIFT_SEEDS").ok().and_then(|count| count.parse().ok()).unwrap_or(25)
}

fn check_random_functions(options: Options, matrices: Matrices) {
    for target in Target::of_each_family() {
        for seed in seeds() {
            let program = allocate(generate(seed, &target, matrices), &target, &Options { verify: true, ..options });
            let usage = program.unwrap_or_else(|error| panic!("seed {seed} on {target}: {error}")).usage;
            let vectors = target.total_vgprs(usage.vgprs, usage.agprs);
            assert!(vectors <= options.max_vgprs.unwrap_or(target.vgprs_for_waves(1)), "seed {seed}: {usage:?}");
            assert!(usage.sgprs <= options.max_sgprs.unwrap_or(target.sgprs_for_waves(1)), "seed {seed}: {usage:?}");
        }
    }
}

#[test]
fn with_all_registers() {
    check_random_functions(Options::default(), Matrices::UnderFullMask);
}

#[test]
fn with_few_registers_for_matrices() {
    check_random_functions(
        Options { max_vgprs: Some(48), max_sgprs: Some(32), ..Options::default() },
        Matrices::UnderFullMask,
    );
}

#[test]
fn with_very_few_registers() {
    check_random_functions(
        Options { max_vgprs: Some(12), max_sgprs: Some(16), ..Options::default() },
        Matrices::Nowhere,
    );
}

#[test]
fn without_coalescing_or_scheduling() {
    let options = Options { skip_coalescing: true, skip_scheduling: true, max_vgprs: Some(64), ..Options::default() };
    check_random_functions(options, Matrices::UnderFullMask);
}

#[test]
fn with_matrices_while_lanes_wait() {
    check_random_functions(Options::default(), Matrices::Anywhere);
}

#[test]
fn with_overestimated_lives() {
    let options = Options { fill_holes: true, max_vgprs: Some(20), max_sgprs: Some(24), ..Options::default() };
    check_random_functions(options, Matrices::Nowhere);
}
