//! From IR to a code object and its report. No Python code runs in a call: on a small kernel it would take a quarter
//! as long as the compile.

use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyString};
use wavelift::{Emit, Input, KernelReport, Options, Target};

use crate::wrong_value;

pyo3::import_exception!(wavelift, CompileError);

/// What `compile` gives.
#[pyclass(frozen, module = "wavelift")]
pub struct Compiled {
    #[pyo3(get)]
    code: Py<PyBytes>,
    #[pyo3(get)]
    assembly: Option<Py<PyString>>,
    kernels: Vec<KernelReport>,
}

#[pymethods]
impl Compiled {
    #[getter]
    fn kernel_names(&self) -> Vec<&str> {
        self.kernels.iter().map(|kernel| kernel.name.as_str()).collect()
    }

    /// Each kernel's registers, scratch, LDS and occupancy, named as in `wavelift report --json`.
    #[getter]
    fn kernels<'py>(&self, python: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        to_python(python, &self.kernels)
    }
}

/// Compiles a module for a target such as `gfx942`, with what it uses of the libraries in `link`.
///
/// A source is LLVM text, the bytes of text or bitcode, or a path. A `str` is always text, never a file's name.
/// `contract` lets any multiplication fuse with an addition. `with_assembly` gives the text beside the code.
#[pyfunction]
#[pyo3(signature = (source, target, *, emit = "hsaco", link = Vec::new(), contract = false, with_assembly = false))]
pub fn compile<'py>(
    source: Bound<'py, PyAny>,
    target: &str,
    emit: &str,
    link: Vec<Bound<'py, PyAny>>,
    contract: bool,
    with_assembly: bool,
) -> PyResult<Compiled> {
    let emit = match emit {
        "hsaco" => Emit::Hsaco,
        "obj" => Emit::Object,
        "asm" => Emit::Assembly,
        _ => return Err(wrong_value(format!("`emit` is `hsaco`, `obj` or `asm`, not `{emit}`"))),
    };
    let mut options = Options::new(Target::parse(target).map_err(wrong_value)?);
    (options.emit, options.contract, options.with_assembly) = (emit, contract, with_assembly);
    let (python, compiled) = (source.py(), compile_linked(&source, &link, &options)?);
    Ok(Compiled {
        code: PyBytes::new(python, &compiled.bytes).unbind(),
        assembly: compiled.assembly.map(|text| PyString::new(python, &text).unbind()),
        kernels: compiled.kernels,
    })
}

/// The kernels of `wavelift report --json`: what each takes of the hardware, and why.
#[pyfunction]
#[pyo3(signature = (source, target, *, link = Vec::new(), contract = false))]
pub fn report<'py>(
    source: Bound<'py, PyAny>,
    target: &str,
    link: Vec<Bound<'py, PyAny>>,
    contract: bool,
) -> PyResult<Bound<'py, PyAny>> {
    let mut options = Options::new(Target::parse(target).map_err(wrong_value)?);
    (options.contract, options.explain) = (contract, true);
    to_python(source.py(), &compile_linked(&source, &link, &options)?.kernels)
}

fn to_python<'py>(python: Python<'py>, kernels: &[KernelReport]) -> PyResult<Bound<'py, PyAny>> {
    python.import("json")?.call_method1("loads", (serde_json::to_string(kernels).map_err(wrong_value)?,))
}

fn compile_linked<'py>(
    source: &Bound<'py, PyAny>,
    libraries: &[Bound<'py, PyAny>],
    options: &Options,
) -> PyResult<wavelift::Compiled> {
    let libraries = libraries.iter().enumerate().map(|(at, library)| read(library, format!("<link[{at}]>")));
    let sources = std::iter::once(read(source, "<source>".into())).chain(libraries).collect::<PyResult<Vec<_>>>()?;
    let mut inputs = Vec::new();
    for (name, contents) in &sources {
        let bytes = match contents.cast::<PyString>() {
            Ok(text) => text.to_str()?.as_bytes(),
            Err(_) => contents.cast::<PyBytes>()?.as_bytes(),
        };
        inputs.push(Input { name, bytes, is_library: !inputs.is_empty() });
    }
    source.py().detach(|| wavelift::compile_linked(&inputs, options)).map_err(|error| {
        CompileError::new_err((inputs[error.input as usize].name.to_owned(), error.line, error.message))
    })
}

/// A source's name, and its contents as `str` or `bytes`.
fn read<'py>(source: &Bound<'py, PyAny>, name: String) -> PyResult<(String, Bound<'py, PyAny>)> {
    if source.is_instance_of::<PyString>() || source.is_instance_of::<PyBytes>() {
        return Ok((name, source.clone()));
    }
    if !source.hasattr("__fspath__")? {
        return Err(PyTypeError::new_err(format!(
            "{name} is `{}`, not text, bytes or a path",
            source.get_type().name()?
        )));
    }
    let path = source.py().import("pathlib")?.call_method1("Path", (source,))?;
    Ok((path.to_string(), path.call_method0("read_bytes")?))
}
