//! Grouping accesses into arrays, and delinearization: reading an offset such as `4*m*i + 4*j` as the subscripts `[i][4*j]`.
//!
//! That is sound if, for any two accesses, all the lower dimensions together differ by less than the next stride. Then two
//! offsets are equal only if all their subscripts are.

use rustc_hash::FxHashMap;

use super::Lifter;
use crate::dependence::{Site, sites};
use crate::model::{ArrayId, ArrayKind, Scope};
use crate::poly::{Poly, Symbol};
use crate::tree::{self, Node};

/// A constant stride is a dimension of its own only if it is at least this many times the one below.
const MIN_ROW_LENGTH: i128 = 16;

impl Lifter<'_, '_> {
    pub(super) fn delinearize(&mut self, body: &mut [Node]) {
        let mut changes: FxHashMap<ArrayId, (ArrayId, Vec<Poly>)> = FxHashMap::default();
        for group in self.groups(body) {
            let array = group[0].access.array;
            let is_in_bounds = |it: &Site| {
                matches!(self.model.arrays[it.access.array].kind, ArrayKind::Memory { is_in_bounds: true, .. })
            };
            let all_in_bounds = group.iter().all(is_in_bounds);
            if let ArrayKind::Memory { is_in_bounds, .. } = &mut self.model.arrays[array].kind {
                *is_in_bounds = all_in_bounds;
            }
            let subscripts = self.subscripts(&group, all_in_bounds).unwrap_or_else(|| vec![Vec::new(); group.len()]);
            changes.extend(
                group.iter().zip(subscripts).map(|(site, subscripts)| (site.access.array, (array, subscripts))),
            );
        }
        for node in body {
            node.rewrite_accesses(&mut |access| {
                if let Some(change) = changes.get(&access.array) {
                    (access.array, access.subscripts) = change.clone();
                }
            });
        }
    }

    /// Accesses are to one array if they have one base, and differ only in what the nest's bounds and strides speak of.
    /// Two tiles of one matrix are two arrays, which the guard tests for overlap.
    fn groups<'a>(&self, body: &'a [Node]) -> Vec<Vec<Site<'a>>> {
        let (all, model) = (sites(body), &self.model);
        let varying =
            all.iter().map(|site| site.access.offset.filtered(|it| it.iter().any(|&it| !model.is_parameter(it))));
        let bounds = tree::loops(body).into_iter().flat_map(|inner| inner.bounds.clone());
        let shaping: Vec<Symbol> = varying.chain(bounds).flat_map(|poly| poly.symbols().collect::<Vec<_>>()).collect();
        let mut groups: Vec<(_, Vec<Site>)> = Vec::new();
        for site in all {
            let ArrayKind::Memory { base, .. } = model.arrays[site.access.array].kind else { continue };
            let foreign =
                site.access.offset.filtered(|it| model.is_guarded && it.iter().any(|it| !shaping.contains(it)));
            match groups.iter_mut().find(|group| group.0 == (base, foreign.clone())) {
                Some(group) => group.1.push(site),
                None => groups.push(((base, foreign), vec![site])),
            }
        }
        groups.into_iter().map(|group| group.1).collect()
    }

    fn subscripts(&mut self, group: &[Site], is_in_bounds: bool) -> Option<Vec<Vec<Poly>>> {
        let offsets: Vec<&Poly> = group.iter().map(|site| &site.access.offset).collect();
        let is_written = group.iter().any(|site| site.writes);
        if is_written && !is_in_bounds {
            let ArrayKind::Memory { base, .. } = self.model.arrays[group[0].access.array].kind else { return None };
            // With no guard it must be proved, in numbers that the solver takes.
            let half_of_memory = 1 << (self.width_of(base)? - 1).min(if self.model.is_guarded { 63 } else { 61 });
            self.fit_within(group, offsets.iter().copied().cloned().collect(), &half_of_memory.into()).then_some(())?;
        }
        let split = [true, false].into_iter().find_map(|splits_constants| {
            let strides = self.strides(group, splits_constants)?;
            let subscripts: Vec<Vec<Poly>> =
                offsets.iter().map(|offset| self.split(offset, &strides)).collect::<Option<_>>()?;
            let mut below: Vec<Poly> = subscripts.iter().map(|all| all[strides.len()].clone()).collect();
            for (dimension, stride) in strides.iter().enumerate().rev().filter(|_| is_written) {
                self.fit_within(group, below.clone(), stride).then_some(())?;
                below.iter_mut().zip(&subscripts).for_each(|(sum, all)| *sum = &all[dimension] * stride + &*sum);
            }
            Some(subscripts)
        });
        split.or_else(|| (!is_written).then(|| offsets.iter().map(|&offset| vec![offset.clone()]).collect()))
    }

    /// Makes sure that all the bytes at these offsets, one for each access, lie in one run of `room` bytes.
    fn fit_within(&mut self, group: &[Site], offsets: Vec<Poly>, room: &Poly) -> bool {
        let mut conditions = Vec::new();
        let Some([starts, ends]) = self.extremes(group, &offsets, &mut conditions) else { return false };
        conditions.extend(starts.iter().flat_map(|start| ends.iter().map(move |end| room - end + start)));
        self.assume(&Scope::default(), &conditions)
    }

    /// Candidates for the least of the offsets, and for the greatest end of an access, if `conditions` hold.
    pub(super) fn extremes(
        &mut self,
        group: &[Site],
        offsets: &[Poly],
        conditions: &mut Vec<Poly>,
    ) -> Option<[Vec<Poly>; 2]> {
        let mut extremes = [Vec::new(), Vec::new()];
        for (site, offset) in group.iter().zip(offsets) {
            for (kept, poly) in extremes.iter_mut().zip([offset.clone(), -offset - site.access.size]) {
                let least = self.least(&poly, &site.scope_within(&Scope::default()), conditions)?;
                if !kept.iter().any(|other| self.model.implies(&[], &(&least - other))) {
                    kept.retain(|other: &Poly| !self.model.implies(&[], &(other - &least)));
                    kept.push(least);
                }
            }
        }
        extremes[1].iter_mut().for_each(|end| *end = -&*end);
        Some(extremes)
    }

    /// The strides of all dimensions but the last, greatest first.
    pub(super) fn strides(&self, group: &[Site], splits_constants: bool) -> Option<Vec<Poly>> {
        let mut steps: Vec<(Poly, usize)> = Vec::new();
        for site in group {
            let offset = &site.access.offset;
            for symbol in offset.symbols().filter(|&it| !self.model.is_parameter(it)) {
                let step = offset.coefficient(symbol);
                let depth = site.loops.iter().position(|inner| inner.variable == symbol).unwrap_or(usize::MAX);
                steps.push((if step.leading_term()?.1 < 0 { -step } else { step }, depth));
            }
        }
        steps.sort_by_key(|(step, depth)| {
            (step.degree(), step.terms().len(), step.content(), std::cmp::Reverse(*depth))
        });
        let mut strides: Vec<Poly> = Vec::new();
        let mut unit = group.iter().map(|site| site.access.size).max()?;
        for (step, _) in steps {
            // A step along a diagonal is a sum of known strides, and one to the next plane a product with them.
            let beyond = |rest: Poly, stride: &Poly| match self.divide(&rest, stride) {
                (times, remainder) if times.as_constant().is_some() => remainder,
                _ => rest,
            };
            let rest = strides.iter().rev().fold(step, beyond);
            let varying = rest.filtered(|it| !it.is_empty());
            match rest.as_constant() {
                None if rest.terms().len() == 2 && rest.constant_term() != 0 && !splits_constants => {
                    strides.push(varying)
                }
                None => strides.push(rest),
                Some(_) => {}
            }
        }
        let mut constants: Vec<i128> = group
            .iter()
            .flat_map(|site| site.access.offset.terms())
            .filter(|it| matches!(it.0[..], [only] if self.model.is_index(only)))
            .map(|it| it.1.abs())
            .collect();
        constants.sort_unstable();
        let mut rows = Vec::new();
        for constant in constants.into_iter().filter(|_| splits_constants && strides.is_empty()) {
            if constant >= MIN_ROW_LENGTH * unit {
                rows.push(constant.into());
                unit = constant;
            }
        }
        Some(rows.into_iter().chain(strides).rev().collect())
    }

    /// A quotient and a remainder that is as small as can be.
    fn divide(&self, poly: &Poly, stride: &Poly) -> (Poly, Poly) {
        let Some(stride) = stride.as_constant() else { return poly.div_rem(stride) };
        let nearest = |(monomial, number): &(_, i128)| {
            Poly::term(Clone::clone(monomial), (2 * number + stride).div_euclid(2 * stride))
        };
        let quotient = poly.terms().iter().map(nearest).fold(Poly::default(), |sum, term| sum + term);
        (quotient.clone(), poly - quotient * stride)
    }

    /// A subscript for each stride, and the bytes that are left. All must be linear.
    pub(super) fn split(&self, offset: &Poly, strides: &[Poly]) -> Option<Vec<Poly>> {
        let (mut subscripts, mut rest) = (Vec::new(), offset.clone());
        for stride in strides {
            let quotient;
            (quotient, rest) = self.divide(&rest, stride);
            subscripts.push(quotient);
        }
        subscripts.push(rest);
        let is_linear =
            |monomial: &[Symbol]| monomial.len() == 1 || monomial.iter().all(|&it| self.model.is_parameter(it));
        subscripts
            .iter()
            .all(|it| !it.has_overflowed() && it.terms().iter().all(|term| is_linear(&term.0)))
            .then_some(subscripts)
    }
}
