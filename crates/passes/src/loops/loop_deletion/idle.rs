//! Finding that a loop does nothing, and going past it.

use backedge_analysis::progress::{function_must_progress, keeps_loop_alive, loop_must_progress};
use backedge_analysis::scev::ScalarEvolution;
use backedge_ir::{
    Block, DebugLocation, DebugRecord, Edge, Function, Inst, Loop, LoopForest, Motion, Op, RecordKind, SecondaryMap,
    Terminator, Value,
};
use rustc_hash::FxHashSet;

/// How many instructions are moved out of a loop so that it can go.
const HOIST_BUDGET: usize = 32;
/// How many times over the function's blocks may be searched for the exits of nests.
const SEARCH_BUDGET: usize = 32;

type Refusal = &'static str;

pub struct Idleness {
    /// For each loop, why running it might be noticed.
    refusals: SecondaryMap<Loop, Option<Refusal>>,
    blocks_left_to_search: usize,
}

impl Idleness {
    pub fn new(func: &Function, evolution: &mut ScalarEvolution, runs_once: &SecondaryMap<Loop, bool>) -> Self {
        const EFFECTS: Refusal = "it has effects";
        let (loops, mut refusals) = (evolution.loops().clone(), SecondaryMap::<Loop, Option<Refusal>>::new());
        let all_must_end = function_must_progress(func);
        for id in loops.all().rev() {
            let mut inner = loops.children(id).iter().filter_map(|&child| refusals[child]);
            let mut own = loops.own_blocks(id).flat_map(|block| func.insts(block));
            refusals[id] = if inner.clone().any(|it| it == EFFECTS) || own.any(|inst| keeps_loop_alive(func, inst)) {
                Some(EFFECTS)
            } else if all_must_end {
                None
            } else if inner.next().is_some() || loops.holds_irreducible_cycle(id) {
                Some("a cycle inside it may never end")
            } else {
                let ends =
                    runs_once[id] || loop_must_progress(func, &loops, id) || evolution.count(func, id).max.is_some();
                (!ends).then_some("it may never end")
            };
        }
        Self { refusals, blocks_left_to_search: SEARCH_BUDGET * func.block_capacity() }
    }

    pub fn plan_bypass(&mut self, func: &Function, loops: &LoopForest, id: Loop) -> Result<Bypass, Refusal> {
        self.refusals[id].map_or(Ok(()), Err)?;
        let preheader = loops.preheader(func, id).ok_or("it has no preheader")?;
        let mut bypass = Bypass { preheader, way: None, moves: Vec::new(), blocks: Vec::new() };
        // The loop's own blocks are tried first, so that a deep nest which cannot go is refused quickly.
        let own_edges = loops.own_blocks(id).flat_map(|block| func.out_edges(block));
        let mut exits =
            own_edges.filter(|&edge| !loops.contains(id, func.target(edge))).chain(loops.exit_edges(func, id));
        if let Some(first) = exits.next() {
            let direct = Way { first, second: None };
            if func.single_in_edge(func.target(first)).is_some() && Way::through(func, first).is_none() {
                bypass.prepare_values(func, loops, id, &[direct])?;
            }
            if !loops.children(id).is_empty() {
                let rest = self.blocks_left_to_search.checked_sub(loops.blocks(id).len());
                self.blocks_left_to_search = rest.ok_or("its nest is too deep to search")?;
            }
            let all_ways_to =
                |end| loops.exit_edges(func, id).map(|it| Way::to(func, it, end)).collect::<Option<Vec<_>>>();
            let ways = [Some(direct), Way::through(func, first)]
                .into_iter()
                .flatten()
                .find_map(|way| all_ways_to(way.end(func)));
            let ways = ways.ok_or("it leaves for several places")?;
            bypass.prepare_values(func, loops, id, &ways)?;
            bypass.way = Some(ways[0]);
        }
        if func.has_records() {
            bypass.blocks = loops.blocks(id).to_vec();
        }
        Ok(bypass)
    }
}

/// An exit edge, and perhaps the edge after it if the block between only passes control on.
#[derive(Clone, Copy)]
struct Way {
    first: Edge,
    second: Option<Edge>,
}

impl Way {
    fn through(func: &Function, first: Edge) -> Option<Self> {
        let between = func.target(first);
        (func.op(func.first_non_phi(between)) == Op::Jump).then(|| Self { first, second: Some(Edge::new(between, 0)) })
    }

    fn to(func: &Function, first: Edge, end: Block) -> Option<Self> {
        [Some(Self { first, second: None }), Self::through(func, first)]
            .into_iter()
            .flatten()
            .find(|way| way.end(func) == end)
    }

    fn end(self, func: &Function) -> Block {
        func.target(self.second.unwrap_or(self.first))
    }

    fn phi_value(self, func: &Function, phi: Inst) -> Value {
        match self.second {
            Some(second) => func.translate(func.phi_value(phi, second), self.first),
            None => func.phi_value(phi, self.first),
        }
    }
}

/// How to go from a loop's preheader straight to where the loop would have led.
pub struct Bypass {
    preheader: Block,
    /// `None` if the loop has no exit, and so cannot be entered without undefined behaviour.
    way: Option<Way>,
    /// What the code after the loop needs from it, operands first.
    moves: Vec<Inst>,
    /// The loop's blocks, if the function has debug records.
    blocks: Vec<Block>,
}

impl Bypass {
    fn prepare_values(&mut self, func: &Function, loops: &LoopForest, id: Loop, ways: &[Way]) -> Result<(), Refusal> {
        for phi in func.phis(ways[0].end(func)).filter(|&phi| func.use_count(phi) > 0) {
            let value = ways[0].phi_value(func, phi);
            if ways.iter().any(|way| way.phi_value(func, phi) != value) {
                return Err("its exits give different values");
            }
            if !self.plan_moves(func, loops, id, value, &mut { HOIST_BUDGET }) {
                return Err("a value that changes in it is used after it");
            }
        }
        Ok(())
    }

    /// The value reaches every exit, so it is guaranteed to be computed, and from memory that the loop does not change.
    fn plan_moves(&mut self, func: &Function, loops: &LoopForest, id: Loop, value: Value, budget: &mut usize) -> bool {
        let Some(inst) = value.as_inst().filter(|it| !loops.is_invariant(func, id, value) && !self.moves.contains(it))
        else {
            return true;
        };
        let can_move = match func.op(inst) {
            Op::Phi => func.operands(inst).all(|it| it == func.operand(inst, 0)),
            _ => !func.is_convergent(inst),
        };
        if !can_move || *budget == 0 || self.moves.len() >= HOIST_BUDGET {
            return false;
        }
        *budget -= 1;
        let operands_move = func.operands(inst).all(|operand| self.plan_moves(func, loops, id, operand, budget));
        self.moves.push(inst);
        operands_move
    }

    /// Leaves the loop unreachable.
    pub fn apply(self, func: &mut Function) {
        let end = func.terminator(self.preheader);
        for inst in self.moves {
            match func.op(inst) {
                // It went with a condition that another edit of the batch folded.
                _ if !func.has_inst(inst) => {}
                Op::Phi => func.replace(inst, func.operand(inst, 0)),
                _ => func.move_before(inst, end, Motion::AcrossLoops),
            }
        }
        forget_variables(func, &self.blocks, end);
        let route = self.way.map(|Way { first, second }| match second {
            Some(second) => func.route_through(first, second).expect("an exit edge to a plain block closes no loop"),
            None => func.route(first),
        });
        func.set_terminator(self.preheader, route.map_or(Terminator::Unreachable, Terminator::Jump));
    }
}

/// A variable that the loop assigned must not seem to keep the value that it had before.
fn forget_variables(func: &mut Function, blocks: &[Block], at: Inst) {
    let mut seen = FxHashSet::default();
    let records = blocks.iter().flat_map(|&block| func.insts(block)).flat_map(|inst| func.records_before(inst));
    let assignments = records.map(|it| it.1).filter(|record| record.kind == RecordKind::Value);
    let ends: Vec<DebugRecord> = assignments.filter(|it| seen.insert((it.variable, it.expression))).cloned().collect();
    for mut record in ends {
        let poison = |value: Value| func.module.poison(func.ty(value));
        match &mut record.location {
            DebugLocation::Value(value) => *value = poison(*value),
            DebugLocation::List(values) => values.iter_mut().for_each(|value| *value = poison(*value)),
            DebugLocation::Node(_) => {}
        }
        func.insert_record(at, record);
    }
}
