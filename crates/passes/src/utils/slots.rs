//! All that is done with a stack slot whose address stays in sight.

use backedge_analysis::UseIndex;
use backedge_ir::{Function, Inst, Intrinsic, Op};

#[derive(Default)]
pub struct SlotUses {
    /// The instructions that compute addresses in it.
    pub addresses: Vec<Inst>,
    pub starts: Vec<Inst>,
    pub ends: Vec<Inst>,
    /// Stores, fills, and copies into it.
    pub writes: Vec<Inst>,
    /// Loads, copies out of it, and calls that do not keep its address.
    pub others: Vec<Inst>,
}

impl SlotUses {
    /// `None` if the address may be kept or compared, or an access is volatile or atomic.
    pub fn of(func: &Function, index: &UseIndex, slot: Inst) -> Option<Self> {
        let (mut uses, mut pending) = (Self::default(), vec![slot]);
        while let Some(address) = pending.pop() {
            for (user, position) in
                index.of(address).iter().map(|it| (it.user, it.position())).filter(|it| func.has_inst(it.0))
            {
                let list = match (func.op(user), func.intrinsic(user)) {
                    (Op::Gep(_), _) if func.module.is_pointer(func.ty(user)) => {
                        pending.push(user);
                        &mut uses.addresses
                    }
                    (Op::Load(access), _) if access.is_simple() => &mut uses.others,
                    (Op::Store(access), _) if access.is_simple() && position == 1 => &mut uses.writes,
                    (_, Some(Intrinsic::LifetimeStart)) if address == slot => &mut uses.starts,
                    (_, Some(Intrinsic::LifetimeEnd)) if address == slot => &mut uses.ends,
                    (_, Some(it)) if (it.is_copy() || it.is_fill()) && !func.is_volatile(user) => {
                        if position == 0 {
                            &mut uses.writes
                        } else {
                            &mut uses.others
                        }
                    }
                    (_, None) if keeps_nothing(func, user, position) => &mut uses.others,
                    _ => return None,
                };
                list.push(user);
            }
        }
        Some(uses)
    }

    pub fn accesses(&self) -> impl Iterator<Item = Inst> {
        self.writes.iter().chain(&self.others).copied()
    }
}

fn keeps_nothing(func: &Function, user: Inst, position: usize) -> bool {
    func.call(user).filter(|call| position < call.argument_count()).is_some_and(|call| {
        let captures = call.argument_attributes(position).map(|set| func.module.captures(set));
        captures.iter().any(|it| (it.by_result | it.otherwise).is_empty())
    })
}
