//! Orders a region for the least pressure, with no regard for latency.
//!
//! It works from the bottom up, where an instruction ends the lives of its results and starts those of its sources.
//! Whatever does not raise the pressure is taken at once. Two rules are tried for choosing among the rest.
//!
//! Greed alone would sink a matrix product below the barrier that its operands were loaded before, and keep those
//! alive for long. So nodes with effects divide the region into *epochs*. A node whose sources cannot sink with it, and
//! outweigh its results, is held back until the earliest epoch that it can be in.

use std::collections::BinaryHeap;

use wavelift_mir::Bank;

use super::dag::{Dag, Value};

#[derive(Clone, Copy)]
pub enum Rule {
    /// Take the instruction that starts the fewest lives. This finds the order of a tiled product.
    Cheapest,
    /// Take the last one in the original order, which the author or the front end may have chosen well.
    Latest,
}

/// Live values by bank.
pub type Counts = [i32; 2];

#[derive(Default)]
pub struct Compactor {
    /// By node: how many of those that must come later are not placed yet, and what placing it would add.
    waiting: Vec<u32>,
    growth: Vec<i32>,
    is_live: Vec<bool>,
    /// By node: the epoch that it is held back for, which is the node that opens it.
    epochs: Vec<u32>,
    /// The highest goes next.
    ready: BinaryHeap<u64>,
}

const PLACED: u32 = u32::MAX;
const ANY_EPOCH: u32 = (1 << 24) - 1;

/// Vector registers are the scarcer.
fn weight(value: &Value) -> i32 {
    match value.class.bank() {
        Bank::Scalar => 1,
        Bank::Vector => 3,
    }
}

impl Compactor {
    pub fn find_epochs(&mut self, dag: &Dag) {
        let nodes = 0..dag.node_count();
        // The first node with an effect that must come after each.
        let mut deadlines = vec![u32::MAX; nodes.len()];
        for node in nodes.clone().rev() {
            let deadline = if dag.has_effect[node as usize] { node } else { deadlines[node as usize] };
            deadlines[node as usize] = deadline;
            dag.preds(node)
                .iter()
                .for_each(|pred| deadlines[pred.node as usize] = deadlines[pred.node as usize].min(deadline));
        }
        // For each node, the earliest epoch, and the share of its results' weight that sinking it would keep alive.
        let mut known: Vec<(u32, f32)> = Vec::with_capacity(nodes.len());
        self.epochs.clear();
        for node in nodes {
            let share = |value: &Value| match known.get(value.writer as usize) {
                _ if value.is_live_out => 0.0,
                Some(&(_, share)) if deadlines[value.writer as usize] == deadlines[node as usize] => share,
                _ => 1.0,
            };
            let kept = |value: &Value| share(value) * weight(value) as f32 / value.reader_count as f32;
            let kept: f32 = dag.reads(node).map(|index| kept(&dag.values[index])).sum();
            let freed = dag.results(node).map(weight).sum::<i32>() as f32;
            let earliest = dag.preds(node).iter().map(|pred| known[pred.node as usize].0).max().unwrap_or(0);
            let has_effect = dag.has_effect[node as usize];
            known.push(if has_effect { (node + 1, 1.0) } else { (earliest, (kept / freed).min(1.0)) });
            self.epochs.push(if has_effect || kept > freed {
                known[node as usize].0.min(ANY_EPOCH)
            } else {
                ANY_EPOCH
            });
        }
    }

    /// Fills `order` with the nodes from first to last, and returns the peaks. `live` is what is live at the end.
    pub fn order(&mut self, dag: &Dag, rule: Rule, mut live: Counts, order: &mut Vec<u32>) -> Counts {
        let nodes = 0..dag.node_count();
        self.is_live.clear();
        self.is_live.extend(dag.values.iter().map(|value| value.is_live_out));
        self.waiting.clear();
        self.waiting.resize(nodes.len(), 0);
        nodes.clone().flat_map(|node| dag.preds(node)).for_each(|pred| self.waiting[pred.node as usize] += 1);
        self.growth.clear();
        self.growth.extend(nodes.clone().map(|node| {
            let started = dag.reads(node).map(|index| &dag.values[index]).filter(|value| !value.is_live_out);
            started.map(weight).sum::<i32>() - dag.results(node).map(weight).sum::<i32>()
        }));
        let most = match rule {
            Rule::Cheapest => u8::MAX.into(),
            Rule::Latest => 1,
        };
        let entry = |growth: &[i32], node: u32| {
            let growth = growth[node as usize].clamp(0, most);
            let epoch = if growth == 0 { ANY_EPOCH } else { self.epochs[node as usize] };
            u64::from(epoch) << 40 | u64::from(u8::MAX - growth as u8) << 32 | u64::from(node)
        };
        self.ready.extend(nodes.filter(|&node| self.waiting[node as usize] == 0).map(|node| entry(&self.growth, node)));

        let mut peaks = live;
        order.clear();
        while let Some(node) = self.ready.pop().map(|entry| entry as u32) {
            if std::mem::replace(&mut self.waiting[node as usize], PLACED) == PLACED {
                continue;
            }
            order.push(node);
            dag.results(node).for_each(|value| live[value.class.bank() as usize] -= 1);
            for index in dag.reads(node) {
                if std::mem::replace(&mut self.is_live[index], true) {
                    continue;
                }
                live[dag.values[index].class.bank() as usize] += 1;
                for reader in dag.readers(index) {
                    let before = entry(&self.growth, reader);
                    self.growth[reader as usize] -= weight(&dag.values[index]);
                    if self.waiting[reader as usize] == 0 && entry(&self.growth, reader) != before {
                        self.ready.push(entry(&self.growth, reader));
                    }
                }
            }
            peaks = [0, 1].map(|bank| peaks[bank].max(live[bank]));
            for pred in dag.preds(node) {
                self.waiting[pred.node as usize] -= 1;
                if self.waiting[pred.node as usize] == 0 {
                    self.ready.push(entry(&self.growth, pred.node));
                }
            }
        }
        order.reverse();
        peaks
    }
}
