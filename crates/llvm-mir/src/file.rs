//! A MIR file: YAML documents, of which the first may hold IR and each other is a function with a `body:`.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::Error;
use crate::instruction::{Instruction, block_number};
use crate::register::{Register, live_in};

/// The keys of a function whose values are registers that always hold something.
const RESERVING_KEYS: [&str; 6] = [
    "scratchRSrcReg",
    "frameOffsetReg",
    "stackPtrOffsetReg",
    "sgprForEXECCopy",
    "vgprForAGPRCopy",
    "longBranchReservedReg",
];

pub struct File<'a> {
    pub lines: Vec<&'a str>,
    pub functions: Vec<Function<'a>>,
    /// By function name.
    pub attributes: FxHashMap<&'a str, Attributes<'a>>,
}

/// What the IR says of a function.
#[derive(Clone, Copy, Default)]
pub struct Attributes<'a> {
    pub processor: Option<&'a str>,
    pub features: &'a str,
    pub is_unoptimised: bool,
}

#[derive(Default)]
pub struct Function<'a> {
    pub name: &'a str,
    pub line: u32,
    pub tracks_liveness: bool,
    pub is_entry: bool,
    /// The registers that it must save are known.
    pub has_saved_registers: bool,
    pub reserved: Vec<Register>,
    pub blocks: Vec<Block<'a>>,
    pub last_body_line: u32,
}

#[derive(Default)]
pub struct Block<'a> {
    pub number: u32,
    pub line: u32,
    /// Dword by dword, and as the text lists them.
    pub live_ins: Vec<Register>,
    pub listed_live_ins: Vec<Register>,
    pub live_in_texts: Vec<&'a str>,
    /// By number and with their weights, if the text lists them.
    listed_successors: Option<Vec<(u32, u32)>>,
    /// The successors' positions and weights, in the order of the text.
    pub edges: Vec<(usize, u32)>,
    /// The text lists no successors, though the instructions imply some.
    pub denies_successors: bool,
    /// By position in the function.
    pub successors: Vec<usize>,
    /// Without debug instructions, and with a bundle's header in place of its contents.
    pub insts: Vec<Instruction<'a>>,
    /// The lines of the debug instructions and of the bundles' contents.
    pub passed_over: Vec<u32>,
}

impl<'a> File<'a> {
    pub fn parse(text: &'a str) -> Result<File<'a>, Error> {
        let lines: Vec<_> = text.strip_prefix('\u{feff}').unwrap_or(text).lines().collect();
        let (mut functions, mut attributes) = (Vec::new(), FxHashMap::default());
        let numbered: Vec<_> = (1..).zip(lines.iter().copied()).filter(|(_, line)| !line.starts_with('#')).collect();
        for document in numbered.chunk_by(|last, next| !last.1.starts_with("...") && !next.1.starts_with("---")) {
            if document[0].1.strip_prefix("---").is_some_and(|rest| rest.trim_start().starts_with('|')) {
                attributes = read_attributes(document);
            } else {
                functions.extend(Function::parse(document)?);
            }
        }
        if functions.is_empty() {
            return Err(Error::new(1, "there is no machine function, which starts with `---` and `name:`"));
        }
        Ok(File { lines, functions, attributes })
    }
}

fn read_attributes<'a>(ir: &[(u32, &'a str)]) -> FxHashMap<&'a str, Attributes<'a>> {
    let lines = || ir.iter().map(|line| line.1.trim_start());
    let groups: FxHashMap<_, _> =
        lines().filter_map(|line| line.strip_prefix("attributes ")?.split_once(' ')).collect();
    let definition = |line: &'a str| {
        let (name, rest) = line.strip_prefix("define ")?.split_once('@')?.1.split_once('(')?;
        let group = rest.split(' ').find_map(|word| groups.get(word).copied()).unwrap_or(rest);
        let value = |key| group.split_once(key)?.1.split('"').next();
        let (processor, features) = (value("\"target-cpu\"=\""), value("\"target-features\"=\"").unwrap_or_default());
        Some((name.trim_matches('"'), Attributes { processor, features, is_unoptimised: group.contains(" optnone ") }))
    };
    lines().filter_map(definition).collect()
}

/// The number and the weight in `%bb.2(0x40000000)`. The weight is 0 if there is none.
fn successor(entry: &str) -> Result<(u32, u32), String> {
    let weight = match entry.strip_suffix(')').and_then(|rest| rest.rsplit_once('(')) {
        Some((_, text)) => {
            text.strip_prefix("0x").map_or_else(|| text.parse(), |hex| u32::from_str_radix(hex, 16)).ok()
        }
        None => Some(0),
    };
    entry.strip_prefix('%').and_then(block_number).zip(weight).ok_or(format!("`{entry}` is no block"))
}

impl<'a> Function<'a> {
    /// None if the document is empty.
    fn parse(document: &[(u32, &'a str)]) -> Result<Option<Function<'a>>, Error> {
        let (mut function, mut is_in_body, mut is_in_bundle) = (Function::default(), false, false);
        let is_content = |line: &str| !line.trim().is_empty() && !line.starts_with("---") && !line.starts_with("...");
        let mut lines = document.iter().filter(|(_, line)| is_content(line)).peekable();
        let Some(&&(first, _)) = lines.peek() else { return Ok(None) };
        for &(number, line) in lines {
            is_in_body &= line.starts_with([' ', '\t']);
            if is_in_body {
                function.last_body_line = number;
            }
            let outcome = match line.trim() {
                text if !is_in_body => function.property(line, text),
                text if text.starts_with(';') => Ok(()),
                text if is_in_bundle => {
                    is_in_bundle = !text.starts_with('}');
                    function.blocks.iter_mut().rev().take(1).for_each(|block| block.passed_over.push(number));
                    Ok(())
                }
                _ => function.body_line(line, number).map(|opens_bundle| is_in_bundle = opens_bundle),
            };
            outcome.map_err(|cause| Error::new(number, cause))?;
            is_in_body |= line.starts_with("body:");
        }
        function.line = first;
        match () {
            _ if function.name.is_empty() => Err(Error::new(first, "the machine function has no `name:`")),
            _ if is_in_bundle => Err(Error::new(first, "a bundle of the function is not closed")),
            _ => function.link_blocks().map(|()| Some(function)),
        }
    }

    fn property(&mut self, line: &'a str, text: &'a str) -> Result<(), String> {
        let (key, value) = text.split_once(':').or_else(|| text.split_once(' ')).unwrap_or((text, ""));
        let value = value.split(" #").next().unwrap_or_default().trim().trim_matches(['\'', '"']);
        match key {
            "name" if line.starts_with(key) => self.name = value,
            "body" if !value.starts_with('|') && !value.is_empty() => return Err("expected `|` after `body:`".into()),
            "tracksRegLiveness" => self.tracks_liveness = value == "true",
            "isEntryFunction" => self.is_entry = value == "true",
            "isCalleeSavedInfoValid" => self.has_saved_registers = value == "true",
            // The list is of the registers for whole-wave values.
            _ if (key == "-" || RESERVING_KEYS.contains(&key)) && value.starts_with('$') => {
                self.reserved.extend(live_in(value)?.1)
            }
            _ => {}
        }
        Ok(())
    }

    /// Returns whether the line opens a bundle.
    fn body_line(&mut self, line: &'a str, number: u32) -> Result<bool, String> {
        let text = line.split(';').next().unwrap_or_default().trim();
        if let Some(label) = block_number(text) {
            self.blocks.push(Block { number: label, line: number, ..Block::default() });
            return if text.ends_with(':') { Ok(false) } else { Err("expected `:` after the block's name".into()) };
        }
        let block = self.blocks.last_mut().ok_or("expected a block, such as `bb.0:`")?;
        let entries = |list: &'a str| list.split(',').map(str::trim).filter(|entry| !entry.is_empty());
        if let Some(list) = text.strip_prefix("liveins:") {
            for entry in entries(list) {
                let (whole, dwords) = live_in(entry)?;
                block.live_in_texts.push(entry);
                block.listed_live_ins.push(whole);
                block.live_ins.extend(dwords);
            }
        } else if let Some(list) = text.strip_prefix("successors:") {
            let successors = entries(list).map(successor).collect::<Result<Vec<_>, _>>()?;
            block.listed_successors.get_or_insert_default().extend(successors);
        } else {
            let inst = Instruction::parse(line, number)?;
            let opens_bundle = inst.suffix.ends_with('{');
            if inst.is_debug() {
                block.passed_over.push(number);
            } else {
                block.insts.push(inst);
            }
            return Ok(opens_bundle);
        }
        Ok(false)
    }

    /// Where no successors are listed they are the blocks that instructions name, and the next unless control stops.
    fn link_blocks(&mut self) -> Result<(), Error> {
        let (mut positions, count) = (FxHashMap::default(), self.blocks.len());
        for (position, block) in self.blocks.iter().enumerate() {
            if positions.insert(block.number, position).is_some() {
                return Err(Error::new(block.line, format!("`bb.{}` is defined twice", block.number)));
            }
        }
        let find = |line, number| {
            positions.get(&number).copied().ok_or_else(|| Error::new(line, format!("there is no `bb.{number}`")))
        };
        for (position, block) in self.blocks.iter_mut().enumerate() {
            let named = block
                .insts
                .iter()
                .flat_map(|inst| inst.operands.iter().filter_map(|it| Some(find(inst.line, it.block()?))));
            let mut implied = named.collect::<Result<Vec<_>, _>>()?;
            let goes_on = position + 1 < count && block.insts.last().is_none_or(Instruction::falls_through);
            implied.extend(goes_on.then_some(position + 1));
            block.denies_successors = !implied.is_empty() && block.listed_successors == Some(Vec::new());
            let mut seen = FxHashSet::default();
            block.edges = match &block.listed_successors {
                Some(listed) => listed
                    .iter()
                    .map(|&(to, weight)| Ok((find(block.line, to)?, weight)))
                    .collect::<Result<_, Error>>()?,
                None => implied.into_iter().filter(|&to| seen.insert(to)).map(|to| (to, 0)).collect(),
            };
            block.successors = block.edges.iter().map(|edge| edge.0).collect();
            block.successors.sort_unstable();
            block.successors.dedup();
        }
        Ok(())
    }
}
