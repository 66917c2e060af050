//! The container format of bitcode: nested blocks of records, packed by abbreviations that the file itself defines.
//!
//! A block states its length, so meeting one costs nothing: it becomes an [`Extent`], to be entered later or never.

use std::rc::Rc;

use wavelift_ir::{Error, low_mask};

use crate::build::Result;

/// LLVM's longest has about twenty. Literal fields take no input, so without a limit a small file could yield a lot.
const MAX_ABBREVIATION_FIELDS: u64 = 64;
const CHAR6: &[u8; 64] = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._";

#[cold]
pub fn damaged<T>(what: &str) -> Result<T> {
    Err(Error::new(0, format!("the bitcode is damaged: {what}")))
}

/// Reads bits, low first. Past the end it reads zeros, so that one check per record is enough.
pub struct Bits<'a> {
    bytes: &'a [u8],
    position: usize,
}

impl<'a> Bits<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Bits { bytes, position: 0 }
    }

    /// At most 32 bits.
    #[inline]
    fn fixed(&mut self, width: u32) -> u64 {
        let rest = self.bytes.get(self.position / 8..).unwrap_or_default();
        let word = match rest.first_chunk() {
            Some(&chunk) => u64::from_le_bytes(chunk),
            None => rest.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte)),
        };
        let bits = word >> (self.position % 8) & low_mask(width);
        self.position += width as usize;
        bits
    }

    /// A number in pieces of `width` bits, whose top bit says that another piece follows.
    #[inline]
    pub fn variable(&mut self, width: u32) -> u64 {
        let (more, mut number, mut shift) = (1 << (width - 1), 0, 0);
        loop {
            let piece = self.fixed(width);
            number |= (piece & (more - 1)) << shift;
            shift += width - 1;
            if piece & more == 0 || shift >= 64 {
                return number;
            }
        }
    }

    /// The number of items that follow, each of at least one bit.
    pub fn count(&self, count: u64) -> Result<u64> {
        if count > (8 * self.bytes.len()).saturating_sub(self.position) as u64 { cut_short() } else { Ok(count) }
    }

    fn align(&mut self) {
        self.position = self.position.next_multiple_of(32);
    }

    /// Whole bytes, between word boundaries.
    fn take(&mut self, count: u64) -> Result<&'a [u8]> {
        self.align();
        let Some(bytes) = self.bytes.get(self.position / 8..).and_then(|rest| rest.get(..count as usize)) else {
            return cut_short();
        };
        self.position += 8 * bytes.len();
        self.align();
        Ok(bytes)
    }
}

fn cut_short<T>() -> Result<T> {
    damaged("it is cut short")
}

#[derive(Clone, Copy)]
enum Scalar {
    Literal(u64),
    Fixed(u32),
    Variable(u32),
    Char6,
}

impl Scalar {
    #[inline]
    fn read(self, bits: &mut Bits) -> u64 {
        match self {
            Scalar::Literal(number) => number,
            Scalar::Fixed(width) => bits.fixed(width),
            Scalar::Variable(width) => bits.variable(width),
            Scalar::Char6 => CHAR6[bits.fixed(6) as usize].into(),
        }
    }
}

/// How a record is packed: its code and first fields, and then perhaps an array or bytes.
#[derive(Default)]
struct Abbreviation {
    scalars: Vec<Scalar>,
    array: Option<Scalar>,
    has_blob: bool,
}

impl Abbreviation {
    fn read(bits: &mut Bits) -> Result<Abbreviation> {
        let (mut abbreviation, mut is_array) = (Abbreviation::default(), false);
        let wrong = || damaged("an abbreviation is malformed");
        let count = bits.variable(5);
        if count > MAX_ABBREVIATION_FIELDS {
            return wrong();
        }
        for remaining in (0..count).rev() {
            let scalar = match if bits.fixed(1) == 1 { None } else { Some(bits.fixed(3)) } {
                None => Scalar::Literal(bits.variable(8)),
                Some(encoding @ (1 | 2)) => match (encoding, bits.variable(5)) {
                    (_, 0) => Scalar::Literal(0),
                    (1, width @ ..=32) => Scalar::Fixed(width as u32),
                    (_, width @ 2..=32) => Scalar::Variable(width as u32),
                    _ => return wrong(),
                },
                Some(4) => Scalar::Char6,
                Some(3) if remaining == 1 => {
                    is_array = true;
                    continue;
                }
                Some(5) if remaining == 0 && !is_array => {
                    abbreviation.has_blob = true;
                    continue;
                }
                _ => return wrong(),
            };
            match scalar {
                Scalar::Literal(_) if is_array => return wrong(),
                _ if is_array => abbreviation.array = Some(scalar),
                _ => abbreviation.scalars.push(scalar),
            }
        }
        if abbreviation.scalars.is_empty() { wrong() } else { Ok(abbreviation) }
    }
}

/// A block that has not been entered.
#[derive(Clone, Copy)]
pub struct Extent<'a> {
    pub id: u64,
    /// Of the number that starts each entry.
    width: u32,
    pub bytes: &'a [u8],
}

/// The abbreviations with which every block of a kind starts, by the kind's id.
#[derive(Default)]
pub struct BlockInfo([Vec<Rc<Abbreviation>>; 32]);

impl BlockInfo {
    pub fn read(extent: Extent) -> Result<BlockInfo> {
        let mut info = BlockInfo::default();
        let (mut block, mut kind) = (Block::enter(extent, &info), None);
        loop {
            let is_record = block.next_record()?;
            if let Some(list) = kind.and_then(|kind: u64| info.0.get_mut(kind as usize)) {
                list.extend(block.own.drain(..).map(Rc::new));
            }
            block.own.clear();
            match (is_record, block.code) {
                (false, _) if info.0.iter().all(|list| list.len() <= 256) => return Ok(info),
                (false, _) => return damaged("it has too many abbreviations"),
                (_, 1) => kind = block.fields.first().copied(),
                _ => {}
            }
        }
    }
}

pub enum Entry<'a> {
    /// The block now holds its code and fields.
    Record,
    Block(Extent<'a>),
    End,
}

/// A block that is being read, with its latest record.
pub struct Block<'a> {
    bits: Bits<'a>,
    width: u32,
    inherited: Vec<Rc<Abbreviation>>,
    own: Vec<Abbreviation>,
    pub code: u64,
    pub fields: Vec<u64>,
    pub blob: &'a [u8],
}

impl<'a> Block<'a> {
    pub fn enter(extent: Extent<'a>, info: &BlockInfo) -> Self {
        let inherited = info.0.get(extent.id as usize).cloned().unwrap_or_default();
        let (bits, width) = (Bits::new(extent.bytes), extent.width);
        Block { bits, width, inherited, own: Vec::new(), code: 0, fields: Vec::new(), blob: &[] }
    }

    /// The blocks at the top of a file, from after its magic number.
    pub fn top_level(bytes: &'a [u8]) -> Result<Vec<Extent<'a>>> {
        let mut file = Block::enter(Extent { id: u64::MAX, width: 2, bytes }, &BlockInfo::default());
        let mut blocks = Vec::new();
        while let Entry::Block(extent) = file.next_at_top()? {
            blocks.push(extent);
        }
        Ok(blocks)
    }

    /// Archivers pad a file with a few bytes, too few for a block.
    fn next_at_top(&mut self) -> Result<Entry<'a>> {
        if self.bits.position / 8 + 8 >= self.bits.bytes.len() { Ok(Entry::End) } else { self.next() }
    }

    pub fn next(&mut self) -> Result<Entry<'a>> {
        loop {
            let bits = &mut self.bits;
            let entry = match bits.fixed(self.width) {
                0 => Entry::End,
                1 => {
                    let (id, width) = (bits.variable(8), bits.variable(4));
                    if !(2..=32).contains(&width) {
                        return damaged("a block's header is malformed");
                    }
                    bits.align();
                    let words = bits.fixed(32);
                    Entry::Block(Extent { id, width: width as u32, bytes: bits.take(4 * words)? })
                }
                2 => {
                    self.own.push(Abbreviation::read(bits)?);
                    continue;
                }
                3 => {
                    self.code = bits.variable(6);
                    self.fields.clear();
                    self.array(Scalar::Variable(6))?;
                    Entry::Record
                }
                number => self.abbreviated(number as usize - 4).map(|()| Entry::Record)?,
            };
            return if self.bits.position > 8 * self.bits.bytes.len() { cut_short() } else { Ok(entry) };
        }
    }

    /// Passes over inner blocks. False at the end.
    pub fn next_record(&mut self) -> Result<bool> {
        loop {
            match self.next()? {
                Entry::Record => return Ok(true),
                Entry::End => return Ok(false),
                Entry::Block(_) => {}
            }
        }
    }

    fn array(&mut self, element: Scalar) -> Result<()> {
        let count = self.bits.variable(6);
        self.fields.extend((0..self.bits.count(count)?).map(|_| element.read(&mut self.bits)));
        Ok(())
    }

    fn abbreviated(&mut self, number: usize) -> Result<()> {
        let inherited = self.inherited.get(number).map(Rc::as_ref);
        let Some(abbreviation) = inherited.or_else(|| self.own.get(number - self.inherited.len())) else {
            return damaged("a record uses an abbreviation that is not defined");
        };
        self.code = abbreviation.scalars[0].read(&mut self.bits);
        self.fields.clear();
        self.fields.extend(abbreviation.scalars[1..].iter().map(|scalar| scalar.read(&mut self.bits)));
        if abbreviation.has_blob {
            let length = self.bits.variable(6);
            self.blob = self.bits.take(length)?;
        }
        abbreviation.array.map_or(Ok(()), |element| self.array(element))
    }
}

/// The fields of a record that are still to be read.
pub struct Fields<'r>(pub &'r [u64]);

impl<'r> Fields<'r> {
    #[inline]
    pub fn next(&mut self) -> Result<u64> {
        self.0.split_off_first().map_or_else(too_few_fields, |&field| Ok(field))
    }

    /// A field that is left out when it is zero, or by older versions.
    pub fn optional(&mut self) -> u64 {
        self.0.split_off_first().copied().unwrap_or(0)
    }

    pub fn take(&mut self, count: u64) -> Result<&'r [u64]> {
        self.0.split_off(..count as usize).map_or_else(too_few_fields, Ok)
    }

    pub fn array<const N: usize>(&mut self) -> Result<[u64; N]> {
        self.take(N as u64).map(|fields| std::array::from_fn(|at| fields[at]))
    }

    /// The bounds of a range of integers, unless they are wider than 64 bits.
    pub fn range(&mut self, bits: u64) -> Result<Option<(u64, u64)>> {
        if bits > 64 {
            let words = self.next()?;
            return self.take((words >> 32) + (words & low_mask(32))).map(|_| None);
        }
        let [start, end] = self.array()?.map(|bound| signed(bound) & low_mask(bits as u32));
        Ok(Some((start, end)))
    }
}

fn too_few_fields<T>() -> Result<T> {
    damaged("a record has too few fields")
}

/// From a magnitude with the sign in its lowest bit. Minus zero stands for the least number.
pub fn signed(field: u64) -> u64 {
    match field {
        1 => 1 << 63,
        _ if field & 1 == 1 => (field >> 1).wrapping_neg(),
        _ => field >> 1,
    }
}

/// From one field for each byte.
pub fn bytes(fields: &[u64]) -> Vec<u8> {
    fields.iter().map(|&field| field as u8).collect()
}

pub fn string(fields: &[u64]) -> String {
    String::from_utf8_lossy(&bytes(fields)).into_owned()
}
