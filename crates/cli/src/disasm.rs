//! `wavelift disasm`: a code object as text.

use std::path::PathBuf;

use anyhow::{Context, Result};
use wavelift_object::CodeObject;

use crate::input::read;
use crate::output::print;

#[derive(clap::Args)]
pub struct Arguments {
    /// A linked code object
    code: PathBuf,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let bytes = read(&arguments.code)?;
    let object = CodeObject::read(&bytes, 0).with_context(|| arguments.code.display().to_string())?;
    print(wavelift_asm::disassemble(&object))
}
