//! Random loops whose inline assembly really destroys what it lists as clobbered, while many values are live.

use std::fmt::Write;

use crate::{PROCESSORS, options, run};

const LANES: u32 = 4;

/// Value `to` becomes itself plus value `from`, plus a scalar that starts as `to`.
struct Step {
    to: usize,
    from: usize,
}

fn statement(rng: &mut fastrand::Rng, number: usize, [to, from, scalar]: [&str; 3]) -> String {
    let (mut text, mut clobbers) = (String::new(), String::new());
    for (file, limit) in [('v', 14), ('s', 40)] {
        for index in (0..limit).filter(|_| rng.u8(..4) == 0) {
            write!(text, "{file}_mov_b32 {file}{index}, -1\\0A").unwrap();
            write!(clobbers, ",~{{{file}{index}}}").unwrap();
        }
    }
    let effect = if rng.bool() { "sideeffect" } else { "" };
    let input = ["v", "v", "{v15}"][rng.usize(..3)];
    let (output, first) = [("=v", "0"), ("=&v", "v"), ("={v14}", "0")][rng.usize(..3)];
    format!(
        "%r{number} = call {{i32, i32}} asm {effect} \"{text}v_add3_u32 $0, $2, $3, $4\\0As_add_u32 $1, $4, 1\", \
         \"{output},=s,{first},{input},s{clobbers}\"(i32 {to}, i32 {from}, i32 {scalar})\n\
         %v{number} = extractvalue {{i32, i32}} %r{number}, 0\n%s{number} = extractvalue {{i32, i32}} %r{number}, 1\n"
    )
}

/// Each lane runs the steps once more than the lane before it, and stores all values.
fn source(rng: &mut fastrand::Rng, count: usize, steps: &[Step]) -> String {
    let mut names: Vec<_> = (0..count).map(|at| [format!("%pv{at}"), format!("%ps{at}")]).collect();
    let mut body = String::new();
    for (number, &Step { to, from }) in steps.iter().enumerate() {
        body += &statement(rng, number, [&names[to][0], &names[from][0], &names[to][1]]);
        names[to] = [format!("%v{number}"), format!("%s{number}")];
    }
    let (mut phis, mut stores) = (String::new(), String::new());
    for (at, [vector, scalar]) in names.iter().enumerate() {
        writeln!(phis, "%pv{at} = phi i32 [%id, %entry], [{vector}, %loop]").unwrap();
        writeln!(phis, "%ps{at} = phi i32 [{at}, %entry], [{scalar}, %loop]").unwrap();
        writeln!(stores, "%p{at} = getelementptr [{count} x i32], ptr addrspace(1) %out, i32 %id, i32 {at}").unwrap();
        writeln!(stores, "store i32 {vector}, ptr addrspace(1) %p{at}").unwrap();
    }
    format!(
        "define amdgpu_kernel void @test(ptr addrspace(1) %out, ptr addrspace(1) %in) {{
        entry: %id = call i32 @llvm.amdgcn.workitem.id.x()\n br label %loop
        loop: %round = phi i32 [0, %entry], [%next, %loop]\n{phis}{body}%next = add i32 %round, 1
        %more = icmp ule i32 %next, %id\n br i1 %more, label %loop, label %done\n done: {stores}ret void }}"
    )
}

fn expected(count: usize, steps: &[Step]) -> Vec<u32> {
    let lane = |lane: u32| {
        let (mut vectors, mut scalars) = (vec![lane; count], (0..count as u32).collect::<Vec<_>>());
        for &Step { to, from } in (0..=lane).flat_map(|_| steps) {
            vectors[to] = vectors[to].wrapping_add(vectors[from]).wrapping_add(scalars[to]);
            scalars[to] += 1;
        }
        vectors
    };
    (0..LANES).flat_map(lane).collect()
}

#[test]
fn live_values_survive_random_clobbers() {
    for seed in 0..60 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let count = rng.usize(2..40);
        let steps: Vec<_> =
            (0..rng.usize(1..30)).map(|_| Step { to: rng.usize(..count), from: rng.usize(..count) }).collect();
        let (source, expected) = (source(&mut rng, count, &steps), expected(count, &steps));
        for processor in PROCESSORS {
            let mut options = options(processor);
            (options.max_vgprs, options.max_sgprs) = (rng.bool().then_some(24), rng.bool().then_some(36));
            let compiled = wavelift::compile(source.as_bytes(), &options);
            let code = compiled.unwrap_or_else(|error| panic!("seed {seed} on {processor}: {error}")).bytes;
            assert_eq!(run(&code, LANES, &[], expected.len()).as_ref(), Ok(&expected), "seed {seed} on {processor}");
        }
    }
}
