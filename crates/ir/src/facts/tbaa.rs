//! The nodes of type-based alias analysis, in the struct-path format that clang and flang write.

use std::sync::atomic::{AtomicU64, Ordering};

use crate::support::intern::hash_of;
use crate::{Int, Md, MdOperand, Module};

/// How far a chain of parents is followed. Bad input can make one that never ends.
pub const MAX_DEPTH: usize = 64;

/// A `!tbaa` tag: an access of type `access`, at `offset` in an object of type `base`.
#[derive(Clone, Copy, Debug)]
pub struct Tag {
    pub base: Md,
    pub access: Md,
    pub offset: u64,
    /// The memory never changes.
    pub immutable: bool,
}

impl Tag {
    /// `None` for the old scalar format and the new sized format, which we take to say nothing.
    pub fn read(module: &Module, tag: Md) -> Option<Self> {
        let [MdOperand::Node(base), MdOperand::Node(access), ..] = *module.md_operands(tag) else { return None };
        module.md_tag(access)?;
        let immutable = module.md_int(tag, 3).is_some_and(Int::is_one);
        Some(Self { base, access, offset: module.md_int(tag, 2)?.to_u64()?, immutable })
    }
}

/// A scalar type and then its parents, up to the root.
pub fn lineage(module: &Module, ty: Md) -> impl Iterator<Item = Md> {
    std::iter::successors(Some(ty), |&ty| module.md_operands(ty).get(1)?.node()).take(MAX_DEPTH)
}

/// The nearest type that two scalar types descend from. `None` if they belong to different roots.
pub fn common_type(module: &Module, a: Md, b: Md) -> Option<Md> {
    lineage(module, a).find(|&ancestor| lineage(module, b).any(|other| module.same_node(ancestor, other)))
}

/// A tag that is compatible with all that either tag is, if there is one short of no tag at all.
pub(crate) fn generalize(module: &Module, a: Md, b: Md) -> Option<Md> {
    let common = common_type(module, Tag::read(module, a)?.access, Tag::read(module, b)?.access)?;
    let is_root = lineage(module, common).nth(1).is_none();
    let zero = MdOperand::Constant(module.const_int(Int::zero(64)));
    (!is_root).then(|| module.tuple([MdOperand::Node(common), MdOperand::Node(common), zero]))
}

const ANSWER_SLOTS: usize = 1 << 12;

/// What [`are_compatible`] has found, for all threads. A slot holds two numbers and the answer, so it needs no lock.
pub(crate) struct Answers(Box<[AtomicU64; ANSWER_SLOTS]>);

impl Default for Answers {
    fn default() -> Self {
        Self(Box::new([const { AtomicU64::new(0) }; ANSWER_SLOTS]))
    }
}

/// Whether a load with one of these tags may read bytes that a store with the other wrote.
#[inline]
pub fn are_compatible(module: &Module, a: Md, b: Md) -> bool {
    let Some((first, second)) = a.number().zip(b.number()) else { return a == b || paths_agree(module, a, b) };
    // The tags differ, so no key is zero.
    let key = u64::from(first) << 31 | u64::from(second);
    a == b || {
        let slot = &module.compatible_tags.0[hash_of(key) as usize % ANSWER_SLOTS];
        let mut kept = slot.load(Ordering::Relaxed);
        if kept >> 1 != key {
            kept = key << 1 | u64::from(paths_agree(module, a, b));
            slot.store(kept, Ordering::Relaxed);
        }
        kept & 1 == 1
    }
}

fn paths_agree(module: &Module, a: Md, b: Md) -> bool {
    let (Some(a), Some(b)) = (Tag::read(module, a), Tag::read(module, b)) else { return true };
    let Some(common) = common_type(module, a.access, b.access) else { return true };
    let is_common = |tag: Tag| module.same_node(tag.base, tag.access) && module.same_node(tag.access, common);
    is_common(a) || is_common(b) || meets(module, a, b).or_else(|| meets(module, b, a)).unwrap_or(false)
}

/// If the path of `outer` leads through the base type of `inner`, whether both go on to the same member.
fn meets(module: &Module, outer: Tag, inner: Tag) -> Option<bool> {
    let (mut ty, mut offset) = (outer.base, outer.offset);
    for _ in 0..MAX_DEPTH {
        if module.same_node(ty, inner.base) {
            let is_whole = module.same_node(ty, outer.access) || module.same_node(inner.base, inner.access);
            return Some(offset == inner.offset || is_whole);
        }
        // After its name, a type lists members and their offsets. A scalar's one member is its parent.
        let operands = module.md_operands(ty);
        let start = |position| module.md_int(ty, position + 1).and_then(Int::to_u64).unwrap_or(0);
        let member = (1..operands.len()).step_by(2).take_while(|&position| start(position) <= offset).last()?;
        (ty, offset) = (operands[member].node()?, offset - start(member));
    }
    Some(true)
}
