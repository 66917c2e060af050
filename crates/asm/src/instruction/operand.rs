//! An operand as it is written: a register or a number, inside any of `-`, `|..|`, `neg`, `abs`, `sext` and `lit`.

use wavelift_isa::syntax::SPECIALS;
use wavelift_isa::{Accepts, Feature, File, Inst, Op, Operand, Reg, Target};

use crate::cursor::Cursor;
use crate::expression::{Expression, Parser};
use crate::symbols::Symbols;
use crate::{Result, require};

const NUMBERED: [(&str, File, u8); 4] =
    [("v", File::Vgpr, 0), ("s", File::Sgpr, 0), ("a", File::Agpr, 0), ("ttmp", File::Sgpr, Reg::TTMP_INDEX)];
/// Each has `_lo` and `_hi` halves.
const PAIRS: [(&str, u8); 4] = [
    ("vcc", Reg::VCC_INDEX),
    ("exec", Reg::EXEC_INDEX),
    ("xnack_mask", Reg::XNACK_MASK_INDEX),
    ("flat_scratch", Reg::FLAT_SCRATCH_INDEX),
];
const MAX_TUPLE: u8 = 32;

#[derive(Clone, Copy)]
pub(super) enum Content {
    /// Anything but a constant.
    Operand(Operand),
    Integer(i64),
    Float(f64),
    /// An address, or an expression of symbols that are defined later.
    Later,
}

impl Content {
    /// The operand, if this is no constant. `null` is as wide as its place.
    pub fn operand(self, dwords: u8) -> Option<Operand> {
        match self {
            Content::Operand(Operand::Reg(reg)) if reg.is_null() => Some(Reg { count: dwords, ..reg }.into()),
            Content::Operand(operand) => Some(operand),
            _ => None,
        }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Written {
    pub content: Content,
    /// Whether `.h` or `.l` follows the register.
    is_high: Option<bool>,
    pub neg: bool,
    pub abs: bool,
    pub sign_extend: bool,
    /// It must not become an inline constant.
    pub is_literal: bool,
}

impl Written {
    fn new(content: Content) -> Written {
        Written { content, is_high: None, neg: false, abs: false, sign_extend: false, is_literal: false }
    }

    pub fn select_half(&self, accepts: Accepts, bit: usize, inst: &mut Inst) -> Result<()> {
        require(self.is_high.is_none() || accepts.contains(Accepts::HALF), "cannot be half of a register")?;
        inst.mods.op_sel |= u8::from(self.is_high == Some(true)) << bit;
        Ok(())
    }
}

/// The register that `text` names, such as `v4`, `s[0:3]` or `vcc_lo`; none if it is no register's name.
pub fn parse_register(target: &Target, text: &str) -> std::result::Result<Option<Reg>, String> {
    let mut parser = Parser { cursor: Cursor::new(text), symbols: Symbols::default(), target: *target };
    Ok(parser.register()?.filter(|it| it.1.is_none() && parser.cursor.rest().is_empty()).map(|it| it.0))
}

impl Parser<'_> {
    /// The commonest operand: a register, `off` or a special source, with no modifier round it.
    pub(super) fn plain_register(&mut self) -> Result<Option<Written>> {
        if let Some((reg, is_high)) = self.register()? {
            return Ok(Some(Written { is_high, ..Written::new(Content::Operand(reg.into())) }));
        }
        let word = self.cursor.peek_word();
        let special = SPECIALS.iter().find(|row| row.1 == word.strip_prefix("src_").unwrap_or(word));
        let operand = special.map(|row| Operand::Special(row.0)).or((word == "off").then_some(Operand::None));
        Ok(operand.map(|operand| {
            self.cursor.word();
            Written::new(Content::Operand(operand))
        }))
    }

    pub(super) fn operand(&mut self, op: Op, later: &mut Option<Expression>) -> Result<Written> {
        if let Some(number) = self.symbolic_immediate(op)? {
            return Ok(Written::new(Content::Integer(number.into())));
        }
        let has_minus = self.eat_minus_modifier()?;
        let [sign_extend, neg, abs] = ["sext", "neg", "abs"].map(|name| self.cursor.eat_call(name));
        let has_bars = self.cursor.eat("|");
        let is_literal = self.cursor.eat_call("lit");
        require(!(has_minus && neg), "an operand is negated twice")?;
        let written = match self.plain_register()? {
            Some(written) => written,
            None => Written::new(self.number(has_bars, later)?),
        };
        for (is_open, close) in [(is_literal, ")"), (has_bars, "|"), (abs, ")"), (neg, ")"), (sign_extend, ")")] {
            if is_open {
                self.cursor.expect(close)?;
            }
        }
        Ok(Written { neg: neg || has_minus, abs: abs || has_bars, sign_extend, is_literal, ..written })
    }

    /// Takes a minus unless it belongs to a number.
    fn eat_minus_modifier(&mut self) -> Result<bool> {
        let before = self.cursor;
        if !self.cursor.eat("-") {
            return Ok(false);
        }
        let after = self.cursor;
        let is_modifier = self.cursor.sees("|") || self.cursor.eat_call("abs") || self.plain_register()?.is_some();
        self.cursor = if is_modifier { after } else { before };
        Ok(is_modifier)
    }

    fn number(&mut self, is_in_bars: bool, later: &mut Option<Expression>) -> Result<Content> {
        if let Some(float) = self.cursor.float() {
            return Ok(Content::Float(float));
        }
        let expression = if is_in_bars { self.term() } else { self.expression() }?;
        if let Ok(number) = expression.number(&mut self.symbols) {
            return Ok(Content::Integer(number));
        }
        require(later.replace(expression).is_none(), "two operands are unknown names or addresses")?;
        Ok(Content::Later)
    }

    /// A register, and whether its high half is meant.
    fn register(&mut self) -> Result<Option<(Reg, Option<bool>)>> {
        if !self.cursor.eat("[") {
            return self.named_register();
        }
        let mut tuple: Option<Reg> = None;
        self.list(|parser| {
            let Some((next, None)) = parser.named_register()? else { return Err(parser.cursor.expected("a register")) };
            let all = tuple.get_or_insert(Reg { count: 0, ..next });
            let follows = all.file == next.file && all.range().end == next.range().start && all.count < MAX_TUPLE;
            all.count += next.count;
            require(follows, "the registers of a list must be consecutive")
        })?;
        self.cursor.expect("]")?;
        Ok(tuple.map(|tuple| (tuple, None)))
    }

    fn named_register(&mut self) -> Result<Option<(Reg, Option<bool>)>> {
        let (word, mut ahead) = (self.cursor.peek_word(), self.cursor);
        ahead.advance(word.len());
        let (name, is_high) = match word.as_bytes() {
            [.., b'.', half @ (b'l' | b'h')] => (&word[..word.len() - 2], Some(*half == b'h')),
            _ => (word, None),
        };
        let prefix = name.trim_end_matches(|it: char| it.is_ascii_digit());
        let Some(&(_, file, base)) = NUMBERED.iter().find(|row| row.0 == prefix) else {
            return Ok(self.special_register(word)?.map(|reg| (reg, None)).inspect(|_| self.cursor = ahead));
        };
        let (first, last) = if prefix != name {
            self.cursor = ahead;
            let number = name[prefix.len()..].parse().unwrap_or(i64::MAX);
            (number, number)
        } else if ahead.eat("[") {
            self.cursor = ahead;
            let first = self.integer()?;
            let last = if self.cursor.eat(":") { self.integer()? } else { first };
            self.cursor.expect("]")?;
            (first, last)
        } else {
            return Ok(None);
        };
        let limit = if base == 0 { self.target.addressable(file) } else { (Reg::M0_INDEX - base).into() };
        let exists = 0 <= first && first <= last && last < limit.into();
        require(exists, format_args!("{} has {limit} `{prefix}` registers, numbered from 0", self.target.name()))?;
        require(last - first < MAX_TUPLE.into(), format_args!("a tuple has at most {MAX_TUPLE} registers"))?;
        require(is_high.is_none() || file == File::Vgpr, "only a VGPR has halves")?;
        Ok(Some((Reg { file, index: base + first as u8, count: (last - first + 1) as u8 }, is_high)))
    }

    fn special_register(&self, word: &str) -> Result<Option<Reg>> {
        let half = |(name, index): (&str, u8)| match word.strip_prefix(name)? {
            "" => Some(Reg::sgpr(index, 2)),
            "_lo" => Some(Reg::sgpr(index, 1)),
            "_hi" => Some(Reg::sgpr(index + 1, 1)),
            _ => None,
        };
        let reg = match word {
            "m0" => Some(Reg::M0),
            "null" => Some(Reg::sgpr(Reg::NULL_INDEX, 1)),
            _ => PAIRS.into_iter().find_map(half),
        };
        let exists = |reg: Reg| match reg.is_null() {
            true => self.target.has(Feature::NULL_REGISTER),
            false => u32::from(reg.index) >= self.target.addressable(File::Sgpr),
        };
        require(reg.is_none_or(exists), format_args!("{} has no register `{word}`", self.target.name()))?;
        Ok(reg)
    }
}
