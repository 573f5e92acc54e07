//! A guess at how often each block runs, from the shape of the code and its branch weights.

use backedge_ir::{Attr, Block, Edge, Function, Op, SecondaryMap};

use crate::utils::weights;

#[derive(Clone, Copy, Default)]
pub struct Heat {
    /// It may lie on a cycle. This is no guess.
    pub may_repeat: bool,
    /// It ends in an `invoke` whose pad heads a loop. This is no guess either.
    pub unwinds_to_header: bool,
    pub is_cold: bool,
    /// It ends the program or throws.
    pub is_doomed: bool,
}

impl Heat {
    pub fn of_blocks(func: &Function) -> SecondaryMap<Block, Self> {
        let mut heats = func.block_table::<Self>();
        let (dominators, loops) = (func.dominators(), func.may_have_loops().then(|| func.loops()));
        for &block in dominators.reverse_postorder() {
            let is_rare = |&edge: &Edge| {
                heats[edge.from].is_cold
                    || func.closes_loop(edge)
                    || (func.successor_count(edge.from) == 2 && weights::is_rare(func, edge))
            };
            let is_cold = match func.in_edges(block) {
                [] => func.has_attr(Attr::Cold),
                edges => func.is_exception_pad(block) || edges.iter().all(is_rare),
            };
            let last = match func.op(func.terminator(block)) {
                Op::Invoke(_) => func.target(Edge::new(block, 0)),
                _ => block,
            };
            // A program may well do all its work in the block that then exits.
            let is_doomed = func.op(func.terminator(last)) == Op::Unreachable && block != func.entry();
            let may_repeat =
                loops.as_ref().is_some_and(|it| it.has_irreducible_cycle() || it.innermost(block).is_some());
            let heads_loop = |next| loops.as_ref().is_some_and(|it| it.headed_by(next).is_some());
            let unwinds_to_header = matches!(func.op(func.terminator(block)), Op::Invoke(_))
                && heads_loop(func.target(Edge::new(block, 1)));
            heats[block] = Self { may_repeat, unwinds_to_header, is_cold, is_doomed };
        }
        heats
    }

    /// That of a block of a callee, once it is inlined here.
    pub fn within(self, inner: Self) -> Self {
        Self {
            may_repeat: self.may_repeat || inner.may_repeat,
            unwinds_to_header: inner.unwinds_to_header,
            is_cold: self.is_cold || inner.is_cold,
            is_doomed: self.is_doomed || inner.is_doomed,
        }
    }
}
