//! `loop-rotate`: turns a loop that tests at its top into one that tests at its bottom, behind a guard.
//!
//! ```text
//! entry:  br head                             =>  entry:  br 0 < n, head, exit
//! head:   i = phi [0, entry], [next, body]        head:   i = phi [0, entry], [next, head]
//!         br i < n, body, exit                            work; next = i + 1
//! body:   work; next = i + 1                              br next < n, head, exit
//!         br head
//! ```
//!
//! The header's code is copied onto both edges that enter it, and the header keeps only phis that join the copies.
//! Every path runs the same instructions in the same order as before, so all facts about values hold. The back edge
//! still enters the same block, and keeps its hints. What does change is where an iteration starts, so
//! `parallel_accesses` and no-alias scopes that are declared in the header are given up where the header touches
//! memory.
//!
//! The guard and the latch share the header's branch weights, such that the body runs as often as before.
//!
//! It leaves a loop whose latch already exits, and one whose header is large or must not be copied.

use backedge_analysis::safety::can_speculate;
use backedge_analysis::values::simplify;
use backedge_ir::{
    Attr, Block, CastOp, Edge, Function, Inst, Intrinsic, Loop, LoopForest, MdKind, Motion, Op, Promise, Route,
    Terminator, Value, ValueMap,
};
use smallvec::SmallVec;

use crate::context::Context;
use crate::utils::scopes::InnerScopes;
use crate::utils::{loop_form, weights};

pub const OPTIONS: &[&str] = &["header-duplication", "prepare-for-lto", "check-exit-count"];

/// The most instructions that are copied, apart from those that cost nothing.
const MAX_HEADER_SIZE: usize = 16;
/// Weights give only a mean trip count. Where that allows, the guard is taken to fail at most once in this many times.
const ENTRIES_PER_SKIP: u128 = 128;

pub fn run(func: &mut Function, cx: &mut Context) {
    let limit =
        if cx.flag("header-duplication") == Some(false) || func.has_attr(Attr::MinSize) { 0 } else { MAX_HEADER_SIZE };
    // The forest stays usable: blocks that are added never become headers, and are looked at only through tags.
    let loops = func.loops();
    let (before, mut headers, mut scopes) = (func.cfg_version(), Vec::new(), InnerScopes::default());
    for id in loops.innermost_first() {
        let at = func.terminator(loops.header(id));
        match plan(func, &loops, id, limit) {
            Ok(None) => {}
            Ok(Some(rotation)) => {
                cx.passed(func, at, "Rotated", || "rotated the loop".into());
                cx.count("loops rotated", 1);
                headers.push(rotation.header);
                scopes.add(func, id, rotation.header);
                rotation.apply(func);
            }
            Err(reason) => cx.missed(func, at, "NotRotated", || format!("did not rotate the loop: {reason}")),
        }
    }
    scopes.confine(func, &loops);
    for header in headers {
        if let Some(body) = func.jump_target(header).filter(|&body| func.can_merge_into_predecessor(body)) {
            func.merge_into_predecessor(body);
        }
    }
    if func.cfg_version() != before {
        func.settle();
        loop_form::simplify_loops(func);
    }
}

struct Rotation {
    header: Block,
    entry: Edge,
    back: Edge,
    /// The header's edge into the loop.
    onward: Edge,
    exit: Edge,
    /// The header has weights, and no other block leaves the loop.
    counts_entries: bool,
}

fn plan(func: &mut Function, loops: &LoopForest, id: Loop, limit: usize) -> Result<Option<Rotation>, &'static str> {
    let header = loops.header(id);
    let (entry, back) = match *func.in_edges(header) {
        [first, second] if func.closes_loop(second) => (first, second),
        [first, second] => (second, first),
        _ => return Err("it has no preheader and single latch"),
    };
    if func.jump_target(entry.from).is_none() || !func.can_redirect(back) || func.is_exception_pad(header) {
        return Err("it has no preheader and single latch");
    }
    if loops.is_exiting(func, id, back.from) || fold_latch_into_exit(func, loops, id, back) {
        return Ok(None);
    }
    let leaves = |&edge: &Edge| !loops.contains(id, func.target(edge));
    let exit = func.out_edges(header).find(leaves).filter(|_| func.op(func.terminator(header)) == Op::Branch);
    let exit = exit.ok_or("its header does not end in a branch that leaves it")?;
    if !func.body(header).all(|inst| func.can_duplicate(inst)) || func.is_address_taken(header) {
        return Err("its header must not be copied");
    }
    if func.body(header).filter(|&inst| !is_free(func, inst)).count() >= limit {
        return Err("its header is too large to copy");
    }
    let counts_entries = func.weight(exit).is_some() && loops.exit_edges(func, id).all(|edge| edge == exit);
    Ok(Some(Rotation { header, entry, back, onward: Edge::new(header, 1 - exit.index()), exit, counts_entries }))
}

fn is_free(func: &Function, inst: Inst) -> bool {
    match func.op(inst) {
        Op::Cast(CastOp::BitCast | CastOp::Trunc | CastOp::PtrToInt | CastOp::IntToPtr) | Op::ExtractValue(_) => true,
        Op::Gep(_) => func.operands(inst).skip(1).all(Value::is_constant),
        _ => func
            .intrinsic(inst)
            .is_some_and(|it| it.is_lifetime_marker() || matches!(it, Intrinsic::Assume | Intrinsic::Expect)),
    }
}

/// A latch that only steps an induction variable after the exit test is rotated by moving that step before the test.
fn fold_latch_into_exit(func: &mut Function, loops: &LoopForest, id: Loop, back: Edge) -> bool {
    let latch = back.from;
    let Some(inward) = func.single_in_edge(latch).filter(|_| func.jump_target(latch).is_some()) else { return false };
    let (test, body): (_, SmallVec<[Inst; 4]>) = (func.terminator(inward.from), func.body(latch).take(4).collect());
    let is_cast = |inst| matches!(func.op(inst), Op::Cast(CastOp::Trunc | CastOp::ZExt | CastOp::SExt));
    let is_step = |inst| {
        matches!(func.op(inst), Op::Binary(_) | Op::Gep(_))
            && func.operands(inst).filter(|it| !it.is_constant()).count() == 1
    };
    let is_cheap = body.len() < 4
        && body.iter().all(|&inst| (is_cast(inst) || is_step(inst)) && can_speculate(func, inst, test))
        && body.iter().filter(|&&inst| is_step(inst)).count() <= 1;
    let is_own_exit = loops.innermost(inward.from) == Some(id) && loops.is_exiting(func, id, inward.from);
    if !is_cheap || !is_own_exit || func.op(test) != Op::Branch || func.is_address_taken(latch) {
        return false;
    }
    func.fold_single_entry_phis(latch);
    body.into_iter().for_each(|inst| func.move_before(inst, test, Motion::Speculated));
    let route = func.route(back);
    func.redirect(inward, route);
    func.delete_blocks(&[latch]);
    true
}

impl Rotation {
    fn apply(&self, func: &mut Function) {
        let header = self.header;
        let latch = match func.jump_target(self.back.from) {
            Some(_) => self.back.from,
            None => func.split_edge(self.back, ".latch"),
        };
        let body: SmallVec<[Inst; 16]> = func.body(header).collect();
        let sources = [self.entry.from, latch];
        let maps = sources.map(|source| self.copy_into(func, source, &body));
        self.share_weights(func, latch);
        // The header's test ran once more than the body, which the header now starts.
        let estimate = func.loop_hints(header).estimated_trip_count(func.module);
        func.set_estimated_trip_count(header, estimate.map(|count| if count > 1 { count - 1 } else { count }));

        let end = func.terminator(header);
        body.iter().for_each(|&inst| func.drop_records(inst));
        func.drop_records(end);
        let onward = func.route(self.onward);
        func.set_terminator(header, Terminator::Jump(onward));
        for &inst in body.iter().rev() {
            if func.use_count(inst) > 0 {
                let values: SmallVec<[Value; 2]> =
                    func.predecessors(header).map(|source| maps[usize::from(source == latch)].get(inst)).collect();
                let phi = func.insert_phi(header, func.ty(inst), &values);
                func.name_after(phi, inst, ".rotated");
                func.replace_uses(inst, phi);
            }
            func.remove(inst);
        }
        for phi in func.phi_list(header) {
            func.remove_if_dead(phi);
        }
        if body.iter().any(|&inst| !func.memory_access(inst).is_empty()) {
            func.drop_promise(header, Promise::ParallelAccesses);
        }
    }

    /// Each run of the body is now reached either through the guard or along the back edge. If other blocks leave the
    /// loop too, nothing says how often it is entered, and each test keeps the odds that the header had.
    fn share_weights(&self, func: &mut Function, latch: Block) {
        let Some(old) = weights::of(func, self.header).filter(|_| self.counts_entries) else { return };
        let (bodies, entries, guard) = (old[self.onward.index()], old[self.exit.index()], self.entry.from);
        if bodies == 0 || entries == 0 {
            return;
        }
        let in_order = |stay, leave| if self.exit.index() == 0 { [leave, stay] } else { [stay, leave] };
        if func.jump_target(guard).is_some() {
            return weights::set(func, latch, Some(&in_order(bodies.saturating_sub(entries), entries)));
        }
        let scale = ENTRIES_PER_SKIP.div_ceil(bodies.min(entries));
        let (bodies, entries) = (bodies * scale, entries * scale);
        let passed = bodies.min(entries) - 1;
        weights::set(func, guard, Some(&in_order(passed, entries - passed)));
        weights::set(func, latch, Some(&in_order(bodies - passed, passed)));
    }

    /// Copies the header's code and branch to the end of a block that jumps to it.
    fn copy_into(&self, func: &mut Function, source: Block, body: &[Inst]) -> ValueMap {
        let (inward, at, is_guard) = (Edge::new(source, 0), func.terminator(source), source == self.entry.from);
        let mut map = ValueMap::default();
        for phi in func.phis(self.header) {
            map.insert(phi, func.phi_value(phi, inward));
        }
        let declares_scope = body.iter().any(|&inst| func.intrinsic(inst) == Some(Intrinsic::NoAliasScopeDecl));
        for &inst in body {
            let motion = Motion::new(false, is_guard || !func.memory_access(inst).is_empty());
            let copy = func.duplicate(inst, at, &mut map, motion);
            func.hand_over_records(at, copy);
            func.duplicate_records(inst, copy, &map);
            func.set_location(copy, func.location(inst));
            if declares_scope {
                func.leave_scopes(copy);
            }
            if !is_guard {
                func.take_name(copy, inst);
            } else if let Some(value) = simplify(func, copy).filter(|_| func.is_removable(copy)) {
                map.insert(inst, value);
                func.replace(copy, value);
            }
        }
        let stay = func.route(inward).with_weight(func.weight(self.onward));
        let leave = func.route(self.exit).map_values(|value| map.get(value));
        let routes: [Route; 2] = if self.exit.index() == 0 { [leave, stay] } else { [stay, leave] };
        func.copy_terminator(self.header, source, &routes, &mut map);
        if is_guard {
            func.attach(func.terminator(source), MdKind::LoopWitness, None);
            // A guard that always fails is left to `simplifycfg`, since folding it would take the loop away.
            if func.operand(func.terminator(source), 0) == Value::from(self.onward.index() == 0) {
                func.fold_to_edge(Edge::new(source, self.onward.index()));
            }
        }
        map
    }
}
