//! The reader. One recursive-descent [`Parser`] serves the top level, bodies and metadata.

mod attributes;
mod body;
mod calls;
mod constants;
mod globals;
mod instructions;
mod locals;
mod metadata;
mod scan;
mod shares;
mod templates;
mod tokens;
mod top_level;
mod types;

use backedge_ir::{GlobalId, Module, Span, Type};
pub use body::{BodyReader, read_function};
pub(crate) use metadata::check_node;
pub(crate) use scan::keyword_uses;
pub use top_level::{read_module, read_module_for, read_module_on};

use crate::error::{Fault, Parsed};

/// How deeply types, constants and metadata may nest.
pub const MAX_NESTING: u32 = 1000;
/// The size of the largest input. It keeps every offset and id within 32 bits.
pub const MAX_SOURCE_BYTES: usize = (1 << 31) - 1;

/// A use at the top level of something that may be defined further on.
enum Reference {
    Type(Type),
    /// With the type of the pointer that names it.
    Global(GlobalId, Type),
    Metadata(u32),
}

struct Parser<'m> {
    module: &'m Module,
    /// The source, up to the end of what this parser may read.
    text: &'m [u8],
    /// Always at the start of a token, or at the end.
    at: usize,
    /// The end of the last token.
    previous_end: usize,
    depth: u32,
    /// Uses to check once the top level has been read. Later on, uses are checked at once.
    deferred: Option<Vec<(usize, Reference)>>,
    /// Whether the text so far differs from how it would be printed in more than taste.
    needs_reprint: bool,
    /// False while metadata is only being checked, which saves interning its strings.
    keeps_metadata: bool,
    /// Whether a node has been read that the same text would not give again.
    has_distinct_node: bool,
}

impl<'m> Parser<'m> {
    fn new(module: &'m Module, span: Span) -> Self {
        let (text, at) = (&module.source()[..span.end as usize], span.start as usize);
        let mut parser = Self {
            module,
            text,
            at,
            previous_end: at,
            depth: 0,
            deferred: None,
            needs_reprint: false,
            keeps_metadata: true,
            has_distinct_node: false,
        };
        parser.advance(0);
        parser
    }

    fn at_top_level(module: &'m Module, span: Span) -> Self {
        Self { deferred: Some(Vec::new()), ..Self::new(module, span) }
    }

    #[cold]
    fn fail<T>(&self, message: impl Into<String>) -> Parsed<T> {
        Err(Fault::new(self.at, message))
    }

    #[inline]
    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        if self.depth == MAX_NESTING {
            return self.fail(format!("this nests more than {MAX_NESTING} deep"));
        }
        self.depth += 1;
        let result = parse(self);
        self.depth -= 1;
        result
    }

    /// Reads items parted by commas, up to and including `close`.
    #[inline]
    fn list(&mut self, close: u8, mut item: impl FnMut(&mut Self) -> Parsed<()>) -> Parsed<()> {
        if self.eat(close) {
            return Ok(());
        }
        item(self)?;
        while self.eat(b',') {
            item(self)?;
        }
        self.expect(close)
    }

    #[inline]
    fn refer(&mut self, at: usize, reference: Reference) -> Parsed<()> {
        match &mut self.deferred {
            Some(deferred) => {
                deferred.push((at, reference));
                Ok(())
            }
            None => check_reference(self.module, at, &reference),
        }
    }
}

#[inline]
fn check_reference(module: &Module, at: usize, reference: &Reference) -> Parsed<()> {
    let message = match *reference {
        Reference::Metadata(number) if module.source_metadata.is_defined(number) => return Ok(()),
        Reference::Metadata(number) => format!("the metadata !{number} is not defined"),
        Reference::Type(ty) if module.type_definition(ty).is_some() => return Ok(()),
        Reference::Type(ty) => format!("the type {} is not defined", crate::describe_type(module, ty)),
        Reference::Global(id, pointer) => {
            let name = || module.identifier_text(module.global_name(id));
            let implicit = || module.global_name_bytes(id).starts_with(b"llvm.").then(|| module.declare_implicitly(id));
            match module.try_global(id).or_else(implicit) {
                Some(global) if module.address_space(pointer) == Some(global.address_space) => return Ok(()),
                Some(global) => format!("@{} is a pointer in address space {}", name(), global.address_space),
                None => format!("@{} is not defined", name()),
            }
        }
    };
    Err(Fault::new(at, message))
}
