//! `wavelift run`.

use std::fs;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::{Context, Result, anyhow, ensure};
use clap::ValueEnum;
use half::{bf16, f16};
use wavelift_sim::{Error, Launch, Options, Printed};

use crate::input::read;
use crate::output::{print, write_files};

#[derive(clap::Args)]
pub struct Arguments {
    /// The linked code object
    code: PathBuf,
    /// A JSON file with the kernel's name, the grid, the buffers and the arguments
    launch: PathBuf,
    /// Write each buffer to DIR/<name>.bin
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Write the instruction count and the modelled cycles, as JSON
    #[arg(long, value_name = "FILE")]
    stats: Option<PathBuf>,
    /// Print a buffer as numbers of a type: i8 to i64, u8 to u64, f16, bf16, f32 or f64
    #[arg(long, value_name = "BUFFER:TYPE", value_parser = parse_print)]
    print: Vec<(String, Element)>,
    /// The most threads to use [default: one for each core]
    #[arg(long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// Report a hang when a workgroup issues more instructions than this
    #[arg(long, value_name = "N", default_value_t = Options::DEFAULT_MAX_INSTRUCTIONS)]
    max_instructions: u64,
}

#[derive(Clone, Copy, ValueEnum)]
enum Element {
    I8,
    I16,
    I32,
    I64,
    U8,
    U16,
    U32,
    U64,
    F16,
    Bf16,
    F32,
    F64,
}

fn parse_print(text: &str) -> Result<(String, Element), String> {
    let (buffer, element) = text.rsplit_once(':').ok_or("expected a buffer's name and a type, as in `out:f32`")?;
    Ok((buffer.into(), Element::from_str(element, false).map_err(|_| format!("there is no type `{element}`"))?))
}

impl Element {
    /// The whole elements in `bytes`, as text.
    fn show(self, bytes: &[u8]) -> String {
        fn join<T: std::fmt::Debug, const N: usize>(bytes: &[u8], read: fn([u8; N]) -> T) -> String {
            bytes.as_chunks().0.iter().map(|&chunk| format!("{:?}", read(chunk))).collect::<Vec<_>>().join(" ")
        }
        match self {
            Element::I8 => join(bytes, i8::from_le_bytes),
            Element::I16 => join(bytes, i16::from_le_bytes),
            Element::I32 => join(bytes, i32::from_le_bytes),
            Element::I64 => join(bytes, i64::from_le_bytes),
            Element::U8 => join(bytes, u8::from_le_bytes),
            Element::U16 => join(bytes, u16::from_le_bytes),
            Element::U32 => join(bytes, u32::from_le_bytes),
            Element::U64 => join(bytes, u64::from_le_bytes),
            Element::F16 => join(bytes, f16::from_le_bytes),
            Element::Bf16 => join(bytes, bf16::from_le_bytes),
            Element::F32 => join(bytes, f32::from_le_bytes),
            Element::F64 => join(bytes, f64::from_le_bytes),
        }
    }
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let (code_name, launch_name) = (arguments.code.display(), arguments.launch.display());
    let code = read(&arguments.code)?;
    let text = fs::read_to_string(&arguments.launch).with_context(|| format!("cannot read {launch_name}"))?;
    let directory = arguments.launch.parent().unwrap_or(&arguments.launch);
    let launch = Launch::from_json(&text, directory).with_context(|| launch_name.to_string())?;
    for (name, _) in &arguments.print {
        ensure!(launch.buffers.contains_key(name), "{launch_name}: there is no buffer `{name}` to print");
    }

    let threads = arguments.jobs.unwrap_or_else(|| Options::default().threads);
    let options = Options { threads, max_instructions: arguments.max_instructions };
    let outcome = wavelift_sim::run(&code, &launch, &options);
    match &outcome {
        Ok(outcome) => show(&outcome.printed)?,
        Err(Error::Fault(fault)) => show(&fault.printed)?,
        Err(_) => {}
    }
    let outcome = outcome.map_err(|error| match error {
        Error::Launch(_) => anyhow!("{launch_name}: {error}"),
        Error::Object(_) | Error::Fault(_) => anyhow!("{code_name}: {error}"),
    })?;

    let statistics = serde_json::to_string_pretty(&outcome.statistics)? + "\n";
    let mut files = Vec::from_iter(arguments.stats.clone().map(|path| (path, statistics.as_bytes())));
    if let Some(out) = &arguments.out {
        fs::create_dir_all(out).with_context(|| format!("cannot create {}", out.display()))?;
        files.extend(outcome.buffers.iter().map(|(name, bytes)| (out.join(format!("{name}.bin")), bytes.as_slice())));
    }
    write_files(files)?;
    for (name, element) in &arguments.print {
        print(format!("{name}: {}\n", element.show(&outcome.buffers[name])))?;
    }
    Ok(())
}

fn show(printed: &Printed) -> Result<()> {
    print(&printed.stdout).inspect(|()| eprint!("{}", printed.stderr))
}
