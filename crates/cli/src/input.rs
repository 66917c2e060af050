//! Reads input files.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};

/// The file name that stands for standard input or output.
pub const STANDARD_STREAM: &str = "-";

/// Takes no more of a file, or of a pipe, than shows it to be past the limit.
pub fn read(input: &Path) -> Result<Vec<u8>> {
    let limit = wavelift::MAX_INPUT_BYTES as u64;
    let read = || {
        let (stream, size): (Box<dyn Read>, u64) = if input == STANDARD_STREAM {
            (Box::new(io::stdin()), 0)
        } else {
            let file = File::open(input)?;
            let size = file.metadata()?.len();
            (Box::new(file), size)
        };
        let mut bytes = Vec::new();
        if size <= limit {
            bytes.reserve(size as usize);
            stream.take(limit + 1).read_to_end(&mut bytes)?;
        }
        ensure!(size.max(bytes.len() as u64) <= limit, "it is larger than the limit of {limit} bytes");
        Ok(bytes)
    };
    read().with_context(|| format!("cannot read {}", input.display()))
}

pub fn read_text(path: &Path) -> Result<String> {
    String::from_utf8(read(path)?).map_err(|error| {
        let line = error.as_bytes()[..error.utf8_error().valid_up_to()].split(|&byte| byte == b'\n').count();
        anyhow!("{}:{line}: the text is not UTF-8", path.display())
    })
}
