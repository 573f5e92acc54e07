//! Moving, merging and reusing instructions. Each operation here weakens facts as [`table`] says, and the editor offers
//! no other way to do these things.

pub(crate) mod attachments;
pub(crate) mod attributes;
pub(crate) mod memory_effects;
pub(crate) mod motion;
mod ranges;
mod table;
pub mod tbaa;

use smallvec::SmallVec;
use table::{CallContext, Class};

use crate::{Attachment, Attr, AttrSet, AttrValue, Attribute, CallSite, CallSiteData, Function, Inst, MdKind, Op};

/// What becomes of the instruction that will stand for two.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Survivor {
    /// It stays, and runs exactly when it did.
    StaysPut,
    /// It will run in place of the other too.
    Moves,
}

impl Function<'_> {
    /// Drops an access's alias scopes. For one that moves past a new declaration of them.
    pub fn leave_scopes(&mut self, inst: Inst) {
        self.retain_metadata(inst, |(kind, _)| kind != MdKind::AliasScope.into() && kind != MdKind::NoAlias.into());
    }

    /// Drops the promises that pointers can be read. For an instruction that moves past code that may free memory.
    pub fn outlive_pointee(&mut self, inst: Inst) {
        let kinds = [MdKind::Dereferenceable, MdKind::DereferenceableOrNull];
        kinds.into_iter().for_each(|kind| self.set_attachment(inst, kind, None));
        if self.op(inst).call_site().is_some() {
            self.drop_classes(inst, &[Class::Undefined], false);
        }
    }

    /// Whether the two do the same thing to equal operands, facts and alignment aside.
    pub fn same_operation(&self, a: Inst, b: Inst) -> bool {
        let without_align = |mut op: Op| {
            if let Some(access) = op.access_mut() {
                access.align = crate::Align::ONE;
            }
            op
        };
        let same_op = match (self.op(a), self.op(b)) {
            (Op::Call(x), Op::Call(y)) | (Op::Invoke(x), Op::Invoke(y)) => {
                let may_merge = |inst| self.call(inst).is_some_and(|call| !call.has(Attr::NoMerge));
                may_merge(a)
                    && may_merge(b)
                    && merge_sites(CallContext::of(self, a), x, y, Survivor::StaysPut).is_some()
            }
            (x, y) => without_align(x) == without_align(y),
        };
        same_op && self.ty(a) == self.ty(b) && self.operand_count(a) == self.operand_count(b) && self.same_meaning(a, b)
    }

    /// Whether the two agree in the metadata that is part of their meaning. Only then may one stand for the other.
    #[inline]
    pub fn same_meaning(&self, a: Inst, b: Inst) -> bool {
        self.notes[a].attachments == self.notes[b].attachments
            || (self.has_meaning_of(a, b) && self.has_meaning_of(b, a))
    }

    fn has_meaning_of(&self, inst: Inst, model: Inst) -> bool {
        self.meaning(model)
            .all(|(kind, node)| self.attached(inst, kind).is_some_and(|own| self.module.same_node(own, node)))
    }

    fn meaning(&self, inst: Inst) -> impl Iterator<Item = Attachment> {
        self.attachments(inst).iter().copied().filter(|&(kind, _)| table::metadata_class(self, kind) == Class::Meaning)
    }

    /// Gives a new instruction, which does the work of `model`, the metadata that is part of that one's meaning.
    pub fn inherit_meaning(&mut self, new: Inst, model: Inst) {
        for (kind, node) in self.meaning(model).collect::<SmallVec<[_; 2]>>() {
            self.notes[new].attachments = self.module.with_attachment(self.notes[new].attachments, kind, Some(node));
        }
    }

    /// Replaces `replaced` with `survivor`, which computes the same value, leaving the facts that hold for both.
    pub fn merge_into(&mut self, survivor: Inst, replaced: Inst, fate: Survivor) {
        self.merge_facts(survivor, replaced, fate);
        self.replace(replaced, survivor);
    }

    /// Weakens the facts of `survivor` so that it can stand for `other` too. If they are not the
    /// [same operation](Self::same_operation), as with `a < b` and `b > a`, each flag must mean the same on both.
    pub fn merge_facts(&mut self, survivor: Inst, other: Inst, fate: Survivor) {
        let module = self.module;
        let (other_op, other_flags) = (self.op(other), self.flags(other));
        self.insts[survivor].flags &= other_flags;
        if let Some(other_site) = other_op.call_site() {
            let context = CallContext::of(self, survivor);
            if let Some(site) = self.insts[survivor].call_site_mut() {
                *site = merge_sites(context, *site, other_site, fate).expect("the calls are the same operation");
            }
        }
        if fate == Survivor::Moves {
            if let (Some(own), Some(theirs)) = (self.op(survivor).access(), other_op.access())
                && theirs.align < own.align
            {
                self.set_align(survivor, theirs.align);
            }
            self.notes[survivor].location = module.merge_locations(self.location(survivor), self.location(other));
        }
        let merge = |&(kind, own): &Attachment| match (table::metadata_class(self, kind), fate) {
            (Class::Meaning, _) | (Class::Undefined | Class::Note, Survivor::StaysPut) => Some((kind, own)),
            (Class::Note, _) if kind != MdKind::Prof.into() => Some((kind, own)),
            _ => Some((kind, table::weaker_metadata(module, kind, own, self.attached(other, kind)?)?)),
        };
        let merged: SmallVec<[Attachment; 4]> = self.attachments(survivor).iter().filter_map(merge).collect();
        self.notes[survivor].attachments = module.intern_attachments(&merged);
        self.version += 1;
    }

    /// Prepares `source`, which stays put, to give its bits to the users of `other`: as they are, through a cast, or in
    /// part. Where it is a load of the same type or the very same computation, their facts merge. Otherwise it loses all
    /// that could make it poison.
    pub fn reuse_for(&mut self, source: Inst, other: Inst) {
        let loads = matches!((self.op(source), self.op(other)), (Op::Load(_), Op::Load(_)));
        let is_twin = || self.same_operation(source, other) && self.operands(source).eq(self.operands(other));
        if (loads && self.ty(source) == self.ty(other)) || is_twin() {
            self.merge_facts(source, other, Survivor::StaysPut);
        } else {
            self.drop_poison_facts(source);
        }
    }

    /// Drops all that could make the result poison when the operands are not.
    pub fn drop_poison_facts(&mut self, inst: Inst) {
        self.insts[inst].flags -= table::POISON_FLAGS;
        self.drop_classes(inst, &[Class::Poison, Class::Unknown], false);
    }

    /// Whether a flag, an attribute of the call or an attachment could make the result poison.
    pub fn has_poison_facts(&self, inst: Inst) -> bool {
        let module = self.module;
        let is_poison =
            |&set: &AttrSet| module.attributes(set).iter().any(|&it| table::attribute_class(it) == Class::Poison);
        self.flags(inst).intersects(table::POISON_FLAGS)
            || self.attachments(inst).iter().any(|&(kind, _)| table::metadata_class(self, kind) == Class::Poison)
            || self.call(inst).is_some_and(|call| {
                call.result_attributes().iter().chain(&call.site.attributes.parameters).any(is_poison)
            })
    }

    /// Gives a new access to part of what `whole` touched those facts of it that hold for any part.
    pub fn inherit_access_facts(&mut self, part: Inst, whole: Inst) {
        use MdKind::{AccessGroup, AliasScope, NoAlias, NoSanitize, NonTemporal, ParallelLoopAccess, PcSections};
        for kind in [AliasScope, NoAlias, AccessGroup, ParallelLoopAccess, NonTemporal, NoSanitize, PcSections] {
            self.set_attachment(part, kind, self.attached(whole, kind));
        }
    }

    fn drop_classes(&mut self, inst: Inst, classes: &[Class], function_attributes_too: bool) {
        let module = self.module;
        let is_kept = |&(kind, _): &Attachment| !classes.contains(&table::metadata_class(self, kind));
        let kept: SmallVec<[Attachment; 4]> = self.attachments(inst).iter().copied().filter(is_kept).collect();
        self.notes[inst].attachments = module.intern_attachments(&kept);
        let context = self.op(inst).call_site().map(|_| CallContext::of(self, inst));
        if let (Some(context), Some(site)) = (context, self.insts[inst].call_site_mut()) {
            let weaken = |context: CallContext, set: &mut AttrSet| {
                let kept = module.attributes(*set).iter().filter(|&&it| !classes.contains(&context.class(*set, it)));
                *set = module.intern_attributes(&kept.copied().collect::<SmallVec<[_; 8]>>());
            };
            let mut data = module.call_site(*site).clone();
            data.attributes.parameters.iter_mut().for_each(|set| weaken(context, set));
            weaken(context.outside_arguments(), &mut data.attributes.result);
            if function_attributes_too {
                weaken(context.outside_arguments(), &mut data.attributes.function);
            }
            *site = module.intern_call_site(&data);
        }
        self.version += 1;
    }

    fn retain_metadata(&mut self, inst: Inst, keep: impl Fn(Attachment) -> bool) {
        let kept: SmallVec<[Attachment; 4]> = self.attachments(inst).iter().copied().filter(|&it| keep(it)).collect();
        self.notes[inst].attachments = self.module.intern_attachments(&kept);
    }

    /// A call keeps its scope, without which it could not be inlined.
    fn drop_line(&mut self, inst: Inst) {
        let location = self.location(inst).filter(|_| self.op(inst).call_site().is_some());
        self.notes[inst].location = location.map(|location| self.module.without_line(location));
    }
}

fn merge_sites(context: CallContext, own: CallSite, other: CallSite, fate: Survivor) -> Option<CallSite> {
    if own == other {
        return Some(own);
    }
    let module = context.module;
    let (a, b) = (module.call_site(own), module.call_site(other));
    let shape = |site: &CallSiteData| (site.function_type, site.calling_convention, site.attributes.parameters.len());
    let may_be_tail = |site: &CallSiteData| site.tail.is_none_or(|tail| tail == crate::Tail::May);
    if shape(a) != shape(b) || a.bundles != b.bundles || (a.tail != b.tail && !(may_be_tail(a) && may_be_tail(b))) {
        return None;
    }
    let mut merged = a.clone();
    if a.tail != b.tail {
        merged.tail = None;
    }
    let (mine, theirs) = (&mut merged.attributes, &b.attributes);
    mine.function = merge_sets(context.outside_arguments(), mine.function, theirs.function, fate)?;
    mine.result = merge_sets(context.outside_arguments(), mine.result, theirs.result, fate)?;
    for (own, &other) in mine.parameters.iter_mut().zip(&theirs.parameters) {
        *own = merge_sets(context, *own, other, fate)?;
    }
    Some(module.intern_call_site(&merged))
}

fn merge_sets(context: CallContext, own: AttrSet, other: AttrSet, fate: Survivor) -> Option<AttrSet> {
    let module = context.module;
    let meaning_within = |a: AttrSet, b: AttrSet| {
        let mut meaning = module.attributes(a).iter().filter(|&&it| context.class(a, it) == Class::Meaning);
        meaning.all(|attribute| module.attributes(b).contains(attribute))
    };
    if !meaning_within(own, other) || !meaning_within(other, own) {
        return None;
    }
    let merge = |&attribute: &Attribute| match (context.class(own, attribute), attribute) {
        (Class::Meaning, _) => Some(attribute),
        (Class::Undefined | Class::Note, _) if fate == Survivor::StaysPut => Some(attribute),
        (_, Attribute::Known(attr, value)) => {
            let weaker: AttrValue = table::weaker_attribute(module, attr, value, module.attr_value(other, attr)?)?;
            Some(Attribute::Known(attr, weaker))
        }
        _ => None,
    };
    Some(module.intern_attributes(&module.attributes(own).iter().filter_map(merge).collect::<SmallVec<[_; 8]>>()))
}
