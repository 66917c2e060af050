//! Turns `opcodes.txt` into the `Op` enum and its static tables.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::{env, fs, path::Path};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const SOURCES: usize = 5;

/// A line of the table: `head ; defs <- srcs ; tail`.
struct Line<'a> {
    head: Vec<&'a str>,
    defs: Vec<&'a str>,
    srcs: Vec<&'a str>,
    tail: Vec<&'a str>,
}

struct Opcode<'a> {
    meaning: Line<'a>,
    families: Vec<Line<'a>>,
}

impl Opcode<'_> {
    fn name(&self) -> &str {
        self.meaning.head[0]
    }
}

fn parse_line(line: &str) -> Option<Line<'_>> {
    let (head, rest) = line.split_once(';')?;
    let (defs, rest) = rest.split_once("<-")?;
    let (srcs, tail) = rest.split_once(';')?;
    let [head, defs, srcs, tail] = [head, defs, srcs, tail].map(|part| part.split_whitespace().collect());
    Some(Line { head, defs, srcs, tail })
}

fn parse(table: &str) -> Result<Vec<Opcode<'_>>> {
    let mut opcodes: Vec<Opcode> = Vec::new();
    for text in table.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
        let line = parse_line(text).ok_or_else(|| format!("malformed line: {text}"))?;
        match opcodes.last_mut() {
            Some(opcode) if text.starts_with(' ') => opcode.families.push(line),
            _ => opcodes.push(Opcode { meaning: line, families: Vec::new() }),
        }
    }
    Ok(opcodes)
}

fn capitalised(word: &str) -> String {
    word[..1].to_uppercase() + &word[1..]
}

/// A constant expression for the union of the named flags of type `flags`.
fn union(flags: &str, names: impl Iterator<Item = impl AsRef<str>>) -> String {
    let mut names = names.map(|name| format!("{flags}::{}", name.as_ref().to_uppercase()));
    let first = names.next().unwrap_or_else(|| format!("{flags}::empty()"));
    names.fold(first, |all, name| format!("{all}.union({name})"))
}

fn padded(words: &[&str], length: usize, expression: impl Fn(&str) -> String) -> String {
    (0..length).map(|index| expression(words.get(index).unwrap_or(&"-")) + ",").collect()
}

fn type_expression(word: &str) -> String {
    let (element, lanes) = word.split_once('x').unwrap_or((word, "1"));
    if word == "-" { "None".into() } else { format!("Some(Type::{}.times({lanes}))", element.to_uppercase()) }
}

fn accepts_name(word: &str) -> String {
    format!("ACCEPTS_{}", word.trim_matches('-').to_uppercase())
}

fn write_meanings(out: &mut String, opcodes: &[Opcode]) -> Result<()> {
    let list = |prefix: &str| opcodes.iter().map(|op| format!("{prefix}{},\n", op.name())).collect::<String>();
    writeln!(out, "op_enum! {{ {} }}", list(""))?;
    writeln!(out, "const COUNT: usize = {};", opcodes.len())?;
    writeln!(out, "static ALL: [Op; COUNT] = [{}];", list("Op::"))?;
    writeln!(out, "static INFO: [OpInfo; COUNT] = [")?;
    for opcode in opcodes {
        let (name, Line { head, defs, srcs, tail }) = (opcode.name(), &opcode.meaning);
        let value = |key: &str| tail.iter().find_map(|word| word.strip_prefix(key));
        let op = |name: Option<&str>| name.map_or("None".into(), |name| format!("Some(Op::{name})"));
        let writing_exec = name.strip_prefix("V_CMP_").map(|rest| format!("V_CMPX_{rest}"));
        writeln!(
            out,
            "OpInfo {{ name: {:?}, unit: Unit::{}, defs: [{}], srcs: [{}], traits: {}, tied: {:?}, swapped: {}, \
             writing_exec: {} }},",
            name.to_lowercase(),
            head[1],
            padded(defs, 2, type_expression),
            padded(srcs, SOURCES, type_expression),
            union("Traits", tail.iter().filter(|word| !word.contains('='))),
            value("tied=").map(str::parse::<u8>).transpose()?,
            op(value("swapped=").or(tail.contains(&"COMMUTATIVE").then_some(name))),
            op(writing_exec.as_deref()),
        )?;
    }
    Ok(writeln!(out, "];")?)
}

fn write_accepts(out: &mut String, opcodes: &[Opcode]) -> Result<()> {
    const LETTERS: [(char, &str); 8] = [
        ('v', "VGPR"),
        ('a', "AGPR"),
        ('s', "SGPR"),
        ('i', "INLINE"),
        ('l', "LITERAL"),
        ('o', "OFF"),
        ('h', "HALF"),
        ('n', "NEG_ABS"),
    ];
    let lines = opcodes.iter().flat_map(|opcode| &opcode.families);
    let words = lines.flat_map(|line| line.defs.iter().chain(&line.srcs));
    for word in words.chain([&"-"]).collect::<BTreeSet<_>>() {
        let names = LETTERS.iter().filter(|(letter, _)| word.contains(*letter)).map(|(_, name)| name);
        writeln!(out, "const {}: Accepts = {};", accepts_name(word), union("Accepts", names))?;
    }
    Ok(())
}

fn write_family(out: &mut String, family: &str, opcodes: &[Opcode], spellings: &BTreeMap<&str, String>) -> Result<()> {
    let is_member = |line: &&Line| line.head[0].split(',').any(|name| name == family);
    let mut by_number: BTreeMap<&str, Vec<String>> = BTreeMap::new();
    writeln!(out, "pub(crate) static {}: OpcodeTable = OpcodeTable {{ encodings: [", family.to_uppercase())?;
    for opcode in opcodes {
        let Some(Line { head, defs, srcs, tail }) = opcode.families.iter().find(is_member) else {
            writeln!(out, "None,")?;
            continue;
        };
        let (mut codes, mut dual) = (Vec::new(), [None; 2]);
        for word in &head[2..] {
            let (format, number) = word.split_once(':').ok_or("an encoding has no number")?;
            let number: usize = number.parse()?;
            let ops = by_number.entry(format).or_default();
            ops.resize(ops.len().max(number + 1), "None".into());
            // A scaled product has the number of the plain one, and is known by its prefix.
            if !opcode.meaning.tail.contains(&"SCALED") {
                ops[number] = format!("Some(Op::{})", opcode.name());
            }
            match format {
                "dualx" => dual[0] = Some(number),
                "dualy" => dual[1] = Some(number),
                _ => codes.push(format!("Code {{ format: Format::{}, number: {number} }}", capitalised(format))),
            }
        }
        writeln!(
            out,
            "Some(Encoding {{ spelling: {}, code: {}, long: {}, dual: {dual:?}, defs: [{}], srcs: [{}], \
             options: {} }}),",
            spellings[head[1]],
            codes[0],
            codes.get(1).map_or("None".into(), |code| format!("Some({code})")),
            padded(defs, 2, accepts_name),
            padded(srcs, SOURCES, accepts_name),
            union("Options", tail.iter()),
        )?;
    }
    writeln!(out, "], by_number: {{ let mut all: [&[Option<Op>]; Format::COUNT] = [&[]; Format::COUNT];")?;
    for (format, ops) in by_number {
        writeln!(out, "all[Format::{} as usize] = &[{}];", capitalised(format), ops.join(","))?;
    }
    Ok(writeln!(out, "all }} }};")?)
}

/// Every family's spelling of every opcode, in order. Returns the expression that stands for each mnemonic.
fn write_mnemonics<'a>(out: &mut String, opcodes: &'a [Opcode]) -> Result<BTreeMap<&'a str, String>> {
    let all: BTreeSet<_> =
        opcodes.iter().flat_map(|op| op.families.iter().map(|line| (line.head[1], op.name()))).collect();
    let (mut text, mut spellings, mut rows) = (String::new(), BTreeMap::new(), String::new());
    for (mnemonic, op) in all {
        let spelling = spellings.entry(mnemonic).or_insert_with(|| {
            text += mnemonic;
            format!("Spelling({}, {})", text.len() - mnemonic.len(), text.len())
        });
        writeln!(rows, "({spelling}, Op::{op}),")?;
    }
    writeln!(out, "static SPELLINGS: &str = {text:?};")?;
    writeln!(out, "pub(crate) static MNEMONICS: &[(Spelling, Op)] = &[{rows}];")?;
    Ok(spellings)
}

fn main() -> Result<()> {
    println!("cargo::rerun-if-changed=opcodes.txt");
    let table = fs::read_to_string("opcodes.txt")?;
    let opcodes = parse(&table)?;
    let (mut meanings, mut encodings) = (String::new(), String::new());
    write_meanings(&mut meanings, &opcodes)?;
    write_accepts(&mut encodings, &opcodes)?;
    let spellings = write_mnemonics(&mut encodings, &opcodes)?;
    let families: BTreeSet<_> =
        opcodes.iter().flat_map(|op| &op.families).flat_map(|line| line.head[0].split(',')).collect();
    for family in families {
        write_family(&mut encodings, family, &opcodes, &spellings)?;
    }
    let directory = env::var("OUT_DIR")?;
    fs::write(Path::new(&directory).join("meanings.rs"), meanings)?;
    Ok(fs::write(Path::new(&directory).join("encodings.rs"), encodings)?)
}
