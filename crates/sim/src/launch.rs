//! One launch of a kernel, and the JSON file that describes it.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::memory::MAX_BUFFER_BYTES;
use crate::{Array, Error};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Launch {
    pub kernel: String,
    /// Workgroups in each dimension.
    pub groups: [u32; 3],
    /// Work-items of a workgroup in each dimension.
    pub group_size: [u32; 3],
    /// Bytes of LDS after the kernel's own.
    pub dynamic_lds: u32,
    pub buffers: BTreeMap<String, Buffer>,
    /// The explicit arguments, in order.
    pub arguments: Vec<Argument>,
}

/// A launch, and what its file says of the buffers besides their bytes.
#[derive(Clone, Debug, PartialEq)]
pub struct LaunchFile {
    pub launch: Launch,
    /// For the buffers that have a type and a shape.
    pub arrays: BTreeMap<String, Array>,
}

/// Global memory that is zero past `contents`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Buffer {
    pub size: u64,
    pub contents: Vec<u8>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Argument {
    Pointer {
        buffer: String,
        offset: i64,
    },
    Bytes(Vec<u8>),
    /// An OpenCL `__local` pointer to this many bytes.
    Lds(u32),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct LaunchJson {
    kernel: String,
    groups: [u32; 3],
    group_size: [u32; 3],
    #[serde(default)]
    dynamic_lds: u32,
    #[serde(default)]
    buffers: BTreeMap<String, BufferJson>,
    #[serde(default)]
    args: Vec<ArgumentJson>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct BufferJson {
    size: Option<u64>,
    npy: Option<PathBuf>,
    dtype: Option<String>,
    shape: Option<Vec<u64>>,
    file: Option<PathBuf>,
    hex: Option<String>,
    random: Option<u64>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ArgumentJson {
    buffer: Option<String>,
    offset: Option<i64>,
    hex: Option<String>,
    lds: Option<u32>,
}

impl Launch {
    /// Reads the text of a launch file. The files that it names are relative to `directory`.
    pub fn from_json(text: &str, directory: &Path) -> Result<Launch, Error> {
        LaunchFile::from_json(text, directory).map(|file| file.launch)
    }
}

impl LaunchFile {
    /// As [`Launch::from_json`].
    pub fn from_json(text: &str, directory: &Path) -> Result<LaunchFile, Error> {
        let text = text.strip_prefix('\u{feff}').unwrap_or(text);
        let json: LaunchJson = serde_json::from_str(text).map_err(|error| Error::Launch(error.to_string()))?;
        let mut arrays = BTreeMap::new();
        let buffers = json.buffers.into_iter().map(|(name, buffer)| match buffer.load(&name, directory) {
            Ok((array, buffer)) => {
                arrays.extend(array.map(|array| (name.clone(), array)));
                Ok((name, buffer))
            }
            Err(fault) => Err(Error::Launch(format!("buffer `{name}`: {fault}"))),
        });
        let arguments = json.args.into_iter().enumerate().map(|(index, argument)| {
            argument.convert().map_err(|fault| Error::Launch(format!("args[{index}]: {fault}")))
        });
        let launch = Launch {
            kernel: json.kernel,
            groups: json.groups,
            group_size: json.group_size,
            dynamic_lds: json.dynamic_lds,
            buffers: buffers.collect::<Result<_, _>>()?,
            arguments: arguments.collect::<Result<_, _>>()?,
        };
        Ok(LaunchFile { launch, arrays })
    }
}

fn from_hex(text: &str) -> Result<Vec<u8>, String> {
    hex::decode(text).map_err(|error| format!("`hex` is malformed: {error}"))
}

impl BufferJson {
    fn load(self, name: &str, directory: &Path) -> Result<(Option<Array>, Buffer), String> {
        if name.is_empty() || name.contains(['/', '\\', '\0']) {
            return Err("the name must be usable as a file's".into());
        }
        let has_contents = self.file.is_some() || self.hex.is_some() || self.random.is_some();
        let (size, array) = match (self.size, self.npy, self.dtype, self.shape) {
            (Some(size), None, None, None) => (size, None),
            (None, Some(_), None, None) if has_contents => return Err("`npy` gives its contents already".into()),
            (None, Some(npy), None, None) => return Array::read(&directory.join(npy)).map(|it| (Some(it.0), it.1)),
            (None, None, Some(dtype), Some(shape)) => {
                Array::new(&dtype, shape).and_then(|it| Ok((it.size()?, Some(it))))?
            }
            _ => return Err("give exactly one of `size`, `npy`, and `dtype` with `shape`".into()),
        };
        let contents = match (self.file, self.hex, self.random) {
            (Some(_), Some(_), _) => return Err("it has both `file` and `hex`".into()),
            (None, None, Some(seed)) => array.as_ref().ok_or("`random` needs a `dtype`")?.random_contents(seed)?,
            (_, _, Some(_)) => return Err("it has `random` as well as `file` or `hex`".into()),
            (Some(file), None, None) => {
                // One byte more than fits is enough to refuse the file.
                let (path, most, mut bytes) = (directory.join(file), size.min(MAX_BUFFER_BYTES) + 1, Vec::new());
                let read = File::open(&path).and_then(|file| file.take(most).read_to_end(&mut bytes));
                read.map_err(|error| format!("cannot read {}: {error}", path.display()))?;
                if bytes.starts_with(b"\x93NUMPY") && bytes.len() as u64 > size {
                    return Err(format!("{} is a NumPy file: name it with `npy`, not `file`", path.display()));
                }
                bytes
            }
            (None, hex, None) => from_hex(&hex.unwrap_or_default())?,
        };
        Ok((array, Buffer { size, contents }))
    }
}

impl ArgumentJson {
    fn convert(self) -> Result<Argument, String> {
        match (self.buffer, self.offset, self.hex, self.lds) {
            (Some(buffer), offset, None, None) => Ok(Argument::Pointer { buffer, offset: offset.unwrap_or(0) }),
            (None, None, Some(hex), None) => from_hex(&hex).map(Argument::Bytes),
            (None, None, None, Some(bytes)) => Ok(Argument::Lds(bytes)),
            _ => Err("give exactly one of `buffer` (which may have an `offset`), `hex` and `lds`".into()),
        }
    }
}
