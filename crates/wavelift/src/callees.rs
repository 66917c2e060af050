//! What the functions of a module add to the needs of the kernels that call them.

use wavelift_ir::analysis::Components;
use wavelift_ir::{Module, Symbol};
use wavelift_object::Kernel;

use crate::output::CompiledFunction;

/// Adds to each kernel the registers and the stack of all that it can reach.
pub fn add_to_kernels(module: &Module, functions: &mut [CompiledFunction]) {
    if functions.iter().all(|function| module.functions[function.index].is_kernel) {
        return;
    }
    let is_callee = |at: &usize| !module.functions[functions[*at].index].is_kernel;
    let callees = |function: &CompiledFunction| -> Vec<usize> {
        let named = function.symbols.iter().filter_map(|symbol| match *symbol {
            Symbol::Function(index) => functions.binary_search_by_key(&(index as usize), |each| each.index).ok(),
            Symbol::Global(_) => None,
        });
        let any = 0..if function.calls_indirectly { functions.len() } else { 0 };
        named.chain(any).filter(is_callee).collect()
    };
    let graph: Vec<Vec<usize>> = functions.iter().map(callees).collect();
    // Callees come first. Within a cycle each function is taken to call each of the others once.
    for component in Components::compute(graph.len(), |at| graph[at].iter().copied()).iter() {
        let mut reached = Kernel::default();
        for &callee in component.iter().flat_map(|&at| &graph[at]) {
            let needs = &functions[callee].needs;
            take_most(&mut reached, needs);
            reached.scratch_bytes = reached.scratch_bytes.max(needs.scratch_bytes);
            reached.dynamic_stack |= component.contains(&callee);
        }
        for &at in component {
            let needs = &mut functions[at].needs;
            take_most(needs, &reached);
            needs.scratch_bytes = needs.scratch_bytes.saturating_add(reached.scratch_bytes);
        }
    }
}

fn take_most(needs: &mut Kernel, other: &Kernel) {
    needs.vgprs = needs.vgprs.max(other.vgprs);
    needs.agprs = needs.agprs.max(other.agprs);
    needs.sgprs = needs.sgprs.max(other.sgprs);
    needs.dynamic_stack |= other.dynamic_stack;
}
