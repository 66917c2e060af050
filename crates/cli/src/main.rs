use std::process::ExitCode;

/// A compile is short, and with the system's allocator a fifth of it goes in page faults. This one asks for huge pages.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    wavelift_cli::main(std::env::args_os()).into()
}
