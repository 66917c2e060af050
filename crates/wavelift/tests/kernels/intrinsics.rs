//! Each arithmetic and matrix intrinsic, compiled by both `llc-22` and Wavelift and run on the same random lanes.

use std::collections::HashSet;
use std::fmt::Write;
use std::fs;

use fastrand::Rng;
use wavelift::Emit;
use wavelift_ir::{Effect, Intrinsic, Slot, Type};

use crate::against_llvm::tool;
use crate::{options, run_kernel};

const TARGETS: [(&str, u32); 8] = [
    ("gfx90a", 64),
    ("gfx942", 64),
    ("gfx950", 64),
    ("gfx1030", 32),
    ("gfx1100", 32),
    ("gfx1100", 64),
    ("gfx1201", 32),
    ("gfx1201", 64),
];
/// The room for one value of one lane.
const DWORDS: usize = 32;
const MOST_OPERANDS: usize = 7;

/// The choices of types to try for a signature's overloads.
fn overloads(intrinsic: Intrinsic) -> Vec<Vec<Type>> {
    let ["llvm", "amdgcn", "wmma" | "swmmac", result, _, factor, ..] =
        intrinsic.name().split('.').collect::<Vec<_>>()[..]
    else {
        return vec![Vec::new()];
    };
    let filling = |dwords: u32, format: &str| match format {
        "f32" => Type::F32.vector(dwords),
        "f16" => Type::F16.vector(2 * dwords),
        "bf16" => Type::I16.vector(2 * dwords),
        _ if dwords == 1 => Type::I32,
        _ => Type::I32.vector(dwords),
    };
    let mut choices = Vec::new();
    for d in [2, 4, 8] {
        for (a, b) in [(1, 1), (1, 2), (2, 4), (4, 8), (8, 8)] {
            choices.push(vec![filling(d, result), filling(a, factor), filling(b, factor), Type::I32]);
        }
    }
    choices
}

/// A kernel that calls the intrinsic on loaded operands, unless it takes or gives what memory does not hold.
fn kernel(name: &str, intrinsic: Intrinsic, overloads: &[Type], rng: &mut Rng) -> Option<String> {
    let (signature, mut unused) = (intrinsic.signature(), overloads.iter());
    let mut type_in = |slot| {
        let ty = match slot {
            Slot::Exactly(ty) => ty,
            Slot::Same(index) => *overloads.get(index)?,
            _ => *unused.next()?,
        };
        (ty != Type::I1 && !ty.is_pointer()).then_some(ty)
    };
    let result = type_in(signature.result)?;
    let mut text = format!(
        "define amdgpu_kernel void @{name}(ptr addrspace(1) %out, ptr addrspace(1) %in) {{\n\
         %id = call i32 @llvm.amdgcn.workitem.id.x()\n"
    );
    let mut operands = Vec::new();
    for (index, &slot) in signature.operands.iter().enumerate() {
        operands.push(match slot {
            // RDNA 4 has no accumulators in high halves.
            Slot::Immediate(ty) if intrinsic.name().ends_with("16") && intrinsic.is_matrix() && ty == Type::I1 => {
                "i1 0".into()
            }
            Slot::Immediate(Type::I1) => format!("i1 {}", rng.bool()),
            Slot::Immediate(ty) => format!("{ty} {}", rng.u8(..if intrinsic.is_matrix() { 2 } else { 4 })),
            _ => {
                let ty = type_in(slot)?;
                let rows = format!("[{MOST_OPERANDS} x [{DWORDS} x i32]]");
                writeln!(text, "%p{index} = getelementptr {rows}, ptr addrspace(1) %in, i32 %id, i32 {index}").unwrap();
                writeln!(text, "%v{index} = load {ty}, ptr addrspace(1) %p{index}, align 16").unwrap();
                format!("{ty} %v{index}")
            }
        });
    }
    writeln!(text, "%result = call {result} @{}({})", intrinsic.name(), operands.join(", ")).unwrap();
    writeln!(text, "%place = getelementptr [{DWORDS} x i32], ptr addrspace(1) %out, i32 %id").unwrap();
    Some(text + &format!("store {result} %result, ptr addrspace(1) %place, align 16\nret void\n}}\n"))
}

/// The modifiers of the kernel's matrix or conversion instruction, after its mnemonic.
fn spelling<'a>(assembly: &'a str, kernel: &str) -> Vec<&'a str> {
    let lines = assembly.lines().skip_while(|line| !line.starts_with(&format!("{kernel}:")));
    let is_wanted = |line: &&str| ["v_cvt", "v_mfma", "v_smfmac", "v_swmmac"].iter().any(|it| line.starts_with(it));
    let mut words = lines.map(str::trim).find(is_wanted).expect(kernel).split(' ');
    words
        .next()
        .into_iter()
        .chain(words.filter(|word| word.contains(':') && !word.starts_with(['v', 'a']) || word.starts_with("abid")))
        .collect()
}

#[test]
fn each_intrinsic_computes_what_llvm_s_code_does() {
    let folder = tempfile::tempdir().unwrap();
    let (folder, mut rng) = (folder.path(), Rng::with_seed(1));
    // With bit 6 of each byte clear, no float is infinite or NaN.
    let input: Vec<u32> = (0..64 * MOST_OPERANDS * DWORDS).map(|_| rng.u32(..) & 0xbfbf_bfbf).collect();
    let is_arithmetic = |it: &&Intrinsic| {
        it.effect() == Effect::Pure
            && it.name().starts_with("llvm.amdgcn.")
            && !it.is_second_result()
            && !it.signature().operands.is_empty()
            && (it.is_matrix() || !it.is_convergent() || it.name().ends_with("var"))
    };
    let (mut covered, mut failures) = (HashSet::new(), Vec::new());
    for (processor, lanes) in TARGETS {
        let mut options = options(&format!("{processor}:wavefrontsize{lanes}+"));
        let (mut module, mut names) = (String::new(), Vec::new());
        for &intrinsic in Intrinsic::ALL.iter().filter(is_arithmetic) {
            for (index, overloads) in overloads(intrinsic).iter().enumerate() {
                let name = format!("{intrinsic:?}_{index}");
                let Some(text) = kernel(&name, intrinsic, overloads, &mut rng) else { continue };
                if wavelift::compile(text.as_bytes(), &options).is_ok() {
                    module += &text;
                    names.push(name);
                    covered.insert(intrinsic);
                }
            }
        }
        fs::write(folder.join("in.ll"), &module).unwrap();
        let llc = format!("llc-22 in.ll -mtriple=amdgcn-amd-amdhsa -mcpu={processor} -mattr=+wavefrontsize{lanes}");
        tool(folder, &format!("{llc} -filetype=obj -o theirs.o"));
        tool(folder, "ld.lld-22 -shared theirs.o -o theirs.hsaco");
        let codes = [
            wavelift::compile(module.as_bytes(), &options).unwrap().bytes,
            fs::read(folder.join("theirs.hsaco")).unwrap(),
        ];
        tool(folder, &format!("{llc} -o theirs.s"));
        options.emit = Emit::Assembly;
        let texts =
            [wavelift::compile(module.as_bytes(), &options).unwrap().bytes, fs::read(folder.join("theirs.s")).unwrap()];
        let texts = texts.map(|text| String::from_utf8(text).unwrap());
        for name in names {
            let [ours, theirs] = codes.each_ref().map(|code| run_kernel(code, &name, lanes, &input, 64 * DWORDS));
            // What the simulator cannot run must at least be the same instruction.
            let agrees =
                if theirs.is_ok() { ours == theirs } else { spelling(&texts[0], &name) == spelling(&texts[1], &name) };
            failures.extend(
                (!agrees).then(|| format!("{name} on {processor}: wave{lanes} {:?}", [ours.err(), theirs.err()])),
            );
        }
    }
    let is_due = |it: &&Intrinsic| it.name().contains(".cvt.") || it.is_matrix() && !it.name().contains(".scale.");
    failures.extend(
        Intrinsic::ALL
            .iter()
            .filter(is_due)
            .filter(|it| !covered.contains(it))
            .map(|it| format!("{it:?} compiles nowhere")),
    );
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}
