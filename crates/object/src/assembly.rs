//! Writes a module as assembly text, around the instructions that the caller prints.

use std::fmt::{self, Display, Write};

use crate::descriptor::settings;
use crate::layout::{Area, CodePadding};
use crate::metadata::MetadataNode as Node;
use crate::{Contents, Data, Descriptor, Error, Fixup, Half, Module, Symbol, Visibility};

impl Module {
    /// Text that LLVM's assembler turns into the same code, descriptors, data and metadata as [`Module::relocatable`].
    ///
    /// `instructions` appends the lines of the function with the given index. Labels must differ between functions.
    pub fn assembly(&self, mut instructions: impl FnMut(usize, &mut String)) -> Result<String, Error> {
        self.check()?;
        let mut text = String::new();
        self.write_assembly(&mut text, &mut instructions).expect("writing to a string cannot fail");
        Ok(text)
    }

    /// The operand that stands for a fixup's literal, such as `table@rel32@lo+4`.
    pub fn fixup_text(&self, fixup: &Fixup) -> String {
        let half = if fixup.half == Half::Low { "lo" } else { "hi" };
        format!("{}@rel32@{half}{:+}", self.name(fixup.symbol), fixup.addend)
    }

    fn name(&self, symbol: Symbol) -> Name<'_> {
        match symbol {
            Symbol::Function(index) => Name(&self.functions[index as usize].name),
            Symbol::Data(index) => Name(&self.data[index as usize].name),
        }
    }

    fn write_assembly(&self, out: &mut String, instructions: &mut dyn FnMut(usize, &mut String)) -> fmt::Result {
        writeln!(out, "\t.amdgcn_target \"{}\"", self.target_id())?;
        writeln!(out, "\t.amdhsa_code_object_version {}\n\t.text", self.version as u8)?;
        self.lines.write_files(out)?;
        for (index, function) in self.functions.iter().enumerate() {
            let name = Name(&function.name);
            begin_symbol(out, name, function.visibility(), "function", function.align())?;
            instructions(index, out);
            writeln!(out, ".Lfunc_end{index}:\n\t.size {name}, .Lfunc_end{index}-{name}")?;
        }
        let CodePadding { align, word, bytes } = CodePadding::of(&self.target);
        writeln!(out, "\t.p2alignl {}, {word:#x}\n\t.fill {}, 4, {word:#x}", align.ilog2(), bytes / 4)?;

        for (_, function, kernel) in self.kernels() {
            writeln!(out, "\n{}\n\t.p2align {}", section(Area::ReadOnly), Descriptor::BYTES.ilog2())?;
            writeln!(out, "\t.amdhsa_kernel {}", Name(&function.name))?;
            settings(&self.target, function, kernel, |field, value| {
                *out += &format!("\t\t.amdhsa_{} {value}\n", field.3)
            });
            writeln!(out, "\t.end_amdhsa_kernel")?;
        }
        self.data.iter().try_for_each(|data| self.write_data(out, data))?;
        for (name, index) in &self.aliases {
            let (name, data) = (Name(name), &self.data[*index]);
            writeln!(out, "\n\t.protected {name}\n\t.globl {name}\n\t.type {name},@object")?;
            writeln!(out, "\t.set {name}, {}\n\t.size {name}, {}", Name(&data.name), data.contents.size())?;
        }

        // The YAML is made from the very bytes of the note.
        let metadata: Node = rmp_serde::from_slice(&self.metadata()).expect("the note holds only what a node can");
        write!(out, "\n\t.amdgpu_metadata\n---")?;
        metadata.write_yaml(out, 0, false)?;
        writeln!(out, "\n...\n\t.end_amdgpu_metadata")
    }

    fn write_data(&self, out: &mut String, data: &Data) -> fmt::Result {
        let name = Name(&data.name);
        write!(out, "\n{}", section(Area::of(data)))?;
        begin_symbol(out, name, data.visibility, "object", data.align)?;
        match &data.contents {
            Contents::Zeros(size) => writeln!(out, "\t.zero {size}")?,
            Contents::Bytes { bytes, pointers } => {
                let mut done = 0;
                for pointer in pointers {
                    write_bytes(out, &bytes[done..pointer.offset as usize])?;
                    writeln!(out, "\t.quad {}{:+}", self.name(pointer.symbol), pointer.addend)?;
                    done = pointer.offset as usize + 8;
                }
                write_bytes(out, &bytes[done..])?;
            }
        }
        writeln!(out, "\t.size {name}, {}", data.contents.size())
    }
}

fn section(area: Area) -> &'static str {
    match area {
        Area::ReadOnly => "\t.section .rodata,\"a\",@progbits",
        Area::Code => "\t.text",
        Area::Writable => "\t.data",
        Area::Zeros => "\t.section .bss,\"aw\",@nobits",
    }
}

fn begin_symbol(out: &mut String, name: Name, visibility: Visibility, kind: &str, align: u64) -> fmt::Result {
    match visibility {
        Visibility::Local => writeln!(out)?,
        Visibility::Hidden => writeln!(out, "\n\t.hidden {name}\n\t.globl {name}")?,
        Visibility::Exported => writeln!(out, "\n\t.protected {name}\n\t.globl {name}")?,
    }
    writeln!(out, "\t.p2align {}\n\t.type {name},@{kind}\n{name}:", align.ilog2())
}

fn write_bytes(out: &mut String, bytes: &[u8]) -> fmt::Result {
    for line in bytes.chunks(16) {
        write!(out, "\t.byte {:#04x}", line[0])?;
        line[1..].iter().try_for_each(|byte| write!(out, ", {byte:#04x}"))?;
        writeln!(out)?;
    }
    Ok(())
}

/// A symbol's name, in quotes where the assembler needs them.
#[derive(Clone, Copy)]
struct Name<'a>(&'a str);

impl Display for Name<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let is_plain = self.0.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_.$".contains(&byte));
        if is_plain && !self.0.starts_with(|first: char| first.is_ascii_digit()) {
            return f.write_str(self.0);
        }
        write!(f, "\"{}\"", self.0.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n"))
    }
}

impl Node {
    /// Continues the current line, which ends in a key or, if `after_dash`, in a list's dash.
    fn write_yaml(&self, out: &mut String, indent: usize, after_dash: bool) -> fmt::Result {
        match self {
            Node::Flag(flag) => write!(out, " {flag}"),
            Node::Number(number) => write!(out, " {number}"),
            // Without the tag, LLVM reads a name such as "y" or "1" as a flag or a number, even in quotes.
            Node::Text(text) => {
                out.push_str(" !str \"");
                for character in text.chars() {
                    match character {
                        '"' | '\\' => write!(out, "\\{character}")?,
                        // The assembler would take these for the start of a comment.
                        '\0'..' ' | ';' | '#' | '/' => write!(out, "\\x{:02x}", character as u32)?,
                        _ => out.push(character),
                    }
                }
                write!(out, "\"")
            }
            Node::List(items) if items.is_empty() => write!(out, " []"),
            Node::List(items) => items.iter().try_for_each(|item| {
                write!(out, "\n{:indent$}-", "")?;
                item.write_yaml(out, indent + 2, true)
            }),
            Node::Map(entries) => entries.iter().enumerate().try_for_each(|(index, (key, value))| {
                if index == 0 && after_dash {
                    write!(out, " {key}:")?
                } else {
                    write!(out, "\n{:indent$}{key}:", "")?
                }
                value.write_yaml(out, indent + 2, false)
            }),
        }
    }
}
