//! Statements and expressions for one lane.

use backedge_analysis::safety::can_speculate;
use backedge_ir::{BinaryOp, Function, Inst, IntPredicate, Motion, Op, Type, Value, ValueMap};
use backedge_nest::tree::{Access, Expr, Node, Statement};

use super::Emitter;
use super::cursor::Key;

impl Emitter<'_, '_, '_> {
    /// Emits the first statement and those after it that run under the same condition, and returns their number.
    pub(super) fn statements(&mut self, nodes: &[Node]) -> usize {
        let all: Vec<&Statement> = nodes.iter().map_while(Node::as_statement).collect();
        let (first, arrays) = (all[0], &self.tree.nest.model.arrays);
        let tested: Vec<&Access> = first.predicate.iter().flat_map(Expr::reads).collect();
        let changes_test = |statement: &Statement| {
            let is_tested = |written: &Access| {
                tested
                    .iter()
                    .any(|it| it.array == written.array || arrays[it.array].may_overlap.contains(&written.array))
            };
            statement.accesses().iter().any(|it| it.1 && is_tested(it.0))
        };
        let joins = |pair: &&[&Statement]| {
            (&pair[1].when, &pair[1].predicate) == (&first.when, &first.predicate) && !changes_test(pair[0])
        };
        let run = &all[..=all.windows(2).take_while(joins).count()];
        let runs = self.runs(first, first.predicate.as_ref());
        self.when(runs, |this| run.iter().for_each(|statement| this.statement(statement)));
        run.len()
    }

    pub(super) fn runs(&mut self, statement: &Statement, predicate: Option<&Expr>) -> Value {
        let origin = if let Expr::Apply(inst, _) = statement.value { Some(inst) } else { None };
        statement.target.iter().map(|it| it.origin).chain(origin).take(1).for_each(|it| self.code.locate(it));
        let in_range = self.all_hold(&statement.when);
        let passes = predicate.map_or(Value::TRUE, |it| self.scalar(it));
        self.code.and(in_range, passes)
    }

    fn statement(&mut self, statement: &Statement) {
        statement.target.iter().for_each(|target| self.code.locate(target.origin));
        let value = match &statement.value {
            Expr::Apply(call, operands) if !statement.effects.is_empty() => {
                let operands: Vec<Value> = operands.iter().map(|it| self.scalar(it)).collect();
                self.memory.forget();
                self.call(*call, &operands)
            }
            value => self.scalar(value),
        };
        statement.target.iter().for_each(|target| self.write(target, value));
    }

    pub(super) fn call(&mut self, call: Inst, operands: &[Value]) -> Value {
        self.code.pinned(|func, at| copy(func, call, at, operands, Motion::AcrossLoops)).into()
    }

    pub(super) fn write(&mut self, target: &Access, value: Value) {
        let Some((register, lane)) = self.register_of(target) else { return self.store(target, value) };
        let old = self.register(register);
        let new =
            lane.map_or(value, |lane| self.code.pure(Op::InsertElement, self.code.func.ty(old), &[old, value, lane]));
        self.scalars.registers.insert(register, new);
    }

    pub(super) fn scalar(&mut self, expr: &Expr) -> Value {
        match expr {
            Expr::Outside(value) => self.invariants.get(*value),
            Expr::Index(poly, ty) => self.integer_or_pointer(poly, *ty),
            Expr::Holds(constraint) => self.all_hold([constraint]),
            Expr::Read(access) => match self.register_of(access) {
                Some((register, Some(lane))) => {
                    self.code.pure(Op::ExtractElement, access.ty, &[self.register(register), lane])
                }
                Some((register, None)) => self.register(register),
                None => self.load(access, access.ty),
            },
            _ => {
                let operands: Vec<Value> = expr.operands().iter().map(|it| self.scalar(it)).collect();
                match *expr {
                    Expr::Apply(inst, _) => self.apply(inst, &operands),
                    Expr::Equals(_, constant) => self.code.compare(IntPredicate::Eq, operands[0], constant),
                    _ => self.connect(expr, &operands),
                }
            }
        }
    }

    /// A logical operation, on scalars or on vectors.
    pub(super) fn connect(&mut self, expr: &Expr, operands: &[Value]) -> Value {
        let truth = self.code.number(self.code.func.ty(operands[0]), -1);
        match expr {
            Expr::Not(_) => self.code.binary(BinaryOp::Xor, operands[0], truth),
            Expr::And(_) => self.code.and(operands[0], operands[1]),
            _ => self.code.select(operands[0], truth, operands[1]),
        }
    }

    pub(super) fn key_like(&self, inst: Inst, ty: Type, operands: &[Value]) -> Key {
        let func = &*self.code.func;
        let annotated_like = Some(inst).filter(|&it| !func.attachments(it).is_empty());
        Key { op: func.op(inst), flags: func.flags(inst), ty, operands: operands.into(), annotated_like }
    }

    fn apply(&mut self, inst: Inst, operands: &[Value]) -> Value {
        let is_safe = can_speculate(self.code.func, inst, inst);
        let (key, here) = (self.key_like(inst, self.code.func.ty(inst), operands), self.code.end());
        self.code.numbered(key, is_safe, |func, at, _| {
            let new = copy(func, inst, at, operands, Motion::new(is_safe, true));
            if at != here && func.call(new).is_none() {
                func.set_location(new, None);
            }
            new
        })
    }
}

/// It is the same run of the same source line, only at another time.
fn copy(func: &mut Function, inst: Inst, at: Inst, operands: &[Value], motion: Motion) -> Inst {
    let mut map = ValueMap::default();
    for (old, &new) in func.operands(inst).zip(operands) {
        old.as_inst().into_iter().for_each(|old| map.insert(old, new));
    }
    let new = func.duplicate(inst, at, &mut map, motion);
    func.leave_scopes(new);
    func.set_location(new, func.location(inst));
    new
}
