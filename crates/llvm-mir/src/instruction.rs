//! One instruction: `results = flags OPCODE operands :: memory`.

use std::borrow::Cow;
use std::fmt::{self, Display};

use wavelift_isa::Reg;

use crate::register::{self, Register};

/// The opcodes that end a block start so, or end in `_term` or `_TERMINATOR`. Each with whether control can go on.
const TERMINATORS: [(&str, bool); 13] = [
    ("S_BRANCH", false),
    ("S_ENDPGM", false),
    ("S_SETPC_B64", false),
    ("SI_RETURN", false),
    ("SI_TCRETURN", false),
    ("SI_CS_CHAIN_TC", false),
    ("SI_WHOLE_WAVE_FUNC_RETURN", false),
    ("S_CBRANCH_SCC", true),
    ("S_CBRANCH_VCC", true),
    ("S_CBRANCH_EXEC", true),
    ("SI_BR_UNDEF", true),
    ("SI_WATERFALL_LOOP", true),
    ("SI_DEMOTE_I1", true),
];

#[derive(Clone)]
pub struct Operand<'a> {
    /// With its flags, as in `killed renamable $sgpr0`.
    pub text: Cow<'a, str>,
    pub register: Option<Register>,
    pub is_def: bool,
}

impl<'a> Operand<'a> {
    pub fn parse(text: Cow<'a, str>, is_result: bool) -> Result<Operand<'a>, String> {
        let word = text.split(' ').find(|word| !word.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'-'));
        let register = match word.unwrap_or_default().as_bytes() {
            [b'$', ..] => Some(Register::parse(register_name(&text))?),
            [b'%', b'0'..=b'9', ..] => return Err(format!("`{text}` is virtual, and registers must be assigned")),
            _ if is_result => return Err(format!("the result `{text}` is no physical register")),
            _ => None,
        };
        let is_def = is_result || text.split(' ').any(|flag| flag == "implicit-def" || flag == "def");
        Ok(Operand { text, register, is_def })
    }

    pub fn reg(&self) -> Option<Reg> {
        self.register?.plain()
    }

    pub fn name(&self) -> &str {
        register_name(&self.text)
    }

    pub fn has(&self, flag: &str) -> bool {
        self.register.is_some() && self.text.split(' ').any(|word| word == flag)
    }

    pub fn is_implicit(&self) -> bool {
        self.has("implicit") || self.has("implicit-def")
    }

    pub fn clear(&mut self, flag: &str) {
        self.text = self.text.split(' ').filter(|&word| word != flag).collect::<Vec<_>>().join(" ").into();
    }

    pub fn set_reg(&mut self, reg: Reg) {
        self.text = self.text.replacen(&format!("${}", self.name()), &format!("${}", register::name(reg)), 1).into();
        self.register = Some(Register::Plain(reg));
        self.clear("renamable");
    }

    /// The number of the block that it names.
    pub fn block(&self) -> Option<u32> {
        block_number(self.text.strip_prefix('%')?)
    }
}

fn register_name(text: &str) -> &str {
    let name = text.split_once('$').map_or("", |(_, name)| name);
    name.split(|it: char| !it.is_ascii_alphanumeric() && it != '_').next().unwrap_or_default()
}

/// The number in `bb.3`, which more may follow.
pub fn block_number(text: &str) -> Option<u32> {
    text.strip_prefix("bb.")?.split(|it: char| !it.is_ascii_digit()).next()?.parse().ok()
}

#[derive(Clone)]
pub struct Instruction<'a> {
    /// The line as it was read, until the instruction changes.
    pub original: Option<&'a str>,
    pub line: u32,
    pub indent: &'a str,
    /// Results first.
    pub operands: Vec<Operand<'a>>,
    pub result_count: usize,
    /// Such as `nofpexcept `.
    pub flags: &'a str,
    pub opcode: Cow<'a, str>,
    /// The memory operands and the opening of a bundle.
    pub suffix: &'a str,
}

/// Splits `text` at each comma that no bracket, string or comment holds, and returns the rest from `::`, `{` or `;`.
fn split_operands(text: &str) -> Result<(Vec<&str>, &str), String> {
    let (bytes, mut parts) = (text.as_bytes(), Vec::new());
    let (mut at, mut start, mut depth) = (0, 0, 0u32);
    while at < bytes.len() {
        let skip = |close: &str| {
            text[at + 1..].find(close).map(|it| it + close.len()).ok_or(format!("a `{close}` is missing"))
        };
        at += match bytes[at..] {
            [b'"', ..] => skip("\"")?,
            [b'/', b'*', ..] => skip("*/")?,
            [b';', ..] => break,
            [b':', b':', ..] | [b'{', ..] if depth == 0 => break,
            _ => 0,
        };
        match bytes[at] {
            b'(' | b'<' | b'[' => depth += 1,
            b')' | b'>' | b']' => depth = depth.checked_sub(1).ok_or("a bracket is closed that is not open")?,
            b',' if depth == 0 => parts.push(text[std::mem::replace(&mut start, at + 1)..at].trim()),
            _ => {}
        }
        at += 1;
    }
    let last = text[start..at].trim();
    parts.extend((!last.is_empty() || !parts.is_empty()).then_some(last));
    match () {
        _ if depth > 0 => Err("a bracket is not closed".into()),
        _ if parts.contains(&"") => Err("an operand is missing".into()),
        _ => Ok((parts, text[at..].split(';').next().filter(|_| bytes.get(at) != Some(&b';')).unwrap_or_default())),
    }
}

impl<'a> Instruction<'a> {
    pub fn parse(original: &'a str, line: u32) -> Result<Instruction<'a>, String> {
        let text = original.trim();
        // Registers and flags are in lower case, so the first word that is not is the opcode.
        let is_opcode = |&(at, letter): &(usize, char)| {
            letter.is_ascii_uppercase() && (at == 0 || matches!(text.as_bytes()[at - 1], b' ' | b'\t' | b'='))
        };
        let (start, _) = text.char_indices().find(is_opcode).ok_or("expected an instruction")?;
        let end = text[start..].find([' ', '\t', ';']).map_or(text.len(), |length| start + length);
        let (results, flags) = text[..start].split_once('=').unwrap_or(("", &text[..start]));
        if flags.contains(['$', '%']) {
            return Err("expected `=` after the results".into());
        }
        let ((results, _), (sources, suffix)) = (split_operands(results)?, split_operands(&text[end..])?);
        let operands = results.iter().map(|&it| (it, true)).chain(sources.iter().map(|&it| (it, false)));
        let tidy = |text: &'a str| if text.contains('\t') { text.replace('\t', " ").into() } else { Cow::from(text) };
        Ok(Instruction {
            original: Some(original),
            line,
            indent: &original[..original.len() - original.trim_start().len()],
            operands: operands
                .map(|(text, is_result)| Operand::parse(tidy(text), is_result))
                .collect::<Result<_, _>>()?,
            result_count: results.len(),
            flags: flags.trim_start(),
            opcode: text[start..end].into(),
            suffix: suffix.trim_end(),
        })
    }

    /// The operands after the opcode, up to the implicit ones and the source location.
    pub fn sources(&self) -> impl Iterator<Item = &Operand<'a>> {
        let operands = self.operands[self.result_count..].iter();
        operands.take_while(|operand| !operand.is_implicit() && !operand.text.starts_with("debug-"))
    }

    pub fn is_debug(&self) -> bool {
        self.opcode.starts_with("DBG_")
    }

    /// Whether it has a mask of the registers that it preserves.
    pub fn is_call(&self) -> bool {
        self.operands.iter().any(|it| it.text.starts_with("csr_") || it.text.starts_with("CustomRegMask"))
    }

    pub fn is_terminator(&self) -> bool {
        let is_pseudo = self.opcode.ends_with("_term") || self.opcode.ends_with("_TERMINATOR");
        is_pseudo || TERMINATORS.iter().any(|row| self.opcode.starts_with(row.0))
    }

    pub fn falls_through(&self) -> bool {
        TERMINATORS.iter().all(|&(start, goes_on)| goes_on || !self.opcode.starts_with(start))
    }
}

impl Display for Instruction<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if let Some(original) = self.original {
            return f.write_str(original);
        }
        let list = |operands: &[Operand]| operands.iter().map(|it| &*it.text).collect::<Vec<_>>().join(", ");
        let (results, others) = self.operands.split_at(self.result_count);
        let equals = if results.is_empty() { "" } else { " = " };
        write!(f, "{}{}{equals}{}{}", self.indent, list(results), self.flags, self.opcode)?;
        [&list(others), self.suffix].iter().filter(|part| !part.is_empty()).try_for_each(|part| write!(f, " {part}"))
    }
}
