//! `wavelift report --html`: one page that holds its data, its style and its script.
//!
//! Nothing from the input becomes markup. It goes into the page as JSON, and the script shows it as text.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde_json::{Value, json};
use wavelift::profile::{Instruction, Profile};
use wavelift::{Compiled, Lines, SourceFile};

use super::table;
use crate::input::read;
use crate::link::File;

/// The page holds the lines that code came from, so many lines round each, and so much of a line.
const CONTEXT_LINES: u32 = 3;
const MOST_CHARACTERS: usize = 400;

/// A document's index, and a line of it.
type Place = Option<(u32, u32)>;

/// `files` are those that were compiled, and `texts` their lines.
pub fn page(compiled: &Compiled, processor: &str, files: &[&File], texts: &[Vec<&str>]) -> String {
    let lines = &compiled.lines;
    let kernels: BTreeMap<&str, _> = compiled.kernels.iter().map(|kernel| (kernel.name.as_str(), kernel)).collect();
    let function = |profile: &Profile| {
        let kernel = kernels.get(profile.name.as_str());
        let explanation = kernel.and_then(|kernel| kernel.explanation.as_ref());
        let column = |field: fn(&Instruction) -> Value| profile.instructions.iter().map(field).collect::<Value>();
        let places = |place: fn(&Lines, u32) -> Place| {
            profile.instructions.iter().map(|each| place(lines, each.line)).collect::<Vec<_>>()
        };
        json!({
            "name": profile.name,
            "kernel": kernel.map(|kernel| json!({"vgprs": kernel.vgprs, "rows": table::resources(kernel)})),
            "causes": explanation.map(|explanation| table::causes(explanation, lines, texts)),
            "steps": profile.occupancy_steps,
            "label": column(|each| json!(each.label)),
            "text": column(|each| json!(each.text)),
            "vgprs": column(|each| json!(each.vgprs)),
            "sgprs": column(|each| json!(each.sgprs)),
            "spilledVgprs": column(|each| json!(each.spilled_vgprs)),
            "spilledSgprs": column(|each| json!(each.spilled_sgprs)),
            "loopDepth": column(|each| json!(each.loop_depth)),
            "spill": column(|each| json!(each.spill)),
            "input": places(in_input),
            "source": places(in_source),
        })
    };

    let (used_inputs, used_sources) = (used_lines(compiled, in_input), used_lines(compiled, in_source));
    let input = |(index, file): (u32, &&File)| {
        document(&file.path.to_string_lossy(), &texts[index as usize], used_inputs.get(&index))
    };
    let source = |(index, file): (u32, &SourceFile)| {
        let (path, used) = (Path::new(&file.directory).join(&file.name), used_sources.get(&index));
        let bytes = (used.is_some() && path.is_file()).then(|| read(&Path::new(".").join(&path)).ok()).flatten();
        document(&file.name, &Vec::from_iter(String::from_utf8_lossy(&bytes.unwrap_or_default()).lines()), used)
    };
    let data = json!({
        "processor": processor,
        "functions": compiled.profiles.iter().map(function).collect::<Value>(),
        "input": (0..).zip(files).map(input).collect::<Value>(),
        "source": (0..).zip(lines.files()).map(source).collect::<Value>(),
    });
    format!(
        include_str!("page.html"),
        style = include_str!("page.css"),
        script = concat!(include_str!("chart.js"), include_str!("list.js"), include_str!("page.js")),
        // Only a `<` could end the element that holds the data.
        data = data.to_string().replace('<', r"\u003c"),
    )
}

fn in_input(lines: &Lines, line: u32) -> Place {
    Some(lines.in_input(line)).filter(|place| place.1 != 0)
}

fn in_source(lines: &Lines, line: u32) -> Place {
    lines.location(line).map(|at| (at.file, at.line)).filter(|place| place.1 != 0)
}

fn used_lines(compiled: &Compiled, place: fn(&Lines, u32) -> Place) -> BTreeMap<u32, BTreeSet<u32>> {
    let instructions = compiled.profiles.iter().flat_map(|profile| &profile.instructions);
    let mut used = BTreeMap::<u32, BTreeSet<u32>>::new();
    for (document, line) in instructions.filter_map(|each| place(&compiled.lines, each.line)) {
        used.entry(document).or_default().insert(line);
    }
    used
}

/// A used line that `text` does not have, as when a source file is missing, is there with no text.
fn document(name: &str, text: &[&str], used: Option<&BTreeSet<u32>>) -> Value {
    let around = |&line: &u32| {
        (line.saturating_sub(CONTEXT_LINES).max(1)..=line.saturating_add(CONTEXT_LINES))
            .filter(move |&near| near == line || near as usize <= text.len())
    };
    let shown: BTreeSet<u32> = used.into_iter().flatten().flat_map(around).collect();
    let line = |number: u32| {
        (number, text.get(number as usize - 1).map(|line| line.chars().take(MOST_CHARACTERS).collect::<String>()))
    };
    json!({"name": name, "lines": shown.into_iter().map(line).collect::<Vec<_>>()})
}
