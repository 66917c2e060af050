//! Turns inline assembly into lines and blocks like any others, so that waits and wait states hold across and within it.
//!
//! Its instructions are never changed, paired or removed, with one exception: `s_clause`, a hint, is dropped, because a
//! wait that is needed among the instructions that it covers would be illegal.

use cranelift_entity::EntityRef;
use wavelift_isa::{Bundle, File, Op, Reg, Target, Traits, decode, encode, encode_dual, verify_written};
use wavelift_mir::{Asm, Block, Exit, Spaces, Test, Usage};

use crate::code::{Code, CodeBlock, Line, Role};
use crate::emit::BRANCHES;

/// Appends `asm` to the last block. If it has branches it adds blocks, of which the last is left open.
pub(crate) fn append(
    code: &mut Code,
    asm: &Asm,
    origin: u32,
    target: &Target,
    usage: &mut Usage,
) -> Result<(), String> {
    let bytes = wavelift_asm::assemble_fragment(&asm.text, target).map_err(|error| error.cause)?;
    let bundles = decode_all(&bytes, target)?;
    let starts = block_starts(&bundles, bytes.len())?;
    let first = code.len() - 1;
    let block_at = |offset| Block::new(first + starts.partition_point(|&start| start <= offset));
    asm.clobbers.iter().for_each(|&reg| count(reg, target, usage));

    for block in (first..first + starts.len()).map(Block::new) {
        code[block].exit = Exit::Jump(code.push(CodeBlock::default()));
    }
    for decoded in &bundles {
        let (block, insts) = (&mut code[block_at(decoded.start)], decoded.bundle.insts());
        if let Some((test, to)) = decoded.branch() {
            let (taken, otherwise) = (block_at(to as usize), block_at(decoded.end));
            block.exit =
                test.map_or(Exit::Jump(taken), |test| Exit::Branch { test, taken, otherwise, optional: false });
            continue;
        }
        for (half, &inst) in insts.iter().enumerate().filter(|(_, inst)| inst.op != Op::S_CLAUSE) {
            let role = match () {
                _ if half + 1 < insts.len() => Role::Dual,
                _ if inst.op.unit().is_memory() => Role::Access { spaces: Spaces::all(), object: 0 },
                _ => Role::Plain,
            };
            inst.def_regs().chain(inst.src_regs()).for_each(|reg| count(reg, target, usage));
            block.lines.push(Line { role, is_verbatim: true, ..Line::new(inst, origin) });
        }
    }
    Ok(())
}

struct Decoded {
    start: usize,
    end: usize,
    bundle: Bundle,
}

impl Decoded {
    /// What a branch asks, and the offset that it leads to.
    fn branch(&self) -> Option<(Option<Test>, i64)> {
        let inst = &self.bundle.insts()[0];
        let &(test, _) = BRANCHES.iter().find(|row| row.1 == inst.op)?;
        Some((test, self.end as i64 + 4 * i64::from(inst.mods.imm)))
    }
}

/// Data in the text is taken if it is exactly an instruction's code, since nothing else can be given its waits.
fn decode_all(bytes: &[u8], target: &Target) -> Result<Vec<Decoded>, String> {
    let (mut all, mut again) = (Vec::new(), Vec::with_capacity(bytes.len()));
    while again.len() < bytes.len() {
        let start = again.len();
        let (bundle, size) = decode(target, &bytes[start..]).map_err(|error| error.to_string())?;
        let encoded = verify_written(target, &bundle).and_then(|()| match &bundle {
            Bundle::One(inst) => encode(target, inst, &mut again),
            Bundle::Dual(pair) => encode_dual(target, pair, &mut again),
        });
        let (decoded, text) = (Decoded { start, end: start + size, bundle }, bundle.display(target));
        if encoded.is_err() || again[start..] != bytes[start..start + size] {
            return Err(format!("the data that reads as `{text}` is not the code of an instruction"));
        }
        if bundle.insts()[0].op.is(Traits::INDIRECT | Traits::BRANCH) && decoded.branch().is_none() {
            return Err(format!("`{text}` is not supported: only branches to labels in the same text are"));
        }
        all.push(decoded);
    }
    Ok(all)
}

/// The offsets at which a new block starts, in order.
fn block_starts(bundles: &[Decoded], end: usize) -> Result<Vec<usize>, String> {
    let mut starts = Vec::new();
    for (decoded, (_, to)) in bundles.iter().filter_map(|decoded| Some((decoded, decoded.branch()?))) {
        let is_start = |&to: &usize| to == end || bundles.binary_search_by_key(&to, |bundle| bundle.start).is_ok();
        let to =
            usize::try_from(to).ok().filter(is_start).ok_or("a branch leads to no instruction of the same text")?;
        starts.extend([to, decoded.end]);
    }
    starts.sort_unstable();
    starts.dedup();
    Ok(starts)
}

/// Makes the kernel's totals cover `reg`.
fn count(reg: Reg, target: &Target, usage: &mut Usage) {
    let total = match reg.file {
        File::Sgpr => &mut usage.sgprs,
        File::Vgpr => &mut usage.vgprs,
        File::Agpr => &mut usage.agprs,
    };
    if u32::from(reg.index) < target.addressable(reg.file) {
        *total = (reg.range().end as u32).max(*total);
    }
}
