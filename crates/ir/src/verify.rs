//! Checks that a body is well formed: its graph, its types, and that definitions dominate their uses.
//!
//! The readers run it on all input, so its messages speak to the author of that input, and passes may rely on
//! everything that it checks.

use cranelift_entity::EntityRef;

use crate::analysis::Dominators;
use crate::{Aggregates, AtomicOp, Block, Body, Error, Function, Op, Ordering, Slot, Type, Value};

/// The most scalars and vectors that one aggregate value may be made of.
pub const MAX_AGGREGATE_LEAVES: u64 = 1 << 14;

pub fn verify(aggregates: &Aggregates, function: &Function, body: &Body) -> Result<(), Error> {
    let places = check_graph(function, body)?;
    let dominators = Dominators::compute(body);
    for (block, data) in body.blocks.iter() {
        for &value in data.phis.iter().chain(&data.insts) {
            let fault = |message: String| Error::new(body[value].line, message);
            check_types(aggregates, function, body, value).map_err(fault)?;
            for (index, &operand) in body.operands(value).iter().enumerate() {
                let (home, position) = places[operand.index()];
                let is_phi = matches!(body[value].op, Op::Phi);
                let user = if is_phi { data.preds[index] } else { block };
                let available = if position == 0 {
                    body[operand].op.is_floating()
                } else if home == user {
                    is_phi || position < places[value.index()].1
                } else {
                    dominators.dominates(home, user)
                };
                if !available && dominators.is_reachable(user) {
                    let line = body[operand].line;
                    return Err(fault(format!("the value from line {line} is not defined on every path to this use")));
                }
            }
        }
    }
    Ok(())
}

/// Gives each value's block and its position there, counted from 1.
fn check_graph(function: &Function, body: &Body) -> Result<Vec<(Block, u32)>, Error> {
    let mut places = vec![(Body::ENTRY, 0); body.value_count()];
    // Sums that cancel if each edge is listed at both of its ends.
    let mut balance = vec![0u64; body.blocks.len()];
    let weight = |block: Block| (block.index() as u64 + (1 << 32)).wrapping_pow(3);
    for (block, data) in body.blocks.iter() {
        let Some(&last) = data.insts.last() else { return Err(Error::new(function.line, "a block is empty")) };
        for (index, &value) in data.phis.iter().chain(&data.insts).enumerate() {
            let (op, count) = (body[value].op, body.operands(value).len());
            let targets = data.succs.len();
            let fault = match op {
                _ if places[value.index()].1 != 0 => "an instruction stands in two places",
                _ if op.is_floating() || matches!(op, Op::Alias) => "a constant or an alias stands in a block",
                _ if matches!(op, Op::Phi) != (index < data.phis.len()) => "a block's phis must come first",
                _ if op.is_terminator() != (value == last) => "a block must end in its only terminator",
                Op::Phi if count != data.preds.len() => "a phi needs one entry for each predecessor",
                Op::Jump if targets != 1 => "a jump needs one target",
                Op::Branch if targets != 2 => "a branch needs two targets",
                Op::Switch if targets != count => "a switch needs a target for each case",
                Op::Return | Op::Unreachable if targets != 0 => "a block that leaves the function has a successor",
                _ if value == last && data.succs.contains(&Body::ENTRY) => "nothing may branch to the entry block",
                _ => "",
            };
            if !fault.is_empty() {
                return Err(Error::new(body[value].line, fault));
            }
            places[value.index()] = (block, index as u32 + 1);
        }
        data.succs.iter().for_each(|next| balance[next.index()] = balance[next.index()].wrapping_add(weight(block)));
        data.preds.iter().for_each(|&pred| balance[block.index()] = balance[block.index()].wrapping_sub(weight(pred)));
    }
    if balance.iter().any(|&sum| sum != 0) {
        return Err(Error::new(function.line, "the lists of predecessors and successors disagree"));
    }
    Ok(places)
}

fn check_types(aggregates: &Aggregates, function: &Function, body: &Body, value: Value) -> Result<(), String> {
    let (op, ty, operands) = (body[value].op, body.ty(value), body.operands(value));
    let is_huge = |ty: Type| ty.is_aggregate() && aggregates.leaf_count(ty) > MAX_AGGREGATE_LEAVES;
    let note = |(huge, void), ty: Type| (huge | is_huge(ty), void | (ty == Type::VOID));
    let (has_huge, has_void) = operands.iter().map(|&operand| body.ty(operand)).fold((is_huge(ty), false), note);
    if has_huge {
        return Err(format!("an aggregate value has more members than the limit of {MAX_AGGREGATE_LEAVES}"));
    }
    if has_void || !fits(aggregates, function, body, value) {
        let types: Vec<String> = operands.iter().map(|&each| aggregates.show(body.ty(each)).to_string()).collect();
        let (name, types) = (op.describe(), types.join(", "));
        return Err(match op {
            Op::Return => format!("`ret` of ({types}) in a function that returns {}", aggregates.show(function.result)),
            _ if ty == Type::VOID => format!("wrong types: `{name}` does not take ({types})"),
            _ => format!("wrong types: `{name}` does not take ({types}) and give {}", aggregates.show(ty)),
        });
    }
    let is_literal = |operand: Value| matches!(body[operand].op, Op::Const(_) | Op::ConstParts | Op::Zero);
    match op {
        Op::Intrinsic(intrinsic) => {
            let mut slots = intrinsic.signature().operands.iter().zip(operands);
            if let Some(at) = slots.position(|(slot, &each)| matches!(slot, Slot::Immediate(_)) && !is_literal(each)) {
                return Err(format!("argument {} of `{}` must be a constant", at + 1, intrinsic.name()));
            }
        }
        Op::Shuffle => {
            let lanes = 2 * u64::from(body.ty(operands[0]).lanes());
            let selects =
                |&index: &Value| body[index].op == Op::Undef || body.as_constant(index).is_some_and(|at| at < lanes);
            if !body[operands[2]].op.is_constant() || !body.operands(operands[2]).iter().all(selects) {
                return Err(format!("the mask of `shufflevector` must hold constants below {lanes}"));
            }
        }
        Op::Switch => {
            let mut cases: Vec<u64> = operands[1..].iter().filter_map(|&case| body.as_constant(case)).collect();
            cases.sort_unstable();
            if !operands[1..].iter().all(|&case| is_literal(case)) || cases.windows(2).any(|two| two[0] == two[1]) {
                return Err("the cases of a `switch` must be distinct constants".into());
            }
        }
        _ => {}
    }
    check_atomic(body, value).map_err(|fault| format!("`{}` {fault}", op.describe()))
}

fn check_atomic(body: &Body, value: Value) -> Result<(), &'static str> {
    use Ordering::*;
    let (allowed, ty) = match body[value].op {
        Op::Load(access) | Op::Store(access) if access.ordering == NotAtomic => return Ok(()),
        Op::Load(access) => (!matches!(access.ordering, Release | AcqRel), body.ty(value)),
        Op::Store(access) => (!matches!(access.ordering, Acquire | AcqRel), body.ty(body.operand(value, 1))),
        Op::AtomicRmw(_, access) => (access.ordering >= Monotonic, body.ty(value)),
        Op::CmpXchg(access) => {
            let failure = matches!(access.failure_ordering, Monotonic | Acquire | SeqCst);
            (access.ordering >= Monotonic && failure, body.ty(value))
        }
        Op::Fence(access) => (access.ordering >= Acquire, Type::I8),
        _ => return Ok(()),
    };
    match ty.bits() {
        _ if !allowed => Err("cannot have this ordering"),
        bits if bits < 8 || !bits.is_power_of_two() => Err("is atomic, so its size must be a power of two bytes"),
        _ => Ok(()),
    }
}

/// Whether the operation exists for these types of result and operands.
fn fits(aggregates: &Aggregates, function: &Function, body: &Body, value: Value) -> bool {
    let (ty, operands) = (body.ty(value), body.operands(value));
    let types = || operands.iter().map(|&operand| body.ty(operand));
    let [a, b, c] = [0, 1, 2].map(|at| operands.get(at).map_or(Type::VOID, |&operand| body.ty(operand)));
    let is_address = |ty: Type| ty.is_pointer() && !ty.is_vector();
    let is_index = |ty: Type| ty.is_int() && !ty.is_vector();
    let member = |of: Type, index: u32| aggregates.member(of, index.into()).map(|(member, _)| member);
    let converts =
        |from: fn(Type) -> bool, to: fn(Type) -> bool| from(a) && to(ty) && a.with_element(ty.element()) == ty;
    use Op::*;
    match (body[value].op, operands.len()) {
        (Add | Sub | Mul | UMulHigh | SMulHigh | UDiv | SDiv | URem | SRem | Shl | LShr | AShr | And | Or | Xor, 2) => {
            ty.is_int() && a == ty && b == ty
        }
        (FAdd | FSub | FMul | FDiv | FRem, 2) => ty.is_float() && a == ty && b == ty,
        (FNeg, 1) => ty.is_float() && a == ty,
        (ICmp(_), 2) => (a.is_int() || a.is_pointer()) && a == b && ty == a.with_element(Type::I1),
        (FCmp(_), 2) => a.is_float() && a == b && ty == a.with_element(Type::I1),
        (Select, 3) => (a == Type::I1 || a == ty.with_element(Type::I1)) && b == ty && c == ty,
        (Freeze | LastValue, 1) => a == ty,
        (Phi, _) => ty != Type::VOID && types().all(|each| each == ty),

        (Trunc, 1) => converts(Type::is_int, Type::is_int) && ty.bits() < a.bits(),
        (ZExt | SExt, 1) => converts(Type::is_int, Type::is_int) && ty.bits() > a.bits(),
        (FpTrunc, 1) => converts(Type::is_float, Type::is_float) && ty.bits() < a.bits(),
        (FpExt, 1) => converts(Type::is_float, Type::is_float) && ty.bits() > a.bits(),
        (FpToUi | FpToSi, 1) => converts(Type::is_float, Type::is_int),
        (UiToFp | SiToFp, 1) => converts(Type::is_int, Type::is_float),
        (PtrToInt, 1) => converts(Type::is_pointer, Type::is_int),
        (IntToPtr, 1) => converts(Type::is_int, Type::is_pointer),
        (AddrSpaceCast, 1) => converts(Type::is_pointer, Type::is_pointer) && a != ty,
        (Bitcast, 1) => a.bits() == ty.bits() && ty.bits() > 0,
        (PtrAdd, 2) => ty.is_pointer() && a == ty && b == ty.index_type(),

        (ExtractElement, 2) => a.is_vector() && ty == a.element() && is_index(b),
        (InsertElement, 3) => a.is_vector() && ty == a && b == a.element() && is_index(c),
        (Shuffle, 3) => a.is_vector() && a == b && c == Type::I32.vector(ty.lanes()) && ty == a.vector(c.lanes()),
        (BuildVector, count) => {
            ty.is_vector() && types().all(|each| each.vector(count as u32) == ty && !each.is_vector())
        }
        (ExtractValue(index), 1) => member(a, index) == Some(ty),
        (InsertValue(index), 2) => a == ty && member(a, index) == Some(b),

        (Alloca { .. }, count @ (0 | 1)) => {
            ty == Type::pointer(crate::AddressSpace::PRIVATE) && (count == 0 || a == Type::I32)
        }
        (Load(_), 1) => is_address(a) && ty != Type::VOID,
        (Store(_), 2) => is_address(a) && ty == Type::VOID,
        (AtomicRmw(operation, _), 2) => {
            let kind_fits = if operation.is_float() { ty.is_float() } else { is_index(ty) };
            is_address(a) && b == ty && (kind_fits || operation == AtomicOp::Xchg && !ty.is_vector())
        }
        (CmpXchg(_), 3) => is_address(a) && b == ty && c == ty && (is_index(ty) || is_address(ty)),
        (Intrinsic(intrinsic), _) => {
            intrinsic.signature().overloads(ty, types()).is_some() && intrinsic_fits(intrinsic, ty, types())
        }
        (Call, 1..) => is_address(a),
        (Asm(_), _) => true,

        (Fence(_) | Jump | Unreachable, 0) => ty == Type::VOID,
        (Branch, 1) => a == Type::I1,
        (Switch, 1..) => is_index(a) && types().all(|each| each == a),
        (Return, 0 | 1) => a == function.result,
        _ => false,
    }
}

/// What a signature cannot say.
fn intrinsic_fits(intrinsic: crate::Intrinsic, ty: Type, mut operands: impl Iterator<Item = Type> + Clone) -> bool {
    use crate::Intrinsic::*;
    let same_shape = |other: Type| other.with_element(ty.element()) == ty;
    let mut slots = intrinsic.signature().operands.iter().zip(operands.clone());
    match intrinsic {
        Bswap => ty.element_bits().is_multiple_of(16),
        Ucmp | Scmp if ty.element_bits() < 2 => false,
        Powi => operands.nth(1).is_some_and(|exponent| !exponent.is_vector()),
        Ptrmask => ty.is_pointer() && operands.nth(1) == Some(ty.index_type()),
        Memcpy | MemcpyInline | Memmove | Memset | MemsetInline => operands.all(|each| !each.is_vector()),
        Objectsize => !ty.is_vector(),
        _ if intrinsic.is_elementwise() => {
            slots.all(|(slot, each)| matches!(slot, Slot::Immediate(_)) || same_shape(each))
        }
        _ => true,
    }
}
