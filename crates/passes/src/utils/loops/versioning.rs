//! Loop versioning: a guard in front of a loop leaves to a copy of it the runs for which some assumption fails.
//!
//! ```text
//! preheader:                 preheader:  br %first, next, fallback
//!   br loop          =>      next:       br %second, guarded, fallback
//! loop: …                    guarded:    br loop
//!                            fallback:   br loop.copy
//! ```

use backedge_ir::{Block, Edge, Function, Inst, NewBlock, Terminator, Value};

use super::cloning::{LoopClone, SimpleLoop};

pub struct Guard {
    /// The loop's preheader, which comes after all tests.
    pub block: Block,
    fallback: NewBlock,
}

impl Guard {
    /// Adds the fallback, and a guard that lets every run through so far. The loop must be in LCSSA form.
    pub fn around(func: &mut Function, original: &SimpleLoop) -> (Self, LoopClone) {
        let clone = original.clone_loop(func, ".fallback");
        let mut guard = Self { block: original.entry.from, fallback: clone.preheader };
        // This keeps the fallback reachable until the real tests come.
        guard.require(func, Value::TRUE, true);
        (guard, clone)
    }

    /// Where code goes that runs once the tests so far have passed.
    pub fn end(&self, func: &Function) -> Inst {
        func.terminator(self.block)
    }

    /// Leaves the work to the fallback unless the condition has this value.
    pub fn require(&mut self, func: &mut Function, condition: Value, value: bool) {
        let next = func.split_edge(Edge::new(self.block, 0), ".guarded");
        let (passed, failed) = (func.route(Edge::new(self.block, 0)), self.fallback.route(&[]));
        let (if_true, if_false) = if value { (passed, failed) } else { (failed, passed) };
        func.set_terminator(self.block, Terminator::Branch { condition, if_true, if_false });
        self.block = next;
    }
}
