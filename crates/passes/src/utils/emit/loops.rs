//! Loops and branches.

use backedge_ir::{BinaryOp, Block, Edge, Flags, IntPredicate, Op, Terminator, Value};
use backedge_nest::poly::Poly;
use backedge_nest::tree::{self, Expr, Loop, Mode, Node};

use super::Emitter;

pub struct EmittedLoop {
    pub header: Block,
    /// The header of the old loop that it comes from.
    pub source: Block,
    /// Whether it has that loop's hints.
    pub is_heir: bool,
    /// Whether it runs only over what is left of a group or a tile, and whether a loop around it does.
    pub is_short: bool,
    pub is_in_leftover: bool,
    pub is_innermost: bool,
}

impl Emitter<'_, '_, '_> {
    pub(super) fn nodes(&mut self, mut nodes: &[Node]) {
        while let [first, ..] = nodes {
            let mut taken = 1;
            match first {
                Node::Statement(_) => taken = self.statements(nodes),
                Node::Loop(inner) if inner.has_lanes() => self.over_lanes(inner),
                Node::Loop(inner) => self.over_range(inner),
                Node::Lanes { lanes, condition, all, some } => {
                    let each = self.for_lanes(lanes, |this| this.scalar(condition));
                    let in_all = each.into_iter().fold(Value::TRUE, |all, next| self.code.and(all, next));
                    // A lane's test may be poison only where the old nest does not branch on it.
                    let in_all = self.code.freeze(in_all);
                    self.either(in_all, [&|this| this.nodes(all), &|this| this.nodes(some)]);
                }
            }
            nodes = &nodes[taken..];
        }
    }

    /// Calls `each` with the loop's variable bound to one lane after another.
    pub(super) fn for_lanes<T>(&mut self, lanes: &Loop, mut each: impl FnMut(&mut Self) -> T) -> Vec<T> {
        let window = lanes.windows.last().expect("lanes have a window");
        (0..window.size).map(|lane| self.in_one_lane(lanes, lane, &mut each)).collect()
    }

    pub(super) fn in_one_lane<T>(&mut self, lanes: &Loop, lane: i128, emit: impl FnOnce(&mut Self) -> T) -> T {
        self.lanes.push((lanes.variable, &lanes.windows.last().expect("lanes have a window").base + lane));
        let result = emit(self);
        self.lanes.pop();
        result
    }

    fn over_lanes(&mut self, lanes: &Loop) {
        let window = lanes.windows.last().expect("lanes have a window").constraints(lanes.variable);
        let conditions: Vec<&Poly> = lanes.bounds.iter().filter(|it| !window.contains(it)).collect();
        assert!(lanes.runs_all_lanes(), "all lanes of a group run");
        let runs = self.all_hold(conditions);
        self.when(runs, |this| match (lanes.mode, &lanes.body[..]) {
            (Mode::Vector, [Node::Statement(statement)]) => this.vector_statement(lanes, statement),
            _ => _ = this.for_lanes(lanes, |this| this.nodes(&lanes.body)),
        });
    }

    fn over_range(&mut self, inner: &Loop) {
        self.code.locate(self.code.func.terminator(inner.source));
        let (first, last) = self.range(inner);
        let first = first.expect("a loop starts somewhere");
        let mut runs = self.all_hold(inner.bounds.iter().filter(|it| !it.mentions(inner.variable)));
        if let Some(last) = last.filter(|_| !self.is_never_empty(inner)) {
            let has_room = self.code.compare(IntPredicate::Sle, first, last);
            runs = self.code.and(runs, has_room);
        }
        for test in inner.predicate.iter().cloned().chain(inner.proceeds.clone().map(Expr::Read)) {
            let passes = self.scalar(&test);
            runs = self.code.and(runs, passes);
        }
        let (known, was_in_leftover) = (self.known.len(), self.is_in_leftover);
        let bounds: Vec<Poly> = inner.bounds.iter().map(|it| self.in_lane(it)).collect();
        self.known.extend(bounds);
        self.when(runs, |this| match inner.mode {
            Mode::Sequential => this.repeat(inner, first, last),
            _ => {
                this.symbols.insert(inner.variable, last.filter(|_| inner.mode == Mode::Last).unwrap_or(first));
                this.nodes(&inner.body);
                this.memory.forget();
            }
        });
        self.known.truncate(known);
        self.is_in_leftover = was_in_leftover;
    }

    /// The first and the last value of a loop's variable.
    fn range(&mut self, inner: &Loop) -> (Option<Value>, Option<Value>) {
        let parts = |bound: &Poly| (bound.without(inner.variable), bound.slope(inner.variable));
        let lower: Vec<Value> =
            inner.lower_bounds().map(parts).map(|(rest, slope)| self.quotient(&(-rest + (slope - 1)), slope)).collect();
        let upper: Vec<Value> =
            inner.upper_bounds().map(parts).map(|(rest, slope)| self.quotient(&rest, -slope)).collect();
        let first = lower.into_iter().reduce(|a, b| self.code.extreme(IntPredicate::Sgt, a, b));
        (first, upper.into_iter().reduce(|a, b| self.code.extreme(IntPredicate::Slt, a, b)))
    }

    fn is_never_empty(&self, inner: &Loop) -> bool {
        let leaves_room = |lower: &Poly, upper: &Poly| {
            let (rising, falling) = (lower.slope(inner.variable), -upper.slope(inner.variable));
            rising.min(falling) == 1 && self.is_known(&(lower * falling + upper * rising))
        };
        inner.lower_bounds().all(|lower| inner.upper_bounds().all(|upper| leaves_room(lower, upper)))
    }

    /// A loop that is sure to run once.
    fn repeat(&mut self, inner: &Loop, first: Value, last: Option<Value>) {
        let (preheader, new) = (self.code.block, self.code.new_loop(inner.source, inner.is_heir));
        self.code.func.set_terminator(preheader, Terminator::Jump(new.entry(&[])));
        self.loops.push(EmittedLoop {
            header: new.header(),
            source: inner.source,
            is_heir: inner.is_heir,
            is_short: inner.is_short,
            is_in_leftover: self.is_in_leftover,
            is_innermost: tree::loops(&inner.body).iter().all(|it| it.mode != Mode::Sequential),
        });
        self.is_in_leftover |= inner.is_short;
        self.memory.forget();
        self.code.enter(Some(preheader));
        self.code.move_to(new.header());
        let variable = self.code.phi(&[first]);
        let old_phi = self.code.func.phis(inner.source).last();
        old_phi.into_iter().for_each(|old| self.code.func.name_after(variable, old, self.code.suffix));
        let carried = self.enter_iteration(inner);
        self.symbols.insert(inner.variable, variable.into());
        self.nodes(&inner.body);

        let old_latch = self.code.func.in_edges(inner.source).iter().find(|&&edge| self.code.func.closes_loop(edge));
        self.code.locate(self.code.func.terminator(old_latch.map_or(inner.source, |edge| edge.from)));
        let (ty, flags) = (self.index_type(), if last.is_some() { Flags::NSW } else { Flags::empty() });
        let operands = [variable.into(), self.code.number(ty, 1)];
        let next = self.code.pinned(|func, at| func.insert(at, Op::Binary(BinaryOp::Add), flags, ty, &operands));
        let has_more = last.map_or(Value::TRUE, |last| self.code.compare(IntPredicate::Slt, variable.into(), last));
        let proceeds = inner.proceeds.clone().map_or(Value::TRUE, |it| self.scalar(&Expr::Read(it)));
        let condition = self.code.and(has_more, proceeds);

        let (latch, exit) = (self.code.block, self.code.new_block());
        // Each phi has been put ahead of the one before.
        let values: Vec<Value> = carried.iter().rev().map(|&cell| self.register(cell)).chain([next.into()]).collect();
        self.code.func.set_terminator(
            latch,
            Terminator::Branch { condition, if_true: new.back_edge(&values), if_false: exit.route(&[]) },
        );
        self.code.exit();
        self.code.move_to(exit.block());
        self.leave_loop(&carried);
        self.memory.forget();
    }

    pub(super) fn when(&mut self, condition: Value, then: impl Fn(&mut Self)) {
        match condition {
            Value::TRUE => then(self),
            Value::FALSE => {}
            _ => self.either(condition, [&then, &|_| {}]),
        }
    }

    fn either(&mut self, condition: Value, sides: [&dyn Fn(&mut Self); 2]) {
        let (fork, before, mut ends) = (self.code.block, self.scalars.registers.clone(), Vec::new());
        let mut routes = Vec::new();
        for side in sides {
            let (start, remembered) = (self.code.new_block(), self.memory.fork());
            routes.push(start.route(&[]));
            self.code.enter(None);
            self.code.move_to(start.block());
            side(self);
            self.code.exit();
            self.memory.join(remembered);
            ends.push((self.code.block, std::mem::replace(&mut self.scalars.registers, before.clone())));
        }
        let [if_true, if_false] = routes.try_into().unwrap_or_else(|_| unreachable!("there are two sides"));
        self.code.func.set_terminator(fork, Terminator::Branch { condition, if_true, if_false });
        let join = self.code.new_block();
        for (end, _) in &ends {
            self.code.func.set_terminator(*end, Terminator::Jump(join.route(&[])));
            debug_assert_eq!(self.code.func.in_edges(join.block()).last(), Some(&Edge::new(*end, 0)));
        }
        self.code.move_to(join.block());
        self.merge_registers([&ends[0].1, &ends[1].1]);
    }
}
