//! The attributes of functions, calls, parameters and results. A list names groups, each for one of those places.

use rustc_hash::FxHashMap;
use wavelift_ir::{Aggregates, Error, Param, ParamFlags};

use super::codes::attribute as code;
use super::stream::{Block, Fields, damaged, string};
use super::types::Types;
use crate::build::{Attribute, Result, alignment, set_pointee};

/// The places that a group can be for. Parameters count from 1.
pub const RESULT: u64 = 0;
pub const FUNCTION: u64 = u32::MAX as u64;

#[derive(Default)]
pub struct Group {
    pub place: u64,
    flags: ParamFlags,
    pub align: Option<u32>,
    /// `byval` or `byref`, with the number of its type.
    pointee: Option<(ParamFlags, u64)>,
    pub range: Option<(u64, u64)>,
    /// A function's attributes, as LLVM's text spells them.
    pub spelled: Vec<Attribute<'static>>,
}

#[derive(Default)]
pub struct AttributeTable {
    groups: FxHashMap<u64, Group>,
    lists: Vec<Vec<u64>>,
}

impl AttributeTable {
    pub fn read_lists(&mut self, mut block: Block) -> Result<()> {
        while block.next_record()? {
            self.lists.push(block.fields.clone());
        }
        Ok(())
    }

    pub fn read_groups(&mut self, mut block: Block) -> Result<()> {
        while block.next_record()? {
            let mut fields = Fields(&block.fields);
            let [number, place] = fields.array()?;
            let mut group = Group { place, ..Group::default() };
            while !fields.0.is_empty() {
                group.read_attribute(&mut fields)?;
            }
            self.groups.insert(number, group);
        }
        Ok(())
    }

    /// The groups of a list. Lists count from 1, and 0 is the empty one.
    pub fn list(&self, number: u64) -> impl Iterator<Item = &Group> {
        let list = self.lists.get((number as usize).wrapping_sub(1));
        list.into_iter().flatten().filter_map(|group| self.groups.get(group))
    }
}

impl Group {
    fn read_attribute(&mut self, fields: &mut Fields) -> Result<()> {
        let text = |fields: &mut Fields| {
            let length = fields.0.iter().position(|&byte| byte == 0).unwrap_or(fields.0.len());
            fields.take(length as u64 + 1).map(|bytes| string(&bytes[..length]))
        };
        match fields.next()? {
            0 | 5 => self.add(fields.next()?, 0),
            1 | 6 => self.add(fields.next()?, fields.next()?),
            form @ (3 | 4) => {
                let (key, value) = (text(fields)?.into(), if form == 4 { text(fields)? } else { String::new() });
                self.spelled.push(Attribute { key, value: value.into(), is_string: true, line: 0 });
                Ok(())
            }
            7 => {
                let [key, bits] = fields.array()?;
                let range = fields.range(bits)?;
                self.range = range.filter(|_| key == code::RANGE).or(self.range);
                Ok(())
            }
            8 => {
                let [_, count, bits] = fields.array()?;
                (0..count).try_for_each(|_| fields.range(bits).map(drop))
            }
            _ => damaged("an attribute has an unknown form"),
        }
    }

    fn add(&mut self, key: u64, value: u64) -> Result<()> {
        let mut spell = |key: &'static str, value: String| {
            self.spelled.push(Attribute { key: key.into(), value: value.into(), is_string: false, line: 0 });
        };
        match key {
            code::ALWAYS_INLINE => spell("alwaysinline", String::new()),
            code::INLINE_HINT => spell("inlinehint", String::new()),
            code::NO_INLINE => spell("noinline", String::new()),
            code::DENORMAL_FPENV => {
                let modes = ["ieee", "preservesign", "positivezero", "dynamic"];
                let [out, input, float_out, float_input] = [0, 2, 4, 6].map(|at| modes[(value >> at) as usize & 3]);
                spell("denormal_fpenv", format!("{out}|{input}, float: {float_out}|{float_input}"));
            }
            code::ALIGN => self.align = Some(alignment(value).map_err(|fault| Error::new(0, fault))?),
            code::BYVAL => self.pointee = Some((ParamFlags::BYVAL, value)),
            code::BYREF => self.pointee = Some((ParamFlags::BYREF, value)),
            code::INREG => self.flags |= ParamFlags::INREG,
            code::NOALIAS => self.flags |= ParamFlags::NOALIAS,
            code::READNONE | code::READONLY => self.flags |= ParamFlags::READONLY,
            code::WRITEONLY => self.flags |= ParamFlags::WRITEONLY,
            code::SIGNEXT => self.flags |= ParamFlags::SIGNEXT,
            code::ZEROEXT => self.flags |= ParamFlags::ZEROEXT,
            _ => {}
        }
        Ok(())
    }

    pub fn apply(&self, param: &mut Param, types: &Types, aggregates: &Aggregates) -> Result<()> {
        (param.flags, param.align) = (param.flags | self.flags, self.align);
        let Some((flag, pointee)) = self.pointee else { return Ok(()) };
        set_pointee(param, flag, types.value_type(pointee)?, aggregates).map_err(|fault| Error::new(0, fault))
    }
}
