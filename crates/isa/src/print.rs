//! Assembly text, in LLVM's syntax. It assembles to the bytes that the encoder gives.

use std::fmt::{self, Display, Formatter};

use crate::binary::{RESULT_BIT, has_sdwa_result, op_sel_hi_bits, tied_half_bit};
use crate::dpp::QUAD_PERM;
use crate::syntax::{self, SELECTS, SPECIALS, UNUSED};
use crate::{Accepts, Bundle, Encoding, Extension, Feature, File, Flags, Format, Inst, Modifiers, Op};
use crate::{Operand, Options, Reg, SOURCES, Target, Traits, Type, Unit, Waits};

impl Inst {
    pub fn display<'a>(&'a self, target: &'a Target) -> impl Display {
        fmt::from_fn(move |f| print(f, target, self, false))
    }
}

impl Bundle {
    pub fn display<'a>(&'a self, target: &'a Target) -> impl Display {
        fmt::from_fn(move |f| match self {
            Bundle::One(inst) => print(f, target, inst, false),
            Bundle::Dual([x, y]) => {
                print(f, target, x, true)?;
                f.write_str(" :: ")?;
                print(f, target, y, true)
            }
        })
    }
}

impl Reg {
    pub fn display(self, target: &Target) -> impl Display {
        fmt::from_fn(move |f| {
            let Reg { file, index, count } = self;
            let (prefix, first) = match (file, index) {
                (File::Vgpr, _) => ("v", index),
                (File::Agpr, _) => ("a", index),
                _ if u32::from(index) < target.addressable(File::Sgpr) => ("s", index),
                (_, Reg::TTMP_INDEX..Reg::M0_INDEX) => ("ttmp", index - Reg::TTMP_INDEX),
                (_, Reg::M0_INDEX) => return f.write_str("m0"),
                (_, Reg::NULL_INDEX) => return f.write_str("null"),
                _ => {
                    let name = match index & !1 {
                        Reg::EXEC_INDEX => "exec",
                        Reg::VCC_INDEX => "vcc",
                        Reg::XNACK_MASK_INDEX => "xnack_mask",
                        _ => "flat_scratch",
                    };
                    return write!(f, "{name}{}", if count > 1 { "" } else { ["_lo", "_hi"][usize::from(index & 1)] });
                }
            };
            match count {
                1 => write!(f, "{prefix}{first}"),
                _ => write!(f, "{prefix}[{first}:{}]", i32::from(first) + i32::from(count) - 1),
            }
        })
    }
}

const INLINE_FLOATS: [&str; 8] = ["0.5", "-0.5", "1.0", "-1.0", "2.0", "-2.0", "4.0", "-4.0"];
const OUTPUT_MODIFIERS: [&str; 4] = ["", " mul:2", " mul:4", " div:2"];

fn print(f: &mut Formatter, target: &Target, inst: &Inst, is_dual: bool) -> fmt::Result {
    let Some(encoding) = target.encoding(inst.op) else { return f.write_str(inst.op.name()) };
    let format = encoding.code(inst.long).format;
    let mut printer = Printer { f, target, inst, encoding, format, is_dual, separator: " " };
    printer.mnemonic()?;
    match inst.op.unit() {
        Unit::ScalarAlu | Unit::Control => printer.scalar(),
        Unit::VectorAlu | Unit::Transcendental | Unit::Matrix => printer.vector(),
        _ => printer.memory(),
    }
}

struct Printer<'a, 'b> {
    f: &'a mut Formatter<'b>,
    target: &'a Target,
    inst: &'a Inst,
    encoding: &'a Encoding,
    format: Format,
    is_dual: bool,
    /// What goes before the next operand.
    separator: &'static str,
}

impl Printer<'_, '_> {
    fn mnemonic(&mut self) -> fmt::Result {
        let mnemonic = self.encoding.mnemonic();
        if self.is_dual {
            return write!(self.f, "v_dual{}", &mnemonic[1..]);
        }
        let suffix = match (self.inst.mods.extension, self.format.is_short_vector()) {
            (Extension::Sdwa { .. }, _) => "_sdwa",
            (Extension::Dpp { .. } | Extension::Dpp8 { .. }, true) => "_dpp",
            (Extension::Dpp { .. } | Extension::Dpp8 { .. }, false) => "_e64_dpp",
            _ if self.encoding.long.is_none() => "",
            (_, true) => "_e32",
            (_, false) => "_e64",
        };
        write!(self.f, "{mnemonic}{suffix}")
    }

    fn next(&mut self, operand: impl Display) -> fmt::Result {
        write!(self.f, "{}{operand}", std::mem::replace(&mut self.separator, ", "))
    }

    fn def(&mut self, index: usize) -> fmt::Result {
        let (def, accepts) = (self.inst.defs[index], self.encoding.defs[index]);
        if def == Operand::None {
            return Ok(());
        }
        let half = self.half(def, accepts, if index == 0 { RESULT_BIT } else { 0 });
        self.next(format_args!("{}{half}", operand(self.target, def, Type::U32)))
    }

    fn half(&self, operand: Operand, accepts: Accepts, bit: usize) -> &'static str {
        match operand {
            Operand::Reg(Reg { file: File::Vgpr, .. }) if accepts.contains(Accepts::HALF) => {
                [".l", ".h"][usize::from(self.inst.mods.op_sel >> bit & 1)]
            }
            _ => "",
        }
    }

    /// Prints a source if the opcode has it and it is not tied.
    fn src(&mut self, index: usize) -> fmt::Result {
        let (info, mods) = (self.inst.op.info(), &self.inst.mods);
        let (src, accepts) = (self.inst.srcs[index], self.encoding.srcs[index]);
        let Some(ty) = info.srcs[index].filter(|_| info.tied != Some(index as u8)) else { return Ok(()) };
        let is_set = |bits: u8| bits >> index & 1 != 0;
        let has_modifiers = accepts.contains(Accepts::NEG_ABS) || self.format != Format::Vop3p;
        let (before, after) = match (has_modifiers && is_set(mods.neg), has_modifiers && is_set(mods.abs)) {
            (true, true) if src.is_constant() => ("-abs(", ")"),
            (false, true) if src.is_constant() => ("abs(", ")"),
            (true, true) => ("-|", "|"),
            (true, false) if src.is_constant() => ("neg(", ")"),
            (true, false) => ("-", ""),
            (false, true) => ("|", "|"),
            _ if matches!(mods.extension, Extension::Sdwa { sign_extend, .. } if is_set(sign_extend)) => ("sext(", ")"),
            _ => ("", ""),
        };
        let half = self.half(src, accepts, index);
        self.next(format_args!("{before}{}{half}{after}", operand(self.target, src, ty)))
    }

    fn scalar(&mut self) -> fmt::Result {
        let (op, imm) = (self.inst.op, self.inst.mods.imm as u16);
        let hardware_register = format_args!("hwreg({}, {}, {})", imm & 63, imm >> 6 & 31, (imm >> 11) + 1);
        if matches!(op, Op::S_SETREG_B32 | Op::S_SETREG_IMM32_B32) {
            self.next(hardware_register)?;
            return self.src(0);
        }
        self.def(0)?;
        self.src(0)?;
        self.src(1)?;
        self.src(2)?;
        match op {
            _ if !op.is(Traits::IMMEDIATE) && imm == 0 => Ok(()),
            Op::S_GETREG_B32 => self.next(hardware_register),
            Op::S_WAITCNT => self.waits(imm),
            _ if op.is(Traits::BRANCH | Traits::INDIRECT) => self.next(imm as i16),
            _ if imm < 16 => self.next(imm),
            _ => self.next(format_args!("{imm:#x}")),
        }
    }

    fn waits(&mut self, packed: u16) -> fmt::Result {
        let waits = Waits::unpack(self.target, packed);
        if waits == Waits::NONE || waits.pack(self.target) != packed {
            return self.next(format_args!("{packed:#x}"));
        }
        for (counter, name) in syntax::COUNTERS {
            if waits[counter] != Waits::ANY {
                write!(self.f, " {name}({})", waits[counter])?;
            }
        }
        Ok(())
    }

    fn vector(&mut self) -> fmt::Result {
        let mods = &self.inst.mods;
        self.def(0)?;
        if self.inst.op.info().defs[1].is_some_and(Type::is_mask) {
            self.def(1)?;
        }
        // A pair leaves `v_cndmask`'s VCC unsaid, and `v_div_fmas` always does.
        let sources = if self.is_dual && self.inst.op == Op::V_CNDMASK_B32 { 2 } else { 3 };
        (0..sources).try_for_each(|index| self.src(index))?;
        if self.inst.op.is(Traits::SCALED) {
            (3..SOURCES).try_for_each(|index| self.src(index))?;
        } else if self.inst.op.is(Traits::TRUTH_TABLE) {
            write!(self.f, " bitop3:{:#x}", mods.imm)?;
        }
        match self.format {
            Format::Vop3 if let Some(bytes) = syntax::byte_selects(self.target, self.inst.op) => {
                self.number("byte_sel", bytes.iter().position(|&bits| bits == mods.op_sel).unwrap_or(0) as u8)?
            }
            Format::Vop3 if self.inst.op.is_swap() => syntax::LANE_SWAP_BITS
                .into_iter()
                .try_for_each(|(bit, name)| self.number(name, mods.op_sel >> bit & 1))?,
            Format::Vop3 if self.encoding.options.contains(Options::OP_SEL) => self.op_sel()?,
            Format::Vop3p => self.packed_modifiers()?,
            _ => {}
        }
        self.flag(Flags::CLAMP, "clamp")?;
        self.f.write_str(OUTPUT_MODIFIERS[usize::from(mods.omod & 3)])?;
        self.extension()
    }

    fn source_count(&self) -> usize {
        self.inst.op.info().srcs[..3].iter().flatten().count()
    }

    fn list(&mut self, name: &str, values: impl Iterator<Item = u32>) -> fmt::Result {
        write!(self.f, " {name}:")?;
        for (index, value) in values.enumerate() {
            write!(self.f, "{}{value}", if index == 0 { '[' } else { ',' })?;
        }
        self.f.write_str("]")
    }

    fn bit_list(&mut self, name: &str, bits: u8, default: u8, count: usize) -> fmt::Result {
        if bits == default { Ok(()) } else { self.list(name, (0..count).map(|index| u32::from(bits >> index & 1))) }
    }

    fn op_sel(&mut self) -> fmt::Result {
        let bits = self.inst.mods.op_sel;
        let bits = bits | ((bits >> RESULT_BIT) * tied_half_bit(self.inst.op, self.encoding));
        let listed = syntax::op_sel_order(self.inst.op, self.format).map(|bit| u32::from(bits >> bit & 1));
        if bits == 0 { Ok(()) } else { self.list("op_sel", listed) }
    }

    fn packed_modifiers(&mut self) -> fmt::Result {
        let (op, mods, count) = (self.inst.op, &self.inst.mods, self.source_count());
        match op.unit() == Unit::Matrix && op.info().tied.is_some() {
            true => self.number("index_key", mods.op_sel)?,
            false => self.bit_list("op_sel", mods.op_sel, 0, count)?,
        }
        let op_sel_hi = mods.op_sel_hi & op_sel_hi_bits(op, self.encoding);
        self.bit_list("op_sel_hi", op_sel_hi, Modifiers::plain(op).op_sel_hi, count)?;
        if !self.encoding.srcs[0].contains(Accepts::NEG_ABS) {
            self.bit_list("neg_lo", mods.neg, 0, count)?;
            self.bit_list("neg_hi", mods.abs, 0, count)?;
        }
        Ok(())
    }

    fn number(&mut self, name: &str, value: impl Into<i32>) -> fmt::Result {
        match value.into() {
            0 => Ok(()),
            value => write!(self.f, " {name}:{value}"),
        }
    }

    fn flag(&mut self, flag: Flags, name: &str) -> fmt::Result {
        if self.inst.mods.flags.contains(flag) { write!(self.f, " {name}") } else { Ok(()) }
    }

    fn extension(&mut self) -> fmt::Result {
        match self.inst.mods.extension {
            Extension::None => Ok(()),
            Extension::Typed { format } => write!(self.f, " format:{format}"),
            Extension::Mfma { cbsz, abid, blgp } => {
                self.number("cbsz", cbsz)?;
                self.number("abid", abid)?;
                let negates = self.target.negates_by_blgp(self.inst.op);
                if negates { self.bit_list("neg", blgp, 0, 3) } else { self.number("blgp", blgp) }
            }
            Extension::Dpp { control, row_mask, bank_mask, bound_control, fetch_inactive } => {
                match self.target.dpp_pattern(control).map(|it| (it.name, it.first, control - it.controls.start())) {
                    Some((QUAD_PERM, ..)) => {
                        self.list(QUAD_PERM, (0..4).map(|at| u32::from(control) >> (2 * at) & 3))?
                    }
                    Some((name, Some(first), offset)) => write!(self.f, " {name}:{}", first + offset)?,
                    Some((name, None, _)) => write!(self.f, " {name}")?,
                    None => write!(self.f, " dpp_ctrl:{control:#x}")?,
                }
                write!(self.f, " row_mask:{row_mask:#x} bank_mask:{bank_mask:#x}")?;
                self.number("bound_ctrl", bound_control)?;
                self.number("fi", fetch_inactive)
            }
            Extension::Dpp8 { lanes: [low, middle, high], fetch_inactive } => {
                let lanes = u32::from_le_bytes([low, middle, high, 0]);
                self.list("dpp8", (0..8).map(|lane| lanes >> (3 * lane) & 7))?;
                self.number("fi", fetch_inactive)
            }
            Extension::Sdwa { dst, unused, srcs, .. } => {
                if has_sdwa_result(self.inst.op) {
                    write!(self.f, " dst_sel:{} dst_unused:{}", SELECTS[dst as usize], UNUSED[unused as usize].1)?;
                }
                let count = if self.format == Format::Vop1 { 1 } else { 2 };
                (0..count).try_for_each(|index| write!(self.f, " src{index}_sel:{}", SELECTS[srcs[index] as usize]))
            }
        }
    }

    fn memory(&mut self) -> fmt::Result {
        let (inst, imm) = (self.inst, self.inst.mods.imm);
        // Buffer and scalar instructions name their data first, whichever way it goes.
        let (data, order): (Option<usize>, &[usize]) = match self.format {
            Format::Mubuf | Format::Mtbuf => (Some(1), &[0, 3, 2]),
            Format::Smem if inst.srcs[1] == Operand::None => (Some(2), &[0]),
            Format::Smem => (Some(2), &[0, 1]),
            _ => (None, &[0, 1, 2]),
        };
        match data.and_then(|index| inst.srcs[index].reg()) {
            Some(data) => self.next(data.display(self.target))?,
            None => self.def(0)?,
        }
        order.iter().try_for_each(|&index| self.src(index))?;
        self.extension()?;
        self.flag(Flags::IDXEN, "idxen")?;
        self.flag(Flags::OFFEN, "offen")?;
        if self.format == Format::Smem && inst.srcs[0] != Operand::None && inst.srcs[1] == Operand::None {
            self.next(format_args!("{}{:#x}", if imm < 0 { "-" } else { "" }, imm.unsigned_abs()))?;
        } else if inst.op.is(Traits::TWO_OFFSETS) {
            self.number("offset0", imm & 0xff)?;
            self.number("offset1", imm >> 8)?;
        } else {
            self.number("offset", imm)?;
        }
        if self.target.has(Feature::TEMPORAL_HINTS) {
            self.hint_and_scope()?;
        }
        syntax::memory_flags(self.target, self.format).try_for_each(|(flag, name)| self.flag(flag, name))
    }

    fn hint_and_scope(&mut self) -> fmt::Result {
        let flags = self.inst.mods.flags;
        match (flags.hint(), syntax::temporal_hint(self.inst.op, flags)) {
            (0, _) => {}
            (_, Some((kind, name))) => write!(self.f, " th:{kind}{name}")?,
            (hint, None) => write!(self.f, " th:{hint:#x}")?,
        }
        if flags.scope() == 0 { Ok(()) } else { write!(self.f, " scope:{}", syntax::SCOPES[flags.scope()]) }
    }
}

fn operand(target: &Target, operand: Operand, ty: Type) -> impl Display {
    fmt::from_fn(move |f| match operand {
        Operand::None => f.write_str("off"),
        Operand::Reg(reg) => reg.display(target).fmt(f),
        Operand::Special(special) => write!(f, "src_{}", SPECIALS[special as usize].1),
        Operand::Inline(code) => match code.checked_sub(crate::constant::FIRST_FLOAT).map(usize::from) {
            None => (operand.value(Type::I64).unwrap_or_default() as i64).fmt(f),
            Some(index) if index < INLINE_FLOATS.len() => f.write_str(INLINE_FLOATS[index]),
            Some(_) => f.write_str(if ty.bits == 64 { "0.15915494309189532" } else { "0.15915494" }),
        },
        // The assembler would choose an inline constant if it could.
        Operand::Literal(bits) if Operand::has_inline_spelling(bits, ty) => write!(f, "lit({bits:#x})"),
        Operand::Literal(bits) => write!(f, "{bits:#x}"),
    })
}
