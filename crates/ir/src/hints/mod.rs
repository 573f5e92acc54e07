//! Loop hints, which are data of back edges.
//!
//! In the text a hint is `!llvm.loop` on each latch's branch, and weights are `!prof` there. Before the first edit of
//! control flow both are lifted onto the edges ([`lift`]): every back edge gets the tag of its loop, whether or not the
//! loop has hints. The editor carries tags along, [`Function::settle`] checks them against the loops, and [`lower`]
//! writes them back.

mod edit;
mod follow_ups;
mod lift;
mod list;
mod lower;
mod property;

pub use list::Hints;
pub use property::{Bookkeeping, Factor, Promise, Property, PropertyKind, Request, Role, Transform};

use crate::{Block, Function, Inst, LoopForest, Md, MdOperand, PrimaryMap};

const UNDECLARED_BACK_EDGE: &str = "a back edge has been made that does not carry the hints of its loop";

id! {
    /// Stands for one loop, however its blocks change.
    pub(crate) struct LoopTag;
}

/// A request that belongs to no loop for certain. It is not guessed at.
#[derive(Clone, Debug)]
pub struct HintWarning {
    /// The `!llvm.loop` node.
    pub id: Md,
    pub reason: Stray,
}

/// Why a request belongs to no loop.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stray {
    NotInALoop,
    InIrreducibleCycle,
    Disagreement,
    SharedBranch,
}

impl std::fmt::Display for Stray {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::NotInALoop => "its branch is in no loop",
            Self::InIrreducibleCycle => "its branch is in an irreducible cycle, which is not a loop",
            Self::Disagreement => "other branches of the same loop ask for something else",
            Self::SharedBranch => "its branch also closes another loop and cannot be split",
        })
    }
}

#[derive(Clone, Default)]
pub(crate) struct HintTable {
    /// Whether hints and weights are on the edges now, and not on the branches.
    pub on_edges: bool,
    loops: PrimaryMap<LoopTag, Hints>,
    /// Attachments that no loop owns. They go back where they stood only if control flow has not changed.
    unowned: Vec<(Inst, Md)>,
    lifted_at: u64,
    reconciled_at: u64,
    /// Whether the function has ever had a cycle.
    has_cycles: bool,
    /// Whether there was an irreducible cycle when the tags were last checked. Only from one can a loop arise unasked.
    had_irreducible_cycle: bool,
    warnings: Vec<HintWarning>,
}

impl Function<'_> {
    /// The hints of the loop with this header. They must have been [lifted](Self::lift_edge_data).
    pub fn loop_hints(&self, header: Block) -> &Hints {
        debug_assert!(self.hints.on_edges);
        &self.hints.loops[self.loop_tag(header)]
    }

    /// Whether hints are on the edges. If not, they are still where the input had them.
    pub fn hints_are_lifted(&self) -> bool {
        self.hints.on_edges
    }

    /// False if there is sure to be no loop. It needs no analysis, but hints must have been lifted.
    #[inline]
    pub fn may_have_loops(&self) -> bool {
        debug_assert!(self.hints.on_edges);
        self.hints.has_cycles
    }

    fn declare_loop(&mut self, back_edges: &[crate::Edge], hints: Hints) {
        let tag = self.hints.loops.push(hints);
        for &edge in back_edges {
            self.successor_mut(edge).tag = Some(tag);
        }
    }

    /// The requests that could not be given to a loop since this was last called.
    pub fn take_hint_warnings(&mut self) -> Vec<HintWarning> {
        std::mem::take(&mut self.hints.warnings)
    }

    /// Forgets the attachments that no loop owns, which would otherwise be written back where they stood.
    pub fn drop_unowned_hints(&mut self) {
        self.hints.unowned.clear();
    }

    /// A tag for the copy of a loop of another function, each of whose properties is rewritten or left out.
    pub(crate) fn tag_for_import(
        &mut self,
        from: &Function,
        tag: LoopTag,
        rewrite: impl FnMut(MdOperand) -> Option<MdOperand>,
    ) -> LoopTag {
        let mut hints = from.hints.loops[tag].for_copy();
        hints.properties = hints.properties.into_iter().filter_map(rewrite).collect();
        self.hints.has_cycles = true;
        self.hints.loops.push(hints)
    }

    /// Allows for copies of the other function's irreducible cycles, and says whether it has any.
    pub(crate) fn import_irreducible_cycles(&mut self, from: &Function) -> bool {
        self.hints.has_cycles |= from.hints.had_irreducible_cycle;
        self.hints.had_irreducible_cycle |= from.hints.had_irreducible_cycle;
        from.hints.had_irreducible_cycle
    }

    pub(crate) fn tag_without_hints(&mut self) -> LoopTag {
        self.hints.has_cycles = true;
        self.hints.loops.push(Hints::EMPTY)
    }

    pub(crate) fn tag_for_copy(&mut self, tag: LoopTag) -> LoopTag {
        self.hints.loops.push(self.hints.loops[tag].for_copy())
    }

    #[track_caller]
    pub(crate) fn loop_tag(&self, header: Block) -> LoopTag {
        self.tag_of(header).expect("the block is the header of a loop")
    }

    fn tag_of(&self, header: Block) -> Option<LoopTag> {
        self.in_edges(header).iter().find_map(|&edge| self.successor(edge).tag)
    }

    /// Makes the tagged edges exactly the back edges again, with one tag to a loop.
    pub(crate) fn reconcile_hints(&mut self) {
        if !self.hints.on_edges || self.hints.reconciled_at == self.cfg_version() {
            return;
        }
        if !self.hints.has_cycles {
            debug_assert!(self.loops().is_empty(), "{UNDECLARED_BACK_EDGE}");
            return;
        }
        self.hints.reconciled_at = self.cfg_version();
        let loops = self.loops();
        let mut block = Some(self.entry());
        while let Some(current) = block {
            for successor in self.blocks[current].successors.iter_mut().filter(|successor| successor.tag.is_some()) {
                if !loops.headed_by(successor.to).is_some_and(|id| loops.contains(id, current)) {
                    successor.tag = None;
                }
            }
            block = self.next_block(current);
        }
        self.tag_all_back_edges(&loops);
        self.hints.had_irreducible_cycle = loops.has_irreducible_cycle();
    }

    fn tag_all_back_edges(&mut self, loops: &LoopForest) {
        for id in loops.all() {
            let known = self.tag_of(loops.header(id));
            if known.is_some() && loops.back_edges(self, id).all(|edge| self.successor(edge).tag == known) {
                continue;
            }
            assert!(self.hints.had_irreducible_cycle, "{UNDECLARED_BACK_EDGE}");
            // An irreducible cycle has become a loop, or part of one. It may join in the requests, but it has promised nothing.
            let back_edges: Vec<_> = loops.back_edges(self, id).collect();
            let mut tags = back_edges.iter().filter_map(|&edge| self.successor(edge).tag);
            let hints = tags.find(|&tag| !self.hints.loops[tag].is_empty()).map(|tag| &self.hints.loops[tag]);
            let hints = hints.map_or(Hints::EMPTY, |hints| hints.without_promises(self.module, |_| true));
            self.declare_loop(&back_edges, hints);
        }
    }
}
