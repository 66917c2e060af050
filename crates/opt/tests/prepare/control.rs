//! Inlining, switches and the shape of the graph.

use fastrand::Rng;
use wavelift_ir::{Op, Scalar};

use crate::{Check, EXACT, prepare, try_prepare};

/// Blocks that go anywhere, so most graphs are irreducible. Each hashes its number into a value of 65 bits, and
/// `%fuel` ends the walk.
fn random_graph(random: &mut Rng) -> String {
    let count = random.usize(2..9);
    let targets: Vec<Vec<usize>> =
        (0..count).map(|_| (0..[1, 2, 2, 2, 7][random.usize(..5)]).map(|_| random.usize(..count)).collect()).collect();
    let mut text = "define i64 @f(i64 %a) {\nentry:\n%start = zext i64 %a to i65\nbr label %b0\n".to_owned();
    for (block, own) in targets.iter().enumerate() {
        let preds = || {
            targets
                .iter()
                .enumerate()
                .flat_map(|(pred, all)| all.iter().filter(move |&&to| to == block).map(move |_| pred))
        };
        let phi = |first: &str, name: &str| {
            let entry = (block == 0).then(|| format!("[{first}, %entry]"));
            entry
                .into_iter()
                .chain(preds().map(|pred| format!("[%{name}{pred}, %t{pred}]")))
                .collect::<Vec<_>>()
                .join(", ")
        };
        text += &format!(
            "b{block}:\n%x{block} = phi i65 {}\n%left{block} = phi i32 {}\n",
            phi("%start", "y"),
            phi("12", "fuel")
        );
        text += &format!(
            "%m{block} = mul i65 %x{block}, 40503\n%y{block} = add i65 %m{block}, {block}\n%fuel{block} = sub i32 %left{block}, 1\n"
        );
        text += &format!(
            "%done{block} = icmp eq i32 %fuel{block}, 0\nbr i1 %done{block}, label %r{block}, label %t{block}\n"
        );
        text += &format!(
            "r{block}:\n%h{block} = lshr i65 %y{block}, 1\n%z{block} = trunc i65 %h{block} to i64\nret i64 %z{block}\n"
        );
        text += &format!("t{block}:\n%s{block} = lshr i65 %y{block}, 9\n%k{block} = trunc i65 %s{block} to i3\n");
        text += &match own[..] {
            [only] => format!("br label %b{only}\n"),
            [first, second] => {
                let condition = [format!("%c{block}"), format!("%c{block}"), "true".into(), "false".into()];
                format!(
                    "%c{block} = icmp ult i3 %k{block}, 3\nbr i1 {}, label %b{first}, label %b{second}\n",
                    condition[random.usize(..4)]
                )
            }
            _ => {
                let first = random.usize(..3);
                let cases: String =
                    (first..).zip(&own[1..]).map(|(case, to)| format!("i3 {case}, label %b{to} ")).collect();
                format!("switch i3 %k{block}, label %b{} [{cases}]\n", own[0])
            }
        };
    }
    text + "}"
}

#[test]
fn random_graphs_keep_their_paths() {
    let mut random = Rng::with_seed(5);
    (0..400).for_each(|_| Check { runs: 8, ..EXACT }.same(&random_graph(&mut random)));
}

#[test]
fn a_switch_whose_default_is_unreachable() {
    let check = Check { argument: |random, ty| Scalar::new(ty, random.u128(..12)), ..EXACT };
    check.same(
        "define i32 @f(i32 %a) {
          switch i32 %a, label %never [i32 0, label %x  i32 1, label %x  i32 3, label %y  i32 4, label %x
                                       i32 7, label %z  i32 9, label %y  i32 -1, label %z]
        never: unreachable
        x: ret i32 10
        y: ret i32 20
        z: ret i32 30
        }",
    );
}

#[test]
fn calls_are_inlined_but_for_recursion() {
    let text = "
        define internal {i32, i32} @both(i32 %x) {
          %small = icmp ult i32 %x, 9
          br i1 %small, label %early, label %late
        early:
          ret {i32, i32} {i32 1, i32 2}
        late:
          %sum = call i32 @sum(i32 5)
          %half = insertvalue {i32, i32} undef, i32 %x, 0
          %pair = insertvalue {i32, i32} %half, i32 %sum, 1
          ret {i32, i32} %pair
        }
        define internal i32 @sum(i32 %n) {
          %end = icmp eq i32 %n, 0
          br i1 %end, label %zero, label %more
        zero:
          ret i32 0
        more:
          %less = sub i32 %n, 1
          %rest = call i32 @sum(i32 %less)
          %all = add i32 %rest, %n
          ret i32 %all
        }
        define i32 @f(i32 %a) {
          %p = call {i32, i32} @both(i32 %a)
          %x = extractvalue {i32, i32} %p, 1
          %q = call {i32, i32} @both(i32 %x)
          %y = extractvalue {i32, i32} %q, 0
          ret i32 %y
        }";
    EXACT.same(text);
    assert_eq!(prepare(text).functions.iter().map(|function| &function.name[..]).collect::<Vec<_>>(), ["sum", "f"]);
}

#[test]
fn a_byval_argument_is_the_callees_own() {
    let module = prepare(
        "define internal i32 @bump(ptr addrspace(5) byval(i32) %p) {
          %old = load i32, ptr addrspace(5) %p
          store i32 100, ptr addrspace(5) %p
          ret i32 %old
        }
        define i32 @f() {
          %p = alloca i32, addrspace(5)
          store i32 7, ptr addrspace(5) %p
          %x = call i32 @bump(ptr addrspace(5) byval(i32) %p)
          %y = call i32 @bump(ptr addrspace(5) byval(i32) %p)
          %sum = add i32 %x, %y
          ret i32 %sum
        }",
    );
    assert_eq!(crate::Machine::new(&module, &[]).call(0, &[], false).unwrap()[0].bits, 14);
}

#[test]
fn inlining_that_doubles_at_each_level_is_refused() {
    let level = |n: u32| {
        format!("define internal void @f{n}() {{\ncall void @f{0}()\ncall void @f{0}()\nret void\n}}\n", n + 1)
    };
    let text = "define amdgpu_kernel void @k() {\ncall void @f0()\nret void\n}\ndefine void @f70() {\nret void\n}\n"
        .to_owned();
    let error = try_prepare(&(text + &(0..70).map(level).collect::<String>()), "gfx942").unwrap_err();
    assert!(error.line == 1 && error.message.contains("limit"), "{error}");
}

#[test]
fn an_undefined_function_matters_only_where_it_can_be_called() {
    let text = "@flag = internal addrspace(4) constant i8 0
        declare void @missing()
        define amdgpu_kernel void @k() {
          %byte = load i8, ptr addrspace(4) @flag
          %on = trunc i8 %byte to i1
          br i1 %on, label %call, label %end
        call:
          call void @missing()
          br label %end
        end:
          ret void
        }";
    let module = prepare(text);
    let body = module.functions[0].body.as_ref().unwrap();
    assert!(module.globals.is_empty() && body.placed().map(|value| body[value].op).eq([Op::Return]));
    let error = try_prepare(&text.replace("i8 0", "i8 1"), "gfx942").unwrap_err();
    assert_eq!((error.line, error.message.as_str()), (8, "`@missing` is not defined, but `@k` uses it"));
}
