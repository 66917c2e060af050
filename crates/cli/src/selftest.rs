//! `wavelift selftest`: runs the example kernels on a GPU and on the simulator, and compares the results.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use wavelift::{Options, Target};
use wavelift_hip::Gpu;
use wavelift_sim::{Array, LaunchFile};

use crate::output::print;

/// A GPU's `exp` may differ from the simulator's in the last place. All other arithmetic in the examples is exact.
const RELATIVE_TOLERANCE: f32 = 1e-5;
/// So few that the larger examples spill to scratch memory.
const FEW_VGPRS: u32 = 24;

#[derive(clap::Args)]
pub struct Arguments {
    /// The processor to compile for [default: the GPU's]
    #[arg(long, value_parser = Target::parse)]
    mcpu: Option<Target>,
    /// The HIP runtime [default: ROCm's libamdhip64.so]
    #[arg(long, value_name = "FILE")]
    hip_library: Option<PathBuf>,
}

struct Example {
    name: &'static str,
    source: &'static str,
    launch: &'static str,
    /// How the names of the families that have its instructions start.
    family: &'static str,
    max_vgprs: Option<u32>,
}

macro_rules! example {
    ($name:literal) => {
        Example {
            name: $name,
            source: include_str!(concat!("../../../examples/", $name, ".ll")),
            launch: include_str!(concat!("../../../examples/", $name, ".json")),
            family: "",
            max_vgprs: None,
        }
    };
}

const EXAMPLES: [Example; 12] = [
    example!("saxpy"),
    example!("collatz"),
    example!("histogram"),
    example!("reduce"),
    example!("softmax"),
    example!("gemm"),
    example!("filter_bank"),
    Example { family: "CDNA", ..example!("gemm_mfma") },
    Example { family: "RDNA 3", ..example!("gemm_wmma") },
    Example { family: "RDNA 4", ..example!("gemm_wmma4") },
    Example { name: "gemm, spilling", max_vgprs: Some(FEW_VGPRS), ..example!("gemm") },
    Example { name: "filter_bank, spilling", max_vgprs: Some(FEW_VGPRS), ..example!("filter_bank") },
];

pub fn run(arguments: &Arguments) -> Result<()> {
    let gpu = Gpu::open(arguments.hip_library.as_deref())?;
    print(format!("{} on {} ({})\n", wavelift::BUILD_ID, gpu.name.escape_debug(), gpu.target_id.escape_debug()))?;
    let target = arguments.mcpu.map_or_else(|| Target::parse(&gpu.target_id), Ok)?;
    let (mut passed, mut failed) = (0, 0);
    for example in EXAMPLES.iter().filter(|example| target.processor.family.name().starts_with(example.family)) {
        // The name comes first, since a fault on the GPU can end the process.
        print(format!("{:<24}", example.name))?;
        let outcome = compare(example, target, &gpu);
        *if outcome.is_ok() { &mut passed } else { &mut failed } += 1;
        print(outcome.map_or_else(|error| format!("FAILED: {error:#}\n"), |()| "ok\n".into()))?;
    }
    print(format!("{passed} passed, {failed} failed\n"))?;
    ensure!(failed == 0, "the GPU and the simulator do not agree");
    Ok(())
}

fn compare(example: &Example, target: Target, gpu: &Gpu) -> Result<()> {
    let mut options = Options::new(target);
    options.max_vgprs = example.max_vgprs;
    let code = wavelift::compile(example.source.as_bytes(), &options)?.bytes;
    let LaunchFile { launch, arrays } = LaunchFile::from_json(example.launch, Path::new(""))?;
    let (simulated, real) = (wavelift_sim::run(&code, &launch, &Default::default())?.buffers, gpu.run(&code, &launch)?);

    for (name, simulated) in &simulated {
        let holds_floats = arrays.get(name).and_then(Array::type_name) == Some("float32");
        let float = |bytes: &[u8]| f32::from_le_bytes(bytes.try_into().unwrap_or_default());
        let is_close = |ours, theirs| (float(ours) - float(theirs)).abs() <= RELATIVE_TOLERANCE * float(ours).abs();
        for (index, (ours, theirs)) in simulated.chunks(4).zip(real[name].chunks(4)).enumerate() {
            if ours != theirs && !(holds_floats && is_close(ours, theirs)) {
                bail!("`{name}` has {theirs:02x?} at byte {}, and {ours:02x?} on the simulator", 4 * index);
            }
        }
    }
    Ok(())
}
