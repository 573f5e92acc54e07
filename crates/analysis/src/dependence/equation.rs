//! The distance between two addresses in one object, split into dimensions.
//!
//! A flattened subscript such as `i*m + j` is a multiple of the *unit* `m` and a rest. If the rest can never make up for
//! one unit, the addresses meet only where the multiples are equal and the rests meet too. Each of those questions has
//! constant factors. That the rest is small enough is a condition, which is often proved.

use backedge_ir::IntPredicate;
use smallvec::smallvec;

use super::headroom::Headroom;
use super::numeric::{Product, can_reach};
use super::subscript::{Axis, Subscript};
use super::{ANY_DISTANCE, Condition, Dependences};
use crate::numbers::gcd;
use crate::scev::{Expr, Extremum, Interval, ScalarEvolution, Sign};

/// A constant stride is taken for a row only if it is this many times the next smaller one.
const MIN_ROW_LENGTH: i128 = 8;

/// An iteration, or the distance between two.
#[derive(Clone, Copy)]
struct Variable {
    values: Interval,
    /// If the loop's count limits the values: that count, and whether it limits them from below and from above.
    last: Option<Expr>,
    is_open: [bool; 2],
    /// See [`Axis::is_walked`].
    is_walked: bool,
}

/// What must hold for two accesses never to overlap.
#[derive(Default)]
pub(super) struct Separation {
    pub conditions: Vec<Condition>,
    /// Whether a stride times a count in them may overflow. They then prove nothing without [`Subscript::limits`].
    pub may_overflow: bool,
}

/// `unit * (constant + Σ factor * variable)`
struct Dimension {
    unit: Expr,
    constant: i128,
    terms: Vec<(i128, Variable)>,
}

impl Dimension {
    fn products(&self) -> Vec<Product> {
        self.terms.iter().map(|&(factor, variable)| (factor, variable.values)).collect()
    }

    fn can_reach(&self, target: Interval) -> bool {
        can_reach(&self.products(), target.minus(Interval::point(self.constant)))
    }
}

/// The conditions under which the accesses never overlap at these distances, if there are such.
pub(super) fn never_overlap(
    nest: &mut Dependences,
    a: &Subscript,
    b: &Subscript,
    distances: &[Interval],
    headroom: &Headroom,
) -> Option<Separation> {
    let (overlap, mut separation) = (Interval { min: 1 - b.size, max: a.size - 1 }, Separation::default());
    let Some(mut dimensions) = difference(nest.evolution, a, b, distances) else { return Some(separation) };
    loop {
        if dimensions.len() == 1 {
            if !dimensions[0].can_reach(overlap) {
                return Some(separation);
            }
            let row = split_off_row(nest.evolution, &mut dimensions[0])?;
            dimensions.push(row);
        }
        let top = dimensions.pop()?;
        let step = top.terms.iter().fold(top.constant, |divisor, term| gcd(divisor, term.0));
        if step == 0 {
            continue;
        }
        let unit = magnitude(nest, top.unit, headroom);
        let (gap, [low, high]) = (nest.evolution.scale(unit, step.abs()), reach(nest, &dimensions, headroom)?);
        let below = nest.evolution.scale(low, -1);
        dimensions.iter().for_each(|dimension| guard_against_overflow(nest, dimension, headroom, &mut separation));
        separation.conditions.extend(
            [(below, a.size), (high, b.size)].map(|(rest, size)| smallvec![(gap, nest.evolution.offset(rest, size))]),
        );
        if !top.can_reach(Interval::point(0)) {
            return Some(separation);
        }
    }
}

/// The address of `b` less that of `a`, with the dimension of unit one first and the largest last. `None` if the loops do
/// not run long enough for these distances.
fn difference(
    evolution: &mut ScalarEvolution,
    a: &Subscript,
    b: &Subscript,
    distances: &[Interval],
) -> Option<Vec<Dimension>> {
    let mut dimensions = vec![Dimension { unit: evolution.constant_like(a.start, 1), constant: 0, terms: Vec::new() }];
    let common = a.axes.iter().zip(&b.axes).take_while(|(x, y)| x.id.is_some() && x.id == y.id).count();
    let iteration = |axis: &Axis| Variable {
        values: axis.iterations,
        last: axis.last,
        is_open: [false, true],
        is_walked: axis.is_walked,
    };
    let mut add = |evolution: &mut ScalarEvolution, stride: Expr, sign: i128, variable: Variable| {
        let (factor, unit) = primitive_part(evolution, stride);
        if factor != 0 && variable.values != Interval::point(0) {
            dimension_of(&mut dimensions, unit).terms.push((sign * factor, variable));
        }
    };
    for (level, (x, y)) in a.axes.iter().zip(&b.axes).take(common).enumerate() {
        let (wanted, most) = (distances.get(level).copied().unwrap_or(ANY_DISTANCE), x.iterations.max);
        let values =
            Some(Interval { min: wanted.min.max(-most), max: wanted.max.min(most) }).filter(|it| it.min <= it.max)?;
        if x.stride != y.stride && wanted == ANY_DISTANCE {
            add(evolution, x.stride, -1, iteration(x));
            add(evolution, y.stride, 1, iteration(y));
        } else {
            let (is_open, extra) =
                ([wanted.min == ANY_DISTANCE.min, wanted.max == ANY_DISTANCE.max], evolution.sub(y.stride, x.stride));
            let is_walked = x.is_walked && y.is_walked;
            add(evolution, y.stride, 1, Variable { values, last: x.last, is_open, is_walked });
            add(evolution, extra, 1, Variable { is_walked, ..iteration(x) });
        }
    }
    a.axes[common..].iter().for_each(|axis| add(evolution, axis.stride, -1, iteration(axis)));
    b.axes[common..].iter().for_each(|axis| add(evolution, axis.stride, 1, iteration(axis)));

    let mut rest = evolution.sub(b.start, a.start);
    for dimension in &mut dimensions[1..] {
        let (own, factors) = evolution.factors(*evolution.terms(dimension.unit).last().expect("a sum has terms"));
        let like = evolution.terms(rest).into_iter().map(|term| evolution.factors(term)).find(|term| term.1 == factors);
        dimension.constant = like.map_or(0, |(factor, _)| factor.signed() / own.signed());
        let taken = evolution.scale(dimension.unit, dimension.constant);
        rest = evolution.sub(rest, taken);
    }
    for term in evolution.terms(rest) {
        let (factor, unit) = primitive_part(evolution, term);
        dimension_of(&mut dimensions, unit).constant += factor;
    }
    // A product of more factors is taken to be larger, as with `i*m*n + j*n + k`.
    dimensions.sort_by_key(|it| evolution.terms(it.unit).into_iter().map(|term| evolution.factors(term).1.len()).max());
    Some(dimensions)
}

fn dimension_of(dimensions: &mut Vec<Dimension>, unit: Expr) -> &mut Dimension {
    let index = dimensions.iter().position(|it| it.unit == unit).unwrap_or_else(|| {
        dimensions.push(Dimension { unit, constant: 0, terms: Vec::new() });
        dimensions.len() - 1
    });
    &mut dimensions[index]
}

/// The expression as a constant times one whose own factors share no divisor, and whose last is positive.
fn primitive_part(evolution: &mut ScalarEvolution, expr: Expr) -> (i128, Expr) {
    let terms: Vec<_> = evolution.terms(expr).into_iter().map(|term| evolution.factors(term)).collect();
    let divisor = terms.iter().fold(0, |divisor, term| gcd(divisor, term.0.signed()))
        * terms[terms.len() - 1].0.signed().signum();
    let reduce = |(factor, others): &(backedge_ir::Int, crate::scev::Operands)| {
        let factor = evolution.constant_like(expr, factor.signed().checked_div(divisor).unwrap_or(1));
        others.iter().fold(factor, |product, &other| evolution.mul(product, other))
    };
    let reduced: Vec<Expr> = terms.iter().map(reduce).collect();
    (divisor, evolution.sum(&reduced))
}

/// Takes the terms with the largest constant factor as the rows of an array whose row length is that constant.
fn split_off_row(evolution: &mut ScalarEvolution, plain: &mut Dimension) -> Option<Dimension> {
    let row = plain.terms.iter().map(|term| term.0.abs()).max()?;
    let next = plain.terms.iter().map(|term| term.0.abs()).filter(|&factor| factor < row).max()?;
    (row / next >= MIN_ROW_LENGTH).then_some(())?;
    let terms = plain
        .terms
        .extract_if(.., |term| term.0.abs() == row)
        .map(|(factor, variable)| (factor / row, variable))
        .collect();
    let constant = (plain.constant + row / 2).div_euclid(row);
    plain.constant -= constant * row;
    Some(Dimension { unit: evolution.constant_like(plain.unit, row), constant, terms })
}

/// Whether the first offset is at least the second.
pub(super) fn decide(nest: &mut Dependences, (left, right): (Expr, Expr), headroom: &Headroom) -> Option<bool> {
    let difference = nest.evolution.sub(left, right);
    let constant = nest.evolution.as_constant(nest.evolution.terms(difference)[0]).map_or(0, |it| it.signed());
    let variable = nest.evolution.offset(difference, -constant);
    let (predicate, limit, unit) = match primitive_part(nest.evolution, variable) {
        (0, _) => return Some(constant >= 0),
        // A factor can be divided out only of a product that does not wrap.
        (factor, unit) if !headroom.allows(nest, unit, Interval::point(factor)) => (IntPredicate::Sge, 0, difference),
        (factor @ 1.., unit) => (IntPredicate::Sge, -constant.div_euclid(factor), unit),
        (factor, unit) => (IntPredicate::Sle, constant.div_euclid(-factor), unit),
    };
    let limit = nest.evolution.constant_like(unit, limit);
    [true, false]
        .into_iter()
        .find(|&truth| nest.is_known(if truth { predicate } else { predicate.inverse() }, unit, limit, headroom.block))
}

/// Sees to it that this dimension does not make [`reach`] overflow.
fn guard_against_overflow(
    nest: &mut Dependences,
    dimension: &Dimension,
    headroom: &Headroom,
    separation: &mut Separation,
) {
    for &(factor, variable) in &dimension.terms {
        for (value, is_open) in [variable.values.min, variable.values.max].into_iter().zip(variable.is_open) {
            let values = match variable.last.filter(|_| is_open) {
                Some(_) if variable.is_walked => continue,
                Some(last) => nest.evolution.bounds_at(nest.func, last, headroom.block).get(Sign::Unsigned),
                None => Interval::point(value),
            };
            separation.may_overflow |= !headroom.allows(nest, dimension.unit, values.times(Interval::point(factor)));
        }
    }
    if !headroom.allows(nest, dimension.unit, Interval::point(dimension.constant)) {
        let offset = nest.evolution.scale(dimension.unit, dimension.constant);
        let allowed = Headroom::safe_offsets(nest.evolution.width(offset));
        let [least, most] = [allowed.min, allowed.max].map(|limit| nest.evolution.constant_like(offset, limit));
        separation.conditions.extend([smallvec![(offset, least)], smallvec![(most, offset)]]);
    }
}

fn magnitude(nest: &mut Dependences, unit: Expr, headroom: &Headroom) -> Expr {
    let (zero, negated) = (nest.evolution.constant_like(unit, 0), nest.evolution.scale(unit, -1));
    if nest.is_known(IntPredicate::Sge, unit, zero, headroom.block) {
        unit
    } else {
        nest.evolution.extremum(Extremum::Max(Sign::Signed), unit, negated)
    }
}

/// The least and the greatest value of the sum of these dimensions.
fn reach(nest: &mut Dependences, dimensions: &[Dimension], headroom: &Headroom) -> Option<[Expr; 2]> {
    let mut total = [nest.evolution.constant_like(dimensions[0].unit, 0); 2];
    for dimension in dimensions {
        let evolution = &mut *nest.evolution;
        let mut ends = [evolution.constant_like(dimension.unit, dimension.constant); 2];
        for &(factor, variable) in &dimension.terms {
            for (side, (value, sign)) in [(variable.values.min, -1), (variable.values.max, 1)].into_iter().enumerate() {
                let bound = match variable.is_open[side] {
                    true => evolution.scale(variable.last?, sign),
                    false => evolution.constant_like(dimension.unit, value),
                };
                let (scaled, end) = (evolution.scale(bound, factor), &mut ends[side ^ usize::from(factor < 0)]);
                *end = evolution.add(*end, scaled);
            }
        }
        // A positive unit gives a negative stride if their product wraps.
        let step = dimension.terms.iter().fold(0, |divisor, term| gcd(divisor, term.0));
        let is_positive = magnitude(nest, dimension.unit, headroom) == dimension.unit
            && headroom.allows(nest, dimension.unit, Interval::point(step));
        let [first, second] = ends.map(|end| nest.evolution.mul(end, dimension.unit));
        let sorted =
            [Extremum::Min, Extremum::Max].map(|end| nest.evolution.extremum(end(Sign::Signed), first, second));
        let ends = if is_positive { [first, second] } else { sorted };
        total = [0, 1].map(|side| nest.evolution.add(total[side], ends[side]));
    }
    Some(total)
}
