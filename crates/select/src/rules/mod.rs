//! The choice of instructions for each operation that does not touch memory.

mod bits;
mod convert;
mod float;
mod integer;
mod intrinsics;
mod lanes;
mod matrix;
mod mixed;
mod packed;
mod scalar_float;
mod scaled;
mod truth;
mod wide;

use wavelift_ir::{Error, Op, Type, Value};
use wavelift_isa::Feature;

use crate::selector::Selector;

/// None: there is no rule for the operation on that type.
type Rule = Option<()>;

impl Selector<'_> {
    pub fn select_instruction(&mut self, value: Value) -> Result<(), Error> {
        let inst = self.body[value];
        self.out.line = inst.line;
        let selected = match inst.op {
            // Variables have their addresses from the start.
            Op::Alloca { .. } => Some(()),
            _ if self.out.target.has(Feature::SCALAR_FLOATS) && self.select_scalar_float(value).is_some() => Some(()),
            Op::Load(_) | Op::Store(_) | Op::AtomicRmw(..) | Op::CmpXchg(_) | Op::Fence(_) => self.select_memory(value),
            Op::Intrinsic(intrinsic) if !intrinsic.is_elementwise() => self.select_intrinsic(value, intrinsic),
            Op::ICmp(test) => self.select_icmp(value, test),
            Op::FCmp(test) => self.select_fcmp(value, test),
            Op::Select => self.select_choice(value),
            Op::Asm(index) => return self.select_asm(value, index),
            Op::ExtractValue(output) if matches!(self.body[self.body.operand(value, 0)].op, Op::Asm(_)) => {
                self.select_asm_output(value, output);
                Some(())
            }
            Op::Call => self.select_call(value),
            op => self.select_rearrangement(value, op).or_else(|| self.select_arithmetic(value, op, inst.ty)),
        };
        selected.filter(|()| self.out.missing.is_none()).ok_or_else(|| self.unsupported(value))
    }

    fn select_arithmetic(&mut self, value: Value, op: Op, ty: Type) -> Rule {
        let result = match ty {
            _ if let Some(converted) = self.select_conversion(value, op) => return Some(converted),
            _ if ty.is_vector() => self.packed_operation(value, op)?,
            _ if ty.is_float() => self.float_operation(value, op)?,
            Type::I1 => return self.select_logic(value, op),
            _ if ty.bits() == 64 => self.wide_operation(value, op)?,
            _ if matches!(ty.bits(), 8 | 16 | 32) => return self.select_integer(value, op),
            _ => return None,
        };
        self.define(value, result.args());
        Some(())
    }
}
