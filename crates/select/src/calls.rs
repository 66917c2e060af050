//! Calls, parameters and returns, by [`wavelift_isa::convention`], and the variables on the stack.

use wavelift_ir::{AddressSpace, Error, Intrinsic, Module, Op, Symbol, Type, Value};
use wavelift_isa::convention::{
    DYNAMIC_LDS, RETURN_ADDRESS, STACK_ALIGNMENT, STACK_POINTER, TEMPORARIES, WORK_ITEM_IDS,
};
use wavelift_isa::{Op as Hw, Reg};
use wavelift_mir::{Arg, Bank, FRAME_END, Link, Memory, Opcode, Slot, Spaces, Template};
use wavelift_object::{Input, Inputs};

use crate::emit::{Args, Src};
use crate::entry::{input_of, item_dimension};
use crate::selector::Selector;

/// The most scratch memory that a work-item's variables can take in one function.
const MAX_FRAME_BYTES: u64 = 1 << 17;

/// What any function of a module may need from the kernel that calls it.
#[derive(Clone, Debug, Default)]
pub struct Shared {
    /// The argument pointer among them points to the hidden arguments.
    pub inputs: Inputs,
    /// The LDS variables that functions use, by index. Every kernel that calls has them at the same addresses.
    pub lds: Vec<u32>,
}

impl Shared {
    pub fn of(module: &Module) -> Shared {
        let mut shared = Shared::default();
        for body in module.functions.iter().filter(|function| !function.is_kernel).flat_map(|function| &function.body) {
            for value in body.placed().flat_map(|user| body.operands(user).iter().copied().chain([user])) {
                match body[value].op {
                    Op::Intrinsic(intrinsic) => {
                        input_of(intrinsic).into_iter().for_each(|input| shared.inputs.enable(input));
                        shared.inputs.last_item_dimension |= item_dimension(intrinsic).map_or(0, |_| 2);
                    }
                    Op::Address(Symbol::Global(index)) if module.globals[index as usize].space == AddressSpace::LDS => {
                        shared.lds.push(index);
                    }
                    _ => {}
                }
            }
        }
        shared.lds.sort_unstable();
        shared.lds.dedup();
        shared
    }
}

/// The part of selection's state that concerns the stack.
#[derive(Default)]
pub struct Stack {
    /// The first address above this function's frame.
    top: Option<Arg>,
    /// The stack pointer for the next call, if variables have been put above the frame.
    raised: Option<Arg>,
    /// In a function that runs in all lanes: those in which it was called.
    callers_lanes: Option<Src>,
}

impl Selector<'_> {
    /// Gives each variable its address, and finds where the frame ends.
    pub fn place_variables(&mut self, allocas: &[Value]) -> Result<(), Error> {
        let base = match self.kernel.function.is_kernel {
            true => Arg::Const(0),
            false => {
                let (start, saved) = (self.receive(STACK_POINTER, Bank::Scalar)[0], self.frame_end());
                self.add32(start, saved)
            }
        };
        let mut end = 0u64;
        for &value in allocas {
            let Op::Alloca { size, align_log2 } = self.body[value].op else { continue };
            let count = self.body.operands(value).first().map_or(Some(1), |&count| self.body.as_constant(count));
            let bytes = count.ok_or_else(|| self.unsupported(value))?.saturating_mul(size.into());
            // A function's frame is only so aligned, and room is left to round an address up.
            let align = 1u64 << align_log2;
            let slack = if base == Arg::Const(0) { 0 } else { align.saturating_sub(STACK_ALIGNMENT.into()) };
            let start = end.next_multiple_of(align - slack) + slack;
            end = start.saturating_add(bytes);
            if end > MAX_FRAME_BYTES {
                let message = format!("private variables take {end} bytes, but the limit is {MAX_FRAME_BYTES}");
                return Err(Error::new(self.body[value].line, message));
            }
            let address = self.add32(base, Arg::Const(start as u32));
            let address =
                self.bitwise(Op::And, address, Arg::Const(if slack > 0 { !(align as u32 - 1) } else { u32::MAX }));
            self.define(value, &[address]);
        }
        if !self.kernel.function.is_kernel {
            self.needs.variable_bytes = (end as u32).next_multiple_of(STACK_ALIGNMENT);
            self.stack.top = Some(self.add32(base, Arg::Const(self.needs.variable_bytes)));
        } else {
            self.out.function.frame_bytes = (end as u32).next_multiple_of(4);
        }
        Ok(())
    }

    fn frame_end(&mut self) -> Arg {
        self.symbol_address(FRAME_END)[0]
    }

    fn stack_top(&mut self) -> Arg {
        self.out.function.uses_stack = true;
        self.stack.top.unwrap_or_else(|| self.frame_end())
    }

    /// What is left of variables whose size is not constant: `stacksave` gives the end of the frame, and
    /// `stackrestore` says where the next call's frame starts.
    pub fn select_stack_operation(&mut self, value: Value, intrinsic: Intrinsic) {
        self.needs.dynamic_stack = true;
        if intrinsic == Intrinsic::Stacksave {
            let top = self.stack_top();
            self.define(value, &[top]);
        } else {
            self.stack.raised = Some(self.word(self.body.operand(value, 0)));
        }
    }

    pub fn receive_params(&mut self) {
        self.out.function.is_callee = true;
        if self.kernel.function.attributes.is_whole_wave {
            self.out.function.is_whole_wave = true;
            self.stack.callers_lanes = Some(Src::of(&self.receive(self.out.target.vcc(), Bank::Scalar)));
        }
        let mut next = 0;
        for &param in &self.body.params {
            let dwords = self.receive(Reg::vgpr(next, self.body.ty(param).dwords() as u8), Bank::Vector);
            next += dwords.len() as u8;
            self.define_passed(param, &dwords);
        }
    }

    /// A truth value is passed as 0 or 1.
    fn define_passed(&mut self, value: Value, dwords: &[Arg]) {
        if self.body.ty(value) != Type::I1 {
            return self.define(value, dwords);
        }
        let mask = self.out.valu_wide(Hw::V_CMP_NE_U32, &[0.into(), dwords[0].into()]);
        self.define(value, mask.args());
    }

    /// The values' dwords, each with its VGPR.
    fn pass(&mut self, values: &[Value]) -> Vec<(Arg, Reg)> {
        let dwords = |&value: &Value| match self.body.ty(value) {
            Type::I1 => self.choose(value, &[Arg::Const(1)], &[Arg::Const(0)]),
            _ => self.dwords(value),
        };
        let dwords: Args = values.iter().flat_map(dwords).collect();
        dwords.into_iter().zip((0..).map(|index| Reg::vgpr(index, 1))).collect()
    }

    pub fn select_call(&mut self, value: Value) -> Option<()> {
        let (&callee, arguments) = self.body.operands(value).split_first()?;
        (self.body.ty(callee).bits() == 64).then_some(())?;
        self.needs.calls_indirectly |= !matches!(self.body[callee].op, Op::Address(_));
        let mut sources = self.pass(arguments);
        let shared = self.kernel.shared.inputs;
        for input in Input::ALL {
            if let Some(register) = shared.register(self.out.target, input) {
                let src = if input == Input::KernargPointer { self.hidden_pointer() } else { self.input(input) };
                sources.extend(src.args().iter().zip(register.index..).map(|(&arg, index)| (arg, Reg::sgpr(index, 1))));
            }
        }
        sources.extend((shared.last_item_dimension > 0).then(|| (self.packed_item_ids(), WORK_ITEM_IDS)));
        sources.extend(self.entry.dynamic_lds.map(|start| (start, DYNAMIC_LDS)));
        let stack = self.stack.raised.take().unwrap_or_else(|| self.stack_top());
        sources.push((stack, STACK_POINTER));

        // The temporaries are results that nothing reads, since unlike clobbers they may hold arguments.
        let (callee, dwords, [vectors, scalars]) =
            (self.src(callee), self.body.ty(value).dwords() as usize, TEMPORARIES);
        let result = self.out.new_regs(Bank::Vector, dwords.max(vectors.count.into()));
        let lost = self.out.new_regs(Bank::Scalar, scalars.count.into());
        let results = result.iter().copied().zip((0..).map(|index| Reg::vgpr(index, 1)));
        let results: Vec<_> = results.chain(lost.into_iter().zip((0..).map(|index| Reg::sgpr(index, 1)))).collect();
        self.link(Link::Call, Some(callee), &results, &sources);
        self.define_passed(value, &result[..dwords]);
        Some(())
    }

    /// Only a function that runs in all lanes can see the second operand.
    pub fn select_set_inactive(&mut self, value: Value) -> Option<()> {
        let &[active, inactive] = self.body.operands(value) else { return None };
        let Some(lanes) = self.stack.callers_lanes else {
            self.define_as(value, active);
            return Some(());
        };
        (self.body.ty(value) != Type::I1).then_some(())?;
        let pairs = self.dwords(inactive).into_iter().zip(self.dwords(active));
        let dwords: Args = pairs
            .map(|(off, on)| self.out.valu_wide(Hw::V_CNDMASK_B32, &[off.into(), on.into(), lanes]).low())
            .collect();
        self.define(value, &dwords);
        Some(())
    }

    pub fn select_return(&mut self, terminator: Value) {
        let mut sources = self.pass(self.body.operands(terminator));
        let vcc = (Reg::VCC_INDEX..).map(|index| Reg::sgpr(index, 1));
        sources.extend(self.stack.callers_lanes.iter().flat_map(|lanes| lanes.args().iter().copied()).zip(vcc));
        self.link(Link::Return, None, &[], &sources);
    }

    /// Emits a call or a return. Each operand but the callee is one dword in a given register.
    fn link(&mut self, link: Link, callee: Option<Src>, results: &[(Arg, Reg)], sources: &[(Arg, Reg)]) {
        let callee = callee.map(|callee| self.out.source_in(callee, Bank::Scalar));
        let in_own_register = |&(arg, register): &(Arg, Reg)| {
            let bank = if register.file == wavelift_isa::File::Sgpr { Bank::Scalar } else { Bank::Vector };
            let arg = self.out.tuple(&[arg], bank)[0];
            (self.out.fresh_copy(arg, bank), register)
        };
        let sources: Vec<_> = sources.iter().map(in_own_register).collect();
        let clobbers = if link == Link::Call { vec![RETURN_ADDRESS, self.out.target.vcc()] } else { Vec::new() };

        let mut inst = self.out.begin_pseudo(Opcode::Asm(self.out.function.templates.len() as u32));
        inst.memory = Memory { spaces: Spaces::all(), volatile: true, ..Memory::default() };
        self.out.function.templates.push(Template {
            clobbers,
            is_barrier: true,
            link: Some(link),
            ..Template::default()
        });
        let results = (0..).zip(results).map(|(index, &(arg, register))| (Slot::Def(index), arg, register));
        results.for_each(|(slot, arg, register)| self.out.add_fixed(&mut inst, slot, arg, register));
        callee.into_iter().for_each(|callee| self.out.add(&mut inst, Slot::Src(0), callee.args()));
        (1..)
            .zip(sources)
            .for_each(|(index, (arg, register))| self.out.add_fixed(&mut inst, Slot::Src(index), arg, register));
        self.out.push(inst);
    }
}
