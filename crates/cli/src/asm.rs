//! `wavelift asm`: assembly text to a code object.

use std::path::PathBuf;

use anyhow::{Context, Result, anyhow};
use wavelift_isa::Target;

use crate::input::read_text;
use crate::output::write_files;

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Emit {
    /// A code object, ready to load
    Hsaco,
    /// An object file for a linker
    Obj,
}

#[derive(clap::Args)]
pub struct Arguments {
    /// Assembly text in LLVM's syntax
    input: PathBuf,
    /// The processor, such as gfx942 [default: the text's .amdgcn_target]
    #[arg(long, value_parser = Target::parse)]
    mcpu: Option<Target>,
    /// Features to turn on or off, such as +cumode
    #[arg(long, value_delimiter = ',', allow_hyphen_values = true)]
    mattr: Vec<String>,
    #[arg(long, default_value = "hsaco")]
    emit: Emit,
    #[arg(short, long)]
    output: PathBuf,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let path = arguments.input.display();
    let text = &read_text(&arguments.input)?;

    let object =
        wavelift_asm::assemble(text, arguments.mcpu, &arguments.mattr.join(","), arguments.emit == Emit::Hsaco)
            .map_err(|error| anyhow!("{path}:{}: {}", error.line, error.cause))?;
    let file = match arguments.emit {
        Emit::Hsaco => object.link().with_context(|| path.to_string())?,
        Emit::Obj => object.relocatable(),
    };
    write_files([(arguments.output.clone(), &file[..])])
}
