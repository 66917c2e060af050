//! Says which line of the source each instruction came from: as DWARF, and as directives for an assembler.

use std::fmt::{self, Display, Write};

use gimli::write::{
    Address, AttributeValue, DwarfUnit, EndianVec, LineProgram, LineString, RelocateWriter, Relocation, Sections,
};
use gimli::{Encoding, Format, LineEncoding, LittleEndian, SectionId};

const ENCODING: Encoding = Encoding { format: Format::Dwarf32, version: 4, address_size: 8 };

#[derive(Clone, Debug, Default)]
pub struct LineTable {
    pub files: Vec<SourceFile>,
    /// By function, in order of offset. Empty if there is no table.
    pub rows: Vec<Vec<Row>>,
}

#[derive(Clone, Debug)]
pub struct SourceFile {
    /// May be empty.
    pub directory: String,
    pub name: String,
}

/// The code from `offset` in its function up to the next row came from this place.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Row {
    pub offset: u32,
    /// An index into [`LineTable::files`].
    pub file: u32,
    pub line: u32,
    pub column: u32,
}

/// As a `.loc` directive.
impl Display for Row {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, ".loc {} {} {}", self.file + 1, self.line, self.column)
    }
}

/// A section that is not loaded. Its relocations name functions by their indices.
#[derive(Debug)]
pub struct DebugSection {
    pub(crate) id: SectionId,
    pub(crate) bytes: Vec<u8>,
    pub(crate) relocations: Vec<Relocation>,
}

#[derive(Clone)]
struct Recorder(EndianVec<LittleEndian>, Vec<Relocation>);

impl RelocateWriter for Recorder {
    type Writer = EndianVec<LittleEndian>;

    fn writer(&self) -> &Self::Writer {
        &self.0
    }

    fn writer_mut(&mut self) -> &mut Self::Writer {
        &mut self.0
    }

    fn relocate(&mut self, relocation: Relocation) {
        self.1.push(relocation);
    }
}

impl SourceFile {
    /// Never empty and without a zero byte, either of which would end DWARF's list of files.
    fn path(&self) -> String {
        let name = if self.name.is_empty() { "<unknown>" } else { &self.name };
        let is_whole = self.directory.is_empty() || name.starts_with('/');
        let path = if is_whole { name.into() } else { format!("{}/{name}", self.directory.trim_end_matches('/')) };
        path.replace('\0', "?")
    }
}

impl LineTable {
    /// The `.file` directives that give `.loc` its numbers.
    pub(crate) fn write_files(&self, out: &mut String) -> fmt::Result {
        for (number, file) in (1..).zip(&self.files) {
            write!(out, "\t.file {number} \"")?;
            for byte in file.path().bytes() {
                match byte {
                    b' '..=b'~' if byte != b'"' && byte != b'\\' => out.push(byte.into()),
                    _ => write!(out, "\\{byte:03o}")?,
                }
            }
            writeln!(out, "\"")?;
        }
        Ok(())
    }

    /// The table, and the one unit through which tools find it. `sizes` are the functions'; `span` is the distance from
    /// the start of the first to the end of the last.
    pub(crate) fn sections(&self, sizes: impl Iterator<Item = u64>, span: u64) -> Vec<DebugSection> {
        let Some(first) = self.files.first().filter(|_| self.rows.iter().any(|rows| !rows.is_empty())) else {
            return Vec::new();
        };
        let text = |text: String| LineString::String(text.into_bytes());
        let steps = LineEncoding { minimum_instruction_length: 4, ..LineEncoding::default() };
        let mut program = LineProgram::new(ENCODING, steps, text(String::new()), None, text(first.path()), None);
        let directory = program.default_directory();
        let files: Vec<_> = self.files.iter().map(|it| program.add_file(text(it.path()), directory, None)).collect();
        for (symbol, (rows, size)) in self.rows.iter().zip(sizes).enumerate().filter(|(_, it)| !it.0.is_empty()) {
            program.begin_sequence(Some(Address::Symbol { symbol, addend: 0 }));
            for row in rows {
                let next = program.row();
                (next.address_offset, next.file) = (row.offset.into(), files[row.file as usize]);
                (next.line, next.column) = (row.line.into(), row.column.into());
                program.generate_row();
            }
            program.end_sequence(size);
        }

        let mut dwarf = DwarfUnit::new(ENCODING);
        dwarf.unit.line_program = program;
        let root = dwarf.unit.get_mut(dwarf.unit.root());
        root.set(gimli::DW_AT_name, AttributeValue::String(first.path().into_bytes()));
        root.set(gimli::DW_AT_low_pc, AttributeValue::Address(Address::Symbol { symbol: 0, addend: 0 }));
        root.set(gimli::DW_AT_high_pc, AttributeValue::Udata(span));
        let mut sections = Sections::new(Recorder(EndianVec::new(LittleEndian), Vec::new()));
        dwarf.write(&mut sections).expect("the unit holds nothing that DWARF 4 cannot");
        let Sections { debug_abbrev, debug_info, debug_line, .. } = sections;
        let section = |id, Recorder(bytes, relocations)| DebugSection { id, bytes: bytes.into_vec(), relocations };
        vec![
            section(SectionId::DebugAbbrev, debug_abbrev.0),
            section(SectionId::DebugInfo, debug_info.0),
            section(SectionId::DebugLine, debug_line.0),
        ]
    }
}
