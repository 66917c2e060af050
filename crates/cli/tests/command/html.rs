//! `wavelift report --html`, by the data that the page holds.

use serde_json::Value;

use crate::directory::Directory;

fn data(page: &str) -> Value {
    let (_, rest) = page.split_once(r#"id="data">"#).unwrap();
    serde_json::from_str(rest.split_once('<').unwrap().0).unwrap()
}

fn column<'a>(function: &'a Value, name: &str) -> &'a [Value] {
    function[name].as_array().unwrap()
}

#[test]
fn the_page_has_the_code_that_compile_gives_with_its_loops_and_spills() {
    let here = Directory::new();
    let source = String::from_utf8(here.read("gemm.ll")).unwrap();
    here.write("gemm.ll", source.replace("nounwind", r#""amdgpu-num-vgpr"="24""#));
    let data = data(&here.succeeds("report gemm.ll --mcpu gfx1100 --html"));
    let (function, assembly) = (&data["functions"][0], here.succeeds("compile gemm.ll --mcpu gfx1100 --emit asm -o -"));
    let texts: Vec<&str> = column(function, "text").iter().map(|text| text.as_str().unwrap()).collect();
    let assembly = assembly.replace(".LBB0_", ".L");
    let instructions = assembly.lines().filter(|it| it.starts_with('\t') && !it.trim().starts_with('.'));
    assert_eq!(instructions.map(str::trim).collect::<Vec<_>>(), texts);

    for (at, text) in texts.iter().enumerate() {
        let spill = [("scratch_store", "to_scratch"), ("scratch_load", "from_scratch")].into_iter();
        assert_eq!(function["spill"][at].as_str(), spill.filter(|it| text.starts_with(it.0)).map(|it| it.1).next());
        assert!(function["vgprs"][at].as_u64().unwrap() <= 24);
        if text.contains("fma") {
            let line = function["input"][at][1].as_u64().unwrap() as usize;
            assert!(function["loopDepth"][at] != 0 && source.lines().nth(line - 1).unwrap().contains("@llvm.fma"));
            assert!(function["vgprs"][at].as_u64().unwrap() + function["spilledVgprs"][at].as_u64().unwrap() >= 16);
        }
    }
    assert!(column(function, "spill").contains(&"to_scratch".into()) && texts.iter().any(|text| text.contains("fma")));
}

#[test]
fn names_and_source_lines_stay_text() {
    let (here, markup) = (Directory::new(), "</script><!--<b>{data}");
    here.write("kernel.c", format!("far away\n\n\n\n\n{markup}\n"));
    let source = format!(
        r#"define amdgpu_kernel void @"{markup}"(ptr addrspace(1) %out) !dbg !1 {{
          store i32 7, ptr addrspace(1) %out, !dbg !2
          ret void
        }}
        !0 = !DIFile(filename: "kernel.c", directory: "")
        !1 = distinct !DISubprogram(name: "kernel", file: !0)
        !2 = !DILocation(line: 6, column: 1, scope: !1)"#
    );
    here.write("kernel.ll", source);
    here.succeeds("report kernel.ll --mcpu gfx942 --html -o page.html");
    let page = String::from_utf8(here.read("page.html")).unwrap();
    assert!(!page.contains("<b>") && !page.contains("far away"));
    let data = data(&page);
    assert_eq!(data["functions"][0]["name"], markup);
    assert_eq!(data["source"][0]["lines"][3], serde_json::json!([6, markup]));
}
