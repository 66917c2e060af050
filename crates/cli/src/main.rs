mod allocator;
#[cfg(target_os = "linux")]
mod paging;

use std::process::ExitCode;

#[global_allocator]
static ALLOCATOR: allocator::Dense = allocator::Dense;

fn main() -> ExitCode {
    let arguments: Vec<_> = std::env::args_os().collect();
    #[cfg(target_os = "linux")]
    if arguments.get(1).is_some_and(|command| command == "compile" || command == "report") {
        paging::map_code();
    }
    wavelift_cli::main(arguments).into()
}
