//! A whole text: labels, directives and instructions, into sections.

mod directives;
mod metadata;
mod output;

use std::borrow::Cow;

use rustc_hash::FxHashMap;
use wavelift_isa::{Bundle, File, Setting, Target, encode, encode_dual};
use wavelift_object::{Area, Image, MAX_STORED_BYTES, MAX_ZERO_BYTES, Unlinked, Version};

use crate::cursor::Cursor;
use crate::expression::{Expression, Parser, Value};
use crate::instruction::Hole;
use crate::symbols::{Location, Meaning, Symbol, Symbols};
use crate::{Error, Result, require};

/// The symbols that count the registers named so far, for `.amdhsa_next_free_vgpr` and its kin.
const NEXT_FREE: [(File, &str); 2] = [(File::Vgpr, ".amdgcn.next_free_vgpr"), (File::Sgpr, ".amdgcn.next_free_sgpr")];
/// The most that alignments and fills can add to a fragment.
const MAX_FRAGMENT_FILL: u64 = 1 << 20;

/// Assembles a file for `target`, or else for the one that its `.amdgcn_target` names. `features` is a list such
/// as `+cumode,-xnack`. Every symbol must be defined if `is_whole`, as linking demands.
pub fn assemble<'a>(
    text: &'a str,
    target: Option<Target>,
    features: &str,
    is_whole: bool,
) -> std::result::Result<Unlinked<'a>, Error> {
    let text = text.strip_prefix('\u{feff}').unwrap_or(text);
    let mut assembler = Assembler::new(text, choose_target(text, target, features)?, MAX_STORED_BYTES);
    assembler.read()?;
    assembler.into_object(is_whole)
}

/// The code of a piece of text that stands alone, as inline assembly does.
pub fn assemble_fragment(text: &str, target: &Target) -> std::result::Result<Vec<u8>, Error> {
    let mut assembler = Assembler::new(text, *target, MAX_FRAGMENT_FILL);
    assembler.read()?;
    assembler.into_code()
}

fn choose_target(text: &str, given: Option<Target>, features: &str) -> std::result::Result<Target, Error> {
    let directive = |name| {
        (1..).zip(text.lines()).find_map(|(line, text)| {
            let mut cursor = Cursor::new(text);
            (cursor.word() == name).then_some((line, cursor))
        })
    };
    let mut target = match directive(".amdgcn_target") {
        Some((line, mut cursor)) => named_target(&mut cursor, given).map_err(|cause| Error { line, cause })?,
        None => {
            given.ok_or(Error { line: 1, cause: "no processor is given, and there is no `.amdgcn_target`".into() })?
        }
    };
    // The wave size decides how lane masks are written, long before the descriptor states it.
    let is_wave64 = directive(".amdhsa_wavefront_size32").is_some_and(|(_, cursor)| cursor.peek_word() == "0");
    for list in [if is_wave64 { "+wavefrontsize64" } else { "" }, features] {
        target.set_features(list).map_err(|error| Error { line: 1, cause: error.to_string() })?;
    }
    Ok(target)
}

/// Reads the string of `.amdgcn_target`, which must agree with the target that is `given`.
fn named_target(cursor: &mut Cursor, given: Option<Target>) -> Result<Target> {
    let id = cursor.name()?;
    let [_, _, "amdhsa", _, processor] = id.splitn(5, '-').collect::<Vec<_>>()[..] else {
        return Err(format!("`{id}` is not of the form `amdgcn-amd-amdhsa--PROCESSOR`"));
    };
    let named = Target::parse(processor).map_err(|error| error.to_string())?;
    let mut target = given.unwrap_or(named);
    let mut agrees = target.name() == named.name();
    for (setting, named) in [(&mut target.xnack, named.xnack), (&mut target.sramecc, named.sramecc)] {
        *setting = if *setting == Setting::Any { named } else { *setting };
        agrees &= named == *setting || named == Setting::Any;
    }
    require(agrees, format_args!("the text is for {named}, not {}", given.unwrap_or(named))).map(|()| target)
}

struct Section {
    /// None if it is not loaded, as debug information is not. Its contents are then skipped.
    area: Option<Area>,
    image: Image,
}

/// What is left to do when all symbols are known.
enum Patch<'a> {
    /// So many bytes of data.
    Data(u32, Expression),
    Literal(Expression),
    Branch(Expression),
    Size(Symbol, Expression),
    /// The directives of a kernel, each with its line.
    Descriptor(Symbol, Vec<(&'a str, Expression, u32)>),
}

struct Assembler<'a> {
    parser: Parser<'a>,
    /// The text from the start of the current statement, and its line.
    statement: (&'a str, u32),
    /// The first is `.text`.
    sections: Vec<Section>,
    sections_by_name: FxHashMap<Cow<'a, str>, usize>,
    /// What `.popsection` and `.previous` return to.
    pushed: Vec<usize>,
    previous: usize,
    patches: Vec<(Patch<'a>, Location, u32)>,
    next_free: [Symbol; 2],
    /// How many more bytes alignments and fills may store.
    fill_budget: u64,
    version: Version,
    /// The note, the descriptors that it names, and its line.
    metadata: Option<(Vec<u8>, Vec<String>, u32)>,
}

impl<'a> Assembler<'a> {
    fn new(text: &'a str, target: Target, fill_budget: u64) -> Assembler<'a> {
        let mut symbols = Symbols::default();
        let next_free = NEXT_FREE.map(|(_, name)| symbols.named(name));
        next_free.iter().for_each(|&symbol| symbols.all[symbol].meaning = Meaning::Known(0.into()));
        let image = Image { bytes: Vec::with_capacity(text.len() / 4), size: 0, align: 4 };
        Assembler {
            parser: Parser { cursor: Cursor::new(text), symbols, target },
            statement: (text, 1),
            sections: vec![Section { area: Some(Area::Code), image }],
            sections_by_name: [(".text".into(), 0)].into_iter().collect(),
            pushed: Vec::new(),
            previous: 0,
            patches: Vec::new(),
            next_free,
            fill_budget,
            version: Version::default(),
            metadata: None,
        }
    }

    fn read(&mut self) -> std::result::Result<(), Error> {
        while self.start_statement() {
            let outcome = self.statement().and_then(|()| self.end_statement());
            outcome.map_err(|cause| Error { line: self.line(), cause })?;
        }
        self.parser.symbols.is_complete = true;
        Ok(())
    }

    fn line(&self) -> u32 {
        self.statement.1
    }

    /// Skips empty lines. Returns whether any text is left.
    fn start_statement(&mut self) -> bool {
        let cursor = &mut self.parser.cursor;
        while cursor.eat("\n") || cursor.sees("#") {
            if cursor.sees("#") {
                cursor.skip_statement();
            }
        }
        let ((earlier, line), rest) = (self.statement, cursor.rest());
        let breaks = memchr::memchr_iter(b'\n', &earlier.as_bytes()[..earlier.len() - rest.len()]).count();
        self.statement = (rest, line.saturating_add(breaks as u32));
        !rest.is_empty()
    }

    fn end_statement(&self) -> Result<()> {
        if self.parser.cursor.is_at_end() { Ok(()) } else { Err(self.parser.cursor.expected("the end of the line")) }
    }

    fn statement(&mut self) -> Result<()> {
        while !self.parser.cursor.is_at_end() {
            let Parser { cursor, symbols, .. } = &mut self.parser;
            let name = cursor.name().map_err(|_| cursor.expected("a label, a directive or an instruction"))?;
            match name {
                Cow::Borrowed(digits) if digits.bytes().all(|it| it.is_ascii_digit()) && cursor.eat(":") => {
                    symbols.define_numbered(digits)?
                }
                _ if cursor.eat(":") => {
                    let symbol = symbols.named(name);
                    symbols.define_label(symbol)?
                }
                _ if cursor.eat("=") => return self.assignment(name),
                _ if name.starts_with('.') => return self.directive(&name),
                _ => return self.instruction(&name),
            }
        }
        Ok(())
    }

    fn assignment(&mut self, name: Cow<'a, str>) -> Result<()> {
        require(name != ".", "`.` cannot be assigned to")?;
        let (symbol, expression) = (self.parser.symbols.named(name), self.parser.expression()?);
        self.parser.symbols.assign(symbol, expression)
    }

    fn instruction(&mut self, mnemonic: &str) -> Result<()> {
        let (bundle, hole) = self.parser.instruction(mnemonic)?;
        let Parser { symbols, target, .. } = &mut self.parser;
        let (start, section) = (symbols.here, &mut self.sections[symbols.here.section]);
        require(section.area.is_some_and(|area| area != Area::Zeros), "this section cannot hold instructions")?;
        require(start.offset % 4 == 0, "the instruction is not aligned to 4 bytes")?;
        match &bundle {
            Bundle::One(inst) => encode(target, inst, &mut section.image.bytes),
            Bundle::Dual(pair) => encode_dual(target, pair, &mut section.image.bytes),
        }
        .map_err(|fault| fault.to_string())?;
        section.image.size = section.image.bytes.len() as u64;
        symbols.here.offset = section.image.size;

        for reg in bundle.insts().iter().flat_map(|inst| inst.def_regs().chain(inst.src_regs())) {
            if let Some(index) = NEXT_FREE.iter().position(|row| row.0 == reg.file)
                && u32::from(reg.index) < target.addressable(reg.file)
                && let Meaning::Known(Value { number, .. }) = &mut symbols.all[self.next_free[index]].meaning
            {
                *number = (reg.range().end as i64).max(*number);
            }
        }
        let literal = Location { offset: symbols.here.offset - 4, ..start };
        match hole {
            Some(Hole::Literal(expression)) => self.patch(Patch::Literal(expression), literal),
            Some(Hole::Branch(expression)) => self.patch(Patch::Branch(expression), start),
            None => {}
        }
        Ok(())
    }

    fn here(&self) -> Location {
        self.parser.symbols.here
    }

    fn patch(&mut self, patch: Patch<'a>, location: Location) {
        self.patches.push((patch, location, self.line()));
    }

    /// Appends `count` copies of `pattern` to the current section.
    fn append(&mut self, pattern: &[u8], count: u64) -> Result<()> {
        let here = &mut self.parser.symbols.here;
        let Section { area, image } = &mut self.sections[here.section];
        let length = count.saturating_mul(pattern.len() as u64);
        if *area == Some(Area::Zeros) {
            require(pattern.iter().all(|&byte| byte == 0), "this section holds only zeros")?;
            require(
                length <= MAX_ZERO_BYTES - image.size,
                format_args!("a section is limited to {MAX_ZERO_BYTES} bytes"),
            )?;
        } else if count == 1 {
            image.bytes.extend_from_slice(pattern);
        } else {
            self.fill_budget = self.fill_budget.checked_sub(length).ok_or("the fills are too large to store")?;
            image.bytes.extend(pattern.repeat(count as usize));
        }
        image.size += length;
        here.offset = image.size;
        Ok(())
    }
}
