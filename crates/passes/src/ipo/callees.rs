//! One walk up the call graph: its order, and the functions that it is done with.
//!
//! The walk goes in waves. The functions of a wave may run on any threads, and each sees those of the earlier waves and no
//! others. So the result does not depend on timing.

use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use backedge_analysis::call_graph::CallGraph;
use backedge_ir::{Attr, Function, GlobalId};

use super::inline::{Summary, may_be_inlined};

pub struct Callees<'m> {
    graph: CallGraph,
    done: Vec<Option<Mutex<Callee<'m>>>>,
    /// How many levels of inlined code each function holds.
    depths: Vec<AtomicU32>,
    /// Whether the input spells `captures(…)`, which older LLVMs cannot read.
    pub(super) knows_captures: bool,
}

pub(super) struct Callee<'m> {
    pub func: Function<'m>,
    /// Made when the inliner first asks.
    pub summary: Option<Summary>,
}

impl<'m> Callees<'m> {
    /// Also returns the waves, as places among the functions.
    pub fn plan_walk(functions: &[Function<'m>]) -> (Self, Vec<Vec<usize>>) {
        let graph = CallGraph::new(functions);
        let must = |place: usize| functions[place].has_attr(Attr::AlwaysInline);
        let waves = graph.waves(|caller, callee| {
            must(callee) || (!must(caller) && may_be_inlined(&functions[callee], graph.uses(callee)))
        });
        let knows_captures = functions.first().map(|func| func.module).is_some_and(|module| {
            let mut parameters = module
                .all_globals()
                .filter_map(|id| module.global(id).header())
                .flat_map(|it| &it.attributes.parameters);
            parameters.any(|&set| module.has_attr(set, Attr::Captures))
        });
        let (done, depths) = functions.iter().map(|_| (None, AtomicU32::new(0))).unzip();
        (Self { graph, done, depths, knows_captures }, waves)
    }

    /// Takes a function whose wave has ended, and shows its callers what has been learned of it.
    pub fn finish(&mut self, mut func: Function<'m>) {
        func.publish_header();
        let place = self.place_of(&func);
        self.done[place] = Some(Mutex::new(Callee { func, summary: None }));
    }

    /// In their first order.
    pub fn into_functions(self) -> Vec<Function<'m>> {
        self.done.into_iter().flatten().map(|it| it.into_inner().unwrap_or_else(PoisonError::into_inner).func).collect()
    }

    /// Hold one at a time.
    pub(super) fn get(&self, id: GlobalId) -> Option<MutexGuard<'_, Callee<'m>>> {
        Some(self.done[self.graph.place(id)?].as_ref()?.lock().unwrap_or_else(PoisonError::into_inner))
    }

    fn place_of(&self, func: &Function) -> usize {
        self.graph.place(func.id).expect("the function is part of the walk")
    }

    /// How often the module named the function when the walk began.
    pub(super) fn uses(&self, func: &Function) -> usize {
        self.graph.uses(self.place_of(func))
    }

    pub(super) fn is_recursive(&self, func: &Function) -> bool {
        self.graph.is_recursive(self.place_of(func))
    }

    pub(super) fn depth(&self, func: &Function) -> u32 {
        self.depths[self.place_of(func)].load(Ordering::Relaxed)
    }

    pub(super) fn deepen(&self, func: &Function, depth: u32) {
        self.depths[self.place_of(func)].fetch_max(depth, Ordering::Relaxed);
    }
}
