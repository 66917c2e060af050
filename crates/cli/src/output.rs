//! Prints, and writes output files so that a failure leaves none half written.

use std::fmt::Display;
use std::fs::{self, File};
use std::io::{BufWriter, ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tempfile::{PathPersistError, TempPath};

use crate::input::STANDARD_STREAM;

pub fn print(text: impl Display) -> Result<()> {
    let mut out = BufWriter::new(std::io::stdout().lock());
    match write!(out, "{text}").and_then(|()| out.flush()) {
        // The reader, such as `head`, has all that it wants.
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        result => result.context("cannot print"),
    }
}

/// Writes each file beside its place, and moves them there only when all are complete.
pub fn write_files<'a>(files: impl IntoIterator<Item = (PathBuf, &'a [u8])>) -> Result<()> {
    let failure = |path: &Path| format!("cannot write {}", path.display());
    let mut staged = Vec::new();
    for (path, bytes) in files {
        staged.push((stage(&path, bytes).with_context(|| failure(&path))?, path));
    }
    for (file, path) in staged {
        file.map(|file| replace(file, &path)).transpose().with_context(|| failure(&path))?;
    }
    Ok(())
}

fn replace(file: TempPath, path: &Path) -> Result<(), PathPersistError> {
    // Renaming over a file makes ext4 flush the new one at once, which can take longer than compiling it.
    fs::remove_file(path).ok();
    file.persist(path)
}

fn stage(path: &Path, bytes: &[u8]) -> std::io::Result<Option<TempPath>> {
    if path == STANDARD_STREAM {
        let mut out = std::io::stdout();
        return out.write_all(bytes).and_then(|()| out.flush()).map(|()| None);
    }
    // A device, a pipe or a link, such as `/dev/stdout`, must not be replaced.
    if fs::symlink_metadata(path).is_ok_and(|metadata| !metadata.is_file()) {
        return fs::write(path, bytes).map(|()| None);
    }
    let mut file = tempfile::Builder::new().make_in(path.parent().unwrap_or(path), |path| File::create_new(path))?;
    file.write_all(bytes)?;
    // This closes it: there may be more outputs than a process can keep open.
    Ok(Some(file.into_temp_path()))
}
