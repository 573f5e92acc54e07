//! Branch weights for a loop whose iterations run in groups, such that each block still runs as often as the profile says.
//!
//! Weights give only a mean, so each iteration is taken to have the same chance of being the last.

use backedge_ir::{Edge, Function};

use super::cloning::other_edge;

/// What the two weights of a branch add up to.
const SCALE: f64 = (1 << 30) as f64;

/// The chance that a two-way branch takes one of its edges.
#[derive(Clone, Copy)]
pub struct Chance(f64);

impl Chance {
    pub fn of(func: &Function, edge: Edge) -> Option<Self> {
        let (own, other) = (f64::from(func.weight(edge)?), f64::from(func.weight(other_edge(edge))?));
        (own + other > 0.0).then(|| Self(own / (own + other)))
    }

    pub fn give_to(self, func: &mut Function, edge: Edge) {
        let weight = (self.0 * SCALE).round().clamp(1.0, SCALE - 1.0);
        func.set_weight(edge, Some(weight as u32));
        func.set_weight(other_edge(edge), Some((SCALE - weight) as u32));
    }

    /// The chance of staying in the loop 0, 1, 2, … times in a row. `powi` may differ between machines.
    fn runs(self) -> impl Iterator<Item = f64> {
        std::iter::successors(Some(1.0), move |chance| Some(chance * self.0))
    }

    /// The chance of staying this many times in a row.
    pub fn in_a_row(self, times: u32) -> Self {
        Self(self.runs().nth(times as usize).unwrap_or_default())
    }

    /// In a loop that is known to have from one to `most` iterations, the chance that an iteration is not the last.
    pub fn within(self, most: u32) -> Self {
        let entries: f64 = self.runs().take(most as usize).sum();
        let iterations: f64 = self.runs().zip(1..=most).map(|(chance, length)| chance * f64::from(length)).sum();
        Self(1.0 - entries / iterations)
    }

    /// The chance that the number of iterations is no multiple of `group`, given that it is at least that.
    pub fn of_remainder(self, group: u32) -> Self {
        Self(1.0 - 1.0 / self.runs().take(group as usize).sum::<f64>())
    }
}
