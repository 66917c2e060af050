//! What the `line` of an instruction, a symbol or an error stands for.
//!
//! One `u32` is all that the passes carry. It counts through all of a module's inputs: the lines of a text, and the
//! symbols and instructions of bitcode. These tables lead from it back to the input, and on to the source that the
//! input was compiled from.

use rustc_hash::FxHashMap;

use crate::Error;

/// A place in the source, from `!dbg`. Lines and columns count from 1, and are 0 where unknown.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Location {
    /// An index into [`Lines::files`].
    pub file: u32,
    pub line: u32,
    pub column: u32,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct SourceFile {
    /// What a relative name starts from. May be empty.
    pub directory: String,
    pub name: String,
}

#[derive(Clone, Debug, Default)]
pub struct Lines {
    /// The highest line in use.
    pub count: u32,
    /// For each input but one that starts at line 1: how many lines come before it, and its index.
    inputs: Vec<(u32, u32)>,
    /// The first line of each symbol of bitcode, with its name. An empty name ends the bitcode.
    symbols: Vec<(u32, String)>,
    files: Vec<SourceFile>,
    file_numbers: FxHashMap<SourceFile, u32>,
    /// In order of line.
    locations: Vec<(u32, Location)>,
}

impl Lines {
    pub fn files(&self) -> &[SourceFile] {
        &self.files
    }

    /// The place in the source that the instruction on this line came from.
    pub fn location(&self, line: u32) -> Option<Location> {
        self.locations.binary_search_by_key(&line, |entry| entry.0).ok().map(|at| self.locations[at].1)
    }

    /// The index of the input that holds a line, and the line within that input: 0 in bitcode.
    pub fn in_input(&self, line: u32) -> (u32, u32) {
        let (before, input) = self.inputs.iter().rfind(|entry| entry.0 < line).copied().unwrap_or_default();
        (input, if self.symbol(line).is_some() { 0 } else { line - before })
    }

    fn symbol(&self, line: u32) -> Option<&str> {
        let at = self.symbols.partition_point(|entry| entry.0 <= line).checked_sub(1)?;
        Some(self.symbols[at].1.as_str()).filter(|name| !name.is_empty())
    }

    /// Makes an error's line that of its input. In bitcode it names the symbol and the place in the source instead.
    pub fn place(&self, error: Error) -> Error {
        let mut message = error.message;
        if let Some(symbol) = self.symbol(error.line) {
            if !message.contains(&format!("{symbol}`")) {
                message = format!("in `{symbol}`: {message}");
            }
            if let Some(Location { file, line, column }) = self.location(error.line) {
                message += &format!(" (at {}:{line}:{column})", self.files[file as usize].name);
            }
        }
        let (input, line) = self.in_input(error.line);
        Error { input, line, message }
    }

    pub fn add_file(&mut self, directory: &str, name: &str) -> u32 {
        let file = SourceFile { directory: directory.into(), name: name.into() };
        *self.file_numbers.entry(file).or_insert_with_key(|file| {
            self.files.push(file.clone());
            self.files.len() as u32 - 1
        })
    }

    /// Lines must come in order. One that comes again keeps its first location.
    pub fn set_location(&mut self, line: u32, location: Location) {
        if self.locations.last().is_none_or(|last| last.0 < line) {
            self.locations.push((line, location));
        }
    }

    /// Gives the next line to a symbol of bitcode.
    pub fn start_symbol(&mut self, name: &str) -> u32 {
        self.count += 1;
        self.symbols.push((self.count, name.into()));
        self.count
    }

    /// Adds the lines of one more input, and gives the number by which they grow.
    pub fn append(&mut self, input: u32, other: Lines) -> u32 {
        let before = self.count;
        self.inputs.push((before, input));
        self.symbols.push((before + 1, String::new()));
        self.symbols.extend(other.symbols.into_iter().map(|(line, name)| (before + line, name)));
        let files: Vec<u32> = other.files.iter().map(|file| self.add_file(&file.directory, &file.name)).collect();
        for (line, location) in other.locations {
            self.set_location(before + line, Location { file: files[location.file as usize], ..location });
        }
        self.count += other.count;
        before
    }
}
