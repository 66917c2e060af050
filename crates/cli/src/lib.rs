//! The `wavelift` command. It exits with 0 when done, 1 if the input is wrong or unsupported, and 2 on wrong usage.

mod asm;
mod batch;
mod compile;
mod disasm;
mod element;
mod input;
mod link;
mod llc;
mod opt;
mod output;
mod passes;
mod report;
mod run;
mod selftest;
mod targets;

use std::ffi::OsString;
use std::path::Path;

use clap::{CommandFactory, Parser};

/// Compiles LLVM IR to AMD GPU code objects, and runs them without a GPU.
#[derive(Parser)]
#[command(name = "wavelift", version)]
enum Command {
    /// Compile LLVM IR to code objects
    Compile(compile::Arguments),
    /// Show what each kernel takes of the hardware, and why
    Report(report::Arguments),
    /// Run passes on their own, on LLVM IR or MIR
    Opt(opt::Arguments),
    /// Assemble text in LLVM's syntax into a code object
    Asm(asm::Arguments),
    /// Print the instructions and descriptors of a code object
    Disasm(disasm::Arguments),
    /// Run a kernel of a code object on the simulator, or on a GPU
    Run(run::Arguments),
    /// Compare a GPU with the simulator on the example kernels
    Selftest(selftest::Arguments),
    /// List the supported processors
    Targets,
    /// Compile with the flags of LLVM's llc
    #[command(disable_help_flag = true)]
    Llc {
        #[arg(allow_hyphen_values = true)]
        flags: Vec<OsString>,
    },
    /// Print a shell's script for completing commands
    Completions { shell: clap_complete::Shell },
}

/// Runs the command, whose own name is the first argument, and gives its exit status.
pub fn main(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    let mut arguments: Vec<OsString> = arguments.into_iter().collect();
    if arguments.first().and_then(|name| Path::new(name).file_stem()).is_some_and(|name| name == "wavelift-llc") {
        arguments.insert(1, "llc".into());
    }
    perform(Command::parse_from(arguments)).inspect_err(|error| eprintln!("error: {error:#}")).is_err().into()
}

fn perform(command: Command) -> anyhow::Result<()> {
    match command {
        Command::Compile(arguments) => compile::compile(&arguments),
        Command::Report(arguments) => report::run(&arguments),
        Command::Opt(arguments) => opt::run(&arguments),
        Command::Asm(arguments) => asm::run(&arguments),
        Command::Disasm(arguments) => disasm::run(&arguments),
        Command::Run(arguments) => run::run(&arguments),
        Command::Selftest(arguments) => selftest::run(&arguments),
        Command::Targets => targets::run(),
        Command::Llc { flags } => {
            perform(Command::parse_from(["wavelift".into()].into_iter().chain(llc::translate(flags.into_iter()))))
        }
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Command::command(), "wavelift", &mut script);
            output::write_files([(input::STANDARD_STREAM.into(), &script[..])])
        }
    }
}
