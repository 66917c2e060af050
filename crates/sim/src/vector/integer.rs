//! What the integer and bitwise instructions do in a lane. 16-bit sources arrive extended to 32 bits.

use multiversion::multiversion;
use wavelift_isa::{Op, Op::*, Traits, Type};

use super::function::Function;
use crate::number::{EQUAL, GREATER, LESS, UNORDERED, leading_sign_bits, position};

/// The one relation that holds between two numbers.
#[inline(always)]
pub fn relation<T: PartialOrd>(a: T, b: T) -> u32 {
    let ordered = u32::from(a < b) * LESS + u32::from(a == b) * EQUAL + u32::from(a > b) * GREATER;
    if ordered == 0 { UNORDERED } else { ordered }
}

#[inline(always)]
fn unsigned24(value: u32) -> u32 {
    value & 0xFF_FFFF
}

#[inline(always)]
fn signed24(value: i32) -> i32 {
    value << 8 >> 8
}

#[inline(always)]
fn align(high: u32, low: u32, shift: u32) -> u32 {
    low >> shift | high << 1 << (31 - shift)
}

#[inline(always)]
fn add_with_carry(a: u32, b: u32, carry: u32) -> (u32, bool) {
    let (partial, sum) = (a.wrapping_add(b), a.wrapping_add(b).wrapping_add(carry));
    (sum, (partial < a) | (sum < partial))
}

#[inline(always)]
fn subtract_with_borrow(a: u32, b: u32, borrow: u32) -> (u32, bool) {
    (a.wrapping_sub(b).wrapping_sub(borrow), (a < b) | (a.wrapping_sub(b) < borrow))
}

#[inline(always)]
fn signed_field(value: i32, shift: u32, width: u32) -> i32 {
    if width == 0 { 0 } else { (value >> shift).wrapping_shl(32 - width).wrapping_shr(32 - width) }
}

/// One byte of `v_perm_b32`: from the eight of its sources, the sign of one of their four words, zero or all ones.
#[inline(always)]
fn permuted_byte(high: u32, low: u32, selector: u32) -> u32 {
    let byte = (if selector & 4 == 0 { low } else { high }) >> (8 * (selector & 3)) & 0xFF;
    let sign = ((if selector & 2 == 0 { low } else { high }) >> (15 + 16 * (selector & 1)) & 1) * 0xFF;
    if selector < 8 {
        byte
    } else if selector < 12 {
        sign
    } else {
        u32::from(selector > 12) * 0xFF
    }
}

/// The sum of the bytes' absolute differences. If `masked`, a zero in `b` leaves its byte out.
fn byte_differences(a: u32, b: u32, masked: bool) -> u32 {
    let pairs = a.to_le_bytes().into_iter().zip(b.to_le_bytes());
    pairs.filter(|&(_, b)| !masked || b != 0).map(|(a, b)| u32::from(a.abs_diff(b))).sum()
}

/// Adds to each `bits`-wide field of `sums` the differences between `b` and the next four bytes of `a`.
fn sliding_differences(a: u64, b: u32, sums: u64, bits: u64, masked: bool) -> u64 {
    let sum = |index: u64| {
        (sums >> (bits * index)).wrapping_add(byte_differences((a >> (8 * index)) as u32, b, masked).into())
    };
    (0..64 / bits).map(|index| (sum(index) & u64::MAX >> (64 - bits)) << (bits * index)).sum()
}

fn word_differences(a: u32, b: u32) -> u32 {
    (a & 0xFFFF).abs_diff(b & 0xFFFF) + (a >> 16).abs_diff(b >> 16)
}

/// For each position, the bit of `table` that the three sources' bits there number.
#[inline(always)]
fn look_up([a, b, c]: [u32; 3], table: u32) -> u32 {
    let literal = |value: u32, wanted: u32| value ^ (wanted & 1).wrapping_sub(1);
    let term =
        |row: u32| literal(a, row >> 2) & literal(b, row >> 1) & literal(c, row) & literal(u32::MAX, table >> row);
    (0..8).fold(0, |result, row| result | term(row))
}

#[multiversion(targets("x86_64+avx2+fma"))]
pub fn function(op: Op) -> Option<Function> {
    Some(match op {
        V_MOV_B32 | V_MOV_B16 | V_PK_MOV_B32 | V_ACCVGPR_MOV_B32 | V_ACCVGPR_READ_B32 | V_ACCVGPR_WRITE_B32
        | V_MOVRELS_B32 | V_MOVRELD_B32 | V_MOVRELSD_B32 | V_MOVRELSD_2_B32 | V_SWAP_B32 | V_SWAP_B16
        | V_SWAPREL_B32 | V_CVT_I32_I16 | V_CVT_U32_U16 => lanes!(|a: u32| a),
        V_MOV_B64 => lanes!(|a: u64| a),
        V_CNDMASK_B32 | V_CNDMASK_B16 => lanes!(|a: u32, b: u32, mask: bool| if mask { b } else { a }),

        V_ADD_NC_U32 | V_ADD_NC_I32 | V_ADD_NC_U16 | V_ADD_NC_I16 | V_PK_ADD_U16 | V_PK_ADD_I16 => {
            lanes!(|a: u32, b: u32| a.wrapping_add(b))
        }
        V_SUB_NC_U32 | V_SUB_NC_I32 | V_SUB_NC_U16 | V_SUB_NC_I16 | V_PK_SUB_U16 | V_PK_SUB_I16 => {
            lanes!(|a: u32, b: u32| a.wrapping_sub(b))
        }
        V_SUBREV_NC_U32 | V_SUBREV_NC_U16 => lanes!(|a: u32, b: u32| b.wrapping_sub(a)),
        V_ADD_CO_U32 => lanes!(|a: u32, b: u32| add_with_carry(a, b, 0)),
        V_SUB_CO_U32 => lanes!(|a: u32, b: u32| subtract_with_borrow(a, b, 0)),
        V_SUBREV_CO_U32 => lanes!(|a: u32, b: u32| subtract_with_borrow(b, a, 0)),
        V_ADD_CO_CI_U32 => lanes!(|a: u32, b: u32, c: u32| add_with_carry(a, b, c)),
        V_SUB_CO_CI_U32 => lanes!(|a: u32, b: u32, c: u32| subtract_with_borrow(a, b, c)),
        V_SUBREV_CO_CI_U32 => lanes!(|a: u32, b: u32, c: u32| subtract_with_borrow(b, a, c)),
        V_ADD3_U32 => lanes!(|a: u32, b: u32, c: u32| a.wrapping_add(b).wrapping_add(c)),
        V_XAD_U32 => lanes!(|a: u32, b: u32, c: u32| (a ^ b).wrapping_add(c)),
        V_ADD_LSHL_U32 => lanes!(|a: u32, b: u32, c: u32| a.wrapping_add(b).wrapping_shl(c)),
        V_LSHL_ADD_U32 => lanes!(|a: u32, b: u32, c: u32| a.wrapping_shl(b).wrapping_add(c)),
        // A shift of more than four counts as none.
        V_LSHL_ADD_U64 => lanes!(|a: u64, b: u32, c: u64| (a << if b % 8 > 4 { 0 } else { b % 8 }).wrapping_add(c)),

        V_MUL_LO_U32 | V_MUL_LO_U16 | V_PK_MUL_LO_U16 => lanes!(|a: u32, b: u32| a.wrapping_mul(b)),
        V_MUL_HI_U32 => lanes!(|a: u32, b: u32| ((u64::from(a) * u64::from(b)) >> 32) as u32),
        V_MUL_HI_I32 => lanes!(|a: i32, b: i32| ((i64::from(a) * i64::from(b)) >> 32) as i32),
        V_MUL_U32_U24 => lanes!(|a: u32, b: u32| unsigned24(a).wrapping_mul(unsigned24(b))),
        V_MUL_I32_I24 => lanes!(|a: i32, b: i32| signed24(a).wrapping_mul(signed24(b))),
        V_MUL_HI_U32_U24 => each!(|a: u32, b: u32| (u64::from(unsigned24(a)) * u64::from(unsigned24(b))) >> 32),
        V_MUL_HI_I32_I24 => each!(|a: i32, b: i32| (i64::from(signed24(a)) * i64::from(signed24(b))) >> 32),
        V_MAD_U16 | V_MAD_I16 | V_MAD_LEGACY_U16 | V_MAD_LEGACY_I16 | V_PK_MAD_U16 | V_PK_MAD_I16 | V_MAD_U32_U16
        | V_MAD_I32_I16 => lanes!(|a: u32, b: u32, c: u32| a.wrapping_mul(b).wrapping_add(c)),
        V_MAD_U32_U24 => lanes!(|a: u32, b: u32, c: u32| unsigned24(a).wrapping_mul(unsigned24(b)).wrapping_add(c)),
        V_MAD_I32_I24 => lanes!(|a: i32, b: i32, c: i32| signed24(a).wrapping_mul(signed24(b)).wrapping_add(c)),
        V_MAD_U64_U32 => lanes!(|a: u32, b: u32, c: u64| {
            let sum = (u64::from(a) * u64::from(b)).wrapping_add(c);
            (sum, sum < c)
        }),
        // The flag is the 65th bit of the signed sum.
        V_MAD_I64_I32 => lanes!(|a: i32, b: i32, c: i64| {
            let product = i64::from(a) * i64::from(b);
            let sum = product.wrapping_add(c);
            (sum, (product & c | (product ^ c) & sum) < 0)
        }),

        V_AND_B32 | V_AND_B16 => lanes!(|a: u32, b: u32| a & b),
        V_OR_B32 | V_OR_B16 => lanes!(|a: u32, b: u32| a | b),
        V_XOR_B32 | V_XOR_B16 => lanes!(|a: u32, b: u32| a ^ b),
        V_XNOR_B32 => lanes!(|a: u32, b: u32| !(a ^ b)),
        V_NOT_B32 | V_NOT_B16 => lanes!(|a: u32| !a),
        V_OR3_B32 => lanes!(|a: u32, b: u32, c: u32| a | b | c),
        V_XOR3_B32 => lanes!(|a: u32, b: u32, c: u32| a ^ b ^ c),
        V_BITOP3_B32 | V_BITOP3_B16 => lanes!(|a: u32, b: u32, c: u32, table: u32| look_up([a, b, c], table)),
        V_PRNG_B32 => lanes!(|a: u32| a << 1 ^ ((a >> 31) * 197)),
        V_AND_OR_B32 => lanes!(|a: u32, b: u32, c: u32| a & b | c),
        V_LSHL_OR_B32 => lanes!(|a: u32, b: u32, c: u32| a.wrapping_shl(b) | c),
        V_LSHLREV_B32 => lanes!(|a: u32, b: u32| b.wrapping_shl(a)),
        V_LSHRREV_B32 => lanes!(|a: u32, b: u32| b.wrapping_shr(a)),
        V_ASHRREV_I32 => lanes!(|a: u32, b: i32| b.wrapping_shr(a)),
        V_LSHLREV_B16 | V_PK_LSHLREV_B16 => lanes!(|a: u32, b: u32| b << (a % 16)),
        V_LSHRREV_B16 | V_PK_LSHRREV_B16 | V_ASHRREV_I16 | V_PK_ASHRREV_I16 => lanes!(|a: u32, b: i32| b >> (a % 16)),
        V_LSHLREV_B64 => lanes!(|a: u32, b: u64| b.wrapping_shl(a)),
        V_LSHRREV_B64 => lanes!(|a: u32, b: u64| b.wrapping_shr(a)),
        V_ASHRREV_I64 => lanes!(|a: u32, b: i64| b.wrapping_shr(a)),
        V_ALIGNBIT_B32 => lanes!(|a: u32, b: u32, c: u32| align(a, b, c % 32)),
        V_ALIGNBYTE_B32 => each!(|a: u32, b: u32, c: u32| align(a, b, c % 4 * 8)),
        V_BFE_U32 => lanes!(|a: u32, b: u32, c: u32| a.wrapping_shr(b) & (1u32.wrapping_shl(c) - 1)),
        V_BFE_I32 => lanes!(|a: i32, b: u32, c: u32| signed_field(a, b % 32, c % 32)),
        V_BFI_B32 => lanes!(|a: u32, b: u32, c: u32| a & b | !a & c),
        V_BFM_B32 => each!(|a: u32, b: u32| (1u32.wrapping_shl(a) - 1).wrapping_shl(b)),
        V_BFREV_B32 => lanes!(|a: u32| a.reverse_bits()),
        V_PERM_B32 => lanes!(|a: u32, b: u32, c: u32| {
            permuted_byte(a, b, c & 0xFF)
                | permuted_byte(a, b, c >> 8 & 0xFF) << 8
                | permuted_byte(a, b, c >> 16 & 0xFF) << 16
                | permuted_byte(a, b, c >> 24) << 24
        }),
        V_BCNT_U32_B32 => lanes!(|a: u32, b: u32| a.count_ones().wrapping_add(b)),
        V_MBCNT_LO_U32_B32 | V_MBCNT_HI_U32_B32 => {
            lanes!(|a: u32, b: u32, below: u32| (a & below).count_ones().wrapping_add(b))
        }
        V_CLZ_I32_U32 => each!(|a: u32| position(a.leading_zeros(), 32)),
        V_CTZ_I32_B32 => each!(|a: u32| position(a.trailing_zeros(), 32)),
        V_CLS_I32 => each!(|a: i32| leading_sign_bits(a.into(), 32)),

        V_MIN_U32 => lanes!(|a: u32, b: u32| a.min(b)),
        V_MAX_U32 => lanes!(|a: u32, b: u32| a.max(b)),
        V_MIN_I32 | V_MIN_I16 | V_MIN_U16 | V_PK_MIN_I16 | V_PK_MIN_U16 => lanes!(|a: i32, b: i32| a.min(b)),
        V_MAX_I32 | V_MAX_I16 | V_MAX_U16 | V_PK_MAX_I16 | V_PK_MAX_U16 => lanes!(|a: i32, b: i32| a.max(b)),
        V_MIN3_U32 => each!(|a: u32, b: u32, c: u32| a.min(b).min(c)),
        V_MAX3_U32 => each!(|a: u32, b: u32, c: u32| a.max(b).max(c)),
        V_MED3_U32 => each!(|a: u32, b: u32, c: u32| c.clamp(a.min(b), a.max(b))),
        V_MINMAX_U32 => each!(|a: u32, b: u32, c: u32| a.min(b).max(c)),
        V_MAXMIN_U32 => each!(|a: u32, b: u32, c: u32| a.max(b).min(c)),
        V_MIN3_I32 | V_MIN3_I16 | V_MIN3_U16 => each!(|a: i32, b: i32, c: i32| a.min(b).min(c)),
        V_MAX3_I32 | V_MAX3_I16 | V_MAX3_U16 => each!(|a: i32, b: i32, c: i32| a.max(b).max(c)),
        V_MED3_I32 | V_MED3_I16 | V_MED3_U16 => lanes!(|a: i32, b: i32, c: i32| c.max(a.min(b)).min(a.max(b))),
        V_MINMAX_I32 => each!(|a: i32, b: i32, c: i32| a.min(b).max(c)),
        V_MAXMIN_I32 => each!(|a: i32, b: i32, c: i32| a.max(b).min(c)),

        V_LERP_U8 => each!(|a: u32, b: u32, c: u32| {
            [0, 8, 16, 24]
                .map(|at| ((a >> at & 0xFF) + (b >> at & 0xFF) + (c >> at & 1)) >> 1 << at)
                .iter()
                .sum::<u32>()
        }),
        V_SAD_U8 => each!(|a: u32, b: u32, c: u32| byte_differences(a, b, false).wrapping_add(c)),
        V_MSAD_U8 => each!(|a: u32, b: u32, c: u32| byte_differences(a, b, true).wrapping_add(c)),
        V_SAD_HI_U8 => each!(|a: u32, b: u32, c: u32| (byte_differences(a, b, false) << 16).wrapping_add(c)),
        V_SAD_U16 => each!(|a: u32, b: u32, c: u32| word_differences(a, b).wrapping_add(c)),
        V_SAD_U32 => each!(|a: u32, b: u32, c: u32| a.abs_diff(b).wrapping_add(c)),
        V_QSAD_PK_U16_U8 => each!(|a: u64, b: u32, c: u64| sliding_differences(a, b, c, 16, false)),
        V_MQSAD_PK_U16_U8 => each!(|a: u64, b: u32, c: u64| sliding_differences(a, b, c, 16, true)),
        V_MQSAD_U32_U8 => {
            each!(|a: u64, b: u32, c: u64, first: u32| sliding_differences(a >> (8 * first), b, c, 32, true))
        }

        _ if !op.is(Traits::COMPARE) => return None,
        _ => match op.info().srcs[0]? {
            Type::U32 => lanes!(|a: u32, b: u32, wanted: u32| relation(a, b) & wanted != 0),
            Type::I32 | Type::I16 | Type::U16 => lanes!(|a: i32, b: i32, wanted: u32| relation(a, b) & wanted != 0),
            Type::U64 => lanes!(|a: u64, b: u64, wanted: u32| relation(a, b) & wanted != 0),
            Type::I64 => lanes!(|a: i64, b: i64, wanted: u32| relation(a, b) & wanted != 0),
            _ => return None,
        },
    })
}

pub fn clamp_i16(value: i32) -> i32 {
    value.clamp(i16::MIN.into(), i16::MAX.into())
}

pub fn clamp_i32(value: i64) -> i64 {
    value.clamp(i32::MIN.into(), i32::MAX.into())
}

fn limit((value, overflowed): (u32, bool), limit: u32) -> (u32, bool) {
    (if overflowed { limit } else { value }, overflowed)
}

/// The function of an integer instruction whose `clamp` bit is set, if that makes a difference.
pub fn saturating(op: Op) -> Option<Function> {
    Some(match op {
        V_ADD_NC_U32 | V_ADD_CO_U32 => each!(|a: u32, b: u32| limit(add_with_carry(a, b, 0), u32::MAX)),
        V_SUB_NC_U32 | V_SUB_CO_U32 | V_SUB_NC_U16 | V_PK_SUB_U16 => {
            each!(|a: u32, b: u32| limit(subtract_with_borrow(a, b, 0), 0))
        }
        V_SUBREV_NC_U32 | V_SUBREV_CO_U32 | V_SUBREV_NC_U16 => {
            each!(|a: u32, b: u32| limit(subtract_with_borrow(b, a, 0), 0))
        }
        V_ADD_CO_CI_U32 => each!(|a: u32, b: u32, c: u32| limit(add_with_carry(a, b, c), u32::MAX)),
        V_SUB_CO_CI_U32 => each!(|a: u32, b: u32, c: u32| limit(subtract_with_borrow(a, b, c), 0)),
        V_SUBREV_CO_CI_U32 => each!(|a: u32, b: u32, c: u32| limit(subtract_with_borrow(b, a, c), 0)),
        V_ADD_NC_I32 => each!(|a: i32, b: i32| a.saturating_add(b)),
        V_SUB_NC_I32 => each!(|a: i32, b: i32| a.saturating_sub(b)),
        V_ADD_NC_U16 | V_PK_ADD_U16 => each!(|a: u32, b: u32| (a + b).min(0xFFFF)),
        V_ADD_NC_I16 | V_PK_ADD_I16 => each!(|a: i32, b: i32| clamp_i16(a + b)),
        V_SUB_NC_I16 | V_PK_SUB_I16 => each!(|a: i32, b: i32| clamp_i16(a - b)),
        V_MAD_U16 | V_MAD_LEGACY_U16 | V_PK_MAD_U16 => each!(|a: u32, b: u32, c: u32| (a * b + c).min(0xFFFF)),
        V_MAD_I16 | V_MAD_LEGACY_I16 | V_PK_MAD_I16 => each!(|a: i32, b: i32, c: i32| clamp_i16(a * b + c)),
        V_MUL_U32_U24 => each!(|a: u32, b: u32| unsigned24(a).saturating_mul(unsigned24(b))),
        V_MUL_I32_I24 => each!(|a: i32, b: i32| signed24(a).saturating_mul(signed24(b))),
        V_MAD_U32_U24 | V_MAD_U32_U16 => {
            each!(|a: u32, b: u32, c: u32| unsigned24(a).saturating_mul(unsigned24(b)).saturating_add(c))
        }
        V_MAD_I32_I24 | V_MAD_I32_I16 => {
            each!(|a: i32, b: i32, c: i32| clamp_i32(i64::from(signed24(a)) * i64::from(signed24(b)) + i64::from(c)))
        }
        V_MAD_U64_U32 => each!(|a: u32, b: u32, c: u64| {
            let product = u64::from(a) * u64::from(b);
            (product.saturating_add(c), product.checked_add(c).is_none())
        }),
        V_MAD_I64_I32 => each!(|a: i32, b: i32, c: i64| {
            let sum = (i64::from(a) * i64::from(b)).saturating_add(c);
            (sum, sum < 0)
        }),
        V_SAD_U8 => each!(|a: u32, b: u32, c: u32| byte_differences(a, b, false).saturating_add(c)),
        V_MSAD_U8 => each!(|a: u32, b: u32, c: u32| byte_differences(a, b, true).saturating_add(c)),
        V_SAD_HI_U8 => each!(|a: u32, b: u32, c: u32| (byte_differences(a, b, false) << 16).saturating_add(c)),
        V_SAD_U16 => each!(|a: u32, b: u32, c: u32| word_differences(a, b).saturating_add(c)),
        V_SAD_U32 => each!(|a: u32, b: u32, c: u32| a.abs_diff(b).saturating_add(c)),
        _ => return None,
    })
}
