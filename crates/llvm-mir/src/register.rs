//! LLVM's names for registers, such as `$sgpr0_sgpr1` and `$vcc_lo`.

use wavelift_isa::{File, Reg};

const NUMBERED: [(&str, File, u8, u8); 4] = [
    ("sgpr", File::Sgpr, 0, Reg::VCC_INDEX - 1),
    ("vgpr", File::Vgpr, 0, u8::MAX),
    ("agpr", File::Agpr, 0, u8::MAX),
    ("ttmp", File::Sgpr, Reg::TTMP_INDEX, Reg::M0_INDEX - 1),
];
const NAMED: [(&str, Reg); 7] = [
    ("vcc", Reg::vcc(2)),
    ("vcc_lo", Reg::vcc(1)),
    ("vcc_hi", Reg::sgpr(Reg::VCC_INDEX + 1, 1)),
    ("exec", Reg::exec(2)),
    ("exec_lo", Reg::exec(1)),
    ("exec_hi", Reg::sgpr(Reg::EXEC_INDEX + 1, 1)),
    ("m0", Reg::M0),
];
const MAX_TUPLE: usize = 32;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Register {
    /// A 16-bit half stands for all of its register.
    Plain(Reg),
    Scc,
    /// One that the pass has nothing to do with, such as `$mode`.
    Other,
}

pub fn is_half(name: &str) -> bool {
    name.ends_with("_lo16") || name.ends_with("_hi16")
}

impl Register {
    /// `name` is without its `$`.
    pub fn parse(name: &str) -> Result<Register, String> {
        let whole = if is_half(name) { &name[..name.len() - "_lo16".len()] } else { name };
        if let Some(&(_, reg)) = NAMED.iter().find(|row| row.0 == whole) {
            return Ok(Register::Plain(reg));
        }
        let is_numbered = |prefix| whole.strip_prefix(prefix).is_some_and(|rest| rest.starts_with(char::is_numeric));
        let Some(&(prefix, file, base, last)) = NUMBERED.iter().find(|row| is_numbered(row.0)) else {
            return Ok(if name == "scc" { Register::Scc } else { Register::Other });
        };
        let index =
            |part: &str| part.strip_prefix(prefix)?.parse::<u8>().ok()?.checked_add(base).filter(|&it| it <= last);
        let indices: Option<Vec<u8>> = whole.split('_').map(index).collect();
        let is_tuple = |all: &Vec<u8>| all.len() <= MAX_TUPLE && all.is_sorted_by(|a, b| a.checked_add(1) == Some(*b));
        let indices = indices.filter(is_tuple).ok_or_else(|| format!("unknown register `${name}`"))?;
        Ok(Register::Plain(Reg { file, index: indices[0], count: indices.len() as u8 }))
    }

    pub fn plain(self) -> Option<Reg> {
        if let Register::Plain(reg) = self { Some(reg) } else { None }
    }
}

/// The name of a register that [`Register::parse`] gave, without its `$`.
pub fn name(reg: Reg) -> String {
    let one = |index: usize| {
        let row = NUMBERED.iter().rfind(|row| row.1 == reg.file && usize::from(row.2) <= index).unwrap_or(&NUMBERED[0]);
        format!("{}{}", row.0, index - usize::from(row.2))
    };
    let named = NAMED.iter().find(|row| row.1 == reg);
    named.map_or_else(|| reg.range().map(one).collect::<Vec<_>>().join("_"), |row| row.0.into())
}

/// The register in an entry of `liveins:` and its live dwords. The entry may have a mask with two bits for each.
pub fn live_in(entry: &str) -> Result<(Register, Vec<Register>), String> {
    let (name, mask) = entry.split_once(':').unwrap_or((entry, "ffffffffffffffff"));
    let mask = u64::from_str_radix(mask.trim().trim_start_matches("0x"), 16).ok();
    let (name, mask) =
        name.trim().strip_prefix('$').zip(mask).ok_or_else(|| format!("`{entry}` is no live register"))?;
    let whole = Register::parse(name)?;
    let dwords = match whole {
        Register::Plain(reg) => {
            let live = (0..reg.count).filter(|dword| mask >> (2 * dword) & 3 != 0);
            live.map(|dword| Register::Plain(Reg { index: reg.index + dword, count: 1, ..reg })).collect()
        }
        other => vec![other],
    };
    Ok((whole, dwords))
}
