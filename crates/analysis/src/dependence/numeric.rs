//! Whether a sum of bounded integer variables with constant factors can fall in a range.

use crate::numbers::gcd;
use crate::scev::Interval;

/// A variable with at most this many values has each of them tried.
const ENUMERATION_BUDGET: i128 = 64;

/// A factor, and the values of its variable.
pub(super) type Product = (i128, Interval);

/// Never false if it can. It is exact for two variables of which one has few values.
pub(super) fn can_reach(products: &[Product], target: Interval) -> bool {
    let narrowest = (0..products.len()).min_by_key(|&index| products[index].1.max - products[index].1.min);
    let Some((index, (factor, values))) = narrowest.map(|index| (index, products[index])) else {
        return passes_tests(&[], target);
    };
    if values.max - values.min >= ENUMERATION_BUDGET {
        return passes_tests(products, target);
    }
    let others = [&products[..index], &products[index + 1..]].concat();
    (values.min..=values.max)
        .any(|value| passes_tests(&others, target.minus(Interval::point(factor.saturating_mul(value)))))
}

/// Banerjee's test of the bounds, and the test by the greatest common divisor.
fn passes_tests(products: &[Product], target: Interval) -> bool {
    let sum = products
        .iter()
        .fold(Interval::point(0), |sum, &(factor, values)| sum.plus(values.times(Interval::point(factor))));
    let (low, high) = (sum.min.max(target.min), sum.max.min(target.max));
    let divisor = products.iter().fold(0, |divisor, product| gcd(divisor, product.0)).max(1);
    low <= high && high - high.rem_euclid(divisor) >= low
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_agrees_with_trying_every_value() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..20_000 {
            let mut interval = |length| {
                let min = rng.i128(-9..9);
                Interval { min, max: min + rng.i128(0..length) }
            };
            let (target, values) = (interval(4), [(); 3].map(|()| interval(6)));
            let products: Vec<Product> =
                values[..rng.usize(..4)].iter().map(|&values| (rng.i128(-12..12), values)).collect();
            let extend = |sums: Vec<i128>, &(factor, values): &Product| {
                sums.iter().flat_map(|sum| (values.min..=values.max).map(move |value| sum + factor * value)).collect()
            };
            let truth = products.iter().fold(vec![0], extend).iter().any(|sum| (target.min..=target.max).contains(sum));
            let answer = can_reach(&products, target);
            assert!(answer == truth || (answer && products.len() > 2), "{products:?} {target:?}");
        }
    }
}
