//! Whole kernels, compiled and then run on the simulator.

#[cfg(feature = "llvm-tests")]
mod against_llvm;
mod cases;
mod clobbers;
#[cfg(feature = "llvm-tests")]
mod intrinsics;
mod linking;
mod passes;
mod printing;
mod random;

use std::collections::BTreeMap;

use wavelift::{Options, Target};
use wavelift_sim::{Argument, Buffer, Launch};

const PROCESSORS: [&str; 5] = ["gfx942", "gfx1100", "gfx1201", "gfx90a", "gfx1030"];

fn options(processor: &str) -> Options {
    let mut options = Options::new(Target::parse(processor).unwrap());
    options.verify = true;
    options
}

/// Runs `@test(out, in)` as one workgroup, and returns the first `words` of `out`.
fn run(code: &[u8], work_items: u32, input: &[u32], words: usize) -> Result<Vec<u32>, String> {
    run_kernel(code, "test", work_items, input, words)
}

fn run_kernel(code: &[u8], name: &str, work_items: u32, input: &[u32], words: usize) -> Result<Vec<u32>, String> {
    let contents: Vec<u8> = input.iter().flat_map(|word| word.to_le_bytes()).collect();
    let buffers = BTreeMap::from([
        ("in".into(), Buffer { size: contents.len().max(4) as u64, contents }),
        ("out".into(), Buffer { size: 4 * words as u64, contents: Vec::new() }),
    ]);
    let arguments = ["out", "in"].map(|name| Argument::Pointer { buffer: name.into(), offset: 0 }).into();
    let launch = Launch {
        kernel: name.into(),
        groups: [1; 3],
        group_size: [work_items, 1, 1],
        dynamic_lds: 0,
        buffers,
        arguments,
    };
    let outcome =
        wavelift_sim::run(code, &launch, &wavelift_sim::Options::default()).map_err(|error| error.to_string())?;
    Ok(outcome.buffers["out"].as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect())
}
