//! The modifiers that follow an instruction's operands, such as `offset:16`, `glc` and `row_shr:1`, in any order.

use std::mem::discriminant;

use wavelift_isa::syntax::{self, SELECTS, UNUSED};
use wavelift_isa::{Accepts, Extension, Feature, Flags, Format, Inst, Op, Select, Traits, Unit, Unused};

use super::mnemonic::Mnemonic;
use crate::expression::Parser;
use crate::{Result, require};

/// The DPP control of an instruction whose pattern has not been read yet.
pub(super) const NO_CONTROL: u16 = u16::MAX;

const PLAIN_DPP: Extension =
    Extension::Dpp { control: NO_CONTROL, row_mask: 0xf, bank_mask: 0xf, bound_control: false, fetch_inactive: false };
const PLAIN_MFMA: Extension = Extension::Mfma { cbsz: 0, abid: 0, blgp: 0 };

pub(super) fn plain_sdwa(op: Op) -> Extension {
    let unused = if syntax::has_sdwa_result(op) { Unused::Preserve } else { Unused::Pad };
    Extension::Sdwa { dst: Select::Dword, unused, srcs: [Select::Dword; 2], sign_extend: 0 }
}

/// The instruction's extension, which starts as `plain` and must stay of that kind.
pub(super) fn extend(inst: &mut Inst, plain: impl Fn(Op) -> Extension) -> Result<&mut Extension> {
    let (extension, plain) = (&mut inst.mods.extension, plain(inst.op));
    if *extension == Extension::None {
        *extension = plain;
    }
    require(discriminant(extension) == discriminant(&plain), "these modifiers do not go together")?;
    Ok(extension)
}

impl Parser<'_> {
    /// Reads a modifier into `inst`, if one is next.
    pub(super) fn modifier(&mut self, mnemonic: &Mnemonic, inst: &mut Inst) -> Result<bool> {
        let mut ahead = self.cursor;
        let name = ahead.word();
        if !name.starts_with(|first: char| first.is_ascii_lowercase()) {
            return Ok(false);
        }
        if !ahead.sees("::") && ahead.eat(":") {
            self.cursor = ahead;
            return self.valued_modifier(name, mnemonic, inst).map(|()| true);
        }
        let others = [(Flags::CLAMP, "clamp"), (Flags::OFFEN, "offen"), (Flags::IDXEN, "idxen")];
        let mut flags = syntax::memory_flags(&self.target, mnemonic.encoding.code.format).chain(others);
        if let Some((flag, _)) = flags.find(|row| !inst.op.is(Traits::BRANCH) && row.1 == name) {
            inst.mods.flags |= flag;
        } else if self.target.dpp_control(name, None).is_some() {
            self.lane_pattern(name, None, inst)?;
        } else {
            let is_late = inst.op.unit().is_memory() && ahead.peek() != Some(b'(') && !self.symbols.is_defined(name);
            let cause = format_args!("`{name}` is no register, modifier or number of this instruction");
            return require(!is_late, cause).map(|()| false);
        }
        self.cursor = ahead;
        Ok(true)
    }

    fn valued_modifier(&mut self, name: &str, mnemonic: &Mnemonic, inst: &mut Inst) -> Result<()> {
        let (op, encoding, mods) = (inst.op, mnemonic.encoding, &mut inst.mods);
        let is_packed = encoding.code.format == Format::Vop3p && !encoding.srcs[0].contains(Accepts::NEG_ABS);
        let sources = op.info().srcs[..3].iter().flatten().count();
        match name {
            "offset" if op.unit().is_memory() && !op.is(Traits::TWO_OFFSETS) => {
                mods.imm = match op == Op::DS_SWIZZLE_B32 && self.cursor.eat_call("swizzle") {
                    true => self.swizzle()?.into(),
                    false => self.integer()?.try_into().map_err(|_| "the offset is out of range")?,
                }
            }
            "offset0" | "offset1" if op.is(Traits::TWO_OFFSETS) => {
                let shift = if name == "offset0" { 0 } else { 8 };
                mods.imm = mods.imm & !(0xff << shift) | self.integer_in::<i32>(0..=0xff, name)? << shift;
            }
            "mul" | "div" => {
                let factors = [("mul", 1), ("mul", 2), ("mul", 4), ("div", 2), ("div", 1)];
                let factor = (name, self.integer()?);
                let position = factors.iter().position(|&known| known == factor);
                mods.omod = position.ok_or("a result can be scaled by `mul:2`, `mul:4` or `div:2`")? as u8 % 4;
            }
            "op_sel" => {
                let order = || syntax::op_sel_order(op, encoding.code.format);
                let listed = self.fields(name, 1, order().count())?;
                let bits = order().enumerate().fold(0, |bits, (at, bit)| bits | (listed as u8 >> at & 1) << bit);
                mods.op_sel = syntax::written_op_sel(op, encoding, bits);
            }
            "th" | "scope" if op.unit().is_memory() && self.target.has(Feature::TEMPORAL_HINTS) => {
                let word = self.cursor.word();
                let mut all = (0..8).flat_map(|hint| (0..4).map(move |scope| Flags::of_hint_and_scope(hint, scope)));
                let (found, field) = match name {
                    "scope" => (all.find(|flags| syntax::SCOPES[flags.scope()] == word), Flags::SYSTEM_SCOPE),
                    _ if word == "TH_DEFAULT" => (all.next(), Flags::HINT),
                    _ => {
                        let is_named = |(kind, name)| word.strip_prefix(kind) == Some(name);
                        (all.find(|&flags| syntax::temporal_hint(op, flags).is_some_and(is_named)), Flags::HINT)
                    }
                };
                mods.flags |= found.ok_or_else(|| format!("`{name}` cannot be `{word}` here"))? & field;
            }
            "byte_sel" if let Some(bytes) = syntax::byte_selects(&self.target, op) => {
                mods.op_sel = bytes[self.integer_in::<usize>(0..=3, name)?];
            }
            "index_key" if op.unit() == Unit::Matrix && op.info().tied.is_some() => {
                mods.op_sel = self.integer_in(0..=3, name)?;
            }
            "bitop3" if op.is(Traits::TRUTH_TABLE) => mods.imm = self.integer_in(0..=0xff, name)?,
            "format" if encoding.code.format == Format::Mtbuf => {
                require(!self.cursor.sees("["), "give the data format as a number")?;
                mods.extension = Extension::Typed { format: self.integer_in(0..=0x7f, name)? };
            }
            _ if let Some((bit, _)) = syntax::LANE_SWAP_BITS.iter().find(|row| op.is_swap() && row.1 == name) => {
                mods.op_sel |= self.integer_in::<u8>(0..=1, name)? << bit;
            }
            "op_sel_hi" => mods.op_sel_hi = self.fields(name, 1, sources)? as u8,
            "neg_lo" if is_packed => mods.neg = self.fields(name, 1, sources)? as u8,
            "neg_hi" if is_packed => mods.abs = self.fields(name, 1, sources)? as u8,
            "cbsz" | "abid" | "blgp" | "neg" if op.unit() == Unit::Matrix => self.matrix_modifier(name, inst)?,
            "dst_sel" | "dst_unused" | "src0_sel" | "src1_sel" => self.sdwa_modifier(name, inst)?,
            "row_mask" | "bank_mask" | "bound_ctrl" | "fi" | "dpp8" => self.dpp_modifier(name, inst)?,
            _ if name == "quad_perm" || name.starts_with("row_") || name.starts_with("wave_") => {
                let number = if name == "quad_perm" { self.lanes(name, 2)? } else { self.integer_in(0..=63, name)? };
                self.lane_pattern(name, Some(number as u16), inst)?;
            }
            _ => return Err(format!("`{}` has no modifier `{name}`", encoding.mnemonic())),
        }
        Ok(())
    }

    /// Up to `most` numbers of `width` bits in brackets, packed with the first lowest, and how many there were.
    fn counted_fields(&mut self, name: &str, width: usize, most: usize) -> Result<(u32, usize)> {
        let (mut packed, mut count) = (0, 0);
        self.cursor.expect("[")?;
        self.list(|parser| {
            let value: u32 = parser.integer_in(0..=(1 << width) - 1, name)?;
            require(count < most || (value == 0 && count < 4), format_args!("`{name}` has too many entries"))?;
            (packed, count) = (packed | value << (width * count), count + 1);
            Ok(())
        })?;
        self.cursor.expect("]")?;
        Ok((packed, count))
    }

    fn fields(&mut self, name: &str, width: usize, most: usize) -> Result<u32> {
        Ok(self.counted_fields(name, width, most)?.0)
    }

    /// For each of a group of lanes, the lane that it reads.
    fn lanes(&mut self, name: &str, width: usize) -> Result<u32> {
        let (packed, count) = self.counted_fields(name, width, 1 << width)?;
        require(count == 1 << width, format_args!("`{name}` needs {} lanes", 1 << width)).map(|()| packed)
    }

    fn lane_pattern(&self, name: &str, number: Option<u16>, inst: &mut Inst) -> Result<()> {
        let wanted = if name == "quad_perm" { number } else { self.target.dpp_control(name, number) };
        let wanted = wanted.ok_or_else(|| format!("{} has no such `{name}` pattern", self.target.name()))?;
        if let Extension::Dpp { control, .. } = extend(inst, |_| PLAIN_DPP)? {
            require(std::mem::replace(control, wanted) == NO_CONTROL, "there are two DPP patterns")?;
        }
        Ok(())
    }

    fn dpp_modifier(&mut self, name: &str, inst: &mut Inst) -> Result<()> {
        if name == "dpp8" {
            let [low, middle, high, _] = self.lanes(name, 3)?.to_le_bytes();
            require(inst.mods.extension == Extension::None, "`dpp8` must come before `fi`, and has no masks")?;
            inst.mods.extension = Extension::Dpp8 { lanes: [low, middle, high], fetch_inactive: false };
            return Ok(());
        }
        let value: u8 = self.integer_in(0..=if name.ends_with("mask") { 0xf } else { 1 }, name)?;
        if let ("fi", Extension::Dpp8 { fetch_inactive, .. }) = (name, &mut inst.mods.extension) {
            *fetch_inactive = value == 1;
        } else if let Extension::Dpp { row_mask, bank_mask, bound_control, fetch_inactive, .. } =
            extend(inst, |_| PLAIN_DPP)?
        {
            match name {
                "row_mask" => *row_mask = value,
                "bank_mask" => *bank_mask = value,
                // Until SDWA was dropped, `bound_ctrl:0` was a way to set the bit.
                "bound_ctrl" => *bound_control = value == 1 || self.target.has(Feature::SDWA),
                _ => *fetch_inactive = value == 1,
            }
        }
        Ok(())
    }

    fn sdwa_modifier(&mut self, name: &str, inst: &mut Inst) -> Result<()> {
        let word = self.cursor.word();
        let unknown = || format!("`{name}` cannot be `{word}`");
        let select = SELECTS.iter().position(|&known| known == word).map(|at| Select::ALL[at]);
        if let Extension::Sdwa { dst, unused, srcs, .. } = extend(inst, plain_sdwa)? {
            match name {
                "dst_unused" => *unused = UNUSED.iter().find(|row| row.1 == word).ok_or_else(unknown)?.0,
                "dst_sel" => *dst = select.ok_or_else(unknown)?,
                _ => srcs[usize::from(name == "src1_sel")] = select.ok_or_else(unknown)?,
            }
        }
        Ok(())
    }

    fn matrix_modifier(&mut self, name: &str, inst: &mut Inst) -> Result<()> {
        let negates = self.target.negates_by_blgp(inst.op);
        require(name != if negates { "blgp" } else { "neg" }, format_args!("the instruction has no `{name}`"))?;
        let value = if name == "neg" { self.fields(name, 1, 3)? as u8 } else { self.integer_in(0..=15, name)? };
        if value != 0
            && let Extension::Mfma { cbsz, abid, blgp } = extend(inst, |_| PLAIN_MFMA)?
        {
            match name {
                "cbsz" => *cbsz = value,
                "abid" => *abid = value,
                _ => *blgp = value,
            }
        }
        Ok(())
    }
}
