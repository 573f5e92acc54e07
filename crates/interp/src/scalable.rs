//! Scalable vectors, which are fixed ones once a run has its `vscale`.

use std::ops::RangeInclusive;

use backedge_ir::{AttrValue, Attribute, Function, Intrinsic, Module, Op, Type, TypeData};

use crate::program::Program;

fn is_scalable(module: &Module, ty: Type) -> bool {
    let is_vector = |ty: &Type| matches!(module.structure(*ty), TypeData::Vector { scalable: true, .. });
    match module.structure(ty) {
        TypeData::Struct { fields, .. } => fields.iter().any(is_vector),
        TypeData::Array { element, .. } => is_vector(element),
        _ => is_vector(&ty),
    }
}

/// The values that a function's `vscale_range` allows.
pub fn vscale_range(func: &Function) -> RangeInclusive<u32> {
    let module = func.module;
    let read = |attribute: &Attribute| match *attribute {
        Attribute::Unknown(name, AttrValue::Opaque(text)) if module.bytes(name) == b"vscale_range" => {
            let text = String::from_utf8_lossy(module.bytes(text));
            let mut numbers = text.split(',').map(|number| number.trim_matches(['(', ')', ' ']).parse::<u32>().ok());
            let least = numbers.next()??;
            let greatest = numbers.next().unwrap_or(Some(least))?;
            Some(least..=if greatest == 0 { u32::MAX } else { greatest })
        }
        _ => None,
    };
    module.attributes(func.header().attributes.function).iter().find_map(read).unwrap_or(1..=u32::MAX)
}

impl Program<'_> {
    /// Whether any function depends on `vscale`.
    pub fn is_scalable(&self) -> bool {
        let depends = |func: &Function| {
            func.all_insts().any(|inst| match func.op(inst) {
                Op::Gep(ty) | Op::Alloca { allocated: ty, .. } if is_scalable(self.module, ty) => true,
                _ => is_scalable(self.module, func.ty(inst)) || func.intrinsic(inst) == Some(Intrinsic::VScale),
            })
        };
        self.functions.iter().any(depends)
    }

    /// The type with a fixed vector for each scalable one.
    pub(crate) fn at_vscale(&self, ty: Type) -> Type {
        let module = self.module;
        match *module.structure(ty) {
            _ if !is_scalable(module, ty) => ty,
            TypeData::Vector { length, element, .. } => {
                module.vector_type(length.saturating_mul(self.vscale()), element)
            }
            TypeData::Struct { ref fields, .. } => {
                module.struct_type(&fields.iter().map(|&field| self.at_vscale(field)).collect::<Vec<_>>())
            }
            _ => ty,
        }
    }

    pub(crate) fn store_size(&self, ty: Type) -> Option<u64> {
        self.module.store_size(ty).or_else(|| self.module.store_size(self.at_vscale(ty)))
    }

    pub(crate) fn alloc_size(&self, ty: Type) -> Option<u64> {
        self.module.alloc_size(ty).or_else(|| self.module.alloc_size(self.at_vscale(ty)))
    }
}
