//! Where a hint lets floating-point arithmetic be reordered: LLVM's vectorizer takes a request to vectorize for `reassoc`.

use backedge_ir::{BinaryOp, Block, Flags, Function, Hints, Inst, Intrinsic, Loop, MdKind, Op, Property, Request};

use crate::program::{Body, Program};

fn asks_for_vectors(func: &Function, id: Loop) -> bool {
    let hints_of = |latch| Hints::from_id(func.module, func.attached(func.terminator(latch), MdKind::Loop)?);
    let hints = func.loops().latches(func, id).into_iter().filter_map(hints_of);
    let is_licence = |(_, property)| {
        matches!(property, Property::Request(Request::Vectorize(true) | Request::Width { lanes: 2.., .. }))
    };
    hints.into_iter().any(|hints| hints.properties(func.module).any(is_licence))
}

impl Program<'_> {
    fn may_reorder(&self, func: &Function, block: Block) -> bool {
        func.loops().enclosing(block).any(|id| self.reorders_loops || asks_for_vectors(func, id))
    }

    /// Whether such a loop calls a function of the module, which may be inlined into it.
    fn may_reorder_callees(&self) -> bool {
        let calls_definition = |func: &Function, inst| {
            let callee = func.call(inst).and_then(|call| self.callee(call.target?.0));
            callee.is_some_and(|it| matches!(it.body, Body::Defined(_))) && self.may_reorder(func, func.block_of(inst))
        };
        let find = || self.functions.iter().any(|func| func.all_insts().any(|inst| calls_definition(func, inst)));
        *self.reorders_callees.get_or_init(find)
    }

    /// The flags that an instruction has by such a hint. Only a run that tracks nondeterminism makes anything of them.
    pub(super) fn licence(&self, func: &Function, inst: Inst) -> Flags {
        let can_reduce = matches!(func.op(inst), Op::Binary(BinaryOp::FAdd | BinaryOp::FSub | BinaryOp::FMul))
            || func.intrinsic(inst) == Some(Intrinsic::FMulAdd);
        match can_reduce && (self.may_reorder(func, func.block_of(inst)) || self.may_reorder_callees()) {
            true => Flags::REASSOC | Flags::NSZ,
            false => Flags::empty(),
        }
    }
}
