//! Scalar variables along the wave graph, put in SSA form as the graph is laid down.
//!
//! A wave does not go straight from a block to its successor, so a scalar that the one hands to the other must be
//! carried through the blocks between. Each edge carries the few variables that are open, and a block with several
//! incoming edges gets a phi for each one on which they differ.

use smallvec::SmallVec;
use wavelift_ir::{Block, Value};
use wavelift_mir::{self as mir, Arg, Bank, Exit, Phi};

use crate::emit::{Args, Emitter};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Variable {
    /// The lanes that wait for a block. Empty until it is first set.
    Waiting(Block),
    /// A divergent truth value to which each lane adds its bit once. Empty until it is first set.
    Gathered(Value),
    /// A divergent truth value in which lanes overwrite their bits.
    Latest(Value),
    /// A value that the whole wave hands to a phi.
    Handed(Value),
}

impl Variable {
    fn initial(self) -> Arg {
        match self {
            Variable::Waiting(_) | Variable::Gathered(_) => Arg::Const(0),
            Variable::Latest(_) | Variable::Handed(_) => Arg::Undef,
        }
    }
}

/// The open variables, in order.
#[derive(Clone, Default)]
pub struct Variables(Vec<(Variable, Args)>);

impl Variables {
    fn find(&self, variable: Variable) -> Result<usize, usize> {
        self.0.binary_search_by_key(&variable, |entry| entry.0)
    }

    pub fn get(&self, variable: Variable, dwords: usize) -> Args {
        self.find(variable).map_or_else(|_| Args::from_elem(variable.initial(), dwords), |at| self.0[at].1.clone())
    }

    pub fn set(&mut self, variable: Variable, args: Args) {
        match self.find(variable) {
            Ok(at) => self.0[at].1 = args,
            Err(at) => self.0.insert(at, (variable, args)),
        }
    }

    /// Reads a variable for the last time.
    pub fn close(&mut self, variable: Variable, dwords: usize) -> Args {
        self.find(variable).map_or_else(|_| Args::from_elem(variable.initial(), dwords), |at| self.0.remove(at).1)
    }
}

/// An edge of the wave graph whose target has not been made yet.
pub struct Edge {
    pub from: mir::Block,
    /// Whether it is the way that a conditional branch takes when its test holds.
    pub is_taken: bool,
    pub variables: Variables,
    /// EXEC holds the lanes of this block, if that is known.
    pub lanes: Option<Block>,
}

impl Emitter<'_> {
    /// Points the edge at `to`.
    pub fn connect(&mut self, from: mir::Block, is_taken: bool, to: mir::Block) {
        match &mut self.function.blocks[from].exit {
            Exit::Branch { taken, .. } if is_taken => *taken = to,
            Exit::Branch { otherwise, .. } => *otherwise = to,
            exit => *exit = Exit::Jump(to),
        }
        self.function.blocks[to].wave_preds.push(from);
    }

    /// Starts a block that the edges lead to, and returns the variables there.
    pub fn start_block_after(&mut self, mut edges: SmallVec<[Edge; 2]>) -> Variables {
        let origins: SmallVec<[mir::Block; 2]> = edges.iter().map(|edge| edge.from).collect();
        if edges.len() > 1 {
            for edge in &mut edges {
                if matches!(self.function.blocks[edge.from].exit, Exit::Branch { .. }) {
                    let own = self.start_block();
                    self.connect(edge.from, edge.is_taken, own);
                    edge.from = own;
                }
            }
        }
        let block = self.start_block();
        edges.iter().for_each(|edge| self.connect(edge.from, edge.is_taken, block));
        if edges.len() <= 1 {
            return edges.pop().map_or_else(Variables::default, |edge| edge.variables);
        }

        let mut open: Vec<_> =
            edges.iter().flat_map(|edge| &edge.variables.0).map(|(v, args)| (*v, args.len())).collect();
        open.sort_unstable();
        open.dedup();
        let merge = |(variable, dwords)| {
            let inputs: SmallVec<[Args; 2]> = edges.iter().map(|edge| edge.variables.get(variable, dwords)).collect();
            (variable, self.merge(variable, inputs, &origins))
        };
        Variables(open.into_iter().map(merge).collect())
    }

    fn merge(&mut self, variable: Variable, mut inputs: SmallVec<[Args; 2]>, origins: &[mir::Block]) -> Args {
        if inputs.iter().all(|input| *input == inputs[0]) {
            return inputs.swap_remove(0);
        }
        for (input, &origin) in inputs.iter_mut().zip(origins) {
            if let Exit::Branch { optional, .. } = &mut self.function.blocks[origin].exit {
                // Running the skipped code with no lanes would hand over a value that no lane sent.
                *optional &= !matches!(variable, Variable::Handed(_));
                // Set a constant before the skip, so that the skip's edge needs no code of its own.
                if input.iter().all(|arg| matches!(arg, Arg::Const(_))) {
                    *input = self.copy_at_start_of(origin, input, Bank::Scalar);
                }
            }
        }
        let phi = |dword| self.phi(Bank::Scalar, inputs.iter().map(|input| input[dword]).collect());
        (0..inputs[0].len()).map(phi).collect()
    }

    /// Adds a phi to the current block.
    pub fn phi(&mut self, bank: Bank, inputs: SmallVec<[Arg; 2]>) -> Arg {
        let result = self.new_reg(bank);
        self.function.blocks[self.block].phis.push(Phi { result, inputs });
        Arg::Reg(result)
    }
}
