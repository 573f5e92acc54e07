//! What the world can see of a program at one moment, and whether one such view refines another.

use backedge_interp::embedding::{Birth, Contents, Execution, Kind, Leaf, Origin, Provenance, Run, Scalar, State};
use backedge_ir::{FloatKind, Linkage};
use rustc_hash::FxHashSet;

use crate::input::{Input, describe_bits, describe_leaf};
use crate::world::World;

/// Ordinary bytes are compared this many at a time.
const RUN_BYTES: usize = 128;

/// How much the world learns from a value.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sight {
    Address,
    Contents,
    /// This many bytes, and not where they lie.
    Copy(u64),
}

/// What memory the world looks at.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reach {
    None,
    /// What the values point to.
    Values,
    /// Also the public objects, and all that pointers in memory lead to.
    Public,
    /// Also the private objects that the caller passed, as the function has returned.
    Caller,
}

/// How an object is found in the other program. Those without a name are matched by the pointers that lead to them.
#[derive(Clone, PartialEq, Eq)]
pub enum Name {
    Input(usize),
    Global(Vec<u8>),
}

struct Object {
    provenance: Provenance,
    base: u64,
    name: Option<Name>,
    /// The world can reach it without being given a pointer.
    is_public: bool,
    contents: Contents,
}

pub struct View {
    values: Vec<(Leaf, Scalar, Sight)>,
    /// In the order of their addresses.
    objects: Vec<Object>,
    /// Whether the world looks at public objects, and follows pointers in memory.
    is_deep: bool,
    pointer: Leaf,
    big_endian: bool,
    /// No value has been picked for undef, so that inexact results are those of the arithmetic as it is written.
    is_as_written: bool,
    births_by_reordering: Vec<Birth>,
}

#[derive(PartialEq, Eq)]
pub enum Deed {
    /// The name is empty for a call through a pointer.
    Call(Vec<u8>),
    Volatile {
        size: usize,
        writes: bool,
    },
}

pub struct Event {
    pub deed: Deed,
    pub is_ordered: bool,
    pub view: View,
}

impl World<'_> {
    pub fn view(
        &self,
        execution: &mut Execution,
        values: impl Iterator<Item = (Leaf, Scalar, Sight)>,
        reach: Reach,
    ) -> Run<View> {
        let (module, values) = (execution.program().module(), values.collect::<Vec<_>>());
        let is_named = |id| {
            let global = module.global(id);
            let may_move = global.unnamed_addr.is_some_and(|it| module.bytes(it) == b"unnamed_addr");
            matches!(global.linkage, Linkage::External | Linkage::Weak | Linkage::Common)
                && !may_move
                && !module.global_name_bytes(id).is_empty()
        };
        let roots = self
            .objects
            .iter()
            .flatten()
            .copied()
            .chain(self.globals.iter().filter(|&&id| is_named(id)).map(|&id| execution.address_of(id)));
        let mut pending: Vec<Provenance> =
            roots.chain(values.iter().map(|it| it.1)).map(|it| execution.resolve(&it)).collect();
        let (mut seen, mut objects) = (FxHashSet::default(), Vec::new());
        while let Some(provenance) = pending.pop() {
            let Some(object) =
                execution.allocation(provenance).filter(|it| !it.dormant && seen.insert(provenance.slot))
            else {
                continue;
            };
            let (name, is_public) = match object.origin {
                Origin::Supplied(index) => (
                    Some(Name::Input(index)),
                    !self.input.objects[index].is_private || (reach == Reach::Caller && self.input.is_argument(index)),
                ),
                Origin::Global(id) | Origin::Function(id) if is_named(id) => {
                    (Some(Name::Global(module.global_name_bytes(id).to_vec())), true)
                }
                _ => (None, false),
            };
            let contents = match () {
                () if object.constant && name.is_some() => Contents::default(),
                () if reach == Reach::None => Contents::sparse(object.contents.len()),
                () => object.contents.snapshot(),
            };
            pending.extend(contents.pointers());
            objects.push(Object { provenance, base: object.base, name, is_public, contents });
        }
        objects.sort_by_key(|object| object.base);
        let bytes = objects.iter().map(|object| (object.contents.held() + size_of::<Object>()) as u64).sum::<u64>();
        execution.charge_for_copy(bytes)?;
        Ok(View {
            values,
            objects,
            is_deep: reach >= Reach::Public,
            pointer: execution.pointer_leaf(),
            big_endian: execution.is_big_endian(),
            is_as_written: !execution.has_chosen(),
            births_by_reordering: execution.births_by_reordering(),
        })
    }
}

/// The first thing that differs: where it is, and what the source and the target have there.
pub struct Difference {
    pub place: Option<String>,
    /// The object and the offset of that place.
    pub cell: Option<(Name, usize)>,
    pub source: String,
    pub target: String,
    /// The birth of the poison that the target has there, if it has any.
    pub poison: Option<Birth>,
}

/// Whether the target's bits are among those that the source allows.
fn allows(source: &Scalar, target: &Scalar) -> bool {
    // LLVM takes undef and poison for each other in many places, knowingly.
    let is_free =
        source.state.intersects(State::POISON | State::MAYBE_POISON) || (source.is_undef() && target.is_poison());
    let nondeterministic = if source.is_undef() { 0 } else { source.nondeterministic };
    is_free
        || !target.is_poison()
            && target.nondeterministic & (nondeterministic | !source.nondeterministic) == 0
            && (source.bits ^ target.bits) & !source.nondeterministic == 0
}

/// LLVM keeps no `x86_fp80` whose leading bit disagrees with its exponent.
fn is_no_number(leaf: Leaf, value: &Scalar) -> bool {
    leaf.kind == Kind::Float(FloatKind::X86Fp80) && (value.bits >> 64 & 0x7fff != 0) != (value.bits >> 63 & 1 != 0)
}

/// An object of a view, and an offset in it.
type Position = (usize, usize);

struct Comparison<'a> {
    source: &'a View,
    target: &'a View,
    input: &'a Input,
    /// Bytes still to be compared: where they start on each side, a limit on their number, and how they were reached.
    pending: Vec<(Position, Position, u64, String)>,
    seen: FxHashSet<(Position, Position)>,
}

impl View {
    fn owner(&self, pointer: &Scalar) -> Option<usize> {
        let holds = |it: &Object| match pointer.provenance.is_known() {
            true => it.provenance.same_object(pointer.provenance),
            false => pointer.address().wrapping_sub(it.base) <= it.contents.len() as u64,
        };
        self.objects.iter().position(holds)
    }

    fn named(&self, name: &Option<Name>) -> Option<usize> {
        self.objects.iter().position(|object| name.is_some() && object.name == *name)
    }

    fn describe_place(&self, input: &Input, object: usize, offset: u64) -> Option<String> {
        Some(match self.objects[object].name.as_ref()? {
            Name::Input(index) => input.describe_place(*index, offset),
            Name::Global(name) if offset == 0 => format!("@{}", String::from_utf8_lossy(name)),
            Name::Global(name) => format!("@{}{:+}", String::from_utf8_lossy(name), offset as i64),
        })
    }

    fn describe(&self, input: &Input, leaf: Leaf, value: &Scalar) -> String {
        let text = match self.owner(value).filter(|_| value.provenance.is_known()) {
            _ if value.is_poison() => "poison".into(),
            _ if value.is_undef() => "undef".into(),
            Some(object) => self
                .describe_place(input, object, value.address().wrapping_sub(self.objects[object].base))
                .unwrap_or("a local object".into()),
            None if value.is_plain() => describe_bits(leaf, value.bits),
            None => format!("{} (or another choice)", describe_bits(leaf, value.bits)),
        };
        format!("{} {text}", describe_leaf(leaf))
    }

    pub fn describe_values(&self, input: &Input) -> String {
        self.values.iter().map(|(leaf, value, _)| self.describe(input, *leaf, value)).collect::<Vec<_>>().join(", ")
    }

    /// What keeps `target` from refining this view.
    pub fn difference(&self, target: &Self, input: &Input) -> Option<Difference> {
        let mut comparison =
            Comparison { source: self, target, input, pending: Vec::new(), seen: FxHashSet::default() };
        let mut pairs = self.values.iter().zip(&target.values).enumerate();
        let agree = pairs.all(|(position, ((leaf, ours, sight), (other_leaf, theirs, _)))| {
            leaf == other_leaf
                && comparison
                    .values_agree(*leaf, ours, theirs, *sight, || format!("what value {} points to", position + 1))
        });
        if !agree || self.values.len() != target.values.len() {
            return Some(Difference {
                place: None,
                cell: None,
                source: self.describe_values(input),
                target: target.describe_values(input),
                poison: self
                    .values
                    .iter()
                    .zip(&target.values)
                    .find(|(a, b)| b.1.is_poison() && !a.1.is_poison())
                    .map(|(_, b)| b.1.birth),
            });
        }
        for (index, object) in self.objects.iter().enumerate().filter(|(_, object)| self.is_deep && object.is_public) {
            comparison
                .pending
                .extend(target.named(&object.name).map(|other| ((index, 0), (other, 0), u64::MAX, String::new())));
        }
        while let Some((ours, theirs, limit, route)) = comparison.pending.pop() {
            if comparison.seen.insert((ours, theirs))
                && let Some(difference) = comparison.bytes(ours, theirs, limit, &route)
            {
                return Some(difference);
            }
        }
        None
    }
}

impl Comparison<'_> {
    fn values_agree(
        &mut self,
        leaf: Leaf,
        ours: &Scalar,
        theirs: &Scalar,
        sight: Sight,
        route: impl Fn() -> String,
    ) -> bool {
        // `reassoc` lets a sum be rounded otherwise, but not overflow into poison where it did not.
        if theirs.is_poison() && self.target.births_by_reordering.contains(&theirs.birth) && self.source.is_as_written {
            return ours.is_poison() || ours.is_undef();
        }
        if leaf.kind != Kind::Pointer || !ours.provenance.is_known() || !ours.is_plain() {
            return allows(ours, theirs)
                || is_no_number(leaf, ours)
                || (ours.provenance.is_known() && !ours.is_plain());
        }
        // A pointer to an object that is gone may be anything.
        let Some(index) = self.source.owner(ours) else { return true };
        let (object, is_copy) = (&self.source.objects[index], matches!(sight, Sight::Copy(_)));
        let offset = ours.address().wrapping_sub(object.base);
        if object.name.is_some() && !is_copy {
            let wanted =
                self.target.named(&object.name).map(|other| self.target.objects[other].base.wrapping_add(offset));
            if !theirs.is_plain() || wanted.is_some_and(|wanted| (wanted ^ theirs.address()) << (64 - leaf.width) != 0)
            {
                return false;
            }
        } else if !object.contents.is_empty() && (!theirs.is_plain() || theirs.bits == 0) {
            return false;
        }
        if let Some(other) = self.target.owner(theirs).filter(|_| sight != Sight::Address) {
            let limit = if let Sight::Copy(size) = sight { size } else { u64::MAX };
            let there = theirs.address().wrapping_sub(self.target.objects[other].base);
            self.pending.push(((index, offset as usize), (other, there as usize), limit, route()));
        }
        true
    }

    fn bytes(&mut self, ours: Position, theirs: Position, limit: u64, route: &str) -> Option<Difference> {
        let (source, target, input) = (self.source, self.target, self.input);
        let (a, b) = (&source.objects[ours.0].contents, &target.objects[theirs.0].contents);
        // Past what either holds, both are as the input has them.
        let held = a.held().saturating_sub(ours.1).max(b.held().saturating_sub(theirs.1));
        let size = a.len().saturating_sub(ours.1).min(b.len().saturating_sub(theirs.1)).min(limit as usize).min(held);
        let (sight, mut at, mut next_run) = (if source.is_deep { Sight::Contents } else { Sight::Address }, 0, 0);
        while at < size {
            if at >= next_run {
                next_run = size.min(at + RUN_BYTES);
                let plain = a.plain_bytes(ours.1 + at..ours.1 + next_run);
                if plain.is_some() && plain == b.plain_bytes(theirs.1 + at..theirs.1 + next_run) {
                    at = next_run;
                    continue;
                }
            }
            let is_pointer =
                at + source.pointer.bytes() <= size && a.pointer_at(ours.1 + at, source.pointer.bytes()).is_some();
            let leaf = if is_pointer { source.pointer } else { Leaf::int(8) };
            let (x, is_piece) = a.read(ours.1 + at, leaf, source.big_endian);
            let (y, _) = b.read(theirs.1 + at, leaf, source.big_endian);
            let place = || {
                source
                    .describe_place(input, ours.0, (ours.1 + at) as u64)
                    .unwrap_or_else(|| format!("offset {at} of {route}"))
            };
            if (is_pointer || !is_piece) && !self.values_agree(leaf, &x, &y, sight, || "a local object".into()) {
                return Some(Difference {
                    cell: source.objects[ours.0].name.clone().map(|name| (name, ours.1 + at)),
                    place: Some(place()),
                    source: source.describe(input, leaf, &x),
                    target: target.describe(input, leaf, &y),
                    poison: y.is_poison().then_some(y.birth),
                });
            }
            at += leaf.bytes();
        }
        None
    }
}
