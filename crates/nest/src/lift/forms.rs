//! Integers and pointers as polynomials.
//!
//! A value equals its polynomial modulo two to the power of its width, unless it is poison. Sums and products need nothing
//! more. An extension or a comparison needs the polynomial to lie in the type's range: no-wrap flags may show that, and
//! otherwise it becomes one of the form's needs.

use backedge_analysis::conditions::Comparison;
use backedge_ir::{BinaryOp, Block, CastOp, Edge, Flags, Inst, IntPredicate, Intrinsic, Loop, Op, Value};
use rustc_hash::FxHashMap;

use super::Lifter;
use super::counts::Counting;
use crate::model::{Scope, SymbolKind};
use crate::poly::{Poly, Symbol};

/// How many instructions deep a value is followed.
const DEPTH_BUDGET: u32 = 40;
const MAX_TERMS: usize = 40;
const MAX_DEGREE: usize = 6;
/// Each minimum or maximum doubles the cases of a constraint.
const MAX_EXTREMA: usize = 4;
/// An integer this narrow has so few values that all may be checked for.
const MAX_TABLE_BITS: u32 = 16;

#[derive(Clone, Debug)]
pub struct Form {
    pub poly: Poly,
    /// Whether the polynomial is the value itself, read as signed.
    pub is_signed: bool,
    /// The same for unsigned. For a pointer: whether it is in the bounds of its base's object.
    pub is_unsigned: bool,
    /// Constraints that must hold wherever the value is used.
    pub needs: Vec<Poly>,
}

#[derive(Clone, Default)]
pub struct Known {
    pub forms: FxHashMap<Value, Form>,
    pub loops: FxHashMap<Loop, Counting>,
    /// The phis of the loops around whose steps are being sought. They do not change in the loops inside.
    pub stand_ins: Vec<Symbol>,
    depth: u32,
}

/// What a comparison says: that a polynomial is at least zero, is zero, or is not.
pub struct Relation {
    pub poly: Poly,
    pub kind: RelationKind,
    pub needs: Vec<Poly>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum RelationKind {
    NonNegative,
    Zero,
    NonZero,
}

impl Form {
    pub fn exact(poly: impl Into<Poly>, is_signed: bool, is_unsigned: bool) -> Self {
        Self { poly: poly.into(), is_signed, is_unsigned, needs: Vec::new() }
    }

    /// The form as the value itself in one reading.
    fn read(mut self, as_signed: bool, width: u32) -> Self {
        let (least, end) = if as_signed { (-1 << (width - 1), 1 << (width - 1)) } else { (0, 1 << width) };
        match (as_signed, self.is_signed, self.is_unsigned) {
            (true, true, _) | (false, _, true) => return self,
            (true, _, true) => self.needs.push(-&self.poly + (end - 1)),
            (false, true, _) => self.needs.push(self.poly.clone()),
            _ => self.needs.extend([&self.poly - least, -&self.poly + (end - 1)]),
        }
        Self { is_signed: self.is_signed || as_signed, is_unsigned: self.is_unsigned || !as_signed, ..self }
    }

    fn combine(self, other: Self, flags: Flags, operation: impl Fn(Poly, Poly) -> Poly) -> Self {
        Self {
            is_signed: self.is_signed && other.is_signed && flags.contains(Flags::NSW),
            is_unsigned: self.is_unsigned && other.is_unsigned && flags.contains(Flags::NUW),
            needs: [self.needs, other.needs].concat(),
            poly: operation(self.poly, other.poly),
        }
    }
}

impl Lifter<'_, '_> {
    /// The width of an integer, or of a pointer's index, if forms cover it.
    pub(super) fn width_of(&self, value: Value) -> Option<u32> {
        let (module, ty) = (self.func.module, self.func.ty(value));
        let layout = module.data_layout();
        let is_plain = |&space: &u32| {
            layout.is_known && layout.is_integral(space) && layout.index_bits(space) == layout.pointer_bits(space)
        };
        let index_width = || module.address_space(ty).filter(is_plain).map(|space| layout.index_bits(space));
        module.int_width(ty).or_else(index_width).filter(|width| (2..=64).contains(width) && !module.is_vector(ty))
    }

    /// The form of a value as it is used in this block, which may be after the value's loop.
    pub(super) fn form_in(&mut self, value: Value, block: Block) -> Option<Form> {
        let mut form = self.form(value)?;
        let Some(home) = value.as_inst().map(|inst| self.func.block_of(inst)).filter(|&it| self.region.contains(it))
        else {
            return Some(form);
        };
        let loops = self.loops;
        for id in loops.enclosing(home).take_while(|&id| !loops.contains(id, block)) {
            let Counting { variable, last, .. } = self.counting(id);
            if self.is_in_terms_of(&form.poly, variable)
                || form.needs.iter().any(|it| self.is_in_terms_of(it, variable))
            {
                let (last, needs) = last.filter(|_| {
                    form.poly.symbols().all(|it| !self.is_derived(it) || self.known.stand_ins.contains(&it))
                })?;
                self.counts_in_use.push(id);
                form.poly = form.poly.substitute(variable, &last);
                form.needs = form.needs.iter().map(|it| it.substitute(variable, &last)).chain(needs).collect();
            }
        }
        Some(form)
    }

    /// Whether the symbol may hide a variable.
    pub(super) fn is_derived(&self, symbol: Symbol) -> bool {
        matches!(self.model.symbols[symbol], SymbolKind::Opaque(..) | SymbolKind::Extremum(..))
    }

    fn is_in_terms_of(&self, poly: &Poly, variable: Symbol) -> bool {
        poly.symbols().any(|symbol| match &self.model.symbols[symbol] {
            SymbolKind::Opaque(_, Some(parts)) | SymbolKind::Extremum(_, parts) => {
                parts.iter().any(|it| self.is_in_terms_of(it, variable))
            }
            _ => symbol == variable,
        })
    }

    fn form(&mut self, value: Value) -> Option<Form> {
        let (func, width) = (self.func, self.width_of(value)?);
        let value = self.region.invariant(func, value).unwrap_or(value);
        if let Some(int) = func.module.int(value) {
            return Some(Form::exact(int.signed(), true, !int.is_negative()));
        }
        if let Some(known) = self.known.forms.get(&value) {
            return Some(known.clone());
        }
        self.known.depth += 1;
        let inst = value.as_inst().filter(|_| self.known.depth < DEPTH_BUDGET);
        let form = inst.and_then(|inst| self.form_of_inst(inst, width)).filter(|form| self.is_manageable(form));
        self.known.depth -= 1;
        let form = form.unwrap_or_else(|| self.leaf(value, width));
        self.known.forms.insert(value, form.clone());
        Some(form)
    }

    /// Whether it is small, and no term has two symbols that vary.
    fn is_manageable(&self, Form { poly, needs, .. }: &Form) -> bool {
        let varying = |monomial: &[Symbol]| monomial.iter().filter(|&&it| !self.model.is_parameter(it)).count();
        poly.terms().len().max(needs.len()) <= MAX_TERMS
            && poly.degree() <= MAX_DEGREE
            && poly.terms().iter().all(|(monomial, number)| varying(monomial) <= 1 && number.unsigned_abs() <= 1 << 64)
    }

    fn leaf(&mut self, value: Value, width: u32) -> Form {
        let is_pointer = self.func.module.is_pointer(self.func.ty(value));
        match self.region.invariant(self.func, value) {
            Some(value) if is_pointer => Form::exact(self.model.symbol(SymbolKind::Pointer(value)), false, true),
            Some(value) => Form::exact(self.model.symbol(SymbolKind::Integer(value)), true, self.model.is_guarded),
            None if width <= MAX_TABLE_BITS && !is_pointer => {
                self.opaque(value, -1 << (width - 1), (1 << (width - 1)) - 1)
            }
            None => Form::exact(self.model.symbol(SymbolKind::Opaque(value, None)), true, false),
        }
    }

    fn opaque(&mut self, value: Value, least: i128, most: impl Into<Poly>) -> Form {
        Form::exact(self.model.symbol(SymbolKind::Opaque(value, Some([least.into(), most.into()]))), true, least >= 0)
    }

    fn form_of_inst(&mut self, inst: Inst, width: u32) -> Option<Form> {
        let (func, block) = (self.func, self.func.block_of(inst));
        let is_invariant = self.region.invariant(func, inst.into()).is_some();
        match func.op(inst) {
            Op::Phi if is_invariant => None,
            Op::Phi => self.form_of_phi(inst),
            Op::Gep(_) => self.form_of_gep(inst, width),
            Op::Binary(op) => {
                self.form_of_binary(inst, op, width).or_else(|| self.bounded(inst, op, width).filter(|_| !is_invariant))
            }
            Op::Cast(op) => self.form_of_cast(inst, op, width),
            Op::Call(_) => {
                let predicate = func.intrinsic(inst)?.preference()?;
                let is_greatest = matches!(func.intrinsic(inst)?, Intrinsic::SMax | Intrinsic::UMax);
                let [a, b] = func
                    .operand_array(inst)
                    .map(|it| Some(self.form_in(it, block)?.read(predicate.is_signed(), width)));
                let (a, b) = (a?, b?);
                let poly = match b.poly.as_constant() {
                    // LLVM writes the count of a loop that runs at least once in this way.
                    Some(least) if is_invariant && is_greatest && self.model.is_guarded => {
                        return Some(Form { needs: [a.needs, b.needs, vec![&a.poly - least]].concat(), ..a });
                    }
                    _ if is_invariant || self.extremum_count(&a.poly) + self.extremum_count(&b.poly) >= MAX_EXTREMA => {
                        return None;
                    }
                    _ => self.model.symbol(SymbolKind::Extremum(is_greatest, [a.poly.clone(), b.poly.clone()])).into(),
                };
                Some(Form { poly, ..a.combine(b, Flags::NSW | Flags::NUW, |a, _| a) })
            }
            _ => None,
        }
    }

    fn extremum_count(&self, poly: &Poly) -> usize {
        let count = |symbol| match &self.model.symbols[symbol] {
            SymbolKind::Extremum(_, [a, b]) => 1 + self.extremum_count(a) + self.extremum_count(b),
            _ => 0,
        };
        poly.symbols().map(count).sum()
    }

    fn form_of_phi(&mut self, phi: Inst) -> Option<Form> {
        let (func, block) = (self.func, self.func.block_of(phi));
        if let Some(id) = self.loops.headed_by(block) {
            self.counting(id);
            return self.known.forms.get(&phi.into()).cloned();
        }
        let (edges, values): (Vec<Edge>, Vec<Value>) =
            func.incoming(phi).filter(|it| self.region.is_live(it.0)).unzip();
        let forms: Vec<Form> = values.into_iter().map(|it| self.form_in(it, block)).collect::<Option<_>>()?;
        let varying = |poly: &Poly| poly.symbols().filter(|&it| !self.model.is_parameter(it)).count();
        let poly = forms.iter().map(|form| &form.poly).max_by_key(|poly| (varying(poly), poly.terms().len()))?.clone();
        let mut joined = Form::exact(poly, true, true);
        for (edge, form) in edges.into_iter().zip(forms) {
            let needs = self.is_zero_on(edge, &(&form.poly - &joined.poly))?;
            joined = joined.combine(form, Flags::NSW | Flags::NUW, |joined, _| joined);
            joined.needs.extend(needs);
        }
        Some(joined)
    }

    /// Whether the branch that leads to an edge shows a polynomial to be zero there, with what that rests on. LLVM puts
    /// zero for `j` on the way around a loop that runs `j` times.
    fn is_zero_on(&mut self, mut edge: Edge, poly: &Poly) -> Option<Vec<Poly>> {
        let func = self.func;
        if poly.is_zero() {
            return Some(Vec::new());
        }
        while func.successor_count(edge.from) == 1 {
            edge = func.single_in_edge(edge.from).filter(|it| self.region.contains(it.from))?;
        }
        let end = Some(func.terminator(edge.from)).filter(|&it| func.op(it) == Op::Branch)?;
        let relation = self.relation(Comparison::of(func, func.operand(end, 0), edge.index() == 0)?, edge.from)?;
        let around = self.loops.enclosing(edge.from).filter_map(|id| self.known.loops.get(&id));
        let constraints =
            around.map(|it| Poly::from(it.variable) - &it.start).filter(|it| self.model.is_affine(it)).collect();
        let mut known = Scope { constraints, ..Scope::default() };
        known.constraints.extend(self.constraints_of(&relation.poly, relation.kind, &known)?);
        let is_multiple = |factor: &Poly| {
            poly.div_exact(factor).is_some()
                && [factor.clone(), -factor].iter().all(|it| self.model.implies(&known.constraints, it))
        };
        is_multiple(&relation.poly).then_some(relation.needs)
    }

    fn form_of_gep(&mut self, gep: Inst, width: u32) -> Option<Form> {
        let (func, block) = (self.func, self.func.block_of(gep));
        let (offset, mut form) = (func.gep_offset(gep)?, self.form_in(func.operand(gep, 0), block)?);
        form.poly = form.poly + i128::from(offset.constant);
        form.is_unsigned &= func.flags(gep).contains(Flags::INBOUNDS);
        for (index, stride) in offset.scaled {
            let (own_width, mut index) = (self.width_of(index)?, self.form_in(index, block)?);
            if own_width < width || (own_width == width && form.is_unsigned && self.model.is_guarded) {
                index = index.read(true, own_width);
            }
            form.is_unsigned &= index.is_signed && own_width <= width;
            form.poly = form.poly + index.poly * i128::from(stride);
            form.needs.extend(index.needs);
        }
        Some(form)
    }

    fn form_of_binary(&mut self, inst: Inst, op: BinaryOp, width: u32) -> Option<Form> {
        let (func, block, flags) = (self.func, self.func.block_of(inst), self.func.flags(inst));
        let [left, right] = func.operand_array(inst);
        let constant = func.module.int(right);
        let mut both = || Some((self.form_in(left, block)?, self.form_in(right, block)?));
        match op {
            BinaryOp::Add => both().map(|(a, b)| a.combine(b, flags, |a, b| a + b)),
            BinaryOp::Sub => both().map(|(a, b)| a.combine(b, flags, |a, b| a - b)),
            BinaryOp::Mul => {
                let (a, b) = both()?;
                let is_scaling = a.poly.degree() == 0 || b.poly.degree() == 0;
                let [a, b] =
                    [a, b].map(|it| if is_scaling { it } else { Form { poly: self.as_one_factor(it.poly), ..it } });
                Some(a.combine(b, flags, |a, b| a * b))
            }
            BinaryOp::Or if flags.contains(Flags::DISJOINT) => {
                both().map(|(a, b)| a.combine(b, Flags::NSW | Flags::NUW, |a, b| a + b))
            }
            BinaryOp::Xor if constant?.is_all_ones() => both().map(|(a, b)| a.combine(b, Flags::NSW, |a, b| b - a)),
            BinaryOp::Shl => {
                let count = constant?.unsigned();
                (count < u128::from(width) - 1).then(both)?.map(|(a, b)| a.combine(b, flags, |a, _| a * (1 << count)))
            }
            // LLVM writes the extension of a truncated value as a mask, or as two shifts.
            BinaryOp::And if width > 32 => {
                let mask = u32::try_from(constant?.unsigned())
                    .ok()
                    .filter(|it| it.leading_ones() + it.trailing_zeros() == 32 && *it != 0)?;
                let low_bits = Form { is_signed: false, is_unsigned: false, ..self.form_in(left, block)? };
                // It leaves out of the mask the bits that it knows to be zero.
                (low_bits.poly.content() % (1 << mask.trailing_zeros()) == 0).then_some(())?;
                Some(Form { is_signed: true, ..low_bits.read(false, 32) })
            }
            BinaryOp::AShr => {
                let (shift, Op::Binary(BinaryOp::Shl)) = func.definition(left)? else { return None };
                let up = func.module.int(func.operand(shift, 1))?.unsigned();
                let factor = 1 << up.checked_sub(constant?.unsigned()).filter(|_| up + 32 <= width.into())?;
                let low_bits =
                    Form { is_signed: false, is_unsigned: false, ..self.form_in(func.operand(shift, 0), block)? };
                let extended = low_bits.read(true, width - up as u32);
                Some(Form { poly: extended.poly * factor, ..extended })
            }
            _ => None,
        }
    }

    /// A difference of parameters, such as the width of an image less that of a filter, gets a name of its own. The
    /// products that it is part of then show their signs.
    fn as_one_factor(&mut self, poly: Poly) -> Poly {
        let has_sign = |sign: i128| poly.terms().iter().any(|term| !term.0.is_empty() && term.1.signum() == sign);
        if !(self.model.is_guarded && self.model.is_invariant(&poly) && has_sign(1) && has_sign(-1)) {
            return poly;
        }
        let name = Poly::from(self.model.symbol(SymbolKind::Quotient(poly.clone(), 1.into())));
        self.model.facts.extend([&name - &poly, poly - &name]);
        name
    }

    /// A value that is not affine, but whose range is known.
    fn bounded(&mut self, inst: Inst, op: BinaryOp, width: u32) -> Option<Form> {
        let (func, block) = (self.func, self.func.block_of(inst));
        let [left, right] = func.operand_array(inst);
        let constant = func.module.int(right).map(|it| it.signed()).filter(|&it| it > 0);
        match op {
            BinaryOp::And => Some(self.opaque(inst.into(), 0, constant?)),
            BinaryOp::URem => Some(self.opaque(inst.into(), 0, constant? - 1)),
            BinaryOp::SRem => Some(self.opaque(inst.into(), 1 - constant?, constant? - 1)),
            BinaryOp::UDiv | BinaryOp::SDiv | BinaryOp::LShr | BinaryOp::AShr => {
                let [dividend, divisor] = [left, right].map(|it| Some(self.form_in(it, block)?.read(true, width)));
                let (dividend, divisor) = (dividend?, divisor?);
                let needs = [dividend.needs, divisor.needs, vec![dividend.poly.clone(), divisor.poly]].concat();
                Some(Form { needs, ..self.opaque(inst.into(), 0, dividend.poly) })
            }
            _ => None,
        }
    }

    fn form_of_cast(&mut self, inst: Inst, op: CastOp, width: u32) -> Option<Form> {
        let (operand, flags) = (self.func.operand(inst, 0), self.func.flags(inst));
        let (own_width, form) = (self.width_of(operand)?, self.form_in(operand, self.func.block_of(inst))?);
        let is_opaque = form.poly.symbols().any(|it| matches!(self.model.symbols[it], SymbolKind::Opaque(..)));
        Some(match op {
            CastOp::Trunc => Form {
                is_signed: form.is_signed && flags.contains(Flags::NSW),
                is_unsigned: form.is_unsigned && flags.contains(Flags::NUW),
                ..form
            },
            CastOp::SExt => Form { is_unsigned: form.is_signed && form.is_unsigned, ..form.read(true, own_width) },
            CastOp::ZExt if flags.contains(Flags::NNEG) && form.is_signed => Form { is_unsigned: true, ..form },
            CastOp::ZExt if is_opaque && !form.is_unsigned && own_width <= MAX_TABLE_BITS => {
                self.opaque(inst.into(), 0, (1 << own_width) - 1)
            }
            // The sign of a parameter must be tested even if it cancels out later.
            CastOp::ZExt if self.model.is_guarded && form.poly.degree() > 0 && self.model.is_invariant(&form.poly) => {
                let Form { poly, needs, .. } = form.read(false, own_width);
                Form { needs: [needs, vec![poly.clone()]].concat(), ..Form::exact(poly, true, true) }
            }
            CastOp::ZExt => Form { is_signed: true, ..form.read(false, own_width) },
            CastOp::PtrToInt if own_width == width => Form { is_unsigned: false, ..form },
            _ => return None,
        })
    }

    /// What a comparison says in this block. Two different pointers stay in the polynomial.
    pub(super) fn relation(&mut self, comparison: Comparison, block: Block) -> Option<Relation> {
        let Comparison { predicate, left, right } = comparison;
        let (width, mut sides) = (self.width_of(left)?, [self.form_in(left, block)?, self.form_in(right, block)?]);
        let is_pointer = self.func.module.is_pointer(self.func.ty(left));
        let are_alike = sides.iter().all(|it| it.is_signed) || sides.iter().all(|it| it.is_unsigned);
        if !predicate.is_equality() {
            (!is_pointer || (are_alike && !predicate.is_signed())).then_some(())?;
            sides = sides.map(|side| side.read(predicate.is_signed(), width));
        }
        let [left, right] = sides;
        let Form { poly: difference, mut needs, .. } = left.combine(right, Flags::empty(), |a, b| a - b);
        if predicate.is_equality() && !are_alike {
            needs.extend([&difference, &-&difference].map(|it| it + ((1 << width) - 1)));
        }
        let (poly, kind) = match predicate {
            IntPredicate::Eq => (difference, RelationKind::Zero),
            IntPredicate::Ne => (difference, RelationKind::NonZero),
            IntPredicate::Sge | IntPredicate::Uge => (difference, RelationKind::NonNegative),
            IntPredicate::Sgt | IntPredicate::Ugt => (difference - 1, RelationKind::NonNegative),
            IntPredicate::Sle | IntPredicate::Ule => (-difference, RelationKind::NonNegative),
            IntPredicate::Slt | IntPredicate::Ult => (-difference - 1, RelationKind::NonNegative),
        };
        Some(Relation { poly, kind, needs })
    }

    /// The polynomial with the difference of two pointers as a parameter. `None` if some other pointer is left in it.
    pub(super) fn without_pointers(&mut self, poly: &Poly) -> Option<Poly> {
        let pointer = |symbol| {
            if let SymbolKind::Pointer(value) = self.model.symbols[symbol] { Some((symbol, value)) } else { None }
        };
        let mut pointers: Vec<(Symbol, Value)> = poly.symbols().filter_map(pointer).collect();
        pointers.sort_by_key(|it| poly.slope(it.0));
        match pointers[..] {
            [] => Some(poly.clone()),
            [from, to] if (poly.slope(from.0), poly.slope(to.0)) == (-1, 1) => {
                Some(poly + from.0 - to.0 + self.model.symbol(SymbolKind::Distance(to.1, from.1)))
            }
            _ => None,
        }
    }
}
