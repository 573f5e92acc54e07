//! Which statements can run for all lanes at once.

use backedge_analysis::safety::can_speculate;
use backedge_analysis::values::library_name;
use backedge_ir::{BinaryOp, CastOp, FloatKind, Function, Inst, Intrinsic, Module, Op, Type};

use crate::dependence::check_order;
use crate::model::{Model, Scope};
use crate::tree::{Expr, Loop, Mode, Node, Statement};

/// Whether vectors of the type are laid out like arrays, and compute as its scalars do on every target.
fn is_element(module: &Module, ty: Type) -> bool {
    matches!(module.int_width(ty), Some(1 | 8 | 16 | 32 | 64)) && !module.is_vector(ty)
        || matches!(module.float_kind(ty), Some(FloatKind::Float | FloatKind::Double)) && !module.is_vector(ty)
}

/// Whether the instruction has a vector form that gives the same bits in each lane. Others are applied lane by lane.
pub fn has_vector_form(func: &Function, inst: Inst) -> bool {
    use Intrinsic::*;
    let arguments = func.call(inst).map_or(func.operand_count(inst), |call| call.argument_count());
    let is_known = match func.op(inst) {
        Op::Binary(op) => op != BinaryOp::FRem,
        Op::Cast(op) => op != CastOp::AddrSpaceCast,
        Op::FNeg | Op::ICmp(_) | Op::FCmp(_) | Op::Select | Op::Freeze => true,
        _ => func.intrinsic(inst).is_some_and(|it| {
            matches!(it, Abs | SMax | SMin | UMax | UMin | ByteSwap | BitReverse | Ctpop | Ctlz | Cttz | Fshl | Fshr)
                || matches!(it, SAddSat | UAddSat | SSubSat | USubSat | FAbs | CopySign | Sqrt | Fma | FMulAdd)
                || matches!(it, Minimum | Maximum | Floor | Ceil | Trunc | Rint | NearbyInt | Round | RoundEven)
                // Without the flag, the sign of a zero that they give is the instruction's choice.
                || matches!(it, MinNum | MaxNum) && func.flags(inst).contains(backedge_ir::Flags::NSZ)
        }),
    };
    is_known && func.operands(inst).take(arguments).chain([inst.into()]).all(|it| is_element(func.module, func.ty(it)))
}

/// A call of the library's square root, which differs from the instruction only in setting `errno` below zero.
pub fn is_sqrt(func: &Function, inst: Inst) -> bool {
    let name = func.call(inst).and_then(|call| library_name(func, call.site, call.target?.0));
    matches!(name, Some("sqrt" | "sqrtf")) && is_element(func.module, func.ty(inst))
}

pub(super) fn is_vector_statement(
    func: &Function,
    model: &Model,
    scope: &Scope,
    lanes: &Loop,
    statement: &Statement,
) -> bool {
    let lane = lanes.variable;
    let Some(target) = statement.target.as_ref().filter(|it| it.mentions(lane)) else { return false };
    let is_scalar = model.is_temporary(target.array);
    let has_shape = is_element(func.module, target.ty) && (is_scalar || target.ty != Type::I1);
    let has_no_effect =
        statement.effects.is_empty() || matches!(statement.value, Expr::Apply(call, _) if is_sqrt(func, call));
    // Under a predicate that differs between the lanes, all compute and only some keep the result.
    let mut can_run_in_vain = is_scalar && statement.effects.is_empty();
    statement.value.visit(&mut |part| {
        can_run_in_vain &= match part {
            Expr::Read(read) => model.is_temporary(read.array),
            Expr::Apply(inst, _) => can_speculate(func, *inst, *inst),
            _ => true,
        }
    });
    let is_possible = has_shape
        && has_no_effect
        && !statement.when.iter().any(|it| it.mentions(lane))
        && (can_run_in_vain || !statement.predicate.iter().any(|it| it.mentions(lane)));
    let in_mode = |mode| [Node::from(Loop { mode, ..lanes.around(vec![statement.clone().into()]) })];
    is_possible && check_order(model, scope, &in_mode(Mode::Sequential), &in_mode(Mode::Vector)).is_ok()
}
