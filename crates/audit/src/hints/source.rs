//! The loops of the input: where they are in the source, and what they ask for.

use backedge_ir::{Hints, Md, Module, Request};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::finding::Place;
use crate::graph::Graph;
use crate::scan::{self, Body};

/// An index into the list of a module's [`SourceLoop`]s.
pub type LoopNumber = usize;

pub struct SourceLoop {
    pub function: String,
    /// The index of its header among the function's blocks.
    pub header: usize,
    pub place: Option<Place>,
    pub requests: Vec<Request>,
    /// Whether it got a stamp because it has no request.
    pub is_stamped: bool,
}

impl SourceLoop {
    pub fn is_followed(&self) -> bool {
        self.is_stamped || !self.requests.is_empty()
    }
}

/// The numbered metadata of a module, which is decoded only where it is asked for.
pub struct Metadata<'t> {
    module: Option<Module>,
    pub contents: FxHashMap<u32, &'t str>,
}

impl<'t> Metadata<'t> {
    pub fn of(text: &'t str) -> Self {
        let lines: Vec<&str> = text.lines().filter(|line| scan::node_definition(line).is_some()).collect();
        let module = backedge_text::read_module(lines.join("\n").into_bytes()).ok();
        Self { module, contents: lines.into_iter().filter_map(scan::node_definition).collect() }
    }

    pub fn requests(&self, id: u32) -> Vec<Request> {
        self.hints(id).map(|(module, hints)| hints.requests(module)).unwrap_or_default()
    }

    /// Where the loop statement with this id starts.
    pub fn start_of(&self, id: u32) -> Option<Place> {
        self.hints(id)?.1.nodes().find_map(|node| self.place(node))
    }

    fn hints(&self, id: u32) -> Option<(&Module, Hints)> {
        let module = self.module.as_ref()?;
        Some((module, Hints::from_id(module, Md::numbered(id))?))
    }

    fn place(&self, node: Md) -> Option<Place> {
        let module = self.module.as_ref().filter(|module| module.md_is(node, "DILocation"))?;
        module.whole_source_location(node).filter(|location| location.line != 0).map(Place::from)
    }
}

/// The loop that each cycle of a function is, and the id that was meant for it.
pub fn loops_of(body: &Body, graph: &Graph, metadata: &Metadata) -> Vec<(SourceLoop, Option<u32>)> {
    let blocks = std::cell::LazyCell::new(|| body.blocks());
    let describe = |(cycle, id): (usize, Option<u32>)| {
        let header = graph.cycles[cycle].header;
        let first_position = || {
            let mut lines = body.text[blocks[header].range.clone()].lines().rev();
            lines.find_map(|line| metadata.place(Md::numbered(scan::attachment(line, "dbg")?.0)))
        };
        let place = id.and_then(|id| metadata.start_of(id)).or_else(first_position);
        let requests = id.map(|id| metadata.requests(id)).unwrap_or_default();
        (SourceLoop { function: body.name.clone(), header, place, requests, is_stamped: false }, id)
    };
    intended_ids(graph, metadata).into_iter().enumerate().map(describe).collect()
}

/// An id on a latch is the innermost loop's that the latch closes. One that is on no latch is of the cycle around it,
/// as clang writes it for `continue` past a local variable.
fn intended_ids(graph: &Graph, metadata: &Metadata) -> Vec<Option<u32>> {
    let (mut ids, mut closing, mut on_latches) =
        (vec![None; graph.cycles.len()], FxHashSet::default(), FxHashSet::default());
    let is_plain = |id: &u32| metadata.requests(*id).is_empty();
    for (index, cycle) in graph.cycles.iter().enumerate().rev() {
        let own: Vec<u32> = cycle
            .latches
            .iter()
            .filter(|&&latch| closing.insert(latch))
            .filter_map(|&it| graph.blocks[it].id)
            .collect();
        ids[index] = own.iter().copied().min_by_key(is_plain);
        on_latches.extend(own);
    }
    for (index, cycle) in graph.cycles.iter().enumerate() {
        let strays = cycle.own_blocks.iter().filter_map(|&block| graph.blocks[block].id);
        ids[index] = ids[index].or_else(|| strays.filter(|id| !on_latches.contains(id)).min_by_key(is_plain));
    }
    ids
}
