//! Leading all returns to one block, and all resumes to another, so that the branches between them can become selects.
//!
//! ```text
//! a:  ret x    =>  a:       br common
//! b:  ret y        b:       br common
//!                  common:  ret phi [x, a], [y, b]
//! ```

use backedge_ir::{Block, Function, Op, Terminator, Value};
use smallvec::SmallVec;

use crate::context::Context;
use crate::utils::cfg::Change;
use crate::utils::cfg::graph::Graph;

const EXITS_MERGED: Change = Change("ExitsMerged", "merged the exits of the function", "sets of exits merged");

pub fn merge(graph: &mut Graph, cx: &mut Context) {
    for op in [Op::Return, Op::Resume] {
        let func = &mut *graph.func;
        let exits: SmallVec<[Block; 4]> = func
            .blocks()
            .filter(|&block| func.op(func.terminator(block)) == op && !func.ends_in_pinned_call(block))
            .collect();
        let [first, .., last] = exits[..] else { continue };
        let result = |func: &Function, exit| func.operands(func.terminator(exit)).next();
        let ty = result(func, first).map(|value| func.ty(value));
        let fits = |&exit: &Block| result(func, exit).map(|value| func.ty(value)) == ty;
        if ty.is_some_and(|ty| !func.module.can_merge_values_of(ty)) || !exits.iter().all(fits) {
            continue;
        }
        let new = func.new_block(last, last, ".common");
        let common = new.block();
        let phi = ty.map(|ty| Value::from(func.insert_phi(common, ty, &[])));
        let mut location = func.location(func.terminator(first));
        for &exit in &exits {
            location = func.module.merge_locations(location, func.location(func.terminator(exit)));
            let route = new.route(result(func, exit).as_slice());
            func.set_terminator(exit, Terminator::Jump(route));
        }
        let end = phi.filter(|_| op == Op::Resume).map_or(Terminator::Return(phi), Terminator::Resume);
        func.set_terminator(common, end);
        func.set_location(func.terminator(common), location);
        EXITS_MERGED.report(cx, func, func.terminator(common));
        graph.revisit(common);
    }
}
