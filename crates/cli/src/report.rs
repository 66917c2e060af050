//! `wavelift report`.

use std::io::{self, Write};

use anyhow::Result;
use clap::Args;
use wavelift::KernelReport;
use wavelift::report::{Explanation, Registers};

use crate::passes::{Job, Pipeline, located, read};

/// The table shows so many of the values that are live at the peak, and so much of each one's line.
const MOST_VALUES: usize = 12;
const MOST_CHARACTERS: usize = 80;

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    job: Job,
    /// Print JSON in place of the table
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    pipeline: Pipeline,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let Some(input) = arguments.job.input() else { return Ok(()) };
    let mut options = arguments.job.options();
    arguments.pipeline.apply(&mut options);
    options.explain = true;
    let source = read(input)?;
    let compiled = wavelift::compile(&source, &options).map_err(|error| located(input, &error))?;
    arguments.job.print(&compiled.log);

    let mut out = io::stdout().lock();
    if arguments.json {
        return Ok(writeln!(out, "{:#}", serde_json::json!({ "kernels": compiled.kernels }))?);
    }
    let lines: Vec<&str> = str::from_utf8(&source).unwrap_or_default().lines().collect();
    for (index, kernel) in compiled.kernels.iter().enumerate() {
        writeln!(out, "{}{}", if index == 0 { "" } else { "\n" }, kernel.name.escape_debug())?;
        let explained = kernel.explanation.iter().flat_map(|explanation| causes(explanation, &lines));
        for (label, text) in resources(kernel).into_iter().chain(explained) {
            writeln!(out, "  {label:<15}{text}")?;
        }
    }
    Ok(())
}

type Row = (&'static str, String);

fn resources(kernel: &KernelReport) -> Vec<Row> {
    let yes_or_no = |flag: bool| if flag { "yes" } else { "no" };
    let limits: Vec<String> = kernel.occupancy_limited_by.iter().map(ToString::to_string).collect();
    let next_wave = match kernel.shed_for_next_wave {
        None => "not by saving registers".into(),
        Some(Registers { vgprs, sgprs: 0 }) => format!("with {vgprs} fewer VGPRs"),
        Some(Registers { vgprs: 0, sgprs }) => format!("with {sgprs} fewer SGPRs"),
        Some(Registers { vgprs, sgprs }) => format!("with {vgprs} fewer VGPRs and {sgprs} fewer SGPRs"),
    };
    let mut rows = vec![
        ("VGPRs", format!("{} ({} of them AGPRs), {} spilled", kernel.vgprs, kernel.agprs, kernel.spilled_vgprs)),
        ("SGPRs", format!("{}, {} spilled", kernel.sgprs, kernel.spilled_sgprs)),
        ("scratch", format!("{} bytes", kernel.scratch_bytes)),
        ("LDS", format!("{} bytes", kernel.lds_bytes)),
        ("occupancy", format!("{} waves per SIMD, limited by {}", kernel.occupancy, limits.join(" and "))),
        ("one more wave", next_wave),
        ("memory bound", yes_or_no(kernel.memory_bound).into()),
        ("wave limiter", yes_or_no(kernel.wave_limiter).into()),
    ];
    rows.extend(kernel.costs.map(|costs| {
        let sums = format!("{} memory, {} indirect, {} large stride", costs.memory, costs.indirect, costs.large_stride);
        ("costs", format!("{} in all, {sums}; dense block: {}", costs.instructions, yes_or_no(costs.dense_block)))
    }));
    rows
}

fn causes(explanation: &Explanation, lines: &[&str]) -> Vec<Row> {
    let quote = |line: u32| match line.checked_sub(1).map(|index| lines.get(index as usize).unwrap_or(&"")) {
        Some(text) => {
            let text: String = text.trim().chars().filter(|each| !each.is_control()).take(MOST_CHARACTERS).collect();
            format!("line {line}: {text}")
        }
        None => "the kernel's start".into(),
    };
    let Explanation { estimated_vgprs, estimated_need, peak, guard, .. } = explanation;
    let mut rows = vec![
        ("estimate", format!("{estimated_vgprs} VGPRs, {estimated_need} of them needed")),
        ("peak", format!("{} VGPRs at {}", peak.vgprs, quote(peak.line))),
    ];
    let (shown, rest) = peak.live.split_at(peak.live.len().min(MOST_VALUES));
    for (index, value) in shown.iter().enumerate() {
        rows.push((
            if index == 0 { "live there" } else { "" },
            format!("{:>3} from {}", value.vgprs, quote(value.line)),
        ));
    }
    if !rest.is_empty() {
        let vgprs: u32 = rest.iter().map(|value| value.vgprs).sum();
        rows.push(("", format!("{vgprs:>3} from {} more lines", rest.len())));
    }
    rows.extend(guard.iter().map(|decision| ("guard", decision.to_string())));
    rows
}
