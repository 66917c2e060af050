//! The rules that one instruction, or one VOPD pair, must keep. Some of them an assembler does not check.

use crate::binary::{RESULT_BIT, flags_in, has_sdwa_result, op_sel_hi_bits};
use crate::constant::{FIRST_FLOAT, ONE_OVER_TWO_PI};
use crate::dpp::NEW_BROADCAST;
use crate::syntax::temporal_hint;
use crate::{
    Accepts, Element, Encoding, Extension, Feature, File, Flags, Format, Inst, Modifiers, Op, Operand, Options,
};
use crate::{Bundle, FACTOR_BITS, Family, Reg, SOURCES, Select, Special, Target, Traits, Type, Unit, Unused};

/// An operand of an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Position {
    #[error("result {0}")]
    Def(usize),
    #[error("source {0}")]
    Src(usize),
}

/// A rule that an instruction breaks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Fault {
    #[error("the processor has no such instruction")]
    NoSuchOpcode,
    #[error("the instruction has no such encoding")]
    NoSuchForm,
    #[error("{0} is of a kind that the instruction does not take")]
    Kind(Position),
    #[error("{0} must be {1} dwords wide")]
    Width(Position, u8),
    #[error("{0} is not aligned")]
    Misaligned(Position),
    #[error("{0} is past the registers that it can name")]
    OutOfRange(Position),
    #[error("{0} must be VCC")]
    NotVcc(Position),
    #[error("{0} must be the same register as the result")]
    NotTied(Position),
    #[error("the result overlaps {0}, which is read after it is written")]
    EarlyClobber(Position),
    #[error("the data operands are in different register files")]
    MixedFiles,
    #[error("it reads more scalar values than the constant bus carries")]
    ConstantBus,
    #[error("it has two different literals")]
    TwoLiterals,
    #[error("the instruction cannot have this {0}")]
    Modifier(&'static str),
    #[error("the immediate {0} is out of range")]
    Immediate(i32),
    #[error("an atomic has a result exactly if it has the bit that asks for one, and a load unless it writes LDS")]
    Returning,
    #[error("this encoding of the conversion is unreliable; it needs SDWA")]
    NeedsSdwa,
    #[error("the first source must be the numerator or the denominator")]
    ScalesNeither,
    #[error("the halves of the pair use the same register bank")]
    BankConflict,
}

/// The bits of `op_sel` that choose the part of a register that a conversion reads or writes.
const PARTS: [(Traits, u8); 4] = [
    (Traits::SOURCE_WORD, 0b1),
    (Traits::SOURCE_BYTE, 0b11),
    (Traits::RESULT_WORD, 0b1000),
    (Traits::RESULT_BYTE, 0b1100),
];

type Result = std::result::Result<(), Fault>;

#[inline]
fn require(holds: bool, fault: Fault) -> Result {
    if holds { Ok(()) } else { Err(fault) }
}

/// Checks that the processor runs `inst` as it is written.
pub fn verify(target: &Target, inst: &Inst) -> Result {
    check_one(target, inst, true)
}

/// Checks that two instructions can issue as a VOPD pair, in this order.
pub fn verify_dual(target: &Target, pair: &[Inst; 2]) -> Result {
    check_pair(target, pair, true)
}

/// Checks only what an assembler does: that the encoding says what `bundle` says. Errata and operands of unclear
/// meaning are left to whoever wrote it.
pub fn verify_written(target: &Target, bundle: &Bundle) -> Result {
    match bundle {
        Bundle::One(inst) => check_one(target, inst, false),
        Bundle::Dual(pair) => check_pair(target, pair, false),
    }
}

fn check_one(target: &Target, inst: &Inst, is_strict: bool) -> Result {
    let encoding = target.encoding(inst.op).ok_or(Fault::NoSuchOpcode)?;
    require(!inst.long || encoding.long.is_some(), Fault::NoSuchForm)?;
    let check = Check { target, inst, encoding, format: encoding.code(inst.long).format, is_strict };
    check.operands()?;
    check.overlaps()?;
    check.extension()?;
    match inst.op.unit() {
        Unit::ScalarAlu | Unit::Control => check.scalar(),
        Unit::VectorAlu | Unit::Transcendental | Unit::Matrix => check.vector(),
        _ => check.memory(),
    }
}

fn check_pair(target: &Target, pair: &[Inst; 2], is_strict: bool) -> Result {
    for (half, inst) in pair.iter().enumerate() {
        check_one(target, inst, is_strict)?;
        let has_form = target.encoding(inst.op).is_some_and(|encoding| encoding.dual[half].is_some());
        let is_plain = !inst.long && inst.mods == Modifiers::default();
        require(has_form && is_plain && target.wave_size() == 32, Fault::NoSuchForm)?;
    }
    // RDNA 4 lets both halves read the very same VGPR through one port, but LLVM 22's assembler does not.
    let [x, mut y] = *pair;
    for index in
        (0..2).filter(|&index| !is_strict && target.has(Feature::ORDERED_PAIRS) && x.srcs[index] == pair[1].srcs[index])
    {
        y.srcs[index] = Operand::None;
    }
    require(!banks_conflict(target, &x, &y), Fault::BankConflict)?;
    scalar_reads(pair.iter().flat_map(|inst| bus_sources(inst, true)), target.processor.constant_bus)
}

/// The sources as the constant bus counts them: an implied VCC is the whole pair, and so not the same as `vcc_lo`.
#[inline]
fn bus_sources(inst: &Inst, is_short: bool) -> [Operand; SOURCES] {
    let (mut srcs, implied) = (inst.srcs, if is_short { 2 } else { 3 });
    if inst.op.info().srcs[implied].is_some_and(Type::is_mask) {
        srcs[implied] = Reg::vcc(2).into();
    }
    srcs
}

/// Whether two instructions would share a port of a register bank as a VOPD pair.
#[inline]
pub fn banks_conflict(target: &Target, a: &Inst, b: &Inst) -> bool {
    const RESULTS: u16 = 0b11 << 10;
    let are_moves = (a.op, b.op) == (Op::V_MOV_B32, Op::V_MOV_B32) && target.has(Feature::ORDERED_PAIRS);
    dual_banks(a) & dual_banks(b) & if are_moves { RESULTS } else { u16::MAX } != 0
}

/// The ports that an instruction uses, a bit for each.
#[inline]
fn dual_banks(inst: &Inst) -> u16 {
    let ports = [(inst.srcs[0], 4, 0), (inst.srcs[1], 4, 4), (inst.srcs[2], 2, 8), (inst.defs[0], 2, 10)];
    ports.into_iter().fold(0, |used, (operand, banks, first)| match operand {
        Operand::Reg(Reg { file: File::Vgpr, index, .. }) => used | 1 << (first + index % banks),
        _ => used,
    })
}

/// Checks that sources hold at most one literal, and at most `limit` scalar values.
#[inline]
fn scalar_reads(srcs: impl IntoIterator<Item = Operand>, limit: u8) -> Result {
    let (mut seen, mut count, mut has_literal) = ([Operand::None; 2 * SOURCES], 0, false);
    for src in srcs {
        let is_scalar = match src {
            Operand::Reg(reg) => reg.file == File::Sgpr && !reg.is_null(),
            _ => matches!(src, Operand::Literal(_) | Operand::Special(_)),
        };
        if is_scalar && !seen[..count].contains(&src) {
            let is_literal = matches!(src, Operand::Literal(_));
            require(!(is_literal && has_literal), Fault::TwoLiterals)?;
            (seen[count], has_literal) = (src, has_literal || is_literal);
            count += 1;
        }
    }
    require(count <= limit.into(), Fault::ConstantBus)
}

struct Check<'a> {
    target: &'a Target,
    inst: &'a Inst,
    encoding: &'a Encoding,
    format: Format,
    /// Also check what an assembler lets through.
    is_strict: bool,
}

impl Check<'_> {
    fn is_sdwa(&self) -> bool {
        matches!(self.inst.mods.extension, Extension::Sdwa { .. })
    }

    fn operands(&self) -> Result {
        let (inst, info) = (self.inst, self.inst.op.info());
        let vcc = Operand::Reg(self.target.vcc());
        let is_short = self.format.is_short_vector();
        for (index, &def) in inst.defs.iter().enumerate() {
            let (position, accepts) = (Position::Def(index), self.encoding.defs[index]);
            require(accepts.allows(def) && !matches!(def, Operand::Special(_)), Fault::Kind(position))?;
            let Operand::Reg(reg) = def else { continue };
            self.register(reg, accepts, self.target.result_dwords(inst, index), position)?;
            let implies_vcc =
                is_short && info.defs[index].is_some_and(Type::is_mask) && !(index == 0 && self.is_sdwa());
            require(!implies_vcc || def == vcc, Fault::NotVcc(position))?;
        }
        for (index, &src) in inst.srcs.iter().enumerate() {
            if info.srcs[index].is_none() && src == Operand::None {
                continue;
            }
            let (position, accepts) = (Position::Src(index), self.accepts(index));
            require(accepts.allows(src), Fault::Kind(position))?;
            let Some(ty) = info.srcs[index] else { continue };
            match src {
                Operand::Reg(reg) => self.register(reg, accepts, self.target.src_dwords(inst, index), position)?,
                Operand::Inline(_) | Operand::Literal(_) => {
                    require(!self.is_strict || self.holds_constant(index, ty), Fault::Kind(position))?
                }
                Operand::Special(special) => {
                    require(accepts.contains(Accepts::INLINE) && self.has_special(special, ty), Fault::Kind(position))?
                }
                Operand::None => {}
            }
            // LLVM's machine verifier refuses EXEC as a mask source.
            require(!self.is_strict || !ty.is_mask() || src != self.target.exec().into(), Fault::Kind(position))?;
            require(!(ty.is_mask() && (is_short || index == 3)) || src == vcc, Fault::NotVcc(position))?;
        }
        Ok(())
    }

    #[inline]
    fn accepts(&self, index: usize) -> Accepts {
        let accepts = self.encoding.extended_src(index, self.inst.long, self.inst.mods.extension);
        match self.inst.mods.extension {
            _ if self.is_strict => accepts,
            Extension::Sdwa { .. } => accepts | (self.encoding.srcs[index] & Accepts::INLINE),
            // `v_fmaak` and `v_fmamk` can name their literal twice.
            Extension::None if index == 0 && self.encoding.srcs.contains(&Accepts::LITERAL) => {
                accepts | Accepts::LITERAL
            }
            _ => accepts,
        }
    }

    /// Whether the constant in source `index` has a clear meaning there, and a spelling.
    fn holds_constant(&self, index: usize, ty: Type) -> bool {
        let (src, mods) = (self.inst.srcs[index], &self.inst.mods);
        let is_narrow = ty.total_bits() == 16 || self.encoding.srcs[index].contains(Accepts::HALF);
        let is_modified = self.takes_neg(index) && (mods.neg | mods.abs) >> index & 1 != 0;
        match src {
            // LLVM encodes a constant for this pair of floats as if it named an SGPR.
            _ if self.inst.op == Op::V_CVT_SCALEF32_SR_PK_FP4_F32 && index == 0 => false,
            Operand::Literal(bits) if is_narrow => bits >> 16 == 0,
            Operand::Literal(bits) if ty.is_packed() => !Operand::has_inline_spelling(bits, ty),
            Operand::Literal(_) => !(is_modified && ty.bits == 64),
            Operand::Inline(ONE_OVER_TWO_PI) if self.inst.op.unit() == Unit::Matrix => false,
            Operand::Inline(FIRST_FLOAT..) if (is_narrow && !ty.is_float()) || ty.element == Element::BFloat => false,
            _ => src.value(ty).is_some(),
        }
    }

    fn has_special(&self, special: Special, ty: Type) -> bool {
        let exists = match special {
            Special::PopsExitingWaveId | Special::Vccz | Special::Execz => self.target.has(Feature::ZERO_FLAG_SOURCES),
            Special::LdsDirect => false,
            _ => true,
        };
        exists && ty.dwords() <= 2 && !ty.is_mask() && !self.inst.op.unit().is_memory()
    }

    #[inline]
    fn register(&self, reg: Reg, accepts: Accepts, dwords: u8, position: Position) -> Result {
        require(reg.count == dwords && dwords > 0, Fault::Width(position, dwords))?;
        if reg.is_null() {
            let unit = self.inst.op.unit();
            let is_address = unit.is_memory() && (unit, position) != (Unit::Buffer, Position::Src(2));
            return require(self.target.has(Feature::NULL_REGISTER) && !is_address, Fault::Kind(position));
        }
        let is_aligned = reg.index & (self.target.alignment(reg.file, dwords) - 1) == 0;
        require(is_aligned || self.inst.op == Op::DS_LOAD_B96_TR_B6, Fault::Misaligned(position))?;
        let is_address = matches!(self.format, Format::Global | Format::Scratch);
        let limit = match (reg.file, reg.index) {
            (File::Sgpr, Reg::TTMP_INDEX..) if dwords == 3 => 0,
            (File::Sgpr, Reg::EXEC_INDEX..)
                if self.inst.op.unit() == Unit::Transcendental && position == Position::Def(0) =>
            {
                0
            }
            // One of EXEC's codes stands for `off`.
            (File::Sgpr, Reg::EXEC_INDEX..) if is_address => 0,
            (File::Sgpr, Reg::EXEC_INDEX..) => 128,
            // Only the scalar ALU writes M0.
            (File::Sgpr, Reg::M0_INDEX)
                if matches!(position, Position::Def(_)) && self.inst.op.unit() != Unit::ScalarAlu =>
            {
                0
            }
            (File::Sgpr, Reg::M0_INDEX) => u32::from(Reg::M0_INDEX) + 1,
            (File::Sgpr, Reg::TTMP_INDEX..) => Reg::M0_INDEX.into(),
            (File::Sgpr, Reg::VCC_INDEX..) => Reg::TTMP_INDEX.into(),
            // The flat scratch base and the XNACK mask.
            (File::Sgpr, _) if !self.is_strict => Reg::VCC_INDEX.into(),
            (File::Sgpr, Reg::FLAT_SCRATCH_INDEX..) if !self.target.has(Feature::ARCHITECTED_SCRATCH) => {
                self.target.addressable(File::Sgpr).max(Reg::XNACK_MASK_INDEX.into())
            }
            (File::Vgpr, _) if accepts.contains(Accepts::HALF) && self.format.is_short_vector() => 128,
            (file, _) => self.target.addressable(file),
        };
        require(reg.range().end as u32 <= limit, Fault::OutOfRange(position))
    }

    /// Tied operands and early clobbers.
    fn overlaps(&self) -> Result {
        let (inst, info) = (self.inst, self.inst.op.info());
        let Some(result) = inst.defs[0].reg() else { return Ok(()) };
        let tied = info.tied.map(usize::from);
        if let Some(index) = tied {
            require([Operand::None, result.into()].contains(&inst.srcs[index]), Fault::NotTied(Position::Src(index)))?;
        }
        if inst.op.is_swap() {
            require(inst.defs[1] == inst.srcs[0], Fault::NotTied(Position::Src(0)))?;
        }
        if !self.is_strict || !self.target.is_early_clobber(inst.op) {
            return Ok(());
        }
        for (index, src) in inst.srcs.iter().enumerate().filter(|&(index, _)| tied != Some(index)) {
            let is_accumulator = info.unit == Unit::Matrix && index == 2 && *src == result.into();
            let overlaps = src.reg().is_some_and(|reg| reg.overlaps(result));
            require(is_accumulator || !overlaps, Fault::EarlyClobber(Position::Src(index)))?;
        }
        Ok(())
    }

    fn extension(&self) -> Result {
        let has = |option| self.encoding.options.contains(option);
        let is_short = self.format.is_short_vector();
        let has_dpp = has(if is_short { Options::DPP } else { Options::LONG_DPP });
        let is_wide =
            || self.inst.def_regs().chain(self.inst.src_regs()).any(|reg| reg.file == File::Vgpr && reg.count > 1);
        let holds = match self.inst.mods.extension {
            Extension::None => self.format != Format::Mtbuf,
            Extension::Typed { format } => self.format == Format::Mtbuf && format < 128,
            Extension::Mfma { cbsz, abid, blgp } => {
                let has_blgp = self.inst.op.info().tied.is_none();
                let fits = match self.inst.op.is(Traits::CHOOSES_FORMATS) {
                    true => abid == 0 && usize::from(cbsz.max(blgp)) < FACTOR_BITS.len(),
                    false => cbsz < 8 && abid < 16 && blgp < if has_blgp { 8 } else { 1 },
                };
                self.inst.op.unit() == Unit::Matrix && self.target.has(Feature::AGPRS) && fits
            }
            Extension::Dpp { control, row_mask, bank_mask, fetch_inactive, .. } => {
                let pattern = self.target.dpp_pattern(control);
                let fits =
                    row_mask < 16 && bank_mask < 16 && (!fetch_inactive || self.target.has(Feature::DPP_ROW_SHARE));
                has_dpp && fits && pattern.is_some_and(|pattern| pattern.name == NEW_BROADCAST || !is_wide())
            }
            Extension::Dpp8 { .. } => has_dpp && self.target.has(Feature::DPP8),
            Extension::Sdwa { dst, unused, srcs, sign_extend } => {
                let extendable = self.source_bits(|index, ty| index < 2 && !ty.is_float() && !self.takes_neg(index));
                let writes_all = !has_sdwa_result(self.inst.op);
                let is_whole = dst == Select::Dword && unused == Unused::Pad;
                let fits = (is_whole || !writes_all) && (self.format != Format::Vop1 || srcs[1] == Select::Dword);
                // The conversions from fp8 only select a part of their source.
                let is_bare = sign_extend == 0 && self.inst.mods.omod == 0 && self.inst.mods.flags.is_empty();
                let fits = fits && (is_bare || !writes_all || self.format == Format::Vopc);
                is_short && has(Options::SDWA) && fits && sign_extend & !extendable == 0
            }
        };
        require(holds, Fault::Modifier("extension"))
    }

    fn takes_neg(&self, index: usize) -> bool {
        self.encoding.srcs[index].contains(Accepts::NEG_ABS)
    }

    /// A bit for each of the first three sources that exists and passes `test`.
    fn source_bits(&self, test: impl Fn(usize, Type) -> bool) -> u8 {
        let srcs = self.inst.op.info().srcs;
        (0..3).filter(|&index| srcs[index].is_some_and(|ty| test(index, ty))).fold(0, |bits, index| bits | 1 << index)
    }

    fn has_no_vector_modifiers(&self) -> Result {
        let Modifiers { neg, abs, op_sel, op_sel_hi, omod, .. } = self.inst.mods;
        require(neg | abs | op_sel | op_sel_hi | omod == 0, Fault::Modifier("vector modifier"))
    }

    fn scalar(&self) -> Result {
        let Modifiers { imm, flags, .. } = self.inst.mods;
        let range = match self.format {
            _ if self.inst.op.is(Traits::BRANCH) => i16::MIN.into()..=i16::MAX.into(),
            _ if self.inst.op == Op::S_ENDPGM && !self.is_strict => 0..=u16::MAX.into(),
            _ if !self.inst.op.is(Traits::IMMEDIATE) => 0..=0,
            Format::Sop1 => 0..=0xff,
            _ if self.inst.op.is(Traits::WRITES_M0) => 0..=0xf,
            _ => i16::MIN.into()..=u16::MAX.into(),
        };
        require(range.contains(&imm), Fault::Immediate(imm))?;
        require(flags.is_empty(), Fault::Modifier("flag"))?;
        if matches!(
            self.inst.op,
            Op::S_WAITCNT_VMCNT | Op::S_WAITCNT_EXPCNT | Op::S_WAITCNT_LGKMCNT | Op::S_WAITCNT_VSCNT
        ) {
            require(self.inst.src_regs().next().is_none(), Fault::Kind(Position::Src(0)))?;
        }
        if self.inst.op == Op::S_BARRIER_SIGNAL {
            let src = self.inst.srcs[0];
            require(
                src == Reg::M0.into() || matches!(src, Operand::Inline(..FIRST_FLOAT)),
                Fault::Kind(Position::Src(0)),
            )?;
        }
        self.has_no_vector_modifiers()?;
        scalar_reads(self.inst.srcs.iter().copied(), u8::MAX)
    }

    fn vector(&self) -> Result {
        let (op, mods) = (self.inst.op, &self.inst.mods);
        require(mods.imm == 0 || (op.is(Traits::TRUTH_TABLE) && mods.imm >> 8 == 0), Fault::Immediate(mods.imm))?;
        if mods.neg | mods.abs | mods.op_sel | mods.omod != 0 || !mods.flags.is_empty() {
            self.vector_modifiers()?;
        }
        let selects = self.format == Format::Vop3p && self.encoding.options.contains(Options::OP_SEL);
        let holds = match selects && (op.unit() != Unit::Matrix || op.is(Traits::SCALED)) {
            true => mods.op_sel_hi & !op_sel_hi_bits(op, self.encoding) == 0,
            false => mods.op_sel_hi == Modifiers::plain(op).op_sel_hi,
        };
        require(holds, Fault::Modifier("op_sel_hi"))?;

        let is_unreliable =
            matches!(op, Op::V_CVT_F32_FP8 | Op::V_CVT_F32_BF8) && self.target.has(Feature::FP8_VOP1_BUG);
        require(!self.is_strict || !is_unreliable || self.is_sdwa(), Fault::NeedsSdwa)?;
        if op.unit() == Unit::Matrix && op.info().tied.is_none() {
            same_file([self.inst.defs[0], self.inst.srcs[2]])?;
        }
        let mut srcs = bus_sources(self.inst, self.format.is_short_vector());
        if matches!(op, Op::V_DIV_SCALE_F32 | Op::V_DIV_SCALE_F64) && srcs[..3].iter().all(|src| src.reg().is_some()) {
            require(srcs[1..].contains(&srcs[0]), Fault::ScalesNeither)?;
        }
        if op == Op::V_WRITELANE_B32 && srcs[1] == Reg::M0.into() {
            srcs[1] = Operand::None;
        } else if op.is(Traits::READS_M0) {
            srcs[3] = Reg::M0.into();
        }
        scalar_reads(srcs, self.target.constant_bus_limit(op))
    }

    fn vector_modifiers(&self) -> Result {
        let (op, mods) = (self.inst.op, &self.inst.mods);
        let (is_long, is_sdwa) = (!self.format.is_short_vector(), self.is_sdwa());
        let has = |option| self.encoding.options.contains(option);

        let has_room = is_long || is_sdwa || matches!(mods.extension, Extension::Dpp { .. });
        let (neg, abs) = match op {
            // `neg_lo` says which of the integer sources are signed.
            Op::V_DOT4_I32_IU8 | Op::V_DOT8_I32_IU4 => (3, 0),
            _ if op.unit() == Unit::Matrix && has(Options::CLAMP) => (3, 0),
            _ if op.unit() == Unit::Matrix && op.info().tied.is_some() && has(Options::NEG_LO) => (3, 3),
            _ if has(Options::NEG_LO) => {
                let bits = self.source_bits(|_, ty| ty.is_float() || op.unit() == Unit::Matrix);
                (bits, bits)
            }
            _ => {
                let bits = self.source_bits(|index, _| has_room && self.takes_neg(index));
                (bits, if op.info().defs[1].is_some() { 0 } else { bits })
            }
        };
        require(mods.neg & !neg == 0 && mods.abs & !abs == 0, Fault::Modifier("neg or abs"))?;
        require(mods.op_sel & !self.op_sel_bits() == 0, Fault::Modifier("op_sel"))?;

        let has_output_modifiers = is_long || (is_sdwa && self.format != Format::Vopc);
        let may_clamp = has_output_modifiers && (is_sdwa || has(Options::CLAMP));
        require(mods.flags.is_empty() || (may_clamp && mods.flags == Flags::CLAMP), Fault::Modifier("flag"))?;
        let scales = has(Options::OMOD) && (is_long || op.info().defs[0].is_some_and(Type::is_float));
        require(mods.omod == 0 || (has_output_modifiers && scales && mods.omod < 4), Fault::Modifier("omod"))
    }

    /// The bits that `op_sel` may have set.
    fn op_sel_bits(&self) -> u8 {
        let (op, info) = (self.inst.op, self.inst.op.info());
        let is_tied = |index: usize| info.tied == Some(index as u8);
        let result_bit = |holds: bool| u8::from(holds) << RESULT_BIT;
        if op.is_swap() && self.format == Format::Vop3 {
            return 0b11;
        }
        // Without the modifier, a half is still named as a register.
        if self.format.is_short_vector() || !self.encoding.options.contains(Options::OP_SEL) {
            let is_vgpr = |index: usize| self.inst.srcs[index].reg().is_some_and(|reg| reg.file == File::Vgpr);
            let is_half = |index: usize| self.encoding.srcs[index].contains(Accepts::HALF) && !is_tied(index);
            let halves = self.source_bits(|index, _| is_half(index) && is_vgpr(index));
            return halves | result_bit(self.encoding.defs[0].contains(Accepts::HALF));
        }
        match op {
            // `fetch_inactive` and `bound_control`.
            Op::V_PERMLANE16_B32 | Op::V_PERMLANEX16_B32 | Op::V_PERMLANE16_VAR_B32 | Op::V_PERMLANEX16_VAR_B32 => 0b11,
            // `byte_sel`.
            Op::V_CVT_F32_FP8 | Op::V_CVT_F32_BF8 => 0b11,
            _ if op.is(Traits::SCALED) => 0b11,
            _ if PARTS.iter().any(|part| op.is(part.0)) => {
                PARTS.iter().filter(|part| op.is(part.0)).map(|part| part.1).sum()
            }
            // `index_key` chooses among the sets of indices that fit in a register: two bits for each element of A.
            _ if info.unit == Unit::Matrix && info.tied.is_some() => {
                let is_deep = op == Op::V_SWMMAC_I32_16X16X64_IU4;
                let is_narrow = op == Op::V_SWMMAC_I32_16X16X32_IU4;
                (if is_narrow { 2 } else { (2 * self.target.mask_dwords()) >> u8::from(is_deep) }) - 1
            }
            _ if info.unit == Unit::Matrix => 0b100,
            _ if self.format == Format::Vop3p => self.source_bits(|_, _| true),
            _ => {
                let is_half = |index: usize| self.encoding.srcs[index].contains(Accepts::HALF);
                let halves = self.source_bits(|index, ty| (ty.total_bits() == 16 || is_half(index)) && !is_tied(index));
                halves | result_bit(info.defs[0].is_some_and(|ty| ty.total_bits() == 16))
            }
        }
    }

    fn memory(&self) -> Result {
        let (inst, op) = (self.inst, self.inst.op);
        let Modifiers { imm, flags, .. } = inst.mods;
        self.has_no_vector_modifiers()?;
        require(self.memory_flags().contains(flags), Fault::Modifier("flag"))?;

        let has_offset = op.is(Traits::LOAD | Traits::STORE | Traits::ATOMIC) || op.info().srcs[0].is_some();
        let range = match op.is(Traits::TWO_OFFSETS) {
            _ if !has_offset => 0..=0,
            true => 0..=u16::MAX.into(),
            false => self.target.offset_range(op, self.is_strict && inst.srcs[2] != Operand::None),
        };
        require(range.contains(&imm), Fault::Immediate(imm))?;

        if self.encoding.defs[0].contains(Accepts::OFF) {
            let returns = if op.is(Traits::ATOMIC) { flags.contains(Flags::GLC) } else { !flags.contains(Flags::LDS) };
            require(returns == (inst.defs[0] != Operand::None), Fault::Returning)?;
        }
        match op.unit() {
            Unit::ScalarMemory => {
                let is_named = |reg: Reg| reg.index >= Reg::M0_INDEX;
                require(!inst.def_regs().any(is_named), Fault::Kind(Position::Def(0)))?;
                require(!inst.srcs[2].reg().is_some_and(is_named), Fault::Kind(Position::Src(2)))
            }
            Unit::Buffer if inst.srcs[0] == Operand::None => {
                let dwords = self.target.src_dwords(inst, 0);
                require(dwords == 0, Fault::Width(Position::Src(0), dwords))
            }
            Unit::Scratch if !self.has_scratch_form() => Err(Fault::NoSuchForm),
            Unit::Lds => same_file([inst.defs[0], inst.srcs[1], inst.srcs[2]]),
            _ => same_file([inst.defs[0], inst.srcs[1]]),
        }
    }

    /// Before scratch was architected, an access could not have both a vector and a scalar address.
    fn has_scratch_form(&self) -> bool {
        match [0, 2].map(|index| self.inst.srcs[index] != Operand::None) {
            [true, true] => self.target.has(Feature::ARCHITECTED_SCRATCH),
            [false, false] => !self.target.has(Feature::SCRATCH_NEEDS_ADDRESS),
            _ => true,
        }
    }

    /// The flags that this memory instruction may have.
    fn memory_flags(&self) -> Flags {
        let op = self.inst.op;
        if self.inst.mods.flags.is_empty() {
            return Flags::empty();
        }
        let mut flags = flags_in(self.target, op, self.format);
        if self.inst.mods.flags.contains(Flags::LDS) {
            flags -= Flags::TFE;
        } else if op.is(Traits::ATOMIC) && op.unit() == Unit::Buffer && self.target.processor.family == Family::Rdna2 {
            flags -= Flags::DLC;
        }
        match op {
            _ if self.target.has(Feature::TEMPORAL_HINTS) && temporal_hint(op, self.inst.mods.flags).is_none() => {
                Flags::empty()
            }
            Op::BUFFER_INV | Op::BUFFER_WBL2 if self.target.has(Feature::SCOPE_BITS) => Flags::GLC | Flags::SC1,
            Op::GLOBAL_INV | Op::GLOBAL_WB | Op::GLOBAL_WBINV => Flags::SYSTEM_SCOPE,
            _ if !op.is(Traits::LOAD | Traits::STORE | Traits::ATOMIC) => Flags::empty(),
            Op::BUFFER_LOAD_U8 | Op::BUFFER_LOAD_I8 | Op::BUFFER_LOAD_U16 | Op::BUFFER_LOAD_I16 => flags,
            Op::BUFFER_LOAD_B32 | Op::BUFFER_LOAD_FORMAT_X => flags,
            _ if op.is(Traits::LOAD) && op.unit() != Unit::Buffer && self.encoding.defs[0].contains(Accepts::OFF) => {
                flags
            }
            Op::BUFFER_LOAD_B96 | Op::BUFFER_LOAD_B128 if self.target.supports(Op::GLOBAL_LOAD_LDS_B128) => flags,
            _ if op.is(Traits::LOAD) && op.info().tied.is_none() => flags - Flags::LDS,
            _ => flags - Flags::LDS - Flags::TFE,
        }
    }
}

fn same_file<const N: usize>(operands: [Operand; N]) -> Result {
    let uses = |file| operands.iter().any(|operand| operand.reg().is_some_and(|reg| reg.file == file));
    require(!(uses(File::Vgpr) && uses(File::Agpr)), Fault::MixedFiles)
}
