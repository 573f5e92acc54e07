//! Making sure of a constraint over a nest's iterations: by proof, or by a condition on the parameters that the guard tests.

use backedge_analysis::conditions::{Comparison, Conditions};
use backedge_ir::{Block, Edge, Function, IntPredicate};

use super::Lifter;
use super::forms::{Relation, RelationKind};
use crate::model::{GuardStep, Scope, SymbolKind};
use crate::poly::{Poly, Symbol};

impl Lifter<'_, '_> {
    /// Takes note of what the branches above the nest say. A guard would have to test the signs of all that they speak of.
    pub(super) fn learn_dominating_conditions(&mut self, header: Block) {
        let func = self.func;
        let above = Conditions::default().above(func, &func.dominators(), header, |_| true);
        let comparisons = above.comparisons(func).flat_map(|it| as_signed(func, it));
        let known: Vec<Relation> = comparisons.filter_map(|it| self.relation(it, header)).collect();
        // The needs of one may follow from another, nearer or farther.
        for Relation { poly, kind, needs } in known.iter().rev().chain(&known) {
            if self.model.is_invariant(poly) && needs.iter().all(|need| self.model.implies(&[], need)) {
                let facts = self.constraints_of(poly, *kind, &Scope::default()).unwrap_or_default();
                self.model.facts.extend(facts);
            }
        }
    }

    /// Takes note of what the branches in the nest say that are taken to pass.
    pub(super) fn learn_passing_guards(&mut self, header: Block) {
        let func = self.func;
        let required = |step: &GuardStep| if let GuardStep::Require(edge) = *step { Some(edge) } else { None };
        let edges: Vec<Edge> = self.region.steps.iter().filter_map(required).collect();
        for comparison in Conditions::after(func, edges).comparisons(func).collect::<Vec<_>>() {
            let Some(Relation { poly, kind, .. }) = self.relation(comparison, header) else { continue };
            let constraints = self.constraints_of(&poly, kind, &Scope::default()).unwrap_or_default();
            self.assume(&Scope::default(), &constraints);
        }
    }

    /// Affine constraints that say the same as a relation does in this scope.
    pub(super) fn constraints_of(&self, poly: &Poly, kind: RelationKind, scope: &Scope) -> Option<Vec<Poly>> {
        match kind {
            RelationKind::NonNegative => self.conjuncts(poly),
            _ if !self.model.is_affine(poly) => None,
            RelationKind::Zero => Some(vec![poly.clone(), -poly]),
            RelationKind::NonZero => [poly.clone(), -poly]
                .into_iter()
                .find(|side| self.model.implies(&scope.constraints, side))
                .map(|it| vec![it - 1]),
        }
    }

    /// A constraint on a minimum or maximum, as constraints on its operands that must all hold.
    pub(super) fn conjuncts(&self, constraint: &Poly) -> Option<Vec<Poly>> {
        match self.split_extremum(constraint) {
            None => self.model.is_affine(constraint).then(|| vec![constraint.clone()]),
            Some((true, [a, b])) => Some([self.conjuncts(&a)?, self.conjuncts(&b)?].concat()),
            Some((false, _)) => None,
        }
    }

    /// Like [`conjuncts`](Self::conjuncts). Where either of two constraints would do, it makes sure of which is weaker.
    pub(super) fn bounds_from(&mut self, constraint: &Poly, scope: &Scope) -> Option<Vec<Poly>> {
        match self.split_extremum(constraint) {
            None => self.conjuncts(constraint),
            Some((true, [a, b])) => Some([self.bounds_from(&a, scope)?, self.bounds_from(&b, scope)?].concat()),
            Some((false, [a, b])) => {
                let mut orders = [(&a, &b), (&b, &a)];
                orders.sort_by_key(|(weaker, other)| !self.is_proved(scope, &(*weaker - *other)));
                let (weaker, _) = orders.into_iter().find(|(weaker, other)| self.assume(scope, &[*weaker - *other]))?;
                self.bounds_from(weaker, scope)
            }
        }
    }

    /// The constraint with each operand in place of an extremum, and whether it needs both.
    fn split_extremum(&self, constraint: &Poly) -> Option<(bool, [Poly; 2])> {
        constraint.symbols().find_map(|symbol| {
            let SymbolKind::Extremum(is_greatest, operands) = &self.model.symbols[symbol] else { return None };
            let slope = constraint.coefficient(symbol).as_constant()?;
            Some((*is_greatest == (slope < 0), operands.each_ref().map(|it| constraint.substitute(symbol, it))))
        })
    }

    fn is_proved(&self, scope: &Scope, constraint: &Poly) -> bool {
        match self.split_extremum(constraint) {
            None => self.model.implies(&scope.constraints, constraint),
            Some((true, parts)) => parts.iter().all(|part| self.is_proved(scope, part)),
            Some((false, parts)) => parts.iter().any(|part| self.is_proved(scope, part)),
        }
    }

    /// Makes sure of all the constraints in each iteration of the scope. If it cannot, the guard stays as it was.
    pub(super) fn assume(&mut self, scope: &Scope, constraints: &[Poly]) -> bool {
        let mut conditions = Vec::new();
        for constraint in constraints {
            if !self.is_proved(scope, constraint) {
                let Some(least) = self.least(constraint, scope, &mut conditions) else { return false };
                conditions.push(least);
            }
        }
        conditions.retain(|condition| !self.model.implies(&[], condition));
        if conditions.is_empty() {
            return true;
        }
        let is_possible = self.model.is_guarded && self.model.may_hold(&[], &conditions);
        for condition in conditions.iter().map(Poly::tightened).filter(|_| is_possible) {
            if !self.guard.conditions.contains(&condition) {
                self.guard.conditions.push(condition.clone());
                self.model.facts.push(condition);
            }
        }
        is_possible
    }

    /// A polynomial in the parameters that is at most this one in each iteration of the scope, if `conditions` hold.
    pub(super) fn least(&mut self, poly: &Poly, scope: &Scope, conditions: &mut Vec<Poly>) -> Option<Poly> {
        let mut poly = poly.clone();
        // An operand of a derived symbol was made before it.
        while let Some(symbol) = poly.symbols().filter(|&it| self.is_derived(it)).max() {
            let is_rising = self.is_positive(poly.coefficient(symbol), conditions)?;
            let extreme = match self.model.symbols[symbol].clone() {
                SymbolKind::Opaque(_, range) => range?[usize::from(!is_rising)].clone(),
                SymbolKind::Extremum(is_greatest, operands) if is_greatest == is_rising => {
                    operands.into_iter().min_by_key(|it| self.variable_count(it))?
                }
                SymbolKind::Extremum(_, operands) => {
                    let [a, b] = operands.map(|it| self.least(&poly.substitute(symbol, &it), scope, conditions));
                    let (a, b) = (a?, b?);
                    let (lesser, other) = if self.model.implies(&[], &(&a - &b)) { (b, a) } else { (a, b) };
                    conditions.push(other - &lesser);
                    return Some(lesser);
                }
                _ => unreachable!("it is derived"),
            };
            poly = poly.substitute(symbol, &extreme);
        }
        for (depth, &variable) in scope.variables.iter().enumerate().rev() {
            if poly.mentions(variable) {
                poly = self.least_over(&poly, variable, &scope.variables[depth + 1..], scope, conditions)?;
            }
        }
        Some(poly).filter(|poly| self.model.is_invariant(poly) && !poly.has_overflowed())
    }

    fn least_over(
        &mut self,
        poly: &Poly,
        variable: Symbol,
        inner: &[Symbol],
        scope: &Scope,
        conditions: &mut Vec<Poly>,
    ) -> Option<Poly> {
        let coefficient = poly.coefficient(variable);
        let sign = if self.is_positive(coefficient.clone(), conditions)? { 1 } else { -1 };
        let is_usable =
            |bound: &&Poly| bound.slope(variable).signum() == sign && !inner.iter().any(|&it| bound.mentions(it));
        let rank = |bound: &&Poly| (self.variable_count(bound), bound.slope(variable).abs(), bound.constant_term());
        let bound = scope.constraints.iter().filter(is_usable).min_by_key(rank)?;
        // The bound says that `slope * variable >= -rest`.
        let (slope, rest) = (bound.slope(variable), bound.without(variable));
        let extreme = match coefficient.div_exact(&slope.into()) {
            Some(times) => times * -rest,
            None => {
                let dividend = self.least(&-rest, scope, conditions).filter(|_| sign < 0)?;
                coefficient * self.quotient(-dividend, (-slope).into())?
            }
        };
        Some(poly.without(variable) + extreme)
    }

    fn variable_count(&self, poly: &Poly) -> usize {
        poly.symbols().filter(|&it| !self.model.is_parameter(it)).count()
    }

    /// Whether a coefficient is at least zero or at most zero, if `conditions` hold.
    fn is_positive(&self, coefficient: Poly, conditions: &mut Vec<Poly>) -> Option<bool> {
        let is_positive = coefficient.leading_term()?.1 > 0;
        conditions.push(if is_positive { coefficient } else { -coefficient });
        conditions.last().is_some_and(|it| self.model.is_invariant(it)).then_some(is_positive)
    }
}

/// To be below a small number as unsigned is to lie between zero and that as signed.
fn as_signed(func: &Function, comparison: Comparison) -> Vec<Comparison> {
    let Comparison { predicate, left, right } = comparison;
    if predicate != IntPredicate::Ult || func.module.int(right).is_none_or(|it| it.is_negative()) {
        return vec![comparison];
    }
    let zero = func.module.const_zero(func.ty(right));
    vec![
        Comparison { predicate: IntPredicate::Slt, left, right },
        Comparison { predicate: IntPredicate::Sge, left, right: zero },
    ]
}
