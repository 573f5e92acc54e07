//! `ipsccp`: propagates constants into functions that are always given them, and out of those that always return them.
//!
//! Arguments and results are the unknowns. Each starts with no value and takes those that flow into it, directly or
//! through other unknowns, so a constant that a recursive function only hands on is found. An argument counts only if
//! all calls of its function are in sight. What follows from the constants is left to the passes after
//! this one, and ranges do not cross calls.

use backedge_analysis::references::{globals_named_by, globals_used_in, is_same_everywhere};
use backedge_ir::{Attr, Function, GlobalId, Inst, MemoryEffects, Op, Type, Value, ValueKind};
use rustc_hash::FxHashMap;

use super::Program;
use crate::context::Context;

pub const OPTIONS: &[&str] = &["func-spec"];

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Unreached,
    Constant(Value),
    Anything,
}

/// A function's result comes first, and then its arguments.
struct Unknowns {
    first: FxHashMap<GlobalId, usize>,
    states: Vec<State>,
    /// The unknowns that each flows into.
    flows: Vec<Vec<usize>>,
    /// Whether an argument may not become the address of a global.
    refuses_pointer: Vec<bool>,
}

pub fn run(program: &mut Program, cx: &mut Context) {
    let (module, mut unknowns) = (program.module, Unknowns::new(&program.functions));
    for id in module.all_globals() {
        globals_named_by(module, id, &mut |named| {
            unknowns.lose_sight_of(module.global(named).header().map_or(0, |it| it.parameter_names.len()), named)
        });
    }
    program.functions.iter().for_each(|func| unknowns.scan(func));
    unknowns.solve(|constant| {
        let ty = module.constant_type(constant);
        module.is_pointer(module.scalar_type(ty)) || module.is_aggregate(ty)
    });
    for func in program.functions.iter_mut().filter(|func| !func.has_attr(Attr::OptNone)) {
        let first = unknowns.first[&func.id];
        let arguments: Vec<Option<Value>> =
            (1..=func.signature().parameters.len()).map(|it| unknowns.constant(first + it)).collect();
        if arguments.iter().any(Option::is_some) {
            cx.count("arguments replaced", arguments.iter().flatten().count());
            func.replace_arguments(&arguments);
        }
        let known_result = |inst| {
            Some((inst, unknowns.constant(unknowns.result_of(func, inst).filter(|_| func.use_count(inst) > 0)?)?))
        };
        for (call, constant) in func.all_insts().filter_map(known_result).collect::<Vec<_>>() {
            if !func.ends_in_pinned_call(func.block_of(call)) {
                cx.count("results replaced", 1);
                func.replace_uses(call, constant);
            }
        }
    }
}

/// An access through a constant is to other memory, and no longer to an argument's.
fn tells_arguments_apart(effects: MemoryEffects) -> bool {
    !effects.other.contains(effects.arguments)
}

impl Unknowns {
    fn new(functions: &[Function]) -> Self {
        let mut unknowns =
            Self { first: FxHashMap::default(), states: Vec::new(), flows: Vec::new(), refuses_pointer: Vec::new() };
        for func in functions {
            let module = func.module;
            let is_open = func.global().is_exact(module)
                && !func.has_attr(Attr::Naked)
                && !func.has_attr(Attr::OptNone)
                && !func.has_attr(Attr::PresplitCoroutine);
            let state = |is_tracked| if is_open && is_tracked { State::Unreached } else { State::Anything };
            let is_passed =
                |&set| !module.has_any_attr(set, &[Attr::ByVal, Attr::InAlloca, Attr::Preallocated, Attr::SwiftError]);
            unknowns.first.insert(func.id, unknowns.states.len());
            unknowns.states.push(state(func.signature().result != Type::VOID));
            unknowns.states.extend(
                func.header().attributes.parameters.iter().map(|set| state(func.global().is_local() && is_passed(set))),
            );
        }
        unknowns.flows.resize(unknowns.states.len(), Vec::new());
        unknowns.refuses_pointer.resize(unknowns.states.len(), false);
        unknowns
    }

    fn lose_sight_of(&mut self, arguments: usize, id: GlobalId) {
        if let Some(&first) = self.first.get(&id) {
            self.states[first + 1..][..arguments].fill(State::Anything);
        }
    }

    fn result_of(&self, func: &Function, call: Inst) -> Option<usize> {
        // A bundle may do more with the result than hand it over.
        self.first.get(&func.call(call).filter(|it| it.site.bundles.is_empty())?.target?.0).copied()
    }

    fn scan(&mut self, func: &Function) {
        let module = func.module;
        globals_used_in(func, |id, call| {
            let Some(&first) = self.first.get(&id) else { return };
            let count = module.signature(module.global(id).value_type).parameters.len();
            let Some(call) = call else { return self.lose_sight_of(count, id) };
            let is_picky = func.call(call).is_some_and(|it| {
                tells_arguments_apart(it.memory_effects()) || tells_arguments_apart(it.callee_effects())
            });
            for (argument, unknown) in func.operands(call).take(count).zip(first + 1..) {
                self.refuses_pointer[unknown] |= is_picky;
                self.add_flow(func, argument, unknown);
            }
        });
        for end in func.blocks().map(|block| func.terminator(block)).filter(|&end| func.op(end) == Op::Return) {
            func.operands(end).for_each(|result| self.add_flow(func, result, self.first[&func.id]));
        }
    }

    fn add_flow(&mut self, func: &Function, value: Value, into: usize) {
        let source = match value.kind() {
            ValueKind::Constant if is_same_everywhere(func.module, value) => {
                self.join(into, State::Constant(value));
                return;
            }
            ValueKind::Constant => None,
            ValueKind::Argument(position) => Some(self.first[&func.id] + 1 + position),
            ValueKind::Inst(inst) => self.result_of(func, inst),
        };
        match source {
            Some(source) => self.flows[source].push(into),
            None => self.states[into] = State::Anything,
        }
    }

    /// Returns whether the state has changed.
    fn join(&mut self, unknown: usize, new: State) -> bool {
        let joined = match (self.states[unknown], new) {
            (only, State::Unreached) | (State::Unreached, only) => only,
            (old, new) if old == new => old,
            _ => State::Anything,
        };
        std::mem::replace(&mut self.states[unknown], joined) != joined
    }

    fn solve(&mut self, may_hold_pointer: impl Fn(Value) -> bool) {
        let mut pending: Vec<usize> = (0..self.states.len()).collect();
        while let Some(source) = pending.pop() {
            if self.refuses_pointer[source] && self.constant(source).is_some_and(&may_hold_pointer) {
                self.states[source] = State::Anything;
            }
            for next in 0..self.flows[source].len() {
                let into = self.flows[source][next];
                pending.extend(self.join(into, self.states[source]).then_some(into));
            }
        }
    }

    fn constant(&self, unknown: usize) -> Option<Value> {
        if let State::Constant(constant) = self.states[unknown] { Some(constant) } else { None }
    }
}
