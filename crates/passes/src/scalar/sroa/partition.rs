//! Deciding where an object is cut, and what each part becomes.

use backedge_analysis::memory::Address;
use backedge_analysis::numbers::gcd;
use backedge_ir::{Function, Inst, Module, Type, TypeData};

use super::objects::{Role, Slice};
use crate::utils::convert::{byte_vector, has_plain_bits, holds_pointers, lane_bytes};

/// Bytes that are only copied go into a register up to this size, if the object's type has no better idea.
const MAX_COPIED_SCALAR_BYTES: u64 = 8;
/// Overlapping accesses of different types share one integer up to this size.
const MAX_SHARED_INTEGER_BYTES: u64 = 128;
/// The largest part that is accessed in several ways and still becomes a value. It may pass through one integer.
const MAX_CONVERTED_BYTES: u64 = 1 << 16;
/// Cutting stops where it would make this many pieces for each access, on average.
const MAX_PIECES_PER_SLICE: usize = 64;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fate {
    /// Nothing reads it, or nothing writes it.
    Dead,
    Register(Type),
    Memory,
}

pub struct Part {
    pub start: u64,
    pub end: u64,
    pub fate: Fate,
    /// No access, and no lane that is read, starts or ends within a run of this many bytes. So if one byte of a run is
    /// poison, nothing can tell that the others are not.
    pub granule: u64,
}

/// What the accesses to one part have in common.
#[derive(Clone, Default)]
struct Usage {
    is_read: bool,
    is_written: bool,
    is_pinned: bool,
    /// The best type among the accesses to exactly this part.
    whole_type: Option<Type>,
    /// Some access needs its value as bits, being of another type or size, a fill or a copy.
    is_mixed: bool,
    /// Some access has a type that cannot be taken as bits.
    has_opaque_access: bool,
    has_typed_access: bool,
    has_pointer_access: bool,
    /// Bytes of which nothing is known are copied into it.
    receives_copy: bool,
    /// See [`Part::granule`].
    granule: u64,
}

impl Usage {
    fn cut_at(&mut self, bytes: u64) {
        self.granule = gcd(self.granule.into(), bytes.into()) as u64;
    }
}

/// The parts, in order, which together cover all slices. `None` if there would be too many pieces.
pub fn partition(func: &Function, allocated: Type, slices: &[Slice]) -> Option<Vec<Part>> {
    let module = func.module;
    let cuts = cut_points(func, slices);
    let covered = |slice: &Slice| {
        cuts.partition_point(|&cut| cut <= slice.start) - 1..cuts.partition_point(|&cut| cut < slice.end)
    };
    if slices.iter().map(|slice| covered(slice).len()).sum::<usize>() > MAX_PIECES_PER_SLICE * slices.len() {
        return None;
    }
    let mut usages = vec![Usage::default(); cuts.len().saturating_sub(1)];
    for slice in slices {
        for index in covered(slice) {
            let usage = &mut usages[index];
            usage.is_read |= matches!(slice.role, Role::Load(_) | Role::CopyOutOf);
            usage.is_written |= !matches!(slice.role, Role::Load(_) | Role::CopyOutOf);
            usage.is_pinned |= is_pinned(func, slice);
            usage.receives_copy |= slice.role == Role::CopyInto && !copies_constant(func, slice.inst);
            usage.cut_at(slice.start.max(cuts[index]) - cuts[index]);
            usage.cut_at(slice.end.min(cuts[index + 1]) - cuts[index]);
            match slice.role {
                Role::CopyOutOf => usage.cut_at(1),
                Role::Load(ty) if module.is_vector(ty) && has_plain_bits(module, ty) => {
                    usage.cut_at(lane_bytes(module, ty))
                }
                _ => {}
            }
            let (Role::Load(ty) | Role::Store(ty)) = slice.role else {
                usage.is_mixed = true;
                continue;
            };
            let is_whole = (slice.start, slice.end) == (cuts[index], cuts[index + 1]);
            usage.has_typed_access = true;
            usage.has_pointer_access |= holds_pointers(module, ty);
            usage.has_opaque_access |= !has_plain_bits(module, ty);
            usage.is_mixed |= !is_whole || usage.whole_type.is_some_and(|other| other != ty);
            if is_whole && usage.whole_type.is_none_or(|other| preference(module, ty) > preference(module, other)) {
                usage.whole_type = Some(ty);
            }
        }
    }
    let part = |(usage, ends): (&Usage, &[u64])| Part {
        start: ends[0],
        end: ends[1],
        fate: match fate(module, usage, allocated, ends) {
            Fate::Register(ty) if usage.receives_copy => fate_of_copied_bytes(module, usage, ty),
            fate => fate,
        },
        granule: usage.granule,
    };
    Some(usages.iter().zip(cuts.windows(2)).map(part).collect())
}

fn copies_constant(func: &Function, copy: Inst) -> bool {
    let (module, source) = (func.module, func.operand(copy, 1));
    let global = source.is_constant().then(|| module.as_global(Address::of(func, source).base)).flatten();
    global.is_some_and(|global| module.global(global).constant_contents(module).is_some())
}

/// Whether the access must stay an access to memory, of its own size.
fn is_pinned(func: &Function, slice: &Slice) -> bool {
    func.op(slice.inst).access().is_some_and(|access| !access.is_simple())
}

/// The ends of all slices, but for those that would cut an access which must stay in one piece.
fn cut_points(func: &Function, slices: &[Slice]) -> Vec<u64> {
    let mut cuts: Vec<u64> = slices.iter().flat_map(|slice| [slice.start, slice.end]).collect();
    cuts.sort_unstable();
    cuts.dedup();
    let mut solid: Vec<(u64, u64)> = Vec::new();
    let mut copies: Vec<&Slice> = Vec::new();
    for slice in slices {
        match slice.role {
            Role::Load(ty) | Role::Store(ty) => {
                let is_whole_bytes = func.module.int_width(ty).is_some_and(|width| width % 8 == 0);
                solid.extend((!is_whole_bytes || is_pinned(func, slice)).then_some((slice.start, slice.end)));
            }
            Role::CopyInto | Role::CopyOutOf => copies.push(slice),
            Role::Fill => {}
        }
    }
    // A copy within the object has two slices. It stays one copy, with both its ends in one part.
    copies.sort_by_key(|slice| slice.inst);
    let within = copies.windows(2).filter(|pair| pair[0].inst == pair[1].inst);
    solid.extend(within.map(|pair| (pair[0].start.min(pair[1].start), pair[0].end.max(pair[1].end))));
    solid.sort_unstable();
    let (mut solid, mut reach) = (solid.into_iter().peekable(), 0);
    cuts.retain(|&cut| {
        while let Some((_, end)) = solid.next_if(|&(start, _)| start < cut) {
            reach = reach.max(end);
        }
        cut >= reach
    });
    cuts
}

/// A pointer keeps its provenance only as a pointer, and a vector's lanes are cheapest to reach in a vector.
fn preference(module: &Module, ty: Type) -> u8 {
    match module.type_data(ty) {
        TypeData::Vector { .. } => 3,
        TypeData::Pointer(_) => 2,
        TypeData::Int(_) => 1,
        _ => 0,
    }
}

fn fate(module: &Module, usage: &Usage, allocated: Type, ends: &[u64]) -> Fate {
    let size = ends[1] - ends[0];
    let fills_part = |&ty: &Type| {
        size <= MAX_CONVERTED_BYTES && has_plain_bits(module, ty) && module.size_in_bits(ty) == Some(8 * size)
    };
    let integer = || Fate::Register(module.int_type(8 * size as u32));
    match usage.whole_type {
        _ if usage.is_pinned => Fate::Memory,
        // Even if nothing reads it, a debugger can show what was stored.
        Some(ty) if !usage.is_mixed => Fate::Register(ty),
        _ if !usage.is_read || !usage.is_written => Fate::Dead,
        _ if usage.has_opaque_access => Fate::Memory,
        Some(ty) if fills_part(&ty) => Fate::Register(ty),
        _ if usage.has_typed_access && size <= MAX_SHARED_INTEGER_BYTES => integer(),
        _ => match declared_type(module, allocated, ends[0], size) {
            Some(ty) if fills_part(&ty) => Fate::Register(ty),
            _ if holds_opaque_pointers(module) => Fate::Memory,
            _ if size <= MAX_COPIED_SCALAR_BYTES && (size.is_power_of_two() || !module.is_aggregate(allocated)) => {
                integer()
            }
            _ => Fate::Memory,
        },
    }
}

/// What becomes of a part that would be a register of type `ty`, given that unknown bytes are copied into it.
fn fate_of_copied_bytes(module: &Module, usage: &Usage, ty: Type) -> Fate {
    let is_pointer = holds_pointers(module, ty);
    let keeps_lanes_whole = usage.granule.is_multiple_of(lane_bytes(module, ty));
    match () {
        () if is_pointer && keeps_lanes_whole => Fate::Register(ty),
        () if is_pointer || usage.has_pointer_access => Fate::Memory,
        () if usage.has_typed_access => Fate::Register(ty),
        () => Fate::Register(byte_vector(module, module.store_size(ty).expect("a type with plain bits"))),
    }
}

/// Where some pointers cannot be rebuilt from integers, bytes of unknown type must not pass through one.
fn holds_opaque_pointers(module: &Module) -> bool {
    module.data_layout().has_non_integral_pointers()
}

/// The innermost member of the object's own type that has exactly these bytes.
pub fn declared_type(module: &Module, mut ty: Type, mut offset: u64, size: u64) -> Option<Type> {
    let mut found = None;
    loop {
        if offset == 0 && module.store_size(ty) == Some(size) {
            found = Some(ty);
        }
        let index = match *module.structure(ty) {
            TypeData::Array { element, .. } => module.alloc_size(element).and_then(|stride| offset.checked_div(stride)),
            TypeData::Struct { .. } => {
                module.field_offsets(ty)?.partition_point(|&it| it <= offset).checked_sub(1).map(|it| it as u64)
            }
            _ => None,
        };
        let Some((index, member)) = index.and_then(|index| Some((index, module.member_type(ty, index)?))) else {
            return found;
        };
        (offset, ty) = (offset - module.member_offset(ty, index)?, member);
    }
}
