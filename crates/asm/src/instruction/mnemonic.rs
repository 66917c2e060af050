//! From a mnemonic, in any family's spelling and with any suffix, to an opcode.

use std::borrow::Cow;

use wavelift_isa::syntax::{DEFAULT_DATA_FORMAT, opcodes_spelled};
use wavelift_isa::{Encoding, Extension, Format, Inst, Op, Target, Unit};

use super::modifiers;
use crate::Result;

/// Each with whether it asks for the long encoding. The longest is first.
const SUFFIXES: [(&str, Option<bool>); 5] =
    [("_e64_dpp", Some(true)), ("_e32", Some(false)), ("_e64", Some(true)), ("_sdwa", Some(false)), ("_dpp", None)];

/// Spellings that no family prints.
const ALIASES: [(&str, Op); 4] = [
    ("v_accvgpr_read", Op::V_ACCVGPR_READ_B32),
    ("v_accvgpr_write", Op::V_ACCVGPR_WRITE_B32),
    ("v_dot4_i32_i8", Op::V_DOT4_I32_IU8),
    ("v_dot8_i32_i4", Op::V_DOT8_I32_IU4),
];

pub(super) struct Mnemonic {
    op: Op,
    pub encoding: &'static Encoding,
    long: Option<bool>,
    is_sdwa: bool,
    pub is_dpp: bool,
    pub is_dual: bool,
}

impl Mnemonic {
    pub fn find(target: &Target, word: &str) -> Result<Mnemonic> {
        let mut name = Cow::from(word);
        if word.bytes().any(|byte| byte.is_ascii_uppercase()) {
            name.to_mut().make_ascii_lowercase();
        }
        let is_dual = name.starts_with("v_dual_");
        if is_dual {
            name.to_mut().replace_range(1.."v_dual".len(), "");
        }
        let (suffix, long) = SUFFIXES.into_iter().find(|row| name.ends_with(row.0)).unwrap_or_default();
        let name = &name[..name.len() - suffix.len()];
        let found = opcode(target, name).filter(|(_, encoding)| !is_dual || encoding.dual.iter().any(Option::is_some));
        let Some((op, encoding)) = found else {
            return Err(match opcodes_spelled(name).next() {
                Some(_) => format!("{} has no instruction `{word}`", target.name()),
                None if ["image_", "exp", "v_interp_"].iter().any(|start| name.starts_with(start)) => {
                    format!("`{word}` is an image or graphics instruction, and those are not supported")
                }
                None => format!("unknown instruction `{word}`"),
            });
        };
        let is_possible = match long {
            Some(true) => target.has_long_form(op),
            Some(false) => !matches!(encoding.code.format, Format::Vop3 | Format::Vop3p),
            None => true,
        };
        let (is_sdwa, is_dpp) = (suffix == "_sdwa", suffix.ends_with("_dpp"));
        let mnemonic = Mnemonic { op, encoding, long, is_sdwa, is_dpp, is_dual };
        is_possible.then_some(mnemonic).ok_or_else(|| format!("`{name}` has no `{suffix}` form"))
    }

    /// The values of [`Inst::long`] to try: the first, and any other.
    pub fn forms(&self, has_op_sel: bool) -> (bool, Option<bool>) {
        match self.long {
            _ if self.encoding.long.is_none() => (false, None),
            Some(long) => (long, None),
            None if has_op_sel => (true, None),
            None => (false, Some(true)),
        }
    }

    /// The instruction with no operands, and the modifiers that it has if the text gives none.
    pub fn blank(&self) -> Inst {
        let mut inst = Inst::new(self.op);
        if self.is_sdwa {
            inst.mods.extension = modifiers::plain_sdwa(self.op);
        } else if self.encoding.code.format == Format::Mtbuf {
            inst.mods.extension = Extension::Typed { format: DEFAULT_DATA_FORMAT };
        }
        inst
    }
}

/// The target's own spelling comes first, since another family may use the same one for something else.
fn opcode(target: &Target, name: &str) -> Option<(Op, &'static Encoding)> {
    let encoded = |op| Some((op, target.encoding(op)?));
    let spelled = opcodes_spelled(name).filter_map(encoded);
    let aliases = ALIASES.iter().filter(|row| row.0 == name).filter_map(|row| encoded(row.1));
    spelled.clone().find(|it| it.1.mnemonic() == name).or_else(|| spelled.chain(aliases).next()).or_else(|| {
        let wanted = name.starts_with("v_").then(|| matrix_shape(name))?;
        let matrices = Op::all().iter().filter(|op| op.unit() == Unit::Matrix);
        matrices.filter_map(|&op| encoded(op)).find(|it| matrix_shape(it.1.mnemonic()) == wanted)
    })
}

/// What the old and the new name of a matrix instruction share: `32x32x4bf16_1k` is now `32x32x4_2b_bf16`.
fn matrix_shape(name: &str) -> String {
    let is_block_count = |part: &str| part.strip_suffix('b').is_some_and(|count| count.parse::<u8>().is_ok());
    name.split('_').filter(|&part| part != "1k" && !is_block_count(part)).collect()
}
