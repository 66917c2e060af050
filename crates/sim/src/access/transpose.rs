//! Transposing loads.
//!
//! Each lane loads from its own address as usual. The elements of sixteen lanes, in order, then form the rows of a
//! matrix with sixteen columns, and each of those lanes is left with one column. A load from global memory does the
//! same with eight lanes of eight elements.

use wavelift_isa::{Inst, Unit};

use crate::Cause;
use crate::fault::forbid;
use crate::program::{Action, Machine};

pub fn after(load: Action, machine: &Machine, inst: &Inst) -> Result<Action, Cause> {
    let bits = inst.op.name().rsplit_once("_b").and_then(|(_, bits)| bits.parse::<usize>().ok());
    let (bits, row) = (bits.ok_or(Cause::UNKNOWN)?, machine.row(inst.defs[0])?);
    let (width, columns) = match inst.op.unit() {
        Unit::Lds => (bits, 16),
        _ if machine.target.wave_size() == 32 => (bits / 8, 8),
        _ => return Err(Cause::Unsupported("transposing loads from global memory in wave64")),
    };
    let dwords = usize::from(machine.target.def_dwords(inst.op, 0));
    let per_lane = 32 * dwords / width;
    Ok(Box::new(move |wave, context| {
        forbid(wave.exec().count_ones() as usize != wave.lanes(), "a transposing load needs every lane")?;
        load(wave, context)?;
        let of_lane =
            |lane: usize| (0..dwords).map(|dword| u128::from(wave.row(row + dword)[lane]) << (32 * dword)).sum();
        let loaded: Vec<u128> = (0..wave.lanes()).map(of_lane).collect();
        for lane in 0..loaded.len() {
            let element = |index: usize| {
                let at = index * columns + lane % columns;
                loaded[lane - lane % columns + at / per_lane] >> (at % per_lane * width) & ((1 << width) - 1)
            };
            let column: u128 = (0..per_lane).map(|index| element(index) << (index * width)).sum();
            (0..dwords).for_each(|dword| wave.row_mut(row + dword)[lane] = (column >> (32 * dword)) as u32);
        }
        Ok(())
    }))
}
