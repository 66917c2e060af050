//! Encodes the blocks with their branches.
//!
//! A branch reaches 128 KiB. If one does not, the code is measured again with every branch in its far form, and only
//! those that are out of reach even then keep it. The rest can only come nearer, so nothing needs to iterate.

use cranelift_entity::SecondaryMap;
use wavelift_isa::{
    Bundle, Fault, Feature, Inst, Op, Reg, Target, encode, encode_dual, encoded_size, verify, verify_dual,
};
use wavelift_mir::{Block, Exit, Test, Usage};

use crate::code::{Branches, Code, Line, Role, opposite, pc_relative};
use crate::{Error, sgpr_reads};

/// A literal that must hold a half of `symbol + addend - P`, where `P` is the literal's own address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fixup {
    /// Of the literal, in the code.
    pub offset: u32,
    pub is_high_half: bool,
    pub symbol: u32,
    pub addend: i64,
}

#[derive(Clone, Debug, Default)]
pub struct Finished {
    pub code: Vec<u8>,
    /// In order of offset.
    pub fixups: Vec<Fixup>,
    /// Each offset at which the line of the input changes, with that line.
    pub origins: Vec<(u32, u32)>,
    /// The program's, with the registers that inline assembly names.
    pub usage: Usage,
    pub exec_mask_rewrites: u32,
}

impl Finished {
    /// Puts other code in front.
    pub fn prepend(&mut self, code: &[u8]) {
        self.code.splice(..0, code.iter().copied());
        let offsets = self
            .fixups
            .iter_mut()
            .map(|fixup| &mut fixup.offset)
            .chain(self.origins.iter_mut().map(|origin| &mut origin.0));
        offsets.for_each(|offset| *offset += code.len() as u32);
    }
}

pub(crate) fn emit(code: &Code, target: &Target, far_pair: Option<Reg>, verifies: bool) -> Result<Finished, Error> {
    let layout = |is_far: &dyn Fn(usize) -> bool| {
        let mut emitter = Emitter::new(code, target, far_pair, verifies);
        emitter.blocks(code, is_far).map(|()| emitter)
    };
    let mut emitter = layout(&|_| false)?;
    if !emitter.jumps.iter().all(|jump| emitter.is_near(jump)) {
        let longest = layout(&|_| true)?;
        emitter = layout(&|number| !longest.is_near(&longest.jumps[number]))?;
    }
    emitter.resolve_jumps()?;
    Ok(emitter.out)
}

/// A branch whose distance is still to be filled in.
struct Jump {
    /// Where its instructions start; in the far form, after the one that tests.
    offset: usize,
    to: Block,
    test: Option<Test>,
    is_far: bool,
}

struct Emitter<'a> {
    target: &'a Target,
    far_pair: Option<Reg>,
    verifies: bool,
    out: Finished,
    starts: SecondaryMap<Block, usize>,
    jumps: Vec<Jump>,
    /// The offset that the last `s_getpc_b64` gives.
    program_counter: usize,
}

pub(crate) const BRANCHES: [(Option<Test>, Op); 7] = [
    (None, Op::S_BRANCH),
    (Some(Test::SccSet), Op::S_CBRANCH_SCC1),
    (Some(Test::SccClear), Op::S_CBRANCH_SCC0),
    (Some(Test::ExecZero), Op::S_CBRANCH_EXECZ),
    (Some(Test::ExecNotZero), Op::S_CBRANCH_EXECNZ),
    (Some(Test::VccZero), Op::S_CBRANCH_VCCZ),
    (Some(Test::VccNotZero), Op::S_CBRANCH_VCCNZ),
];

fn branch_op(test: Option<Test>) -> Op {
    BRANCHES.iter().find(|row| row.0 == test).expect("every test has a branch").1
}

/// These come after the passes that cure hazards, and so bring their own waits.
fn far_jump(target: &Target, pair: Reg, distance: i64) -> impl Iterator<Item = Inst> + use<> {
    let wait = target.has(Feature::SGPR_READ_BUG).then(|| sgpr_reads::wait_for(sgpr_reads::ALL_WRITES));
    let address = pc_relative(target, pair, distance).flat_map(move |inst| [inst].into_iter().chain(wait));
    address.chain([Inst::new(Op::S_SETPC_B64).with_src(0, pair)])
}

impl<'a> Emitter<'a> {
    fn new(code: &Code, target: &'a Target, far_pair: Option<Reg>, verifies: bool) -> Emitter<'a> {
        let lines: usize = code.values().map(|block| block.lines.len() + 1).sum();
        let out = Finished { code: Vec::with_capacity(8 * lines), ..Finished::default() };
        let starts = SecondaryMap::with_capacity(code.len());
        Emitter { target, far_pair, verifies, out, starts, jumps: Vec::new(), program_counter: 0 }
    }

    fn blocks(&mut self, code: &Code, is_far: &dyn Fn(usize) -> bool) -> Result<(), Error> {
        for (block, data) in code.iter() {
            self.starts[block] = self.out.code.len();
            data.bundles().try_for_each(|(_, bundle)| self.bundle(bundle))?;
            let Branches { conditional, jump } = Branches::of(block, data.exit);
            for (test, to) in
                conditional.map(|(test, to)| (Some(test), to)).into_iter().chain(jump.map(|to| (None, to)))
            {
                self.jump(test, to, is_far(self.jumps.len()))?;
            }
            if data.exit == Exit::End {
                self.inst(&Inst::new(Op::S_ENDPGM), 0)?;
            }
        }
        Ok(())
    }

    fn illegal(&self, bundle: Bundle, line: u32, fault: Fault) -> Error {
        Error::Illegal { line, text: bundle.display(self.target).to_string(), fault }
    }

    #[inline]
    fn inst(&mut self, inst: &Inst, origin: u32) -> Result<(), Error> {
        let verdict = if self.verifies { verify(self.target, inst) } else { Ok(()) };
        let outcome = verdict.and_then(|()| encode(self.target, inst, &mut self.out.code));
        outcome.map_err(|fault| self.illegal(Bundle::One(*inst), origin, fault))
    }

    #[inline]
    fn bundle(&mut self, bundle: &[Line]) -> Result<(), Error> {
        let Line { ref inst, role, origin, is_verbatim } = bundle[0];
        if origin != 0 && self.out.origins.last().is_none_or(|last| last.1 != origin) {
            self.out.origins.push((self.out.code.len() as u32, origin));
        }
        if let [x, y] = bundle {
            let pair = [x.inst, y.inst];
            let verdict = if self.verifies && !is_verbatim { verify_dual(self.target, &pair) } else { Ok(()) };
            let outcome = verdict.and_then(|()| encode_dual(self.target, &pair, &mut self.out.code));
            return outcome.map_err(|fault| self.illegal(Bundle::Dual(pair), origin, fault));
        }
        if is_verbatim {
            let outcome = encode(self.target, inst, &mut self.out.code);
            return outcome.map_err(|fault| self.illegal(Bundle::One(*inst), origin, fault));
        }
        self.inst(inst, origin)?;
        if inst.op == Op::S_GETPC_B64 {
            self.program_counter = self.out.code.len();
        } else if let Role::Fixup { symbol, addend } = role {
            let offset = self.out.code.len() - 4;
            let addend = i64::from(addend) + (offset - self.program_counter) as i64;
            self.out.fixups.push(Fixup {
                offset: offset as u32,
                is_high_half: inst.op == Op::S_ADDC_U32,
                symbol,
                addend,
            });
        }
        Ok(())
    }

    /// Leaves room for a branch.
    fn jump(&mut self, test: Option<Test>, to: Block, is_far: bool) -> Result<(), Error> {
        let mut bytes = 4;
        if is_far {
            let pair = self.far_pair.ok_or(Error::NoFarBranchPair)?;
            bytes = far_jump(self.target, pair, 0).map(|inst| encoded_size(self.target, &inst)).sum();
            if let Some(test) = test {
                self.inst(&Inst::new(branch_op(Some(opposite(test)))).with_imm(bytes as i32 / 4), 0)?;
            }
        }
        let offset = self.out.code.len();
        self.out.code.resize(offset + bytes, 0);
        self.jumps.push(Jump { offset, to, test, is_far });
        Ok(())
    }

    /// In bytes, from the end of the jump's first instruction.
    fn distance(&self, jump: &Jump) -> i64 {
        self.starts[jump.to] as i64 - (jump.offset as i64 + 4)
    }

    fn is_near(&self, jump: &Jump) -> bool {
        // A near branch may start one dword before the far form that it replaces.
        let distance = self.distance(jump) / 4;
        i16::try_from(distance).is_ok() && (!jump.is_far || i16::try_from(distance + 1).is_ok())
    }

    fn resolve_jumps(&mut self) -> Result<(), Error> {
        let end = self.out.code.len();
        for jump in std::mem::take(&mut self.jumps) {
            let distance = self.distance(&jump);
            match self.far_pair.filter(|_| jump.is_far) {
                Some(pair) => far_jump(self.target, pair, distance).try_for_each(|inst| self.inst(&inst, 0))?,
                None => self.inst(&Inst::new(branch_op(jump.test)).with_imm(distance as i32 / 4), 0)?,
            }
            self.out.code.copy_within(end.., jump.offset);
            self.out.code.truncate(end);
        }
        Ok(())
    }
}
