//! Every expansion and identity against the evaluator.

use fastrand::Rng;
use wavelift_ir::{FloatFormat, Scalar, Type};

use crate::{Check, EXACT, prepare, random_scalar, try_prepare};

const WIDTHS: [u32; 14] = [1, 3, 8, 16, 17, 24, 32, 33, 48, 64, 65, 96, 127, 128];
const FLOATS: [&str; 4] = ["half", "bfloat", "float", "double"];

/// A function that computes `%r` from `%a`, `%b` and `%c`. Integers of any width come and go as `<2 x i64>`.
fn function(operand: &str, result: &str, lines: &str) -> String {
    let is_integer = |ty: &str| ty.starts_with('i');
    let resized = |op: &str, name: &str, from: &str, to: &str| {
        format!("{} {from} {name} to {to}", if from == to { "bitcast" } else { op })
    };
    let mut text = String::new();
    let mut params = Vec::new();
    for name in ["%a", "%b", "%c"] {
        if is_integer(operand) && operand[1..].parse::<u32>().unwrap() > 64 {
            params.push(format!("i64 {name}.low, i64 {name}.high"));
            text += &format!("{name}.1 = insertelement <2 x i64> poison, i64 {name}.low, i32 0\n");
            text += &format!("{name}.2 = insertelement <2 x i64> {name}.1, i64 {name}.high, i32 1\n");
            // Narrow by a number of bits that the low half gives, so that small operands are common.
            text += &format!("{name}.3 = bitcast <2 x i64> {name}.2 to i128\n{name}.4 = and i128 {name}.3, 127\n");
            text += &format!(
                "{name}.5 = ashr i128 {name}.3, {name}.4\n{name} = {}\n",
                resized("trunc", &format!("{name}.5"), "i128", operand)
            );
        } else if is_integer(operand) {
            let carrier = ["i8", "i16", "i32", "i64"]
                .into_iter()
                .find(|ty| ty[1..].parse::<u32>().unwrap() >= operand[1..].parse().unwrap())
                .unwrap();
            params.push(format!("{carrier} {name}.1"));
            text += &format!("{name} = {}\n", resized("trunc", &format!("{name}.1"), carrier, operand));
        } else {
            params.push(format!("{operand} {name}"));
        }
    }
    let (returned, ending) = match is_integer(result) {
        true => (
            "<2 x i64>",
            format!(
                "%r.1 = {}\n%r.2 = bitcast i128 %r.1 to <2 x i64>\nret <2 x i64> %r.2",
                resized("zext", "%r", result, "i128")
            ),
        ),
        false => (result, format!("ret {result} %r")),
    };
    format!("define {returned} @f({}) {{\n{text}{}\n{ending}\n}}", params.join(", "), lines.replace('T', operand))
}

fn integers() -> impl Iterator<Item = String> {
    WIDTHS.into_iter().map(|bits| format!("i{bits}"))
}

#[test]
fn integer_operations_at_every_width() {
    let instructions = "add sub mul and or xor udiv sdiv urem srem".split(' ').map(|op| format!("%r = {op} T %a, %b"));
    let call = |names: &'static str, arguments: &'static str| {
        names.split(' ').map(move |name| format!("%r = call T @llvm.{name}({arguments})"))
    };
    let templates: Vec<String> = instructions
        .chain(call("umin umax smin smax uadd.sat usub.sat sadd.sat ssub.sat", "T %a, T %b"))
        .chain(call("ctlz cttz abs", "T %a, i1 false"))
        .chain(call("ctpop bitreverse", "T %a"))
        .chain(
            ["T %a, T %b, T %c", "T %a, T %a, T %c", "T %a, T %b, T 5", "T %a, T %b, T 37"]
                .into_iter()
                .flat_map(|each| call("fshl fshr", each)),
        )
        .collect();
    for (ty, bits) in integers().zip(WIDTHS) {
        let check = Check { runs: if bits > 64 { 30 } else { 100 }, ..EXACT };
        let is_defined = |lines: &&String| bits > 1 || !lines.contains("%r = s") || lines.contains("sub");
        templates.iter().filter(is_defined).for_each(|lines| check.same(&function(&ty, &ty, lines)));
        for test in ["eq", "ne", "ult", "uge", "sgt", "sle"] {
            check.same(&function(&ty, "i1", &format!("%r = icmp {test} T %a, %b")));
        }
        for shift in [
            "shl T %a, %n",
            "lshr T %a, %n",
            "ashr T %a, %n",
            "call T @llvm.ushl.sat(T %a, T %n)",
            "call T @llvm.sshl.sat(T %a, T %n)",
        ] {
            let amounts = [format!("urem T %b, {bits}"), format!("add T 0, {}", bits * 2 / 3)];
            amounts.iter().for_each(|amount| check.same(&function(&ty, &ty, &format!("%n = {amount}\n%r = {shift}"))));
        }
        ["ucmp", "scmp"]
            .iter()
            .for_each(|name| check.same(&function(&ty, "i8", &format!("%r = call i8 @llvm.{name}(T %a, T %b)"))));
        if bits % 16 == 0 {
            check.same(&function(&ty, &ty, "%r = call T @llvm.bswap(T %a)"));
        }
    }
}

#[test]
fn overflow_is_what_a_wider_result_shows() {
    for (ty, wide) in [("i8", "i16"), ("i32", "i64"), ("i33", "i66"), ("i64", "i128")] {
        for (op, (sign, extend)) in
            ["add", "sub", "mul"].into_iter().flat_map(|op| [("u", "zext"), ("s", "sext")].map(|kind| (op, kind)))
        {
            let lines = format!(
                "%pair = call {{T, i1}} @llvm.{sign}{op}.with.overflow(T %a, T %b)\n%v = extractvalue {{T, i1}} %pair, 0
                %said = extractvalue {{T, i1}} %pair, 1\n%x = {extend} T %a to {wide}\n%y = {extend} T %b to {wide}
                %true = {op} {wide} %x, %y\n%back = {extend} T %v to {wide}\n%did = icmp ne {wide} %true, %back
                %right = icmp eq i1 %said, %did
                %r = bitcast i1 %right to i1"
            );
            let module = prepare(&function(ty, "i1", &lines));
            let mut random = Rng::with_seed(2);
            for _ in 0..200 {
                let arguments: Vec<_> =
                    module.functions[0].params.iter().map(|param| vec![random_scalar(&mut random, param.ty)]).collect();
                let result = crate::Machine::new(&module, &[0; 4]).call(0, &arguments, true).unwrap();
                assert_eq!(result[0].bits, 1, "{sign}{op} {ty} {arguments:x?}");
            }
        }
    }
}

#[test]
fn division_by_constants_and_of_narrowed_operands() {
    let mut random = Rng::with_seed(3);
    for bits in [8, 16, 32, 64] {
        let ty = format!("i{bits}");
        for op in ["udiv", "urem", "sdiv", "srem"] {
            let narrow = if op.starts_with('u') { "lshr" } else { "ashr" };
            let drawn: Vec<i128> = (0..12).map(|_| random_scalar(&mut random, Type::int(bits)).signed() | 2).collect();
            for divisor in [1, -1, 3, 7, -7, 14, 16, -16, 641, -1 << (bits - 1)].into_iter().chain(drawn) {
                for shift in [0, random.u32(..bits)] {
                    Check { runs: 60, ..EXACT }.same(&function(
                        &ty,
                        &ty,
                        &format!("%x = {narrow} T %a, {shift}\n%r = {op} T %x, {divisor}"),
                    ));
                }
            }
            for kept in [5, 20, 21, 22, 24, 31, 32, 33].into_iter().filter(|&kept| kept < bits) {
                let shift = bits - kept;
                Check { runs: 400, ..EXACT }.same(&function(
                    &ty,
                    &ty,
                    &format!("%x = {narrow} T %a, {shift}\n%y = {narrow} T %b, {shift}\n%r = {op} T %x, %y"),
                ));
            }
        }
        for (op, shift) in [("udiv", 0), ("urem", 0), ("udiv", bits / 2 - 1), ("urem", bits / 2 - 1)] {
            let lines = format!("%x = lshr T %a, {}\n%y = lshr T %b, {shift}\n%r = {op} T %x, %y", bits / 2);
            Check { runs: 400, ..EXACT }.same(&function(&ty, &ty, &lines));
        }
        for (op, narrow, divisor) in [("udiv", "lshr", 12), ("sdiv", "ashr", -12)] {
            EXACT.same(&function(
                &ty,
                &ty,
                &format!("%x = {narrow} T %a, 4\n%y = mul T %x, {divisor}\n%r = {op} exact T %y, {divisor}"),
            ));
        }
    }
}

#[test]
fn conversions() {
    for float in FLOATS {
        for (ty, bits) in integers().zip(WIDTHS) {
            // Like LLVM, it rounds twice on the way from a long integer to `bfloat`.
            let check = Check { ulps: (float == "bfloat" && bits > 24).into(), ..EXACT };
            ["uitofp", "sitofp"]
                .iter()
                .for_each(|op| check.same(&function(&ty, float, &format!("%r = {op} T %a to {float}"))));
            for op in ["fptoui", "fptosi"] {
                EXACT.same(&function(float, &ty, &format!("%r = {op} T %a to {ty}")));
                EXACT.same(&function(float, &ty, &format!("%r = call {ty} @llvm.{op}.sat(T %a)")));
            }
        }
    }
    // Next to a tie of either short type, by less than a float can tell.
    let near_tie = |random: &mut Rng, ty: Type| {
        let dropped = [41, 44][random.usize(..2)];
        Scalar::new(
            ty,
            (random_scalar(random, ty).bits >> dropped << dropped).wrapping_add(random.u128(..3)).wrapping_sub(1),
        )
    };
    for short in ["half", "bfloat"] {
        for long in ["float", "double"] {
            EXACT.same(&function(short, long, &format!("%r = fpext T %a to {long}")));
            Check { runs: 2000, ..EXACT }.same(&function(long, short, &format!("%r = fptrunc T %a to {short}")));
        }
        Check { runs: 2000, argument: near_tie, ..EXACT }.same(&function(
            "double",
            short,
            &format!("%r = fptrunc T %a to {short}"),
        ));
    }
}

#[test]
fn exact_float_operations() {
    let check = Check { runs: 1000, ..EXACT };
    for ty in FLOATS {
        let instructions = [
            "fadd T %a, %b",
            "fmul T %a, %b",
            "frem T %a, %b",
            "fneg T %a",
            "fdiv T %a, -4.0",
            "fmul T %a, -1.0",
            "fsub T -0.0, %a",
        ];
        instructions.iter().for_each(|op| check.same(&function(ty, ty, &format!("%r = {op}"))));
        for name in ["round", "roundeven", "floor", "sqrt", "fabs"] {
            check.same(&function(ty, ty, &format!("%r = call T @llvm.{name}(T %a)")));
        }
        for name in ["minimum", "maximum", "minnum", "maximumnum", "copysign"] {
            check.same(&function(ty, ty, &format!("%r = call T @llvm.{name}(T %a, T %b)")));
        }
        check.same(&function(ty, "i1", "%r = call i1 @llvm.is.fpclass(T %a, i32 339)"));
        check.same(&function(ty, "i1", "%r = fcmp ule T 1.0, %a"));
    }
}

#[test]
fn float_division() {
    let moderate = |random: &mut Rng, ty: Type| {
        let number = (random.f64() - 0.5) * 2f64.powi(random.i32(-30..30));
        Scalar::new(ty, FloatFormat::of(ty).encode(number).into())
    };
    Check { runs: 30_000, ..EXACT }.same(&function("half", "half", "%r = fdiv T %a, %b"));
    for ty in ["bfloat", "float", "double"] {
        Check { runs: 3000, argument: moderate, ulps: 0 }.same(&function(ty, ty, "%r = fdiv T %a, %b"));
        Check { runs: 1000, argument: moderate, ulps: 2 }.same(&function(ty, ty, "%r = fdiv afn T %a, %b"));
    }
    for (operation, ulps) in
        [("fdiv T %a, %b", 2), ("fdiv T %a, 116.0", 1), ("fdiv T -1.0, %b", 1), ("call T @llvm.sqrt(T %a)", 1)]
    {
        Check { runs: 3000, ulps, ..EXACT }.same(&function(
            "float",
            "float",
            &format!("%r = {operation}, !fpmath !{{float 2.5}}"),
        ));
    }
}

#[test]
fn exponentials_and_logarithms() {
    for name in ["exp", "exp2", "exp10", "log", "log2", "log10"] {
        for ty in ["half", "bfloat", "float"] {
            // As in LLVM, these two are a product of two halves, each of which has been rounded.
            let ulps = if ty == "half" && matches!(name, "log" | "log10") { 2 } else { 1 };
            Check { runs: 2000, ulps, ..EXACT }.same(&function(ty, ty, &format!("%r = call T @llvm.{name}(T %a)")));
        }
    }
}

/// Short chains with many constants, in which the identities and known bits find much to do.
#[test]
fn random_chains_of_integer_operations() {
    let mut random = Rng::with_seed(4);
    for _ in 0..1500 {
        let bits = [8, 32, 32, 64][random.usize(..4)];
        let (mut lines, mut names) = (String::new(), vec!["%a".to_owned(), "%b".to_owned()]);
        let favourite = random.u32(..bits);
        for step in 0..random.usize(2..7) {
            let (x, name) = (names[names.len() - 1].clone(), format!("%v{step}"));
            let y = if random.bool() {
                names[random.usize(..names.len())].clone()
            } else {
                random_scalar(&mut random, Type::int(bits)).signed().to_string()
            };
            let mut pick = |words: &'static str| random.choice(words.split(' ').collect::<Vec<_>>()).unwrap();
            let line = match pick("binary binary shift shift extreme select narrow widen variable") {
                "binary" => format!("{} T {x}, {y}", pick("add sub mul and and or xor")),
                "shift" => format!(
                    "{} T {x}, {}",
                    pick("shl lshr ashr"),
                    if pick("own same") == "own" { step as u32 } else { favourite }
                ),
                "extreme" => format!("call T @llvm.{}(T {y}, T {x})", pick("umin umax smin smax usub.sat")),
                "variable" => {
                    lines += &format!("{name}.n = and T {y}, 7\n");
                    format!("{} T {x}, {name}.n", pick("shl lshr ashr"))
                }
                "select" => {
                    lines += &format!("{name}.c = icmp {} T {x}, {y}\n", pick("eq ne ult ule ugt slt sge sgt"));
                    format!("select i1 {name}.c, T {y}, T {}", pick("%c 0 -1"))
                }
                "narrow" => {
                    let narrow = if bits == 64 {
                        pick("i32 i32 i16")
                    } else if bits == 32 {
                        pick("i8 i16")
                    } else {
                        "i1"
                    };
                    lines += &format!("{name}.n = trunc T {x} to {narrow}\n");
                    format!("{} {narrow} {name}.n to T", pick("zext sext"))
                }
                _ => {
                    lines +=
                        &format!("{name}.w = {} T {x} to i72\n{name}.s = ashr i72 {name}.w, 4\n", pick("zext sext"));
                    format!("trunc i72 {name}.s to T")
                }
            };
            lines += &format!("{name} = {line}\n");
            names.push(name);
        }
        let ty = format!("i{bits}");
        Check { runs: 20, ..EXACT }.same(&function(
            &ty,
            &ty,
            &format!("{lines}%r = freeze T {}", names[names.len() - 1]),
        ));
    }
}

#[test]
fn what_has_no_expansion_is_refused_with_its_line() {
    let error = try_prepare(
        "define double @f(double %a) {\n%r = call double @llvm.sin.f64(double %a)\nret double %r\n}",
        "gfx942",
    )
    .unwrap_err();
    assert_eq!((error.line, error.message.as_str()), (2, "`llvm.sin` is not supported for the type double"));
}
