//! MIR text in and out.

use wavelift_llvm_mir::{optimise_mir, verify};

const MASKS: &str = include_str!("masks.mir");

fn instructions(text: &str) -> Vec<&str> {
    let body = text.lines().skip_while(|line| !line.starts_with("body:")).map(str::trim);
    body.filter(|line| !line.starts_with(';') && !line.contains(':') && line.contains('_')).collect()
}

fn optimised(text: &str, processor: &str, features: &str) -> String {
    let text = optimise_mir(text, processor, features).unwrap();
    assert_eq!(verify(&text), Ok(()));
    text
}

#[test]
fn each_rewrite_gives_the_listed_instructions() {
    let expected: Vec<_> = MASKS.lines().filter_map(|line| line.trim().strip_prefix("; => ")).collect();
    assert_eq!(instructions(&optimised(MASKS, "gfx1100", "")), expected);
}

#[test]
fn the_processor_and_the_wave_size_decide_the_rewrites() {
    let counts = |text: String| ["V_CMPX", "SAVEEXEC"].map(|it| instructions(&text).concat().matches(it).count());
    assert_eq!(counts(optimised(MASKS, "gfx1010", "")), [0, 3]);
    assert_eq!(counts(optimised(MASKS, "gfx1100", "+wavefrontsize64")), [0, 1]);
    let ir = "--- |\n  define void @masks() #0 { ret void }\n  attributes #0 = { \"target-cpu\"=\"gfx1030\" }\n...\n";
    assert_eq!(counts(optimised(&format!("{ir}{MASKS}"), "fiji", "")), [1, 2]);
    assert_eq!(optimise_mir(MASKS, "gfx9999", "").unwrap_err().cause, "unknown processor `gfx9999`");
}

#[test]
fn a_body_is_laid_out_as_llc_does() {
    let body = |text: &str| format!("---\nname: f\nbody: |\n{}\n...\n", text.replace('|', "\n"));
    let input = "  ; CHECK: x|  bb.2:|    S_CBRANCH_SCC0 %bb.7, implicit $scc|  bb.5:|    successors: %bb.2(1), %bb.7(3)|  bb.7:";
    let output = "  bb.0:|    successors: %bb.2(0x40000000), %bb.1(0x40000000)|  |    S_CBRANCH_SCC0 %bb.2, implicit $scc|  \
                  |  bb.1:|    successors: %bb.0(0x20000000), %bb.2(0x60000000)|  |  bb.2:";
    assert_eq!(optimised(&format!("# RUN: x\n{}", body(input)), "gfx1100", ""), body(output));
}

#[test]
fn line_endings_and_a_byte_order_mark_change_nothing() {
    let saved = format!("\u{feff}{}", MASKS.replace('\n', "\r\n"));
    assert_eq!(optimised(&saved, "gfx1100", ""), optimised(MASKS, "gfx1100", ""));
}

#[test]
fn faults_are_named_with_their_lines() {
    let cases = [
        ("$vgpr2 =", "%2:vgpr_32 =", 9, "registers must be assigned"),
        ("$vgpr2 =", "$vgpr2_vgpr4 =", 9, "unknown register"),
        ("EXECZ %bb.2", "EXECZ %bb.9", 14, "there is no `bb.9`"),
        ("bb.1:", "bb.0:", 21, "defined twice"),
        ("liveins: $vgpr0, $vgpr1, $sgpr8", "successors: %bb.1", 8, "`$vgpr0` is read but holds no value"),
        ("liveins: $vgpr0,", "successors: %bb.1\n    liveins: $vgpr0,", 15, "not a successor"),
        ("S_CBRANCH_EXECZ %bb.2,", "S_NOP 0,", 14, "follows a terminator"),
        ("S_XOR_B32 renamable $sgpr1", "S_XOR_B32 $vcc_lo", 12, "`$vcc_lo` is read but holds no value"),
        ("S_OR_B32 $sgpr2", "S_OR_B64 $sgpr2", 45, "wrong class"),
        ("0x000000000000000C", "0x0000000000000003", 45, "`$sgpr5` is read"),
    ];
    for (old, new, line, cause) in cases {
        let error = verify(&MASKS.replacen(old, new, 1)).unwrap_err();
        assert!(error.line == line && error.cause.contains(cause), "{new}: {error:?}");
    }
}

#[test]
fn damaged_text_is_refused_at_one_of_its_lines_or_stays_readable() {
    let words: Vec<_> = MASKS.split_inclusive([' ', '\n', ',', '_', '$']).collect();
    let mut rng = fastrand::Rng::with_seed(5);
    for _ in 0..3000 {
        let mut damaged = words.clone();
        for _ in 0..rng.usize(1..4) {
            let source =
                if rng.bool() { &words[..] } else { &["", "\"", "é", "(", ")", "{\n", "/*", ";", "::", "255"] };
            damaged[rng.usize(..words.len())] = source[rng.usize(..source.len())];
        }
        let text = damaged.concat();
        match optimise_mir(&text, "gfx1100", "") {
            Ok(text) => assert!(optimise_mir(&text, "gfx1100", "").is_ok(), "{text}"),
            Err(error) => assert!((1..=text.lines().count()).contains(&(error.line as usize)), "{error}"),
        }
        assert!(verify(&text).err().is_none_or(|error| error.line > 0));
    }
}

#[cfg(feature = "llvm-tests")]
#[test]
fn llc_gives_the_same_instructions() {
    for processor in ["gfx1010", "gfx1030", "gfx1100", "gfx1201"] {
        let mut llc = std::process::Command::new("llc-22");
        llc.args(["-mtriple=amdgcn", "-run-pass=si-optimize-exec-masking", "-o", "-", "tests/masks.mir"]);
        let theirs = llc.arg(format!("-mcpu={processor}")).output().unwrap().stdout;
        let (ours, theirs) = (optimised(MASKS, processor, ""), String::from_utf8(theirs).unwrap());
        assert_eq!(instructions(&ours), instructions(&theirs), "{processor}");
    }
}
