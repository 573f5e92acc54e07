//! The start of a pipeline: each loop with a request is entered in the ledger, and gets a tag.

use std::io;

use backedge_ir::{Block, EntityRef, Factor, Hints, Loop, Md, Property, Request, Role, Transform};
use rustc_hash::FxHashSet;

use super::graph::{Graph, Phis, positions};
use super::lineage::Rightful;
use super::{Session, tags};
use crate::messages::ledger::{SourceLoop, Verdict};
use crate::messages::portable::Portable;

pub const IRREDUCIBLE: &str =
    "it can be entered in the middle, as by a goto or a case label, and LLVM sees no loop there";

impl Session<'_> {
    /// What the user has asked of the loop with this id.
    pub(super) fn requests(&self, hints: &Hints) -> Vec<Request> {
        let module = self.shim.module;
        let mut requests = hints.requests(module);
        if self.start.is_link {
            let portable = Portable::of(module, hints);
            requests.retain(|request| portable.as_ref().is_some_and(|it| it.lists(request)));
            return requests;
        }
        // If not, clang forbids the unrolling of every loop, and that is no pragma.
        let flag = self.invocation.last_flag(&["-funroll-loops", "-fno-unroll-loops"]);
        let unrolls = flag.map_or(self.start.level > 1, |flag| flag == "-funroll-loops");
        requests.retain(|request| match request {
            Request::Unroll(Factor::Never) => unrolls,
            Request::Other(name) => name.starts_with("llvm.loop.pipeline."),
            _ => true,
        });
        requests
    }

    pub(super) fn enter_all_loops(&mut self) -> io::Result<()> {
        while let Some(graph) = self.shim.next_function()? {
            let mut hints = as_written(&graph);
            let owned = graph.loops.all().map(|id| hints[id].origin()).collect();
            for id in graph.loops.all() {
                let (written, mut moved) = (hints[id].origin(), hints[id].clone());
                if let Some(inner) =
                    graph.loops.children(id).iter().copied().min_by_key(|&it| graph.header_position(it))
                {
                    (moved, hints[inner]) = self.hand_down(&hints[id], &hints[inner]);
                }
                if let Some(source) = self.enter(&graph, &moved, Some(id)) {
                    hints[id] = tags::tagged(self.shim.module, &moved, source);
                    let mut blocks: Vec<Block> = carriers(&graph, |it| it.origin() == written).collect();
                    let latches = graph.own_latches(id);
                    if !latches.iter().any(|latch| blocks.contains(latch)) {
                        blocks.extend(latches);
                    }
                    self.shim.set_id(&positions(blocks), &hints[id]);
                }
            }
            self.enter_strays(&graph, owned);
            self.lineage.remember(&graph, &hints);
        }
        Ok(())
    }

    /// Clang moves the pragmas of the first inner loop into a follow-up of the jam, where they are lost if that fails.
    fn hand_down(&self, outer: &Hints, inner: &Hints) -> (Hints, Hints) {
        let module = self.shim.module;
        let for_inner = Property::FollowUp(Some(Transform::Jam), Role::Inner);
        (
            outer.without(module, |it| *it == for_inner),
            tags::joined(module, inner.clone(), outer.requests_for_inner_loop(module)),
        )
    }

    /// The ids of statements that are no loops. One that is an irreducible cycle may yet become a loop.
    fn enter_strays(&mut self, graph: &Graph, mut seen: FxHashSet<Option<Md>>) {
        for (position, hints) in graph.blocks.iter().enumerate().filter_map(|(at, it)| Some((at, it.hints.as_ref()?))) {
            if !seen.insert(hints.origin()) {
                continue;
            }
            let Some(source) = self.enter(graph, hints, None) else { continue };
            if graph.is_in_irreducible_cycle(Block::new(position)) {
                self.ledger[source].leave_alone(Verdict::Doubted(IRREDUCIBLE.into()));
            }
            let carriers = positions(carriers(graph, |it| it.origin() == hints.origin()));
            self.shim.set_id(&carriers, &tags::tagged(self.shim.module, hints, source));
        }
    }

    fn enter(&mut self, graph: &Graph, hints: &Hints, id: Option<Loop>) -> Option<usize> {
        let requests = Some(self.requests(hints)).filter(|requests| !requests.is_empty())?;
        let mut source = SourceLoop::new(graph.function.clone(), self.shim.place(hints), requests);
        source.was_nest = id.is_some_and(|id| graph.has_inner_loop(id));
        if let Some(portable) = Portable::of(self.shim.module, hints).filter(|_| self.start.is_link) {
            portable.restore(&mut source);
        }
        if !graph.is_optimized {
            source.leave_alone(Verdict::Refused("the function is not optimized".into()));
        }
        self.ledger.push(source);
        Some(self.ledger.len() - 1)
    }
}

fn carriers(graph: &Graph, accepts: impl Fn(&Hints) -> bool) -> impl Iterator<Item = Block> {
    graph.skeleton.blocks().filter(move |&block| graph.info(block).hints.as_ref().is_some_and(&accepts))
}

/// A `continue` that leaves the scope of a local has no id, and may be a loop's only latch.
fn as_written(graph: &Graph) -> Rightful {
    let (lifted, mut hints) = (graph.lifted(), Rightful::new());
    for id in graph.loops.all() {
        let agreed = lifted.loop_hints(graph.loops.header(id));
        // Clang gives each loop statement a header of its own, with no phis. All its back edges have its promises.
        let is_one_statement = graph.header(id).phis == Phis::None;
        let on_latch = || graph.own_latches(id).into_iter().find_map(|latch| graph.info(latch).hints.clone());
        let whole = agreed.origin().and_then(|origin| Hints::from_id(lifted.module, origin)).or_else(on_latch);
        hints[id] = whole.filter(|_| is_one_statement).unwrap_or_else(|| agreed.clone());
    }
    hints
}
