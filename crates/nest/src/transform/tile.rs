//! Strip-mining, which changes no order. Tiling is that and then [interchange](super::permute).
//!
//! ```text
//! for i in 0..n: A    =>    for it in 0..ceil(n / 64)
//!                             for i in 64 * it..min(n, 64 * it + 64): A
//! ```

use crate::model::{Model, Scope};
use crate::obstacle::{Obstacle, Refusal};
use crate::poly::{Poly, Symbol};
use crate::solver::project;
use crate::tree::{Loop, Window};

impl Window {
    pub fn constraints(&self, variable: Symbol) -> [Poly; 2] {
        [-&self.base + variable, &self.base + (self.size - 1) - variable]
    }
}

/// The tiles start at a place that none of the `movable` variables of the scope has a say in, so that the new loop can move
/// out past theirs.
pub fn strip_mine(
    model: &mut Model,
    scope: &Scope,
    movable: &[Symbol],
    mut point: Loop,
    size: i128,
) -> Result<Loop, Refusal> {
    let variable = point.variable;
    let all = [&scope.constraints[..], &point.bounds].concat();
    let hull = movable.iter().rev().fold(all, |constraints, &outer| project(&constraints, outer).0);
    let start =
        hull.iter().filter(|it| it.slope(variable) == 1).min_by_key(|it| (it.terms().len(), it.constant_term()));
    let start = -start.filter(|_| point.is_counted()).ok_or(Obstacle::NotCounted)?.without(variable);

    let tile = model.variable_like(variable, "t");
    let window = Window { base: Poly::from(tile) * size + start, size };
    let all = [&point.bounds[..], &window.constraints(variable)].concat();
    let bounds = model.pruned(&scope.constraints, project(&all, variable).0);
    let tiles = Loop { variable: tile, bounds, windows: Vec::new(), is_heir: false, ..point.around(Vec::new()) };
    point.bounds =
        model.pruned(&scope.inside(&tiles).constraints, all.into_iter().filter(|it| it.mentions(variable)).collect());
    point.windows.push(window);
    Ok(Loop { body: vec![point.into()], ..tiles })
}
