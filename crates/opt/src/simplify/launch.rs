//! What is settled before a kernel runs: constant variables, and the sizes that its attributes promise.

use wavelift_ir::{Contents, Intrinsic, Op, Symbol, Type, Value};

use super::rules::Rules;

impl Rules<'_> {
    /// What a load is sure to give.
    pub fn load(&self, ty: Type, pointer: Value) -> Option<u64> {
        self.constant_data(ty, pointer).or_else(|| self.group_size(ty, pointer))
    }

    /// The bits at a fixed place in a constant variable.
    fn constant_data(&self, ty: Type, pointer: Value) -> Option<u64> {
        let (base, offset) = self.body.base_and_offset(pointer);
        let Op::Address(Symbol::Global(index)) = self.op(self.source(base, Op::AddrSpaceCast).unwrap_or(base)) else {
            return None;
        };
        let global = &self.context.module.globals[index as usize];
        let Contents::Data { bytes, relocations } = &global.contents else { return None };
        let start = usize::try_from(offset).ok().filter(|_| global.is_constant && relocations.is_empty())?;
        let places = (start..start + ty.store_size() as usize).rev();
        Some(places.fold(0, |bits, at| bits << 8 | u64::from(bytes.get(at).copied().unwrap_or(0))))
    }

    fn group_size(&self, ty: Type, pointer: Value) -> Option<u64> {
        let attributes = &self.context.function.attributes;
        let required = |offset: i64| attributes.required_work_group_size.map(|sizes| sizes[offset as usize / 2].into());
        match (self.launch_field(pointer)?, ty) {
            ((Intrinsic::DispatchPtr, offset @ (4 | 6 | 8)), Type::I16) => required(offset - 4),
            ((Intrinsic::ImplicitargPtr, offset @ (12 | 14 | 16)), Type::I16) => required(offset - 12),
            // The size of the last, partial workgroup.
            ((Intrinsic::ImplicitargPtr, 18 | 20 | 22), Type::I16) => attributes.uniform_work_group_size.then_some(0),
            _ => None,
        }
    }

    /// Whether `id` is a workgroup's id and `count` the number of full ones in its dimension, where all are full.
    pub fn is_below_group_count(&self, id: Value, count: Value) -> bool {
        let offset = match self.op(id) {
            Op::Intrinsic(Intrinsic::WorkgroupIdX) => 0,
            Op::Intrinsic(Intrinsic::WorkgroupIdY) => 4,
            Op::Intrinsic(Intrinsic::WorkgroupIdZ) => 8,
            _ => return false,
        };
        self.context.function.attributes.uniform_work_group_size
            && matches!(self.op(count), Op::Load(_))
            && self.launch_field(self.body.operand(count, 0)) == Some((Intrinsic::ImplicitargPtr, offset))
    }

    /// An offset from one of the pointers that a kernel is given. The hidden arguments had another layout in version 4.
    fn launch_field(&self, pointer: Value) -> Option<(Intrinsic, i64)> {
        let (base, offset) = self.body.base_and_offset(pointer);
        let Op::Intrinsic(intrinsic) = self.op(base) else { return None };
        let is_known = intrinsic == Intrinsic::DispatchPtr || self.context.module.code_object_version != Some(4);
        (is_known && self.context.function.is_kernel).then_some((intrinsic, offset))
    }
}
