//! Several inputs, libraries, and what the runtime is told of kernels, constructors and source lines.

use wavelift::{Emit, Error, Input, compile_linked};
use wavelift_object::{ArgumentKind, CodeObject, KernelKind, Version};

use crate::{PROCESSORS, options, run};

const KERNEL: &str = "
    @table = external addrspace(1) global { i32, ptr addrspace(1) }
    declare { i32, i32 } @pair(i32)
    declare i32 @chosen()
    define internal i32 @own() {
      ret i32 1
    }
    define amdgpu_kernel void @test(ptr addrspace(1) %out, ptr addrspace(1) %in) {
      %pair = call { i32, i32 } @pair(i32 7)
      %a = extractvalue { i32, i32 } %pair, 0
      %b = extractvalue { i32, i32 } %pair, 1
      %c = call i32 @own()
      %d = call i32 @chosen()
      %slot = getelementptr i8, ptr addrspace(1) @table, i64 8
      %pointer = load ptr addrspace(1), ptr addrspace(1) %slot
      %e = load i32, ptr addrspace(1) %pointer
      %1 = insertelement <5 x i32> poison, i32 %a, i32 0
      %2 = insertelement <5 x i32> %1, i32 %b, i32 1
      %3 = insertelement <5 x i32> %2, i32 %c, i32 2
      %4 = insertelement <5 x i32> %3, i32 %d, i32 3
      %5 = insertelement <5 x i32> %4, i32 %e, i32 4
      store <5 x i32> %5, ptr addrspace(1) %out, align 4
      ret void
    }";
const SECOND: &str = "
    @numbers = internal addrspace(1) global [2 x i32] [i32 8, i32 9]
    @table = addrspace(1) global { i32, ptr addrspace(1) }
      { i32 0, ptr addrspace(1) getelementptr (i32, ptr addrspace(1) @numbers, i64 1) }
    @chosen = alias i32 (), ptr @own
    define internal i32 @own() {
      ret i32 2
    }";
const LIBRARY: &str = "
    @__oclc_ISA_version = external addrspace(4) constant i32
    @unused = addrspace(1) global [3 x i8] zeroinitializer
    define i32 @chosen() {
      ret i32 3
    }
    define { i32, i32 } @pair(i32 %x) {
      %version = load i32, ptr addrspace(4) @__oclc_ISA_version
      %1 = insertvalue { i32, i32 } poison, i32 %x, 0
      %2 = insertvalue { i32, i32 } %1, i32 %version, 1
      ret { i32, i32 } %2
    }";

fn link(processor: &str, second: &str, library: &str) -> Result<Vec<u8>, Error> {
    let [kernel, second, library] = [KERNEL, second, library].map(str::as_bytes);
    let inputs = [Input::new("a.ll", kernel), Input::new("b.ll", second), Input::library("c.ll", library)];
    compile_linked(&inputs, &options(processor)).map(|compiled| compiled.bytes)
}

fn load(source: &str) -> CodeObject {
    CodeObject::read(&wavelift::compile(source.as_bytes(), &options("gfx942")).unwrap().bytes, 0).unwrap()
}

#[test]
fn names_are_resolved_across_inputs() {
    for (processor, version) in PROCESSORS.into_iter().zip([9402, 11000, 12001, 9010, 10300]) {
        let code = link(processor, SECOND, LIBRARY).unwrap();
        assert_eq!(run(&code, 1, &[], 5).unwrap(), [7, version, 1, 2, 9]);
        assert!(CodeObject::read(&code, 0).unwrap().symbols.iter().all(|symbol| symbol.name != "unused"));
    }
}

#[test]
fn an_error_names_its_own_input() {
    let missing = LIBRARY.replace("__oclc_ISA_version", "absent");
    let cases = [
        (SECOND, "", (0, 9), "`@pair` is not defined, but `@test` uses it"),
        (SECOND, &missing[..], (2, 8), "`@absent` is not defined"),
        ("\nwrong", LIBRARY, (1, 2), "expected LLVM IR"),
        ("\ndefine amdgpu_kernel void @test() {\nret void\n}", LIBRARY, (1, 2), "`@test` is also defined in a.ll"),
        ("@table = addrspace(4) constant i32 0", LIBRARY, (0, 2), "but a variable in address space 4 in b.ll"),
    ];
    for (second, library, place, text) in cases {
        let library = if library.is_empty() { "declare void @other()" } else { library };
        let error = link("gfx942", second, library).unwrap_err();
        assert!((error.input, error.line) == place && error.message.contains(text), "{error:?}");
    }
}

#[test]
fn constructors_run_in_a_kernel_by_priority() {
    let source = "
        @llvm.global_ctors = appending global [2 x { i32, ptr, ptr }]
          [{ i32, ptr, ptr } { i32 300, ptr @late, ptr null }, { i32, ptr, ptr } { i32 200, ptr @early, ptr null }]
        define internal void @late() {
          call void @llvm.amdgcn.s.sleep(i32 2)
          ret void
        }
        define internal void @early() {
          call void @llvm.amdgcn.s.sleep(i32 1)
          ret void
        }";
    let object = load(source);
    assert_eq!(object.kernel("amdgcn.device.init").unwrap().metadata.kind, Some(KernelKind::Init));
    assert!(assembly(source).split_once("s_sleep 1").unwrap().1.contains("s_sleep 2"));
}

#[test]
fn a_variable_is_exported_under_its_alias() {
    let object = load("@own = internal addrspace(1) global i64 5\n@public = alias i64, ptr addrspace(1) @own");
    let find = |name| object.symbols.iter().find(|symbol| symbol.name == name).map(|it| (it.address, it.size));
    let (address, size) = find("public").unwrap();
    assert_eq!(object.bytes_from(address).unwrap()[..size as usize], 5u64.to_le_bytes());
}

#[test]
fn version_4_has_its_own_hidden_arguments() {
    let object = load(
        r#"define amdgpu_kernel void @test(ptr addrspace(1) %out) "amdgpu-no-default-queue" {
          %hidden = call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
          store ptr addrspace(4) %hidden, ptr addrspace(1) %out
          ret void
        }
        !llvm.module.flags = !{!0}
        !0 = !{i32 1, !"amdgpu_code_object_version", i32 400}"#,
    );
    let arguments = object.kernels[0].metadata.arguments.iter().map(|argument| (argument.offset, argument.kind));
    use ArgumentKind::*;
    let expected =
        [(32, HiddenHostcallBuffer), (40, HiddenNone), (48, HiddenCompletionAction), (56, HiddenMultigridSyncArg)];
    assert_eq!((object.version, &arguments.collect::<Vec<_>>()[4..]), (Version::V4, &expected[..]));
}

#[test]
fn opencl_hints_and_local_pointers_reach_the_metadata() {
    let object = load(
        "define amdgpu_kernel void @test(ptr addrspace(3) %local) !vec_type_hint !{<3 x i16> poison, i32 0} {
          %hidden = call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
          store ptr addrspace(4) %hidden, ptr addrspace(3) %local
          ret void
        }",
    );
    let metadata = &object.kernels[0].metadata;
    assert_eq!(metadata.vector_type_hint.as_deref(), Some("ushort3"));
    assert!(metadata.arguments.iter().any(|argument| argument.kind == ArgumentKind::HiddenDynamicLdsSize));
}

fn assembly(source: &str) -> String {
    let mut options = options("gfx942");
    options.emit = Emit::Assembly;
    String::from_utf8(wavelift::compile(source.as_bytes(), &options).unwrap().bytes).unwrap()
}

pub const LOCATED: &str = r#"
    define amdgpu_kernel void @test() !dbg !3 {
      call void @llvm.amdgcn.s.sleep(i32 1), !dbg !4
      call void @llvm.amdgcn.s.sleep(i32 2), !dbg !5
      ret void
    }
    !llvm.dbg.cu = !{!0}
    !llvm.module.flags = !{!8}
    !0 = distinct !DICompileUnit(language: DW_LANG_C, file: !1, emissionKind: LineTablesOnly)
    !1 = !DIFile(filename: "a \22b\22.py", directory: "/src")
    !2 = !DIFile(filename: "/lib/c.py", directory: "/src")
    !3 = distinct !DISubprogram(name: "file: !2, (", file: !1, type: !7, spFlags: DISPFlagDefinition, unit: !0)
    !4 = !DILocation(line: 12, column: 3, scope: !3)
    !5 = !DILocation(line: 40, scope: !6)
    !6 = !DILexicalBlockFile(scope: !3, file: !2, discriminator: 0)
    !7 = !DISubroutineType(types: !{})
    !8 = !{i32 2, !"Debug Info Version", i32 3}"#;

#[test]
fn assembly_gives_source_lines() {
    let text = assembly(LOCATED);
    for part in [
        "\t.file 1 \"/src/a \\042b\\042.py\"\n\t.file 2 \"/lib/c.py\"\n",
        ".loc 1 12 3\n\ts_sleep 1\n\t.loc 2 40 0\n\ts_sleep 2",
    ] {
        assert!(text.contains(part), "{text}");
    }
}
