//! Vector ALU instructions: any sources go in, and an instruction that the hardware can encode comes out.
//!
//! An instruction can read only one or two scalar values, literals among them, over its *constant bus*. Sources that
//! do not fit are moved to registers, and halves that the opcode cannot select are shifted down.

use smallvec::SmallVec;
use wavelift_isa::{Accepts, Encoding, Extension, Feature, File, Flags, Op, Operand, Options, Reg, Select};
use wavelift_isa::{SOURCES, Target, Traits, Type, Unused};
use wavelift_mir::{Arg, Bank, Slot};

use super::{Args, Emitter, Src};

type Srcs = SmallVec<[Src; 4]>;

/// The bit of `op_sel` that selects the result's high half.
const RESULT_HIGH: u8 = 1 << 3;

/// What is unusual about an instruction.
#[derive(Clone, Copy, Default)]
pub struct Extras {
    pub clamp: bool,
    /// Bits of `op_sel` that do not follow from a source.
    pub op_sel: u8,
    pub extension: Extension,
    /// What the result keeps where the instruction does not write.
    pub old: Option<Src>,
    /// The second result is used.
    pub wants_carry: bool,
}

impl Extras {
    fn is_plain(&self) -> bool {
        !self.clamp && self.op_sel == 0 && self.extension == Extension::None
    }

    /// Writes a 16-bit result to the high half of a register that otherwise holds `old`.
    pub fn into_high_half(target: &Target, old: Arg) -> Extras {
        let extras = Extras { old: Some(old.into()), ..Extras::default() };
        if target.has(Feature::TRUE16) {
            return Extras { op_sel: RESULT_HIGH, ..extras };
        }
        let (dst, srcs) = (Select::Word1, [Select::Dword; 2]);
        Extras { extension: Extension::Sdwa { dst, unused: Unused::Preserve, srcs, sign_extend: 0 }, ..extras }
    }

    /// Reads only a part of the first source.
    pub fn selecting(part: Select, sign_extend: bool) -> Extras {
        let (srcs, sign_extend) = ([part, Select::Dword], sign_extend.into());
        let extension = Extension::Sdwa { dst: Select::Dword, unused: Unused::Pad, srcs, sign_extend };
        Extras { extension, ..Extras::default() }
    }
}

/// The scalar values that an instruction reads so far.
struct Bus {
    room: u8,
    registers: SmallVec<[Arg; 2]>,
    literal: Option<u32>,
}

impl Bus {
    fn admit_register(&mut self, first: Arg, dwords: usize) -> bool {
        // A pair and its own first half would count as two.
        if dwords == 1 && self.registers.contains(&first) {
            return true;
        }
        self.registers.extend((dwords == 1 && self.room > 0).then_some(first));
        self.take()
    }

    fn admit_literal(&mut self, bits: u32) -> bool {
        if self.literal.is_none() && self.take() {
            self.literal = Some(bits);
        }
        self.literal == Some(bits)
    }

    fn take(&mut self) -> bool {
        let has_room = self.room > 0;
        self.room -= u8::from(has_room);
        has_room
    }
}

impl Emitter<'_> {
    pub fn valu(&mut self, op: Op, args: &[Arg]) -> Arg {
        let srcs: [Src; SOURCES] = std::array::from_fn(|at| args.get(at).copied().unwrap_or(Arg::Undef).into());
        self.valu_wide(op, &srcs[..args.len()]).low()
    }

    pub fn valu_wide(&mut self, op: Op, srcs: &[Src]) -> Src {
        self.valu_with(op, srcs, Extras::default()).0
    }

    /// Whether the dwords can all be sources of one long instruction without a move to a VGPR.
    pub fn fit_bus(&self, args: &[Arg]) -> bool {
        let is_literal =
            |arg: &Arg| arg.constant().is_some_and(|bits| matches!(Operand::dword(bits), Operand::Literal(_)));
        let uses_bus = |arg: &Arg| is_literal(arg) || arg.reg().is_some() && !self.is_vector(*arg);
        let distinct = (0..args.len()).filter(|&at| uses_bus(&args[at]) && !args[..at].contains(&args[at]));
        distinct.count() <= self.target.processor.constant_bus.into()
    }

    /// Returns the result, and the carry out if it is wanted.
    pub fn valu_with(&mut self, mut op: Op, srcs: &[Src], mut extras: Extras) -> (Src, Src) {
        let mut srcs = Srcs::from_slice(srcs);
        if !self.dpp_moves.is_empty() {
            self.absorb_dpp_move(op, &mut srcs, &mut extras);
        }
        let encoding = self.target.encoding(op);
        if let Some(encoding) = encoding {
            if srcs.iter().any(|src| src.high) && !encoding.options.contains(Options::OP_SEL) {
                self.select_halves(encoding, &mut srcs, &mut extras);
            }
            let is_placed = |(src, &accepts): (&Src, &Accepts)| self.is_in_place(src, accepts);
            if !srcs.iter().zip(&encoding.srcs).all(is_placed) && !self.take_short_literal(&mut op, &mut srcs, &extras)
            {
                self.place_sources(op, encoding, &mut srcs, &extras);
            }
        }
        let old = extras.old.map(|old| if old.low() == Arg::Undef { old } else { self.source_in(old, Bank::Vector) });
        let writes_scalar = encoding.is_some_and(|encoding| encoding.defs[0].contains(Accepts::SGPR));
        let bank = if writes_scalar { Bank::Scalar } else { Bank::Vector };
        let result = self.new_regs(bank, self.target.def_dwords(op, 0).into());
        let carry = match usize::from(self.target.def_dwords(op, 1)) {
            0 => Args::new(),
            dwords if extras.wants_carry => self.new_regs(Bank::Scalar, dwords),
            dwords => Args::from_elem(Arg::Undef, dwords),
        };

        let mut inst = self.begin(op);
        inst.mods.flags.set(Flags::CLAMP, extras.clamp);
        (inst.mods.op_sel, inst.mods.extension) = (extras.op_sel, extras.extension);
        self.add(&mut inst, Slot::Def(0), &result);
        self.add(&mut inst, Slot::Def(1), &carry);
        for (index, src) in (0..).zip(&srcs) {
            self.add(&mut inst, Slot::Src(index), src.args());
            inst.mods.neg |= u8::from(src.neg) << index;
            inst.mods.abs |= u8::from(src.abs) << index;
            inst.mods.op_sel |= u8::from(src.high) << index;
            inst.mods.op_sel_hi ^= u8::from(src.flip) << index;
        }
        if matches!(op, Op::V_DIV_FMAS_F32 | Op::V_DIV_FMAS_F64) {
            let mask = self.function.parts.iter_mut().rev().take(self.target.mask_dwords().into()).rev();
            mask.zip(Reg::VCC_INDEX..).for_each(|(part, index)| part.fixed = Some((File::Sgpr, index)));
        }
        if let Some(old) = old.filter(|old| old.low() != Arg::Undef) {
            self.add(&mut inst, Slot::Old(0), old.args());
        }
        self.push(inst);
        if let (Op::V_MOV_B32, Extension::Dpp { .. }, None) = (op, extras.extension, extras.old) {
            self.dpp_moves.insert(result[0], (srcs[0].low(), extras.extension));
        }
        (Src::of(&result), Src::of(if carry.is_empty() { &result } else { &carry }))
    }

    fn is_in_place(&self, src: &Src, accepts: Accepts) -> bool {
        accepts.contains(Accepts::VGPR) && src.args.iter().all(|&arg| self.is_vector(arg))
    }

    /// Lets a commutative operation on two VGPRs fetch one of them from other lanes itself.
    fn absorb_dpp_move(&self, op: Op, srcs: &mut Srcs, extras: &mut Extras) {
        let is_dword = |ty: &Type| ty.total_bits() == 32 && ty.lanes == 1;
        let has_dpp = self.target.encoding(op).is_some_and(|encoding| encoding.options.contains(Options::DPP));
        let is_simple =
            op.is(Traits::COMMUTATIVE) && op.info().defs.iter().chain(&op.info().srcs).flatten().all(is_dword);
        let are_two_vgprs =
            matches!(srcs[..], [a, b] if a.low() != b.low() && self.is_vector(a.low()) && self.is_vector(b.low()));
        if has_dpp && is_simple && are_two_vgprs && extras.is_plain() {
            let moved = (0..2).find_map(|index| Some((index, *self.dpp_moves.get(&srcs[index].low())?)));
            if let Some((index, (source, extension))) = moved {
                srcs.swap(0, index);
                (srcs[0], extras.extension) = (srcs[0].with_args(&[source]), extension);
            }
        }
    }

    fn high_half(&mut self, dword: Arg) -> Arg {
        match self.is_vector(dword) {
            true => self.valu(Op::V_LSHRREV_B32, &[Arg::Const(16), dword]),
            false => self.salu(Op::S_LSHR_B32, dword, Arg::Const(16)),
        }
    }

    /// Serves requests for high halves where the opcode has no `op_sel`.
    fn select_halves(&mut self, encoding: &Encoding, srcs: &mut [Src], extras: &mut Extras) {
        let has_constant = srcs.iter().any(|src| src.constant().is_some());
        if extras.extension == Extension::None && encoding.options.contains(Options::SDWA) && !has_constant {
            extras.extension = Extras::selecting(Select::Dword, false).extension;
        }
        for (index, src) in srcs.iter_mut().enumerate().filter(|(_, src)| src.high) {
            src.high = false;
            match &mut extras.extension {
                Extension::Sdwa { srcs: selects, .. } => selects[index] = Select::Word1,
                _ => *src = src.with_args(&[self.high_half(src.low())]),
            }
        }
    }

    /// Where only short encodings take a literal, arranges the sources for one if they allow it.
    fn take_short_literal(&self, op: &mut Op, srcs: &mut Srcs, extras: &Extras) -> bool {
        if self.target.has(Feature::VOP3_LITERAL) || !extras.is_plain() || srcs.iter().any(|src| src.has_modifiers()) {
            return false;
        }
        let is_literal = |index: usize| {
            let operand = srcs[index].constant().zip(op.info().srcs[index]);
            matches!(operand.and_then(|(bits, ty)| Operand::constant(bits, ty)), Some(Operand::Literal(_)))
        };
        let Some(literal) = (0..srcs.len()).find(|&index| is_literal(index)) else { return false };
        let others_are_vector = (0..srcs.len()).all(|index| index == literal || self.is_vector(srcs[index].low()));
        let has_masks = op.info().defs.iter().chain(&op.info().srcs).flatten().any(|ty| ty.is_mask());
        if !others_are_vector || has_masks || srcs[literal].args().contains(&Arg::Undef) {
            return false;
        }
        let (short, swaps) = match (*op, literal) {
            (Op::V_FMA_F32, 2) => (Some(Op::V_FMAAK_F32), false),
            (Op::V_FMA_F32, _) => (Some(Op::V_FMAMK_F32), literal == 0),
            (_, 0) => (Some(*op), false),
            _ => (op.swapped(), true),
        };
        let Some(short) = short.filter(|&short| self.target.has_short_form(short)) else { return false };
        if swaps {
            srcs.swap(0, 1);
        }
        *op = short;
        true
    }

    fn place_sources(&mut self, op: Op, encoding: &Encoding, srcs: &mut [Src], extras: &Extras) {
        let types = &op.info().srcs[..srcs.len()];
        let masks = types.iter().filter(|ty| ty.is_some_and(Type::is_mask)).count() as u8;
        let room = if op.is(Traits::CROSS_LANE) { 2 } else { self.target.constant_bus_limit(op) - masks };
        let mut bus = Bus { room, registers: SmallVec::new(), literal: None };
        for (index, src) in srcs.iter_mut().enumerate() {
            let (accepts, own) =
                (encoding.extended_src(index, true, extras.extension), types[index].unwrap_or(Type::U32));
            if self.is_in_place(src, accepts) {
                continue;
            }
            // A 64-bit literal takes no modifiers.
            if let Some(bits) = src.constant().filter(|_| own.bits == 64 && (src.neg || src.abs)) {
                *src = Src::constant64((bits & !(u64::from(src.abs) << 63)) ^ u64::from(src.neg) << 63);
            }
            let repeats = src.flip && src.len() == 2 && src.low() == src.top();
            let ty = if repeats { Type { lanes: 1, ..own } } else { own };
            // A source that names a half is read as 16 bits, whatever its type.
            let read = |bits: u64| if accepts.contains(Accepts::HALF) { bits & 0xffff } else { bits };
            let constant = src.constant().map(|bits| (read(bits), Operand::constant(read(bits), ty)));
            if let Some((bits, _)) = constant {
                *src = src.with_args(&Src::constant64(bits).args()[..src.len()]);
            }
            let bank = match constant.and_then(|(_, operand)| operand) {
                _ if own.is_mask() => Bank::Scalar,
                Some(Operand::Inline(_)) if accepts.contains(Accepts::INLINE) => continue,
                Some(Operand::Literal(bits)) if accepts.contains(Accepts::LITERAL) && bus.admit_literal(bits) => {
                    continue;
                }
                _ if !accepts.contains(Accepts::VGPR) => Bank::Scalar,
                _ if self.any_vector(src.args()) || !accepts.contains(Accepts::SGPR) => Bank::Vector,
                _ if bus.admit_register(src.low(), src.len()) => Bank::Scalar,
                _ => Bank::Vector,
            };
            if bank == Bank::Scalar && src.high && self.target.has(Feature::TRUE16) && !op.is(Traits::PACKED) {
                src.high = false;
                *src = src.with_args(&[self.high_half(src.low())]);
            }
            *src = self.source_in(*src, bank);
        }
    }
}
