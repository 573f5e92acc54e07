//! Looking at a function's blocks and instructions.

use backedge_ir as ir;
use backedge_text::{LocalNames, describe_inst};

use super::on_large_stack;

/// A function with its body.
///
/// A [`Block`], [`Instruction`], [`Edge`] or [`Value`] means something only to the function that gave it, and only until
/// it is removed. Methods may panic on any other.
pub struct Function<'m>(pub(super) ir::Function<'m>);

/// A basic block.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Block(pub(super) ir::Block);

/// An instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Instruction(pub(super) ir::Inst);

/// One of the ways out of a block. A `switch` may have several to the same block.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Edge(pub(super) ir::Edge);

/// An operand: the result of an instruction, an argument or a constant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Value(pub(super) ir::Value);

impl Value {
    /// The instruction that computes it, if one does.
    pub fn as_instruction(self) -> Option<Instruction> {
        self.0.as_inst().map(Instruction)
    }
}

impl From<Instruction> for Value {
    fn from(instruction: Instruction) -> Self {
        Self(instruction.0.into())
    }
}

impl<'m> Function<'m> {
    pub(super) fn new(mut func: ir::Function<'m>) -> Self {
        func.lift_edge_data();
        Self(func)
    }

    /// Without the `@`.
    pub fn name(&self) -> String {
        self.0.name().into_owned()
    }

    /// In the order of the text, so the entry is first.
    pub fn blocks(&self) -> Vec<Block> {
        self.0.blocks().map(Block).collect()
    }

    /// In order, from the phis to the terminator.
    pub fn instructions(&self, block: Block) -> Vec<Instruction> {
        self.0.insts(block.0).map(Instruction).collect()
    }

    /// The instruction that ends the block.
    pub fn terminator(&self, block: Block) -> Instruction {
        Instruction(self.0.terminator(block.0))
    }

    /// The block that holds the instruction.
    pub fn block_of(&self, instruction: Instruction) -> Block {
        Block(self.0.block_of(instruction.0))
    }

    /// In the order of the terminator's labels: for a `br`, true and then false.
    pub fn edges_from(&self, block: Block) -> Vec<Edge> {
        self.0.out_edges(block.0).map(Edge).collect()
    }

    /// In the order of the operands of the block's phis.
    pub fn edges_into(&self, block: Block) -> Vec<Edge> {
        self.0.in_edges(block.0).iter().copied().map(Edge).collect()
    }

    /// The block that the edge leaves, and the one that it enters.
    pub fn ends(&self, edge: Edge) -> (Block, Block) {
        (Block(edge.0.from), Block(self.0.target(edge.0)))
    }

    /// Whether every path to `block` passes `dominator`.
    pub fn dominates(&self, dominator: Block, block: Block) -> bool {
        self.0.dominators().dominates(dominator.0, block.0)
    }

    /// Its keyword in LLVM's language, such as `add` or `getelementptr`.
    pub fn opcode(&self, instruction: Instruction) -> &'static str {
        self.0.op(instruction.0).name()
    }

    /// In the order of the text, without labels. A call's last operand is what it calls.
    pub fn operands(&self, instruction: Instruction) -> Vec<Value> {
        self.0.operands(instruction.0).map(Value).collect()
    }

    /// The predicate of an `icmp` or an `fcmp`, such as `slt`.
    pub fn predicate(&self, instruction: Instruction) -> Option<&'static str> {
        match self.0.op(instruction.0) {
            ir::Op::ICmp(predicate) => Some(predicate.name()),
            ir::Op::FCmp(predicate) => Some(predicate.name()),
            _ => None,
        }
    }

    /// The function's own arguments, in order.
    pub fn arguments(&self) -> Vec<Value> {
        (0..self.0.signature().parameters.len()).map(|position| Value(ir::Value::argument(position))).collect()
    }

    /// The instructions that have it as an operand, each once. This takes time that grows with the function.
    pub fn users(&self, value: impl Into<Value>) -> Vec<Instruction> {
        let value = value.into().0;
        self.0.all_insts().filter(|&user| self.0.operands(user).any(|it| it == value)).map(Instruction).collect()
    }

    /// The name of the function or the intrinsic that a call names.
    pub fn callee(&self, call: Instruction) -> Option<String> {
        let (module, (id, _)) = (self.0.module, self.0.call(call.0)?.target?);
        Some(module.identifier_text(module.global_name(id)).into_owned())
    }

    /// What a phi is when its block is entered by this edge.
    pub fn incoming(&self, phi: Instruction, edge: Edge) -> Value {
        Value(self.0.translate(phi.0.into(), edge.0))
    }

    /// The value of an integer constant of at most 128 bits, read as signed.
    pub fn as_integer(&self, value: Value) -> Option<i128> {
        self.0.module.int(value.0).map(ir::Int::signed)
    }

    /// The instruction as it would be printed, for a message. This takes time that grows with the function.
    pub fn describe(&self, instruction: Instruction) -> String {
        on_large_stack(|| describe_inst(&self.0, &LocalNames::new(&self.0), instruction.0))
    }
}
