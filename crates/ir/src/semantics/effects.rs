//! What running an instruction can do besides giving a result, and what may be done to it.

use crate::instructions::call_traits::CallTraits;
use crate::{
    AllocaRole, Attr, Block, CallSite, Function, Inst, Intrinsic, Op, ReadWrite, Tail, Type, TypeData, Value, ValueKind,
};

impl Function<'_> {
    /// Whether the instruction may read or write memory. A volatile or ordered access counts as doing both.
    #[inline(always)]
    pub fn memory_access(&self, inst: Inst) -> ReadWrite {
        match self.op(inst) {
            Op::Load(access) if access.is_unordered() => ReadWrite::READ,
            Op::Store(access) if access.is_unordered() => ReadWrite::WRITE,
            Op::Load(_) | Op::Store(_) | Op::Fence(..) | Op::CmpXchg { .. } | Op::AtomicRmw(..) => ReadWrite::all(),
            Op::VaArg | Op::CatchPad | Op::CatchRet => ReadWrite::all(),
            Op::Call(_) | Op::Invoke(_) | Op::CallBr(_) => match self.call_traits(inst) {
                Some(traits) if !self.is_volatile_call(inst, traits) => traits.access(),
                _ => ReadWrite::all(),
            },
            _ => ReadWrite::empty(),
        }
    }

    /// Whether this is a volatile access, copy or fill.
    pub fn is_volatile(&self, inst: Inst) -> bool {
        match self.op(inst).access() {
            Some(access) => access.volatile,
            None => self.call_traits(inst).is_some_and(|traits| self.is_volatile_call(inst, traits)),
        }
    }

    #[inline]
    fn is_volatile_call(&self, inst: Inst, traits: CallTraits) -> bool {
        traits.contains(CallTraits::TRANSFER) && self.is_volatile_transfer(inst)
    }

    #[inline(never)]
    fn is_volatile_transfer(&self, inst: Inst) -> bool {
        self.operand(inst, 3) != Value::FALSE
    }

    /// Whether this is a call that may write state which no load can read, such as that of a stream.
    #[inline]
    pub fn writes_hidden_state(&self, inst: Inst) -> bool {
        self.is_call_that(inst, CallTraits::WRITES_HIDDEN_STATE)
    }

    /// Whether this is a `noreturn` call.
    #[inline]
    pub fn never_returns(&self, inst: Inst) -> bool {
        self.is_call_that(inst, CallTraits::NO_RETURN)
    }

    /// Whether this is a call with a `noalias` result.
    #[inline]
    pub fn allocates(&self, inst: Inst) -> bool {
        self.is_call_that(inst, CallTraits::ALLOCATES)
    }

    /// See [`Call::is_unknown_intrinsic`](crate::Call::is_unknown_intrinsic).
    #[inline]
    pub fn is_unknown_intrinsic(&self, inst: Inst) -> bool {
        self.is_call_that(inst, CallTraits::UNKNOWN_INTRINSIC)
    }

    /// The address that a load, store, `cmpxchg` or `atomicrmw` uses, and the type that it moves.
    #[inline(always)]
    pub fn accessed(&self, inst: Inst) -> Option<(Value, Type)> {
        match self.op(inst) {
            Op::Load(_) => Some((self.operand(inst, 0), self.ty(inst))),
            Op::Store(_) => Some((self.operand(inst, 1), self.ty(self.operand(inst, 0)))),
            Op::CmpXchg { .. } | Op::AtomicRmw(..) => Some((self.operand(inst, 0), self.ty(self.operand(inst, 1)))),
            _ => None,
        }
    }

    /// Whether an exception may leave this instruction.
    pub fn may_unwind(&self, inst: Inst) -> bool {
        match self.op(inst) {
            Op::Resume | Op::CleanupRet | Op::CatchSwitch { .. } => true,
            _ => self.call_traits(inst).is_some_and(|traits| !traits.contains(CallTraits::NO_UNWIND)),
        }
    }

    /// Whether, once this starts, the next instruction or a successor block is sure to be reached.
    #[inline(always)]
    pub fn always_continues(&self, inst: Inst) -> bool {
        match self.op(inst) {
            Op::Return | Op::Resume | Op::Unreachable | Op::CleanupRet | Op::CatchSwitch { .. } | Op::CatchPad => false,
            Op::Call(_) | Op::Invoke(_) | Op::CallBr(_) => self.call_traits(inst).is_some_and(|traits| {
                traits.contains(CallTraits::NO_UNWIND | CallTraits::WILL_RETURN) && !self.is_volatile_call(inst, traits)
            }),
            // A volatile store may be the one that halts the machine.
            op => op.access().is_none_or(|access| !access.volatile || matches!(op, Op::Load(_))),
        }
    }

    /// Whether the program could tell if this did not run, were its result unused.
    #[inline]
    pub fn has_side_effects(&self, inst: Inst) -> bool {
        let op = self.op(inst);
        op.is_terminator() || op.is_exception_pad() || self.memory_access(inst).writes() || !self.always_continues(inst)
    }

    /// Whether the instruction may be deleted once nothing uses it.
    #[inline]
    pub fn is_removable(&self, inst: Inst) -> bool {
        match self.op(inst) {
            Op::Binary(_) | Op::Cast(_) | Op::ICmp(_) | Op::Select | Op::Phi | Op::Gep(_) => true,
            Op::Store(_) | Op::Jump | Op::Branch => false,
            Op::Call(site) => self.is_removable_call(inst, site),
            _ => !self.has_side_effects(inst),
        }
    }

    fn is_removable_call(&self, inst: Inst, site: CallSite) -> bool {
        let site = || self.module.call_site(site);
        match self.intrinsic(inst) {
            Some(Intrinsic::Assume) => self.operand(inst, 0) == Value::TRUE && site().bundles.is_empty(),
            Some(Intrinsic::LaunderInvariantGroup) => true,
            Some(marker) if marker.is_lifetime_marker() => {
                self.operand(inst, site().attributes.parameters.len() - 1).is_undef_or_poison()
            }
            _ => !self.has_side_effects(inst) && site().tail != Some(Tail::Must),
        }
    }

    #[inline]
    pub fn is_dead(&self, inst: Inst) -> bool {
        self.use_count(inst) == 0 && self.is_removable(inst)
    }

    /// Whether the set of threads that run this together must not change.
    pub fn is_convergent(&self, inst: Inst) -> bool {
        self.is_call_that(inst, CallTraits::CONVERGENT)
    }

    /// Whether a second copy of this may be made on another path, with a phi joining the two results.
    pub fn can_duplicate(&self, inst: Inst) -> bool {
        let op = self.op(inst);
        let pinned_call = self.is_call_that(inst, CallTraits::UNIQUE);
        let pinned = matches!(op, Op::Alloca { .. } | Op::IndirectBr | Op::CallBr(_)) || op.is_exception_pad();
        !pinned && !pinned_call && self.module.can_merge_values_of(self.ty(inst))
    }

    /// Whether this operand may become a phi or a select. Some must stay constants, or stay the very `alloca`.
    pub fn operand_can_vary(&self, inst: Inst, position: usize) -> bool {
        let value = self.operand(inst, position);
        if !self.module.can_merge_values_of(self.ty(value)) || self.is_swift_error(value) {
            return false;
        }
        match self.op(inst) {
            Op::Switch => position == 0,
            Op::ShuffleVector => position < 2,
            Op::Alloca { .. } | Op::LandingPad { .. } | Op::CatchPad | Op::CleanupPad => false,
            Op::Gep(source) if position >= 2 => {
                let step = |ty, at| self.module.gep_step(ty, self.operand(inst, at));
                let indexed = (2..position).try_fold(source, step);
                indexed.is_some_and(|ty| !matches!(self.module.structure(ty), TypeData::Struct { .. }))
            }
            _ => self.call(inst).is_none_or(|call| {
                let is_callee = position + 1 == self.operand_count(inst);
                let fixed = [Attr::ImmArg, Attr::InAlloca, Attr::Preallocated];
                match call.intrinsic() {
                    _ if call.is_inline_assembly() => false,
                    _ if position >= call.argument_count() => is_callee && !call.is_any_intrinsic(),
                    Some(Intrinsic::ThreadLocalAddress) => false,
                    Some(intrinsic) if intrinsic.is_lifetime_marker() => false,
                    Some(intrinsic) => !value.is_constant() || intrinsic.takes_any_value_at(position),
                    None => !call.is_any_intrinsic() && !fixed.iter().any(|&attr| call.argument_has(position, attr)),
                }
            }),
        }
    }

    /// Whether this is the slot of a Swift error, which only loads, stores and calls may use.
    pub fn is_swift_error(&self, value: Value) -> bool {
        match value.kind() {
            ValueKind::Inst(inst) => matches!(self.op(inst), Op::Alloca { role: AllocaRole::SwiftError, .. }),
            ValueKind::Argument(position) => self.module.has_attr(self.argument_attributes(position), Attr::SwiftError),
            ValueKind::Constant => false,
        }
    }

    /// Whether the block ends in a call that nothing may be put after: a `musttail` call, or a deoptimization.
    pub fn ends_in_pinned_call(&self, block: Block) -> bool {
        let end = self.terminator(block);
        let last_two = std::iter::successors(self.previous(end), |&inst| self.previous(inst)).take(2);
        self.op(end) == Op::Return
            && last_two.filter_map(|inst| self.call(inst)).any(|call| {
                call.site.tail == Some(Tail::Must) || call.name().starts_with(b"llvm.experimental.deoptimize")
            })
    }

    /// Whether the function calls `setjmp` or the like, so that control can arrive along edges that the CFG lacks.
    pub fn calls_returns_twice(&self) -> bool {
        self.all_insts().any(|inst| self.is_call_that(inst, CallTraits::RETURNS_TWICE))
    }

    /// Whether address zero may be a real object for pointers of this type.
    pub fn null_is_valid(&self, pointer: Type) -> bool {
        self.module.address_space(self.module.scalar_type(pointer)) != Some(0)
            || self.has_attr(Attr::NullPointerIsValid)
    }
}

impl Intrinsic {
    /// False for each argument that LLVM may require to be a constant.
    fn takes_any_value_at(self, position: usize) -> bool {
        match self {
            Self::Abs | Self::Ctlz | Self::Cttz | Self::IsFpClass | Self::Expect => position == 0,
            Self::MemCpy | Self::MemMove | Self::MemSet => position < 3,
            Self::ObjectSize => false,
            _ => self.behaviour() == crate::Behaviour::Speculatable,
        }
    }
}
