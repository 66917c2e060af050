//! `wavelift run`.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fs;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::{Context, Result, anyhow, ensure};
use clap::ValueEnum;
use wavelift_hip::Gpu;
use wavelift_sim::{Error, Launch, LaunchFile, Options, Printed};

use crate::element::Element;
use crate::input::read;
use crate::output::{print, write_files};
use crate::passes::wrong_usage;

#[derive(clap::Args)]
pub struct Arguments {
    /// The linked code object
    code: PathBuf,
    /// A JSON file with the kernel's name, the grid, the buffers and the arguments
    launch: PathBuf,
    /// Write each buffer to DIR/NAME.bin, and one with a type and a shape to DIR/NAME.npy as well
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Write the instruction count and the modelled cycles, as JSON
    #[arg(long, value_name = "FILE")]
    stats: Option<PathBuf>,
    /// Print a buffer as numbers of its own type, or of i8 to i64, u8 to u64, f16, bf16, f32 or f64
    #[arg(long, value_name = "BUFFER[:TYPE]", value_parser = parse_print)]
    print: Vec<(String, Option<Element>)>,
    /// Where to run
    #[arg(long, default_value = "sim")]
    device: Device,
    /// The HIP runtime [default: ROCm's libamdhip64.so]
    #[arg(long, value_name = "FILE")]
    hip_library: Option<PathBuf>,
    /// The most threads to use [default: one for each core]
    #[arg(long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// Report a hang when a workgroup issues more instructions than this
    #[arg(long, value_name = "N", default_value_t = Options::DEFAULT_MAX_INSTRUCTIONS)]
    max_instructions: u64,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Device {
    /// The simulator
    Sim,
    /// The first GPU that the HIP runtime sees
    Hip,
}

fn parse_print(text: &str) -> Result<(String, Option<Element>), String> {
    let Some((buffer, element)) = text.rsplit_once(':') else { return Ok((text.into(), None)) };
    Ok((buffer.into(), Some(Element::from_str(element, false).map_err(|_| format!("there is no type `{element}`"))?)))
}

pub fn run(arguments: &Arguments) -> Result<()> {
    match arguments.device {
        Device::Hip if arguments.stats.is_some() => wrong_usage("--stats come from the simulator, not from a GPU"),
        Device::Sim if arguments.hip_library.is_some() => wrong_usage("--hip-library needs --device hip"),
        _ => {}
    }
    let (code, launch_name) = (read(&arguments.code)?, arguments.launch.display());
    let text = fs::read_to_string(&arguments.launch).with_context(|| format!("cannot read {launch_name}"))?;
    let directory = arguments.launch.parent().unwrap_or(&arguments.launch);
    let LaunchFile { launch, arrays } =
        LaunchFile::from_json(&text, directory).with_context(|| launch_name.to_string())?;
    let mut to_print = Vec::new();
    for (name, element) in &arguments.print {
        ensure!(launch.buffers.contains_key(name), "{launch_name}: there is no buffer `{name}` to print");
        let untyped = || format!("{launch_name}: buffer `{name}` has no type: give one, as in `--print {name}:f32`");
        to_print.push((name, element.or_else(|| Element::of(arrays.get(name)?)).with_context(untyped)?));
    }

    let (buffers, statistics) = match arguments.device {
        Device::Sim => simulate(&code, &launch, arguments)?,
        Device::Hip => (run_on_gpu(&code, &launch, arguments)?, String::new()),
    };

    let mut files = Vec::from_iter(arguments.stats.clone().map(|path| (path, Cow::from(statistics.as_bytes()))));
    if let Some(out) = &arguments.out {
        fs::create_dir_all(out).with_context(|| format!("cannot create {}", out.display()))?;
        files.extend(buffers.iter().map(|(name, bytes)| (out.join(format!("{name}.bin")), bytes.into())));
        files.extend(arrays.iter().map(|(name, it)| (out.join(format!("{name}.npy")), it.npy(&buffers[name]).into())));
    }
    write_files(files.iter().map(|(path, bytes)| (path.clone(), &bytes[..])))?;
    to_print.into_iter().try_for_each(|(name, element)| print(format!("{name}: {}\n", element.show(&buffers[name]))))
}

type Buffers = BTreeMap<String, Vec<u8>>;

/// Also gives the statistics, as JSON.
fn simulate(code: &[u8], launch: &Launch, arguments: &Arguments) -> Result<(Buffers, String)> {
    let threads = arguments.jobs.unwrap_or_else(|| Options::default().threads);
    let outcome = wavelift_sim::run(code, launch, &Options { threads, max_instructions: arguments.max_instructions });
    match &outcome {
        Ok(outcome) => show(&outcome.printed)?,
        Err(Error::Fault(fault)) => show(&fault.printed)?,
        Err(_) => {}
    }
    let outcome = outcome.map_err(|error| arguments.blame(&error))?;
    Ok((outcome.buffers, serde_json::to_string_pretty(&outcome.statistics)? + "\n"))
}

fn run_on_gpu(code: &[u8], launch: &Launch, arguments: &Arguments) -> Result<Buffers> {
    let gpu = Gpu::open(arguments.hip_library.as_deref())?;
    gpu.run(code, launch).map_err(|error| match error {
        wavelift_hip::Error::Input(error) => arguments.blame(&error),
        error => anyhow!("{}: on a {}: {error}", arguments.code.display(), gpu.target_id),
    })
}

impl Arguments {
    /// Names the file that is at fault.
    fn blame(&self, error: &Error) -> anyhow::Error {
        anyhow!("{}: {error}", if matches!(error, Error::Launch(_)) { &self.launch } else { &self.code }.display())
    }
}

fn show(printed: &Printed) -> Result<()> {
    print(&printed.stdout).inspect(|()| eprint!("{}", printed.stderr))
}
