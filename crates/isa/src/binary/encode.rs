//! Instructions to bytes. An instruction that [`verify`](crate::verify) refuses may be encoded as a different one.

use super::layout::{self, Field, Fields};
use super::{ACCUMULATOR, DPP8, DPP8_FETCH_INACTIVE, DPP16, HIGH_HALF, LITERAL, RESULT_BIT, SDWA, SPECIALS, VECTOR};
use super::{
    NO_ADDRESS, Place, TRUTH_TABLE, USES_SCALES, def_place, implies_vcc, off_code, op_sel_hi_bits, scalar_code,
    src_place,
};
use crate::{Accepts, Code, Encoding, Extension, Fault, Feature, File, Format, Inst, Operand, Reg, Target, Traits};

/// Appends the code of `inst`.
pub fn encode(target: &Target, inst: &Inst, out: &mut Vec<u8>) -> Result<(), Fault> {
    let encoding = target.encoding(inst.op).ok_or(Fault::NoSuchOpcode)?;
    let code = encoding.code(inst.long);
    let mut fields = gather(target, inst, encoding, code);
    let extension = extension_dword(target, inst, code.format, &mut fields);
    let layout = layout::layout(target, inst.op, code.format);
    if inst.op.is(Traits::SCALED) {
        out.extend_from_slice(&layout::SCALES.pack(&fields).to_le_bytes());
        fields[Field::Abid] = USES_SCALES;
    }
    let end = out.len() + 4 * layout.dwords;
    out.extend_from_slice(&layout.pack(&fields).to_le_bytes());
    if layout.dwords == 3 {
        out.extend_from_slice(&layout::THIRD_DWORD.pack(&fields).to_le_bytes());
    }
    out.truncate(end);
    if let Some(dword) = extension.or_else(|| inst.literal()) {
        out.extend_from_slice(&dword.to_le_bytes());
    }
    Ok(())
}

/// Appends the code of a VOPD pair.
pub fn encode_dual(target: &Target, pair: &[Inst; 2], out: &mut Vec<u8>) -> Result<(), Fault> {
    let mut packed = 0;
    for (half, (format, layout)) in
        [(Format::Dualx, layout::DUAL_X), (Format::Dualy, layout::DUAL_Y)].iter().enumerate()
    {
        let encoding = target.encoding(pair[half].op).ok_or(Fault::NoSuchOpcode)?;
        let number = encoding.dual[half].ok_or(Fault::NoSuchForm)?.into();
        packed |= layout.pack(&gather(target, &pair[half], encoding, Code { format: *format, number }));
    }
    out.extend_from_slice(&packed.to_le_bytes());
    if let Some(literal) = pair.iter().find_map(Inst::literal) {
        out.extend_from_slice(&literal.to_le_bytes());
    }
    Ok(())
}

/// The bytes that [`encode`] appends.
#[inline]
pub fn encoded_size(target: &Target, inst: &Inst) -> usize {
    let Some(encoding) = target.encoding(inst.op) else { return 0 };
    let is_extended =
        matches!(inst.mods.extension, Extension::Sdwa { .. } | Extension::Dpp { .. } | Extension::Dpp8 { .. });
    let dwords = layout::layout(target, inst.op, encoding.code(inst.long).format).dwords;
    let prefix = if inst.op.is(Traits::SCALED) { layout::SCALES.dwords } else { 0 };
    4 * (prefix + dwords + usize::from(is_extended || inst.literal().is_some()))
}

#[inline]
fn operand_code(target: &Target, operand: Operand) -> u32 {
    match operand {
        Operand::None => 0,
        Operand::Reg(Reg { file: File::Sgpr, index, .. }) => scalar_code(target, index).into(),
        Operand::Reg(Reg { file: File::Vgpr, index, .. }) => VECTOR | u32::from(index),
        Operand::Reg(Reg { file: File::Agpr, index, .. }) => ACCUMULATOR | VECTOR | u32::from(index),
        Operand::Inline(code) => code.into(),
        Operand::Literal(_) => LITERAL,
        Operand::Special(special) => SPECIALS[special as usize].1,
    }
}

#[inline]
fn gather(target: &Target, inst: &Inst, encoding: &Encoding, Code { format, number }: Code) -> Fields {
    let (mut fields, mods) = (Fields::default(), &inst.mods);
    fields[Field::Opcode] = number.into();
    fields[Field::Imm] = mods.imm as u32;
    fields[Field::Bits] = mods.flags.bits().into();
    fields[Field::Neg] = mods.neg.into();
    fields[Field::Abs] = mods.abs.into();
    fields[Field::OpSel] = mods.op_sel.into();
    fields[Field::Omod] = mods.omod.into();

    let high_halves = if implies_vcc(format) { mods.op_sel } else { 0 };
    let code = |operand, bit: usize| operand_code(target, operand) | (u32::from(high_halves >> bit & 1) * HIGH_HALF);
    for (index, &def) in inst.defs.iter().enumerate().filter(|(_, def)| **def != Operand::None) {
        if let Place::Field(field) = def_place(inst.op, format, index) {
            fields[field] = code(def, RESULT_BIT);
        }
    }
    for (index, &src) in inst.srcs.iter().enumerate().filter(|(_, src)| **src != Operand::None) {
        match src_place(inst.op, encoding, format, index) {
            Place::Field(field) => fields[field] = code(src, index),
            Place::Tied => fields[Field::Dst] = code(src, RESULT_BIT),
            Place::Vcc | Place::Literal => {}
        }
    }

    let is_off = |index: usize| inst.srcs[index] == Operand::None;
    match format {
        Format::Vop3 if inst.op.is(Traits::WRITES_EXEC) && encoding.defs[0] == Accepts::empty() => {
            fields[Field::Dst] = Reg::EXEC_INDEX.into();
        }
        Format::Vop3 if inst.op.is(Traits::TRUTH_TABLE) => {
            TRUTH_TABLE.into_iter().for_each(|(field, first)| fields[field] = mods.imm as u32 >> first);
        }
        Format::Vop3p => fields[Field::OpSelHi] = (mods.op_sel_hi | !op_sel_hi_bits(inst.op, encoding)).into(),
        Format::Flat | Format::Global | Format::Scratch => {
            fields[Field::HasRegister] = (format == Format::Scratch && !is_off(0)).into();
            if format == Format::Scratch && is_off(0) && is_off(2) && !target.has(Feature::ARCHITECTED_SCRATCH) {
                fields[Field::Src2] = NO_ADDRESS;
            } else if is_off(2) && (format != Format::Flat || target.has(Feature::NULL_REGISTER)) {
                fields[Field::Src2] = off_code(target);
            }
        }
        Format::Smem if is_off(0) => {}
        Format::Smem => match (is_off(1), target.has(Feature::NULL_REGISTER)) {
            (true, true) => fields[Field::Src1] = off_code(target),
            (false, true) => {}
            // A scalar offset on its own stands where the constant would.
            (false, false) if mods.imm == 0 => fields[Field::Imm] = std::mem::take(&mut fields[Field::Src1]),
            (is_off, false) => (fields[Field::HasImm], fields[Field::HasRegister]) = (1, (!is_off).into()),
        },
        _ => {}
    }
    fields
}

/// Fills in the fields of the instruction's extension. Returns the dword that it adds, if it adds one.
#[inline]
fn extension_dword(target: &Target, inst: &Inst, format: Format, fields: &mut Fields) -> Option<u32> {
    let (marker, layout) = match inst.mods.extension {
        Extension::None => return None,
        Extension::Typed { format } => {
            fields[Field::DataFormat] = format.into();
            return None;
        }
        Extension::Mfma { cbsz, abid, blgp } => {
            (fields[Field::Cbsz], fields[Field::Abid], fields[Field::Blgp]) = (cbsz.into(), abid.into(), blgp.into());
            return None;
        }
        Extension::Dpp { control, row_mask, bank_mask, bound_control, fetch_inactive } => {
            fields[Field::DppControl] = control.into();
            fields[Field::RowMask] = row_mask.into();
            fields[Field::BankMask] = bank_mask.into();
            fields[Field::BoundControl] = bound_control.into();
            fields[Field::FetchInactive] = fetch_inactive.into();
            (DPP16, if format.is_short_vector() { &layout::DPP16 } else { &layout::LONG_DPP16 })
        }
        Extension::Dpp8 { lanes: [low, middle, high], fetch_inactive } => {
            fields[Field::DppControl] = u32::from_le_bytes([low, middle, high, 0]);
            (if fetch_inactive { DPP8_FETCH_INACTIVE } else { DPP8 }, &layout::DPP8)
        }
        Extension::Sdwa { dst, unused, srcs, sign_extend } => {
            fields[Field::DstSelect] = dst as u32;
            fields[Field::DstUnused] = unused as u32;
            fields[Field::Src0Select] = srcs[0] as u32;
            fields[Field::SignExtend] = sign_extend.into();
            match format {
                Format::Vop1 => fields[Field::Src1] = VECTOR,
                _ => fields[Field::Src1Select] = srcs[1] as u32,
            }
            if format == Format::Vopc && ![Operand::None, target.vcc().into()].contains(&inst.defs[0]) {
                (fields[Field::Dst], fields[Field::HasRegister]) = (operand_code(target, inst.defs[0]), 1);
            }
            (SDWA, if format == Format::Vopc { &layout::SDWA_COMPARE } else { &layout::SDWA })
        }
    };
    fields[Field::MovedSrc0] = std::mem::replace(&mut fields[Field::Src0], marker);
    Some(layout.pack(fields) as u32)
}
