//! From values to expressions.

use backedge_ir::{BinaryOp, CastOp, Flags, Function, Inst, Int, IntPredicate, Intrinsic, Op, Type, Value};

use super::{Expr, Extremum, Operands, ScalarEvolution, Sign};

const MAX_WIDTH: u32 = 64;

/// The width of the expressions of this type, if it has any.
fn width_of(func: &Function, ty: Type) -> Option<u32> {
    let module = func.module;
    let index_width = || Some(module.data_layout().index_bits(module.address_space(ty)?));
    module.int_width(ty).or_else(index_width).filter(|&width| width <= MAX_WIDTH && !module.is_vector(ty))
}

/// Whether the expressions of this type hold all the bits that a comparison reads.
pub(super) fn is_comparable(func: &Function, ty: Type) -> bool {
    let layout = func.module.data_layout();
    let is_all_index = |space| layout.is_known && layout.index_bits(space) == layout.pointer_bits(space);
    func.module.address_space(ty).is_none_or(is_all_index)
}

/// An integer operation, however it is written.
#[derive(Clone, Copy)]
pub(super) struct Arithmetic {
    pub op: BinaryOp,
    pub operands: [Value; 2],
    pub flags: Flags,
}

impl Arithmetic {
    pub fn of(func: &Function, inst: Inst) -> Option<Self> {
        let (op, source, flags) = match func.op(inst) {
            Op::Binary(BinaryOp::Or) if func.flags(inst).contains(Flags::DISJOINT) => {
                (BinaryOp::Add, inst, Flags::NSW | Flags::NUW)
            }
            Op::Binary(op) => (op, inst, func.flags(inst)),
            Op::ExtractValue(indices) if func.module.indices(indices) == [0] => {
                let call = func.operand(inst, 0).as_inst()?;
                (func.intrinsic(call)?.checked_operation()?.0, call, Flags::empty())
            }
            _ => return None,
        };
        Some(Self { op, operands: func.operand_array(source), flags })
    }
}

impl ScalarEvolution {
    /// What the value is, unless it is poison. `None` for a type that is not covered.
    pub fn of(&mut self, func: &Function, value: impl Into<Value>) -> Option<Expr> {
        let value = value.into();
        if let Some(known) = value.as_inst().and_then(|inst| self.of_inst[inst]) {
            return Some(known);
        }
        let width = width_of(func, func.ty(value))?;
        let Some(inst) = value.as_inst() else {
            return Some(match func.module.int(value) {
                Some(int) => self.constant(int),
                None => self.unknown(func, value, width),
            });
        };
        let translated = self.nested(|this| {
            let reachable = this.dominators.is_reachable(func.block_of(inst));
            let expr = reachable.then(|| this.translate(func, inst, width)).flatten();
            let expr = expr.filter(|&it| !this.is_too_large(it)).unwrap_or_else(|| this.unknown(func, value, width));
            this.of_inst[inst] = Some(expr);
            expr
        });
        Some(translated.unwrap_or_else(|| self.unknown(func, value, width)))
    }

    /// The two sides of a comparison, as integers.
    pub(super) fn compared(&mut self, func: &Function, left: Value, right: Value) -> Option<[Expr; 2]> {
        if !is_comparable(func, func.ty(left)) {
            return None;
        }
        let sides = [self.of(func, left)?, self.of(func, right)?];
        Some(sides.map(|side| self.address(side)))
    }

    fn translate(&mut self, func: &Function, inst: Inst, width: u32) -> Option<Expr> {
        if let Some(arithmetic) = Arithmetic::of(func, inst) {
            return self.translate_arithmetic(func, arithmetic, width);
        }
        match func.op(inst) {
            Op::Phi => self.translate_phi(func, inst, width),
            Op::Gep(_) => {
                let (base, offset) = (self.of(func, func.operand(inst, 0))?, self.gep_offset(func, inst, width)?);
                Some(self.add(base, offset))
            }
            Op::Cast(op) => self.translate_cast(func, inst, op, width),
            Op::Select => self.translate_select(func, inst),
            Op::Call(_) => {
                let kind = match func.intrinsic(inst)? {
                    Intrinsic::SMin => Extremum::Min(Sign::Signed),
                    Intrinsic::SMax => Extremum::Max(Sign::Signed),
                    Intrinsic::UMin => Extremum::Min(Sign::Unsigned),
                    Intrinsic::UMax => Extremum::Max(Sign::Unsigned),
                    _ => return None,
                };
                let (a, b) = (self.of(func, func.operand(inst, 0))?, self.of(func, func.operand(inst, 1))?);
                Some(self.extremum(kind, a, b))
            }
            _ => None,
        }
    }

    fn translate_arithmetic(&mut self, func: &Function, arithmetic: Arithmetic, width: u32) -> Option<Expr> {
        let Arithmetic { op, operands: [left, right], .. } = arithmetic;
        let constant = func.module.int(right);
        let power = || Some(1 << constant.map(|count| count.unsigned()).filter(|&count| count < width.into())?);
        let (factor, divisor) = match op {
            BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul | BinaryOp::UDiv => {
                let (a, b) = (self.of(func, left)?, self.of(func, right)?);
                return Some(self.apply(op, a, b));
            }
            BinaryOp::Xor if constant?.is_all_ones() => {
                let operand = self.of(func, left)?;
                let negated = self.scale(operand, -1);
                return Some(self.offset(negated, -1));
            }
            BinaryOp::Shl => (power()?, 1),
            BinaryOp::LShr => (1, power()?),
            BinaryOp::And if (-constant?).unsigned().is_power_of_two() => {
                let unit = Sign::Unsigned.read(-constant?);
                (unit, unit)
            }
            // LLVM writes the extension of a truncated value, and a multiple of it, as two shifts.
            BinaryOp::AShr => {
                let (shift, Op::Binary(BinaryOp::Shl)) = func.definition(left)? else { return None };
                let up = func.module.int(func.operand(shift, 1))?.unsigned();
                let factor = 1 << up.checked_sub(constant?.unsigned()).filter(|_| up < width.into())?;
                let operand = self.of(func, func.operand(shift, 0))?;
                let low_bits = self.cast(CastOp::Trunc, operand, width - up as u32);
                let extended = self.resize(func, low_bits, Sign::Signed, width);
                return Some(self.scale(extended, factor));
            }
            BinaryOp::And | BinaryOp::URem => {
                let (constant, operand) = (constant?.unsigned(), self.of(func, left)?);
                // A mask need not keep the low bits that are zero anyway.
                let zeros = (1 << self.trailing_zeros(operand)) - 1;
                let modulus = if op == BinaryOp::And { (constant | zeros) + 1 } else { constant };
                if modulus < 2 || !modulus.is_power_of_two() {
                    return None;
                }
                let low_bits = self.cast(CastOp::Trunc, operand, modulus.ilog2());
                return Some(self.resize(func, low_bits, Sign::Unsigned, width));
            }
            _ => return None,
        };
        let operand = self.of(func, left)?;
        let divisor = self.constant_like(operand, divisor);
        let quotient = self.udiv(operand, divisor);
        Some(self.scale(quotient, factor))
    }

    fn apply(&mut self, op: BinaryOp, a: Expr, b: Expr) -> Expr {
        match op {
            BinaryOp::Add => self.add(a, b),
            BinaryOp::Sub => self.sub(a, b),
            BinaryOp::Mul => self.mul(a, b),
            BinaryOp::UDiv => self.udiv(a, b),
            _ => unreachable!("expressions have no {op:?}"),
        }
    }

    pub(super) fn gep_offset(&mut self, func: &Function, gep: Inst, width: u32) -> Option<Expr> {
        let offset = func.gep_offset(gep).filter(|_| func.module.data_layout().is_known)?;
        let mut terms = Operands::new();
        terms.push(self.constant(Int::from_signed(width, offset.constant.into())));
        for (index, stride) in offset.scaled {
            let index = self.of_resized(func, index, Sign::Signed, width)?;
            terms.push(self.scale(index, stride.into()));
        }
        Some(self.sum(&terms))
    }

    fn translate_cast(&mut self, func: &Function, inst: Inst, op: CastOp, width: u32) -> Option<Expr> {
        let operand = func.operand(inst, 0);
        match op {
            CastOp::BitCast if func.ty(operand) == func.ty(inst) => self.of(func, operand),
            CastOp::Trunc | CastOp::SExt => self.of_resized(func, operand, Sign::Signed, width),
            CastOp::ZExt => {
                let narrow = self.of(func, operand)?;
                let block = func.block_of(inst);
                // No guard can speak of what has only just been loaded, so they are not collected for it.
                let is_fresh =
                    matches!(func.definition(operand), Some((load, Op::Load(_))) if func.block_of(load) == block);
                let is_non_negative = func.flags(inst).contains(Flags::NNEG)
                    || (!is_fresh && self.bounds_at(func, narrow, block).is_non_negative());
                // An `int` that cannot be negative carries `nsw`, which only the signed extension can use.
                let signed = is_non_negative.then(|| self.of_resized(func, operand, Sign::Signed, width)).flatten();
                let is_opaque = |it| self.as_recurrence(narrow).is_some() && self.as_recurrence(it).is_none();
                signed.filter(|&it| !is_opaque(it)).or_else(|| self.of_resized(func, operand, Sign::Unsigned, width))
            }
            CastOp::PtrToInt if is_comparable(func, func.ty(operand)) => {
                let pointer = self.of(func, operand)?;
                let address = self.address(pointer);
                Some(self.resize(func, address, Sign::Unsigned, width))
            }
            _ => None,
        }
    }

    fn translate_select(&mut self, func: &Function, select: Inst) -> Option<Expr> {
        let [condition, if_true, if_false] = func.operand_array(select);
        let (comparison, Op::ICmp(predicate)) = func.definition(condition)? else { return None };
        let predicate = match func.operand_array(comparison) {
            _ if func.module.is_pointer(func.ty(select)) => return None,
            sides if sides == [if_true, if_false] => predicate,
            sides if sides == [if_false, if_true] => predicate.swapped(),
            _ => return None,
        };
        let (a, b) = (self.of(func, if_true)?, self.of(func, if_false)?);
        Some(match predicate {
            IntPredicate::Eq => b,
            IntPredicate::Ne => a,
            _ if predicate.accepts(std::cmp::Ordering::Less) => self.extremum(Extremum::Min(Sign::of(predicate)), a, b),
            _ => self.extremum(Extremum::Max(Sign::of(predicate)), a, b),
        })
    }

    /// What an integer value is when truncated or extended, unless it is poison. Unlike [`resize`](Self::resize), this
    /// can use the flags of the instructions that compute it.
    pub(super) fn of_resized(&mut self, func: &Function, value: Value, sign: Sign, width: u32) -> Option<Expr> {
        let narrow = self.of(func, value)?;
        let Some(inst) = value.as_inst().filter(|_| width > self.width(narrow)) else {
            return Some(self.resize(func, narrow, sign, width));
        };
        if let Some(&known) = self.extended.get(&(value, sign, width)) {
            return Some(known);
        }
        // This also ends a search that comes round to the value again.
        let plain = self.cast(sign.extension(), narrow, width);
        self.extended.insert((value, sign, width), plain);
        let by_flags = self.nested(|this| this.extend_by_flags(func, inst, sign, width)).flatten();
        let wide =
            by_flags.filter(|&it| !self.is_too_large(it)).unwrap_or_else(|| self.resize(func, narrow, sign, width));
        self.extended.insert((value, sign, width), wide);
        Some(wide)
    }

    fn extend_by_flags(&mut self, func: &Function, inst: Inst, sign: Sign, width: u32) -> Option<Expr> {
        match func.op(inst) {
            Op::Phi => return self.extend_phi(func, inst, sign, width),
            Op::Cast(op) if op == sign.extension() => return self.of_resized(func, func.operand(inst, 0), sign, width),
            _ => {}
        }
        let Arithmetic { op, operands: [left, right], flags } = Arithmetic::of(func, inst)?;
        if !flags.contains(sign.flag()) {
            return None;
        }
        let left = self.of_resized(func, left, sign, width)?;
        if op == BinaryOp::Shl {
            let count = func.module.int(right).filter(|count| count.unsigned() < count.width().into())?;
            return Some(self.scale(left, 1 << count.unsigned()));
        }
        let right = self.of_resized(func, right, sign, width)?;
        Some(self.apply(op, left, right))
    }
}
