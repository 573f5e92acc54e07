//! Whether an instruction may run where the program did not run it.

use backedge_ir::{
    Align, Attr, AttrSet, AttrValue, BinaryOp, CastOp, Constant, Flags, Function, GlobalId, GlobalKind, Inst, Int,
    Intrinsic, Linkage, MdKind, Module, Op, ReadWrite, Value, ValueKind,
};

use crate::memory::lifetime::{is_still_allocated, may_free, outlives_call};

/// How many steps are taken from an address towards the object that it points into.
const ADDRESS_BUDGET: u32 = 16;
/// How many instructions are searched for an access that proves an address readable, or for a call that frees it.
const SCAN_BUDGET: usize = 32;

/// Whether running `inst` just before `at` can have no effect and no undefined behaviour, given that its operands are
/// available there and that it loses its facts. Whether a load reads the same there is not asked.
///
/// The answer may rest on facts of the operands, which speculating *them* drops. So ask only once they have moved, or
/// use [`can_speculate_after`].
pub fn can_speculate(func: &Function, inst: Inst, at: Inst) -> bool {
    can_speculate_after(func, inst, at, &[])
}

/// Like [`can_speculate`], for a plan: the instructions in `moving` will be speculated too, so their facts do not count.
pub fn can_speculate_after(func: &Function, inst: Inst, at: Inst, moving: &[Inst]) -> bool {
    let module = func.module;
    match func.op(inst) {
        Op::Binary(op) if op.can_trap() => {
            let [dividend, divisor] = func.operand_array(inst).map(|value| module.splat_int(value));
            let cannot_overflow = |divisor: Int| {
                matches!(op, BinaryOp::UDiv | BinaryOp::URem)
                    || !divisor.is_all_ones()
                    || dividend.is_some_and(|dividend| dividend != Int::signed_min(dividend.width()))
            };
            divisor.is_some_and(|divisor| !divisor.is_zero() && cannot_overflow(divisor))
        }
        Op::Binary(_) | Op::FNeg | Op::Cast(_) | Op::ICmp(_) | Op::FCmp(_) | Op::Select | Op::Freeze | Op::Gep(_) => {
            true
        }
        Op::ExtractElement | Op::InsertElement => {
            func.operand(inst, func.operand_count(inst) - 1).is_constant() || !func.checks_initialization()
        }
        Op::ShuffleVector | Op::ExtractValue(_) | Op::InsertValue(_) => true,
        Op::Load(access) => {
            access.is_unordered()
                && module.store_size(func.ty(inst)).is_some_and(|size| {
                    Search::new(func, moving).can_read(func.operand(inst, 0), size, access.align, at)
                })
        }
        Op::Call(_) => func.call(inst).is_some_and(|call| {
            let demands = |&set: &AttrSet| {
                let undefined_if_broken = [Attr::NoUndef, Attr::Dereferenceable, Attr::DereferenceableOrNull];
                undefined_if_broken.into_iter().any(|attr| module.has_attr(set, attr))
            };
            // There `noundef` cannot be dropped, and all arguments of a function that it does not model are checked.
            let may_be_reported = || {
                let attributes = &call.site.attributes;
                call.intrinsic().is_none() || attributes.parameters.iter().chain([&attributes.result]).any(demands)
            };
            call.callee_has(Attr::Speculatable)
                && !(func.checks_initialization() && may_be_reported())
                && call.callee_effects().overall() == ReadWrite::empty()
                && func.memory_access(inst).is_empty()
                && call.site.bundles.is_empty()
                && !call.has(Attr::StrictFp)
                && !call.target.is_some_and(|(_, header)| header.attributes.parameters.iter().any(demands))
                && func.can_duplicate(inst)
        }),
        _ => false,
    }
}

/// Whether the instruction is sure to pass control on, with no input or output. Only then may what follows it, and
/// perhaps has undefined behaviour, run before it.
pub fn is_quiet(func: &Function, inst: Inst) -> bool {
    func.always_continues(inst) && (!func.writes_hidden_state(inst) || func.intrinsic(inst).is_some())
}

/// Whether a load of `size` bytes at `address`, with this alignment, may be added just before `at`.
pub fn can_read(func: &Function, address: Value, size: u64, align: Align, at: Inst) -> bool {
    Search::new(func, &[]).can_read(address, size, align, at)
}

/// Whether `size` bytes at `address` lie in an object, or in the part of one that an attribute says can be read.
/// Whether the object has been freed since is not asked.
pub fn is_dereferenceable(func: &Function, address: Value, size: u64) -> bool {
    func.module.data_layout().is_known && Search::new(func, &[]).covers(address, 0, size, Align::ONE)
}

/// Whether the same bytes were accessed shortly before `at`, on the only way there, with nothing between that frees.
fn was_just_accessed(func: &Function, address: Value, size: u64, align: Align, at: Inst) -> bool {
    let proves = |inst| {
        let Some(((other, ty), access)) = func.accessed(inst).zip(func.op(inst).access()) else { return false };
        other == address && !access.volatile && access.align >= align && func.module.store_size(ty) >= Some(size)
    };
    sure_to_have_run(func, at)
        .take_while(|&inst| !may_free(func, inst) && func.intrinsic(inst) != Some(Intrinsic::LifetimeEnd))
        .any(proves)
}

/// The instructions just before `at`, nearest first, for as far back as there is only one way.
fn sure_to_have_run(func: &Function, at: Inst) -> impl Iterator<Item = Inst> {
    let before = |&inst: &Inst| {
        func.previous(inst).or_else(|| Some(func.terminator(func.single_in_edge(func.block_of(inst))?.from)))
    };
    std::iter::successors(before(&at), before).take(SCAN_BUDGET)
}

/// What is known of the memory that a pointer points to.
struct Extent {
    bytes: u64,
    align: Align,
    /// The extent is known only where the pointer is defined, and a later call may free the object.
    can_be_freed: bool,
}

struct Search<'a> {
    func: &'a Function<'a>,
    moving: &'a [Inst],
    budget: u32,
    /// Where the object must still be alive, if anywhere.
    at: Option<Inst>,
}

impl<'a> Search<'a> {
    fn new(func: &'a Function, moving: &'a [Inst]) -> Self {
        Self { func, moving, budget: ADDRESS_BUDGET, at: None }
    }

    fn can_read(mut self, address: Value, size: u64, align: Align, at: Inst) -> bool {
        self.at = Some(at);
        self.func.module.data_layout().is_known
            && !self.func.checks_every_load()
            && (self.covers(address, 0, size, align) || was_just_accessed(self.func, address, size, align, at))
    }

    /// Whether `size` bytes, from `offset` bytes after `base` on, can be read and have this alignment.
    fn covers(&mut self, base: Value, offset: i64, size: u64, align: Align) -> bool {
        let (func, module) = (self.func, self.func.module);
        let Some(budget) = self.budget.checked_sub(1) else { return false };
        self.budget = budget;
        let fits = |extent: Extent| {
            u64::try_from(offset).is_ok_and(|offset| {
                offset.checked_add(size).is_some_and(|end| end <= extent.bytes)
                    && extent.align.at_offset(offset) >= align
            }) && self.at.is_none_or(|at| !extent.can_be_freed || is_still_allocated(func, base, at))
        };
        if self.extent(base).is_some_and(fits) {
            return true;
        }
        let (op, flags, operands) = match (func.definition(base), module.constant(base)) {
            (Some((inst, op)), _) => (op, func.flags(inst), func.operand_list(inst)),
            (_, Some(Constant::Expression(expression))) => {
                (expression.op, expression.flags, expression.operands[..].into())
            }
            _ => return false,
        };
        match op {
            Op::Gep(source) => {
                // A step backwards could make the address poison through its flags, even where it stays in the object.
                let steps_forward =
                    operands[1..].iter().all(|&index| module.int(index).is_some_and(|it| !it.is_negative()));
                let step = module.gep_offset(source, func.ty(base), operands[1..].iter().copied());
                let total = step.filter(|it| it.scaled.is_empty()).and_then(|step| step.constant.checked_add(offset));
                (flags == Flags::empty() || (steps_forward && offset >= 0))
                    && total.is_some_and(|total| self.covers(operands[0], total, size, align))
            }
            Op::Cast(CastOp::BitCast) => self.covers(operands[0], offset, size, align),
            // A select is left out: its condition may be poison, and then so is the address.
            _ => false,
        }
    }

    fn extent(&self, pointer: Value) -> Option<Extent> {
        let (func, module) = (self.func, self.func.module);
        let inst = match pointer.kind() {
            ValueKind::Constant => return global_extent(module, module.as_global(pointer)?),
            ValueKind::Argument(position) => {
                let extent = attribute_extent(module, &[func.argument_attributes(position)])?;
                return Some(Extent { can_be_freed: !outlives_call(func, position), ..extent });
            }
            ValueKind::Inst(inst) if self.moving.contains(&inst) => return None,
            ValueKind::Inst(inst) => inst,
        };
        let number = |kind| module.md_int(func.attached(inst, kind)?, 0)?.to_u64();
        Some(match func.op(inst) {
            Op::Alloca { align, .. } => {
                let bytes = func.alloca_bytes(inst)?;
                // One outside the entry block may be released by `llvm.stackrestore`.
                return (func.block_of(inst) == func.entry()).then_some(Extent { bytes, align, can_be_freed: false });
            }
            Op::Load(_) | Op::Cast(CastOp::IntToPtr) => {
                let or_null =
                    number(MdKind::DereferenceableOrNull).filter(|_| func.attached(inst, MdKind::NonNull).is_some());
                let align = number(MdKind::Align).and_then(Align::from_bytes).unwrap_or(Align::ONE);
                let bytes = number(MdKind::Dereferenceable).or(or_null)?;
                Extent { bytes, align, can_be_freed: func.attached(inst, MdKind::NoFree).is_none() }
            }
            _ => attribute_extent(module, &func.call(inst)?.result_attributes())?,
        })
    }
}

fn global_extent(module: &Module, id: GlobalId) -> Option<Extent> {
    let global = module.global(id);
    let is_variable = matches!(global.kind, GlobalKind::Variable { .. }) && global.linkage != Linkage::ExternWeak;
    let align = global.align().unwrap_or_else(|| module.abi_align(global.value_type));
    Some(Extent { bytes: module.store_size(global.value_type).filter(|_| is_variable)?, align, can_be_freed: false })
}

fn attribute_extent(module: &Module, sets: &[AttrSet]) -> Option<Extent> {
    let is_non_null = sets.iter().any(|&set| module.has_attr(set, Attr::NonNull));
    let bytes_of = |&set: &AttrSet| {
        let in_memory = [Attr::ByVal, Attr::ByRef, Attr::StructRet, Attr::InAlloca].map(|attr| {
            match module.attr_value(set, attr) {
                Some(AttrValue::Type(ty)) => module.store_size(ty),
                _ => None,
            }
        });
        let or_null = module.attr_int(set, Attr::DereferenceableOrNull).filter(|_| is_non_null);
        in_memory.into_iter().chain([module.attr_int(set, Attr::Dereferenceable), or_null]).max()?
    };
    let align = sets.iter().filter_map(|&set| module.attr_align(set)).max().unwrap_or(Align::ONE);
    Some(Extent { bytes: sets.iter().filter_map(bytes_of).max()?, align, can_be_freed: true })
}
