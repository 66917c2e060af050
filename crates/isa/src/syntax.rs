//! The words of assembly text that both the printer and a parser need.

use crate::binary::{self, RESULT_BIT};
use crate::encoding::MNEMONICS;
use crate::{Counter, Encoding, Feature, Flags, Format, Op, Special, Target, Traits, Unused};

/// Text puts `src_` before each name.
pub const SPECIALS: [(Special, &str); 9] = [
    (Special::SharedBase, "shared_base"),
    (Special::SharedLimit, "shared_limit"),
    (Special::PrivateBase, "private_base"),
    (Special::PrivateLimit, "private_limit"),
    (Special::PopsExitingWaveId, "pops_exiting_wave_id"),
    (Special::Vccz, "vccz"),
    (Special::Execz, "execz"),
    (Special::Scc, "scc"),
    (Special::LdsDirect, "lds_direct"),
];
/// In the order of [`Select::ALL`](crate::Select::ALL).
pub const SELECTS: [&str; 7] = ["BYTE_0", "BYTE_1", "BYTE_2", "BYTE_3", "WORD_0", "WORD_1", "DWORD"];
pub const UNUSED: [(Unused, &str); 3] =
    [(Unused::Pad, "UNUSED_PAD"), (Unused::SignExtend, "UNUSED_SEXT"), (Unused::Preserve, "UNUSED_PRESERVE")];
/// What a swap between lanes calls the two bits of its `op_sel`, in the order of the text.
pub const LANE_SWAP_BITS: [(u8, &str); 2] = [(1, "bound_ctrl"), (0, "fi")];
/// The data format of a typed buffer access whose text names none.
pub const DEFAULT_DATA_FORMAT: u8 = 1;
/// The counters that `s_waitcnt` names.
pub const COUNTERS: [(Counter, &str); 3] =
    [(Counter::Vm, "vmcnt"), (Counter::Exp, "expcnt"), (Counter::Lgkm, "lgkmcnt")];

/// In the order of [`Flags::scope`].
pub const SCOPES: [&str; 4] = ["SCOPE_CU", "SCOPE_SE", "SCOPE_DEV", "SCOPE_SYS"];

/// The name of a temporal hint, in two parts. It depends on the kind of access and on its scope.
pub fn temporal_hint(op: Op, flags: Flags) -> Option<(&'static str, &'static str)> {
    let bypasses = flags.contains(Flags::SYSTEM_SCOPE);
    let plain =
        |fourth, last| ["RT", "NT", "HT", if bypasses { "BYPASS" } else { fourth }, "NT_RT", "RT_NT", "NT_HT", last];
    let (kind, names) = match () {
        _ if op.is(Traits::ATOMIC) => {
            ("TH_ATOMIC_", ["RT", "RETURN", "NT", "NT_RETURN", "CASCADE_RT", "", "CASCADE_NT", ""])
        }
        _ if op.is(Traits::STORE) => ("TH_STORE_", plain("WB", "NT_WB")),
        _ => ("TH_LOAD_", plain("LU", "")),
    };
    Some((kind, names[flags.hint()])).filter(|(_, name)| !name.is_empty())
}

/// The `op_sel` that stands for each value of `byte_sel`, if the opcode has that modifier.
pub fn byte_selects(target: &Target, op: Op) -> Option<[u8; 4]> {
    match op {
        _ if target.has(Feature::SDWA) => None,
        Op::V_CVT_F32_FP8 | Op::V_CVT_F32_BF8 => Some([0, 2, 1, 3]),
        _ => op.is(Traits::RESULT_BYTE).then_some([0, 4, 8, 12]),
    }
}

/// The flags that follow a memory instruction's offset, each as a word of its own.
pub fn memory_flags(target: &Target, format: Format) -> impl Iterator<Item = (Flags, &'static str)> + use<> {
    let first = if target.has(Feature::TEMPORAL_HINTS) { 4 } else { 0 };
    let has_scopes = target.has(Feature::SCOPE_BITS) && format != Format::Smem;
    [
        (Flags::GLC, if has_scopes { "sc0" } else { "glc" }),
        (Flags::SLC, if has_scopes { "nt" } else { "slc" }),
        (Flags::DLC, "dlc"),
        (Flags::SC1, "sc1"),
        (Flags::LDS, "lds"),
        (Flags::GDS, "gds"),
        (Flags::TFE, "tfe"),
    ]
    .into_iter()
    .skip(first)
}

/// The bit of `op_sel` that each entry of its list stands for. VOP3 lists the result's straight after its sources'.
pub fn op_sel_order(op: Op, format: Format) -> impl Iterator<Item = usize> {
    let sources = op.info().srcs[..3].iter().flatten().count();
    let (sources, has_result) = match op {
        Op::V_PERMLANE16_B32 | Op::V_PERMLANEX16_B32 | Op::V_PERMLANE16_VAR_B32 | Op::V_PERMLANEX16_VAR_B32 => {
            (2, false)
        }
        _ if op.is(Traits::RESULT_WORD) && op.info().tied == Some(2) => (2, true),
        _ => (sources, format != Format::Vop3p),
    };
    (0..sources).chain(has_result.then_some(RESULT_BIT))
}

/// `op_sel` as an instruction holds it, given the bits that text sets.
pub fn written_op_sel(op: Op, encoding: &Encoding, bits: u8) -> u8 {
    bits & !binary::tied_half_bit(op, encoding)
}

pub use binary::{RESULT_BIT as OP_SEL_RESULT_BIT, has_sdwa_result};

/// The opcodes that any family spells `mnemonic`, in lower case.
pub fn opcodes_spelled(mnemonic: &str) -> impl Iterator<Item = Op> + Clone {
    let first = MNEMONICS.partition_point(|row| row.0.text() < mnemonic);
    MNEMONICS[first..].iter().take_while(move |row| row.0.text() == mnemonic).map(|row| row.1)
}
