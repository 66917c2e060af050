//! What is reported about input that is wrong or not supported.

/// A fault in the input, with the line of the input that holds it (0 if no single line does).
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    /// The index of that input, if several were linked.
    pub input: u32,
    pub line: u32,
    pub message: String,
}

impl Error {
    pub fn new(line: u32, message: impl Into<String>) -> Error {
        Error { input: 0, line, message: message.into() }
    }
}
