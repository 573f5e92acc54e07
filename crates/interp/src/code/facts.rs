//! The promises of attributes and metadata, decoded once. Those that are to be ignored are left out here.

use backedge_ir::{
    AtomicOrdering, AttachmentKind, Attr, AttrSet, AttrValue, Attributes, CaptureParts, CastOp, Function, Inst, Int,
    Intrinsic, Md, MdKind, MdOperand, MemoryEffects, Module, Op, ReadWrite, Type, Value, tbaa,
};

use crate::program::{Program, TagId};
use crate::stop::Check;

/// How many casts are looked through on the way to a pointer's root.
const MAX_CASTS: usize = 64;

/// What is promised of an argument, a result or a loaded value.
#[derive(Clone, Debug, Default)]
pub struct ValueFacts {
    pub no_undef: bool,
    pub limits: Option<Box<Limits>>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Limits {
    /// The value is in one of these, if there are any: the first value inside, and the first past it.
    pub ranges: Vec<(Int, Int)>,
    pub excluded_classes: u32,
    pub non_null: bool,
    pub align: Option<u64>,
    pub dereferenceable: u64,
    pub dereferenceable_or_null: u64,
}

impl ValueFacts {
    fn new(program: &Program, no_undef: bool, mut limits: Limits) -> Self {
        if !program.checks(Check::Range) {
            (limits.ranges, limits.excluded_classes) = (Vec::new(), 0);
        }
        if !program.checks(Check::Dereferenceable) {
            (limits.dereferenceable, limits.dereferenceable_or_null) = (0, 0);
        }
        limits.non_null &= program.checks(Check::NonNull);
        limits.align = limits.align.filter(|&align| align > 1 && program.checks(Check::Align));
        let limits = (limits != Limits::default()).then(|| Box::new(limits));
        Self { no_undef: no_undef && program.checks(Check::NoUndef), limits }
    }

    fn of_attributes(program: &Program, set: AttrSet) -> Self {
        let module = program.module;
        let range = match module.attr_value(set, Attr::Range) {
            Some(AttrValue::Range(start, end)) => module.int(start).zip(module.int(end)),
            _ => None,
        };
        let excluded_classes = match module.attr_value(set, Attr::NoFpClass) {
            Some(AttrValue::FloatClasses(classes)) => classes.bits(),
            _ => 0,
        };
        let pointee = [Attr::StructRet, Attr::ByRef].into_iter().find_map(|attr| attribute_type(module, set, attr));
        let limits = Limits {
            ranges: range.into_iter().collect(),
            excluded_classes,
            non_null: module.has_attr(set, Attr::NonNull),
            align: module.attr_int(set, Attr::Align).filter(|_| !module.has_attr(set, Attr::ByVal)),
            dereferenceable: (module.attr_int(set, Attr::Dereferenceable))
                .max(pointee.and_then(|ty| module.store_size(ty)))
                .unwrap_or(0),
            dereferenceable_or_null: module.attr_int(set, Attr::DereferenceableOrNull).unwrap_or(0),
        };
        Self::new(program, module.has_attr(set, Attr::NoUndef), limits)
    }

    fn of_metadata(program: &Program, func: &Function, inst: Inst) -> Self {
        let module = program.module;
        let number = |kind| module.md_int(func.attached(inst, kind)?, 0)?.to_u64();
        let pairs = |node| (0..).map_while(move |it| module.md_int(node, 2 * it).zip(module.md_int(node, 2 * it + 1)));
        let width = module.int_width(module.scalar_type(func.ty(inst)));
        let fits = |range: &(Int, Int)| Some(range.0.width()) == width && Some(range.1.width()) == width;
        let limits = Limits {
            ranges: func.attached(inst, MdKind::Range).into_iter().flat_map(pairs).filter(fits).collect(),
            excluded_classes: number(MdKind::NoFpClass).unwrap_or(0) as u32,
            non_null: func.attached(inst, MdKind::NonNull).is_some(),
            align: number(MdKind::Align),
            dereferenceable: number(MdKind::Dereferenceable).unwrap_or(0),
            dereferenceable_or_null: number(MdKind::DereferenceableOrNull).unwrap_or(0),
        };
        Self::new(program, func.attached(inst, MdKind::NoUndef).is_some(), limits)
    }
}

fn attribute_type(module: &Module, set: AttrSet, attr: Attr) -> Option<Type> {
    if let AttrValue::Type(ty) = module.attr_value(set, attr)? { Some(ty) } else { None }
}

bitflags::bitflags! {
    /// What a function promises of the pointers that are based on an argument.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Restrictions: u8 {
        const NO_ALIAS = 1;
        const NO_WRITE = 2;
        const NO_ACCESS = 4;
        const NO_READ = 8;
        const NO_CAPTURE = 16;
    }
}

#[derive(Clone, Debug, Default)]
pub struct Parameter {
    pub value: ValueFacts,
    pub restrictions: Restrictions,
    /// The size and alignment of the copy that the callee gets.
    pub by_value: Option<(u64, u64)>,
    /// The callee may count on nobody else looking at what this points to while it runs.
    pub is_private: bool,
}

/// The attributes of a function, or of a call.
#[derive(Debug)]
pub struct Contract {
    pub parameters: Vec<Parameter>,
    pub result: ValueFacts,
    pub effects: MemoryEffects,
    pub no_return: bool,
    pub no_unwind: bool,
    pub no_free: bool,
    pub will_return: bool,
    /// The position of the argument that is also the result.
    pub returned: Option<usize>,
    /// There is an attribute whose breach no check would notice, or one that changes how arguments are passed.
    pub is_opaque: bool,
}

impl Contract {
    pub fn read(program: &Program, attributes: &Attributes) -> Self {
        let (module, checks_effects) = (program.module, program.checks(Check::Effects));
        let parameter = |&set: &AttrSet| {
            let has = |attr| checks_effects && module.has_attr(set, attr);
            let captures_provenance = module.captures(set).otherwise.contains(CaptureParts::PROVENANCE);
            let mut restrictions = Restrictions::empty();
            restrictions
                .set(Restrictions::NO_ALIAS, module.has_attr(set, Attr::NoAlias) && program.checks(Check::NoAlias));
            restrictions.set(Restrictions::NO_WRITE, has(Attr::ReadOnly));
            restrictions.set(Restrictions::NO_ACCESS, has(Attr::ReadNone));
            restrictions.set(Restrictions::NO_READ, has(Attr::WriteOnly) || has(Attr::Initializes));
            restrictions.set(Restrictions::NO_CAPTURE, !captures_provenance);
            let by_value = attribute_type(module, set, Attr::ByVal).map(|ty| {
                (module.alloc_size(ty).unwrap_or(0), module.attr_align(set).unwrap_or(module.abi_align(ty)).bytes())
            });
            let private = [Attr::NoAlias, Attr::ByVal, Attr::StructRet, Attr::DeadOnUnwind, Attr::Initializes];
            let is_private = private.into_iter().any(|attr| module.has_attr(set, attr));
            Parameter { value: ValueFacts::of_attributes(program, set), restrictions, by_value, is_private }
        };
        let has = |attr| module.has_attr(attributes.function, attr);
        let position_of = |attr| attributes.parameters.iter().position(|&set| module.has_attr(set, attr));
        let opaque = [Attr::InAlloca, Attr::Preallocated, Attr::SwiftError, Attr::DeadOnReturn];
        Self {
            parameters: attributes.parameters.iter().map(parameter).collect(),
            result: ValueFacts::of_attributes(program, attributes.result),
            effects: if checks_effects { module.memory_effects(attributes.function) } else { MemoryEffects::ANY },
            no_return: checks_effects && has(Attr::NoReturn),
            no_unwind: checks_effects && has(Attr::NoUnwind),
            no_free: checks_effects && has(Attr::NoFree),
            will_return: program.checks(Check::MustProgress) && has(Attr::WillReturn),
            returned: position_of(Attr::Returned),
            is_opaque: has(Attr::Naked)
                || has(Attr::PresplitCoroutine)
                || opaque.into_iter().any(|it| position_of(it).is_some()),
        }
    }

    pub fn limits_memory(&self) -> bool {
        self.effects.arguments & self.effects.other != ReadWrite::all()
    }
}

/// What is promised of an instruction that touches memory.
#[derive(Debug, Default)]
pub struct Access {
    /// The bits of the address that must be zero.
    pub misalignment: u64,
    pub tag: TagId,
    pub value: ValueFacts,
    pub rare: Option<Box<RareFacts>>,
}

#[derive(Debug, Default, PartialEq)]
pub struct RareFacts {
    pub volatile: bool,
    /// Another thread could see this or be seen by it, so that a loop around it makes progress.
    pub synchronizes: bool,
    pub invariant: bool,
    /// The root of the address, if the access is in its `!invariant.group`.
    pub group: Option<Value>,
    pub scopes: Option<Md>,
    pub no_alias: Option<Md>,
    pub access_groups: Vec<Md>,
    /// The offset, size and tag of each field of a `!tbaa.struct`.
    pub fields: Vec<(u64, u64, TagId)>,
    /// There is a promise in a form that is not checked.
    pub is_opaque: bool,
}

impl Access {
    pub const PLAIN: Self =
        Self { misalignment: 0, tag: 0, value: ValueFacts { no_undef: false, limits: None }, rare: None };

    pub fn read(program: &Program, func: &Function, inst: Inst) -> Self {
        let (module, access) = (program.module, func.op(inst).access());
        let attached = |check, kind| func.attached(inst, kind).filter(|_| program.checks(check));
        let (tag, address) = (attached(Check::Tbaa, MdKind::Tbaa), func.accessed(inst).map(|(address, _)| address));
        let field = |node, at| {
            let number = |at| module.md_int(node, at)?.to_u64();
            Some((number(at)?, number(at + 1)?, program.tag(module.md_operands(node).get(at + 2)?.node()?)))
        };
        // Clang puts a loop's own counter in the loop's group, and counts on its being promoted to a register.
        let is_variable =
            address.and_then(|it| func.definition(it)).is_some_and(|(_, op)| matches!(op, Op::Alloca { .. }));
        let groups =
            |node| if module.md_operands(node).is_empty() { vec![node] } else { nodes(module, node).collect() };
        let rare = RareFacts {
            volatile: func.is_volatile(inst),
            synchronizes: access.is_some_and(|access| access.ordering > AtomicOrdering::Unordered),
            invariant: program.checks(Check::Invariant) && is_invariant(func, inst),
            group: attached(Check::Invariant, MdKind::InvariantGroup).and(address).map(|address| root(func, address)),
            scopes: attached(Check::NoAlias, MdKind::AliasScope),
            no_alias: attached(Check::NoAlias, MdKind::NoAlias),
            access_groups: attached(Check::Parallel, MdKind::AccessGroup)
                .filter(|_| !is_variable)
                .map_or(vec![], groups),
            fields: attached(Check::Tbaa, MdKind::TbaaStruct)
                .map_or(vec![], |node| (0..).map_while(|index| field(node, 3 * index)).collect()),
            is_opaque: tag.is_some_and(|tag| tbaa::Tag::read(module, tag).is_none())
                || func.attachments(inst).iter().any(|&(kind, _)| is_unchecked(kind)),
        };
        Self {
            misalignment: access.filter(|_| program.checks(Check::Align)).map_or(0, |access| access.align.bytes() - 1),
            tag: tag.map_or(0, |tag| program.tag(tag)),
            value: ValueFacts::of_metadata(program, func, inst),
            rare: (rare != RareFacts::default()).then(|| Box::new(rare)),
        }
    }
}

fn is_invariant(func: &Function, inst: Inst) -> bool {
    let tag = func.attached(inst, MdKind::Tbaa).and_then(|tag| tbaa::Tag::read(func.module, tag));
    func.attached(inst, MdKind::InvariantLoad).is_some() || tag.is_some_and(|tag| tag.immutable)
}

pub fn claims_invariance(func: &Function) -> bool {
    func.all_insts().any(|inst| is_invariant(func, inst) || func.intrinsic(inst) == Some(Intrinsic::InvariantStart))
}

/// The nodes in a list.
pub fn nodes(module: &Module, list: Md) -> impl Iterator<Item = Md> + Clone {
    module.md_operands(list).iter().copied().filter_map(MdOperand::node)
}

/// The pointer that this one is a cast of, or a `getelementptr` by zero.
pub fn root(func: &Function, pointer: Value) -> Value {
    let same = |&pointer: &Value| match func.definition(pointer)? {
        (inst, Op::Cast(CastOp::BitCast | CastOp::AddrSpaceCast)) => Some(func.operand(inst, 0)),
        (inst, Op::Gep(_)) if func.operands(inst).skip(1).all(|it| func.module.is_zero(it)) => {
            Some(func.operand(inst, 0))
        }
        _ => None,
    };
    std::iter::successors(Some(pointer), same).take(MAX_CASTS).last().unwrap_or(pointer)
}

/// Whether this metadata makes a promise that no run checks.
fn is_unchecked(kind: AttachmentKind) -> bool {
    use MdKind::{Callees, Captures, NoAliasAddrSpace, NoFree, ParallelLoopAccess};
    matches!(kind, AttachmentKind::Known(Callees | Captures | NoAliasAddrSpace | NoFree | ParallelLoopAccess))
}
