//! The induction variables of a loop, and the bounds that its exit test gives.

use backedge_analysis::conditions::Comparison;
use backedge_ir::{Edge, Inst, Loop, Op, Value};

use super::forms::{Form, Relation, RelationKind};
use super::{Lifter, Purpose};
use crate::model::SymbolKind;
use crate::poly::{Poly, Symbol};

const NAMES: [&str; 8] = ["i", "j", "k", "l", "p", "q", "r", "s"];

#[derive(Clone)]
pub struct Counting {
    pub variable: Symbol,
    /// The variable's first value, which may be the greatest of several.
    pub start: Poly,
    /// What that rests on.
    pub needs: Vec<Poly>,
    /// The phis of the header that move by the same amount in each iteration.
    pub induction_variables: Vec<Inst>,
    pub test: Option<ExitTest>,
    /// The variable's last value and what that rests on, if the test is the only way out.
    pub last: Option<(Poly, Vec<Poly>)>,
}

/// A branch that each iteration passes, and that leaves the loop once an affine constraint fails.
#[derive(Clone)]
pub struct ExitTest {
    pub exit: Edge,
    pub stays: Poly,
    /// What must hold when the loop is entered.
    pub entry_needs: Vec<Poly>,
    /// What must hold in each iteration.
    pub needs: Vec<Poly>,
}

impl Lifter<'_, '_> {
    pub(super) fn counting(&mut self, id: Loop) -> Counting {
        if let Some(known) = self.known.loops.get(&id) {
            return known.clone();
        }
        let depth = self.loops.depth(id) - self.region.parent.map_or(0, |parent| self.loops.depth(parent));
        let variable = self.model.symbol(SymbolKind::Index(NAMES[depth as usize - 1].into()));
        let (induction_variables, needs) = Default::default();
        let mut counting =
            Counting { variable, start: Poly::default(), needs, induction_variables, test: None, last: None };
        self.known.loops.insert(id, counting.clone());

        let found = self.find_induction_variables(id);
        // Subscripts are plainest if the variable is the one that the programmer wrote.
        let is_pointer = |&(phi, ..): &(Inst, Form, Poly)| self.func.module.is_pointer(self.func.ty(phi));
        let has_plain_start = |start: &Poly| {
            start.as_symbol().is_some_and(|it| matches!(self.model.symbols[it], SymbolKind::Extremum(true, _)))
                || self.model.is_affine(start)
        };
        let starts = found.iter().filter(|it| !is_pointer(it)).filter_map(|(_, start, step)| {
            Some((&start.poly * step.as_constant().filter(|it| it.abs() == 1)?, &start.needs))
                .filter(|it| has_plain_start(&it.0))
        });
        let varying = |start: &Poly| start.symbols().filter(|&it| !self.model.is_parameter(it)).count();
        if let Some((start, needs)) =
            starts.rev().max_by_key(|it| varying(&it.0)).filter(|_| self.purpose != Purpose::Inspect)
        {
            (counting.start, counting.needs) = (start, needs.clone());
        }
        for (phi, start, step) in found {
            let poly = start.poly + step * (Poly::from(variable) - &counting.start);
            self.known.forms.insert(phi.into(), Form { poly, ..start });
            counting.induction_variables.push(phi);
        }
        self.known.loops.insert(id, counting.clone());

        let exits: Vec<Edge> = self.loops.exit_edges(self.func, id).filter(|&edge| self.region.is_live(edge)).collect();
        counting.test = exits.iter().rev().find_map(|&exit| self.exit_test(id, &counting, exit));
        counting.last = counting.test.as_ref().filter(|_| exits.len() == 1).and_then(|test| {
            let (slope, room) = (-test.stays.slope(variable), test.stays.without(variable));
            let last = if slope == 1 { room + 1 } else { self.quotient(room + slope, slope.into())? };
            Some((last, test.entry_needs.clone()))
        });
        self.known.loops.insert(id, counting.clone());
        counting
    }

    /// Each with its first value and its step. The phis stand for themselves while their next values are read.
    fn find_induction_variables(&mut self, id: Loop) -> Vec<(Inst, Form, Poly)> {
        let (func, header) = (self.func, self.loops.header(id));
        let back = self.loops.back_edge(func, id).expect("the loop is in simple form");
        let entry = self.loops.entry_edges(func, id).next().expect("the loop is in simple form");
        let starts: Vec<(Inst, Form)> = func
            .phis(header)
            .filter_map(|phi| Some((phi, self.form_in(func.phi_value(phi, entry), entry.from)?)))
            .collect();
        let saved = self.known.clone();
        let stand_in = |lifter: &mut Self, phi: Inst| lifter.model.symbol(SymbolKind::Opaque(phi.into(), None));
        for &(phi, _) in &starts {
            let symbol = stand_in(self, phi);
            self.known.stand_ins.push(symbol);
            let form = Form::exact(symbol, true, true);
            self.known.forms.insert(phi.into(), form);
        }
        let mut found = Vec::new();
        for (phi, start) in starts {
            let Some(next) = self.form_in(func.phi_value(phi, back), back.from) else { continue };
            let step = next.poly - stand_in(self, phi);
            let is_opaque = start
                .poly
                .symbols()
                .any(|it| matches!(self.model.symbols[it], SymbolKind::Opaque(..)) && !saved.stand_ins.contains(&it));
            // The step may rest on an inner loop's count, but not on the phi's own range, which is not known yet.
            let is_settled = next.needs.iter().all(|need| self.model.is_invariant(need));
            if self.model.is_invariant(&step) && !is_opaque && is_settled {
                let (is_signed, is_unsigned) =
                    (start.is_signed && next.is_signed, start.is_unsigned && next.is_unsigned);
                found.push((
                    phi,
                    Form { is_signed, is_unsigned, needs: [start.needs, next.needs].concat(), ..start },
                    step,
                ));
            }
        }
        self.known = saved;
        found
    }

    fn exit_test(&mut self, id: Loop, counting: &Counting, exit: Edge) -> Option<ExitTest> {
        let (func, variable, end) = (self.func, counting.variable, self.func.terminator(exit.from));
        let latch = self.loops.back_edge(func, id)?.from;
        let is_own = self.loops.innermost(exit.from) == Some(id) && func.dominators().dominates(exit.from, latch);
        let condition: Value = (is_own && func.op(end) == Op::Branch).then(|| func.operand(end, 0))?;
        let Relation { mut poly, kind, mut needs } =
            self.relation(Comparison::of(func, condition, exit.index() == 1)?, exit.from)?;
        let is_rising = |poly: &Poly| poly.coefficient(variable).terms().iter().all(|term| term.1 > 0);
        match kind {
            RelationKind::Zero => return None,
            RelationKind::NonZero if is_rising(&poly) => poly = -poly,
            _ => {}
        }
        let (poly, mut entry_needs) = (self.without_pointers(&poly)?, Vec::new());
        needs = needs
            .iter()
            .map(|it| self.without_pointers(it).or_else(|| self.without_pointers(&-it).map(|it| -it)))
            .collect::<Option<_>>()?;
        // The loop stays while `step * variable < limit`, or until the two are equal.
        let step = -poly.coefficient(variable);
        let limit = poly.without(variable) + i128::from(kind == RelationKind::NonNegative);
        (self.model.is_invariant(&step) && step.terms().iter().any(|term| term.1 > 0)).then_some(())?;
        entry_needs.push(&step - 1);
        let stays = match limit.div_exact(&step) {
            Some(count) => count - variable - 1,
            None if kind == RelationKind::NonNegative && step.as_constant().is_some() => poly,
            None if kind == RelationKind::NonNegative => self.quotient(limit + &step - 1, step)? - variable - 1,
            None => {
                let count = self.quotient(limit.clone(), step.clone())?;
                entry_needs.push(&count * step - limit);
                count - variable - 1
            }
        };
        let is_plain = |symbol| !matches!(self.model.symbols[symbol], SymbolKind::Opaque(..));
        let rest = stays.filtered(|monomial| !matches!(monomial[..], [only] if self.is_derived(only)));
        (stays.symbols().all(is_plain) && self.model.is_affine(&rest)).then_some(())?;
        // The first iteration runs in any case, so the bounds must say that it does.
        entry_needs.push(stays.substitute(variable, &(&counting.start - 1)));
        Some(ExitTest { exit, stays, entry_needs, needs })
    }

    /// A parameter for the quotient, which the guard computes.
    pub(super) fn quotient(&mut self, dividend: Poly, divisor: Poly) -> Option<Poly> {
        if let Some((dividend, divisor)) = dividend.as_constant().zip(divisor.as_constant()) {
            return Some(dividend.div_euclid(divisor).into());
        }
        let is_possible =
            self.model.is_guarded && self.model.is_invariant(&dividend) && self.model.is_invariant(&divisor);
        is_possible.then(|| self.model.symbol(SymbolKind::Quotient(dividend, divisor)).into())
    }
}
