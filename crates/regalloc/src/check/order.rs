//! Checks what does not pass through assigned registers: that effects happen once and in order, and that
//! instructions find SCC, M0 and EXEC as the same instructions left them.

use cranelift_entity::SecondaryMap;
use wavelift_isa::{Op, Reg, Traits};
use wavelift_mir::{Arg, Block, Function, Inst, InstFlags, Opcode, Ordering, Part};

use crate::emit::Emitted;
use crate::schedule::{Chains, may_alias};

/// For each item, the instruction of the function that it stands for.
pub type Trace<'a> = Vec<Option<&'a Inst>>;

/// Finds each item's instruction, and checks their order.
pub fn trace<'a>(function: &'a Function, emitted: &Emitted) -> Result<SecondaryMap<Block, Trace<'a>>, String> {
    let mut by_first_part = vec![None; function.parts.len()];
    for inst in function.blocks.values().flat_map(|block| &block.insts).filter(|inst| has_parts(inst)) {
        by_first_part[inst.first_part as usize] = Some(inst);
    }
    let (mut origins, mut traces) = (emitted.origins.iter(), SecondaryMap::<Block, Trace>::new());
    // Instructions without operands all have effects, and so keep their order.
    let insts = function.blocks.values().flat_map(|block| &block.insts);
    let mut bare = insts
        .filter(|inst| !has_parts(inst) && !matches!(inst.opcode, Opcode::ScheduleBarrier | Opcode::ScheduleGroup(_)));
    for block in function.blocks.keys() {
        let trace: Trace = (origins.by_ref().take(emitted.program.blocks[block].items.len()))
            .map(|origin| {
                origin.and_then(|first| if first == u32::MAX { bare.next() } else { by_first_part[first as usize] })
            })
            .collect();
        traces[block] = trace;
    }
    let before = || function.blocks.iter().map(|(block, data)| (block, data.insts.iter()));
    let after = || function.blocks.keys().map(|block| (block, traces[block].iter().flatten().copied()));
    let chains = Chains::new(function);
    if observations(function, &chains, before()) != observations(function, &chains, after()) {
        return Err("effects, or the readers and writers of SCC, M0 or EXEC, have changed".into());
    }
    memory_order(function, before().flat_map(|(_, insts)| insts), after().flat_map(|(_, insts)| insts))?;
    Ok(traces)
}

fn has_parts(inst: &Inst) -> bool {
    inst.def_count + inst.use_count > 0
}

/// No access, fence or barrier may have overtaken one that it conflicts with.
fn memory_order<'a>(
    function: &Function,
    before: impl Iterator<Item = &'a Inst>,
    after: impl Iterator<Item = &'a Inst>,
) -> Result<(), String> {
    let is_fence = |inst: &Inst| {
        let is_weak = matches!(inst.memory.ordering, Ordering::NotAtomic | Ordering::Unordered | Ordering::Monotonic);
        inst.opcode == Opcode::Fence || inst.op() == Some(Op::S_BARRIER) || inst.is(Traits::SIDE_EFFECTS) || !is_weak
    };
    let matters = |inst: &&Inst| {
        is_fence(inst) || (inst.is(Traits::LOAD | Traits::STORE | Traits::ATOMIC) && !inst.memory.invariant)
    };
    let conflict = |a: &Inst, b: &Inst| {
        let may_write = function.has_effect(a) || function.has_effect(b);
        is_fence(a)
            || is_fence(b)
            || (a.memory.volatile && b.memory.volatile)
            || (may_write && a.memory.spaces.intersects(b.memory.spaces) && may_alias(function, a, b))
    };
    let mut pending: std::collections::VecDeque<&Inst> = before.filter(matters).collect();
    for inst in after.filter(matters) {
        let overtaken = pending.iter().position(|&other| std::ptr::eq(other, inst)).ok_or("an access is repeated")?;
        if let Some(other) = pending.range(..overtaken).find(|other| conflict(inst, other)) {
            return Err(format!("`{}` has overtaken `{}`", function.show_inst(inst), function.show_inst(other)));
        }
        pending.remove(overtaken);
    }
    Ok(())
}

type Id = *const Inst;

/// Each instruction that has an effect or depends on where it stands, and each branch on SCC: with its region, and
/// the last writers in its block of the implicit registers that it reads.
fn observations<'a>(
    function: &Function,
    chains: &Chains,
    blocks: impl Iterator<Item = (Block, impl Iterator<Item = &'a Inst>)>,
) -> Vec<(Option<Id>, Block, [Option<Id>; 3])> {
    let names = |parts: &[Part], index: u8| parts.iter().any(|part| part.arg == Arg::named(index));
    let mut seen = Vec::new();
    for (block, insts) in blocks {
        let mut writers = [None; 3];
        for inst in insts
            .filter(|inst| !matches!(inst.opcode, Opcode::Copy | Opcode::ScheduleBarrier | Opcode::ScheduleGroup(_)))
        {
            let (defs, uses) = (function.defs(inst), function.uses(inst));
            let reads = [
                inst.is(Traits::READS_SCC),
                inst.flags.contains(InstFlags::GLUED) && (inst.is(Traits::READS_M0) || names(uses, Reg::M0_INDEX)),
                names(uses, Reg::EXEC_INDEX) || (inst.is(Traits::READS_EXEC) && writers[2].is_some()),
            ];
            if function.has_effect(inst) || reads.contains(&true) || inst.is(Traits::LOAD | Traits::CROSS_LANE) {
                let read_from = std::array::from_fn(|index| writers[index].filter(|_| reads[index]));
                seen.push((Some(inst as Id), chains.first(block), read_from));
            }
            let writes = [
                inst.writes_scc(),
                inst.is(Traits::WRITES_M0) || names(defs, Reg::M0_INDEX),
                inst.is(Traits::WRITES_EXEC) || names(defs, Reg::EXEC_INDEX),
            ];
            writers = std::array::from_fn(|index| if writes[index] { Some(inst as Id) } else { writers[index] });
        }
        seen.extend(function.blocks[block].exit.reads_scc().then_some((None, block, [writers[0], None, None])));
    }
    seen.sort_unstable();
    seen
}
