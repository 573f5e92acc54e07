//! The buffer that text is printed into, with the smallest things: names, types and attributes.

use backedge_ir::{
    Attr, AttrSet, AttrValue, Attribute, Block, Flags, GlobalId, Identifier, Module, Symbol, Type, TypeData, Value,
};
use rustc_hash::FxHashMap;

use super::{Chunk, Hole, LocalNames};
use crate::attribute_values;
use crate::keywords::Keyword;
use crate::spelling::{FLAG_WORDS, push_name, push_number, push_quoted};

pub(super) struct Printer<'a> {
    pub module: &'a Module,
    /// `None` when printing for a message, which spells out attributes and new metadata and so leaves no holes.
    pub group_numbers: Option<&'a FxHashMap<AttrSet, u32>>,
    pub chunk: Chunk,
}

impl<'a> Printer<'a> {
    pub fn new(module: &'a Module, group_numbers: Option<&'a FxHashMap<AttrSet, u32>>) -> Self {
        Self { module, group_numbers, chunk: Chunk::default() }
    }

    #[inline]
    pub fn put(&mut self, text: impl AsRef<[u8]>) -> &mut Self {
        self.chunk.text.extend_from_slice(text.as_ref());
        self
    }

    #[inline]
    pub fn put_if(&mut self, condition: bool, text: &str) -> &mut Self {
        if condition { self.put(text) } else { self }
    }

    #[inline]
    pub fn number(&mut self, number: impl itoa::Integer + TryInto<u32>) -> &mut Self {
        push_number(&mut self.chunk.text, number);
        self
    }

    #[inline]
    pub fn local(&mut self, names: &LocalNames, value: Value) -> &mut Self {
        names.push_value(value, &mut self.chunk.text);
        self
    }

    #[inline]
    pub fn block(&mut self, names: &LocalNames, block: Block) -> &mut Self {
        names.push_block(block, &mut self.chunk.text);
        self
    }

    pub fn word(&mut self, symbol: Symbol) -> &mut Self {
        self.put(self.module.bytes(symbol))
    }

    pub fn quoted(&mut self, symbol: Symbol) -> &mut Self {
        push_quoted(&mut self.chunk.text, self.module.bytes(symbol));
        self
    }

    pub fn hole(&mut self, hole: Hole) -> &mut Self {
        self.chunk.holes.push((self.chunk.text.len(), hole));
        self
    }

    /// Prints items with commas between them.
    #[inline]
    pub fn list<T>(
        &mut self,
        items: impl IntoIterator<Item = T>,
        mut print: impl FnMut(&mut Self, T) -> &mut Self,
    ) -> &mut Self {
        for (position, item) in items.into_iter().enumerate() {
            print(self.put_if(position > 0, ", "), item);
        }
        self
    }

    pub fn identifier(&mut self, sigil: &str, identifier: Identifier) -> &mut Self {
        self.put(sigil);
        match identifier {
            Identifier::Number(number) => return self.number(number),
            Identifier::Name(name) => push_name(&mut self.chunk.text, self.module.bytes(name)),
        }
        self
    }

    pub fn global_name(&mut self, id: GlobalId) -> &mut Self {
        self.identifier("@", self.module.output_name(id))
    }

    /// Each flag after a space.
    #[inline]
    pub fn flags(&mut self, flags: Flags) -> &mut Self {
        match flags {
            _ if flags.is_empty() => self,
            Flags::NSW => self.put(" nsw"),
            Flags::INBOUNDS => self.put(" inbounds"),
            _ if flags == Flags::INBOUNDS | Flags::NUW => self.put(" inbounds nuw"),
            _ => self.other_flags(flags),
        }
    }

    fn other_flags(&mut self, mut flags: Flags) -> &mut Self {
        for &(word, flag) in &FLAG_WORDS {
            if flags.contains(flag) {
                flags -= flag;
                self.put(" ").put(word);
            }
        }
        self
    }

    pub fn address_space(&mut self, space: u32) -> &mut Self {
        self.put("addrspace(").number(space).put(")")
    }

    #[inline]
    pub fn ty(&mut self, ty: Type) -> &mut Self {
        match ty {
            Type::PTR => self.put("ptr"),
            Type::I32 => self.put("i32"),
            Type::I64 => self.put("i64"),
            Type::I8 => self.put("i8"),
            Type::I1 => self.put("i1"),
            _ => self.other_type(ty),
        }
    }

    fn other_type(&mut self, ty: Type) -> &mut Self {
        match *self.module.type_data(ty) {
            TypeData::Void => self.put("void"),
            TypeData::Label => self.put("label"),
            TypeData::Metadata => self.put("metadata"),
            TypeData::Token => self.put("token"),
            TypeData::X86Amx => self.put("x86_amx"),
            TypeData::X86Mmx => self.put("x86_mmx"),
            TypeData::Int(width) => self.put("i").number(width),
            TypeData::Float(kind) => self.put(kind.name()),
            TypeData::Pointer(space) => self.put("ptr ").address_space(space),
            TypeData::Array { length, element } => self.put("[").number(length).put(" x ").ty(element).put("]"),
            TypeData::Vector { length, scalable, element } => {
                self.put("<").put_if(scalable, "vscale x ").number(length).put(" x ").ty(element).put(">")
            }
            TypeData::Struct { packed, ref fields } => self.braces(packed, fields, Self::ty),
            TypeData::Named(name) => self.identifier("%", name),
            TypeData::Function(ref signature) => {
                self.ty(signature.result).put(" (").list(signature.parameters.iter().copied(), Self::ty);
                self.ellipsis(signature.variadic, signature.parameters.len()).put(")")
            }
            TypeData::Target { name, ref types, ref numbers } => {
                self.put("target(").quoted(name);
                types.iter().fold(&mut *self, |printer, &ty| printer.put(", ").ty(ty));
                numbers.iter().fold(self, |printer, &number| printer.put(", ").number(number)).put(")")
            }
        }
    }

    /// The members of a struct or of its type.
    pub fn braces<T: Copy>(&mut self, packed: bool, members: &[T], print: fn(&mut Self, T) -> &mut Self) -> &mut Self {
        self.put_if(packed, "<").put("{").put_if(!members.is_empty(), " ").list(members.iter().copied(), print);
        self.put_if(!members.is_empty(), " ").put("}").put_if(packed, ">")
    }

    pub fn ellipsis(&mut self, is_variadic: bool, parameters: usize) -> &mut Self {
        self.put_if(is_variadic && parameters > 0, ", ").put_if(is_variadic, "...")
    }

    /// Each attribute after a space.
    #[inline]
    pub fn attributes(&mut self, set: AttrSet) -> &mut Self {
        if set == AttrSet::NO_UNDEF {
            self.put(" noundef");
        } else if set != AttrSet::EMPTY {
            self.other_attributes(set);
        }
        self
    }

    fn other_attributes(&mut self, set: AttrSet) {
        let module = self.module;
        self.put(module.spelling_of_attributes(set).get_or_init(|| {
            let mut printer = Printer::new(module, None);
            module.attributes(set).iter().fold(&mut printer, |printer, &it| printer.put(" ").attribute(it, false));
            printer.chunk.text.into()
        }));
    }

    /// The group that has exactly these attributes, or else the attributes themselves.
    pub fn function_attributes(&mut self, set: AttrSet) -> &mut Self {
        match self.group_numbers.and_then(|numbers| numbers.get(&set)) {
            Some(&number) if set != AttrSet::EMPTY => self.put(" #").number(number),
            _ => self.attributes(set),
        }
    }

    pub fn attribute(&mut self, attribute: Attribute, in_group: bool) -> &mut Self {
        let value = match attribute {
            Attribute::String(key, None) => return self.quoted(key),
            Attribute::String(key, Some(value)) => return self.quoted(key).put("=").quoted(value),
            Attribute::Known(attr @ (Attr::Align | Attr::AlignStack), AttrValue::Int(bytes)) if in_group => {
                return self.put(attr.name()).put("=").number(bytes);
            }
            Attribute::Known(Attr::Align, AttrValue::Int(bytes)) => return self.put("align ").number(bytes),
            Attribute::Known(attr, value) => {
                self.put(attr.name());
                value
            }
            Attribute::Unknown(name, value) => {
                self.word(name);
                value
            }
        };
        let module = self.module;
        self.put_if(value != AttrValue::None, "(");
        match value {
            AttrValue::None => return self,
            AttrValue::Int(number) => self.number(number),
            AttrValue::Type(ty) => self.ty(ty),
            AttrValue::Range(start, end) => {
                self.ty(module.constant_type(start)).put(" ").bound(start).put(", ").bound(end)
            }
            AttrValue::Memory(memory) => self.put(attribute_values::spell_memory(memory)),
            AttrValue::Captures(captures) => self.put(attribute_values::spell_captures(captures)),
            AttrValue::FloatClasses(classes) => self.put(attribute_values::spell_float_classes(classes)),
            AttrValue::AllocKind(kind) => self.put(attribute_values::spell_alloc_kind(kind)),
            AttrValue::AllocSize { size, count } => self.list([size].into_iter().chain(count), Self::number),
            AttrValue::ByteRanges(ranges) => self.list(module.byte_ranges(ranges), |printer, range| {
                printer.put("(").number(range.start).put(", ").number(range.end).put(")")
            }),
            AttrValue::Opaque(text) => self.word(text),
        }
        .put(")")
    }

    /// A bound of a range is a number even if its type is `i1`.
    fn bound(&mut self, bound: Value) -> &mut Self {
        match self.module.int(bound) {
            Some(int) => self.number(int.signed()),
            None => self.constant(bound),
        }
    }
}
