//! The answers that passes want of every call, kept for each pair of call site and callee.

use std::sync::atomic::{AtomicU64, Ordering};

use crate::{Attr, Call, CallSite, EntityRef, Function, Inst, Intrinsic, ReadWrite, Tail};

const SLOTS: usize = 1 << 12;
/// A site and a callee each take this many bits of a slot. Those with larger ids are not kept.
const ID_BITS: u32 = 21;
const TRAIT_BITS: u32 = u64::BITS - 2 * ID_BITS;

bitflags::bitflags! {
    /// The low byte is the place of the intrinsic in [`Intrinsic::ALL`], plus one.
    #[derive(Clone, Copy, Debug, Default, PartialEq)]
    pub(crate) struct CallTraits: u32 {
        const READS = 1 << 8;
        const WRITES = 1 << 9;
        const NO_UNWIND = 1 << 10;
        const WILL_RETURN = 1 << 11;
        const CONVERGENT = 1 << 12;
        /// It must not be copied.
        const UNIQUE = 1 << 13;
        /// A copy or fill, which may be volatile.
        const TRANSFER = 1 << 14;
        const WRITES_HIDDEN_STATE = 1 << 15;
        const NO_RETURN = 1 << 16;
        const RETURNS_TWICE = 1 << 17;
        const ALLOCATES = 1 << 18;
        const UNKNOWN_INTRINSIC = 1 << 19;
        /// Tells traits that have been worked out from none.
        const KNOWN = 1 << 20;
    }
}

const _: () = assert!(Intrinsic::ALL.len() < 256 && CallTraits::all().bits() >> TRAIT_BITS == 0);

impl CallTraits {
    fn of(call: &Call) -> Self {
        let (effects, intrinsic) = (call.memory_effects(), call.intrinsic());
        let is_convergent = call.has(Attr::Convergent) || may_hide_convergence(call);
        let is_unique = is_convergent
            || [Attr::NoDuplicate, Attr::ReturnsTwice].into_iter().any(|attr| call.has(attr))
            || call.site.tail == Some(Tail::Must)
            || call.name() == b"llvm.localescape";
        let mut traits = Self::from_bits_retain(intrinsic.map_or(0, |it| it as u32 + 1)) | Self::KNOWN;
        traits.set(Self::READS, effects.overall().reads());
        traits.set(Self::WRITES, effects.overall().writes());
        traits.set(Self::NO_UNWIND, call.has(Attr::NoUnwind));
        traits.set(Self::WILL_RETURN, call.has(Attr::WillReturn));
        traits.set(Self::CONVERGENT, is_convergent);
        traits.set(Self::UNIQUE, is_unique);
        traits.set(Self::TRANSFER, intrinsic.is_some_and(|it| it.is_copy() || it.is_fill()));
        traits.set(Self::WRITES_HIDDEN_STATE, effects.inaccessible.writes());
        traits.set(Self::NO_RETURN, call.has(Attr::NoReturn));
        traits.set(Self::RETURNS_TWICE, call.has(Attr::ReturnsTwice));
        traits.set(Self::ALLOCATES, call.result_has(Attr::NoAlias));
        traits.set(Self::UNKNOWN_INTRINSIC, call.is_unknown_intrinsic());
        traits
    }

    #[inline]
    pub fn intrinsic(self) -> Option<Intrinsic> {
        Intrinsic::ALL.get(usize::from(self.bits() as u8).wrapping_sub(1)).copied()
    }

    #[inline]
    pub fn access(self) -> ReadWrite {
        let only = |flag, access| if self.contains(flag) { access } else { ReadWrite::empty() };
        only(Self::READS, ReadWrite::READ) | only(Self::WRITES, ReadWrite::WRITE)
    }
}

/// LLVM gives an intrinsic its attributes whatever its declaration says. One that LLVM wrote has at least one of these.
fn may_hide_convergence(call: &Call) -> bool {
    const FAMILIES: [&str; 6] =
        ["llvm.amdgcn.", "llvm.dx.", "llvm.experimental.convergence.", "llvm.nvvm.", "llvm.r600.", "llvm.spv."];
    call.is_unknown_intrinsic()
        && FAMILIES.iter().any(|family| call.name().starts_with(family.as_bytes()))
        && !call.callee_has(Attr::NoCallback)
        && !call.callee_has(Attr::Speculatable)
}

/// Shared by all threads. A slot holds its key and its answer in one word, so it needs no lock.
pub(crate) struct TraitCache(Box<[AtomicU64; SLOTS]>);

impl crate::Module {
    /// Must follow the publishing of headers, before any pass runs again.
    pub fn forget_call_traits(&self) {
        self.call_traits.0.iter().for_each(|slot| slot.store(0, Ordering::Relaxed));
    }
}

impl Default for TraitCache {
    fn default() -> Self {
        Self(Box::new([const { AtomicU64::new(0) }; SLOTS]))
    }
}

impl Function<'_> {
    /// Takes note of the headers that have been published since this was last called.
    pub fn see_published_headers(&mut self) {
        if std::mem::replace(&mut self.epoch, self.module.epoch()) != self.epoch {
            self.insts.values().for_each(|data| _ = data.traits.take());
        }
    }

    /// `None` for what is not a call.
    #[inline]
    pub(crate) fn call_traits(&self, inst: Inst) -> Option<CallTraits> {
        let data = &self.insts[inst];
        let (site, kept) = (data.op.call_site()?, data.traits.get());
        debug_assert!(kept.is_empty() || self.epoch != self.module.epoch() || kept == self.traits_at(inst, site));
        Some(if kept.is_empty() { self.traits_at(inst, site) } else { kept })
    }

    #[inline]
    pub(crate) fn is_call_that(&self, inst: Inst, traits: CallTraits) -> bool {
        self.call_traits(inst).is_some_and(|own| own.contains(traits))
    }

    #[inline(never)]
    fn traits_at(&self, inst: Inst, site: CallSite) -> CallTraits {
        // All callees that are not constants are alike. No key is zero.
        let constant = self.operand(inst, self.operand_count(inst) - 1).constant_index();
        let callee = constant.map_or(1, |index| index + 2);
        let (key, fits) = ((site.index() as u64) << ID_BITS | callee as u64, (site.index() | callee) >> ID_BITS == 0);
        let slot = &self.module.call_traits.0[(site.index() * 61 + callee) % SLOTS];
        let kept = slot.load(Ordering::Relaxed);
        let traits = match kept >> TRAIT_BITS == key && fits {
            true => CallTraits::from_bits_retain(kept as u32 % (1 << TRAIT_BITS)),
            false => self.work_out_traits(inst, Some((slot, key)).filter(|_| fits)),
        };
        // Any other callee may yet be replaced.
        if constant.is_some() {
            self.insts[inst].traits.set(traits);
        }
        traits
    }

    #[cold]
    fn work_out_traits(&self, inst: Inst, keep: Option<(&AtomicU64, u64)>) -> CallTraits {
        let traits = CallTraits::of(&self.call(inst).expect("it has a call site"));
        if let Some((slot, key)) = keep {
            slot.store(key << TRAIT_BITS | u64::from(traits.bits()), Ordering::Relaxed);
        }
        traits
    }
}
