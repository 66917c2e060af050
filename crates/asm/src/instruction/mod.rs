//! One instruction, from its text.
//!
//! The mnemonic gives the opcode, and the opcode table the operands to expect. Without a suffix, the shortest encoding
//! that can hold them is chosen.

mod constant;
mod mnemonic;
mod modifiers;
mod operand;
mod symbolic;

use smallvec::SmallVec;
use wavelift_isa::syntax::OP_SEL_RESULT_BIT;
use wavelift_isa::{Accepts, Bundle, Encoding, Extension, Fault, Flags, Format, Inst, Op, Operand, Position};
use wavelift_isa::{Target, Traits, Type, Unit, verify_written};

use crate::expression::{Expression, Parser};
use crate::{Result, require};
pub(crate) use constant::fits;
use mnemonic::Mnemonic;
pub use operand::parse_register;
use operand::{Content, Written};

/// An expression that the instruction's code must be patched with once its value is known.
pub(crate) enum Hole {
    /// The last dword.
    Literal(Expression),
    /// The distance of a branch.
    Branch(Expression),
}

/// What an operand of the text stands for.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Slot {
    Def(usize),
    Src(usize),
    Immediate,
    /// A scalar memory offset: a register or a constant.
    Offset,
}

type Slots = SmallVec<[Slot; 6]>;

/// An instruction as read, before an encoding is chosen.
struct Statement {
    mnemonic: Mnemonic,
    operands: SmallVec<[Written; 6]>,
    /// The opcode with the modifiers that follow the operands.
    blank: Inst,
}

impl Parser<'_> {
    pub fn instruction(&mut self, word: &str) -> Result<(Bundle, Option<Hole>)> {
        let mut later = None;
        let first = self.statement(word, &mut later)?;
        let bundle = if first.mnemonic.is_dual {
            self.cursor.expect("::")?;
            let word = self.cursor.word();
            let second = self.statement(word, &mut later)?;
            require(second.mnemonic.is_dual, "both halves of a pair must start with `v_dual_`")?;
            let pair = Bundle::Dual([first.fit(&self.target, false)?, second.fit(&self.target, false)?]);
            verify_written(&self.target, &pair).map_err(|fault| format!("this pair is not legal: {fault}"))?;
            pair
        } else {
            let fit = |long| first.fit(&self.target, long);
            let (preferred, other) = first.mnemonic.forms(first.blank.mods.op_sel != 0);
            let fitted = fit(preferred).or_else(|cause| other.map_or(Err(cause), fit));
            Bundle::One(fitted.map_err(|cause| format!("`{word}`: {cause}"))?)
        };
        let is_branch = takes_label(first.blank.op);
        if later.is_some() && !is_branch {
            let is_literal = |src: &&Operand| matches!(src, Operand::Literal(_));
            let literals = bundle.insts().iter().flat_map(|inst| &inst.srcs).filter(is_literal);
            require(literals.count() == 1, Fault::TwoLiterals)?;
        }
        Ok((bundle, later.map(if is_branch { Hole::Branch } else { Hole::Literal })))
    }

    /// `later` receives the one expression whose value is not yet a number.
    fn statement(&mut self, word: &str, later: &mut Option<Expression>) -> Result<Statement> {
        let mnemonic = Mnemonic::find(&self.target, word)?;
        let (mut operands, mut blank) = (SmallVec::<[Written; 6]>::new(), mnemonic.blank());
        while !self.cursor.is_at_end() && !self.cursor.sees("::") {
            if let Some(reg) = self.plain_register()? {
                operands.push(reg);
            } else if !self.modifier(&mnemonic, &mut blank)? {
                operands.push(self.operand(blank.op, later)?);
            }
            require(operands.len() <= operands.inline_size(), format_args!("`{word}` has too many operands"))?;
            self.cursor.eat(",");
        }
        if operands.iter().any(|operand| operand.sign_extend) {
            modifiers::extend(&mut blank, modifiers::plain_sdwa)?;
        }
        let has_lanes = !matches!(blank.mods.extension, Extension::Dpp { control: modifiers::NO_CONTROL, .. });
        let is_dpp = matches!(blank.mods.extension, Extension::Dpp { .. } | Extension::Dpp8 { .. });
        require(has_lanes && (is_dpp || !mnemonic.is_dpp), format_args!("`{word}` needs a DPP pattern of lanes"))?;
        Ok(Statement { mnemonic, operands, blank })
    }
}

fn takes_label(op: Op) -> bool {
    op.is(Traits::BRANCH) || (op.is(Traits::INDIRECT) && op.is(Traits::IMMEDIATE))
}

impl Statement {
    fn encoding(&self) -> &'static Encoding {
        self.mnemonic.encoding
    }

    /// Every operand that the text can name, in its order.
    fn all_slots(&self) -> Slots {
        use Slot::{Def, Immediate, Offset, Src};
        let (op, encoding, info) = (self.blank.op, self.encoding(), self.blank.op.info());
        let order: &[Slot] = match encoding.code.format {
            _ if matches!(op, Op::S_SETREG_B32 | Op::S_SETREG_IMM32_B32) => &[Immediate, Src(0)],
            // Buffer and scalar instructions name their data first, whichever way it goes.
            Format::Mubuf | Format::Mtbuf if op.is(Traits::LOAD) => &[Def(0), Src(0), Src(3), Src(2)],
            Format::Mubuf | Format::Mtbuf => return self.existing(&[Src(1), Src(0), Src(3), Src(2)]).collect(),
            Format::Smem if info.srcs[2].is_some() => return self.existing(&[Src(2), Src(0), Offset]).collect(),
            Format::Smem => &[Def(0), Src(0), Offset],
            _ if op.is(Traits::SCALED) => &[Def(0), Src(0), Src(1), Src(2), Src(3), Src(4)],
            _ if info.defs[1].is_some_and(Type::is_mask) => &[Def(0), Def(1), Src(0), Src(1), Src(2)],
            _ => &[Def(0), Src(0), Src(1), Src(2), Immediate],
        };
        self.existing(order).filter(|&slot| info.tied.is_none_or(|tied| slot != Src(tied.into()))).collect()
    }

    fn existing(&self, order: &'static [Slot]) -> impl Iterator<Item = Slot> {
        let (op, encoding) = (self.blank.op, self.encoding());
        order.iter().copied().filter(move |&slot| match slot {
            Slot::Def(index) => !encoding.defs[index].is_empty(),
            Slot::Src(index) => !encoding.srcs[index].is_empty(),
            Slot::Immediate => op.is(Traits::IMMEDIATE) || op == Op::S_ENDPGM,
            Slot::Offset => !encoding.srcs[1].is_empty(),
        })
    }

    /// The operands that this text names. It may leave out an implied VCC, an optional result or a zero offset.
    fn slots(&self, long: bool) -> Result<Slots> {
        let (info, encoding, mut slots) = (self.blank.op.info(), self.encoding(), self.all_slots());
        let (most, is_short) = (slots.len(), encoding.code(long).format.is_short_vector());
        if self.operands.len() < most {
            slots.retain(|slot| match *slot {
                Slot::Def(index) if encoding.defs[index].contains(Accepts::OFF) => false,
                Slot::Def(index) => !(is_short && info.defs[index].is_some_and(Type::is_mask)),
                Slot::Src(index) => !(is_short && info.srcs[index].is_some_and(Type::is_mask)),
                Slot::Immediate => self.blank.op != Op::S_ENDPGM,
                Slot::Offset => false,
            });
        }
        let count = self.operands.len();
        require(count == slots.len(), format_args!("it takes {most} operands, not {count}"))?;
        Ok(slots)
    }

    fn fit(&self, target: &Target, long: bool) -> Result<Inst> {
        let (info, slots) = (self.blank.op.info(), self.slots(long)?);
        let mut inst = Inst { long, ..self.blank };
        let masks = inst.defs.iter_mut().zip(info.defs).zip(self.encoding().defs);
        for ((operand, ty), accepts) in masks.chain(inst.srcs.iter_mut().zip(info.srcs).zip(self.encoding().srcs)) {
            if ty.is_some_and(Type::is_mask) && !accepts.is_empty() {
                *operand = target.vcc().into();
            }
        }
        for (number, (&slot, written)) in (1..).zip(slots.iter().zip(&self.operands)) {
            self.place(target, &mut inst, slot, written).map_err(|cause| format!("operand {number} {cause}"))?;
        }
        if let Some(tied) = info.tied.map(usize::from) {
            if !slots.contains(&Slot::Src(tied)) {
                inst.srcs[tied] = inst.defs[0];
            } else if inst.mods.flags.contains(Flags::GLC) {
                inst.defs[0] = inst.srcs[tied];
            }
        }
        if inst.op.is_swap() {
            inst.defs[1] = inst.srcs[0];
        }
        verify_written(target, &Bundle::One(inst)).map_err(|fault| describe(fault, &slots))?;
        Ok(inst)
    }

    fn place(&self, target: &Target, inst: &mut Inst, slot: Slot, written: &Written) -> Result<()> {
        let (accepts, bit) = match (slot, written.content) {
            (Slot::Src(index), _) => return self.place_source(target, inst, index, written),
            _ if written.neg || written.abs || written.sign_extend => return Err("takes no modifier".into()),
            (Slot::Offset, Content::Operand(operand)) if operand.reg().is_some_and(|reg| reg.is_null()) => {
                return Ok(());
            }
            (Slot::Offset, Content::Operand(_)) => return self.place_source(target, inst, 1, written),
            (Slot::Immediate, Content::Later) if takes_label(inst.op) => return Ok(()),
            (Slot::Immediate | Slot::Offset, Content::Integer(number)) => {
                require(inst.mods.imm == 0, "gives a second offset")?;
                inst.mods.imm = immediate(inst.op, number).ok_or("is out of range")?;
                return Ok(());
            }
            (Slot::Immediate | Slot::Offset, _) => return Err("must be an integer that is known here".into()),
            (Slot::Def(index), content) => {
                inst.defs[index] = content.operand(target.def_dwords(inst.op, index)).ok_or("must be a register")?;
                (self.encoding().defs[index], OP_SEL_RESULT_BIT)
            }
        };
        written.select_half(accepts, bit, inst)
    }

    fn place_source(&self, target: &Target, inst: &mut Inst, index: usize, written: &Written) -> Result<()> {
        let (accepts, mut written) = (self.encoding().srcs[index], *written);
        let ty = inst.op.info().srcs[index].unwrap_or(Type::U32);
        let ty = if ty.is_mask() { Type { bits: 32 * target.mask_dwords(), ..Type::U32 } } else { ty };
        require(!(written.neg || written.abs) || accepts.contains(Accepts::NEG_ABS), "takes no `neg` or `abs`")?;
        inst.srcs[index] = match written.content.operand(target.src_dwords(inst, index)) {
            Some(operand) => operand,
            None => {
                // The short encodings have no room for a modifier, so it goes into the constant.
                let is_short = self.encoding().code(inst.long).format.is_short_vector();
                let folds = is_short && inst.mods.extension == Extension::None;
                written.is_literal |= accepts == Accepts::LITERAL;
                let operand = constant::source(&written, inst.op, ty, accepts, folds)?;
                (written.neg, written.abs) = (written.neg && !folds, written.abs && !folds);
                operand
            }
        };
        inst.mods.neg |= u8::from(written.neg) << index;
        inst.mods.abs |= u8::from(written.abs) << index;
        if let Extension::Sdwa { sign_extend, .. } = &mut inst.mods.extension {
            *sign_extend |= u8::from(written.sign_extend) << index;
        }
        written.select_half(accepts, index, inst)
    }
}

/// `mods.imm` for a number. Text may give a 16-bit field with or without a sign.
fn immediate(op: Op, number: i64) -> Option<i32> {
    match op.unit() {
        Unit::ScalarMemory => number.try_into().ok(),
        _ if !(i16::MIN.into()..=u16::MAX.into()).contains(&number) => None,
        _ if takes_label(op) || op.name().ends_with("i32") => Some((number as i16).into()),
        _ => Some((number as u16).into()),
    }
}

/// A fault's text, with its operand numbered as it is written.
fn describe(fault: Fault, slots: &[Slot]) -> String {
    let rename = |text: String, (number, slot): (usize, &Slot)| {
        let position = match *slot {
            Slot::Def(index) => Position::Def(index),
            Slot::Src(index) => Position::Src(index),
            Slot::Offset => Position::Src(1),
            Slot::Immediate => return text,
        };
        text.replace(&position.to_string(), &format!("operand {number}"))
    };
    (1..).zip(slots).fold(fault.to_string(), rename)
}
