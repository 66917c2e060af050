//! `wavelift compile`.

use std::path::PathBuf;

use anyhow::Result;
use clap::{Args, ValueEnum};

use crate::output::write_files;
use crate::passes::{Job, Pipeline, located, read};

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    job: Job,
    /// Where to write the result [default: the input's name with the extension of its kind]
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

    let compiled = wavelift::compile(&read(input)?, &options).map_err(|error| located(input, &error))?;
    arguments.job.print(&compiled.log);
    let output = arguments.output.clone().unwrap_or_else(|| input.with_extension(extension));
    write_files([(output, &compiled.bytes[..])])
}
