//! Values that are available on some ways into their block.
//!
//! ```text
//! a:     x = p + q; br join    =>  a:     x = p + q; br join
//! b:     br join                   b:     z = p + q; br join
//! join:  y = p + q                 join:  y = phi [x, a], [z, b]
//! ```
//!
//! If at most one way lacks the value, it is computed there and a phi takes the instruction's place. Comparisons are
//! left, since they are best beside their branch, and so are loops, where the phi would keep a register busy
//! throughout.

use backedge_analysis::safety::can_speculate;
use backedge_analysis::values::simplify_op;
use backedge_ir::{Edge, Inst, Motion, Op, Operand, Value, ValueMap};
use smallvec::SmallVec;

use super::Numbering;
use super::expressions::{key_of, own_key};

/// Blocks with more ways in are left alone.
const EDGE_BUDGET: usize = 64;

/// What stands for an instruction on one edge.
#[derive(Clone, Copy)]
pub enum Equal {
    Simplified(Value),
    Computed(Inst),
}

impl Numbering<'_, '_, '_> {
    pub(super) fn remove_partial_redundancies(&mut self) {
        let dominators = self.dominators.clone();
        for &block in dominators.reverse_postorder() {
            let edges = self.func.in_edges(block);
            let goes_forward = |edge: &Edge| dominators.rank(self.origin(edge.from)) < dominators.rank(block);
            if (2..=EDGE_BUDGET).contains(&edges.len())
                && edges.iter().all(goes_forward)
                && !self.func.is_exception_pad(block)
            {
                let mut next = Some(self.func.first_non_phi(block));
                while let Some(inst) = next {
                    next = self.func.next(inst);
                    self.turn_into_phi(inst);
                }
            }
        }
    }

    fn turn_into_phi(&mut self, inst: Inst) -> Option<()> {
        let (func, block) = (&*self.func, self.func.block_of(inst));
        let is_at_hand =
            |value| !self.is_defined_in(value, block) || matches!(func.definition(value), Some((_, Op::Phi)));
        let is_candidate = !matches!(func.op(inst), Op::ICmp(_) | Op::FCmp(_) | Op::Load(_) | Op::Store(_))
            && func.use_count(inst) > 0
            && func.operands(inst).all(is_at_hand)
            && func.memory_access(inst).is_empty()
            && func.is_removable(inst)
            && own_key(func, inst).is_some();
        is_candidate.then_some(())?;
        let operands_on = |edge| func.operands(inst).map(|value| func.translate(value, edge)).collect();
        let (mut equals, mut missing) = (SmallVec::<[Option<Equal>; 4]>::new(), None);
        for &edge in func.in_edges(block) {
            equals.push(self.find_equal(inst, edge, &operands_on(edge)));
            if equals[equals.len() - 1].is_none() && missing.replace(edge).is_some() {
                return None;
            }
        }
        let saves_work = equals.iter().any(|equal| matches!(equal, Some(Equal::Computed(_))));
        let mut copy = None;
        if let Some(edge) = missing {
            let operands: SmallVec<[Value; 4]> = operands_on(edge);
            // A constant offset costs nothing in an address, but would in a phi.
            let is_free = matches!(func.op(inst), Op::Gep(_)) && func.operands(inst).skip(1).all(Value::is_constant);
            let is_safe = self.anticipated.contains(inst)
                || (!matches!(func.op(inst), Op::Binary(op) if op.can_trap()) && can_speculate(func, inst, inst));
            (saves_work && is_safe && !is_free && self.check_edge(edge, false).is_ok()).then_some(())?;
            let edge = self.own_edge(edge);
            let made = self.copy_onto(inst, edge, &operands);
            self.enter_copy(made);
            copy = Some(made.into());
        }
        let values = equals.into_iter().map(|equal| equal.map(|equal| self.adopt(equal, inst)).or(copy));
        let values: SmallVec<[Value; 4]> = values.collect::<Option<_>>()?;
        let phi = self.func.insert_phi(block, self.func.ty(inst), &values);
        self.func.name_after(phi, inst, ".pre-phi");
        self.func.set_location(phi, self.func.location(inst));
        self.cx.passed(self.func, inst, "PRE", || "value replaced with a phi of those on the ways in".into());
        self.cx.count("instructions turned into phis", 1);
        self.func.replace(inst, phi);
        self.simplify(phi);
        Some(())
    }

    /// What `inst` would be with these operands, if that is available before the edge.
    pub(super) fn find_equal(&self, inst: Inst, edge: Edge, operands: &SmallVec<[Value; 4]>) -> Option<Equal> {
        let func = &*self.func;
        let computed = self.leader(&key_of(func, inst, operands.clone())?, edge.from, inst).map(Equal::Computed);
        computed.or_else(|| {
            let has_changed = !func.operands(inst).eq(operands.iter().copied());
            let simpler =
                has_changed.then(|| simplify_op(func, func.op(inst), func.flags(inst), func.ty(inst), operands))?;
            simpler.map(Equal::Simplified)
        })
    }

    /// Prepares a value to stand for `inst`.
    pub(super) fn adopt(&mut self, equal: Equal, inst: Inst) -> Value {
        match equal {
            Equal::Simplified(value) => value,
            Equal::Computed(leader) => {
                self.weaken_for(leader, inst);
                self.func.resolve(leader.into())
            }
        }
    }

    /// Whether code can be put on the edge.
    pub(super) fn check_edge(&self, edge: Edge, may_split_back_edge: bool) -> Result<(), &'static str> {
        let func = &*self.func;
        if func.jump_target(edge.from).is_some() {
            Ok(())
        } else if !func.can_redirect(edge)
            || !matches!(func.op(func.terminator(edge.from)), Op::Branch | Op::Switch | Op::Invoke(_))
        {
            Err("the edge that lacks it cannot be split")
        } else if func.closes_loop(edge) && !may_split_back_edge {
            Err("that would split a back edge")
        } else {
            Ok(())
        }
    }

    /// The same way into the block, as an edge from a block that leads nowhere else.
    pub(super) fn own_edge(&mut self, edge: Edge) -> Edge {
        match self.func.jump_target(edge.from) {
            Some(_) => edge,
            None => Edge::new(self.func.split_edge(edge, ".pre"), 0),
        }
    }

    /// Copies `inst` to the end of the block that the edge leaves, with the operands that it has on that edge.
    pub(super) fn copy_onto(&mut self, inst: Inst, edge: Edge, operands: &[Value]) -> Inst {
        let (from, to) = (self.origin(edge.from), self.origin(self.func.target(edge)));
        let crosses_loops =
            self.loops.headed_by(to).is_some() || self.loops.innermost(from) != self.loops.innermost(to);
        let motion = Motion::new(!self.anticipated.contains(inst), crosses_loops);
        let copy = self.func.duplicate(inst, self.func.terminator(edge.from), &mut ValueMap::default(), motion);
        self.func.name_after(copy, inst, ".pre");
        for (position, &operand) in operands.iter().enumerate() {
            self.func.set_operand(copy, position, operand, Operand::Equal);
        }
        copy
    }
}
