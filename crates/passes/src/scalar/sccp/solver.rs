//! Finding the edges that can run and what each value can be. What is known of a value only ever grows, and does so a
//! bounded number of times, so the work is linear in the number of operands.

use backedge_analysis::UseIndex;
use backedge_analysis::values::{IntRange, declared_range, range_from_operands, simplify_op};
use backedge_ir::{Block, Edge, EntityRef, EntitySet, Function, Inst, Int, Op, SecondaryMap, Type, Value};
use smallvec::SmallVec;

/// How often the range of one value may grow before it is given up.
const WIDENING_BUDGET: u8 = 10;
/// The same for a phi of a loop's header, which is most often an induction variable that would grow for ever.
const LOOP_WIDENING_BUDGET: u8 = 2;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum State {
    #[default]
    Unreached,
    /// It may be replaced with this constant.
    Constant(Value),
    /// An integer that is in this range, or is poison.
    Range(IntRange),
    Anything,
}

#[derive(Clone, Copy, Default)]
struct Cell {
    state: State,
    widenings: u8,
    /// Undef can be taken for a constant, which then replaces it. It cannot be taken to lie in a range.
    may_be_undef: bool,
}

pub struct Solution {
    cells: Vec<Cell>,
    /// For each block that runs, where the flags of its edges start in `taken`.
    first_edges: SecondaryMap<Block, Option<u32>>,
    taken: Vec<bool>,
}

impl Solution {
    pub fn runs(&self, block: Block) -> bool {
        self.first_edges[block].is_some()
    }

    /// A switch always takes its default, unless it takes just one of its cases.
    pub fn takes(&self, edge: Edge) -> bool {
        self.first_edges[edge.from].is_some_and(|first| self.taken[first as usize + edge.index()])
    }

    pub fn constant(&self, inst: Inst) -> Option<Value> {
        if let State::Constant(constant) = self.cells[inst.index()].state { Some(constant) } else { None }
    }
}

pub struct Solver<'a> {
    func: &'a Function<'a>,
    solution: Solution,
    visited: EntitySet<Block>,
    new_blocks: Vec<Block>,
    changed: Vec<Inst>,
}

impl<'a> Solver<'a> {
    pub fn solve(func: &'a Function<'a>) -> Solution {
        let cells = vec![Cell::default(); func.inst_capacity()];
        let solution = Solution { cells, first_edges: SecondaryMap::new(), taken: Vec::new() };
        let mut solver =
            Self { func, solution, visited: EntitySet::new(), new_blocks: Vec::new(), changed: Vec::new() };
        let uses = UseIndex::new(func);
        solver.reach(func.entry());
        loop {
            if let Some(inst) = solver.changed.pop() {
                uses.of(inst).iter().for_each(|it| solver.revisit(it.user, it.position()));
            } else if let Some(block) = solver.new_blocks.pop() {
                func.insts(block).filter(|&inst| func.op(inst) != Op::Phi).for_each(|inst| solver.visit(inst));
                solver.visited.insert(block);
            } else {
                return solver.solution;
            }
        }
    }

    fn reach(&mut self, block: Block) {
        let Solution { first_edges, taken, .. } = &mut self.solution;
        if first_edges[block].is_none() {
            first_edges[block] = Some(taken.len() as u32);
            taken.resize(taken.len() + self.func.successor_count(block), false);
            self.new_blocks.push(block);
        }
    }

    fn take(&mut self, edge: Edge) {
        let (func, first) =
            (self.func, self.solution.first_edges[edge.from].expect("only a block that runs is visited"));
        if !std::mem::replace(&mut self.solution.taken[first as usize + edge.index()], true) {
            self.reach(func.target(edge));
            for phi in func.phis(func.target(edge)) {
                self.join(phi, self.state(func.phi_value(phi, edge)));
            }
        }
    }

    fn revisit(&mut self, user: Inst, position: usize) {
        let (func, block) = (self.func, self.func.block_of(user));
        if func.op(user) != Op::Phi {
            if self.visited.contains(block) {
                self.visit(user);
            }
        } else if self.solution.takes(func.in_edges(block)[position]) {
            self.join(user, self.state(func.operand(user, position)));
        }
    }

    fn state(&self, value: Value) -> State {
        match value.as_inst() {
            Some(inst) => self.solution.cells[inst.index()].state,
            None if value.is_constant() => State::Constant(value),
            None => self.of_range(declared_range(self.func, value), self.func.ty(value)),
        }
    }

    fn of_range(&self, range: Option<IntRange>, ty: Type) -> State {
        let module = self.func.module;
        match range.filter(|it| !it.is_full() && !it.is_empty() && !module.is_vector(ty)) {
            Some(range) => range.as_single().map_or(State::Range(range), |it| State::Constant(module.const_int(it))),
            None => State::Anything,
        }
    }

    fn as_range(&self, state: State) -> Option<IntRange> {
        match state {
            State::Constant(constant) => self.func.module.int(constant).map(IntRange::single),
            State::Range(range) => Some(range),
            _ => None,
        }
    }

    fn range(&self, value: Value) -> Option<IntRange> {
        let width = self.func.module.int_width(self.func.ty(value)).filter(|&width| width <= Int::MAX_WIDTH)?;
        self.as_range(self.state(value)).or(Some(IntRange::full(width)))
    }

    fn join(&mut self, inst: Inst, new: State) {
        let mut cell = self.solution.cells[inst.index()];
        cell.may_be_undef |= matches!(new, State::Constant(it) if it.is_undef_or_poison() && !it.is_poison());
        let mut state = match (cell.state, new) {
            (old, new) if old == new => old,
            (only, State::Unreached) | (State::Unreached, only) => only,
            (other, State::Constant(it)) | (State::Constant(it), other) if it.is_poison() => other,
            (other, State::Constant(it)) | (State::Constant(it), other) if it.is_undef_or_poison() => other,
            (old, new) => {
                let union = self.as_range(old).zip(self.as_range(new)).map(|(old, new)| old.union(new));
                self.of_range(union, self.func.ty(inst))
            }
        };
        if matches!(state, State::Range(_)) {
            cell.widenings += u8::from(state != cell.state);
            let is_carried = || self.func.op(inst) == Op::Phi && self.func.is_loop_header(self.func.block_of(inst));
            let is_spent = cell.widenings > WIDENING_BUDGET
                || (state != cell.state && cell.widenings > LOOP_WIDENING_BUDGET && is_carried());
            if cell.may_be_undef || is_spent {
                state = State::Anything;
            }
        }
        if state != cell.state {
            self.changed.push(inst);
        }
        self.solution.cells[inst.index()] = Cell { state, ..cell };
    }

    fn visit(&mut self, inst: Inst) {
        let func = self.func;
        if func.op(inst).is_terminator() {
            self.join(inst, State::Anything);
            return self.visit_terminator(inst);
        }
        if func.ty(inst) == Type::VOID || self.state(inst.into()) == State::Anything {
            return;
        }
        if func.op(inst) == Op::Select {
            let [condition, a, b] = func.operand_array(inst);
            for (arm, excluded_by) in [(a, Value::FALSE), (b, Value::TRUE)] {
                if self.state(condition) != State::Constant(excluded_by) {
                    self.join(inst, self.state(arm));
                }
            }
        } else {
            let state = self.fold(inst).map_or_else(|| self.bound(inst), State::Constant);
            self.join(inst, state);
        }
    }

    fn fold(&self, inst: Inst) -> Option<Value> {
        let func = self.func;
        let best = |value| if let State::Constant(constant) = self.state(value) { constant } else { value };
        let operands: SmallVec<[Value; 4]> = func.operands(inst).map(best).collect();
        let is_promising =
            operands.iter().all(|it| it.is_constant()) || func.operands(inst).ne(operands.iter().copied());
        let simpler =
            is_promising.then(|| simplify_op(func, func.op(inst), func.flags(inst), func.ty(inst), &operands))?;
        simpler.filter(|it| it.is_constant())
    }

    fn bound(&self, inst: Inst) -> State {
        let func = self.func;
        let range = match func.op(inst) {
            Op::ICmp(predicate) => {
                let [left, right] = func.operand_array(inst).map(|it| self.range(it));
                let truth = left.zip(right).and_then(|(left, right)| left.compare(predicate, right));
                return truth.map_or(State::Anything, |truth| State::Constant(truth.into()));
            }
            // Its range would depend on values that are not its operands, whose changes it is not told of.
            Op::ExtractValue(_) => None,
            _ => range_from_operands(func, inst, |it| self.range(it)),
        };
        self.of_range(range.or_else(|| declared_range(func, inst.into())), func.ty(inst))
    }

    fn visit_terminator(&mut self, end: Inst) {
        let (func, block) = (self.func, self.func.block_of(end));
        let chooses = matches!(func.op(end), Op::Branch | Op::Switch);
        let Some(range) = chooses.then(|| self.as_range(self.state(func.operand(end, 0)))).flatten() else {
            return func.out_edges(block).for_each(|edge| self.take(edge));
        };
        if func.op(end) == Op::Branch {
            return self.take(Edge::new(block, usize::from(!range.contains(Int::one(1)))));
        }
        let mut is_matched = false;
        for case in func.out_edges(block).skip(1) {
            if func.module.int(func.operand(end, case.index())).is_none_or(|it| range.contains(it)) {
                is_matched = true;
                self.take(case);
            }
        }
        if !is_matched || range.as_single().is_none() {
            self.take(Edge::new(block, 0));
        }
    }
}
