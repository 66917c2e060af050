//! Scalar ALU instructions, and chains of them through SCC.

use wavelift_isa::{Op, Operand};
use wavelift_mir::{Arg, Bank, Inst, InstFlags, Slot};

use super::{Emitter, Src};

/// An instruction's sources, made fit for it. Nothing need be emitted between this and the instruction.
#[derive(Clone, Copy)]
pub struct Ready {
    op: Op,
    srcs: [Option<Src>; 2],
}

impl Emitter<'_> {
    /// Brings uniform sources into SGPRs, leaving the constants that the instruction can encode.
    pub fn ready(&mut self, op: Op, srcs: &[Src]) -> Ready {
        let mut ready = Ready { op, srcs: [None; 2] };
        let mut literal = None;
        for (index, &src) in srcs.iter().enumerate() {
            let ty = op.info().srcs[index].expect("the opcode has this source");
            let bits = src.constant();
            ready.srcs[index] = Some(match bits.and_then(|bits| Operand::constant(bits, ty)) {
                Some(Operand::Literal(wanted)) if *literal.get_or_insert(wanted) != wanted => {
                    self.source_in(src, Bank::Scalar)
                }
                Some(_) => src.with_args(&Src::constant64(bits.unwrap_or(0)).args()[..src.len()]),
                None if matches!(src.low(), Arg::Named(_) | Arg::Special(_)) => src,
                None => self.source_in(src, Bank::Scalar),
            });
        }
        ready
    }

    /// Emits the instruction with the given results.
    pub fn emit_into(&mut self, ready: Ready, results: &[Arg], flags: InstFlags) {
        let mut inst = self.begin(ready.op);
        inst.flags = flags;
        self.add(&mut inst, Slot::Def(0), results);
        self.add_sources(&mut inst, ready);
        self.push(inst);
    }

    pub fn add_sources(&mut self, inst: &mut Inst, ready: Ready) {
        for (index, src) in (0..).zip(ready.srcs.iter().flatten()) {
            self.add(inst, Slot::Src(index), src.args());
        }
    }

    pub fn emit(&mut self, ready: Ready, flags: InstFlags) -> Src {
        let results = self.new_regs(Bank::Scalar, self.target.def_dwords(ready.op, 0).into());
        self.emit_into(ready, &results, flags);
        Src::of(&results)
    }

    pub fn salu_wide(&mut self, op: Op, srcs: &[Src]) -> Src {
        let ready = self.ready(op, srcs);
        self.emit(ready, InstFlags::empty())
    }

    pub fn salu(&mut self, op: Op, a: Arg, b: Arg) -> Arg {
        self.salu_wide(op, &[a.into(), b.into()]).low()
    }

    /// Emits an instruction for the sake of SCC alone.
    pub fn test(&mut self, op: Op, a: Src, b: Src) {
        let ready = self.ready(op, &[a, b]);
        self.emit_into(ready, &[Arg::Undef; 2][..self.target.def_dwords(op, 0).into()], InstFlags::empty());
    }

    /// A 64-bit sum or difference: `first` on the low dwords, then `second` on the high ones with the carry.
    pub fn salu_with_carry(&mut self, [first, second]: [Op; 2], a: Src, b: Src) -> Src {
        let high = self.ready(second, &[a.top().into(), b.top().into()]);
        let low = self.salu(first, a.low(), b.low());
        Src::pair(low, self.emit(high, InstFlags::GLUED).low())
    }

    /// Sets M0 for the next instruction, which must be glued to this one.
    pub fn set_m0(&mut self, value: Arg) {
        let ready = self.ready(Op::S_MOV_B32, &[value.into()]);
        self.emit_into(ready, &[Arg::M0], InstFlags::empty());
    }
}
