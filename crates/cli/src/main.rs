mod allocator;

use std::process::ExitCode;

#[global_allocator]
static ALLOCATOR: allocator::Dense = allocator::Dense;

fn main() -> ExitCode {
    wavelift_cli::main(std::env::args_os()).into()
}
