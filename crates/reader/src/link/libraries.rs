//! Reads the inputs, and of each library the definitions that they need, directly or through other libraries.

use rustc_hash::{FxHashMap, FxHashSet};
use wavelift_ir::{Error, Workers};

use crate::build::{Result, Unit};
use crate::{Input, bitcode};

enum File<'a> {
    Whole(Box<Unit>),
    /// A library in bitcode, with what it exports.
    Lazy(Box<bitcode::Reader<'a>>, FxHashMap<&'a [u8], usize>),
}

/// One unit for each input.
pub fn read_all(inputs: &[Input], workers: &Workers) -> Result<Vec<Unit>> {
    let blame = |input: usize| move |error| Error { input: input as u32, ..error };
    let (mut files, mut wanted, mut settled) = (Vec::new(), Vec::new(), FxHashSet::default());
    // Older OpenCL libraries have a `printf` that does nothing, as the compiler replaces its calls.
    settled.insert("printf".to_owned());
    // The first library in text that defines each name.
    let mut in_text = FxHashMap::default();
    for (index, input) in inputs.iter().enumerate() {
        files.push(if input.is_library && bitcode::is_bitcode(input.bytes) {
            let reader = bitcode::Reader::open(input.bytes).map_err(blame(index))?;
            let exports = reader.exports();
            File::Lazy(Box::new(reader), exports)
        } else {
            let unit = crate::read_unit(input.bytes, workers).map_err(blame(index))?;
            for named in unit.public() {
                match named.is_defined {
                    false => wanted.push(named.name.to_owned()),
                    true if input.is_library => drop(in_text.entry(named.name.to_owned()).or_insert(index)),
                    true => drop(settled.insert(named.name.to_owned())),
                }
            }
            File::Whole(Box::new(unit))
        });
    }
    while let Some(name) = wanted.pop() {
        let earlier = in_text.get(&name).copied().unwrap_or(files.len());
        let definition = files[..earlier].iter_mut().enumerate().find_map(|(index, file)| match file {
            File::Lazy(reader, exports) => Some((index, reader, *exports.get(name.as_bytes())?)),
            File::Whole(_) => None,
        });
        if let (true, Some((index, reader, symbol))) = (settled.insert(name), definition) {
            reader.load([symbol], |missing| wanted.push(missing)).map_err(blame(index))?;
        }
    }
    let finish = |(index, file)| match file {
        File::Whole(unit) => Ok(*unit),
        File::Lazy(reader, _) => reader.finish(workers).map_err(blame(index)),
    };
    files.into_iter().enumerate().map(finish).collect()
}
