//! Seeded random instructions: every opcode in every form, with operands and modifiers that the verifier accepts.

use fastrand::Rng;
use wavelift_isa::{Accepts, Bundle, Extension, Feature, File, Flags, Format, Inst, Op, Operand, Options, Reg};
use wavelift_isa::{Select, Special, Target, Traits, Type, Unit, Unused, encode, encode_dual, verify, verify_dual};

pub fn targets() -> Vec<Target> {
    let mut targets: Vec<_> = Target::of_each_family().collect();
    for mut target in targets.clone().into_iter().filter(|target| target.has(Feature::WAVE32)) {
        target.set("wavefrontsize64", true).unwrap();
        targets.push(target);
    }
    targets
}

pub fn bytes(target: &Target, bundle: &Bundle) -> Vec<u8> {
    let mut bytes = Vec::new();
    match bundle {
        Bundle::One(inst) => encode(target, inst, &mut bytes).unwrap(),
        Bundle::Dual(pair) => encode_dual(target, pair, &mut bytes).unwrap(),
    }
    bytes
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Form {
    Plain,
    Sdwa,
    Dpp,
    Dpp8,
}

/// `count` instructions for each form of each opcode, and as many for each VOPD pair of opcodes.
pub fn samples(target: &Target, count: usize) -> Vec<Bundle> {
    let mut random = Random { target, rng: Rng::with_seed(1) };
    let mut samples = Vec::new();
    let encodings = || Op::all().iter().filter_map(|&op| Some((op, target.encoding(op)?)));
    for (op, encoding) in encodings() {
        for long in [false, true].into_iter().filter(|&long| !long || encoding.long.is_some()) {
            let is_short = encoding.code(long).format.is_short_vector();
            let has_dpp = encoding.options.contains(if is_short { Options::DPP } else { Options::LONG_DPP });
            let needs_sdwa = matches!(op, Op::V_CVT_F32_FP8 | Op::V_CVT_F32_BF8) && target.has(Feature::FP8_VOP1_BUG);
            let forms = [
                (Form::Plain, !needs_sdwa),
                (Form::Sdwa, is_short && encoding.options.contains(Options::SDWA)),
                (Form::Dpp, has_dpp && !needs_sdwa),
                (Form::Dpp8, has_dpp && target.has(Feature::DPP8)),
            ];
            for (form, _) in forms.into_iter().filter(|&(_, exists)| exists) {
                for _ in 0..count {
                    let inst = random.inst(op, long, form);
                    samples.push(Bundle::One(random.modified(inst)));
                }
            }
        }
    }
    let halves = |half: usize| encodings().filter(move |(_, it)| it.dual[half].is_some() && target.wave_size() == 32);
    for ((x, _), (y, _)) in halves(0).flat_map(|x| halves(1).map(move |y| (x, y))) {
        samples.extend((0..count).map(|_| Bundle::Dual(random.pair([x, y]))));
    }
    samples
}

const ATTEMPTS: usize = 20_000;

struct Random<'a> {
    target: &'a Target,
    rng: Rng,
}

impl Random<'_> {
    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    fn pair(&mut self, ops: [Op; 2]) -> [Inst; 2] {
        let target = self.target;
        let attempt = |_| {
            let mut pair = ops.map(|op| self.inst(op, false, Form::Plain));
            if let Some(bits) = pair[0].literal() {
                pair[1]
                    .srcs
                    .iter_mut()
                    .filter(|src| matches!(src, Operand::Literal(_)))
                    .for_each(|src| *src = Operand::Literal(bits));
            }
            pair
        };
        (0..ATTEMPTS)
            .map(attempt)
            .find(|pair| verify_dual(target, pair).is_ok())
            .unwrap_or_else(|| panic!("no legal {ops:?}"))
    }

    fn inst(&mut self, op: Op, long: bool, form: Form) -> Inst {
        let target = self.target;
        let legal = (0..ATTEMPTS).map(|_| self.attempt(op, long, form)).find(|inst| verify(target, inst).is_ok());
        legal.unwrap_or_else(|| panic!("no legal {op:?} in the form {form:?} on {target}"))
    }

    fn attempt(&mut self, op: Op, long: bool, form: Form) -> Inst {
        let (encoding, info) = (self.target.encoding(op).unwrap(), op.info());
        let mut inst = Inst { long, ..Inst::new(op) };
        inst.mods.extension = self.extension(op, form);
        if info.unit.is_memory() {
            inst.mods.flags = Flags::from_bits_truncate(self.rng.u16(..)) & (Flags::GLC | Flags::OFFEN | Flags::IDXEN);
            inst.mods.flags.set(Flags::LDS, self.rng.u8(..4) == 0);
        }
        for index in 0..2 {
            let Some(ty) = info.defs[index] else { continue };
            inst.defs[index] = self.operand(encoding.defs[index], self.target.def_dwords(op, index), ty);
        }
        for index in (0..wavelift_isa::SOURCES).rev() {
            let Some(ty) = info.srcs[index] else { continue };
            let accepts = encoding.src(index, long || form == Form::Sdwa);
            inst.srcs[index] = self.operand(accepts, self.target.src_dwords(&inst, index), ty);
        }
        if let Some(tied) = info.tied.filter(|_| inst.defs[0] != Operand::None || !op.is(Traits::ATOMIC)) {
            inst.srcs[usize::from(tied)] = inst.defs[0];
        }
        if info.defs[1].is_some_and(|ty| !ty.is_mask()) {
            inst.defs[1] = inst.srcs[0];
        }
        inst
    }

    /// Tries to change each modifier in turn, and keeps the changes that are legal.
    fn modified(&mut self, mut inst: Inst) -> Inst {
        let is_signed = inst.op.unit().is_memory()
            || inst.op.is(Traits::BRANCH | Traits::INDIRECT)
            || inst.op.name().ends_with("i32");
        for step in 0..40 {
            let (mut changed, bit) = (inst, 1 << self.rng.u8(..4));
            let mods = &mut changed.mods;
            match step % 10 {
                _ if self.rng.u8(..3) == 0 => continue,
                0 => mods.neg ^= bit,
                1 => mods.abs ^= bit,
                2 => mods.op_sel ^= bit,
                3 => mods.op_sel_hi ^= bit,
                4 => mods.omod = self.rng.u8(..4),
                5 if inst.op.unit().is_vector_alu() => mods.flags ^= Flags::CLAMP,
                5 | 6 => mods.flags ^= Flags::from_bits_truncate(1 << self.rng.u8(..11)),
                7 | 8 if is_signed => {
                    mods.imm = self.rng.i32(..) >> self.rng.u8(if inst.op.unit().is_memory() { 11..32 } else { 16..32 })
                }
                7 | 8 => mods.imm = (self.rng.u16(..) >> self.rng.u8(..16)).into(),
                _ => {
                    if let Extension::Sdwa { sign_extend, .. } = &mut mods.extension {
                        *sign_extend ^= bit;
                    }
                }
            }
            if verify(self.target, &changed).is_ok() {
                inst = changed;
            }
        }
        inst
    }

    fn extension(&mut self, op: Op, form: Form) -> Extension {
        let fetch_inactive = self.rng.bool();
        match form {
            Form::Plain if self.target.encoding(op).unwrap().code.format == Format::Mtbuf => {
                Extension::Typed { format: self.rng.u8(..128) }
            }
            Form::Plain if op.is(Traits::CHOOSES_FORMATS) && self.rng.u8(..8) > 0 => {
                Extension::Mfma { cbsz: self.rng.u8(..5), abid: 0, blgp: self.rng.u8(1..5) }
            }
            Form::Plain if op.unit() == Unit::Matrix && self.rng.bool() => {
                Extension::Mfma { cbsz: self.rng.u8(1..8), abid: self.rng.u8(..16), blgp: self.rng.u8(..8) }
            }
            Form::Plain => Extension::None,
            Form::Sdwa => Extension::Sdwa {
                dst: self.pick(&Select::ALL),
                unused: self.pick(&[Unused::Pad, Unused::SignExtend, Unused::Preserve]),
                srcs: [self.pick(&Select::ALL), self.pick(&Select::ALL)],
                sign_extend: 0,
            },
            Form::Dpp => Extension::Dpp {
                control: self.rng.u16(0xe0..0x170) >> self.pick(&[0, 0, 0, 1]),
                row_mask: self.rng.u8(..16),
                bank_mask: self.rng.u8(..16),
                bound_control: self.rng.bool(),
                fetch_inactive,
            },
            Form::Dpp8 => Extension::Dpp8 { lanes: [(); 3].map(|()| self.rng.u8(..)), fetch_inactive },
        }
    }

    fn operand(&mut self, accepts: Accepts, count: u8, ty: Type) -> Operand {
        let kinds: Vec<_> = (accepts - Accepts::HALF - Accepts::NEG_ABS).iter().collect();
        let register = |this: &mut Self, file| {
            let index = this.rng.u8(..if file == File::Sgpr { 128 } else { 255 });
            Operand::Reg(Reg { file, index: index - index % this.target.alignment(file, count), count })
        };
        match if kinds.is_empty() { Accepts::OFF } else { self.pick(&kinds) } {
            Accepts::VGPR => register(self, File::Vgpr),
            Accepts::AGPR => register(self, File::Agpr),
            Accepts::SGPR => match self.rng.u8(..16) {
                ..8 if ty.is_mask() => self.target.vcc().into(),
                8 => Reg::sgpr(self.pick(&[Reg::M0_INDEX, Reg::NULL_INDEX, Reg::EXEC_INDEX]), count).into(),
                9 => Operand::Special(self.pick(&[
                    Special::SharedBase,
                    Special::PrivateLimit,
                    Special::Vccz,
                    Special::Scc,
                ])),
                _ => register(self, File::Sgpr),
            },
            Accepts::INLINE if self.rng.bool() => Operand::Inline(self.rng.u8(128..=208)),
            Accepts::INLINE => Operand::Inline(self.rng.u8(240..=248)),
            Accepts::LITERAL if accepts.contains(Accepts::HALF) && ty.bits == 32 => {
                Operand::Literal(self.rng.u32(..1 << 12))
            }
            Accepts::LITERAL => Operand::Literal(self.rng.u32(..) >> self.pick(&[0, 0, 16, 16, 16, 26])),
            _ => Operand::None,
        }
    }
}
