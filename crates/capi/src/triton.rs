//! What Triton 3.9 looks for in the library that `TRITON_AMD_CODEGEN_PATH` names.
//!
//! Triton compiles to assembly text, caches that, has it assembled into a relocatable object, and links that itself.
//! A compile makes the object as well, so only text from elsewhere, such as a user's override, is really assembled.

use std::cell::Cell;
use std::ffi::{c_char, c_int, c_void};

use anyhow::{Context, Result, anyhow, ensure};
use wavelift::{Emit, Options, Target};

use crate::{bytes, contain, text};

const ABI_VERSION: u32 = 1;

struct Outputs {
    target: Target,
    assembly: String,
    object: Vec<u8>,
}

thread_local! {
    /// Triton makes both calls for a kernel on one thread.
    static LATEST: Cell<Option<Outputs>> = const { Cell::new(None) };
}

#[repr(C)]
pub struct TritonOptions {
    abi_version: u32,
    triple: *const c_char,
    processor: *const c_char,
    features: *const c_char,
    /// LLVM's ABI name, flags and disabled passes, which mean nothing here.
    llvm_settings: [*const c_char; 3],
    /// Triton has put this in the IR already, as `contract` flags.
    enable_fp_fusion: u8,
    disable_optimization: u8,
    llvm_switches: [u8; 3],
}

#[unsafe(no_mangle)]
unsafe extern "C" fn triton_amdgpu_compile(
    ir: *const c_char,
    ir_size: usize,
    options: &TritonOptions,
    assembly: &mut *mut c_char,
    assembly_size: &mut usize,
    error: &mut *mut c_char,
) -> c_int {
    answer(assembly, assembly_size, error, || {
        ensure!(options.abi_version == ABI_VERSION, "Triton's interface version {} is unknown", options.abi_version);
        let mut own = Options::new(unsafe { target(options.processor, options.features) }?);
        (own.emit, own.with_assembly, own.optimise) = (Emit::Object, true, options.disable_optimization == 0);
        let compiled = wavelift::compile(unsafe { bytes(ir, ir_size) }?, &own);
        let compiled = compiled.map_err(|error| anyhow!("line {} of the LLVM IR: {error}", error.line))?;
        let assembly = compiled.assembly.unwrap_or_default();
        LATEST.set(Some(Outputs { target: own.target, assembly: assembly.clone(), object: compiled.bytes }));
        Ok(assembly.into_bytes())
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn triton_amdgpu_assemble(
    assembly: *const c_char,
    assembly_size: usize,
    _triple: *const c_char,
    processor: *const c_char,
    features: *const c_char,
    object: &mut *mut c_char,
    object_size: &mut usize,
    error: &mut *mut c_char,
) -> c_int {
    answer(object, object_size, error, || {
        let assembly = str::from_utf8(unsafe { bytes(assembly, assembly_size) }?).context("the assembly")?;
        let target = unsafe { target(processor, features) }?;
        if let Some(latest) = LATEST.take().filter(|latest| latest.target == target && latest.assembly == assembly) {
            return Ok(latest.object);
        }
        let object = wavelift_asm::assemble(assembly, Some(target), "", false);
        Ok(object.map_err(|error| anyhow!("line {} of the assembly: {}", error.line, error.cause))?.relocatable())
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn triton_amdgpu_free(memory: *mut c_void) {
    unsafe { libc::free(memory) }
}

#[unsafe(no_mangle)]
extern "C" fn triton_amdgpu_revision() -> *const c_char {
    crate::wavelift_build_id()
}

/// `features` is a list such as `+xnack,-cumode`.
unsafe fn target(processor: *const c_char, features: *const c_char) -> Result<Target> {
    let mut target = Target::parse(unsafe { text(processor) }?)?;
    target.set_features(unsafe { text(features) }?)?;
    Ok(target)
}

/// Hands the output of `work`, or its error, to Triton, and returns the status.
fn answer(
    output: &mut *mut c_char,
    size: &mut usize,
    error: &mut *mut c_char,
    work: impl FnOnce() -> Result<Vec<u8>>,
) -> c_int {
    match contain(work) {
        Ok(bytes) => {
            (*output, *size) = (to_c_heap(&bytes), bytes.len());
            output.is_null().into()
        }
        Err(cause) => {
            *error = to_c_heap(format!("Wavelift: {cause:#}").as_bytes());
            1
        }
    }
}

/// A copy with a NUL after it, or null if there is no memory.
fn to_c_heap(bytes: &[u8]) -> *mut c_char {
    let copy: *mut c_char = unsafe { libc::calloc(bytes.len() + 1, 1) }.cast();
    if !copy.is_null() {
        unsafe { copy.copy_from_nonoverlapping(bytes.as_ptr().cast(), bytes.len()) };
    }
    copy
}
