//! One view of loads and stores, masked or not, and of when one makes another needless.

use backedge_ir::{AtomicOrdering, Function, Inst, Intrinsic, MdKind, Module, Op, Type, Value, tbaa};

/// Masks with more lanes are compared only as a whole.
const LANE_BUDGET: u64 = 64;

#[derive(Clone, Copy)]
pub struct Transfer {
    pub inst: Inst,
    pub address: Value,
    pub ty: Type,
    /// `None` for a load.
    pub stored: Option<Value>,
    mask: Option<Value>,
    /// What a masked load gives in the lanes that it does not read, unless that may be anything.
    filler: Option<Value>,
    pub is_atomic: bool,
    pub is_unordered: bool,
}

impl Transfer {
    #[inline]
    pub fn of(func: &Function, inst: Inst) -> Option<Self> {
        let from_end = |count| func.operand(inst, func.operand_count(inst) - 1 - count);
        let (address, stored, mask, filler) = match func.op(inst) {
            Op::Load(_) => (func.operand(inst, 0), None, None, None),
            Op::Store(_) => (func.operand(inst, 1), Some(func.operand(inst, 0)), None, None),
            Op::Call(_) => match func.intrinsic(inst)? {
                Intrinsic::MaskedLoad => (func.operand(inst, 0), None, Some(from_end(2)), Some(from_end(1))),
                Intrinsic::MaskedStore => (func.operand(inst, 1), Some(func.operand(inst, 0)), Some(from_end(1)), None),
                _ => return None,
            },
            _ => return None,
        };
        let access = func.op(inst).access();
        Some(Self {
            inst,
            address,
            ty: func.ty(stored.unwrap_or(inst.into())),
            stored,
            mask,
            filler,
            is_atomic: access.is_some_and(|it| it.ordering != AtomicOrdering::NotAtomic),
            is_unordered: access.is_none_or(|it| it.is_unordered()),
        })
    }

    pub fn is_masked(self) -> bool {
        self.mask.is_some()
    }

    /// Whether this touches all that `other` does.
    pub fn covers(self, module: &Module, other: Self) -> bool {
        let lanes_within = |own, theirs| {
            let is_covered = |lane| {
                module.const_member(own, lane) == Some(Value::TRUE)
                    || module.const_member(theirs, lane) == Some(Value::FALSE)
            };
            module.member_count(self.ty).is_some_and(|count| count <= LANE_BUDGET && (0..count).all(is_covered))
        };
        (self.address, self.ty) == (other.address, other.ty)
            && match (self.mask, other.mask) {
                (None, _) => true,
                (Some(_), None) => false,
                (Some(own), Some(theirs)) => (own == theirs && !own.is_undef_or_poison()) || lanes_within(own, theirs),
            }
    }

    /// Whether `later` would read or write this one's value, if memory has not changed.
    pub fn has_value_of(self, func: &Function, later: Self) -> bool {
        let module = func.module;
        // Undef will not do: the lanes that stand in for it may be poison.
        let fills_alike = |filler: Value| filler.is_poison() || (self.mask, self.filler) == (later.mask, later.filler);
        later.is_unordered
            && self.is_atomic >= later.is_atomic
            && self.covers(module, later)
            && later.filler.is_none_or(fills_alike)
            && later.stored.is_none_or(|value| value == func.resolve(self.stored.unwrap_or(self.inst.into())))
            && func.same_meaning(self.inst, later.inst)
            // A store of the same pointer lifts the limits that `!captures` put on the copy in memory.
            && (later.stored.is_none() || func.attached(self.inst, MdKind::Captures).is_none())
    }

    /// Whether every load that the `!tbaa` tag of `store` would allow is allowed by the tag that the bytes have after
    /// this access. A load shows only that its tag is compatible with theirs, which says nothing if it matches all.
    pub fn keeps_tag_for(self, func: &Function, store: Self, has_tags: impl FnOnce() -> bool) -> bool {
        let module = func.module;
        let is_specific =
            |tag| tbaa::Tag::read(module, tag).is_some_and(|it| tbaa::lineage(module, it.access).count() > 2);
        match [self.inst, store.inst].map(|it| func.attached(it, MdKind::Tbaa)) {
            [None, _] if self.stored.is_some() => true,
            [Some(own), Some(new)] => module.same_node(own, new) && (self.stored.is_some() || is_specific(own)),
            [None, None] => !has_tags(),
            _ => false,
        }
    }
}
