//! The named forms of packed immediates: waits, delays, messages, hardware registers and swizzles.

use wavelift_isa::syntax::COUNTERS;
use wavelift_isa::{Family, Op, Waits};

use crate::expression::Parser;
use crate::{Result, require};

/// Runs of names with consecutive values, each with the value of its first.
type Names = &'static [(u16, &'static str)];

/// The names that differ between families, without their prefixes.
struct Vocabulary {
    hardware_registers: Names,
    messages: Names,
}

fn vocabulary(family: Family) -> Vocabulary {
    match family {
        Family::Cdna2 => Vocabulary {
            hardware_registers: &[
                (1, "MODE STATUS TRAPSTS HW_ID GPR_ALLOC LDS_ALLOC IB_STS"),
                (15, "SH_MEM_BASES TBA_LO TBA_HI TMA_LO TMA_HI"),
            ],
            ..vocabulary(Family::Cdna3)
        },
        Family::Rdna2 => Vocabulary {
            hardware_registers: &[
                (1, "MODE STATUS TRAPSTS"),
                (5, "GPR_ALLOC LDS_ALLOC IB_STS"),
                (15, "SH_MEM_BASES TBA_LO TBA_HI TMA_LO TMA_HI FLAT_SCR_LO FLAT_SCR_HI"),
                (23, "HW_ID1 HW_ID2 POPS_PACKER"),
                (23, "HW_ID"),
                (29, "SHADER_CYCLES"),
            ],
            messages: &[
                (1, "INTERRUPT GS GS_DONE SAVEWAVE STALL_WAVE_GEN HALT_WAVES ORDERED_PS_DONE EARLY_PRIM_DEALLOC"),
                (9, "GS_ALLOC_REQ GET_DOORBELL GET_DDID"),
                (15, "SYSMSG"),
            ],
        },
        Family::Rdna4 => Vocabulary {
            hardware_registers: &[
                (1, "MODE STATUS"),
                (1, "WAVE_MODE WAVE_STATUS"),
                (4, "STATE_PRIV GPR_ALLOC LDS_ALLOC IB_STS"),
                (4, "WAVE_STATE_PRIV WAVE_GPR_ALLOC WAVE_LDS_ALLOC"),
                (10, "PERF_SNAPSHOT_DATA PERF_SNAPSHOT_PC_LO PERF_SNAPSHOT_PC_HI"),
                (15, "PERF_SNAPSHOT_DATA1 PERF_SNAPSHOT_DATA2"),
                (17, "EXCP_FLAG_PRIV EXCP_FLAG_USER TRAP_CTRL SCRATCH_BASE_LO SCRATCH_BASE_HI"),
                (
                    17,
                    "WAVE_EXCP_FLAG_PRIV WAVE_EXCP_FLAG_USER WAVE_TRAP_CTRL WAVE_SCRATCH_BASE_LO WAVE_SCRATCH_BASE_HI",
                ),
                (23, "HW_ID1 HW_ID2"),
                (23, "WAVE_HW_ID1 WAVE_HW_ID2"),
                (26, "WAVE_SCHED_MODE"),
                (29, "SHADER_CYCLES_LO SHADER_CYCLES_HI DVGPR_ALLOC_LO DVGPR_ALLOC_HI"),
                (31, "WAVE_DVGPR_ALLOC_LO WAVE_DVGPR_ALLOC_HI"),
            ],
            messages: &[
                (1, "INTERRUPT HS_TESSFACTOR DEALLOC_VGPRS"),
                (9, "GS_ALLOC_REQ"),
                (128, "RTN_GET_DOORBELL RTN_GET_DDID RTN_GET_TMA RTN_GET_REALTIME RTN_SAVE_WAVE RTN_GET_TBA"),
                (134, "RTN_GET_TBA_TO_PC RTN_GET_SE_AID_ID"),
            ],
        },
        Family::Cdna3 | Family::Cdna4 | Family::Cdna34 => Vocabulary {
            hardware_registers: &[
                (1, "MODE STATUS TRAPSTS HW_ID GPR_ALLOC LDS_ALLOC IB_STS"),
                (15, "SH_MEM_BASES TBA_LO TBA_HI TMA_LO TMA_HI XCC_ID SQ_PERF_SNAPSHOT_DATA SQ_PERF_SNAPSHOT_DATA1"),
                (23, "SQ_PERF_SNAPSHOT_PC_LO SQ_PERF_SNAPSHOT_PC_HI"),
            ],
            messages: &[
                (1, "INTERRUPT GS GS_DONE SAVEWAVE STALL_WAVE_GEN HALT_WAVES ORDERED_PS_DONE EARLY_PRIM_DEALLOC"),
                (9, "GS_ALLOC_REQ GET_DOORBELL"),
                (15, "SYSMSG"),
            ],
        },
        Family::Rdna3 | Family::Rdna35 => Vocabulary {
            hardware_registers: &[
                (1, "MODE STATUS TRAPSTS"),
                (5, "GPR_ALLOC LDS_ALLOC IB_STS"),
                (15, "SH_MEM_BASES"),
                (18, "PERF_SNAPSHOT_PC_LO PERF_SNAPSHOT_PC_HI FLAT_SCR_LO FLAT_SCR_HI"),
                (23, "HW_ID1 HW_ID2"),
                (27, "PERF_SNAPSHOT_DATA"),
                (29, "SHADER_CYCLES"),
            ],
            messages: &[
                (1, "INTERRUPT HS_TESSFACTOR DEALLOC_VGPRS"),
                (5, "STALL_WAVE_GEN HALT_WAVES"),
                (9, "GS_ALLOC_REQ"),
                (128, "RTN_GET_DOORBELL RTN_GET_DDID RTN_GET_TMA RTN_GET_REALTIME RTN_SAVE_WAVE RTN_GET_TBA"),
                (134, "RTN_GET_TBA_TO_PC"),
            ],
        },
    }
}

const MESSAGE_OPERATIONS: Names = &[
    (0, "GS_OP_NOP GS_OP_CUT GS_OP_EMIT GS_OP_EMIT_CUT"),
    (1, "SYSMSG_OP_ECC_ERR_INTERRUPT SYSMSG_OP_REG_RD SYSMSG_OP_HOST_TRAP_ACK SYSMSG_OP_TTRACE_PC"),
];
const INDEXED_OPERANDS: Names = &[(0, "SRC0 SRC1 SRC2 DST")];
const DEPENDENCIES: Names = &[
    (0, "NO_DEP VALU_DEP_1 VALU_DEP_2 VALU_DEP_3 VALU_DEP_4 TRANS32_DEP_1 TRANS32_DEP_2 TRANS32_DEP_3"),
    (8, "FMA_ACCUM_CYCLE_1 SALU_CYCLE_1 SALU_CYCLE_2 SALU_CYCLE_3"),
];
/// The fields of `s_delay_alu`, with their shifts.
const DELAYS: [(&str, u16, Names); 3] = [
    ("instid0", 0, DEPENDENCIES),
    ("instskip", 4, &[(0, "SAME NEXT SKIP_1 SKIP_2 SKIP_3 SKIP_4")]),
    ("instid1", 7, DEPENDENCIES),
];
/// The fields of `s_waitcnt_depctr`, with their shifts and largest values, which wait for nothing.
const DEPENDENCY_COUNTERS: [(&str, u16, u16); 7] = [
    ("depctr_sa_sdst", 0, 1),
    ("depctr_va_vcc", 1, 1),
    ("depctr_vm_vsrc", 2, 7),
    ("depctr_hold_cnt", 7, 1),
    ("depctr_va_ssrc", 8, 1),
    ("depctr_va_sdst", 9, 7),
    ("depctr_va_vdst", 12, 15),
];

fn look_up(names: Names, prefix: &str, word: &str) -> Option<u16> {
    let wanted = word.strip_prefix(prefix)?;
    names.iter().find_map(|&(first, run)| Some(first + run.split(' ').position(|name| name == wanted)? as u16))
}

impl Parser<'_> {
    /// The immediate of `op`, if it is next and in its named form.
    pub(super) fn symbolic_immediate(&mut self, op: Op) -> Result<Option<u16>> {
        let mut ahead = self.cursor;
        let name = ahead.word();
        if !ahead.eat("(") {
            return Ok(None);
        }
        let read = match (op, name) {
            (Op::S_WAITCNT, _) if name.contains("cnt") => return self.waits().map(Some),
            (Op::S_WAITCNT_DEPCTR, _) if name.starts_with("depctr") => return self.dependency_counters().map(Some),
            (Op::S_DELAY_ALU, _) if name.starts_with("inst") => return self.delays().map(Some),
            (Op::S_GETREG_B32 | Op::S_SETREG_B32 | Op::S_SETREG_IMM32_B32, "hwreg") => Self::hardware_register,
            (Op::S_SET_GPR_IDX_ON | Op::S_SET_GPR_IDX_MODE, "gpr_idx") => Self::indexed_operands,
            (_, "sendmsg") if op.name().starts_with("s_sendmsg") => Self::message,
            _ => return Ok(None),
        };
        self.cursor = ahead;
        let value = read(self)?;
        self.cursor.expect(")").map(|()| Some(value))
    }

    fn name_in(&mut self, names: Names, prefix: &str, what: &str) -> Result<u16> {
        let value = look_up(names, prefix, self.cursor.peek_word());
        let value = value.ok_or_else(|| self.cursor.expected(&format!("{what} of {}", self.target.name())))?;
        self.cursor.word();
        Ok(value)
    }

    fn name_or_number(&mut self, names: Names, prefix: &str, most: i64, what: &str) -> Result<u16> {
        let word = self.cursor.peek_word();
        let is_name = word.starts_with(|first: char| first.is_ascii_uppercase()) && !self.symbols.is_defined(word);
        if is_name { self.name_in(names, prefix, what) } else { self.integer_in(0..=most, what) }
    }

    /// Reads `name(...)` until the end of the statement. `field` is given each name, and reads what is inside.
    fn named_fields(&mut self, mut field: impl FnMut(&mut Self, &str) -> Result<()>) -> Result<()> {
        while !self.cursor.is_at_end() {
            let name = self.cursor.word();
            self.cursor.expect("(")?;
            field(self, name)?;
            self.cursor.expect(")")?;
            let _ = self.cursor.eat("&") || self.cursor.eat(",") || self.cursor.eat("|");
        }
        Ok(())
    }

    fn waits(&mut self) -> Result<u16> {
        let mut waits = Waits::NONE;
        self.named_fields(|parser, name| {
            let bare = name.strip_suffix("_sat").unwrap_or(name);
            let &(counter, _) = COUNTERS.iter().find(|row| row.1 == bare).ok_or_else(|| no_field(name))?;
            let limit = parser.target.counter_limit(counter).into();
            let count: i64 = parser.integer_in(0..=if bare == name { limit } else { i64::MAX }, name)?;
            waits[counter] = count.min(limit) as u8;
            Ok(())
        })?;
        Ok(waits.pack(&self.target))
    }

    fn dependency_counters(&mut self) -> Result<u16> {
        let mut packed = DEPENDENCY_COUNTERS.iter().fold(0, |all, (_, shift, most)| all | most << shift);
        self.named_fields(|parser, name| {
            let &(_, shift, most) =
                DEPENDENCY_COUNTERS.iter().find(|row| row.0 == name).ok_or_else(|| no_field(name))?;
            packed = packed & !(most << shift) | parser.integer_in::<u16>(0..=most.into(), name)? << shift;
            Ok(())
        })?;
        Ok(packed)
    }

    fn delays(&mut self) -> Result<u16> {
        let mut packed = 0;
        self.named_fields(|parser, name| {
            let &(_, shift, names) = DELAYS.iter().find(|row| row.0 == name).ok_or_else(|| no_field(name))?;
            packed |= parser.name_in(names, "", "a delay")? << shift;
            Ok(())
        })?;
        Ok(packed)
    }

    fn next_number(&mut self, range: std::ops::RangeInclusive<i64>, what: &str) -> Result<u16> {
        self.cursor.expect(",")?;
        self.integer_in(range, what)
    }

    fn hardware_register(&mut self) -> Result<u16> {
        let names = vocabulary(self.target.processor.family).hardware_registers;
        let id = self.name_or_number(names, "HW_REG_", 63, "a hardware register")?;
        let (offset, width) = match self.cursor.sees(",") {
            true => (self.next_number(0..=31, "the first bit")?, self.next_number(1..=32, "the width")?),
            false => (0, 32),
        };
        Ok(id | offset << 6 | (width - 1) << 11)
    }

    fn message(&mut self) -> Result<u16> {
        let names = vocabulary(self.target.processor.family).messages;
        // The messages that return a value took the bits of the operation and the stream.
        let has_operations = !self.target.supports(Op::S_SENDMSG_RTN_B32);
        let [id, operation, stream] = if has_operations { [15, 7, 3] } else { [255, 0, 0] };
        let mut packed = self.name_or_number(names, "MSG_", id, "a message")?;
        if self.cursor.eat(",") {
            let names = if has_operations { MESSAGE_OPERATIONS } else { &[] };
            packed |= self.name_or_number(names, "", operation, "a message operation")? << 4;
        }
        if self.cursor.sees(",") {
            packed |= self.next_number(0..=stream, "the stream")? << 8;
        }
        Ok(packed)
    }

    fn indexed_operands(&mut self) -> Result<u16> {
        let mut bits = 0;
        if !self.cursor.sees(")") {
            self.list(|parser| parser.name_in(INDEXED_OPERANDS, "", "an operand").map(|bit| bits |= 1 << bit))?;
        }
        Ok(bits)
    }

    /// The offset of `ds_swizzle_b32`, from what follows `swizzle(`.
    pub(super) fn swizzle(&mut self) -> Result<u16> {
        // A lane reads lane `(own & and | or) ^ xor`.
        let masks = |and: u16, or: u16, xor: u16| and | or << 5 | xor << 10;
        let group = |parser: &mut Self, range| {
            let size = parser.next_number(range, "the group's size")?;
            require(size.is_power_of_two(), "the group's size must be a power of two").map(|()| size)
        };
        let offset = match self.cursor.word() {
            "QUAD_PERM" => {
                (0..4).try_fold(0x8000, |all, at| self.next_number(0..=3, "a lane").map(|it| all | it << (2 * at)))?
            }
            "BITMASK_PERM" => {
                self.cursor.expect(",")?;
                let pattern = self.cursor.string()?;
                let is_valid = pattern.len() == 5 && pattern.iter().all(|letter| b"01pi".contains(letter));
                require(is_valid, "the mask must be five of `0`, `1`, `p` and `i`")?;
                let bits =
                    |letters: &[u8]| pattern.iter().fold(0, |all, it| all << 1 | u16::from(letters.contains(it)));
                masks(bits(b"pi"), bits(b"1"), bits(b"i"))
            }
            "BROADCAST" => {
                let size = group(self, 2..=32)?;
                masks(32 - size, self.next_number(0..=i64::from(size) - 1, "the lane")?, 0)
            }
            "SWAP" => masks(31, 0, group(self, 1..=16)?),
            "REVERSE" => masks(31, 0, group(self, 2..=32)? - 1),
            "FFT" => 0xe000 | self.next_number(0..=31, "the pattern")?,
            "ROTATE" => {
                0xc000 | self.next_number(0..=1, "the direction")? << 10 | self.next_number(0..=31, "the count")? << 5
            }
            mode => return Err(format!("there is no swizzle `{mode}`")),
        };
        self.cursor.expect(")").map(|()| offset)
    }
}

fn no_field(name: &str) -> String {
    format!("the instruction has no field `{name}`")
}
