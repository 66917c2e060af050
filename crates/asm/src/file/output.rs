//! Fills in what waited for later symbols, and joins the sections into the four that an object has.

use cranelift_entity::SecondaryMap;
use wavelift_object::{Area, Definition, Descriptor, DescriptorBuilder, ENTRY_ALIGN, Image, MAX_ZERO_BYTES, Place};
use wavelift_object::{Relocation, RelocationKind, SymbolKind, Unlinked};

use super::{Assembler, Patch};
use crate::expression::{Expression, Value};
use crate::instruction::fits;
use crate::symbols::{Location, Meaning, Symbol};
use crate::{Error, Result, require};

/// A place that receives an address, or a distance to one.
struct Reference {
    location: Location,
    kind: RelocationKind,
    symbol: Symbol,
    addend: i64,
    line: u32,
}

impl<'a> Assembler<'a> {
    pub(super) fn into_code(mut self) -> std::result::Result<Vec<u8>, Error> {
        if let Some(&Reference { symbol, line, .. }) = self.apply_patches()?.first() {
            let name = &self.parser.symbols.all[symbol].name;
            return Err(Error {
                line,
                cause: format!("`{name}` is no register, and no number that this text defines"),
            });
        }
        let is_plain = self.sections[1..].iter().all(|section| section.area.is_none()) && self.metadata.is_none();
        let code = std::mem::take(&mut self.sections[0].image.bytes);
        is_plain.then_some(code).ok_or_else(|| Error { line: 1, cause: "other sections are not supported here".into() })
    }

    pub(super) fn into_object(mut self, is_whole: bool) -> std::result::Result<Unlinked<'a>, Error> {
        let references = self.apply_patches()?;
        self.check_references(&references, is_whole)?;
        let (images, starts) = self.join_sections(&references).map_err(|cause| Error { line: self.line(), cause })?;
        let place = |location: Location| {
            starts[location.section].map(|start: Place| Place { offset: start.offset + location.offset, ..start })
        };

        let (mut symbols, mut numbers) = (Vec::new(), SecondaryMap::<Symbol, usize>::new());
        let mut is_used = SecondaryMap::<Symbol, bool>::new();
        references.iter().for_each(|reference| is_used[reference.symbol] = true);
        for symbol in self.parser.symbols.all.keys() {
            let (location, data) = (self.address_of(symbol), &self.parser.symbols.all[symbol]);
            let place = location.and_then(place);
            if is_used[symbol] || (place.is_some() && !data.name.starts_with(".L")) {
                numbers[symbol] = symbols.len();
                let (name, visibility) = (data.name.clone(), data.visibility());
                symbols.push(Definition {
                    name,
                    kind: data.kind,
                    place,
                    size: data.size,
                    visibility,
                    is_weak: data.is_weak,
                });
            }
        }
        let relocations = references.iter().filter_map(|&Reference { location, kind, symbol, addend, .. }| {
            Some(Relocation { place: place(location)?, kind, symbol: numbers[symbol], addend })
        });
        let (relocations, metadata) = (relocations.collect(), self.metadata.map(|metadata| metadata.0));
        Ok(Unlinked {
            target: self.parser.target,
            version: self.version,
            images,
            symbols,
            relocations,
            metadata,
            debug: Vec::new(),
        })
    }

    /// Where a label, or another name for one, is.
    fn address_of(&mut self, symbol: Symbol) -> Option<Location> {
        let value = Expression::from(symbol).evaluate(&mut self.parser.symbols).ok()?;
        let location = self.parser.symbols.location(value.base?)?;
        Some(Location { offset: location.offset.checked_add_signed(value.number)?, ..location })
            .filter(|location| location.offset <= self.sections[location.section].image.size)
    }

    fn apply_patches(&mut self) -> std::result::Result<Vec<Reference>, Error> {
        let mut references = Vec::new();
        for (patch, location, line) in std::mem::take(&mut self.patches) {
            self.statement.1 = line;
            references.extend(self.apply(patch, location).map_err(|cause| Error { line: self.line(), cause })?);
        }
        Ok(references)
    }

    fn store(&mut self, location: Location, bytes: &[u8]) {
        self.sections[location.section].image.bytes[location.offset as usize..][..bytes.len()].copy_from_slice(bytes);
    }

    fn apply(&mut self, patch: Patch, location: Location) -> Result<Option<Reference>> {
        let symbols = &mut self.parser.symbols;
        match patch {
            Patch::Data(size, expression) => {
                let kind = if size == 8 { RelocationKind::Absolute64 } else { RelocationKind::Absolute32 };
                expression.evaluate(symbols).and_then(|value| self.store_value(value, location, size, kind))
            }
            Patch::Literal(expression) => {
                let value = expression.evaluate(symbols)?;
                self.store_value(value, location, 4, RelocationKind::Relative32)
            }
            Patch::Branch(expression) => {
                let value = expression.evaluate(symbols)?;
                let dwords = match value.base.and_then(|base| symbols.location(base)) {
                    Some(label) => {
                        let bytes = value.number.wrapping_add(label.offset as i64 - (location.offset as i64 + 4));
                        let is_code = label.section == location.section && value.relocation.is_none() && bytes % 4 == 0;
                        require(is_code, "a branch must lead to an instruction of its own section")
                            .map(|()| bytes / 4)?
                    }
                    None => value.as_number(symbols)?,
                };
                self.store(location, &i16::try_from(dwords).map_err(|_| "the branch is too far")?.to_le_bytes());
                Ok(None)
            }
            Patch::Size(symbol, expression) => {
                symbols.all[symbol].size = expression.number(symbols)? as u64;
                Ok(None)
            }
            Patch::Descriptor(entry, settings) => self.store_descriptor(entry, settings, location),
        }
    }

    /// `kind` is for an address with no suffix.
    fn store_value(
        &mut self,
        value: Value,
        location: Location,
        size: u32,
        kind: RelocationKind,
    ) -> Result<Option<Reference>> {
        let Some(symbol) = value.base else {
            require(fits(value.number, 8 * size), format_args!("the value does not fit in {size} bytes"))?;
            self.store(location, &value.number.to_le_bytes()[..size as usize]);
            return Ok(None);
        };
        let kind = value.relocation.unwrap_or(kind);
        let wanted = if matches!(kind, RelocationKind::Absolute64 | RelocationKind::Relative64) { 8 } else { 4 };
        require(size == wanted, format_args!("this address takes {wanted} bytes"))?;
        Ok(Some(Reference { location, kind, symbol, addend: value.number, line: self.line() }))
    }

    fn store_descriptor(
        &mut self,
        entry: Symbol,
        settings: Vec<(&str, Expression, u32)>,
        location: Location,
    ) -> Result<Option<Reference>> {
        let (mut builder, first_line) = (DescriptorBuilder::new(&self.parser.target), self.line());
        for (name, expression, line) in settings {
            self.statement.1 = line;
            builder.set(name, expression.number(&mut self.parser.symbols)?)?;
        }
        self.statement.1 = first_line;
        self.store(location, &builder.finish()?.bytes().collect::<Vec<_>>());
        if let Some(code) = self.address_of(entry) {
            let section = &mut self.sections[code.section];
            let is_entry = section.area == Some(Area::Code) && code.offset.is_multiple_of(ENTRY_ALIGN);
            require(is_entry, "a kernel must start in a section of code, after `.p2align 8`")?;
            section.image.align = section.image.align.max(ENTRY_ALIGN);
            self.parser.symbols.all[entry].kind = SymbolKind::Function;
        }
        let value = Expression::from(entry).evaluate(&mut self.parser.symbols)?;
        require(value.base.is_some(), "a kernel must be a label")?;
        let value = Value { number: value.number.wrapping_add(Descriptor::ENTRY_FIELD as i64), ..value };
        let field = Location { offset: location.offset + Descriptor::ENTRY_FIELD, ..location };
        self.store_value(value, field, 8, RelocationKind::Relative64)
    }

    fn check_references(&self, references: &[Reference], is_whole: bool) -> std::result::Result<(), Error> {
        let symbols = &self.parser.symbols;
        for &Reference { symbol, line, .. } in references {
            let data = &symbols.all[symbol];
            let fault = match data.meaning {
                Meaning::Label(label) if self.sections[label.section].area.is_none() => {
                    "is in no section that is loaded"
                }
                Meaning::Undefined if is_whole || data.name.starts_with(".L") => "is not defined",
                _ => continue,
            };
            return Err(Error { line, cause: format!("`{}` {fault}", data.name) });
        }
        let Some((_, descriptors, line)) = self.metadata.as_ref().filter(|_| is_whole) else { return Ok(()) };
        let missing = descriptors.iter().find(|name| !symbols.is_defined(name));
        missing.map_or(Ok(()), |name| Err(Error { line: *line, cause: format!("the descriptor `{name}` is missing") }))
    }

    /// The four images, and where each section starts in them.
    fn join_sections(&mut self, references: &[Reference]) -> Result<([Image; 4], Vec<Option<Place>>)> {
        // The loader writes the pointers, even those of a constant.
        for reference in references.iter().filter(|reference| reference.kind == RelocationKind::Absolute64) {
            let area = &mut self.sections[reference.location.section].area;
            *area = area.map(|area| if area == Area::ReadOnly { Area::Writable } else { area });
        }
        let (mut images, mut starts) = (<[Image; 4]>::default(), vec![None; self.sections.len()]);
        // `.text` goes last, since it ends in the padding that instruction prefetch runs into.
        for index in (1..self.sections.len()).chain([0]) {
            let section = &mut self.sections[index];
            let Some(area) = section.area else { continue };
            let image = &mut images[area as usize];
            let offset =
                image.reserve(section.image.align.max(if area == Area::Code { 4 } else { 1 }), section.image.size);
            require(image.size <= MAX_ZERO_BYTES, format_args!("a section is limited to {MAX_ZERO_BYTES} bytes"))?;
            if area != Area::Zeros {
                let gap = offset - image.bytes.len() as u64;
                self.fill_budget = self.fill_budget.checked_sub(gap).ok_or("the alignments are too large to store")?;
                image.bytes.resize(offset as usize, 0);
                image.bytes.append(&mut section.image.bytes);
            }
            starts[index] = Some(Place { area, offset });
        }
        Ok((images, starts))
    }
}
