//! The changes that a pass of the user's can make.

use backedge_analysis::safety::can_speculate;
use backedge_ir::{CallSiteData, Flags, Motion, Op, Type};

use super::function::{Block, Edge, Function, Instruction, Value};

/// A function in the hands of a [pass of your own](crate::Pipeline::then_run).
///
/// Each edit keeps phis, branch weights and loop hints right, and weakens the facts that it could make false. That the
/// program still does what it should is for the pass to see to. An edit that LLVM's rules forbid is refused.
pub struct Editor<'m>(pub(super) Function<'m>);

impl<'m> std::ops::Deref for Editor<'m> {
    type Target = Function<'m>;

    fn deref(&self) -> &Function<'m> {
        &self.0
    }
}

impl Editor<'_> {
    /// Puts a new block on the edge. `None` for an edge that unwinds or jumps to an address.
    pub fn split_edge(&mut self, edge: Edge) -> Option<Block> {
        let func = &mut self.0.0;
        func.can_redirect(edge.0).then(|| Block(func.split_edge(edge.0, ".split")))
    }

    /// Moves `at` and all after it to a new block. `None` for a phi or an exception pad.
    pub fn split_block(&mut self, at: Instruction) -> Option<Block> {
        self.can_insert_before(at).then(|| Block(self.0.0.split_block(at.0, ".split")))
    }

    /// Appends the block to its predecessor, if a jump from there is the only way into it, and says whether it did.
    pub fn merge_into_predecessor(&mut self, block: Block) -> bool {
        let func = &mut self.0.0;
        func.can_merge_into_predecessor(block.0).then(|| func.merge_into_predecessor(block.0)).is_some()
    }

    /// Makes a `br` or a `switch` always take this edge, and says whether it was one. Code that can then no longer be
    /// reached is removed, and the hints of a loop that no longer repeats go with it.
    pub fn always_take(&mut self, edge: Edge) -> bool {
        let func = &mut self.0.0;
        let is_branch = func.op(func.terminator(edge.0.from)).is_plain_branch();
        if is_branch {
            func.fold_to_edge(edge.0);
            func.remove_unreachable_blocks();
            func.settle();
        }
        is_branch
    }

    /// An integer constant of this many bits, from 1 to 128, wrapped to fit.
    pub fn integer(&self, bits: u32, value: i128) -> Value {
        assert!((1..=128).contains(&bits), "an integer has 1 to 128 bits");
        let module = self.0.0.module;
        Value(module.const_signed(module.int_type(bits), value))
    }

    /// Adds a call of a function that returns nothing, and declares it if the module does not have it. `None` before a
    /// phi or an exception pad.
    pub fn insert_call(&mut self, at: Instruction, callee: &str, arguments: &[Value]) -> Option<Instruction> {
        self.can_insert_before(at).then_some(())?;
        let (module, func) = (self.0.0.module, &mut self.0.0);
        let mut operands: Vec<_> = arguments.iter().map(|argument| argument.0).collect();
        let ty = module.function_type(Type::VOID, &operands.iter().map(|&it| func.ty(it)).collect::<Vec<_>>(), false);
        let site = module.intern_call_site(&CallSiteData::plain(ty, operands.len()));
        operands.push(module.declare_intrinsic(callee, ty));
        Some(Instruction(func.insert(at.0, Op::Call(site), Flags::empty(), Type::VOID, &operands)))
    }

    /// Moves an instruction to before `at`, where it may run more often than it did, and says whether that was safe. Its
    /// operands must be available there, and a load must find the same memory.
    pub fn hoist(&mut self, instruction: Instruction, at: Instruction) -> bool {
        let is_safe = self.can_insert_before(at) && can_speculate(&self.0.0, instruction.0, at.0);
        is_safe.then(|| self.0.0.move_before(instruction.0, at.0, Motion::SpeculatedAcrossLoops)).is_some()
    }

    /// Makes all users of the instruction use an equal value, and says whether that had the same type. If another
    /// instruction computes it, that one loses the facts that could make it poison where this one is not.
    pub fn replace_uses(&mut self, instruction: Instruction, value: Value) -> bool {
        let func = &mut self.0.0;
        let fits = func.ty(instruction.0) == func.ty(value.0) && value.0 != instruction.0;
        if fits {
            // Until then, one that has been replaced stands for its replacement.
            if [instruction.0.into(), value.0].iter().any(|&it| func.resolve(it) != it) {
                func.release_replaced();
            }
            value.0.as_inst().into_iter().for_each(|source| func.reuse_for(source, instruction.0));
            func.replace_uses(instruction.0, value.0);
        }
        fits
    }

    /// Removes the instruction if it has no use and no effect, and then all that only it used.
    pub fn remove_if_dead(&mut self, instruction: Instruction) {
        self.0.0.remove_if_dead(instruction.0);
    }

    fn can_insert_before(&self, at: Instruction) -> bool {
        let op = self.0.0.op(at.0);
        op != Op::Phi && !op.is_exception_pad()
    }
}
