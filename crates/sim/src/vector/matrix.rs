//! MFMA, its sparse form, and WMMA: `D = A * B + C` across all lanes, whatever EXEC says.
//!
//! Each lane holds a list of *items* of every matrix. In all layouts a row of D is one item in consecutive lanes, a row
//! of B likewise, and an element of A is one item of one lane. So the operands are unpacked to numbers in place, and
//! multiplied along a list of [`Run`]s that says where the rows are.

use multiversion::multiversion;
use wavelift_isa::{Feature, Flags, Inst, Op, Operand};

use super::cross_lane::unindexed;
use super::integer::clamp_i32;
use crate::Cause;
use crate::fault::forbid;
use crate::minifloat::Minifloat;
use crate::number::{Float, Format, from_bfloat, from_half, to_bfloat, to_half};
use crate::program::{Action, Machine};
use crate::wave::{Mode, Row, Wave};

const WAVE: usize = 64;

/// A, B and D as numbers: for each item, its value in each lane.
#[derive(Default)]
pub struct Buffers {
    single: [Vec<[f32; WAVE]>; 3],
    /// Also for integers, whose sums it holds exactly.
    double: [Vec<[f64; WAVE]>; 3],
}

#[derive(Clone, Copy, PartialEq)]
enum Item {
    F64,
    F32,
    /// An f32 of which only ten bits of mantissa count.
    Xf32,
    F16,
    Bf16,
    Byte(Minifloat),
    Integer {
        bits: u32,
        signed: bool,
    },
}

impl Item {
    fn named(name: &str, signed: bool, is_ocp: bool) -> Result<Item, Cause> {
        Ok(match name {
            "f64" => Item::F64,
            "f32" => Item::F32,
            "xf32" => Item::Xf32,
            "f16" => Item::F16,
            "bf16" => Item::Bf16,
            "fp8" => Item::Byte(Minifloat::fp8(is_ocp)),
            "bf8" => Item::Byte(Minifloat::bf8(is_ocp)),
            "i32" => Item::Integer { bits: 32, signed: true },
            "i8" => Item::Integer { bits: 8, signed: true },
            "iu8" => Item::Integer { bits: 8, signed },
            "iu4" => Item::Integer { bits: 4, signed },
            _ => return Err(Cause::UNKNOWN),
        })
    }

    fn bits(self) -> u32 {
        match self {
            Item::F64 => 64,
            Item::F32 | Item::Xf32 => 32,
            Item::F16 | Item::Bf16 => 16,
            Item::Byte(_) => 8,
            Item::Integer { bits, .. } => bits,
        }
    }

    /// The value of a constant accumulator.
    fn value(self, bits: u64) -> f64 {
        match self {
            Item::F64 => f64::from_bits(bits),
            Item::F16 => from_half(bits as u32).into(),
            Item::Bf16 => from_bfloat(bits as u32).into(),
            Item::Integer { .. } => (bits as i32).into(),
            _ => f32::from_bits(bits as u32).into(),
        }
    }
}

/// Sets each of `values` from the same lane of `row`.
#[inline(always)]
fn fill<T>(values: &mut [T], row: &[u32], convert: impl Fn(u32) -> T) {
    for (value, &bits) in values.iter_mut().zip(row) {
        *value = convert(bits);
    }
}

/// Where one of the matrices is.
#[derive(Clone, Copy)]
struct Matrix {
    item: Item,
    row: Row,
    count: usize,
    /// The bit at which the first item starts, and the distance to the next.
    first_bit: usize,
    stride: usize,
    /// For even and for odd items.
    negate: [bool; 2],
}

impl Matrix {
    /// The register of item `index`, and its first bit there.
    fn place(&self, index: usize) -> (Row, u32) {
        let bit = self.first_bit + index * self.stride;
        (self.row + bit / 32, bit as u32 % 32)
    }

    #[inline(always)]
    fn unpack<T: Float>(&self, wave: &Wave, flush: bool, items: &mut Vec<[T; WAVE]>) {
        if items.len() < self.count {
            items.resize(self.count, [T::ZERO; WAVE]);
        }
        for (index, values) in items[..self.count].iter_mut().enumerate() {
            let (row, shift) = self.place(index);
            let (lanes, single) = (wave.row(row), |value: f32| T::of_bits(value.bits()));
            match self.item {
                Item::F32 if flush => fill(values, lanes, |bits| T::of_bits(Format::F32.flush(bits.into()))),
                Item::F32 => fill(values, lanes, |bits| T::of_bits(bits.into())),
                Item::Xf32 => fill(values, lanes, |bits| T::of_bits((bits >> 13 << 13).into())),
                Item::F16 if flush => fill(values, lanes, |bits| {
                    single(from_half(Format::F16.flush((bits >> shift & 0xFFFF).into()) as u32))
                }),
                Item::Bf16 if flush => fill(values, lanes, |bits| {
                    single(from_bfloat(Format::BF16.flush((bits >> shift & 0xFFFF).into()) as u32))
                }),
                Item::F16 => fill(values, lanes, |bits| single(from_half(bits >> shift))),
                Item::Bf16 => fill(values, lanes, |bits| single(from_bfloat(bits >> shift))),
                Item::Byte(format) => fill(values, lanes, |bits| single(format.value(bits >> shift))),
                Item::F64 => {
                    let pairs = values.iter_mut().zip(lanes).zip(wave.row(row + 1));
                    pairs.for_each(|((to, &low), &high)| *to = T::of_bits(u64::from(high) << 32 | u64::from(low)));
                }
                Item::Integer { bits: width, signed } => {
                    let mask = if signed { -1 } else { (1 << width) - 1 };
                    fill(values, lanes, |bits| {
                        T::nearest(((bits << (32 - width - shift)) as i32 >> (32 - width) & mask).into())
                    });
                }
            }
            if self.negate[index % 2] {
                values.iter_mut().for_each(|value| *value = T::of_bits(value.bits() ^ T::FORMAT.sign()));
            }
        }
    }

    #[inline(always)]
    fn pack<T: Float>(&self, wave: &mut Wave, clamp: bool, items: &[[T; WAVE]]) {
        for (index, values) in items[..self.count].iter().enumerate() {
            let (row, shift) = self.place(index);
            let lanes = wave.row_mut(row).iter_mut().zip(values);
            match self.item {
                Item::F16 | Item::Bf16 => {
                    let narrow = if self.item == Item::F16 { to_half } else { to_bfloat };
                    lanes
                        .for_each(|(to, &value)| *to = *to & !(0xFFFF << shift) | narrow(value.into() as f32) << shift);
                }
                Item::Integer { .. } if clamp => {
                    lanes.for_each(|(to, &value)| *to = clamp_i32(value.into() as i64) as u32)
                }
                Item::Integer { .. } => lanes.for_each(|(to, &value)| *to = value.into() as i64 as u32),
                _ => lanes.for_each(|(to, value)| *to = value.bits() as u32),
            }
            if self.item == Item::F64 {
                wave.row_mut(row + 1).iter_mut().zip(values).for_each(|(to, value)| *to = (value.bits() >> 32) as u32);
            }
        }
    }
}

/// One row of D: its item and first lane, the lane with the start of its row of A, and the first lane of B's first row.
struct Run {
    item: usize,
    lane: usize,
    a_lane: usize,
    b_lane: usize,
}

#[derive(Clone, Copy)]
enum Accumulator {
    Registers(Matrix),
    Constant(f64),
}

struct Product {
    a: Matrix,
    b: Matrix,
    c: Accumulator,
    /// `abs` and `neg` of C.
    c_signs: [bool; 2],
    d: Matrix,
    /// The register that says where a sparse A's items belong, and the first bit to use of it.
    sparsity: Option<(Row, u32)>,
    /// For A and B, the lane that each lane's items really come from.
    broadcasts: [Option<[u8; WAVE]>; 2],
    columns: usize,
    /// A row of A, like a column of B, goes on in this many lanes, `step` apart.
    pieces: usize,
    step: usize,
    runs: Vec<Run>,
    clamp: bool,
    flushes_halves: bool,
}

/// The parts of a name such as `v_mfma_f32_32x32x4_2b_f16`.
struct Shape<'a> {
    result: &'a str,
    factors: [&'a str; 2],
    /// M, which is also N.
    size: usize,
    depth: usize,
    blocks: usize,
}

impl Shape<'_> {
    fn parse(name: &str) -> Option<Shape<'_>> {
        let parts: Vec<_> = name.split('_').collect();
        let ([_, _, result, sizes], rest) = parts.split_first_chunk()?;
        let sizes: Vec<usize> = sizes.split('x').map(|size| size.parse().ok()).collect::<Option<_>>()?;
        let blocks = rest.first()?.strip_suffix('b').and_then(|count| count.parse().ok());
        let factors = [*rest.get(usize::from(blocks.is_some()))?, *rest.last()?];
        Some(Shape { result, factors, size: *sizes.first()?, depth: *sizes.last()?, blocks: blocks.unwrap_or(1) })
    }

    /// The rows of an MFMA's D, which come in groups of `height` items. Where an item holds several rows of several
    /// blocks, the order is that of AMD's matrix instruction calculator; the manual's formula has it the other way.
    fn mfma_runs(&self, height: usize) -> Vec<Run> {
        let size = self.size;
        let blocks_per_item = WAVE.div_ceil(size * size / height);
        let rows_per_item = WAVE / blocks_per_item / size;
        let groups = size / (height * rows_per_item);
        let run = |block: usize, row: usize| Run {
            item: row % height + height * (row / (height * rows_per_item) + groups * (block / blocks_per_item)),
            lane: size * (block % blocks_per_item + blocks_per_item * (row / height % rows_per_item)),
            a_lane: row + size * block,
            b_lane: size * block,
        };
        (0..self.blocks * size).map(|index| run(index / size, index % size)).collect()
    }

    /// Every 16 lanes of a WMMA hold their own copy of A and B, and work out their share of D's rows from it.
    fn wmma_runs(&self, lanes: usize) -> Vec<Run> {
        let copies = lanes / self.size;
        let run = |row: usize, lane: usize| Run { item: row / copies, lane, a_lane: lane + row, b_lane: lane };
        (0..self.size).map(|row| run(row, row % copies * self.size)).collect()
    }

    /// RDNA 4 has one copy of A and B. Rows 8 to 15 of D are sixteen lanes on, and in wave64 every other four are 32 on.
    fn spread_runs(&self, lanes: usize) -> Vec<Run> {
        let height = self.size * self.size / lanes;
        let run =
            |row: usize| Run { item: row % height, lane: row / 8 * 16 + row % 8 / height * 32, a_lane: row, b_lane: 0 };
        (0..self.size).map(run).collect()
    }
}

/// The lanes that CBSZ with ABID, and BLGP, make an MFMA read A and B from.
fn broadcasts(cbsz: u8, abid: u8, blgp: u8) -> Result<[Option<[u8; WAVE]>; 2], Cause> {
    forbid(cbsz > 4 || abid >> cbsz != 0, "cbsz and abid name a block that does not exist")?;
    let block = 64 >> cbsz;
    let b_lane = |lane: u8| match blgp {
        1 | 2 => lane % 32 + 32 * (blgp - 1),
        3 => (lane + 16) % 64,
        _ => lane % 16 + 16 * (blgp % 4),
    };
    let a = (cbsz > 0).then(|| std::array::from_fn(|lane| lane as u8 % block + block * abid));
    Ok([a, (blgp > 0).then(|| std::array::from_fn(|lane| b_lane(lane as u8)))])
}

impl Product {
    fn new(machine: &Machine, inst: &Inst) -> Result<Product, Cause> {
        let (name, mods) = (inst.op.name(), &inst.mods);
        let (shape, lanes) = (Shape::parse(name).ok_or(Cause::UNKNOWN)?, machine.target.wave_size() as usize);
        let (is_wmma, is_sparse) = (name.starts_with("v_wmma_"), inst.op.info().tied.is_some());
        let is_spread = machine.target.has(Feature::SPREAD_FACTORS);
        let ([cbsz, abid, blgp], is_ocp) = (mods.extension.matrix_fields(), machine.target.has(Feature::OCP_FP8));
        if is_sparse && is_spread && lanes == 64 && inst.op == Op::V_SWMMAC_I32_16X16X32_IU4 {
            return Err(Cause::Unsupported("this sparse product in wave64"));
        } else if is_sparse && !is_spread && machine.target.src_dwords(inst, 1) > 4 {
            return Err(Cause::Unsupported("sparse products of twice the depth"));
        }
        let result = Item::named(shape.result, true, is_ocp)?;
        // For f64, BLGP holds the signs; for integers, `neg` says which factors are signed.
        let signs = |index: usize| match result {
            Item::F64 => [blgp >> index & 1 == 1 && machine.target.negates_by_blgp(inst.op); 2],
            Item::Integer { .. } => [false; 2],
            _ => [mods.neg, mods.abs].map(|bits| bits >> index & 1 == 1),
        };
        let step = shape.size * shape.blocks;
        // No piece is less than a register.
        let most_pieces = shape.depth * Item::named(shape.factors[1], true, is_ocp)?.bits() as usize / 32;
        let pieces = if is_wmma { 1 } else { (lanes / step).min(most_pieces) };
        let factor = |index: usize, count: usize| {
            let (item, row) = (
                Item::named(shape.factors[index], mods.neg >> index & 1 == 1, is_ocp)?,
                machine.row(inst.srcs[index])?,
            );
            Ok::<_, Cause>(Matrix {
                item,
                row,
                count,
                first_bit: 0,
                stride: item.bits() as usize,
                negate: signs(index),
            })
        };
        let (a, b) =
            (factor(0, shape.depth / pieces / if is_sparse { 2 } else { 1 })?, factor(1, shape.depth / pieces)?);
        let d = Matrix {
            item: result,
            row: machine.row(inst.defs[0])?,
            count: shape.size * step / lanes,
            // On RDNA 3, a 16-bit result takes half of each register.
            first_bit: if is_wmma && result.bits() == 16 && mods.op_sel & 4 != 0 { 16 } else { 0 },
            stride: if is_wmma { 32 } else { result.bits() as usize },
            negate: [false; 2],
        };
        let c = match inst.srcs[2] {
            _ if is_sparse => Accumulator::Registers(d),
            Operand::Reg(_) => Accumulator::Registers(Matrix { row: machine.row(inst.srcs[2])?, ..d }),
            constant => {
                let bits = inst.op.info().srcs[2].and_then(|ty| constant.value(ty));
                Accumulator::Constant(result.value(bits.ok_or(Cause::Unsupported("this accumulator"))?))
            }
        };
        let key = if is_spread { mods.op_sel } else { abid * u8::from(cbsz % 4 == 0) };
        let index_set = u32::from(key) * 2 * a.count as u32 % 32;
        Ok(Product {
            a,
            b,
            c,
            c_signs: [mods.abs & 4 != 0, signs(2)[0]],
            d,
            sparsity: if is_sparse { Some((machine.row(inst.srcs[2])?, index_set)) } else { None },
            broadcasts: if is_sparse || result == Item::F64 { [None; 2] } else { broadcasts(cbsz, abid, blgp)? },
            columns: shape.size,
            pieces,
            step,
            runs: match result {
                _ if is_wmma => shape.wmma_runs(lanes),
                _ if is_spread => shape.spread_runs(lanes),
                Item::F64 => shape.mfma_runs(1),
                _ => shape.mfma_runs(4),
            },
            clamp: mods.flags.contains(Flags::CLAMP),
            flushes_halves: machine.target.has(Feature::FIRST_MATRIX_CORE) && a.item.bits() == 16,
        })
    }

    #[inline(always)]
    fn run<T: Float>(&self, wave: &mut Wave, [a, b, d]: &mut [Vec<[T; WAVE]>; 3]) {
        let flush =
            self.flushes_halves || self.a.item == Item::F32 && !wave.mode.has(Mode::keep_denormal_inputs(Format::F32));
        let c = if let Accumulator::Registers(c) = &self.c { Some(c) } else { None };
        for (matrix, flush, items) in
            [(Some(&self.a), flush, &mut *a), (Some(&self.b), flush, &mut *b), (c, false, &mut *d)]
        {
            if let Some(matrix) = matrix {
                matrix.unpack(wave, flush, items);
            }
        }
        self.rearrange(wave, a, b, d);
        match self.columns {
            4 => self.multiply::<T, 4>(a, b, d),
            16 => self.multiply::<T, 16>(a, b, d),
            _ => self.multiply::<T, 32>(a, b, d),
        }
        self.d.pack(wave, self.clamp, d);
    }

    /// Applies what is rare: sparsity, broadcasts, and a constant or modified C.
    #[inline(never)]
    fn rearrange<T: Float>(&self, wave: &Wave, a: &mut Vec<[T; WAVE]>, b: &mut [[T; WAVE]], d: &mut Vec<[T; WAVE]>) {
        if let Some((row, first_bit)) = self.sparsity {
            let mut dense = vec![[T::ZERO; WAVE]; self.b.count];
            for (index, values) in a[..self.a.count].iter().enumerate() {
                for (lane, places) in wave.row(row).iter().enumerate() {
                    dense[index / 2 * 4 + (places >> (first_bit + 2 * index as u32) & 3) as usize][lane] = values[lane];
                }
            }
            *a = dense;
        }
        for (items, sources) in [&mut a[..], b].into_iter().zip(&self.broadcasts) {
            let Some(sources) = sources else { continue };
            items.iter_mut().for_each(|values| *values = sources.map(|lane| values[usize::from(lane)]));
        }
        if let Accumulator::Constant(value) = self.c {
            d.clear();
            d.resize(self.d.count, [T::nearest(value); WAVE]);
        }
        if self.c_signs != [false; 2] {
            let [clear, flip] = self.c_signs.map(|set| u64::from(set) * T::FORMAT.sign());
            d.as_flattened_mut().iter_mut().for_each(|value| *value = T::of_bits(value.bits() & !clear ^ flip));
        }
    }

    #[inline(always)]
    fn multiply<T: Float, const COLUMNS: usize>(&self, a: &[[T; WAVE]], b: &[[T; WAVE]], d: &mut [[T; WAVE]]) {
        for run in &self.runs {
            let row = &mut d[run.item].as_chunks_mut::<COLUMNS>().0[run.lane / COLUMNS];
            let mut sums = *row;
            for piece in (0..self.pieces).map(|piece| piece * self.step) {
                for (a, b) in a.iter().zip(&b[..self.b.count]) {
                    let (a, b) = (a[run.a_lane + piece], &b.as_chunks::<COLUMNS>().0[(run.b_lane + piece) / COLUMNS]);
                    for (sum, &b) in sums.iter_mut().zip(b) {
                        *sum = a.fused(b, *sum);
                    }
                }
            }
            *row = sums;
        }
    }
}

#[multiversion(targets("x86_64+avx2+fma"))]
fn run(product: &Product, wave: &mut Wave, buffers: &mut Buffers) {
    match product.d.item {
        Item::F64 | Item::Integer { .. } => product.run(wave, &mut buffers.double),
        _ => product.run(wave, &mut buffers.single),
    }
}

pub fn prepare(machine: &Machine, inst: &Inst) -> Result<Action, Cause> {
    let product = Product::new(machine, inst)?;
    Ok(unindexed(Box::new(move |wave, context| {
        run(&product, wave, &mut context.workspace.matrices);
        Ok(())
    })))
}
