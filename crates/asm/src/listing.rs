//! Code as text, with a label at each branch's destination.

use std::fmt::{self, Display, Formatter};

use wavelift_isa::{Bundle, Operand, Target, Traits, decode};
use wavelift_object::{CodeObject, NamedRange};

/// The instructions of one function, a line each. What does not decode is shown as data.
pub struct Listing<'a> {
    pub target: &'a Target,
    pub code: &'a [u8],
    /// Labels are this and a number.
    pub label_prefix: &'a str,
    /// If known, each line ends in a comment with its own address and its code.
    pub address: Option<u64>,
    /// The text of the literal at an offset, if a relocation fills it.
    pub literal: &'a dyn Fn(usize) -> Option<String>,
    /// A line to put before the instruction at an offset.
    pub directive: &'a dyn Fn(usize) -> Option<String>,
}

/// An instruction, or a dword that is none.
struct Entry {
    start: usize,
    end: usize,
    bundle: Option<Bundle>,
}

impl Entry {
    fn destination(&self) -> Option<usize> {
        let inst = self.bundle?.insts()[0];
        self.end.checked_add_signed(4 * inst.mods.imm as isize).filter(|_| inst.op.is(Traits::BRANCH))
    }
}

impl Listing<'_> {
    fn entries(&self) -> Vec<Entry> {
        let (mut entries, mut start) = (Vec::new(), 0);
        while start < self.code.len() {
            let decoded = decode(self.target, &self.code[start..]).ok();
            let end = self.code.len().min(start + decoded.map_or(4, |it| it.1));
            entries.push(Entry { start, end, bundle: decoded.map(|it| it.0) });
            start = end;
        }
        entries
    }

    fn text(&self, entry: &Entry, labels: &[usize]) -> String {
        let Some(bundle) = entry.bundle else {
            let bytes: Vec<_> = self.code[entry.start..entry.end].iter().map(|byte| format!("{byte:#04x}")).collect();
            return format!(".byte {}", bytes.join(", "));
        };
        let mut inst = bundle.insts()[0];
        if let Some(number) = entry.destination().and_then(|to| labels.binary_search(&to).ok()) {
            return format!("{} {}{number}", inst.op.name(), self.label_prefix);
        }
        match inst.literal().and_then(|_| (self.literal)(entry.end - 4)) {
            Some(symbol) => {
                inst.srcs = inst.srcs.map(|src| if matches!(src, Operand::Literal(_)) { Operand::None } else { src });
                inst.display(self.target).to_string().replacen("off", &symbol, 1)
            }
            None => bundle.display(self.target).to_string(),
        }
    }
}

impl Display for Listing<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let entries = self.entries();
        let is_start = |offset: &usize| entries.binary_search_by_key(offset, |entry| entry.start).is_ok();
        let mut labels: Vec<_> = entries.iter().filter_map(Entry::destination).filter(is_start).collect();
        labels.sort_unstable();
        labels.dedup();
        for entry in &entries {
            if let Ok(number) = labels.binary_search(&entry.start) {
                writeln!(f, "{}{number}:", self.label_prefix)?;
            }
            if let Some(directive) = (self.directive)(entry.start) {
                writeln!(f, "\t{directive}")?;
            }
            let text = self.text(entry, &labels);
            match self.address {
                None => write!(f, "\t{text}")?,
                Some(address) => {
                    write!(f, "\t{text:<63} ; {:06x}:", address + entry.start as u64)?;
                    let dwords = self.code[entry.start..entry.end].as_chunks().0;
                    dwords.iter().try_for_each(|&dword| write!(f, " {:08x}", u32::from_le_bytes(dword)))?
                }
            }
            writeln!(f)?;
        }
        Ok(())
    }
}

/// The functions of a code object in order of address, each kernel with its descriptor.
pub fn disassemble(object: &CodeObject) -> impl Display {
    fmt::from_fn(move |f| {
        writeln!(f, "\t.amdgcn_target \"amdgcn-amd-amdhsa--{}\"", object.target)?;
        writeln!(f, "\t.amdhsa_code_object_version {}", object.version as u8)?;
        let mut functions: Vec<_> = object.symbols.iter().filter(|symbol| symbol.is_function).collect();
        functions.sort_by_key(|function| function.address);
        let mut kernels: Vec<_> = object.kernels.iter().collect();
        kernels.sort_by_key(|kernel| kernel.entry);
        for (index, &NamedRange { name, address, size, .. }) in functions.iter().enumerate() {
            let kernel = kernels.binary_search_by_key(address, |kernel| kernel.entry).ok().map(|at| kernels[at]);
            // A function that is no kernel has the wave size of its callers.
            let target = kernel.or(kernels.first().copied()).and_then(|kernel| object.target_of(kernel).ok());
            let target = &target.unwrap_or(object.target);
            let room = functions.get(index + 1).map_or(u64::MAX, |next| next.address - address);
            let code = object.bytes_from(*address).unwrap_or_default();
            let code = &code[..code.len().min(if *size == 0 { room } else { room.min(*size) } as usize)];
            let label_prefix = &format!(".L{index}_");
            write!(
                f,
                "\n{name}:\n{}",
                Listing {
                    target,
                    code,
                    label_prefix,
                    address: Some(*address),
                    literal: &|_| None,
                    directive: &|_| None
                }
            )?;
            if let Some(kernel) = kernel {
                writeln!(f, "\t.amdhsa_kernel {name}")?;
                for (name, value) in kernel.descriptor.directives(target) {
                    writeln!(f, "\t\t.amdhsa_{name} {value}")?;
                }
                writeln!(f, "\t.end_amdhsa_kernel")?;
            }
        }
        Ok(())
    })
}
