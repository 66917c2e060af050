//! What the reader makes of text that is right, and says of text that is wrong.

use wavelift_ir::{Contents, Denormals, Flags, Module, Op, ParamFlags, Symbol, UnusedInputs};

const SAMPLE: &str = include_str!("sample.ll");

fn read(text: &str) -> Module {
    wavelift_reader::read(text.as_bytes()).unwrap_or_else(|error| panic!("line {}: {error}\n{text}", error.line))
}

/// The instructions of a function with this body, as they are printed.
fn printed(params: &str, lines: &str) -> String {
    let text = read(&format!("define void @f({params}) {{\n{lines}\nret void\n}}")).to_string();
    text.lines()
        .filter(|line| line.starts_with("  ") && *line != "  ret void")
        .map(str::trim)
        .collect::<Vec<_>>()
        .join("; ")
}

#[test]
fn the_sample_is_understood() {
    let module = read(SAMPLE);
    let kernel = &module.functions[0];
    let attributes = &kernel.attributes;
    assert_eq!(
        (attributes.flat_work_group_size, attributes.required_work_group_size),
        (Some((1, 256)), Some([64, 2, 1]))
    );
    assert_eq!((attributes.denormals_f32, attributes.denormals_f16_f64), (Denormals::Flush, Denormals::Keep));
    assert_eq!((attributes.unused_inputs, attributes.uniform_work_group_size), (UnusedInputs::HEAP_PTR, true));
    assert_eq!(kernel.params[1].flags, ParamFlags::NOALIAS | ParamFlags::READONLY);
    assert_eq!(kernel.params[2].opencl.as_ref().unwrap().type_name.as_deref(), Some("uint"));
    assert_eq!(module.code_object_version, Some(5));

    let Contents::Data { bytes, relocations } = &module.globals[1].contents else { panic!("it has no data") };
    assert_eq!((&bytes[..], module.globals[1].size), (&[1, 0, 0x00, 0x3c, b'o', b'k'][..], 16));
    assert_eq!((relocations[0].offset, relocations[0].symbol, relocations[0].addend), (8, Symbol::Global(1), 4));

    let body = kernel.body.as_ref().unwrap();
    let find = |wanted: fn(Op) -> bool| body.placed().find(|&value| wanted(body[value].op)).unwrap();
    assert_eq!(body[find(|op| matches!(op, Op::Fence(_)))].flags, Flags::SYNC_LDS);
    assert_eq!(body[find(|op| matches!(op, Op::CmpXchg(_)))].flags, Flags::NOT_PRIVATE);
    assert_eq!(module.note(body, find(|op| op == Op::FDiv)).ulps, 2.5);
    assert_eq!(module.note(body, find(|op| matches!(op, Op::Intrinsic(_)))).range, Some((0, 64)));
}

#[test]
fn printing_and_reading_again_keeps_everything() {
    let (first, second) = (read(SAMPLE), read(&read(SAMPLE).to_string()));
    assert_eq!(first.functions[0].attributes, second.functions[0].attributes);
    assert_eq!(first.globals[1].contents, second.globals[1].contents);
    let effects = |module: &Module| {
        let body = module.functions[0].body.as_ref().unwrap();
        let mut effects: Vec<String> = body
            .placed()
            .filter(|&value| body[value].op.has_effects())
            .map(|value| format!("{:?} {:?}", body[value].op, body[value].flags))
            .collect();
        effects.sort();
        effects
    };
    assert_eq!(effects(&first), effects(&second));
}

#[test]
fn a_file_is_the_same_however_it_was_saved() {
    let variants = [
        SAMPLE.replace('\n', "\r\n").into_bytes(),
        SAMPLE.replace('\n', "\r").into_bytes(),
        SAMPLE.trim_end().into(),
        SAMPLE.replace("  ", "\t").replace(", ", ",\t").into_bytes(),
        [b"\xef\xbb\xbf", SAMPLE.as_bytes()].concat(),
        [b"; Gr\xf6\xdfe\n/* two\nlines */", SAMPLE.as_bytes()].concat(),
    ];
    for variant in variants {
        assert_eq!(wavelift_reader::read(&variant).unwrap().to_string(), read(SAMPLE).to_string());
    }
}

#[test]
fn literals_of_every_dialect() {
    let cases = [
        ("float 0.10000000149011612", 0x3dcc_cccd),
        ("float -4.000000e-02", 0xbd23_d70a),
        ("float 0xFFF0000000000000", 0xff80_0000),
        ("float f0x3FB8AA3B", 0x3fb8_aa3b),
        ("float +nan(0x3F0000)", 0x7fff_0000),
        ("half -inf", 0xfc00),
        ("half 0xH3C01", 0x3c01),
        ("half 6.0e-8", 1),
        ("bfloat +qnan", 0x7fc0),
        ("double -0.0", 1 << 63),
        ("i16 -2", 0xfffe),
        ("i64 u0xFF00000000000001", 0xff00_0000_0000_0001),
    ];
    for (literal, bits) in cases {
        let module = read(&format!("define void @f() {{\nstore {literal}, ptr null\nret void\n}}"));
        let body = module.functions[0].body.as_ref().unwrap();
        assert_eq!(body.as_constant(body.operand(body.placed().next().unwrap(), 1)), Some(bits), "{literal}");
    }
}

#[test]
fn tables_have_the_same_bytes_however_they_are_spelt() {
    let contents = |rows: &str| {
        let module = wavelift_reader::read(format!("@t = constant [2 x [2 x i16]] [{rows}], align 2").as_bytes());
        module.map(|module| module.globals[0].contents.clone())
    };
    let expected = Contents::Data { bytes: vec![0xfe, 0xff, 0, 1, 1], relocations: Vec::new() };
    for last in ["[i16 1, i16 0]", "[ i16 65537 ; wraps\n, i16 -0 ]", "[i16 u0x1, i16 0]", "[i16 1, i16 poison]"] {
        assert_eq!(contents(&format!("[2 x i16] [i16 -2, i16 256], [2 x i16] {last}")).unwrap(), expected, "{last}");
    }
    for last in ["[i16 1]", "[i16 1, i16 2, i16 3]", "[i16 1, i32 2]", "[i16 1, i16 2.0]", "[i16 1, i16 -]"] {
        assert!(contents(&format!("[2 x i16] zeroinitializer, [2 x i16] {last}")).is_err(), "{last}");
        assert!(contents(&format!("[2 x i16] [i16 1, i16 2], [2 x i16] {last}")).is_err(), "{last}");
    }
}

/// Each function has types, assembly and notes of its own, shares others, and names an earlier and a later symbol.
fn many_functions(first_line: impl Fn(usize) -> &'static str) -> String {
    const COUNT: usize = 900;
    let function = |at: usize| {
        let (before, after, lanes) = (at.saturating_sub(1), (at + 1) % COUNT, at % 7 + at / 100);
        format!(
            "define %pair @f{at}(ptr %p) {{\n{}\n  %a = load [{lanes} x %pair], ptr %p, !noalias !{{!0}}
              store [{lanes} x %pair] %a, ptr @f{before}\n  store {{ i8, [{lanes} x i8] }} zeroinitializer, ptr @f{after}
              %i = call range(i32 0, {}) i32 @llvm.amdgcn.workitem.id.x(), !dbg !2
              call void asm sideeffect \"s_nop {lanes}\", \"\"()\n  ret %pair poison\n}}\n@g{at} = global [{at} x i16] undef\n",
            first_line(at),
            at + 1
        )
    };
    let metadata = "!0 = !{!0, !1}\n!1 = !{!1}\n!2 = !DILocation(line: 7, scope: !3)\n\
                    !3 = !DISubprogram(file: !4)\n!4 = !DIFile(filename: \"a.c\", directory: \"\")";
    format!("%pair = type {{ i32, half }}\n{}{metadata}", (0..COUNT).map(function).collect::<String>())
}

#[test]
fn threads_read_what_one_would() {
    let read = |text: &str, jobs: usize| {
        wavelift_reader::link(
            &[wavelift_reader::Input::new("", text.as_bytes())],
            &wavelift_ir::Workers::new(jobs.try_into().ok()),
        )
        .map(|module| {
            let locations: Vec<_> = (0..module.lines.count).map(|line| module.lines.location(line)).collect();
            (module.to_string(), module.notes, module.asm, locations)
        })
    };
    // The last three mislead a thread that steps over them, or are wrong.
    let lines = ["", "store { i8 } { i8 1\n}, ptr %p", "\r\r;", "%twice = add i8 1, 1\n%twice = add i8 1, 1"];
    for (line, place) in lines.into_iter().flat_map(|line| [(line, 5), (line, 880)]) {
        let text = many_functions(|at| if at == place { line } else { "" });
        let alone = read(&text, 1);
        assert_eq!(alone.is_err(), line.contains("twice"), "{line}");
        assert!([2, 5].into_iter().all(|jobs| read(&text, jobs) == alone), "{line} in {place}");
    }
}

#[test]
fn addresses_become_sums_with_the_constant_last() {
    assert_eq!(
        printed("ptr %p, i32 %i", "getelementptr inbounds {i8, [3 x i32]}, ptr %p, i32 %i, i32 1, i32 2"),
        "%v4 = sext i32 %i to i64; %v6 = shl nsw i64 %v4, 4; %v7 = getelementptr nusw inbounds i8, ptr %p, i64 %v6; \
         %v9 = getelementptr nusw inbounds i8, ptr %v7, i64 12"
    );
    // The index overtakes the member's offset, and might leave the object without it.
    assert!(
        !printed("ptr %p, i64 %i", "getelementptr inbounds {i8, [3 x i8]}, ptr %p, i32 0, i32 1, i64 %i")
            .contains("inbounds")
    );
}

#[test]
fn tinygrad_writes_typed_pointers_and_flat_allocas() {
    assert_eq!(
        printed("", "%a = alloca [4 x half]\n%x = load <2 x half>, <2 x half>* %a"),
        "%v0 = alloca [8 x i8], align 2, addrspace(5); %v1 = addrspacecast ptr addrspace(5) %v0 to ptr; \
         %v2 = load <2 x half>, ptr %v1, align 4"
    );
}

#[test]
fn what_only_older_versions_and_tools_write_is_read() {
    let text = "define i32 @f(i32 %x) {\nret i32 select (i1 icmp ult (i8 1, i8 2), i32 3, i32 4)\n\
                uselistorder i32 %x, { 1, 0 }\n}\n^0 = module: (path: \"\", hash: (0, 0, 0, 0, 0))";
    let module = read(text);
    let body = module.functions[0].body.as_ref().unwrap();
    let ops: Vec<_> = body.placed().map(|value| body[value].op).collect();
    assert_eq!(ops, [Op::ICmp(wavelift_ir::IntTest::Ult), Op::Select, Op::Return]);
}

/// Each edit of the sample must be refused on the line that it changes, or the given number of lines later.
#[test]
fn mistakes_are_refused_with_their_line_and_cause() {
    const SUM: &str = "%total = add nsw i32 %sum, %cell";
    let nested = format!("%total = load {}i32{}, ptr null", "[1 x ".repeat(100_000), "]".repeat(100_000));
    let cases = [
        (SUM, "%total = add i64 %sum, %cell", 0, "`%sum` has the type i32, but is used as i64"),
        (SUM, "%total = add i32 %sum, %cel", 0, "the value `%cel` is not defined"),
        (SUM, "%total = add i32 %sum, %old", 0, "not defined on every path"),
        (SUM, "%total = add i32 %sum, %total", 0, "not defined on every path"),
        (SUM, "%total = add i32 1, 1\n%total = add i32 1, 1", 1, "`%total` is defined twice"),
        (SUM, "%total = fadd i32 %sum, %cell", 0, "`fadd` does not take (i32, i32)"),
        (SUM, "%total = add i32 %sum, 1.5", 0, "expected a value of type i32, but found `1.5`"),
        (SUM, "%total = trunc i32 %sum to i32", 0, "`trunc` does not take"),
        (SUM, "%total = plus i32 %sum, %cell", 0, "expected an instruction, but found `plus`"),
        (SUM, "%total = call i32 @llvm.amdgcn.add.fast(i32 %sum)", 0, "`llvm.amdgcn.add.fast` is unknown"),
        (SUM, "%total = call i32 @llvm.amdgcn.interp.mov(i32 %sum)", 0, "graphics instructions are not supported"),
        (SUM, "%total = call i32 @llvm.smin.i32(i32 %sum)", 0, "`llvm.smin` does not take (i32)"),
        (SUM, "%total = call i32 @llvm.amdgcn.ds.swizzle(i32 %sum, i32 %cell)", 0, "argument 2 of"),
        (SUM, "%total = call i32 @combine(i32 %sum)", 0, "`@combine` is not declared"),
        (SUM, "%total = extractvalue {i32} undef, 1", 0, "has no member 1"),
        (SUM, "%total = load i32, ptr @tile", 0, "`@tile` has the type ptr addrspace(3)"),
        (SUM, "%total = load <1000000000 x i32>, ptr null", 0, "from 1 to 4096 elements"),
        (SUM, "%total = add i32 1, 1\n%all = load [99999 x i8], ptr null", 1, "more members than the limit"),
        (SUM, &nested, 0, "nested deeper than the limit"),
        ("label %done", "label %end", 0, "the label `%end` is not defined"),
        ("label %done", "label %entry", 0, "nothing may branch to the entry block"),
        ("  br label %loop\n", "", 0, "expected a terminator"),
        ("[ 0, %entry ], [ %total", "[ %total", 0, "a phi has no entry for one of its block's predecessors"),
        ("amdgcn-amd-amdhsa", "x86_64-pc-linux-gnu", 0, "not for AMD GPUs"),
        ("amdgpu_kernel", "amdgpu_ps", 0, "`amdgpu_ps` is not supported"),
        ("\"1,256\"", "\"many\"", 0, "cannot have the value `many`"),
        ("!fpmath !3", "!fpmath !33", 0, "the metadata `!33` is not defined"),
    ];
    for (old, new, further, cause) in cases {
        let line = SAMPLE[..SAMPLE.find(old).unwrap()].matches('\n').count() as u32 + 1 + further;
        let error = wavelift_reader::read(SAMPLE.replacen(old, new, 1).as_bytes()).unwrap_err();
        assert!(
            error.line == line && error.message.contains(cause),
            "line {}, not {line}: {error}, not {cause}",
            error.line
        );
    }
}

#[test]
fn other_kinds_of_file_are_named() {
    let cases: [(&[u8], &str); 4] =
        [(b"", "empty"), (b"\x7fELF", "ELF"), (b"#include <hip.h>", "expected LLVM IR"), (b"\xff\xfed\0", "UTF-16")];
    for (input, cause) in cases {
        assert!(wavelift_reader::read(input).unwrap_err().message.contains(cause), "{cause}");
    }
}

#[test]
fn a_function_that_is_cut_short_is_refused() {
    let (start, end) = (SAMPLE.find("define").unwrap(), SAMPLE.find("\n}").unwrap());
    (start + 1..=end)
        .for_each(|cut| assert!(wavelift_reader::read(&SAMPLE.as_bytes()[..cut]).is_err(), "at byte {cut}"));
}

#[test]
fn the_short_cuts_read_what_the_long_way_does() {
    let load = |pointer: &str| printed(&format!("{pointer} %p"), &format!("%x = load i32, {pointer} %p"));
    for flat in ["i32*", "i32 *", "i32  *", "i32 ; why\n*", "<4 x float> *", "i1 (i32)*"] {
        assert_eq!(load(flat), load("ptr"), "{flat}");
    }
    for global in ["float addrspace(1)*", "<16 x half> addrspace(1) *", "ptr  addrspace( 1 )"] {
        assert_eq!(load(global), load("ptr addrspace(1)"), "{global}");
    }
    assert!(printed("i160 %a, <12 x i128> %b", "%c = add i160 %a, 1\n%d = add <12 x i128> %b, %b").contains("i160"));

    // Only digits make a number, however many there are.
    let sum = |[a, b]: [&str; 2]| printed("i32 %n", &format!("%{a} = add i32 %n, 1\n%{b} = mul i32 %{a}, %{a}"));
    for names in [["7", "7.a"], ["123456789", "1234567890"], ["99999999999", "99999999998"]] {
        assert_eq!(sum(names), sum(["a", "b"]));
    }
}

#[test]
fn the_optimisers_mark_is_read_and_printed() {
    for (mark, expected) in [("", false), ("local_unnamed_addr", true), ("unnamed_addr", true)] {
        let module = read(&format!("define void @f() {mark} {{\nret void\n}}"));
        for module in [read(&module.to_string()), module] {
            assert_eq!(module.functions[0].body.as_ref().unwrap().is_optimised, expected);
        }
    }
}
