//! The C interface. Every function may be called from any thread, and none lets a panic out.
//!
//! `include/wavelift.h` is generated from this file by cbindgen.

#![allow(unsafe_code, reason = "this is the C boundary")]

/// cbindgen:ignore
mod triton;

use std::ffi::{CStr, CString, c_char};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::LazyLock;
use std::{ptr, slice};

use anyhow::{Context, Result, anyhow, bail, ensure};
use wavelift::{Emit, Options, Target};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// A code object, ready to load.
pub const WAVELIFT_EMIT_HSACO: u32 = 0;
/// A relocatable object.
pub const WAVELIFT_EMIT_OBJECT: u32 = 1;
/// Assembly text.
pub const WAVELIFT_EMIT_ASSEMBLY: u32 = 2;

/// The output of a compile, or its error. Its pointers are valid until `wavelift_free`.
#[repr(C)]
pub struct WaveliftResult {
    /// The cause of the failure, or null on success.
    pub error: *const c_char,
    /// The line of the input that is at fault, or 0.
    pub error_line: u32,
    /// The output, or null on failure.
    pub output: *const u8,
    pub output_size: usize,
    /// Each kernel's registers, scratch, LDS and occupancy, as a JSON array, or null on failure.
    pub kernels_json: *const c_char,
}

/// A result, followed by the memory that it points to.
#[repr(C)]
struct Owner {
    result: WaveliftResult,
    output: Vec<u8>,
    text: CString,
}

/// Compiles `size` bytes of LLVM text or bitcode for a target such as "gfx942" or "gfx942:xnack-". `emit` is one of
/// the `WAVELIFT_EMIT` constants. The result is never null.
///
/// # Safety
/// `source` has `size` bytes, and `target` ends in a NUL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavelift_compile(
    source: *const c_char,
    size: usize,
    target: *const c_char,
    emit: u32,
) -> *mut WaveliftResult {
    let outcome = contain(|| {
        let mut options = Options::new(Target::parse(unsafe { text(target) }?)?);
        options.emit = match emit {
            WAVELIFT_EMIT_HSACO => Emit::Hsaco,
            WAVELIFT_EMIT_OBJECT => Emit::Object,
            WAVELIFT_EMIT_ASSEMBLY => Emit::Assembly,
            _ => bail!("{emit} is not a WAVELIFT_EMIT constant"),
        };
        let compiled = wavelift::compile(unsafe { bytes(source, size) }?, &options)?;
        Ok((compiled.bytes, c_string(&serde_json::to_string(&compiled.kernels)?)))
    });
    let empty = WaveliftResult {
        error: ptr::null(),
        error_line: 0,
        output: ptr::null(),
        output_size: 0,
        kernels_json: ptr::null(),
    };
    let owner = match outcome {
        Ok((output, text)) => {
            let result = WaveliftResult {
                output: output.as_ptr(),
                output_size: output.len(),
                kernels_json: text.as_ptr(),
                ..empty
            };
            Owner { result, output, text }
        }
        Err(error) => {
            let text = c_string(&format!("{error:#}"));
            let error_line = error.downcast_ref::<wavelift::Error>().map_or(0, |error| error.line);
            Owner { result: WaveliftResult { error: text.as_ptr(), error_line, ..empty }, output: Vec::new(), text }
        }
    };
    Box::into_raw(Box::new(owner)).cast()
}

/// Frees a result. Null is ignored.
///
/// # Safety
/// `result` comes from `wavelift_compile`, and is not used afterwards.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavelift_free(result: *mut WaveliftResult) {
    if !result.is_null() {
        drop(unsafe { Box::from_raw(result.cast::<Owner>()) });
    }
}

/// The version and a hash of the compiler's sources, for the key of a cache. It is never freed.
#[unsafe(no_mangle)]
pub extern "C" fn wavelift_build_id() -> *const c_char {
    static ID: LazyLock<CString> = LazyLock::new(|| c_string(wavelift::BUILD_ID));
    ID.as_ptr()
}

/// Turns a panic into an error.
fn contain<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| Err(anyhow!("internal error: the compiler panicked")))
}

fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', "\\0")).unwrap_or_default()
}

unsafe fn bytes<'a>(start: *const c_char, size: usize) -> Result<&'a [u8]> {
    ensure!(!start.is_null(), "the input is null");
    Ok(unsafe { slice::from_raw_parts(start.cast(), size) })
}

/// Null is the empty string.
unsafe fn text<'a>(start: *const c_char) -> Result<&'a str> {
    if start.is_null() { Ok("") } else { unsafe { CStr::from_ptr(start) }.to_str().context("an option is not UTF-8") }
}
