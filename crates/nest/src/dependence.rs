//! Dependences between the accesses of a tree, and the one check of whether a new order keeps them.
//!
//! Two accesses depend on each other if one writes and, in some two iterations, they touch the same byte. Each question is
//! put to the integer solver with the bounds of both sides, so the answer is exact for affine subscripts.

use backedge_ir::{EntityRef, Inst};

use crate::model::{ArrayKind, Model, Scope};
use crate::poly::{Poly, Symbol};
use crate::tree::{Access, Loop, Mode, Node};

/// Added to a symbol's number, this gives its twin for the second access of a pair.
const TWIN: usize = 1 << 24;

/// An access, and where it stands in a tree.
#[derive(Clone)]
pub struct Site<'a> {
    pub access: &'a Access,
    pub writes: bool,
    /// The statement, or none for a loop's test.
    pub statement: Option<u32>,
    /// Its place in the order of the text. Within a statement, reads come first.
    pub position: usize,
    pub loops: Vec<&'a Loop>,
    pub when: &'a [Poly],
    /// The side that it is on of each choice between lanes.
    sides: Vec<(&'a Node, bool)>,
}

impl Site<'_> {
    pub fn is_behind_choice(&self) -> bool {
        !self.sides.is_empty()
    }

    fn is_exit_test(&self) -> bool {
        self.loops.last().and_then(|inner| inner.proceeds.as_ref()).is_some_and(|it| std::ptr::eq(it, self.access))
    }

    /// The constraints that hold wherever it runs.
    pub fn domain(&self) -> impl Iterator<Item = &Poly> {
        self.loops.iter().flat_map(|inner| &inner.bounds).chain(self.when)
    }

    /// Where it runs, in a tree that stands in `outside`.
    pub fn scope_within(&self, outside: &Scope) -> Scope {
        Scope {
            variables: outside.variables.iter().copied().chain(self.loops.iter().map(|it| it.variable)).collect(),
            constraints: outside.constraints.iter().chain(self.domain()).cloned().collect(),
        }
    }
}

pub fn sites(nodes: &[Node]) -> Vec<Site<'_>> {
    let mut found = Vec::new();
    collect_sites(nodes, &mut Vec::new(), &mut Vec::new(), &mut found);
    found
}

fn collect_sites<'a>(
    nodes: &'a [Node],
    loops: &mut Vec<&'a Loop>,
    sides: &mut Vec<(&'a Node, bool)>,
    found: &mut Vec<Site<'a>>,
) {
    for node in nodes {
        let mut add = |access, writes, statement, when, loops: &[&'a Loop]| {
            found.push(Site {
                access,
                writes,
                statement,
                position: found.len(),
                loops: loops.into(),
                when,
                sides: sides.clone(),
            });
        };
        match node {
            Node::Statement(it) => {
                it.accesses()
                    .into_iter()
                    .for_each(|(access, writes)| add(access, writes, Some(it.id), &it.when, loops));
            }
            Node::Loop(inner) => {
                inner.predicate.iter().flat_map(|it| it.reads()).for_each(|read| add(read, false, None, &[], loops));
                loops.push(inner);
                inner.proceeds.iter().for_each(|read| add(read, false, None, &[], loops));
                collect_sites(&inner.body, loops, sides, found);
                loops.pop();
            }
            Node::Lanes { lanes, condition, all, some } => {
                let around = [&loops[..], &[lanes]].concat();
                condition.reads().into_iter().for_each(|read| add(read, false, None, &[], &around));
                for (side, nodes) in [(true, all), (false, some)] {
                    sides.push((node, side));
                    collect_sites(nodes, loops, sides, found);
                    sides.pop();
                }
            }
        }
    }
}

/// The loops around both.
pub fn common_loops<'a>(a: &Site<'a>, b: &Site<'a>) -> Vec<&'a Loop> {
    a.loops.iter().zip(&b.loops).take_while(|(a, b)| std::ptr::eq(**a, **b)).map(|pair| *pair.0).collect()
}

/// The pairs of iterations in which two accesses touch the same byte, within one iteration of the scope's loops.
#[derive(Clone)]
pub struct Overlap<'a> {
    model: &'a Model,
    scope: &'a Scope,
    zeros: Vec<Poly>,
    constraints: Vec<Poly>,
}

impl<'a> Overlap<'a> {
    /// `None` if there are none.
    pub fn of(model: &'a Model, scope: &'a Scope, first: &Site, second: &Site) -> Option<Self> {
        let overlap = Self::regardless_of_promises(model, scope, first, second)?;
        let is_around = |site: &Site, variable| site.loops.iter().any(|outer| outer.variable == variable);
        match model.parallel.filter(|&it| is_around(first, it) && is_around(second, it)) {
            Some(variable) if !model.is_temporary(first.access.array) => overlap.in_same(variable),
            _ => Some(overlap),
        }
    }

    /// Also the pairs that a promise of `parallel_accesses` rules out.
    pub fn regardless_of_promises(model: &'a Model, scope: &'a Scope, first: &Site, second: &Site) -> Option<Self> {
        let (a, b) = (first.access, second.access);
        let is_related = match model.arrays[a.array].kind {
            ArrayKind::Errno if a.array == b.array => false,
            _ => a.array == b.array || model.arrays[a.array].may_overlap.contains(&b.array),
        };
        if !is_related {
            return None;
        }
        let mut overlap = Self { model, scope, zeros: Vec::new(), constraints: scope.constraints.clone() };
        overlap.constraints.extend(first.domain().chain(&a.ranges).cloned());
        overlap.constraints.extend(second.domain().chain(&b.ranges).map(|it| overlap.twin(it)).collect::<Vec<_>>());
        if a.array == b.array && a.subscripts.len() == b.subscripts.len() {
            overlap
                .zeros
                .extend(a.subscripts.iter().zip(&b.subscripts).map(|(a, b)| a - overlap.twin(b)).collect::<Vec<_>>());
            if !model.is_temporary(a.array)
                && let Some(gap) = overlap.zeros.pop()
            {
                overlap.constraints.extend([&gap + (a.size - 1), -gap + (b.size - 1)]);
            }
        }
        overlap.may_exist().then_some(overlap)
    }

    fn twin(&self, poly: &Poly) -> Poly {
        let is_shared = |symbol| self.model.is_parameter(symbol) || self.scope.variables.contains(&symbol);
        poly.renamed(|symbol| if is_shared(symbol) { symbol } else { Symbol::new(symbol.index() + TWIN) })
    }

    /// The variable at the second access, less that at the first.
    pub fn distance(&self, variable: Symbol) -> Poly {
        self.twin(&variable.into()) - variable
    }

    fn may_exist(&self) -> bool {
        self.model.may_hold(&self.zeros, &self.constraints)
    }

    /// The pairs for which this constraint holds too, if there are any.
    pub fn given(&self, constraint: Poly) -> Option<Self> {
        let mut narrowed = self.clone();
        narrowed.constraints.push(constraint);
        narrowed.may_exist().then_some(narrowed)
    }

    /// The pairs in the same iteration of a loop, if there are any.
    pub fn in_same(&self, variable: Symbol) -> Option<Self> {
        let mut narrowed = self.clone();
        let distance = self.distance(variable);
        (self.zeros.contains(&distance) || self.zeros.contains(&-&distance)).then(|| self.clone()).or_else(|| {
            narrowed.zeros.push(distance);
            narrowed.may_exist().then_some(narrowed)
        })
    }

    /// The pairs in which the second access is in a later (`sign` 1) or an earlier (-1) iteration of a loop.
    fn apart_in(&self, inner: &Loop, sign: i128) -> Option<Self> {
        let distance = self.distance(inner.variable);
        let is_ruled_out = matches!(inner.mode, Mode::First | Mode::Last)
            || self.zeros.iter().any(|zero| *zero == distance || *zero == -&distance);
        (!is_ruled_out).then(|| self.given(distance * sign - 1))?
    }

    /// Whether `accept` says yes to some part of the pairs in which `earlier` runs before `later`. `sign` is 1 if `earlier`
    /// is the first access of the pair, and -1 if it is the second.
    fn any_in_order(&self, earlier: &Site, later: &Site, sign: i128, mut accept: impl FnMut(&Self) -> bool) -> bool {
        let mut rest = self.clone();
        for inner in common_loops(earlier, later) {
            if inner.mode == Mode::Vector && earlier.writes != later.writes {
                return later.writes && accept(&rest);
            }
            if rest.apart_in(inner, sign).is_some_and(|part| accept(&part)) {
                return true;
            }
            let Some(same) = rest.in_same(inner.variable) else { return false };
            rest = same;
        }
        let is_other_side = |(a, b): (&(&Node, bool), &(&Node, bool))| std::ptr::eq(a.0, b.0) && a.1 != b.1;
        earlier.position < later.position && !earlier.sides.iter().zip(&later.sides).any(is_other_side) && accept(&rest)
    }

    /// Each whole direction vector over these loops: the sign of the distance in each.
    pub fn directions(&self, loops: &[&Loop]) -> Vec<Vec<i8>> {
        let Some((outer, inner)) = loops.split_first() else { return vec![Vec::new()] };
        let parts = [(1, self.apart_in(outer, 1)), (0, self.in_same(outer.variable)), (-1, self.apart_in(outer, -1))];
        let extend = |(sign, part): (i8, Option<Self>)| {
            part.into_iter().flat_map(|part| part.directions(inner)).map(move |rest| [vec![sign], rest].concat())
        };
        parts.into_iter().flat_map(extend).collect()
    }

    /// The distance in a loop, if it is always the same and at most 2^32.
    pub fn constant_distance(&self, variable: Symbol) -> Option<i128> {
        let (distance, (mut least, mut most)) = (self.distance(variable), (-(1 << 32), 1 << 32));
        while least < most {
            let middle = least + (most - least) / 2;
            if self.given(-&distance + middle).is_some() { most = middle } else { least = middle + 1 }
        }
        [&distance - least - 1, -&distance + least - 1]
            .into_iter()
            .all(|other| self.given(other).is_none())
            .then_some(least)
    }
}

/// A dependence that a new order would reverse.
#[derive(Clone, Copy, Debug)]
pub struct Violation {
    pub first: Inst,
    pub second: Inst,
    /// Whether it goes through a scalar, and not through memory.
    pub is_scalar: bool,
    /// One of the two, if nothing is known of its address.
    pub not_affine: Option<Inst>,
}

/// Checks that two trees with the same statements, over the same variables, run each pair of dependent accesses in the
/// same order. The early exits of loops are left to the caller.
pub fn check_order(model: &Model, scope: &Scope, before: &[Node], after: &[Node]) -> Result<(), Violation> {
    let [mut old, mut new] = [sites(before), sites(after)];
    for sites in [&mut old, &mut new] {
        sites.retain(|site| !site.is_exit_test());
        sites.sort_by_key(|site| site.statement);
    }
    // A statement may stand on both sides of a choice between lanes.
    let moved = |site: &Site| -> Vec<&Site> {
        let is_twin = |it: &&Site| (it.statement, it.access, it.writes) == (site.statement, site.access, site.writes);
        let twins: Vec<&Site> = new.iter().filter(is_twin).collect();
        assert!(!twins.is_empty(), "a statement or a loop's condition has been lost");
        twins
    };
    let moved: Vec<Vec<&Site>> = old.iter().map(moved).collect();
    for (first, firsts) in old.iter().zip(&moved) {
        for (second, seconds) in old.iter().zip(&moved).filter(|(second, _)| first.writes || second.writes) {
            let Some(overlap) = Overlap::of(model, scope, first, second) else { continue };
            let is_reversed = |part: &Overlap| {
                firsts.iter().any(|first| seconds.iter().any(|second| part.any_in_order(second, first, -1, |_| true)))
            };
            if overlap.any_in_order(first, second, 1, is_reversed) {
                let (a, b) = (first.access, second.access);
                let not_affine = [a, b].into_iter().find(|it| it.pointer.is_some()).map(|it| it.origin);
                return Err(Violation {
                    first: a.origin,
                    second: b.origin,
                    is_scalar: model.is_temporary(a.array),
                    not_affine,
                });
            }
        }
    }
    Ok(())
}

/// Whether some access in one list depends on one in the other, within one iteration of the scope's loops.
pub fn conflict(model: &Model, scope: &Scope, some: &[Site], others: &[Site]) -> bool {
    some.iter().any(|a| others.iter().any(|b| (a.writes || b.writes) && Overlap::of(model, scope, a, b).is_some()))
}
