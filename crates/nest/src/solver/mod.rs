//! Questions about sets of constraints, each of which says that a polynomial is at least zero.
//!
//! A product of symbols counts as a variable of its own. That can only find a solution where there is none, as can a spent
//! budget. So "no solution" is always true.

mod omega;

use omega::{Row, System};

use crate::poly::{Monomial, Poly, Symbol};

/// Whether there may be integers for which all of `zeros` are zero and all `constraints` hold.
pub fn may_hold<'a>(
    zeros: impl IntoIterator<Item = &'a Poly>,
    constraints: impl IntoIterator<Item = &'a Poly>,
    is_non_negative: impl Fn(&Monomial) -> bool,
) -> bool {
    // To leave out a constraint is safe.
    let fits = |poly: &&Poly| !poly.has_overflowed() && poly.terms().iter().all(|it| it.1.abs() < 1 << 62);
    let [zeros, constraints]: [Vec<&Poly>; 2] =
        [zeros.into_iter().filter(fits).collect(), constraints.into_iter().filter(fits).collect()];
    let constant = Monomial::new();
    let mut columns: Vec<&Monomial> = vec![&constant];
    for (monomial, _) in zeros.iter().chain(&constraints).flat_map(|poly| poly.terms()) {
        columns.extend(Some(monomial).filter(|it| !columns.contains(it)));
    }
    let row = |terms: &[(Monomial, i128)]| {
        let mut row = Row::from_elem(0, columns.len());
        for (monomial, coefficient) in terms {
            row[columns.iter().position(|&it| it == monomial).expect("it has a column")] = *coefficient as i64;
        }
        row
    };
    let signs = columns[1..].iter().filter(|it| is_non_negative(it)).map(|&it| row(&[(it.clone(), 1)]));
    let inequalities = constraints.iter().map(|poly| row(poly.terms())).chain(signs).collect();
    System { equalities: zeros.iter().map(|poly| row(poly.terms())).collect(), inequalities }.has_solution()
        != Some(false)
}

/// What the constraints say of the other symbols, and whether each solution of that has a value for `symbol`, whose
/// coefficients must be numbers.
pub fn project(constraints: &[Poly], symbol: Symbol) -> (Vec<Poly>, bool) {
    let with_sign = |sign: i128| constraints.iter().filter(move |it| it.slope(symbol).signum() == sign);
    let (mut projected, mut is_exact): (Vec<Poly>, _) = (with_sign(0).cloned().collect(), true);
    for (lower, upper) in with_sign(1).flat_map(|lower| with_sign(-1).map(move |upper| (lower, upper))) {
        let (a, b) = (lower.slope(symbol), -upper.slope(symbol));
        is_exact &= a == 1 || b == 1;
        let combined = (lower * b + upper * a).tightened();
        if combined.as_constant().is_none_or(|it| it < 0) && !projected.contains(&combined) {
            projected.push(combined);
        }
    }
    (projected, is_exact)
}
