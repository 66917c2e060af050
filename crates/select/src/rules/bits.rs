//! Operations on the bits of one dword, on whichever unit the operands are, and the moving about of bytes.

use smallvec::SmallVec;
use wavelift_ir::{Op, Value};
use wavelift_isa::{Op as Hw, Operand};
use wavelift_mir::{Arg, Bank};

use super::Rule;
use crate::emit::Args;
use crate::selector::{Field, Rest, Selector};

/// In a selector of `v_perm_b32`: a byte of zeros.
const PERM_ZERO: u32 = 0x0c;

/// A byte of a dword; None if it does not matter.
type Byte = Option<(Arg, u8)>;

impl Selector<'_> {
    /// The scalar opcode if neither operand is in a VGPR, otherwise the vector one.
    pub fn alu(&mut self, scalar: Hw, vector: Hw, a: Arg, b: Arg) -> Arg {
        if self.out.any_vector(&[a, b]) { self.out.valu(vector, &[a, b]) } else { self.out.salu(scalar, a, b) }
    }

    pub fn unary(&mut self, scalar: Hw, vector: Hw, a: Arg) -> Arg {
        if self.out.is_vector(a) { self.out.valu(vector, &[a]) } else { self.out.salu_wide(scalar, &[a.into()]).low() }
    }

    pub fn add32(&mut self, a: Arg, b: Arg) -> Arg {
        match (a, b) {
            (Arg::Const(a), Arg::Const(b)) => Arg::Const(a.wrapping_add(b)),
            (Arg::Const(0), other) | (other, Arg::Const(0)) => other,
            _ => self.alu(Hw::S_ADD_I32, Hw::V_ADD_NC_U32, a, b),
        }
    }

    /// `op` is `And`, `Or` or `Xor`.
    pub fn bitwise(&mut self, op: Op, a: Arg, b: Arg) -> Arg {
        match (op, a, b) {
            (Op::And, Arg::Const(a), Arg::Const(b)) => Arg::Const(a & b),
            (Op::Or, Arg::Const(a), Arg::Const(b)) => Arg::Const(a | b),
            (_, Arg::Const(a), Arg::Const(b)) => Arg::Const(a ^ b),
            (_, Arg::Const(_), _) => self.bitwise(op, b, a),
            (Op::And, _, Arg::Const(0)) | (Op::Or, _, Arg::Const(u32::MAX)) => b,
            (Op::And, _, Arg::Const(u32::MAX)) | (_, _, Arg::Const(0)) => a,
            (Op::And, ..) => self.alu(Hw::S_AND_B32, Hw::V_AND_B32, a, b),
            (Op::Or, ..) => self.alu(Hw::S_OR_B32, Hw::V_OR_B32, a, b),
            _ => self.alu(Hw::S_XOR_B32, Hw::V_XOR_B32, a, b),
        }
    }

    fn shift(&mut self, [scalar, vector]: [Hw; 2], fold: fn(u32, u32) -> u32, value: Arg, amount: Arg) -> Arg {
        match (value, amount) {
            (_, Arg::Const(0)) | (Arg::Const(0) | Arg::Undef, _) => {
                value.reg().map_or_else(|| Arg::Const(value.constant().unwrap_or(0)), Arg::Reg)
            }
            (Arg::Const(bits), Arg::Const(amount)) => Arg::Const(fold(bits, amount)),
            _ if self.out.any_vector(&[value, amount]) => self.out.valu(vector, &[amount, value]),
            _ => self.out.salu(scalar, value, amount),
        }
    }

    pub fn shift_left(&mut self, value: Arg, amount: Arg) -> Arg {
        self.shift([Hw::S_LSHL_B32, Hw::V_LSHLREV_B32], u32::wrapping_shl, value, amount)
    }

    pub fn shift_right(&mut self, value: Arg, amount: Arg) -> Arg {
        self.shift([Hw::S_LSHR_B32, Hw::V_LSHRREV_B32], u32::wrapping_shr, value, amount)
    }

    pub fn shift_right_signed(&mut self, value: Arg, amount: Arg) -> Arg {
        let fold = |bits, amount| (bits as i32).wrapping_shr(amount) as u32;
        self.shift([Hw::S_ASHR_I32, Hw::V_ASHRREV_I32], fold, value, amount)
    }

    /// The `width` bits from `start` up, extended to a dword. They must lie within the dword.
    pub fn extract_bits(&mut self, dword: Arg, start: u32, width: u32, signed: bool) -> Arg {
        let [scalar, vector] = if signed { [Hw::S_BFE_I32, Hw::V_BFE_I32] } else { [Hw::S_BFE_U32, Hw::V_BFE_U32] };
        if start + width < 32 && dword.reg().is_some() {
            return match (start, signed) {
                (0, false) => self.bitwise(Op::And, dword, Arg::Const((1 << width) - 1)),
                _ if self.out.is_vector(dword) => self.out.valu(vector, &[dword, Arg::Const(start), Arg::Const(width)]),
                _ => self.out.salu(scalar, dword, Arg::Const(start | width << 16)),
            };
        }
        let (at_top, down) = (self.shift_left(dword, Arg::Const(32 - start - width)), Arg::Const(32 - width));
        if signed { self.shift_right_signed(at_top, down) } else { self.shift_right(at_top, down) }
    }

    /// A narrow integer extended to a dword; a wider one's first dword.
    pub fn extended(&mut self, value: Value, signed: bool) -> Arg {
        let (field, bits) = (self.field(value), self.body.ty(value).bits());
        let is_done = match field.rest {
            Rest::Zeros => !signed || self.is_non_negative(value),
            rest => signed && rest == Rest::Signs,
        };
        match field.byte {
            0 if bits >= 32 || is_done => field.dword,
            byte => self.extract_bits(field.dword, 8 * u32::from(byte), bits, signed),
        }
    }

    /// The operations that only rename or regroup bits.
    pub fn select_rearrangement(&mut self, value: Value, op: Op) -> Rule {
        let operands = self.body.operands(value);
        match op {
            Op::Bitcast => self.define_as(value, operands[0]),
            Op::Freeze => {
                let defined = |arg| if arg == Arg::Undef { Arg::Const(0) } else { arg };
                let dwords: Args = self.dwords(operands[0]).into_iter().map(defined).collect();
                self.define(value, &dwords);
            }
            Op::LastValue => self.select_last_value(value, operands[0]),
            Op::ExtractElement => {
                self.select_element(value, operands[0], self.body.as_constant(operands[1])? as u32)?
            }
            Op::BuildVector => self.select_vector(value, operands)?,
            _ => return None,
        }
        Some(())
    }

    fn select_element(&mut self, value: Value, vector: Value, index: u32) -> Rule {
        let (bits, dwords) = (self.body.ty(value).bits(), self.dwords(vector));
        let first = (index * bits / 32) as usize;
        match bits {
            8 | 16 => {
                let byte = (index * bits / 8 % 4) as u8;
                self.define_field(value, Field { dword: *dwords.get(first)?, byte, rest: Rest::Unknown });
            }
            _ if bits % 32 == 0 => self.define(value, dwords.get(first..first + bits as usize / 32)?),
            _ => return None,
        }
        Some(())
    }

    fn select_vector(&mut self, value: Value, elements: &[Value]) -> Rule {
        let dwords: Args = match self.body.ty(elements[0]).bits() {
            bits @ (8 | 16) => elements.chunks(32 / bits as usize).map(|chunk| self.pack(chunk)).collect(),
            bits if bits % 32 == 0 => elements.iter().flat_map(|&element| self.stored(element)).collect(),
            _ => return None,
        };
        self.define(value, &dwords);
        Some(())
    }

    /// A dword from 8-bit or 16-bit elements.
    fn pack(&mut self, elements: &[Value]) -> Arg {
        let width = self.body.ty(elements[0]).bits() as u8 / 8;
        let fields: SmallVec<[Field; 4]> = elements.iter().map(|&element| self.field(element)).collect();
        if let [low, high] = fields[..]
            && width == 2
            && let Some(packed) = self.pack_halves(elements, low, high)
        {
            return packed;
        }
        let mut bytes: [Byte; 4] = [None; 4];
        for (chunk, field) in bytes.chunks_mut(width.into()).zip(fields).filter(|(_, field)| field.dword != Arg::Undef)
        {
            chunk.iter_mut().zip(field.byte..).for_each(|(byte, index)| *byte = Some((field.dword, index)));
        }
        self.gather_bytes(bytes)
    }

    /// The ways to pack two halves that need no selector.
    fn pack_halves(&mut self, elements: &[Value], low: Field, high: Field) -> Option<Arg> {
        let dwords = [low.dword, high.dword];
        if dwords.contains(&Arg::Undef) || low.dword == high.dword && (low.byte, high.byte) == (0, 2) {
            return None;
        }
        if !self.out.any_vector(&dwords) && dwords.iter().any(|dword| dword.reg().is_some()) {
            let (low, high) = (self.word(elements[0]), self.word(elements[1]));
            return Some(self.out.salu(Hw::S_PACK_LL_B32_B16, low, high));
        }
        self.round_pair(elements).or_else(|| self.round_into_high_half(elements[1], low)).or_else(|| {
            let is_clean = low.byte == 0 && low.rest == Rest::Zeros && low.dword.reg().is_some();
            (is_clean && high.byte == 0 && high.dword.reg().is_some())
                .then(|| self.out.valu(Hw::V_LSHL_OR_B32, &[high.dword, Arg::Const(16), low.dword]))
        })
    }

    /// A dword made of the given bytes.
    pub fn gather_bytes(&mut self, mut bytes: [Byte; 4]) -> Arg {
        let constant_byte = |byte: Byte| byte.and_then(|(arg, index)| Some(arg.constant()? >> (8 * index) & 0xff));
        let constant = (0..4).filter_map(|at| Some(constant_byte(bytes[at])? << (8 * at))).sum();
        let mut sources = SmallVec::<[Arg; 4]>::new();
        for (at, byte) in (0..).zip(&mut bytes) {
            *byte = constant_byte(*byte).map_or(*byte, |_| Some((Arg::Const(constant), at)));
            sources.extend(byte.map(|byte| byte.0).filter(|source| !sources.contains(source)));
        }
        let mut distances = (0..).zip(bytes).filter_map(|(at, byte)| Some(at - i32::from(byte?.1)));
        let distance = distances.next().filter(|&first| distances.all(|distance| distance == first));
        match (&sources[..], distance) {
            ([], _) => Arg::Undef,
            (&[source], Some(up @ 0..)) => self.shift_left(source, Arg::Const(8 * up as u32)),
            (&[source], Some(down)) => self.shift_right(source, Arg::Const(8 * down.unsigned_abs())),
            (&[low], _) => self.permute(low, low, bytes),
            (&[low, high], _) => self.permute(low, high, bytes),
            _ => {
                let from = |pair: &[Arg]| bytes.map(|byte| byte.filter(|(source, _)| pair.contains(source)));
                let halves = [self.gather_bytes(from(&sources[..2])), self.gather_bytes(from(&sources[2..]))];
                let merged = |at: usize| {
                    bytes[at].map(|(source, _)| (halves[usize::from(sources[2..].contains(&source))], at as u8))
                };
                self.gather_bytes(std::array::from_fn(merged))
            }
        }
    }

    fn permute(&mut self, low: Arg, high: Arg, bytes: [Byte; 4]) -> Arg {
        let choose =
            |byte: Byte| byte.map_or(PERM_ZERO, |(source, index)| u32::from(index) + 4 * u32::from(source != low));
        let selector = (0..4).map(|at| choose(bytes[at]) << (8 * at)).sum();
        let in_place = |this: &mut Self, arg: Arg| match arg.constant().map(Operand::dword) {
            Some(Operand::Literal(_)) => this.out.in_bank(arg, Bank::Vector),
            _ => arg,
        };
        let (high, low) = (in_place(self, high), in_place(self, low));
        self.out.valu(Hw::V_PERM_B32, &[high, low, Arg::Const(selector)])
    }
}
