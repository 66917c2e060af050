//! RDNA 4's hazard on SGPRs, from section 5.7 of its manual.
//!
//! Once the vector ALU has read a register of an aligned pair, a later write to that pair can be missed by whatever
//! reads it next, however long ago the first read was. `s_wait_alu` before that reader is the cure. A scalar or buffer
//! access waits for all such writes by itself, and so does the scalar ALU for those of the vector ALU.
//!
//! Needs the final order of instructions.

use wavelift_isa::{Feature, File, Inst, Op, Reg, Target, Traits, Unit};
use wavelift_mir::{Block, Exit, Test};

use crate::code::{Code, Insertions};
use crate::dataflow::{self, Analysis};

// The fields of `s_wait_alu` that wait for each kind of write when they are zero.
const SCALAR_WRITES: i32 = 1;
const VECTOR_WRITES_OF_VCC: i32 = 1 << 1;
const VECTOR_WRITES: i32 = 7 << 9;
pub(crate) const ALL_WRITES: i32 = SCALAR_WRITES | VECTOR_WRITES_OF_VCC | VECTOR_WRITES;

const VCC: u128 = 0b11 << Reg::VCC_INDEX;

pub(crate) fn wait_for(writes: i32) -> Inst {
    Inst::new(Op::S_WAITCNT_DEPCTR).with_imm(0xffff & !writes)
}

pub(crate) fn cure(code: &mut Code, target: &Target, is_callee: bool) {
    if !target.has(Feature::SGPR_READ_BUG) {
        return;
    }
    let insertions = dataflow::solve(code, &mut SgprReads { code, is_callee });
    for (block, insertions) in code.values_mut().zip(insertions).filter(|(_, insertions)| !insertions.is_empty()) {
        block.splice(&insertions);
    }
}

#[derive(Clone, Copy, Default, PartialEq)]
struct State {
    /// A bit for each pair that the vector ALU has read.
    exposed: u64,
    /// A bit for each register of those pairs whose write may be missed, by the ALU that made it.
    by_scalar: u128,
    by_vector: u128,
}

/// The registers that the hazard can touch, each with the bit of its pair and its own bits. VCC counts as one.
fn concerned(registers: impl Iterator<Item = Reg>) -> impl Iterator<Item = (u64, u128)> {
    registers.filter(|reg| reg.file == File::Sgpr && reg.index < Reg::M0_INDEX).map(|reg| {
        let bits = ((1 << reg.count) - 1) << reg.index;
        (1 << (reg.index / 2), if bits & VCC != 0 { VCC } else { bits })
    })
}

impl State {
    /// Notes that an ALU reads `registers`. Returns the writes that it must wait for.
    fn read(&mut self, registers: impl Iterator<Item = Reg>, is_vector: bool) -> i32 {
        let mut writes = 0;
        for (pair, bits) in concerned(registers) {
            let (kind, field) = if bits == VCC { (VCC, VECTOR_WRITES_OF_VCC) } else { (!VCC, VECTOR_WRITES) };
            if is_vector {
                self.exposed |= pair;
            } else if self.exposed & pair != 0 {
                self.by_vector &= !kind;
            }
            writes |= if self.by_scalar & bits != 0 { SCALAR_WRITES } else { 0 };
            writes |= if self.by_vector & bits != 0 { field } else { 0 };
        }
        self.wait(writes);
        writes
    }

    fn write(&mut self, inst: &Inst, is_vector: bool) {
        let exposed = self.exposed;
        for (_, bits) in concerned(inst.def_regs()).filter(|(pair, _)| exposed & pair != 0) {
            if bits == VCC {
                (self.by_scalar, self.by_vector) = (self.by_scalar & !VCC, self.by_vector & !VCC);
            }
            *if is_vector { &mut self.by_vector } else { &mut self.by_scalar } |= bits;
        }
    }

    fn wait(&mut self, writes: i32) {
        let unless = |field: i32, bits: u128| if writes & field == field { !bits } else { u128::MAX };
        self.by_scalar &= unless(SCALAR_WRITES, u128::MAX);
        self.by_vector &= unless(VECTOR_WRITES_OF_VCC, VCC) & unless(VECTOR_WRITES, !VCC);
    }
}

struct SgprReads<'a> {
    code: &'a Code,
    is_callee: bool,
}

impl Analysis for SgprReads<'_> {
    type State = State;

    fn visit(&mut self, block: Block, state: &mut State, insertions: &mut Insertions) {
        let data = &self.code[block];
        if self.is_callee {
            state.exposed = u64::MAX;
        }
        for (position, bundle) in data.bundles() {
            let inst = &bundle[0].inst;
            match inst.op.unit() {
                Unit::ScalarMemory | Unit::Buffer => state.wait(ALL_WRITES),
                Unit::Control if inst.op == Op::S_WAITCNT_DEPCTR => state.wait(!inst.mods.imm),
                unit if unit == Unit::ScalarAlu || unit.is_vector_alu() => {
                    let writes = state.read(bundle.iter().flat_map(|line| line.inst.src_regs()), unit.is_vector_alu());
                    insertions.extend((writes != 0).then(|| (position, wait_for(writes))));
                    if inst.op.is(Traits::INDIRECT) {
                        state.exposed = u64::MAX;
                    }
                    state.write(inst, unit.is_vector_alu());
                }
                _ => {}
            }
        }
        if let Exit::Branch { test: Test::VccZero | Test::VccNotZero, .. } = data.exit {
            let writes = state.read([Reg::vcc(2)].into_iter(), false);
            insertions.extend((writes != 0).then(|| (data.lines.len(), wait_for(writes))));
        }
    }

    fn merge(into: &mut State, other: &State) -> bool {
        let merged = State {
            exposed: into.exposed | other.exposed,
            by_scalar: into.by_scalar | other.by_scalar,
            by_vector: into.by_vector | other.by_vector,
        };
        std::mem::replace(into, merged) != merged
    }
}
