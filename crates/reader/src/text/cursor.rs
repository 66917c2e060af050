//! Takes tokens straight from the bytes. Between calls the cursor stands at the start of a token, or at the end.

use std::borrow::Cow;

use memchr::arch::all::memchr::{One, Two};
use wavelift_ir::Error;

use crate::build::{Name, Node, Result};

#[derive(Clone, Copy)]
pub struct Cursor<'a> {
    text: &'a [u8],
    at: usize,
    pub line: u32,
    /// The line on which the previous token ended.
    previous_line: u32,
}

/// The bytes of names, keywords and numbers.
const IS_WORD: [bool; 256] = {
    let (mut table, mut byte) = ([false; 256], 0u8);
    while byte < 128 {
        table[byte as usize] = byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'$' | b'-');
        byte += 1;
    }
    table
};

/// The bytes with which space or a comment may start.
const STARTS_SPACE: [bool; 256] = {
    let (mut table, mut byte) = ([false; 256], 0u8);
    while byte < 128 {
        table[byte as usize] = matches!(byte, b' ' | b'\t' | b'\r' | b'\n' | b';' | b'/');
        byte += 1;
    }
    table
};

impl<'a> Cursor<'a> {
    pub fn new(text: &'a [u8]) -> Self {
        let mut cursor = Cursor { text, at: 0, line: 1, previous_line: 1 };
        cursor.advance(0);
        cursor
    }

    pub fn here(&self) -> Node {
        Node { position: self.at as u32, line: self.line }
    }

    pub fn moved_to(self, place: Node) -> Self {
        Cursor { at: place.position as usize, line: place.line, previous_line: place.line, ..self }
    }

    pub fn rest(&self) -> &'a [u8] {
        &self.text[self.at..]
    }

    pub fn at_end(&self) -> bool {
        self.at == self.text.len()
    }

    pub fn starts_line(&self) -> bool {
        self.line != self.previous_line
    }

    /// The next byte; 0 at the end.
    #[inline]
    pub fn peek(&self) -> u8 {
        self.peek_at(0)
    }

    #[inline]
    pub fn peek_at(&self, ahead: usize) -> u8 {
        self.text.get(self.at + ahead).copied().unwrap_or(0)
    }

    /// Moves past `count` bytes of one line, and then past space and comments.
    #[inline]
    pub fn advance(&mut self, count: usize) {
        self.at += count;
        self.previous_line = self.line;
        self.at += usize::from(self.peek() == b' ');
        if STARTS_SPACE[self.peek() as usize] {
            self.skip_space();
        }
    }

    #[inline(never)]
    fn skip_space(&mut self) {
        if let [b'\n', b' ', b' ', next, ..] = self.rest() {
            (self.at, self.line) = (self.at + 3, self.line + 1);
            if !STARTS_SPACE[*next as usize] {
                return;
            }
        }
        loop {
            match self.peek() {
                b' ' | b'\t' => self.at += 1,
                b'\r' if self.peek_at(1) == b'\n' => self.at += 1,
                b'\n' | b'\r' => (self.at, self.line) = (self.at + 1, self.line + 1),
                b';' => self.at += self.rest_of_line().len(),
                b'/' if self.peek_at(1) == b'*'
                    && let Some(length) = self.rest()[2..].windows(2).position(|pair| pair == b"*/") =>
                {
                    self.count_lines(&self.rest()[..length + 2]);
                    self.at += length + 4;
                }
                _ => return,
            }
        }
    }

    fn count_lines(&mut self, passed: &[u8]) {
        self.line += One::new(b'\n').count(passed) as u32;
    }

    pub fn rest_of_line(&self) -> &'a [u8] {
        let rest = self.rest();
        &rest[..Two::new(b'\n', b'\r').find(rest).unwrap_or(rest.len())]
    }

    #[inline]
    pub fn eat(&mut self, byte: u8) -> bool {
        let found = self.peek() == byte;
        if found {
            self.advance(1);
        }
        found
    }

    #[inline]
    pub fn expect(&mut self, byte: u8) -> Result<()> {
        if self.eat(byte) { Ok(()) } else { Err(self.missing(&[byte])) }
    }

    /// The keyword, name or number that comes next; empty if none does.
    #[inline]
    pub fn peek_word(&self) -> &'a [u8] {
        let rest = self.rest();
        &rest[..rest.iter().position(|&byte| !IS_WORD[byte as usize]).unwrap_or(rest.len())]
    }

    #[inline]
    pub fn word(&mut self) -> &'a [u8] {
        let word = self.peek_word();
        self.advance(word.len());
        word
    }

    #[inline]
    pub fn eat_word(&mut self, word: &[u8]) -> bool {
        let found = self.rest().starts_with(word) && !IS_WORD[self.peek_at(word.len()) as usize];
        if found {
            self.advance(word.len());
        }
        found
    }

    #[inline]
    pub fn expect_word(&mut self, word: &[u8]) -> Result<()> {
        if self.eat_word(word) { Ok(()) } else { Err(self.missing(word)) }
    }

    /// Takes the next word if `meaning` knows it.
    #[inline]
    pub fn keyword<T>(&mut self, meaning: impl FnOnce(&'a [u8]) -> Option<T>) -> Option<T> {
        let word = self.peek_word();
        meaning(word).inspect(|_| self.advance(word.len()))
    }

    /// Takes a comma, unless metadata follows it.
    #[inline]
    pub fn eat_operand_comma(&mut self) -> bool {
        let mut after = *self;
        let found = after.eat(b',') && after.peek() != b'!';
        if found {
            *self = after;
        }
        found
    }

    /// Takes digits, and leaves what follows them, as the `x` of `<4x float>`.
    #[inline]
    pub fn number(&mut self) -> Result<u64> {
        let rest = self.rest();
        let digits = &rest[..rest.iter().take_while(|byte| byte.is_ascii_digit()).count()];
        let number = decimal(digits).ok_or_else(|| self.unexpected("a number"))?;
        self.advance(digits.len());
        Ok(number)
    }

    /// What stands between quotes, with its escapes as written.
    pub fn string(&mut self) -> Result<&'a [u8]> {
        let [b'"', rest @ ..] = self.rest() else { return Err(self.unexpected("a string")) };
        let Some(length) = One::new(b'"').find(rest) else { return self.fault("a string has no closing quote") };
        self.count_lines(&rest[..length]);
        self.advance(length + 2);
        Ok(&rest[..length])
    }

    pub fn text(&mut self) -> Result<Cow<'a, str>> {
        self.string().map(text)
    }

    /// The name after a sigil such as `%`, without quotes.
    #[inline]
    pub fn name(&mut self, sigil: u8) -> Result<&'a [u8]> {
        if self.peek() != sigil {
            return Err(self.missing(&[sigil]));
        }
        self.at += 1;
        match self.peek() {
            b'"' => self.string(),
            byte if IS_WORD[byte as usize] => Ok(self.word()),
            _ => Err(self.unexpected("a name")),
        }
    }

    /// Likewise, as a number if it is one.
    #[inline]
    pub fn symbol(&mut self, sigil: u8) -> Result<Name<'a>> {
        const SAFE_DIGITS: usize = 9;
        let (mut number, mut length) = (0, 1);
        while let digit @ b'0'..=b'9' = self.peek_at(length)
            && length <= SAFE_DIGITS
        {
            (number, length) = (10 * number + u32::from(digit - b'0'), length + 1);
        }
        if length == 1 || self.peek() != sigil || IS_WORD[self.peek_at(length) as usize] {
            return self.name(sigil).map(Name::new);
        }
        self.advance(length);
        Ok(Name::Number(number))
    }

    /// Takes exactly these bytes, which must end with a whole token.
    #[inline]
    pub fn eat_bytes(&mut self, bytes: &[u8]) -> bool {
        let found = self.rest().starts_with(bytes);
        if found {
            self.advance(bytes.len());
        }
        found
    }

    /// Skips from an opening bracket of any kind to its partner, and gives what stands between them.
    pub fn skip_brackets(&mut self) -> Result<&'a [u8]> {
        let (start, mut depth) = (*self, 0);
        loop {
            match self.peek() {
                b'(' | b'[' | b'{' => depth += 1,
                _ if depth == 0 => return Err(self.unexpected("a bracket")),
                b')' | b']' | b'}' => depth -= 1,
                _ if self.at_end() => return start.fault("a bracket is not closed"),
                b'"' => {
                    self.string()?;
                    continue;
                }
                _ => {}
            }
            let inside = &self.text[start.at + 1..self.at.max(start.at + 1)];
            self.advance(self.peek_word().len().max(1));
            if depth == 0 {
                return Ok(inside);
            }
        }
    }

    /// Skips the rest of an item in parentheses, and says whether another follows.
    pub fn skip_past_comma(&mut self) -> bool {
        loop {
            match self.peek() {
                b',' | b')' | 0 => return self.eat(b','),
                first @ (b'"' | b'(' | b'[' | b'{') => {
                    if if first == b'"' { self.string() } else { self.skip_brackets() }.is_err() {
                        return false;
                    }
                }
                _ => self.advance(self.peek_word().len().max(1)),
            }
        }
    }

    /// A fault in what has just been read.
    #[cold]
    pub fn fault<T>(&self, message: impl Into<String>) -> Result<T> {
        Err(Error::new(self.previous_line, message))
    }

    #[cold]
    fn missing(&self, token: &[u8]) -> Error {
        self.unexpected(&format!("`{}`", token.escape_ascii()))
    }

    #[cold]
    pub fn unexpected(&self, wanted: &str) -> Error {
        if self.at_end() {
            return Error::new(self.previous_line, format!("expected {wanted}, but the file ends"));
        }
        let after = Cursor { at: self.at + 1, ..*self };
        let joined = IS_WORD[self.peek() as usize] || b"%@!#".contains(&self.peek());
        let found = &self.rest()[..if joined { 1 + after.peek_word().len().min(40) } else { 1 }];
        Error::new(self.line, format!("expected {wanted}, but found `{}`", found.escape_ascii()))
    }
}

#[inline]
pub fn decimal(digits: &[u8]) -> Option<u64> {
    let add = |number: u64, digit: &u8| {
        number.checked_mul(10)?.checked_add(digit.is_ascii_digit().then(|| digit - b'0')?.into())
    };
    if digits.is_empty() { None } else { digits.iter().try_fold(0, add) }
}

/// Replaces `\\` and `\XX`.
pub fn unescape(mut rest: &[u8]) -> Vec<u8> {
    let digit = |byte: &u8| char::from(*byte).to_digit(16);
    let mut bytes = Vec::with_capacity(rest.len());
    while let [first, ..] = rest {
        let (byte, length) = match rest {
            [b'\\', b'\\', ..] => (b'\\', 2),
            [b'\\', high, low, ..] if let (Some(high), Some(low)) = (digit(high), digit(low)) => {
                ((high << 4 | low) as u8, 3)
            }
            _ => (*first, 1),
        };
        bytes.push(byte);
        rest = &rest[length..];
    }
    bytes
}

pub fn text(written: &[u8]) -> Cow<'_, str> {
    match str::from_utf8(written) {
        Ok(plain) if !written.contains(&b'\\') => plain.into(),
        _ => String::from_utf8_lossy(&unescape(written)).into_owned().into(),
    }
}
