//! The dot products. A last source, made by [`control`], holds the modifiers of the two packed factors.

use multiversion::multiversion;
use wavelift_isa::{Flags, Modifiers, Op, Op::*, Traits};

use super::function::Function;
use super::integer::clamp_i32;
use crate::minifloat::Minifloat;
use crate::number::{Format, from_bfloat, from_half, to_bfloat};

// The first bits of the control's fields. All but the last two have a bit for each factor.
const SELECT_LOW: u32 = 0;
const SELECT_HIGH: u32 = 2;
const NEGATE_LOW: u32 = 4;
const NEGATE_HIGH: u32 = 6;
const SIGNED: u32 = 8;
const CLAMP: u32 = 10;
const FLUSH: u32 = 11;

pub fn control(op: Op, mods: &Modifiers, flushes_denormals: bool) -> u32 {
    let (low, high) = if op.is(Traits::PACKED) { (mods.op_sel, mods.op_sel_hi) } else { (0, 3) };
    let (negate_low, negate_high) = if op.is(Traits::PACKED) { (mods.neg, mods.abs) } else { (0, 0) };
    let signed = match op {
        V_DOT4_I32_IU8 | V_DOT8_I32_IU4 => mods.neg,
        V_DOT2_U32_U16 | V_DOT4_U32_U8 | V_DOT8_U32_U4 => 0,
        _ => 3,
    };
    let fields = [
        (low, SELECT_LOW),
        (high, SELECT_HIGH),
        (negate_low, NEGATE_LOW),
        (negate_high, NEGATE_HIGH),
        (signed, SIGNED),
    ];
    let flags = u32::from(mods.flags.contains(Flags::CLAMP)) << CLAMP | u32::from(flushes_denormals) << FLUSH;
    fields.into_iter().fold(flags, |control, (bits, place)| control | u32::from(bits & 3) << place)
}

/// Factor `index` with its halves selected and negated.
#[inline(always)]
fn factor(bits: u32, index: u32, control: u32) -> u32 {
    let set = |field: u32| control >> (field + index) & 1;
    let selected = bits >> (16 * set(SELECT_LOW)) & 0xFFFF | bits >> (16 * set(SELECT_HIGH)) << 16;
    selected ^ (set(NEGATE_LOW) << 15 | set(NEGATE_HIGH) << 31)
}

#[inline(always)]
fn element(format: Format, bits: u32, control: u32) -> f64 {
    let bits = if control >> FLUSH & 1 == 1 { format.flush(bits.into()) as u32 } else { bits };
    (if format == Format::F16 { from_half(bits) } else { from_bfloat(bits) }).into()
}

#[inline(always)]
fn float_dot(format: Format, a: u32, b: u32, addend: f32, control: u32) -> f32 {
    let (a, b) = (factor(a, 0, control), factor(b, 1, control));
    let low = element(format, a & 0xFFFF, control) * element(format, b & 0xFFFF, control);
    (low + element(format, a >> 16, control) * element(format, b >> 16, control) + f64::from(addend)) as f32
}

fn byte_dot(factors: [u32; 2], are_bf8: [bool; 2], addend: f32) -> f32 {
    let formats = are_bf8.map(|is_bf8| if is_bf8 { Minifloat::bf8(true) } else { Minifloat::fp8(true) });
    let element = |index: usize, byte: u32| f64::from(formats[index].value(factors[index] >> (8 * byte)));
    (0..4).fold(addend.into(), |sum: f64, byte| sum + element(0, byte) * element(1, byte)) as f32
}

/// The sum of the products of `bits`-wide elements.
#[inline(always)]
fn products(a: u32, b: u32, control: u32, bits: u32) -> i64 {
    let (a, b) = if bits == 16 { (factor(a, 0, control), factor(b, 1, control)) } else { (a, b) };
    let element = |value: u32, index: u32, place: u32| {
        let top = value << (32 - bits - place);
        if control >> (SIGNED + index) & 1 == 1 {
            i64::from(top as i32 >> (32 - bits))
        } else {
            i64::from(top >> (32 - bits))
        }
    };
    (0..32 / bits).map(|nth| element(a, 0, nth * bits) * element(b, 1, nth * bits)).sum()
}

#[inline(always)]
fn signed_dot(bits: u32, a: u32, b: u32, addend: i32, control: u32) -> i64 {
    let sum = products(a, b, control, bits) + i64::from(addend);
    if control >> CLAMP & 1 == 1 { clamp_i32(sum) } else { sum }
}

#[inline(always)]
fn unsigned_dot(bits: u32, a: u32, b: u32, addend: u32, control: u32) -> i64 {
    let sum = products(a, b, control, bits) + i64::from(addend);
    if control >> CLAMP & 1 == 1 { sum.min(u32::MAX.into()) } else { sum }
}

#[multiversion(targets("x86_64+avx2+fma"))]
pub fn function(op: Op) -> Option<Function> {
    Some(match op {
        V_DOT2_F32_F16 | V_DOT2ACC_F32_F16 | V_DOT2_F16_F16 => {
            lanes!(|a: u32, b: u32, c: f32, control: u32| float_dot(Format::F16, a, b, c, control))
        }
        V_DOT2_F32_BF16 | V_DOT2C_F32_BF16 => {
            lanes!(|a: u32, b: u32, c: f32, control: u32| float_dot(Format::BF16, a, b, c, control))
        }
        V_DOT2_BF16_BF16 => each!(|a: u32, b: u32, c: u32, control: u32| {
            let (format, control) = (Format::BF16, control | 1 << FLUSH);
            format.flush(to_bfloat(float_dot(format, a, b, element(format, c, control) as f32, control)).into())
        }),
        V_DOT4_F32_FP8_FP8 => each!(|a: u32, b: u32, c: f32| byte_dot([a, b], [false, false], c)),
        V_DOT4_F32_FP8_BF8 => each!(|a: u32, b: u32, c: f32| byte_dot([a, b], [false, true], c)),
        V_DOT4_F32_BF8_FP8 => each!(|a: u32, b: u32, c: f32| byte_dot([a, b], [true, false], c)),
        V_DOT4_F32_BF8_BF8 => each!(|a: u32, b: u32, c: f32| byte_dot([a, b], [true, true], c)),
        V_DOT2_I32_I16 | V_DOT2C_I32_I16 => {
            each!(|a: u32, b: u32, c: i32, control: u32| signed_dot(16, a, b, c, control))
        }
        V_DOT2_U32_U16 => each!(|a: u32, b: u32, c: u32, control: u32| unsigned_dot(16, a, b, c, control)),
        V_DOT4_I32_I8 | V_DOT4C_I32_I8 | V_DOT4_I32_IU8 => {
            each!(|a: u32, b: u32, c: i32, control: u32| signed_dot(8, a, b, c, control))
        }
        V_DOT4_U32_U8 => each!(|a: u32, b: u32, c: u32, control: u32| unsigned_dot(8, a, b, c, control)),
        V_DOT8_I32_I4 | V_DOT8C_I32_I4 | V_DOT8_I32_IU4 => {
            each!(|a: u32, b: u32, c: i32, control: u32| signed_dot(4, a, b, c, control))
        }
        V_DOT8_U32_U4 => each!(|a: u32, b: u32, c: u32, control: u32| unsigned_dot(4, a, b, c, control)),
        _ => return None,
    })
}
