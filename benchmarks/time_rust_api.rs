//! The Rust API's side of `interfaces.py`: `time_rust_api FILE PROCESSOR`.
//!
//! Each line of input is a count, and then `assembly` if the text is wanted as well. It compiles the file that many
//! times, and prints the least CPU time in seconds.

use std::io::stdin;
use std::time::Duration;

use anyhow::{Result, bail};
use rustix::time::{ClockId, clock_gettime};
use wavelift::{Options, Target};

/// The allocator that all the other interfaces have.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn cpu_time() -> Result<Duration> {
    Ok(clock_gettime(ClockId::ProcessCPUTime).try_into()?)
}

fn main() -> Result<()> {
    let [_, file, processor] = &std::env::args().collect::<Vec<_>>()[..] else { bail!("name a file and a processor") };
    let (source, mut options) = (std::fs::read(file)?, Options::new(Target::parse(processor)?));
    for line in stdin().lines() {
        let line = line?;
        let (count, outputs) = line.split_once(' ').unwrap_or((&line, ""));
        options.with_assembly = outputs == "assembly";
        let mut least = Duration::MAX;
        for _ in 0..count.parse()? {
            let start = cpu_time()?;
            wavelift::compile(&source, &options)?;
            least = least.min(cpu_time()? - start);
        }
        println!("{}", least.as_secs_f64());
    }
    Ok(())
}
