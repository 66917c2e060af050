//! Instructions to bytes and back.
//!
//! Both directions go through [`Fields`](layout::Fields), an instruction as a row of plain numbers. `layout` says where
//! each number stands in the code words, and this module which number holds each operand.

mod decode;
mod encode;
mod layout;

pub use decode::{DecodeError, decode};
pub use encode::{encode, encode_dual, encoded_size};
pub(crate) use layout::flags_in;

use crate::{Accepts, Encoding, Feature, Format, Op, Options, Reg, Special, Target, Traits};
use layout::Field;

// An operand's code has ten bits, of which each format keeps those that it needs.
const VECTOR: u32 = 1 << 8;
const ACCUMULATOR: u32 = 1 << 9;
/// Set in the VGPR number of a short true16 operand that names the high half.
const HIGH_HALF: u32 = 1 << 7;

const DPP8: u32 = 233;
const DPP8_FETCH_INACTIVE: u32 = 234;
const SDWA: u32 = 249;
const DPP16: u32 = 250;
const LITERAL: u32 = 255;
/// In place of a scalar address. Where `null` says that there is only a vector one, this says that there is neither.
const NO_ADDRESS: u32 = 0x7f;

const SPECIALS: [(Special, u32); 9] = [
    (Special::SharedBase, 235),
    (Special::SharedLimit, 236),
    (Special::PrivateBase, 237),
    (Special::PrivateLimit, 238),
    (Special::PopsExitingWaveId, 239),
    (Special::Vccz, 251),
    (Special::Execz, 252),
    (Special::Scc, 253),
    (Special::LdsDirect, 254),
];

/// Each product that has a scaled form, with that form.
const SCALED_PRODUCTS: [(Op, Op); 2] = [
    (Op::V_MFMA_F32_16X16X128_F8F6F4, Op::V_MFMA_SCALE_F32_16X16X128_F8F6F4),
    (Op::V_MFMA_F32_32X32X64_F8F6F4, Op::V_MFMA_SCALE_F32_32X32X64_F8F6F4),
];
/// The `abid` that makes a product heed the scales before it.
const USES_SCALES: u32 = 1;

/// The fields that hold a truth table, each with the first of its bits.
const TRUTH_TABLE: [(Field, u32); 3] = [(Field::Neg, 0), (Field::Abs, 3), (Field::Omod, 6)];

/// The bit of `op_sel` that belongs to the result.
pub const RESULT_BIT: usize = 3;

/// Where an operand is in the code.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Place {
    Field(Field),
    /// Nowhere: it is VCC.
    Vcc,
    /// Only in the dword after the instruction.
    Literal,
    /// In the first result's field.
    Tied,
}

const fn implies_vcc(format: Format) -> bool {
    format.is_short_vector() || matches!(format, Format::Dualx | Format::Dualy)
}

#[inline]
fn def_place(op: Op, format: Format, index: usize) -> Place {
    match (index, op.info().defs[index].is_some_and(|ty| ty.is_mask())) {
        (_, true) if implies_vcc(format) => Place::Vcc,
        (0, _) => Place::Field(Field::Dst),
        (_, true) => Place::Field(Field::CarryOut),
        // The second result of a swap.
        (_, false) => Place::Field(Field::Src0),
    }
}

#[inline]
fn src_place(op: Op, encoding: &Encoding, format: Format, index: usize) -> Place {
    let info = op.info();
    if info.tied == Some(index as u8) {
        Place::Tied
    } else if encoding.srcs[index] == Accepts::LITERAL {
        Place::Literal
    } else if info.srcs[index].is_some_and(|ty| ty.is_mask()) && (implies_vcc(format) || index == 3) {
        Place::Vcc
    } else if index == 2 && (implies_vcc(format) || format == Format::Sop2) {
        Place::Field(Field::Src1)
    } else {
        Place::Field([Field::Src0, Field::Src1, Field::Src2, Field::Src3, Field::Src4][index])
    }
}

/// Turns a scalar register's number into its code, and back.
#[inline]
fn scalar_code(target: &Target, number: u8) -> u8 {
    let is_exchanged = matches!(number, Reg::M0_INDEX | Reg::NULL_INDEX) && target.has(Feature::NULL_BEFORE_M0);
    number ^ u8::from(is_exchanged)
}

/// The code of a scalar address or offset that is left out.
fn off_code(target: &Target) -> u32 {
    if target.has(Feature::NULL_REGISTER) { scalar_code(target, Reg::NULL_INDEX).into() } else { NO_ADDRESS }
}

/// The bits of a VOP3P instruction's `op_sel_hi` that belong to a source. The others are ones in the code.
pub(crate) fn op_sel_hi_bits(op: Op, encoding: &Encoding) -> u8 {
    if op.is(Traits::SCALED) {
        return 0b11;
    }
    let has_field = op.is(Traits::PACKED) || encoding.options.contains(Options::OP_SEL);
    if has_field { (1 << op.info().srcs[..3].iter().flatten().count()) - 1 } else { 0 }
}

/// Whether an opcode's SDWA form can select a part of the result.
pub fn has_sdwa_result(op: Op) -> bool {
    !op.is(Traits::COMPARE)
        && !matches!(op, Op::V_CVT_F32_FP8 | Op::V_CVT_F32_BF8 | Op::V_CVT_PK_F32_FP8 | Op::V_CVT_PK_F32_BF8)
}

/// The bit of VOP3's `op_sel` that belongs to a tied true16 source. Text repeats the result's there; code ignores it.
#[inline]
pub(crate) fn tied_half_bit(op: Op, encoding: &Encoding) -> u8 {
    u8::from(op.info().tied == Some(2) && encoding.srcs[2].contains(Accepts::HALF)) << 2
}
