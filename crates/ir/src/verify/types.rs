//! The types that each operation takes and gives.

use smallvec::SmallVec;

use super::{Check, require};
use crate::{
    AtomicOrdering, BinaryOp, CastOp, Constant, Flags, Function, Inst, Module, Op, RmwOp, Type, TypeData, Value,
};

/// Checks what follows from the instruction alone: its operation, its constants, and the types of its other operands.
pub fn check_types(func: &Function, inst: Inst) -> Check {
    let (module, op, result) = (func.module, func.op(inst), func.ty(inst));
    let flags = func.flags(inst);
    require(
        flags.is_empty() || allowed_flags(module, op, result).contains(flags),
        "this operation cannot have this flag",
    )?;
    let mut types = func.operands(inst).map(|value| func.ty(value));
    match op {
        Op::Phi => {
            require(result != Type::TOKEN && result != Type::VOID, "a phi cannot have this type")?;
            require(types.all(|ty| ty == result), "the values of a phi must have its type")
        }
        Op::Switch => {
            let ty = types.next().filter(|&ty| module.int_width(ty).is_some()).ok_or("a switch needs an integer")?;
            let is_case = |value| matches!(module.constant(value), Some(Constant::Int(_) | Constant::WideInt(_)));
            let all_fit = func.operands(inst).skip(1).all(|case| is_case(case) && func.ty(case) == ty);
            require(all_fit, "the cases of a switch must be integer constants of its type")
        }
        Op::Call(_) | Op::Invoke(_) | Op::CallBr(_) => check_call(func, inst),
        _ => {
            let typed = |value| (value, func.ty(value));
            let check = |operands: &[(Value, Type)]| check_operand_types(module, op, result, operands);
            match func.operand_count(inst) {
                0 => check(&[]),
                1 => check(&func.operand_array::<1>(inst).map(typed)),
                2 => check(&func.operand_array::<2>(inst).map(typed)),
                _ => check(&func.operands(inst).map(typed).collect::<SmallVec<[_; 4]>>()),
            }
        }
    }
}

fn allowed_flags(module: &Module, op: Op, result: Type) -> Flags {
    use BinaryOp::*;
    match op {
        Op::Binary(Add | Sub | Mul | Shl) | Op::Cast(CastOp::Trunc) => Flags::NSW | Flags::NUW,
        Op::Binary(UDiv | SDiv | LShr | AShr) => Flags::EXACT,
        Op::Binary(Or) => Flags::DISJOINT,
        Op::Cast(CastOp::ZExt | CastOp::UiToFp) => Flags::NNEG,
        Op::ICmp(_) => Flags::SAMESIGN,
        Op::Gep(_) => Flags::INBOUNDS | Flags::NUW,
        Op::Binary(FAdd | FSub | FMul | FDiv | FRem) | Op::FNeg | Op::FCmp(_) => Flags::FAST,
        Op::Cast(CastOp::FpExt | CastOp::FpTrunc) => Flags::FAST,
        Op::Phi | Op::Select | Op::Call(_) => match module.type_data(module.scalar_type(result)) {
            TypeData::Int(_) | TypeData::Pointer(_) => Flags::empty(),
            _ => Flags::FAST,
        },
        _ => Flags::empty(),
    }
}

fn check_call(func: &Function, inst: Inst) -> Check {
    let (module, call) = (func.module, func.call(inst).expect("a call"));
    let signature = module.signature(call.site.function_type);
    let (given, wanted) = (call.argument_count(), signature.parameters.len());
    require(given == wanted || (given > wanted && signature.variadic), "this call has the wrong number of arguments")?;
    let fits = |(value, &ty): (Value, &Type)| func.ty(value) == ty || ty == Type::METADATA;
    require(
        func.operands(inst).zip(&signature.parameters).all(fits),
        "an argument does not have its parameter's type",
    )?;
    require(module.is_pointer(func.ty(call.callee)), "the callee must be a pointer")?;
    let is_misdeclared = call.target.is_some_and(|(_, header)| header.implicit)
        && call.intrinsic().is_some_and(|intrinsic| !intrinsic.accepts(module, signature));
    require(!is_misdeclared, "this intrinsic cannot have this type")
}

/// Checks an operation that needs nothing from its function, such as a constant expression.
pub fn check_operand_types(module: &Module, op: Op, result: Type, operands: &[(Value, Type)]) -> Check {
    let ty = |position: usize| operands[position].1;
    let is_int = |ty| module.int_width(module.scalar_type(ty)).is_some();
    let is_float = |ty| module.float_kind(module.scalar_type(ty)).is_some();
    let is_pointers = |ty| module.is_pointer(module.scalar_type(ty));
    let same_operands = || require(ty(0) == ty(1), "the two operands must have the same type");
    let address = |position| require(module.is_pointer(ty(position)), "the address must be a pointer");
    let sized = |ty| require(module.is_sized(ty), "this type has no size");
    let ordering = |forbidden: [AtomicOrdering; 2]| {
        require(
            op.access().is_none_or(|access| !forbidden.contains(&access.ordering)),
            "this ordering is not allowed here",
        )
    };
    let lane_index = |position| require(module.int_width(ty(position)).is_some(), "the index must be an integer");
    match op {
        Op::Binary(binary) => {
            same_operands()?;
            require(result == ty(0), "the result must have the operands' type")?;
            if binary.is_float() {
                return require(is_float(result), "this operation takes floats");
            }
            require(is_int(result), "this operation takes integers")
        }
        Op::FNeg => require(is_float(ty(0)), "this operation takes floats"),
        Op::Cast(cast) => require(module.is_valid_cast(cast, ty(0), result), "this cast cannot join these types"),
        Op::ICmp(_) => {
            same_operands().and(require(is_int(ty(0)) || is_pointers(ty(0)), "icmp takes integers or pointers"))
        }
        Op::FCmp(_) => same_operands().and(require(is_float(ty(0)), "fcmp takes floats")),
        Op::Select => {
            require(ty(1) == ty(2) && ty(1) == result, "the two values must have the same type")?;
            require(result != Type::TOKEN, "a token cannot be selected")?;
            require(ty(0) == Type::I1 || ty(0) == module.shaped_like(result, Type::I1), "the condition must be of i1")
        }
        Op::Alloca { allocated, .. } => {
            sized(allocated).and(require(module.int_width(ty(0)).is_some(), "the count must be an integer"))
        }
        Op::Load(_) => {
            address(0).and(sized(result)).and(ordering([AtomicOrdering::Release, AtomicOrdering::AcquireRelease]))
        }
        Op::Store(_) => {
            address(1).and(sized(ty(0))).and(ordering([AtomicOrdering::Acquire, AtomicOrdering::AcquireRelease]))
        }
        Op::CmpXchg { .. } => address(0).and(require(ty(1) == ty(2), "the two values must have the same type")),
        Op::AtomicRmw(rmw, _) => {
            let fits = rmw == RmwOp::Xchg || if rmw >= RmwOp::FAdd { is_float(ty(1)) } else { is_int(ty(1)) };
            address(0).and(sized(ty(1))).and(require(fits, "this operation cannot take this type"))
        }
        Op::Gep(source) => {
            require(is_pointers(ty(0)), "the base must be a pointer")?;
            require(operands[1..].iter().all(|&(_, ty)| is_int(ty)), "the indices must be integers")?;
            let shape = module.vector_shape(result);
            let same_lanes =
                operands.iter().all(|&(_, ty)| module.vector_shape(ty).is_none_or(|own| Some(own) == shape));
            require(same_lanes, "the vectors must have the same length")?;
            let reached = operands.iter().skip(2).try_fold(source, |ty, &(index, _)| module.gep_step(ty, index));
            require(reached.is_some(), "these indices do not fit the type")?;
            if operands.len() > 1 { sized(source) } else { Ok(()) }
        }
        Op::ExtractElement => require(module.is_vector(ty(0)), "this needs a vector").and(lane_index(1)),
        Op::InsertElement => {
            require(module.is_vector(ty(0)) && module.scalar_type(ty(0)) == ty(1), "the element must fit the vector")?;
            lane_index(2)
        }
        Op::ShuffleVector => {
            same_operands()?;
            let is_mask =
                operands[2].0.is_constant() && module.is_vector(ty(2)) && module.scalar_type(ty(2)) == Type::I32;
            require(module.is_vector(ty(0)) && is_mask, "this needs two vectors and a constant mask of i32")
        }
        Op::InsertValue(indices) => {
            let member = module.nested_member_type(ty(0), module.indices(indices));
            require(member == Some(ty(1)), "the value does not have the type of that member")
        }
        Op::Branch => require(ty(0) == Type::I1, "the condition must be an i1"),
        Op::IndirectBr | Op::VaArg => address(0),
        _ => Ok(()),
    }
}
