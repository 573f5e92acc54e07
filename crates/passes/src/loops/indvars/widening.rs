//! Counting in a wider type, so that extensions of an induction variable leave its loop.
//!
//! An extension commutes with arithmetic that promises not to wrap in its reading, so the wide twin of a value equals
//! the extended value unless that is poison. What still needs the narrow induction variable gets it by truncating the
//! wide one.

use backedge_analysis::scev::{ScalarEvolution, Sign};
use backedge_analysis::values::simplify_op;
use backedge_ir::{BinaryOp, Block, CastOp, Flags, Function, Inst, LoopForest, Op, Type, Value};
use rustc_hash::FxHashMap;

use super::InductionVariable;
use crate::context::Context;

/// How many operations may lie between an induction variable and its extension.
const DEPTH_BUDGET: u32 = 4;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Extension {
    sign: Sign,
    to: Type,
}

struct Widener<'a> {
    loops: &'a LoopForest,
    twins: FxHashMap<Inst, (Extension, Value)>,
    /// Invariants that have been extended, by the preheader that holds the result.
    invariants: FxHashMap<(Value, Extension, Block), Value>,
    ivs: Vec<InductionVariable>,
}

/// Returns whether it widened any.
pub fn widen_ivs(func: &mut Function, evolution: &mut ScalarEvolution, cx: &mut Context) -> bool {
    let loops = evolution.loops().clone();
    let in_loops = loops.outermost().iter().flat_map(|&id| loops.blocks(id)).flat_map(|&block| func.insts(block));
    let candidates: Vec<Inst> =
        in_loops.filter(|&inst| matches!(func.op(inst), Op::Cast(CastOp::SExt | CastOp::ZExt) | Op::ICmp(_))).collect();
    let mut widener =
        Widener { loops: &loops, twins: FxHashMap::default(), invariants: FxHashMap::default(), ivs: Vec::new() };
    let mut replaced = Vec::new();
    for &inst in &candidates {
        if let Some(extension) = widener.choose_extension(func, evolution, inst) {
            let narrow = func.operand(inst, 0);
            let wide = widener.widen(func, narrow, extension, func.block_of(inst), DEPTH_BUDGET);
            func.replace(inst, wide);
            replaced.push(narrow);
            cx.count("extensions removed", 1);
        }
    }
    if replaced.is_empty() {
        return false;
    }
    for &inst in &candidates {
        if func.has_inst(inst) {
            widener.widen_comparison(func, evolution, inst);
        }
    }
    let truncations = widener.retire_ivs(func, cx);
    for value in replaced.into_iter().chain(truncations) {
        func.remove_if_dead(value);
    }
    true
}

fn is_non_negative(func: &Function, evolution: &mut ScalarEvolution, value: Value, block: Block) -> bool {
    evolution.of(func, value).is_some_and(|expr| evolution.bounds_at(func, expr, block).is_non_negative())
        && evolution.bounds_cover_undef(func, value)
}

impl Widener<'_> {
    fn choose_extension(&self, func: &Function, evolution: &mut ScalarEvolution, inst: Inst) -> Option<Extension> {
        let (Op::Cast(op), module) = (func.op(inst), func.module) else { return None };
        let (narrow, to, block) = (func.operand(inst, 0), func.ty(inst), func.block_of(inst));
        module.int_width(to).filter(|&width| module.data_layout().is_native_width(width))?;
        // Signed comes first, since a sign extension keeps the order of both kinds of comparison.
        Sign::BOTH.into_iter().map(|sign| Extension { sign, to }).find(|&extension| {
            self.has_twin(func, narrow, extension, DEPTH_BUDGET)
                && (extension.sign.extension() == op
                    || func.flags(inst).contains(Flags::NNEG)
                    || is_non_negative(func, evolution, narrow, block))
        })
    }

    /// Whether the value comes from an induction variable in a way that can be done in the wide type, with no extension
    /// in its loop.
    fn has_twin(&self, func: &Function, value: Value, extension: Extension, depth: u32) -> bool {
        let Some((inst, op)) = func.definition(value) else { return false };
        if let Some(twin) = self.twins.get(&inst) {
            return twin.0 == extension;
        }
        let block = func.block_of(inst);
        let promises = |inst| {
            use BinaryOp::{Add, Mul, Shl, Sub};
            matches!(func.op(inst), Op::Binary(Add | Sub | Mul | Shl))
                && func.flags(inst).contains(extension.sign.flag())
        };
        if op == Op::Phi {
            return InductionVariable::of(func, inst).is_some_and(|InductionVariable { next, .. }| {
                promises(next)
                    && self.loops.innermost(func.block_of(next)) == self.loops.innermost(block)
                    && func.operands(next).any(|step| self.is_invariant(func, step, block))
                    && func.op(next) != Op::Binary(BinaryOp::Shl)
            });
        }
        if depth == 0 || !promises(inst) || (op == Op::Binary(BinaryOp::Shl) && !func.operand(inst, 1).is_constant()) {
            return false;
        }
        let operands = func.operand_array::<2>(inst).map(|it| (it, self.has_twin(func, it, extension, depth - 1)));
        operands.iter().any(|it| it.1) && operands.iter().all(|it| it.1 || self.is_invariant(func, it.0, block))
    }

    /// Whether the value can be extended before the innermost loop around `block`.
    fn is_invariant(&self, func: &Function, value: Value, block: Block) -> bool {
        let id = self.loops.innermost(block);
        id.is_some_and(|id| self.loops.is_invariant(func, id, value) && self.loops.preheader(func, id).is_some())
    }

    /// The wide form, for use in `block`, of a value that has a twin or is invariant there.
    fn widen(&mut self, func: &mut Function, value: Value, extension: Extension, block: Block, depth: u32) -> Value {
        let Some(inst) = value.as_inst().filter(|_| self.has_twin(func, value, extension, depth)) else {
            return self.extend_invariant(func, value, extension, block);
        };
        if !self.twins.contains_key(&inst) {
            match func.op(inst) {
                Op::Phi => {
                    self.widen_iv(func, InductionVariable::of(func, inst).expect("it has a twin"), extension, depth)
                }
                _ => self.widen_arithmetic(func, inst, extension, depth - 1),
            }
        }
        self.twins[&inst].1
    }

    fn widen_arithmetic(&mut self, func: &mut Function, inst: Inst, extension: Extension, depth: u32) {
        let block = func.block_of(inst);
        let operands = func.operand_array::<2>(inst).map(|operand| self.widen(func, operand, extension, block, depth));
        // The step of an induction variable gets its twin with the induction variable.
        if !self.twins.contains_key(&inst) {
            self.add_twin(func, inst, extension, operands);
        }
    }

    fn add_twin(&mut self, func: &mut Function, inst: Inst, extension: Extension, operands: [Value; 2]) {
        // A sum that wraps in neither reading still does not after either extension.
        let flags = if func.op(inst) == Op::Binary(BinaryOp::Add) { func.flags(inst) } else { extension.sign.flag() };
        let twin = func.insert(inst, func.op(inst), flags, extension.to, &operands);
        func.name_after(twin, inst, ".wide");
        self.twins.insert(inst, (extension, twin.into()));
    }

    fn widen_iv(&mut self, func: &mut Function, iv: InductionVariable, extension: Extension, depth: u32) {
        let header = func.block_of(iv.phi);
        let start = match depth.checked_sub(1) {
            Some(depth) => self.widen(func, iv.start(func), extension, header, depth),
            None => self.extend_invariant(func, iv.start(func), extension, header),
        };
        let phi = func.insert_uniform_phi(header, start);
        func.name_after(phi, iv.phi, ".wide");
        self.twins.insert(iv.phi, (extension, phi.into()));
        let operands = func.operand_array::<2>(iv.next);
        let operands = operands
            .map(|it| if it == iv.phi { phi.into() } else { self.extend_invariant(func, it, extension, header) });
        self.add_twin(func, iv.next, extension, operands);
        func.fill_phi(phi, 1 - iv.entry_slot, self.twins[&iv.next].1);
        self.ivs.push(iv);
    }

    fn extend_invariant(&mut self, func: &mut Function, value: Value, extension: Extension, block: Block) -> Value {
        if let Some(&(_, twin)) = value.as_inst().and_then(|inst| self.twins.get(&inst)).filter(|it| it.0 == extension)
        {
            return twin;
        }
        let preheader =
            self.loops.innermost(block).and_then(|id| self.loops.preheader(func, id)).expect("it is invariant");
        let op = extension.sign.extension();
        *self.invariants.entry((value, extension, preheader)).or_insert_with(|| {
            let folded =
                value.is_constant().then(|| simplify_op(func, Op::Cast(op), Flags::empty(), extension.to, &[value]));
            folded.flatten().unwrap_or_else(|| func.at_end(preheader).cast(op, value, extension.to))
        })
    }

    fn widen_comparison(&mut self, func: &mut Function, evolution: &mut ScalarEvolution, inst: Inst) {
        let Op::ICmp(predicate) = func.op(inst) else { return };
        let (sides, block) = (func.operand_array::<2>(inst), func.block_of(inst));
        let twins = sides.map(|side| side.as_inst().and_then(|it| self.twins.get(&it)).copied());
        let Some(position) = twins.iter().position(Option::is_some) else { return };
        let (Some((mut extension, twin)), other) = (twins[position], sides[1 - position]) else { return };
        if predicate.is_signed() && extension.sign == Sign::Unsigned {
            if !is_non_negative(func, evolution, sides[position], block) {
                return;
            }
            extension.sign = Sign::Signed;
        }
        if twins[1 - position].is_some_and(|it| it.0 == extension) || self.is_invariant(func, other, block) {
            let mut wide = [twin; 2];
            wide[1 - position] = self.extend_invariant(func, other, extension, block);
            let comparison = func.insert(inst, Op::ICmp(predicate), Flags::empty(), Type::I1, &wide);
            func.name_after(comparison, inst, "");
            func.replace(inst, comparison);
        }
    }

    /// Replaces the narrow induction variables with truncations of the wide ones, and returns those.
    fn retire_ivs(&self, func: &mut Function, cx: &mut Context) -> Vec<Value> {
        let mut after_phis: FxHashMap<Block, Inst> = FxHashMap::default();
        let mut truncations = Vec::new();
        for iv in &self.ivs {
            cx.passed(func, iv.next, "Widened", || "widened an induction variable".into());
            cx.count("induction variables widened", 1);
        }
        // A wide induction variable may have been widened again, and then its truncation must come first.
        for iv in self.ivs.iter().rev() {
            let header = func.block_of(iv.phi);
            let top = *after_phis
                .entry(header)
                .or_insert_with(|| func.first_insertion_point(header).expect("a header with a preheader is no pad"));
            for (narrow, at) in [(iv.phi, top), (iv.next, iv.next)] {
                let ty = func.ty(narrow);
                truncations.push((narrow, func.before(at).cast(CastOp::Trunc, self.twins[&narrow].1, ty)));
            }
        }
        truncations.iter().for_each(|&(narrow, truncation)| func.replace(narrow, truncation));
        truncations.into_iter().map(|(_, truncation)| truncation).collect()
    }
}
