//! The table of metadata. Records are only sorted into it here; the builder asks for the few that it needs.

use rustc_hash::FxHashMap;
use wavelift_ir::{FloatFormat, Lines, Type, low_mask};

use super::Reader;
use super::codes::{constant, metadata as code};
use super::stream::{Bits, Block, Fields, bytes, damaged, signed};
use super::values::Slot;
use crate::build::{Item, Metadata, Node, Result};

/// Other entries are named by their index in the table.
enum Entry<'a> {
    String(&'a [u8]),
    Integer(u64),
    Float(f64),
    Typed(Type),
    Tuple(Box<[usize]>),
    File {
        name: usize,
        directory: usize,
    },
    /// A function or a block of the source.
    Scope {
        file: usize,
    },
    Other,
}

/// Each function numbers its own metadata from where the module's ends, but all of it stays in the one table.
#[derive(Default)]
pub struct MetadataTable<'a> {
    entries: Vec<Entry<'a>>,
    /// How many entries the module has.
    shared: usize,
    /// How many entries earlier functions have.
    earlier: usize,
    /// The name of each kind of attachment.
    kinds: FxHashMap<u64, Vec<u8>>,
}

impl<'a> MetadataTable<'a> {
    pub fn end_module(&mut self) {
        self.shared = self.entries.len();
    }

    pub fn start_function(&mut self) {
        self.earlier = self.entries.len() - self.shared;
    }

    fn index(&self, number: u64) -> usize {
        let number = number as usize;
        if number < self.shared { number } else { number.saturating_add(self.earlier) }
    }

    /// For a field that holds one more than a number, or 0 for none, which gives an index past any table.
    fn optional_index(&self, field: u64) -> usize {
        self.index(field.wrapping_sub(1))
    }

    pub fn node(&self, number: u64) -> Node {
        node_at(self.index(number))
    }

    pub fn kind(&self, number: u64) -> &[u8] {
        self.kinds.get(&number).map_or(&[], |name| name)
    }

    /// The source file of the scope that a location names.
    pub fn file_of(&self, scope: u64, lines: &mut Lines) -> Option<u32> {
        let &Entry::Scope { file } = self.entries.get(self.optional_index(scope))? else { return None };
        let &Entry::File { name, directory } = self.entries.get(file)? else { return None };
        let text = |index| match self.entries.get(index) {
            Some(Entry::String(bytes)) => String::from_utf8_lossy(bytes),
            _ => "".into(),
        };
        Some(lines.add_file(&text(directory), &text(name)))
    }

    /// The blob holds the lengths, and from `offset` on the characters.
    fn read_strings(&mut self, mut fields: Fields, blob: &'a [u8]) -> Result<()> {
        let [count, offset] = fields.array()?;
        let (lengths, mut characters) = blob.split_at_checked(offset as usize).unwrap_or_default();
        let mut lengths = Bits::new(lengths);
        for _ in 0..lengths.count(count)? {
            let Some(string) = characters.split_off(..lengths.variable(6) as usize) else {
                return damaged("a string of metadata is cut short");
            };
            self.entries.push(Entry::String(string));
        }
        Ok(())
    }
}

fn node_at(index: usize) -> Node {
    Node { position: index.try_into().unwrap_or(u32::MAX), line: 0 }
}

impl<'a> Reader<'a> {
    pub(super) fn read_metadata(&mut self, mut block: Block<'a>) -> Result<()> {
        let mut name = Vec::new();
        while block.next_record()? {
            let table = &mut self.metadata;
            let entry = match (block.code, &block.fields[..]) {
                (code::VALUE, &[ty, value]) => {
                    self.number(value).unwrap_or_else(|| self.types.get(ty).map_or(Entry::Other, Entry::Typed))
                }
                (code::TUPLE | code::DISTINCT_TUPLE, items) => {
                    Entry::Tuple(items.iter().map(|&item| table.optional_index(item)).collect())
                }
                (code::FILE, &[_, name, directory, ..]) => {
                    Entry::File { name: table.optional_index(name), directory: table.optional_index(directory) }
                }
                (code::SUBPROGRAM, &[_, _, _, _, file, ..])
                | (code::LEXICAL_BLOCK | code::LEXICAL_BLOCK_FILE, &[_, _, file, ..]) => {
                    Entry::Scope { file: table.optional_index(file) }
                }
                (code::STRINGS, fields) => {
                    table.read_strings(Fields(fields), block.blob)?;
                    continue;
                }
                (code::KIND, &[number, ref name @ ..]) => {
                    table.kinds.insert(number, bytes(name));
                    continue;
                }
                (code::NAME, fields) => {
                    name = bytes(fields);
                    continue;
                }
                (code::NAMED, items) => {
                    self.named_metadata
                        .push((std::mem::take(&mut name), items.iter().map(|&at| at as usize).collect()));
                    continue;
                }
                (code::GLOBAL_ATTACHMENT | code::INDEX_OFFSET | code::INDEX, _) => continue,
                _ => Entry::Other,
            };
            self.metadata.entries.push(entry);
        }
        Ok(())
    }

    /// Gives the builder the named metadata. These tuples have no numbers, so they join the table last.
    pub(super) fn add_named_metadata(&mut self) {
        for (name, items) in self.named_metadata.drain(..) {
            self.builder.add_named_metadata(name.into(), node_at(self.metadata.entries.len()));
            self.metadata.entries.push(Entry::Tuple(items));
        }
    }

    /// The value of this number, if it is a plain scalar constant.
    fn number(&self, number: u64) -> Option<Entry<'a>> {
        let Slot::Constant(record) = self.values.slots.get(number as usize)? else { return None };
        let ty = self.types.get(record.ty).ok().filter(|ty| ty.fits_constant())?;
        let bits = match (record.code, &self.values.fields[record.fields()]) {
            (constant::NULL, _) => 0,
            (constant::INTEGER, &[field]) => signed(field),
            (constant::FLOAT, &[bits]) => bits,
            _ => return None,
        } & low_mask(ty.bits());
        Some(if ty.is_float() { Entry::Float(FloatFormat::of(ty).decode(bits)) } else { Entry::Integer(bits) })
    }
}

impl Metadata for MetadataTable<'_> {
    fn follow(&mut self, reference: Node) -> Result<Node> {
        Ok(reference)
    }

    fn tuple(&mut self, node: Node) -> Result<Vec<Item>> {
        let item = |&index: &usize| match self.entries.get(index) {
            Some(Entry::String(bytes)) => Item::String(String::from_utf8_lossy(bytes).into()),
            Some(&Entry::Integer(number)) => Item::Integer(number),
            Some(&Entry::Float(number)) => Item::Float(number),
            Some(&Entry::Typed(ty)) => Item::Typed(ty),
            Some(Entry::Tuple(_)) => Item::Node(node_at(index)),
            _ => Item::Other,
        };
        match self.entries.get(node.position as usize) {
            Some(Entry::Tuple(items)) => Ok(items.iter().map(item).collect()),
            Some(_) => Ok(Vec::new()),
            None => damaged("a record names no metadata"),
        }
    }
}
