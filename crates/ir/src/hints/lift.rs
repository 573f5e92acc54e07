//! Taking hints and weights off the branches, and deciding which loop owns each hint.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{HintWarning, Hints, PropertyKind, Stray};
use crate::{Block, Edge, Function, Loop, LoopForest, Md, MdKind, Module, Op, SecondaryMap};

/// How many blocks are searched for an irreducible cycle around a misplaced hint, before the hint is given up.
const CYCLE_SEARCH_BUDGET: usize = 10_000;

/// A branch with `!llvm.loop`.
#[derive(Clone, Copy)]
struct Carrier {
    block: Block,
    id: Md,
}

/// The carriers that may speak for one loop.
#[derive(Clone, Default)]
struct Claims {
    latches: Vec<Carrier>,
    /// Some latch has no id, or shares its branch with another loop.
    has_silent_latch: bool,
    others: Vec<Carrier>,
}

impl Function<'_> {
    /// Moves hints and branch weights onto the edges, if they are not there yet.
    #[inline]
    pub fn lift_edge_data(&mut self) {
        if !self.hints.on_edges {
            self.lift();
        }
    }

    fn lift(&mut self) {
        self.hints.on_edges = true;
        (self.hints.lifted_at, self.hints.reconciled_at) = (self.cfg_version(), self.cfg_version());
        let mut carriers = Vec::new();
        let mut next = Some(self.entry());
        while let Some(block) = next {
            next = self.next_block(block);
            let end = self.terminator(block);
            if self.attachments(end).is_empty() {
                continue;
            }
            self.lift_weights(block);
            if let Some(id) = self.attached(end, MdKind::Loop) {
                self.set_attachment(end, MdKind::Loop, None);
                carriers.push(Carrier { block, id });
            }
        }

        let loops = self.loops();
        self.hints.has_cycles = !loops.is_empty() || loops.has_irreducible_cycle();
        self.hints.had_irreducible_cycle = loops.has_irreducible_cycle();
        let claims = self.sort_claims(&loops, carriers);
        for id in loops.all() {
            let hints = self.decide(&claims[id]);
            let back_edges: smallvec::SmallVec<[Edge; 2]> = loops.back_edges(self, id).collect();
            self.declare_loop(&back_edges, hints);
        }
    }

    fn lift_weights(&mut self, block: Block) {
        let end = self.terminator(block);
        if matches!(self.op(end), Op::Branch | Op::Switch | Op::IndirectBr)
            && let Some(weights) = self.attached(end, MdKind::Prof).and_then(|node| self.module.branch_weights(node))
            && weights.len() == self.successor_count(block)
        {
            for (successor, weight) in self.blocks[block].successors.iter_mut().zip(weights) {
                successor.weight = Some(weight);
            }
        }
    }

    fn sort_claims(&mut self, loops: &LoopForest, carriers: Vec<Carrier>) -> SecondaryMap<Loop, Claims> {
        let mut claims: SecondaryMap<Loop, Claims> = SecondaryMap::new();
        let ids: FxHashMap<Block, Md> = carriers.iter().map(|carrier| (carrier.block, carrier.id)).collect();
        // Inner loops come first, so they get a branch that closes two loops.
        let mut closed: FxHashMap<Block, Loop> = FxHashMap::default();
        let mut on_latches = FxHashSet::default();
        for id in loops.all().rev().filter(|_| !carriers.is_empty()) {
            for block in loops.latches(self, id) {
                let owner = *closed.entry(block).or_insert(id);
                match ids.get(&block) {
                    Some(&hint) if owner == id => {
                        claims[id].latches.push(Carrier { block, id: hint });
                        on_latches.insert(hint);
                    }
                    _ => (claims[id].has_silent_latch, claims[owner].has_silent_latch) = (true, true),
                }
            }
        }
        for carrier in carriers.into_iter().filter(|carrier| !closed.contains_key(&carrier.block)) {
            if on_latches.contains(&carrier.id) {
                // A stale copy, such as rotation leaves on a guard. Its loop has the hint already.
                continue;
            }
            match self.loop_near(loops, carrier.block) {
                Ok(id) => claims[id].others.push(carrier),
                Err(reason) => self.disown(carrier, reason),
            }
        }
        claims
    }

    /// The loop that a hint on this branch, which is no latch, was meant for.
    fn loop_near(&self, loops: &LoopForest, block: Block) -> Result<Loop, Stray> {
        let closed_next = self.successors(block).filter_map(|next| {
            let closed = loops.headed_by(self.jump_target(next)?).filter(|&id| loops.contains(id, next))?;
            self.predecessors(next).all(|source| source == block).then_some(closed)
        });
        if let Some(id) = closed_next.max() {
            return Ok(id);
        }
        let Some(id) = loops.innermost(block) else {
            return Err(if loops.has_irreducible_cycle() { Stray::InIrreducibleCycle } else { Stray::NotInALoop });
        };
        if loops.holds_irreducible_cycle(id) && self.may_cycle_without_header(loops, id, block) {
            return Err(Stray::InIrreducibleCycle);
        }
        Ok(id)
    }

    fn may_cycle_without_header(&self, loops: &LoopForest, id: Loop, start: Block) -> bool {
        let mut seen = FxHashSet::default();
        let mut pending = vec![start];
        while let Some(block) = pending.pop() {
            let inside = |&next: &Block| next != loops.header(id) && loops.contains(id, next);
            pending.extend(self.successors(block).filter(inside).filter(|&next| seen.insert(next)));
            if seen.contains(&start) || seen.len() > CYCLE_SEARCH_BUDGET {
                return true;
            }
        }
        false
    }

    fn decide(&mut self, claims: &Claims) -> Hints {
        let module = self.module;
        let from_latches = !claims.latches.is_empty();
        let speakers = if from_latches { &claims.latches } else { &claims.others };
        if from_latches {
            claims.others.iter().for_each(|&other| self.disown(other, Stray::Disagreement));
        }
        let mut each: Vec<Hints> = Vec::new();
        for speaker in speakers {
            if each.last().is_none_or(|last| last.origin() != Some(speaker.id)) {
                each.push(Hints::from_id(module, speaker.id).unwrap_or_default());
            }
        }
        let all_promise = from_latches && !claims.has_silent_latch;
        let requesters: Vec<&Hints> = each.iter().filter(|hints| hints.has_request(module)).collect();
        // A latch with an id of its own belongs to another loop in the source, so it cannot be passed over.
        let agreed = requesters.is_empty() || each.iter().all(|hints| same_requests(module, hints, requesters[0]));
        let Some(model) = requesters.first().copied().or(each.first()) else { return Hints::EMPTY };
        let hints = model.filtered(|property| match PropertyKind::of(module, property) {
            PropertyKind::Request => agreed,
            PropertyKind::Promise => {
                all_promise && each.iter().all(|hints| property.node().is_some_and(|node| hints.holds(module, node)))
            }
            PropertyKind::Note => true,
        });
        let lost: Vec<_> =
            model.of_kind(module, PropertyKind::Promise).filter(|&it| !hints.holds(module, it)).collect();
        let hints = match all_promise && lost.is_empty() {
            true => hints,
            false => hints.without_handed_on(module, |promise| {
                !all_promise || lost.iter().any(|&node| module.md_tag(node) == Some(promise.name().as_bytes()))
            }),
        };
        let says_nothing = !hints.has_request(module) && hints.of_kind(module, PropertyKind::Promise).next().is_none();
        if says_nothing && (each.len() > 1 || !all_promise) {
            speakers.iter().for_each(|&speaker| self.disown(speaker, Stray::Disagreement));
            return Hints::EMPTY;
        }
        if !agreed {
            speakers.iter().for_each(|speaker| self.warn_of(speaker.id, Stray::Disagreement));
        }
        hints
    }

    fn disown(&mut self, carrier: Carrier, reason: Stray) {
        self.hints.unowned.push((self.terminator(carrier.block), carrier.id));
        if self.dominators().is_reachable(carrier.block) {
            self.warn_of(carrier.id, reason);
        }
    }

    pub(super) fn warn_of(&mut self, id: Md, reason: Stray) {
        let is_request = Hints::from_id(self.module, id).is_some_and(|hints| hints.has_request(self.module));
        if is_request && self.hints.warnings.last().is_none_or(|last| last.id != id) {
            self.hints.warnings.push(HintWarning { id, reason });
        }
    }
}

fn same_requests(module: &Module, a: &Hints, b: &Hints) -> bool {
    let within =
        |a: &Hints, b: &Hints| a.of_kind(module, PropertyKind::Request).all(|request| b.holds(module, request));
    within(a, b) && within(b, a)
}
