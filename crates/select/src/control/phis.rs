//! Phis, and values that outlive a divergent loop.
//!
//! A vector phi stays a phi, of the thread graph. A scalar one becomes a [`Variable`] of the wave graph. Where lanes
//! meet from different paths, a truth value is neither: each path adds its own lanes' bits to one mask.

use cranelift_entity::EntityRef;
use smallvec::{SmallVec, smallvec};
use wavelift_ir::analysis::Loop;
use wavelift_ir::{Block, Type, Value};
use wavelift_mir::{Arg, Bank};

use super::variables::Variable;
use crate::emit::{Args, Logic, Src};
use crate::selector::{Field, Rest, Selector};

/// What one predecessor gives each phi of a block.
pub type Inputs = Vec<Args>;

impl Selector<'_> {
    fn dwords_of(&self, value: Value) -> usize {
        let ty = self.body.ty(value);
        if ty == Type::I1 { self.out.exec().len() } else { ty.dwords() as usize }
    }

    fn variable_of(&self, block: Block, phi: Value) -> Variable {
        let is_gathered = self.body.ty(phi) == Type::I1 && self.shape.uniformity.is_divergent_join(block);
        if is_gathered { Variable::Gathered(phi) } else { Variable::Handed(phi) }
    }

    fn may_be_scalar(&self, phi: Value, input: &[Arg]) -> bool {
        let is_scalar = !self.is_divergent(phi) && !input.iter().any(|&arg| self.out.is_vector(arg));
        is_scalar || self.body.ty(phi) == Type::I1
    }

    fn edge_index(&self, from: Block) -> usize {
        self.shape.edge_index[from.index()]
    }

    /// Works out, at the end of `from`, what it gives the phis of `to`.
    pub(super) fn feed_phis(&mut self, from: Block, to: Block) {
        if self.body[to].phis.is_empty() {
            return;
        }
        let (edge, is_header) = (self.edge_index(from), self.shape.loops.headed_by(to).is_some());
        let mut inputs = Inputs::with_capacity(self.body[to].phis.len());
        for &phi in &self.body[to].phis {
            let incoming = self.body.operand(phi, edge);
            let input = self.dwords(incoming);
            match self.variable_of(to, phi) {
                _ if is_header => {}
                variable @ Variable::Gathered(_) => {
                    let lanes = self.active_lanes_of(incoming);
                    self.gather(variable, lanes);
                }
                variable if self.may_be_scalar(phi, &input) => self.control.variables.set(variable, input.clone()),
                _ => {}
            }
            inputs.push(input);
        }
        let edges = self.body[to].preds.len();
        self.state(to).phi_inputs.resize(edges, Inputs::new());
        self.state(to).phi_inputs[edge] = inputs;
    }

    /// Reads the variables of the block's phis, before its guard can carry them off.
    pub(super) fn close_phi_variables(&mut self, block: Block) -> Vec<Args> {
        if self.shape.loops.headed_by(block).is_some() {
            return Vec::new();
        }
        let phis = &self.body[block].phis;
        let close = |&phi: &Value| {
            let (variable, dwords) = (self.variable_of(block, phi), self.dwords_of(phi));
            self.control.variables.close(variable, dwords)
        };
        phis.iter().map(close).collect()
    }

    pub(super) fn join_phis(&mut self, block: Block, handed: Vec<Args>) {
        let inputs = std::mem::take(&mut self.state(block).phi_inputs);
        if handed.is_empty() {
            return;
        }
        let places: Vec<_> = self.body[block].preds.iter().map(|&pred| self.place_for_copies(pred, block)).collect();
        for (index, (&phi, handed)) in self.body[block].phis.iter().zip(handed).enumerate() {
            if inputs.iter().all(|given| self.may_be_scalar(phi, &given[index])) {
                self.define(phi, &handed);
                continue;
            }
            let dword = |dword| {
                let input = |(given, &(place, is_early)): (&Inputs, &(_, bool))| match given[index][dword] {
                    arg @ Arg::Const(_) if !is_early => arg,
                    arg => self.out.vector_at_end_of(place, arg),
                };
                let inputs = inputs.iter().zip(&places).map(input).collect();
                self.out.phi(Bank::Vector, inputs)
            };
            let result: Args = (0..handed.len()).map(dword).collect();
            self.define(phi, &result);
            let is_clean = |&input: &Value| matches!(self.field(input), Field { byte: 0, rest: Rest::Zeros, .. });
            if matches!(self.body.ty(phi).bits(), 8 | 16) && self.body.operands(phi).iter().all(is_clean) {
                self.define_field(phi, Field { dword: result[0], byte: 0, rest: Rest::Zeros });
            }
        }
    }

    /// Where to put what `pred` gives a vector phi into VGPRs. If it is an empty side of a divergent branch, that is
    /// done early, before the branch, so that the side stays empty and the wave need not visit it.
    fn place_for_copies(&mut self, pred: Block, join: Block) -> (wavelift_mir::Block, bool) {
        let code = self.state(pred).code;
        if let [fork] = self.body[pred].preds[..]
            && self.body[pred].insts.len() == 1
            && self.out.function.blocks[code].insts.is_empty()
            && self.shape.uniformity.branches_apart(self.body, fork)
            && self.shape.loops.innermost(fork) == self.shape.loops.innermost(join)
        {
            return (self.state(fork).code, true);
        }
        (code, false)
    }

    /// Starts the header's phis, with their first inputs.
    pub(super) fn open_loop(&mut self, header: Block, entered: Loop) {
        let preheader = self.shape.dominators.parent(header);
        let (edge, before) = (self.edge_index(preheader), self.state(preheader).code);
        let inputs = self.state(header).phi_inputs.get_mut(edge).map(std::mem::take).unwrap_or_default();
        for (&phi, input) in self.body[header].phis.iter().zip(inputs) {
            // Most loops compute their floats on the vector unit, so one in an SGPR would be carried to and fro.
            let is_scalar = self.may_be_scalar(phi, &input) && !self.body.ty(phi).is_float();
            let dword = |&arg: &Arg| match arg {
                _ if is_scalar => self.out.phi(Bank::Scalar, smallvec![arg]),
                Arg::Const(_) => self.out.phi(Bank::Vector, smallvec![arg]),
                _ => {
                    let arg = self.out.vector_at_end_of(before, arg);
                    self.out.phi(Bank::Vector, smallvec![arg])
                }
            };
            let result: Args = input.iter().map(dword).collect();
            self.define(phi, &result);
        }
        for &variable in &self.control.carried[entered.index()] {
            let input = self.control.variables.get(variable, self.out.exec().len());
            let result = input.iter().map(|&arg| self.out.phi(Bank::Scalar, smallvec![arg])).collect();
            self.control.variables.set(variable, result);
        }
    }

    /// Adds the back edge, and the phis' second inputs.
    pub(super) fn close_loop(&mut self, latch: Block, header: Block) {
        let (edge, code) = (self.edge_index(latch), self.state(header).code);
        let closed = self.shape.loops.headed_by(header).expect("a back edge leads to a header");
        let mut inputs = SmallVec::<[Arg; 32]>::new();
        for &phi in &self.body[header].phis {
            inputs.extend(self.dwords(self.body.operand(phi, edge)));
        }
        for &variable in &self.control.carried[closed.index()] {
            inputs.extend(self.control.variables.get(variable, self.out.exec().len()));
        }
        for (index, arg) in inputs.into_iter().enumerate() {
            let input = match self.out.function.banks[self.out.function.blocks[code].phis[index].result] {
                _ if arg.reg().is_none() => arg,
                Bank::Scalar => self.out.scalar(arg),
                Bank::Vector => self.out.vector_at_end_of(self.out.block, arg),
            };
            self.out.function.blocks[code].phis[index].inputs.push(input);
        }
        self.out.connect(self.out.block, false, code);
    }

    /// Keeps a value as the active lanes have it now, whatever later iterations do in the others.
    pub fn select_last_value(&mut self, value: Value, operand: Value) {
        if self.body.ty(value) != Type::I1 {
            let kept: Args =
                self.dwords(operand).into_iter().map(|arg| self.out.vector_at_end_of(self.out.block, arg)).collect();
            return self.define(value, &kept);
        }
        let (variable, exec) = (Variable::Latest(value), self.out.exec());
        let before = Src::of(&self.control.variables.get(variable, exec.len()));
        let (others, active) = (self.out.logic(Logic::AndNot, before, exec), self.active_lanes_of(operand));
        let after = self.out.logic(Logic::Or, others, active);
        self.control.variables.set(variable, after.args().into());
    }

    /// Gives their final masks to the truth values that outlive the loop that ends before this block.
    pub(super) fn finish_escaping_masks(&mut self, exit: Block) {
        let (masks, position) = (&self.shape.escaping_masks, self.shape.loops.position(exit));
        let first = masks.partition_point(|escape| self.shape.loops.position(escape.exit) < position);
        for escape in masks[first..].iter().take_while(|escape| escape.exit == exit) {
            let mask = self.control.variables.close(Variable::Latest(escape.value), self.out.exec().len());
            self.define(escape.value, &mask);
        }
    }
}
