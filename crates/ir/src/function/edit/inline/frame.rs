//! The callee's stack: its slots become the caller's, and live only while its copy runs.

use smallvec::SmallVec;

use super::Inliner;
use crate::{
    Align, AllocaRole, Attr, AttrValue, CallSiteData, EntityRef, Flags, Function, Inst, Intrinsic, Module, Op, Type,
    Value,
};

pub(super) struct Frame {
    /// The slots whose lifetimes we mark.
    marked: SmallVec<[Inst; 4]>,
    /// The stack pointer before the copy, if that allocates as it runs.
    saved_stack: Option<Value>,
}

impl Function<'_> {
    /// Whether this is an `alloca` that is part of the fixed frame.
    pub fn is_static_alloca(&self, inst: Inst) -> bool {
        matches!(self.op(inst), Op::Alloca { role: AllocaRole::Plain | AllocaRole::SwiftError, .. })
            && self.block_of(inst) == self.entry()
            && self.operand(inst, 0).is_constant()
    }

    /// The size of an `alloca` whose count is a constant.
    pub fn alloca_bytes(&self, inst: Inst) -> Option<u64> {
        let Op::Alloca { allocated, .. } = self.op(inst) else { return None };
        self.module.alloc_size(allocated)?.checked_mul(self.module.int(self.operand(inst, 0))?.to_u64()?)
    }
}

impl Inliner<'_, '_> {
    pub(super) fn open_frame(&mut self) -> Frame {
        let (callee, call) = (self.callee, self.call);
        let mut marked: SmallVec<[Inst; 4]> = SmallVec::new();
        let (mut has_dynamic_slot, mut has_own_markers) = (false, SmallVec::<[Value; 8]>::new());
        for inst in callee.all_insts() {
            if callee.is_static_alloca(inst) {
                let copy = self.copy(inst, callee.op(inst));
                self.func.notes[copy].location = None;
                self.add_to_frame(copy);
                marked.push(inst);
            } else if callee.intrinsic(inst) == Some(Intrinsic::LifetimeStart) {
                has_own_markers.push(callee.operand(inst, callee.operand_count(inst) - 2));
            } else {
                has_dynamic_slot |= matches!(callee.op(inst), Op::Alloca { .. });
            }
        }
        // Before LLVM 22 a marker may name a slot through another pointer.
        let are_direct = has_own_markers.iter().all(|it| it.as_inst().is_some_and(|it| callee.is_static_alloca(it)));
        let has_own_markers: rustc_hash::FxHashSet<Value> = has_own_markers.into_iter().collect();
        marked.retain(|slot| {
            are_direct && !has_own_markers.contains(&(*slot).into()) && !callee.is_swift_error((*slot).into())
        });
        marked.iter_mut().for_each(|slot| *slot = self.copies[slot.index()].expect("it has been copied"));
        marked.iter().for_each(|&slot| mark_lifetime(self.func, Intrinsic::LifetimeStart, slot, call));
        for position in 0..self.arguments.len() {
            marked.extend(self.copy_by_value(position));
        }
        let saved_stack = has_dynamic_slot.then(|| {
            let name = stack_intrinsic(self.func.module, "llvm.stacksave");
            self.func.before(call).call_named(&name, Type::PTR, &[]).into()
        });
        Frame { marked, saved_stack }
    }

    pub(super) fn close_frame(&mut self, frame: Frame, at: Inst) {
        if let Some(saved) = frame.saved_stack {
            let name = stack_intrinsic(self.func.module, "llvm.stackrestore");
            self.func.before(at).call_named(&name, Type::VOID, &[saved]);
        }
        frame.marked.iter().for_each(|&slot| mark_lifetime(self.func, Intrinsic::LifetimeEnd, slot, at));
    }

    fn add_to_frame(&mut self, slot: Inst) {
        let entry = self.func.entry();
        self.func.link_inst(slot, entry, Some(self.func.first_inst(entry)));
    }

    /// Gives the callee its own copy of a `byval` argument.
    fn copy_by_value(&mut self, position: usize) -> Option<Inst> {
        let (module, attributes) = (self.func.module, self.callee.argument_attributes(position));
        let AttrValue::Type(allocated) = module.attr_value(attributes, Attr::ByVal)? else { return None };
        let align = module.attr_align(attributes).unwrap_or(Align::ONE).max(module.abi_align(allocated));
        let (source, size) = (self.arguments[position], module.store_size(allocated).expect("no obstacle was found"));
        let ty = self.func.ty(source);
        let slot =
            self.func.allocate_inst(Op::Alloca { allocated, align, role: AllocaRole::Plain }, Flags::empty(), ty);
        self.func.set_all_operands(slot, &[module.const_signed(Type::I32, 1)]);
        self.add_to_frame(slot);
        mark_lifetime(self.func, Intrinsic::LifetimeStart, slot, self.call);
        let length = module.const_signed(Type::I64, size.into());
        self.func.before(self.call).transfer(Intrinsic::MemCpy, [slot.into(), source, length], [Some(align), None]);
        self.arguments[position] = slot.into();
        Some(slot)
    }
}

/// LLVM 18 added a suffix, and still reads the name without it.
fn stack_intrinsic(module: &Module, name: &str) -> String {
    Some(format!("{name}.p0")).filter(|name| module.find_global(name).is_some()).unwrap_or(name.into())
}

/// The markers lost an argument in LLVM 22, so they are added only where the input declares them and shows their form.
fn mark_lifetime(func: &mut Function, marker: Intrinsic, slot: Inst, at: Inst) {
    let module = func.module;
    let declared = |name| {
        module.find_global(name).filter(|&id| module.global(id).header().is_some_and(|it| it.intrinsic.is_some()))
    };
    let Some((start, end)) = declared("llvm.lifetime.start.p0").zip(declared("llvm.lifetime.end.p0")) else { return };
    let size = func.alloca_bytes(slot);
    let Some(size) = size.filter(|&size| size > 0 && func.ty(slot) == Type::PTR && module.data_layout().is_known)
    else {
        return;
    };
    let id = if marker == Intrinsic::LifetimeStart { start } else { end };
    let function_type = module.global(id).value_type;
    let operands = [module.const_signed(Type::I64, size.into()), slot.into(), module.global_address(id)];
    let count = module.signature(function_type).parameters.len();
    let site = module.intern_call_site(&CallSiteData::plain(function_type, count));
    func.insert(at, Op::Call(site), Flags::empty(), Type::VOID, &operands[2 - count..]);
}
