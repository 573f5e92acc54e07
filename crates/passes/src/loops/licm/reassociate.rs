//! Regrouping an expression so that its invariant parts meet, and can be computed before the loop.
//!
//! Each rule leaves one instruction fewer in the loop. It builds new instructions, with only the flags that it proves.

use backedge_analysis::values::{is_well_defined, range_of, simplify_op};
use backedge_ir::{BinaryOp, Flags, Inst, IntPredicate, Intrinsic, Op, Type, Value};
use smallvec::SmallVec;

use super::{Current, Motions};

/// How many products a sum may have for a factor to be spread over them.
const PRODUCT_BUDGET: usize = 5;

/// A use of one varying and one invariant operand.
#[derive(Clone, Copy)]
struct Split {
    varying: Value,
    invariant: Value,
    varies_first: bool,
}

impl Motions<'_, '_, '_> {
    /// Returns whether it replaced `inst`.
    pub(super) fn reassociate(&mut self, current: &Current, inst: Inst) -> bool {
        let regrouped = match self.func.op(inst) {
            Op::Gep(_) => self.swap_offsets(current, inst),
            Op::ICmp(_) => self.move_addend_across(current, inst),
            Op::Binary(op) if op.is_commutative() => self
                .join_operands(current, inst, op)
                .or_else(|| self.join_bounds(current, inst))
                .or_else(|| self.spread_factor(current, inst, op)),
            Op::Select => self.join_bounds(current, inst),
            _ => None,
        };
        let Some(value) = regrouped else { return false };
        self.cx.passed(self.func, inst, "Reassociated", || "regrouping an expression to hoist a part of it".into());
        self.cx.count("expressions regrouped", 1);
        let operands = self.func.operand_list(inst);
        if let Some(new) = value.as_inst() {
            self.func.take_name(new, inst);
        }
        self.func.replace(inst, value);
        operands.into_iter().for_each(|operand| self.func.remove_if_dead(operand));
        true
    }

    fn split(&self, current: &Current, inst: Inst) -> Option<Split> {
        let [left, right] = self.func.operand_array(inst);
        match (self.is_invariant(current, left), self.is_invariant(current, right)) {
            (false, true) => Some(Split { varying: left, invariant: right, varies_first: true }),
            (true, false) => Some(Split { varying: right, invariant: left, varies_first: false }),
            _ => None,
        }
    }

    /// The instruction of this very loop that computes a value, if it has no other use.
    fn sole_use(&self, current: &Current, value: Value) -> Option<(Inst, Op)> {
        let is_own = |inst| self.loops.innermost(self.func.block_of(inst)) == Some(current.id);
        self.func.definition(value).filter(|&(inst, _)| self.func.use_count(inst) == 1 && is_own(inst))
    }

    fn compute_before(&mut self, current: &Current, op: Op, flags: Flags, ty: Type, operands: &[Value]) -> Value {
        simplify_op(self.func, op, flags, ty, operands).unwrap_or_else(|| {
            let inst = self.func.insert(self.func.terminator(current.preheader), op, flags, ty, operands);
            self.func.set_location(inst, None);
            inst.into()
        })
    }

    /// `(x + a) + b` becomes `x + (a + b)`, and likewise for other associative operations.
    fn join_operands(&mut self, current: &Current, inst: Inst, op: BinaryOp) -> Option<Value> {
        let outer = self.split(current, inst)?;
        let (inner_inst, _) = self.sole_use(current, outer.varying).filter(|it| it.1 == Op::Binary(op))?;
        let inner = self.split(current, inner_inst)?;
        let shared = self.func.flags(inst) & self.func.flags(inner_inst);
        let flags = match op {
            _ if op.is_float() => regrouping_flags(shared)?,
            BinaryOp::Add if shared.contains(Flags::NUW) => shared,
            BinaryOp::Or => shared,
            _ => Flags::empty(),
        };
        let ty = self.func.ty(inst);
        let joined = self.compute_before(current, Op::Binary(op), flags, ty, &[inner.invariant, outer.invariant]);
        Some(self.func.before(inst).add_inst(Op::Binary(op), flags, ty, &[inner.varying, joined]))
    }

    /// `(x * a + y * b) * c` becomes `x * (a * c) + y * (b * c)`.
    fn spread_factor(&mut self, current: &Current, inst: Inst, multiply: BinaryOp) -> Option<Value> {
        let add = match multiply {
            BinaryOp::Mul => BinaryOp::Add,
            BinaryOp::FMul => BinaryOp::FAdd,
            _ => return None,
        };
        let Split { varying, invariant: factor, .. } = self.split(current, inst)?;
        let (mut pending, mut products) =
            (SmallVec::<[Value; 4]>::from_slice(&[varying]), SmallVec::<[Split; 4]>::new());
        let mut shared = self.func.flags(inst);
        while let Some(value) = pending.pop() {
            let (part, op) =
                self.sole_use(current, value).filter(|_| pending.len() + products.len() < PRODUCT_BUDGET)?;
            shared &= self.func.flags(part);
            match op {
                Op::Binary(op) if op == add => pending.extend(self.func.operands(part).rev()),
                Op::Binary(op) if op == multiply => products.push(self.split(current, part)?),
                _ => return None,
            }
        }
        let flags = if add.is_float() { regrouping_flags(shared)? } else { Flags::empty() };
        // The factor comes to be used several times, and `undef` could differ between them.
        let (ty, factor) = (self.func.ty(inst), self.frozen(current, factor));
        let mut sum = None;
        for product in products {
            let scaled = self.compute_before(current, Op::Binary(multiply), flags, ty, &[product.invariant, factor]);
            let mut builder = self.func.before(inst);
            let term = builder.add_inst(Op::Binary(multiply), flags, ty, &[product.varying, scaled]);
            sum = Some(sum.map_or(term, |sum| builder.add_inst(Op::Binary(add), flags, ty, &[sum, term])));
        }
        sum
    }

    fn frozen(&mut self, current: &Current, value: Value) -> Value {
        match is_well_defined(self.func, value) {
            true => value,
            false => self.compute_before(current, Op::Freeze, Flags::empty(), self.func.ty(value), &[value]),
        }
    }

    /// `&(&p[x])[a]` becomes `&(&p[a])[x]`. A constant `a` is left, since it costs nothing in an address.
    fn swap_offsets(&mut self, current: &Current, inst: Inst) -> Option<Value> {
        let func = &*self.func;
        let (inner, inner_op) =
            self.sole_use(current, func.operand(inst, 0)).filter(|it| matches!(it.1, Op::Gep(_)))?;
        let (base, ty) = (func.operand(inner, 0), func.ty(inst));
        let is_worth_it = self.is_invariant(current, base)
            && func.ty(base) == ty
            && func.operands(inst).skip(1).all(|index| self.is_invariant(current, index))
            && !func.operands(inst).skip(1).all(Value::is_constant)
            && !func.operands(inner).all(|operand| self.is_invariant(current, operand));
        if !is_worth_it {
            return None;
        }
        let steps_forward = |gep| {
            func.flags(gep).contains(Flags::INBOUNDS)
                && func.operands(gep).skip(1).all(|index| range_of(func, index).is_some_and(|it| it.is_non_negative()))
        };
        let flags = if steps_forward(inst) && steps_forward(inner) { Flags::INBOUNDS } else { Flags::empty() };
        let (mut first, mut second) = (func.operand_list(inst), func.operand_list(inner));
        first[0] = base;
        second[0] = self.compute_before(current, func.op(inst), flags, ty, &first);
        Some(self.func.before(inst).add_inst(inner_op, flags, ty, &second))
    }

    /// A comparison as `varying predicate invariant`.
    fn bound(&self, current: &Current, inst: Inst) -> Option<(Split, IntPredicate)> {
        let Op::ICmp(predicate) = self.func.op(inst) else { return None };
        let split = self.split(current, inst)?;
        Some((split, if split.varies_first { predicate } else { predicate.swapped() }))
    }

    /// `x + a < b` becomes `x < b - a`, where neither side can overflow. Likewise for `x - a` and `a - x`.
    fn move_addend_across(&mut self, current: &Current, inst: Inst) -> Option<Value> {
        let (bound, predicate) = self.bound(current, inst)?;
        let (sum, Op::Binary(op @ (BinaryOp::Add | BinaryOp::Sub))) = self.sole_use(current, bound.varying)? else {
            return None;
        };
        let promise = if predicate.is_signed() { Flags::NSW } else { Flags::NUW };
        let addend = self.split(current, sum).filter(|_| self.func.flags(sum).contains(promise))?;
        let (op, operands, predicate) = match op {
            BinaryOp::Add => (BinaryOp::Sub, [bound.invariant, addend.invariant], predicate),
            _ if addend.varies_first => (BinaryOp::Add, [bound.invariant, addend.invariant], predicate),
            _ => (BinaryOp::Sub, [addend.invariant, bound.invariant], predicate.swapped()),
        };
        let [left, right] = operands.map(|operand| range_of(self.func, operand));
        if !left?.never_overflows(op, predicate.is_signed(), right?) {
            return None;
        }
        let limit = self.compute_before(current, Op::Binary(op), promise, self.func.ty(sum), &operands);
        Some(self.func.before(inst).icmp(predicate, addend.varying, limit))
    }

    /// `x < a && x < b` becomes `x < min(a, b)`, and likewise for `||` and the other orders.
    fn join_bounds(&mut self, current: &Current, inst: Inst) -> Option<Value> {
        let func = &*self.func;
        let (first, second, is_and) = match (func.op(inst), &func.operand_list(inst)[..]) {
            _ if func.ty(inst) != Type::I1 => return None,
            (Op::Binary(BinaryOp::And), &[first, second]) | (Op::Select, &[first, second, Value::FALSE]) => {
                (first, second, true)
            }
            (Op::Binary(BinaryOp::Or), &[first, second]) | (Op::Select, &[first, Value::TRUE, second]) => {
                (first, second, false)
            }
            _ => return None,
        };
        let [first, second] = [first, second].map(|value| self.bound(current, self.sole_use(current, value)?.0));
        let ((first, predicate), (second, other_predicate)) = (first?, second?);
        let ty = func.ty(first.varying);
        if first.varying != second.varying || predicate != other_predicate || predicate.is_equality() {
            return None;
        }
        func.module.int_width(ty)?;
        let intrinsic = match (predicate.is_signed(), predicate.accepts(std::cmp::Ordering::Less) == is_and) {
            (true, true) => Intrinsic::SMin,
            (true, false) => Intrinsic::SMax,
            (false, true) => Intrinsic::UMin,
            (false, false) => Intrinsic::UMax,
        };
        // A select hides poison in its second condition where the first decides.
        let other = if func.op(inst) == Op::Select { self.frozen(current, second.invariant) } else { second.invariant };
        let limit = self.func.at_end(current.preheader).intrinsic(intrinsic, &[ty], ty, &[first.invariant, other]);
        Some(self.func.before(inst).icmp(predicate, first.varying, limit.into()))
    }
}

/// The flags of regrouped float operations, if all allow it. The new partial results may be infinite or NaN.
fn regrouping_flags(shared: Flags) -> Option<Flags> {
    shared.contains(Flags::REASSOC | Flags::NSZ).then_some(shared - Flags::NNAN - Flags::NINF)
}
