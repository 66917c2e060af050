//! Skips metadata, noting where each node starts, and reads a node when the builder asks for it.

use smallvec::SmallVec;
use wavelift_ir::{FloatFormat, Value};

use super::Parser;
use super::names::Name;
use crate::build::{Item, Metadata, Node, Result};

impl Parser<'_> {
    /// `!name = ...`
    pub fn metadata_definition(&mut self) -> Result<()> {
        let name = self.cursor.symbol(b'!')?;
        self.cursor.expect(b'=')?;
        self.cursor.eat_word(b"distinct");
        match name {
            Name::Number(_) => *self.nodes.slot(name) = Some(self.cursor.here()),
            Name::Word(name) => self.builder.add_named_metadata(name.into(), self.cursor.here()),
        }
        let line = self.cursor.rest_of_line();
        if line.starts_with(b"!DI") && line.trim_ascii_end().ends_with(b")") {
            self.cursor.advance(line.len());
            return Ok(());
        }
        self.skip_node().map(drop)
    }

    /// Skips a reference to a node, or a node written in place.
    pub fn skip_node(&mut self) -> Result<Node> {
        let node = self.cursor.here();
        self.cursor.expect(b'!')?;
        if !self.cursor.word().first().is_some_and(u8::is_ascii_digit) {
            self.cursor.skip_brackets()?;
        }
        Ok(node)
    }

    /// The `, !kind !node` after an instruction, which gave `result` and starts at position `first` of its block.
    pub fn attachments(&mut self, result: Value, first: usize) -> Result<()> {
        while self.cursor.eat(b',') {
            let kind = if self.cursor.eat_bytes(b"!dbg ") { b"dbg" } else { self.cursor.name(b'!')? };
            let node = self.skip_node()?;
            if kind == b"dbg" {
                self.debug_locations.push((self.function.line, node));
            } else if let Some(carrier) = self.function.carrier(result, first) {
                self.function.attach(carrier, kind, node);
            }
        }
        Ok(())
    }

    fn item(&mut self) -> Result<Item> {
        if self.cursor.eat_word(b"null") {
            return Ok(Item::Other);
        }
        if self.cursor.rest().starts_with(b"!\"") {
            self.cursor.advance(1);
            return Ok(Item::String(self.cursor.text()?.into()));
        }
        if self.cursor.peek() == b'!' {
            let reference = self.skip_node()?;
            return self.follow(reference).map(Item::Node);
        }
        let ty = self.value_type()?;
        let constant = self.constant(ty)?;
        Ok(match self.function.body.as_constant(constant) {
            Some(bits) if ty.is_float() => Item::Float(FloatFormat::of(ty).decode(bits)),
            Some(bits) => Item::Integer(bits),
            None => Item::Typed(ty),
        })
    }
}

impl Metadata for Parser<'_> {
    fn follow(&mut self, reference: Node) -> Result<Node> {
        let mut cursor = self.cursor.moved_to(reference);
        if !cursor.peek_at(1).is_ascii_digit() {
            return Ok(reference);
        }
        let name = cursor.symbol(b'!')?;
        self.nodes.slot(name).map_or_else(|| cursor.fault(format!("the metadata `!{name}` is not defined")), Ok)
    }

    fn tuple(&mut self, node: Node) -> Result<Vec<Item>> {
        let node = self.follow(node)?;
        self.elsewhere(node, |this| {
            this.cursor.expect(b'!')?;
            if !this.cursor.eat(b'{') {
                return Ok(Vec::new());
            }
            this.list(b'}', Self::item).map(SmallVec::<[Item; 4]>::into_vec)
        })
    }
}
