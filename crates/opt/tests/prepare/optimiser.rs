//! The optimiser: random programs in the shapes that its rules look for must keep their results, and typical
//! unoptimised code must come out in the shape that each pass promises.

use fastrand::Rng;
use wavelift_ir::{AddressSpace, Body, Op, Type};

use crate::{Check, EXACT, prepare};

const QUICK: Check = Check { runs: 24, ..EXACT };
const TESTS: [&str; 10] = ["eq", "ne", "ult", "ule", "ugt", "uge", "slt", "sle", "sgt", "sge"];

fn pick<T: Clone>(random: &mut Rng, items: &[T]) -> T {
    items[random.usize(..items.len())].clone()
}

/// Steps that mostly feed each other and reuse a few values and constants, so that the rules' patterns come up.
fn random_expression(random: &mut Rng) -> String {
    let width = pick(random, &[8, 16, 32, 32, 32, 64]);
    let (ty, other) = (format!("i{width}"), pick(random, &[1, 4, width / 2, 64 + width / 2]));
    let (shift, power) = (random.i64(1..width), 1i64 << random.i64(0..width - 1));
    let constants =
        [0, 1, -1, shift, width - shift, power, power - 1, -power, -1 << (width - 1), random.i64(-100..100)];
    let mut values = vec!["%a".to_owned(), "%b".to_owned()];
    let mut text = format!("define {ty} @f({ty} %a, {ty} %b) {{\n");
    for step in 0..random.usize(2..7) {
        let x = if random.u8(..4) > 0 { values[values.len() - 1].clone() } else { pick(random, &values) };
        let mut any = || if random.bool() { pick(random, &values) } else { pick(random, &constants).to_string() };
        let (y, z, w, name) = (any(), any(), any(), format!("%v{step}"));
        let (test, extension) = (pick(random, &TESTS), pick(random, &["zext", "sext"]));
        text += &match random.u8(..12) {
            0..4 => format!("{name} = {} {ty} {x}, {y}\n", pick(random, &["add", "sub", "mul", "and", "or", "xor"])),
            4 => format!("{name} = {} {ty} {y}, {x}\n", pick(random, &["add", "sub", "or"])),
            5 | 6 => {
                let amount = pick(random, &[shift, width - shift]);
                format!("{name} = {} {ty} {x}, {amount}\n", pick(random, &["shl", "lshr", "ashr"]))
            }
            7 => format!(
                "{name}c = icmp {test} {ty} {x}, {y}\n{name}d = select i1 {name}c, {ty} {power}, {ty} {}\n\
                 {name} = {} {ty} {x}, {name}d\n",
                pick(random, &[power, 2, 3]),
                pick(random, &["udiv", "sdiv", "urem", "srem"])
            ),
            8 => format!("{name}c = icmp {test} {ty} {x}, {y}\n{name} = select i1 {name}c, {ty} {z}, {ty} {w}\n"),
            9 => format!("{name}c = icmp {test} {ty} {x}, {y}\n{name} = select i1 {name}c, {ty} {y}, {ty} {x}\n"),
            10 => format!(
                "{name}c = icmp {test} {ty} {x}, {y}\n{name}n = xor i1 {name}c, {}\n{name} = {extension} i1 {name}n to {ty}\n",
                random.bool()
            ),
            _ if other < width => {
                format!("{name}t = trunc {ty} {x} to i{other}\n{name} = {extension} i{other} {name}t to {ty}\n")
            }
            _ if width == 64 => format!("{name} = freeze {ty} {x}\n"),
            _ => format!(
                "{name}w = {extension} {ty} {x} to i64\n{name}m = {} i64 {name}w, {shift}\n\
                 {name}c = icmp {test} i64 {name}w, {power}\n{name}t = trunc i64 {name}m to {ty}\n\
                 {name} = select i1 {name}c, {ty} {name}t, {ty} {z}\n",
                pick(random, &["add", "mul", "shl", "xor"])
            ),
        };
        values.push(name);
    }
    text + &format!("ret {ty} {}\n}}", values[values.len() - 1])
}

#[test]
fn identities_keep_results() {
    (0..4000).for_each(|seed| QUICK.same(&random_expression(&mut Rng::with_seed(seed))));
}

#[test]
fn rare_identities_keep_results() {
    for steps in [
        "%x = shl i32 %a, 7\n%y = lshr i32 %a, 25\n%r = add i32 %y, %x",
        "%x = shl i32 %a, 7\n%y = lshr i32 %a, 25\n%r = xor i32 %x, %y",
        "%x = and i32 %a, 60\n%y = and i32 %a, 15\n%r = xor i32 %x, %y",
        "%x = and i32 %a, 8\n%c = icmp eq i32 %x, 0\n%r = select i1 %c, i32 0, i32 64",
        "%x = and i32 %a, 8\n%c = icmp ne i32 %x, 0\n%r = select i1 %c, i32 2, i32 0",
        "%c = icmp ult i32 %a, 9\n%m = sext i1 %c to i32\n%x = xor i32 %a, %b\n%y = and i32 %x, %m\n%r = xor i32 %y, %a",
        "%c = icmp ult i32 %a, 9\n%x = zext i1 %c to i32\n%r = sub i32 0, %x",
        "%f = bitcast i32 %a to float\n%d = fsub float %f, 2.5\n%c = fcmp olt float %d, 0.0\n%r = zext i1 %c to i32",
        "%x = shl i32 1, %b\n%r = udiv i32 %a, %x",
        "%f = bitcast i32 %a to float\n%c = call i1 @llvm.is.fpclass.f32(float %f, i32 3)\n%r = zext i1 %c to i32",
        "%f = bitcast i32 %a to float\n%c = fcmp olt float %f, 0.0\n%n = xor i1 %c, true\n%r = zext i1 %n to i32",
    ] {
        EXACT.same(&format!("define i32 @f(i32 %a, i32 %b) {{\n{steps}\nret i32 %r\n}}"));
    }
}

/// Copies of all sizes between two private variables and the caller's memory, some indexed and some under a branch.
fn random_copies(random: &mut Rng) -> String {
    let types = [
        ("i8", 1),
        ("half", 2),
        ("i32", 4),
        ("float", 4),
        ("<4 x i8>", 4),
        ("i64", 8),
        ("<3 x i16>", 6),
        ("<4 x i32>", 16),
    ];
    let mut text =
        "define void @f(ptr %p, i32 %a) {\n%x = alloca [32 x i8], align 16\n%y = alloca [32 x i8], align 16\n\
                    %i = and i32 %a, 7\n%first = load <8 x i32>, ptr %p\nstore <8 x i32> %first, ptr %x\n\
                    store <8 x i32> zeroinitializer, ptr %y\n"
            .to_owned();
    for n in 0..random.usize(1..8) {
        let (ty, size) = pick(random, &types);
        text += &format!(
            "%c{n} = icmp ult i32 %i, {}\nbr i1 %c{n}, label %t{n}, label %j{n}\nt{n}:\n",
            pick(random, &[3, 5, 8, 8])
        );
        let [from, to] = ["from", "to"].map(|end| {
            let base = pick(random, &["%x", "%x", "%y", "%p"]);
            let (offset, align) = match size == 4 && random.u8(..3) == 0 {
                true => ("i32, ptr BASE, i32 %i".to_owned(), 4),
                false => (format!("i8, ptr BASE, i32 {}", random.u32(..=32 - size) & pick(random, &[!0, !3, !7])), 1),
            };
            text += &format!("%{end}{n} = getelementptr {}\n", offset.replace("BASE", base));
            format!("ptr %{end}{n}, align {align}")
        });
        text += &format!("%v{n} = load {ty}, {from}\nstore {ty} %v{n}, {to}\nbr label %j{n}\nj{n}:\n");
    }
    text + "%c = icmp ult i32 %i, 4\n%either = select i1 %c, ptr %x, ptr %y\n%last = load <8 x i32>, ptr %either\n\
            %q = getelementptr i8, ptr %p, i32 32\nstore <8 x i32> %last, ptr %q\nret void\n}"
}

#[test]
fn promotion_and_forwarding_keep_memory() {
    (0..300).for_each(|seed| Check { runs: 8, ..EXACT }.same(&random_copies(&mut Rng::with_seed(seed))));
}

/// A loop tested at its top, whose narrow counter may wrap, which may be left early, and which reads memory at an
/// offset made from the counter.
fn random_loop(random: &mut Rng) -> String {
    let (start, limit) =
        (pick(random, &["0", "3", "-7", "100", "%n"]), pick(random, &["0", "8", "24", "127", "-5", "%n"]));
    let (step, test) = (pick(random, &[1, 1, 3, -1, -5]), pick(random, &TESTS[1..]));
    let (space, extension) = (pick(random, &[1, 3]), pick(random, &["sext", "zext"]));
    let offset = pick(
        random,
        &["add i8 %i, 5", "add i8 %i, %n", "or i8 %i, 1", "xor i8 %i, 64", "shl i8 %i, 1", "mul i8 %i, 3"],
    );
    // With an odd step the counter takes every value, so this ends any loop that its own test does not.
    let stop = pick(random, &["%n", "77"]);
    format!(
        "define i32 @f(ptr addrspace({space}) %p, i8 %n) {{\nentry:\nbr label %top\ntop:\n\
         %i = phi i8 [{start}, %entry], [%next, %latch]\n%sum = phi i32 [1, %entry], [%new, %latch]\n\
         %next = add i8 %i, {step}\n%more = icmp {test} i8 %i, {limit}\nbr i1 %more, label %body, label %exit\nbody:\n\
         %o = {offset}\n%wide = {extension} i8 %o to i32\n%index = add nsw i32 %wide, 200\n\
         %q = getelementptr i32, ptr addrspace({space}) %p, i32 %index\n%v = load i32, ptr addrspace({space}) %q\n\
         %scaled = mul i32 %sum, 31\n%new = add i32 %scaled, %v\n%stop = icmp eq i8 %i, {stop}\n\
         br i1 %stop, label %exit, label %latch\nlatch:\nbr label %top\n\
         exit:\n%r = phi i32 [%sum, %top], [%new, %body]\n%last = sext i8 %i to i32\n%all = add i32 %r, %last\nret i32 %all\n}}"
    )
}

#[test]
fn loops_keep_results() {
    (0..400).for_each(|seed| Check { runs: 4, ..EXACT }.same(&random_loop(&mut Rng::with_seed(seed))));
}

/// Four chains of the same operations, some of which feed each other, gathered into a vector.
/// Counters with one step, which start in all the ways that make them relatives. The loop's own is tested ahead.
fn random_counters(random: &mut Rng) -> String {
    let (step, lead, trips) = (pick(random, &[1, 8, 16, -4, 48]), pick(random, &[0, 1, 3, 4]), random.i32(1..40));
    let (mut starts, mut phis, mut body) = (String::new(), String::new(), String::new());
    for at in 0..5 {
        let start = pick(random, &["or disjoint i8 %base", "add i8 %base", "add i8 %n", "add i8 100"]);
        starts += &format!("%s{at} = {start}, {}\n", pick(random, &[0, 1, 2, 7, 15]));
        phis += &format!("%c{at} = phi i8 [%s{at}, %entry], [%n{at}, %top]\n");
        body += &format!(
            "%n{at} = add i8 %c{at}, {step}\n%w{at} = shl i8 %c{at}, {at}\n%x{at} = sext i8 %w{at} to i32\n\
             %m{at} = mul i32 %h{at}, 31\n%h{} = add i32 %m{at}, %x{at}\n",
            at + 1
        );
    }
    format!(
        "define i32 @f(i8 %n) {{\nentry:\n%base = shl i8 %n, 4\n{starts}br label %top\ntop:\n{phis}\
         %i = phi i8 [0, %entry], [%next, %top]\n%h0 = phi i32 [1, %entry], [%h5, %top]\n{body}%next = add i8 %i, 4\n\
         %ahead = add i8 %i, {lead}\n%more = icmp {} i8 %ahead, {}\nbr i1 %more, label %top, label %exit\n\
         exit:\nret i32 %h5\n}}",
        pick(random, &["ult", "ule", "slt"]),
        (4 * trips).min(120)
    )
}

#[test]
fn merged_counters_keep_results() {
    let texts: Vec<String> = (0..200).map(|seed| random_counters(&mut Rng::with_seed(seed))).collect();
    texts.iter().for_each(|text| Check { runs: 4, ..EXACT }.same(text));
    let phis = |body: Body| body.blocks.values().map(|block| block.phis.len()).sum::<usize>();
    assert!(texts.iter().any(|text| (1..5).contains(&phis(optimised(text)))));
}

fn random_lanes(random: &mut Rng) -> String {
    let ty = pick(random, &["half", "float"]);
    let mut text = format!("define <4 x {ty}> @f(<4 x {ty}> %a, {ty} %b) {{\n");
    let ops: Vec<&str> = (0..3).map(|_| pick(random, &["fadd", "fsub", "fmul"])).collect();
    let mut result = "poison".to_owned();
    for lane in 0..4 {
        text += &format!("%v{lane}.0 = extractelement <4 x {ty}> %a, i32 {}\n", pick(random, &[lane, lane, lane ^ 1]));
        for (step, op) in ops.iter().enumerate() {
            let other =
                pick(random, &["%b".into(), "2.0".into(), format!("%v{}.{step}", lane & 2), format!("%v{lane}.0")]);
            text += &format!("%v{lane}.{} = {op} {ty} %v{lane}.{step}, {other}\n", step + 1);
        }
        text += &format!("%r{lane} = insertelement <4 x {ty}> {result}, {ty} %v{lane}.3, i32 {lane}\n");
        result = format!("%r{lane}");
    }
    text + &format!("ret <4 x {ty}> {result}\n}}")
}

#[test]
fn pairing_keeps_results() {
    let texts: Vec<String> = (0..200).map(|seed| random_lanes(&mut Rng::with_seed(seed))).collect();
    texts.iter().for_each(|text| QUICK.same(text));
    let has_pair = |body: Body| body.placed().any(|value| body[value].op.is_binary() && body.ty(value).is_vector());
    assert!(texts.iter().any(|text| has_pair(optimised(text))));
}

fn optimised(text: &str) -> Body {
    prepare(text).functions.into_iter().find_map(|function| function.body).unwrap()
}

/// A reduction as tinygrad writes it: flat pointers, the sum in memory, and the test at the top.
fn reduction(trips: &str) -> String {
    format!(
        "define amdgpu_kernel void @f(ptr noalias %out, ptr noalias %in, i32 %n) {{\nentry:\n%sum = alloca float\n\
         %id = call i32 @llvm.amdgcn.workitem.id.x()\nstore float 0.0, ptr %sum\nbr label %top\ntop:\n\
         %i = phi i32 [0, %entry], [%next, %body]\n%next = add nsw i32 %i, 1\n%more = icmp slt i32 %i, {trips}\n\
         br i1 %more, label %body, label %exit\nbody:\n%at = add nsw i32 %id, %i\n\
         %p = getelementptr inbounds [16 x float], ptr %in, i32 %at\n%v = load float, ptr %p\n%old = load float, ptr %sum\n\
         %new = fadd float %old, %v\nstore float %new, ptr %sum\nbr label %top\n\
         exit:\n%total = load float, ptr %sum\nstore float %total, ptr %out\nret void\n}}"
    )
}

/// The address of each load from global memory, as a base and a constant.
fn global_loads(body: &Body) -> Vec<(wavelift_ir::Value, i64)> {
    let pointers =
        body.placed().filter(|&value| matches!(body[value].op, Op::Load(_))).map(|load| body.operand(load, 0));
    pointers
        .filter(|&each| body.ty(each) == Type::pointer(AddressSpace::GLOBAL))
        .map(|each| body.base_and_offset(each))
        .collect()
}

#[test]
fn a_short_reduction_becomes_loads_from_one_base() {
    let body = optimised(&reduction("4"));
    assert_eq!(body.blocks.len(), 1);
    assert!(!body.placed().any(|value| matches!(body[value].op, Op::Alloca { .. })));
    let loads = global_loads(&body);
    assert_eq!(loads, [0, 64, 128, 192].map(|offset| (loads[0].0, offset)));
}

#[test]
fn a_long_reduction_carries_its_base_and_keeps_a_32_bit_offset() {
    let body = optimised(&reduction("%n"));
    let [(address, 0)] = global_loads(&body)[..] else { panic!("there is one load") };
    let ops: Vec<Op> = body.operands(address).iter().map(|&operand| body[operand].op).collect();
    assert_eq!(ops, [Op::Phi, Op::ZExt]);
}

#[test]
fn a_short_branch_becomes_a_select() {
    let text = "define i32 @f(i32 %a, i32 %b) {\nentry:\n%c = icmp slt i32 %a, 5\nbr i1 %c, label %second, label %no\n\
                second:\n%d = icmp ugt i32 %b, 9\nbr i1 %d, label %yes, label %no\nyes:\n%x = mul i32 %a, %b\nbr label %join\n\
                no:\nbr label %join\njoin:\n%r = phi i32 [%x, %yes], [%b, %no]\nret i32 %r\n}";
    EXACT.same(text);
    assert_eq!(optimised(text).blocks.len(), 1);
}

#[test]
fn stores_under_one_condition_share_a_branch() {
    let store = |n: u32| {
        format!(
            "%p{n} = getelementptr i32, ptr %p, i32 {}\nbr i1 %c, label %t{n}, label %j{n}\n\
             t{n}:\nstore i32 %a, ptr %p{n}\nbr label %j{n}\nj{n}:\n",
            5 * n
        )
    };
    let stores: String = (0..3).map(store).collect();
    let text = format!("define void @f(ptr %p, i32 %a) {{\n%c = trunc i32 %a to i1\n{stores}ret void\n}}");
    EXACT.same(&text);
    let body = optimised(&text);
    assert_eq!(body.placed().filter(|&value| body[value].op == Op::Branch).count(), 1);
}
