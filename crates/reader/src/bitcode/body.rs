//! Reads a function's block: its constants, instructions, source locations, names and attachments.

use wavelift_ir::{self as ir, Body, Location, Type, Value};

use super::Reader;
use super::codes::{block, instruction as code};
use super::stream::{Bits, Block, Entry, Extent, Fields, damaged, string};
use crate::build::{FunctionBuilder, Result};

/// What is known of the function so far.
#[derive(Default)]
struct Progress {
    /// How many blocks have ended.
    ended: usize,
    /// By instruction: what takes its metadata.
    carriers: Vec<Option<Value>>,
    location: Option<Location>,
    /// The scope of the latest location.
    scope: u64,
}

impl<'a> Reader<'a> {
    /// Defines the function that has `index` in the module.
    pub(super) fn read_body(&mut self, index: usize, extent: Extent<'a>, is_optimised: bool) -> Result<()> {
        let function = &self.builder.module.functions[index];
        let mut body = FunctionBuilder::new(function.params.iter().map(|param| param.ty));
        body.body.is_optimised = is_optimised;
        let constants = std::mem::replace(&mut self.function, body);
        let (shared_slots, shared_fields) = (self.values.slots.len(), self.values.fields.len());
        self.values.body += 1;
        self.blocks.clear();
        self.metadata.start_function();
        self.function.body.params.clone().into_iter().try_for_each(|param| self.define(param))?;

        let (mut records, mut progress) = (Block::enter(extent, &self.info), Progress::default());
        loop {
            match records.next()? {
                Entry::Record => self.record(records.code, Fields(&records.fields), extent, &mut progress)?,
                Entry::Block(inner) => {
                    let records = Block::enter(inner, &self.info);
                    match inner.id {
                        block::CONSTANTS if progress.carriers.is_empty() => self.values.read_constants(records)?,
                        block::METADATA => self.read_metadata(records)?,
                        block::VALUE_NAMES => self.read_param_names(index, shared_slots, records)?,
                        block::ATTACHMENTS => self.read_attachments(index, &progress.carriers, records)?,
                        _ => {}
                    }
                }
                Entry::End => break,
            }
        }
        if progress.ended != self.blocks.len().max(1) || !self.values.forward.is_empty() {
            return damaged("a function uses a block or a value that it does not define");
        }
        self.values.slots.truncate(shared_slots);
        self.values.fields.truncate(shared_fields);
        self.values.body += 1;
        self.builder.define_function(index, std::mem::replace(&mut self.function, constants))
    }

    fn record(&mut self, code: u64, mut fields: Fields, extent: Extent, progress: &mut Progress) -> Result<()> {
        match code {
            code::BLOCK_COUNT if self.blocks.is_empty() => {
                self.blocks.push(Some(Body::ENTRY));
                self.blocks.resize(Bits::new(extent.bytes).count(fields.next()?)? as usize, None);
            }
            code::LOCATION | code::SAME_LOCATION => {
                if code == code::LOCATION {
                    let [line, column, scope] = fields.array()?;
                    let same_file = progress.location.filter(|_| scope == progress.scope).map(|last| last.file);
                    let file = same_file.or_else(|| self.metadata.file_of(scope, &mut self.lines));
                    progress.location = file.map(|file| Location { file, line: line as u32, column: column as u32 });
                    progress.scope = scope;
                }
                progress.location.into_iter().for_each(|location| self.lines.set_location(self.lines.count, location));
            }
            code::OPERAND_BUNDLE | code::BLOCK_ADDRESS_USERS | code::FIRST_DEBUG_RECORD..=code::LAST_DEBUG_RECORD => {}
            _ => {
                self.lines.count += 1;
                (self.function.line, self.function.block) = (self.lines.count, self.block(progress.ended as u64)?);
                let first = self.function.body[self.function.block].insts.len();
                let value = self.instruction(code, &mut fields)?;
                progress.carriers.push(self.function.carrier(value, first));
                let inst = self.function.body[value];
                progress.ended += usize::from(inst.op.is_terminator());
                if inst.ty != Type::VOID {
                    self.define(value)?;
                }
            }
        }
        Ok(())
    }

    /// Blocks are made as they are first named, which gives them the order that the text gives them.
    #[inline]
    pub(super) fn block(&mut self, number: u64) -> Result<ir::Block> {
        let Some(slot) = self.blocks.get_mut(number as usize) else { return damaged("a record names no block") };
        Ok(*slot.get_or_insert_with(|| self.function.body.add_block()))
    }

    /// Only a kernel's matter, as they go in its metadata. `first` is the number of the first parameter.
    fn read_param_names(&mut self, index: usize, first: usize, mut records: Block) -> Result<()> {
        let function = &mut self.builder.module.functions[index];
        while function.is_kernel && records.next_record()? {
            if let (1, [number, name @ ..]) = (records.code, &records.fields[..])
                && let Some(param) = function.params.get_mut((*number as usize).wrapping_sub(first))
            {
                param.name = string(name);
            }
        }
        Ok(())
    }

    /// A record holds pairs of a kind and a node: for the instruction that it names first, or else for the function.
    fn read_attachments(&mut self, index: usize, carriers: &[Option<Value>], mut records: Block) -> Result<()> {
        while records.next_record()? {
            let (instruction, pairs) = records.fields.as_rchunks();
            for &[kind, node] in pairs {
                let (kind, node) = (self.metadata.kind(kind), self.metadata.node(node));
                match instruction.first().map(|&number| carriers.get(number as usize)) {
                    None => self.builder.attach_to_function(index, kind.to_vec().into(), node),
                    Some(Some(&Some(carrier))) => self.function.attach(carrier, kind, node),
                    Some(Some(None)) => {}
                    Some(None) => return damaged("an attachment names no instruction"),
                }
            }
        }
        Ok(())
    }
}
