//! What one access says of the bytes that a load reads, and how to make the load's value from that.

use backedge_analysis::memory::{Address, AliasAnalysis, Location};
use backedge_analysis::values::{is_well_defined, read_constant};
use backedge_ir::{
    AllocKind, AtomicOrdering, Attr, AttrValue, Function, Inst, Intrinsic, Module, Op, Type, TypeData, Value,
};

use crate::utils::convert::{self, Converter, holds_pointers, read_constant_memory};

/// Larger values are not taken apart or built from bytes.
const SIZE_BUDGET: u64 = 128;

/// What memory holds. Offsets are those of the load's first byte.
#[derive(Clone, Copy)]
pub enum Source {
    /// A value of the load's type.
    Value(Value),
    Stored(Value, u64),
    Load(Inst, u64),
    /// This value in every byte.
    Filled(Value),
    /// One of two values of the load's type, by a condition. Each comes with the load that read it, if one did.
    Choice(Value, [(Value, Option<Inst>); 2]),
}

/// What `load` would read from `location` just after `inst`.
#[inline(always)]
pub fn provided_by(
    func: &Function,
    aliases: &AliasAnalysis,
    inst: Inst,
    load: Inst,
    location: &Location,
) -> Option<Source> {
    let is_elsewhere =
        matches!(func.op(inst), Op::Load(_) | Op::Store(_)) && !aliases.lies_in(func, inst, location.address());
    if is_elsewhere { None } else { contents_after(func, aliases, inst, load, location) }
}

fn contents_after(
    func: &Function,
    aliases: &AliasAnalysis,
    inst: Inst,
    load: Inst,
    location: &Location,
) -> Option<Source> {
    let (module, ty) = (func.module, func.ty(load));
    let is_atomic = |inst| func.op(inst).access().is_some_and(|access| access.ordering != AtomicOrdering::NotAtomic);
    let offset_within = || {
        let whole = aliases.location(func, inst);
        let offset = u64::try_from(location.address().distance_from(whole.address())?).ok()?;
        let fits = || Some(offset.checked_add(location.extent.bytes()?)? <= whole.extent.bytes()?);
        let is_same = || offset == 0 && func.accessed(inst).is_some_and(|(_, other)| other == ty);
        ((fits() == Some(true) || is_same()) && (is_atomic(inst) || !is_atomic(load))).then_some(offset)
    };
    match func.op(inst) {
        Op::Load(_) | Op::Store(_) if !func.same_meaning(inst, load) => None,
        Op::Load(access) if access.ordering <= AtomicOrdering::Unordered => {
            let offset = offset_within()?;
            // One poison byte spoils all of a lane, which then says nothing of its other bytes.
            let lane = |ty| module.store_size(module.scalar_type(ty));
            let is_faithful = || {
                func.ty(inst) == ty
                    || lane(func.ty(inst))
                        .zip(lane(ty))
                        .is_some_and(|(old, new)| new.is_multiple_of(old) && offset.is_multiple_of(old))
                    || is_well_defined(func, inst.into())
            };
            // A pointer that was read as a number has left its provenance behind.
            let keeps_provenance = !holds_pointers(module, ty) || holds_pointers(module, func.ty(inst));
            (keeps_provenance && can_extract(func, inst.into(), offset, ty) && is_faithful())
                .then_some(Source::Load(inst, offset))
        }
        Op::Store(access) if access.ordering <= AtomicOrdering::Unordered => {
            let (offset, value) = (offset_within()?, func.operand(inst, 0));
            let whole = Some(value).filter(|_| func.ty(value) == ty);
            match whole.or_else(|| read_constant(module, value, offset, ty)) {
                Some(value) => Some(Source::Value(value)),
                None => can_extract(func, value, offset, ty).then_some(Source::Stored(value, offset)),
            }
        }
        Op::Call(_) | Op::Invoke(_) if location.address().base == inst || func.intrinsic(inst).is_some() => {
            let call = func.call(inst)?;
            let is_object = |value| location.address().base == value && !location.is_constant();
            match call.intrinsic() {
                Some(Intrinsic::LifetimeStart) => {
                    let is_whole = call.argument_count() == 1 || marks_whole_object(func, inst);
                    (is_object(func.operand(inst, call.argument_count() - 1)) && is_whole)
                        .then(|| Source::Value(module.undef(ty)))
                }
                Some(fill) if fill.is_fill() && !func.is_volatile(inst) => {
                    let byte = offset_within().map(|_| func.operand(inst, 1))?;
                    match module.is_zero(byte) && can_be_zero(module, ty) {
                        true => Some(Source::Value(module.const_zero(ty))),
                        false => {
                            (func.ty(byte) == Type::I8 && has_plain_bits(module, ty)).then_some(Source::Filled(byte))
                        }
                    }
                }
                Some(copy) if copy.is_copy() && !func.is_volatile(inst) => {
                    let (offset, from) = (offset_within()?, Address::of(func, func.operand(inst, 1)));
                    read_constant_memory(module, &from, offset, ty).map(Source::Value)
                }
                None if is_object(inst.into()) => fresh_contents(func, inst, ty).map(Source::Value),
                _ => None,
            }
        }
        _ => None,
    }
}

fn marks_whole_object(func: &Function, marker: Inst) -> bool {
    let [size, object] = func.operand_array(marker);
    let Some((alloca, Op::Alloca { .. })) = func.definition(object) else { return false };
    func.module
        .int(size)
        .is_some_and(|size| size.is_all_ones() || func.alloca_bytes(alloca).is_some_and(|it| Some(it) <= size.to_u64()))
}

/// What the memory that an allocator returns holds, by its `allockind`.
fn fresh_contents(func: &Function, inst: Inst, ty: Type) -> Option<Value> {
    let (module, call) = (func.module, func.call(inst)?);
    let sets = [call.site.attributes.function, call.target?.1.attributes.function];
    let AttrValue::AllocKind(kind) = sets.into_iter().find_map(|set| module.attr_value(set, Attr::AllocKind))? else {
        return None;
    };
    match () {
        () if !kind.contains(AllocKind::ALLOC) => None,
        () if kind.contains(AllocKind::UNINITIALIZED) => Some(module.undef(ty)),
        () => (kind.contains(AllocKind::ZEROED) && can_be_zero(module, ty)).then(|| module.const_zero(ty)),
    }
}

fn can_be_zero(module: &Module, ty: Type) -> bool {
    module.is_aggregate(ty)
        || matches!(
            module.type_data(module.scalar_type(ty)),
            TypeData::Int(_) | TypeData::Float(_) | TypeData::Pointer(_)
        )
}

/// Whether a value of this type can be turned into an integer that fills its bytes, and back.
fn has_plain_bits(module: &Module, ty: Type) -> bool {
    let converts = convert::has_plain_bits(module, ty) && module.size_in_bits(ty).is_some_and(|bits| bits % 8 == 0);
    converts && module.data_layout().is_known && module.store_size(ty).is_some_and(|size| size <= SIZE_BUDGET)
}

fn size_of(module: &Module, ty: Type) -> u64 {
    module.store_size(ty).expect("a type with plain bits")
}

fn can_extract(func: &Function, whole: Value, offset: u64, ty: Type) -> bool {
    let (module, whole_type) = (func.module, func.ty(whole));
    if whole_type == ty {
        return true;
    }
    // A poison lane would spoil an integer that held all of them.
    let keeps_lanes_apart = || {
        size_of(module, whole_type) == size_of(module, ty)
            || lane_holding(module, whole_type, offset, ty).is_some()
            || is_well_defined(func, whole)
    };
    has_plain_bits(module, whole_type)
        && has_plain_bits(module, ty)
        && (!module.is_vector(whole_type) || keeps_lanes_apart())
}

/// The lane of a vector that holds all these bytes, and their offset in it.
fn lane_holding(module: &Module, vector: Type, offset: u64, ty: Type) -> Option<(u64, u64)> {
    let lane = size_of(module, module.scalar_type(vector));
    (module.is_vector(vector) && offset % lane + size_of(module, ty) <= lane).then(|| (offset / lane, offset % lane))
}

/// Adds the instructions that give the value of a load, before `at`.
pub struct Extractor<'f, 'm> {
    pub func: &'f mut Function<'m>,
    pub at: Inst,
    pub load: Inst,
}

impl<'m> Extractor<'_, 'm> {
    pub fn value_of(&mut self, source: Source) -> Value {
        let ty = self.func.ty(self.load);
        match source {
            Source::Value(value) => self.func.resolve(value),
            Source::Stored(value, offset) => self.extract(self.func.resolve(value), offset, ty),
            Source::Load(other, offset) => {
                self.reuse(other);
                self.extract(other.into(), offset, ty)
            }
            Source::Filled(byte) => self.converter().repeat(byte, ty),
            Source::Choice(condition, arms) => {
                arms.iter().filter_map(|arm| arm.1).for_each(|other| self.reuse(other));
                self.converter().emit(Op::Select, ty, &[condition, arms[0].0, arms[1].0])
            }
        }
    }

    fn reuse(&mut self, other: Inst) {
        if other != self.load && !(self.func.attachments(other).is_empty()) {
            self.func.reuse_for(other, self.load);
        }
    }

    fn extract(&mut self, whole: Value, offset: u64, ty: Type) -> Value {
        let (module, whole_type) = (self.func.module, self.func.ty(whole));
        if whole_type == ty {
            return whole;
        }
        let Some((lane, within)) = lane_holding(module, whole_type, offset, ty) else {
            return self.converter().extract(whole, offset, ty);
        };
        // Taking the lane first keeps poison in the others out of it.
        let element = module.scalar_type(whole_type);
        let element = self.converter().extract(whole, lane * size_of(module, element), element);
        self.converter().extract(element, within, ty)
    }

    fn converter(&mut self) -> Converter<'_, 'm> {
        Converter { func: self.func, at: self.at }
    }
}
