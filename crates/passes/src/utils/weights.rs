//! Arithmetic on branch weights, and the counts of calls. Only the ratios between the weights of one branch mean
//! anything.

use backedge_ir::{Block, Edge, Function, MdKind, MdOperand};
use smallvec::SmallVec;

use super::cfg::graph::branch_edges;

/// An edge that is taken at most once in this many times is rare, and its branch is well predicted.
const RARITY: u128 = 100;

pub type Weights = SmallVec<[u128; 4]>;

/// The weight of each edge out of the block.
pub fn of(func: &Function, block: Block) -> Option<Weights> {
    func.out_edges(block).map(|edge| func.weight(edge).map(u128::from)).collect()
}

/// The weights of two branches that are to be combined. If just one has none, its edges are equally likely.
pub fn of_both(func: &Function, blocks: [Block; 2]) -> Option<[Weights; 2]> {
    let known = blocks.map(|block| of(func, block));
    let even = |block| Weights::from_elem(1, func.successor_count(block));
    known.iter().any(Option::is_some).then(|| [0, 1].map(|side| known[side].clone().unwrap_or(even(blocks[side]))))
}

/// The weights of one branch that stands for the like branches in both successors of `block`.
pub fn mixture(func: &Function, block: Block) -> Option<[u128; 2]> {
    let [left, right] = of_both(func, branch_edges(block).map(|edge| func.target(edge)))?;
    let shares = of(func, block).unwrap_or(Weights::from_elem(1, 2));
    let (left_scale, right_scale) = (shares[0] * (right[0] + right[1]), shares[1] * (left[0] + left[1]));
    Some([0, 1].map(|index| left[index] * left_scale + right[index] * right_scale))
}

/// Scales weights down to 32 bits. An edge that could be taken does not become one that never is.
pub fn fit(weights: &[u128]) -> SmallVec<[u32; 4]> {
    let bits = u128::BITS - weights.iter().max().map_or(u128::BITS, |largest| largest.leading_zeros());
    weights.iter().map(|&weight| (weight >> bits.saturating_sub(u32::BITS)).max(weight.min(1)) as u32).collect()
}

/// Gives the block's edges these weights, or none.
pub fn set(func: &mut Function, block: Block, weights: Option<&[u128]>) {
    let fitted = weights.map(fit);
    for edge in func.out_edges(block) {
        func.set_weight(edge, fitted.as_ref().map(|weights| weights[edge.index()]));
    }
}

pub fn is_rare(func: &Function, edge: Edge) -> bool {
    let is_predictable = || func.attached(func.terminator(edge.from), MdKind::Unpredictable).is_none();
    of(func, edge.from).is_some_and(|weights| weights[edge.index()] * RARITY < weights.iter().sum() && is_predictable())
}

/// Whether the weights of the block's branch are the programmer's word, from `llvm.expect`, and not a measurement.
pub fn are_expected(func: &Function, block: Block) -> bool {
    let node = func.attached(func.terminator(block), MdKind::Prof);
    node.is_some_and(|node| matches!(func.module.md_operands(node).get(1), Some(MdOperand::String(_))))
}

#[cfg(test)]
mod tests {
    use super::fit;

    #[test]
    fn fitting_keeps_ratios_and_possible_edges() {
        assert_eq!(fit(&[3, 0, u32::MAX.into()])[..], [3, 0, u32::MAX]);
        assert_eq!(fit(&[1 << 40, 1 << 38, 1, 0])[..], [1 << 31, 1 << 29, 1, 0]);
    }
}
