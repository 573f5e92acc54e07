//! Giving the loops of a nest counts, and their induction variables values that are known ahead.

use backedge_analysis::scev::{ScalarEvolution, Sign};
use backedge_analysis::values::is_well_defined;
use backedge_ir::{
    BinaryOp, Block, CastOp, Edge, Flags, Function, Inst, IntPredicate, Loop, LoopForest, Op, Operand, Value,
};

use crate::utils::expander::Expander;
use crate::utils::loops::versioning::Guard;

/// A narrower induction variable may well use all of its range.
const MIN_BITS: u32 = 32;

/// Makes a branch on `p < end` in one object test `p - end`, which need not depend on the row that both are in.
pub fn compare_offsets(func: &mut Function, evolution: &mut ScalarEvolution, block: Block) -> Option<()> {
    let (predicate, pointers) = comparison(func, block)?;
    let predicate = match predicate {
        IntPredicate::Eq | IntPredicate::Ne => predicate,
        IntPredicate::Ult => IntPredicate::Slt,
        IntPredicate::Ule => IntPredicate::Sle,
        IntPredicate::Ugt => IntPredicate::Sgt,
        IntPredicate::Uge => IntPredicate::Sge,
        _ => return None,
    };
    let [left, right] = pointers.map(|pointer| {
        let (gep, Op::Gep(_)) = func.definition(pointer)? else { return None };
        evolution.of(func, pointer).filter(|_| func.flags(gep).contains(Flags::INBOUNDS))
    });
    let (left, right) = left.zip(right).filter(|&(a, b)| evolution.pointer_base(a) == evolution.pointer_base(b))?;
    let (offset, at) = (evolution.sub(left, right), func.terminator(block));
    Expander::can_expand(evolution, func, offset, at).then(|| {
        let offset = Expander::before(at).expand(evolution, func, offset);
        branch_on(func, block, predicate, offset, func.module.const_signed(func.ty(offset), 0));
    })
}

/// Mends the test of an exit whose count is not known before the nest, which has the header `outer`.
pub fn count_exit(
    func: &mut Function,
    evolution: &mut ScalarEvolution,
    exiting: Block,
    outer: Block,
    guard: &mut Guard,
) -> Option<()> {
    let loops = evolution.loops().clone();
    let (id, outer) = (loops.innermost(exiting)?, loops.headed_by(outer)?);
    if evolution.exit_count(func, id, exiting).exact.is_some_and(|count| evolution.is_invariant(count, outer)) {
        return None;
    }
    let test = Test::of(func, &loops, id, loops.exit_edges(func, id).find(|exit| exit.from == exiting)?)?;
    test.keep_from_wrapping(func, evolution, outer, guard)
}

/// A loop stays for as long as an induction variable is below a limit that the loop does not change.
struct Test {
    exit: Edge,
    stays_if: IntPredicate,
    variable: Value,
    limit: Value,
}

impl Test {
    fn of(func: &Function, loops: &LoopForest, id: Loop, exit: Edge) -> Option<Self> {
        let (predicate, [a, b]) = comparison(func, exit.from)?;
        let stays_if = if exit.index() == 0 { predicate.inverse() } else { predicate };
        let (stays_if, variable, limit) =
            if loops.is_invariant(func, id, b) { (stays_if, a, b) } else { (stays_if.swapped(), b, a) };
        (stays_if.accepts(std::cmp::Ordering::Less) && loops.is_invariant(func, id, limit)).then_some(Self {
            exit,
            stays_if,
            variable,
            limit,
        })
    }

    /// With the limit and the step in the lowest quarter of the variable's type, it gets past the limit before it can wrap.
    fn keep_from_wrapping(
        &self,
        func: &mut Function,
        evolution: &mut ScalarEvolution,
        outer: Loop,
        guard: &mut Guard,
    ) -> Option<()> {
        let loops = evolution.loops().clone();
        let behind =
            |cast| func.definition(self.variable).filter(|it| it.1 == Op::Cast(cast)).map(|it| func.operand(it.0, 0));
        let is_unsigned = Sign::of(self.stays_if) == Sign::Unsigned || self.stays_if.is_equality();
        let variable = behind(CastOp::ZExt).filter(|_| is_unsigned).unwrap_or(self.variable);
        let bits = func.module.int_width(func.ty(variable)).filter(|bits| (MIN_BITS..=64).contains(bits))?;
        let walk = evolution.of(func, variable).filter(|_| loops.is_invariant(func, outer, self.limit))?;
        evolution.as_affine(walk, loops.innermost(self.exit.from)?)?;
        let mut varying_step = None;
        if let Some((sum, Op::Binary(BinaryOp::Add))) = func.definition(behind(CastOp::Trunc).unwrap_or(variable)) {
            let is_step = |it: Value| !it.is_constant() && loops.is_invariant(func, outer, it);
            varying_step = func.operands(sum).position(is_step).map(|position| (sum, position));
        }
        if let Some((sum, position)) = varying_step {
            let step = require_small(func, func.operand(sum, position), bits, guard);
            let zero = func.module.const_signed(func.ty(step), 0);
            let moves = func.at_end(guard.block).icmp(IntPredicate::Sgt, step, zero);
            guard.require(func, moves, true);
            func.set_operand(sum, position, step, Operand::Equal);
        }
        let (mut limit, ty) = (require_small(func, self.limit, bits, guard), func.ty(variable));
        if variable != self.variable {
            limit = func.at_end(guard.block).cast(CastOp::Trunc, limit, ty);
        }
        let predicate = if self.exit.index() == 0 { self.stays_if.inverse() } else { self.stays_if };
        branch_on(func, self.exit.from, predicate, variable, limit);
        Some(())
    }
}

/// The comparison that the block's branch tests.
fn comparison(func: &Function, block: Block) -> Option<(IntPredicate, [Value; 2])> {
    let end = Some(func.terminator(block)).filter(|&end| func.op(end) == Op::Branch)?;
    let (test, Op::ICmp(predicate)) = func.definition(func.operand(end, 0))? else { return None };
    Some((predicate, func.operand_array(test)))
}

/// Gives the block's branch a condition that has the same value as its old one.
fn branch_on(func: &mut Function, block: Block, predicate: IntPredicate, left: Value, right: Value) {
    let condition = func.at_end(block).icmp(predicate, left, right);
    func.set_operand(func.terminator(block), 0, condition, Operand::Equal);
}

/// Returns the value as it was tested.
fn require_small(func: &mut Function, value: Value, bits: u32, guard: &mut Guard) -> Value {
    let value = if is_well_defined(func, value) { value } else { func.at_end(guard.block).freeze(value) };
    let quarter = func.module.const_signed(func.ty(value), 1 << (bits - 2));
    let is_small = func.at_end(guard.block).icmp(IntPredicate::Ult, value, quarter);
    guard.require(func, is_small, true);
    value
}

/// Computes without the loop what it leaves in its induction variables. Returns whether there were any.
pub fn compute_exit_values(func: &mut Function, evolution: &mut ScalarEvolution, header: Block) -> bool {
    let (loops, mut is_changed) = (evolution.loops().clone(), false);
    let Some(id) = loops.headed_by(header) else { return false };
    for exit in loops.exit_edges(func, id).collect::<Vec<_>>() {
        let block = func.target(exit);
        let Some(at) = func.single_in_edge(block).and(func.first_insertion_point(block)) else { continue };
        // An induction variable that LLVM has widened is narrowed again here, and only in that type is it the outer loop's.
        let with_phi = |inst: Inst| {
            let phi = if func.op(inst) == Op::Cast(CastOp::Trunc) { func.operand(inst, 0).as_inst()? } else { inst };
            (func.op(phi) == Op::Phi && func.block_of(phi) == block).then(|| (inst, func.phi_value(phi, exit)))
        };
        let mut values = Vec::new();
        for (inst, inside) in func.insts(block).filter_map(with_phi).collect::<Vec<_>>() {
            let expr = evolution.of(func, inside).and_then(|it| evolution.after_loop(func, it, id, exit.from));
            let width = func.module.int_width(func.ty(inst));
            let expr = expr.map(|it| width.map_or(it, |width| evolution.resize(func, it, Sign::Signed, width)));
            if let Some(expr) = expr.filter(|&expr| Expander::can_expand(evolution, func, expr, at)) {
                let mut expander = Expander::before(at);
                expander.trust_as(evolution, func, inside, expr);
                values.push((inst, expander.expand(evolution, func, expr)));
            }
        }
        is_changed |= !values.is_empty();
        values.into_iter().for_each(|(inst, value)| func.replace(inst, value));
    }
    is_changed
}
