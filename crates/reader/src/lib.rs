//! Reads LLVM IR into Wavelift's IR.
//!
//! `text` and `bitcode` know LLVM's two formats and nothing else. `build` knows what LLVM's constructs become, whatever
//! form they came in, and ends by verifying the result, so that no later pass meets a module that is wrong. `link`
//! joins what several inputs gave.

mod bitcode;
mod build;
mod link;
mod text;

use wavelift_ir::{Error, Module, Workers};

/// The most bytes that all inputs together may have.
pub const MAX_INPUT_BYTES: usize = 1 << 30;
/// How deeply types and constants may be nested.
pub const MAX_NESTING: u32 = 200;
/// The largest global variable or `alloca`, in bytes.
pub const MAX_OBJECT_BYTES: u64 = 1 << 30;

/// A module of LLVM text or bitcode.
#[derive(Clone, Copy, Debug)]
pub struct Input<'a> {
    /// What a message about another input calls it.
    pub name: &'a str,
    pub bytes: &'a [u8],
    /// Only the definitions that other inputs use are taken from it, and none is exported.
    pub is_library: bool,
}

impl<'a> Input<'a> {
    pub fn new(name: &'a str, bytes: &'a [u8]) -> Self {
        Input { name, bytes, is_library: false }
    }

    pub fn library(name: &'a str, bytes: &'a [u8]) -> Self {
        Input { name, bytes, is_library: true }
    }
}

/// Reads and checks a module of LLVM text or bitcode.
pub fn read(input: &[u8]) -> Result<Module, Error> {
    link(&[Input::new("", input)], &Workers::alone())
}

/// Reads and checks the inputs, and joins them into one module.
///
/// A large text is read on several of the `workers`. The result is the same for any number.
pub fn link(inputs: &[Input], workers: &Workers) -> Result<Module, Error> {
    match inputs {
        _ if inputs.iter().map(|input| input.bytes.len()).sum::<usize>() > MAX_INPUT_BYTES => {
            Err(Error::new(0, format!("the input is larger than the limit of {MAX_INPUT_BYTES} bytes")))
        }
        [Input { bytes, is_library: false, .. }] => read_unit(bytes, workers).map(link::alone),
        _ => link::link(inputs, workers),
    }
}

fn read_unit(input: &[u8], workers: &Workers) -> Result<build::Unit, Error> {
    let refusal = match input {
        _ if bitcode::is_bitcode(input) => return bitcode::read(input, workers),
        [0x7f, b'E', b'L', b'F', ..] => "this is an ELF file, not LLVM IR",
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => "the text is in UTF-16: save it as UTF-8",
        _ if input.starts_with(b"__CLANG_OFFLOAD_BUNDLE__") || input.starts_with(b"CCOB") => {
            "this is an offload bundle: take the module out with clang-offload-bundler"
        }
        _ if input.starts_with(b"!<arch>") => "this is an archive: give the modules in it",
        _ => return text::read(input.strip_prefix(b"\xef\xbb\xbf").unwrap_or(input), workers),
    };
    Err(Error::new(0, refusal))
}
