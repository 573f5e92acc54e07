//! Replacing a call with a copy of its callee's body.
//!
//! ```text
//! head:  a; r = call f(x); b        =>  head:  a; br body
//!                                       body:  the blocks of f, with x for its argument; each `ret v` is `br tail`
//!                                       tail:  r = phi [v, …]; b
//! ```
//!
//! The copy runs exactly when the callee did, so its instructions keep their facts. What held for one call only is made
//! anew for each copy ([`renaming`]), and each loop keeps its hints under an id of its own. The facts on the call, its
//! arguments and its result go with it, apart from those on the memory that it touches.

mod frame;
mod header;
mod obstacles;
mod renaming;
mod unwinding;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

pub use obstacles::{InlineObstacle, InlineTraits};
use renaming::Renaming;
use unwinding::Unwinding;

use crate::hints::LoopTag;
use crate::{Block, Edge, EntityRef, Flags, Function, Inst, MdKind, Op, Route, Symbol, Tail, Type, Value, ValueKind};

/// What the caller of the editor knows of one call.
#[derive(Default)]
pub struct InlinePlan {
    /// For blocks of the callee, the only edge that they take with these arguments. What that cuts off is not copied.
    pub decided: FxHashMap<Block, Edge>,
    /// Whether the call may lie on a cycle.
    pub may_repeat: bool,
}

struct Inliner<'a, 'm> {
    func: &'a mut Function<'m>,
    callee: &'a Function<'m>,
    plan: &'a InlinePlan,
    call: Inst,
    arguments: SmallVec<[Value; 8]>,
    /// By the callee's instructions.
    copies: Vec<Option<Inst>>,
    /// The first and the last block that each of the callee's has become.
    blocks: Vec<Option<(Block, Block)>>,
    tags: FxHashMap<LoopTag, LoopTag>,
    renaming: Renaming<'m>,
    unwinding: Option<Unwinding>,
    /// The bundle that names the funclet which the call is in, with its operand.
    funclet: Option<(Symbol, Value)>,
}

impl<'m> Function<'m> {
    /// Inlines a call that has [no obstacle](Self::obstacle_at_call), and returns each instruction of the callee that has
    /// been copied, with its copy. Code after a call that never returns is left unreachable.
    pub fn inline_call(&mut self, call: Inst, callee: &Function<'m>, plan: &InlinePlan) -> Vec<(Inst, Inst)> {
        self.lift_edge_data();
        let live = live_blocks(callee, plan);
        let unwinding = matches!(self.op(call), Op::Invoke(_)).then(|| Unwinding::take_over(self, call, callee, &live));
        let mut inliner = Inliner {
            arguments: self.operands(call).take(callee.signature().parameters.len()).collect(),
            copies: vec![None; callee.inst_capacity()],
            blocks: Vec::new(),
            tags: FxHashMap::default(),
            renaming: Renaming::new(self, call, callee),
            unwinding: unwinding.flatten(),
            funclet: self
                .call(call)
                .and_then(|it| Some((it.site.bundles.first()?.0, self.operand(call, it.argument_count())))),
            func: self,
            callee,
            plan,
            call,
        };
        let frame = inliner.open_frame();
        let (head, before) = (inliner.func.block_of(call), inliner.func.previous(call));
        let after = inliner.func.next(call).expect("an invoke has become a call");
        let returns_at_once = callee.op(callee.terminator(callee.entry())) == Op::Return;
        let result = match returns_at_once && inliner.unwinding.is_none() {
            true => inliner.copy_in_place(),
            false => inliner.copy_blocks(&live, after),
        };
        let all = live.iter().flat_map(|&block| callee.insts(block));
        let pairs: Vec<(Inst, Inst)> = all.filter_map(|inst| Some((inst, inliner.copies[inst.index()]?))).collect();
        inliner.copy_records(&pairs);
        inliner.close_frame(frame, after);

        let Inliner { func, renaming, tags, .. } = inliner;
        let start = before.and_then(|it| func.next(it)).unwrap_or(func.first_inst(head));
        if start != call {
            func.hand_over_records(call, start);
        }
        for scope in renaming.undeclared_scopes().filter(|_| plan.may_repeat) {
            func.declare_scope(start, scope);
        }
        let has_cycles = func.import_irreducible_cycles(callee) || !tags.is_empty();
        func.adopt_header(callee, has_cycles);
        match result {
            _ if func.ty(call) == Type::VOID => func.remove(call),
            result => func.replace(call, result.unwrap_or(func.module.poison(func.ty(call)))),
        }
        pairs
    }
}

/// All but the intrinsics that neither throw nor become calls of Objective-C's library.
fn needs_funclet(callee: &Function, inst: Inst) -> bool {
    let is_plain_intrinsic = |call: crate::Call| call.is_any_intrinsic() && !call.name().starts_with(b"llvm.objc.");
    callee.may_unwind(inst) || !callee.call(inst).is_some_and(is_plain_intrinsic)
}

fn taken_edges(callee: &Function, plan: &InlinePlan, block: Block) -> impl Iterator<Item = Edge> + use<> {
    let only = plan.decided.get(&block).copied();
    callee.out_edges(block).filter(move |&edge| only.is_none_or(|only| only == edge))
}

/// The blocks to copy, with definitions before their uses.
fn live_blocks(callee: &Function, plan: &InlinePlan) -> Vec<Block> {
    let mut order = callee.dominators().reverse_postorder().to_vec();
    if !plan.decided.is_empty() {
        let (mut reached, mut pending) = (crate::EntitySet::with_capacity(callee.block_capacity()), vec![order[0]]);
        while let Some(block) = pending.pop() {
            if reached.insert(block) {
                pending.extend(taken_edges(callee, plan, block).map(|edge| callee.target(edge)));
            }
        }
        order.retain(|&block| reached.contains(block));
    }
    order
}

impl Inliner<'_, '_> {
    /// Only a debug record can name a value that has no copy.
    fn map(&self, value: Value) -> Value {
        match value.kind() {
            ValueKind::Argument(position) => self.arguments[position],
            ValueKind::Constant => value,
            ValueKind::Inst(inst) => {
                self.copies[inst.index()].map_or_else(|| self.func.module.poison(self.callee.ty(inst)), Value::from)
            }
        }
    }

    /// For a callee of one block, which needs no change to control flow.
    fn copy_in_place(&mut self) -> Option<Value> {
        let (callee, block) = (self.callee, self.func.block_of(self.call));
        for inst in callee.body(callee.entry()) {
            if self.copies[inst.index()].is_none() {
                let copy = self.copy(inst, callee.op(inst));
                self.func.link_inst(copy, block, Some(self.call));
            }
        }
        callee.operands(callee.terminator(callee.entry())).next().map(|value| self.map(value))
    }

    fn copy_blocks(&mut self, live: &[Block], after: Inst) -> Option<Value> {
        let (callee, head) = (self.callee, self.func.block_of(self.call));
        let tail = self.func.split_block(after, ".exit");
        self.blocks = vec![None; callee.block_capacity()];
        live.iter().for_each(|block| self.blocks[block.index()] = Some((head, head)));
        let mut previous = head;
        for block in callee.blocks() {
            if self.blocks[block.index()].is_some() {
                previous = self.add_block(previous, block);
                self.blocks[block.index()] = Some((previous, previous));
            }
        }
        let invokes: Vec<(Block, Block)> = live.iter().flat_map(|&block| self.fill_block(block)).collect();
        for (from, next) in invokes {
            let unwind = self.unwinding.as_ref().expect("only then does a call become an invoke").to_pad.clone();
            self.add_edge(from, &Route::forward(next, &[]));
            self.add_edge(from, &unwind);
        }
        let entry = self.blocks[callee.entry().index()].expect("the entry is live").0;
        self.func.redirect(Edge::new(head, 0), Route::forward(entry, &[]));
        let results: SmallVec<[Value; 4]> = live.iter().filter_map(|&block| self.connect_block(block, tail)).collect();
        match results[..] {
            [] => None,
            [only] => Some(only),
            _ => {
                let phi = self.func.insert_phi(tail, self.func.ty(self.call), &results);
                self.func.name_after(phi, self.call, "");
                Some(phi.into())
            }
        }
    }

    fn add_block(&mut self, after: Block, model: Block) -> Block {
        let block = self.func.blocks.push(Default::default());
        self.func.link_block(block, Some(after));
        self.func.blocks[block].name = self.func.derive_name(self.callee.block_name(model), ".i");
        block
    }

    /// Copies the instructions, with no edges yet. Returns the blocks that end in a call that has become an `invoke`, each
    /// with the block that goes on.
    fn fill_block(&mut self, block: Block) -> Vec<(Block, Block)> {
        let (callee, mut invokes) = (self.callee, Vec::new());
        let (first, mut current) = self.blocks[block.index()].expect("the block is live");
        for inst in callee.insts(block) {
            let leaves_by_jump = |op: Op| match op {
                Op::Return => true,
                Op::Resume => self.unwinding.is_some(),
                _ => op.is_terminator() && self.plan.decided.contains_key(&block),
            };
            let op = match callee.op(inst) {
                _ if self.copies[inst.index()].is_some() => continue,
                Op::Call(site) if self.unwinding.is_some() && unwinding::needs_invoke(callee, inst) => Op::Invoke(site),
                op if leaves_by_jump(op) => Op::Jump,
                op => op,
            };
            let copy = self.copy(inst, op);
            self.func.link_inst(copy, current, None);
            if op.is_terminator() && !callee.op(inst).is_terminator() {
                let next = self.add_block(current, block);
                invokes.push((std::mem::replace(&mut current, next), next));
            }
        }
        self.blocks[block.index()] = Some((first, current));
        invokes
    }

    /// An instruction that is not placed yet. A phi gets its operands with its edges.
    fn copy(&mut self, inst: Inst, mut op: Op) -> Inst {
        let (callee, module) = (self.callee, self.func.module);
        let mut operands: SmallVec<[Value; 8]> = match op {
            Op::Phi | Op::Jump => SmallVec::new(),
            _ => callee.operands(inst).map(|value| self.map(value)).collect(),
        };
        if let (Op::LandingPad { cleanup }, Some(outer)) = (&mut op, &self.unwinding) {
            *cleanup |= outer.cleans_up;
            operands.extend_from_slice(&outer.clauses);
        }
        // `tail` promised that the call leaves the callee's stack alone, and said nothing of the caller's.
        let is_call = matches!(op, Op::Call(_));
        if let Some(site) = op.call_site_mut()
            && module.call_site(*site).tail.is_some_and(|tail| tail != Tail::Never || !is_call)
        {
            *site = module.intern_call_site(&crate::CallSiteData { tail: None, ..module.call_site(*site).clone() });
        }
        // A call in a funclet that does not name it is taken to be unreachable.
        if let Some(((tag, pad), site)) = self.funclet.zip(op.call_site_mut()).filter(|_| needs_funclet(callee, inst)) {
            let mut data = module.call_site(*site).clone();
            data.bundles.push((tag, 1));
            *site = module.intern_call_site(&data);
            operands.insert(operands.len() - 1, pad);
        }
        if let Some(list) = callee.declared_scopes(inst) {
            operands[0] = self.renaming.declaration(list);
        }
        let keeps_flags = op.is_terminator() == callee.op(inst).is_terminator();
        let copy =
            self.func.allocate_inst(op, if keeps_flags { callee.flags(inst) } else { Flags::empty() }, callee.ty(inst));
        self.func.set_all_operands(copy, &operands);
        self.func.insts[copy].implicit_align = callee.has_implicit_align(inst);
        self.func.notes[copy].name = self.func.derive_name(callee.value_name(inst), ".i");
        self.func.notes[copy].location = self.renaming.location_of(callee, inst);
        if op != Op::Jump || callee.op(inst) == Op::Jump {
            self.func.notes[copy].attachments = self.renaming.attachments_of(callee, inst);
        }
        if matches!(op, Op::Invoke(_)) {
            // The verifier takes this tag on a call only.
            self.func.attach(copy, MdKind::Tbaa, None);
        }
        self.copies[inst.index()] = Some(copy);
        copy
    }

    /// Gives the block's copy its edges, and returns what it hands to `tail`.
    fn connect_block(&mut self, block: Block, tail: Block) -> Option<Value> {
        let (callee, from) = (self.callee, self.blocks[block.index()].expect("the block is live").1);
        let end = callee.terminator(block);
        let handed_on = callee.operands(end).next().map(|value| self.map(value));
        match (callee.op(end), &self.unwinding) {
            (Op::Return, _) => {
                self.add_edge(from, &Route::forward(tail, &[]));
                return handed_on;
            }
            (Op::Resume, Some(outer)) => self.add_edge(from, &outer.past_pad(handed_on.expect("it resumes a value"))),
            _ => {}
        }
        for edge in taken_edges(callee, self.plan, block) {
            let (target, tag) = (callee.target(edge), callee.successor(edge).tag);
            let route = Route {
                to: self.blocks[target.index()].expect("a live edge leads to a live block").0,
                phi_values: callee.phis(target).map(|phi| self.map(callee.phi_value(phi, edge))).collect(),
                weight: callee.weight(edge).filter(|_| !self.plan.decided.contains_key(&block)),
                tag: tag.map(|tag| {
                    let import = || self.func.tag_for_import(callee, tag, |property| self.renaming.property(property));
                    *self.tags.entry(tag).or_insert_with(import)
                }),
            };
            self.add_edge(from, &route);
        }
        None
    }

    fn add_edge(&mut self, from: Block, route: &Route) {
        let successor = self.func.connect(Edge::new(from, self.func.successor_count(from)), route);
        self.func.blocks[from].successors.push(successor);
    }

    fn copy_records(&mut self, pairs: &[(Inst, Inst)]) {
        let (callee, end) = (self.callee, self.callee.terminator(self.callee.entry()));
        if !callee.has_records() {
            return;
        }
        // A `ret` that has no copy leaves its records where the call ends.
        let last = self.copies[end.index()]
            .is_none()
            .then(|| (end, self.func.next(self.call).expect("a call is no terminator")));
        for &(inst, copy) in pairs.iter().chain(&last) {
            for (_, record) in callee.records_before(inst) {
                let Some(mut record) = self.renaming.record(record) else { continue };
                record.values_mut().for_each(|value| *value = self.map(*value));
                self.func.insert_record(copy, record);
            }
        }
    }
}
