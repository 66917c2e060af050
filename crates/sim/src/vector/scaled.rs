//! The instructions on microscaled formats, in which a block of narrow floats shares one power of two.

use wavelift_isa::{File, Inst, Operand, Traits};

use super::cross_lane::unindexed;
use crate::Cause;
use crate::control::simple;
use crate::minifloat::Minifloat;
use crate::number::{Format, Rounding, from_bfloat, from_half, power_of_two};
use crate::program::{Action, Machine};
use crate::wave::{Mode, Row, Scalar, Wave, active_lanes};

const WAVE: usize = 64;
/// The elements that share a scale, which is also as many as a lane holds of a factor.
const BLOCK: usize = 32;
/// In the order of [`wavelift_isa::FACTOR_BITS`].
const FORMATS: [(&str, Minifloat); 5] = [
    ("fp8", Minifloat::fp8(true)),
    ("bf8", Minifloat::bf8(true)),
    ("fp6", Minifloat::FP6),
    ("bf6", Minifloat::BF6),
    ("fp4", Minifloat::FP4),
];

/// The value of the exponent in the low byte of `bits`.
fn scale(bits: u32) -> f64 {
    if bits & 0xFF == 0xFF { f64::NAN } else { power_of_two((bits & 0xFF) as i32 - Format::F32.bias) }
}

#[derive(Clone, Copy)]
enum Source {
    Vector(Row),
    Scalar(Scalar),
}

impl Source {
    fn new(machine: &Machine, inst: &Inst, index: usize) -> Result<Source, Cause> {
        Ok(match inst.srcs[index] {
            Operand::Reg(register) if register.file != File::Sgpr => Source::Vector(machine.row_of(register)),
            _ => Source::Scalar(machine.scalar_source(inst, index)?),
        })
    }

    /// A lane's `width` bits from bit `first` on, with anything above them. A scalar fills every dword.
    fn field(self, wave: &Wave, lane: usize, first: usize, width: usize) -> u32 {
        let dword = |index: usize| match self {
            Source::Vector(row) => u64::from(wave.row(row + index)[lane]),
            Source::Scalar(scalar) => wave.scalar(scalar) & u64::from(u32::MAX),
        };
        ((dword(first / 32) | dword((first + width - 1) / 32) << 32) >> (first % 32)) as u32
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Element {
    Wide(Format),
    Narrow(Minifloat),
}

impl Element {
    fn named(name: &str) -> Option<Element> {
        let wide = [("f32", Format::F32), ("f16", Format::F16), ("bf16", Format::BF16)];
        let wide = wide.into_iter().find(|row| row.0 == name).map(|row| Element::Wide(row.1));
        wide.or_else(|| FORMATS.into_iter().find(|row| row.0 == name).map(|row| Element::Narrow(row.1)))
    }

    fn bits(self) -> usize {
        let (Element::Wide(format) | Element::Narrow(Minifloat { format, .. })) = self;
        format.sign().ilog2() as usize + 1
    }

    fn value(self, bits: u32, mode: Mode) -> f64 {
        f64::from(match self {
            Element::Narrow(format) => format.value(bits),
            Element::Wide(Format::F16) => from_half(bits),
            Element::Wide(Format::BF16) => from_bfloat(bits),
            Element::Wide(format) if mode.has(Mode::keep_denormal_inputs(format)) => f32::from_bits(bits),
            Element::Wide(format) => f32::from_bits(format.flush(bits.into()) as u32),
        })
    }
}

/// `v_cvt_scalef32_*`: widening multiplies by the scale, and narrowing divides by it.
pub fn prepare_conversion(machine: &Machine, inst: &Inst) -> Result<Action, Cause> {
    let (op, mods) = (inst.op, inst.mods);
    let (count, to, from) = match op.name().split('_').skip(3).collect::<Vec<_>>()[..] {
        ["sr", ..] => return Err(Cause::Unsupported("stochastic rounding with a scale")),
        [to, from] => (1, to, from),
        [packing, to, from] => (if packing == "pk" { 2 } else { BLOCK }, to, from),
        _ => return Err(Cause::UNKNOWN),
    };
    let (to, from) = Element::named(to).zip(Element::named(from)).ok_or(Cause::UNKNOWN)?;
    if from.bits() < 32 && (mods.neg | mods.abs) & 1 != 0 {
        return Err(Cause::Unsupported("a sign modifier on packed elements"));
    }
    // The elements come in turn from the sources before the scale.
    let inputs = op.info().srcs.iter().flatten().count() - usize::from(op.is(Traits::MERGES)) - 1;
    let sources = (0..=inputs).map(|index| Source::new(machine, inst, index)).collect::<Result<Vec<_>, _>>()?;
    let (op_sel, result) = (usize::from(mods.op_sel), machine.row(inst.defs[0])?);
    let first_read = (op_sel & 3) * if op.is(Traits::SOURCE_WORD) { 16 } else { 8 };
    let first_written = (op_sel >> 2) * 8;
    Ok(unindexed(simple(move |wave| {
        for lane in active_lanes(wave.exec()) {
            let factor = scale(sources[inputs].field(wave, lane, Format::F32.mantissa_bits as usize, 8));
            let mut codes = [0; BLOCK];
            for (index, code) in codes[..count].iter_mut().enumerate() {
                let (input, first) = (index % inputs, first_read + index / inputs * from.bits());
                let value = from.value(sources[input].field(wave, lane, first, from.bits()), wave.mode);
                let value = if mods.abs >> input & 1 == 1 { value.abs() } else { value };
                let value = if mods.neg >> input & 1 == 1 { -value } else { value };
                *code = match to {
                    Element::Wide(format) => format.round(value * factor, Rounding::Nearest),
                    Element::Narrow(format) => {
                        format.round(value / factor, Rounding::Nearest, wave.mode.has(Mode::FP16_OVERFLOW))
                    }
                };
            }
            for bit in 0..count * to.bits() {
                let (at, set) = (first_written + bit, codes[bit / to.bits()] >> (bit % to.bits()) & 1);
                let dword = &mut wave.row_mut(result + at / 32)[lane];
                *dword = *dword & !(1 << (at % 32)) | set << (at % 32);
            }
        }
    })))
}

/// A or B.
struct Factor {
    elements: Source,
    format: Minifloat,
    /// The scales, and the first bit to use of them.
    scales: Option<(Source, usize)>,
}

impl Factor {
    /// Each block with its scale applied. Block `n` of row or column `i` is at `i + n * size`, as is its scale's lane.
    fn blocks(&self, wave: &Wave, size: usize) -> Vec<[f64; BLOCK]> {
        let bits = self.format.bits() as usize;
        let block = |home: usize| {
            let factor = self.scales.map_or(1.0, |(scales, first)| scale(scales.field(wave, home, first, 8)));
            std::array::from_fn(|index| {
                // Bytes are dealt out to the lanes sixteen at a time, and narrower elements a block at a time.
                let (run, groups) = (if bits == 8 { BLOCK / 2 } else { BLOCK }, WAVE / size);
                let nth = (home / size * BLOCK + index) / run;
                let (lane, item) = (home % size + nth % groups * size, nth / groups * run + index % run);
                factor * f64::from(self.format.value(self.elements.field(wave, lane, item * bits, bits)))
            })
        };
        (0..WAVE).map(block).collect()
    }
}

/// `v_mfma_*_f8f6f4`, with or without scales.
pub fn prepare_product(machine: &Machine, inst: &Inst) -> Result<Action, Cause> {
    let factor = |index: usize| {
        let byte = usize::from(inst.mods.op_sel >> index & 1 | (inst.mods.op_sel_hi >> index & 1) << 1);
        let scales = inst.op.is(Traits::SCALED).then(|| Source::new(machine, inst, 3 + index)).transpose()?;
        Ok::<_, Cause>(Factor {
            elements: Source::new(machine, inst, index)?,
            format: FORMATS.get(inst.factor_formats()[index]).ok_or(Cause::Illegal("there is no such format"))?.1,
            scales: scales.map(|scales| (scales, 8 * byte)),
        })
    };
    let (factors, c, d) = ([factor(0)?, factor(1)?], Source::new(machine, inst, 2)?, machine.row(inst.defs[0])?);
    let items = usize::from(machine.target.def_dwords(inst.op, 0));
    let size = (items * WAVE).isqrt();
    Ok(unindexed(simple(move |wave| {
        let [a, b] = factors.each_ref().map(|factor| factor.blocks(wave, size));
        let element = |item: usize, lane: usize| {
            // The rows of D come in groups of four items.
            let (row, column) = (item % 4 + 4 * (lane / size + item / 4 * (WAVE / size)), lane % size);
            let pairs = (0..WAVE).step_by(size).flat_map(|block| a[row + block].iter().zip(&b[column + block]));
            let addend = f64::from(f32::from_bits(c.field(wave, lane, 32 * item, 32)));
            (pairs.fold(addend, |sum, (a, b)| sum + a * b) as f32).to_bits()
        };
        let results: Vec<[u32; WAVE]> =
            (0..items).map(|item| std::array::from_fn(|lane| element(item, lane))).collect();
        results.iter().enumerate().for_each(|(item, lanes)| wave.row_mut(d + item).copy_from_slice(lanes));
    })))
}
