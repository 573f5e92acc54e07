//! The writer. A module is printed as [`Part`]s, in any order and on any thread, and then joined.
//!
//! Two things cannot be known while a part is printed: the numbers of new metadata nodes, and the labels that other
//! functions will give their blocks. A [`Chunk`] has holes for them, which are filled in the order of the module, so the
//! output does not depend on timing.

mod constants;
mod describe;
mod function;
mod instructions;
mod items;
mod joiner;
mod local_names;
mod metadata;
mod printer;

use std::ops::Range;

use backedge_ir::{AttrSet, Function, GlobalId, Identifier, Item, Md, Module};
pub use describe::{describe_constant, describe_inst, describe_node, describe_type};
pub use joiner::Joiner;
pub use local_names::LocalNames;
use printer::Printer;
use rustc_hash::FxHashMap;

use crate::ParseError;

/// How many small items make one piece of work for a thread.
const ITEMS_PER_PART: usize = 128;

/// A piece of a module that can be printed on its own.
#[derive(Clone, Debug)]
pub enum Part {
    /// A range of [`Module::items`] that has no function body.
    Items(Range<usize>),
    Function(GlobalId),
}

#[derive(Clone, Copy)]
enum Hole {
    Node(Md),
    Label(GlobalId, Identifier),
}

/// The text of a [`Part`].
#[derive(Default)]
pub struct Chunk {
    text: Vec<u8>,
    holes: Vec<(usize, Hole)>,
    /// What the blocks whose address is taken are now called.
    labels: Vec<((GlobalId, Identifier), Vec<u8>)>,
}

pub struct Writer<'m> {
    module: &'m Module,
    group_numbers: FxHashMap<AttrSet, u32>,
}

impl<'m> Writer<'m> {
    pub fn new(module: &'m Module) -> Self {
        let groups = module.items.iter().rev().filter_map(|item| match *item {
            Item::AttributeGroup(number, _) => Some((module.attribute_groups[&number], number)),
            _ => None,
        });
        Self { module, group_numbers: groups.collect() }
    }

    /// All parts of the module, in order.
    pub fn parts(&self) -> Vec<Part> {
        let mut parts = Vec::new();
        for (index, item) in self.module.items.iter().enumerate() {
            let has_body =
                |id| !self.module.is_removed(id) && self.module.global(id).header().is_some_and(|it| it.body.is_some());
            match (item, parts.last_mut()) {
                (&Item::Global(id), _) if has_body(id) => parts.push(Part::Function(id)),
                (Item::Metadata(run), _) if run.len() > ITEMS_PER_PART => parts.push(Part::Items(index..index + 1)),
                (_, Some(Part::Items(range))) if range.len() < ITEMS_PER_PART => range.end += 1,
                _ => parts.push(Part::Items(index..index + 1)),
            }
        }
        parts
    }

    /// Prints a [`Part::Items`]. This is where metadata is first read, so it can fail.
    pub fn print_items(&self, range: Range<usize>) -> Result<Chunk, ParseError> {
        let mut printer = self.printer();
        for index in range {
            printer.item(index)?;
        }
        Ok(printer.chunk)
    }

    /// Prints a function whose edge data has been [lowered](Function::lower_edge_data).
    pub fn print_function(&self, func: &Function) -> Chunk {
        debug_assert!(!func.hints_are_lifted());
        let mut printer = self.printer();
        printer.function(func);
        printer.chunk
    }

    /// The text of the module from the chunks of all its parts, in order.
    pub fn join(&self, chunks: Vec<Chunk>) -> Vec<u8> {
        let mut text = Vec::new();
        let mut joiner = Joiner::new(self, &mut text);
        let added = chunks.into_iter().enumerate().try_for_each(|(place, chunk)| joiner.add(place, chunk));
        added.and_then(|()| joiner.finish()).expect("writing to memory succeeds");
        text
    }

    /// The text of one function in any state, with the metadata that passes have made for it.
    pub fn function_text(&self, func: &Function) -> Vec<u8> {
        let mut lowered = func.clone();
        lowered.lower_edge_data();
        let mut text = Vec::new();
        let mut joiner = Joiner::new(self, &mut text);
        let added = joiner.add(0, self.print_function(&lowered));
        added.and_then(|()| joiner.finish_with_nodes()).expect("writing to memory succeeds");
        text
    }

    fn printer(&self) -> Printer<'_> {
        Printer::new(self.module, Some(&self.group_numbers))
    }
}
