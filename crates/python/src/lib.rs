//! `wavelift._native`, on which `python/wavelift` is built. Everything that takes time releases the GIL.

mod compile;

use std::ffi::OsString;
use std::fmt::Display;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use wavelift_object::CodeObject;
use wavelift_sim::{Argument, Buffer, Launch};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

pyo3::import_exception!(wavelift, KernelFault);

fn wrong_value(cause: impl Display) -> PyErr {
    PyValueError::new_err(cause.to_string())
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
    use super::compile::{Compiled, compile, report};
    #[pymodule_export]
    use super::{command, disassemble, run};

    #[pymodule_export]
    const BUILD_ID: &str = wavelift::BUILD_ID;
}
