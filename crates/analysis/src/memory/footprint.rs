//! All the memory that one instruction may touch.

use backedge_ir::{AtomicOrdering, Attr, Behaviour, Call, Function, Inst, Intrinsic, Op, ReadWrite, Tail, Value};
use smallvec::SmallVec;

use super::{Extent, Location, Object, ObjectKind, Tags};

/// A call with more arguments than this is taken to touch everything.
const ARGUMENT_BUDGET: usize = 32;

/// Like [`Function::memory_access`], without the writes that are declared only to keep an instruction in its place.
#[inline(always)]
pub fn visible_access(func: &Function, inst: Inst) -> ReadWrite {
    let declared = func.memory_access(inst);
    if declared.writes() && func.op(inst).call_site().is_some() {
        visible_write(func, inst).unwrap_or(declared)
    } else {
        declared
    }
}

#[inline(never)]
fn visible_write(func: &Function, call: Inst) -> Option<ReadWrite> {
    let may_pretend = match func.intrinsic(call) {
        Some(known) => !known.is_lifetime_marker() && !known.is_copy() && !known.is_fill(),
        None => func.is_unknown_intrinsic(call),
    };
    may_pretend.then(|| pretended_write(&func.call(call)?))?
}

/// What a call really does, if its declared write is only a pretence.
fn pretended_write(call: &Call) -> Option<ReadWrite> {
    match call.intrinsic() {
        Some(Intrinsic::InvariantStart | Intrinsic::InvariantEnd) => Some(ReadWrite::READ),
        Some(intrinsic) => (intrinsic.behaviour() == Behaviour::Marker).then_some(ReadWrite::empty()),
        None => match call.name() {
            b"llvm.experimental.guard" => Some(ReadWrite::READ),
            b"llvm.experimental.widenable.condition" | b"llvm.allow.runtime.check" | b"llvm.allow.ubsan.check" => {
                Some(ReadWrite::empty())
            }
            _ => None,
        },
    }
}

/// Which local objects an instruction reaches without being given their address.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Reach {
    /// Those that have escaped.
    Escaped,
    /// Those that have escaped and are not on the stack, as for a `tail` call.
    EscapedOffStack,
    /// Also each `alloca` outside the fixed frame, as for `llvm.stackrestore`.
    DynamicStack,
    All,
}

#[derive(Clone)]
pub(super) struct Footprint {
    /// What it touches through its operands.
    pub parts: SmallVec<[(Location, ReadWrite); 1]>,
    /// What it may do to any other memory within its reach.
    pub elsewhere: ReadWrite,
    pub reach: Reach,
    /// One bit for each argument that is left out of `parts` because it [is public](is_public).
    pub public_arguments: u32,
    /// What it may do to state that no load or store reaches.
    pub hidden: ReadWrite,
    pub tags: Tags,
}

impl Footprint {
    pub fn of(func: &Function, inst: Inst) -> Box<Self> {
        let (none, tags) = (ReadWrite::empty(), Tags::of(func, inst));
        let (parts, reach) = (SmallVec::new(), Reach::Escaped);
        let mut footprint = Box::new(Self { parts, elsewhere: none, reach, public_arguments: 0, hidden: none, tags });
        let op = func.op(inst);
        if let Some(call) = func.call(inst) {
            footprint.add_call(func, inst, &call);
        } else if let Some(((pointer, ty), access)) = func.accessed(inst).zip(op.access()) {
            let effect = match op {
                Op::Load(_) if access.ordering <= AtomicOrdering::Unordered => ReadWrite::READ,
                Op::Store(_) => ReadWrite::WRITE,
                _ => ReadWrite::all(),
            };
            footprint.parts =
                SmallVec::from_buf([(Location::at(func, pointer, Extent::of_type(func, ty), tags), effect)]);
            footprint.hidden = if access.is_unordered() { none } else { ReadWrite::all() };
            let orders = |ordering| ordering > AtomicOrdering::Monotonic;
            if orders(access.ordering) || matches!(op, Op::CmpXchg { failure, .. } if orders(failure)) {
                // It lets the accesses of other threads take effect, of which its own tags say nothing.
                (footprint.elsewhere, footprint.tags) = (ReadWrite::all(), Tags::default());
            }
        } else {
            (footprint.elsewhere, footprint.hidden) = (func.memory_access(inst), func.memory_access(inst));
        }
        footprint
    }

    fn add_call(&mut self, func: &Function, inst: Inst, call: &Call) {
        let (module, effects) = (func.module, call.memory_effects());
        let limit = pretended_write(call).unwrap_or(ReadWrite::all());
        (self.elsewhere, self.hidden) = (effects.other & limit, effects.inaccessible & limit);
        if func.is_volatile(inst) {
            self.hidden = ReadWrite::all();
        }
        if call.has(Attr::ReturnsTwice) || call.argument_count() > ARGUMENT_BUDGET {
            (self.elsewhere, self.reach) = (effects.overall(), Reach::All);
            return;
        } else if call.name().starts_with(b"llvm.stackrestore") {
            self.reach = Reach::DynamicStack;
        } else if matches!(call.site.tail, Some(Tail::May | Tail::Must)) {
            self.reach = Reach::EscapedOffStack;
        }
        let is_transfer = call.intrinsic().is_some_and(|it| it.is_copy() || it.is_fill());
        let extent = match is_transfer.then(|| module.int(func.operand(inst, 2))?.to_u64()) {
            Some(Some(length)) => Extent::Bytes(length),
            Some(None) => Extent::Onward,
            None => Extent::Anywhere,
        };
        for (position, argument) in func.operands(inst).enumerate().take(call.argument_count()) {
            let has = |attr| call.argument_has(position, attr);
            let ty = func.ty(argument);
            if !module.is_pointer(ty) {
                if module.is_pointer(module.scalar_type(ty)) || module.is_aggregate(ty) {
                    self.elsewhere |= effects.arguments & limit;
                }
                continue;
            }
            let allowed = match position {
                0 if is_transfer => ReadWrite::WRITE,
                _ if is_transfer || has(Attr::ByVal) || has(Attr::ReadOnly) => ReadWrite::READ,
                _ if has(Attr::ReadNone) => ReadWrite::empty(),
                _ if has(Attr::WriteOnly) => ReadWrite::WRITE,
                _ => ReadWrite::all(),
            };
            let effect = if has(Attr::ByVal) { ReadWrite::READ } else { effects.arguments & limit & allowed };
            if effect.is_empty() {
                continue;
            }
            // Even a `tail` call reads a `byval` argument that is on the stack.
            if is_public(func, argument) && self.elsewhere.contains(effect) && !is_transfer && !has(Attr::ByVal) {
                self.public_arguments |= 1 << position;
            } else {
                self.parts.push((Location::at(func, argument, extent, self.tags), effect));
            }
        }
    }

    /// Whether an argument that was public has since been replaced with a pointer to this object, or to an unknown one.
    pub fn was_since_given(&self, func: &Function, call: Inst, object: Object) -> bool {
        let leads_to_object = |argument| {
            Object::all_under(func, argument).iter().any(|&it| it == object || it.kind == ObjectKind::Unknown)
        };
        self.public_arguments != 0
            && (func.operands(call).take(ARGUMENT_BUDGET).enumerate())
                .any(|(at, it)| self.public_arguments >> at & 1 == 1 && !is_public(func, it) && leads_to_object(it))
    }
}

/// Whether the pointer leads only to what has escaped, which a call reaches anyway.
fn is_public(func: &Function, pointer: Value) -> bool {
    pointer.is_constant() || matches!(func.definition(pointer), Some((_, Op::Load(_))))
}
