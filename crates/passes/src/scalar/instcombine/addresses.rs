//! Offsets from pointers, and arithmetic on addresses. No rewrite makes a pointer out of an integer or of another pointer
//! that merely equals it, so each keeps its provenance.

use backedge_ir::{BinaryOp, CastOp, Flags, Function, Inst, IntPredicate, Op, Type, Value};

use super::build;

/// Makes one step in bytes of two constant steps.
pub fn merge_offsets(func: &mut Function, outer: Inst) -> Option<Value> {
    let module = func.module;
    let (inner, Op::Gep(_)) = func.definition(func.operand(outer, 0))? else { return None };
    let constant = |gep| {
        let is_constant = func.operands(gep).skip(1).all(Value::is_constant) && module.data_layout().is_known;
        is_constant.then(|| func.gep_offset(gep))?.filter(|it| it.scaled.is_empty()).map(|it| it.constant)
    };
    let (last, first) = (constant(outer)?, constant(inner).filter(|_| super::is_plain(func, inner))?);
    let total = first.checked_add(last).filter(|&total| {
        i32::try_from(total).is_ok() && module.int_width(module.index_type(func.ty(outer))) >= Some(32)
    })?;
    let shared = func.flags(outer) & func.flags(inner);
    let flags = match shared.contains(Flags::INBOUNDS) {
        true if first >= 0 && last >= 0 => shared,
        true => Flags::INBOUNDS,
        false => Flags::empty(),
    };
    let base = func.operand(inner, 0);
    Some(func.before(outer).offset_pointer(base, total, flags))
}

/// A pointer that is `constant` bytes, and perhaps a multiple of an index, from its base.
#[derive(Clone, Copy)]
struct Step {
    base: Value,
    constant: i64,
    scaled: Option<(Value, i64)>,
    is_in_bounds: bool,
}

impl Step {
    fn none(base: Value) -> Self {
        Self { base, constant: 0, scaled: None, is_in_bounds: true }
    }

    /// The pointer as it is, and then as a step from the one that it was computed from.
    fn views(func: &Function, pointer: Value) -> [Option<Self>; 2] {
        let step = pointer.as_inst().and_then(|gep| {
            let offset = func.gep_offset(gep)?;
            let is_simple = match offset.scaled[..] {
                [] => true,
                [(index, _)] => offset.constant == 0 && func.ty(index) == func.module.index_type(func.ty(gep)),
                _ => false,
            };
            let (base, is_in_bounds) = (func.operand(gep, 0), func.flags(gep).contains(Flags::INBOUNDS));
            is_simple.then(|| Self {
                base,
                constant: offset.constant,
                scaled: offset.scaled.first().copied(),
                is_in_bounds,
            })
        });
        [Some(Self::none(pointer)), step]
    }

    /// The two pointers as steps from one base.
    fn from_common_base(func: &Function, a: Value, b: Value) -> Option<[Self; 2]> {
        let is_gep = |it| matches!(func.definition(it), Some((_, Op::Gep(_))));
        let [left, right] = (is_gep(a) || is_gep(b)).then(|| [a, b].map(|it| Self::views(func, it)))?;
        let mut pairs = left.into_iter().flatten().flat_map(|a| right.into_iter().flatten().map(move |b| [a, b]));
        pairs.find(|[a, b]| a.base == b.base && !a.base.is_undef_or_poison())
    }

    fn bytes(self, func: &mut Function, at: Inst) -> Value {
        let (module, ty) = (func.module, func.module.index_type(func.ty(self.base)));
        let Some((index, stride)) = self.scaled else { return module.const_signed(ty, self.constant.into()) };
        let flags = if self.is_in_bounds { Flags::NSW } else { Flags::empty() };
        build(func, at, Op::Binary(BinaryOp::Mul), flags, ty, &[index, module.const_signed(ty, stride.into())])
    }
}

/// Chooses the offset and not the pointer, where a pointer either steps on or stays. That needs no branch.
pub fn select_offset(func: &mut Function, select: Inst) -> Option<Value> {
    let [condition, a, b] = func.operand_array(select);
    let is_plain = func.ty(select) == Type::PTR && func.ty(condition) == Type::I1 && func.module.data_layout().is_known;
    let steps = is_plain.then(|| Step::from_common_base(func, a, b))??;
    let dies = |(step, pointer): (&Step, Value)| {
        step.base == pointer || pointer.as_inst().is_some_and(|it| func.use_count(it) == 1)
    };
    (steps.iter().all(|step| step.scaled.is_none()) && steps.iter().zip([a, b]).all(dies)).then_some(())?;
    // `sroa` can follow a choice between two places in a slot, but not an offset that varies.
    matches!(func.definition(steps[0].base), Some((_, Op::Phi))).then_some(())?;
    let [if_true, if_false] = steps.map(|step| step.bytes(func, select));
    let flags =
        if steps.iter().all(|step| step.is_in_bounds && step.constant >= 0) { Flags::INBOUNDS } else { Flags::empty() };
    let offset = func.before(select).select(condition, if_true, if_false);
    Some(func.before(select).add_inst(Op::Gep(Type::I8), flags, Type::PTR, &[steps[0].base, offset]))
}

/// Whether an integer of this type is all that there is to the address of such a pointer.
fn is_address_type(func: &Function, int: Type, pointer: Type) -> bool {
    let (module, layout) = (func.module, func.module.data_layout());
    let is_plain = |space| layout.is_integral(space) && layout.index_bits(space) == layout.pointer_bits(space);
    layout.is_known && module.address_space(pointer).is_some_and(is_plain) && module.index_type(pointer) == int
}

fn source_of(func: &Function, value: Value, op: CastOp) -> Option<Value> {
    let (cast, _) = func.definition(value).filter(|it| it.1 == Op::Cast(op))?;
    let (source, own) = (func.operand(cast, 0), func.ty(value));
    let (int, pointer) = if op == CastOp::PtrToInt { (own, func.ty(source)) } else { (func.ty(source), own) };
    is_address_type(func, int, pointer).then_some(source)
}

pub fn rewrite_arithmetic(func: &mut Function, inst: Inst) -> Option<Value> {
    match func.op(inst) {
        Op::Binary(BinaryOp::Sub) => {
            let [a, b] = func.operand_array(inst).map(|it| source_of(func, it, CastOp::PtrToInt));
            let [a, b] = Step::from_common_base(func, a?, b?)?.map(|step| step.bytes(func, inst));
            Some(build(func, inst, Op::Binary(BinaryOp::Sub), Flags::empty(), func.ty(inst), &[a, b]))
        }
        Op::ICmp(predicate) if func.ty(inst) == Type::I1 => compare(func, inst, predicate),
        _ => None,
    }
}

fn compare(func: &mut Function, inst: Inst, predicate: IntPredicate) -> Option<Value> {
    let (module, [left, right]) = (func.module, func.operand_array(inst));
    let is_pointer = module.is_pointer(func.ty(left));
    let cast = if is_pointer { CastOp::IntToPtr } else { CastOp::PtrToInt };
    if let Some(a) = source_of(func, left, cast) {
        let b = if module.is_zero(right) { module.const_zero(func.ty(a)) } else { source_of(func, right, cast)? };
        return (func.ty(a) == func.ty(b)).then(|| func.before(inst).icmp(predicate, a, b));
    }
    if !is_pointer || predicate.is_signed() || !is_address_type(func, module.index_type(func.ty(left)), func.ty(left)) {
        return None;
    }
    // A step within an object is null only if its base is.
    if let Some((gep, Op::Gep(_))) = func.definition(left).filter(|_| right.is_null() && predicate.is_equality()) {
        let (base, stays) =
            (func.operand(gep, 0), func.flags(gep).contains(Flags::INBOUNDS) && !func.null_is_valid(func.ty(left)));
        return stays.then(|| func.before(inst).icmp(predicate, base, right));
    }
    let steps = Step::from_common_base(func, left, right)
        .filter(|steps| predicate.is_equality() || steps.iter().all(|it| it.is_in_bounds))?;
    let signed = match predicate {
        IntPredicate::Ult => IntPredicate::Slt,
        IntPredicate::Ule => IntPredicate::Sle,
        IntPredicate::Ugt => IntPredicate::Sgt,
        IntPredicate::Uge => IntPredicate::Sge,
        equality => equality,
    };
    let [a, b] = match steps.map(|step| step.scaled) {
        [Some((a, stride)), Some((b, other))]
            if stride == other && stride > 0 && steps.iter().all(|it| it.is_in_bounds) =>
        {
            [a, b]
        }
        [Some(_), Some(_)] => return None,
        _ => steps.map(|step| step.bytes(func, inst)),
    };
    Some(build(func, inst, Op::ICmp(signed), Flags::empty(), Type::I1, &[a, b]))
}
