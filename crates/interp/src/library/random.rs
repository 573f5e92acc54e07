//! `rand`, with glibc's sequence: each number is the sum of those 3 and 31 places before it.

use std::collections::VecDeque;

use super::{Family, OWN_STATE};
use crate::machine::Machine;
use crate::stop::Run;
use crate::value::Scalar;

const LAGS: (usize, usize) = (3, 31);

pub const ROUTINES: &[Family] = &[
    ("srand srandom", "vi", |machine, request| {
        *generator(machine)? = Some(Generator::new(request.arguments[0].bits as i32));
        Ok(Scalar::new(0))
    }),
    ("rand random", "l", |machine, _| {
        Ok(Scalar::new(generator(machine)?.get_or_insert_with(|| Generator::new(1)).next().into()))
    }),
];

fn generator<'a>(machine: &'a mut Machine) -> Run<&'a mut Option<Generator>> {
    machine.note_progress();
    machine.check_outside_effects(OWN_STATE, false)?;
    Ok(&mut machine.library.generator)
}

/// The latest sums, oldest first.
pub struct Generator(VecDeque<u32>);

impl Generator {
    fn new(seed: i32) -> Self {
        let step = |&last: &i64| Some((last * 16807).rem_euclid(i32::MAX.into()));
        let start = std::iter::successors(Some(if seed == 0 { 1 } else { seed.into() }), step);
        let mut generator = Self(start.take(LAGS.1).map(|number| number as u32).collect());
        generator.0.rotate_left(LAGS.0);
        (0..10 * LAGS.1).for_each(|_| _ = generator.next());
        generator
    }

    fn next(&mut self) -> u32 {
        let sum = self.0[0].wrapping_add(self.0[LAGS.1 - LAGS.0]);
        self.0.pop_front();
        self.0.push_back(sum);
        sum >> 1
    }
}
