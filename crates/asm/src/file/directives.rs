//! The directives: sections, symbols, data, kernel descriptors and metadata.

use std::borrow::Cow;

use wavelift_object::{Area, Descriptor, Image, MAX_ALIGN, S_NOP, SymbolKind, Version};

use super::{Assembler, Patch, Section, metadata};
use crate::instruction::fits;
use crate::symbols::{Location, Symbol, SymbolData};
use crate::{Result, require};

/// The integer directives, by their sizes in bytes.
const INTEGERS: [(u32, &[&str]); 4] = [
    (1, &[".byte"]),
    (2, &[".short", ".hword", ".2byte", ".value"]),
    (4, &[".long", ".int", ".4byte"]),
    (8, &[".quad", ".8byte"]),
];
/// What a section holds if its name starts so and it has no flags.
const STANDARD_SECTIONS: [(&str, Area); 4] =
    [(".text", Area::Code), (".rodata", Area::ReadOnly), (".data", Area::Writable), (".bss", Area::Zeros)];
/// Debug information and hints to a linker, with `.cfi_*`.
const IGNORED: [&str; 7] = [".file", ".loc", ".loc_label", ".ident", ".addrsig", ".addrsig_sym", ".cg_profile"];

impl<'a> Assembler<'a> {
    pub(super) fn directive(&mut self, name: &str) -> Result<()> {
        let is_loaded = self.sections[self.here().section].area.is_some();
        match name {
            ".text" | ".data" | ".rodata" | ".bss" => self.enter(name.to_owned().into(), None),
            ".section" => self.section()?,
            ".pushsection" => {
                self.pushed.push(self.here().section);
                self.section()?
            }
            ".popsection" => self.pushed.pop().map(|index| self.switch(index)).ok_or("no section was pushed")?,
            ".previous" => self.switch(self.previous),
            ".globl" | ".global" => self.mark(|symbol| symbol.is_global = true)?,
            ".weak" => self.mark(|symbol| (symbol.is_global, symbol.is_weak) = (true, true))?,
            ".local" => self.mark(|symbol| (symbol.is_global, symbol.is_private) = (false, true))?,
            ".hidden" | ".internal" => self.mark(|symbol| symbol.is_hidden = true)?,
            ".protected" => self.mark(|symbol| symbol.is_hidden = false)?,
            ".type" => self.symbol_type()?,
            ".size" => {
                let symbol = self.name_and_comma().map(|name| self.parser.symbols.named(name))?;
                self.parser.expression().map(|size| self.patch(Patch::Size(symbol, size), self.here()))?
            }
            ".set" | ".equ" => self.name_and_comma().and_then(|name| self.assignment(name))?,
            ".comm" | ".lcomm" => self.common(name == ".comm")?,
            ".amdhsa_code_object_version" => {
                let number: u8 = self.parser.integer_in(4..=6, "the code object version")?;
                self.version = Version::ALL[usize::from(number) - 4];
            }
            ".amdgcn_target" => drop(super::named_target(&mut self.parser.cursor, Some(self.parser.target))?),
            ".amdhsa_kernel" => self.kernel()?,
            ".amdgpu_metadata" => self.metadata()?,
            _ if !is_loaded || IGNORED.contains(&name) || name.starts_with(".cfi_") => {
                self.parser.cursor.skip_statement()
            }
            _ => self.data(name)?,
        }
        Ok(())
    }

    fn name_and_comma(&mut self) -> Result<Cow<'a, str>> {
        let name = self.parser.cursor.name()?;
        self.parser.cursor.expect(",").map(|()| name)
    }

    fn switch(&mut self, section: usize) {
        self.previous = self.here().section;
        self.parser.symbols.here = Location { section, offset: self.sections[section].image.size };
    }

    /// `flagged` is what the section's flags make of it, if it has any.
    fn enter(&mut self, name: Cow<'a, str>, flagged: Option<Option<Area>>) {
        let index = *self.sections_by_name.entry(name).or_insert_with_key(|name| {
            let standard = STANDARD_SECTIONS.iter().find(|row| name.starts_with(row.0)).map(|row| row.1);
            self.sections.push(Section { area: flagged.flatten().or(standard), image: Image::default() });
            self.sections.len() - 1
        });
        self.switch(index);
    }

    fn section(&mut self) -> Result<()> {
        let cursor = &mut self.parser.cursor;
        let name = match cursor.rest().split(|it: char| it == ',' || it == ';' || it.is_ascii_whitespace()).next() {
            Some(bare) if !bare.is_empty() && !cursor.sees("\"") => cursor.advance(bare.len()).into(),
            _ => cursor.name()?,
        };
        let flags = cursor.eat(",").then(|| cursor.string()).transpose()?;
        let is_zeros = cursor.eat(",") && (cursor.sees("@nobits") || cursor.sees("%nobits"));
        cursor.skip_statement();
        let area = flags.map(|flags| match [b'a', b'x', b'w'].map(|flag| flags.contains(&flag)) {
            [false, ..] => None,
            [_, true, _] => Some(Area::Code),
            _ if is_zeros => Some(Area::Zeros),
            [.., true] => Some(Area::Writable),
            _ => Some(Area::ReadOnly),
        });
        self.enter(name, area);
        Ok(())
    }

    fn mark(&mut self, change: impl Fn(&mut SymbolData)) -> Result<()> {
        self.parser.list(|parser| {
            let symbol = parser.symbols.named(parser.cursor.name()?);
            change(&mut parser.symbols.all[symbol]);
            Ok(())
        })
    }

    fn symbol_type(&mut self) -> Result<()> {
        let symbol = self.name_and_comma().map(|name| self.parser.symbols.named(name))?;
        let cursor = &mut self.parser.cursor;
        let _ = cursor.eat("@") || cursor.eat("%");
        self.parser.symbols.all[symbol].kind = match cursor.word() {
            "function" | "STT_FUNC" => SymbolKind::Function,
            "object" | "STT_OBJECT" => SymbolKind::Data,
            "notype" | "STT_NOTYPE" => SymbolKind::Label,
            kind => return Err(format!("symbols of type `{kind}` are not supported")),
        };
        Ok(())
    }

    /// A variable of zeros. `.local` before `.comm` keeps it private.
    fn common(&mut self, may_be_global: bool) -> Result<()> {
        let name = self.name_and_comma()?;
        let (symbol, size) = (self.parser.symbols.named(name), self.count()?);
        let align = self.optional()?.unwrap_or(1) as u64;
        let (section, previous) = (self.here().section, self.previous);
        self.enter(".bss".into(), None);
        self.align(align, &[0], u64::MAX)?;
        self.define_variable(symbol, size)?;
        let data = &mut self.parser.symbols.all[symbol];
        data.is_global |= may_be_global && !data.is_private;
        self.append(&[0], size)?;
        self.switch(section);
        self.previous = previous;
        Ok(())
    }

    fn define_variable(&mut self, symbol: Symbol, size: u64) -> Result<()> {
        let data = &mut self.parser.symbols.all[symbol];
        (data.kind, data.size) = (SymbolKind::Data, size);
        self.parser.symbols.define_label(symbol)
    }

    fn count(&mut self) -> Result<u64> {
        self.parser.integer()?.try_into().map_err(|_| "a size cannot be negative".into())
    }

    /// A further argument, which may be left empty.
    fn optional(&mut self) -> Result<Option<i64>> {
        let cursor = &mut self.parser.cursor;
        (cursor.eat(",") && !cursor.sees(",")).then(|| self.parser.integer()).transpose()
    }

    fn data(&mut self, name: &str) -> Result<()> {
        match name {
            ".zero" | ".space" | ".skip" => {
                let (count, value) = (self.count()?, self.optional()?);
                self.append(&[value.unwrap_or(0) as u8], count)
            }
            ".fill" => {
                let (count, size, value) = (self.count()?, self.optional()?.unwrap_or(1), self.optional()?);
                let bytes = value.unwrap_or(0).to_le_bytes();
                require(size <= 4 || value.is_none_or(|it| it >> 32 == 0), "a fill's value is limited to 32 bits")?;
                self.append(bytes.get(..size as usize).ok_or("a fill's size must be from 0 to 8")?, count)
            }
            ".p2align" | ".p2alignw" | ".p2alignl" | ".balign" | ".balignw" | ".balignl" | ".align" => {
                self.alignment(name)
            }
            _ => loop {
                self.datum(name)?;
                if !self.parser.cursor.eat(",") {
                    return Ok(());
                }
            },
        }
    }

    fn datum(&mut self, name: &str) -> Result<()> {
        match name {
            ".ascii" | ".asciz" | ".string" => {
                let mut bytes = self.parser.cursor.string()?;
                bytes.extend((name != ".ascii").then_some(0));
                self.append(&bytes, 1)
            }
            ".float" | ".single" | ".double" => {
                let float = self.parser.cursor.float().map_or_else(|| self.parser.integer().map(|it| it as f64), Ok)?;
                let (single, double) = ((float as f32).to_le_bytes(), float.to_le_bytes());
                self.append(if name == ".double" { &double } else { &single }, 1)
            }
            _ => {
                let row = INTEGERS.iter().find(|row| row.1.contains(&name));
                let size = row.ok_or_else(|| format!("the directive `{name}` is not supported"))?.0;
                let expression = self.parser.expression()?;
                let number = expression.number(&mut self.parser.symbols).ok();
                require(fits(number.unwrap_or(0), 8 * size), format_args!("the value does not fit in `{name}`"))?;
                if number.is_none() {
                    let is_stored = self.sections[self.here().section].area != Some(Area::Zeros);
                    require(is_stored, "this section holds only zeros")?;
                    self.patch(Patch::Data(size, expression), self.here());
                }
                self.append(&number.unwrap_or(0).to_le_bytes()[..size as usize], 1)
            }
        }
    }

    fn alignment(&mut self, name: &str) -> Result<()> {
        let amount = self.count()?;
        let align = if name.starts_with(".p2") { 1 << amount.min(63) } else { amount.max(1) };
        let (value, most) = (self.optional()?, self.optional()?.map_or(u64::MAX, |most| most as u64));
        let is_code = self.sections[self.here().section].area == Some(Area::Code);
        let (value, size) = match (name.as_bytes()[name.len() - 1], value.unwrap_or(0)) {
            (b'l', value) => (value, 4),
            (b'w', value) => (value, 2),
            (_, 0) if is_code => (S_NOP.into(), 4),
            (_, value) => (value, 1),
        };
        self.align(align, &value.to_le_bytes()[..size], most)
    }

    /// Pads with `pattern`, unless that takes more than `most` bytes.
    fn align(&mut self, align: u64, pattern: &[u8], most: u64) -> Result<()> {
        let cause = format_args!("an alignment must be a power of two up to {MAX_ALIGN}");
        require(align.is_power_of_two() && align <= MAX_ALIGN, cause)?;
        let image = &mut self.sections[self.parser.symbols.here.section].image;
        image.align = image.align.max(align);
        let gap = Some(image.size.next_multiple_of(align) - image.size).filter(|&gap| gap <= most).unwrap_or(0);
        self.append(&[0], gap % pattern.len() as u64)?;
        self.append(pattern, gap / pattern.len() as u64)
    }

    fn kernel(&mut self) -> Result<()> {
        let name = self.parser.cursor.name()?;
        let area = self.sections[self.here().section].area;
        let is_placed =
            area.is_some_and(|area| area != Area::Zeros) && self.here().offset.is_multiple_of(Descriptor::BYTES);
        require(is_placed, "a kernel descriptor must be in a section such as `.rodata`, after `.p2align 6`")?;
        self.align(Descriptor::BYTES, &[0], 0)?;
        let symbols = &mut self.parser.symbols;
        let (descriptor, entry) = (symbols.named(format!("{name}.kd")), symbols.named(name));
        self.define_variable(descriptor, Descriptor::BYTES)?;
        let (mut settings, line) = (Vec::new(), self.line());
        loop {
            self.end_statement()?;
            require(self.start_statement(), "`.end_amdhsa_kernel` is missing")?;
            let cursor = &mut self.parser.cursor;
            if cursor.eat(".end_amdhsa_kernel") {
                break;
            }
            cursor.expect(".amdhsa_")?;
            settings.push((cursor.word(), self.parser.expression()?, self.line()));
        }
        self.patches.push((Patch::Descriptor(entry, settings), self.here(), line));
        // The runtime finds a kernel by its descriptor.
        self.parser.symbols.all[descriptor].is_global = true;
        self.append(&[0; Descriptor::BYTES as usize], 1)
    }

    fn metadata(&mut self) -> Result<()> {
        const END: &str = ".end_amdgpu_metadata";
        require(self.metadata.is_none(), "there is a second `.amdgpu_metadata`")?;
        let (line, cursor) = (self.line(), &mut self.parser.cursor);
        let lines = cursor.rest().split_inclusive('\n').take_while(|line| !line.trim_start().starts_with(END));
        let yaml = cursor.advance(lines.map(str::len).sum());
        cursor.expect(END)?;
        let tree = metadata::parse(yaml).map_err(|error| {
            self.statement.1 += error.line - 1;
            error.cause
        })?;
        let (note, descriptors) = tree.encode().map_err(|cause| format!("the metadata is wrong: {cause}"))?;
        self.metadata = Some((note, descriptors, line));
        Ok(())
    }
}
