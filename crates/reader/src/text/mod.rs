//! LLVM's text, as LLVM 15 to 24 and tinygrad write it, read in one pass by recursive descent.

mod calls;
mod cursor;
mod instructions;
mod literals;
mod locations;
mod metadata;
mod names;
mod shares;
mod symbols;
mod tables;
mod types;
mod values;

use std::ops::Range;

use rustc_hash::FxHashMap;
use smallvec::{Array, SmallVec};
use wavelift_ir::{Error, Workers};

use crate::build::{
    Attribute, Callee, FunctionBuilder, MODULE_ASSEMBLY, ModuleBuilder, Node, Result, Unit, apply_attributes,
    check_triple,
};
use calls::AttributeList;
use cursor::Cursor;
use names::Names;
use types::NamedType;
use values::Local;

struct Parser<'a> {
    cursor: Cursor<'a>,
    /// How many types and constants enclose the cursor.
    depth: u32,
    builder: ModuleBuilder<'a>,
    types: FxHashMap<&'a [u8], NamedType>,
    intrinsics: FxHashMap<&'a [u8], Callee>,
    nodes: Names<'a, Node>,
    /// The `!dbg` of the instruction on each line that has one.
    debug_locations: Vec<(u32, Node)>,
    attribute_groups: FxHashMap<u64, Vec<Attribute<'a>>>,
    /// By function.
    attributes: Vec<AttributeList<'a>>,
    /// Only the bodies that start at these positions are read.
    share: Range<usize>,
    body_ends: Vec<Node>,

    /// The function being read. Between functions, a body that holds the module's constants.
    function: FunctionBuilder<'a>,
    locals: Names<'a, Local>,
    /// What the next value or block without a name is called.
    next_number: u32,
    /// How many local names have been used but not yet defined.
    undefined: usize,
    /// What the call being read says of its first two arguments.
    argument_align_log2: [u8; 2],
}

pub fn read(text: &[u8], workers: &Workers) -> Result<Unit> {
    shares::read(text, workers).map_or_else(|| Parser::read_entities(text, 0..usize::MAX), Ok)?.finish(workers)
}

impl<'a> Parser<'a> {
    fn read_entities(text: &'a [u8], share: Range<usize>) -> Result<Self> {
        let mut parser = Parser {
            cursor: Cursor::new(text),
            depth: 0,
            builder: ModuleBuilder::default(),
            types: FxHashMap::default(),
            intrinsics: FxHashMap::default(),
            nodes: Names::default(),
            debug_locations: Vec::new(),
            attribute_groups: FxHashMap::default(),
            attributes: Vec::new(),
            share,
            body_ends: Vec::new(),
            function: FunctionBuilder::new(std::iter::empty()),
            locals: Names::default(),
            next_number: 0,
            undefined: 0,
            argument_align_log2: [0; 2],
        };
        if parser.cursor.at_end() {
            return Err(Error::new(1, "the file is empty: it holds no LLVM IR"));
        }
        while !parser.cursor.at_end() {
            parser.entity()?;
        }
        Ok(parser)
    }

    /// Anything that stands at the top level.
    fn entity(&mut self) -> Result<()> {
        let start = self.cursor;
        match start.peek() {
            b'!' => return self.metadata_definition(),
            b'@' => return self.global(),
            b'%' => return self.type_definition(),
            // A summary for ThinLTO.
            b'^' => return self.skip_line(),
            b'$' => {
                self.cursor.name(b'$')?;
                self.cursor.expect(b'=')?;
                return self.cursor.expect_word(b"comdat").map(|()| _ = self.cursor.word());
            }
            _ => {}
        }
        match self.cursor.word() {
            b"define" => self.function(true, start.line),
            b"declare" => self.function(false, start.line),
            b"attributes" => self.attribute_group(),
            b"source_filename" => self.attribute_value().map(drop),
            b"target" if self.cursor.eat_word(b"datalayout") => self.attribute_value().map(drop),
            b"target" if self.cursor.eat_word(b"triple") => {
                check_triple(&self.attribute_value()?).or_else(|fault| self.cursor.fault(fault))
            }
            b"uselistorder" | b"uselistorder_bb" => self.skip_line(),
            b"module" => self.cursor.fault(MODULE_ASSEMBLY),
            _ => Err(start.unexpected("LLVM IR, such as `define` or `target`")),
        }
    }

    fn skip_line(&mut self) -> Result<()> {
        self.cursor.advance(self.cursor.rest_of_line().len());
        Ok(())
    }

    /// `= "text"`
    fn attribute_value(&mut self) -> Result<String> {
        self.cursor.expect(b'=')?;
        Ok(self.cursor.text()?.into())
    }

    fn attribute_group(&mut self) -> Result<()> {
        self.cursor.expect(b'#')?;
        let number = self.cursor.number()?;
        self.cursor.expect(b'=')?;
        self.cursor.expect(b'{')?;
        while !self.cursor.eat(b'}') {
            let attribute = self.attribute()?;
            self.attribute_groups.entry(number).or_default().push(attribute);
        }
        Ok(())
    }

    /// Items with commas between them, up to and with `close`.
    fn list<A: Array>(&mut self, close: u8, mut item: impl FnMut(&mut Self) -> Result<A::Item>) -> Result<SmallVec<A>> {
        let mut items = SmallVec::new();
        if self.cursor.eat(close) {
            return Ok(items);
        }
        loop {
            items.push(item(self)?);
            if !self.cursor.eat(b',') {
                return self.cursor.expect(close).map(|()| items);
            }
        }
    }

    /// Reads at another place, and comes back.
    fn elsewhere<T>(&mut self, place: Node, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let back = self.cursor;
        self.cursor = back.moved_to(place);
        let result = read(self);
        self.cursor = back;
        result
    }

    fn finish(mut self, workers: &Workers) -> Result<Unit> {
        for (function, list) in self.builder.module.functions.iter_mut().zip(&self.attributes) {
            let grouped = list.groups.iter().filter_map(|group| self.attribute_groups.get(group)).flatten();
            apply_attributes(function, grouped.chain(&list.own))?;
        }
        // Metadata may spell types, which must not disturb the module's table.
        let builder = std::mem::take(&mut self.builder);
        self.builder.module.aggregates = builder.module.aggregates.clone();
        let constants = std::mem::replace(&mut self.function, FunctionBuilder::new(std::iter::empty()));
        let mut unit = builder.finish(constants, &mut self, workers)?;
        unit.module.lines = self.lines();
        Ok(unit)
    }
}
