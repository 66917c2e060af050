//! The names of values, blocks, symbols and metadata.

use std::borrow::Cow;
use std::fmt;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Name<'a> {
    Number(u32),
    /// As the input holds it: in text, with its escapes.
    Word(&'a [u8]),
}

impl Name<'_> {
    /// What the code object calls a symbol of this name.
    pub fn symbol(self) -> String {
        self.symbol_with(String::from_utf8_lossy)
    }

    pub fn symbol_with(self, decode: fn(&[u8]) -> Cow<str>) -> String {
        match self {
            Name::Number(number) => format!("__unnamed_{number}"),
            Name::Word(word) => decode(word).trim_start_matches('\x01').into(),
        }
    }
}

impl fmt::Display for Name<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Name::Number(number) => number.fmt(out),
            Name::Word(word) => String::from_utf8_lossy(word).fmt(out),
        }
    }
}
