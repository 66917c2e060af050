//! Many files and processors in one `wavelift compile`.

use crate::directory::Directory;

#[test]
fn each_output_is_what_a_compile_of_its_own_gives() {
    let here = Directory::new();
    here.succeeds("compile saxpy.ll gemm.ll --mcpu gfx942:xnack-,gfx1100 --out-dir new/out");
    here.succeeds("compile saxpy.ll gemm.ll --mcpu gfx1100 --emit asm --jobs 1");
    for kernel in ["saxpy", "gemm"] {
        for (flags, output) in [
            ("--mcpu gfx942:xnack-", format!("new/out/{kernel}.gfx942_xnack-.hsaco")),
            ("--mcpu gfx1100", format!("new/out/{kernel}.gfx1100.hsaco")),
            ("--mcpu gfx1100 --emit asm", format!("{kernel}.s")),
        ] {
            here.succeeds(&format!("compile {kernel}.ll {flags} -o alone"));
            assert_eq!(here.read(&output), here.read("alone"), "{output}");
        }
    }
}

#[test]
fn with_one_output_the_inputs_are_linked() {
    let assembly = Directory::new().succeeds("compile saxpy.ll gemm.ll --mcpu gfx942 --emit asm -o -");
    assert!(assembly.contains("\nsaxpy:") && assembly.contains("\ngemm:"));
}

#[test]
fn outputs_that_collide_are_wrong_usage() {
    let here = Directory::new();
    here.write("other/saxpy.ll", here.read("saxpy.ll"));
    here.write("saxpy.o", "a library");
    here.succeeds("compile saxpy.ll other/saxpy.ll --mcpu gfx942");
    for (line, cause) in [
        ("saxpy.ll other/saxpy.ll --out-dir out", "out/saxpy.hsaco would be the output of both"),
        ("gemm.ll other/../gemm.ll", "of both"),
        ("gemm.ll --mcpu gfx942", "of both"),
        ("saxpy.ll --link ./saxpy.o --emit obj", "would replace the input"),
        ("saxpy.ll --mcpu gfx1100 -o out", "use --out-dir"),
        ("saxpy.ll -", "standard input has no name"),
        ("saxpy.ll gemm.ll --mcpu gfx1", "unknown processor"),
    ] {
        here.fails(&format!("compile {line} --mcpu gfx942"), 2, cause);
    }
}

#[test]
fn every_failure_is_named_and_nothing_is_written() {
    let here = Directory::new();
    here.write("bad.ll", "\nnonsense");
    let (status, errors) = here.wavelift("compile bad.ll saxpy.ll absent.ll --mcpu gfx942 --out-dir out");
    let starts = ["error: bad.ll:2: ", "error: cannot read absent.ll", "error: 2 of 3 compiles failed"];
    assert!(status == 1 && errors.lines().count() == 3, "{errors}");
    assert!(errors.lines().zip(starts).all(|(line, start)| line.starts_with(start)), "{errors}");
    assert!(!here.0.path().join("out").exists());
}
