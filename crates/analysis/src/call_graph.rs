//! Who calls whom, and an order that has callees before their callers.

use backedge_ir::{Function, GlobalId};
use rustc_hash::FxHashMap;

use crate::references::{globals_named_by, globals_used_in};

/// Functions are known by their places in the list that the graph was made from.
pub struct CallGraph {
    places: FxHashMap<GlobalId, usize>,
    /// The functions that each calls or takes the address of. It may come to call those too.
    edges: Vec<Vec<usize>>,
    /// How often the module names each function.
    uses: Vec<usize>,
    components: Vec<usize>,
    is_recursive: Vec<bool>,
}

impl CallGraph {
    pub fn new(functions: &[Function]) -> Self {
        let places: FxHashMap<GlobalId, usize> = functions.iter().map(|func| func.id).zip(0..).collect();
        let (mut edges, mut uses) = (vec![Vec::new(); functions.len()], vec![0; functions.len()]);
        for (func, own) in functions.iter().zip(&mut edges) {
            globals_used_in(func, |id, _| own.extend(places.get(&id)));
            own.iter().for_each(|&place: &usize| uses[place] += 1);
            own.sort_unstable();
            own.dedup();
        }
        if let Some(module) = functions.first().map(|func| func.module) {
            for id in module.all_globals() {
                globals_named_by(module, id, &mut |named| places.get(&named).into_iter().for_each(|&it| uses[it] += 1));
            }
        }
        let components = components(&edges);
        let is_recursive =
            (0..edges.len()).map(|it| edges[it].iter().any(|&to| components[to] == components[it])).collect();
        Self { places, edges, uses, components, is_recursive }
    }

    pub fn place(&self, id: GlobalId) -> Option<usize> {
        self.places.get(&id).copied()
    }

    pub fn uses(&self, place: usize) -> usize {
        self.uses[place]
    }

    /// Whether the function lies on a cycle.
    pub fn is_recursive(&self, place: usize) -> bool {
        self.is_recursive[place]
    }

    /// Groups of functions, each function in a later group than its callees. On a cycle some caller has to come first:
    /// there only the calls that `matter` count, as far as they can.
    pub fn waves(&self, matter: impl Fn(usize, usize) -> bool) -> Vec<Vec<usize>> {
        let kept = |from: usize| {
            let counts = |&to: &usize| self.components[to] != self.components[from] || matter(from, to);
            self.edges[from].iter().copied().filter(counts).collect()
        };
        let edges: Vec<Vec<usize>> = (0..self.edges.len()).map(kept).collect();
        let (mut heights, mut waves) = (vec![None; edges.len()], Vec::<Vec<usize>>::new());
        for node in postorder(&edges) {
            let height = edges[node].iter().filter_map(|&to| heights[to]).max().map_or(0, |it: usize| it + 1);
            heights[node] = Some(height);
            waves.resize_with(waves.len().max(height + 1), Vec::new);
            waves[height].push(node);
        }
        waves
    }
}

fn postorder(edges: &[Vec<usize>]) -> Vec<usize> {
    let (mut order, mut is_seen, mut stack) = (Vec::with_capacity(edges.len()), vec![false; edges.len()], Vec::new());
    for root in 0..edges.len() {
        stack.extend((!std::mem::replace(&mut is_seen[root], true)).then(|| (root, edges[root].iter())));
        while let Some((node, rest)) = stack.last_mut() {
            match rest.find(|&&next| !std::mem::replace(&mut is_seen[next], true)) {
                Some(&next) => stack.push((next, edges[next].iter())),
                None => {
                    order.push(*node);
                    stack.pop();
                }
            }
        }
    }
    order
}

/// For each node, one that stands for its strongly connected component, by Kosaraju's algorithm.
fn components(edges: &[Vec<usize>]) -> Vec<usize> {
    let mut sources = vec![Vec::new(); edges.len()];
    for (from, targets) in edges.iter().enumerate() {
        targets.iter().for_each(|&to| sources[to].push(from));
    }
    let mut components = vec![usize::MAX; edges.len()];
    for root in postorder(edges).into_iter().rev() {
        let mut pending = vec![root];
        while let Some(node) = pending.pop() {
            if components[node] == usize::MAX {
                components[node] = root;
                pending.extend(&sources[node]);
            }
        }
    }
    components
}
