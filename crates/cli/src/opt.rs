//! `wavelift opt`: runs passes on their own, by LLVM's names.

use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, bail};
use wavelift::Pass;
use wavelift_llvm_mir::{PASS_NAME, optimise_mir, verify};

use crate::input::{STANDARD_STREAM, read, read_text};
use crate::output::write_files;
use crate::passes::{Job, located, wrong_usage};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    job: Job,
    /// For MIR: features to turn on or off, such as +wavefrontsize64
    #[arg(long, allow_hyphen_values = true)]
    mattr: Option<String>,
    /// The passes to run, in order, such as 'guard(licm),sink'
    #[arg(long, value_delimiter = ',')]
    passes: Vec<String>,
    /// Where to write the result; - is standard output
    #[arg(short, long, default_value = STANDARD_STREAM)]
    output: PathBuf,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let Some(input) = arguments.job.input() else { return Ok(()) };
    let is_mir = input.extension().is_some_and(|extension| extension == "mir") || arguments.passes == [PASS_NAME];
    let text = if is_mir { on_mir(input, arguments)? } else { on_ir(input, arguments)? };
    write_files([(arguments.output.clone(), text.as_bytes())])
}

fn on_ir(input: &Path, arguments: &Arguments) -> Result<String> {
    if arguments.mattr.is_some() {
        wrong_usage("--mattr applies to MIR only");
    }
    let passes: Vec<Pass> =
        arguments.passes.iter().map(|text| Pass::parse(text).unwrap_or_else(|error| wrong_usage(error))).collect();
    let options = arguments.job.options();
    let transformed = wavelift::transform(&read(input)?, &passes, &options).map_err(|error| located(input, &error))?;
    arguments.job.print(&transformed.log);
    Ok(transformed.text)
}

/// LLVM's MIR after register assignment, for any processor that LLVM knows.
fn on_mir(input: &Path, arguments: &Arguments) -> Result<String> {
    let (mut text, path) = (read_text(input)?, input.display());
    let (processor, features) = (arguments.job.processor(), arguments.mattr.as_deref().unwrap_or_default());
    let located = |error: wavelift_llvm_mir::Error| match error.line {
        0 => anyhow!("{error}"),
        line => anyhow!("{path}:{line}: {error}"),
    };
    let check = |text: &str| if arguments.job.verify { verify(text) } else { Ok(()) };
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
