//! Finding a constant or an existing value that can stand for an operation.
//!
//! The answer is a refinement: it is poison only where the operation is, and has no value that the operation could not
//! have. It is a constant, an operand, or something that an operand was computed from other than through a phi, so it
//! is available wherever the operands are.

mod arithmetic;
mod calls;
mod compare;
mod floats;
mod logic;
mod members;
mod select;

use backedge_ir::{BinaryOp, CastOp, Flags, Function, Inst, Module, Op, Type, Value};

use super::patterns::{Patterns, lane_width};
use super::{fold, is_well_defined, known_bits};
use crate::conditions::Comparison;

/// How deeply rules may ask whether an operation that does not exist would simplify.
const DEPTH_BUDGET: u32 = 2;
/// An operation is not tried on each operand of a phi that has more.
const PHI_BUDGET: usize = 8;

/// What can replace `inst`. If anything can, the instruction has no effect and may be removed.
#[inline]
pub fn simplify(func: &Function, inst: Inst) -> Option<Value> {
    match func.op(inst) {
        _ if func.ty(inst) == Type::VOID => None,
        Op::Alloca { .. } => None,
        Op::Load(_) if !func.operand(inst, 0).is_constant() => None,
        _ => try_rules(func, inst),
    }
}

fn try_rules(func: &Function, inst: Inst) -> Option<Value> {
    let (op, ty) = (func.op(inst), func.ty(inst));
    let apply = |operands: &[Value]| simplify_op(func, op, func.flags(inst), ty, operands);
    let simpler = match op {
        Op::Phi => common_value(func, inst),
        Op::Gep(source) if let Some(1..) = short_step(func, inst, source) => None,
        Op::Call(_) if func.intrinsic(inst).is_none() && !func.operands(inst).all(Value::is_constant) => None,
        _ => match func.operand_count(inst) {
            1 => apply(&func.operand_array::<1>(inst)),
            2 => apply(&func.operand_array::<2>(inst)),
            3 => apply(&func.operand_array::<3>(inst)),
            _ => apply(&func.operand_list(inst)),
        },
    };
    simpler.filter(|&value| value != inst)
}

/// The offset of an address that is a few bytes on from a base which is no constant.
#[inline]
fn short_step(func: &Function, gep: Inst, source: Type) -> Option<u32> {
    let mut operands = func.operands(gep);
    operands.next().filter(|base| !base.is_constant())?;
    func.module.short_gep_offset(source, func.ty(gep), operands)
}

/// What could replace an instruction with these parts. The operands of a call end with the callee. A phi gives nothing.
pub fn simplify_op(func: &Function, op: Op, flags: Flags, ty: Type, operands: &[Value]) -> Option<Value> {
    Simplifier { func, module: func.module, depth: DEPTH_BUDGET }.operation(op, flags, ty, operands)
}

/// A value that arrives on every edge dominates the phi. Where some edges bring undef, that is known only of a value
/// that is not an instruction.
fn common_value(func: &Function, phi: Inst) -> Option<Value> {
    let undef = || func.operands(phi).find(|it| it.is_undef_or_poison() && !it.is_poison());
    let Some(common) = func.only_value(phi, Value::is_undef_or_poison) else {
        let is_undefined = func.operands(phi).all(|it| it == phi || it.is_undef_or_poison());
        return is_undefined.then(|| undef().or(func.operands(phi).find(|it| it.is_poison())))?;
    };
    let is_available = common.as_inst().is_none() || !func.operands(phi).any(Value::is_undef_or_poison);
    (is_available && (undef().is_none() || is_well_defined(func, common))).then_some(common)
}

#[derive(Clone, Copy)]
struct Simplifier<'a> {
    func: &'a Function<'a>,
    module: &'a Module,
    depth: u32,
}

impl Simplifier<'_> {
    fn deeper(self) -> Option<Self> {
        Some(Self { depth: self.depth.checked_sub(1)?, ..self })
    }

    /// The searches through definitions are worth their time only for the operation that was asked about.
    fn is_outermost(self) -> bool {
        self.depth == DEPTH_BUDGET
    }

    fn truth(self, ty: Type, truth: bool) -> Value {
        self.module.const_splat(ty, truth.into())
    }

    fn is_all_ones(self, value: Value) -> bool {
        self.module.splat_int(value).is_some_and(|it| it.is_all_ones())
    }

    fn operation(self, op: Op, flags: Flags, ty: Type, operands: &[Value]) -> Option<Value> {
        let (func, module) = (self.func, self.module);
        if operands.iter().all(|it| it.is_constant())
            && let Some(folded) = fold::fold(func, op, flags, ty, operands)
        {
            return Some(folded);
        }
        match (op, operands) {
            (Op::Binary(_) | Op::ICmp(_) | Op::FCmp(_) | Op::Gep(_) | Op::Cast(_), _)
                if operands.iter().any(|&it| it.is_poison()) =>
            {
                Some(module.poison(ty))
            }
            (Op::Binary(op), &[a, b]) if op.is_float() => self.float_binary(op, flags, ty, a, b),
            (Op::Binary(binary), &[a, b]) => {
                self.binary(binary, flags, ty, a, b).or_else(|| self.on_each_choice(op, ty, a, b))
            }
            (Op::ICmp(predicate), &[a, b]) => {
                self.compare(Comparison::new(predicate, a, b), ty).or_else(|| self.on_each_choice(op, ty, a, b))
            }
            (Op::FCmp(predicate), &[a, b]) => self.float_compare(predicate, flags, ty, a, b),
            (Op::FNeg, &[a]) => self.negated_float(a),
            (Op::Select, &[condition, a, b]) => self.select(ty, condition, a, b),
            (Op::Cast(op), &[value]) => self.cast(op, ty, value),
            (Op::Freeze, &[value]) => is_well_defined(func, value).then_some(value),
            (Op::Gep(source), &[base, ref indices @ ..]) => self.address(source, ty, base, indices),
            (Op::Load(access), &[address]) if access.is_unordered() => fold::fold_load(func, address, ty),
            (Op::Call(site), &[ref arguments @ .., callee]) => self.call(site, flags, ty, arguments, callee),
            (Op::ExtractValue(indices), &[aggregate]) => self.extract_value(aggregate, module.indices(indices)),
            (Op::InsertValue(indices), &[aggregate, member]) => self.insert_value(aggregate, member, indices),
            (Op::ExtractElement, &[vector, index]) => self.extract_element(vector, index),
            (Op::InsertElement, &[vector, element, index]) => self.insert_element(vector, element, index),
            (Op::ShuffleVector, &[left, right, mask]) => self.shuffle(ty, left, right, mask),
            _ => None,
        }
    }

    /// Simplifies an operation that does not exist.
    fn try_binary(self, op: BinaryOp, a: Value, b: Value) -> Option<Value> {
        // One undef must not be taken for different values in different parts of a rule.
        if [a, b].iter().any(|&it| it.is_undef_or_poison()) {
            return None;
        }
        self.deeper()?.operation(Op::Binary(op), Flags::empty(), self.func.ty(a), &[a, b])
    }

    /// Tries an operation between a constant and each value that a select or a phi can give.
    fn on_each_choice(self, op: Op, ty: Type, a: Value, b: Value) -> Option<Value> {
        let (func, inner) = (self.func, self.deeper()?);
        let (position, chooser) = if b.is_constant() { (0, a) } else { (1, Some(b).filter(|_| a.is_constant())?) };
        let apply = |choice| {
            let mut operands = [a, b];
            operands[position] = choice;
            inner.operation(op, Flags::empty(), ty, &operands)
        };
        match func.definition(chooser)? {
            (select, Op::Select) => {
                let [condition, x, y] = func.operand_array(select);
                match (apply(y)?, apply(x)?) {
                    (if_false, if_true) if if_false == if_true => Some(if_true),
                    (if_false, if_true) if (if_true, if_false) == (x, y) => Some(chooser),
                    (Value::FALSE, Value::TRUE) => Some(condition),
                    _ => None,
                }
            }
            (phi, Op::Phi) if func.operand_count(phi) <= PHI_BUDGET && func.operands(phi).all(Value::is_constant) => {
                let mut results = func.operands(phi).map(apply);
                let first = results.next()??;
                results.all(|result| result == Some(first)).then_some(first)
            }
            _ => None,
        }
    }

    fn cast(self, op: CastOp, ty: Type, value: Value) -> Option<Value> {
        use CastOp::*;
        let (func, module) = (self.func, self.module);
        if op == BitCast && func.ty(value) == ty {
            return Some(value);
        }
        let (inst, definition) = func.definition(value)?;
        if let Op::Cast(first) = definition
            && func.ty(func.operand(inst, 0)) == ty
        {
            let source = func.operand(inst, 0);
            let cancels = match (first, op) {
                (ZExt | SExt, Trunc) | (BitCast, BitCast) => true,
                (Trunc, SExt) => func.has_flags(value, Flags::NSW),
                (Trunc, ZExt) => {
                    let kept = lane_width(func, func.ty(value))?;
                    func.has_flags(value, Flags::NUW)
                        || (!known_bits(func, source)?.zeros).shifted_right(kept).is_zero()
                }
                // The other way round would change which object the pointer may reach.
                (IntToPtr, PtrToInt) => {
                    let layout = module.data_layout();
                    let space = module.address_space(func.ty(value))?;
                    layout.is_known && layout.is_integral(space) && module.int_width(ty)? <= layout.pointer_bits(space)
                }
                _ => false,
            };
            return cancels.then_some(source);
        }
        if op == Trunc && matches!(definition, Op::Binary(_)) && self.is_outermost() {
            let bits = known_bits(func, value)?.resize(op, lane_width(func, ty)?);
            return Some(module.const_splat(ty, module.const_int(bits.as_constant()?)));
        }
        None
    }

    fn address(self, source: Type, ty: Type, base: Value, indices: &[Value]) -> Option<Value> {
        let module = self.module;
        let stays = indices.iter().all(|&index| module.is_zero(index))
            || (module.data_layout().is_known
                && indices.iter().all(|index| index.is_constant())
                && module.gep_offset(source, ty, indices.iter().copied()) == Some(Default::default()))
            || (indices.len() == 1 && module.alloc_size(source) == Some(0));
        (stays && self.func.ty(base) == ty).then_some(base)
    }
}
