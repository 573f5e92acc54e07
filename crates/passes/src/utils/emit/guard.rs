//! The tests ahead of a new nest. The cheapest come first, so that a tiny nest pays next to nothing.

use backedge_ir::{BinaryOp, IntPredicate, Motion, Terminator, Type, Value};
use backedge_nest::model::{ArrayKind, GuardStep, Span, SymbolKind};
use backedge_nest::parameters::parameters_in;
use backedge_nest::poly::{Poly, Symbol};

use super::Emitter;

impl Emitter<'_, '_, '_> {
    pub(super) fn guard(&mut self) {
        let (nest, magnitudes) = (&self.tree.nest, &self.tree.magnitudes);
        self.run_steps();
        let mut parameters = parameters_in(&nest.model, &nest.body, &nest.exits, &nest.guard);
        parameters.retain(|&it| nest.model.is_parameter(it));
        let ranges: Vec<Value> = parameters.into_iter().map(|it| self.parameter(it)).collect();
        // A size that wraps is wrong only where a parameter is out of range.
        for size in &nest.guard.sizes {
            let holds = self.holds_in(size, self.type_for(size));
            self.require(holds);
        }
        self.require_all(ranges);
        let doubtful = nest.guard.conditions.iter().filter(|it| !magnitudes.is_sure(it));
        let conditions = doubtful.map(|it| self.holds_in(it, self.type_for(it))).collect();
        self.require_all(conditions);
        nest.guard.disjoint.iter().for_each(|spans| self.require_disjoint(spans));
        self.known.extend(nest.guard.sizes.iter().cloned());
    }

    fn type_for(&self, constraint: &Poly) -> Type {
        let module = self.code.func.module;
        module.int_type(
            self.tree.magnitudes.width_of(constraint).next_power_of_two().max(module.data_layout().index_bits(0)),
        )
    }

    fn require(&mut self, condition: Value) {
        if condition != Value::TRUE {
            let (block, passed) = (self.code.block, self.code.new_block());
            let branch =
                Terminator::Branch { condition, if_true: passed.route(&[]), if_false: self.fallback.route(&[]) };
            self.code.func.set_terminator(block, branch);
            self.code.move_to(passed.block());
        }
    }

    fn require_all(&mut self, conditions: Vec<Value>) {
        let all = conditions.into_iter().reduce(|all, next| self.code.binary(BinaryOp::And, all, next));
        self.require(all.unwrap_or(Value::TRUE));
    }

    fn run_steps(&mut self) {
        let guard = &self.tree.nest.guard;
        let adopt_twins = |invariants: &mut backedge_ir::ValueMap, first: &dyn Fn(Value) -> bool| {
            guard
                .twins
                .iter()
                .filter(|it| first(it.1))
                .for_each(|&(twin, value)| invariants.insert(twin, invariants.get(value)));
        };
        adopt_twins(&mut self.invariants, &|_| true);
        for &step in &guard.steps {
            match step {
                GuardStep::Compute(inst) => {
                    let copy = self.code.pinned(|func, at| {
                        func.duplicate(inst, at, &mut self.invariants, Motion::SpeculatedAcrossLoops)
                    });
                    self.code.func.leave_scopes(copy);
                    adopt_twins(&mut self.invariants, &|value| value == inst);
                }
                GuardStep::Equal(first, later) => {
                    let is_equal =
                        self.code.compare(IntPredicate::Eq, self.invariants.get(first), self.invariants.get(later));
                    let is_equal = self.code.freeze(is_equal);
                    self.require(is_equal);
                }
                GuardStep::Require(edge) => {
                    let tested = self.code.func.operand(self.code.func.terminator(edge.from), 0);
                    let tested = self.code.freeze(self.invariants.get(tested));
                    let passes =
                        if edge.index() == 0 { tested } else { self.code.binary(BinaryOp::Xor, tested, Value::TRUE) };
                    self.require(passes);
                }
            }
        }
    }

    /// Computes a parameter, and returns whether it is in range.
    fn parameter(&mut self, symbol: Symbol) -> Value {
        let value = match &self.tree.nest.model.symbols[symbol] {
            SymbolKind::Integer(value) => self.code.freeze(self.invariants.get(*value)),
            SymbolKind::Quotient(dividend, divisor) => {
                let [dividend, divisor] = [dividend, divisor].map(|it| self.index(it));
                let divisor = self.code.extreme(IntPredicate::Ugt, divisor, self.code.number(self.index_type(), 1));
                let quotient = self.code.binary(BinaryOp::UDiv, dividend, divisor);
                let is_negative =
                    self.code.compare(IntPredicate::Slt, dividend, self.code.number(self.index_type(), 0));
                self.code.select(is_negative, dividend, quotient)
            }
            SymbolKind::Distance(to, from) => {
                let [to, from] = [*to, *from].map(|it| self.pointer_bits(it));
                let (is_ahead, distance) =
                    (self.code.compare(IntPredicate::Uge, to, from), self.code.binary(BinaryOp::Sub, to, from));
                self.code.select(is_ahead, distance, self.code.number(self.code.func.ty(to), -1))
            }
            _ => unreachable!("it is a parameter"),
        };
        let ty = self.code.func.ty(value);
        let bits = self.tree.magnitudes.bits.min(self.code.func.module.int_width(ty).expect("it is an integer") - 1);
        let index = self.code.resize(value, self.index_type());
        self.symbols.insert(symbol, index);
        self.code.compare(IntPredicate::Ult, value, self.code.number(ty, 1 << bits))
    }

    /// Addresses are taken to lie on a ring, so no test can wrap.
    fn require_disjoint(&mut self, [first, second]: &[Span; 2]) {
        let [from, to] = [first, second].map(|span| self.start_of(span));
        let ty = self.code.func.ty(from);
        let [ahead, behind] = [(to, from), (from, to)].map(|(to, from)| self.code.binary(BinaryOp::Sub, to, from));
        let is_apart = self.leave_room([ahead, behind], [first, second].map(|span| &span.end - &span.start));
        let Some((own, other)) = first.rows.as_ref().zip(second.rows.as_ref()) else { return self.require(is_apart) };

        // Two tiles of one matrix may share rows, and yet no column.
        let is_interleaved = self.code.binary(BinaryOp::Xor, is_apart, Value::TRUE);
        self.when(is_interleaved, |this| {
            let [stride, other_stride] = [own, other].map(|rows| this.integer(&rows.stride, ty));
            let stride = this.code.extreme(IntPredicate::Sgt, stride, this.code.number(ty, 1));
            let remainder = this.code.binary(BinaryOp::SRem, ahead, stride);
            let wrapped = this.code.binary(BinaryOp::Add, remainder, stride);
            let column = this.code.extreme(IntPredicate::Ult, remainder, wrapped);
            let rest = this.code.binary(BinaryOp::Sub, stride, column);
            let is_beside = this.leave_room([column, rest], [own, other].map(|rows| rows.width.clone()));
            let is_alike = this.code.compare(IntPredicate::Eq, stride, other_stride);
            this.require_all(vec![is_alike, is_beside]);
        });
    }

    fn start_of(&mut self, span: &Span) -> Value {
        let ArrayKind::Memory { base, .. } = self.tree.nest.model.arrays[span.array].kind else {
            unreachable!("only memory has spans")
        };
        let bits = self.pointer_bits(base);
        let start = self.integer(&span.start, self.code.func.ty(bits));
        self.code.binary(BinaryOp::Add, bits, start)
    }

    fn leave_room(&mut self, gaps: [Value; 2], lengths: [Poly; 2]) -> Value {
        let [first, second] = [0, 1].map(|side| {
            let length = self.integer(&lengths[side], self.code.func.ty(gaps[side]));
            self.code.compare(IntPredicate::Uge, gaps[side], length)
        });
        self.code.binary(BinaryOp::And, first, second)
    }
}
