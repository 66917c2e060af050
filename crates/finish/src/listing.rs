//! Assembly text for finished code. It is read back from the bytes, so it cannot differ from them.

use std::fmt::{self, Display};

use wavelift_asm::Listing;
use wavelift_isa::Target;

use crate::{Finished, Fixup};

impl Finished {
    /// An instruction a line. Labels are `label_prefix` and a number; `fixup_text` spells a fixup's literal;
    /// `directive` gives what goes before the instruction at an offset.
    pub fn assembly<'a>(
        &'a self,
        target: &'a Target,
        label_prefix: &'a str,
        fixup_text: impl Fn(&Fixup) -> String + 'a,
        directive: impl Fn(usize) -> Option<String> + 'a,
    ) -> impl Display + 'a {
        fmt::from_fn(move |f| {
            let literal = &|offset| {
                let found = self.fixups.binary_search_by_key(&offset, |fixup| fixup.offset as usize);
                found.ok().map(|index| fixup_text(&self.fixups[index]))
            };
            Listing { target, code: &self.code, label_prefix, address: None, literal, directive: &directive }.fmt(f)
        })
    }
}
