//! The objects that a pointer may point into.

use backedge_ir::{Attr, CastOp, Constant, Function, GlobalKind, Inst, Intrinsic, Linkage, Op, Value, ValueKind};
use smallvec::{SmallVec, smallvec};

/// How many values are visited on the way from a pointer to its objects.
const SEARCH_BUDGET: usize = 24;

/// Where a pointer comes from. The kinds up to `Global` are objects of their own, distinct from each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ObjectKind {
    Stack,
    /// The result of a `noalias` call.
    Allocation,
    /// A `noalias` or `byval` argument.
    OwnArgument,
    Global,
    Argument,
    /// A pointer that was loaded, returned or made from an integer, and so points only to what had escaped by then.
    Foreign,
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Object {
    pub value: Value,
    pub kind: ObjectKind,
}

impl Object {
    /// Every object that a pointer may be based on, through offsets, casts, phis and selects.
    #[inline]
    pub fn all_under(func: &Function, pointer: Value) -> SmallVec<[Self; 2]> {
        if !pointer.is_constant() && pointer.as_inst().is_none_or(|inst| carried_operands(func, inst).is_empty()) {
            return Self::classify(func, pointer)
                .map_or_else(SmallVec::new, |it| SmallVec::from_buf_and_len([it; 2], 1));
        }
        Self::search(func, pointer)
    }

    #[inline(never)]
    fn search(func: &Function, pointer: Value) -> SmallVec<[Self; 2]> {
        let mut seen: SmallVec<[Value; SEARCH_BUDGET]> = smallvec![pointer];
        let (mut objects, mut next) = (SmallVec::new(), 0);
        while let Some(&value) = seen.get(next) {
            next += 1;
            let expression = match func.module.constant(value) {
                Some(Constant::Expression(it)) if matches!(it.op, Op::Gep(_)) || is_pointer_cast(it.op) => Some(it),
                _ => None,
            };
            let positions = value.as_inst().map_or(0..0, |inst| carried_operands(func, inst));
            if positions.is_empty() && expression.is_none() {
                objects.extend(Self::classify(func, value));
                continue;
            }
            if seen.len() + positions.len() >= SEARCH_BUDGET {
                return smallvec![Self { value: pointer, kind: ObjectKind::Unknown }];
            }
            let operands = positions.filter_map(|position| Some(func.operand(value.as_inst()?, position)));
            for source in operands.chain(expression.map(|it| it.operands[0])) {
                if !seen.contains(&source) {
                    seen.push(source);
                }
            }
        }
        objects
    }

    /// `None` for a pointer through which nothing may be accessed.
    fn classify(func: &Function, value: Value) -> Option<Self> {
        let module = func.module;
        let kind = match value.kind() {
            ValueKind::Argument(position) => {
                let has = |attr| module.has_attr(func.argument_attributes(position), attr);
                if has(Attr::NoAlias) || has(Attr::ByVal) { ObjectKind::OwnArgument } else { ObjectKind::Argument }
            }
            ValueKind::Inst(inst) => match func.op(inst) {
                Op::Alloca { .. } => ObjectKind::Stack,
                Op::Load(_) | Op::Cast(CastOp::IntToPtr) | Op::ExtractValue(_) | Op::ExtractElement => {
                    ObjectKind::Foreign
                }
                _ if func.allocates(inst) => ObjectKind::Allocation,
                op if op.call_site().is_some() && !func.is_unknown_intrinsic(inst) => ObjectKind::Foreign,
                _ => ObjectKind::Unknown,
            },
            ValueKind::Constant => match *module.constant(value)? {
                Constant::Poison => return None,
                Constant::Zero if !func.null_is_valid(func.ty(value)) => return None,
                Constant::Global(id)
                    if matches!(module.global(id).kind, GlobalKind::Variable { .. } | GlobalKind::Function(_)) =>
                {
                    ObjectKind::Global
                }
                // Like an argument, it was fixed before the function began.
                _ => ObjectKind::Argument,
            },
        };
        Some(Self { value, kind })
    }

    /// Whether nothing outside this run of the function can reach the object until its address escapes.
    pub fn is_local(self) -> bool {
        self.kind <= ObjectKind::OwnArgument
    }

    /// The size of the whole object, if it is known.
    pub(super) fn size(self, func: &Function) -> Option<u64> {
        let module = func.module;
        match (self.kind, func.definition(self.value)) {
            _ if !module.data_layout().is_known => None,
            (_, Some((inst, Op::Alloca { align, .. }))) => {
                func.alloca_bytes(inst)?.checked_next_multiple_of(align.bytes())
            }
            (ObjectKind::Global, _) => {
                let global = module.global(module.as_global(self.value)?);
                let is_final = matches!(global.kind, GlobalKind::Variable { initializer: Some(_), .. })
                    && !global.is_interposable(module)
                    && global.linkage != Linkage::Appending;
                let size = module.alloc_size(global.value_type).filter(|_| is_final)?;
                size.checked_next_multiple_of(global.align().map_or(1, |align| align.bytes()))
            }
            _ => None,
        }
    }

    /// Whether the object stays as it is while the function runs.
    pub(super) fn is_constant(self, func: &Function) -> bool {
        let module = func.module;
        match (self.kind, self.value.kind()) {
            (ObjectKind::OwnArgument, ValueKind::Argument(position)) => {
                let has = |attr| module.has_attr(func.argument_attributes(position), attr);
                has(Attr::NoAlias) && has(Attr::ReadOnly)
            }
            (ObjectKind::Global, _) => module
                .as_global(self.value)
                .is_some_and(|id| matches!(module.global(id).kind, GlobalKind::Variable { constant: true, .. })),
            _ => false,
        }
    }
}

fn is_pointer_cast(op: Op) -> bool {
    matches!(op, Op::Cast(CastOp::BitCast | CastOp::AddrSpaceCast))
}

/// The operands whose object the result of `inst` points into. They are not otherwise captured or accessed.
#[inline]
pub(super) fn carried_operands(func: &Function, inst: Inst) -> std::ops::Range<usize> {
    use Intrinsic::{LaunderInvariantGroup, PtrMask, StripInvariantGroup, ThreadLocalAddress};
    let carried = match func.op(inst) {
        Op::Phi => 0..func.operand_count(inst),
        Op::Select => 1..3,
        Op::Gep(_) => 0..1,
        Op::Call(_) => match func.intrinsic(inst) {
            Some(LaunderInvariantGroup | StripInvariantGroup | PtrMask | ThreadLocalAddress) => 0..1,
            _ => return 0..0,
        },
        op if is_pointer_cast(op) => 0..1,
        _ => return 0..0,
    };
    if func.module.is_pointer(func.ty(inst)) { carried } else { 0..0 }
}
