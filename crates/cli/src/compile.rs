//! `wavelift compile`.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use clap::{Args, ValueEnum};
use wavelift::{Options, Target};

use crate::output::write_files;

#[derive(Args)]
pub struct Arguments {
    /// The LLVM IR to compile
    input: PathBuf,
    /// The processor, such as gfx942 or gfx1100
    #[arg(long, value_parser = Target::parse)]
    mcpu: Target,
    /// Where to write the result [default: the input's name with the extension of its kind]
    #[arg(short, long)]
    output: Option<PathBuf>,
    /// What to write
    #[arg(long, default_value = "hsaco")]
    emit: Emit,
    /// The most threads to use [default: one for each core]
    #[arg(short, long)]
    jobs: Option<NonZeroUsize>,
    /// Check the code after every pass
    #[arg(long)]
    verify: bool,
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
    let Arguments { input, .. } = arguments;
    let (emit, extension) = match arguments.emit {
        Emit::Hsaco => (wavelift::Emit::Hsaco, "hsaco"),
        Emit::Obj => (wavelift::Emit::Object, "o"),
        Emit::Asm => (wavelift::Emit::Assembly, "s"),
    };
    let mut options = Options::new(arguments.mcpu);
    (options.emit, options.jobs, options.verify) = (emit, arguments.jobs, arguments.verify);

    let source = std::fs::read(input).with_context(|| format!("cannot read {}", input.display()))?;
    let compiled = wavelift::compile(&source, &options).map_err(|error| located(input, &error))?;
    let output = arguments.output.clone().unwrap_or_else(|| input.with_extension(extension));
    write_files([(output, &compiled.bytes[..])])
}

fn located(file: &Path, error: &wavelift::Error) -> anyhow::Error {
    match error.line {
        0 => anyhow!("{}: {error}", file.display()),
        line => anyhow!("{}:{line}: {error}", file.display()),
    }
}
