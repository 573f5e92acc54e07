//! Scalar promotion: keeping a memory location in a value while a loop runs.
//!
//! If nothing else in the loop writes the location, its loads give way to one before the loop. Its stores give way to
//! one in each exit if, besides, nothing else reads it, no exception can show it, and that store is no new write to
//! memory that another thread could see. Where it writes back what the location held before, a poison byte must not
//! spread to the others: the location is then loaded as `<N x i8>` and frozen.

use backedge_analysis::memory::{Iterations, Location, Object, ObjectKind, Tags};
use backedge_analysis::safety::{can_read, is_dereferenceable};
use backedge_analysis::values::is_well_defined;
use backedge_ir::{
    Access, Align, AtomicOrdering, Attr, Block, Function, Inst, MdKind, Op, SyncScope, Type, Value, ValueKind,
};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::{Current, Motions};
use crate::utils::convert::{Converter, byte_vector, has_plain_bits, holds_pointers};
use crate::utils::ssa::SsaBuilder;

/// How many instructions before a loop are searched for the last write to a location.
const STORE_SEARCH_BUDGET: usize = 32;

/// The loads and stores of one invariant address, in order.
struct Candidate {
    members: SmallVec<[Inst; 4]>,
    pointer: Value,
    ty: Type,
    /// With only the tags that all members have.
    location: Location,
}

struct Plan {
    access: Access,
    needs_load: bool,
    sinks_stores: bool,
    /// Every way to an exit passes one of the stores.
    always_stores: bool,
    /// The first value may be written back, and only some of its bytes may be poison.
    freezes_bytes: bool,
}

impl Motions<'_, '_, '_> {
    pub(super) fn promote(&mut self, current: &Current) {
        if !current.summary.writes || self.is_coroutine {
            return;
        }
        for candidate in self.find_candidates(current) {
            let first = candidate.members[0];
            match self.plan_promotion(current, &candidate) {
                Ok(plan) => {
                    let what = if plan.sinks_stores { "loads and stores" } else { "loads" };
                    self.cx.passed(self.func, first, "Promoted", || {
                        format!("moving the {what} of a location out of the loop")
                    });
                    self.cx.count("locations promoted", 1);
                    self.rewrite(current, &candidate, &plan);
                }
                Err(reason) => {
                    self.cx.missed(self.func, first, "NotPromoted", || {
                        format!("no scalar promotion of this location: {reason}")
                    });
                }
            }
        }
        for &(inst, _) in current.summary.accesses.iter().flatten() {
            self.guaranteed.remove(inst);
        }
    }

    fn find_candidates(&self, current: &Current) -> Vec<Candidate> {
        let func = &*self.func;
        let mut candidates: Vec<Candidate> = Vec::new();
        for (inst, _) in self.accesses(current).into_iter().flatten() {
            let (Op::Load(access) | Op::Store(access), Some((pointer, ty))) = (func.op(inst), func.accessed(inst))
            else {
                continue;
            };
            if !access.is_unordered() || !self.is_invariant(current, pointer) || !func.module.can_merge_values_of(ty) {
                continue;
            }
            let location = self.aliases.location(func, inst);
            let is_same = |candidate: &&mut Candidate| {
                candidate.ty == ty && candidate.location.address().distance_from(location.address()) == Some(0)
            };
            match candidates.iter_mut().find(is_same) {
                Some(candidate) => {
                    candidate.members.push(inst);
                    candidate.location.tags = candidate.location.tags.shared_with(location.tags);
                }
                None => candidates.push(Candidate {
                    members: [inst].into_iter().collect(),
                    pointer,
                    ty,
                    location: location.into_owned(),
                }),
            }
        }
        // An address that only a side path uses may be poison, so the one of an access that is guaranteed to execute is
        // taken.
        for candidate in &mut candidates {
            let guaranteed = candidate.members.iter().copied().find(|&it| self.guaranteed.contains(it));
            let anchor = guaranteed.or_else(|| self.stores(candidate).find(|&it| self.dominates_exits(current, it)));
            if let Some((pointer, _)) = anchor.and_then(|anchor| func.accessed(anchor)) {
                candidate.pointer = pointer;
                candidate.location = Location::at(func, pointer, candidate.location.extent, candidate.location.tags);
            }
        }
        candidates
            .retain(|candidate| self.stores(candidate).next().is_some() && !func.is_swift_error(candidate.pointer));
        candidates
    }

    fn stores<'s>(&'s self, candidate: &'s Candidate) -> impl Iterator<Item = Inst> + 's {
        candidate.members.iter().copied().filter(|&inst| matches!(self.func.op(inst), Op::Store(_)))
    }

    fn access_of(&self, member: Inst) -> Access {
        self.func.op(member).access().expect("a load or a store")
    }

    fn dominates_exits(&self, current: &Current, inst: Inst) -> bool {
        let block = self.func.block_of(inst);
        current.exits.as_ref().is_some_and(|exits| exits.iter().all(|&exit| self.dominators.dominates(block, exit)))
    }

    fn plan_promotion(&self, current: &Current, candidate: &Candidate) -> Result<Plan, &'static str> {
        let func = &*self.func;
        let model = self.access_of(candidate.members[0]);
        if candidate.members.iter().any(|&inst| self.access_of(inst).ordering != model.ordering) {
            return Err("only some of its accesses are atomic");
        }
        if candidate.members.iter().any(|&inst| !func.same_meaning(inst, candidate.members[0])) {
            return Err("its accesses differ in metadata that must stay");
        }
        let obstacle = self.check_other_accesses(current, candidate)?;
        let precedes_exits = |&inst: &Inst| self.guaranteed.contains(inst) || self.dominates_exits(current, inst);
        let guaranteed_store = self.stores(candidate).find(precedes_exits);
        let obstacle = obstacle
            .or_else(|| self.obstacle_to_late_store(current, candidate))
            .or_else(|| guaranteed_store.is_none().then(|| self.obstacle_to_new_store(current, candidate))?);
        let has_loads = self.stores(candidate).count() < candidate.members.len();
        if let Some(reason) = obstacle.filter(|_| !has_loads) {
            return Err(reason);
        }

        let needs_load = has_loads || guaranteed_store.is_none();
        let align_of = |inst| self.access_of(inst).align;
        let guaranteed_align =
            candidate.members.iter().copied().filter(|&inst| self.guaranteed.contains(inst)).map(align_of).max();
        let readable_align = || {
            let (size, at) = (candidate.location.extent.bytes()?, func.terminator(current.preheader));
            let least = candidate.members.iter().copied().map(align_of).min()?;
            (self.may_speculate && can_read(func, candidate.pointer, size, least, at)).then_some(least)
        };
        let align: Option<Align> =
            if needs_load { guaranteed_align.or_else(readable_align) } else { guaranteed_store.map(align_of) };
        let align = align.ok_or("it may not be readable before the loop")?;
        if model.ordering != AtomicOrdering::NotAtomic
            && candidate.location.extent.bytes().is_none_or(|size| size > align.bytes())
        {
            return Err("it is atomic and may not be aligned");
        }
        let access = Access { align, scope: SyncScope::SYSTEM, ..model };
        let (sinks_stores, always_stores) = (obstacle.is_none(), guaranteed_store.is_some());
        let freezes_bytes = sinks_stores && !always_stores && self.may_be_partly_poison(current, candidate);
        Ok(Plan { access, needs_load, sinks_stores, always_stores, freezes_bytes })
    }

    /// Whether a load before the loop could give poison for bytes that are not.
    fn may_be_partly_poison(&self, current: &Current, candidate: &Candidate) -> bool {
        let (func, first) = (&*self.func, candidate.members[0]);
        let is_defined_load = |inst: Inst| matches!(func.op(inst), Op::Load(_)) && is_well_defined(func, inst.into());
        let has_byte_lanes = func.module.scalar_type(candidate.ty) == Type::I8;
        !(has_byte_lanes
            || (self.guaranteed.contains(first) && is_defined_load(first))
            || self.was_stored_whole(current, candidate))
    }

    /// Whether the last write to the location before the loop is a store of the location's own type, or it has never
    /// been written.
    fn was_stored_whole(&self, current: &Current, candidate: &Candidate) -> bool {
        let func = &*self.func;
        let blocks = std::iter::successors(Some(current.preheader), |&block| Some(func.single_in_edge(block)?.from));
        let untagged = Location::at(func, candidate.pointer, candidate.location.extent, Tags::default());
        let is_creation = |inst| candidate.pointer == inst && matches!(func.op(inst), Op::Alloca { .. });
        let writes = |inst| self.aliases.effect_on(func, inst, &untagged, Iterations::Any).writes();
        let mut earlier = blocks.flat_map(|block| func.insts_backwards(block)).take(STORE_SEARCH_BUDGET);
        earlier.find(|&inst| is_creation(inst) || (func.memory_access(inst).writes() && writes(inst))).is_some_and(
            |last| {
                is_creation(last)
                    || (matches!(func.op(last), Op::Store(_))
                        && func.accessed(last) == Some((candidate.pointer, candidate.ty)))
            },
        )
    }

    /// Whether the location's bytes can be loaded one by one, and put together again as its type.
    fn can_freeze_bytes(&self, candidate: &Candidate) -> bool {
        let module = self.func.module;
        has_plain_bits(module, candidate.ty)
            && !holds_pointers(module, candidate.ty)
            && self.access_of(candidate.members[0]).is_simple()
    }

    /// An error if the loads must stay. Otherwise, why the stores must, if they must.
    fn check_other_accesses(
        &self,
        current: &Current,
        candidate: &Candidate,
    ) -> Result<Option<&'static str>, &'static str> {
        let effect = |inst, location| self.aliases.effect_on(self.func, inst, location, current.iterations());
        let untyped = candidate.location.untyped();
        let (mut is_read, mut may_be_retyped, mut is_exposed) = (false, false, false);
        // Stores that have left the loop already are apart from this location or follow it, and so they do in the
        // exits.
        for (inst, writes) in self.accesses(current).into_iter().flatten() {
            if candidate.members.contains(&inst) {
                is_exposed &= self.loops.innermost(self.func.block_of(inst)) != Some(current.id)
                    || self.loops.holds_irreducible_cycle(current.id)
                    || !self.dominates_exits(current, inst);
                continue;
            }
            let typed = effect(inst, &candidate.location);
            if typed.writes() {
                return Err("other code in the loop may write it");
            }
            is_read |= typed.reads();
            // A store of another type may be the last to these bytes, unless an access of ours is guaranteed to follow
            // it.
            let retypes = writes && candidate.location.tags.tbaa.is_some() && effect(inst, &untyped).writes();
            may_be_retyped |= retypes;
            is_exposed |= retypes;
        }
        Ok(match () {
            () if is_read => Some("other code in the loop may read it"),
            () if is_exposed || (may_be_retyped && self.loops.holds_irreducible_cycle(current.id)) => {
                Some("a later store of another type may reuse its bytes")
            }
            () => None,
        })
    }

    fn obstacle_to_late_store(&self, current: &Current, candidate: &Candidate) -> Option<&'static str> {
        let dies_on_unwind = |&object: &Object| {
            object.kind == ObjectKind::Stack
                || (object.kind == ObjectKind::Allocation && self.is_private(current, object))
                || self.argument_has(object, Attr::ByVal)
                || self.argument_has(object, Attr::DeadOnUnwind)
        };
        if current.exits.as_ref().is_none_or(Vec::is_empty) {
            Some("the loop has no exits that can take a store")
        } else if current.summary.may_unwind && !candidate.location.objects().iter().all(dies_on_unwind) {
            Some("an exception may leave the loop and show it")
        } else {
            None
        }
    }

    /// Why the location's first value must not be written back on a way through the loop that stores nothing.
    fn obstacle_to_new_store(&self, current: &Current, candidate: &Candidate) -> Option<&'static str> {
        let (func, objects, size) = (&*self.func, candidate.location.objects(), candidate.location.extent.bytes());
        let is_ours_to_write = |&object: &Object| {
            let is_in_writable_part = || size.is_some_and(|size| is_dereferenceable(func, candidate.pointer, size));
            (object.kind <= ObjectKind::Allocation
                || self.argument_has(object, Attr::ByVal)
                || (self.argument_has(object, Attr::Writable) && is_in_writable_part()))
                && self.is_private(current, object)
        };
        let may_have_ended = |object: &Object| match object.kind {
            ObjectKind::Stack => self.marked_slots.get_or_init(|| marked_slots(func)).contains(&object.value),
            kind => kind == ObjectKind::Allocation,
        };
        let untagged = Location::at(func, candidate.pointer, candidate.location.extent, Tags::default());
        let is_other_writer = |(inst, writes)| {
            writes
                && !candidate.members.contains(&inst)
                && self.aliases.effect_on(func, inst, &untagged, current.iterations()).writes()
        };
        if objects.is_empty() || !objects.iter().all(is_ours_to_write) {
            Some("the loop may not write it, and another thread may see it")
        } else if func.module.size_in_bits(candidate.ty) != size.map(|bytes| 8 * bytes) {
            Some("the loop may not write it, and a store would change the rest of its last byte")
        } else if !self.can_freeze_bytes(candidate) && self.may_be_partly_poison(current, candidate) {
            Some("the loop may not write it, and a store could spread poison from one of its bytes to the others")
        } else if candidate.members.iter().any(|&inst| self.guaranteed.contains(inst)) {
            None
        } else if objects.iter().any(may_have_ended) {
            Some("the loop may not touch it, and its lifetime may have ended")
        } else if self.accesses(current).into_iter().flatten().any(is_other_writer) {
            // The tags of an access that does not run say nothing.
            Some("the loop may not touch it, and other code in the loop may then write it")
        } else {
            None
        }
    }

    fn is_private(&self, current: &Current, object: Object) -> bool {
        self.aliases.is_private(self.func, object, self.func.terminator(self.loops.header(current.id)))
    }

    fn argument_has(&self, object: Object, attr: Attr) -> bool {
        match object.value.kind() {
            ValueKind::Argument(position) => self.func.module.has_attr(self.func.argument_attributes(position), attr),
            _ => false,
        }
    }

    fn rewrite(&mut self, current: &Current, candidate: &Candidate, plan: &Plan) {
        let first = candidate.members[0];
        let is_load = |inst| matches!(self.func.op(inst), Op::Load(_));
        let model = if is_load(first) { first.into() } else { self.func.operand(first, 0) };
        let starts_with_load = is_load(first) && self.guaranteed.contains(first);
        let mut variable = SsaBuilder::new(self.func, model);
        let mut initial = self.func.module.poison(candidate.ty);
        if plan.needs_load {
            let bytes = candidate.location.extent.bytes().filter(|_| plan.freezes_bytes);
            let ty = bytes.map_or(candidate.ty, |size| byte_vector(self.func.module, size));
            let load = self.func.at_end(current.preheader).load(ty, candidate.pointer, plan.access);
            self.func.name_after(load, candidate.pointer, ".promoted");
            self.func.set_location(load, None);
            self.tag(current, load, candidate, starts_with_load);
            initial = load.into();
            if plan.freezes_bytes {
                let mut converter = Converter { at: self.func.terminator(current.preheader), func: self.func };
                let frozen = converter.freeze(initial);
                initial = converter.reinterpret(frozen, candidate.ty);
            }
        }
        variable.define(current.preheader, initial);
        let stores: SmallVec<[Inst; 4]> = self.stores(candidate).collect();
        for &store in &stores {
            variable.define(self.func.block_of(store), self.func.operand(store, 0));
        }
        let mut latest: Option<(Block, Value)> = None;
        for &member in &candidate.members {
            let block = self.func.block_of(member);
            if stores.contains(&member) {
                latest = Some((block, self.func.operand(member, 0)));
            } else {
                let stored = latest.filter(|&(home, _)| home == block).map(|(_, value)| value);
                let value = stored.unwrap_or_else(|| variable.value_at_start(self.func, block));
                self.func.replace(member, value);
            }
        }
        if plan.sinks_stores {
            let locations = stores.iter().map(|&store| self.func.location(store));
            let location = locations.reduce(|a, b| self.func.module.merge_locations(a, b)).flatten();
            for &exit in current.exits.iter().flatten() {
                let value = variable.value_at_start(self.func, exit);
                let value = self.at_exit(value, exit);
                let at = self.func.first_insertion_point(exit).expect("the exits can hold code");
                let store = self.func.before(at).store(value, candidate.pointer, plan.access);
                self.func.set_location(store, location);
                self.tag(current, store, candidate, plan.always_stores);
            }
            stores.iter().for_each(|&store| self.func.remove(store));
        }
        self.func.remove_if_dead(initial);
    }

    /// Gives a new access the location's tags, if the loop was guaranteed to make the same access.
    fn tag(&mut self, current: &Current, access: Inst, candidate: &Candidate, was_guaranteed: bool) {
        let Tags { tbaa, scopes, no_alias, .. } =
            if was_guaranteed { candidate.location.tags } else { Tags::default() };
        for (kind, node) in [(MdKind::Tbaa, tbaa), (MdKind::AliasScope, scopes), (MdKind::NoAlias, no_alias)] {
            self.func.attach(access, kind, node);
        }
        self.func.inherit_meaning(access, candidate.members[0]);
        self.drop_inner_scopes(current, access);
        self.aliases.forget(access);
    }
}

/// The stack slots whose lifetimes are marked.
fn marked_slots(func: &Function) -> FxHashSet<Value> {
    let markers = func.all_insts().filter(|&inst| func.intrinsic(inst).is_some_and(|it| it.is_lifetime_marker()));
    let operands = markers.flat_map(|marker| func.operands(marker));
    operands.flat_map(|operand| Object::all_under(func, operand)).map(|object| object.value).collect()
}
