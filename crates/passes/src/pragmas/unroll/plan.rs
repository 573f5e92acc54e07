//! Choosing how to unroll a loop.

use std::cell::OnceCell;

use backedge_analysis::scev::ScalarEvolution;
use backedge_ir::{Attr, Bookkeeping, Edge, Factor, Function, Loop, LoopForest, Property, SecondaryMap, Transform};

use super::transform::KnownExit;
use crate::context::{Deed, Obstacle};
use crate::utils::loops::MAX_REQUESTED_SIZE;
use crate::utils::loops::cloning::SimpleLoop;
use crate::utils::loops::remainder::{CountedExit, counted_exits};

/// The most that `#pragma unroll` without a count makes of a loop that it unrolls fully.
pub const MAX_ENABLED_SIZE: u64 = 100_000;
/// The most that a loop is turned into unasked.
const MAX_UNASKED_SIZE: u64 = 200;
/// The count where the choice is ours, and the most iterations that are unrolled unasked on only an upper bound.
const DEFAULT_COUNT: u32 = 8;

/// What is done to loops that have no request.
#[derive(Default)]
pub struct Policy {
    /// This one holds for requests too: the others are left for a later pass.
    pub only_fully: bool,
    pub forced_count: Option<u32>,
    pub partial: bool,
    pub runtime: bool,
    pub by_upper_bound: bool,
    pub most_full_iterations: u64,
}

pub enum Method {
    Fully { iterations: u64, exits: Vec<KnownExit> },
    InPlace { count: u32, exits: Vec<KnownExit> },
    WithRemainder { count: u32, exit: CountedExit },
}

impl Method {
    pub fn deed(&self) -> Deed {
        match *self {
            Self::Fully { iterations, .. } => Deed::UnrolledFully { iterations },
            Self::InPlace { count, .. } => Deed::Unrolled { count, has_remainder: false },
            Self::WithRemainder { count, .. } => Deed::Unrolled { count, has_remainder: true },
        }
    }
}

pub struct Planner<'a, 'm> {
    pub func: &'a mut Function<'m>,
    pub evolution: &'a mut ScalarEvolution,
    pub policy: &'a Policy,
    /// The number of instructions in each loop, once that has been needed in this round.
    pub sizes: &'a OnceCell<SecondaryMap<Loop, u64>>,
    pub id: Loop,
}

impl Planner<'_, '_> {
    /// Adds to the preheader what a remainder needs, and changes nothing else.
    pub fn plan(&mut self, request: Option<Factor>) -> Result<Option<(SimpleLoop, Method)>, Obstacle> {
        let loops = self.evolution.loops().clone();
        let forced = self.policy.forced_count.filter(|&count| count > 1).map(|count| Factor::Count(count.into()));
        let request = match request {
            None if self.is_off_limits() || (forced.is_none() && !loops.children(self.id).is_empty()) => {
                return Ok(None);
            }
            None => forced,
            asked => asked,
        };
        let most = self.evolution.count(self.func, self.id).max.map(|count| count.saturating_add(1));
        let may_be_partial = self.policy.partial || self.policy.runtime;
        if request.is_none() && !may_be_partial && most.is_none_or(|most| most > MAX_UNASKED_SIZE) {
            return Ok(None);
        }
        // Inner loops that were unrolled make all the loops around them large, so those are refused without a walk.
        if !loops.children(self.id).is_empty() {
            let phis = self.func.phis(loops.header(self.id)).count() as u64;
            let size = self.sizes.get_or_init(|| sizes(self.func, &loops))[self.id] - phis;
            let fewest = if let Some(Factor::Count(count)) = request { count } else { 2 };
            check_size(most.map_or(fewest, |most| most.min(fewest)), size)?;
        }
        let shape = SimpleLoop::of(self.func, &loops, self.id)?;
        let exits = self.known_exits();
        let is_exact = exits.iter().any(|exit| Some(exit.1 + 1) == most);
        let fits = |iterations: u64, limit| iterations.saturating_mul(shape.size) <= limit;
        let iterations = most.filter(|&most| match request {
            Some(Factor::Full) => true,
            Some(Factor::Count(count)) => most <= count,
            Some(Factor::Any) => fits(most, MAX_ENABLED_SIZE) && (is_exact || most <= DEFAULT_COUNT.into()),
            _ => {
                (is_exact || (self.policy.by_upper_bound && most <= DEFAULT_COUNT.into()))
                    && fits(most, MAX_UNASKED_SIZE)
                    && most <= self.policy.most_full_iterations
            }
        });
        let count = match (iterations, request) {
            (Some(most), Some(Factor::Full)) if !is_exact && !fits(most, MAX_REQUESTED_SIZE) => {
                return Err(Obstacle::UnknownTripCount { most: Some(most) });
            }
            (Some(iterations), _) => iterations,
            (_, Some(Factor::Full)) => return Err(Obstacle::UnknownTripCount { most: None }),
            _ if self.policy.only_fully => return Ok(None),
            (_, Some(Factor::Count(count))) => count,
            (_, Some(Factor::Any)) => u64::from(DEFAULT_COUNT).min(MAX_ENABLED_SIZE / shape.size).max(2),
            _ if if is_exact { self.policy.partial } else { self.policy.runtime } => {
                let Some(bits) =
                    u64::from(DEFAULT_COUNT).min(MAX_UNASKED_SIZE / shape.size).checked_ilog2().filter(|&it| it > 0)
                else {
                    return Ok(None);
                };
                1 << bits
            }
            _ => return Ok(None),
        };
        check_size(count, shape.size)?;
        let method = match iterations {
            Some(iterations) => Method::Fully { iterations, exits },
            None => self.partial_method(&shape, count as u32, exits),
        };
        Ok(Some((shape, method)))
    }

    /// Whether unrolling unasked could spoil another request, or is not wanted.
    fn is_off_limits(&self) -> bool {
        let (func, loops) = (&*self.func, self.evolution.loops());
        let hints = |id| func.loop_hints(loops.header(id));
        let awaits_jam =
            |id| hints(id).factor(func.module, Transform::Jam).is_some_and(|factor| factor != Factor::Never);
        func.has_attr(Attr::OptSize)
            || func.has_attr(Attr::MinSize)
            || hints(self.id).has_plans(func.module)
            || loops.parent(self.id).is_some_and(awaits_jam)
    }

    fn known_exits(&mut self) -> Vec<KnownExit> {
        let exits = counted_exits(self.func, self.evolution, self.id);
        let constant = |(edge, count): (Edge, _)| {
            Some((edge, self.evolution.as_constant(count)?.to_u64().filter(|&it| it < u64::MAX)?))
        };
        exits.into_iter().filter_map(constant).collect()
    }

    fn partial_method(&mut self, shape: &SimpleLoop, count: u32, exits: Vec<KnownExit>) -> Method {
        // A remainder would make threads that run a convergent call together run it in two different loops.
        let forbids_remainder = shape.is_convergent
            || self
                .func
                .loop_hints(shape.header)
                .has(self.func.module, &Property::Bookkeeping(Bookkeeping::NoRuntimeUnrolling));
        // Where the latch leaves on some other test, the count is only a bound that is seldom reached.
        let loops = self.evolution.loops().clone();
        let ends_otherwise = loops.is_exiting(self.func, self.id, shape.back.from)
            && counted_exits(self.func, self.evolution, self.id).iter().all(|exit| exit.0.from != shape.back.from);
        let wants_remainder = exits.is_empty() && !forbids_remainder && !ends_otherwise;
        match wants_remainder.then(|| CountedExit::prepare(self.func, self.evolution, self.id, shape)).flatten() {
            Some(exit) => Method::WithRemainder { count, exit },
            None => Method::InPlace { count, exits },
        }
    }
}

fn check_size(count: u64, size: u64) -> Result<(), Obstacle> {
    if count.saturating_mul(size) > MAX_REQUESTED_SIZE {
        return Err(Obstacle::TooManyCopies { count, size, limit: MAX_REQUESTED_SIZE });
    }
    Ok(())
}

fn sizes(func: &Function, loops: &LoopForest) -> SecondaryMap<Loop, u64> {
    let mut sizes: SecondaryMap<Loop, u64> = SecondaryMap::new();
    for id in loops.all().rev() {
        let own = loops.own_blocks(id).flat_map(|block| func.insts(block)).count() as u64;
        sizes[id] = own + loops.children(id).iter().map(|&inner| sizes[inner]).sum::<u64>();
    }
    sizes
}
