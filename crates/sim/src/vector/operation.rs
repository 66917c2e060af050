//! Carries out operations: reads the sources, applies the function, and writes the result, 32 lanes at a time.

use multiversion::multiversion;
use wavelift_isa::Reg;

use super::function::{Function, Results, Value};
use crate::Cause;
use crate::number::{Float, Format, Rounding, from_half, to_half};
use crate::wave::{LANES, Lanes, Mode, Row, Scalar, Wave, active_lanes, blend, mask_of};

/// Temporary values, kept between instructions so that nothing is initialised for each.
#[derive(Default)]
pub struct Workspace {
    sources: [Value; 4],
    results: [Results; 2],
    /// The first source after DPP, for each half of the wave.
    pub(super) moved: [Value; 2],
    pub(super) matrices: super::matrix::Buffers,
}

#[derive(Clone, Copy)]
pub enum Origin {
    Row(Row),
    Scalar(Scalar),
    /// Each lane's bit of a lane mask.
    Mask(Scalar),
    /// The first source, as DPP has moved it.
    Moved,
    /// In each lane, this half of the mask of the lanes below it.
    LanesBelow(usize),
}

/// How an operand is a floating-point number.
#[derive(Clone, Copy)]
pub struct Floating {
    pub format: Format,
    /// Denormals become zero unless MODE has this bit. `None` keeps them always.
    pub keep_denormals: Option<u32>,
}

impl Floating {
    #[inline(always)]
    fn flush(self, value: &mut Value, mode: Mode) {
        if self.keep_denormals.is_none_or(|bit| mode.has(bit)) {
            return;
        }
        if self.format == Format::F64 {
            (0..LANES).for_each(|lane| value.set(lane, Format::F64.flush(value.get(lane))));
        } else {
            let (exponent, sign) = (self.format.infinity() as u32, self.format.sign() as u32);
            value.low.iter_mut().for_each(|bits| *bits &= if *bits & exponent == 0 { sign } else { u32::MAX });
        }
    }
}

#[derive(Clone, Copy)]
pub struct Source {
    pub origin: Origin,
    pub is_wide: bool,
    /// The dword with the sign becomes `(bits << left >> right) & and ^ xor`, by an arithmetic shift. That selects a
    /// part, extends it, and applies `abs` and `neg`.
    pub left: u32,
    pub right: u32,
    pub and: u32,
    pub xor: u32,
    /// An f16 is widened to f32.
    pub floating: Option<Floating>,
}

impl Source {
    pub fn plain(origin: Origin) -> Source {
        Source { origin, is_wide: false, left: 0, right: 0, and: u32::MAX, xor: 0, floating: None }
    }

    #[inline(always)]
    fn shape(&self, bits: u32) -> u32 {
        ((bits << (self.left % 32)) as i32 >> (self.right % 32)) as u32 & self.and ^ self.xor
    }

    #[inline(always)]
    fn shape_all(&self, to: &mut Lanes, from: &Lanes) {
        // On a copy, which nothing else can point to, the loop vectorises.
        let mut lanes = *from;
        for bits in &mut lanes {
            *bits = self.shape(*bits);
        }
        *to = lanes;
    }

    #[inline(always)]
    fn read(&self, wave: &Wave, half: usize, moved: &Value, value: &mut Value) {
        match (self.origin, self.is_wide) {
            (Origin::Row(row), false) => self.shape_all(&mut value.low, wave.half(row, half)),
            (Origin::Row(row), true) => {
                value.low = *wave.half(row, half);
                self.shape_all(&mut value.high, wave.half(row + 1, half));
            }
            (Origin::Moved, false) => self.shape_all(&mut value.low, &moved.low),
            (Origin::Moved, true) => {
                value.low = moved.low;
                self.shape_all(&mut value.high, &moved.high);
            }
            (Origin::Scalar(scalar), false) => value.low = [self.shape(wave.scalar(scalar) as u32); LANES],
            (Origin::Scalar(scalar), true) => {
                value.low = [wave.scalar(scalar) as u32; LANES];
                value.high = [self.shape((wave.scalar(scalar) >> 32) as u32); LANES];
            }
            (Origin::Mask(scalar), _) => {
                let mask = (wave.scalar(scalar) >> (half * LANES)) as u32;
                (0..LANES).for_each(|lane| value.low[lane] = mask >> lane & 1);
            }
            (Origin::LanesBelow(part), _) if part == half => {
                (0..LANES).for_each(|lane| value.low[lane] = (1 << lane) - 1)
            }
            (Origin::LanesBelow(part), _) => value.low = [if part < half { u32::MAX } else { 0 }; LANES],
        }
        if let Some(floating) = self.floating {
            floating.flush(value, wave.mode);
            if floating.format == Format::F16 {
                for bits in &mut value.low {
                    *bits = from_half(*bits).to_bits();
                }
            }
        }
    }
}

#[derive(Clone, Copy)]
pub struct Destination {
    pub row: Row,
    pub is_wide: bool,
    /// The register becomes `(result << left >> right) & field | old & keep`, by an arithmetic shift.
    pub left: u32,
    pub right: u32,
    pub field: u32,
    pub keep: u32,
    /// An f16 is narrowed from f32.
    pub floating: Option<Floating>,
    pub omod: u8,
    pub clamp: bool,
}

impl Destination {
    /// Applies `omod` and `clamp`, which are rare.
    #[inline(never)]
    fn modify<T: Float>(&self, value: &mut Value, mode: Mode, format: Format) {
        let scales = self.omod != 0 && !mode.has(Mode::IEEE | Mode::keep_denormal_inputs(format) << 1);
        for lane in 0..LANES {
            let mut number = T::of_bits(value.get(lane));
            if scales {
                // Adding zero turns -0 into +0.
                number = T::nearest(number.into() * [1.0, 2.0, 4.0, 0.5][usize::from(self.omod % 4)] + 0.0);
            }
            if self.clamp && (mode.has(Mode::DX10_CLAMP) || !number.is_not_number()) {
                number = if number > T::ZERO { T::nearest(number.into().min(1.0)) } else { T::ZERO };
            }
            value.set(lane, number.bits());
        }
    }

    #[inline(always)]
    fn write(&self, wave: &mut Wave, half: usize, lanes: u32, value: &mut Value) {
        if let Some(floating @ Floating { format, .. }) = self.floating {
            match (self.omod != 0 || self.clamp, self.is_wide) {
                (true, true) => self.modify::<f64>(value, wave.mode, format),
                (true, false) => self.modify::<f32>(value, wave.mode, format),
                (false, _) => {}
            }
            if format == Format::F16 {
                let largest = if wave.mode.has(Mode::FP16_OVERFLOW) { 65504.0 } else { f32::INFINITY };
                for bits in &mut value.low {
                    let number = f32::from_bits(*bits);
                    *bits = to_half(if number.is_finite() && number.abs() > largest {
                        largest.copysign(number)
                    } else {
                        number
                    });
                }
            }
            floating.flush(value, wave.mode);
        }
        let Destination { left, right, field, keep, .. } = *self;
        let register = wave.half_mut(self.row, half);
        if lanes == u32::MAX && field == u32::MAX && left == 0 {
            *register = value.low;
        } else {
            let shape = |bits: u32| ((bits << (left % 32)) as i32 >> (right % 32)) as u32 & field;
            blend(register, lanes, |lane, old| shape(value.low[lane]) | old & keep);
        }
        if self.is_wide {
            blend(wave.half_mut(self.row + 1, half), lanes, |lane, _| value.high[lane]);
        }
    }
}

/// What to do when MODE asks for rounding other than to nearest.
#[derive(Clone, Copy)]
pub enum Directed {
    /// The same: the result is exact, or only an approximation anyway.
    Same,
    /// Round what this gives, which is an f64 rounded to odd.
    Round(Function),
    Unsupported,
}

pub struct Operation {
    pub sources: Vec<Source>,
    pub function: Function,
    pub directed: Directed,
    pub destination: Option<Destination>,
    /// Where the lanes' flags go; inactive lanes give zero.
    pub mask: Option<Reg>,
    pub writes_exec: bool,
}

impl Function {
    #[inline(always)]
    fn apply(self, sources: &[Value; 4], mode: Mode, lanes: u32, results: &mut Results) {
        match self {
            Function::Lanes(function) => function(sources, mode, results),
            Function::Each(function) => apply_to_each(function, sources, mode, lanes, results),
        }
    }
}

#[inline(never)]
fn apply_to_each(
    function: fn([u64; 4], Mode) -> (u64, bool),
    sources: &[Value; 4],
    mode: Mode,
    lanes: u32,
    results: &mut Results,
) {
    for lane in active_lanes(lanes.into()) {
        results.put(lane, function(sources.each_ref().map(|value| value.get(lane)), mode));
    }
}

impl Operation {
    #[cold]
    fn round_as_directed(
        &self,
        sources: &[Value; 4],
        mode: Mode,
        lanes: u32,
        results: &mut Results,
    ) -> Result<(), Cause> {
        let Some(Floating { format, .. }) = self.destination.and_then(|destination| destination.floating) else {
            return Ok(());
        };
        match (self.directed, mode.rounding(format)) {
            (Directed::Same, _) | (_, Rounding::Nearest) => {}
            (Directed::Unsupported, _) => {
                return Err(Cause::Unsupported("this instruction in a directed rounding mode"));
            }
            (Directed::Round(function), rounding) => {
                function.apply(sources, mode, lanes, results);
                for lane in 0..LANES {
                    let bits = format.round(f64::from_bits(results.value.get(lane)), rounding);
                    results.value.low[lane] = if format == Format::F16 { from_half(bits).to_bits() } else { bits };
                }
            }
        }
        Ok(())
    }
}

/// Carries out one or two operations in `lanes`. Both read their sources before either writes.
#[multiversion(targets("x86_64+avx2+fma"))]
pub fn execute(operations: &[Operation], lanes: u64, wave: &mut Wave, workspace: &mut Workspace) -> Result<(), Cause> {
    let (Workspace { sources, results, moved, .. }, mut flags) = (workspace, 0);
    for (half, moved) in moved.iter().enumerate() {
        let lanes = (lanes >> (half * LANES)) as u32;
        if lanes == 0 {
            continue;
        }
        for (operation, results) in operations.iter().zip(&mut *results) {
            for (source, value) in operation.sources.iter().zip(&mut *sources) {
                source.read(wave, half, moved, value);
            }
            operation.function.apply(sources, wave.mode, lanes, results);
            if wave.mode.has(Mode::ROUNDING) {
                operation.round_as_directed(sources, wave.mode, lanes, results)?;
            }
        }
        for (operation, results) in operations.iter().zip(&mut *results) {
            if let Some(destination) = &operation.destination {
                destination.write(wave, half, lanes, &mut results.value);
            }
            if operation.mask.is_some() || operation.writes_exec {
                flags |= u64::from(mask_of(|lane| results.flags[lane] != 0) & lanes) << (half * LANES);
            }
        }
    }
    if let Some(mask) = operations[0].mask {
        wave.write_scalar(mask, flags);
    }
    if operations[0].writes_exec {
        wave.set_exec(flags);
    }
    Ok(())
}
