//! Loads and stores of every type, `memcpy` and its kin, atomics, kernel arguments, and which loads may be scalar.

use fastrand::Rng;
use wavelift_ir::{Flags, Module, Op, Scalar};
use wavelift_opt::kernarg_layout;

use crate::{Check, EXACT, Machine, prepare, random_scalar, read, try_prepare};

fn ops(module: &Module) -> Vec<(Op, Flags)> {
    let body = module.functions[0].body.as_ref().unwrap();
    body.placed().map(|value| (body[value].op, body[value].flags)).collect()
}

#[test]
fn any_type_is_copied_chosen_and_carried() {
    for ty in [
        "i1",
        "i7",
        "i24",
        "i40",
        "i56",
        "i65",
        "i120",
        "<3 x i8>",
        "<5 x i1>",
        "<3 x half>",
        "{i8, [2 x {i16, double}], {}}",
        "<{i8, i32}>",
    ] {
        let text = "define void @f(ptr %p, ptr %q, ptr %to, i1 %c, i1 %d) {
            entry:
              %x = load T, ptr %p
              %y = load T, ptr %q
              %z = select i1 %c, T %x, T zeroinitializer
              br i1 %d, label %other, label %join
            other:
              br label %join
            join:
              %w = phi T [%z, %entry], [%y, %other]
              store T %w, ptr %to
              ret void
            }";
        Check { runs: 20, ..EXACT }.same(&text.replace('T', ty));
    }
}

#[test]
fn memory_is_copied_moved_and_filled() {
    let check = Check { runs: 25, argument: |random, ty| Scalar::new(ty, random.u128(..90)), ..EXACT };
    for length in ["%n", "0", "1", "7", "31", "80", "95", "1024", "1039"] {
        for call in ["memcpy(ptr %far, ptr %q", "memmove(ptr %p, ptr %q", "memset(ptr %p, i8 %byte"] {
            check.same(&format!(
                "define void @f(ptr %p, ptr %q, i8 %byte, i64 %n) {{
                  %far = getelementptr i8, ptr %p, i32 2048
                  call void @llvm.{call}, i64 {length}, i1 false)
                  ret void
                }}"
            ));
        }
    }
}

#[test]
fn atomics_store_and_give_the_same() {
    let integer = "xchg add sub and or xor nand max umin uinc_wrap udec_wrap usub_cond usub_sat";
    let types = [("i8", 1), ("i16", 2), ("i32", 4), ("i64", 8), ("half", 2), ("double", 8)];
    for ((ty, size), space) in types.into_iter().flat_map(|ty| [0, 1, 3, 5].map(|space| (ty, space))) {
        let function = |lines: &str| {
            let start = format!("%step = and i32 %n, {}\n%p = getelementptr i8, P %base, i32 %step", 8 - size);
            let text = format!("define T @f(P %base, i32 %n, T %v, i1 %c) {{\n{start}\n{lines}\nret T %r\n}}");
            Check { runs: 12, ..EXACT }.same(&text.replace('T', ty).replace('P', &format!("ptr addrspace({space})")));
        };
        let operations = if ty.starts_with('i') { integer } else { "xchg fsub fadd" };
        operations
            .split(' ')
            .for_each(|operation| function(&format!("%r = atomicrmw {operation} P %p, T %v monotonic")));
        if ty.starts_with('i') {
            function(
                "%now = load T, P %p\n%guess = select i1 %c, T %now, T 1\n%pair = cmpxchg P %p, T %guess, T %v acquire monotonic\n%r = extractvalue {T, i1} %pair, 0",
            );
        }
    }
}

/// Each row is what LLVM 22's `atomic-expand` does, `N` for native and `c` for a loop: in flat memory and then in global,
/// at system scope and then at agent scope, with no metadata, no fine-grained memory and no remote memory; last in LDS.
#[test]
fn an_atomic_is_a_loop_exactly_where_llvm_makes_one() {
    let table = [
        ("gfx942", "add", "i32", "NNN NNN NNN NNN N"),
        ("gfx942", "xor", "i32", "cNN NNN cNN NNN N"),
        ("gfx942", "umin", "i64", "cNN NNN cNN NNN N"),
        ("gfx942", "nand", "i32", "ccc ccc ccc ccc c"),
        ("gfx942", "fadd", "float", "cNN NNN cNN NNN N"),
        ("gfx942", "fadd", "<2 x bfloat>", "cNN NNN cNN NNN N"),
        ("gfx942", "fmax", "float", "ccc ccc ccc ccc N"),
        ("gfx942", "fmax", "double", "cNN NNN cNN NNN N"),
        ("gfx1100", "xchg", "i64", "NNN NNN NNN NNN N"),
        ("gfx1100", "sub", "i32", "cNN cNN cNN cNN N"),
        ("gfx1100", "fadd", "float", "cNc cNc cNc cNc N"),
        ("gfx1100", "fadd", "double", "ccc ccc ccc ccc c"),
        ("gfx1100", "fadd", "<2 x half>", "ccc ccc ccc ccc c"),
        ("gfx1100", "fmax", "float", "cNc cNc cNc cNc N"),
        ("gfx1100", "fmax", "double", "ccc ccc ccc ccc N"),
    ];
    for (processor, operation, ty, expected) in table {
        let choice = |space: u32, scope: &str, metadata: &str| {
            let atomic = format!(
                "atomicrmw {operation} ptr addrspace({space}) %p, {ty} %v syncscope(\"{scope}\") monotonic{metadata}"
            );
            let module = try_prepare(
                &format!("define void @f(ptr addrspace({space}) %p, {ty} %v) {{\n{atomic}\nret void\n}}"),
                processor,
            )
            .unwrap();
            if ops(&module).iter().any(|(op, _)| matches!(op, Op::CmpXchg(_))) { 'c' } else { 'N' }
        };
        let metadata = ["", ", !amdgpu.no.fine.grained.memory !{}", ", !amdgpu.no.remote.memory !{}"];
        let groups = [(0, ""), (0, "agent"), (1, ""), (1, "agent")]
            .map(|(space, scope)| metadata.iter().map(|each| choice(space, scope, each)).collect::<String>());
        assert_eq!(format!("{} {}", groups.join(" "), choice(3, "", "")), expected, "{processor} {operation} {ty}");
    }
}

#[test]
fn kernel_arguments_come_from_their_slots() {
    let types = ["i8", "i1", "half", "<3 x i8>", "i16", "<3 x i16>", "<3 x i32>", "i8", "i65", "double"];
    let params: Vec<String> = types.iter().enumerate().map(|(at, ty)| format!("{ty} %a{at}")).collect();
    let store = |(at, param): (usize, &String)| format!("store {param}, ptr inttoptr (i64 {} to ptr)\n", 512 + 16 * at);
    let stores: String = params.iter().enumerate().map(store).collect();
    let text = format!("define amdgpu_kernel void @k({}) {{\n{stores}ret void\n}}", params.join(", "));
    let (before, after) = (read(&text), prepare(&text));
    let layout = kernarg_layout(&before.aggregates, &before.functions[0]).unwrap();
    let offsets: Vec<u32> = layout.slots.iter().map(|slot| slot.offset).collect();
    assert_eq!((&offsets[..], layout.size, layout.align), (&[0, 1, 2, 4, 8, 16, 32, 48, 56, 72][..], 80, 16));

    let mut random = Rng::with_seed(6);
    let [mut direct, mut loading] = [&before, &after].map(|module| Machine::new(module, &[0xff; 1024]));
    let mut arguments = Vec::new();
    for (param, offset) in before.functions[0].params.iter().zip(offsets) {
        arguments
            .push((0..param.ty.lanes()).map(|_| random_scalar(&mut random, param.ty.element())).collect::<Vec<_>>());
        loading.store(param.ty, offset as usize, &arguments[arguments.len() - 1]);
    }
    direct.call(0, &arguments, false).unwrap();
    loading.call(0, &[], false).unwrap();
    assert_eq!(direct.memory[512..], loading.memory[512..]);
}

/// `G` is a global pointer. The load of an `i16` is the one in question.
#[test]
fn a_load_is_unclobbered_only_if_no_write_can_come_first() {
    let (load, store) = ("%x = load i16, G %p\nstore i16 %x, ptr addrspace(3) null", "store i32 0, G %q");
    let in_loop = format!("br label %loop\nloop:\n{load}\n{store}\nbr i1 %c, label %loop, label %end\nend:");
    let cases = [
        ("G %p, G %q", format!("{load}\n{store}"), true),
        ("G %p, G %q", format!("{store}\n{load}"), false),
        ("G %p, G %q", in_loop.clone(), false),
        ("G noalias %p, G %q", in_loop.clone(), true),
        ("G %p, G noalias %q", in_loop, true),
        ("G noalias %p, G %r", format!("%q = select i1 %c, G %p, G %r\n{store}\n{load}"), false),
        ("G noalias %p, G %r", format!("%q = load G, G %r\n{store}\n{load}"), false),
        ("G noalias readonly %p, G %r", format!("%q = load G, G %r\n{store}\n{load}"), true),
        ("G %p, ptr %q", format!("store i32 0, ptr %q\n{load}"), false),
        ("G %p", format!("store i32 0, ptr addrspace(3) null\nfence syncscope(\"workgroup\") acquire\n{load}"), true),
        ("G %p", format!("fence acquire\n{load}"), false),
        (
            "G %p",
            format!(
                "%r = call ptr addrspace(8) @llvm.amdgcn.make.buffer.rsrc(G %p, i16 0, i64 64, i32 0)
                call void @llvm.amdgcn.raw.ptr.buffer.store(i32 0, ptr addrspace(8) %r, i32 0, i32 0, i32 0)\n{load}"
            ),
            false,
        ),
    ];
    for (params, lines, expected) in cases {
        let module = prepare(
            &format!("define amdgpu_kernel void @k({params}, i1 %c) {{\n{lines}\nret void\n}}")
                .replace('G', "ptr addrspace(1)"),
        );
        let body = module.functions[0].body.as_ref().unwrap();
        let load =
            body.placed().find(|&value| matches!(body[value].op, Op::Load(_)) && body.ty(value).bits() == 16).unwrap();
        assert_eq!(body[load].flags.contains(Flags::NO_CLOBBER), expected, "{params}\n{lines}");
    }
}
