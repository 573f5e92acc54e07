//! Replacing a load with what memory is known to hold.
//!
//! ```text
//! a:     store x, p; br join    =>  a:     store x, p; br join
//! b:     br c, join, other          b:     br c, edge, other
//! join:  y = load p                 edge:  z = load p; br join
//!                                   join:  y = phi [x, a], [z, edge]
//! ```
//!
//! If that is known on all ways into the load's block but one, a copy of the load goes on that one. The copy runs only
//! where the load would have, and so keeps its facts; or else it is proved safe, and is speculated.
//! A load in the header of a loop may also be repeated after the one side path of the loop that writes its memory.

use backedge_analysis::memory::{Iterations, Tags};
use backedge_analysis::safety::can_read;
use backedge_ir::{Attr, Block, Edge, Inst, Motion, Op, Value, ValueMap};
use smallvec::SmallVec;

use super::Numbering;
use super::bytes::{Extractor, Source};
use super::search::{Availability, TRANSLATION_DEPTH};
use crate::utils::convert::read_constant_memory;
use crate::utils::ssa::SsaBuilder;

/// How many times in a row a copy of a load may itself give way to a copy further up.
const COPY_BUDGET: u32 = 4;

impl Numbering<'_, '_, '_> {
    pub(super) fn visit_load(&mut self, load: Inst) {
        let mut next = Some(load);
        for round in 1..=COPY_BUDGET {
            let Some(load) = next else { break };
            next = self.eliminate_load(load, self.inserts_loads && round < COPY_BUDGET);
        }
    }

    /// Returns the copy that it made, if it made one.
    fn eliminate_load(&mut self, load: Inst, may_copy: bool) -> Option<Inst> {
        if self.func.use_count(load) == 0 {
            self.func.remove(load);
            return None;
        }
        if self.simplify(load) {
            return None;
        }

        let location = self.aliases.location(self.func, load);
        let availability = match read_constant_memory(self.func.module, location.address(), 0, self.func.ty(load)) {
            Some(value) => Availability::Local(Source::Value(value)),
            None => self.find_contents(load),
        };
        match availability {
            Availability::Local(source) => {
                let value = self.materialize(source, load, load);
                self.replace_load(load, value);
            }
            Availability::Incoming { sources, missing: None, reload: None } => self.join_sources(load, &sources),
            Availability::Incoming { mut sources, missing, reload } if may_copy => {
                match missing.map(|edge| self.copy_load(load, edge)).transpose() {
                    Ok(copy) => {
                        for added in copy.into_iter().chain(reload.map(|block| self.reload(load, block))) {
                            sources.push((self.func.block_of(added), Source::Value(added.into())));
                        }
                        self.join_sources(load, &sources);
                        return copy;
                    }
                    Err(reason) => {
                        self.cx.missed(self.func, load, "LoadPRE", || format!("load is partly redundant, but {reason}"))
                    }
                }
            }
            Availability::Unavailable(Some(clobber)) => {
                let name = self.func.op(clobber).name();
                self.cx
                    .missed(self.func, load, "LoadClobbered", || format!("load not eliminated: a {name} may write it"));
            }
            _ => {}
        }
        None
    }

    fn materialize(&mut self, source: Source, load: Inst, at: Inst) -> Value {
        Extractor { func: self.func, at, load }.value_of(source)
    }

    fn replace_load(&mut self, load: Inst, value: Value) {
        self.cx.passed(self.func, load, "LoadElim", || "load eliminated".into());
        self.cx.count("loads removed", 1);
        self.func.replace(load, value);
    }

    fn join_sources(&mut self, load: Inst, sources: &[(Block, Source)]) {
        self.searcher.keep_as_landmark(load);
        // A load that meets itself around a loop gives what it gave before.
        let is_other = |&&(_, source): &&(Block, Source)| !matches!(source, Source::Load(other, _) if other == load);
        let sources: SmallVec<[(Block, Source); 4]> = sources.iter().filter(is_other).copied().collect();
        if let [(_, only)] = sources[..] {
            let value = self.materialize(only, load, load);
            return self.replace_load(load, value);
        }
        let mut variable = SsaBuilder::new(self.func, load);
        for (block, source) in sources {
            variable.define(block, self.materialize(source, load, self.func.terminator(block)));
        }
        let value = variable.value_at_start(self.func, self.func.block_of(load));
        self.replace_load(load, value);
        for phi in variable.phis {
            self.func.set_location(phi, self.func.location(load).filter(|_| value == phi));
            self.visit_phi(phi);
        }
    }

    fn copy_load(&mut self, load: Inst, edge: Edge) -> Result<Inst, &'static str> {
        let (func, block) = (&*self.func, self.func.block_of(load));
        if func.has_attr(Attr::SanitizeAddress) || func.has_attr(Attr::SanitizeHwAddress) {
            return Err("the function is sanitized");
        }
        self.check_edge(edge, self.splits_back_edges)?;
        let pointer = func.operand(load, 0);
        if !self.can_compute_before(pointer, block, TRANSLATION_DEPTH) {
            return Err("its address cannot be computed before its block");
        }
        let is_anticipated = self.anticipated.contains(load);
        let is_readable = || {
            let (Op::Load(access), Some(size)) = (func.op(load), func.module.store_size(func.ty(load))) else {
                return false;
            };
            let pointer = func.translate(pointer, edge);
            func.op(func.terminator(edge.from)).is_plain_branch()
                && !self.is_defined_in(pointer, block)
                && can_read(func, pointer, size, access.align, func.terminator(edge.from))
        };
        if !is_anticipated && !is_readable() {
            return Err("it is not guaranteed to execute, and is not safe to run early");
        }

        let edge = self.own_edge(edge);
        let pointer = self.compute_before(pointer, edge);
        let copy = self.copy_onto(load, edge, &[pointer]);
        if self.aliases.has_varying_scope(self.func, &Tags::of(self.func, copy), Iterations::Any) {
            self.func.leave_scopes(copy);
        }
        self.searcher.append(edge.from, copy);
        self.aliases.forget(copy);
        if self.anticipated.contains(self.func.terminator(edge.from)) {
            self.anticipated.insert(copy);
        }
        self.cx.passed(self.func, load, "LoadPRE", || "load moved to the one way in that lacked it".into());
        self.cx.count("loads moved", 1);
        Ok(copy)
    }

    /// Reads the load's address again at the end of a block of its loop. The loop may be left before the load runs.
    fn reload(&mut self, load: Inst, block: Block) -> Inst {
        let copy = self.func.duplicate(
            load,
            self.func.terminator(block),
            &mut ValueMap::default(),
            Motion::SpeculatedAcrossLoops,
        );
        self.searcher.append(block, copy);
        self.aliases.forget(copy);
        copy
    }

    /// Whether an address of `block` is a harmless function of its phis and of earlier values.
    fn can_compute_before(&self, value: Value, block: Block, depth: u32) -> bool {
        let Some((inst, op)) = self.func.definition(value).filter(|_| self.is_defined_in(value, block)) else {
            return true;
        };
        let is_harmless = matches!(op, Op::Gep(_) | Op::Cast(_)) || matches!(op, Op::Binary(op) if !op.can_trap());
        op == Op::Phi
            || (is_harmless
                && depth > 0
                && self.func.operands(inst).all(|it| self.can_compute_before(it, block, depth - 1)))
    }

    fn compute_before(&mut self, value: Value, edge: Edge) -> Value {
        match self.func.definition(value).filter(|_| self.is_defined_in(value, self.func.target(edge))) {
            None => value,
            Some((phi, Op::Phi)) => self.func.phi_value(phi, edge),
            Some((inst, _)) => {
                let operands =
                    self.func.operand_list(inst).into_iter().map(|it| self.compute_before(it, edge)).collect();
                match self.find_equal(inst, edge, &operands) {
                    Some(equal) => self.adopt(equal, inst),
                    None => {
                        let copy = self.copy_onto(inst, edge, &operands);
                        self.enter_copy(copy);
                        copy.into()
                    }
                }
            }
        }
    }
}
