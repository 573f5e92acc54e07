//! Putting back what a pass has lost or moved. Where nothing is wrong, nothing is edited.

use std::io;

use backedge_ir::{Block, Hints, Loop};

use super::graph::{Graph, Phis, positions};
use super::lineage::{self, Rightful};
use super::protocol::Command;
use super::{Session, tags};

/// A function whose loops all have their own hints.
pub struct Settled<'m> {
    pub graph: Graph<'m>,
    pub hints: Rightful,
}

impl Settled<'_> {
    /// Each tagged loop, with the number of its source loop.
    pub fn tagged(&self) -> Vec<(Loop, usize)> {
        let module = self.graph.skeleton.module;
        self.graph.loops.all().filter_map(|id| Some((id, tags::number(module, &self.hints[id])?))).collect()
    }
}

impl<'m> Session<'m> {
    /// Follows the loops through a pass that has no business with their hints.
    pub(super) fn repair(&mut self, mut graph: Graph<'m>) -> io::Result<Settled<'m>> {
        while let Some(blocks) = self.lineage.merged_header(&graph) {
            self.shim.order(&Command::Funnel { blocks: &blocks });
            let count_before = std::mem::replace(&mut graph, self.shim.graph()?).blocks.len();
            if graph.blocks.len() == count_before {
                break;
            }
        }
        let hints = self.lineage.rightful(&graph);
        Ok(self.enforce(graph, hints))
    }

    /// Takes the ids as they are, after a pass that carries requests out.
    pub(super) fn adopt(&mut self, graph: Graph<'m>) -> Settled<'m> {
        let (mut hints, inherited) = (lineage::as_carried(&graph), self.lineage.rightful(&graph));
        for id in graph.loops.all().filter(|&id| hints[id].is_empty()).collect::<Vec<_>>() {
            if tags::number(self.shim.module, &inherited[id]).is_none() {
                hints[id] = inherited[id].clone();
            }
        }
        self.lineage.remember(&graph, &hints);
        Settled { graph, hints }
    }

    pub(super) fn enforce(&mut self, graph: Graph<'m>, hints: Rightful) -> Settled<'m> {
        for id in graph.loops.all() {
            let latches = graph.own_latches(id);
            let correction = |&latch: &Block| lineage::correction(&graph, graph.info(latch).hints.as_ref(), &hints[id]);
            // LLVM reads an id only if all latches have the very same.
            if let Some(corrected) = latches.iter().find_map(correction) {
                self.shim.set_id(&positions(latches), &corrected);
            }
        }
        self.lineage.remember(&graph, &hints);
        Settled { graph, hints }
    }

    /// Changes the hints of loops on purpose.
    pub(super) fn rewrite(
        &mut self,
        func: &mut Settled<'m>,
        mut change: impl FnMut(Loop, usize, &Hints) -> Option<Hints>,
    ) {
        for (id, source) in func.tagged() {
            if let Some(hints) = change(id, source, &func.hints[id]) {
                self.shim.set_id(&positions(func.graph.own_latches(id)), &hints);
                func.hints[id] = hints;
            }
        }
        self.lineage.remember(&func.graph, &func.hints);
    }

    /// Gives a latch of its own to each loop whose hints LLVM would spoil in bringing it into simplified form.
    ///
    /// `is_used_at_once` says that we get no look between that and the pass which reads them.
    pub(super) fn simplify_latches(&mut self, func: Settled<'m>, is_used_at_once: bool) -> io::Result<Settled<'m>> {
        let (module, graph, mut is_edited) = (self.shim.module, &func.graph, false);
        for id in graph.loops.all() {
            let (latches, own) = (graph.latches(id), graph.own_latches(id));
            let is_misled = |latch: &Block| {
                let is_wrong =
                    |it| lineage::correction(graph, graph.info(*latch).hints.as_ref(), &func.hints[it]).is_some();
                graph.loops.innermost(*latch) != Some(id) && graph.closed_by(*latch).any(is_wrong)
            };
            let shares_branch = is_used_at_once && latches.iter().filter(|it| !own.contains(it)).any(is_misled);
            let would_be_split = latches.len() > 1
                && graph.header(id).phis == Phis::SelfFeeding
                && tags::has_work(module, &func.hints[id]);
            if shares_branch || would_be_split {
                self.shim.set_id(&positions(own), &Hints::EMPTY);
                let blocks = positions([graph.loops.header(id)].into_iter().chain(latches));
                self.shim.order(&Command::Funnel { blocks: &blocks });
                is_edited = true;
            }
        }
        if !is_edited {
            return Ok(func);
        }
        let graph = self.shim.graph()?;
        self.repair(graph)
    }

    /// Marks the headers of the loops whose latches would not tell a caller their hints.
    pub(super) fn prepare_for_inlining(&mut self, func: &Settled) {
        self.clear_marks(&func.graph);
        for id in func.graph.loops.all() {
            let is_tagged = tags::number(self.shim.module, &func.hints[id]).is_some();
            if is_tagged || func.graph.own_latches(id).is_empty() {
                self.shim.mark(&[func.graph.header_position(id)], &func.hints[id]);
            }
        }
    }

    pub(super) fn clear_marks(&mut self, graph: &Graph) {
        let marked = graph.skeleton.blocks().filter(|&block| graph.info(block).mark.is_some());
        self.shim.mark(&positions(marked), &Hints::EMPTY);
    }

    /// Writes `change` of each tagged id in its place, also on branches that close no loop.
    pub(super) fn replace_tags(&mut self, graph: &Graph, mut change: impl FnMut(usize, &Hints) -> Hints) {
        let mut carriers: Vec<(&Hints, usize, Vec<usize>)> = Vec::new();
        for (position, hints) in graph.blocks.iter().enumerate().filter_map(|(at, it)| Some((at, it.hints.as_ref()?))) {
            match carriers.iter_mut().rfind(|(other, ..)| other.origin() == hints.origin()) {
                Some((.., blocks)) => blocks.push(position),
                None => carriers.extend(tags::number(self.shim.module, hints).map(|it| (hints, it, vec![position]))),
            }
        }
        for (hints, source, blocks) in carriers {
            self.shim.set_id(&blocks, &change(source, hints));
        }
    }
}
