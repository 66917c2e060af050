//! Turns IR into machine IR.
//!
//! Needs a prepared body: reducible, with one return, a preheader and one latch for each loop, no critical edge, no
//! switch, no aggregate, vectors taken apart, and only the operations that the hardware has in some form.
//!
//! One walk over the blocks does everything. `control` gives each block its lanes; `rules` and `memory` choose
//! instructions by looking at the definitions of an operation's operands; `emit` makes the operands legal. A value goes
//! in SGPRs if its operands are there and the scalar unit can compute it. What a rule folds into its user is still
//! emitted on its own, and dropped by register assignment if nothing else reads it.

mod asm;
mod calls;
mod control;
mod emit;
mod entry;
mod memory;
mod rules;
mod selector;
mod shape;
mod waterfall;

use wavelift_ir::{Body, Error, Function, Module, Symbol};
use wavelift_isa::Target;
use wavelift_object::Inputs;

pub use crate::calls::Shared;
use crate::selector::Selector;
use crate::shape::Shape;

/// What selection needs to know about a kernel or a function besides its body. A function has no argument
/// segment but the hidden arguments.
#[derive(Clone, Copy)]
pub struct Kernel<'a> {
    pub module: &'a Module,
    pub target: &'a Target,
    pub function: &'a Function,
    pub shared: &'a Shared,
    /// The size of the explicit arguments.
    pub argument_bytes: u32,
    /// The size of the leading arguments that may be preloaded.
    pub preloadable_bytes: u32,
    /// Where the hidden arguments start in the argument segment.
    pub hidden_offset: u32,
}

pub struct Selected {
    pub function: wavelift_mir::Function,
    pub needs: Needs,
}

/// What the code expects to find when it starts.
#[derive(Clone, Debug, Default)]
pub struct Needs {
    pub inputs: Inputs,
    pub hidden_arguments: bool,
    /// The static LDS, up to where dynamic LDS starts.
    pub lds_bytes: u32,
    pub dynamic_lds: bool,
    /// The stack that a function's variables take, above what register assignment lays out.
    pub variable_bytes: u32,
    pub dynamic_stack: bool,
    pub calls_indirectly: bool,
    /// What each `SymbolAddress` instruction refers to.
    pub symbols: Vec<Symbol>,
}

pub fn select(kernel: Kernel, mut body: Body) -> Result<Selected, Error> {
    asm::expose_outputs(kernel.module, kernel.target, &mut body)?;
    let shape = Shape::settle(&mut body, kernel.function.is_kernel);
    let mut selector = Selector::new(kernel, &body, &shape);
    for &block in &shape.loops.order {
        selector.select_block(block)?;
    }
    selector.link_thread_graph();
    memory::combine(&mut selector.out.function);
    Ok(Selected { function: selector.out.function, needs: selector.needs })
}
