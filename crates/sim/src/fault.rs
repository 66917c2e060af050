//! What can go wrong in a running kernel.

use std::fmt;

use crate::Printed;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Cause {
    #[error("lane {lane} accesses {bytes} bytes at offset {offset} of {place}, which has {size}")]
    OutOfBounds { lane: usize, bytes: u32, offset: i64, place: String, size: u64 },
    #[error("lane {lane} accesses {address:#x}, which is in no buffer")]
    Unmapped { lane: usize, address: u64 },
    #[error("lane {lane} writes to {place}, which is read-only there")]
    ReadOnly { lane: usize, place: String },
    #[error("{0} is used before a wait has covered its load")]
    MissingWait(String),
    #[error("a scalar load reads offset {offset} of {place} after a vector store, which the scalar cache may miss")]
    StaleScalarLoad { offset: u64, place: String },
    #[error("{register} is beyond the {granted} registers that the descriptor grants")]
    RegisterOutOfRange { register: String, granted: u32 },
    #[error(
        "barrier deadlock: {waiting} of the workgroup's waves wait here for wave {running}, which loops at {address:#x}"
    )]
    BarrierDeadlock { waiting: usize, running: usize, address: u64 },
    #[error("runaway loop: the workgroup has issued more than {0} instructions")]
    Runaway(u64),
    #[error("the kernel trapped")]
    Trap,
    #[error("the program counter has left the code")]
    LeftCode,
    #[error(transparent)]
    Undecodable(#[from] wavelift_isa::DecodeError),
    #[error("illegal instruction: {0}")]
    Malformed(#[from] wavelift_isa::Fault),
    /// A rule of the hardware that it does not enforce itself.
    #[error("{0}")]
    Illegal(&'static str),
    #[error("the simulator does not support {0}")]
    Unsupported(&'static str),
}

impl Cause {
    pub(crate) const UNKNOWN: Cause = Cause::Unsupported("this instruction");
}

/// Fails with [`Cause::Illegal`] if `broken`.
pub(crate) fn forbid(broken: bool, rule: &'static str) -> Result<(), Cause> {
    if broken { Err(Cause::Illegal(rule)) } else { Ok(()) }
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub struct Fault {
    pub kernel: String,
    /// Of the instruction, as a disassembler shows it.
    pub address: u64,
    /// Its text, if it could be decoded.
    pub instruction: Option<String>,
    pub group: [u32; 3],
    pub wave: usize,
    pub cause: Cause,
    /// By the launch, before the fault.
    pub printed: Printed,
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Fault { kernel, address, instruction, group, wave, cause, .. } = self;
        write!(f, "{cause}\n  at {address:#x}")?;
        instruction.iter().try_for_each(|text| write!(f, ": {text}"))?;
        write!(f, "\n  in kernel `{kernel}`, workgroup {group:?}, wave {wave}")
    }
}

/// Why a wave does not go on to its next instruction.
#[derive(Debug)]
pub(crate) enum Stop {
    Ended,
    Barrier,
    /// It lets other waves run.
    Yield,
    /// It is about to communicate with other workgroups, which are running on other threads.
    NeedsOrder,
    Fault(Box<Cause>),
}

impl From<Cause> for Stop {
    #[cold]
    fn from(cause: Cause) -> Stop {
        Stop::Fault(Box::new(cause))
    }
}
