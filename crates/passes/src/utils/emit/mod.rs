//! From a loop tree to IR. The new nest stands beside the old one, which runs whenever the [guard] fails.
//!
//! ```text
//! preheader:                 preheader:  br %guard, new, fallback
//!   br old           =>      new:        …  br exit
//! old: … br exit             fallback:   br old
//!                            old:        …  br exit
//! ```

mod cursor;
mod guard;
mod indices;
mod loops;
mod memory;
mod scalars;
mod statements;
mod vectors;

use backedge_ir::{
    Block, DebugLocation, DebugRecord, Edge, Function, NewBlock, RecordKind, Terminator, Value, ValueMap,
};
use backedge_nest::Nest;
use backedge_nest::obstacle::{Obstacle, Refusal};
use backedge_nest::parameters::Magnitudes;
use backedge_nest::poly::{Poly, Symbol};
use backedge_nest::storage::{MAX_STACK_BYTES, Storage};
use backedge_nest::tree::{self, Expr};
use cursor::Cursor;
pub use loops::EmittedLoop;
use rustc_hash::{FxHashMap, FxHashSet};

/// A tree for which there is room, and whose arithmetic fits the target.
pub struct Emittable {
    pub nest: Nest,
    pub storage: Storage,
    pub magnitudes: Magnitudes,
}

/// What a tree has become.
pub struct Emitted {
    pub loops: Vec<EmittedLoop>,
    /// Whether the old nest can still be reached.
    pub has_fallback: bool,
    pub instruction_count: usize,
    /// The first block behind the guard, and the one in which all of the nest has run.
    pub extent: [Block; 2],
}

impl Emittable {
    pub fn new(func: &Function, nest: Nest) -> Result<Self, Refusal> {
        // Bounds that contradict each other imply any other, so pruning may have taken the lower one.
        if tree::loops(&nest.body).iter().any(|it| it.lower_bounds().next().is_none()) {
            return Err(Obstacle::EmptyLoop.into());
        }
        // A later transformation may have given a group of lanes a bound that cuts it short.
        if tree::loops(&nest.body).iter().any(|it| it.has_lanes() && !it.runs_all_lanes()) {
            return Err(Obstacle::VaryingGroups.into());
        }
        let storage = Storage::of(&nest.model, &nest.body, &nest.exits)?.within(func.module, MAX_STACK_BYTES)?;
        let storage = storage.proved(&nest.model, &nest.body)?;
        let magnitudes =
            Magnitudes::fitting(&nest, func.module.data_layout().index_bits(0)).ok_or(Obstacle::TooWide)?;
        Ok(Self { nest, storage, magnitudes })
    }

    /// New blocks and values are named with `suffix`.
    pub fn emit(&self, func: &mut Function, suffix: &'static str) -> Emitted {
        let (entry, old_header) = (self.nest.entry, func.target(self.nest.entry));
        let [fallback, start] = [".fallback", ".guard"].map(|it| func.new_block(entry.from, old_header, it));
        let to_old_nest = func.route(entry);
        func.set_terminator(fallback.block(), Terminator::Jump(to_old_nest));
        func.redirect(entry, start.route(&[]));

        let mut emitter = Emitter {
            code: Cursor::at(func, start.block(), old_header, suffix),
            tree: self,
            fallback,
            invariants: ValueMap::default(),
            symbols: FxHashMap::default(),
            lanes: Vec::new(),
            known: Vec::new(),
            scalars: Default::default(),
            memory: Default::default(),
            loops: Vec::new(),
            is_in_leftover: false,
        };
        emitter.guard();
        let first = emitter.code.block;
        emitter.end_variables();
        emitter.declare_scopes();
        let stack = emitter.allocate_buffers();
        emitter.nodes(&self.nest.body);
        let last = emitter.leave(stack);
        let Emitter { code, loops, .. } = emitter;
        let instruction_count = code.finish();
        Emitted {
            loops,
            has_fallback: !func.in_edges(fallback.block()).is_empty(),
            instruction_count,
            extent: [first, last],
        }
    }
}

struct Emitter<'a, 'f, 'm> {
    code: Cursor<'f, 'm>,
    tree: &'a Emittable,
    fallback: NewBlock,
    /// What the guard has computed for instructions of the old nest.
    invariants: ValueMap,
    /// The parameters and the variables of the sequential loops around the cursor.
    symbols: FxHashMap<Symbol, Value>,
    /// The variables of the loops over lanes, each with its value in the lane at hand.
    lanes: Vec<(Symbol, Poly)>,
    /// Constraints that hold at the cursor.
    known: Vec<Poly>,
    scalars: scalars::Scalars,
    memory: memory::Memory,
    loops: Vec<EmittedLoop>,
    is_in_leftover: bool,
}

impl Emitter<'_, '_, '_> {
    /// Tells a debugger that it cannot know the variables that the old nest assigns.
    fn end_variables(&mut self) {
        let (func, mut seen) = (&mut *self.code.func, FxHashSet::default());
        let records = self
            .tree
            .nest
            .blocks
            .iter()
            .flat_map(|&block| func.insts(block))
            .flat_map(|inst| func.records_before(inst));
        let ended = |record: &DebugRecord| {
            let poison = |&value: &Value| func.module.poison(func.ty(value));
            let location = match &record.location {
                _ if record.kind != RecordKind::Value => return None,
                DebugLocation::Value(value) => DebugLocation::Value(poison(value)),
                DebugLocation::List(values) => DebugLocation::List(values.iter().map(poison).collect()),
                DebugLocation::Node(_) => return None,
            };
            seen.insert((record.variable, record.expression, record.source))
                .then(|| DebugRecord { location, ..record.clone() })
        };
        for record in records.map(|it| it.1).filter_map(ended).collect::<Vec<_>>() {
            func.insert_record(func.terminator(self.code.block), record);
        }
    }

    /// Takes the first exit whose condition holds. Returns the block from which all are reached.
    fn leave(&mut self, stack: Option<Value>) -> Block {
        let exits = &self.tree.nest.exits;
        let mut evaluated = |exprs: &[Expr]| -> Vec<Value> { exprs.iter().map(|it| self.scalar(it)).collect() };
        let ways: Vec<(Edge, Vec<Value>, Vec<Value>)> = exits
            .iter()
            .map(|exit| (exit.edge, evaluated(exit.condition.as_slice()), evaluated(&exit.values)))
            .collect();
        self.free_buffers(stack);
        let last = self.code.block;
        for (position, (edge, condition, values)) in ways.into_iter().enumerate() {
            let (block, route): (Block, _) =
                (self.code.block, self.code.func.route(edge).with_values(&values).with_weight(None));
            let Some(&condition) = condition.first().filter(|_| position + 1 < exits.len()) else {
                self.code.func.set_terminator(block, Terminator::Jump(route));
                break;
            };
            let next = self.code.new_block();
            self.code
                .func
                .set_terminator(block, Terminator::Branch { condition, if_true: route, if_false: next.route(&[]) });
            self.code.move_to(next.block());
        }
        last
    }
}
