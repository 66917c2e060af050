//! The state of selection, and where each IR value is kept.
//!
//! A value is a list of dwords. One that is narrower than a dword may start at any byte of it, and the other bits may
//! hold anything. So truncating, extracting and casting emit nothing, and the user picks the bytes that it needs.

use cranelift_entity::EntityRef;
use rustc_hash::FxHashMap;
use smallvec::smallvec;
use wavelift_ir::analysis::{Bits, KnownBits, Object, Objects};
use wavelift_ir::{AddressSpace, Block, Body, Error, Op, Type, Value};
use wavelift_mir::Arg;

use crate::calls::Stack;
use crate::control::Control;
use crate::emit::{Args, Emitter, Src};
use crate::entry::Entry;
use crate::shape::Shape;
use crate::{Kernel, Needs};

/// What is known about the bits of a dword that lie above a narrow value, or about a mask's bits for inactive lanes.
/// A mask with `Signs` has all its bits equal.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Rest {
    #[default]
    Unknown,
    Zeros,
    Signs,
}

/// A value of at most 32 bits within a dword.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Field {
    pub dword: Arg,
    pub byte: u8,
    pub rest: Rest,
}

impl From<Arg> for Field {
    fn from(dword: Arg) -> Field {
        Field { dword, byte: 0, rest: Rest::Unknown }
    }
}

#[derive(Clone, Copy, Default)]
struct Place {
    /// Where its dwords start in the pool, whose first entry is not used.
    start: u32,
    home: Block,
    byte: u8,
    rest: Rest,
}

pub struct Selector<'a> {
    pub kernel: Kernel<'a>,
    pub body: &'a Body,
    pub shape: &'a Shape,
    pub out: Emitter<'a>,
    pub control: Control,
    pub entry: Entry,
    pub stack: Stack,
    pub needs: Needs,
    /// The block being selected.
    pub block: Block,
    /// Bases with a large constant added, by base, constant and block.
    pub moved_bases: FxHashMap<(Arg, Arg, i64, Block), Src>,
    /// Truth values as dwords of ones or zeros, by what the dword is where they fail, and by block.
    pub spread_masks: FxHashMap<(Value, u32, Block), Arg>,
    /// The second result of each `div.scale`.
    pub second_results: FxHashMap<Value, Src>,
    /// The outputs of the last inline assembly.
    pub asm_outputs: Vec<Args>,
    /// The values whose instruction does an operand's work too, and which should therefore not be folded in turn.
    fused: Vec<bool>,
    known: KnownBits<'a>,
    objects: Objects,
    object_numbers: FxHashMap<Object, u16>,
    places: Vec<Place>,
    pool: Vec<Arg>,
}

impl<'a> Selector<'a> {
    pub fn new(kernel: Kernel<'a>, body: &'a Body, shape: &'a Shape) -> Self {
        let size = body.blocks.values().map(|block| block.insts.len()).sum();
        Selector {
            kernel,
            body,
            shape,
            out: Emitter::new(kernel.target, size),
            control: Control::new(body, shape, kernel.function.is_kernel),
            entry: Entry::default(),
            stack: Stack::default(),
            needs: Needs::default(),
            block: Body::ENTRY,
            moved_bases: FxHashMap::default(),
            spread_masks: FxHashMap::default(),
            second_results: FxHashMap::default(),
            asm_outputs: Vec::new(),
            fused: vec![false; body.value_count()],
            known: KnownBits::compute(kernel.module, kernel.function, body, &shape.loops.order),
            objects: Objects::compute(kernel.module, kernel.function, body, &shape.loops.order),
            object_numbers: FxHashMap::default(),
            places: vec![Place::default(); body.value_count()],
            pool: vec![Arg::Undef],
        }
    }

    /// The error for an operation that has no rule.
    pub fn unsupported(&self, value: Value) -> Error {
        let processor = self.out.target.name();
        let what = match self.body[value].op {
            Op::Intrinsic(intrinsic) => format!("`{}`", intrinsic.name()),
            Op::Call => "a call through a pointer that is not 64 bits wide".into(),
            Op::Alloca { .. } => "an `alloca` whose size is not constant".into(),
            op => format!("the operation {op:?} on this type"),
        };
        Error::new(self.body[value].line, format!("{what} is not supported on {processor}"))
    }

    pub fn is_divergent(&self, value: Value) -> bool {
        self.shape.uniformity.is_divergent(value)
    }

    pub fn known(&self, value: Value) -> Bits {
        self.known.of(self.body, value)
    }

    /// A number for the object that a pointer points into, such that different numbers never overlap; or 0.
    pub fn object_of(&mut self, pointer: Value) -> u16 {
        let object = match self.objects.of(pointer) {
            Object::Unknown => return 0,
            Object::Global(index) if self.kernel.module.globals[index as usize].space != AddressSpace::LDS => {
                Object::Argument
            }
            object => object,
        };
        let next = u16::try_from(self.object_numbers.len() + 1).unwrap_or(0);
        *self.object_numbers.entry(object).or_insert(next)
    }

    pub fn is_used(&self, value: Value) -> bool {
        self.shape.use_counts[value.index()] > 0
    }

    /// Whether folding the value into its user makes its own instruction unnecessary, and moves no work into a loop.
    pub fn is_foldable(&self, value: Value) -> bool {
        self.shape.use_counts[value.index()] == 1 && self.home(value) == self.block && !self.fused[value.index()]
    }

    /// Whether the walk has passed the instruction.
    pub fn is_selected(&self, value: Value) -> bool {
        self.places[value.index()].start != 0
    }

    pub fn mark_fused(&mut self, value: Value) {
        self.fused[value.index()] = true;
    }

    pub fn home(&self, value: Value) -> Block {
        self.places[value.index()].home
    }

    /// The two operands of `value`, if it is that operation.
    pub fn operands_of(&self, op: Op, value: Value) -> Option<(Value, Value)> {
        (self.body[value].op == op).then(|| (self.body.operand(value, 0), self.body.operand(value, 1)))
    }

    /// The operand and the constant of `value`, if it is that operation with a constant second operand.
    pub fn with_constant(&self, op: Op, value: Value) -> Option<(Value, u64)> {
        let (a, b) = self.operands_of(op, value)?;
        Some((a, self.body.as_constant(b)?))
    }

    /// The value behind casts that change no bit.
    pub fn strip_casts(&self, mut value: Value) -> Value {
        while self.body[value].op == Op::Bitcast {
            value = self.body.operand(value, 0);
        }
        value
    }

    pub fn define(&mut self, value: Value, dwords: &[Arg]) {
        self.places[value.index()] = Place { start: self.pool.len() as u32, home: self.block, ..Place::default() };
        self.pool.extend_from_slice(dwords);
    }

    pub fn define_field(&mut self, value: Value, field: Field) {
        self.define(value, &[field.dword]);
        let place = &mut self.places[value.index()];
        (place.byte, place.rest) = (field.byte, field.rest);
    }

    pub fn define_mask(&mut self, value: Value, mask: Src, rest: Rest) {
        self.define(value, mask.args());
        self.places[value.index()].rest = rest;
    }

    /// Gives `value` the bits of `same`.
    pub fn define_as(&mut self, value: Value, same: Value) {
        if self.body[same].op.is_constant() && !matches!(self.body[same].op, Op::Address(_)) {
            let dwords = self.stored(same);
            return self.define(value, &dwords);
        }
        self.places[value.index()] = self.places[same.index()];
    }

    pub fn rest(&self, value: Value) -> Rest {
        self.places[value.index()].rest
    }

    fn dword_count(&self, ty: Type) -> usize {
        if ty == Type::I1 { self.out.target.mask_dwords().into() } else { ty.dwords() as usize }
    }

    /// The dwords of a value that the walk has passed.
    #[inline]
    fn computed(&self, value: Value) -> Option<&[Arg]> {
        let start = self.places[value.index()].start as usize;
        (start != 0).then(|| &self.pool[start..][..self.dword_count(self.body.ty(value))])
    }

    /// The dwords in which the value is kept.
    pub fn stored(&self, value: Value) -> Args {
        let inst = &self.body[value];
        let count = self.dword_count(inst.ty);
        match inst.op {
            Op::Const(bits) if inst.ty == Type::I1 => self.out.constant_mask(bits != 0).args().into(),
            Op::Const(bits) => Args::from_slice(&Src::constant64(bits).args()[..count]),
            Op::Undef if inst.ty != Type::I1 => smallvec![Arg::Undef; count],
            Op::Undef | Op::Zero => smallvec![Arg::Const(0); count],
            Op::ConstParts => self.constant_parts(value, count),
            _ => Args::from_slice(&self.pool[self.places[value.index()].start as usize..][..count]),
        }
    }

    fn constant_parts(&self, value: Value, count: usize) -> Args {
        let parts = self.body.operands(value);
        let bits = self.body.ty(parts[0]).bits() as usize;
        if bits >= 32 {
            return parts.iter().flat_map(|&part| self.stored(part)).take(count).collect();
        }
        let dword = |parts: &[Value]| {
            let shifted =
                parts.iter().enumerate().map(|(at, &part)| self.body.as_constant(part).unwrap_or(0) << (at * bits));
            Arg::Const(shifted.sum::<u64>() as u32)
        };
        parts.chunks(32 / bits).map(dword).collect()
    }

    /// A value of at most 32 bits, wherever in its dword it is.
    pub fn field(&self, value: Value) -> Field {
        match self.body[value].op {
            Op::Const(bits) => Field { dword: Arg::Const(bits as u32), byte: 0, rest: Rest::Zeros },
            Op::Undef | Op::Zero | Op::ConstParts => self.stored(value)[0].into(),
            _ => {
                let Place { start, byte, rest, .. } = self.places[value.index()];
                Field { dword: self.pool[start as usize], byte, rest }
            }
        }
    }

    /// The value's dwords, with a narrow one moved to the low bits.
    pub fn dwords(&mut self, value: Value) -> Args {
        if self.places[value.index()].byte == 0 { self.stored(value) } else { smallvec![self.word(value)] }
    }

    /// A value of one or two dwords.
    pub fn src(&mut self, value: Value) -> Src {
        if self.places[value.index()].byte == 0 { self.mask(value) } else { self.word(value).into() }
    }

    pub fn mask(&self, value: Value) -> Src {
        self.computed(value).map_or_else(|| Src::of(&self.stored(value)), Src::of)
    }

    /// A value's first dword, with a narrow one in the low bits and anything above.
    pub fn word(&mut self, value: Value) -> Arg {
        match (self.field(value), self.body.as_signed(value)) {
            // Small negative numbers are inline constants only if their sign is extended.
            (_, Some(signed)) if self.body.ty(value).is_int() => Arg::Const(signed as u32),
            (Field { dword, byte: 0, .. }, _) => dword,
            (Field { dword, byte, .. }, _) => self.shift_right(dword, Arg::Const(8 * u32::from(byte))),
        }
    }

    /// Whether any of the value is in VGPRs.
    pub fn in_vgprs(&self, value: Value) -> bool {
        !self.body[value].op.is_constant() && self.computed(value).is_some_and(|dwords| self.out.any_vector(dwords))
    }
}
