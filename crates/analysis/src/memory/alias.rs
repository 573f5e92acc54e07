//! Whether two accesses may touch the same bytes.
//!
//! A store gives its bytes its `!tbaa` tag, and a load must be compatible with the tag of the bytes that it reads. So
//! tags show only that a load does not read from a store. Two stores with different tags may overlap, and so may a
//! load and a later store: [`AliasAnalysis::may_overlap`] never looks at them.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::sync::Arc;

use backedge_ir::{CastOp, EntityRef, Function, Inst, Loop, LoopForest, Md, Op, ReadWrite, Value, tbaa};

use super::escapes::Escapes;
use super::footprint::{Footprint, Reach};
use super::scopes::{self, Declarations};
use super::{Address, Location, Object, ObjectKind, Tags};

/// Which loops may go round between two accesses. A value that is computed in one of them may differ between the two,
/// and a no-alias scope that is declared in one says nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Iterations {
    /// No back edge is taken.
    Same,
    /// This loop and those inside it.
    Of(Loop),
    Any,
}

/// Remembers what it learns of each instruction. Between questions a pass may remove instructions, replace values with
/// equal ones, add accesses to memory that was accessed, and split edges. It must [`forget`](Self::forget) an access
/// that it moves to where its facts no longer hold.
pub struct AliasAnalysis {
    pub(super) loops: Arc<LoopForest>,
    /// Blocks from this one on are newer than `loops`.
    block_count: usize,
    footprints: Vec<OnceCell<Box<Footprint>>>,
    escapes: OnceCell<Escapes>,
    declarations: OnceCell<Declarations>,
}

/// An instruction that is newer than the table has its footprint worked out each time.
enum Held<'a> {
    Kept(&'a Footprint),
    Fresh(Box<Footprint>),
}

impl std::ops::Deref for Held<'_> {
    type Target = Footprint;

    #[inline]
    fn deref(&self) -> &Footprint {
        match self {
            Self::Kept(footprint) => footprint,
            Self::Fresh(footprint) => footprint,
        }
    }
}

impl AliasAnalysis {
    pub fn new(func: &Function) -> Self {
        Self {
            loops: func.loops(),
            block_count: func.block_capacity(),
            footprints: vec![OnceCell::new(); func.inst_capacity()],
            escapes: OnceCell::new(),
            declarations: OnceCell::new(),
        }
    }

    /// Has the instruction looked at afresh, after a change to its operands or facts, or because it is new.
    pub fn forget(&mut self, inst: Inst) {
        if inst.index() >= self.footprints.len() {
            self.footprints.resize(inst.index() + 1, OnceCell::new());
        }
        self.footprints[inst.index()].take();
    }

    #[inline(always)]
    fn footprint(&self, func: &Function, inst: Inst) -> Held<'_> {
        match self.footprints.get(inst.index()).and_then(OnceCell::get) {
            Some(known) => Held::Kept(known),
            None => self.work_out_footprint(func, inst),
        }
    }

    #[inline(never)]
    fn work_out_footprint(&self, func: &Function, inst: Inst) -> Held<'_> {
        let footprint = Footprint::of(func, inst);
        match self.footprints.get(inst.index()) {
            Some(cell) => Held::Kept(cell.get_or_init(|| footprint)),
            None => Held::Fresh(footprint),
        }
    }

    /// Whether an address is known to lie at the start of the access's [`location`](Self::location), or inside it.
    #[inline(always)]
    pub fn lies_in(&self, func: &Function, access: Inst, address: &Address) -> bool {
        let whole = &self.footprint(func, access).parts[0].0;
        let distance = address.distance_from(&whole.address);
        distance.is_some_and(|it| it == 0 || whole.extent.bytes().is_some_and(|bytes| it.cast_unsigned() < bytes))
    }

    /// What a load or store touches, or the destination of a copy or fill. Panics if it has no such operand.
    #[inline]
    pub fn location(&self, func: &Function, access: Inst) -> Cow<'_, Location> {
        match self.footprint(func, access) {
            Held::Kept(footprint) => Cow::Borrowed(&footprint.parts[0].0),
            Held::Fresh(mut footprint) => Cow::Owned(footprint.parts.swap_remove(0).0),
        }
    }

    /// Whether the two may have a byte in common, whichever comes first.
    pub fn may_overlap(&self, func: &Function, a: &Location, b: &Location, iterations: Iterations) -> bool {
        self.addresses_may_meet(func, a, b, iterations) && !self.scopes_exclude(func, &a.tags, &b.tags, iterations)
    }

    /// Whether `inst` may write bytes that a later load of `location` reads, and whether it may read bytes that an
    /// earlier store to `location` wrote. For any other order, pass the location [untyped](Location::untyped).
    pub fn effect_on(&self, func: &Function, inst: Inst, location: &Location, iterations: Iterations) -> ReadWrite {
        let footprint = self.footprint(func, inst);
        let mut effect = ReadWrite::empty();
        if !footprint.elsewhere.is_empty() {
            let granted = location.objects.iter().map(|&object| self.reaches(func, inst, &footprint, object));
            effect = footprint.elsewhere & granted.collect();
        }
        for (part, access) in &footprint.parts {
            if !effect.contains(*access) && self.addresses_may_meet(func, part, location, iterations) {
                effect |= *access;
            }
        }
        // An allocator sets up the memory that it returns, whatever else it is said to touch.
        if location.objects.iter().any(|object| object.value == inst && object.is_local()) {
            return ReadWrite::all();
        }
        if location.is_constant() {
            effect -= ReadWrite::WRITE;
        }
        if effect.is_empty() || self.tags_exclude(func, &footprint.tags, &location.tags, iterations) {
            return ReadWrite::empty();
        }
        effect
    }

    /// Whether `reader`, which runs later, may see something that `writer` wrote.
    pub fn may_clobber(&self, func: &Function, writer: Inst, reader: Inst, iterations: Iterations) -> bool {
        let read = self.footprint(func, reader);
        let is_written = |(part, access): &(Location, ReadWrite)| {
            access.reads() && self.effect_on(func, writer, part, iterations).writes()
        };
        if read.parts.iter().any(is_written) {
            return true;
        }
        if !(read.elsewhere | read.hidden).reads() || read.tags.is_invariant {
            return false;
        }
        let written = self.footprint(func, writer);
        let is_read = |(part, access): &(Location, ReadWrite)| {
            access.writes() && self.effect_on(func, reader, part, iterations).reads()
        };
        let meet = (written.hidden.writes() && read.hidden.reads())
            || (written.elsewhere.writes() && read.elsewhere.reads())
            || written.parts.iter().any(is_read);
        meet && !self.tags_exclude(func, &written.tags, &read.tags, iterations)
    }

    /// Whether the object is local, and no other code or thread can know its address by the time that `at` has run.
    pub fn is_private(&self, func: &Function, object: Object, at: Inst) -> bool {
        object.is_local() && self.escapes(func).granted(object.value, Some(at)).is_empty()
    }

    /// Whether other code may come to know the address of an argument or a local object, anywhere in the function.
    pub fn ever_escapes(&self, func: &Function, object: Value) -> bool {
        !self.escapes(func).granted(object, None).is_empty()
    }

    /// Whether the tags name a scope that is declared anew in these iterations.
    pub fn has_varying_scope(&self, func: &Function, tags: &Tags, iterations: Iterations) -> bool {
        let mut scopes =
            tags.scopes.into_iter().chain(tags.no_alias).flat_map(|list| scopes::members(func.module, list));
        scopes.any(|scope| self.scope_varies(func, scope, iterations))
    }

    fn escapes(&self, func: &Function) -> &Escapes {
        self.escapes.get_or_init(|| Escapes::compute(func))
    }

    /// What `inst` could do to an object that it is not given.
    fn reaches(&self, func: &Function, inst: Inst, footprint: &Footprint, object: Object) -> ReadWrite {
        let is_dynamic = |alloca: Inst| {
            !func.has_inst(alloca) || func.block_of(alloca) != func.entry() || !func.operand(alloca, 0).is_constant()
        };
        match (footprint.reach, object.kind) {
            (Reach::All, _) => ReadWrite::all(),
            (Reach::EscapedOffStack, ObjectKind::Stack) => ReadWrite::empty(),
            (Reach::DynamicStack, ObjectKind::Stack) if object.value.as_inst().is_some_and(is_dynamic) => {
                ReadWrite::all()
            }
            _ if object.is_local() && !footprint.was_since_given(func, inst, object) => {
                self.escapes(func).granted(object.value, Some(inst))
            }
            _ => ReadWrite::all(),
        }
    }

    fn addresses_may_meet(&self, func: &Function, a: &Location, b: &Location, iterations: Iterations) -> bool {
        let varies = |value| self.varies(func, value, iterations);
        if a.address.base == b.address.base {
            return varies(a.address.base) || !a.address.is_apart(a.extent, &b.address, b.extent, varies);
        }
        let fits = |access: &Location, room| access.extent.bytes().is_none_or(|bytes| bytes <= room);
        fits(a, b.room)
            && fits(b, a.room)
            && a.objects.iter().any(|&a| b.objects.iter().any(|&b| self.may_be_same(func, a, b)))
    }

    fn may_be_same(&self, func: &Function, a: Object, b: Object) -> bool {
        let (a, b) = if a.kind <= b.kind { (a, b) } else { (b, a) };
        match b.kind {
            _ if a.value == b.value => true,
            kind if kind <= ObjectKind::Global => false,
            ObjectKind::Argument => !a.is_local(),
            ObjectKind::Foreign if a.is_local() => {
                // One that has been replaced may now be the local object itself.
                let Some(source) = b.value.as_inst().filter(|&inst| func.has_inst(inst)) else { return true };
                // Nothing orders a cast from an integer with the cast that exposes the object.
                let moment = Some(source).filter(|&it| func.op(it) != Op::Cast(CastOp::IntToPtr));
                !self.escapes(func).granted(a.value, moment).is_empty()
            }
            _ => true,
        }
    }

    fn varies(&self, func: &Function, value: Value, iterations: Iterations) -> bool {
        let Some(inst) = value.as_inst() else { return false };
        match iterations {
            Iterations::Same => false,
            _ if !func.has_inst(inst) || func.block_of(inst).index() >= self.block_count => true,
            Iterations::Of(id) => self.loops.contains(id, func.block_of(inst)),
            Iterations::Any => {
                self.loops.has_irreducible_cycle() || self.loops.innermost(func.block_of(inst)).is_some()
            }
        }
    }

    fn scope_varies(&self, func: &Function, scope: Md, iterations: Iterations) -> bool {
        let declarations = || self.declarations.get_or_init(|| Declarations::compute(func)).of(scope);
        iterations != Iterations::Same && declarations().iter().any(|&inst| self.varies(func, inst.into(), iterations))
    }

    fn scopes_exclude(&self, func: &Function, a: &Tags, b: &Tags, iterations: Iterations) -> bool {
        let holds = |scope| !self.scope_varies(func, scope, iterations);
        let mut pairs = [a.no_alias.zip(b.scopes), b.no_alias.zip(a.scopes)].into_iter().flatten();
        pairs.any(|(no_alias, scopes)| scopes::excludes(func.module, no_alias, scopes, holds))
    }

    fn tags_exclude(&self, func: &Function, a: &Tags, b: &Tags, iterations: Iterations) -> bool {
        let are_compatible = |(a, b)| tbaa::are_compatible(func.module, a, b);
        !a.tbaa.zip(b.tbaa).is_none_or(are_compatible) || self.scopes_exclude(func, a, b, iterations)
    }
}
