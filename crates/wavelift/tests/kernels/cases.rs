//! Runs the cases in `cases/*.ll`. A file holds many, each starting at a line `; case NAME`.
//!
//! A case that defines no function is the body of `@test(%out, %in)`, in which `%id` is the work-item's id and `ret`
//! is added. Its comments say what must hold; processors in brackets, as in `; has[gfx942]:`, restrict one.
//!
//! | comment | meaning |
//! | --- | --- |
//! | `; only: PROCESSOR...` | use these processors, and not the usual five |
//! | `; items: N` | the work-items to run; 1 if absent |
//! | `; in: WORD...` | the input: decimal, hexadecimal, or floats with a point |
//! | `; out: WORD...` | the expected output |
//! | `; has: TEXT` | the assembly holds it, after the text of the previous `has` |
//! | `; lacks: TEXT` | the assembly does not hold it |
//! | `; error: TEXT` | compilation fails with this in the message, on the line that follows the comment |

use std::fs;

use wavelift::Emit;

use crate::{PROCESSORS, options, run};

const PROLOGUE: &str = "define amdgpu_kernel void @test(ptr addrspace(1) %out, ptr addrspace(1) %in) { \
    entry: %id = call i32 @llvm.amdgcn.workitem.id.x()";

pub struct Case {
    pub name: String,
    pub source: String,
}

pub fn all() -> Vec<Case> {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/kernels/cases");
    let mut cases = Vec::new();
    for file in fs::read_dir(folder).unwrap() {
        for text in fs::read_to_string(file.unwrap().path()).unwrap().split("; case ").skip(1) {
            let (name, body) = text.split_once('\n').unwrap();
            let source =
                if body.contains("define ") { body.into() } else { format!("{PROLOGUE}\n{body}ret void\n}}\n") };
            cases.push(Case { name: name.into(), source });
        }
    }
    cases
}

impl Case {
    /// The comments of one kind that apply to the processor, each with its line.
    fn comments<'a>(&'a self, kind: &str, processor: &str) -> impl Iterator<Item = (u32, &'a str)> {
        (1..).zip(self.source.lines()).filter_map(move |(number, line)| {
            let (names, text) = line.trim().strip_prefix("; ")?.strip_prefix(kind)?.split_once(": ")?;
            (names.is_empty() || names.split(['[', ' ', ']']).any(|name| name == processor && !name.is_empty()))
                .then_some((number, text))
        })
    }

    fn words(&self, kind: &str, processor: &str) -> Vec<u32> {
        let word = |text: &str| match text.strip_prefix("0x") {
            Some(digits) => u32::from_str_radix(digits, 16).unwrap(),
            None if text.contains('.') => text.parse::<f32>().unwrap().to_bits(),
            None => text.parse::<i64>().unwrap() as u32,
        };
        self.comments(kind, processor).flat_map(|(_, text)| text.split_whitespace()).map(word).collect()
    }

    pub fn processors(&self) -> Vec<&str> {
        self.comments("only", "").next().map_or(PROCESSORS.into(), |(_, only)| only.split(' ').collect())
    }

    #[cfg(feature = "llvm-tests")]
    pub fn compiles_for(&self, processor: &str) -> bool {
        self.processors().contains(&processor) && self.comments("error", processor).next().is_none()
    }

    fn check(&self, processor: &str) -> Result<(), String> {
        let mut options = options(processor);
        let compiled = wavelift::compile(self.source.as_bytes(), &options);
        if let Some((line, text)) = self.comments("error", processor).next() {
            let error = compiled.err().ok_or("it compiles")?;
            let is_right = error.message.contains(text) && error.line == line + 1;
            return if is_right { Ok(()) } else { Err(format!("the error is {error:?}")) };
        }
        let code = compiled.map_err(|error| format!("{error:?}"))?.bytes;
        options.emit = Emit::Assembly;
        let assembly = String::from_utf8(wavelift::compile(self.source.as_bytes(), &options).unwrap().bytes).unwrap();

        let mut rest = &assembly[..];
        for (_, text) in self.comments("has", processor) {
            rest = rest.split_once(text).ok_or_else(|| format!("`{text}` is missing from\n{assembly}"))?.1;
        }
        if let Some((_, text)) = self.comments("lacks", processor).find(|(_, text)| assembly.contains(text)) {
            return Err(format!("`{text}` is in\n{assembly}"));
        }
        let expected = self.words("out", processor);
        if !expected.is_empty() {
            let items = self.words("items", processor).first().copied().unwrap_or(1);
            let actual = run(&code, items, &self.words("in", processor), expected.len())?;
            if actual != expected {
                return Err(format!("the output is {actual:#x?}, from\n{assembly}"));
            }
        }
        let asserts = ["out", "has", "lacks"].iter().any(|kind| self.comments(kind, processor).next().is_some());
        if asserts { Ok(()) } else { Err("it checks nothing".into()) }
    }
}

#[test]
fn every_case_holds() {
    let mut failures = Vec::new();
    for case in all() {
        for processor in case.processors() {
            failures.extend(case.check(processor).err().map(|why| format!("{} on {processor}: {why}", case.name)));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n\n"));
}
