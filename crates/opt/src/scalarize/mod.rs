//! Takes vectors apart, since a GPU's vector unit works across lanes and not along a vector.
//!
//! Needs a body with no aggregates, no reductions and no unreachable blocks. Afterwards a vector is only:
//!
//! - a pair of 16-bit elements, or of floats, under an operation that the target does on pairs;
//! - a dword of narrow elements in a phi or a select;
//! - an operand or the result of a memory access, a call or one of the target's own intrinsics;
//!
//! and is made by `BuildVector` and read by `ExtractElement` with a constant index, which cost nothing for whole dwords.
//! A vector of bytes crosses a phi one element to a register, unless an earlier pass has cast it to dwords.

mod parts;

use cranelift_entity::EntityRef;
use parts::{Packer, Part, Parts, Values, part_count, part_type, per_part};
use smallvec::SmallVec;
use wavelift_ir::{Body, Builder, Error, Inst, IntTest, Intrinsic, Op, Type, Value};
use wavelift_isa::{Feature, Target};

const UNSPLIT: u32 = u32::MAX;

pub fn scalarize(body: &mut Body, target: &Target) -> Result<(), Error> {
    if !(0..body.value_count()).any(|index| body.ty(Value::new(index)).is_vector()) {
        return Ok(());
    }
    let order = body.reverse_post_order();
    let mut pass = Scalarizer {
        starts: vec![UNSPLIT; body.value_count()],
        pool: Vec::with_capacity(body.value_count()),
        phis: Vec::new(),
        has_packed_f32: target.has(Feature::PACKED_F32),
        packer: Packer(Builder::new(body, Body::ENTRY)),
    };
    for block in order {
        let (phis, insts) = pass.packer.0.reopen(block);
        phis.into_iter().for_each(|phi| pass.open_phi(phi));
        insts.into_iter().try_for_each(|value| pass.instruction(value))?;
    }
    pass.close_phis();
    body.resolve_aliases();
    body.remove_dead_code();
    Ok(())
}

/// A vector phi and the phis that stand for it, which get their operands once all blocks are done.
struct SplitPhi {
    block: wavelift_ir::Block,
    whole: Value,
    pieces: Values,
}

struct Scalarizer<'a> {
    packer: Packer<'a>,
    /// By value: where its parts start in `pool`.
    starts: Vec<u32>,
    pool: Vec<Part>,
    phis: Vec<SplitPhi>,
    has_packed_f32: bool,
}

/// Whether a phi of this type carries each element on its own, although they share a part.
fn crosses_unpacked(ty: Type) -> bool {
    per_part(ty) == 4
}

impl Scalarizer<'_> {
    fn body(&mut self) -> &mut Body {
        self.packer.0.body
    }

    fn ty(&self, value: Value) -> Type {
        self.packer.0.body.ty(value)
    }

    fn define(&mut self, value: Value, parts: &[Part]) {
        if self.ty(value).is_vector() {
            self.starts[value.index()] = self.pool.len() as u32;
            self.pool.extend_from_slice(parts);
        } else {
            let scalar = self.packer.typed(parts[0], self.ty(value));
            self.body().replace(value, scalar);
        }
    }

    fn parts(&mut self, value: Value) -> Parts {
        let inst = self.body()[value];
        if !inst.ty.is_vector() {
            return Parts::from_elem(self.packer.part(value), 1);
        }
        if self.starts[value.index()] == UNSPLIT {
            let element = inst.ty.element();
            let elements = match inst.op {
                Op::ConstParts => Values::from_slice(self.body().operands(value)),
                Op::Undef => Values::from_elem(self.body().undef(element), inst.ty.lanes() as usize),
                Op::Zero => {
                    let zero = self.body().intern(if element.bits() > 64 { Op::Zero } else { Op::Const(0) }, element);
                    Values::from_elem(zero, inst.ty.lanes() as usize)
                }
                _ => return self.packer.split(value),
            };
            let parts = self.packer.gather(&elements, inst.ty);
            self.define(value, &parts);
        }
        Parts::from_slice(&self.pool[self.starts[value.index()] as usize..][..part_count(inst.ty)])
    }

    fn open_phi(&mut self, whole: Value) {
        let (block, inst) = (self.packer.0.block, self.body()[whole]);
        if !inst.ty.is_vector() {
            return self.body()[block].phis.push(whole);
        }
        self.packer.0.line = inst.line;
        let (ty, count) = match crosses_unpacked(inst.ty) {
            true => (inst.ty.element(), inst.ty.lanes() as usize),
            false => (part_type(inst.ty), part_count(inst.ty)),
        };
        let pieces: Values = (0..count).map(|_| self.body().create(inst.with(Op::Phi, ty), &[])).collect();
        self.body()[block].phis.extend_from_slice(&pieces);
        let parts = match crosses_unpacked(inst.ty) {
            true => self.packer.gather(&pieces, inst.ty),
            false => pieces.iter().map(|&piece| self.packer.part(piece)).collect(),
        };
        self.define(whole, &parts);
        self.phis.push(SplitPhi { block, whole, pieces });
    }

    fn close_phis(&mut self) {
        for SplitPhi { block, whole, pieces } in std::mem::take(&mut self.phis) {
            let (ty, edges) = (self.ty(whole), self.body()[block].preds.len());
            let mut operands = vec![whole; pieces.len() * edges];
            for edge in 0..edges {
                let (pred, incoming) = (self.body()[block].preds[edge], self.body().operand(whole, edge));
                let terminator = self.body()[pred].insts.pop().expect("a block ends in a terminator");
                self.packer.0.block = pred;
                let parts = self.parts(incoming);
                for piece in 0..pieces.len() {
                    operands[piece * edges + edge] = match crosses_unpacked(ty) {
                        true => self.packer.element(&parts, ty, piece as u32),
                        false => self.packer.typed(parts[piece], part_type(ty)),
                    };
                }
                self.packer.0.keep(terminator);
            }
            for (&piece, operands) in pieces.iter().zip(operands.chunks(edges)) {
                self.body().set_operands(piece, operands);
            }
        }
    }

    fn instruction(&mut self, value: Value) -> Result<(), Error> {
        let inst = self.body()[value];
        let body = &*self.packer.0.body;
        if !inst.ty.is_vector() && !body.operands(value).iter().any(|&operand| body.ty(operand).is_vector()) {
            self.packer.0.keep(value);
            return Ok(());
        }
        let operands = Values::from_slice(body.operands(value));
        self.packer.0.line = inst.line;
        let parts = match inst.op {
            Op::ExtractElement => {
                let element = self.extract(operands[0], operands[1]);
                self.body().replace(value, element);
                return Ok(());
            }
            Op::InsertElement => self.insert(operands[0], operands[1], operands[2]),
            Op::Shuffle => self.shuffle(&operands, inst.ty),
            Op::BuildVector => {
                let elements: Values = operands.iter().map(|&each| self.body().resolve(each)).collect();
                self.packer.gather(&elements, inst.ty)
            }
            Op::Bitcast => {
                let (from, parts) = (self.ty(operands[0]), self.parts(operands[0]));
                refuse_if_too_wide(inst, from)?;
                refuse_if_too_wide(inst, inst.ty)?;
                self.packer.reinterpret(&parts, from, inst.ty)
            }
            Op::Load(_) if !is_whole_dwords(inst.ty) => self.odd_load(inst, operands[0])?,
            Op::Store(_) if !is_whole_dwords(self.ty(operands[1])) => return self.odd_store(inst, &operands),
            Op::Intrinsic(intrinsic) if intrinsic.is_elementwise() => self.elementwise(inst, &operands),
            Op::Load(_) | Op::Store(_) | Op::AtomicRmw(..) | Op::Intrinsic(_) | Op::Call | Op::Asm(_) | Op::Return => {
                self.keep_whole(value, operands);
                return Ok(());
            }
            _ => self.elementwise(inst, &operands),
        };
        self.define(value, &parts);
        Ok(())
    }

    fn keep_whole(&mut self, value: Value, mut operands: Values) {
        for operand in &mut operands {
            if self.ty(*operand).is_vector() {
                let parts = self.parts(*operand);
                *operand = self.packer.join(&parts, self.ty(*operand));
            }
        }
        self.body().set_operands(value, &operands);
        self.packer.0.keep(value);
        if self.ty(value).is_vector() {
            let parts = self.packer.split(value);
            self.define(value, &parts);
        }
    }

    fn odd_load(&mut self, inst: Inst, pointer: Value) -> Result<Parts, Error> {
        refuse_if_too_wide(inst, inst.ty)?;
        let integer = self.packer.0.push(inst.with(inst.op, Type::int(inst.ty.bits())), &[pointer]);
        self.body()[integer].note = 0;
        Ok(self.packer.of_integer(integer, inst.ty))
    }

    fn odd_store(&mut self, inst: Inst, operands: &[Value]) -> Result<(), Error> {
        let (ty, parts) = (self.ty(operands[1]), self.parts(operands[1]));
        refuse_if_too_wide(inst, ty)?;
        let integer = self.packer.as_integer(&parts, ty);
        self.packer.0.push(inst, &[operands[0], integer]);
        Ok(())
    }

    /// Whether a variable index is `lane`, for each lane that it can name.
    fn index_tests(&mut self, index: Value, lanes: u32) -> Values {
        let index = self.body().resolve(index);
        let index = self.packer.0.cast(if self.ty(index).bits() < 32 { Op::ZExt } else { Op::Trunc }, index, Type::I32);
        let test = |lane| {
            let lane = self.body().constant(Type::I32, lane);
            self.packer.0.icmp(IntTest::Eq, index, lane)
        };
        (0..lanes.into()).map(test).collect()
    }

    fn extract(&mut self, vector: Value, index: Value) -> Value {
        let (ty, parts) = (self.ty(vector), self.parts(vector));
        match self.body().as_constant(index) {
            Some(lane) if lane < ty.lanes().into() => self.packer.element(&parts, ty, lane as u32),
            Some(_) => self.body().undef(ty.element()),
            None => {
                let (elements, tests) = (self.packer.elements(&parts, ty), self.index_tests(index, ty.lanes()));
                let choices = tests.into_iter().zip(elements.iter().copied()).skip(1);
                choices.fold(elements[0], |others, (test, element)| self.packer.0.select(test, element, others))
            }
        }
    }

    fn insert(&mut self, vector: Value, element: Value, index: Value) -> Parts {
        let (ty, mut parts, element) = (self.ty(vector), self.parts(vector), self.body().resolve(element));
        match self.body().as_constant(index) {
            Some(lane) if lane < ty.lanes().into() => {
                let (lane, count) = (lane as u32, per_part(ty));
                let neighbours = lane - lane % count..(lane - lane % count + count).min(ty.lanes());
                let choose = |each| if each == lane { element } else { self.packer.element(&parts, ty, each) };
                let elements: Values = neighbours.map(choose).collect();
                parts[(lane / count) as usize] = self.packer.gather(&elements, ty)[0];
                parts
            }
            Some(_) => parts,
            None => {
                let (mut elements, tests) = (self.packer.elements(&parts, ty), self.index_tests(index, ty.lanes()));
                for (old, test) in elements.iter_mut().zip(tests) {
                    *old = self.packer.0.select(test, element, *old);
                }
                self.packer.gather(&elements, ty)
            }
        }
    }

    fn shuffle(&mut self, operands: &[Value], ty: Type) -> Parts {
        let (from, sources) = (self.ty(operands[0]), [self.parts(operands[0]), self.parts(operands[1])]);
        let body = &*self.packer.0.body;
        let lanes: SmallVec<[Option<u32>; 16]> = match body[operands[2]].op {
            Op::ConstParts => {
                body.operands(operands[2]).iter().map(|&each| body.as_constant(each).map(|lane| lane as u32)).collect()
            }
            op => SmallVec::from_elem((op == Op::Zero).then_some(0), ty.lanes() as usize),
        };
        let locate = |lane: u32| (&sources[usize::from(lane >= from.lanes())], lane % from.lanes());
        let count = per_part(ty);
        let part = |chunk: &[Option<u32>]| {
            if let Some(first) = chunk[0].filter(|_| per_part(from) == count) {
                let (source, lane) = locate(first);
                let in_order = (first..).zip(chunk).all(|(next, each)| each.is_none_or(|each| each == next));
                if in_order && lane % count == 0 && lane + chunk.len() as u32 <= from.lanes() {
                    return source[(lane / count) as usize];
                }
            }
            let element = |lane: &Option<u32>| match lane.map(locate) {
                Some((source, lane)) => self.packer.element(source, from, lane),
                None => self.body().undef(ty.element()),
            };
            let elements: Values = chunk.iter().map(element).collect();
            self.packer.gather(&elements, ty)[0]
        };
        lanes.chunks(count as usize).map(part).collect()
    }

    /// Applies the operation to each element, or to as many at once as the target can.
    fn elementwise(&mut self, inst: Inst, operands: &[Value]) -> Parts {
        let ty = inst.ty;
        let sources: SmallVec<[Parts; 3]> = operands.iter().map(|&operand| self.parts(operand)).collect();
        let at_once = self.lanes_at_once(inst, operands);
        let (mut parts, mut elements) = (Parts::new(), Values::new());
        let mut lane = 0;
        while lane < ty.lanes() {
            let is_whole = lane % at_once == 0 && lane + at_once <= ty.lanes();
            // A float whose operand is undefined is not wanted, and its neighbour is better off alone.
            let is_half_wanted =
                |source: &Parts| source.iter().skip(lane as usize).take(2).any(|&part| self.packer.is_undef(part));
            let is_spoilt = per_part(ty) == 1 && sources.iter().any(is_half_wanted);
            let is_group = at_once > 1 && (is_whole && !is_spoilt || is_bitwise(inst.op));
            let group_ty = if is_bitwise(inst.op) { Type::I32 } else { ty.vector(at_once) };
            let piece = |(&operand, source): (&Value, &Parts)| match self.ty(operand) {
                scalar if !scalar.is_vector() => self.body().resolve(operand),
                vector if !is_group => self.packer.element(source, vector, lane),
                _ if per_part(ty) == 1 => self.packer.join(&source[lane as usize..][..2], group_ty),
                _ => self.packer.typed(source[(lane / at_once) as usize], group_ty),
            };
            let pieces: Values = operands.iter().zip(&sources).map(piece).collect();
            if is_group {
                let group = self.packer.0.push(inst.with(inst.op, group_ty), &pieces);
                self.body()[group].note = 0;
                parts.extend(self.packer.gather(&std::mem::take(&mut elements), ty));
                match per_part(ty) {
                    1 => parts.extend(self.packer.split(group)),
                    _ => parts.push(self.packer.part(group)),
                }
                lane += at_once;
            } else {
                elements.push(self.packer.0.push(inst.with(inst.op, ty.element()), &pieces));
                lane += 1;
            }
        }
        parts.extend(self.packer.gather(&elements, ty));
        parts
    }

    fn lanes_at_once(&self, inst: Inst, operands: &[Value]) -> u32 {
        use Intrinsic::*;
        let is_arithmetic = matches!(inst.op, Op::FAdd | Op::FSub | Op::FMul | Op::Intrinsic(Fma | Fmuladd));
        let is_paired = match inst.ty.element() {
            _ if inst.op == Op::Select && self.ty(operands[0]).is_vector() => false,
            _ if is_bitwise(inst.op) => return per_part(inst.ty),
            Type::F32 => is_arithmetic && self.has_packed_f32,
            Type::F16 => is_arithmetic || matches!(inst.op, Op::FNeg | Op::Intrinsic(Fabs | Minnum | Maxnum)),
            Type::I16 => matches!(
                inst.op,
                Op::Add | Op::Sub | Op::Mul | Op::Shl | Op::LShr | Op::AShr | Op::Intrinsic(Smin | Smax | Umin | Umax)
            ),
            _ => false,
        };
        1 + u32::from(is_paired)
    }
}

/// Whether the operation treats every bit alike, so that it can be done on whole dwords.
fn is_bitwise(op: Op) -> bool {
    matches!(op, Op::And | Op::Or | Op::Xor | Op::Select | Op::Freeze)
}

fn is_whole_dwords(ty: Type) -> bool {
    ty.bits().is_multiple_of(32) && (ty.is_pointer() || matches!(ty.element_bits(), 8 | 16 | 32 | 64))
}

/// Vectors that do not fill dwords are handled as one integer, which has a limit.
fn refuse_if_too_wide(inst: Inst, ty: Type) -> Result<(), Error> {
    if is_whole_dwords(ty) || ty.bits() <= Type::MAX_INT_BITS {
        return Ok(());
    }
    let limit = Type::MAX_INT_BITS;
    Err(Error::new(inst.line, format!("a vector that does not fill whole dwords may have at most {limit} bits")))
}
