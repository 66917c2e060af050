//! `wavelift disasm`: a code object as text.

use std::fs;
use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::PathBuf;

use anyhow::{Context, Result};
use wavelift_object::CodeObject;

#[derive(clap::Args)]
pub struct Arguments {
    /// A linked code object
    code: PathBuf,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let path = arguments.code.display();
    let bytes = fs::read(&arguments.code).with_context(|| format!("cannot read {path}"))?;
    let object = CodeObject::read(&bytes, 0).with_context(|| path.to_string())?;
    let mut out = BufWriter::new(io::stdout().lock());
    match write!(out, "{}", wavelift_asm::disassemble(&object)).and_then(|()| out.flush()) {
        // The reader, such as `head`, has all that it wants.
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        result => result.context("cannot write the listing"),
    }
}
