//! The runs of bytes that instructions touch.

use std::borrow::Cow;

use backedge_ir::{Function, Inst, Op, Value};
use smallvec::{SmallVec, smallvec};

use crate::memory::{AliasAnalysis, Extent, Location, Tags};

/// What a load or a store touches, what a fill or a copy writes, or what a copy reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Access {
    pub inst: Inst,
    is_source: bool,
}

impl From<Inst> for Access {
    fn from(inst: Inst) -> Self {
        Self { inst, is_source: false }
    }
}

impl Access {
    /// None, unless it is one of those four and neither volatile nor atomic.
    pub fn all_of(func: &Function, inst: Inst) -> SmallVec<[Self; 2]> {
        match (func.op(inst), func.intrinsic(inst).filter(|_| !func.is_volatile(inst))) {
            (Op::Load(access) | Op::Store(access), _) if access.is_simple() => smallvec![inst.into()],
            (Op::Call(_), Some(it)) if it.is_fill() => smallvec![inst.into()],
            (Op::Call(_), Some(it)) if it.is_copy() => smallvec![Self { inst, is_source: true }, inst.into()],
            _ => SmallVec::new(),
        }
    }

    pub fn writes(self, func: &Function) -> bool {
        !self.is_source && !matches!(func.op(self.inst), Op::Load(_))
    }

    pub fn pointer(self, func: &Function) -> Value {
        func.accessed(self.inst).map_or_else(|| func.operand(self.inst, self.is_source.into()), |accessed| accessed.0)
    }

    /// The number of bytes, for a fill or a copy.
    pub fn length(self, func: &Function) -> Option<Value> {
        func.call(self.inst).map(|_| func.operand(self.inst, 2))
    }

    pub fn location<'a>(self, func: &Function, alias: &'a AliasAnalysis) -> Cow<'a, Location> {
        match self.length(func) {
            Some(_) => Cow::Owned(Location::at(func, self.pointer(func), Extent::Onward, Tags::of(func, self.inst))),
            None => alias.location(func, self.inst),
        }
    }
}
