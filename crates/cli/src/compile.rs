//! `wavelift compile`.

use std::path::PathBuf;

use anyhow::Result;
use clap::{Args, ValueEnum};

use crate::input::STANDARD_STREAM;
use crate::link::Linking;
use crate::output::write_files;
use crate::passes::{Job, Pipeline, wrong_usage};

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    job: Job,
    #[command(flatten)]
    linking: Linking,
    /// Where to write the result; - is standard output [default: the input's name with the extension of its kind]
    #[arg(short, long)]
    output: Option<PathBuf>,
    /// What to write
    #[arg(long, default_value = "hsaco")]
    emit: Emit,
    #[command(flatten)]
    pipeline: Pipeline,
}

#[derive(Clone, Copy, ValueEnum)]
enum Emit {
    /// A code object, ready to load
    Hsaco,
    /// A relocatable object
    Obj,
    /// Assembly text
    Asm,
}

pub fn compile(arguments: &Arguments) -> Result<()> {
    let Some(input) = arguments.job.input() else { return Ok(()) };
    let mut options = arguments.job.options();
    let (emit, extension) = match arguments.emit {
        Emit::Hsaco => (wavelift::Emit::Hsaco, "hsaco"),
        Emit::Obj => (wavelift::Emit::Object, "o"),
        Emit::Asm => (wavelift::Emit::Assembly, "s"),
    };
    options.emit = emit;
    arguments.pipeline.apply(&mut options);
    if arguments.output.is_none() && !arguments.linking.more_inputs.is_empty() {
        wrong_usage("several inputs are linked into one output: name it with -o");
    }

    let (compiled, _) = arguments.linking.compile(input, options)?;
    arguments.job.print(&compiled.log);
    let default = || if input == STANDARD_STREAM { input.into() } else { input.with_extension(extension) };
    let output = arguments.output.clone().unwrap_or_else(default);
    write_files([(output, &compiled.bytes[..])])
}
