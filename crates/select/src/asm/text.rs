//! The text of inline assembly: its `$` references, and what can be told of it without assembling it.

use std::fmt::Write;

use wavelift_isa::{File, Reg, Target};
use wavelift_mir::{Gap, Slot, Template};

/// What a reference such as `$1` stands for.
#[derive(Clone, Copy)]
pub enum Referent {
    Operand(Slot),
    Named(Reg),
    Number(i64),
    Nothing,
}

/// Writes a template piece by piece.
pub struct Writer<'a> {
    pub target: &'a Target,
    pub template: Template,
}

impl Writer<'_> {
    fn put(&mut self, text: impl std::fmt::Display) {
        write!(self.template.text, "{text}").expect("a string has room");
    }

    fn gap(&mut self, slot: Slot, dword: Option<u8>) {
        self.template.gaps.push(Gap { position: self.template.text.len(), slot, dword });
    }

    /// Moves a source into `named`, or a result out of it.
    pub fn transfer(&mut self, slot: Slot, named: Reg) {
        let is_result = matches!(slot, Slot::Def(_));
        let mnemonic = match named.file {
            File::Sgpr => "s_mov_b32",
            File::Vgpr => "v_mov_b32",
            File::Agpr if is_result => "v_accvgpr_read_b32",
            File::Agpr => "v_accvgpr_write_b32",
        };
        for dword in 0..named.count {
            let reg = Reg { index: named.index + dword, count: 1, ..named }.display(self.target);
            if is_result {
                self.put(format_args!("\n{mnemonic} "));
                self.gap(slot, Some(dword));
                self.put(format_args!(", {reg}"));
            } else {
                self.put(format_args!("{mnemonic} {reg}, "));
                self.gap(slot, Some(dword));
                self.put("\n");
            }
        }
    }

    /// Appends `text` with its references replaced. Of dialects in `$(..$|..$)` the first is taken.
    pub fn expand(&mut self, mut text: &str, referents: &[Referent], uid: usize) -> Result<(), String> {
        while let Some((plain, rest)) = text.split_once('$') {
            self.put(plain);
            let digits = rest.bytes().take_while(u8::is_ascii_digit).count();
            let (reference, later) = match rest.split_at_checked(1) {
                Some(("$", later)) => (":dollar", later),
                Some(("(" | ")", later)) => (":", later),
                Some(("|", later)) => (":", later.split_once("$)").ok_or("`$|` has no `$)`")?.1),
                Some(("{", later)) => later.split_once('}').ok_or("`${` has no `}`")?,
                _ if digits > 0 => rest.split_at(digits),
                _ => return Err("a `$` must be followed by an operand's number, or doubled".into()),
            };
            match reference {
                ":" => {}
                ":dollar" => self.put('$'),
                ":uid" => self.put(uid),
                ":comment" => self.put(';'),
                ":private" => self.put(".L"),
                _ => self.reference(reference, referents)?,
            }
            text = later;
        }
        self.put(text);
        Ok(())
    }

    fn reference(&mut self, reference: &str, referents: &[Referent]) -> Result<(), String> {
        let (number, modifier) = reference.split_once(':').unwrap_or((reference, ""));
        let referent = number.parse().ok().and_then(|number: usize| referents.get(number));
        let missing = || format!("there is no operand `${reference}`: the constraints give {}", referents.len());
        match (*referent.ok_or_else(missing)?, modifier) {
            (Referent::Operand(slot), "" | "r") => self.gap(slot, None),
            (Referent::Named(reg), "" | "r") => self.put(reg.display(self.target)),
            (Referent::Number(number), "" | "r" | "c") => self.put(number),
            (Referent::Number(number), "n") => self.put(number.wrapping_neg()),
            (Referent::Nothing, _) => {}
            _ => return Err(format!("operand {number} cannot have the modifier `{modifier}`")),
        }
        Ok(())
    }
}

/// Whether the text names an AGPR, or an instruction that takes nothing else. `text` is in lower case.
pub fn needs_agprs(text: &str) -> bool {
    let is_agpr =
        |word: &str| word.strip_prefix('a').is_some_and(|rest| rest.starts_with(|it| "[0123456789".contains(it)));
    text.contains("accvgpr") || text.split([' ', '\t', ',']).any(is_agpr)
}

/// Whether the text is only vector ALU instructions that leave EXEC alone. `text` is in lower case.
pub fn only_computes(text: &str) -> bool {
    let mut lines = text.lines().map(str::trim).filter(|line| !line.is_empty()).peekable();
    lines.peek().is_some()
        && lines.all(|line| line.starts_with("v_") && !line.contains("cmpx") && !line.contains("exec"))
}
