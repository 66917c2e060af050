//! Assembly text for finished code. It is read back from the bytes, so it cannot differ from them.

use std::fmt::{self, Display};

use wavelift_isa::{Bundle, Operand, Target, Traits, decode};

use crate::{Finished, Fixup};

impl Finished {
    /// An instruction a line. Labels are `label_prefix` and a number; `fixup_text` spells a fixup's literal.
    pub fn assembly<'a>(
        &'a self,
        target: &'a Target,
        label_prefix: &'a str,
        fixup_text: impl Fn(&Fixup) -> String + 'a,
    ) -> impl Display + 'a {
        fmt::from_fn(move |f| {
            let bundles = self.decoded(target).ok_or(fmt::Error)?;
            let mut labels: Vec<_> = bundles.iter().filter_map(|(_, end, bundle)| destination(bundle, *end)).collect();
            labels.sort_unstable();
            labels.dedup();
            let mut fixups = self.fixups.iter().peekable();
            for (start, end, bundle) in &bundles {
                if let Ok(number) = labels.binary_search(start) {
                    writeln!(f, "{label_prefix}{number}:")?;
                }
                let inst = bundle.insts()[0];
                if let Some(number) = destination(bundle, *end).and_then(|to| labels.binary_search(&to).ok()) {
                    writeln!(f, "\t{} {label_prefix}{number}", inst.op.name())?;
                } else if let Some(fixup) = fixups.next_if(|fixup| (fixup.offset as usize) < *end) {
                    let text = inst.with_src(1, Operand::None).display(target).to_string();
                    writeln!(f, "\t{}{}", text.trim_end_matches("off"), fixup_text(fixup))?;
                } else {
                    writeln!(f, "\t{}", bundle.display(target))?;
                }
            }
            Ok(())
        })
    }

    /// Each instruction with the offsets of its start and its end.
    fn decoded(&self, target: &Target) -> Option<Vec<(usize, usize, Bundle)>> {
        let (mut bundles, mut offset) = (Vec::new(), 0);
        while offset < self.code.len() {
            let (bundle, size) = decode(target, &self.code[offset..]).ok()?;
            bundles.push((offset, offset + size, bundle));
            offset += size;
        }
        Some(bundles)
    }
}

/// Where a branch that ends at `end` leads.
fn destination(bundle: &Bundle, end: usize) -> Option<usize> {
    let inst = &bundle.insts()[0];
    end.checked_add_signed(4 * inst.mods.imm as isize).filter(|_| inst.op.is(Traits::BRANCH))
}
