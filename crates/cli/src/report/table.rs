//! A kernel's report in words, as rows with a label each.

use wavelift::report::{Explanation, Registers};
use wavelift::{KernelReport, Lines};

/// The table shows so many of the values that are live at the peak, and so much of each one's line.
const MOST_VALUES: usize = 12;
const MOST_CHARACTERS: usize = 80;

pub type Row = (&'static str, String);

pub fn resources(kernel: &KernelReport) -> Vec<Row> {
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

/// Where the instruction on a line stands in the source, and in the input if that is text.
fn quote(line: u32, lines: &Lines, texts: &[Vec<&str>]) -> String {
    let printable =
        |text: &str| text.trim().chars().filter(|each| !each.is_control()).take(MOST_CHARACTERS).collect::<String>();
    let source =
        lines.location(line).map(|at| format!("{}:{}", printable(&lines.files()[at.file as usize].name), at.line));
    let (input, own) = lines.in_input(line);
    let text = own.checked_sub(1).and_then(|index| texts[input as usize].get(index as usize));
    match (source, text.map(|text| format!("line {own}: {}", printable(text)))) {
        _ if line == 0 => "the kernel's start".into(),
        (Some(source), Some(text)) => format!("{source}, {text}"),
        (source, text) => source.or(text).unwrap_or_else(|| "an instruction with no source location".into()),
    }
}

pub fn causes(explanation: &Explanation, lines: &Lines, texts: &[Vec<&str>]) -> Vec<Row> {
    let quote = |line| quote(line, lines, texts);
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
