//! `wavelift llc`: takes the flags of LLVM's `llc`, and rewrites them as a `compile` or an `opt` command.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{Parser, ValueEnum};

use crate::input::STANDARD_STREAM;
use crate::passes::wrong_usage;

/// Compiles with the flags of LLVM's llc, which may have one dash or two.
#[derive(Parser)]
#[command(name = "wavelift llc", version, args_override_self = true)]
struct Flags {
    /// LLVM text, bitcode or MIR
    #[arg(default_value = STANDARD_STREAM)]
    input: PathBuf,
    /// Where to write the result [default: the input's name with .s or .o; standard output for passes]
    #[arg(short)]
    output: Option<PathBuf>,
    /// An AMD GPU triple. The code is always for the HSA runtime
    #[arg(long, value_parser = parse_triple)]
    mtriple: Option<String>,
    #[arg(long, value_parser = ["amdgcn"])]
    march: Option<String>,
    /// Only passes on MIR can do without
    #[arg(long, required_unless_present = "passes")]
    mcpu: Option<String>,
    /// Features to turn on or off, such as +cumode,-xnack
    #[arg(long, value_delimiter = ',', allow_hyphen_values = true)]
    mattr: Vec<String>,
    #[arg(short = 'O', default_value = "2")]
    level: String,
    #[arg(long, default_value = "asm")]
    filetype: FileType,
    /// Run only these passes
    #[arg(long, visible_alias = "run-pass")]
    passes: Vec<String>,
    #[arg(long, num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    #[arg(value_parser = clap::builder::BoolishValueParser::new())]
    verify_machineinstrs: Option<bool>,
    #[arg(long, num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    #[arg(value_parser = clap::builder::BoolishValueParser::new())]
    amdgpu_enable_reg_pressure_guard: Option<bool>,
    #[arg(long, value_name = "PERCENT")]
    amdgpu_reg_pressure_max_increase: Option<u32>,
    #[arg(long, value_name = "VGPRS")]
    amdgpu_reg_pressure_min_baseline: Option<u32>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum FileType {
    Asm,
    Obj,
}

fn parse_triple(triple: &str) -> Result<String, &'static str> {
    let mut parts = triple.split('-');
    let is_gpu =
        parts.next().is_some_and(|architecture| architecture == "amdgcn" || architecture.starts_with("amdgpu"));
    let is_hsa = matches!(parts.nth(1), None | Some("" | "unknown" | "amdhsa"));
    (is_gpu && is_hsa).then(|| triple.into()).ok_or("only amdgcn-amd-amdhsa is supported")
}

/// The arguments, after the program's name, of the command that does what `llc` would with these.
pub fn translate(arguments: impl Iterator<Item = OsString>) -> Vec<OsString> {
    let flags = Flags::parse_from(["wavelift llc".into()].into_iter().chain(arguments.map(with_two_dashes)));
    let (emit, extension) = if flags.filetype == FileType::Asm { ("asm", "s") } else { ("obj", "o") };
    let mut command = if flags.passes.is_empty() {
        let target = flags.mcpu.clone().into_iter().chain(flags.mattr.iter().map(|feature| setting(feature)));
        let target = target.collect::<Vec<_>>().join(":");
        vec!["compile".into(), format!("--mcpu={target}"), format!("--emit={emit}"), format!("-O{}", flags.level)]
    } else {
        let features = (!flags.mattr.is_empty()).then(|| format!("--mattr={}", flags.mattr.join(",")));
        let passes = format!("--passes={}", flags.passes.join(","));
        let processor = flags.mcpu.as_ref().map(|name| format!("--mcpu={name}"));
        ["opt".into(), passes].into_iter().chain(processor).chain(features).collect()
    };
    command.extend((flags.verify_machineinstrs == Some(true)).then(|| "--verify".into()));
    command.extend(flags.amdgpu_enable_reg_pressure_guard.map(|on| format!("--guard={on}")));
    command.extend(flags.amdgpu_reg_pressure_max_increase.map(|percent| format!("--guard-max-increase={percent}")));
    command.extend(flags.amdgpu_reg_pressure_min_baseline.map(|vgprs| format!("--guard-min-baseline={vgprs}")));

    let has_own_file = flags.passes.is_empty() && flags.input.as_path() != STANDARD_STREAM;
    let default = || if has_own_file { flags.input.with_extension(extension) } else { STANDARD_STREAM.into() };
    let files = ["-o".into(), flags.output.clone().unwrap_or_else(default).into(), "--".into(), flags.input.into()];
    command.into_iter().map(OsString::from).chain(files).collect()
}

fn with_two_dashes(argument: OsString) -> OsString {
    let is_long = |name: &&str| name.len() > 1 && !name.starts_with(['-', 'O']) && !name.starts_with("o=");
    let name = argument.to_str().and_then(|text| text.strip_prefix('-')).filter(is_long);
    name.map_or_else(|| argument.clone(), |name| format!("--{name}").into())
}

/// `+xnack` as a target id spells it: `xnack+`.
fn setting(feature: &str) -> String {
    match feature.split_at_checked(1) {
        Some((sign @ ("+" | "-"), name)) => format!("{name}{sign}"),
        _ => wrong_usage(format!("the feature `{feature}` needs a + or a - before it")),
    }
}
