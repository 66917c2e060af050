//! Transposing loads from LDS.
//!
//! Each lane loads from its own address as usual. The elements of sixteen lanes, in order, then form the rows of a
//! matrix with sixteen columns, and each of those lanes is left with one column.

use wavelift_isa::Inst;

use crate::Cause;
use crate::fault::forbid;
use crate::program::{Action, Machine};

const COLUMNS: usize = 16;

pub fn after(load: Action, machine: &Machine, inst: &Inst) -> Result<Action, Cause> {
    let width = inst.op.name().rsplit_once("_b").and_then(|(_, bits)| bits.parse::<usize>().ok());
    let (width, row) = (width.ok_or(Cause::UNKNOWN)?, machine.row(inst.defs[0])?);
    let dwords = usize::from(machine.target.def_dwords(inst.op, 0));
    let per_lane = 32 * dwords / width;
    Ok(Box::new(move |wave, context| {
        forbid(wave.exec() != u64::MAX, "a transposing load needs every lane")?;
        load(wave, context)?;
        let loaded: [u128; 64] = std::array::from_fn(|lane| {
            (0..dwords).map(|dword| u128::from(wave.row(row + dword)[lane]) << (32 * dword)).sum()
        });
        for lane in 0..loaded.len() {
            let element = |index: usize| {
                let at = index * COLUMNS + lane % COLUMNS;
                loaded[lane - lane % COLUMNS + at / per_lane] >> (at % per_lane * width) & ((1 << width) - 1)
            };
            let column: u128 = (0..per_lane).map(|index| element(index) << (index * width)).sum();
            (0..dwords).for_each(|dword| wave.row_mut(row + dword)[lane] = (column >> (32 * dword)) as u32);
        }
        Ok(())
    }))
}
