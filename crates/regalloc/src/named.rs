//! Turns copies to and from named registers into hardware moves.
//!
//! Such a copy depends on where it stands. With them gone, a copy only gives a value a second name, and later steps
//! may move, repeat or remove it freely.

use wavelift_isa::{Op, Operand, Type};
use wavelift_mir::{Arg, Bank, Function, Inst, InstFlags, Opcode, Part, Slot};

pub fn lower_named_copies(function: &mut Function) {
    for block in function.blocks.keys() {
        if !function.blocks[block].insts.iter().any(|inst| is_named_copy(function, inst)) {
            continue;
        }
        let mut insts = Vec::new();
        for inst in std::mem::take(&mut function.blocks[block].insts) {
            if is_named_copy(function, &inst) {
                lower(function, inst, &mut insts);
            } else {
                insts.push(inst);
            }
        }
        function.blocks[block].insts = insts;
    }
}

fn is_named_copy(function: &Function, inst: &Inst) -> bool {
    let is_named = |part: &Part| matches!(part.arg, Arg::Named(_) | Arg::Special(_));
    inst.opcode == Opcode::Copy && function.defs(inst).iter().chain(function.uses(inst)).any(is_named)
}

fn lower(function: &mut Function, mut copy: Inst, insts: &mut Vec<Inst>) {
    let args = |parts: &[Part]| parts.iter().map(|part| part.arg).collect::<Vec<_>>();
    let (defs, uses) = (args(function.defs(&copy)), args(function.uses(&copy)));
    let to_vector = defs.iter().any(|def| def.reg().is_some_and(|reg| function.banks[reg] == Bank::Vector));
    let moves_as_pair = match uses[..] {
        [Arg::Const(low), Arg::Const(high)] => {
            Operand::inline(u64::from(high) << 32 | u64::from(low), Type::U64).is_some()
        }
        [low, high] => low.constant().is_none() && high.constant().is_none(),
        _ => false,
    };
    let (op, width) = match (to_vector, moves_as_pair) {
        (true, _) => (Op::V_MOV_B32, 1),
        (false, true) => (Op::S_MOV_B64, 2),
        (false, false) => (Op::S_MOV_B32, 1),
    };
    copy.opcode = Opcode::Hardware(op);
    for (defs, uses) in defs.chunks(width).zip(uses.chunks(width)) {
        let defs = defs.iter().map(|&arg| Part::new(arg, Slot::Def(0)));
        insts.push(function.with_parts(copy, defs, uses.iter().map(|&arg| Part::new(arg, Slot::Src(0)))));
        copy.flags |= InstFlags::GLUED;
    }
}
