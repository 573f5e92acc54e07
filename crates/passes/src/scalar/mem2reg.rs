//! `mem2reg`: turns each `alloca` that is only loaded and stored, whole and as one type, into SSA values.
//!
//! Nothing else can see such memory, so each load is the last store on the way to it, or undef. Facts on the loads are
//! dropped with them. Volatile and atomic accesses keep their `alloca`; `sroa` handles parts and mixed types.

use backedge_ir::{Function, Op};

use crate::context::Context;
use crate::utils::mem2reg::{accesses, as_alloca, promotable, promote};

/// Promoting a slot that held another's address can free that one too. This many levels are followed.
const MAX_ROUNDS: usize = 16;

pub fn run(func: &mut Function, cx: &mut Context) {
    for _ in 0..MAX_ROUNDS {
        let accesses = accesses(func);
        let allocas = promotable(func, &accesses);
        let stores_an_address =
            |inst| matches!(func.op(inst), Op::Store(_)) && as_alloca(func, func.operand(inst, 0)).is_some();
        let may_free_more = !allocas.is_empty() && func.all_insts().any(stores_an_address);
        cx.count("allocas promoted", allocas.len());
        promote(func, &allocas, &accesses);
        if !may_free_more {
            break;
        }
    }
}
