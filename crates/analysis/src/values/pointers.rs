//! What the objects that pointers point into say of their addresses.

use backedge_ir::{
    Align, Attr, AttrSet, Constant, Flags, Function, GlobalKind, Int, IntPredicate, Intrinsic, Linkage, MdKind, Module,
    Op, Value, ValueKind,
};

/// How many constant steps are taken from an address towards its base.
const STEP_BUDGET: usize = 8;

/// A pointer as a base and a constant number of bytes.
#[derive(Clone, Copy)]
pub(super) struct Address {
    pub base: Value,
    pub offset: i64,
    /// The flags that all steps have.
    pub flags: Flags,
}

impl Address {
    pub fn of(func: &Function, pointer: Value) -> Self {
        let module = func.module;
        let step = |from: &Self| {
            let (base, step, flags) = match (func.definition(from.base), module.constant(from.base)) {
                (Some((inst, Op::Gep(_))), _) if func.operands(inst).skip(1).all(Value::is_constant) => {
                    (func.operand(inst, 0), func.gep_offset(inst)?, func.flags(inst))
                }
                (_, Some(Constant::Expression(it))) => {
                    let Op::Gep(source) = it.op else { return None };
                    let step = module.gep_offset(source, func.ty(from.base), it.operands[1..].iter().copied())?;
                    (it.operands[0], step, it.flags)
                }
                _ => return None,
            };
            let width = module.int_width(module.index_type(func.ty(base))).filter(|_| step.scaled.is_empty())?;
            let offset = Int::from_signed(width, from.offset.wrapping_add(step.constant).into()).to_i64()?;
            Some(Self { base, offset, flags: flags & from.flags })
        };
        let whole = Self { base: pointer, offset: 0, flags: Flags::INBOUNDS | Flags::NUW };
        let budget = if module.data_layout().is_known { STEP_BUDGET } else { 0 };
        std::iter::successors(Some(whole), step).take(budget).last().unwrap_or(whole)
    }

    /// Whether this points at a byte of an object that shares its address with no other.
    fn is_inside_own_storage(self, func: &Function) -> bool {
        let module = func.module;
        let size = match func.definition(self.base) {
            Some((inst, Op::Alloca { .. })) if func.has_inst(inst) && func.block_of(inst) == func.entry() => {
                func.alloca_bytes(inst)
            }
            _ => module.as_global(self.base).map(|id| module.global(id)).and_then(|global| match global.kind {
                _ if global.is_interposable(module) => None,
                _ if global.unnamed_addr.is_some_and(|it| module.bytes(it) == b"unnamed_addr") => None,
                GlobalKind::Variable { .. } => module.alloc_size(global.value_type),
                GlobalKind::Function(_) => Some(1),
                _ => None,
            }),
        };
        module.data_layout().is_known && u64::try_from(self.offset).is_ok_and(|offset| Some(offset) < size)
    }
}

/// Compares two scalar pointers by their bases and offsets.
pub(super) fn compare(func: &Function, predicate: IntPredicate, left: Value, right: Value) -> Option<bool> {
    let (a, b) = (Address::of(func, left), Address::of(func, right));
    if a.base == b.base {
        let is_ordered = !predicate.is_signed() && (a.flags & b.flags).contains(Flags::INBOUNDS);
        (predicate.is_equality() || is_ordered).then(|| predicate.accepts(a.offset.cmp(&b.offset)))
    } else {
        let differ = predicate.is_equality() && a.is_inside_own_storage(func) && b.is_inside_own_storage(func);
        differ.then_some(predicate == IntPredicate::Ne)
    }
}

/// The alignment of an address in a stack slot or a global variable.
pub(super) fn alignment(func: &Function, pointer: Value) -> Option<Align> {
    let (module, address) = (func.module, Address::of(func, pointer));
    let align = match address.base.kind() {
        ValueKind::Argument(position) => module.attr_align(func.argument_attributes(position))?,
        ValueKind::Inst(inst) => match func.op(inst) {
            Op::Alloca { align, .. } => align,
            _ => return None,
        },
        ValueKind::Constant => {
            Some(module.global(module.as_global(address.base)?)).filter(|it| it.header().is_none())?.align()?
        }
    };
    Some(align.at_offset(address.offset as u64))
}

/// Whether a pointer is not null by what it is, or by a promise that it bears.
pub(super) fn is_declared_non_null(func: &Function, pointer: Value) -> bool {
    let (module, ty) = (func.module, func.ty(pointer));
    if !module.is_pointer(ty) {
        return false;
    }
    let objects_are = !func.null_is_valid(ty);
    let promises = |set: AttrSet| {
        module.has_attr(set, Attr::NonNull)
            || (objects_are
                && (module.attr_int(set, Attr::Dereferenceable) > Some(0) || module.has_attr(set, Attr::ByVal)))
    };
    match pointer.kind() {
        ValueKind::Argument(position) => promises(func.argument_attributes(position)),
        ValueKind::Constant => {
            let address = Address::of(func, pointer);
            objects_are && address.flags.contains(Flags::INBOUNDS) && is_object(module, address.base)
        }
        ValueKind::Inst(inst) => match func.op(inst) {
            Op::Alloca { .. } => objects_are,
            Op::Load(_) => func.attached(inst, MdKind::NonNull).is_some(),
            _ => func.call(inst).is_some_and(|call| {
                call.result_attributes().into_iter().any(promises)
                    || (objects_are
                        && call.intrinsic() == Some(Intrinsic::ThreadLocalAddress)
                        && is_object(module, func.operand(inst, 0)))
            }),
        },
    }
}

fn is_object(module: &Module, constant: Value) -> bool {
    module.as_global(constant).map(|id| module.global(id)).is_some_and(|global| {
        let is_absolute = module.attached(global.attachments, MdKind::AbsoluteSymbol).is_some();
        matches!(global.kind, GlobalKind::Variable { .. } | GlobalKind::Function(_))
            && global.linkage != Linkage::ExternWeak
            && !is_absolute
    })
}
