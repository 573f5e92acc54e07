//! `loopify` and `check-loopify`: finding the pass that loses a loop's hints.
//!
//! A loop's *stamp* is a property among its hints, so it goes wherever they go. To know a loop apart from what its
//! hints say, each of its instructions that no pass moves into another loop also carries the stamp as a *witness*.
//! Neither changes what a pass may do. The function lists its stamps, so deleted loops can be counted.

use backedge_ir::{AttachmentKind, Function, Hints, Loop, LoopForest, Md, MdKind, MdOperand, Module, Op, SecondaryMap};
use backedge_text::LocalNames;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::context::Context;

const STAMP: &str = "backedge.loop.stamp";
/// The number in the witness of a block that may be on an irreducible cycle.
const NO_LOOP: u32 = 0;

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
struct Stamp {
    /// The loop's depth when it was stamped. It comes first, so that the least stamp is of the outermost loop.
    depth: u32,
    function: u32,
    number: u32,
}

impl Stamp {
    fn node(self, module: &Module) -> Md {
        let numbers = [self.function, self.number, self.depth].map(|number| module.md_u32(number));
        module.tuple([module.md_string(STAMP)].into_iter().chain(numbers))
    }

    fn read(module: &Module, node: Md) -> Option<Self> {
        let number = |position| u32::try_from(module.md_int(node, position)?.unsigned()).ok();
        Some(Self { function: number(1)?, number: number(2)?, depth: number(3)? })
    }
}

impl std::fmt::Display for Stamp {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}.{}", self.function, self.number)
    }
}

fn stamp_list(module: &Module) -> AttachmentKind {
    AttachmentKind::Unknown(module.symbol(b"backedge.loops"))
}

pub fn stamp(func: &mut Function, cx: &mut Context) {
    remove_stamps(func);
    let (module, loops) = (func.module, func.loops());
    let (function, mut stamps) = (cx.function_number as u32 + 1, Vec::new());
    if loops.has_irreducible_cycle() {
        for block in func.dominators().reverse_postorder().iter().copied() {
            let depth = loops.innermost(block).map_or(0, |id| loops.depth(id));
            let witness = Stamp { depth, function, number: NO_LOOP }.node(module);
            func.attach(func.terminator(block), MdKind::LoopWitness, Some(witness));
        }
    }
    for (id, number) in loops.all().zip(1..) {
        let stamp = Stamp { depth: loops.depth(id), function, number }.node(module);
        stamps.push(MdOperand::Node(stamp));
        let header = loops.header(id);
        func.add_hint(header, stamp);
        // An irreducible cycle may outlive the loop around it as a loop of its own, so it is no witness of that loop.
        for block in loops.own_blocks(id).filter(|&block| block == header || !loops.holds_irreducible_cycle(id)) {
            for inst in func.inst_list(block) {
                if matches!(func.op(inst), Op::Phi | Op::Load(_)) || func.has_side_effects(inst) {
                    func.attach(inst, MdKind::LoopWitness, Some(stamp));
                }
            }
        }
    }
    let list = (!stamps.is_empty()).then(|| module.tuple(stamps));
    func.own_attachments = module.with_attachment(func.own_attachments, stamp_list(module), list);
}

/// Whether `loopify` has stamped the function.
pub fn is_stamped(func: &Function) -> bool {
    func.module.attached(func.own_attachments, stamp_list(func.module)).is_some()
}

pub fn remove_stamps(func: &mut Function) {
    let module = func.module;
    func.lift_edge_data();
    func.own_attachments = module.with_attachment(func.own_attachments, stamp_list(module), None);
    for inst in func.all_insts().collect::<Vec<_>>() {
        func.attach(inst, MdKind::LoopWitness, None);
    }
    let loops = func.loops();
    for header in loops.all().map(|id| loops.header(id)) {
        func.remove_own_hint(header, STAMP);
    }
}

pub fn check(func: &mut Function, cx: &mut Context) {
    let findings = examine(func);
    for note in findings.notes {
        cx.print(format!("note: in function '{}': {note}", func.name()));
    }
    for fault in findings.faults {
        cx.fail(func, fault);
    }
    if cx.flag("strip") == Some(true) {
        remove_stamps(func);
    }
}

#[derive(Default)]
pub struct Findings {
    /// Stamps that are lost, moved or repeated.
    pub faults: Vec<String>,
    /// Loops that are new or deleted.
    pub notes: Vec<String>,
}

#[derive(Clone, Copy, Default)]
struct Identity {
    /// The stamp that LLVM would find on the loop.
    carries: Option<Stamp>,
    /// The stamp of the loop that its instructions came from.
    is: Option<Stamp>,
}

pub fn examine(func: &Function) -> Findings {
    let (module, loops) = (func.module, func.loops());
    let identities = identify(func, &loops);
    let in_place: FxHashSet<Stamp> =
        identities.values().filter(|it| it.carries == it.is).filter_map(|it| it.is).collect();
    let names = std::cell::LazyCell::new(|| LocalNames::new(func));
    let mut findings = Findings::default();
    for id in loops.all() {
        let at = || format!("the loop at {}", names.block(loops.header(id)));
        let mut outer = std::iter::successors(loops.parent(id), |&outer| loops.parent(outer));
        match identities[id] {
            Identity { carries: Some(stamp), .. } if outer.any(|outer| identities[outer].carries == Some(stamp)) => {
                findings.faults.push(format!("stamp {stamp} is repeated: it is on {} and on a loop around it", at()));
            }
            Identity { carries: Some(stamp), is: Some(own) } if stamp != own => {
                let verb = if in_place.contains(&stamp) { "is repeated on" } else { "has moved to" };
                findings.faults.push(format!("stamp {stamp} {verb} {}, which had stamp {own}", at()));
            }
            Identity { carries: Some(_), .. } => {}
            Identity { is: Some(own), .. } if !in_place.contains(&own) => {
                findings.faults.push(format!("stamp {own} is lost: {} no longer carries it", at()));
            }
            Identity { is, .. } if is.is_some() || is_stamped(func) => findings.notes.push(format!("{} is new", at())),
            Identity { .. } => {}
        }
    }
    let alive: FxHashSet<Stamp> = identities.values().filter_map(|it| it.is.or(it.carries)).collect();
    let listed =
        module.attached(func.own_attachments, stamp_list(module)).map_or(&[][..], |list| module.md_operands(list));
    let deleted = listed.iter().filter_map(|stamp| Stamp::read(module, stamp.node()?)).filter(|it| !alive.contains(it));
    findings.notes.extend(deleted.map(|stamp| format!("the loop with stamp {stamp} is deleted")));
    findings
}

fn identify(func: &Function, loops: &LoopForest) -> SecondaryMap<Loop, Identity> {
    let mut identities: SecondaryMap<Loop, Identity> = SecondaryMap::new();
    for id in loops.all() {
        let carries = carried_stamp(func, loops, id);
        let mut votes: FxHashMap<Stamp, usize> = FxHashMap::default();
        for inst in loops.own_blocks(id).flat_map(|block| func.insts(block)) {
            if let Some(stamp) =
                func.attached(inst, MdKind::LoopWitness).and_then(|node| Stamp::read(func.module, node))
            {
                *votes.entry(stamp).or_default() += 1;
            }
        }
        // An irreducible cycle that has become a loop is new, though it holds what is left of loops on it.
        let cycle_depth = votes.extract_if(|stamp, _| stamp.number == NO_LOOP).map(|(stamp, _)| stamp.depth).max();
        if let Some(depth) = cycle_depth.filter(|_| carries.is_none()) {
            votes.retain(|stamp, _| stamp.depth <= depth);
        }
        let had_votes = votes.clone();
        for outer in std::iter::successors(loops.parent(id), |&outer| loops.parent(outer)) {
            votes.retain(|&stamp, _| identities[outer].is != Some(stamp));
        }
        // A loop also holds what is left of inner loops that have gone, and of loops in functions that were inlined.
        let native = carries.filter(|stamp| votes.contains_key(stamp)).map(|stamp| stamp.function);
        let rank = |&(stamp, count): &(Stamp, usize)| {
            (native != Some(stamp.function), stamp.depth, carries != Some(stamp), std::cmp::Reverse(count), stamp)
        };
        let best = |votes: FxHashMap<Stamp, usize>| votes.into_iter().min_by_key(rank).map(|(stamp, _)| stamp);
        identities[id] = Identity { carries, is: best(votes).or(best(had_votes).filter(|_| carries.is_none())) };
    }
    // A loop whose own witnesses were all merged away holds only those of an inner loop that has gone.
    let witnessed: FxHashSet<Stamp> = identities.values().filter_map(|identity| identity.is).collect();
    for identity in identities.values_mut() {
        if identity
            .carries
            .zip(identity.is)
            .is_some_and(|(carried, is)| carried.depth < is.depth && !witnessed.contains(&carried))
        {
            identity.is = identity.carries;
        }
    }
    identities
}

/// Hints that are still where the input had them count only if every latch has them, as LLVM sees it.
fn carried_stamp(func: &Function, loops: &LoopForest, id: Loop) -> Option<Stamp> {
    let module = func.module;
    if func.hints_are_lifted() {
        return Stamp::read(module, func.loop_hints(loops.header(id)).find(module, STAMP)?);
    }
    let mut ids = loops.back_edges(func, id).map(|edge| func.attached(func.terminator(edge.from), MdKind::Loop));
    let first = ids.next()?.filter(|&first| ids.all(|other| other == Some(first)))?;
    Stamp::read(module, Hints::from_id(module, first)?.find(module, STAMP)?)
}
