//! Finding, on each path back from a load, what gave the memory its contents.
//!
//! The address is rewritten on each edge, in values that have a meaning before it. So every access that the search
//! meets is compared with it within one iteration, even after a back edge.

use std::borrow::Cow;

use backedge_analysis::memory::{Address, Iterations, Location, Object, ObjectKind, Tags, visible_access};
use backedge_ir::{Block, Edge, EntitySet, Function, Inst, Op, SecondaryMap, Value};
use smallvec::SmallVec;

use super::Numbering;
use super::bytes::{self, Source};
use super::expressions::{key_of, replacement_for};

/// How many accesses and edges are looked at for one load.
const STEP_BUDGET: u32 = 400;
/// How many operations deep an input of the address is followed through the phis of a block.
pub const TRANSLATION_DEPTH: u32 = 4;

pub struct Searcher {
    /// The chain of each block's loads, writers and selects of pointers, from the last back.
    last: SecondaryMap<Block, Option<Inst>>,
    previous: SecondaryMap<Inst, Option<Inst>>,
    /// The search that last looked at the end of each block, and the index of the location that it sought there.
    visits: SecondaryMap<Block, (u32, u32)>,
    /// Loads that have been replaced but stay in the chain, so that later searches need not go as far as theirs did.
    landmarks: EntitySet<Inst>,
    search_number: u32,
    budget: u32,
}

impl Searcher {
    pub fn new(func: &Function) -> Self {
        let mut searcher = Self {
            last: func.block_table(),
            previous: func.inst_table(),
            visits: func.block_table(),
            landmarks: EntitySet::new(),
            search_number: 0,
            budget: 0,
        };
        for block in func.blocks() {
            for inst in func.insts(block) {
                let matters = match func.op(inst) {
                    Op::Load(_) | Op::Store(_) => true,
                    Op::Select => func.module.is_pointer(func.ty(inst)),
                    Op::Gep(_) | Op::Binary(_) | Op::Cast(_) | Op::ICmp(_) | Op::Phi | Op::Jump | Op::Branch => false,
                    _ => visible_access(func, inst).writes() || func.allocates(inst),
                };
                if matters {
                    searcher.append(block, inst);
                }
            }
        }
        searcher
    }

    /// Enters an access that is now the last of its block.
    pub fn append(&mut self, block: Block, inst: Inst) {
        self.previous[inst] = self.last[block].replace(inst);
    }

    pub fn keep_as_landmark(&mut self, load: Inst) {
        self.landmarks.insert(load);
    }

    /// The access before this one, with those that have been removed cut out of the chain.
    #[inline]
    fn before(&mut self, func: &Function, inst: Inst) -> Option<Inst> {
        let is_gone = |&previous: &Inst| !func.has_inst(previous) && !self.landmarks.contains(previous);
        while let Some(removed) = self.previous[inst].filter(is_gone) {
            self.previous[inst] = self.previous[removed];
        }
        self.previous[inst]
    }
}

/// What the accesses of one block say of a location.
enum Scan {
    Found(Source),
    /// Something may write it, or the search gave up.
    Blocked(Option<Inst>),
    Untouched,
}

pub enum Availability {
    Local(Source),
    /// What memory holds at the ends of some blocks, which cut every path to the load but through `missing`.
    Incoming {
        sources: SmallVec<[(Block, Source); 4]>,
        missing: Option<Edge>,
        /// A block of the loop that the load heads, at whose end it must be read again.
        reload: Option<Block>,
    },
    /// With the instruction that may write it, if that is the reason.
    Unavailable(Option<Inst>),
}

/// The search for one load.
struct Query {
    load: Inst,
    /// The load's location, and each that it became on some edge.
    locations: SmallVec<[Location; 2]>,
    sources: SmallVec<[(Block, Source); 4]>,
    clobber: Option<Inst>,
    /// Whether one block that writes the location may be made to read it again, and that block.
    may_reload: bool,
    reload: Option<Block>,
}

impl Numbering<'_, '_, '_> {
    pub(super) fn find_contents(&mut self, load: Inst) -> Availability {
        let (block, location) = (self.func.block_of(load), self.aliases.location(self.func, load).into_owned());
        self.searcher.budget = STEP_BUDGET;
        self.searcher.search_number += 1;
        let start = self.searcher.before(self.func, load);
        match self.scan(load, &location, block, start, true) {
            Scan::Found(source) => return Availability::Local(source),
            Scan::Blocked(clobber) => return Availability::Unavailable(clobber),
            Scan::Untouched => {}
        }
        let may_reload = self.inserts_loads && self.is_always_readable_in_loop(load, &location);
        let locations = [location].into_iter().collect();
        let mut query = Query { load, locations, sources: SmallVec::new(), clobber: None, may_reload, reload: None };
        let mut missing = None;
        for position in 0..self.func.in_edges(block).len() {
            let edge = self.func.in_edges(block)[position];
            if !self.cover(&mut query, edge) && missing.replace(edge).is_some() {
                return Availability::Unavailable(query.clobber);
            }
        }
        match query.sources.is_empty() {
            true => Availability::Unavailable(query.clobber),
            false => Availability::Incoming { sources: query.sources, missing, reload: query.reload },
        }
    }

    /// Adds sources that cut every path into `start`. If there is a path that has none, adds nothing.
    fn cover(&mut self, query: &mut Query, start: Edge) -> bool {
        let mut visited: SmallVec<[Block; 32]> = SmallVec::new();
        let (source_count, reload) = (query.sources.len(), query.reload);
        let is_covered = self.explore(query, start, &mut visited).is_some();
        if !is_covered {
            query.sources.truncate(source_count);
            query.reload = reload;
            visited.into_iter().for_each(|block| self.searcher.visits[block] = (0, 0));
        }
        is_covered
    }

    fn explore(&mut self, query: &mut Query, start: Edge, visited: &mut SmallVec<[Block; 32]>) -> Option<()> {
        let mut pending: SmallVec<[(Edge, u32); 16]> = SmallVec::from_slice(&[(start, 0)]);
        while let Some((edge, index)) = pending.pop() {
            self.searcher.budget = self.searcher.budget.checked_sub(1)?;
            let (block, index) = (edge.from, self.cross(query, edge, index)?);
            let (number, earlier) = self.searcher.visits[block];
            let location = &query.locations[index as usize];
            if number == self.searcher.search_number {
                let earlier = &query.locations[earlier as usize];
                // What was passed with the help of a scope would have to be looked at again without it.
                let is_same = earlier.address().distance_from(location.address()) == Some(0);
                (is_same && earlier.tags == location.tags).then_some(())?;
                continue;
            }
            self.searcher.visits[block] = (self.searcher.search_number, index);
            visited.push(block);
            match self.scan(query.load, location, block, self.searcher.last[block], true) {
                Scan::Found(source) => query.sources.push((block, source)),
                Scan::Blocked(Some(_))
                    if query.may_reload
                        && index == 0
                        && query.reload.is_none()
                        && self.is_side_path(query.load, block) =>
                {
                    query.reload = Some(block);
                }
                Scan::Blocked(clobber) => {
                    query.clobber = query.clobber.or(clobber);
                    return None;
                }
                // With another address, the start of the load's own block would hold two values.
                Scan::Untouched if block == self.func.block_of(query.load) => return None,
                Scan::Untouched => {
                    let edges = self.func.in_edges(block);
                    (1..=self.searcher.budget as usize).contains(&edges.len()).then_some(())?;
                    pending.extend(edges.iter().map(|&edge| (edge, index)));
                }
            }
        }
        Some(())
    }

    /// Whether the load is guaranteed to execute in each iteration of a loop, from one address of an object that is
    /// never freed.
    fn is_always_readable_in_loop(&self, load: Inst, location: &Location) -> bool {
        let (func, pointer) = (&*self.func, self.func.operand(load, 0));
        let lasts = |object: &Object| match func.definition(object.value) {
            Some((alloca, _)) => {
                object.kind == ObjectKind::Stack && func.has_inst(alloca) && func.block_of(alloca) == func.entry()
            }
            None => object.kind == ObjectKind::Global,
        };
        let is_outside = |inst| self.dominators.strictly_dominates(func.block_of(inst), func.block_of(load));
        self.loops.headed_by(func.block_of(load)).is_some()
            && self.anticipated.contains(load)
            && !func.checks_every_load()
            && pointer.as_inst().is_none_or(is_outside)
            && location.objects().iter().all(lasts)
    }

    /// Whether the block is in the very loop that the load heads, and only some iterations pass through it.
    fn is_side_path(&self, load: Inst, block: Block) -> bool {
        let id = self.loops.headed_by(self.func.block_of(load)).filter(|&id| self.loops.innermost(block) == Some(id));
        let latch = id.and_then(|id| self.loops.back_edge(self.func, id)).map(|edge| edge.from);
        latch.is_some_and(|latch| !self.dominators.dominates(block, latch)) && self.func.jump_target(block).is_some()
    }

    /// The index of the location as it must be named before the edge.
    fn cross(&self, query: &mut Query, edge: Edge, index: u32) -> Option<u32> {
        let (func, location) = (&*self.func, &query.locations[index as usize]);
        let block = func.target(edge);
        let address = match location.address().inputs().any(|input| self.is_defined_in(input, block)) {
            true => Cow::Owned(location.address().substitute(func, |it| self.translate(it, edge, TRANSLATION_DEPTH))?),
            false => Cow::Borrowed(location.address()),
        };
        let goes_back = || self.dominators.rank(self.origin(edge.from)) >= self.dominators.rank(block);
        let loses_scopes = location.tags.scopes.or(location.tags.no_alias).is_some()
            && goes_back()
            && self.aliases.has_varying_scope(func, &location.tags, Iterations::Any);
        if matches!(address, Cow::Borrowed(_)) && !loses_scopes {
            return Some(index);
        }
        let tags = if loses_scopes { Tags { scopes: None, no_alias: None, ..location.tags } } else { location.tags };
        let crossed = Location::new(func, address.into_owned(), location.extent, tags);
        query.locations.push(crossed);
        Some(query.locations.len() as u32 - 1)
    }

    pub(super) fn is_defined_in(&self, value: Value, block: Block) -> bool {
        value.as_inst().is_some_and(|inst| !self.func.has_inst(inst) || self.func.block_of(inst) == block)
    }

    /// A value available before the edge that equals what `value` will be after it, unless either is poison.
    fn translate(&self, value: Value, edge: Edge, depth: u32) -> Option<Value> {
        let (func, value) = (&*self.func, self.func.resolve(value));
        let Some((inst, op)) = func.definition(value).filter(|_| self.is_defined_in(value, func.target(edge))) else {
            return Some(value);
        };
        match op {
            Op::Phi if func.has_inst(inst) => Some(func.phi_value(inst, edge)),
            Op::Binary(_) | Op::Cast(_) | Op::Gep(_) if depth > 0 && func.has_inst(inst) => {
                let operands = func.operands(inst).map(|operand| self.translate(operand, edge, depth - 1));
                let leader = self.leader(&key_of(func, inst, operands.collect::<Option<_>>()?)?, edge.from, inst)?;
                // The address must be poison only where the load's is, since its flags are trusted.
                Some(leader.into()).filter(|_| func.has_inst(leader) && func.flags(inst).contains(func.flags(leader)))
            }
            _ => None,
        }
    }

    /// Looks at the accesses of `block` from `next` back.
    fn scan(&mut self, load: Inst, location: &Location, block: Block, mut next: Option<Inst>, may_fork: bool) -> Scan {
        let base = location.address().base;
        while let Some(inst) = next {
            next = self.searcher.before(self.func, inst);
            let func = &*self.func;
            let Some(budget) = self.searcher.budget.checked_sub(1) else { return Scan::Blocked(None) };
            self.searcher.budget = budget;
            if !func.has_inst(inst) {
                let is_alike = self.searcher.landmarks.contains(inst)
                    && func.ty(inst) == func.ty(load)
                    && matches!(
                        bytes::provided_by(func, &self.aliases, inst, load, location),
                        Some(Source::Load(_, 0))
                    );
                match is_alike.then(|| replacement_for(func, inst, load)).flatten() {
                    Some(value) => return Scan::Found(Source::Value(value)),
                    None => continue,
                }
            }
            let only_reads = match func.op(inst) {
                Op::Select if base == inst && may_fork => return self.scan_arms(load, location, inst),
                Op::Select => continue,
                Op::Load(access) => access.is_unordered(),
                _ => false,
            };
            if let Some(source) = bytes::provided_by(func, &self.aliases, inst, load, location) {
                return Scan::Found(source);
            } else if base == inst {
                return Scan::Blocked(None);
            } else if !only_reads && self.aliases.effect_on(func, inst, location, Iterations::Same).writes() {
                return Scan::Blocked(Some(inst));
            }
        }
        match self.func.definition(base) {
            Some((_, Op::Alloca { .. })) if self.is_defined_in(base, block) && !location.is_constant() => {
                Scan::Found(Source::Value(self.func.module.undef(self.func.ty(load))))
            }
            _ => Scan::Untouched,
        }
    }

    /// A load through a select is a select of what the two addresses hold.
    fn scan_arms(&mut self, load: Inst, location: &Location, select: Inst) -> Scan {
        let [condition, if_true, if_false] = self.func.operand_array(select);
        let mut held_by = |arm| {
            let address: Address =
                location.address().substitute(self.func, |it| Some(if it == select { arm } else { it }))?;
            let location = Location::new(self.func, address, location.extent, location.tags);
            let (mut block, mut next) = (self.func.block_of(select), self.searcher.before(self.func, select));
            loop {
                match self.scan(load, &location, block, next, false) {
                    Scan::Found(Source::Value(value)) => return Some((value, None)),
                    Scan::Found(Source::Load(other, 0)) if self.func.ty(other) == self.func.ty(load) => {
                        return Some((other.into(), Some(other)));
                    }
                    Scan::Untouched if !location.address().inputs().any(|it| self.is_defined_in(it, block)) => {
                        self.searcher.budget = self.searcher.budget.checked_sub(1)?;
                        block = self.func.single_in_edge(block)?.from;
                        next = self.searcher.last[block];
                    }
                    _ => return None,
                }
            }
        };
        let arms = location.address().has_constant_offset().then(|| Some([held_by(if_true)?, held_by(if_false)?]));
        arms.flatten().map_or(Scan::Blocked(None), |arms| Scan::Found(Source::Choice(condition, arms)))
    }
}
