//! Derives `BUILD_ID` from the compiler's sources, so that a cache of compiled kernels never outlives them.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use std::{fs, io};

fn hash_sources(path: &Path, hasher: &mut DefaultHasher) -> io::Result<()> {
    if path.is_file() {
        println!("cargo::rerun-if-changed={}", path.display());
        fs::read(path)?.hash(hasher);
        return Ok(());
    }
    let mut entries = fs::read_dir(path)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    entries.sort();
    entries.iter().filter(|entry| !entry.ends_with("tests")).try_for_each(|entry| hash_sources(entry, hasher))
}

fn main() -> io::Result<()> {
    let mut hasher = DefaultHasher::new();
    hash_sources(Path::new(".."), &mut hasher)?;
    println!("cargo::rustc-env=WAVELIFT_SOURCE_HASH={:016x}", hasher.finish());
    Ok(())
}
