//! The users of each instruction. The IR keeps only their number, so a pass that needs them builds this index.

use backedge_ir::{EntityRef, Function, Inst};

/// Operand `position` of `user`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Use {
    pub user: Inst,
    position: u32,
}

impl Use {
    #[inline]
    pub fn position(self) -> usize {
        self.position as usize
    }
}

/// A snapshot. After edits, a user may be gone or use something else, and the operands of phis may have moved.
pub struct UseIndex {
    /// Where each instruction's uses end in `uses`. They start where those of the one before end.
    ends: Vec<u32>,
    uses: Vec<Use>,
}

impl UseIndex {
    pub fn new(func: &Function) -> Self {
        let mut total = 0;
        let start = |index| {
            let start = total;
            total += func.use_count(Inst::new(index)) as u32;
            start
        };
        let mut ends: Vec<u32> = (0..func.inst_capacity()).map(start).collect();
        let mut uses = vec![Use { user: Inst::new(0), position: 0 }; total as usize];
        for user in func.all_insts() {
            for (operand, position) in func.operands(user).zip(0..) {
                if let Some(end) = operand.as_inst().map(|inst| &mut ends[inst.index()]) {
                    uses[*end as usize] = Use { user, position };
                    *end += 1;
                }
            }
        }
        Self { ends, uses }
    }

    /// In the order of the text. An instruction that was added since has none.
    #[inline]
    pub fn of(&self, inst: Inst) -> &[Use] {
        let Some(&end) = self.ends.get(inst.index()) else { return &[] };
        &self.uses[inst.index().checked_sub(1).map_or(0, |before| self.ends[before]) as usize..end as usize]
    }
}
