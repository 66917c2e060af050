//! Reads input files.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, anyhow};

pub fn read_text(path: &Path) -> Result<String> {
    let bytes = fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    String::from_utf8(bytes).map_err(|error| {
        let line = error.as_bytes()[..error.utf8_error().valid_up_to()].split(|&byte| byte == b'\n').count();
        anyhow!("{}:{line}: the text is not UTF-8", path.display())
    })
}
