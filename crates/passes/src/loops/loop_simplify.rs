//! `loop-simplify`: gives each loop a preheader, a single latch, and exit blocks that only it leads to.
//!
//! ```text
//! entry:  br c, head, exit    =>  entry:      br c, preheader, exit
//! head:   br d, head, more        preheader:  br head
//! more:   br e, head, exit        head:       br d, backedge, more
//!                                 more:       br e, backedge, loopexit
//!                                 backedge:   br head
//!                                 loopexit:   br exit
//! ```
//!
//! It only adds blocks that pass control on. Several latches always become one: a loop is never split into a nest,
//! since its hints could then belong to either part. Edges that cannot be redirected are left, and with them that part
//! of the form, so a loop pass must still check for what it needs.

use backedge_ir::Function;

use crate::context::Context;
use crate::utils::loop_form::simplify_loops;

pub fn run(func: &mut Function, cx: &mut Context) {
    let before = func.block_capacity();
    simplify_loops(func);
    cx.count("blocks added", func.block_capacity() - before);
}
