//! Calls: what the call site says, together with what the callee's declaration says.

use smallvec::SmallVec;

use crate::{
    Attr, AttrSet, Attributes, Behaviour, Constant, EntityRef, Function, FunctionHeader, GlobalId, Inst, Intrinsic,
    MemoryEffects, Module, ReadWrite, Symbol, Type, Value,
};

id! {
    /// Everything about a call but its operands.
    pub struct CallSite;
}

keywords! {
    pub enum Tail {
        May = b"tail",
        Must = b"musttail",
        Never = b"notail",
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct CallSiteData {
    pub function_type: Type,
    pub calling_convention: Option<Symbol>,
    pub tail: Option<Tail>,
    /// Has one set for each argument.
    pub attributes: Attributes,
    /// The tag and the number of operands of each bundle.
    pub bundles: Vec<(Symbol, u32)>,
}

impl CallSiteData {
    /// A call in the C convention with no attributes.
    pub fn plain(function_type: Type, arguments: usize) -> Self {
        let attributes =
            Attributes { parameters: SmallVec::from_elem(AttrSet::EMPTY, arguments), ..Default::default() };
        Self { function_type, calling_convention: None, tail: None, attributes, bundles: Vec::new() }
    }
}

impl Module {
    #[inline]
    pub fn intern_call_site(&self, data: &CallSiteData) -> CallSite {
        CallSite::new(self.call_sites.intern(data))
    }

    #[inline]
    pub fn call_site(&self, site: CallSite) -> &CallSiteData {
        self.call_sites.get(site.index())
    }
}

/// A view of a `call`, `invoke` or `callbr`. Argument `i` is operand `i` of the instruction.
#[derive(Clone, Copy)]
pub struct Call<'m> {
    module: &'m Module,
    pub site: &'m CallSiteData,
    pub callee: Value,
    /// The function that is called by name, if the call has that function's type.
    pub target: Option<(GlobalId, &'m FunctionHeader)>,
}

impl<'m> Function<'m> {
    #[inline]
    pub fn call(&self, inst: Inst) -> Option<Call<'m>> {
        self.op(inst).call_site().map(|site| self.call_at(inst, site))
    }

    fn call_at(&self, inst: Inst, site: CallSite) -> Call<'m> {
        let (module, site) = (self.module, self.module.call_site(site));
        let callee = self.operand(inst, self.operand_count(inst) - 1);
        let target = module.as_global(callee).and_then(|id| {
            let global = module.global(id);
            let header = global.header()?;
            (header.implicit || global.value_type == site.function_type).then_some((id, header))
        });
        Call { module, site, callee, target }
    }

    #[inline]
    pub fn intrinsic(&self, inst: Inst) -> Option<Intrinsic> {
        self.call_traits(inst)?.intrinsic()
    }
}

impl<'m> Call<'m> {
    #[inline]
    pub fn intrinsic(&self) -> Option<Intrinsic> {
        self.target?.1.intrinsic
    }

    /// The callee's name, or nothing for an indirect call.
    pub fn name(&self) -> &'m [u8] {
        self.target.map_or(&[], |(id, _)| self.module.global_name_bytes(id))
    }

    /// Whether the callee is an intrinsic, known to us or not.
    pub fn is_any_intrinsic(&self) -> bool {
        self.name().starts_with(b"llvm.")
    }

    /// Whether this is an intrinsic that we do not know. It may be convergent, or need constant operands, without
    /// its declaration saying so.
    pub fn is_unknown_intrinsic(&self) -> bool {
        self.intrinsic().is_none() && self.is_any_intrinsic()
    }

    pub fn is_inline_assembly(&self) -> bool {
        matches!(self.module.constant(self.callee), Some(Constant::InlineAssembly(_)))
    }

    pub fn argument_count(&self) -> usize {
        self.site.attributes.parameters.len()
    }

    /// Whether the call or the callee has this function attribute.
    pub fn has(&self, attr: Attr) -> bool {
        self.module.has_attr(self.site.attributes.function, attr) || self.callee_has(attr)
    }

    /// Whether the callee has this function attribute, so that it holds wherever the call stands.
    pub fn callee_has(&self, attr: Attr) -> bool {
        let Some((_, header)) = self.target else { return false };
        let implied = |intrinsic: Intrinsic| match attr {
            Attr::NoUnwind | Attr::WillReturn | Attr::NoFree | Attr::NoCallback => true,
            Attr::NoSync => !intrinsic.is_copy() && !intrinsic.is_fill(),
            Attr::Speculatable => intrinsic.behaviour() == Behaviour::Speculatable,
            Attr::Convergent => intrinsic == Intrinsic::IsConstant,
            _ => false,
        };
        self.module.has_attr(header.attributes.function, attr) || header.intrinsic.is_some_and(implied)
    }

    /// The attributes of the result: those of the call, then those of the callee.
    pub fn result_attributes(&self) -> [AttrSet; 2] {
        [self.site.attributes.result, self.target.map_or(AttrSet::EMPTY, |(_, header)| header.attributes.result)]
    }

    /// The attributes of an argument: those of the call, then those of the callee.
    pub fn argument_attributes(&self, position: usize) -> [AttrSet; 2] {
        let declared = self.target.map_or(AttrSet::EMPTY, |(_, header)| header.attributes.parameter(position));
        [self.site.attributes.parameter(position), declared]
    }

    pub fn result_has(&self, attr: Attr) -> bool {
        self.result_attributes().iter().any(|&set| self.module.has_attr(set, attr))
    }

    pub fn argument_has(&self, position: usize, attr: Attr) -> bool {
        self.argument_attributes(position).iter().any(|&set| self.module.has_attr(set, attr))
    }

    pub fn memory_effects(&self) -> MemoryEffects {
        let mut effects = self.module.memory_effects(self.site.attributes.function).intersection(self.callee_effects());
        if let Some(Constant::InlineAssembly(assembly)) = self.module.constant(self.callee)
            && assembly.options.iter().any(|&option| self.module.bytes(option) == b"sideeffect")
        {
            effects.inaccessible = ReadWrite::all();
        }
        // Passing an argument by value copies it, whatever the callee does.
        if self.site.attributes.parameters.iter().any(|&set| self.module.has_attr(set, Attr::ByVal)) {
            effects.arguments |= ReadWrite::READ;
        }
        effects
    }

    /// What the callee and the operand bundles may do, leaving aside the call's own attributes.
    pub fn callee_effects(&self) -> MemoryEffects {
        let declared = match self.target {
            Some((_, FunctionHeader { intrinsic: Some(intrinsic), .. })) => intrinsic.memory_effects(),
            Some((_, header)) => self.module.memory_effects(header.attributes.function),
            None => MemoryEffects::ANY,
        };
        let of_bundle = |&(tag, _): &(Symbol, u32)| match self.module.bytes(tag) {
            _ if self.intrinsic() == Some(Intrinsic::Assume) => MemoryEffects::NONE,
            b"ptrauth" | b"kcfi" | b"convergencectrl" => MemoryEffects::NONE,
            b"deopt" | b"funclet" => MemoryEffects::everywhere(ReadWrite::READ),
            _ => MemoryEffects::ANY,
        };
        self.site.bundles.iter().map(of_bundle).fold(declared, MemoryEffects::union)
    }
}
