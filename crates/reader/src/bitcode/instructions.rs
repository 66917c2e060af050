//! Builds one instruction from its record.
//!
//! An operand is the distance back to its definition. One that lies ahead is followed by its type, unless the
//! instruction already implies that.

use smallvec::SmallVec;
use wavelift_ir::{Access, AddressSpace, Flags, Op, Type, Value};

use super::codes::{self, instruction as code};
use super::stream::{Fields, damaged, signed};
use super::values::Slot;
use super::{Reader, attributes};
use crate::build::{Callee, Incoming, Result, alignment, is_kernel_convention, scoped};

/// Bits of a call's second field, above the calling convention in bits 1 to 10.
const CALL_HAS_FLAGS: u64 = 1 << 17;

impl Reader<'_> {
    /// The number of the value that an operand names.
    fn absolute(&self, distance: u64) -> usize {
        (self.values.slots.len() as u32).wrapping_sub(distance as u32) as usize
    }

    #[inline]
    fn operand(&mut self, fields: &mut Fields) -> Result<Value> {
        let number = self.absolute(fields.next()?);
        if number < self.values.slots.len() {
            return self.value(number);
        }
        self.value_of_type(number, self.types.value_type(fields.next()?)?)
    }

    #[inline]
    fn operand_of_type(&mut self, fields: &mut Fields, ty: Type) -> Result<Value> {
        self.value_of_type(self.absolute(fields.next()?), ty)
    }

    fn two_of_a_type(&mut self, fields: &mut Fields) -> Result<(Type, [Value; 2])> {
        let first = self.operand(fields)?;
        let ty = self.function.body.ty(first);
        Ok((ty, [first, self.operand_of_type(fields, ty)?]))
    }

    fn known<T>(&self, operation: Option<T>) -> Result<T> {
        operation.map_or_else(|| self.function.fault("an instruction has an operation that is not supported"), Ok)
    }

    /// Adds an instruction whose last field, if there is one, holds its flags.
    fn add(&mut self, op: Op, ty: Type, operands: &[Value], fields: &mut Fields) -> Result<Value> {
        Ok(self.function.at().flagged(op, ty, codes::flags(op, fields.optional()), operands))
    }

    pub(super) fn instruction(&mut self, code: u64, fields: &mut Fields) -> Result<Value> {
        match code {
            code::BINARY => {
                let (ty, operands) = self.two_of_a_type(fields)?;
                self.add(self.known(codes::binary(fields.next()?, ty))?, ty, &operands, fields)
            }
            code::COMPARE => {
                let (ty, operands) = self.two_of_a_type(fields)?;
                self.add(self.known(codes::comparison(fields.next()?))?, ty.with_element(Type::I1), &operands, fields)
            }
            code::UNARY | code::FREEZE => {
                let operand = self.operand(fields)?;
                let op =
                    if code == code::FREEZE { Some(Op::Freeze) } else { (fields.next()? == 0).then_some(Op::FNeg) };
                self.add(self.known(op)?, self.function.body.ty(operand), &[operand], fields)
            }
            code::CAST => {
                let (operand, ty) = (self.operand(fields)?, self.types.value_type(fields.next()?)?);
                let op = self.known(codes::cast(fields.next()?))?;
                self.function.cast(op, codes::flags(op, fields.optional()), operand, ty)
            }
            code::SELECT => {
                let ((ty, [if_true, if_false]), condition) = (self.two_of_a_type(fields)?, self.operand(fields)?);
                self.add(Op::Select, ty, &[condition, if_true, if_false], fields)
            }
            code::EXTRACT_ELEMENT => {
                let operands = [self.operand(fields)?, self.operand(fields)?];
                self.add(Op::ExtractElement, self.function.body.ty(operands[0]).element(), &operands, fields)
            }
            code::INSERT_ELEMENT => {
                let vector = self.operand(fields)?;
                let ty = self.function.body.ty(vector);
                let operands = [vector, self.operand_of_type(fields, ty.element())?, self.operand(fields)?];
                self.add(Op::InsertElement, ty, &operands, fields)
            }
            code::SHUFFLE => {
                let ((ty, [first, second]), mask) = (self.two_of_a_type(fields)?, self.operand(fields)?);
                let ty = self.function.body.ty(mask).with_element(ty.element());
                self.add(Op::Shuffle, ty, &[first, second, mask], fields)
            }
            code::EXTRACT_VALUE => {
                let (from, path) = (self.operand(fields)?, path(fields)?);
                self.function.extract_value(&self.builder.module.aggregates, from, &path)
            }
            code::INSERT_VALUE => {
                let (into, member, path) = (self.operand(fields)?, self.operand(fields)?, path(fields)?);
                self.function.insert_value(&self.builder.module.aggregates, into, member, &path)
            }
            code::GEP => self.element_pointer(fields),
            code::ALLOCA => self.alloca(fields),
            code::LOAD | code::ATOMIC_LOAD => {
                let (pointer, ty) = (self.operand(fields)?, self.types.value_type(fields.next()?)?);
                let access = self.access(code == code::ATOMIC_LOAD, fields)?;
                Ok(self.function.at().op(Op::Load(access), ty, &[pointer]))
            }
            code::STORE | code::ATOMIC_STORE => {
                let operands = [self.operand(fields)?, self.operand(fields)?];
                let access = self.access(code == code::ATOMIC_STORE, fields)?;
                Ok(self.function.at().op(Op::Store(access), Type::VOID, &operands))
            }
            code::ATOMIC_RMW => self.atomic_rmw(fields),
            code::CMPXCHG => self.compare_exchange(fields),
            code::FENCE => {
                let access = self.ordered(Access::default(), fields)?;
                Ok(self.function.at().op(Op::Fence(access), Type::VOID, &[]))
            }
            code::CALL => self.call(fields),
            code::PHI => self.phi(fields),
            code::BRANCH => self.branch(fields),
            code::SWITCH => self.switch(fields),
            code::RETURN => {
                let result = if fields.0.is_empty() { None } else { Some(self.operand(fields)?) };
                Ok(self.function.terminate(Op::Return, result.as_slice(), &[]))
            }
            code::UNREACHABLE => Ok(self.function.terminate(Op::Unreachable, &[], &[])),
            code::INVOKE => self.function.unsupported("invoke"),
            code::VA_ARG => self.function.unsupported("va_arg"),
            code::INDIRECT_BRANCH => self.function.unsupported("indirectbr"),
            code::CALL_BRANCH => self.function.unsupported("callbr"),
            _ => self.function.fault(format!("the instruction with code {code} is not supported")),
        }
    }

    fn element_pointer(&mut self, fields: &mut Fields) -> Result<Value> {
        let flags = codes::flags(Op::PtrAdd, fields.next()?);
        let (element, base) = (self.types.value_type(fields.next()?)?, self.operand(fields)?);
        let mut indices: SmallVec<[Value; 4]> = SmallVec::new();
        while !fields.0.is_empty() {
            indices.push(self.operand(fields)?);
        }
        self.function.element_pointer(&self.builder.module.aggregates, flags, element, base, &indices)
    }

    fn alloca(&mut self, fields: &mut Fields) -> Result<Value> {
        let [ty, count_type, count, packed] = fields.array()?;
        let ty = self.types.value_type(ty)?;
        let count = self.value_of_type(count as usize, self.types.value_type(count_type)?)?;
        let space = fields.0.first().map_or(self.alloca_space, |&space| space).try_into().unwrap_or(u16::MAX);
        // Three flags lie between the low and the high bits of the alignment.
        let align = align(packed & 0x1f | packed >> 3 & 0xe0)?;
        self.function.alloca(self.builder.module.aggregates.size(ty), Some(count), align, AddressSpace(space))
    }

    /// Adds an ordering and a scope.
    fn ordered(&self, mut access: Access, fields: &mut Fields) -> Result<Access> {
        access.ordering = self.known(codes::ordering(fields.next()?))?;
        let Some(scope) = self.sync_scopes.get(fields.next()? as usize) else { return damaged("a scope has no name") };
        scoped(access, scope).or_else(|fault| self.function.fault(fault))
    }

    /// Of a load or a store.
    fn access(&self, is_atomic: bool, fields: &mut Fields) -> Result<Access> {
        let [aligned, volatile] = fields.array()?;
        let access = Access { volatile: volatile != 0, ..Access::aligned(align(aligned)?) };
        if is_atomic { self.ordered(access, fields) } else { Ok(access) }
    }

    fn atomic_rmw(&mut self, fields: &mut Fields) -> Result<Value> {
        let operands = [self.operand(fields)?, self.operand(fields)?];
        let operation = self.known(codes::atomic(fields.next()?))?;
        let mut access = self.ordered(Access { volatile: fields.next()? != 0, ..Access::default() }, fields)?;
        access.align_log2 = align(fields.next()?)?.ilog2() as u8;
        let ty = self.function.body.ty(operands[1]);
        Ok(self.function.at().op(Op::AtomicRmw(operation, access), ty, &operands))
    }

    fn compare_exchange(&mut self, fields: &mut Fields) -> Result<Value> {
        let (pointer, (_, [expected, new])) = (self.operand(fields)?, self.two_of_a_type(fields)?);
        let mut access = self.ordered(Access { volatile: fields.next()? != 0, ..Access::default() }, fields)?;
        let [failure, _is_weak, aligned] = fields.array()?;
        access.failure_ordering = self.known(codes::ordering(failure))?;
        access.align_log2 = align(aligned)?.ilog2() as u8;
        Ok(self.function.compare_exchange(&mut self.builder.module.aggregates, access, [pointer, expected, new]))
    }

    fn phi(&mut self, fields: &mut Fields) -> Result<Value> {
        let ty = self.types.value_type(fields.next()?)?;
        let first_constant = self.function.body[self.function.block].insts.len();
        let mut entries: SmallVec<[Incoming; 4]> = SmallVec::new();
        while fields.0.len() >= 2 {
            let value = self.value_of_type(self.absolute(signed(fields.next()?)), ty)?;
            entries.push((value, self.block(fields.next()?)?));
        }
        self.function.phi(ty, codes::flags(Op::Phi, fields.optional()), &entries, first_constant)
    }

    fn branch(&mut self, fields: &mut Fields) -> Result<Value> {
        let first = self.block(fields.next()?)?;
        if fields.0.is_empty() {
            return Ok(self.function.terminate(Op::Jump, &[], &[first]));
        }
        let (second, condition) = (self.block(fields.next()?)?, self.operand_of_type(fields, Type::I1)?);
        Ok(self.function.terminate(Op::Branch, &[condition], &[first, second]))
    }

    fn switch(&mut self, fields: &mut Fields) -> Result<Value> {
        let ty = self.types.value_type(fields.next()?)?;
        let (mut operands, mut targets) = (vec![self.operand_of_type(fields, ty)?], vec![self.block(fields.next()?)?]);
        while !fields.0.is_empty() {
            operands.push(self.value(fields.next()? as usize)?);
            targets.push(self.block(fields.next()?)?);
        }
        Ok(self.function.terminate(Op::Switch, &operands, &targets))
    }

    fn call(&mut self, fields: &mut Fields) -> Result<Value> {
        let [list, marks] = fields.array()?;
        let flags = if marks & CALL_HAS_FLAGS != 0 { codes::flags(Op::Call, fields.next()?) } else { Flags::empty() };
        let convention = marks >> 1 & 0x3ff;
        if convention != 0 {
            let is_kernel = is_kernel_convention(&codes::convention(convention));
            self.function.check_callable(is_kernel.or_else(|fault| self.function.fault(fault))?)?;
        }
        let signature = self.types.signature(fields.next()?)?;
        let number = self.absolute(fields.0.first().copied().unwrap_or(0));
        let (intrinsic, asm) = match self.values.slots.get(number) {
            Some(&Slot::Symbol(index)) => (self.intrinsic(index)?, None),
            _ => (None, self.values.inline_asm(number)?),
        };
        let ty = self.types.get(signature.result)?;

        let mut operands: SmallVec<[Value; 8]> = SmallVec::new();
        if intrinsic.is_none() && asm.is_none() {
            operands.push(self.operand(fields)?);
        } else {
            fields.next()?;
        }
        if matches!(intrinsic, Some(Callee::ReadRegister)) {
            let name = self.metadata.node(self.absolute(fields.next()?) as u64);
            return Ok(self.function.read_register(ty, name));
        } else if !matches!(intrinsic, Some(Callee::Ignored)) {
            for &param in signature.params.iter() {
                operands.push(self.operand_of_type(fields, self.types.value_type(param)?)?);
            }
            while !fields.0.is_empty() {
                operands.push(self.operand(fields)?);
            }
        }
        let value = match (intrinsic, asm) {
            (Some(callee), _) => {
                self.function.call_intrinsic(&mut self.builder.module.aggregates, callee, ty, flags, &operands)?
            }
            (_, Some(asm)) => self.function.at().op(Op::Asm(self.builder.add_asm(asm)), ty, &operands),
            _ => self.function.at().flagged(Op::Call, ty, flags, &operands),
        };

        let (mut range, mut argument_align_log2) = (None, [0; 2]);
        for group in self.attributes.list(list) {
            match group.place {
                attributes::RESULT => range = group.range,
                place @ (1 | 2) => argument_align_log2[place as usize - 1] = group.align.map_or(0, u32::ilog2) as u8,
                _ => {}
            }
        }
        self.function.note_call(&mut self.builder.module.notes, value, range, argument_align_log2);
        Ok(value)
    }
}

/// The indices of `extractvalue` or `insertvalue`.
fn path(fields: &Fields) -> Result<SmallVec<[u32; 4]>> {
    let indices = fields.0.iter().map(|&index| index.try_into().unwrap_or(u32::MAX));
    if fields.0.is_empty() { damaged("an aggregate's member has no index") } else { Ok(indices.collect()) }
}

/// An alignment in bytes, from one more than its logarithm.
pub fn align(field: u64) -> Result<u32> {
    let bytes = 1u64.checked_shl(field.wrapping_sub(1).min(64) as u32);
    alignment(bytes.unwrap_or(0)).or_else(|_| damaged("an alignment is out of range"))
}
