//! Buffer intrinsics, and those that access LDS in ways that no plain load does.

use wavelift_ir::{AddressSpace, AtomicOp, Body, Intrinsic, Op, Value};
use wavelift_isa::{Accepts, Extension, Feature, Flags, Op as Hw, Operand, Unit};
use wavelift_mir::{Arg, Asynchrony, Bank, Memory, Opcode, Spaces};

use super::opcodes::{self, Width};
use super::{Address, Data};
use crate::emit::Args;
use crate::selector::Selector;

/// The bit of a buffer intrinsic's last operand that makes it volatile.
const VOLATILE: u32 = 1 << 31;
const DATA_FORMATS: u32 = 128;

#[derive(Clone, Copy)]
enum Kind {
    Load,
    AtomicLoad,
    LoadToLds,
    Store,
    /// An access that converts, by the resource's data format or, if typed, by its own.
    Formatted {
        is_store: bool,
        is_typed: bool,
    },
    Atomic(AtomicOp),
    CompareAndSwap,
}

/// A buffer intrinsic: what it does, and which parts its address has.
#[derive(Clone, Copy)]
struct Form {
    kind: Kind,
    is_indexed: bool,
    has_scalar_offset: bool,
}

impl Form {
    fn of(intrinsic: Intrinsic) -> Option<Form> {
        use Intrinsic::*;
        let kind = match intrinsic {
            RawPtrBufferLoad | StructPtrBufferLoad | SBufferLoad => Kind::Load,
            RawPtrAtomicBufferLoad | StructPtrAtomicBufferLoad => Kind::AtomicLoad,
            RawPtrBufferLoadLds | RawPtrBufferLoadAsyncLds | StructPtrBufferLoadLds => Kind::LoadToLds,
            RawPtrBufferStore | StructPtrBufferStore => Kind::Store,
            RawPtrBufferLoadFormat | StructPtrBufferLoadFormat => Kind::Formatted { is_store: false, is_typed: false },
            RawPtrBufferStoreFormat | StructPtrBufferStoreFormat => Kind::Formatted { is_store: true, is_typed: false },
            RawPtrTbufferLoad | StructPtrTbufferLoad => Kind::Formatted { is_store: false, is_typed: true },
            RawPtrTbufferStore | StructPtrTbufferStore => Kind::Formatted { is_store: true, is_typed: true },
            RawPtrBufferAtomicCmpswap | StructPtrBufferAtomicCmpswap => Kind::CompareAndSwap,
            RawPtrBufferAtomicSwap | StructPtrBufferAtomicSwap => Kind::Atomic(AtomicOp::Xchg),
            RawPtrBufferAtomicAdd | StructPtrBufferAtomicAdd => Kind::Atomic(AtomicOp::Add),
            RawPtrBufferAtomicSub | StructPtrBufferAtomicSub => Kind::Atomic(AtomicOp::Sub),
            RawPtrBufferAtomicSmin | StructPtrBufferAtomicSmin => Kind::Atomic(AtomicOp::Min),
            RawPtrBufferAtomicUmin | StructPtrBufferAtomicUmin => Kind::Atomic(AtomicOp::UMin),
            RawPtrBufferAtomicSmax | StructPtrBufferAtomicSmax => Kind::Atomic(AtomicOp::Max),
            RawPtrBufferAtomicUmax | StructPtrBufferAtomicUmax => Kind::Atomic(AtomicOp::UMax),
            RawPtrBufferAtomicAnd | StructPtrBufferAtomicAnd => Kind::Atomic(AtomicOp::And),
            RawPtrBufferAtomicOr | StructPtrBufferAtomicOr => Kind::Atomic(AtomicOp::Or),
            RawPtrBufferAtomicXor | StructPtrBufferAtomicXor => Kind::Atomic(AtomicOp::Xor),
            RawPtrBufferAtomicInc | StructPtrBufferAtomicInc => Kind::Atomic(AtomicOp::UIncWrap),
            RawPtrBufferAtomicDec | StructPtrBufferAtomicDec => Kind::Atomic(AtomicOp::UDecWrap),
            RawPtrBufferAtomicFadd | StructPtrBufferAtomicFadd => Kind::Atomic(AtomicOp::FAdd),
            RawPtrBufferAtomicFmin | StructPtrBufferAtomicFmin => Kind::Atomic(AtomicOp::FMin),
            RawPtrBufferAtomicFmax | StructPtrBufferAtomicFmax => Kind::Atomic(AtomicOp::FMax),
            _ => return None,
        };
        let is_indexed = intrinsic.name().starts_with("llvm.amdgcn.struct");
        Some(Form { kind, is_indexed, has_scalar_offset: intrinsic != SBufferLoad })
    }

    /// Which operand is the resource.
    fn resource(self) -> usize {
        match self.kind {
            Kind::Load | Kind::AtomicLoad | Kind::LoadToLds => 0,
            Kind::Store | Kind::Atomic(_) => 1,
            Kind::Formatted { is_store, .. } => is_store.into(),
            Kind::CompareAndSwap => 2,
        }
    }

    /// Which operand is the vector offset. The index is before it.
    fn vector_offset(self) -> usize {
        self.resource() + 1 + usize::from(self.is_indexed) + if matches!(self.kind, Kind::LoadToLds) { 2 } else { 0 }
    }

    fn scalar_offset(self) -> Option<usize> {
        self.has_scalar_offset.then(|| self.vector_offset() + 1)
    }
}

/// The operands of an instruction that the hardware takes only from SGPRs.
pub fn scalar_operands(body: &Body, value: Value) -> impl Iterator<Item = usize> + use<> {
    let form = if let Op::Intrinsic(intrinsic) = body[value].op { Form::of(intrinsic) } else { None };
    let callee = matches!(body[value].op, Op::Call).then_some(0);
    form.into_iter().flat_map(|form| [Some(form.resource()), form.scalar_offset()]).flatten().chain(callee)
}

impl Selector<'_> {
    pub fn select_buffer_operation(&mut self, value: Value, intrinsic: Intrinsic) -> Option<()> {
        let operands = self.body.operands(value);
        let form = match intrinsic {
            Intrinsic::MakeBufferRsrc => return self.make_resource(value),
            Intrinsic::GlobalLoadLds | Intrinsic::GlobalLoadAsyncLds => return self.global_load_to_lds(value),
            Intrinsic::Asyncmark => return self.track_loads_to_lds(Asynchrony::Mark),
            Intrinsic::WaitAsyncmark => {
                let latest = self.immediate(value, 0)?.try_into().unwrap_or(u8::MAX);
                return self.track_loads_to_lds(Asynchrony::Wait(latest));
            }
            Intrinsic::DsReadTr4B64 => return self.load_transposed(value, Hw::DS_LOAD_B64_TR_B4),
            Intrinsic::DsReadTr6B96 => return self.load_transposed(value, Hw::DS_LOAD_B96_TR_B6),
            Intrinsic::DsReadTr8B64 => return self.load_transposed(value, Hw::DS_LOAD_B64_TR_B8),
            Intrinsic::DsReadTr16B64 => return self.load_transposed(value, Hw::DS_LOAD_B64_TR_B16),
            Intrinsic::GlobalLoadTrB64 => return self.load_transposed(value, Hw::GLOBAL_LOAD_TR_B64),
            Intrinsic::GlobalLoadTrB128 => return self.load_transposed(value, Hw::GLOBAL_LOAD_TR_B128),
            Intrinsic::DsAppend => return self.count_lanes_in_lds(value, Hw::DS_APPEND),
            Intrinsic::DsConsume => return self.count_lanes_in_lds(value, Hw::DS_CONSUME),
            _ => Form::of(intrinsic)?,
        };
        let policy = self.immediate(value, operands.len() - 1)?;
        let volatile = policy & VOLATILE != 0;
        let memory = Memory {
            spaces: Spaces::GLOBAL,
            volatile,
            object: self.object_of(operands[form.resource()]),
            ..Memory::default()
        };
        let address = |this: &mut Self, extra| this.buffer_address(form, operands, policy, extra);
        match form.kind {
            Kind::Load => self.load(value, Unit::Buffer, memory, address),
            Kind::AtomicLoad => {
                let memory = Memory { ordering: wavelift_ir::Ordering::Unordered, ..memory };
                self.load(value, Unit::Buffer, memory, address)
            }
            Kind::Store => self.store(operands[0], Unit::Buffer, memory, address),
            Kind::Atomic(op) => {
                let (op, address) = (opcodes::atomic(op, self.body.ty(value), Unit::Buffer, true)?, address(self, 0));
                self.atomic(value, op, address, [&self.stored(operands[0]), &[]], memory)
            }
            Kind::CompareAndSwap => {
                let address = address(self, 0);
                self.compare_and_swap(value, Unit::Buffer, address, [operands[0], operands[1]], memory)
            }
            Kind::Formatted { is_store, is_typed } => {
                let extension = match is_typed {
                    true => Extension::Typed {
                        format: (self.immediate(value, operands.len() - 2).filter(|&format| format < DATA_FORMATS)?
                            as u8),
                    },
                    false => Extension::None,
                };
                let address = address(self, 0);
                let ty = self.body.ty(if is_store { operands[0] } else { value });
                let op = opcodes::formatted(ty, is_store, is_typed)?;
                let (source, result_dwords) =
                    if is_store { (self.dwords(operands[0]), 0) } else { (Args::new(), ty.dwords() as usize) };
                let result = self.access(
                    op,
                    &address,
                    Data { sources: [&source, &[]], result_dwords, extension, ..Data::default() },
                    memory,
                );
                self.define(value, &result);
                Some(())
            }
            Kind::LoadToLds => {
                let op = opcodes::load(Unit::Buffer, self.lds_load_width(value)?);
                let voffset = self.word(operands[form.vector_offset()]);
                let mut address = self.buffer_operands(form, operands, policy, voffset);
                (address.offset, address.flags) =
                    (self.immediate(value, operands.len() - 2)? as i32, address.flags | Flags::LDS);
                self.load_to_lds(value, op, address, volatile)
            }
        }
    }

    /// The cache bits that an intrinsic asks for.
    fn policy_flags(&self, policy: u32) -> Flags {
        if self.out.target.has(Feature::TEMPORAL_HINTS) {
            return Flags::of_hint_and_scope(policy as usize % 8, policy as usize >> 3);
        }
        let third = match () {
            _ if self.out.target.has(Feature::SCOPE_BITS) => (4, Flags::SC1),
            _ if self.out.target.has(Feature::WAVE32) => (2, Flags::DLC),
            _ => (2, Flags::empty()),
        };
        [(0, Flags::GLC), (1, Flags::SLC), third]
            .into_iter()
            .filter(|(bit, _)| policy >> bit & 1 == 1)
            .map(|bit| bit.1)
            .collect()
    }

    fn buffer_address(&mut self, form: Form, operands: &[Value], policy: u32, extra: u32) -> Address {
        let (voffset, offset) = self.buffer_offset(operands[form.vector_offset()], extra);
        Address { offset, ..self.buffer_operands(form, operands, policy, voffset) }
    }

    fn buffer_operands(&mut self, form: Form, operands: &[Value], policy: u32, voffset: Arg) -> Address {
        let (mut flags, mut vector) = (self.policy_flags(policy), Args::new());
        if form.is_indexed {
            flags |= Flags::IDXEN;
            vector.push(self.word(operands[form.vector_offset() - 1]));
        }
        if voffset != Arg::Const(0) {
            flags |= Flags::OFFEN;
            vector.push(voffset);
        }
        let takes_constant = self.out.target.accepts(Hw::BUFFER_LOAD_B32, 2, true).contains(Accepts::INLINE);
        let scalar = match form.scalar_offset().map_or(Arg::Const(0), |at| self.word(operands[at])) {
            Arg::Const(0) if !takes_constant => Args::from_elem(Arg::NULL, 1),
            arg @ Arg::Const(bits) if takes_constant && matches!(Operand::dword(bits), Operand::Inline(_)) => {
                Args::from_elem(arg, 1)
            }
            arg => self.out.tuple(&[arg], Bank::Scalar),
        };
        let resource = self.out.tuple(&self.stored(operands[form.resource()]), Bank::Scalar);
        Address { vector: self.out.tuple(&vector, Bank::Vector), scalar, resource, offset: 0, flags }
    }

    /// A resource is 48 bits of base, 16 of stride, 32 of size and 32 of flags.
    fn make_resource(&mut self, value: Value) -> Option<()> {
        let &[base, stride, size, flags] = self.body.operands(value) else { return None };
        (self.body.ty(value).address_space() == AddressSpace::BUFFER_RESOURCE && self.body.ty(base).bits() == 64)
            .then_some(())?;
        let (base, stride) = (self.src(base), self.word(stride));
        let (high, stride) =
            (self.bitwise(Op::And, base.top(), Arg::Const(0xffff)), self.shift_left(stride, Arg::Const(16)));
        let mut dwords =
            Args::from_buf([base.low(), self.bitwise(Op::Or, high, stride), self.word(size), self.word(flags)]);
        if !self.is_divergent(value) {
            // Resources that differ only in their bases share the rest.
            dwords = dwords.chunks(2).flat_map(|pair| self.out.tuple(pair, Bank::Scalar)).collect();
        }
        self.define(value, &dwords);
        Some(())
    }

    /// Adds the number of active lanes to a counter in LDS, or takes it away.
    fn count_lanes_in_lds(&mut self, value: Value, op: Hw) -> Option<()> {
        let counter = self.body.operand(value, 0);
        (self.body.ty(counter).address_space() == AddressSpace::LDS).then_some(())?;
        let data = Data { result_dwords: 1, m0: Some(self.word(counter)), ..Data::default() };
        let result = self.access(op, &Address::default(), data, Memory { spaces: Spaces::LDS, ..Memory::default() });
        self.define(value, &result);
        Some(())
    }

    fn global_load_to_lds(&mut self, value: Value) -> Option<()> {
        let (width, has_opcodes) = (self.lds_load_width(value)?, self.out.target.supports(Hw::GLOBAL_LOAD_LDS_B32));
        let op = match width {
            _ if !has_opcodes => opcodes::load(Unit::Global, width),
            Width::Byte(_) => Hw::GLOBAL_LOAD_LDS_U8,
            Width::Short(_) => Hw::GLOBAL_LOAD_LDS_U16,
            Width::Dwords(1) => Hw::GLOBAL_LOAD_LDS_B32,
            Width::Dwords(3) => Hw::GLOBAL_LOAD_LDS_B96,
            Width::Dwords(_) => Hw::GLOBAL_LOAD_LDS_B128,
        };
        // The instruction's offset moves both addresses, so none of the pointer can go there.
        let (pointer, policy) = (self.src(self.body.operand(value, 0)), self.immediate(value, 4)?);
        let (vector, offset) = (self.out.tuple(pointer.args(), Bank::Vector), self.immediate(value, 3)? as i32);
        let mut address = Address { vector, offset, flags: self.policy_flags(policy), ..Address::default() };
        address.flags.set(Flags::LDS, !has_opcodes);
        self.load_to_lds(value, op, address, policy & VOLATILE != 0)
    }

    fn load_to_lds(&mut self, value: Value, op: Hw, address: Address, volatile: bool) -> Option<()> {
        let target = self.out.target;
        (target.has(Feature::BUFFER_LOAD_TO_LDS) && target.offset_range(op, false).contains(&address.offset))
            .then_some(())?;
        let is_asynchronous = matches!(
            self.body[value].op,
            Op::Intrinsic(Intrinsic::RawPtrBufferLoadAsyncLds | Intrinsic::GlobalLoadAsyncLds)
        );
        let asynchrony = is_asynchronous.then_some(Asynchrony::Load);
        let memory = Memory { spaces: Spaces::GLOBAL | Spaces::LDS, volatile, asynchrony, ..Memory::default() };
        let m0 = Some(self.word(self.body.operand(value, 1)));
        self.access(op, &address, Data { m0, ..Data::default() }, memory);
        Some(())
    }

    fn lds_load_width(&self, value: Value) -> Option<Width> {
        match self.immediate(value, 2)? {
            1 => Some(Width::Byte(false)),
            2 => Some(Width::Short(false)),
            4 => Some(Width::Dwords(1)),
            bytes @ (12 | 16) if self.out.target.supports(Hw::GLOBAL_LOAD_LDS_B128) => {
                Some(Width::Dwords(bytes as usize / 4))
            }
            _ => None,
        }
    }

    /// A mark or a wait is a fence, so that no access is scheduled across it.
    fn track_loads_to_lds(&mut self, part: Asynchrony) -> Option<()> {
        self.out.target.has(Feature::BUFFER_LOAD_TO_LDS).then_some(())?;
        let mut inst = self.out.begin_pseudo(Opcode::Fence);
        inst.memory = Memory { spaces: Spaces::all(), asynchrony: Some(part), ..Memory::default() };
        self.out.push(inst);
        Some(())
    }

    fn load_transposed(&mut self, value: Value, op: Hw) -> Option<()> {
        let (pointer, result_dwords) = (self.body.operand(value, 0), self.out.target.def_dwords(op, 0).into());
        (self.body.ty(value).bits() as usize == 32 * result_dwords).then_some(())?;
        let spaces = if op.unit() == Unit::Lds { Spaces::LDS } else { Spaces::GLOBAL };
        let memory = Memory { spaces, object: self.object_of(pointer), align_log2: 3, ..Memory::default() };
        let address = self.address(op.unit(), pointer, 0);
        let result = self.access(op, &address, Data { result_dwords, ..Data::default() }, memory);
        self.define(value, &result);
        Some(())
    }
}
