//! Inlining at an `invoke`. An exception that left the callee must reach the caller's pad from the copy too.
//!
//! So each call that may unwind becomes an `invoke` of that pad, each landing pad of the callee also catches what that
//! pad does, and `resume` jumps to just after it.

use smallvec::SmallVec;

use crate::{Block, Constant, Edge, Function, Inst, Op, Route, Value};

pub(super) struct Unwinding {
    pub to_pad: Route,
    pub clauses: SmallVec<[Value; 4]>,
    pub cleans_up: bool,
    /// Where the code of the pad goes on, if the callee resumes.
    body: Option<Block>,
}

/// The intrinsics that run a coroutine's code, which may throw.
const RESUMERS: [&str; 3] = ["llvm.coro.resume", "llvm.coro.destroy", "llvm.coro.await.suspend."];

/// Whether an exception may leave the call.
pub(super) fn needs_invoke(func: &Function, inst: Inst) -> bool {
    let module = func.module;
    matches!(func.op(inst), Op::Call(_))
        && func.may_unwind(inst)
        && func.call(inst).is_some_and(|call| match module.constant(call.callee) {
            Some(Constant::InlineAssembly(code)) => code.options.iter().any(|&it| module.bytes(it) == b"unwind"),
            // Any other intrinsic that unwinds is an obstacle.
            _ => !call.is_any_intrinsic() || RESUMERS.iter().any(|it| call.name().starts_with(it.as_bytes())),
        })
}

impl Unwinding {
    /// Turns the `invoke` into a call. `None` if no exception can arise in the blocks that are copied.
    pub fn take_over(func: &mut Function, invoke: Inst, callee: &Function, live: &[Block]) -> Option<Self> {
        let edge = Edge::new(func.block_of(invoke), 1);
        let insts = || live.iter().flat_map(|&block| callee.insts(block));
        let resumes = live.iter().any(|&block| callee.op(callee.terminator(block)) == Op::Resume);
        let is_needed = resumes || insts().any(|inst| callee.op(inst).is_exception_pad() || needs_invoke(callee, inst));
        let unwinding = is_needed.then(|| {
            debug_assert!(!func.is_loop_header(func.target(edge)), "the copy would enter the loop from the side");
            let body = resumes.then(|| func.open_landing_pad(func.target(edge)));
            let pad = func.first_non_phi(func.target(edge));
            let cleans_up = func.op(pad) == Op::LandingPad { cleanup: true };
            Self { to_pad: func.route(edge).with_weight(None), clauses: func.operand_list(pad), cleans_up, body }
        });
        func.invoke_to_call(invoke);
        unwinding
    }

    /// The way on for an exception that has been landed already.
    pub fn past_pad(&self, exception: Value) -> Route {
        let mut route = Route::forward(self.body.expect("the callee resumes"), &self.to_pad.phi_values);
        route.phi_values.push(exception);
        route
    }
}

impl Function<'_> {
    /// Splits a block after its landing pad. The second half has a phi for each phi of the first, and one for the pad.
    ///
    /// Those phis take over the old instructions' ids, so neither their users nor the block's edges are touched.
    fn open_landing_pad(&mut self, block: Block) -> Block {
        let pad = self.first_non_phi(block);
        let body = self.split_block(self.next(pad).expect("a landing pad is no terminator"), ".body");
        let at = self.first_inst(body);
        for old in self.phi_list(block).into_iter().chain([pad]) {
            let new = self.allocate_inst(Op::Phi, self.flags(old), self.ty(old));
            let (blank, uses) = (self.insts[new].clone(), self.insts[old].uses);
            self.insts[new] = std::mem::replace(&mut self.insts[old], blank);
            (self.insts[new].uses, self.insts[old].uses) = (0, uses);
            self.copy_notes(old, new);
            self.notes[old].attachments = Default::default();
            self.link_inst(new, block, Some(old));
            self.unlink_inst(old);
            self.set_all_operands(old, &[new.into()]);
            self.link_inst(old, body, Some(at));
        }
        body
    }
}
