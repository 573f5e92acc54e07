//! Which loop of the last flow each loop descends from, and so which hints are rightly its own.
//!
//! Nothing is added to the code for this. Blocks keep their numbers, and a loop is known by the blocks that it owns.

use std::rc::Rc;

use backedge_ir::{Block, Hints, Loop, Module, Promise, PropertyKind, SecondaryMap};
use rustc_hash::FxHashSet;

use super::graph::{Graph, positions};
use super::protocol::BlockNumber;
use super::tags;

/// A loop as it was last seen.
pub struct Known {
    pub header: BlockNumber,
    parent: Option<Rc<Known>>,
    depth: u32,
    exits: usize,
    back_edges: usize,
    pub hints: Hints,
}

/// The hints that each loop of a graph should have.
pub type Rightful = SecondaryMap<Loop, Hints>;

#[derive(Clone, Default)]
enum Descent {
    /// All its blocks are new, as after inlining or unswitching.
    #[default]
    Copy,
    /// It has formed around loops that were there.
    Wrapper,
    Heir(Rc<Known>),
    /// It has been split off inside a loop that lives on around it.
    Part(Rc<Known>),
}

#[derive(Default)]
pub struct Lineage {
    /// The innermost loop of each block, by its number.
    owners: Vec<Option<Rc<Known>>>,
}

impl Lineage {
    pub fn owner(&self, block: BlockNumber) -> Option<&Rc<Known>> {
        self.owners.get(block as usize)?.as_ref()
    }

    pub fn remember(&mut self, graph: &Graph, rightful: &Rightful) {
        let (func, loops) = (&graph.skeleton, &graph.loops);
        let mut known: SecondaryMap<Loop, Option<Rc<Known>>> = SecondaryMap::new();
        for id in loops.all() {
            known[id] = Some(Rc::new(Known {
                header: graph.header(id).number,
                parent: loops.parent(id).and_then(|parent| known[parent].clone()),
                depth: loops.depth(id),
                exits: loops.exit_edges(func, id).count(),
                back_edges: loops.back_edges(func, id).count(),
                hints: rightful[id].clone(),
            }));
        }
        for block in func.blocks() {
            let number = graph.info(block).number as usize;
            self.owners.resize(self.owners.len().max(number + 1), None);
            self.owners[number] = loops.innermost(block).and_then(|id| known[id].clone());
        }
    }

    /// A header that has come to serve two loops of which one is tagged, and the edges to it that are not the inner one's.
    pub fn merged_header(&self, graph: &Graph) -> Option<Vec<usize>> {
        let module = graph.skeleton.module;
        graph.loops.all().find_map(|id| {
            let inner = self.former_self(graph, id)?;
            let outer = inner.parent.as_ref()?;
            let is_from = |block, old: &Rc<Known>| self.owner_of(graph, block).is_some_and(|it| Rc::ptr_eq(it, old));
            let latches = graph.latches(id);
            let is_merged = [inner, outer].iter().all(|old| latches.iter().any(|&latch| is_from(latch, old)));
            let has_tag = [inner, outer].iter().any(|old| tags::number(module, &old.hints).is_some());
            let header = graph.loops.header(id);
            let others =
                graph.skeleton.predecessors(header).filter(|&it| !(latches.contains(&it) && is_from(it, inner)));
            (is_merged && has_tag).then(|| positions([header].into_iter().chain(others)))
        })
    }

    /// For a graph that has been through a pass which carries no request out.
    pub fn rightful(&self, graph: &Graph) -> Rightful {
        let (module, loops) = (graph.skeleton.module, &graph.loops);
        let mut descents: SecondaryMap<Loop, Descent> = SecondaryMap::new();
        let mut survivors = FxHashSet::default();
        for id in loops.all() {
            descents[id] = self.descent(graph, id, &descents);
            if let Descent::Heir(old) = &descents[id] {
                survivors.insert(old.header);
            }
        }
        let mut rightful = Rightful::new();
        for id in loops.all().rev() {
            rightful[id] = match &descents[id] {
                Descent::Copy => of_copy(graph, id),
                Descent::Wrapper => {
                    let (hints, tag) = (carried(graph, id), |hints| tags::number(module, hints));
                    let is_inner_loops = loops.children(id).iter().any(|&inner| tag(&rightful[inner]) == tag(&hints));
                    if is_inner_loops { only_bans(module, &hints) } else { hints }
                }
                Descent::Part(old) => {
                    let (hints, tag) = (carried(graph, id), |hints| tags::number(module, hints));
                    let was_no_loop = tag(&hints).is_some() && tag(&hints) != tag(&old.hints);
                    if was_no_loop { hints } else { only_bans(module, &old.hints) }
                }
                Descent::Heir(old) => {
                    let swallowed = self.swallowed(graph, id, old).filter(|it| !survivors.contains(&it.header));
                    swallowed.fold(of_heir(graph, id, old), |hints, other| within(graph, hints, &other.hints))
                }
            };
        }
        rightful
    }

    fn owner_of(&self, graph: &Graph, block: Block) -> Option<&Rc<Known>> {
        self.owner(graph.info(block).number)
    }

    /// The old loop that had the same header.
    fn former_self(&self, graph: &Graph, id: Loop) -> Option<&Rc<Known>> {
        let header = graph.header(id).number;
        self.owner(header).filter(|old| old.header == header)
    }

    fn descent(&self, graph: &Graph, id: Loop, outer: &SecondaryMap<Loop, Descent>) -> Descent {
        let loops = &graph.loops;
        let is_free = |old: &&Rc<Known>| {
            let mut around = loops.enclosing(loops.header(id)).skip(1);
            !around.any(|it| matches!(&outer[it], Descent::Heir(claimed) if Rc::ptr_eq(claimed, old)))
        };
        let owners = || loops.own_blocks(id).filter_map(|block| self.owner_of(graph, block));
        if let Some(old) = owners().filter(is_free).min_by_key(|old| old.depth) {
            return Descent::Heir(old.clone());
        }
        if let Some(old) = owners().max_by_key(|old| old.depth) {
            return Descent::Part(old.clone());
        }
        let inner = loops.blocks(id).iter().filter_map(|&block| self.owner_of(graph, block)).min_by_key(|it| it.depth);
        match inner.map(|inner| inner.parent.as_ref().filter(is_free)) {
            Some(Some(old)) => Descent::Heir(old.clone()),
            Some(None) => Descent::Wrapper,
            None => Descent::Copy,
        }
    }

    /// The old loops whose back edges may now be this one's, unless they live on.
    fn swallowed<'a>(&'a self, graph: &Graph, id: Loop, old: &'a Known) -> impl Iterator<Item = &'a Rc<Known>> {
        let (func, loops) = (&graph.skeleton, &graph.loops);
        let has_new_cycle =
            || loops.exit_edges(func, id).count() < old.exits || loops.back_edges(func, id).count() > old.back_edges;
        let outer = old.parent.as_ref().filter(|_| has_new_cycle());
        outer.into_iter().chain(self.former_self(graph, id).filter(|inner| inner.header != old.header))
    }
}

/// What each loop's own latches carry, for a graph whose ids are taken on trust.
pub fn as_carried(graph: &Graph) -> Rightful {
    let mut rightful = Rightful::new();
    graph.loops.all().for_each(|id| rightful[id] = carried(graph, id));
    rightful
}

fn ids_on_latches<'g>(graph: &'g Graph, id: Loop) -> impl Iterator<Item = &'g Hints> {
    graph.own_latches(id).into_iter().filter_map(|latch| graph.info(latch).hints.as_ref())
}

fn carried(graph: &Graph, id: Loop) -> Hints {
    let tagged = ids_on_latches(graph, id).find(|hints| tags::number(graph.skeleton.module, hints).is_some());
    tagged.or_else(|| ids_on_latches(graph, id).next()).cloned().unwrap_or_default()
}

/// The inliner drops the id of a latch whose condition has become constant, but not the mark on the header.
fn of_copy(graph: &Graph, id: Loop) -> Hints {
    let hints = carried(graph, id);
    graph.header(id).mark.clone().filter(|_| hints.is_empty()).unwrap_or(hints)
}

/// A pass may have added notes of its own to the id.
fn of_heir(graph: &Graph, id: Loop, old: &Known) -> Hints {
    let tag = |hints| tags::number(graph.skeleton.module, hints);
    match ids_on_latches(graph, id).find(|hints| tag(hints).is_some() && tag(hints) == tag(&old.hints)) {
        Some(hints) => within(graph, hints.clone(), &old.hints),
        None => old.hints.clone(),
    }
}

/// A transformation that is asked for once is done once, but a ban holds for every part.
fn only_bans(module: &Module, hints: &Hints) -> Hints {
    use backedge_ir::Transform::{Distribute, Jam, Unroll, Vectorize};
    let asked = [Distribute, Vectorize, Jam, Unroll].into_iter();
    let abandon =
        |hints, it| if tags::asks_for(module, &hints, it) { tags::abandoned(module, &hints, it) } else { hints };
    asked.fold(hints.clone(), abandon)
}

/// The hints without the promises that `limit` does not make.
pub fn within(graph: &Graph, hints: Hints, limit: &Hints) -> Hints {
    let module = graph.skeleton.module;
    let is_broken = |promise: &Promise| {
        let is_given = *promise == Promise::MustProgress && graph.must_progress;
        !is_given && hints.promises(module, *promise).any(|node| !limit.holds(module, node))
    };
    let broken: Vec<Promise> =
        [Promise::MustProgress, Promise::ParallelAccesses].into_iter().filter(is_broken).collect();
    broken.into_iter().fold(hints, |hints, promise| hints.without_promise(module, promise))
}

/// What must be written on a loop's branch that carries `found`. A loop without a tag is left as LLVM has it, if it can be.
pub fn correction(graph: &Graph, found: Option<&Hints>, rightful: &Hints) -> Option<Hints> {
    let module = graph.skeleton.module;
    let is_tagged = |hints| tags::number(module, hints).is_some();
    match found {
        Some(found) if !is_tagged(found) && !is_tagged(rightful) => {
            let promises = |hints: &Hints| hints.of_kind(module, PropertyKind::Promise).count();
            Some(within(graph, found.clone(), rightful)).filter(|kept| promises(kept) < promises(found))
        }
        // These hints may be old, as ids without a tag are not followed closely.
        Some(_) if !is_tagged(rightful) => Some(tags::without_locations(module, rightful)),
        Some(found) => (!found.nodes().eq(rightful.nodes())).then(|| rightful.clone()),
        None => is_tagged(rightful).then(|| rightful.clone()),
    }
}
