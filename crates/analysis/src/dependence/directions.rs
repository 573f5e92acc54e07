//! Direction and distance vectors, found by asking about ever narrower ranges of distances.

use backedge_ir::Inst;

use super::{ANY_DISTANCE, Answer, Dependences};
use crate::scev::Interval;

/// Loops deeper in the nest than this get all directions, since each level can triple the questions.
const MAX_LEVELS: usize = 6;
/// A larger distance is given only as a direction.
const MAX_DISTANCE: i128 = 1 << 32;

const DIRECTIONS: [Interval; 3] = [
    Interval { min: 1, max: ANY_DISTANCE.max },
    Interval { min: 0, max: 0 },
    Interval { min: ANY_DISTANCE.min, max: -1 },
];

/// How the iterations of one loop are related where two accesses may touch the same bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Level {
    /// Whether the first access can be in an earlier iteration than the second, in the same, and in a later one.
    pub directions: [bool; 3],
    /// The iteration of the second less that of the first, if that is always the same.
    pub distance: Option<i128>,
}

impl Dependences<'_, '_> {
    /// A level for each common loop, or `None` if the accesses are independent. Conditions count as not holding.
    pub fn levels(&mut self, first: Inst, second: Inst) -> Option<Vec<Level>> {
        let depth = self.common_loops(first, second).len();
        let mut vectors: Vec<Vec<Interval>> = vec![Vec::new()];
        for _ in 0..depth.min(MAX_LEVELS) {
            let refined =
                vectors.iter().flat_map(|vector| DIRECTIONS.map(|direction| [&vector[..], &[direction]].concat()));
            vectors = refined.filter(|vector| self.may_meet(first, second, vector)).collect();
        }
        // An access does not depend on its own run.
        vectors.retain(|vector| first != second || depth > MAX_LEVELS || vector.iter().any(|&it| it != DIRECTIONS[1]));
        let level = |index: usize| {
            let directions = DIRECTIONS
                .map(|direction| vectors.iter().any(|vector| vector.get(index).is_none_or(|&it| it == direction)));
            let distance = match directions {
                [false, true, false] => Some(0),
                [true, false, false] => self.sole_distance(first, second, &vectors, index, 1),
                [false, false, true] => self.sole_distance(first, second, &vectors, index, -1),
                _ => None,
            };
            Level { directions, distance }
        };
        (!vectors.is_empty()).then(|| (0..depth).map(level).collect())
    }

    fn may_meet(&mut self, first: Inst, second: Inst, distances: &[Interval]) -> bool {
        self.test(first.into(), second.into(), distances) != Answer::Independent(Vec::new())
    }

    fn sole_distance(
        &mut self,
        first: Inst,
        second: Inst,
        vectors: &[Vec<Interval>],
        level: usize,
        sign: i128,
    ) -> Option<i128> {
        let mut meets_within = |min, max| {
            vectors.iter().any(|vector| {
                let mut narrowed = vector.clone();
                narrowed[level] = Interval { min, max }.times(Interval::point(sign));
                self.may_meet(first, second, &narrowed)
            })
        };
        let (mut low, mut high) = (1, MAX_DISTANCE);
        while low < high {
            let middle = (low + high) / 2;
            if meets_within(1, middle) { high = middle } else { low = middle + 1 }
        }
        (!meets_within(low + 1, ANY_DISTANCE.max)).then_some(sign * low)
    }
}
