//! Inline assembly becomes one instruction with a template, which is assembled once its registers are known.
//!
//! An operand that must be in a named register is an ordinary one, with a move added to the text and that register
//! added to the clobbers. So any register can be named, M0 and EXEC too, and assignment has nothing more to know.
//!
//! Matrix and memory instructions take VGPRs wherever they take AGPRs, so an `a` operand is a VGPR, which spares the
//! moves. Only a text that needs AGPRs gets them, as named registers.

mod constraints;
mod text;

use rustc_hash::FxHashMap;
use wavelift_ir::{Body, Builder, Error, InlineAsm, Intrinsic, Module, Op, Type, Value};
use wavelift_isa::{File, Reg, Target};
use wavelift_mir::{Bank, InstFlags, Opcode, Slot, Spaces, Template};

use crate::emit::{Args, Src};
use crate::selector::{Rest, Selector};
use constraints::{Constraint, Constraints, Place};
use text::{Referent, Writer};

/// Outputs and inputs together.
const MAX_OPERANDS: usize = 200;
const MAX_OPERAND_DWORDS: usize = 32;

fn output_types(module: &Module, ty: Type) -> Vec<Type> {
    match ty {
        Type::VOID => Vec::new(),
        _ if ty.is_aggregate() => module.aggregates.members(ty).take(MAX_OPERANDS + 1).map(|member| member.0).collect(),
        _ => vec![ty],
    }
}

fn failure(line: u32, cause: String) -> Error {
    Error::new(line, format!("in inline assembly: {cause}"))
}

/// The constraints, if they suit an instruction with these outputs and so many inputs.
fn constraints_of(asm: &InlineAsm, outputs: &[Type], inputs: usize, target: &Target) -> Result<Constraints, String> {
    let constraints = Constraints::parse(&asm.constraints, target)?;
    let counts = (constraints.outputs.len(), constraints.inputs.len());
    if outputs.len() + inputs > MAX_OPERANDS {
        Err(format!("there are more than {MAX_OPERANDS} operands"))
    } else if counts != (outputs.len(), inputs) {
        Err(format!(
            "the constraints are for {} outputs and {} inputs, not {} and {inputs}",
            counts.0,
            counts.1,
            outputs.len()
        ))
    } else if outputs.iter().any(|ty| ty.is_aggregate()) {
        Err("an output cannot be a struct or an array".into())
    } else {
        Ok(constraints)
    }
}

/// Takes each statement's outputs apart straight after it, and shows the analyses that those in SGPRs are uniform.
pub fn expose_outputs(module: &Module, target: &Target, body: &mut Body) -> Result<(), Error> {
    if module.asm.is_empty() {
        return Ok(());
    }
    let mut members: FxHashMap<Value, Vec<Value>> = FxHashMap::default();
    for block in body.blocks.keys() {
        let insts = std::mem::take(&mut body[block].insts);
        let mut builder = Builder::new(body, block);
        for value in insts {
            let inst = builder.body[value];
            let Op::Asm(index) = inst.op else {
                builder.keep(value);
                continue;
            };
            let (types, operands) = (output_types(module, inst.ty), builder.body.operands(value).to_vec());
            let constraints = constraints_of(&module.asm[index as usize], &types, operands.len(), target);
            let constraints = constraints.map_err(|cause| failure(inst.line, cause))?;
            builder.line = inst.line;
            let whole = builder.push(inst, &operands);
            let expose = |(member, (&ty, constraint)): (u32, (&Type, &Constraint))| {
                let raw =
                    if inst.ty.is_aggregate() { builder.op(Op::ExtractValue(member), ty, &[whole]) } else { whole };
                let is_scalar = constraint.place.and_then(file_of) == Some(File::Sgpr) && ty != Type::I1;
                if is_scalar { builder.intrinsic(Intrinsic::Readfirstlane, ty, &[raw]) } else { raw }
            };
            let outputs: Vec<Value> = (0..).zip(types.iter().zip(&constraints.outputs)).map(expose).collect();
            match outputs[..] {
                [only] if !inst.ty.is_aggregate() => builder.body.replace(value, only),
                _ => drop(members.insert(value, outputs)),
            }
        }
    }
    for block in body.blocks.keys() {
        let mut insts = std::mem::take(&mut body[block].insts);
        insts.retain(|&value| {
            let Op::ExtractValue(member) = body[value].op else { return true };
            members.get(&body.operand(value, 0)).map(|outputs| body.replace(value, outputs[member as usize])).is_none()
        });
        body[block].insts = insts;
    }
    body.resolve_aliases();
    Ok(())
}

fn file_of(place: Place) -> Option<File> {
    match place {
        Place::Any(file) | Place::Named(Reg { file, .. }) => Some(file),
        Place::Tied(_) => None,
    }
}

/// An operand in virtual registers, and the named ones that the text sees it in instead.
struct Operand {
    slot: Slot,
    args: Args,
    bank: Bank,
    named: Option<Reg>,
}

impl Operand {
    fn referent(&self) -> Referent {
        self.named.map_or(Referent::Operand(self.slot), Referent::Named)
    }
}

/// Decides where the operands of one statement go.
struct Placer<'a> {
    target: &'a Target,
    /// The next AGPR for an `a` operand, if those need real ones.
    free_agpr: Option<usize>,
}

impl Placer<'_> {
    fn place(&mut self, place: Option<Place>, ty: Type) -> Result<(Bank, usize, Option<Reg>), String> {
        let file = place.and_then(file_of).ok_or("an output needs a register")?;
        let bank = if file == File::Sgpr { Bank::Scalar } else { Bank::Vector };
        let dwords = match ty {
            Type::I1 if bank == Bank::Scalar => self.target.mask_dwords().into(),
            _ if ty.is_aggregate() || ty.element() == Type::I1 => 0,
            _ => ty.dwords() as usize,
        };
        if !(1..=MAX_OPERAND_DWORDS).contains(&dwords) {
            return Err("an operand's type does not fit its kind of register".into());
        }
        let first = match (place, &mut self.free_agpr) {
            (Some(Place::Named(reg)), _) => {
                // A lane mask in wave32 is the low half of VCC or EXEC.
                let is_mask = reg.file == File::Sgpr && reg.index >= Reg::VCC_INDEX && dwords == 1;
                let is_start = reg.count == 1 && u32::from(reg.index) < self.target.addressable(file);
                if usize::from(reg.count) != dwords && !is_mask && !is_start {
                    return Err(format!("`{}` cannot hold a value of {dwords} dwords", reg.display(self.target)));
                }
                reg.index.into()
            }
            (_, Some(free)) if file == File::Agpr => std::mem::replace(free, (*free + dwords).next_multiple_of(2)),
            _ => return Ok((bank, dwords, None)),
        };
        let limit = self.target.addressable(file) as usize;
        if first + dwords > limit && (first < limit || file != File::Sgpr) {
            return Err("an operand runs past the last register".into());
        }
        Ok((bank, dwords, Some(Reg { file, index: first as u8, count: dwords as u8 })))
    }
}

impl Selector<'_> {
    pub fn select_asm(&mut self, value: Value, index: u32) -> Result<(), Error> {
        let asm = &self.kernel.module.asm[index as usize];
        self.emit_asm(value, asm).map_err(|cause| failure(self.body[value].line, cause))?;
        if self.body.ty(value) != Type::VOID && !self.body.ty(value).is_aggregate() {
            self.select_asm_output(value, 0);
        }
        Ok(())
    }

    /// `value` is an output of the last statement.
    pub fn select_asm_output(&mut self, value: Value, output: u32) {
        let args = std::mem::take(&mut self.asm_outputs[output as usize]);
        match self.body.ty(value) {
            Type::I1 => self.define_mask(value, Src::of(&args), Rest::Unknown),
            _ => self.define(value, &args),
        }
    }

    fn emit_asm(&mut self, value: Value, asm: &InlineAsm) -> Result<(), String> {
        let (target, inputs) = (self.kernel.target, self.body.operands(value));
        let (types, lower_case) =
            (output_types(self.kernel.module, self.body.ty(value)), asm.text.to_ascii_lowercase());
        let constraints = constraints_of(asm, &types, inputs.len(), target)?;
        let mut placer = Placer { target, free_agpr: first_free_agpr(&constraints, &lower_case) };

        let mut operands = Vec::with_capacity(types.len() + inputs.len());
        for (number, (&ty, constraint)) in (0..).zip(types.iter().zip(&constraints.outputs)) {
            let (bank, dwords, named) = placer.place(constraint.place, ty)?;
            operands.push(Operand { slot: Slot::Def(number), args: self.out.new_regs(bank, dwords), bank, named });
        }
        let mut referents: Vec<_> = operands.iter().map(Operand::referent).collect();
        for (&input, constraint) in inputs.iter().zip(&constraints.inputs) {
            let referent = self.asm_input(input, constraint, &mut placer, &mut operands);
            referents.push(referent.map_err(|cause| format!("operand {}: {cause}", referents.len()))?);
        }
        referents.extend(constraints.clobbers.iter().map(|reg| reg.map_or(Referent::Nothing, Referent::Named)));

        let has_effect = asm.has_side_effects || constraints.clobbers_memory || types.is_empty();
        let named = operands.iter().filter_map(|operand| operand.named);
        let vcc = lower_case.contains("vcc").then_some(Reg::vcc(2));
        let clobbers = constraints.clobbers.iter().flatten().copied().chain(named).chain(vcc).collect();
        let is_barrier = has_effect && !text::only_computes(&lower_case);
        let mut writer = Writer { target, template: Template { clobbers, is_barrier, ..Template::default() } };
        let (outputs, sources) = operands.split_at(types.len());
        let transfer = |writer: &mut Writer, operands: &[Operand], bank| {
            let operands = operands.iter().filter(|operand| operand.bank == bank);
            operands.for_each(|it| it.named.into_iter().for_each(|named| writer.transfer(it.slot, named)));
        };
        // The scalar sources go last, as one may be EXEC.
        [Bank::Vector, Bank::Scalar].into_iter().for_each(|bank| transfer(&mut writer, sources, bank));
        writer.expand(&asm.text, &referents, self.out.function.templates.len())?;
        [Bank::Vector, Bank::Scalar].into_iter().for_each(|bank| transfer(&mut writer, outputs, bank));

        let mut inst = self.out.begin_pseudo(Opcode::Asm(self.out.function.templates.len() as u32));
        self.out.function.templates.push(writer.template);
        inst.flags.set(InstFlags::EARLY_CLOBBER, constraints.outputs.iter().any(|output| output.is_early));
        (inst.memory.volatile, inst.memory.spaces) = (has_effect, Spaces::all());
        operands.iter().for_each(|operand| self.out.add(&mut inst, operand.slot, &operand.args));
        self.out.push(inst);
        self.asm_outputs = operands.into_iter().take(types.len()).map(|output| output.args).collect();
        Ok(())
    }

    /// Adds the input to `operands`, which start with the outputs, unless it is a number in the text.
    fn asm_input(
        &mut self,
        input: Value,
        constraint: &Constraint,
        placer: &mut Placer,
        operands: &mut Vec<Operand>,
    ) -> Result<Referent, String> {
        let ty = self.body.ty(input);
        if let Some(number) = self.asm_constant(input).and_then(|bits| constraint.immediate(bits, ty.bits())) {
            return Ok(Referent::Number(number));
        }
        let source = Slot::Src(operands.len() as u8);
        let (slot, bank, dwords, named) = match constraint.place {
            None => return Err("it is not a constant that its constraint admits".into()),
            Some(Place::Tied(number)) => {
                let output = operands.get(number).filter(|output| output.slot == Slot::Def(number as u8));
                let output = output.ok_or_else(|| format!("there is no output {number} to be tied to"))?;
                let file = if output.bank == Bank::Scalar { File::Sgpr } else { File::Vgpr };
                let slot = if output.named.is_some() { source } else { Slot::Old(number as u8) };
                let is_taken = operands.iter().any(|other| other.slot == slot);
                if is_taken || placer.place(Some(Place::Any(file)), ty)?.1 != output.args.len() {
                    return Err(format!("output {number} has another size, or another input tied to it"));
                }
                (slot, output.bank, output.args.len(), output.named)
            }
            place => {
                // As in LLVM, a value that differs between lanes stays in VGPRs.
                let stays = place == Some(Place::Any(File::Sgpr)) && !ty.is_aggregate() && self.is_divergent(input);
                let place = if stays && self.in_vgprs(input) { Some(Place::Any(File::Vgpr)) } else { place };
                let (bank, dwords, named) = placer.place(place, ty)?;
                (source, bank, dwords, named)
            }
        };
        let args = if ty == Type::I1 { self.active_lanes_of(input).args().into() } else { self.dwords(input) };
        let operand = Operand { slot, args: self.out.tuple(&args[..dwords], bank), bank, named };
        let referent = operand.referent();
        operands.push(operand);
        Ok(referent)
    }

    /// The bits of a constant of at most 64.
    fn asm_constant(&self, value: Value) -> Option<u64> {
        let ty = self.body.ty(value);
        let is_small =
            matches!(self.body[value].op, Op::ConstParts | Op::Zero) && !ty.is_aggregate() && ty.bits() <= 64;
        self.body.as_constant(value).or_else(|| is_small.then(|| Src::of(&self.stored(value)).constant())?)
    }
}

/// The first AGPR above those that the constraints name, if `a` operands must be in real ones.
fn first_free_agpr(constraints: &Constraints, text: &str) -> Option<usize> {
    let places = constraints.outputs.iter().chain(&constraints.inputs).filter_map(|constraint| constraint.place);
    // One register may stand for the start of a tuple.
    let end = |place| match place {
        Place::Named(reg) if reg.file == File::Agpr && reg.count == 1 => Some(reg.range().start + MAX_OPERAND_DWORDS),
        Place::Named(reg) if reg.file == File::Agpr => Some(reg.range().end),
        _ => None,
    };
    let clobbers = constraints.clobbers.iter().flatten().filter(|reg| reg.file == File::Agpr);
    let named = places.filter_map(end).chain(clobbers.map(|reg| reg.range().end)).max();
    named.or(text::needs_agprs(text).then_some(0)).map(|end| end.next_multiple_of(2))
}
