//! The verifier: types, the shape of blocks, phis and dominance.

mod types;

use rustc_hash::FxHashSet;
pub use types::{check_operand_types, check_types};

use crate::{Block, DomTree, Edge, EntityRef, Function, Inst, Op, Type, Value};

#[derive(Clone, Debug)]
pub struct VerifyError {
    pub inst: Inst,
    pub message: &'static str,
}

type Check = Result<(), &'static str>;

#[inline]
fn require(holds: bool, message: &'static str) -> Check {
    if holds { Ok(()) } else { Err(message) }
}

/// Finds an instruction that makes the function invalid.
pub fn verify(func: &Function) -> Result<(), VerifyError> {
    func.all_insts().try_for_each(|inst| check_types(func, inst).map_err(|message| VerifyError { inst, message }))?;
    verify_flow(func)
}

/// The part of [`verify`] that depends on where each instruction stands. The rest is [`check_types`].
pub fn verify_flow(func: &Function) -> Result<(), VerifyError> {
    let dominators = func.dominators();
    let mut verifier =
        Verifier { func, dominators: &dominators, passed: vec![None; func.inst_capacity()], uses: Vec::new() };
    if cfg!(debug_assertions) {
        verifier.uses = vec![0; func.inst_capacity()];
    }
    for block in func.blocks() {
        for inst in func.insts(block) {
            verifier.check(block, inst).map_err(|message| VerifyError { inst, message })?;
            verifier.passed[inst.index()] = Some(block);
        }
    }
    let miscounted = |inst: &Inst| verifier.uses[inst.index()] != func.use_count(*inst);
    match cfg!(debug_assertions).then(|| func.all_insts().find(miscounted)).flatten() {
        Some(inst) => Err(VerifyError { inst, message: "the count of this value's uses is wrong" }),
        None => Ok(()),
    }
}

struct Verifier<'a> {
    func: &'a Function<'a>,
    dominators: &'a DomTree,
    /// The block of each instruction that comes before the current one in the text.
    passed: Vec<Option<Block>>,
    uses: Vec<usize>,
}

impl Verifier<'_> {
    #[inline]
    fn check(&mut self, block: Block, inst: Inst) -> Check {
        let (func, op) = (self.func, self.func.op(inst));
        if matches!(op, Op::Phi) || op.is_exception_pad() {
            self.check_opening(block, inst)?;
        }
        if op.is_terminator() {
            self.check_terminator(block, inst)?;
        }
        for (position, value) in func.operands(inst).enumerate() {
            let Some(definition) = value.as_inst() else { continue };
            if cfg!(debug_assertions) {
                self.uses[definition.index()] += 1;
            }
            if self.passed[definition.index()] != Some(block) || matches!(op, Op::Phi) {
                self.check_dominance(block, inst, position, definition)?;
            }
        }
        Ok(())
    }

    #[inline(never)]
    fn check_opening(&self, block: Block, inst: Inst) -> Check {
        let func = self.func;
        let after_phis = func.previous(inst).is_none_or(|previous| matches!(func.op(previous), Op::Phi));
        require(after_phis, "only phis may come before this in its block")?;
        match func.op(inst) {
            Op::Phi => self.check_phi(block, inst),
            _ => require(block != func.entry(), "the entry block cannot be an exception pad"),
        }
    }

    fn check_phi(&self, block: Block, phi: Inst) -> Check {
        let func = self.func;
        let edges = func.in_edges(block);
        require(func.operand_count(phi) == edges.len(), "a phi needs exactly one entry for each edge into its block")?;
        if let [a, b] = edges
            && a.from != b.from
        {
            return Ok(());
        }
        let mut from_forks: smallvec::SmallVec<[_; 8]> =
            func.incoming(phi).filter(|(edge, _)| func.successor_count(edge.from) > 1).collect();
        from_forks.sort_unstable_by_key(|(edge, _)| *edge);
        let agree = from_forks.windows(2).all(|pair| pair[0].0.from != pair[1].0.from || pair[0].1 == pair[1].1);
        require(agree, "this phi has different values for the same block")
    }

    #[inline(never)]
    fn check_terminator(&self, block: Block, end: Inst) -> Check {
        let (func, op) = (self.func, self.func.op(end));
        let unwinds = |edge: Edge| match func.op(func.terminator(edge.from)) {
            Op::Invoke(_) => edge.index() == 1,
            op => matches!(op, Op::CatchSwitch { .. } | Op::CleanupRet),
        };
        for edge in func.out_edges(block) {
            let target = func.target(edge);
            require(func.has_block(target), "this branches to a block that has been deleted")?;
            require(target != func.entry(), "nothing may branch to the entry block")?;
            // Looking past the phis once for each target, and not for each edge, keeps this linear.
            if func.phi_slot(edge) == 0 || unwinds(edge) != unwinds(func.in_edges(target)[0]) {
                require(
                    unwinds(edge) == func.is_exception_pad(target),
                    "exception pads are entered by unwinding, and only so",
                )?;
            }
        }
        if matches!(op, Op::Return) {
            let ty = func.operands(end).next().map_or(Type::VOID, |value| func.ty(value));
            require(ty == func.signature().result, "this is not the function's result type")?;
        }
        if matches!(op, Op::Switch) {
            let mut seen = FxHashSet::default();
            require(func.operands(end).skip(1).all(|case| seen.insert(case)), "this switch has the same case twice")?;
        }
        Ok(())
    }

    /// Checks an operand of a phi, or one that is not defined further up in the block.
    #[inline]
    fn check_dominance(&self, block: Block, inst: Inst, position: usize, definition: Inst) -> Check {
        let func = self.func;
        require(func.has_inst(definition), "this uses an instruction that has been removed")?;
        let is_available = if matches!(func.op(inst), Op::Phi) {
            let edge = func.in_edges(block)[position];
            !self.dominators.is_reachable(edge.from) || self.reaches_edge(definition, edge)
        } else {
            (func.block_of(definition) != block && self.reaches_block(definition, block))
                || !self.dominators.is_reachable(block)
        };
        require(
            is_available || is_metadata(func, inst, position, definition.into()),
            "this uses a value before its definition",
        )
    }

    /// Whether a value from another block is defined on every path to this one. An invoke's is only if it returned.
    #[inline]
    fn reaches_block(&self, definition: Inst, block: Block) -> bool {
        let home = self.func.block_of(definition);
        match self.func.op(definition) {
            Op::Invoke(_) => self.dominators.edge_dominates(self.func, Edge::new(home, 0), block),
            _ => self.dominators.dominates(home, block),
        }
    }

    fn reaches_edge(&self, definition: Inst, edge: Edge) -> bool {
        if self.func.block_of(definition) != edge.from {
            return self.reaches_block(definition, edge.from);
        }
        !matches!(self.func.op(definition), Op::Invoke(_)) || edge.index() == 0
    }
}

/// Whether the operand is only mentioned, wrapped in metadata, and not used.
#[cold]
fn is_metadata(func: &Function, inst: Inst, position: usize, value: Value) -> bool {
    let parameters = func.call(inst).map(|call| &func.module.signature(call.site.function_type).parameters);
    parameters.and_then(|types| types.get(position)) == Some(&Type::METADATA) && func.ty(value) != Type::METADATA
}
