//! Which registers hold what when a wave starts.
//!
//! The SGPRs are filled from s0 up: the enabled user inputs, the preloaded arguments, any padding, and then the enabled
//! system inputs.

use wavelift_isa::{Counter, Feature, File, Inst, Op, Operand, Reg, Target, Waits, encode};

use crate::PRELOAD_PROLOGUE_BYTES;

/// With [`Feature::IDS_IN_TRAP_REGISTERS`]: the workgroup's x, and its y with z in the high half.
pub const GROUP_ID_REGISTERS: [Reg; 2] = [Reg::sgpr(Reg::TTMP_INDEX + 9, 1), Reg::sgpr(Reg::TTMP_INDEX + 7, 1)];
/// There too: the register, the first bit and the width of the wave's number in its workgroup.
pub const WAVE_ID: (Reg, u32, u32) = (Reg::sgpr(Reg::TTMP_INDEX + 8, 1), 25, 5);
/// The hardware registers that hold the halves of the flat scratch base, where it is not a pair of SGPRs.
pub const FLAT_SCRATCH_REGISTERS: [u16; 2] = [20, 21];

/// A value that can arrive in SGPRs. The order is the hardware's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Input {
    ScratchResource,
    DispatchPointer,
    QueuePointer,
    KernargPointer,
    DispatchId,
    FlatScratchInit,
    ScratchSize,
    GroupIdX,
    GroupIdY,
    GroupIdZ,
    GroupInfo,
}

impl Input {
    pub const ALL: [Input; 11] = [
        Input::ScratchResource,
        Input::DispatchPointer,
        Input::QueuePointer,
        Input::KernargPointer,
        Input::DispatchId,
        Input::FlatScratchInit,
        Input::ScratchSize,
        Input::GroupIdX,
        Input::GroupIdY,
        Input::GroupIdZ,
        Input::GroupInfo,
    ];
    pub const GROUP_IDS: [Input; 3] = [Input::GroupIdX, Input::GroupIdY, Input::GroupIdZ];

    pub fn dwords(self) -> u8 {
        match self {
            Input::ScratchResource => 4,
            _ if self < Input::ScratchSize => 2,
            _ => 1,
        }
    }

    /// User inputs are the same for the whole dispatch; the others are system inputs.
    fn is_user(self) -> bool {
        self < Input::GroupIdX
    }
}

/// The inputs that a kernel asks for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Inputs {
    enabled: u16,
    /// The last dimension whose work-item id is wanted: 0 for x alone, to 2 for x, y and z.
    pub last_item_dimension: u8,
    /// How many dwords of the argument segment arrive in SGPRs. If any do, the code must start with
    /// [`PRELOAD_PROLOGUE_BYTES`](crate::PRELOAD_PROLOGUE_BYTES) that load them, for firmware that does not.
    pub preloaded_dwords: u8,
    /// The first of those dwords.
    pub preload_offset: u16,
}

impl Inputs {
    pub const MAX_USER_SGPRS: u8 = 16;

    pub fn enable(&mut self, input: Input) {
        self.enabled |= 1 << input as u16;
    }

    #[must_use]
    pub fn with(mut self, input: Input) -> Inputs {
        self.enable(input);
        self
    }

    pub fn has(self, input: Input) -> bool {
        self.enabled >> input as u16 & 1 == 1
    }

    fn dwords(self, counts: impl Fn(Input) -> bool) -> u8 {
        Input::ALL.into_iter().filter(|&input| self.has(input) && counts(input)).map(Input::dwords).sum()
    }

    /// The SGPR that holds the first preloaded dword.
    pub fn first_preloaded_sgpr(self) -> u8 {
        self.dwords(Input::is_user)
    }

    /// The number of user SGPRs, with padding.
    pub fn user_sgprs(self, target: &Target) -> u8 {
        let wanted = self.first_preloaded_sgpr().saturating_add(self.preloaded_dwords);
        // Some processors fail to initialise SGPRs unless user and system ones number 16 together.
        let pads = target.has(Feature::USER_SGPR_INIT_BUG) && target.wave_size() == 32;
        if pads { wanted.max(16 - self.dwords(|input| !input.is_user())) } else { wanted }
    }

    /// How many SGPRs, from s0, the inputs take up.
    pub fn sgprs(self, target: &Target) -> u8 {
        self.user_sgprs(target).saturating_add(self.in_sgprs(target).dwords(|input| !input.is_user()))
    }

    /// Without those that arrive in trap temporaries.
    pub(crate) fn in_sgprs(self, target: &Target) -> Inputs {
        let ids = if target.has(Feature::IDS_IN_TRAP_REGISTERS) { 0b111 << Input::GroupIdX as u16 } else { 0 };
        Inputs { enabled: self.enabled & !ids, ..self }
    }

    /// Where `input` arrives, if it is enabled and in SGPRs. Enabling another input may move it.
    pub fn register(self, target: &Target, input: Input) -> Option<Reg> {
        self.in_sgprs(target).register_after(self.user_sgprs(target), input)
    }

    /// The code with which a kernel that preloads arguments must start. It loads them, for firmware that does not.
    pub fn preload_prologue(self, target: &Target) -> Vec<u8> {
        let Some(pointer) = self.register(target, Input::KernargPointer).filter(|_| self.preloaded_dwords > 0) else {
            return Vec::new();
        };
        let (mut insts, first, mut done) = (Vec::new(), self.first_preloaded_sgpr(), 0);
        while done < self.preloaded_dwords {
            let fits = |&(count, _): &(u8, Op)| {
                done + count <= self.preloaded_dwords
                    && (first + done).is_multiple_of(target.alignment(File::Sgpr, count))
            };
            let (count, op) = [(8, Op::S_LOAD_B256), (4, Op::S_LOAD_B128), (2, Op::S_LOAD_B64)]
                .into_iter()
                .find(fits)
                .unwrap_or((1, Op::S_LOAD_B32));
            let offset = 4 * (i32::from(self.preload_offset) + i32::from(done));
            insts.push(Inst::new(op).with_def(Reg::sgpr(first + done, count)).with_src(0, pointer).with_imm(offset));
            done += count;
        }
        insts.push(Inst::new(Op::S_WAITCNT).with_imm(Waits::only(Counter::Lgkm, 0).pack(target).into()));
        let mut code = Vec::with_capacity(PRELOAD_PROLOGUE_BYTES as usize);
        insts.iter().for_each(|inst| encode(target, inst, &mut code).expect("the loads are legal"));
        let padding = (PRELOAD_PROLOGUE_BYTES as usize - code.len()) / 4 - 1;
        let rest = std::iter::once(Inst::new(Op::S_BRANCH).with_imm(padding as i32))
            .chain(vec![Inst::new(Op::S_NOP); padding]);
        rest.for_each(|inst| encode(target, &inst, &mut code).expect("these have no operands"));
        code
    }

    /// The code with which a kernel must start before it uses scratch that the hardware does not set up.
    ///
    /// The base comes from the scratch resource, which every driver fills in.
    /// tinygrad's leaves out the flat scratch base.
    pub fn scratch_prologue(self, target: &Target) -> Vec<u8> {
        let Some(resource) = self.register(target, Input::ScratchResource) else { return Vec::new() };
        let [low, high, wave_offset] =
            [resource.index, resource.index + 1, self.sgprs(target)].map(|at| Reg::sgpr(at, 1));
        let is_sgpr = target.addressable(File::Sgpr) <= Reg::FLAT_SCRATCH_INDEX.into();
        let base = if is_sgpr { [0, 1].map(|half| Reg::sgpr(Reg::FLAT_SCRATCH_INDEX + half, 1)) } else { [low, high] };
        let mut insts = vec![
            Inst::new(Op::S_AND_B32).with_def(high).with_srcs([high.into(), Operand::dword(0xffff)]),
            Inst::new(Op::S_ADD_U32).with_def(base[0]).with_srcs([low.into(), wave_offset.into()]),
            Inst::new(Op::S_ADDC_U32).with_def(base[1]).with_srcs([high.into(), Operand::ZERO]),
        ];
        let set =
            |(half, id): (Reg, u16)| Inst::new(Op::S_SETREG_B32).with_src(0, half).with_imm(31 << 11 | i32::from(id));
        insts.extend(base.into_iter().zip(FLAT_SCRATCH_REGISTERS).map(set).filter(|_| !is_sgpr));
        let mut code = Vec::new();
        insts.iter().for_each(|inst| encode(target, inst, &mut code).expect("every processor has these"));
        code
    }

    pub(crate) fn register_after(self, user_sgprs: u8, input: Input) -> Option<Reg> {
        let first = if input.is_user() { 0 } else { user_sgprs };
        let earlier = self.dwords(|other| other < input && other.is_user() == input.is_user());
        self.has(input).then(|| Reg::sgpr(first.saturating_add(earlier), input.dwords()))
    }
}
