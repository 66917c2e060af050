//! Instructions and modifiers that move data between lanes.

use wavelift_isa::{Extension, Feature, Inst, Op};

use super::Workspace;
use crate::Cause;
use crate::control::{scalar_result, simple};
use crate::program::{Action, Machine};
use crate::scoreboard::Queue;
use crate::wave::{LANES, Mode, Row, Wave, active_lanes};

/// The lane from which DPP16 with `control` takes `lane`'s value.
fn dpp_source(control: u16, lane: usize) -> Option<usize> {
    let (row, place, count) = (lane & !15, lane & 15, usize::from(control & 15));
    match control {
        0x000..=0x0FF => Some(lane & !3 | usize::from(control >> (2 * (lane & 3)) & 3)), // quad_perm
        0x101..=0x10F => (place + count < 16).then_some(lane + count),                   // row_shl
        0x111..=0x11F => (place >= count).then(|| lane - count),                         // row_shr
        0x121..=0x12F => Some(row + (place + 16 - count) % 16),                          // row_ror
        0x130 => (lane < 63).then_some(lane + 1),                                        // wave_shl
        0x134 => Some((lane + 1) % 64),                                                  // wave_rol
        0x138 => lane.checked_sub(1),                                                    // wave_shr
        0x13C => Some((lane + 63) % 64),                                                 // wave_ror
        0x140 => Some(lane ^ 15),                                                        // row_mirror
        0x141 => Some(lane ^ 7),                                                         // row_half_mirror
        0x142 => row.checked_sub(1),                                                     // row_bcast:15
        0x143 => (lane & 32).checked_sub(1),                                             // row_bcast:31
        0x150..=0x15F => Some(row | count),                                              // row_share, row_newbcast
        0x160..=0x16F => Some(lane ^ count),                                             // row_xmask
        _ => None,
    }
}

/// What a lane does if its source lane is missing or inactive.
#[derive(Clone, Copy)]
struct Bounds {
    fetch_inactive: bool,
    /// It reads zero; otherwise it is left out.
    zero: bool,
}

impl Bounds {
    const ZERO: Bounds = Bounds { fetch_inactive: false, zero: true };

    /// Gives each active lane the value of its `source` lane, and returns the lanes that have one.
    #[inline]
    fn gather(
        self,
        wave: &Wave,
        row: Row,
        source: impl Fn(usize) -> Option<usize>,
        mut put: impl FnMut(usize, u32),
    ) -> u64 {
        let (exec, values, mut served) = (wave.exec(), wave.row(row), 0);
        for lane in active_lanes(exec) {
            let from = source(lane).filter(|&from| self.fetch_inactive || exec >> from & 1 == 1);
            put(lane, from.and_then(|from| values.get(from).copied()).unwrap_or(0));
            served |= u64::from(from.is_some() || self.zero) << lane;
        }
        served
    }

    fn permute(self, wave: &mut Wave, to: Row, from: Row, source: impl Fn(&Wave, usize) -> usize) {
        let mut values = [0; 2 * LANES];
        let served = self.gather(wave, from, |lane| Some(source(wave, lane)), |lane, value| values[lane] = value);
        write(wave, to, served, &values);
    }
}

fn write(wave: &mut Wave, row: Row, lanes: u64, values: &[u32; 2 * LANES]) {
    let row = wave.row_mut(row);
    active_lanes(lanes).for_each(|lane| row[lane] = values[lane]);
}

pub struct Dpp {
    row: Row,
    is_wide: bool,
    sources: [Option<u8>; 2 * LANES],
    /// The lanes that the row and bank masks let write.
    enabled: u64,
    bounds: Bounds,
}

impl Dpp {
    pub fn of(machine: &Machine, inst: &Inst) -> Result<Option<Dpp>, Cause> {
        let (sources, enabled, bounds) = match inst.mods.extension {
            Extension::Dpp { control, row_mask, bank_mask, bound_control, fetch_inactive } => {
                let enabled =
                    (0..64).map(|lane| u64::from(row_mask >> (lane / 16) & bank_mask >> (lane / 4 % 4) & 1) << lane);
                let sources = std::array::from_fn(|lane| dpp_source(control, lane).map(|from| from as u8));
                (sources, enabled.sum(), Bounds { fetch_inactive, zero: bound_control })
            }
            Extension::Dpp8 { lanes: [low, middle, high], fetch_inactive } => {
                let selects = u32::from_le_bytes([low, middle, high, 0]);
                let sources = std::array::from_fn(|lane| Some(lane as u8 & !7 | (selects >> (lane % 8 * 3)) as u8 & 7));
                (sources, u64::MAX, Bounds { fetch_inactive, zero: true })
            }
            _ => return Ok(None),
        };
        let is_wide = inst.srcs[0].reg().is_some_and(|register| register.count > 1);
        Ok(Some(Dpp { row: machine.row(inst.srcs[0])?, is_wide, sources, enabled, bounds }))
    }

    /// Moves the first source into the workspace, and returns the lanes that take part in the instruction.
    pub fn fetch(&self, wave: &Wave, workspace: &mut Workspace) -> u64 {
        let (source, moved) = (|lane: usize| self.sources[lane].map(usize::from), &mut workspace.moved);
        if self.is_wide {
            self.bounds
                .gather(wave, self.row + 1, source, |lane, value| moved[lane / LANES].high[lane % LANES] = value);
        }
        self.enabled
            & self.bounds.gather(wave, self.row, source, |lane, value| moved[lane / LANES].low[lane % LANES] = value)
    }
}

/// Refuses to run `action` while M0 indexes the registers, which it does not model.
pub fn unindexed(action: Action) -> Action {
    Box::new(move |wave, context| {
        if wave.mode.has(Mode::INDEXING) {
            return Err(Cause::Unsupported("this instruction with register indexing on").into());
        }
        action(wave, context)
    })
}

pub fn prepare(machine: &Machine, inst: &Inst) -> Result<Action, Cause> {
    let (from, to) = (|| machine.row(inst.srcs[0]), || machine.row(inst.defs[0]));
    Ok(unindexed(match inst.op {
        Op::V_READFIRSTLANE_B32 => {
            let (from, to) = (from()?, scalar_result(inst)?);
            simple(move |wave| {
                wave.write_scalar(to, wave.row(from)[active_lanes(wave.exec()).next().unwrap_or(0)].into())
            })
        }
        Op::V_READLANE_B32 => {
            let (from, to, lane) = (from()?, scalar_result(inst)?, machine.scalar_source(inst, 1)?);
            simple(move |wave| {
                wave.write_scalar(to, wave.row(from)[wave.scalar(lane) as usize & (wave.lanes() - 1)].into())
            })
        }
        Op::V_WRITELANE_B32 => {
            let (to, value, lane) = (to()?, machine.scalar_source(inst, 0)?, machine.scalar_source(inst, 1)?);
            simple(move |wave| {
                let (value, lane) = (wave.scalar(value) as u32, wave.scalar(lane) as usize & (wave.lanes() - 1));
                wave.row_mut(to)[lane] = value;
            })
        }
        Op::V_PERMLANE16_B32 | Op::V_PERMLANEX16_B32 => {
            let (from, to, selects) =
                (from()?, to()?, [machine.scalar_source(inst, 1)?, machine.scalar_source(inst, 2)?]);
            let bounds = Bounds { fetch_inactive: inst.mods.op_sel & 1 != 0, zero: inst.mods.op_sel & 2 != 0 };
            let other_row = if inst.op == Op::V_PERMLANEX16_B32 { 16 } else { 0 };
            let source = move |wave: &Wave, lane: usize| {
                (lane & !15 ^ other_row) | (wave.scalar(selects[lane / 8 % 2]) >> (lane % 8 * 4)) as usize & 15
            };
            simple(move |wave| bounds.permute(wave, to, from, source))
        }
        Op::V_PERMLANE16_VAR_B32 | Op::V_PERMLANEX16_VAR_B32 => {
            let (from, to, selects) = (from()?, to()?, machine.row(inst.srcs[1])?);
            let bounds = Bounds { fetch_inactive: inst.mods.op_sel & 1 != 0, zero: inst.mods.op_sel & 2 != 0 };
            let other_row = if inst.op == Op::V_PERMLANEX16_VAR_B32 { 16 } else { 0 };
            let source =
                move |wave: &Wave, lane: usize| (lane & !15 ^ other_row) | wave.row(selects)[lane] as usize & 15;
            simple(move |wave| bounds.permute(wave, to, from, source))
        }
        Op::V_PERMLANE16_SWAP_B32 | Op::V_PERMLANE32_SWAP_B32 => {
            let (first, second) = (to()?, from()?);
            let bounds = Bounds { fetch_inactive: inst.mods.op_sel & 1 != 0, zero: inst.mods.op_sel & 2 != 0 };
            // The lanes of the first register that change places with the other lanes of the second.
            let (distance, upper) =
                if inst.op == Op::V_PERMLANE16_SWAP_B32 { (16, 0xFFFF_0000_FFFF_0000) } else { (32, u64::MAX << 32) };
            simple(move |wave| {
                let moves = [(first, second, upper), (second, first, !upper)].map(|(to, from, lanes)| {
                    let mut values = [0; 2 * LANES];
                    let served =
                        bounds.gather(wave, from, |lane| Some(lane ^ distance), |lane, value| values[lane] = value);
                    (to, lanes & served, values)
                });
                moves.iter().for_each(|(to, lanes, values)| write(wave, *to, *lanes, values));
            })
        }
        Op::V_PERMLANE64_B32 => {
            let (from, to, bounds) = (from()?, to()?, Bounds { fetch_inactive: true, zero: true });
            simple(move |wave| {
                if wave.lanes() == 64 {
                    bounds.permute(wave, to, from, |_, lane| lane ^ 32);
                }
            })
        }
        _ => return Err(Cause::UNKNOWN),
    }))
}

/// The lane from which `ds_swizzle_b32` with `pattern` takes `lane`'s value.
fn swizzle_source(pattern: usize, lane: usize) -> usize {
    let (mask, middle, top) = (pattern & 31, pattern >> 5 & 31, pattern >> 10 & 31);
    let within = match pattern {
        0xE000.. => usize::from((lane as u8).reverse_bits() >> 3) >> mask.count_ones() | lane & mask,
        0xC000.. => lane & mask | (lane + if top & 1 == 1 { 32 - middle } else { middle }) & !mask,
        0x8000.. => lane & !3 | pattern >> (2 * (lane & 3)) & 3,
        _ => (lane & mask | middle) ^ top,
    };
    lane & 32 | within & 31
}

/// `ds_swizzle_b32`, `ds_permute_b32` and `ds_bpermute_b32`, which use the LDS hardware but none of its memory.
pub fn permute_through_lds(machine: &Machine, inst: &Inst) -> Result<Action, Cause> {
    let (op, offset) = (inst.op, inst.mods.imm as u32);
    let (to, first) = (machine.row(inst.defs[0])?, machine.row(inst.srcs[0])?);
    let data = if op == Op::DS_SWIZZLE_B32 { first } else { machine.row(inst.srcs[1])? };
    let slots = inst.def_regs().next().map_or(0..0, |register| machine.slots(register));
    // On RDNA 2 and 3, a permutation stays within each half of a wave64.
    let is_halved = machine.target.has(Feature::WAVE32) && !machine.target.supports(Op::DS_BPERMUTE_FI_B32);
    let reach = if is_halved { 31 } else { machine.target.wave_size() as usize - 1 };
    let addressed = move |wave: &Wave, lane: usize| {
        lane & !reach | (wave.row(first)[lane].wrapping_add(offset) / 4) as usize & reach
    };
    Ok(Box::new(move |wave, context| {
        match op {
            Op::DS_SWIZZLE_B32 => Bounds::ZERO.permute(wave, to, data, |_, lane| swizzle_source(offset as usize, lane)),
            Op::DS_BPERMUTE_B32 => Bounds::ZERO.permute(wave, to, data, addressed),
            Op::DS_BPERMUTE_FI_B32 => Bounds { fetch_inactive: true, zero: true }.permute(wave, to, data, addressed),
            _ => {
                let mut values = [0; 2 * LANES];
                active_lanes(wave.exec()).for_each(|lane| values[addressed(wave, lane)] = wave.row(data)[lane]);
                write(wave, to, wave.exec(), &values);
            }
        }
        Ok(wave.begin_load(Queue::Lds, slots.clone(), context.transfers)?)
    }))
}
