//! What a run has reached, compared and touched, in terms of its input. This guides the search for further inputs.

use std::cmp::Ordering;
use std::ops::Range;

use backedge_interp::embedding::{Comparison, Execution, Kind};
use backedge_ir::{Block, Int};

use crate::world::World;

/// A comparison in a program.
pub type Site = (usize, usize, usize);

#[derive(Clone, Copy)]
pub struct Compared {
    pub site: Site,
    pub operands: [Int; 2],
    /// For pointers into objects of the input: those objects, and the offsets in them.
    pub places: Option<[(usize, u64); 2]>,
    pub is_equality: bool,
    is_signed: bool,
}

impl Compared {
    /// Unequal operands of a test for equality count as `Less`.
    pub fn order(&self) -> Ordering {
        let [a, b] = self.operands;
        match () {
            () if self.is_equality && a != b => Ordering::Less,
            () if self.is_signed => a.signed().cmp(&b.signed()),
            () => a.unsigned().cmp(&b.unsigned()),
        }
    }

    /// The first operand less the second.
    pub fn distance(&self) -> i128 {
        (self.operands[0] - self.operands[1]).signed()
    }
}

pub struct Footprint {
    /// Each with the position of its function.
    pub blocks: Vec<(usize, Block)>,
    pub comparisons: Vec<Compared>,
    /// For each object of the input, the offsets that the source needs.
    pub touched: Vec<Option<Range<u64>>>,
}

impl Footprint {
    pub fn of(execution: &Execution, world: &World) -> Self {
        let compared = |Comparison { site, leaf, operands, is_equality, is_signed }| {
            let places = || Some([world.locate(&operands[0])?, world.locate(&operands[1])?]);
            let places = (leaf.kind == Kind::Pointer).then(places).flatten();
            Compared { site, operands: operands.map(|it| it.int(leaf.width)), places, is_equality, is_signed }
        };
        let touched = world.objects.iter().map(|it| execution.allocation((*it)?.provenance)?.touched.clone());
        Self {
            blocks: execution.reached_blocks(),
            comparisons: execution.comparisons().into_iter().map(compared).collect(),
            touched: touched.collect(),
        }
    }

    pub fn has_entered(&self, position: usize) -> bool {
        self.blocks.iter().any(|&(function, _)| function == position)
    }
}
