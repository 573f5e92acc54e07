//! Putting back what a pass has lost or moved. Where nothing is wrong, nothing is edited.

use std::io;

use backedge_ir::{Factor, Hints, Loop, Promise, Transform};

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
            // One latch with the id is enough: LLVM puts it on the latch into which it merges them.
            let found: Vec<&Hints> = latches.iter().filter_map(|&latch| graph.info(latch).hints.as_ref()).collect();
            let corrected = match found[..] {
                [] => lineage::correction(&graph, None, &hints[id]),
                _ => found.iter().find_map(|&it| lineage::correction(&graph, Some(it), &hints[id])),
            };
            corrected.iter().for_each(|corrected| self.shim.set_id(&positions(latches.iter().copied()), corrected));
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
            let is_tagged = |it| tags::number(module, &func.hints[it]).is_some();
            let mut shares_tag = false;
            for &latch in latches.iter().filter(|&it| is_used_at_once && !own.contains(it)) {
                if graph.closed_by(latch).any(is_tagged) {
                    shares_tag |= graph.loops.innermost(latch) != Some(id);
                } else if let Some(kept) = lineage::correction(graph, graph.info(latch).hints.as_ref(), &func.hints[id])
                {
                    self.shim.set_id(&positions([latch]), &kept);
                }
            }
            let would_be_split = graph.header(id).phis == Phis::SelfFeeding && tags::has_work(module, &func.hints[id]);
            // Only a loop with one latch has a count.
            let will_be_measured =
                is_used_at_once && func.hints[id].factor(module, Transform::Unroll) == Some(Factor::Full);
            if shares_tag || (latches.len() > 1 && (would_be_split || will_be_measured)) {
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
        let (module, graph) = (self.shim.module, &func.graph);
        for id in graph.loops.all() {
            let mut hints = tags::without_locations(module, &func.hints[id]);
            // Phis last just as long as their loop. Other instructions may end up in the header of the loop around it.
            if graph.header(id).phis == Phis::None {
                if graph.loops.parent(id).is_some_and(|parent| func.hints[parent].is_empty()) {
                    continue;
                }
                hints = hints
                    .without_promise(module, Promise::MustProgress)
                    .without_promise(module, Promise::ParallelAccesses);
            }
            if tags::number(module, &hints).is_some() || (!hints.is_empty() && graph.own_latches(id).is_empty()) {
                self.shim.mark(graph.header_position(id), &hints);
            }
        }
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
