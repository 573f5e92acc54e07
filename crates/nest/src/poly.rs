//! Polynomials with integer coefficients, in induction variables and parameters. They stand for integers that never wrap.

use std::ops::{Add, Mul, Neg, Sub};

use num_integer::Integer;
use smallvec::{SmallVec, smallvec};

backedge_ir::id! {
    /// An unknown of a [`Poly`]. [`Model`](crate::Model) says what it is.
    #[derive(PartialOrd, Ord)]
    pub struct Symbol;
}

/// A product of symbols, in order. The empty one is 1.
pub type Monomial = SmallVec<[Symbol; 4]>;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Poly {
    /// In order, with no zeros.
    terms: Vec<(Monomial, i128)>,
    /// A coefficient did not fit, so that nothing may be concluded from this.
    has_overflowed: bool,
}

impl From<i128> for Poly {
    fn from(number: i128) -> Self {
        Self::term(Monomial::new(), number)
    }
}

impl From<Symbol> for Poly {
    fn from(symbol: Symbol) -> Self {
        Self::term(smallvec![symbol], 1)
    }
}

impl Poly {
    pub fn term(monomial: Monomial, coefficient: i128) -> Self {
        Self { terms: if coefficient == 0 { Vec::new() } else { vec![(monomial, coefficient)] }, has_overflowed: false }
    }

    fn from_terms(terms: impl Iterator<Item = (Monomial, Option<i128>)>, mut has_overflowed: bool) -> Self {
        let mut checked = |number: Option<i128>| {
            let number = number.filter(|&it| it != i128::MIN);
            has_overflowed |= number.is_none();
            number.unwrap_or(1)
        };
        let mut terms: Vec<_> = terms.map(|(monomial, coefficient)| (monomial, checked(coefficient))).collect();
        terms.sort_by(|a, b| a.0.cmp(&b.0));
        terms.dedup_by(|later, earlier| {
            let is_alike = later.0 == earlier.0;
            if is_alike {
                earlier.1 = checked(earlier.1.checked_add(later.1));
            }
            is_alike
        });
        terms.retain(|term| term.1 != 0);
        Self { terms, has_overflowed }
    }

    pub fn terms(&self) -> &[(Monomial, i128)] {
        &self.terms
    }

    pub fn has_overflowed(&self) -> bool {
        self.has_overflowed
    }

    pub fn is_zero(&self) -> bool {
        self.terms.is_empty() && !self.has_overflowed
    }

    pub fn constant_term(&self) -> i128 {
        self.terms.first().filter(|term| term.0.is_empty()).map_or(0, |term| term.1)
    }

    pub fn as_constant(&self) -> Option<i128> {
        (!self.has_overflowed && self.terms.iter().all(|term| term.0.is_empty())).then(|| self.constant_term())
    }

    pub fn as_symbol(&self) -> Option<Symbol> {
        match &self.terms[..] {
            [(monomial, 1)] if monomial.len() == 1 => Some(monomial[0]),
            _ => None,
        }
    }

    /// With repeats.
    pub fn symbols(&self) -> impl Iterator<Item = Symbol> {
        self.terms.iter().flat_map(|term| term.0.iter().copied())
    }

    pub fn mentions(&self, symbol: Symbol) -> bool {
        self.symbols().any(|it| it == symbol)
    }

    pub fn degree(&self) -> usize {
        self.terms.iter().map(|term| term.0.len()).max().unwrap_or(0)
    }

    /// The terms whose monomials `keep` accepts.
    pub fn filtered(&self, keep: impl Fn(&Monomial) -> bool) -> Self {
        Self { terms: self.terms.iter().filter(|term| keep(&term.0)).cloned().collect(), ..*self }
    }

    /// What `symbol` is multiplied by.
    pub fn coefficient(&self, symbol: Symbol) -> Self {
        let divided =
            self.terms.iter().filter_map(|(monomial, number)| Some((divide(monomial, &[symbol])?, Some(*number))));
        Self::from_terms(divided, self.has_overflowed)
    }

    /// The number that `symbol` alone is multiplied by.
    pub fn slope(&self, symbol: Symbol) -> i128 {
        self.terms.iter().find(|term| term.0[..] == [symbol]).map_or(0, |term| term.1)
    }

    pub fn without(&self, symbol: Symbol) -> Self {
        self.filtered(|monomial| !monomial.contains(&symbol))
    }

    pub fn substitute(&self, symbol: Symbol, value: &Self) -> Self {
        match self.mentions(symbol) {
            true => self.without(symbol) + self.coefficient(symbol).substitute(symbol, value) * value,
            false => self.clone(),
        }
    }

    pub fn renamed(&self, rename: impl Fn(Symbol) -> Symbol) -> Self {
        let term = |(monomial, number): &(Monomial, i128)| {
            let mut renamed: Monomial = monomial.iter().map(|&symbol| rename(symbol)).collect();
            renamed.sort_unstable();
            (renamed, Some(*number))
        };
        Self::from_terms(self.terms.iter().map(term), self.has_overflowed)
    }

    /// The greatest common divisor of the coefficients.
    pub fn content(&self) -> i128 {
        self.terms.iter().fold(0, |divisor, term| divisor.gcd(&term.1))
    }

    /// The first term in graded order, which multiplication keeps.
    pub fn leading_term(&self) -> Option<&(Monomial, i128)> {
        self.terms.iter().max_by_key(|term| (term.0.len(), std::cmp::Reverse(&term.0)))
    }

    /// A quotient, and a remainder in which no term is a multiple of the divisor's leading one.
    pub fn div_rem(&self, divisor: &Self) -> (Self, Self) {
        let (mut quotient, mut rest, mut remainder) = (Self::default(), self.clone(), Self::default());
        let Some((factors, number)) = divisor.leading_term() else { return (quotient, rest) };
        while let Some((monomial, coefficient)) = rest.leading_term().filter(|_| !rest.has_overflowed).cloned() {
            match divide(&monomial, factors).filter(|_| coefficient % number == 0) {
                Some(times) => {
                    let times = Self::term(times, coefficient / number);
                    (rest, quotient) = (rest - &times * divisor, quotient + times);
                }
                None => {
                    let term = Self::term(monomial, coefficient);
                    (rest, remainder) = (rest - &term, remainder + term);
                }
            }
        }
        (quotient, remainder + rest)
    }

    pub fn div_exact(&self, divisor: &Self) -> Option<Self> {
        Some(self.div_rem(divisor)).filter(|parts| parts.1.is_zero()).map(|parts| parts.0)
    }

    /// The constraint `self >= 0` in lowest terms.
    pub fn tightened(&self) -> Self {
        match self.filtered(|monomial| !monomial.is_empty()).content() {
            0 | 1 => self.clone(),
            divisor => {
                let term = |(monomial, number): &(Monomial, i128)| (monomial.clone(), Some(number.div_euclid(divisor)));
                Self::from_terms(self.terms.iter().map(term), self.has_overflowed)
            }
        }
    }

    /// The constraint that holds where `self >= 0` does not.
    pub fn complement(&self) -> Self {
        -self - 1
    }

    fn sum(&self, other: &Self, sign: i128) -> Self {
        let own = self.terms.iter().map(|(monomial, number)| (monomial.clone(), Some(*number)));
        let others = other.terms.iter().map(|(monomial, number)| (monomial.clone(), Some(sign * number)));
        Self::from_terms(own.chain(others), self.has_overflowed || other.has_overflowed)
    }

    fn product(&self, other: &Self) -> Self {
        let pairs = self.terms.iter().flat_map(|a| other.terms.iter().map(move |b| (a, b)));
        let term = |((a, x), (b, y)): (&(Monomial, i128), &(Monomial, i128))| {
            let mut monomial: Monomial = a.iter().chain(b).copied().collect();
            monomial.sort_unstable();
            (monomial, x.checked_mul(*y))
        };
        Self::from_terms(pairs.map(term), self.has_overflowed || other.has_overflowed)
    }
}

fn divide(monomial: &Monomial, factors: &[Symbol]) -> Option<Monomial> {
    let mut rest = monomial.clone();
    for factor in factors {
        rest.remove(rest.iter().position(|it| it == factor)?);
    }
    Some(rest)
}

/// An operator for all mixes of polynomials, references to them, symbols and numbers.
macro_rules! operator {
    ($name:ident, $method:ident, |$a:ident, $b:ident| $result:expr) => {
        operator!(@left $name, $method, |$a, $b| $result, Poly);
        operator!(@left $name, $method, |$a, $b| $result, &Poly);
    };
    (@left $name:ident, $method:ident, |$a:ident, $b:ident| $result:expr, $left:ty) => {
        impl $name<&Poly> for $left {
            type Output = Poly;

            fn $method(self, $b: &Poly) -> Poly {
                let $a = self;
                $result
            }
        }

        impl<T: Into<Poly>> $name<T> for $left {
            type Output = Poly;

            fn $method(self, other: T) -> Poly {
                self.$method(&other.into())
            }
        }
    };
}

operator!(Add, add, |a, b| a.sum(b, 1));
operator!(Sub, sub, |a, b| a.sum(b, -1));
operator!(Mul, mul, |a, b| a.product(b));

impl Neg for &Poly {
    type Output = Poly;

    fn neg(self) -> Poly {
        self * -1
    }
}

impl Neg for Poly {
    type Output = Self;

    fn neg(self) -> Self {
        self * -1
    }
}

#[cfg(test)]
mod tests {
    use backedge_ir::EntityRef;

    use super::*;

    fn random(rng: &mut fastrand::Rng) -> Poly {
        let term = |_| (0..rng.usize(..3)).fold(Poly::from(rng.i128(-3..4)), |it, _| it * Symbol::new(rng.usize(..3)));
        (0..3).map(term).fold(Poly::default(), |sum, term| sum + term)
    }

    #[test]
    fn division_undoes_multiplication() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let (a, b, c) = (random(&mut rng), random(&mut rng), random(&mut rng));
            let (quotient, remainder) = c.div_rem(&b);
            assert_eq!(quotient * &b + remainder, c);
            assert!(b.is_zero() || (&a * &b).div_exact(&b) == Some(a));
        }
    }

    #[test]
    fn an_overflow_is_not_forgotten() {
        let huge = Poly::from(i128::MAX) * 2;
        assert_eq!((&huge - &huge).as_constant(), None);
    }
}
