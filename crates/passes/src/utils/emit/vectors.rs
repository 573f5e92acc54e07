//! Statements and expressions for all lanes at once. What has no vector form is done lane by lane.

use backedge_analysis::safety::can_speculate;
use backedge_ir::{BinaryOp, CastOp, FloatPredicate, Inst, IntPredicate, Intrinsic, Op, Type, Value};
use backedge_nest::storage::Place;
use backedge_nest::transform::has_vector_form;
use backedge_nest::tree::{Access, Expr, Loop, Statement};

use super::Emitter;
use super::scalars::Register;

/// Where the lanes of an access lie.
enum Spread {
    Register(Register),
    /// Side by side in memory, upwards from this lane's cell.
    Adjacent {
        lowest: i128,
    },
    Scattered,
}

impl Emitter<'_, '_, '_> {
    pub(super) fn vector_statement(&mut self, lanes: &Loop, statement: &Statement) {
        let target = statement.target.as_ref().expect("a vector statement assigns");
        let mask = statement.predicate.as_ref().filter(|it| it.mentions(lanes.variable));
        let runs = self.runs(statement, statement.predicate.as_ref().filter(|_| mask.is_none()));
        self.when(runs, |this| {
            let mut value = match &statement.value {
                Expr::Apply(call, operands) if !statement.effects.is_empty() => {
                    this.square_roots(lanes, *call, operands)
                }
                value => this.vector(lanes, value),
            };
            if let Some(mask) = mask {
                let [mask, old] = [mask, &Expr::Read(target.clone())].map(|it| this.vector(lanes, it));
                value = this.code.select(mask, value, old);
            }
            this.write_lanes(lanes, target, value);
        });
    }

    fn vector(&mut self, lanes: &Loop, expr: &Expr) -> Value {
        let (module, lane) = (self.code.func.module, lanes.variable);
        match expr {
            _ if !expr.mentions(lane) => {
                let value = self.scalar(expr);
                self.splat(lanes, value)
            }
            Expr::Read(access) => match self.spread(lanes, access) {
                Spread::Register(register) => self.register(register),
                Spread::Adjacent { lowest } => {
                    let loaded =
                        self.in_one_lane(lanes, lowest, |this| this.load(access, this.vector_type(lanes, access.ty)));
                    if lowest == 0 { loaded } else { self.reversed(lanes, loaded) }
                }
                Spread::Scattered => self.gather(lanes, expr),
            },
            Expr::Index(poly, ty) if !poly.coefficient(lane).mentions(lane) => {
                let (first, step) =
                    (self.in_one_lane(lanes, 0, |this| this.scalar(expr)), self.integer(&poly.coefficient(lane), *ty));
                let numbers: Vec<Value> = (0..width(lanes)).map(|it| self.code.number(*ty, it)).collect();
                let [first, step] = [first, step].map(|it| self.splat(lanes, it));
                let offsets = self.code.binary(
                    BinaryOp::Mul,
                    step,
                    module.const_aggregate(self.vector_type(lanes, *ty), &numbers),
                );
                self.code.binary(BinaryOp::Add, first, offsets)
            }
            Expr::Apply(inst, operands) if has_vector_form(self.code.func, *inst) => {
                self.apply_to_vectors(lanes, *inst, operands)
            }
            Expr::Not(_) | Expr::And(_) | Expr::Or(_) => {
                let operands: Vec<Value> = expr.operands().iter().map(|it| self.vector(lanes, it)).collect();
                self.connect(expr, &operands)
            }
            _ => self.gather(lanes, expr),
        }
    }

    fn apply_to_vectors(&mut self, lanes: &Loop, inst: Inst, operands: &[Expr]) -> Value {
        let (intrinsic, ty) = (self.code.func.intrinsic(inst), self.vector_type(lanes, self.code.func.ty(inst)));
        let vector_count = match intrinsic {
            None => operands.len(),
            // Their second argument is a flag.
            Some(Intrinsic::Abs | Intrinsic::Ctlz | Intrinsic::Cttz) => 1,
            Some(_) => operands.len() - 1,
        };
        let operand = |(position, it)| if position < vector_count { self.vector(lanes, it) } else { self.scalar(it) };
        let operands: Vec<Value> = operands.iter().enumerate().map(operand).collect();
        let (key, here) = (self.key_like(inst, ty, &operands), self.code.end());
        self.code.numbered(key, can_speculate(self.code.func, inst, inst), |func, at, key| {
            let new = match intrinsic {
                Some(intrinsic) => func.before(at).intrinsic(intrinsic, &[ty], ty, &operands[..operands.len() - 1]),
                None => func.insert(at, key.op, key.flags, ty, &operands),
            };
            func.add_proved_flags(new, key.flags);
            func.inherit_meaning(new, inst);
            func.set_location(new, func.location(inst).filter(|_| at == here));
            new
        })
    }

    /// The library is called as well if some lane has to set `errno`.
    fn square_roots(&mut self, lanes: &Loop, call: Inst, operands: &[Expr]) -> Value {
        let (radicands, module) = (self.vector(lanes, &operands[0]), self.code.func.module);
        let (ty, callee) = (self.code.func.ty(radicands), self.scalar(&operands[1]));
        let roots = self.code.pinned(|func, at| func.before(at).intrinsic(Intrinsic::Sqrt, &[ty], ty, &[radicands]));
        let is_negative = self.code.pure(
            Op::FCmp(FloatPredicate::Olt),
            module.shaped_like(ty, Type::I1),
            &[radicands, module.const_zero(ty)],
        );
        let (is_negative, bits_type) = (self.code.freeze(is_negative), module.int_type(width(lanes) as u32));
        let bits = self.code.pure(Op::Cast(CastOp::BitCast), bits_type, &[is_negative]);
        let has_error = self.code.compare(IntPredicate::Ne, bits, module.const_zero(bits_type));
        self.when(has_error, |this| {
            this.memory.forget();
            for lane in 0..width(lanes) {
                let radicand = this.code.pure(
                    Op::ExtractElement,
                    module.scalar_type(ty),
                    &[radicands, this.code.number(Type::I32, lane)],
                );
                this.call(call, &[radicand, callee]);
            }
        });
        roots.into()
    }

    fn write_lanes(&mut self, lanes: &Loop, target: &Access, value: Value) {
        match self.spread(lanes, target) {
            Spread::Register(register) => _ = self.scalars.registers.insert(register, value),
            Spread::Adjacent { lowest } => {
                let value = if lowest == 0 { value } else { self.reversed(lanes, value) };
                self.in_one_lane(lanes, lowest, |this| this.store(target, value));
            }
            Spread::Scattered => {
                for lane in 0..width(lanes) {
                    let element =
                        self.code.pure(Op::ExtractElement, target.ty, &[value, self.code.number(Type::I32, lane)]);
                    self.in_one_lane(lanes, lane, |this| this.write(target, element));
                }
            }
        }
    }

    fn spread(&mut self, lanes: &Loop, access: &Access) -> Spread {
        if let Some(Place::Registers(position)) = self.layout(access.array).map(|it| it.place) {
            let is_whole = position.is_some_and(|it| access.subscripts[it] == lanes.variable.into());
            let first = self.in_one_lane(lanes, 0, |this| this.register_of(access)).filter(|_| is_whole);
            return first.map_or(Spread::Scattered, |it| Spread::Register(it.0));
        }
        let step = self.place_of(access).and_then(|it| it.1.coefficient(lanes.variable).as_constant());
        let size = self.code.func.module.size_in_bits(access.ty).map(i128::from);
        match step.zip(size) {
            Some((step, bits)) if step * 8 == bits => Spread::Adjacent { lowest: 0 },
            Some((step, bits)) if step * 8 == -bits => Spread::Adjacent { lowest: width(lanes) - 1 },
            _ => Spread::Scattered,
        }
    }

    fn gather(&mut self, lanes: &Loop, expr: &Expr) -> Value {
        let elements = self.for_lanes(lanes, |this| this.scalar(expr));
        let ty = self.vector_type(lanes, self.code.func.ty(elements[0]));
        elements.into_iter().zip(0..).fold(self.code.func.module.poison(ty), |vector, (element, lane)| {
            self.code.pure(Op::InsertElement, ty, &[vector, element, self.code.number(Type::I32, lane)])
        })
    }

    fn splat(&mut self, lanes: &Loop, value: Value) -> Value {
        let (module, ty) = (self.code.func.module, self.vector_type(lanes, self.code.func.ty(value)));
        if value.is_constant() {
            return module.const_splat(ty, value);
        }
        let first = self.code.pure(Op::InsertElement, ty, &[module.poison(ty), value, self.code.number(Type::I32, 0)]);
        self.shuffle(first, (0..width(lanes)).map(|_| 0))
    }

    fn reversed(&mut self, lanes: &Loop, vector: Value) -> Value {
        self.shuffle(vector, (0..width(lanes)).rev())
    }

    fn shuffle(&mut self, vector: Value, order: impl Iterator<Item = i128>) -> Value {
        let (module, ty) = (self.code.func.module, self.code.func.ty(vector));
        let order: Vec<Value> = order.map(|it| self.code.number(Type::I32, it)).collect();
        self.code.pure(
            Op::ShuffleVector,
            ty,
            &[vector, module.poison(ty), module.const_aggregate(module.shaped_like(ty, Type::I32), &order)],
        )
    }

    fn vector_type(&self, lanes: &Loop, element: Type) -> Type {
        self.code.func.module.vector_type(width(lanes) as u32, element)
    }
}

fn width(lanes: &Loop) -> i128 {
    lanes.windows.last().expect("lanes have a window").size
}
