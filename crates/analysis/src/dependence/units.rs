//! LLVM extends one `int` with its sign in one place and with zeros in another. Rows must be measured in one unit.

use backedge_ir::{Block, CastOp, IntPredicate};
use smallvec::smallvec;

use super::subscript::Subscript;
use super::{Condition, Dependences};
use crate::scev::{Expr, Node, Operands, Recurrence, ScalarEvolution};

/// Where the two have both extensions of a value, leaves only the signed one. Returns the conditions for that.
pub(super) fn unify(nest: &mut Dependences, subscripts: [&mut Subscript; 2], block: Block) -> Vec<Condition> {
    let mut exprs: Vec<&mut Expr> = Vec::new();
    for Subscript { start, axes, .. } in subscripts {
        exprs.push(start);
        exprs.extend(axes.iter_mut().flat_map(|axis| axis.last.iter_mut().chain([&mut axis.stride])));
    }
    let (mut casts, mut pending): (_, Vec<Expr>) = (Vec::new(), exprs.iter().map(|expr| **expr).collect());
    while let Some(expr) = pending.pop() {
        match *nest.evolution.node(expr) {
            Node::Cast(op, operand) => casts.push((op, operand, expr)),
            ref node @ (Node::Add(_) | Node::Mul(_) | Node::Recurrence(_)) => pending.extend(node.operands()),
            _ => {}
        }
    }
    let mut conditions = Vec::new();
    for &(_, narrow, unsigned) in casts.iter().filter(|cast| cast.0 == CastOp::ZExt) {
        let Some(&(.., signed)) = casts.iter().find(|cast| (cast.0, cast.1) == (CastOp::SExt, narrow)) else {
            continue;
        };
        exprs.iter_mut().for_each(|expr| **expr = substitute(nest.evolution, **expr, unsigned, signed));
        let zero = nest.evolution.constant_like(signed, 0);
        if !nest.is_known(IntPredicate::Sge, signed, zero, block) {
            conditions.push(smallvec![(signed, zero)]);
        }
    }
    conditions
}

fn substitute(evolution: &mut ScalarEvolution, expr: Expr, old: Expr, new: Expr) -> Expr {
    let node = evolution.node(expr).clone();
    if !matches!(node, Node::Add(_) | Node::Mul(_) | Node::Recurrence(_)) {
        return if expr == old { new } else { expr };
    }
    let operands: Operands = node.operands().into_iter().map(|it| substitute(evolution, it, old, new)).collect();
    combine(evolution, &node, &operands)
}

/// A sum, a product or a recurrence like `model`, of other operands.
pub(super) fn combine(evolution: &mut ScalarEvolution, model: &Node, operands: &[Expr]) -> Expr {
    match *model {
        Node::Recurrence(Recurrence { id, .. }) => evolution.recurrence(operands[0], operands[1], id),
        Node::Add(_) => evolution.sum(operands),
        _ => operands[1..].iter().fold(operands[0], |product, &factor| evolution.mul(product, factor)),
    }
}
