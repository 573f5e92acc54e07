//! Polynomials as instructions.

use backedge_ir::{BinaryOp, CastOp, IntPredicate, Op, Type, Value};
use backedge_nest::model::SymbolKind;
use backedge_nest::poly::{Poly, Symbol};

use super::Emitter;

impl Emitter<'_, '_, '_> {
    pub(super) fn index_type(&self) -> Type {
        self.code.func.module.index_type(self.code.func.module.pointer_type(0))
    }

    /// The polynomial in the lanes at hand.
    pub(super) fn in_lane(&self, poly: &Poly) -> Poly {
        self.lanes.iter().rev().fold(poly.clone(), |poly, (variable, value)| poly.substitute(*variable, value))
    }

    /// Wrapped to an integer type.
    pub(super) fn integer(&mut self, poly: &Poly, ty: Type) -> Value {
        let terms = self.terms(poly, ty).into_iter();
        terms.reduce(|sum, term| self.code.binary(BinaryOp::Add, sum, term)).unwrap_or(self.code.number(ty, 0))
    }

    pub(super) fn index(&mut self, poly: &Poly) -> Value {
        self.integer(poly, self.index_type())
    }

    /// The address that lies this many bytes after `base`.
    pub(super) fn address(&mut self, base: Value, offset: &Poly) -> Value {
        let ty = self.code.func.ty(base);
        let terms = self.terms(offset, self.code.func.module.index_type(ty));
        terms.into_iter().fold(base, |address, term| self.code.pure(Op::Gep(Type::I8), ty, &[address, term]))
    }

    /// An integer or a pointer.
    pub(super) fn integer_or_pointer(&mut self, poly: &Poly, ty: Type) -> Value {
        let symbols = &self.tree.nest.model.symbols;
        let base = poly
            .symbols()
            .find_map(|it| if let SymbolKind::Pointer(base) = symbols[it] { Some((it, base)) } else { None });
        match base.filter(|_| self.code.func.module.is_pointer(ty)) {
            Some((symbol, base)) => self.address(self.invariants.get(base), &(poly - symbol)),
            None => self.integer(poly, ty),
        }
    }

    /// What changes least often comes first, so that it is summed outside the inner loops. The number comes last, where
    /// an addressing mode can take it.
    fn terms(&mut self, poly: &Poly, ty: Type) -> Vec<Value> {
        let poly = self.in_lane(poly);
        assert!(!poly.has_overflowed(), "nothing rests on a polynomial that has overflowed");
        let mut terms = Vec::new();
        for (monomial, number) in poly.terms().iter().filter(|term| !term.0.is_empty()) {
            let mut factors: Vec<Value> = (*number != 1).then(|| self.code.number(ty, *number)).into_iter().collect();
            factors.extend(monomial.iter().map(|&symbol| self.symbol(symbol, ty)));
            factors.sort_by_key(|&factor| self.code.depth(factor));
            terms
                .extend(factors.into_iter().reduce(|product, factor| self.code.binary(BinaryOp::Mul, factor, product)));
        }
        terms.sort_by_key(|&term| self.code.depth(term));
        terms.extend(Some(poly.constant_term()).filter(|&it| it != 0).map(|it| self.code.number(ty, it)));
        terms
    }

    fn symbol(&mut self, symbol: Symbol, ty: Type) -> Value {
        let value = match self.tree.nest.model.symbols[symbol] {
            SymbolKind::Pointer(pointer) => self.pointer_bits(pointer),
            _ => self.symbols[&symbol],
        };
        self.code.resize(value, ty)
    }

    pub(super) fn pointer_bits(&mut self, pointer: Value) -> Value {
        let ty = self.code.func.module.index_type(self.code.func.ty(pointer));
        let bits = self.code.pure(Op::Cast(CastOp::PtrToInt), ty, &[self.invariants.get(pointer)]);
        self.code.freeze(bits)
    }

    /// Whether a constraint holds, computed in a type that fits each part of it.
    pub(super) fn holds_in(&mut self, constraint: &Poly, ty: Type) -> Value {
        let constraint = self.in_lane(constraint);
        if let Some(number) = constraint.as_constant() {
            return (number >= 0).into();
        }
        let falling = constraint.terms().iter().filter(|term| term.1 < 0);
        let right = falling.fold(Poly::default(), |sum, term| sum + Poly::term(term.0.clone(), -term.1));
        let [left, right] = [&constraint + &right, right].map(|side| self.integer(&side, ty));
        self.code.compare(IntPredicate::Sge, left, right)
    }

    /// Whether all the constraints hold. Those that are sure to take no code.
    pub(super) fn all_hold<'p>(&mut self, constraints: impl IntoIterator<Item = &'p Poly>) -> Value {
        constraints.into_iter().fold(Value::TRUE, |all, constraint| {
            if self.is_known(constraint) {
                return all;
            }
            let holds = self.holds_in(constraint, self.index_type());
            self.code.and(all, holds)
        })
    }

    pub(super) fn is_known(&self, constraint: &Poly) -> bool {
        self.tree.nest.model.implies(&self.known, &self.in_lane(constraint))
    }

    /// Rounded down.
    pub(super) fn quotient(&mut self, dividend: &Poly, divisor: i128) -> Value {
        let (value, ty) = (self.index(dividend), self.index_type());
        if divisor == 1 {
            return value;
        } else if divisor.count_ones() == 1 {
            return self.code.binary(BinaryOp::AShr, value, self.code.number(ty, divisor.ilog2().into()));
        } else if self.is_known(dividend) {
            return self.code.binary(BinaryOp::UDiv, value, self.code.number(ty, divisor));
        }
        // Below zero, the quotient is the complement of that of the complement.
        let width = self.code.func.module.int_width(ty).expect("an index is an integer");
        let sign = self.code.binary(BinaryOp::AShr, value, self.code.number(ty, (width - 1).into()));
        let magnitude = self.code.binary(BinaryOp::Xor, value, sign);
        let quotient = self.code.binary(BinaryOp::UDiv, magnitude, self.code.number(ty, divisor));
        self.code.binary(BinaryOp::Xor, quotient, sign)
    }
}
