//! Whether linear constraints have a solution in integers, by Pugh's Omega test: equalities are eliminated first, and
//! then variables by Fourier-Motzkin elimination, with the dark shadow and its splinters where that is not exact.

use num_integer::Integer;
use smallvec::SmallVec;

/// How many rows one question may make.
const ROW_BUDGET: usize = 4000;

/// A constant and then a coefficient for each variable.
pub type Row = SmallVec<[i64; 24]>;

#[derive(Clone, Default)]
pub struct System {
    /// Each is zero.
    pub equalities: Vec<Row>,
    /// Each is at least zero.
    pub inequalities: Vec<Row>,
}

impl System {
    /// `None` if a number overflows or the budget is spent.
    pub fn has_solution(self) -> Option<bool> {
        self.solve(&mut { ROW_BUDGET })
    }

    fn solve(mut self, budget: &mut usize) -> Option<bool> {
        loop {
            if !self.eliminate_equalities()? || !self.tighten()? {
                return Some(false);
            }
            if !self.equalities.is_empty() {
                continue;
            }
            let Some((variable, is_exact)) = self.choose_variable() else { return Some(true) };
            if is_exact {
                self = self.shadow(variable, false, budget)?;
            } else if !self.shadow(variable, false, budget)?.solve(budget)? {
                return Some(false);
            } else if self.shadow(variable, true, budget)?.solve(budget)? {
                return Some(true);
            } else {
                return self.solve_splinters(variable, budget);
            }
        }
    }

    /// False if one has no solution.
    fn eliminate_equalities(&mut self) -> Option<bool> {
        while let Some(mut row) = self.equalities.pop() {
            match divisor_of(&row)? {
                0 if row[0] == 0 => continue,
                0 => return Some(false),
                divisor if row[0] % divisor != 0 => return Some(false),
                1 => {}
                divisor => row.iter_mut().for_each(|it| *it /= divisor),
            }
            let pivot = (1..row.len()).filter(|&it| row[it] != 0).min_by_key(|&it| row[it].unsigned_abs())?;
            // With a unit coefficient this removes the variable. Otherwise it is a step of Euclid's algorithm: a change of
            // variables that makes the other coefficients of this row smaller.
            let mut step: Row = row.iter().map(|it| it.checked_div_euclid(row[pivot])).collect::<Option<_>>()?;
            if row[pivot].abs() != 1 {
                step[pivot] = 0;
                self.equalities.push(row);
            }
            for other in self.equalities.iter_mut().chain(&mut self.inequalities).filter(|other| other[pivot] != 0) {
                let times = other[pivot];
                for (own, step) in other.iter_mut().zip(&step) {
                    *own = own.checked_sub(step.checked_mul(times)?)?;
                }
            }
        }
        Some(true)
    }

    /// Puts the inequalities in lowest terms, drops the weaker of parallel ones, and makes an equality of two that meet.
    /// False if one cannot hold.
    fn tighten(&mut self) -> Option<bool> {
        let rows = &mut self.inequalities;
        for row in rows.iter_mut() {
            match divisor_of(row)? {
                0 if row[0] < 0 => return Some(false),
                0 | 1 => {}
                divisor => row.iter_mut().for_each(|it| *it = it.div_euclid(divisor)),
            }
        }
        rows.retain(|row| row[1..].iter().any(|&it| it != 0));
        rows.sort_unstable_by(|a, b| (&a[1..], a[0]).cmp(&(&b[1..], b[0])));
        rows.dedup_by(|later, earlier| later[1..] == earlier[1..]);
        for row in rows.iter().take_while(|row| row[1..].iter().find(|&&it| it != 0) < Some(&0)) {
            let compare = |other: &Row| other[1..].iter().copied().cmp(row[1..].iter().map(|it| -it));
            let Ok(opposite) = rows.binary_search_by(compare) else { continue };
            match row[0].checked_add(rows[opposite][0])? {
                ..0 => return Some(false),
                0 => self.equalities.push(row.clone()),
                _ => {}
            }
        }
        Some(true)
    }

    /// The variable that is cheapest to eliminate, and whether that is exact.
    fn choose_variable(&self) -> Option<(usize, bool)> {
        let rate = |variable: usize| {
            let (mut counts, mut are_units) = ([0_usize; 2], [true; 2]);
            for coefficient in self.inequalities.iter().map(|row| row[variable]).filter(|&it| it != 0) {
                counts[usize::from(coefficient < 0)] += 1;
                are_units[usize::from(coefficient < 0)] &= coefficient.abs() == 1;
            }
            (counts != [0; 2]).then_some((are_units == [false; 2], counts[0] * counts[1], variable))
        };
        let (is_inexact, _, variable) = (1..self.inequalities.first()?.len()).filter_map(rate).min()?;
        Some((variable, !is_inexact))
    }

    /// The system without the variable. Each solution of the dark shadow extends to one of the system.
    fn shadow(&self, variable: usize, is_dark: bool, budget: &mut usize) -> Option<Self> {
        let with_sign = |sign: i64| self.inequalities.iter().filter(move |row| row[variable].signum() == sign);
        let mut inequalities: Vec<Row> = with_sign(0).cloned().collect();
        for (lower, upper) in with_sign(1).flat_map(|lower| with_sign(-1).map(move |upper| (lower, upper))) {
            *budget = budget.checked_sub(1)?;
            let (a, b) = (lower[variable], -upper[variable]);
            let combined = lower.iter().zip(upper).map(|(x, y)| x.checked_mul(b)?.checked_add(y.checked_mul(a)?));
            let mut row: Row = combined.collect::<Option<_>>()?;
            row[0] = row[0].checked_sub(if is_dark { (a - 1).checked_mul(b - 1)? } else { 0 })?;
            inequalities.push(row);
        }
        Some(Self { equalities: Vec::new(), inequalities })
    }

    /// A solution outside the dark shadow lies close to some lower bound.
    fn solve_splinters(&self, variable: usize, budget: &mut usize) -> Option<bool> {
        let steepest = self.inequalities.iter().map(|row| -row[variable]).max()?;
        for lower in self.inequalities.iter().filter(|row| row[variable] > 0) {
            let reach = (steepest.checked_mul(lower[variable])? - steepest - lower[variable]).div_euclid(steepest);
            for distance in 0..=reach {
                *budget = budget.checked_sub(self.inequalities.len())?;
                let mut equality = lower.clone();
                equality[0] = equality[0].checked_sub(distance)?;
                if (Self { equalities: vec![equality], inequalities: self.inequalities.clone() }).solve(budget)? {
                    return Some(true);
                }
            }
        }
        Some(false)
    }
}

/// Of the coefficients. `None` if one could not be negated.
fn divisor_of(row: &Row) -> Option<i64> {
    let with = |divisor: i64, &it: &i64| {
        (it != i64::MIN).then(|| if it == 0 || divisor == 1 { divisor } else { divisor.gcd(&it) })
    };
    row[1..].iter().try_fold(0, with)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_agrees_with_enumeration() {
        const REACH: i64 = 4;
        let (mut rng, mut answers) = (fastrand::Rng::with_seed(7), [0; 3]);
        for _ in 0..6000 {
            let counts = [rng.usize(..2), rng.usize(1..5)];
            let mut row =
                || [rng.i64(-12..=12), rng.i64(-7..=7), rng.i64(-7..=7), rng.i64(-3..=3)].into_iter().collect();
            let [equalities, inequalities]: [Vec<Row>; 2] = counts.map(|count| (0..count).map(|_| row()).collect());
            let mut system = System { equalities, inequalities };
            for (variable, sign) in (1..4).flat_map(|variable| [(variable, 1), (variable, -1)]) {
                system
                    .inequalities
                    .push((0..4).map(|at| [sign * i64::from(at == variable), REACH][usize::from(at == 0)]).collect());
            }
            let side = || -REACH..=REACH;
            let expected =
                side().flat_map(|x| side().flat_map(move |y| side().map(move |z| [1, x, y, z]))).any(|point| {
                    let value = |row: &Row| row.iter().zip(point).map(|(a, b)| a * b).sum::<i64>();
                    system.equalities.iter().all(|row| value(row) == 0)
                        && system.inequalities.iter().all(|row| value(row) >= 0)
                });
            let answer = system.has_solution();
            assert!(answer.is_none_or(|answer| answer == expected));
            answers[answer.map_or(2, usize::from)] += 1;
        }
        assert!(answers[0] > 1000 && answers[1] > 1000 && answers[2] < 60, "{answers:?}");
    }
}
