//! Arithmetic on expressions. The canonical form is a polynomial, with all that is invariant in a loop folded into that
//! loop's recurrence, so that equal sums are one expression and differences cancel.

use backedge_ir::{Int, Loop};
use smallvec::SmallVec;

use super::{Expr, Extremum, Node, Operands, Recurrence, ScalarEvolution};

/// A product is not multiplied out into more terms than this.
const TERM_BUDGET: usize = 16;

impl ScalarEvolution {
    /// At most one of the two may be a pointer.
    pub fn add(&mut self, a: Expr, b: Expr) -> Expr {
        self.sum(&[a, b])
    }

    /// If `b` is a pointer the result is an integer, in which a common base has cancelled.
    pub fn sub(&mut self, a: Expr, b: Expr) -> Expr {
        let (a, b) = if self.is_pointer(b) { (self.address(a), self.address(b)) } else { (a, b) };
        let negated = self.scale(b, -1);
        self.add(a, negated)
    }

    pub fn offset(&mut self, expr: Expr, amount: i128) -> Expr {
        let amount = self.constant_like(expr, amount);
        self.add(expr, amount)
    }

    pub fn scale(&mut self, expr: Expr, factor: i128) -> Expr {
        let factor = Int::from_signed(self.width(expr), factor);
        if let Some(constant) = self.as_constant(expr) {
            return self.constant(constant * factor);
        }
        let factor = self.constant(factor);
        self.mul(factor, expr)
    }

    /// The sum of one or more expressions.
    pub fn sum(&mut self, operands: &[Expr]) -> Expr {
        let width = self.width(operands[0]);
        debug_assert!(operands.iter().all(|&operand| self.width(operand) == width));
        if let [a, b] = *operands {
            match (self.as_constant(a), self.as_constant(b)) {
                (Some(a), _) if a.is_zero() => return b,
                (_, Some(b)) if b.is_zero() => return a,
                (Some(a), Some(b)) => return self.constant(a + b),
                _ => {}
            }
        }
        let mut terms = Operands::new();
        for &operand in operands {
            match self.node(operand) {
                Node::Add(own) => terms.extend(own.iter().copied()),
                _ => terms.push(operand),
            }
        }
        if let Some(id) = terms.iter().filter_map(|&term| Some(self.as_recurrence(term)?.id)).max() {
            let folded = self.fold_into_recurrence(&mut terms, id);
            if terms.is_empty() {
                return folded;
            }
            terms.push(folded);
            if self.as_recurrence(folded).is_none_or(|recurrence| recurrence.id != id) {
                return self.sum(&terms);
            }
        }
        let terms = self.combine_like_terms(&terms, width);
        match *terms {
            [] => self.constant(Int::zero(width)),
            [only] => only,
            _ => self.intern(Node::Add(terms), width),
        }
    }

    /// The operands of a sum, or else the expression alone.
    pub fn terms(&self, expr: Expr) -> Operands {
        Operands::from_slice(if let Node::Add(terms) = self.node(expr) { terms } else { std::slice::from_ref(&expr) })
    }

    /// A term as a constant and its other factors.
    pub fn factors(&self, term: Expr) -> (Int, Operands) {
        let all = if let Node::Mul(factors) = self.node(term) { factors } else { std::slice::from_ref(&term) };
        match self.as_constant(all[0]) {
            Some(coefficient) => (coefficient, Operands::from_slice(&all[1..])),
            None => (Int::one(self.width(term)), Operands::from_slice(all)),
        }
    }

    /// Takes the recurrences and the invariants of a loop out of `terms`, and returns their sum.
    fn fold_into_recurrence(&mut self, terms: &mut Operands, id: Loop) -> Expr {
        let (mut starts, mut steps) = (Operands::new(), Operands::new());
        terms.retain(|&mut term| {
            match self.as_recurrence(term) {
                Some(recurrence) if recurrence.id == id => {
                    starts.push(recurrence.start);
                    steps.push(recurrence.step);
                }
                _ if self.is_invariant(term, id) => starts.push(term),
                _ => return true,
            }
            false
        });
        let [start, step] = [starts, steps].map(|parts| if let [only] = *parts { only } else { self.sum(&parts) });
        self.recurrence(start, step, id)
    }

    fn combine_like_terms(&mut self, terms: &[Expr], width: u32) -> Operands {
        let mut products: SmallVec<[(Int, Operands); 4]> = terms.iter().map(|&term| self.factors(term)).collect();
        products.sort_unstable_by(|a, b| a.1.cmp(&b.1));
        let mut combined = Operands::new();
        for alike in products.chunk_by(|a, b| a.1 == b.1) {
            let coefficient = alike.iter().fold(Int::zero(width), |sum, product| sum + product.0);
            if !coefficient.is_zero() {
                combined.push(self.product(coefficient, Operands::from_slice(&alike[0].1)));
            }
        }
        combined
    }

    /// The factors are in order, and none is a constant or a product.
    fn product(&mut self, coefficient: Int, mut factors: Operands) -> Expr {
        match *factors {
            _ if factors.is_empty() || coefficient.is_zero() => return self.constant(coefficient),
            [only] if coefficient.is_one() => return only,
            _ if coefficient.is_one() => {}
            _ => factors.insert(0, self.constant(coefficient)),
        }
        self.intern(Node::Mul(factors), coefficient.width())
    }

    /// Neither may be a pointer.
    pub fn mul(&mut self, a: Expr, b: Expr) -> Expr {
        debug_assert!(!self.is_pointer(a) && !self.is_pointer(b) && self.width(a) == self.width(b));
        if let Some((a, b)) = self.as_constant(a).zip(self.as_constant(b)) {
            return self.constant(a * b);
        }
        for (factor, other) in [(a, b), (b, a)] {
            if self.as_constant(other).is_some_and(Int::is_one) {
                return factor;
            }
            if let Some(Recurrence { start, step, id }) = self.as_recurrence(factor)
                && self.is_invariant(other, id)
            {
                let (start, step) = (self.mul(start, other), self.mul(step, other));
                return self.recurrence(start, step, id);
            }
        }
        let (left, right) = (self.terms(a), self.terms(b));
        let scales = self.as_constant(a).or(self.as_constant(b)).is_some();
        if left.len() * right.len() > 1 && (scales || left.len() * right.len() <= TERM_BUDGET) {
            let pairs = left.iter().flat_map(|&x| right.iter().map(move |&y| (x, y)));
            let products: Operands = pairs.map(|(x, y)| self.mul(x, y)).collect();
            return self.sum(&products);
        }
        let ((first, mut factors), (second, others)) = (self.factors(a), self.factors(b));
        factors.extend(others);
        factors.sort_unstable();
        self.product(first * second, factors)
    }

    pub fn udiv(&mut self, dividend: Expr, divisor: Expr) -> Expr {
        match (self.as_constant(dividend), self.as_constant(divisor)) {
            (_, Some(divisor)) if divisor.unsigned() <= 1 => dividend,
            (Some(a), Some(b)) => self.constant(Int::new(a.width(), a.unsigned() / b.unsigned())),
            (Some(a), _) if a.is_zero() => dividend,
            _ => self.intern(Node::UDiv([dividend, divisor]), self.width(dividend)),
        }
    }

    /// Neither may be a pointer.
    pub fn extremum(&mut self, kind: Extremum, a: Expr, b: Expr) -> Expr {
        let width = self.width(a);
        let flatten = |expr| match self.node(expr) {
            Node::Extremum(inner, operands) if *inner == kind => operands.clone(),
            _ => Operands::from_slice(&[expr]),
        };
        let mut operands: Operands = [a, b].into_iter().flat_map(flatten).collect();
        let constants = operands.iter().filter_map(|&operand| self.as_constant(operand));
        let constant = constants.reduce(|a, b| if a.compare(kind.predicate(), b) { a } else { b });
        operands.retain(|&mut operand| self.as_constant(operand).is_none());
        operands.sort_unstable();
        operands.dedup();
        if let Some(constant) = constant {
            let (limits, number) = (kind.sign().limits(width), kind.sign().read(constant));
            let (absorbing, neutral) =
                if let Extremum::Min(_) = kind { (limits.min, limits.max) } else { (limits.max, limits.min) };
            if number == absorbing || operands.is_empty() {
                return self.constant(constant);
            } else if number != neutral {
                operands.insert(0, self.constant(constant));
            }
        }
        if let [only] = *operands { only } else { self.intern(Node::Extremum(kind, operands), width) }
    }

    /// See [`Recurrence`] for what the operands must be.
    pub fn recurrence(&mut self, start: Expr, step: Expr, id: Loop) -> Expr {
        if self.as_constant(step).is_some_and(Int::is_zero) {
            return start;
        }
        self.intern(Node::Recurrence(Recurrence { start, step, id }), self.width(start))
    }

    /// The expression as some rest plus a constant. Two with the same rest differ by a constant.
    pub(super) fn split_offset(&mut self, expr: Expr) -> (Expr, Int) {
        let offset = self.constant_term(expr);
        let known = if offset.is_zero() { Some(expr) } else { self.expressions[expr].rest };
        let rest = known.unwrap_or_else(|| self.offset(expr, -offset.signed()));
        self.expressions[expr].rest = Some(rest);
        (rest, offset)
    }

    fn constant_term(&self, expr: Expr) -> Int {
        match self.node(expr) {
            Node::Constant(int) => *int,
            Node::Recurrence(recurrence) => self.constant_term(recurrence.start),
            Node::Add(terms) => terms.iter().fold(Int::zero(self.width(expr)), |sum, &it| sum + self.constant_term(it)),
            _ => Int::zero(self.width(expr)),
        }
    }

    /// The expression with each operand replaced by one of the same type. It must not be a recurrence.
    pub(super) fn rebuild(&mut self, expr: Expr, operands: &[Expr]) -> Expr {
        let rest = || operands[1..].iter().copied();
        match *self.node(expr) {
            Node::Constant(_) | Node::Unknown(_) | Node::Recurrence(_) => expr,
            Node::Add(_) => self.sum(operands),
            Node::Mul(_) => rest().fold(operands[0], |a, b| self.mul(a, b)),
            Node::UDiv(_) => self.udiv(operands[0], operands[1]),
            Node::Extremum(kind, _) => rest().fold(operands[0], |a, b| self.extremum(kind, a, b)),
            Node::Cast(op, _) => self.cast(op, operands[0], self.width(expr)),
        }
    }

    /// How many low bits are known to be zero.
    pub fn trailing_zeros(&self, expr: Expr) -> u32 {
        let node = self.node(expr);
        let of_operands = node.operands().into_iter().map(|operand| self.trailing_zeros(operand));
        let zeros = match node {
            Node::Constant(int) => int.unsigned().trailing_zeros(),
            Node::Unknown(_) | Node::UDiv(_) => 0,
            Node::Mul(_) => of_operands.sum(),
            _ => of_operands.min().unwrap_or(0),
        };
        zeros.min(self.width(expr))
    }
}
