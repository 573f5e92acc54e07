//! The changes that a pass of the user's can make.

use backedge_analysis::safety::can_speculate;
use backedge_ir::{Motion, Op, Operand, Terminator};

use super::builder::Builder;
use super::function::{Block, Edge, Function, Instruction, Value};
use super::loops::Loop;
use super::on_large_stack;
use super::types::Type;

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

impl<'m> Editor<'m> {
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
        Some(self.before(at)?.call(callee, Type::VOID, arguments))
    }

    /// A `float` or a `double`, rounded to fit.
    pub fn float(&self, ty: Type, value: f64) -> Value {
        assert!([Type::FLOAT, Type::DOUBLE].contains(&ty), "the type must be `float` or `double`");
        let bits = if ty == Type::FLOAT { (value as f32).to_bits().into() } else { value.to_bits() };
        Value(self.0.0.module.const_float(ty.0, bits.into()))
    }

    /// Zero of any type, or the null pointer.
    pub fn zero(&self, ty: Type) -> Value {
        Value(self.0.0.module.const_zero(ty.0))
    }

    /// Where to add instructions. `None` before a phi or an exception pad.
    pub fn before(&mut self, at: Instruction) -> Option<Builder<'_, 'm>> {
        self.can_insert_before(at).then(|| Builder(self.0.0.before(at.0)))
    }

    /// Adds a phi that has `value` on every edge, until [`set_incoming`](Self::set_incoming) says otherwise.
    pub fn add_phi(&mut self, block: Block, value: Value) -> Instruction {
        Instruction(self.0.0.insert_uniform_phi(block.0, value.0))
    }

    /// Sets what a phi is when its block is entered by this edge.
    pub fn set_incoming(&mut self, phi: Instruction, edge: Edge, value: Value) {
        assert!(self.opcode(phi) == "phi" && self.ends(edge).1 == self.block_of(phi), "the edge must lead to the phi");
        self.set_operand(phi, self.0.0.phi_slot(edge.0), value);
    }

    /// Gives an instruction another operand. It loses every fact that may have rested on the old one.
    pub fn set_operand(&mut self, instruction: Instruction, position: usize, value: Value) {
        self.0.0.set_operand(instruction.0, position, value.0, Operand::Different);
    }

    /// Adds an empty block that runs just before `at` if the condition holds. `None` before a phi or an exception pad.
    pub fn branch_before(&mut self, at: Instruction, condition: Value) -> Option<Block> {
        let (head, _) = (self.block_of(at).0, self.split_block(at)?);
        let (func, edge) = (&mut self.0.0, backedge_ir::Edge::new(head, 0));
        let if_false = func.route(edge);
        let then = func.split_edge(edge, ".then");
        let if_true = func.route(edge);
        func.set_terminator(head, Terminator::Branch { condition: condition.0, if_true, if_false });
        Some(Block(then))
    }

    /// Ends a block with a jump to where an edge leads, with that edge's values for the phis there, and says whether it could.
    /// The block must have ended in a jump. If the edge closes a loop, so does the jump, and has its hints.
    pub fn jump_like(&mut self, block: Block, edge: Edge) -> bool {
        let func = &mut self.0.0;
        let is_possible = func.jump_target(block.0).is_some() && func.can_redirect(edge.0);
        if is_possible {
            let route = func.route(edge.0);
            func.set_terminator(block.0, Terminator::Jump(route));
            func.remove_unreachable_blocks();
            func.settle();
        }
        is_possible
    }

    /// Gives each loop a preheader, a single back edge and exit blocks of its own, where its edges can be split.
    pub fn simplify_loops(&mut self) {
        backedge_passes::loop_form::simplify_loops(&mut self.0.0);
    }

    /// Computes in the loop's preheader how many times it will go back to its header, if that can be known there.
    pub fn compute_trip_count(&mut self, of: &Loop) -> Option<Value> {
        let func = &mut self.0.0;
        let id = func.loops().headed_by(of.header.0)?;
        on_large_stack(|| backedge_passes::compute_trip_count(func, id)).map(Value)
    }

    /// Removes an instruction whose result is unused, whatever its effects, and says whether it could. A terminator and an
    /// exception pad stay.
    pub fn remove(&mut self, instruction: Instruction) -> bool {
        let (op, func) = (self.0.0.op(instruction.0), &mut self.0.0);
        (func.use_count(instruction.0) == 0 && !op.is_terminator() && !op.is_exception_pad())
            .then(|| func.remove(instruction.0))
            .is_some()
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
