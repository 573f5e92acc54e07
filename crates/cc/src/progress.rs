//! Which loops could lend their `mustprogress` to a loop that is allowed to run for ever.
//!
//! LLVM moves a loop's properties to a loop that it holds, or that holds it, when it folds an empty latch. Inlining
//! makes new nests, so calls count as nesting too, and an indirect call may reach any function whose address is taken.

use backedge_ir::{Attr, Block, Call, Function, GlobalId, Hints, Loop, LoopForest, MdKind, SecondaryMap};
use rustc_hash::{FxHashMap, FxHashSet};

/// For each function, the headers of those loops. The hints must still be on the branches.
pub fn loops_near_endless_ones(functions: &[(GlobalId, Function)]) -> Vec<FxHashSet<Block>> {
    let graph = Nesting::of(functions);
    let (holds_one, is_in_one) = (graph.reach(&graph.outward), graph.reach(&graph.inward));
    let near = |((_, func), nodes): (&(GlobalId, Function), &SecondaryMap<Loop, usize>)| {
        let loops = func.loops();
        loops.all().filter(|&id| holds_one[nodes[id]] || is_in_one[nodes[id]]).map(|id| loops.header(id)).collect()
    };
    functions.iter().zip(&graph.loop_nodes).map(near).collect()
}

/// What may come to lie inside what. The nodes are the functions, then one for all indirect calls, then the loops.
#[derive(Default)]
struct Nesting {
    inward: Vec<Vec<usize>>,
    outward: Vec<Vec<usize>>,
    endless: Vec<usize>,
    loop_nodes: Vec<SecondaryMap<Loop, usize>>,
}

impl Nesting {
    fn of(functions: &[(GlobalId, Function)]) -> Self {
        let node_of: FxHashMap<GlobalId, usize> = functions.iter().map(|entry| entry.0).zip(0..).collect();
        let mut graph = Self::default();
        let (any_function, mut tail_calls) = (functions.len(), Vec::new());
        let named =
            functions.first().map(|(_, func)| names_used_as_addresses(func.module.source())).unwrap_or_default();
        (0..=any_function).for_each(|_| _ = graph.add_node());
        for (node, (_, func)) in functions.iter().enumerate() {
            let (loops, may_run_for_ever) = (func.loops(), !func.has_attr(Attr::MustProgress));
            let mut nodes = SecondaryMap::new();
            for id in loops.all() {
                nodes[id] = graph.add_node();
                graph.nest(loops.parent(id).map_or(node, |parent| nodes[parent]), nodes[id]);
                if may_run_for_ever && !promises_progress(func, &loops, id) {
                    graph.endless.push(nodes[id]);
                }
            }
            if may_run_for_ever && loops.has_irreducible_cycle() {
                graph.endless.push(node);
            }
            for (inst, call) in func.all_insts().filter_map(|inst| Some((inst, func.call(inst)?))) {
                let callee = call.target.map_or(Some(any_function), |(id, _)| node_of.get(&id).copied());
                let Some(callee) = callee.filter(|&callee| callee == node || may_be_inlined(&call)) else { continue };
                let around = loops.innermost(func.block_of(inst)).map_or(node, |id| nodes[id]);
                graph.nest(around, callee);
                if around == node && callee != any_function && may_run_for_ever {
                    tail_calls.push((node, callee));
                }
            }
            if !func.has_attr(Attr::NoInline) && named.contains(func.module.global_name_bytes(func.id)) {
                graph.nest(any_function, node);
            }
            graph.loop_nodes.push(nodes);
        }
        // LLVM turns recursion into a loop.
        graph.endless.extend(recursive(functions.len(), &tail_calls));
        graph
    }

    fn add_node(&mut self) -> usize {
        self.inward.push(Vec::new());
        self.outward.push(Vec::new());
        self.inward.len() - 1
    }

    fn nest(&mut self, outer: usize, inner: usize) {
        self.inward[outer].push(inner);
        self.outward[inner].push(outer);
    }

    /// Whether each node can be reached from an endless one.
    fn reach(&self, edges: &[Vec<usize>]) -> Vec<bool> {
        let (mut reached, mut pending) = (vec![false; edges.len()], self.endless.clone());
        while let Some(node) = pending.pop() {
            pending.extend(edges[node].iter().filter(|&&next| !std::mem::replace(&mut reached[next], true)));
        }
        reached
    }
}

/// The names that stand after an `@` anywhere but in a call or a definition. A quoted one counts wherever it stands.
fn names_used_as_addresses(text: &[u8]) -> FxHashSet<&[u8]> {
    let name = |at: usize| match &text[at + 1..] {
        [b'"', rest @ ..] => rest.split(|&byte| byte == b'"').next(),
        rest => {
            let length = rest.iter().position(|byte| !byte.is_ascii_alphanumeric() && !b"_.$-".contains(byte))?;
            (rest[length] != b'(').then(|| &rest[..length])
        }
    };
    memchr::memchr_iter(b'@', text).filter_map(name).collect()
}

/// The functions on cycles of these calls, and some that lead to such a cycle.
fn recursive(count: usize, calls: &[(usize, usize)]) -> impl Iterator<Item = usize> {
    let (mut callers, mut open_calls) = (vec![Vec::new(); count], vec![0_usize; count]);
    for &(caller, callee) in calls {
        callers[callee].push(caller);
        open_calls[caller] += 1;
    }
    let mut ending: Vec<usize> = (0..count).filter(|&node| open_calls[node] == 0).collect();
    while let Some(node) = ending.pop() {
        for &caller in &callers[node] {
            open_calls[caller] -= 1;
            ending.extend((open_calls[caller] == 0).then_some(caller));
        }
    }
    (0..count).filter(move |&node| open_calls[node] > 0 && callers[node].iter().any(|&it| open_calls[it] > 0))
}

fn may_be_inlined(call: &Call) -> bool {
    (call.has(Attr::AlwaysInline) || !call.has(Attr::NoInline)) && !call.is_inline_assembly()
}

/// Clang gives each loop statement a header of its own, so one latch speaks for it.
fn promises_progress(func: &Function, loops: &LoopForest, id: Loop) -> bool {
    let ids = loops.back_edges(func, id).filter_map(|edge| func.attached(func.terminator(edge.from), MdKind::Loop));
    ids.filter_map(|id| Hints::from_id(func.module, id)).any(|hints| hints.must_progress(func.module))
}
