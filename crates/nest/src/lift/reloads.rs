//! LLVM turns a bound that is loaded in each iteration into a phi of a load before the loop and a load inside it.

use backedge_ir::{Function, Inst, Op, Value};

/// How many phis and loads such a web may have.
const WEB_BUDGET: usize = 16;

/// Whether the phi is an integer or a pointer, and all its values are loaded from one address.
pub fn is_reloaded(func: &Function, phi: Inst) -> bool {
    let (mut web, mut addresses, mut next) = (vec![phi], Vec::new(), 0);
    while let Some(&inst) = web.get(next).filter(|_| web.len() <= WEB_BUDGET) {
        match func.op(inst) {
            Op::Load(_) => addresses.push(func.operand(inst, 0)),
            Op::Phi if func.operands(inst).all(|it| it.as_inst().is_some()) => {
                for source in func.operands(inst).filter_map(Value::as_inst) {
                    web.extend(Some(source).filter(|it| !web.contains(it)));
                }
            }
            _ => return false,
        }
        next += 1;
    }
    let is_same = |a: Value, b: Value| match (func.definition(a), func.definition(b)) {
        (Some((x, Op::Gep(_))), Some((y, Op::Gep(_)))) => {
            func.op(x) == func.op(y) && func.operands(x).eq(func.operands(y))
        }
        _ => a == b,
    };
    let (module, ty) = (func.module, func.ty(phi));
    let is_comparable = (module.int_width(ty).is_some() || module.is_pointer(ty)) && !module.is_vector(ty);
    is_comparable && next == web.len() && addresses.iter().all(|&it| is_same(it, addresses[0]))
}
