//! An operand of an ALU instruction.

use smallvec::SmallVec;
use wavelift_mir::Arg;

/// The dwords of a value.
pub type Args = SmallVec<[Arg; 4]>;

/// One or two dwords, and the modifiers with which they are read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Src {
    pub args: [Arg; 2],
    pub len: u8,
    /// In a packed instruction: negates the low half.
    pub neg: bool,
    /// In a packed instruction: negates the high half.
    pub abs: bool,
    /// Reads the high half. In a packed instruction: for the low half of the result.
    pub high: bool,
    /// Flips the source's bit of `op_sel_hi`. A packed instruction then reads the low half for the high half of the
    /// result, and a mixed-precision one reads a 16-bit float.
    pub flip: bool,
}

impl Src {
    pub fn of(args: &[Arg]) -> Src {
        let (len, args) = (args.len() as u8, [args[0], args[args.len() - 1]]);
        Src { args, len, neg: false, abs: false, high: false, flip: false }
    }

    pub fn pair(low: Arg, high: Arg) -> Src {
        Src::of(&[low, high])
    }

    pub fn constant64(bits: u64) -> Src {
        Src::pair(Arg::Const(bits as u32), Arg::Const((bits >> 32) as u32))
    }

    /// The same modifiers on other dwords.
    pub fn with_args(self, args: &[Arg]) -> Src {
        Src { args: Src::of(args).args, ..self }
    }

    pub fn args(&self) -> &[Arg] {
        &self.args[..self.len()]
    }

    pub fn len(&self) -> usize {
        self.len.into()
    }

    pub fn low(self) -> Arg {
        self.args[0]
    }

    pub fn top(self) -> Arg {
        self.args[1]
    }

    /// Its bits, if no dword is a register. Undefined ones count as zero.
    pub fn constant(self) -> Option<u64> {
        let dword = |arg: Arg| if arg == Arg::Undef { Some(0) } else { arg.constant().map(u64::from) };
        Some(dword(self.args[0])? | if self.len == 2 { dword(self.args[1])? << 32 } else { 0 })
    }

    pub fn has_modifiers(self) -> bool {
        self.neg | self.abs | self.high | self.flip
    }

    pub fn negated(self) -> Src {
        Src { neg: !self.neg, ..self }
    }
}

impl From<Arg> for Src {
    fn from(arg: Arg) -> Src {
        Src::of(&[arg])
    }
}

impl From<u32> for Src {
    fn from(bits: u32) -> Src {
        Src::of(&[Arg::Const(bits)])
    }
}
