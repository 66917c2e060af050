//! Seeded random programs, whose results this file works out for itself.
//!
//! A program changes a set of variables along an arbitrary graph, irreducible loops included. Half the variables start
//! uniform and are computed only from each other, so that uniform and divergent branches mix, and values that were
//! uniform meet at divergent joins. Every back edge spends fuel, so every program ends.

use std::fmt::Write;

use fastrand::Rng;

use crate::{PROCESSORS, options, run};

const WORK_ITEMS: u32 = 70;
const FUEL: u32 = 9;
const FLAGS: usize = 3;

/// An operation on two words: its IR, which leaves the result in `R`, and its meaning.
struct Operation(&'static str, fn(u32, u32) -> u32);

#[rustfmt::skip]
const OPERATIONS: &[Operation] = &[
    Operation("R = add i32 A, B", u32::wrapping_add),
    Operation("R = sub i32 A, B", u32::wrapping_sub),
    Operation("R = xor i32 A, B", |a, b| a ^ b),
    Operation("R.1 = mul i32 A, 2654435761; R = add i32 R.1, B", |a, b| a.wrapping_mul(2654435761).wrapping_add(b)),
    Operation("R.1 = shl i32 A, 3; R = add i32 R.1, B", |a, b| (a << 3).wrapping_add(b)),
    Operation("R.1 = lshr i32 A, 9; R.2 = and i32 R.1, 1023; R = xor i32 R.2, B", |a, b| a >> 9 & 1023 ^ b),
    Operation("R = call i32 @llvm.fshl.i32(i32 A, i32 A, i32 B)", u32::rotate_left),
    Operation("R.1 = or i32 B, 1; R.2 = urem i32 A, R.1; R = add i32 R.2, B", |a, b| (a % (b | 1)).wrapping_add(b)),
    Operation("R.1 = trunc i32 A to i8; R.2 = sext i8 R.1 to i32; R = sub i32 B, R.2", |a, b| b.wrapping_sub(a as i8 as u32)),
    Operation(
        "R.1 = sext i32 A to i64; R.2 = zext i32 B to i64; R.3 = mul i64 R.1, R.2; R.4 = lshr i64 R.3, 19; R = trunc i64 R.4 to i32",
        |a, b| ((a as i32 as u64).wrapping_mul(b.into()) >> 19) as u32,
    ),
    Operation(
        "R.1 = bitcast i32 A to <2 x i16>; R.2 = bitcast i32 B to <2 x i16>; \
         R.3 = shufflevector <2 x i16> R.1, <2 x i16> R.2, <2 x i32> <i32 1, i32 2>; R.4 = add <2 x i16> R.3, R.2; \
         R = bitcast <2 x i16> R.4 to i32",
        |a, b| (a >> 16).wrapping_add(b) & 0xffff | b.wrapping_add(b >> 16) << 16,
    ),
    Operation(
        "R.1 = and i32 A, 4095; R.2 = uitofp i32 R.1 to float; R.3 = fmul float R.2, 3.0; R.4 = fptoui float R.3 to i32; \
         R = xor i32 R.4, B",
        |a, b| (3 * (a & 4095)) ^ b,
    ),
];

#[derive(Clone, Copy)]
enum Statement {
    Compute { to: usize, operation: usize, a: usize, b: usize },
    Compare { flag: usize, a: usize, b: usize },
    Choose { to: usize, flag: usize, other: usize },
}

#[derive(Clone, Copy)]
enum Condition {
    Flag(usize),
    Bit { variable: usize, bit: u32 },
}

struct Block {
    statements: Vec<Statement>,
    /// Where to go if the condition holds; otherwise the next block follows.
    branch: Option<(Condition, usize)>,
}

struct Program {
    /// The even ones start uniform.
    variables: usize,
    blocks: Vec<Block>,
}

impl Program {
    fn generate(rng: &mut Rng) -> Program {
        let (variables, count) =
            (2 * if rng.u8(..4) == 0 { rng.usize(15..25) } else { rng.usize(2..6) }, rng.usize(4..20));
        let divergence = rng.f32();
        let uniform = |rng: &mut Rng| 2 * rng.usize(..variables / 2);
        let like = |rng: &mut Rng, to: usize| if to.is_multiple_of(2) { uniform(rng) } else { rng.usize(..variables) };
        let statement = |rng: &mut Rng| {
            let (to, flag) = (rng.usize(..variables), rng.usize(..FLAGS));
            match rng.u8(..8) {
                0 => Statement::Compare { flag, a: like(rng, flag), b: like(rng, flag) },
                1 => Statement::Choose { to: to | flag & 1, flag, other: like(rng, to) },
                _ => Statement::Compute {
                    to,
                    operation: rng.usize(..OPERATIONS.len()),
                    a: like(rng, to),
                    b: like(rng, to),
                },
            }
        };
        let block = |index: usize| {
            let statements = (0..rng.usize(..5)).map(|_| statement(rng)).collect();
            let variable = uniform(rng) + usize::from(rng.f32() < divergence);
            let condition = if rng.u8(..4) == 0 {
                Condition::Flag(rng.usize(..FLAGS))
            } else {
                Condition::Bit { variable, bit: rng.u32(..20) }
            };
            let target = (index + rng.usize(..9)).saturating_sub(3).min(count - 1);
            Block { statements, branch: (index + 1 < count && target != index + 1).then_some((condition, target)) }
        };
        Program { variables, blocks: (0..count).map(block).collect() }
    }

    /// What one work-item leaves in its variables, flags and fuel.
    fn evaluate(&self, input: &[u32], item: u32) -> Vec<u32> {
        let start = |index: usize| input[index].wrapping_mul(if index % 2 == 1 { 2 * item + 1 } else { 1 });
        let mut words: Vec<u32> = (0..self.variables).map(start).collect();
        let (mut flags, mut fuel, mut at) = ([false; FLAGS], FUEL, 0);
        while let Some(block) = self.blocks.get(at) {
            for &statement in &block.statements {
                match statement {
                    Statement::Compute { to, operation, a, b } => {
                        words[to] = OPERATIONS[operation].1(words[a], words[b])
                    }
                    Statement::Compare { flag, a, b } => flags[flag] ^= words[a] < words[b],
                    Statement::Choose { to, flag, other } => words[to] = words[if flags[flag] { other } else { to }],
                }
            }
            let holds = |condition| match condition {
                Condition::Flag(flag) => flags[flag],
                Condition::Bit { variable, bit } => words[variable] >> bit & 1 == 1,
            };
            let goes_back = block.branch.is_some_and(|(_, target)| target <= at);
            fuel = fuel.saturating_sub(goes_back.into());
            at = block
                .branch
                .filter(|&(condition, _)| holds(condition) && (fuel > 0 || !goes_back))
                .map_or(at + 1, |branch| branch.1);
        }
        words.into_iter().chain(flags.map(u32::from)).chain([fuel]).collect()
    }

    /// The variables, the flags and the fuel.
    fn slots(&self) -> usize {
        self.variables + FLAGS + 1
    }

    fn type_of(&self, slot: usize) -> &'static str {
        if (self.variables..self.variables + FLAGS).contains(&slot) { "i1" } else { "i32" }
    }

    /// The kernel, in which every block has a phi for every slot.
    fn source(&self) -> String {
        let mut entry = String::from(
            "define amdgpu_kernel void @test(ptr addrspace(1) noalias %out, ptr addrspace(1) noalias %in) \
             \"amdgpu-flat-work-group-size\"=\"1,128\" {\nentry:\n%id = call i32 @llvm.amdgcn.workitem.id.x()\n\
             %twice = shl i32 %id, 1\n%odd = or i32 %twice, 1\n",
        );
        let mut first = Vec::new();
        for index in 0..self.variables {
            let factor = if index % 2 == 1 { "%odd" } else { "1" };
            writeln!(entry, "%p{index} = getelementptr i32, ptr addrspace(1) %in, i32 {index}").unwrap();
            writeln!(
                entry,
                "%l{index} = load i32, ptr addrspace(1) %p{index}\n%s{index} = mul i32 %l{index}, {factor}"
            )
            .unwrap();
            first.push(format!("%s{index}"));
        }
        first.extend(std::iter::repeat_n("false".into(), FLAGS).chain([FUEL.to_string()]));

        let mut incoming = vec![Vec::new(); self.blocks.len()];
        incoming[0].push(("entry".to_string(), first));
        let mut bodies = Vec::new();
        for (index, block) in self.blocks.iter().enumerate() {
            let mut names: Vec<String> = (0..self.slots()).map(|slot| format!("%b{index}.{slot}")).collect();
            bodies.push(self.block_text(index, &mut names));
            let successors = block
                .branch
                .map(|branch| branch.1)
                .into_iter()
                .chain((index + 1 < self.blocks.len()).then_some(index + 1));
            successors.for_each(|to| incoming[to].push((format!("block{index}"), names.clone())));
        }
        let mut text = entry + "br label %block0\n";
        for (index, body) in bodies.iter().enumerate() {
            writeln!(text, "block{index}:").unwrap();
            for slot in 0..self.slots() {
                let inputs: Vec<_> =
                    incoming[index].iter().map(|(from, names)| format!("[ {}, %{from} ]", names[slot])).collect();
                writeln!(text, "%b{index}.{slot} = phi {} {}", self.type_of(slot), inputs.join(", ")).unwrap();
            }
            text += body;
        }
        text + "}\n"
    }

    /// A block's instructions. `names` has each slot's value at its start, and then at its end.
    fn block_text(&self, index: usize, names: &mut [String]) -> String {
        let (mut text, mut count) = (String::new(), 0);
        let mut emit = |template: &str, a: &str, b: &str| {
            count += 1;
            let result = format!("%t{index}.{count}");
            text += &template.replace("; ", "\n").replace('A', a).replace('B', b).replace('R', &result);
            text.push('\n');
            result
        };
        let (flags, fuel) = (self.variables, self.variables + FLAGS);
        for &statement in &self.blocks[index].statements {
            let (slot, template, a, b) = match statement {
                Statement::Compute { to, operation, a, b } => (to, OPERATIONS[operation].0.into(), a, b),
                Statement::Compare { flag, a, b } => {
                    (flags + flag, format!("R.1 = icmp ult i32 A, B; R = xor i1 R.1, {}", names[flags + flag]), a, b)
                }
                Statement::Choose { to, flag, other } => {
                    (to, format!("R = select i1 {}, i32 A, i32 B", names[flags + flag]), other, to)
                }
            };
            names[slot] = emit(&template, &names[a], &names[b]);
        }
        let next = format!("label %block{}", index + 1);
        if let Some((condition, target)) = self.blocks[index].branch {
            let mut test = match condition {
                Condition::Flag(flag) => names[flags + flag].clone(),
                Condition::Bit { variable, bit } => {
                    emit("R.1 = and i32 A, B; R = icmp ne i32 R.1, 0", &names[variable], &(1u32 << bit).to_string())
                }
            };
            if target <= index {
                names[fuel] = emit("R = call i32 @llvm.usub.sat.i32(i32 A, i32 1)", &names[fuel], "");
                test = emit("R.1 = icmp ne i32 A, 0; R = and i1 R.1, B", &names[fuel], &test);
            }
            emit("br i1 A, label %blockB, ", &test, &target.to_string());
            return text.trim_end().to_string() + " " + &next + "\n";
        }
        if index + 1 < self.blocks.len() {
            return text + "br " + &next + "\n";
        }
        let mine = emit("R = getelementptr [A x i32], ptr addrspace(1) %out, i32 %id", &self.slots().to_string(), "");
        for (slot, name) in names.iter().enumerate() {
            let word = if self.type_of(slot) == "i1" { emit("R = zext i1 A to i32", name, "") } else { name.clone() };
            emit(
                &format!("R = getelementptr i32, ptr addrspace(1) A, i32 {slot}; store i32 B, ptr addrspace(1) R"),
                &mine,
                &word,
            );
        }
        text + "ret void\n"
    }
}

/// `registers` bounds the VGPRs and the SGPRs.
fn check(seeds: std::ops::Range<u64>, registers: Option<(u32, u32)>) {
    for seed in seeds {
        let mut rng = Rng::with_seed(seed);
        let program = Program::generate(&mut rng);
        let input: Vec<u32> = (0..program.variables).map(|_| rng.u32(..)).collect();
        let expected: Vec<u32> = (0..WORK_ITEMS).flat_map(|item| program.evaluate(&input, item)).collect();
        let source = program.source();
        for processor in PROCESSORS.into_iter().chain([
            "gfx1030:wavefrontsize64+",
            "gfx1100:wavefrontsize64+",
            "gfx1201:wavefrontsize64+",
        ]) {
            let mut options = options(processor);
            (options.max_vgprs, options.max_sgprs) = registers.unzip();
            let code = wavelift::compile(source.as_bytes(), &options).map_err(|error| format!("{error:?}"));
            let actual = code.and_then(|compiled| run(&compiled.bytes, WORK_ITEMS, &input, expected.len()));
            assert!(actual.as_ref() == Ok(&expected), "seed {seed} on {processor}: {:?}\n{source}", actual.err());
        }
    }
}

#[test]
fn random_programs_give_their_results() {
    check(0..150, None);
}

#[test]
fn random_programs_give_their_results_with_few_registers() {
    check(1000..1150, Some((12, 24)));
}
