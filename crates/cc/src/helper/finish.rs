//! The last word on each loop, after which its tag is taken off.

use std::io;

use backedge_ir::{Block, EntityRef, Hints, Request};
use backedge_passes::context::Deed;

use super::graph::Graph;
use super::start::IRREDUCIBLE;
use super::watching::Settled;
use super::{Session, tags};
use crate::messages::ledger::Verdict;
use crate::messages::portable::Portable;

/// For a request that is still on a loop when all passes have had their turn.
fn left_standing(request: &Request) -> Option<Verdict> {
    Some(match request.transform() {
        _ if *request == Request::Interleave(1) => Verdict::Applied("not interleaved".into()),
        _ if *request == Request::Predicate(false) => Verdict::PassedOn("LLVM does not say whether it has done that"),
        Some(transform) if request.only_forbids() => Verdict::Applied(Deed::Withheld(transform).to_string()),
        Some(_) => return None,
        None => Verdict::PassedOn("it is for the code generator"),
    })
}

impl<'m> Session<'m> {
    /// LLVM's loop passes are done with the function.
    pub(super) fn release(&mut self, func: &Settled<'m>) -> io::Result<()> {
        for (_, source) in func.tagged() {
            self.ledger[source].record_each(left_standing);
        }
        let (module, graph) = (self.shim.module, self.shim.graph()?);
        for (position, hints) in graph.blocks.iter().enumerate().filter_map(|(at, it)| Some((at, it.hints.as_ref()?))) {
            if let Some(source) =
                tags::number(module, hints).filter(|_| graph.is_in_irreducible_cycle(Block::new(position)))
            {
                self.ledger[source].leave_alone(Verdict::Doubted(IRREDUCIBLE.into()));
            }
        }
        self.replace_tags(&graph, |_, hints| tags::untagged(module, hints));
        let graph = self.shim.graph()?;
        self.lineage.remember(&graph, &super::lineage::as_carried(&graph));
        Ok(())
    }

    /// A pipeline that ends before the loop passes, as for ThinLTO, leaves its tagged loops to the link.
    pub(super) fn finish(&mut self) -> io::Result<()> {
        let module = self.shim.module;
        while let Some(mut graph) = self.shim.next_function()? {
            if !has_tag(&graph) {
                continue;
            }
            let goes_to_link = graph.is_optimized && !self.start.is_link;
            if goes_to_link {
                // Only lld loads the plug-in, so what can be done now is.
                self.transform_nests(graph, true)?;
                graph = self.shim.graph()?;
                self.pass_on_to_link(&graph)?;
            } else {
                self.replace_tags(&graph, |_, hints| tags::untagged(module, hints));
            }
        }
        self.conclude()
    }

    fn pass_on_to_link(&mut self, graph: &Graph) -> io::Result<()> {
        let module = self.shim.module;
        self.find_written_pragmas()?;
        let mut portable: Vec<Option<Portable>> = Vec::new();
        portable.resize_with(self.ledger.len(), || None);
        for hints in graph.blocks.iter().filter_map(|block| block.hints.as_ref()) {
            let Some(number) = tags::number(module, hints) else { continue };
            let (source, pending) = (&mut self.ledger[number], hints.requests(module));
            source.record_each(|it| pending.contains(it).then_some(Verdict::PassedOn(Verdict::AT_LINK)));
            portable[number] = Some(Portable::new(source, &self.start.source, self.invocation.is_silenced()));
        }
        let text = |source: usize| portable[source].as_ref().map(Portable::text).unwrap_or_default();
        self.replace_tags(graph, |source, hints| tags::with_portable_tag(module, hints, &text(source)));
        Ok(())
    }
}

fn has_tag(graph: &Graph) -> bool {
    let is_tagged = |hints: &Hints| tags::number(graph.skeleton.module, hints).is_some();
    graph.blocks.iter().any(|block| block.hints.as_ref().is_some_and(is_tagged))
}
