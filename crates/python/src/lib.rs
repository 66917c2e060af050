//! `wavelift._native`, on which `python/wavelift` is built. Everything that takes time releases the GIL.

use std::ffi::OsString;
use std::fmt::Display;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use wavelift::{Emit, Input, Options, Target};
use wavelift_object::CodeObject;
use wavelift_sim::{Argument, Buffer, Launch};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

pyo3::import_exception!(wavelift, CompileError);
pyo3::import_exception!(wavelift, KernelFault);

fn wrong_value(cause: impl Display) -> PyErr {
    PyValueError::new_err(cause.to_string())
}

/// The output, the assembly text if that is wanted as well, the kernels' names, and their reports as JSON.
type Compiled = (Vec<u8>, Option<String>, Vec<String>, String);

/// Each input is a name and its bytes; all but the first are libraries.
#[pyfunction]
fn compile(
    python: Python,
    inputs: Vec<(String, PyBackedBytes)>,
    target: &str,
    emit: &str,
    contract: bool,
    explain: bool,
    with_assembly: bool,
) -> PyResult<Compiled> {
    let mut options = Options::new(Target::parse(target).map_err(wrong_value)?);
    options.emit = match emit {
        "hsaco" => Emit::Hsaco,
        "obj" => Emit::Object,
        "asm" => Emit::Assembly,
        _ => return Err(wrong_value(format!("`emit` is `hsaco`, `obj` or `asm`, not `{emit}`"))),
    };
    (options.contract, options.explain, options.with_assembly) = (contract, explain, with_assembly);
    let inputs: Vec<Input> =
        inputs.iter().enumerate().map(|(at, (name, bytes))| Input { name, bytes, is_library: at > 0 }).collect();
    let compiled = python.detach(|| wavelift::compile_linked(&inputs, &options)).map_err(|error| {
        CompileError::new_err((inputs[error.input as usize].name.to_owned(), error.line, error.message))
    })?;
    let reports = serde_json::to_string(&compiled.kernels).map_err(wrong_value)?;
    Ok((compiled.bytes, compiled.assembly, compiled.kernels.into_iter().map(|kernel| kernel.name).collect(), reports))
}

#[pyfunction]
fn disassemble(python: Python, code: &[u8]) -> PyResult<String> {
    let listing = || CodeObject::read(code, 0).map(|object| wavelift_asm::disassemble(&object).to_string());
    python.detach(listing).map_err(wrong_value)
}

#[derive(FromPyObject)]
enum KernelArgument {
    /// A buffer's name.
    Pointer(String),
    Lds(u32),
    Bytes(PyBackedBytes),
}

/// The buffers by name, what the kernel printed to each stream, and the statistics as JSON.
type Outcome = (std::collections::BTreeMap<String, Vec<u8>>, String, String, String);

#[pyfunction]
fn run(
    python: Python,
    code: &[u8],
    kernel: String,
    shape: ([u32; 3], [u32; 3], u32),
    buffers: Vec<(String, PyBackedBytes)>,
    arguments: Vec<KernelArgument>,
) -> PyResult<Outcome> {
    let (groups, group_size, dynamic_lds) = shape;
    let buffer = |bytes: &[u8]| Buffer { size: bytes.len() as u64, contents: bytes.to_vec() };
    let buffers = buffers.into_iter().map(|(name, bytes)| (name, buffer(&bytes))).collect();
    let arguments = arguments.into_iter().map(|argument| match argument {
        KernelArgument::Pointer(buffer) => Argument::Pointer { buffer, offset: 0 },
        KernelArgument::Lds(bytes) => Argument::Lds(bytes),
        KernelArgument::Bytes(bytes) => Argument::Bytes(bytes.to_vec()),
    });
    let launch = Launch { kernel, groups, group_size, dynamic_lds, buffers, arguments: arguments.collect() };
    let outcome = python.detach(|| wavelift_sim::run(code, &launch, &wavelift_sim::Options::default()));
    let outcome = outcome.map_err(|error| match error {
        wavelift_sim::Error::Fault(fault) => KernelFault::new_err(format!("{}{fault}", fault.printed.stderr)),
        error => wrong_value(error),
    })?;
    let statistics = serde_json::to_string(&outcome.statistics).map_err(wrong_value)?;
    Ok((outcome.buffers, outcome.printed.stdout, outcome.printed.stderr, statistics))
}

#[pyfunction]
fn command(python: Python, arguments: Vec<OsString>) -> u8 {
    python.detach(|| wavelift_cli::main(arguments))
}

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::{command, compile, disassemble, run};

    #[pymodule_export]
    const BUILD_ID: &str = wavelift::BUILD_ID;
}
