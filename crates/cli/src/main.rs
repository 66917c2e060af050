//! The `wavelift` command. It exits with 0 when done, 1 if the input is wrong or unsupported, and 2 on wrong usage.

mod asm;
mod compile;
mod disasm;
mod input;
mod link;
mod opt;
mod output;
mod passes;
mod report;
mod run;
mod targets;

use std::process::ExitCode;

use clap::Parser;

/// A compile is short, and with the system's allocator a fifth of it goes in page faults. This one asks for huge pages.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Compiles LLVM IR to AMD GPU code objects, and runs them without a GPU.
#[derive(Parser)]
#[command(name = "wavelift", version)]
enum Command {
    /// Compile LLVM IR to a code object
    Compile(compile::Arguments),
    /// Show what each kernel takes of the hardware, and why
    Report(report::Arguments),
    /// Run passes on their own, on LLVM IR or MIR
    Opt(opt::Arguments),
    /// Assemble text in LLVM's syntax into a code object
    Asm(asm::Arguments),
    /// Print the instructions and descriptors of a code object
    Disasm(disasm::Arguments),
    /// Run a kernel of a code object on the simulator
    Run(run::Arguments),
    /// List the supported processors
    Targets,
}

fn main() -> ExitCode {
    let result = match Command::parse() {
        Command::Compile(arguments) => compile::compile(&arguments),
        Command::Report(arguments) => report::run(&arguments),
        Command::Opt(arguments) => opt::run(&arguments),
        Command::Asm(arguments) => asm::run(&arguments),
        Command::Disasm(arguments) => disasm::run(&arguments),
        Command::Run(arguments) => run::run(&arguments),
        Command::Targets => targets::run(),
    };
    result.map_or_else(
        |error| {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}
