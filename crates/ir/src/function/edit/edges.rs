//! Control-flow edges, and the edits that change where a terminator goes.
//!
//! An edge carries its phi values, its branch weight and, if it is a back edge, its loop's hints. A pass cannot name a
//! bare target: it takes a [`Route`] from an edge that exists, and all three come along. Only a block that it has
//! just added can be entered without one: see [`NewBlock`](crate::NewBlock) and [`NewLoop`](crate::NewLoop).

use smallvec::SmallVec;

use crate::hints::LoopTag;
use crate::{Attachments, Block, Flags, Function, Inst, MdKind, Op, Type, Value};

/// The `index`th way out of a block. Two edges may join the same two blocks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Edge {
    pub from: Block,
    index: u32,
}

impl Edge {
    #[inline]
    pub fn new(from: Block, index: usize) -> Self {
        Self { from, index: index as u32 }
    }

    #[inline]
    pub fn index(self) -> usize {
        self.index as usize
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Successor {
    pub to: Block,
    /// Where this edge is among the target's in-edges, and so among the operands of its phis.
    pub(super) slot: u32,
    pub tag: Option<LoopTag>,
    pub weight: Option<u32>,
}

/// Where an edge leads, with all that it carries. It goes stale when the target gains or loses a phi.
#[derive(Clone, Debug)]
pub struct Route {
    pub(super) to: Block,
    /// A value for each phi of the target, in order.
    pub phi_values: SmallVec<[Value; 4]>,
    /// A terminator has branch weights only if all its routes have.
    pub weight: Option<u32>,
    pub(super) tag: Option<LoopTag>,
}

impl Route {
    /// A route that closes no loop.
    pub(super) fn forward(to: Block, phi_values: &[Value]) -> Self {
        Self { to, phi_values: phi_values.into(), weight: None, tag: None }
    }

    pub fn target(&self) -> Block {
        self.to
    }

    pub fn with_weight(self, weight: Option<u32>) -> Self {
        Self { weight, ..self }
    }

    pub fn with_values(self, phi_values: &[Value]) -> Self {
        Self { phi_values: phi_values.into(), ..self }
    }

    pub fn map_values(mut self, mut map: impl FnMut(Value) -> Value) -> Self {
        self.phi_values.iter_mut().for_each(|value| *value = map(*value));
        self
    }
}

/// The terminators that a pass can build.
pub enum Terminator {
    Jump(Route),
    Branch { condition: Value, if_true: Route, if_false: Route },
    Switch { value: Value, default: Route, cases: Vec<(Value, Route)> },
    Return(Option<Value>),
    Resume(Value),
    Unreachable,
}

impl Function<'_> {
    #[inline]
    pub fn successor_count(&self, block: Block) -> usize {
        self.blocks[block].successors.len()
    }

    /// The target of each edge out of the block, with repeats.
    #[inline]
    pub fn successors(&self, block: Block) -> impl ExactSizeIterator<Item = Block> + DoubleEndedIterator + Clone {
        self.blocks[block].successors.iter().map(|successor| successor.to)
    }

    #[inline]
    pub fn out_edges(&self, block: Block) -> impl ExactSizeIterator<Item = Edge> + DoubleEndedIterator + Clone + use<> {
        (0..self.successor_count(block)).map(move |index| Edge::new(block, index))
    }

    /// The edges into a block, in the order of its phis' operands. Removing one moves the last into its place.
    #[inline]
    pub fn in_edges(&self, block: Block) -> &[Edge] {
        &self.blocks[block].in_edges
    }

    /// The source of each edge into the block, with repeats.
    #[inline]
    pub fn predecessors(&self, block: Block) -> impl ExactSizeIterator<Item = Block> + Clone {
        self.in_edges(block).iter().map(|edge| edge.from)
    }

    /// The block's only edge in.
    #[inline]
    pub fn single_in_edge(&self, block: Block) -> Option<Edge> {
        if let [edge] = *self.in_edges(block) { Some(edge) } else { None }
    }

    #[inline]
    pub fn target(&self, edge: Edge) -> Block {
        self.successor(edge).to
    }

    /// Where the block goes, if it ends in an unconditional branch.
    #[inline]
    pub fn jump_target(&self, block: Block) -> Option<Block> {
        matches!(self.op(self.terminator(block)), Op::Jump).then(|| self.target(Edge::new(block, 0)))
    }

    /// The edge that the block's branch or switch takes for this operand, if it is a plain integer.
    pub fn edge_taken_for(&self, block: Block, value: Value) -> Option<Edge> {
        let (end, int) = (self.terminator(block), self.module.int(value)?);
        let index = match self.op(end) {
            Op::Branch => usize::from(int.is_zero()),
            _ => (1..self.operand_count(end)).find(|&case| self.operand(end, case) == value).unwrap_or(0),
        };
        Some(Edge::new(block, index))
    }

    /// The operand of the target's phis that belongs to this edge.
    #[inline]
    pub fn phi_slot(&self, edge: Edge) -> usize {
        self.successor(edge).slot as usize
    }

    #[inline]
    pub fn phi_value(&self, phi: Inst, edge: Edge) -> Value {
        self.operand(phi, self.phi_slot(edge))
    }

    pub fn incoming(&self, phi: Inst) -> impl ExactSizeIterator<Item = (Edge, Value)> + Clone {
        self.in_edges(self.block_of(phi)).iter().copied().zip(self.operands(phi))
    }

    /// The one value that a phi has, apart from itself and from those to ignore.
    #[inline]
    pub fn only_value(&self, phi: Inst, ignore: impl Fn(Value) -> bool) -> Option<Value> {
        let mut values = self.operands(phi).filter(|&value| value != phi && !ignore(value));
        values.next().filter(|&first| values.all(|other| other == first))
    }

    /// What a value of the edge's target is on this edge: a phi's operand, or else the value itself.
    pub fn translate(&self, value: Value, edge: Edge) -> Value {
        match self.definition(value) {
            Some((phi, Op::Phi)) if self.block_of(phi) == self.target(edge) => self.phi_value(phi, edge),
            _ => value,
        }
    }

    /// The block at whose end, or in which, this operand is read.
    #[inline]
    pub fn use_block(&self, user: Inst, position: usize) -> Block {
        let block = self.block_of(user);
        if matches!(self.op(user), Op::Phi) { self.in_edges(block)[position].from } else { block }
    }

    pub fn weight(&self, edge: Edge) -> Option<u32> {
        self.successor(edge).weight
    }

    pub fn set_weight(&mut self, edge: Edge, weight: Option<u32>) {
        self.lift_edge_data();
        self.successor_mut(edge).weight = weight;
        self.version += 1;
    }

    /// Whether this edge closes a natural loop. It needs no analysis, and holds between edits that keep loops intact.
    pub fn closes_loop(&self, edge: Edge) -> bool {
        debug_assert!(self.hints.on_edges);
        self.successor(edge).tag.is_some()
    }

    /// Whether some edge into the block [closes a loop](Self::closes_loop).
    pub fn is_loop_header(&self, block: Block) -> bool {
        self.in_edges(block).iter().any(|&edge| self.closes_loop(edge))
    }

    /// Whether the edge may be split or sent elsewhere. Unwinding edges, and those that jump to an address, may not.
    pub fn can_redirect(&self, edge: Edge) -> bool {
        match self.op(self.terminator(edge.from)) {
            Op::Invoke(_) => edge.index == 0,
            Op::CallBr(_) | Op::CatchRet => true,
            op => op.is_plain_branch(),
        }
    }

    /// Where this edge leads, ready to be given to another edge.
    pub fn route(&mut self, edge: Edge) -> Route {
        self.lift_edge_data();
        let Successor { to, slot, tag, weight } = *self.successor(edge);
        Route { to, phi_values: self.phis(to).map(|phi| self.operand(phi, slot as usize)).collect(), weight, tag }
    }

    /// The route of taking `first` and then `second`, without the block between. It has the weight of `first`.
    ///
    /// `None` if both edges close loops, since those would come to share a header.
    pub fn route_through(&mut self, first: Edge, second: Edge) -> Option<Route> {
        debug_assert_eq!(self.target(first), second.from);
        let route = self.route(second).map_values(|value| self.translate(value, first));
        let Successor { tag, weight, .. } = *self.successor(first);
        (tag.is_none() || route.tag.is_none()).then(|| Route { tag: route.tag.or(tag), weight, ..route })
    }

    /// Whether `from` may gain an edge with these phi values: LLVM wants all edges between two blocks to bring the same.
    pub fn agrees_with_other_edges(&self, from: Block, to: Block, phi_values: &[Value]) -> bool {
        let twin = || match self.in_edges(to) {
            edges if edges.len() < self.successor_count(from) => edges.iter().copied().find(|edge| edge.from == from),
            _ => self.out_edges(from).find(|&edge| self.target(edge) == to),
        };
        phi_values.is_empty()
            || twin().is_none_or(|twin| {
                self.phis(to).zip(phi_values).all(|(phi, &new)| self.phi_value(phi, twin) == self.resolve(new))
            })
    }

    /// Sends one edge along another route. The edge keeps its weight.
    pub fn redirect(&mut self, edge: Edge, route: Route) {
        self.begin_cfg_edit();
        let weight = self.weight(edge);
        self.disconnect(edge);
        *self.successor_mut(edge) = self.connect(edge, &route.with_weight(weight));
    }

    /// Replaces a block's terminator, whose result must be unused. Conditions that become dead are left to the caller.
    pub fn set_terminator(&mut self, block: Block, terminator: Terminator) {
        self.begin_cfg_edit();
        let mut operands: SmallVec<[Value; 2]> = SmallVec::new();
        let mut routes: SmallVec<[Route; 2]> = SmallVec::new();
        let op = match terminator {
            Terminator::Jump(route) => {
                routes.push(route.with_weight(None));
                Op::Jump
            }
            Terminator::Branch { condition, if_true, if_false } => {
                operands.push(condition);
                routes.extend([if_true, if_false]);
                Op::Branch
            }
            Terminator::Switch { value, default, cases } => {
                operands.extend([value].into_iter().chain(cases.iter().map(|case| case.0)));
                routes.extend([default].into_iter().chain(cases.into_iter().map(|case| case.1)));
                Op::Switch
            }
            Terminator::Return(value) => {
                operands.extend(value);
                Op::Return
            }
            Terminator::Resume(value) => {
                operands.push(value);
                Op::Resume
            }
            Terminator::Unreachable => Op::Unreachable,
        };
        self.rebuild_terminator(block, op, &operands, &routes);
    }

    pub(super) fn rebuild_terminator(&mut self, block: Block, op: Op, operands: &[Value], routes: &[Route]) {
        let old = self.terminator(block);
        self.disconnect_all(block);
        self.release_operands(old);
        let end = if self.ty(old) == Type::VOID {
            old
        } else {
            // Debug records may still name the result, so its id cannot be reused.
            let end = self.allocate_inst(op, Flags::empty(), Type::VOID);
            self.link_inst(end, block, None);
            self.notes[end].location = self.location(old);
            self.hand_over_records(old, end);
            self.unlink_inst(old);
            end
        };
        let chooses = |op| matches!(op, Op::Branch | Op::Switch);
        if !chooses(op) || !chooses(self.op(end)) {
            let witness = self.attached(end, MdKind::LoopWitness);
            self.notes[end].attachments = self.module.with_attachment(Attachments::EMPTY, MdKind::LoopWitness, witness);
        }
        (self.insts[end].op, self.insts[end].flags) = (op, Flags::empty());
        self.set_all_operands(end, operands);
        for (index, route) in routes.iter().enumerate() {
            let successor = self.connect(Edge::new(block, index), route);
            self.blocks[block].successors.push(successor);
        }
    }

    /// Makes the edge the only way out of its block, and removes the condition if that leaves it dead.
    pub fn fold_to_edge(&mut self, edge: Edge) {
        let condition = self.operands(self.terminator(edge.from)).next();
        let route = self.route(edge);
        self.set_terminator(edge.from, Terminator::Jump(route));
        if let Some(condition) = condition {
            self.remove_if_dead(condition);
        }
    }

    /// Removes a case of a switch or a target of an `indirectbr`. The last edge takes its index.
    pub fn remove_case(&mut self, edge: Edge) {
        self.begin_cfg_edit();
        let end = self.terminator(edge.from);
        if self.op(end) == Op::Switch {
            assert!(edge.index > 0, "a switch keeps its default");
            self.swap_remove_operand(end, edge.index());
        }
        self.disconnect(edge);
        let successors = &mut self.blocks[edge.from].successors;
        successors.swap_remove(edge.index());
        if let Some(&moved) = successors.get(edge.index()) {
            self.blocks[moved.to].in_edges[moved.slot as usize] = edge;
        }
    }

    /// Turns an `invoke` that cannot unwind into a call and a jump.
    pub fn invoke_to_call(&mut self, invoke: Inst) {
        let (Op::Invoke(site), block) = (self.op(invoke), self.block_of(invoke)) else { panic!("not an invoke") };
        let normal = self.route(Edge::new(block, 0));
        self.begin_cfg_edit();
        let jump = self.allocate_inst(Op::Unreachable, Flags::empty(), Type::VOID);
        self.link_inst(jump, block, None);
        self.notes[jump].location = self.location(invoke);
        self.insts[invoke].op = Op::Call(site);
        self.set_attachment(invoke, MdKind::Prof, None);
        self.set_terminator(block, Terminator::Jump(normal));
    }

    #[inline]
    pub(crate) fn successor(&self, edge: Edge) -> &Successor {
        &self.blocks[edge.from].successors[edge.index()]
    }

    #[inline]
    pub(crate) fn successor_mut(&mut self, edge: Edge) -> &mut Successor {
        &mut self.blocks[edge.from].successors[edge.index()]
    }

    /// Every edit of control flow starts here, so none can run while hints are still on the branches.
    #[inline]
    pub(crate) fn begin_cfg_edit(&mut self) {
        self.lift_edge_data();
        self.cfg_version += 1;
        self.version += 1;
        *self.shape = Default::default();
    }

    /// Enters the edge at its target. The caller stores the result at its source.
    pub(super) fn connect(&mut self, edge: Edge, route: &Route) -> Successor {
        let mut phi = self.first_inst(route.to);
        for &value in &route.phi_values {
            assert!(matches!(self.op(phi), Op::Phi), "the route is stale");
            self.push_operand(phi, value);
            phi = self.next(phi).expect("a block has a terminator");
        }
        assert!(!matches!(self.op(phi), Op::Phi), "the route is stale");
        let in_edges = &mut self.blocks[route.to].in_edges;
        in_edges.push(edge);
        Successor { to: route.to, slot: in_edges.len() as u32 - 1, tag: route.tag, weight: route.weight }
    }

    /// Takes the edge out at its target. The caller overwrites or removes it at its source.
    fn disconnect(&mut self, edge: Edge) {
        let Successor { to, slot, .. } = *self.successor(edge);
        let mut phi = self.blocks[to].first;
        while let Some(current) = phi.filter(|&inst| matches!(self.op(inst), Op::Phi)) {
            self.swap_remove_operand(current, slot as usize);
            phi = self.next(current);
        }
        let in_edges = &mut self.blocks[to].in_edges;
        in_edges.swap_remove(slot as usize);
        if let Some(&moved) = in_edges.get(slot as usize) {
            self.successor_mut(moved).slot = slot;
        }
    }

    pub(super) fn disconnect_all(&mut self, block: Block) {
        for edge in self.out_edges(block) {
            self.disconnect(edge);
        }
        self.blocks[block].successors.clear();
    }

    /// Gives all edges out of `from` to `to`, which has none.
    pub(super) fn move_out_edges(&mut self, from: Block, to: Block) {
        let successors = std::mem::take(&mut self.blocks[from].successors);
        for successor in &successors {
            self.blocks[successor.to].in_edges[successor.slot as usize].from = to;
        }
        self.blocks[to].successors = successors;
    }
}
