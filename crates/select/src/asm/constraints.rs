//! The constraints of inline assembly, such as `=&v,s,0,~{vcc}`, and the constants that each letter admits.

use wavelift_isa::{File, Operand, Reg, Target, Type};

/// Clobbers that need no register set aside. SCC and M0 hold nothing across inline assembly anyway.
const HARMLESS_CLOBBERS: [&str; 9] =
    ["scc", "cc", "mode", "dirflag", "fpsr", "flags", "flat_scratch", "flat_scratch_lo", "flat_scratch_hi"];
/// Each admits some constants: see [`admits`].
const IMMEDIATES: [&str; 9] = ["i", "n", "I", "J", "A", "B", "C", "^DA", "^DB"];
const FILES: [(&str, File); 5] =
    [("v", File::Vgpr), ("s", File::Sgpr), ("r", File::Sgpr), ("a", File::Agpr), ("^VA", File::Vgpr)];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Place {
    Any(File),
    Named(Reg),
    /// Where this output is.
    Tied(usize),
}

#[derive(Clone, Copy, Default)]
pub struct Constraint {
    /// None if only a constant will do.
    pub place: Option<Place>,
    pub is_early: bool,
    /// A bit for each of [`IMMEDIATES`].
    immediates: u16,
}

#[derive(Default)]
pub struct Constraints {
    pub outputs: Vec<Constraint>,
    pub inputs: Vec<Constraint>,
    /// The text can name these too, by the numbers after the inputs'.
    pub clobbers: Vec<Option<Reg>>,
    pub clobbers_memory: bool,
}

impl Constraints {
    pub fn parse(text: &str, target: &Target) -> Result<Constraints, String> {
        let mut all = Constraints::default();
        for code in text.split(',').filter(|_| !text.is_empty()) {
            let parse = |code| Constraint::parse(code, target);
            match code.split_at_checked(1) {
                Some(("~", "{memory}")) => {
                    all.clobbers_memory = true;
                    all.clobbers.push(None);
                }
                Some(("~", name)) if HARMLESS_CLOBBERS.contains(&name.trim_matches(['{', '}'])) => {
                    all.clobbers.push(None)
                }
                Some(("~", name)) => all.clobbers.push(Some(named(name, target)?)),
                _ if !all.clobbers.is_empty() => return Err(format!("the constraint `{code}` follows a clobber")),
                Some(("=", _)) if !all.inputs.is_empty() => {
                    return Err(format!("the output `{code}` follows an input"));
                }
                Some(("=", code)) => all.outputs.push(parse(code)?),
                _ => all.inputs.push(parse(code)?),
            }
        }
        Ok(all)
    }
}

fn named(code: &str, target: &Target) -> Result<Reg, String> {
    let name = code.strip_prefix('{').and_then(|rest| rest.strip_suffix('}')).unwrap_or_default();
    let reg = wavelift_asm::parse_register(target, &name.to_ascii_lowercase())?.filter(|reg| !reg.is_null());
    reg.ok_or_else(|| format!("`{code}` names no register that a constraint can"))
}

impl Constraint {
    fn parse(code: &str, target: &Target) -> Result<Constraint, String> {
        let mut rest = code.trim_start_matches(['&', '%', '$']);
        let mut constraint = Constraint { is_early: code.starts_with('&'), ..Constraint::default() };
        if rest.starts_with('{') {
            return Ok(Constraint { place: Some(Place::Named(named(rest, target)?)), ..constraint });
        }
        if let Ok(output) = rest.parse() {
            return Ok(Constraint { place: Some(Place::Tied(output)), ..constraint });
        }
        // Several letters are alternatives, of which the first register is taken unless a constant fits.
        loop {
            let (letter, later) = rest.split_at_checked(if rest.starts_with('^') { 3 } else { 1 }).unwrap_or_default();
            let file = FILES.iter().find(|row| row.0 == letter && target.addressable(row.1) > 0);
            match (file, IMMEDIATES.iter().position(|&known| known == letter)) {
                (Some(&(_, file)), _) => constraint.place = constraint.place.or(Some(Place::Any(file))),
                (_, Some(bit)) => constraint.immediates |= 1 << bit,
                _ => return Err(format!("the constraint `{code}` is not supported on {}", target.name())),
            }
            rest = later.trim_start_matches('|');
            if rest.is_empty() {
                return Ok(constraint);
            }
        }
    }

    /// The number that the text gets for a constant of `width` bits, if a letter admits it.
    pub fn immediate(&self, bits: u64, width: u32) -> Option<i64> {
        let signed = if width == 1 { bits as i64 } else { (bits << (64 - width)) as i64 >> (64 - width) };
        let mut letters = IMMEDIATES.iter().enumerate().filter(|(bit, _)| self.immediates >> bit & 1 != 0);
        let (_, &letter) = letters.find(|(_, letter)| admits(letter, bits, signed, width))?;
        let keeps_sign = matches!(letter, "i" | "n") || Operand::inline_integer(signed).is_some();
        Some(if keeps_sign { signed } else { bits as i64 })
    }
}

fn admits(letter: &str, bits: u64, signed: i64, width: u32) -> bool {
    let is_inline = |bits, ty| Operand::inline(bits, ty).is_some();
    let own_type = match width {
        ..=16 => Type::F16,
        17..=32 => Type::F32,
        _ => Type::F64,
    };
    match letter {
        "I" => Operand::inline_integer(signed).is_some(),
        "J" => i16::try_from(signed).is_ok(),
        "A" => is_inline(bits, own_type),
        "B" => i32::try_from(signed).is_ok(),
        "C" => u32::try_from(bits).is_ok() || Operand::inline_integer(signed).is_some(),
        "^DA" if width <= 32 => is_inline(bits, own_type),
        "^DA" => is_inline(bits, Type::F32) && is_inline(bits >> 32, Type::F32),
        _ => true,
    }
}
