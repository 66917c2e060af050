//! `wavelift report`.

mod html;
mod table;

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Args;
use wavelift::{Compiled, KernelReport};

use crate::input::STANDARD_STREAM;
use crate::link::{File, Linking};
use crate::output::{print, write_files};
use crate::passes::{Job, Pipeline};

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    job: Job,
    #[command(flatten)]
    linking: Linking,
    /// Print JSON in place of the table
    #[arg(long)]
    json: bool,
    /// Make a web page in place of the table, with the register pressure along the code
    #[arg(long, conflicts_with = "json")]
    html: bool,
    /// Where to write the report; - is standard output
    #[arg(short, long, default_value = STANDARD_STREAM)]
    output: PathBuf,
    /// Fail if a kernel uses more vector registers than this
    #[arg(long, value_name = "N")]
    max_vgprs: Option<u32>,
    /// Fail if a kernel spills vector registers to scratch memory
    #[arg(long)]
    no_spills: bool,
    #[command(flatten)]
    pipeline: Pipeline,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let Some(input) = arguments.job.input() else { return Ok(()) };
    let mut options = arguments.job.options();
    arguments.pipeline.apply(&mut options);
    (options.explain, options.profile) = (true, arguments.html);
    let (inputs, libraries) = (File::read_all(arguments.linking.inputs(input))?, arguments.linking.libraries()?);
    let compiled = arguments.linking.compile(&inputs, &libraries, options)?;
    arguments.job.print(&compiled.log);

    let files: Vec<&File> = inputs.iter().chain(&libraries).collect();
    let report = if arguments.json {
        format!("{:#}\n", serde_json::json!({ "kernels": compiled.kernels }))
    } else {
        let texts: Vec<_> = files.iter().map(|file| String::from_utf8_lossy(&file.bytes)).collect();
        let texts: Vec<Vec<&str>> = texts.iter().map(|text| text.lines().collect()).collect();
        match arguments.html {
            true => html::page(&compiled, arguments.job.processor(), &files, &texts),
            false => tables(&compiled, &texts),
        }
    };
    // The report is written also if a limit is passed, since it says why.
    match arguments.output.as_path() == STANDARD_STREAM {
        true => print(report)?,
        false => write_files([(arguments.output.clone(), report.as_bytes())])?,
    }
    let breaches: Vec<String> = compiled.kernels.iter().flat_map(|kernel| breaches(kernel, arguments)).collect();
    ensure!(breaches.is_empty(), "{}: {}", input.display(), breaches.join("; "));
    Ok(())
}

/// The limits that a kernel goes past.
fn breaches(kernel: &KernelReport, limits: &Arguments) -> impl Iterator<Item = String> {
    let (name, vgprs, spilled) = (kernel.name.escape_debug(), kernel.vgprs, kernel.spilled_vgprs);
    let registers = limits.max_vgprs.filter(|&most| vgprs > most);
    let registers = registers.map(|most| format!("`{name}` uses {vgprs} VGPRs, more than {most}"));
    registers.into_iter().chain((limits.no_spills && spilled > 0).then(|| format!("`{name}` spills {spilled} VGPRs")))
}

fn tables(compiled: &Compiled, texts: &[Vec<&str>]) -> String {
    let table = |kernel: &KernelReport| {
        let causes =
            kernel.explanation.iter().flat_map(|explanation| table::causes(explanation, &compiled.lines, texts));
        let rows =
            table::resources(kernel).into_iter().chain(causes).map(|(label, text)| format!("  {label:<15}{text}\n"));
        format!("{}\n{}", kernel.name.escape_debug(), rows.collect::<String>())
    };
    compiled.kernels.iter().map(table).collect::<Vec<_>>().join("\n")
}
