//! Writes a MIR file with its bodies laid out as `llc` lays them out, since LLVM's tests check that line by line.
//!
//! Comments are dropped, blocks are numbered in order, and every block lists its successors with their probabilities.

use std::fmt::{self, Display, Formatter};

use rustc_hash::FxHashMap;

use crate::file::{Block, File, Function};

/// The probability that stands for certainty.
const CERTAIN: u64 = 1 << 31;

/// The position of each block, by the number that it was read with.
type Positions = FxHashMap<u32, usize>;

impl Display for File<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let (mut done, mut positions) = (0, Positions::default());
        for function in self.functions.iter().filter(|function| !function.blocks.is_empty()) {
            copy(f, &self.lines[done..function.line as usize - 1], &positions)?;
            positions = function.blocks.iter().map(|block| block.number).zip(0..).collect();
            copy(f, &self.lines[function.line as usize - 1..function.blocks[0].line as usize - 1], &positions)?;
            self.body(f, function, &positions)?;
            done = function.last_body_line as usize;
        }
        copy(f, &self.lines[done..], &positions)
    }
}

impl File<'_> {
    fn body(&self, f: &mut Formatter, function: &Function, positions: &Positions) -> fmt::Result {
        for (position, block) in function.blocks.iter().enumerate() {
            let (indent, label) = self.lines[block.line as usize - 1].split_once("bb.").unwrap_or_default();
            if position > 0 {
                writeln!(f, "{indent}")?;
            }
            writeln!(f, "{indent}bb.{position}{}", label.trim_start_matches(|it: char| it.is_ascii_digit()))?;
            let lists_successors = !block.edges.is_empty() || block.denies_successors;
            if lists_successors {
                writeln!(f, "{indent}  successors: {}", successors(block))?;
            }
            if !block.live_in_texts.is_empty() {
                writeln!(f, "{indent}  liveins: {}", block.live_in_texts.join(", "))?;
            }
            if (lists_successors || !block.live_in_texts.is_empty()) && block.insts.len() + block.passed_over.len() > 0
            {
                writeln!(f, "{indent}")?;
            }
            self.instructions(f, block, positions)?;
        }
        Ok(())
    }

    /// Debug instructions and the contents of bundles stay after the instruction that they followed.
    fn instructions(&self, f: &mut Formatter, block: &Block, positions: &Positions) -> fmt::Result {
        let mut insts = block.insts.iter().peekable();
        for &line in block.passed_over.iter().chain([&u32::MAX]) {
            while let Some(inst) = insts.next_if(|inst| inst.line < line) {
                copy(f, &[&inst.to_string()], positions)?;
            }
            copy(f, self.lines.get(line as usize - 1..line as usize).unwrap_or_default(), positions)?;
        }
        Ok(())
    }
}

/// Without weights, all are equally likely.
fn successors(block: &Block) -> String {
    let sum: u64 = block.edges.iter().map(|edge| u64::from(edge.1)).sum();
    let entry = |&(position, weight): &(usize, u32)| {
        let (weight, sum) = if sum == 0 { (1, block.edges.len() as u64) } else { (weight.into(), sum) };
        format!("%bb.{position}({:#010x})", (weight * CERTAIN + sum / 2) / sum)
    };
    block.edges.iter().map(entry).collect::<Vec<_>>().join(", ")
}

/// Writes the lines that are not comments, with each `%bb.N` renumbered.
fn copy(f: &mut Formatter, lines: &[&str], positions: &Positions) -> fmt::Result {
    // YAML's start a line. Those of IR and MIR are within its indented text.
    let is_comment = |line: &str| line.starts_with('#') || (!line.starts_with(';') && line.trim().starts_with(';'));
    for line in lines.iter().filter(|line| !is_comment(line)) {
        let mut pieces = line.split("%bb.");
        f.write_str(pieces.next().unwrap_or_default())?;
        for piece in pieces {
            let rest = piece.trim_start_matches(|it: char| it.is_ascii_digit());
            match piece[..piece.len() - rest.len()].parse().ok().and_then(|number| positions.get(&number)) {
                Some(position) => write!(f, "%bb.{position}{rest}")?,
                None => write!(f, "%bb.{piece}")?,
            }
        }
        writeln!(f)?;
    }
    Ok(())
}
