//! Runs Wavelift's exec-mask optimiser on LLVM's MIR text, as `llc -run-pass=si-optimize-exec-masking` does.
//!
//! Every operand of a MIR instruction is written out, the implicit ones too. So the registers that it reads and writes
//! are known whatever its opcode, and no table of LLVM's opcodes is needed. Instructions that do not change are
//! copied.

mod file;
mod instruction;
mod pass;
mod print;
mod processor;
mod register;
mod verify;

/// LLVM's name for the pass.
pub const PASS_NAME: &str = "si-optimize-exec-masking";

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{cause}")]
pub struct Error {
    /// Counted from 1; 0 if the fault is not in the text.
    pub line: u32,
    pub cause: String,
}

impl Error {
    fn new(line: u32, cause: impl ToString) -> Error {
        Error { line, cause: cause.to_string() }
    }
}

/// Optimises each function of `text`, whose registers must be assigned.
///
/// `processor` and `features` are as for `llc`'s `-mcpu` and `-mattr`, and may be empty.
pub fn optimise_mir(text: &str, processor: &str, features: &str) -> Result<String, Error> {
    processor::rules(processor, [features]).map_err(|cause| Error::new(0, cause))?;
    let mut file = file::File::parse(text)?;
    for function in &mut file.functions {
        let attributes = file.attributes.get(function.name).copied().unwrap_or_default();
        let rules = processor::rules(attributes.processor.unwrap_or(processor), [attributes.features, features]);
        let rules = rules.map_err(|cause| Error::new(function.line, cause))?;
        if !attributes.is_unoptimised {
            pass::run(function, &rules);
        }
    }
    Ok(file.to_string())
}

/// Checks the control flow, the liveness of registers and the operands of mask instructions, as
/// `-verify-machineinstrs` does.
pub fn verify(text: &str) -> Result<(), Error> {
    file::File::parse(text)?.functions.iter().try_for_each(verify::function)
}
