//! Hides latency in a region, without raising its pressure above a limit.
//!
//! The region's order is taken as a baseline that is known to fit, and its first unscheduled node, the *head*, can
//! always go next. Another may overtake only if its results fit in the registers that the baseline leaves free all the
//! way down to its old place. So the scheduler can be as greedy as it likes, and never works itself into a corner.
//!
//! It follows a clock. Loads go as early as they fit, and pull the computation of their addresses along. A matrix
//! instruction goes whenever its pipe is free. Anything else overtakes only to fill a stall.

use wavelift_isa::{Cost, Op, Pipe, Target, Traits, Unit};
use wavelift_mir::{Inst, Opcode};

use super::dag::{Dag, Dependence, NONE};
use super::region::{Piece, Region};
use crate::code::Code;
use crate::place::Class;

/// How many nodes ahead of the head a node may come from.
const WINDOW: u32 = 512;
/// An LDS load goes no further ahead than this many times its latency, since it is cheap to wait for.
const LDS_LEAD: u32 = 8;

/// The ready nodes are kept in queues, each in baseline order.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Queue {
    /// Loads from memory, and what they wait for.
    Far,
    Lds,
    Matrix,
    Rest,
}

impl Queue {
    /// With how many nodes from the front of each are looked at.
    const URGENT: [(Queue, usize); 3] = [(Queue::Far, 4), (Queue::Matrix, 1), (Queue::Lds, 2)];
    const FILLERS: [(Queue, usize); 4] = [(Queue::Rest, 12), (Queue::Lds, 1), (Queue::Matrix, 2), (Queue::Far, 2)];
}

#[derive(Clone, Copy)]
struct Node {
    cost: Cost,
    queue: Queue,
    is_load: bool,
    /// The dependences that are not met yet: all of them, and those that are not on data.
    waiting: u32,
    waiting_for_order: u32,
    /// When its sources arrive.
    ready_at: u32,
    /// When the baseline would issue it if nothing stalled.
    nominal: u32,
    /// It did not fit, and will not before the head has passed this node.
    blocked_at: u32,
    first_succ: u32,
    /// By class: the registers that it needs beyond those that are live before it.
    needs: [i16; 3],
    /// By class: its results that are needed after it.
    written: [i16; 3],
}

const SCHEDULED: u32 = u32::MAX;
const COSTS_KEPT: usize = 256;

/// Changes the count of a class of registers. Slots are not counted.
fn count(counts: &mut [i16; 3], class: Class, change: i16) {
    *counts = std::array::from_fn(|index| counts[index] + if index == class as usize { change } else { 0 });
}

#[derive(Default)]
pub struct Hoister {
    nodes: Vec<Node>,
    succs: Vec<Dependence>,
    /// A bit for each node, by queue.
    ready: [Vec<u64>; 4],
    ready_counts: [u32; 4],
    /// By class of register: how many are free just before each node, in the baseline with all moves so far.
    room: [Vec<i16>; 3],
    /// By value.
    unread: Vec<u32>,
    /// The costs of the opcodes last met, by the low bits of their numbers.
    costs: Vec<Option<(Op, Cost)>>,
    stack: Vec<u32>,
    head: u32,
    now: u32,
    pipe_free_at: [u32; Pipe::ALL.len()],
}

impl Hoister {
    /// Fills `order`. `room` gives the registers that are free before a piece, and how many of those it needs to run.
    pub fn order(
        &mut self,
        code: &Code,
        region: &Region,
        dag: &Dag,
        room: impl Fn(&Piece, Class) -> (i16, i16),
        order: &mut Vec<u32>,
    ) {
        self.prepare(code, region, dag);
        for class in Class::REGISTERS {
            self.room[class as usize].clear();
            for (piece, node) in region.pieces.iter().zip(&mut self.nodes) {
                let (free, needed) = room(piece, class);
                self.room[class as usize].push(free - needed);
                node.needs[class as usize] = needed;
            }
        }
        order.clear();
        while self.head < dag.node_count() {
            let node = self.urgent(dag).unwrap_or_else(|| self.head_or_filler(dag));
            order.push(node);
            self.issue(dag, node);
        }
    }

    fn cost(&mut self, target: &Target, op: Op) -> Cost {
        match &mut self.costs[op as usize % COSTS_KEPT] {
            Some((known, cost)) if *known == op => *cost,
            slot => slot.insert((op, target.cost(op))).1,
        }
    }

    /// The hardware instruction that `inst` most resembles, unless it is likely to vanish.
    fn stand_in(code: &Code, inst: &Inst) -> Option<Op> {
        if inst.opcode != Opcode::Copy {
            return inst.op();
        }
        let class = |mut regs: &mut dyn Iterator<Item = _>| Iterator::next(&mut regs).map(|reg| code.classes[reg]);
        match (class(&mut code.function.def_regs(inst))?, class(&mut code.function.use_regs(inst))) {
            (_, Some(Class::Scratch)) => Some(Op::SCRATCH_LOAD_B32),
            (to, Some(from)) if to == from => None,
            (Class::Sgpr, None) => Some(Op::S_MOV_B32),
            _ => Some(Op::V_MOV_B32),
        }
    }

    fn prepare(&mut self, code: &Code, region: &Region, dag: &Dag) {
        (self.head, self.now, self.pipe_free_at) = Default::default();
        self.costs.resize(COSTS_KEPT, None);
        self.nodes.clear();
        self.nodes.reserve(dag.node_count() as usize);
        let mut nominal = 0;
        for node in 0..dag.node_count() {
            let (mut cost, mut queue) = (Cost { issue: 0, latency: 0, pipe: Pipe::Scalar, busy: 0 }, Queue::Rest);
            for op in region.insts[region.pieces[node as usize].insts.clone()]
                .iter()
                .filter_map(|inst| Hoister::stand_in(code, inst))
            {
                let own = self.cost(code.target, op);
                let (issue, latency) = (cost.issue.saturating_add(own.issue), cost.issue.saturating_add(own.latency));
                // The instruction whose result comes last stands for the piece.
                if latency < cost.latency {
                    cost.issue = issue;
                    continue;
                }
                cost = Cost { issue, latency, ..own };
                queue = match op.unit() {
                    Unit::Matrix => Queue::Matrix,
                    Unit::Lds if op.info().defs[0].is_some() => Queue::Lds,
                    _ if op.is(Traits::LOAD) => Queue::Far,
                    _ => Queue::Rest,
                };
            }
            let (preds, mut written) = (dag.preds(node), [0; 3]);
            dag.results(node).for_each(|value| count(&mut written, value.class, 1));
            self.nodes.push(Node {
                cost,
                queue,
                is_load: matches!(queue, Queue::Far | Queue::Lds),
                waiting: preds.len() as u32,
                waiting_for_order: preds.iter().filter(|pred| !pred.is_data).count() as u32,
                ready_at: 0,
                nominal,
                blocked_at: 0,
                first_succ: 0,
                needs: [0; 3],
                written,
            });
            nominal += u32::from(if cost.pipe.is_memory() { cost.issue } else { cost.issue.max(cost.busy) });
            preds.iter().for_each(|pred| self.nodes[pred.node as usize].first_succ += 1);
        }
        let mut total = 0;
        for node in &mut self.nodes {
            total += node.first_succ;
            node.first_succ = total;
        }
        self.succs.resize(total as usize, Dependence { node: NONE, is_data: false });
        for node in (0..dag.node_count()).rev() {
            for pred in dag.preds(node) {
                let first = &mut self.nodes[pred.node as usize].first_succ;
                *first -= 1;
                self.succs[*first as usize] = Dependence { node, ..*pred };
            }
        }
        self.unread.clear();
        self.unread.extend(dag.values.iter().map(|value| value.reader_count + u32::from(value.is_live_out)));
        for queue in &mut self.ready {
            queue.clear();
            queue.resize(self.nodes.len().div_ceil(64), 0);
        }
        for node in 0..dag.node_count() {
            self.set_ready(node, self.nodes[node as usize].waiting == 0);
        }
        (0..dag.node_count()).for_each(|node| self.hurry_sources(dag, node));
    }

    fn set_ready(&mut self, node: u32, is_ready: bool) {
        let queue = self.nodes[node as usize].queue as usize;
        let word = &mut self.ready[queue][node as usize / 64];
        self.ready_counts[queue] = self.ready_counts[queue] + u32::from(is_ready) - (*word >> (node % 64) & 1) as u32;
        *word = *word & !(1 << (node % 64)) | u64::from(is_ready) << (node % 64);
    }

    /// Once only data holds a far load back, what computes that data joins its queue.
    fn hurry_sources(&mut self, dag: &Dag, load: u32) {
        let Node { queue, is_load, waiting_for_order, .. } = self.nodes[load as usize];
        self.stack.extend((is_load && queue == Queue::Far && waiting_for_order == 0).then_some(load));
        while let Some(node) = self.stack.pop() {
            for pred in dag.preds(node).iter().filter(|pred| pred.is_data) {
                let Node { queue, waiting, .. } = self.nodes[pred.node as usize];
                if queue == Queue::Rest && waiting != SCHEDULED {
                    self.set_ready(pred.node, false);
                    self.nodes[pred.node as usize].queue = Queue::Far;
                    self.set_ready(pred.node, waiting == 0);
                    self.stack.push(pred.node);
                }
            }
        }
    }

    /// The first ready node of a queue from `from` on, within the window.
    fn next_ready(&self, queue: Queue, from: u32) -> Option<u32> {
        if self.ready_counts[queue as usize] == 0 {
            return None;
        }
        let (words, end) = (&self.ready[queue as usize], self.head + WINDOW);
        let (mut index, mut mask) = (from / 64, u64::MAX << (from % 64));
        while index * 64 < end {
            let bits = words.get(index as usize)? & mask;
            if bits != 0 {
                return Some(index * 64 + bits.trailing_zeros());
            }
            (index, mask) = (index + 1, u64::MAX);
        }
        None
    }

    fn start_time(&self, node: u32) -> u32 {
        let Node { cost, ready_at, .. } = self.nodes[node as usize];
        let pipe_free_at =
            if cost.pipe.is_memory() || cost.busy == 0 { 0 } else { self.pipe_free_at[cost.pipe as usize] };
        self.now.max(ready_at).max(pipe_free_at)
    }

    fn urgent(&mut self, dag: &Dag) -> Option<u32> {
        for &(queue, depth) in &Queue::URGENT {
            let mut from = self.head;
            for _ in 0..depth {
                let Some(node) = self.next_ready(queue, from) else { break };
                let Node { nominal, cost, .. } = self.nodes[node as usize];
                let lead = nominal - self.nodes[self.head as usize].nominal;
                if queue == Queue::Lds && lead > LDS_LEAD * u32::from(cost.latency) {
                    break;
                }
                if self.start_time(node) == self.now {
                    if self.fits(dag, node) {
                        return Some(node);
                    }
                    // Later loads would only take the room that this one waits for.
                    break;
                }
                from = node + 1;
            }
        }
        None
    }

    fn head_or_filler(&mut self, dag: &Dag) -> u32 {
        let mut best = (self.start_time(self.head), self.head);
        if best.0 == self.now {
            return self.head;
        }
        for &(queue, depth) in &Queue::FILLERS {
            let mut from = self.head + 1;
            for _ in 0..depth {
                let Some(node) = (best.0 > self.now).then(|| self.next_ready(queue, from)).flatten() else { break };
                if self.start_time(node) < best.0 && self.fits(dag, node) {
                    best = (self.start_time(node), node);
                }
                from = node + 1;
            }
        }
        best.1
    }

    fn fits(&mut self, dag: &Dag, node: u32) -> bool {
        if node == self.head {
            return true;
        }
        if self.nodes[node as usize].blocked_at > self.head {
            return false;
        }
        let mut needs = self.room.iter().zip(self.nodes[node as usize].needs);
        if needs.any(|(room, needed)| needed > 0 && needed > room[self.head as usize]) {
            return false;
        }
        let mut growth = self.nodes[node as usize].written;
        dag.reads(node).for_each(|at| count(&mut growth, dag.values[at].class, -i16::from(self.unread[at] == 1)));
        for (room, growth) in self.room.iter().zip(growth).filter(|&(_, growth)| growth > 0) {
            if let Some(tight) = room[self.head as usize..=node as usize].iter().rposition(|&room| room < growth) {
                self.nodes[node as usize].blocked_at = self.head + tight as u32 + 1;
                return false;
            }
        }
        true
    }

    /// Changes the room before each node from the head to `last`.
    fn add_room(&mut self, class: Class, last: u32, change: i16) {
        if let Some(room) = self.room.get_mut(class as usize) {
            room[self.head as usize..=last as usize].iter_mut().for_each(|room| *room += change);
        }
    }

    fn issue(&mut self, dag: &Dag, node: u32) {
        for index in dag.reads(node) {
            self.unread[index] -= 1;
            if self.unread[index] == 0 && dag.values[index].last_reader > self.head {
                self.add_room(dag.values[index].class, dag.values[index].last_reader, 1);
            }
        }
        if node > self.head {
            let written = Class::REGISTERS.into_iter().zip(self.nodes[node as usize].written);
            written.filter(|pair| pair.1 > 0).for_each(|(class, count)| self.add_room(class, node, -count));
        }

        let Node { cost, first_succ, .. } = self.nodes[node as usize];
        let start = self.start_time(node);
        let pipe_free_at = &mut self.pipe_free_at[cost.pipe as usize];
        let served = if cost.pipe.is_memory() { start.max(*pipe_free_at) } else { start };
        *pipe_free_at = (*pipe_free_at).max(served + u32::from(cost.busy));
        // What takes no time of its own only passes its sources' lateness on.
        self.now = if cost.issue == 0 { self.now } else { start + u32::from(cost.issue) };
        self.set_ready(node, false);
        self.nodes[node as usize].waiting = SCHEDULED;

        let end = self.nodes.get(node as usize + 1).map_or(self.succs.len(), |next| next.first_succ as usize);
        for index in first_succ as usize..end {
            let succ = self.succs[index];
            let later = &mut self.nodes[succ.node as usize];
            later.waiting -= 1;
            let is_ready = later.waiting == 0;
            if succ.is_data {
                later.ready_at = later.ready_at.max(served + u32::from(cost.latency));
            } else {
                later.waiting_for_order -= 1;
                self.hurry_sources(dag, succ.node);
            }
            if is_ready {
                self.set_ready(succ.node, true);
            }
        }
        while self.nodes.get(self.head as usize).is_some_and(|head| head.waiting == SCHEDULED) {
            self.head += 1;
        }
    }
}
