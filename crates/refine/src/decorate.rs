//! Turning plain IR into a probe: adding the strongest facts that one run of each function allows.
//!
//! Where the run went, the facts are true, or else give only poison that nothing uses. Where it did not, they are as
//! false as can be. A pass that lets one of them reach the run's path changes what the run does.

use std::sync::Arc;

use backedge_interp::Program;
use backedge_interp::embedding::{Execution, Origin, Scalar};
use backedge_ir::{BinaryOp, Flags, Function, Inst, Int, Md, MdKind, MdOperand, Module, Op};
use backedge_text::{ParseError, Part, Writer};
use rustc_hash::FxHashMap;

use crate::subject::Case;
use crate::trace::{Role, Trace};
use crate::{Behaviour, Effort, observe};

/// For each function: how many runs, and how many steps, may go to finding out which guesses hold.
const MAX_TRIALS: u32 = 96;
const MAX_TRIAL_STEPS: u64 = 2_000_000;
const MAX_ALIGN: u64 = 64;
const MAX_DEREFERENCEABLE: u64 = 4096;

/// What the runs did at each load, store and call that they reached, by function.
#[derive(Default)]
pub struct Profile(FxHashMap<(usize, Inst), Seen>);

#[derive(Clone, Copy)]
struct Seen {
    is_plain: bool,
    least: u128,
    greatest: u128,
    align: u64,
    dereferenceable: u64,
}

impl Profile {
    /// The current instruction has been reached, and has these values if it has any.
    pub fn note(&mut self, execution: &Execution, values: &[Scalar]) {
        let Some(key) = execution.current_inst() else { return };
        let blank = Seen {
            is_plain: true,
            least: u128::MAX,
            greatest: 0,
            align: MAX_ALIGN,
            dereferenceable: MAX_DEREFERENCEABLE,
        };
        let seen = self.0.entry(key).or_insert(blank);
        for value in values {
            // LLVM takes what is dereferenceable once to stay so.
            let object = execution.allocation(value.provenance);
            let lasting = object.filter(|it| matches!(it.origin, Origin::Supplied(_) | Origin::Global(_)));
            let room = lasting.and_then(|it| Some(it.size() - it.offset_of(value.address(), 0)? as u64));
            *seen = Seen {
                is_plain: seen.is_plain && value.is_plain(),
                least: seen.least.min(value.bits),
                greatest: seen.greatest.max(value.bits),
                align: seen
                    .align
                    .min(1 << value.address().trailing_zeros().min(63))
                    .min(object.map_or(MAX_ALIGN, |it| it.align)),
                dereferenceable: seen.dereferenceable.min(room.unwrap_or(0)),
            };
        }
    }
}

#[derive(Clone, Copy)]
enum Fact {
    Flags(Flags),
    Node(MdKind, Md),
}

fn add(func: &mut Function, inst: Inst, fact: Fact) {
    match fact {
        Fact::Flags(flags) => func.add_proved_flags(inst, flags),
        Fact::Node(kind, node) if func.attached(inst, kind).is_none() => func.attach(inst, kind, Some(node)),
        Fact::Node(..) => {}
    }
}

fn numbers(module: &Module, kind: MdKind, numbers: &[Int]) -> Fact {
    Fact::Node(kind, module.tuple(numbers.iter().map(|&number| MdOperand::Constant(module.const_int(number)))))
}

fn is_plain_load(func: &Function, inst: Inst) -> bool {
    matches!(func.op(inst), Op::Load(access) if access.is_unordered())
}

/// The width of an instruction that may carry `!range`.
fn range_width(func: &Function, inst: Inst) -> Option<u32> {
    let width = func.module.int_width(func.ty(inst)).filter(|&width| width <= Int::MAX_WIDTH);
    width.filter(|_| matches!(func.op(inst), Op::Load(_) | Op::Call(_)))
}

/// Facts that hold only if the runs are none the worse for them.
fn guesses(func: &Function, inst: Inst, seen: Option<&Seen>) -> Vec<Fact> {
    let (module, mark) = (func.module, |kind| numbers(func.module, kind, &[]));
    let mut facts = match func.op(inst) {
        Op::Binary(BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul | BinaryOp::Shl) => {
            vec![Fact::Flags(Flags::NSW), Fact::Flags(Flags::NUW)]
        }
        Op::Binary(BinaryOp::UDiv | BinaryOp::SDiv | BinaryOp::LShr | BinaryOp::AShr) => {
            vec![Fact::Flags(Flags::EXACT)]
        }
        Op::Gep(_) => vec![Fact::Flags(Flags::INBOUNDS)],
        _ => Vec::new(),
    };
    let Some(seen) = seen else { return facts };
    if let Some(width) = range_width(func, inst) {
        let start = Int::new(width, seen.greatest.wrapping_add(1));
        facts.push(numbers(module, MdKind::Range, &[start, start + Int::one(width)]));
    }
    if is_plain_load(func, inst) {
        facts.extend((module.is_pointer(func.ty(inst)) && seen.least == 0).then(|| mark(MdKind::NonNull)));
        facts.extend([mark(MdKind::InvariantLoad), mark(MdKind::InvariantGroup)]);
    }
    facts
}

/// Nodes for the facts that relate accesses: each has one for those that ran, and one for those that did not.
struct Relations {
    tags: Option<[Md; 2]>,
    scope: Md,
}

impl Relations {
    fn new(program: &Program) -> Self {
        let (module, node) = (program.module(), MdOperand::Node);
        let (root, zero) =
            (module.tuple([module.md_string("backedge")]), MdOperand::Constant(module.const_int(Int::zero(64))));
        let tag = |name| {
            let ty = module.tuple([module.md_string(name), node(root), zero]);
            module.tuple([node(ty), node(ty), zero])
        };
        let has_tags =
            program.functions().iter().any(|func| func.all_insts().any(|it| func.attached(it, MdKind::Tbaa).is_some()));
        let domain = module.distinct_tuple([MdOperand::This]);
        let scope = module.tuple([node(module.distinct_tuple([MdOperand::This, node(domain)]))]);
        Self { tags: (!has_tags).then(|| ["reached", "not reached"].map(tag)), scope }
    }
}

/// Facts that the runs kept, or could not break as they did not come here.
fn certainties(func: &Function, inst: Inst, seen: Option<&Seen>, relations: &Relations) -> Vec<Fact> {
    let (module, mut facts) = (func.module, Vec::new());
    let (mark, size) =
        (|kind| numbers(module, kind, &[]), |kind, size: u64| numbers(module, kind, &[Int::new(64, size.into())]));
    if matches!(func.op(inst), Op::Load(_) | Op::Store(_)) {
        facts.extend(relations.tags.map(|tags| Fact::Node(MdKind::Tbaa, tags[usize::from(seen.is_none())])));
        facts.push(Fact::Node(if seen.is_some() { MdKind::AliasScope } else { MdKind::NoAlias }, relations.scope));
    }
    if seen.is_none() && is_plain_load(func, inst) {
        facts.extend([mark(MdKind::InvariantLoad), mark(MdKind::InvariantGroup)]);
    }
    let unlikely =
        Seen { is_plain: true, least: 77, greatest: 77, align: MAX_ALIGN, dereferenceable: MAX_DEREFERENCEABLE };
    let Seen { is_plain: true, least, greatest, align, dereferenceable } = *seen.unwrap_or(&unlikely) else {
        return facts;
    };
    if let Some(width) = range_width(func, inst) {
        let range = [least, greatest.wrapping_add(1)].map(|bound| Int::new(width, bound));
        facts.extend((range[0] != range[1] && least <= greatest).then(|| numbers(module, MdKind::Range, &range)));
    }
    if let Op::Load(_) = func.op(inst) {
        facts.push(mark(MdKind::NoUndef));
        if module.is_pointer(func.ty(inst)) && least > 0 {
            facts.extend([mark(MdKind::NonNull), size(MdKind::Align, align)]);
            facts.extend((dereferenceable > 0).then(|| size(MdKind::Dereferenceable, dereferenceable)));
        }
    }
    facts
}

/// A module with facts added, and the runs that they allow.
pub struct Decorated {
    pub text: Vec<u8>,
    runs: Vec<Behaviour>,
}

impl Decorated {
    /// The behaviour of the text, once it has been read again, on the inputs that it was decorated for.
    pub fn observe<'a>(&'a self, source: &'a Program) -> impl Iterator<Item = Behaviour> + 'a {
        self.runs.iter().map(|Behaviour { subject, cases, obstacle }| {
            let again = |case: &Arc<Case>| {
                let model = subject.replay(case, source, Role::Source).filter(Trace::is_conclusive)?;
                Some(Arc::new(Case { input: case.input.clone(), model }))
            };
            Behaviour {
                subject: subject.clone(),
                cases: cases.iter().filter_map(again).collect(),
                obstacle: obstacle.clone(),
            }
        })
    }
}

fn profile(program: &Program, runs: &[Behaviour]) -> Profile {
    let mut profile = Profile::default();
    for run in runs {
        for case in &run.cases {
            run.subject.replay(case, program, Role::Profiling(&mut profile));
        }
    }
    profile
}

/// Adds as many guesses as the budget allows, trying them in halves.
fn add_guesses(program: &mut Program, position: usize, guesses: &[(Inst, Fact)], runs: &[Behaviour]) {
    let enters = |run: &&Behaviour| run.cases.iter().any(|case| case.model.footprint.has_entered(position));
    let runs: Vec<_> = runs.iter().filter(enters).collect();
    let cost = runs.iter().flat_map(|run| &run.cases).map(|case| case.model.steps).sum::<u64>();
    let mut pending = vec![guesses];
    for _ in 0..(MAX_TRIAL_STEPS / cost.max(1)).min(MAX_TRIALS.into()) {
        let Some(batch) = pending.pop() else { return };
        let mut func = program.functions()[position].clone();
        batch.iter().for_each(|&(inst, fact)| add(&mut func, inst, fact));
        let before = program.replace_function(position, func);
        let is_unharmed = |run: &&Behaviour| {
            run.cases.iter().all(|case| {
                let now = run.subject.replay(case, program, Role::Source).filter(Trace::is_conclusive);
                now.is_some_and(|now| case.model.difference(&now, &case.input).is_none())
            })
        };
        if !runs.iter().all(is_unharmed) {
            program.replace_function(position, before);
            let (first, second) = batch.split_at(batch.len() / 2);
            pending.extend([second, first].into_iter().filter(|_| batch.len() > 1));
        }
    }
}

/// Each seed picks other runs, and so gives other facts.
pub fn decorate(mut program: Program, effort: Effort) -> Result<Decorated, ParseError> {
    program.keep_variables_in_memory();
    let mut runs: Vec<Behaviour> = Vec::new();
    for mut run in observe(&program, effort) {
        // A run that leaves at once says little, and the longest may leave nothing unreached.
        fastrand::Rng::with_seed(effort.seed).shuffle(&mut run.cases);
        run.cases.truncate(3);
        run.cases = run.cases.into_iter().max_by_key(|case| case.model.steps).into_iter().collect();
        runs.push(run);
    }
    let (Profile(seen), relations) = (profile(&program, &runs), Relations::new(&program));
    for position in 0..program.functions().len() {
        let func = &program.functions()[position];
        let of = |inst| guesses(func, inst, seen.get(&(position, inst))).into_iter().map(move |fact| (inst, fact));
        let mut all: Vec<_> = func.all_insts().flat_map(of).collect();
        // Guesses can exclude each other, and the budget may not reach them all.
        fastrand::Rng::with_seed(effort.seed).shuffle(&mut all);
        add_guesses(&mut program, position, &all, &runs);
    }
    let Profile(seen) = profile(&program, &runs);
    for position in 0..program.functions().len() {
        let mut func = program.functions()[position].clone();
        for inst in func.all_insts().collect::<Vec<_>>() {
            let facts = certainties(&func, inst, seen.get(&(position, inst)), &relations);
            facts.into_iter().for_each(|it| add(&mut func, inst, it));
        }
        program.replace_function(position, func);
    }
    Ok(Decorated { text: print(&program)?, runs })
}

/// The text of a program's module, with its functions as they are now.
pub fn print(program: &Program) -> Result<Vec<u8>, ParseError> {
    let (writer, mut functions, mut chunks) = (Writer::new(program.module()), program.functions().iter(), Vec::new());
    for part in writer.parts() {
        match part {
            Part::Items(range) => chunks.push(writer.print_items(range)?),
            _ => chunks.extend(functions.next().map(|func| writer.print_function(func))),
        }
    }
    Ok(writer.join(chunks))
}
