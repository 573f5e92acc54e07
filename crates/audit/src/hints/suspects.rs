//! Choosing, from the result of one plain run, the functions that are worth following pass by pass.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

use super::snapshot::{Id, Snapshot};
use super::source::LoopNumber;
use super::stamp::{Pins, Stamped, is_debug_record};
use crate::scan;
use crate::session::Line;

/// Below this many bytes of IR to dump, a further run of the whole pipeline costs more than it saves.
const MIN_SHARE_BYTES: usize = 100_000;

pub type Functions = BTreeSet<String>;

/// A stamped loop, and a function of the result that it is in.
pub type Sighting = (LoopNumber, String);

pub struct Suspects {
    pub functions: Functions,
    /// Those of them that a request has been in.
    pub with_requests: Functions,
    /// Those that are not plainly in order.
    pub doubtful: BTreeSet<Sighting>,
}

/// Which functions were inlined into which.
#[derive(Default)]
pub struct Inlinings {
    callers: BTreeMap<String, Functions>,
    callees: BTreeMap<String, Functions>,
}

impl Inlinings {
    pub fn add(&mut self, callee: &str, caller: &str) -> Line {
        self.callers.entry(callee.into()).or_default().insert(caller.into());
        self.callees.entry(caller.into()).or_default().insert(callee.into());
        Line::Taken
    }

    pub fn with_callees(&self, functions: Functions) -> Functions {
        closure(&self.callees, functions)
    }

    /// These functions, and all that code passed through on its way from one of `origins` to one of `ends`.
    pub fn between(&self, origins: Functions, ends: Functions) -> Functions {
        let (above, below) = (closure(&self.callers, origins.clone()), closure(&self.callees, ends.clone()));
        above.intersection(&below).cloned().chain(origins).chain(ends).collect()
    }
}

fn closure(edges: &BTreeMap<String, Functions>, mut found: Functions) -> Functions {
    let mut pending: Vec<String> = found.iter().cloned().collect();
    while let Some(function) = pending.pop() {
        pending.extend(edges.get(&function).into_iter().flatten().filter(|&next| found.insert(next.clone())).cloned());
    }
    found
}

/// Every function that a request has been in, since a request can be spoilt by what leaves no trace. For stamps, the
/// functions with a loop that is not plainly in order at the end, and those that such a loop has come through.
pub fn find(stamped: &Stamped, pins: &Pins, result: &str, inlinings: &Inlinings) -> Suspects {
    let marked = super::stamp::markers(result);
    let (mut with_requests, mut doubtful, mut base) = (Functions::new(), BTreeSet::new(), 0);
    for body in scan::bodies(result) {
        let snapshot = Snapshot::of(&body, pins, &mut base);
        let graph = &snapshot.graph;
        for cycle in 0..graph.cycles.len() {
            let labels = graph.cycles[cycle].own_blocks.iter().map(|&block| first_name(&graph.blocks[block].label));
            let sources: BTreeSet<LoopNumber> =
                labels.filter_map(|label| stamped.born_in.get(label).copied()).collect();
            let hint_of = |cycle| graph.id_of(cycle).and_then(|id| marked.get(&id).copied());
            let hint = hint_of(cycle);
            let is_new = hint.is_none()
                && snapshot.id_of(cycle) == Some(Id::Derived)
                && is_remainder(&graph.blocks[graph.cycles[cycle].header].label);
            // An outer loop has the lower number.
            let is_own = |hint: LoopNumber| {
                let native = sources.iter().find(|&&it| stamped.loops[it].function == stamped.loops[hint].function);
                sources.is_empty() && snapshot.id_of(cycle) == Some(Id::Derived) || native == Some(&hint)
            };
            let is_in_order = hint.is_some_and(is_own) && graph.ancestors(cycle).all(|outer| hint_of(outer) != hint);
            for number in sources.iter().copied().chain(hint) {
                if !stamped.loops[number].requests.is_empty() {
                    with_requests.insert(body.name.clone());
                } else if stamped.loops[number].is_stamped && !is_in_order && !is_new {
                    doubtful.insert((number, body.name.clone()));
                }
            }
        }
    }
    let requesters = stamped.loops.iter().filter(|it| !it.requests.is_empty()).map(|it| it.function.clone());
    with_requests.extend(closure(&inlinings.callers, requesters.collect()));
    let origins = doubtful.iter().map(|&(number, _)| stamped.loops[number].function.clone());
    let ends = doubtful.iter().map(|(_, function)| function.clone());
    let functions = &inlinings.between(origins.collect(), ends.collect()) | &with_requests;
    Suspects { functions, with_requests, doubtful }
}

/// The name that a block or its original was given, without what passes have added.
fn first_name(label: &str) -> &str {
    let number = label.rfind('-').filter(|&dash| label[dash + 1..].starts_with(|it: char| it.is_ascii_digit()));
    number.and_then(|dash| Some(&label[..dash + label[dash..].find('.')?])).unwrap_or(label)
}

/// Whether the block is of the loop that unrolling adds for the iterations that are left over.
fn is_remainder(label: &str) -> bool {
    let mut suffixes = label[first_name(label).len()..].split('.');
    suffixes.any(|suffix| ["prol", "epil"].contains(&suffix.trim_end_matches(|it: char| it.is_ascii_digit())))
}

/// Splits functions into at most `count` parts of like size, which can be followed apart: each has the functions that
/// were inlined into its own.
pub fn share_out(functions: &Functions, inlinings: &Inlinings, result: &str, count: usize) -> Vec<Functions> {
    let sizes: FxHashMap<String, usize> = scan::bodies(result).map(|body| (body.name, body.text.len())).collect();
    let mut largest_first: Vec<(usize, &String)> =
        functions.iter().filter_map(|name| Some((*sizes.get(name)?, name))).collect();
    largest_first.sort_by(|a, b| b.cmp(a));
    let total: usize = largest_first.iter().map(|(size, _)| size).sum();
    if total < 2 * MIN_SHARE_BYTES {
        return Some(functions.clone()).filter(|all| !all.is_empty()).into_iter().collect();
    }
    let mut parts = vec![(0, Functions::new()); count.min(total / MIN_SHARE_BYTES).min(largest_first.len())];
    for (size, name) in largest_first {
        let smallest = parts.iter_mut().min_by_key(|(size, _)| *size).expect("there is a part");
        smallest.0 += size;
        smallest.1.insert(name.clone());
    }
    let with_callees = |(_, part)| inlinings.with_callees(part).intersection(functions).cloned().collect();
    let mut parts: Vec<Functions> = parts.into_iter().map(with_callees).collect();
    let left_over: Vec<String> =
        functions.iter().filter(|it| !parts.iter().any(|part| part.contains(*it))).cloned().collect();
    parts[0].extend(left_over);
    parts
}

/// For each function, the number of instructions in each block, sorted. Names and metadata do not change that.
pub fn shapes(module: &str) -> FxHashMap<String, Vec<usize>> {
    let shape = |body: scan::Body| {
        let is_instruction = |line: &&str| line.starts_with(' ') && !is_debug_record(line);
        let size = |block: scan::Block| body.text[block.range].lines().filter(is_instruction).count();
        let mut sizes: Vec<usize> = body.blocks().into_iter().map(size).collect();
        sizes.sort_unstable();
        (body.name, sizes)
    };
    scan::bodies(module).map(shape).collect()
}
