//! Blocks and loops that a pass adds. They are the only targets that can be named without an edge that leads there.

use crate::hints::LoopTag;
use crate::{Block, Flags, Function, Op, Route, Type, Value};

/// A new block that heads no loop.
#[derive(Clone, Copy, Debug)]
pub struct NewBlock(pub(super) Block);

impl NewBlock {
    pub fn block(self) -> Block {
        self.0
    }

    /// A way in, with a value for each phi. It must not close a cycle: that takes a [`NewLoop`].
    pub fn route(self, phi_values: &[Value]) -> Route {
        Route::forward(self.0, phi_values)
    }
}

/// The header of a new loop. The loop exists once an edge has been given its [`back_edge`](Self::back_edge).
#[derive(Clone, Copy, Debug)]
pub struct NewLoop {
    header: Block,
    tag: LoopTag,
}

impl NewLoop {
    pub fn header(self) -> Block {
        self.header
    }

    pub fn entry(self, phi_values: &[Value]) -> Route {
        Route::forward(self.header, phi_values)
    }

    pub fn back_edge(self, phi_values: &[Value]) -> Route {
        Route { tag: Some(self.tag), ..self.entry(phi_values) }
    }
}

impl Function<'_> {
    /// Adds a block that holds only `unreachable`. It is written after `after` and named after `model`.
    pub fn new_block(&mut self, after: Block, model: Block, suffix: &'static str) -> NewBlock {
        let block = self.new_bare_block(after, model, suffix);
        let end = self.allocate_inst(Op::Unreachable, Flags::empty(), Type::VOID);
        self.link_inst(end, block, None);
        NewBlock(block)
    }

    /// Like [`new_block`](Self::new_block), for the header of a loop that inherits the hints of the loop with the header
    /// `ancestor`, under an id of its own.
    pub fn new_loop(&mut self, after: Block, ancestor: Block, suffix: &'static str) -> NewLoop {
        let header = self.new_block(after, ancestor, suffix).block();
        NewLoop { header, tag: self.tag_for_copy(self.loop_tag(ancestor)) }
    }

    /// Like [`new_loop`](Self::new_loop), with no hints. It is for a loop beside or around the heir, such as one over tiles.
    pub fn new_auxiliary_loop(&mut self, after: Block, model: Block, suffix: &'static str) -> NewLoop {
        NewLoop { header: self.new_block(after, model, suffix).block(), tag: self.tag_without_hints() }
    }
}
