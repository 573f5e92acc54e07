//! Instructions.

use backedge_ir::{
    Access, Align, AllocaRole, AtomicOrdering, AttachmentKind, Block, Edge, Function, Inst, MdKind, Op, SyncScope,
    Tail, Type, TypeData, Value,
};

use super::local_names::LocalNames;
use super::printer::Printer;

pub(super) struct BodyPrinter<'b, 'a> {
    pub out: &'b mut Printer<'a>,
    pub func: &'b Function<'b>,
    pub names: &'b LocalNames,
}

impl Printer<'_> {
    pub fn tail(&mut self, tail: Option<Tail>) -> &mut Self {
        match tail {
            Some(tail) => self.put(tail.name()).put(" "),
            None => self,
        }
    }

    fn ordering(&mut self, scope: SyncScope, ordering: AtomicOrdering) -> &mut Self {
        if let Some(name) = self.module.sync_scope_name(scope) {
            self.put(" syncscope(").quoted(name).put(")");
        }
        if ordering == AtomicOrdering::NotAtomic { self } else { self.put(" ").put(ordering.name()) }
    }
}

impl<'a> BodyPrinter<'_, 'a> {
    #[inline]
    pub fn with(&mut self, print: impl for<'p> FnOnce(&'p mut Printer<'a>) -> &'p mut Printer<'a>) -> &mut Self {
        print(self.out);
        self
    }

    #[inline]
    pub fn put(&mut self, text: impl AsRef<[u8]>) -> &mut Self {
        self.with(|out| out.put(text))
    }

    #[inline]
    fn ty(&mut self, ty: Type) -> &mut Self {
        self.with(|out| out.ty(ty))
    }

    #[inline]
    fn value(&mut self, value: Value) -> &mut Self {
        let names = self.names;
        self.with(|out| if value.is_constant() { out.constant(value) } else { out.local(names, value) })
    }

    #[inline]
    pub fn typed(&mut self, value: Value) -> &mut Self {
        match self.func.ty(value) {
            Type::PTR => self.put("ptr "),
            Type::I32 => self.put("i32 "),
            Type::I64 => self.put("i64 "),
            ty => self.ty(ty).put(" "),
        }
        .value(value)
    }

    #[inline]
    pub fn typed_list(&mut self, values: impl Iterator<Item = Value>) -> &mut Self {
        for (position, value) in values.enumerate() {
            self.out.put_if(position > 0, ", ");
            self.typed(value);
        }
        self
    }

    fn label(&mut self, block: Block) -> &mut Self {
        self.labels([block].into_iter())
    }

    fn labels(&mut self, blocks: impl Iterator<Item = Block>) -> &mut Self {
        self.out.list(blocks, |out, block| out.put("label ").block(self.names, block));
        self
    }

    pub fn inst(&mut self, inst: Inst) {
        let (func, op, ty) = (self.func, self.func.op(inst), self.func.ty(inst));
        if ty != Type::VOID {
            self.value(inst.into()).put(" = ");
        }
        if let Op::Call(site) = op {
            self.out.tail(func.module.call_site(site).tail);
        }
        // Text of a known length is copied without a call.
        match op {
            Op::Load(_) => self.out.put("load"),
            Op::Store(_) => self.out.put("store"),
            Op::Jump | Op::Branch => self.out.put("br"),
            Op::Gep(_) => self.out.put("getelementptr").flags(func.flags(inst)),
            Op::Call(_) => self.out.put("call").flags(func.flags(inst)),
            _ => self.out.put(op.name()).flags(func.flags(inst)).predicate(op),
        };
        let (operands, operand) = (func.operands(inst), |position| func.operand(inst, position));
        match op {
            Op::Binary(_) | Op::ICmp(_) | Op::FCmp(_) => self.put(" ").typed(operand(0)).put(", ").value(operand(1)),
            Op::Cast(_) => self.put(" ").typed(operand(0)).put(" to ").ty(ty),
            Op::Gep(source) => self.put(" ").ty(source).put(", ").typed_list(operands),
            Op::Load(access) => {
                self.qualifiers(access).ty(ty).put(", ").typed(operand(0)).access_end(inst, access, None)
            }
            Op::Store(access) => self.qualifiers(access).typed_list(operands).access_end(inst, access, None),
            Op::CmpXchg { access, failure, weak } => {
                self.out.put_if(weak, " weak").put_if(access.volatile, " volatile");
                self.put(" ").typed_list(operands).access_end(inst, access, Some(failure))
            }
            Op::AtomicRmw(rmw, access) => {
                self.out.put_if(access.volatile, " volatile").put(" ").put(rmw.name());
                self.put(" ").typed_list(operands).access_end(inst, access, None)
            }
            Op::Fence(ordering, scope) => self.with(|out| out.ordering(scope, ordering)),
            Op::Alloca { allocated, align, role } => self.alloca(inst, allocated, align, role),
            Op::Phi => self.phi(inst),
            Op::Call(_) => self.call(inst),
            Op::ExtractValue(indices) | Op::InsertValue(indices) => {
                let indices = func.module.indices(indices).iter().copied();
                self.put(" ").typed_list(operands).put(", ").with(|out| out.list(indices, Printer::number))
            }
            Op::VaArg => self.put(" ").typed(operand(0)).put(", ").ty(ty),
            Op::LandingPad { cleanup } => {
                self.out.put(" ").ty(ty).put_if(cleanup, "\n          cleanup");
                operands.fold(&mut *self, |printer, clause| {
                    let is_filter = matches!(func.module.type_data(func.ty(clause)), TypeData::Array { .. });
                    printer.put(if is_filter { "\n          filter " } else { "\n          catch " }).typed(clause)
                })
            }
            Op::CatchPad | Op::CleanupPad => {
                self.put(" within ").value(operand(0)).put(" [").typed_list(operands.skip(1)).put("]")
            }
            _ if op.is_terminator() => self.terminator(inst),
            _ => self.put(" ").typed_list(operands),
        };
        if let Some(location) = func.location(inst) {
            self.out.put(", !dbg ").node(location);
        }
        match *func.attachments(inst) {
            [] => {}
            [(AttachmentKind::Known(MdKind::Tbaa), tag)] => _ = self.out.put(", !tbaa ").node(tag),
            ref others => _ = self.out.attachments(", ", others),
        }
    }

    fn terminator(&mut self, inst: Inst) -> &mut Self {
        let (func, block) = (self.func, self.func.block_of(inst));
        let (mut targets, first) = (func.successors(block), func.operands(inst).next());
        let target = |index| func.target(Edge::new(block, index));
        let unwind = |printer: &mut Self, to: Option<Block>| {
            match to {
                Some(to) => printer.put(" unwind ").label(to),
                None => printer.put(" unwind to caller"),
            };
        };
        match (func.op(inst), first) {
            (Op::Jump, _) => self.put(" ").label(target(0)),
            (Op::Branch, Some(condition)) => self.put(" ").typed(condition).put(", ").labels(targets),
            (Op::Switch, Some(value)) => {
                self.put(" ").typed(value).put(", ").label(target(0)).put(" [");
                for (case, to) in func.operands(inst).zip(targets).skip(1) {
                    self.put("\n    ").typed(case).put(", ").label(to);
                }
                self.put("\n  ]")
            }
            (Op::IndirectBr, Some(address)) => self.put(" ").typed(address).put(", [").labels(targets).put("]"),
            (Op::Invoke(_), _) => {
                self.call(inst).put("\n          to ").label(target(0)).put(" unwind ").label(target(1))
            }
            (Op::CallBr(_), _) => {
                self.call(inst).put("\n          to ").label(target(0)).put(" [").labels(targets.skip(1)).put("]")
            }
            (Op::CatchSwitch { has_unwind_target }, Some(parent)) => {
                let to = has_unwind_target.then(|| targets.next_back()).flatten();
                unwind(self.put(" within ").value(parent).put(" [").labels(targets).put("]"), to);
                self
            }
            (Op::CatchRet, Some(pad)) => self.put(" from ").value(pad).put(" to ").label(target(0)),
            (Op::CleanupRet, Some(pad)) => {
                unwind(self.put(" from ").value(pad), targets.next());
                self
            }
            (Op::Return, None) => self.put(" void"),
            (_, Some(value)) => self.put(" ").typed(value),
            (_, None) => self,
        }
    }

    #[inline]
    fn qualifiers(&mut self, access: Access) -> &mut Self {
        self.out.put_if(access.ordering != AtomicOrdering::NotAtomic, " atomic").put_if(access.volatile, " volatile");
        self.put(" ")
    }

    #[inline]
    fn access_end(&mut self, inst: Inst, access: Access, failure: Option<AtomicOrdering>) -> &mut Self {
        if access.ordering != AtomicOrdering::NotAtomic {
            self.out.ordering(access.scope, access.ordering);
        }
        if let Some(failure) = failure {
            self.put(" ").put(failure.name());
        }
        self.align(inst, access.align)
    }

    #[inline]
    fn align(&mut self, inst: Inst, align: Align) -> &mut Self {
        if self.func.has_implicit_align(inst) {
            self
        } else {
            self.with(|out| out.put(", align ").number(align.bytes()))
        }
    }

    fn alloca(&mut self, inst: Inst, allocated: Type, align: Align, role: AllocaRole) -> &mut Self {
        let (module, count) = (self.func.module, self.func.operand(inst, 0));
        self.out
            .put_if(role == AllocaRole::InAlloca, " inalloca")
            .put_if(role == AllocaRole::SwiftError, " swifterror");
        self.put(" ").ty(allocated);
        if module.int(count) != Some(backedge_ir::Int::one(32)) {
            self.put(", ").typed(count);
        }
        match module.address_space(self.func.ty(inst)) {
            Some(space @ 1..) => self.align(inst, align).with(|out| out.put(", ").address_space(space)),
            _ => self.align(inst, align),
        }
    }

    fn phi(&mut self, phi: Inst) -> &mut Self {
        let (func, order) = (self.func, self.func.written_phi_order(phi));
        self.put(" ").ty(func.ty(phi));
        for position in 0..func.operand_count(phi) {
            let slot = order.map_or(position, |order| order[position] as usize);
            self.put(if position == 0 { " [ " } else { ", [ " }).value(func.operand(phi, slot));
            self.out.put(", ").block(self.names, func.use_block(phi, slot)).put(" ]");
        }
        self
    }

    fn call(&mut self, inst: Inst) -> &mut Self {
        let (func, module) = (self.func, self.func.module);
        let site = module.call_site(func.op(inst).call_site().expect("a call"));
        let signature = module.signature(site.function_type);
        let mut operands = func.operands(inst);
        let callee = operands.next_back().expect("a call has a callee");
        if let Some(convention) = site.calling_convention {
            self.out.put(" ").word(convention);
        }
        self.out.attributes(site.attributes.result);
        let space = module.address_space(func.ty(callee)).unwrap_or(0);
        if space != 0 || module.data_layout().program_address_space != 0 {
            self.out.put(" ").address_space(space);
        }
        self.put(" ")
            .ty(if signature.variadic { site.function_type } else { signature.result })
            .put(" ")
            .value(callee)
            .put("(");
        for (position, (&set, argument)) in site.attributes.parameters.iter().zip(&mut operands).enumerate() {
            let is_wrapped =
                signature.parameters.get(position) == Some(&Type::METADATA) && func.ty(argument) != Type::METADATA;
            self.out.put_if(position > 0, ", ").put_if(is_wrapped, "metadata ").ty(func.ty(argument)).attributes(set);
            self.put(" ").value(argument);
        }
        let forwards_rest = site.tail == Some(Tail::Must) && func.signature().variadic;
        self.out
            .ellipsis(forwards_rest, site.attributes.parameters.len())
            .put(")")
            .function_attributes(site.attributes.function);
        for (position, &(tag, count)) in site.bundles.iter().enumerate() {
            self.out.put(if position == 0 { " [ " } else { ", " }).quoted(tag);
            self.put("(").typed_list(operands.by_ref().take(count as usize)).put(")");
        }
        self.with(|out| out.put_if(!site.bundles.is_empty(), " ]"))
    }
}
