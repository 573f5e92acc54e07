//! The parameters of a nest, and how small they must be for its arithmetic not to overflow.

use rustc_hash::FxHashMap;

use crate::model::{Exit, Guard, Model, Nest, SymbolKind};
use crate::poly::{Poly, Symbol};
use crate::tree::{self, Expr, Node};

/// The most bits that a parameter may have, and the fewest that are still of any use.
const MAX_BITS: u32 = 30;
const MIN_BITS: u32 = 7;
/// The widest integer that a guard computes with.
pub const MAX_GUARD_WIDTH: u32 = 128;

/// The polynomials in which the code of a tree may not wrap: bounds and conditions.
fn constraints(body: &[Node], exits: &[Exit]) -> Vec<Poly> {
    let bounds = tree::loops(body)
        .into_iter()
        .flat_map(|inner| inner.bounds.iter().chain(inner.windows.iter().map(|it| &it.base)));
    let mut all: Vec<Poly> =
        bounds.chain(tree::statements(body).into_iter().flat_map(|it| &it.when)).cloned().collect();
    visit_exprs(body, exits, |part| all.extend(if let Expr::Holds(poly) = part { Some(poly.clone()) } else { None }));
    all
}

fn visit_exprs(body: &[Node], exits: &[Exit], mut visitor: impl FnMut(&Expr)) {
    let of_exits = exits.iter().flat_map(|exit| exit.condition.iter().chain(&exit.values));
    let of_loops = tree::loops(body).into_iter().flat_map(|inner| &inner.predicate);
    tree::statements(body)
        .into_iter()
        .flat_map(|it| it.exprs())
        .chain(of_exits)
        .chain(of_loops)
        .for_each(|it| it.visit(&mut visitor));
}

/// Each parameter and pointer that the code of the tree or the guard needs, after those that it is computed from.
pub fn parameters_in(model: &Model, body: &[Node], exits: &[Exit], guard: &Guard) -> Vec<Symbol> {
    let mut polys = [constraints(body, exits), guard.conditions.clone(), guard.sizes.clone()].concat();
    polys.extend(tree::accesses(body).into_iter().map(|it| it.0.offset.clone()));
    visit_exprs(body, exits, |part| {
        polys.extend(if let Expr::Index(poly, _) = part { Some(poly.clone()) } else { None })
    });
    for span in guard.disjoint.iter().flatten() {
        polys.extend(
            [&span.start, &span.end]
                .into_iter()
                .chain(span.rows.iter().flat_map(|it| [&it.stride, &it.width]))
                .cloned(),
        );
    }
    // A fact may have taken the place of a condition, and rests on the signs of all that it mentions.
    polys.extend(model.facts.iter().cloned());
    polys.extend(guard.parameters.iter().map(|&it| Poly::from(it)));
    let mut found: Vec<Symbol> = Vec::new();
    while let Some(poly) = polys.pop() {
        for symbol in poly.symbols() {
            match &model.symbols[symbol] {
                _ if found.contains(&symbol) => continue,
                SymbolKind::Index(_) => continue,
                SymbolKind::Opaque(_, parts) => polys.extend(parts.iter().flatten().cloned()),
                SymbolKind::Extremum(_, parts) => polys.extend(parts.iter().cloned()),
                SymbolKind::Quotient(dividend, divisor) => polys.extend([dividend.clone(), divisor.clone()]),
                _ => {}
            }
            found.push(symbol);
        }
    }
    found.retain(|&it| model.is_parameter(it) || matches!(model.symbols[it], SymbolKind::Pointer(_)));
    found.sort_unstable();
    found
}

/// How large each symbol can be, if each parameter is below two to the power of `bits`.
pub struct Magnitudes {
    pub bits: u32,
    variables: FxHashMap<Symbol, f64>,
}

impl Magnitudes {
    /// With the most bits for which all that is computed in an index of this width fits it.
    pub fn fitting(nest: &Nest, index_width: u32) -> Option<Self> {
        let mut narrow = constraints(&nest.body, &nest.exits);
        for symbol in parameters_in(&nest.model, &nest.body, &nest.exits, &nest.guard) {
            if let SymbolKind::Quotient(dividend, divisor) = &nest.model.symbols[symbol] {
                narrow.extend([dividend.clone(), divisor.clone()]);
            }
        }
        (MIN_BITS..=MAX_BITS.min(index_width - 2)).rev().map(|bits| Self::of(nest, bits)).find(|it| {
            narrow.iter().all(|poly| it.width_of(poly) < index_width)
                && nest
                    .guard
                    .conditions
                    .iter()
                    .chain(&nest.guard.sizes)
                    .all(|poly| it.width_of(poly) <= MAX_GUARD_WIDTH.min(2 * index_width.max(32)))
        })
    }

    fn of(nest: &Nest, bits: u32) -> Self {
        let mut magnitudes = Self { bits, variables: FxHashMap::default() };
        for inner in tree::loops(&nest.body) {
            let reach = |bound: &Poly| {
                magnitudes.most(&bound.without(inner.variable)) / bound.slope(inner.variable).abs() as f64
            };
            // A loop with no upper bound counts its iterations, and has not the time to overflow.
            let most = inner.lower_bounds().chain(inner.upper_bounds()).map(reach).fold(0.0, f64::max) + 1.0;
            let known = magnitudes.variables.entry(inner.variable).or_default();
            *known = known.max(most);
        }
        magnitudes
    }

    fn most(&self, poly: &Poly) -> f64 {
        let of_symbol = |symbol| self.variables.get(symbol).copied().unwrap_or(((1_u64 << self.bits) - 1) as f64);
        poly.terms()
            .iter()
            .map(|(monomial, number)| number.abs() as f64 * monomial.iter().map(of_symbol).product::<f64>())
            .sum()
    }

    /// The bits of a signed integer that holds the polynomial, and any part of it.
    pub fn width_of(&self, poly: &Poly) -> u32 {
        let most = self.most(poly) * 1.000_001;
        (2..)
            .find(|&width| most < (1_u128 << (width - 1).min(127)) as f64 || width > MAX_GUARD_WIDTH)
            .expect("it is bounded")
    }

    /// Whether a constraint on the parameters holds for all their values.
    pub fn is_sure(&self, constraint: &Poly) -> bool {
        let falling = constraint.terms().iter().filter(|term| term.1 < 0 && !term.0.is_empty());
        let least = falling.fold(Poly::default(), |sum, term| sum + Poly::term(term.0.clone(), term.1));
        constraint.constant_term() as f64 >= self.most(&least) * 1.000_001
    }
}
