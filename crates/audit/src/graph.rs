//! The control-flow graph of a printed function, with its loops and its cycles that have several entries.

use std::fmt::Write;

use backedge_ir::{Block, Function, SecondaryMap};
use backedge_text::{read_function, read_module};
use rustc_hash::FxHashMap;

use super::scan::{self, Body};

pub struct Node {
    pub label: String,
    pub successors: Vec<usize>,
    /// The number of the `!llvm.loop` node on its terminator.
    pub id: Option<u32>,
    /// The innermost cycle around it.
    pub cycle: Option<usize>,
}

pub struct Cycle {
    pub header: usize,
    pub parent: Option<usize>,
    /// Empty if the cycle has several entries, so that LLVM sees no loop.
    pub latches: Vec<usize>,
    /// Those that are in no inner cycle.
    pub own_blocks: Vec<usize>,
}

pub struct Graph {
    pub blocks: Vec<Node>,
    /// Each comes before those inside it.
    pub cycles: Vec<Cycle>,
}

impl Graph {
    pub fn of(body: &Body) -> Self {
        let printed = body.blocks();
        let indices: FxHashMap<&str, usize> = printed.iter().map(|block| block.label).zip(0..).collect();
        let node = |block: &scan::Block| Node {
            label: block.label.into(),
            successors: block.targets.iter().filter_map(|target| indices.get(target).copied()).collect(),
            id: scan::attachment(block.last_line, "llvm.loop").map(|(number, _)| number),
            cycle: None,
        };
        let mut graph = Self { blocks: printed.iter().map(node).collect(), cycles: Vec::new() };
        if graph.blocks.iter().zip(0..).any(|(block, index)| block.successors.iter().any(|&next| next <= index))
            && let Ok(module) = read_module(graph.skeleton().into_bytes())
            && let Some(Ok(func)) = module.definitions().next().map(|id| read_function(&module, id))
        {
            graph.find_cycles(&func);
        }
        graph
    }

    /// The id that LLVM would read for this cycle: the one that all its latches have.
    pub fn id_of(&self, cycle: usize) -> Option<u32> {
        let mut ids = self.cycles[cycle].latches.iter().map(|&latch| self.blocks[latch].id);
        ids.next()?.filter(|&first| ids.all(|other| other == Some(first)))
    }

    /// The cycles around this one, innermost first.
    pub fn ancestors(&self, cycle: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(self.cycles[cycle].parent, |&outer| self.cycles[outer].parent)
    }

    pub fn contains(&self, cycle: usize, block: usize) -> bool {
        self.blocks[block].cycle.is_some_and(|inner| inner == cycle || self.ancestors(inner).any(|it| it == cycle))
    }

    /// A function with the same edges and nothing else, for the loop analysis.
    fn skeleton(&self) -> String {
        let mut text = String::from("define void @f() {\n");
        for (index, block) in self.blocks.iter().enumerate() {
            _ = write!(text, "{index}:\nindirectbr ptr null, [");
            for (position, next) in block.successors.iter().enumerate() {
                _ = write!(text, "{}label %{next}", if position == 0 { "" } else { "," });
            }
            text += "]\n";
        }
        text + "}\n"
    }

    fn find_cycles(&mut self, func: &Function) {
        let (loops, dominators) = (func.loops(), func.dominators());
        let mut indices: SecondaryMap<Block, usize> = SecondaryMap::new();
        func.blocks().zip(0..).for_each(|(block, index)| indices[block] = index);
        let tangles = if loops.has_irreducible_cycle() { tangles(func) } else { SecondaryMap::new() };
        // A block's dominators and the first block of its tangle come before it, so their cycles are known by then.
        let mut tangle_cycles: SecondaryMap<Block, Option<usize>> = SecondaryMap::new();
        for &block in dominators.reverse_postorder() {
            let (index, headed) = (indices[block], loops.headed_by(block));
            let around = loops.enclosing(block).find(|&id| Some(id) != headed).map(|id| loops.header(id));
            let mut cycle = around.and_then(|header| self.blocks[indices[header]].cycle);
            if let Some(first) = tangles[block].filter(|&first| around.is_none_or(|it| tangles[it] != Some(first))) {
                cycle = tangle_cycles[first].or_else(|| Some(self.add_cycle(index, cycle, Vec::new())));
                tangle_cycles[first] = cycle;
            }
            if let Some(id) = headed {
                let latches = loops.latches(func, id).into_iter().map(|latch| indices[latch]).collect();
                cycle = Some(self.add_cycle(index, cycle, latches));
            }
            self.blocks[index].cycle = cycle;
            if let Some(cycle) = cycle {
                self.cycles[cycle].own_blocks.push(index);
            }
        }
    }

    fn add_cycle(&mut self, header: usize, parent: Option<usize>, latches: Vec<usize>) -> usize {
        self.cycles.push(Cycle { header, parent, latches, own_blocks: Vec::new() });
        self.cycles.len() - 1
    }
}

/// For each block that is on a cycle even without the back edges of loops, the first block of all that share one with it.
fn tangles(func: &Function) -> SecondaryMap<Block, Option<Block>> {
    let dominators = func.dominators();
    let (mut firsts, mut seen) = (SecondaryMap::new(), SecondaryMap::<Block, bool>::new());
    for &first in dominators.reverse_postorder() {
        let mut pending = if std::mem::replace(&mut seen[first], true) { vec![] } else { vec![first] };
        while let Some(block) = pending.pop() {
            for source in func.predecessors(block) {
                if !seen[source] && dominators.is_reachable(source) && !dominators.dominates(block, source) {
                    (seen[source], firsts[source], firsts[first]) = (true, Some(first), Some(first));
                    pending.push(source);
                }
            }
        }
    }
    firsts
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cycle_with_two_entries_nests_between_loops() {
        let text = "define void @f() {\n br label %outer\nouter:\n br i1 %c, label %a, label %b\n\
                    a:\n br i1 %c, label %a, label %b, !llvm.loop !3\nb:\n br i1 %c, label %a, label %latch\n\
                    latch:\n br label %outer\n}";
        let graph = Graph::of(&scan::bodies(text).next().unwrap());
        let shape: Vec<_> = graph.cycles.iter().map(|cycle| (cycle.parent, cycle.latches.len())).collect();
        assert_eq!(shape, [(None, 1), (Some(0), 0), (Some(1), 1)]);
        assert_eq!([0, 1, 2].map(|cycle| graph.id_of(cycle)), [None, None, Some(3)]);
    }
}
