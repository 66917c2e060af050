//! LLVM's bitcode, as LLVM 15 to 24 write it.
//!
//! Opening a file reads its tables and notes where each function lies. A symbol is built when it is asked for, or
//! when a symbol that was built uses it. Bitcode has no lines, so each symbol and each instruction counts as one.

mod attributes;
mod body;
mod codes;
mod instructions;
mod metadata;
mod stream;
mod symbols;
mod types;
mod values;

use std::collections::VecDeque;

use rustc_hash::FxHashMap;
use wavelift_ir::{Error, Lines, Workers};

use crate::build::{FunctionBuilder, MODULE_ASSEMBLY, ModuleBuilder, Name, Result, Unit, check_triple};
use codes::{block, module as code};
use stream::{Block, BlockInfo, Entry, Extent, bytes, damaged, string};
use values::Values;

const MAGIC: &[u8] = b"BC\xc0\xde";
/// Starts a header that gives the offset and the size of the bitcode in its third and fourth words.
const WRAPPER_MAGIC: &[u8] = b"\xde\xc0\x17\x0b";

pub struct Reader<'a> {
    info: BlockInfo,
    types: types::Types,
    attributes: attributes::AttributeTable,
    metadata: metadata::MetadataTable<'a>,
    named_metadata: Vec<(Vec<u8>, Box<[usize]>)>,
    sync_scopes: Vec<Vec<u8>>,
    /// The address space of an `alloca` that names none.
    alloca_space: u64,
    values: Values,
    symbols: Vec<symbols::SymbolRecord<'a>>,
    /// The symbols that are needed but not yet built.
    queue: VecDeque<usize>,

    builder: ModuleBuilder<'a>,
    lines: Lines,
    /// The function being read. Between functions, a body that holds the module's constants.
    function: FunctionBuilder<'a>,
    /// By number in the function being read.
    blocks: Vec<Option<wavelift_ir::Block>>,
}

pub fn is_bitcode(input: &[u8]) -> bool {
    input.starts_with(MAGIC) || input.starts_with(WRAPPER_MAGIC)
}

/// Reads all of a file.
pub fn read(input: &[u8], workers: &Workers) -> Result<Unit> {
    let mut reader = Reader::open(input)?;
    reader.load(0..reader.symbols.len(), |_| {})?;
    reader.finish(workers)
}

fn unwrapped(input: &[u8]) -> Option<&[u8]> {
    if !input.starts_with(WRAPPER_MAGIC) {
        return Some(input);
    }
    let word = |at: usize| Some(u32::from_le_bytes(*input.get(4 * at..)?.first_chunk()?) as usize);
    input.get(word(2)?..)?.get(..word(3)?)
}

impl<'a> Reader<'a> {
    pub fn open(input: &'a [u8]) -> Result<Self> {
        let Some(blocks) = unwrapped(input).and_then(|bitcode| bitcode.strip_prefix(MAGIC)) else {
            return damaged("its wrapper holds no bitcode");
        };
        let blocks = Block::top_level(blocks)?;
        let with_id = |id| blocks.iter().filter(move |extent| extent.id == id);
        let (Some(&module), Some(&strings)) = (with_id(block::MODULE).next(), with_id(block::STRINGS).next()) else {
            return damaged("it is cut short, or older than LLVM 5");
        };
        if with_id(block::MODULE).count() > 1 {
            return Err(Error::new(0, "the bitcode holds several modules: give each as a file of its own"));
        }
        let mut reader = Reader {
            info: BlockInfo::default(),
            types: Default::default(),
            attributes: Default::default(),
            metadata: Default::default(),
            named_metadata: Vec::new(),
            sync_scopes: Vec::new(),
            alloca_space: 0,
            values: Values { allowance: (1 << 22) + 16 * input.len(), ..Values::default() },
            symbols: Vec::new(),
            queue: VecDeque::new(),
            builder: ModuleBuilder::default(),
            lines: Lines::default(),
            function: FunctionBuilder::new(std::iter::empty()),
            blocks: Vec::new(),
        };
        let mut strings = Block::enter(strings, &reader.info);
        strings.next_record()?;
        reader.read_module(module, strings.blob)?;
        Ok(reader)
    }

    fn read_module(&mut self, extent: Extent<'a>, strings: &'a [u8]) -> Result<()> {
        let mut records = Block::enter(extent, &self.info);
        // The functions whose blocks are still to come, in the order of those blocks.
        let mut defined = VecDeque::new();
        loop {
            match records.next()? {
                Entry::Record if matches!(records.code, code::VARIABLE | code::FUNCTION | code::ALIAS) => {
                    if self.read_symbol(records.code, &records.fields, strings)? {
                        defined.push_back(self.symbols.len() - 1);
                    }
                }
                Entry::Record => self.read_setting(records.code, &records.fields).map_err(|it| Error::new(0, it))?,
                Entry::Block(inner) if inner.id == block::FUNCTION => match defined.pop_front() {
                    Some(index) => self.symbols[index].set_body(inner),
                    None => return damaged("a body belongs to no function"),
                },
                Entry::Block(inner) => self.read_table(inner)?,
                Entry::End if defined.is_empty() => break,
                Entry::End => return damaged("a function's body is missing"),
            }
        }
        self.metadata.end_module();
        Ok(())
    }

    fn read_setting(&mut self, code: u64, fields: &[u64]) -> std::result::Result<(), String> {
        match code {
            code::VERSION if fields != [2] => Err("this version of the bitcode format is not supported".into()),
            code::TRIPLE => check_triple(&string(fields)),
            code::DATA_LAYOUT => {
                let space = string(fields).split('-').find_map(|part| part.strip_prefix('A')?.parse().ok());
                self.alloca_space = space.unwrap_or(0);
                Ok(())
            }
            code::ASM if !fields.is_empty() => Err(MODULE_ASSEMBLY.into()),
            code::IFUNC => Err("`ifunc` is not supported".into()),
            _ => Ok(()),
        }
    }

    fn read_table(&mut self, extent: Extent<'a>) -> Result<()> {
        let mut records = Block::enter(extent, &self.info);
        match extent.id {
            block::INFO => self.info = BlockInfo::read(extent)?,
            block::TYPES => self.types.read(records, &mut self.builder.module.aggregates)?,
            block::ATTRIBUTE_GROUPS => self.attributes.read_groups(records)?,
            block::ATTRIBUTE_LISTS => self.attributes.read_lists(records)?,
            block::CONSTANTS => self.values.read_constants(records)?,
            block::METADATA | block::METADATA_KINDS => self.read_metadata(records)?,
            block::SYNC_SCOPES => {
                while records.next_record()? {
                    self.sync_scopes.push(bytes(&records.fields));
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// The definitions that other files can use, with the numbers that [`Reader::load`] takes.
    pub fn exports(&self) -> FxHashMap<&'a [u8], usize> {
        let exported = self.symbols.iter().zip(0..).filter(|(it, _)| it.is_definition() && !it.is_internal());
        exported.filter_map(|(it, at)| if let Name::Word(name) = it.name { Some((name, at)) } else { None }).collect()
    }

    /// Builds these symbols and all that they use. `missing` is told of each that the file does not define.
    pub fn load(&mut self, symbols: impl IntoIterator<Item = usize>, mut missing: impl FnMut(String)) -> Result<()> {
        symbols.into_iter().for_each(|index| self.need(index));
        while let Some(index) = self.queue.pop_front() {
            self.build_symbol(index).map_err(|error| {
                let line = if error.line == 0 { self.lines.count } else { error.line };
                self.lines.place(Error { line, ..error })
            })?;
            if !self.symbols[index].is_definition() {
                missing(self.symbols[index].name.symbol());
            }
        }
        Ok(())
    }

    pub fn finish(mut self, workers: &Workers) -> Result<Unit> {
        self.add_named_metadata();
        let mut unit =
            self.builder.finish(self.function, &mut self.metadata, workers).map_err(|it| self.lines.place(it))?;
        unit.module.lines = self.lines;
        Ok(unit)
    }
}
