//! Reads LLVM IR into Wavelift's IR.
//!
//! `text` knows LLVM's syntax and nothing else. `build` knows what LLVM's constructs become, whatever form they came
//! in, and ends by verifying the result, so that no later pass meets a module that is wrong.

mod build;
mod text;

use wavelift_ir::{Error, Module};

/// The largest input, in bytes.
pub const MAX_INPUT_BYTES: usize = 1 << 30;
/// How deeply types and constants may be nested.
pub const MAX_NESTING: u32 = 200;
/// The largest global variable or `alloca`, in bytes.
pub const MAX_OBJECT_BYTES: u64 = 1 << 30;

/// Reads and checks a module of LLVM text.
pub fn read(input: &[u8]) -> Result<Module, Error> {
    let refusal = match input {
        _ if input.len() > MAX_INPUT_BYTES => &format!("the input is larger than the limit of {MAX_INPUT_BYTES} bytes"),
        [b'B', b'C', 0xc0, 0xde, ..] | [0xde, 0xc0, 0x17, 0x0b, ..] => "LLVM bitcode is not supported: give LLVM text",
        [0x7f, b'E', b'L', b'F', ..] => "this is an ELF file, not LLVM IR",
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => "the text is in UTF-16: save it as UTF-8",
        _ => return text::read(input.strip_prefix(b"\xef\xbb\xbf").unwrap_or(input)),
    };
    Err(Error::new(0, refusal))
}
