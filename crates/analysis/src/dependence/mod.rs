//! Dependences between the accesses of a loop nest: whether two can touch the same bytes, so many iterations apart.
//!
//! Addresses are compared in bytes, so accesses of different widths and a store against itself need no special case.
//! Strides may be symbolic. Where the answer hangs on values that are not known before run time, such as whether two
//! pointers overlap, a row fits its stride or an index wraps, it comes as conditions to check before the nest.
//!
//! Like LLVM's, this analysis takes it that the addresses of one access do not wrap around the address space. It does
//! not take that of iterations which an access may never reach.

mod access;
mod directions;
mod equation;
mod headroom;
mod linear;
mod numeric;
mod subscript;
mod units;

pub use access::Access;
use backedge_ir::{Block, Function, Inst, IntPredicate, Loop};
pub use directions::Level;
use equation::Separation;
use headroom::Headroom;
use smallvec::{SmallVec, smallvec};
use subscript::Subscript;

use crate::memory::{AliasAnalysis, Iterations};
use crate::scev::{Expr, Interval, ScalarEvolution};

/// Any number of iterations, in either direction.
pub const ANY_DISTANCE: Interval = Interval { min: -(1 << 64), max: 1 << 64 };

/// Holds if, in at least one pair, the first is at least the second as a signed number. All are invariant in the nest.
pub type Condition = SmallVec<[(Expr, Expr); 2]>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Answer {
    /// They never touch the same bytes, if all these conditions hold.
    Independent(Vec<Condition>),
    Dependent,
    /// The address or the length of this one is not an affine function of the iterations.
    Unknown(Access),
}

/// Questions about one run of the loop `nest`.
pub struct Dependences<'a, 'm> {
    pub func: &'a Function<'m>,
    pub evolution: &'a mut ScalarEvolution,
    pub alias: &'a AliasAnalysis,
    pub nest: Loop,
}

impl Dependences<'_, '_> {
    /// The loops from the nest inwards that hold both instructions.
    pub fn common_loops(&self, a: Inst, b: Inst) -> Vec<Loop> {
        let forest = self.evolution.loops();
        let mut loops = self.loops_around(a);
        loops.retain(|&id| forest.contains(id, self.func.block_of(b)));
        loops
    }

    fn loops_around(&self, inst: Inst) -> Vec<Loop> {
        let forest = self.evolution.loops();
        let mut loops: Vec<Loop> =
            forest.enclosing(self.func.block_of(inst)).take_while(|&id| Some(id) != forest.parent(self.nest)).collect();
        loops.reverse();
        loops
    }

    /// Whether `second` can touch bytes that `first` touches, where in each of their common loops, outermost first, its
    /// iteration less that of `first` lies in the given range. Loops that are left out may be any distance apart.
    ///
    /// One of the two may be just before the nest.
    pub fn test(&mut self, first: Access, second: Access, distances: &[Interval]) -> Answer {
        let (func, alias, accesses) = (self.func, self.alias, [first, second]);
        let [a, b] = accesses.map(|access| access.location(func, alias));
        if !alias.may_overlap(func, &a, &b, Iterations::Of(self.nest)) {
            return Answer::Independent(Vec::new());
        }
        let deeper = accesses.into_iter().filter_map(|it| self.loops_around(it.inst).pop()).max().unwrap_or(self.nest);
        let block = self.evolution.loops().header(deeper);
        let Some(mut a) = Subscript::of(self, first) else { return Answer::Unknown(first) };
        let Some(mut b) = Subscript::of(self, second) else { return Answer::Unknown(second) };
        let [space, other_space] = accesses.map(|it| func.module.address_space(func.ty(it.pointer(func))));
        if space != other_space {
            return Answer::Dependent;
        }
        let is_integral = space.is_some_and(|space| func.module.data_layout().is_integral(space));
        let has_one_base = self.evolution.pointer_base(a.start) == self.evolution.pointer_base(b.start);
        if has_one_base {
            let needed = units::unify(self, [&mut a, &mut b], block);
            a.assumptions.extend(needed);
        }
        let headroom = Headroom::new(self, [&a, &b], block);
        let separation = match has_one_base {
            true => equation::never_overlap(self, &a, &b, distances, &headroom),
            false => self.ranges_apart(&a, &b).filter(|_| is_integral),
        };
        let Some(Separation { mut conditions, may_overflow }) = separation else { return Answer::Dependent };
        let mut is_decided = |pair, truth| equation::decide(self, pair, &headroom) == Some(truth);
        conditions.retain(|condition| !condition.iter().any(|&pair| is_decided(pair, true)));
        if conditions.iter().any(|condition| condition.iter().all(|&pair| is_decided(pair, false))) {
            return Answer::Dependent;
        }
        if may_overflow || !conditions.is_empty() {
            conditions.extend(a.limits(self).into_iter().chain(b.limits(self)));
        }
        conditions.extend(a.assumptions.into_iter().chain(b.assumptions));
        Answer::Independent(conditions)
    }

    /// Whether the two start from different pointers. [`test`](Self::test) then answers for all distances at once.
    pub fn have_different_bases(&mut self, first: Access, second: Access) -> bool {
        let [a, b] = [first, second].map(|access| Some(Subscript::of(self, access)?.start));
        a.zip(b).is_some_and(|(a, b)| self.evolution.pointer_base(a) != self.evolution.pointer_base(b))
    }

    fn is_known(&mut self, predicate: IntPredicate, left: Expr, right: Expr, block: Block) -> bool {
        self.evolution.is_known(self.func, predicate, left, right, block)
    }

    /// The condition that all the bytes of one access lie before all those of the other.
    fn ranges_apart(&mut self, a: &Subscript, b: &Subscript) -> Option<Separation> {
        let ([a_start, a_end], [b_start, b_end]) = (a.range(self)?, b.range(self)?);
        // Differences are right even if a range that is never reached in full passes the end of the address space.
        let (gaps, zero) = (
            [self.evolution.sub(b_start, a_end), self.evolution.sub(a_start, b_end)],
            self.evolution.constant_like(a_start, 0),
        );
        Some(Separation { conditions: vec![smallvec![(gaps[0], zero), (gaps[1], zero)]], may_overflow: true })
    }
}
