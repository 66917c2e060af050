//! The words, numbers and strings of assembly text. Spaces and comments are skipped; a line break ends a statement.

use std::borrow::Cow;

use crate::Result;

/// A position in the text, always at a token or at the end of a statement. Copy it to look ahead.
#[derive(Clone, Copy)]
pub(crate) struct Cursor<'a> {
    rest: &'a str,
}

fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'$')
}

impl<'a> Cursor<'a> {
    pub fn new(text: &'a str) -> Cursor<'a> {
        let mut cursor = Cursor { rest: text };
        cursor.advance(0);
        cursor
    }

    pub fn rest(&self) -> &'a str {
        self.rest
    }

    fn line_length(&self) -> usize {
        memchr::memchr(b'\n', self.rest.as_bytes()).unwrap_or(self.rest.len())
    }

    /// Takes `length` bytes, and any spaces and comments after them.
    pub fn advance(&mut self, length: usize) -> &'a str {
        let taken;
        (taken, self.rest) = self.rest.split_at(length);
        loop {
            let skipped = match self.rest.as_bytes() {
                [b' ' | b'\t' | b'\r' | b'\x0c', ..] => 1,
                [b';', ..] | [b'/', b'/', ..] => self.line_length(),
                [b'/', b'*', ..] => self.rest[2..].find("*/").map_or(self.rest.len(), |end| end + 4),
                _ => return taken,
            };
            self.rest = &self.rest[skipped..];
        }
    }

    pub fn peek(&self) -> Option<u8> {
        self.rest.bytes().next()
    }

    pub fn is_at_end(&self) -> bool {
        matches!(self.peek(), None | Some(b'\n'))
    }

    pub fn skip_statement(&mut self) {
        self.advance(self.line_length());
    }

    pub fn sees(&self, token: &str) -> bool {
        self.rest.starts_with(token)
    }

    #[inline]
    pub fn eat(&mut self, token: &str) -> bool {
        self.sees(token) && !self.advance(token.len()).is_empty()
    }

    pub fn expect(&mut self, token: &str) -> Result<()> {
        if self.eat(token) { Ok(()) } else { Err(self.expected(&format!("`{token}`"))) }
    }

    pub fn expected(&self, what: &str) -> String {
        let found: String = self.rest.chars().take_while(|it| !it.is_ascii_whitespace()).take(24).collect();
        match found.is_empty() {
            true => format!("expected {what} at the end of the line"),
            false => format!("expected {what}, found `{}`", found.escape_debug()),
        }
    }

    /// The name or number here, which may be empty.
    #[inline]
    pub fn peek_word(&self) -> &'a str {
        &self.rest[..self.rest.bytes().position(|byte| !is_word_byte(byte)).unwrap_or(self.rest.len())]
    }

    pub fn word(&mut self) -> &'a str {
        self.advance(self.peek_word().len())
    }

    /// Takes `name` and an opening parenthesis.
    pub fn eat_call(&mut self, name: &str) -> bool {
        let mut ahead = *self;
        let is_call = ahead.eat(name) && ahead.eat("(");
        if is_call {
            *self = ahead;
        }
        is_call
    }

    /// A symbol's name, bare or in quotes.
    pub fn name(&mut self) -> Result<Cow<'a, str>> {
        let name = match self.peek() {
            Some(b'"') => String::from_utf8(self.string()?).map_err(|_| "the name is not UTF-8")?.into(),
            _ => Cow::from(self.word()),
        };
        if name.is_empty() || name.contains('\0') { Err(self.expected("a name")) } else { Ok(name) }
    }

    /// A number with a point or an exponent, and its sign.
    pub fn float(&mut self) -> Option<f64> {
        let bytes = self.rest.as_bytes();
        let is_part = |at: usize| match bytes[at] {
            b'-' | b'+' => at == 0 || matches!(bytes[at - 1], b'e' | b'E'),
            byte => is_word_byte(byte),
        };
        let text = &self.rest[..(0..bytes.len()).find(|&at| !is_part(at)).unwrap_or(bytes.len())];
        let value = Some(text).filter(|text| text.contains(['.', 'e', 'E']))?.parse().ok()?;
        self.advance(text.len());
        Some(value)
    }

    pub fn string(&mut self) -> Result<Vec<u8>> {
        let mut rest = self.rest.as_bytes().strip_prefix(b"\"").ok_or_else(|| self.expected("a string"))?;
        let mut bytes = Vec::new();
        loop {
            let (byte, length) = match rest {
                [] | [b'\n', ..] => return Err("the string has no closing quote".into()),
                [b'"', ..] => break,
                [b'\\', escape @ ..] => unescape(escape)
                    .map(|(byte, length)| (byte, length + 1))
                    .ok_or("the string has an unknown escape")?,
                [byte, ..] => (*byte, 1),
            };
            bytes.push(byte);
            rest = &rest[length..];
        }
        self.advance(self.rest.len() - rest.len() + 1);
        Ok(bytes)
    }
}

/// The byte that follows a backslash, and the length of its spelling.
fn unescape(text: &[u8]) -> Option<(u8, usize)> {
    let number = |text: &[u8], radix: u8, most| {
        let digits = text.iter().take(most).map_while(|&byte| char::from(byte).to_digit(radix.into()));
        digits.fold((0u8, 0), |(value, length), digit| (value.wrapping_mul(radix) | digit as u8, length + 1))
    };
    Some(match text.first()? {
        b'0'..=b'7' => number(text, 8, 3),
        b'x' | b'X' => Some(number(&text[1..], 16, usize::MAX)).filter(|it| it.1 > 0).map(|it| (it.0, it.1 + 1))?,
        letter => (b"\x08\x0c\n\r\t\"\\"[b"bfnrt\"\\".iter().position(|known| known == letter)?], 1),
    })
}

/// Decimal, or with a prefix: `0x`, `0b`, or `0` for octal.
pub(crate) fn parse_integer(word: &str) -> Option<i64> {
    let (digits, radix) = match word.as_bytes() {
        [b'0', b'x' | b'X', ..] => (&word[2..], 16),
        [b'0', b'b' | b'B', ..] => (&word[2..], 2),
        [b'0', _, ..] => (&word[1..], 8),
        _ => (word, 10),
    };
    u64::from_str_radix(digits, radix).ok().map(|value| value as i64)
}
