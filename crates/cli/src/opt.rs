//! `wavelift opt`: runs passes on their own, by LLVM's names.

use std::path::PathBuf;

use anyhow::{Result, anyhow, bail};
use wavelift_llvm_mir::{PASS_NAME, optimise_mir, verify};

use crate::input::read_text;
use crate::output::write_files;

#[derive(clap::Args)]
pub struct Arguments {
    /// LLVM's MIR after register assignment
    input: PathBuf,
    /// The processor, such as gfx942; for MIR, any that LLVM knows
    #[arg(long)]
    mcpu: Option<String>,
    /// Features to turn on or off, such as +wavefrontsize64
    #[arg(long, allow_hyphen_values = true)]
    mattr: Option<String>,
    /// The passes to run, in order
    #[arg(long, value_delimiter = ',', required = true)]
    passes: Vec<String>,
    #[arg(short, long)]
    output: PathBuf,
    /// Check the code before and after every pass
    #[arg(long)]
    verify: bool,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let text = on_mir(read_text(&arguments.input)?, arguments)?;
    write_files([(arguments.output.clone(), text.as_bytes())])
}

fn on_mir(mut text: String, arguments: &Arguments) -> Result<String> {
    let path = arguments.input.display();
    let [processor, features] = [&arguments.mcpu, &arguments.mattr].map(|it| it.as_deref().unwrap_or_default());
    let located = |error: wavelift_llvm_mir::Error| match error.line {
        0 => anyhow!("{error}"),
        line => anyhow!("{path}:{line}: {error}"),
    };
    let check = |text: &str| if arguments.verify { verify(text) } else { Ok(()) };
    check(&text).map_err(located)?;
    for pass in &arguments.passes {
        if pass != PASS_NAME {
            bail!("{path}: `{pass}` does not run on MIR; only `{PASS_NAME}` does");
        }
        text = optimise_mir(&text, processor, features).map_err(located)?;
        check(&text).map_err(|error| anyhow!("{path}: after `{pass}`, on line {}: {error}", error.line))?;
    }
    Ok(text)
}
