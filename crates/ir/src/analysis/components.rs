//! The strongly connected components of any graph, after Tarjan (1972), without recursion.

pub struct Components {
    nodes: Vec<usize>,
    /// Where each component ends in `nodes`.
    ends: Vec<usize>,
}

impl Components {
    /// Of the graph on the nodes `0..count`.
    pub fn compute<I: Iterator<Item = usize>>(count: usize, successors: impl Fn(usize) -> I) -> Components {
        const UNSEEN: usize = 0;
        const DONE: usize = usize::MAX;
        let mut result = Components { nodes: Vec::with_capacity(count), ends: Vec::new() };
        // By node: the lowest height on the stack that it is known to reach.
        let mut lowest = vec![UNSEEN; count];
        let (mut stack, mut path) = (Vec::new(), Vec::new());
        for root in 0..count {
            let mut entering = (lowest[root] == UNSEEN).then_some(root);
            loop {
                if let Some(node) = entering.take() {
                    stack.push(node);
                    lowest[node] = stack.len();
                    path.push((node, stack.len(), successors(node)));
                }
                let Some((node, height, rest)) = path.last_mut() else { break };
                let (node, height) = (*node, *height);
                match rest.next() {
                    Some(next) if lowest[next] == UNSEEN => entering = Some(next),
                    Some(next) => lowest[node] = lowest[node].min(lowest[next]),
                    None if lowest[node] == height => {
                        path.pop();
                        result.nodes.extend(stack.drain(height - 1..).inspect(|&member| lowest[member] = DONE));
                        result.ends.push(result.nodes.len());
                    }
                    None => {
                        path.pop();
                        let parent = path.last().expect("a root closes its component").0;
                        lowest[parent] = lowest[parent].min(lowest[node]);
                    }
                }
            }
        }
        result
    }

    /// Each component comes after all those that it leads to.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &[usize]> {
        (0..self.ends.len())
            .map(|at| &self.nodes[at.checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[at]])
    }
}
