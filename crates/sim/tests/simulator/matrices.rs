//! Every matrix instruction, against a plain product whose elements are placed by the manuals' layouts.

use half::{bf16, f16};
use wavelift_isa::{Extension, Op, Target, Unit};

use crate::harness::*;

/// The bits and width of a small whole number in the type that an opcode's name spells.
fn element(kind: &str, value: i32) -> (u64, usize) {
    let byte = |codes: [u64; 4]| (codes[value.unsigned_abs() as usize] | u64::from(value < 0) << 7, 8);
    match kind {
        "f64" => (f64::from(value).to_bits(), 64),
        "f32" | "xf32" => ((value as f32).to_bits().into(), 32),
        "f16" => (f16::from_f32(value as f32).to_bits().into(), 16),
        "bf16" => (bf16::from_f32(value as f32).to_bits().into(), 16),
        "fp8" => byte([0, 0x40, 0x48, 0x4C]),
        "bf8" => byte([0, 0x40, 0x44, 0x46]),
        "i32" => ((value as u32).into(), 32),
        "iu4" => (value as u64 & 15, 4),
        _ => (value as u64 & 255, 8),
    }
}

/// Registers by number and lane.
#[derive(Clone, Debug, PartialEq)]
struct Registers(Vec<Vec<u32>>);

impl Registers {
    fn put(&mut self, first: usize, item: usize, lane: usize, (bits, width): (u64, usize)) {
        for bit in 0..width {
            let at = item * width + bit;
            self.0[first + at / 32][lane] |= u32::from(bits >> bit & 1 == 1) << (at % 32);
        }
    }
}

fn check(target_name: &str, op: Op, random: &mut fastrand::Rng) {
    let (target, words) = (Target::parse(target_name).unwrap(), op.name().split('_').collect::<Vec<_>>());
    let sizes: Vec<usize> = words[3].split('x').map(|size| size.parse().unwrap()).collect();
    let blocks = words[4].strip_suffix('b').map_or(1, |count| count.parse().unwrap());
    let (size, depth, lanes) = (sizes[0], sizes[2], target.wave_size() as usize);
    let (result, a_kind, b_kind) = (words[2], words[4 + usize::from(blocks > 1)], words[words.len() - 1]);
    let (is_wmma, is_sparse) = (words[1] == "wmma", words[1] == "smfmac");
    let per_lane = if is_wmma { depth } else { depth * size * blocks / 64 };

    let mut before = Registers(vec![vec![0; lanes]; 64]);
    let mut after = before.clone();
    for block in 0..blocks {
        let mut factor =
            || (0..size).map(|_| (0..depth).map(|_| random.i32(-3..=3)).collect()).collect::<Vec<Vec<_>>>();
        let (mut a, b) = (factor(), factor());
        for (index, k) in (0..size).flat_map(|index| (0..depth).map(move |k| (index, k))) {
            let lane = index + size * (block + blocks * (k / per_lane));
            // A sparse row keeps two neighbours of every four elements.
            let (item, first) = (k % per_lane, (index + k / 4) % 3);
            for lane in (lane..lanes).step_by(if is_wmma { 16 } else { 64 }) {
                before.put(40, item, lane, element(b_kind, b[index][k]));
                match (k % 4).checked_sub(first) {
                    _ if !is_sparse => before.put(32, item, lane, element(a_kind, a[index][k])),
                    Some(nth @ 0..2) => {
                        before.put(32, item / 4 * 2 + nth, lane, element(a_kind, a[index][k]));
                        before.put(48, item / 4 * 2 + nth, lane, (k as u64 % 4, 2));
                    }
                    _ => a[index][k] = 0,
                }
            }
        }
        for (i, j) in (0..size).flat_map(|i| (0..size).map(move |j| (i, j))) {
            let (item, lane) = match (result, size) {
                ("f16" | "bf16", _) => (i / 2 * 2, i % 2 * 16 + j),
                _ if is_wmma => (i / 2, i % 2 * 16 + j),
                ("f64", 4) => (0, 16 * i + 4 * block + j),
                ("f64", _) => (i / 4, i % 4 * 16 + j),
                (_, 4) => (i, 4 * block + j),
                (_, 16) => (4 * block + i % 4, i / 4 * 16 + j),
                _ => (16 * block + i / 8 * 4 + i % 4, i / 4 % 2 * 32 + j),
            };
            let c = random.i32(-9..9);
            before.put(0, item, lane, element(result, c));
            after.put(0, item, lane, element(result, c + (0..depth).map(|k| a[i][k] * b[j][k]).sum::<i32>()));
        }
    }
    let mut inst = with_registers(&target, op);
    inst.mods.neg = if a_kind.starts_with("iu") { 3 } else { 0 };
    // Matrix instructions ignore EXEC.
    let test = Test::new(target_name);
    let body = [test.exec(1), vec![inst]].concat();
    assert!(test.registers(|register, lane| before.0[register][lane], &body)[..32] == after.0[..32], "{op:?}");
}

#[test]
fn every_matrix_instruction_multiplies() {
    let mut random = fastrand::Rng::with_seed(3);
    for target in BOTH {
        let has = |op: &&Op| op.unit() == Unit::Matrix && Target::parse(target).unwrap().supports(**op);
        Op::all().iter().filter(has).for_each(|&op| check(target, op, &mut random));
    }
}

#[test]
fn broadcasts_choose_the_blocks_of_a_and_b() {
    let mut product = inst(Op::V_MFMA_F32_16X16X1_4B_F32, v(0, 16), [v(32, 1), v(33, 1), int(0)]);
    product.mods.extension = Extension::Mfma { cbsz: 2, abid: 3, blgp: 5 };
    let registers = Test::new(CDNA).registers(|_, lane| (lane as f32).to_bits(), &[product]);
    // Row 1 and column 2, of the first block and of the last.
    assert_eq!([registers[1][2], registers[13][2]].map(f32::from_bits), [49.0 * 18.0; 2]);
}
