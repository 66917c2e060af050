//! Liveness of scalar registers, EXEC and SCC, and removal of the scalar instructions that it shows to be dead.
//!
//! Those are mostly EXEC writes that are overwritten before any use or stand at the kernel's end, and what fed them.

use cranelift_entity::SecondaryMap;
use wavelift_isa::{File, Inst, Op, Operand, Reg, Special, Target, Traits, Unit};
use wavelift_mir::{Block, Exit, Test};

use crate::code::{Code, Role};
use crate::registers::Scalars;

/// The scalar registers that an instruction reads, and those that it overwrites.
#[derive(Clone, Copy, Debug, Default)]
pub struct Effects {
    pub reads: Scalars,
    pub writes: Scalars,
}

impl Effects {
    /// `exec` is EXEC at the wave's width.
    #[inline]
    pub fn of(inst: &Inst, exec: Reg) -> Effects {
        let (traits, mut effects) = (inst.op.info().traits, Effects::default());
        let when = |wanted, scalars| if traits.intersects(wanted) { scalars } else { Scalars::NONE };
        let (exec, m0) = (Scalars::of(exec), Scalars::of(Reg::M0));
        effects.reads = when(Traits::READS_EXEC, exec) | when(Traits::READS_SCC, Scalars::SCC);
        effects.writes = when(Traits::WRITES_EXEC, exec) | when(Traits::WRITES_SCC, Scalars::SCC);
        inst.def_regs().filter(|def| def.file == File::Sgpr).for_each(|def| effects.writes |= Scalars::of(def));
        for src in &inst.srcs {
            match *src {
                Operand::Reg(reg) if reg.file == File::Sgpr => effects.reads |= Scalars::of(reg),
                Operand::Special(Special::Scc | Special::Vccz | Special::Execz) => effects.reads = Scalars::ALL,
                _ => {}
            }
        }
        if traits.intersects(Traits::SIDE_EFFECTS | Traits::READS_M0 | Traits::INDIRECT) || inst.loads_to_lds() {
            // Indexed moves, callees and trap handlers reach registers that no operand names.
            let is_indexed = traits.contains(Traits::READS_M0) && inst.op.unit() == Unit::ScalarAlu;
            let reads_any = is_indexed || traits.contains(Traits::INDIRECT) || inst.op == Op::S_TRAP;
            effects.reads |= if reads_any { Scalars::ALL } else { exec | m0 };
        }
        effects
    }

    /// What is live before, given what is live after.
    #[inline]
    pub fn before(self, live: Scalars) -> Scalars {
        (live - self.writes) | self.reads
    }
}

/// Removes dead scalar instructions. Returns what is live after each block's last line.
pub(crate) fn remove_dead(code: &mut Code, target: &Target) -> SecondaryMap<Block, Scalars> {
    let exec = target.exec();
    let mut live_in = SecondaryMap::<Block, Scalars>::with_capacity(code.len());
    let live_after = |exit: Exit, live_in: &SecondaryMap<Block, Scalars>| {
        let tested = match exit {
            Exit::Branch { test: Test::SccSet | Test::SccClear, .. } => Scalars::SCC,
            Exit::Branch { test: Test::VccZero | Test::VccNotZero, .. } => Scalars::of(target.vcc()),
            Exit::Branch { .. } => Scalars::of(exec),
            Exit::Jump(_) | Exit::End => Scalars::NONE,
        };
        exit.successors().fold(tested, |live, successor| live | live_in[successor])
    };

    // Without a loop, the one backward sweep below finds everything.
    if code.iter().any(|(block, data)| data.exit.successors().any(|to| to <= block)) {
        let mut summaries = SecondaryMap::<Block, Effects>::with_capacity(code.len());
        for (block, data) in code.iter() {
            for effects in data.lines.iter().rev().map(|line| Effects::of(&line.inst, exec)) {
                let Effects { reads, writes } = summaries[block];
                summaries[block] = Effects { reads: effects.before(reads), writes: writes | effects.writes };
            }
        }
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for (block, data) in code.iter().rev() {
                let live = summaries[block].before(live_after(data.exit, &live_in));
                changed |= std::mem::replace(&mut live_in[block], live) != live;
            }
        }
    }

    let (mut live_out, mut dead) = (SecondaryMap::with_capacity(code.len()), Vec::new());
    for (block, data) in code.iter_mut().rev() {
        let mut live = live_after(data.exit, &live_in);
        live_out[block] = live;
        for (position, line) in data.lines.iter().enumerate().rev() {
            let (op, effects) = (line.inst.op, Effects::of(&line.inst, exec));
            let is_pure = op.unit() == Unit::ScalarAlu && !op.is(Traits::SIDE_EFFECTS | Traits::INDIRECT);
            if is_pure && line.role == Role::Plain && !line.is_verbatim && !effects.writes.meets(live) {
                dead.push(position);
            } else {
                live = effects.before(live);
            }
        }
        live_in[block] = live;
        if !dead.is_empty() {
            let mut positions = 0..;
            data.lines.retain(|_| {
                let position = positions.next();
                dead.pop_if(|dead| Some(*dead) == position).is_none()
            });
        }
    }
    live_out
}
