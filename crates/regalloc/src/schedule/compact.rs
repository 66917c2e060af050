//! Orders a region for the least pressure, with no regard for latency.
//!
//! It works from the bottom up, where an instruction ends the lives of its results and starts those of its sources.
//! Whatever does not raise the pressure is taken at once. Two rules are tried for choosing among the rest.

use std::cmp::Reverse;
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
    ready: BinaryHeap<(Reverse<i32>, u32)>,
}

const PLACED: u32 = u32::MAX;

/// Vector registers are the scarcer.
fn weight(value: &Value) -> i32 {
    match value.class.bank() {
        Bank::Scalar => 1,
        Bank::Vector => 3,
    }
}

impl Compactor {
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
            Rule::Cheapest => i32::MAX,
            Rule::Latest => 1,
        };
        let entry = |growth: &[i32], node: u32| (Reverse(growth[node as usize].clamp(0, most)), node);
        self.ready.extend(nodes.filter(|&node| self.waiting[node as usize] == 0).map(|node| entry(&self.growth, node)));

        let mut peaks = live;
        order.clear();
        while let Some((_, node)) = self.ready.pop() {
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
