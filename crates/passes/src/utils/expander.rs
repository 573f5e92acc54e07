//! Turning expressions back into instructions.
//!
//! What is built cannot trap and is never poison or undef, so it may run anywhere and be branched on: it has no flags,
//! a divisor is raised to one, and a leaf that may be poison is frozen. An instruction that merely has the wanted
//! expression is not reused, because its flags may make it poison where the expression is a number.

use backedge_analysis::scev::{Expr, Extremum, Node, Recurrence, ScalarEvolution, Sign};
use backedge_analysis::values::{is_well_defined, simplify_op};
use backedge_ir::{BinaryOp, CastOp, Edge, Flags, Function, Inst, Int, Intrinsic, Op, Type, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// How many instructions [`Expander::trust`] looks through.
const TRUST_BUDGET: usize = 24;
/// How many phis of a header are tried before a new one is added.
const PHI_BUDGET: usize = 8;
/// What a division by anything but a power of two costs, in simple instructions.
const DIVISION_COST: u32 = 4;

/// Builds expressions before one instruction, sharing their common parts.
///
/// A leaf may come from a loop that has been left, so a pass that owes LCSSA form mends it afterwards.
pub struct Expander {
    at: Inst,
    built: FxHashMap<Expr, Value>,
    trusted: SmallVec<[Value; 8]>,
}

impl Expander {
    pub fn before(at: Inst) -> Self {
        Self { at, built: FxHashMap::default(), trusted: SmallVec::new() }
    }

    /// Whether the expression can be built before `at`. It uses the analysis's dominators, so ask before editing.
    pub fn can_expand(evolution: &ScalarEvolution, func: &Function, expr: Expr, at: Inst) -> bool {
        let (node, block) = (evolution.node(expr), func.block_of(at));
        match *node {
            Node::Unknown(value) => func.resolve(value).as_inst().is_none_or(|leaf| {
                let comes_first = || func.op(leaf) == Op::Phi || (at == func.terminator(block) && leaf != at);
                func.has_inst(leaf)
                    && evolution.dominators().dominates(func.block_of(leaf), block)
                    && (func.block_of(leaf) != block || comes_first())
            }),
            Node::Cast(CastOp::PtrToInt, pointer) if !has_plain_address(func, evolution.ty(func, pointer)) => false,
            Node::Recurrence(Recurrence { start, step, id }) => {
                let loops = evolution.loops();
                let can_expand_in = |expr, block| Self::can_expand(evolution, func, expr, func.terminator(block));
                loops.contains(id, block)
                    && evolution.is_invariant(step, id)
                    && loops
                        .back_edge(func, id)
                        .is_some_and(|edge| func.op(func.terminator(edge.from)).is_plain_branch())
                    && loops.preheader(func, id).is_some_and(|it| can_expand_in(start, it) && can_expand_in(step, it))
            }
            _ => node.operands().into_iter().all(|operand| Self::can_expand(evolution, func, operand, at)),
        }
    }

    /// About how many simple instructions the expression takes.
    pub fn cost(evolution: &ScalarEvolution, expr: Expr) -> u32 {
        let (mut parts, mut scanned, mut total) = (vec![expr], 0, 0);
        while let Some(node) = parts.get(scanned).map(|&part| evolution.node(part)) {
            scanned += 1;
            let operands = node.operands();
            let constant = |position: usize| evolution.as_constant(operands[position]);
            total += match node {
                Node::Constant(_) | Node::Unknown(_) | Node::Cast(CastOp::Trunc | CastOp::PtrToInt, _) => 0,
                Node::UDiv(_) if !constant(1).is_some_and(|it| it.unsigned().is_power_of_two()) => DIVISION_COST,
                // A negation turns an addition into a subtraction.
                Node::Mul(_) if constant(0).is_some_and(|it| it.is_all_ones()) => operands.len() as u32 - 2,
                _ => (operands.len() as u32 - 1).max(1),
            };
            for operand in operands {
                if !parts.contains(&operand) {
                    parts.push(operand);
                }
            }
        }
        total
    }

    /// Says that the results may be poison if `value` is, for instance because a branch is guaranteed to test it. The
    /// leaves that it is computed from are then not frozen.
    pub fn trust(&mut self, func: &Function, value: Value) {
        let first = self.trusted.len();
        self.trusted.push(value);
        for position in first..first + TRUST_BUDGET {
            let Some(&value) = self.trusted.get(position) else { break };
            let Some((inst, op)) = func.definition(value) else { continue };
            let is_extremum = |it| matches!(it, Intrinsic::SMin | Intrinsic::SMax | Intrinsic::UMin | Intrinsic::UMax);
            let passes_poison_on = match op {
                Op::Binary(_) | Op::Cast(_) | Op::ICmp(_) | Op::Gep(_) => func.operand_count(inst),
                Op::Select => 1,
                Op::Call(_) if func.intrinsic(inst).is_some_and(is_extremum) => 2,
                Op::Phi if func.operand_count(inst) == 1 => 1,
                Op::Phi => {
                    self.trusted.extend(first_value_of_iv(func, inst));
                    0
                }
                _ => 0,
            };
            self.trusted.extend(func.operands(inst).take(passes_poison_on).filter(|it| !it.is_constant()));
        }
    }

    /// Like [`trust`](Self::trust), for a `value` that equals `expr`. A leaf may have undef bits that no test has
    /// noticed and that can differ at each use. So one that `expr` uses twice is frozen, even if it was trusted before.
    pub fn trust_as(&mut self, evolution: &ScalarEvolution, func: &Function, value: Value, expr: Expr) {
        let (mut pending, mut leaves, mut recurrences) = (vec![expr], Vec::new(), 0);
        while let Some(node) = pending.pop().map(|part| evolution.node(part)) {
            match *node {
                Node::Unknown(leaf) => leaves.push(func.resolve(leaf)),
                Node::Recurrence(_) => recurrences += 1,
                _ => {}
            }
            pending.extend(node.operands());
        }
        self.trust(func, value);
        let is_phi = |value| matches!(func.definition(value), Some((_, Op::Phi)));
        self.trusted.retain(|&mut it| match leaves.iter().filter(|&&leaf| leaf == it).count() {
            0 => recurrences < 2 || !is_phi(it),
            uses => uses == 1,
        });
    }

    /// [`can_expand`](Self::can_expand) must have allowed it, here or at a place that dominates this one.
    pub fn expand(&mut self, evolution: &mut ScalarEvolution, func: &mut Function, expr: Expr) -> Value {
        if let Some(&known) = self.built.get(&expr) {
            return func.resolve(known);
        }
        let value = match evolution.node(expr).clone() {
            Node::Constant(int) => func.module.const_int(int),
            Node::Unknown(value) => self.leaf(func, func.resolve(value)),
            Node::Add(terms) => self.sum(evolution, func, &terms),
            Node::Mul(_) => self.product(evolution, func, expr),
            Node::UDiv([dividend, divisor]) => self.quotient(evolution, func, dividend, divisor),
            Node::Cast(op, operand) => self.cast(evolution, func, op, operand, expr),
            Node::Extremum(kind, operands) => {
                let operands: SmallVec<[Value; 4]> =
                    operands.iter().map(|&it| self.expand(evolution, func, it)).collect();
                operands.into_iter().rev().reduce(|a, b| self.extremum(func, kind, a, b)).expect("two operands")
            }
            Node::Recurrence(recurrence) => match self.iv_beside(evolution, func, expr, recurrence) {
                Some((phi, distance)) => self.advance(func, phi.into(), func.module.const_int(distance)),
                None => self.iv(evolution, func, recurrence).into(),
            },
        };
        self.built.insert(expr, value);
        value
    }

    fn leaf(&self, func: &mut Function, value: Value) -> Value {
        if self.trusted.contains(&value) || is_well_defined(func, value) {
            return value;
        }
        self.emit(func, Op::Freeze, func.ty(value), &[value])
    }

    fn sum(&mut self, evolution: &mut ScalarEvolution, func: &mut Function, terms: &[Expr]) -> Value {
        let is_negated = |evolution: &ScalarEvolution, term| {
            evolution.as_constant(term).is_none() && evolution.factors(term).0.is_negative()
        };
        let mut integers: SmallVec<[Expr; 4]> = terms.iter().copied().filter(|&it| !evolution.is_pointer(it)).collect();
        integers.sort_by_key(|&term| (is_negated(evolution, term), evolution.as_constant(term).is_some()));
        let mut total = self.expand(evolution, func, integers[0]);
        for &term in &integers[1..] {
            let (op, term) = if is_negated(evolution, term) {
                (BinaryOp::Sub, evolution.scale(term, -1))
            } else {
                (BinaryOp::Add, term)
            };
            let term = self.expand(evolution, func, term);
            total = self.binary(func, op, total, term);
        }
        let Some(&base) = terms.iter().find(|&&term| evolution.is_pointer(term)) else { return total };
        let base = self.expand(evolution, func, base);
        self.advance(func, base, total)
    }

    fn advance(&self, func: &mut Function, from: Value, amount: Value) -> Value {
        let op = if func.module.is_pointer(func.ty(from)) { Op::Gep(Type::I8) } else { Op::Binary(BinaryOp::Add) };
        self.emit(func, op, func.ty(from), &[from, amount])
    }

    fn product(&mut self, evolution: &mut ScalarEvolution, func: &mut Function, expr: Expr) -> Value {
        let (module, (coefficient, factors)) = (func.module, evolution.factors(expr));
        let factors: SmallVec<[Value; 4]> = factors.iter().map(|&it| self.expand(evolution, func, it)).collect();
        let product = factors.into_iter().reduce(|a, b| self.binary(func, BinaryOp::Mul, a, b)).expect("a factor");
        let constant = |number| module.const_signed(func.ty(product), number);
        let (op, left, right) = match coefficient.unsigned() {
            power if power.is_power_of_two() => (BinaryOp::Shl, product, constant(power.ilog2().into())),
            _ if coefficient.is_all_ones() => (BinaryOp::Sub, constant(0), product),
            _ => (BinaryOp::Mul, product, constant(coefficient.signed())),
        };
        self.binary(func, op, left, right)
    }

    fn quotient(
        &mut self,
        evolution: &mut ScalarEvolution,
        func: &mut Function,
        dividend: Expr,
        divisor: Expr,
    ) -> Value {
        let (dividend, divisor) = (self.expand(evolution, func, dividend), self.expand(evolution, func, divisor));
        let (module, ty) = (func.module, func.ty(dividend));
        let (op, right) = match module.int(divisor).map(|int| int.unsigned()) {
            Some(power) if power.is_power_of_two() => (BinaryOp::LShr, module.const_signed(ty, power.ilog2().into())),
            Some(1..) => (BinaryOp::UDiv, divisor),
            _ => {
                let frozen = self.emit(func, Op::Freeze, ty, &[divisor]);
                (BinaryOp::UDiv, self.extremum(func, Extremum::Max(Sign::Unsigned), frozen, module.const_signed(ty, 1)))
            }
        };
        self.binary(func, op, dividend, right)
    }

    fn cast(
        &mut self,
        evolution: &mut ScalarEvolution,
        func: &mut Function,
        op: CastOp,
        operand: Expr,
        expr: Expr,
    ) -> Value {
        let ty = evolution.ty(func, expr);
        if let (CastOp::ZExt, &Node::Cast(CastOp::Trunc, whole)) = (op, evolution.node(operand))
            && evolution.width(whole) == evolution.width(expr)
        {
            let mask = func.module.const_signed(ty, Sign::Unsigned.limits(evolution.width(operand)).max);
            let whole = self.expand(evolution, func, whole);
            return self.binary(func, BinaryOp::And, whole, mask);
        }
        let operand = self.expand(evolution, func, operand);
        self.emit(func, Op::Cast(op), ty, &[operand])
    }

    fn extremum(&self, func: &mut Function, kind: Extremum, a: Value, b: Value) -> Value {
        let intrinsic = match kind {
            Extremum::Min(Sign::Signed) => Intrinsic::SMin,
            Extremum::Max(Sign::Signed) => Intrinsic::SMax,
            Extremum::Min(Sign::Unsigned) => Intrinsic::UMin,
            Extremum::Max(Sign::Unsigned) => Intrinsic::UMax,
        };
        let ty = func.ty(a);
        func.before(self.at).intrinsic(intrinsic, &[ty], ty, &[a, b]).into()
    }

    /// A phi that may be used and that the recurrence is a constant ahead of.
    fn iv_beside(
        &self,
        evolution: &mut ScalarEvolution,
        func: &Function,
        expr: Expr,
        recurrence: Recurrence,
    ) -> Option<(Inst, Int)> {
        let (ty, base) = (evolution.ty(func, expr), evolution.pointer_base(expr));
        func.phis(evolution.loops().header(recurrence.id)).take(PHI_BUDGET).filter(|&phi| func.ty(phi) == ty).find_map(
            |phi| {
                // A pointer into another object may have the same address, but cannot stand in for this one.
                let own = evolution.of(func, phi).filter(|&own| evolution.pointer_base(own) == base)?;
                let distance = evolution.sub(expr, own);
                let may_use = self.trusted.contains(&phi.into()) || evolution.is_never_poison(func, phi);
                Some((phi, evolution.as_constant(distance).filter(|_| may_use)?))
            },
        )
    }

    /// Adds a phi for the recurrence.
    fn iv(&self, evolution: &mut ScalarEvolution, func: &mut Function, recurrence: Recurrence) -> Inst {
        let header = evolution.loops().header(recurrence.id);
        let (back_edges, entries): (Vec<Edge>, Vec<Edge>) =
            func.in_edges(header).iter().partition(|&&it| func.closes_loop(it));
        let phi = func.insert_uniform_phi(header, func.module.poison(evolution.ty(func, recurrence.start)));
        debug_assert_eq!(entries.len(), 1, "the loop has a preheader");
        let mut outside = Self::before(func.terminator(entries[0].from));
        let [start, step] = [recurrence.start, recurrence.step].map(|it| outside.expand(evolution, func, it));
        func.fill_phi(phi, func.phi_slot(entries[0]), start);
        for edge in back_edges {
            let next = Self::before(func.terminator(edge.from)).advance(func, phi.into(), step);
            func.fill_phi(phi, func.phi_slot(edge), next);
        }
        phi
    }

    fn binary(&self, func: &mut Function, op: BinaryOp, left: Value, right: Value) -> Value {
        self.emit(func, Op::Binary(op), func.ty(left), &[left, right])
    }

    fn emit(&self, func: &mut Function, op: Op, ty: Type, operands: &[Value]) -> Value {
        simplify_op(func, op, Flags::empty(), ty, operands)
            .unwrap_or_else(|| func.insert(self.at, op, Flags::empty(), ty, operands).into())
    }
}

/// The start of a phi that is only ever stepped, and so is poison for good if that is.
fn first_value_of_iv(func: &Function, phi: Inst) -> Option<Value> {
    let steps = |value| matches!(func.definition(value), Some((step, Op::Binary(_) | Op::Gep(_))) if func.operands(step).any(|it| it == phi));
    let [a, b] = (func.operand_count(phi) == 2).then(|| func.operand_array(phi))?;
    steps(b).then_some(a).or(steps(a).then_some(b))
}

fn has_plain_address(func: &Function, pointer: Type) -> bool {
    let layout = func.module.data_layout();
    let is_plain = |space| layout.is_integral(space) && layout.index_bits(space) == layout.pointer_bits(space);
    func.module.address_space(pointer).is_some_and(is_plain)
}
