//! Building the jammed nest in front of the old one.

use backedge_ir::{
    Block, CodeCopy, Constant, Edge, Function, Inst, Intrinsic, MdKind, MdOperand, Motion, NewBlock, NewLoop, Promise,
    Role, Route, Terminator, Transform, Type, Value, ValueMap,
};

use super::carried::{Carried, Probe};
use super::nest::Nest;
use crate::utils::loops::cloning::{other_edge, take_always};
use crate::utils::loops::remainder::{CountedExit, MainLoop};

pub struct Jam {
    pub nest: Nest,
    pub carried: Carried,
    pub probe: Probe,
    pub count: u32,
    pub exit: CountedExit,
    /// Whether the checks at run time have passed, if there are any.
    pub allowed: Option<Value>,
    /// The stores that those checks have shown to be apart from other accesses, sorted.
    pub apart: Vec<(Inst, Inst)>,
    /// The header of each inner loop, and whether it is innermost.
    pub inner_loops: Vec<(Block, bool)>,
}

/// The start of a segment in the jammed nest.
struct Entry {
    target: Target,
    /// Each of its phis in order, as the old phi and the lane that it stands for.
    phis: Vec<(Inst, usize)>,
}

#[derive(Clone, Copy)]
enum Target {
    /// The first segment, which no edge between segments enters.
    Start(Block),
    Block(NewBlock),
    Loop(NewLoop),
}

impl Target {
    fn block(self) -> Block {
        match self {
            Self::Start(block) => block,
            Self::Block(new) => new.block(),
            Self::Loop(new) => new.header(),
        }
    }
}

impl Jam {
    pub fn emit(&self, func: &mut Function) {
        let (module, shape) = (func.module, &self.nest.shape);
        let main = MainLoop::begin(func, shape, self.exit, self.count, self.allowed);
        let start = self.emit_probe(func, &main);
        let mut lanes: Vec<CodeCopy> = (0..self.count).map(|_| CodeCopy::default()).collect();
        for lane in &mut lanes {
            shape.blocks.iter().for_each(|&block| func.declare_scopes_anew(block, lane));
        }
        for (&phi, &value) in shape.phis.iter().zip(&main.values) {
            // Only debug records can name a phi before it is known.
            lanes.iter_mut().for_each(|lane| lane.values.insert(phi, module.poison(func.ty(phi))));
            lanes[0].values.insert(phi, value);
        }
        let entries = self.emit_entries(func, start, &mut lanes);
        for (index, segment) in self.nest.segments.iter().enumerate() {
            let (end, old_end) =
                (self.emit_lanes(func, index, entries[index].target.block(), &mut lanes), segment[segment.len() - 1]);
            if old_end == shape.back.from {
                let back = shape.copy_latch_branch(func, end, &mut lanes[self.count as usize - 1]);
                let back = if self.nest.is_exiting(old_end) && self.exit.edge.from != old_end {
                    take_always(func, back);
                    Edge::new(end, 0)
                } else {
                    back
                };
                main.finish(func, shape, back);
                continue;
            }
            let edges: Vec<Edge> = func.out_edges(old_end).filter(|edge| !self.nest.exits.contains(edge)).collect();
            let mut routes: Vec<Route> = edges.iter().map(|&edge| self.route(func, edge, &entries, &lanes)).collect();
            match self.nest.is_exiting(old_end) {
                true => func.set_terminator(end, Terminator::Jump(routes.remove(0))),
                false => func.copy_terminator(old_end, end, &routes, &mut lanes[0].values),
            }
        }
        self.hand_out_hints(func, &main, &entries);
        self.declare_apart(func, &lanes);
    }

    /// Writes down what the checks have shown, as no-alias scopes. The lanes can then share loads and drop stores.
    fn declare_apart(&self, func: &mut Function, lanes: &[CodeCopy]) {
        let module = func.module;
        let domain = MdOperand::Node(module.distinct_tuple([MdOperand::This, module.md_string("jam")]));
        for pairs in self.apart.chunk_by(|a, b| a.0 == b.0) {
            let scope = MdOperand::Node(module.distinct_tuple([MdOperand::This, domain]));
            let list = Constant::Metadata(MdOperand::Node(module.tuple([scope])));
            let list = module.intern_constant(Type::METADATA, &list);
            func.at_end(self.nest.shape.entry.from).intrinsic(Intrinsic::NoAliasScopeDecl, &[], Type::VOID, &[list]);
            let others = pairs.iter().map(|pair| (pair.1, MdKind::NoAlias));
            for (access, kind) in others.chain([(pairs[0].0, MdKind::AliasScope)]) {
                for copy in lanes.iter().filter_map(|lane| lane.values.get(access).as_inst()) {
                    let old = func.attached(copy, kind).map_or(&[][..], |list| module.md_operands(list));
                    func.attach(copy, kind, Some(module.tuple(old.iter().copied().chain([scope]))));
                }
            }
        }
    }

    fn hand_out_hints(&self, func: &mut Function, main: &MainLoop, entries: &[Entry]) {
        let asking = func.loop_hints(self.nest.shape.header).clone();
        func.mark_transformed(main.header(), Transform::Jam, Role::Outer);
        func.drop_promise(main.header(), Promise::ParallelAccesses);
        for &(old, is_innermost) in &self.inner_loops {
            let header = entries[self.nest.segment_of(old).expect("it is in the nest")].target.block();
            if is_innermost {
                func.apply_follow_ups(header, &asking, Transform::Jam, Role::Inner);
            }
            func.drop_promise(header, Promise::ParallelAccesses);
        }
        leave_as_remainder(func, self.nest.shape.header, &self.inner_loops);
    }

    /// Runs the tests of the early exits for the whole group, and leaves it to the old nest if any lane would exit.
    /// Returns the block in which none has.
    fn emit_probe(&self, func: &mut Function, main: &MainLoop) -> Block {
        let (shape, mut block, mut values) = (&self.nest.shape, main.header(), main.values.clone());
        for _ in 0..self.count {
            let mut map = ValueMap::default();
            shape.phis.iter().zip(&values).for_each(|(&phi, &value)| map.insert(phi, value));
            for &step in &self.probe.steps {
                let Some(exit) = self.probe.exits.iter().find(|exit| func.terminator(exit.from) == step) else {
                    func.duplicate(step, func.terminator(block), &mut map, Motion::Speculated);
                    continue;
                };
                let next = func.new_block(block, shape.header, ".probe");
                let mut routes = [main.give_up(), next.route(&[])];
                routes.rotate_left(exit.index());
                func.copy_terminator(exit.from, block, &routes, &mut map);
                func.drop_records(func.terminator(block));
                block = next.block();
            }
            values = shape.values_on(func, shape.back).into_iter().map(|value| map.get(value)).collect();
        }
        block
    }

    /// Adds a block for each segment, with its phis: one for each lane, or one for all if it is uniform.
    fn emit_entries(&self, func: &mut Function, start: Block, lanes: &mut [CodeCopy]) -> Vec<Entry> {
        let mut entries = vec![Entry { target: Target::Start(start), phis: Vec::new() }];
        for segment in &self.nest.segments[1..] {
            let after = entries[entries.len() - 1].target.block();
            let target = match func.is_loop_header(segment[0]) {
                true => Target::Loop(func.new_loop(after, segment[0], ".jam")),
                false => Target::Block(func.new_block(after, segment[0], ".jam")),
            };
            let widths =
                func.phis(segment[0]).map(|phi| (phi, if self.nest.is_uniform(phi) { 1 } else { lanes.len() }));
            let phis: Vec<(Inst, usize)> =
                widths.flat_map(|(phi, width)| (0..width).map(move |lane| (phi, lane))).collect();
            for &(phi, lane) in phis.iter().rev() {
                let twin = func.insert_phi(target.block(), func.ty(phi), &[]);
                func.name_after(twin, phi, ".jam");
                let served = if self.nest.is_uniform(phi) { &mut lanes[..] } else { &mut lanes[lane..=lane] };
                served.iter_mut().for_each(|lane| lane.values.insert(phi, twin));
            }
            entries.push(Entry { target, phis });
        }
        entries
    }

    /// Copies a segment for each lane in turn, and returns the block in which the last lane ends.
    fn emit_lanes(&self, func: &mut Function, index: usize, mut end: Block, lanes: &mut [CodeCopy]) -> Block {
        let segment = &self.nest.segments[index];
        let last = segment[segment.len() - 1];
        for lane in 0..lanes.len() {
            if lane > 0 {
                self.carry_over(func, index, end, lanes, lane);
            }
            let entry = func.copy_region(segment, last, end, &mut lanes[lane]);
            func.set_terminator(end, Terminator::Jump(entry.route(&[])));
            for exit in self.nest.exits.iter().filter(|exit| exit.from != last && segment.contains(&exit.from)) {
                take_always(func, other_edge(Edge::new(lanes[lane].block(exit.from), exit.index())));
            }
            end = lanes[lane].block(last);
        }
        end
    }

    /// Gives a lane the phis that are known from this segment on, which the lane before has just run up to `end`.
    fn carry_over(&self, func: &mut Function, segment: usize, end: Block, lanes: &mut [CodeCopy], lane: usize) {
        let (shape, mut before) = (&self.nest.shape, lanes[lane - 1].values.clone());
        for &inst in self.carried.computed_early.iter().filter(|_| segment == 0) {
            func.duplicate(inst, func.terminator(end), &mut before, Motion::Speculated);
        }
        for (&phi, _) in shape.phis.iter().zip(&self.carried.known_from).filter(|&(_, &from)| from == segment) {
            lanes[lane].values.insert(phi, before.get(func.phi_value(phi, shape.back)));
        }
    }

    fn route(&self, func: &Function, edge: Edge, entries: &[Entry], lanes: &[CodeCopy]) -> Route {
        let entry = &entries[self.nest.segment_of(func.target(edge)).expect("the edge stays in the nest")];
        let values: Vec<Value> =
            entry.phis.iter().map(|&(phi, lane)| lanes[lane].values.get(func.phi_value(phi, edge))).collect();
        let route = match entry.target {
            Target::Start(_) => unreachable!("only the outer loop's back edge enters its header"),
            Target::Block(new) => new.route(&values),
            Target::Loop(new) if func.closes_loop(edge) => new.back_edge(&values),
            Target::Loop(new) => new.entry(&values),
        };
        route.with_weight(func.weight(edge))
    }
}

/// Gives the loops of a nest that asked to be jammed the hints of one that does what the jammed nest leaves.
pub fn leave_as_remainder(func: &mut Function, header: Block, inner_loops: &[(Block, bool)]) {
    let asking = func.loop_hints(header).clone();
    for &(inner, _) in inner_loops.iter().filter(|inner| inner.1) {
        func.apply_follow_ups(inner, &asking, Transform::Jam, Role::RemainderInner);
    }
    func.mark_transformed(header, Transform::Jam, Role::RemainderOuter);
}
