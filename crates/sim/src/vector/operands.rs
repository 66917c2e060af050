//! Turns an instruction, with its operand types and modifiers, into operations.

use wavelift_isa::{
    Element, Extension, Feature, File, Flags, Inst, Op::*, Operand, Options, Select, Traits, Type, Unit, Unused,
};

use super::function::Function;
use super::operation::{Destination, Floating, Operation, Origin, Source};
use super::{convert, dot, float, integer};
use crate::Cause;
use crate::memory::garbage;
use crate::number::{Format, relations};
use crate::program::{Machine, spoils_high_addend};
use crate::wave::{Mode, Scalar};

/// The bit of `op_sel` that selects the half of the result.
const RESULT_BIT: usize = 3;

fn bit(bits: u8, index: usize) -> bool {
    bits >> index & 1 == 1
}

/// The first bit and the width of a part of a register.
fn extent(select: Select) -> (u32, u32) {
    match select {
        Select::Dword => (0, 32),
        Select::Word0 => (0, 16),
        Select::Word1 => (16, 16),
        byte => (8 * byte as u32, 8),
    }
}

fn word(high: bool) -> Select {
    if high { Select::Word1 } else { Select::Word0 }
}

fn low_bits(count: u32) -> u32 {
    u32::MAX >> (32 - count)
}

fn element(ty: Type) -> Type {
    Type { lanes: 1, ..ty }
}

pub fn operations(machine: &Machine, inst: &Inst) -> Result<Vec<Operation>, Cause> {
    let name = inst.op.name();
    let is_class = inst.op.is(Traits::COMPARE) && name.contains("_class_");
    let builder = Builder { machine, inst, is_class, is_dot: name.starts_with("v_dot") };
    match inst.op {
        V_SWAP_B32 | V_SWAP_B16 | V_SWAPREL_B32 => builder.swap(),
        V_MQSAD_U32_U8 => builder.quad_differences(),
        _ if name.starts_with("v_pk_") => Ok(vec![builder.packed_half(false)?, builder.packed_half(true)?]),
        _ => Ok(vec![builder.single()?]),
    }
}

struct Builder<'a> {
    machine: &'a Machine,
    inst: &'a Inst,
    is_class: bool,
    is_dot: bool,
}

impl Builder<'_> {
    fn function(&self) -> Result<Function, Cause> {
        let (op, clamp) = (self.inst.op, self.inst.mods.flags.contains(Flags::CLAMP));
        let function = integer::saturating(op).filter(|_| clamp).or_else(|| integer::function(op));
        let function = function.or_else(|| float::function(op)).or_else(|| convert::function(op));
        function.or_else(|| dot::function(op)).ok_or(Cause::UNKNOWN)
    }

    fn operation(&self, sources: Vec<Source>, destination: Option<Destination>) -> Result<Operation, Cause> {
        let (inst, info) = (self.inst, self.inst.op.info());
        let mask = inst
            .defs
            .iter()
            .zip(info.defs)
            .find(|(_, ty)| ty.is_some_and(Type::is_mask))
            .and_then(|(def, _)| def.reg());
        let (function, directed) = (self.function()?, float::directed(inst.op));
        Ok(Operation { sources, function, directed, destination, mask, writes_exec: inst.op.is(Traits::WRITES_EXEC) })
    }

    /// CDNA's float dot products flush all denormals, and only they heed `clamp`.
    fn is_cdna_dot(&self) -> bool {
        self.is_dot && self.machine.target.has(Feature::AGPRS)
    }

    /// How the instruction treats an operand of type `ty` as a number; `None` if it takes the bits as they are.
    fn floating(&self, ty: Type, is_result: bool) -> Option<Floating> {
        const NEVER: Option<u32> = Some(0);
        let op = self.inst.op;
        let format = [Format::F16, Format::F32, Format::F64][usize::from(ty.bits / 32)];
        let keep_denormals = match op {
            _ if op.unit() == Unit::Transcendental && ty.bits == 32 && !matches!(op, V_SIN_F32 | V_COS_F32) => NEVER,
            _ if self.is_cdna_dot() => NEVER,
            V_MAD_F16 | V_MAD_LEGACY_F16 | V_MAC_F16 | V_MADAK_F16 | V_MADMK_F16 => NEVER,
            V_MAD_F32 | V_MAD_LEGACY_F32 | V_MAC_F32 | V_MADAK_F32 | V_MADMK_F32 => NEVER,
            V_DOT2_F16_F16 => None,
            V_DIV_FMAS_F32 | V_DIV_FMAS_F64 if !is_result => None,
            _ => Some(Mode::keep_denormal_inputs(format) << u8::from(is_result)),
        };
        (ty.element == Element::Float && ty.lanes == 1 && !self.is_class).then_some(Floating { format, keep_denormals })
    }

    /// Where dword `dword` onwards of source `index` comes from, if a constant there is of type `ty`.
    fn origin(&self, index: usize, ty: Type, dword: u8) -> Result<Origin, Cause> {
        let is_moved = index == 0 && matches!(self.inst.mods.extension, Extension::Dpp { .. } | Extension::Dpp8 { .. });
        Ok(match self.inst.srcs[index] {
            operand if ty.is_mask() => Origin::Mask(self.machine.scalar(operand, ty)?),
            _ if is_moved => Origin::Moved,
            Operand::Reg(register) if register.file != File::Sgpr => {
                Origin::Row(self.machine.row_of(register) + usize::from(dword))
            }
            operand => Origin::Scalar(match (self.machine.scalar(operand, ty)?, dword) {
                (scalar, 0) => scalar,
                (Scalar::Pair(index), _) => Scalar::Register(index + 1),
                // Only a negative integer reaches into the second dword.
                _ if operand.value(Type::I64).is_some_and(|value| matches!(value as i64, -16..0)) => {
                    Scalar::Constant(u64::MAX)
                }
                _ => Scalar::Constant(0),
            }),
        })
    }

    /// A source that takes `select` of `origin` as a `ty`.
    fn source(&self, origin: Origin, ty: Type, select: Select, extend: bool, [neg, abs]: [bool; 2]) -> Source {
        if ty.is_mask() {
            return Source::plain(origin);
        }
        let ((first, selected), bits) = (extent(select), ty.total_bits().min(32));
        let width = selected.min(bits);
        let filled = match () {
            _ if selected < bits && !extend => selected,
            _ if ty.element == Element::Signed => 32,
            _ => bits,
        };
        let sign = 1 << (bits - 1);
        Source {
            origin,
            is_wide: ty.dwords() > 1,
            left: 32 - first - width,
            right: 32 - width,
            and: low_bits(filled) & if abs { !sign } else { u32::MAX },
            xor: if neg { sign } else { 0 },
            floating: self.floating(ty, false),
        }
    }

    fn plain_source(&self, index: usize, ty: Type) -> Result<Source, Cause> {
        let (op, mods) = (self.inst.op, &self.inst.mods);
        let is_tied = op.info().tied == Some(index as u8);
        let high = bit(mods.op_sel, if is_tied { RESULT_BIT } else { index });
        let is_mix = matches!(op, V_FMA_MIX_F32 | V_FMA_MIXLO_F16 | V_FMA_MIXHI_F16);
        let ty = if is_mix && bit(mods.op_sel_hi, index) { Type::F16 } else { ty };
        let is_narrow = ty.total_bits() == 16
            || matches!((op, index), (V_ALIGNBIT_B32 | V_ALIGNBYTE_B32, 2) | (V_CVT_PK_F32_FP8 | V_CVT_PK_F32_BF8, 0));
        let (select, extend) = match mods.extension {
            Extension::Sdwa { srcs, sign_extend, .. } if index < 2 => (srcs[index], bit(sign_extend, index)),
            // The bits of `byte_sel` are in reverse order.
            _ if matches!(op, V_CVT_F32_FP8 | V_CVT_F32_BF8) => {
                (Select::ALL[usize::from(mods.op_sel.reverse_bits() >> 6)], false)
            }
            _ => (if is_narrow && high { Select::Word1 } else { Select::Dword }, false),
        };
        // A dot product's function applies the modifiers of its packed factors itself.
        let has_signs = !(op.is(Traits::PACKED) && index < 2);
        let signs = [bit(mods.neg, index), bit(mods.abs, index) && !op.is(Traits::PACKED)].map(|set| set && has_signs);
        let mut origin = self.origin(index, ty, 0)?;
        if let (Origin::Scalar(Scalar::Constant(bits)), Operand::Inline(_)) = (&mut origin, self.inst.srcs[index]) {
            // These dot products have no `op_sel` for their factors, so the hardware repeats an inline constant.
            if ty.is_packed() && matches!(op, V_DOT2ACC_F32_F16 | V_DOT2C_F32_BF16 | V_DOT2_F16_F16 | V_DOT2_BF16_BF16)
            {
                *bits = (*bits & 0xFFFF) * 0x1_0001;
            }
        }
        Ok(self.source(origin, ty, select, extend, signs))
    }

    /// A last source that tells the function what no operand does.
    fn extra_source(&self) -> Result<Option<Origin>, Cause> {
        let op = self.inst.op;
        let constant = |value: u32| Some(Origin::Scalar(Scalar::Constant(value.into())));
        Ok(match op {
            V_MBCNT_LO_U32_B32 => Some(Origin::LanesBelow(0)),
            V_MBCNT_HI_U32_B32 => Some(Origin::LanesBelow(1)),
            V_CVT_F32_FP8 | V_CVT_F32_BF8 | V_CVT_PK_F32_FP8 | V_CVT_PK_F32_BF8 | V_CVT_PK_FP8_F32
            | V_CVT_PK_BF8_F32 | V_CVT_SR_FP8_F32 | V_CVT_SR_BF8_F32 => {
                constant(self.machine.target.has(Feature::OCP_FP8).into())
            }
            _ if op.is(Traits::TRUTH_TABLE) => constant(self.inst.mods.imm as u32),
            V_CVT_PKACCUM_U8_F32 => Some(Origin::Row(self.machine.row(self.inst.defs[0])?)),
            _ if op.is(Traits::COMPARE) && !self.is_class => constant(relations(op.name()).ok_or(Cause::UNKNOWN)?),
            _ if self.is_dot => constant(dot::control(op, &self.inst.mods, self.is_cdna_dot())),
            _ => None,
        })
    }

    /// A destination that puts a `ty` in `select` of a register.
    fn destination(&self, operand: Operand, ty: Type, select: Select, unused: Unused) -> Result<Destination, Cause> {
        let ((first, selected), mods) = (extent(select), &self.inst.mods);
        let width = selected.min(ty.total_bits());
        let field = if unused == Unused::SignExtend && selected < 32 { u32::MAX } else { low_bits(width) };
        Ok(Destination {
            row: self.machine.row(operand)?,
            is_wide: ty.dwords() > 1,
            left: 32 - width,
            right: 32 - width - first,
            field: field << first,
            keep: if unused == Unused::Preserve { !(low_bits(selected) << first) } else { 0 },
            floating: self.floating(ty, true),
            omod: mods.omod,
            clamp: mods.flags.contains(Flags::CLAMP) && (!self.is_dot || self.is_cdna_dot()),
        })
    }

    /// Whether a 16-bit result in the low half leaves the high half alone. Before RDNA, the opcodes that came with
    /// `op_sel` do, and the older ones clear it.
    fn keeps_high_half(&self) -> bool {
        let (target, op) = (&self.machine.target, self.inst.op);
        let has_op_sel = target.encoding(op).is_some_and(|encoding| encoding.options.contains(Options::OP_SEL));
        target.has(Feature::WAVE32) || has_op_sel && !op.name().contains("_legacy_")
    }

    fn plain_destination(&self, ty: Type) -> Result<Destination, Cause> {
        let (inst, high) = (self.inst, bit(self.inst.mods.op_sel, RESULT_BIT));
        let bytes = [Select::Byte0, Select::Byte1, Select::Byte2, Select::Byte3];
        let (select, unused) = match (inst.op, inst.mods.extension) {
            (_, Extension::Sdwa { dst, unused, .. }) => (dst, unused),
            (V_FMA_MIXLO_F16 | V_FMA_MIXHI_F16, _) => (word(inst.op == V_FMA_MIXHI_F16), Unused::Preserve),
            (V_CVT_PK_FP8_F32 | V_CVT_PK_BF8_F32, _) => (word(high), Unused::Preserve),
            (V_CVT_SR_FP8_F32 | V_CVT_SR_BF8_F32, _) => {
                (bytes[usize::from(inst.mods.op_sel >> 2 & 3)], Unused::Preserve)
            }
            _ if ty.total_bits() == 16 && (high || self.keeps_high_half()) => (word(high), Unused::Preserve),
            _ => (Select::Dword, Unused::Pad),
        };
        self.destination(inst.defs[0], ty, select, unused)
    }

    fn single(&self) -> Result<Operation, Cause> {
        let (inst, info) = (self.inst, self.inst.op.info());
        let mut sources = Vec::with_capacity(4);
        for (index, &ty) in info.srcs.iter().flatten().enumerate() {
            if !(inst.op.is(Traits::MERGES) && info.tied == Some(index as u8)) {
                sources.push(self.plain_source(index, ty)?);
            }
        }
        if spoils_high_addend(inst) && self.machine.target.is_early_clobber(inst.op) {
            sources[2].xor = garbage(0);
        }
        sources.extend(self.extra_source()?.map(Source::plain));
        let destination = info.defs[0].filter(|ty| !ty.is_mask()).map(|ty| self.plain_destination(ty)).transpose()?;
        self.operation(sources, destination)
    }

    /// The operation that gives the low or the high element of a packed result.
    fn packed_half(&self, high: bool) -> Result<Operation, Cause> {
        let (inst, info, mods) = (self.inst, self.inst.op.info(), &self.inst.mods);
        let selects = match (inst.op, high) {
            (V_PK_FMAC_F16, true) => u8::MAX,
            (V_PK_MOV_B32, _) | (_, false) => mods.op_sel,
            (_, true) => mods.op_sel_hi,
        };
        let mut sources = Vec::with_capacity(3);
        for (index, &ty) in info.srcs.iter().flatten().enumerate().skip(usize::from(high && inst.op == V_PK_MOV_B32)) {
            let (second, signs) = (bit(selects, index), [bit(if high { mods.abs } else { mods.neg }, index), false]);
            let (select, dword) = if ty.bits == 16 { (word(second), 0) } else { (Select::Dword, second.into()) };
            sources.push(self.source(self.origin(index, ty, dword)?, element(ty), select, false, signs));
        }
        let ty = element(info.defs[0].ok_or(Cause::UNKNOWN)?);
        let select = if ty.bits == 16 { word(high) } else { Select::Dword };
        let mut destination = self.destination(inst.defs[0], ty, select, Unused::Preserve)?;
        destination.row += usize::from(high && ty.bits == 32);
        self.operation(sources, Some(destination))
    }

    fn swap(&self) -> Result<Vec<Operation>, Cause> {
        let (inst, ty) = (self.inst, self.inst.op.info().defs[0].ok_or(Cause::UNKNOWN)?);
        let place =
            |operand, index| (operand, if ty.bits == 16 { word(bit(inst.mods.op_sel, index)) } else { Select::Dword });
        let (first, second) = (place(inst.defs[0], RESULT_BIT), place(inst.srcs[0], 0));
        let copy = |(to, to_part), (from, from_part)| {
            let source = self.source(Origin::Row(self.machine.row(from)?), ty, from_part, false, [false; 2]);
            self.operation(vec![source], Some(self.destination(to, ty, to_part, Unused::Preserve)?))
        };
        Ok(vec![copy(first, second)?, copy(second, first)?])
    }

    /// `v_mqsad_u32_u8`, two of whose four sums fit an operation. Its last source says which two.
    fn quad_differences(&self) -> Result<Vec<Operation>, Cause> {
        let pair = |dword: u8| {
            let sums = self.source(self.origin(2, Type::U64, dword)?, Type::U64, Select::Dword, false, [false; 2]);
            let first = Source::plain(Origin::Scalar(Scalar::Constant(dword.into())));
            let mut destination = self.plain_destination(Type::U64)?;
            destination.row += usize::from(dword);
            self.operation(
                vec![self.plain_source(0, Type::U64)?, self.plain_source(1, Type::U32)?, sums, first],
                Some(destination),
            )
        };
        Ok(vec![pair(0)?, pair(2)?])
    }
}
