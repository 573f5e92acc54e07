//! The table of facts: for each metadata kind, attribute and flag, what breaking it gives and how two of them merge.

use super::ranges;
use crate::{
    AttachmentKind, Attr, AttrSet, AttrValue, Attribute, Flags, Function, Inst, Md, MdKind, MdOperand, Module, tbaa,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Class {
    /// Broken, it makes a value poison. It may be speculated, but must hold for every user.
    Poison,
    /// Broken, it is undefined behaviour. It holds only where the instruction ran.
    Undefined,
    /// Permits something, where all that the instruction stands for permit it.
    Licence,
    /// Changes no meaning.
    Note,
    /// Part of what the instruction means, or of its ABI. It is never dropped, and only equals merge.
    Meaning,
    /// Metadata that we do not know, which may be any of the above.
    Unknown,
}

/// Flags whose breach gives poison. All others are licences.
pub(super) const POISON_FLAGS: Flags = Flags::FAST.complement().union(Flags::NNAN).union(Flags::NINF);

#[inline]
pub(super) fn metadata_class(func: &Function, kind: AttachmentKind) -> Class {
    use MdKind::*;
    let AttachmentKind::Known(kind) = kind else { return Class::Unknown };
    match kind {
        Range | NonNull | Align | NoFpClass => Class::Poison,
        Tbaa if func.checks_types() => Class::Meaning,
        NoUndef | Dereferenceable | DereferenceableOrNull | NoFree | Callees | Captures => Class::Undefined,
        Tbaa | TbaaStruct | AliasScope | NoAlias | NoAliasAddrSpace | InvariantGroup | InvariantLoad => {
            Class::Undefined
        }
        FpMath | AccessGroup | ParallelLoopAccess | NonTemporal | Mmra | MakeImplicit | StackProtector => {
            Class::Licence
        }
        Annotation | Prof | Dbg | AssignId | SrcLoc | Unpredictable => Class::Note,
        // What instrumentation and profiles know an instruction by.
        NoSanitize | PcSections | AllocToken | MemProf | CallSite | HeapAllocSite | CalleeType => Class::Meaning,
        // What a later stage needs to generate the right code.
        PreserveAccessIndex | CoroOutsideFrame | Precise | SpirvDecorations | AbsoluteSymbol => Class::Meaning,
        Loop | LoopWitness => Class::Unknown,
    }
}

/// Whether a licence speaks of the iterations of the loops around the instruction, and so is void outside them, and
/// in an iteration where the instruction would not have run.
pub(super) fn is_tied_to_loop(kind: AttachmentKind) -> bool {
    matches!(kind, AttachmentKind::Known(MdKind::AccessGroup | MdKind::ParallelLoopAccess))
}

/// The strongest node that follows from either of two.
pub(super) fn weaker_metadata(module: &Module, kind: AttachmentKind, a: Md, b: Md) -> Option<Md> {
    let AttachmentKind::Known(kind) = kind else { return None };
    if module.same_node(a, b) {
        return Some(a);
    }
    let number = |node| module.md_int(node, 0).map(|int| int.unsigned());
    match kind {
        MdKind::Range => ranges::unite_nodes(module, a, b),
        MdKind::Align | MdKind::Dereferenceable | MdKind::DereferenceableOrNull => {
            Some(if number(a)? <= number(b)? { a } else { b })
        }
        MdKind::FpMath => Some(if accuracy(module, a)? <= accuracy(module, b)? { a } else { b }),
        MdKind::Tbaa => tbaa::generalize(module, a, b),
        MdKind::NoAlias | MdKind::ParallelLoopAccess => {
            common_operands(module, module.md_operands(a), module.md_operands(b))
        }
        MdKind::AccessGroup => {
            // An empty node is a group; any other is a list of groups.
            let (own_a, own_b) = ([MdOperand::Node(a)], [MdOperand::Node(b)]);
            let groups = |node, own| Some(module.md_operands(node)).filter(|list| !list.is_empty()).unwrap_or(own);
            common_operands(module, groups(a, &own_a), groups(b, &own_b))
        }
        _ => None,
    }
}

fn common_operands(module: &Module, a: &[MdOperand], b: &[MdOperand]) -> Option<Md> {
    let mut common = a.iter().copied().filter(|operand| b.contains(operand)).peekable();
    common.peek().is_some().then(|| module.tuple(common))
}

/// The bits of a positive `float`, which order as its values do.
fn accuracy(module: &Module, node: Md) -> Option<u128> {
    let MdOperand::Constant(value) = *module.md_operands(node).first()? else { return None };
    if let Some(&crate::Constant::Float(bits)) = module.constant(value) { Some(bits) } else { None }
}

/// What makes some facts of one call part of its meaning.
#[derive(Clone, Copy)]
pub(super) struct CallContext<'m> {
    pub module: &'m Module,
    /// MemorySanitizer passes no shadow for a `noundef` value, so the caller and the callee must agree on it.
    no_undef_is_abi: bool,
    /// Some intrinsics require the `align` of an argument, and some take a larger one where it is missing.
    align_is_operand: bool,
}

impl<'m> CallContext<'m> {
    pub fn of(func: &Function<'m>, call: Inst) -> Self {
        Self {
            module: func.module,
            no_undef_is_abi: func.checks_initialization(),
            align_is_operand: func.is_unknown_intrinsic(call),
        }
    }

    /// For the attributes of the call itself and of its result.
    pub fn outside_arguments(self) -> Self {
        Self { align_is_operand: false, ..self }
    }

    /// The class of one of the attributes in `set`.
    pub fn class(self, set: AttrSet, attribute: Attribute) -> Class {
        // The alignment of an argument that is passed in memory is part of the ABI.
        let in_memory = [Attr::ByVal, Attr::ByRef, Attr::InAlloca, Attr::Preallocated];
        match attribute {
            Attribute::Known(Attr::Align, _) if self.align_is_operand || self.module.has_any_attr(set, &in_memory) => {
                Class::Meaning
            }
            Attribute::Known(Attr::NoUndef, _) if self.no_undef_is_abi => Class::Meaning,
            _ => attribute_class(attribute),
        }
    }
}

/// The usual class of an attribute of a call, its result or an argument.
pub(super) fn attribute_class(attribute: Attribute) -> Class {
    use Attr::*;
    let Attribute::Known(attr, _) = attribute else { return Class::Meaning };
    match attr {
        NonNull | Align | Range | NoFpClass => Class::Poison,
        NoUndef | Dereferenceable | DereferenceableOrNull | NoAlias | NoCapture | Captures | Returned => {
            Class::Undefined
        }
        ReadNone | ReadOnly | WriteOnly | Writable | Initializes | DeadOnUnwind | DeadOnReturn => Class::Undefined,
        Memory | ArgMemOnly | InaccessibleMemOnly | InaccessibleMemOrArgMemOnly => Class::Undefined,
        NoUnwind | WillReturn | NoReturn | NoFree | NoSync | NoRecurse | NoCallback | MustProgress => Class::Undefined,
        NoCreateUndefOrPoison | NoDivergenceSource => Class::Undefined,
        Cold | Hot => Class::Note,
        _ => Class::Meaning,
    }
}

/// The strongest value that follows from either of two values of one attribute.
pub(super) fn weaker_attribute(module: &Module, attr: Attr, a: AttrValue, b: AttrValue) -> Option<AttrValue> {
    match (attr, a, b) {
        _ if a == b => Some(a),
        (Attr::Align | Attr::Dereferenceable | Attr::DereferenceableOrNull, AttrValue::Int(a), AttrValue::Int(b)) => {
            Some(AttrValue::Int(a.min(b)))
        }
        (Attr::NoFpClass, AttrValue::FloatClasses(a), AttrValue::FloatClasses(b)) => {
            a.intersects(b).then_some(AttrValue::FloatClasses(a & b))
        }
        (Attr::Range, AttrValue::Range(a_start, a_end), AttrValue::Range(b_start, b_end)) => {
            ranges::hull(module, [(a_start, a_end), (b_start, b_end)]).map(|(start, end)| AttrValue::Range(start, end))
        }
        _ => None,
    }
}
