//! The editor: the only code that changes a function. Each mistake below stands after the line that it is a mistake for.
//!
//! A back edge comes from one that exists, or from a loop that says whose hints it inherits. An old block cannot be
//! named as a target, and a loop cannot be declared afterwards.
//!
//! ```
//! # use backedge_ir::*;
//! # fn pass(func: &mut Function, header: Block, edge: Edge, inst: Inst, value: Value, map: &mut ValueMap) {
//! let new = func.new_loop(header, header, ".copy");
//! func.redirect(edge, new.back_edge(&[]));
//! # }
//! ```
//!
//! ```compile_fail
//! # use backedge_ir::*;
//! # fn pass(func: &mut Function, header: Block, edge: Edge, inst: Inst, value: Value, map: &mut ValueMap) {
//! func.redirect(edge, Route::forward(header, &[]));
//! # }
//! ```
//!
//! ```compile_fail
//! # use backedge_ir::*;
//! # fn pass(func: &mut Function, header: Block, edge: Edge, inst: Inst, value: Value, map: &mut ValueMap) {
//! func.redirect(edge, NewBlock(header).route(&[]));
//! # }
//! ```
//!
//! ```compile_fail
//! # use backedge_ir::*;
//! # fn pass(func: &mut Function, header: Block, edge: Edge, inst: Inst, value: Value, map: &mut ValueMap) {
//! func.declare_loop(&[edge], Hints::EMPTY);
//! # }
//! ```
//!
//! A copy says how it moves.
//!
//! ```
//! # use backedge_ir::*;
//! # fn pass(func: &mut Function, header: Block, edge: Edge, inst: Inst, value: Value, map: &mut ValueMap) {
//! let copy = func.duplicate(inst, inst, map, Motion::Speculated);
//! func.move_before(copy, inst, Motion::AcrossLoops);
//! # }
//! ```
//!
//! ```compile_fail
//! # use backedge_ir::*;
//! # fn pass(func: &mut Function, header: Block, edge: Edge, inst: Inst, value: Value, map: &mut ValueMap) {
//! func.duplicate(inst, inst, map);
//! # }
//! ```
//!
//! ```compile_fail
//! # use backedge_ir::*;
//! # fn pass(func: &mut Function, header: Block, edge: Edge, inst: Inst, value: Value, map: &mut ValueMap) {
//! func.relocate(inst, inst);
//! # }
//! ```
//!
//! A new operand says what it is to the old one.
//!
//! ```
//! # use backedge_ir::*;
//! # fn pass(func: &mut Function, header: Block, edge: Edge, inst: Inst, value: Value, map: &mut ValueMap) {
//! func.set_operand(inst, 0, value, Operand::Different);
//! # }
//! ```
//!
//! ```compile_fail
//! # use backedge_ir::*;
//! # fn pass(func: &mut Function, header: Block, edge: Edge, inst: Inst, value: Value, map: &mut ValueMap) {
//! func.set_operand(inst, 0, value);
//! # }
//! ```
//!
//! ```compile_fail
//! # use backedge_ir::*;
//! # fn pass(func: &mut Function, header: Block, edge: Edge, inst: Inst, value: Value, map: &mut ValueMap) {
//! func.store_operand(inst, 0, value);
//! # }
//! ```
//!
//! Hints change by saying what has been done to the loop.
//!
//! ```
//! # use backedge_ir::*;
//! # fn pass(func: &mut Function, header: Block, edge: Edge, inst: Inst, value: Value, map: &mut ValueMap) {
//! func.mark_transformed(header, Transform::Unroll, Role::Unrolled);
//! # }
//! ```
//!
//! ```compile_fail
//! # use backedge_ir::*;
//! # fn pass(func: &mut Function, header: Block, edge: Edge, inst: Inst, value: Value, map: &mut ValueMap) {
//! func.store_hints(header, Hints::EMPTY);
//! # }
//! ```
//!
//! What types cannot rule out, such as the route of a loop's entry given to its latch, fails an assertion in
//! [`settle`](crate::Function::settle).

pub(super) mod assemble;
mod blocks;
pub(super) mod builder;
pub(super) mod copy;
pub(super) mod edges;
pub(super) mod inline;
pub(super) mod insts;
pub(super) mod new_blocks;
