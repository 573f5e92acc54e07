//! Memory that an `llvm.invariant.start` has made constant, with no `llvm.invariant.end` to undo that.

use backedge_ir::{Block, DomTree, Function, Inst, Intrinsic};

use super::{Address, Location};

/// How many such calls of one function are heeded.
const CALL_BUDGET: usize = 16;

pub struct FrozenMemory(Vec<Inst>);

impl FrozenMemory {
    pub fn new(func: &Function) -> Self {
        let lasts = |&inst: &Inst| func.use_count(inst) == 0 && func.intrinsic(inst) == Some(Intrinsic::InvariantStart);
        Self(func.all_insts().filter(lasts).take(CALL_BUDGET).collect())
    }

    /// Whether the location never changes after the end of `block`.
    pub fn covers(&self, func: &Function, dominators: &DomTree, location: &Location, block: Block) -> bool {
        let spare_bytes = |call: Inst| {
            let [size, pointer] = func.operand_array(call);
            let start = u64::try_from(location.address().distance_from(&Address::of(func, pointer))?).ok()?;
            let size = u64::try_from(func.module.int(size)?.signed()).ok()?;
            size.checked_sub(start)?.checked_sub(location.extent.bytes()?)
        };
        let has_run = |call| func.has_inst(call) && dominators.dominates(func.block_of(call), block);
        self.0.iter().any(|&call| has_run(call) && spare_bytes(call).is_some())
    }
}
