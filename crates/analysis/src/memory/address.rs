//! An address as a sum: a base pointer, a constant, and multiples of integer values.

use backedge_ir::{BinaryOp, CastOp, Constant, Flags, Function, GepOffset, Op, Value};
use smallvec::SmallVec;

use super::Extent;
use crate::numbers::gcd;

/// How many `getelementptr`s are looked through.
const POINTER_BUDGET: usize = 12;
/// How many operations deep an index is taken apart.
const INDEX_DEPTH: u32 = 4;
/// Past this many terms, the rest of the address is left in its base.
const TERM_BUDGET: usize = 8;

/// How a value is brought to the width of an index.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Extension {
    None,
    Signed,
    Unsigned,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Term {
    value: Value,
    extension: Extension,
    scale: i64,
}

/// The sum wraps at the width of an index. It rests on flags such as `nsw`, so it holds where the address is not poison.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Address {
    pub base: Value,
    pub offset: i64,
    terms: SmallVec<[Term; 2]>,
    width: u8,
    /// The sum is also true of unbounded integers.
    never_wraps: bool,
}

impl Address {
    pub fn of(func: &Function, pointer: Value) -> Self {
        let module = func.module;
        let width = module.address_space(func.ty(pointer)).map_or(64, |space| module.data_layout().index_bits(space));
        let mut address =
            Self { base: pointer, offset: 0, terms: SmallVec::new(), width: width.min(64) as u8, never_wraps: true };
        address.expand_base(func);
        address
    }

    /// Whether the address is its base plus a constant.
    pub fn has_constant_offset(&self) -> bool {
        self.terms.is_empty()
    }

    /// The values that the address is computed from.
    pub fn inputs(&self) -> impl Iterator<Item = Value> {
        std::iter::once(self.base).chain(self.terms.iter().map(|term| term.value))
    }

    /// The address with each input replaced, as when a phi gives way to one of its operands.
    pub fn substitute(&self, func: &Function, mut replace: impl FnMut(Value) -> Option<Value>) -> Option<Self> {
        let mut address = Self { base: replace(self.base)?, terms: SmallVec::new(), ..*self };
        for term in &self.terms {
            address.add_index(func, Term { value: replace(term.value)?, ..*term }, INDEX_DEPTH);
        }
        address.expand_base(func);
        (address.terms.len() <= 2 * TERM_BUDGET).then_some(address)
    }

    /// How many bytes this lies after `other`, if that is a constant while each input has one value.
    #[inline]
    pub fn distance_from(&self, other: &Self) -> Option<i64> {
        let same_terms =
            || self.terms.len() == other.terms.len() && self.terms.iter().all(|term| other.terms.contains(term));
        (self.base == other.base && same_terms()).then(|| self.wrap(self.offset.wrapping_sub(other.offset)))
    }

    /// Whether two accesses from the same base have no byte in common. An input that `varies` may have one value in
    /// this address and another in the other.
    pub(super) fn is_apart(
        &self,
        extent: Extent,
        other: &Self,
        other_extent: Extent,
        varies: impl Fn(Value) -> bool,
    ) -> bool {
        if let (true, true, Extent::Bytes(size), Extent::Bytes(other_size)) =
            (self.terms.is_empty(), other.terms.is_empty(), extent, other_extent)
        {
            let distance = i128::from(self.wrap(self.offset.wrapping_sub(other.offset)));
            return distance >= other_size.into() || -distance >= size.into();
        }
        let mut difference = self.clone();
        difference.never_wraps &= other.never_wraps;
        difference.add_constant(other.offset, -1);
        for term in &other.terms {
            let negated = Term { scale: difference.product(term.scale, -1), ..*term };
            if varies(term.value) { difference.terms.push(negated) } else { difference.add_term(negated) }
        }
        let Self { terms, never_wraps, .. } = &difference;
        let distance = i128::from(self.wrap(difference.offset));
        let never_wraps = *never_wraps && distance == difference.offset.into();
        let (size, other_size) = match (extent, other_extent) {
            (Extent::Anywhere, _) | (_, Extent::Anywhere) => return false,
            _ => (extent.bytes().map(i128::from), other_extent.bytes().map(i128::from)),
        };
        let only_moves = |sign: i64| {
            terms.iter().all(|term| never_wraps && term.extension == Extension::Unsigned && term.scale.signum() == sign)
        };
        if (other_size.is_some_and(|size| distance >= size) && only_moves(1))
            || (size.is_some_and(|size| -distance >= size) && only_moves(-1))
        {
            return true;
        }
        // The distance is known modulo what divides every scale. Wrapping keeps only the powers of two in that.
        let divisor = terms.iter().fold(0, |divisor, term| gcd(divisor, term.scale.into()));
        let period = if never_wraps { divisor } else { divisor & -divisor };
        let (Some(size), Some(other_size), 1..) = (size, other_size, period) else { return false };
        (other_size..=period - size).contains(&distance.rem_euclid(period))
    }

    fn expand_base(&mut self, func: &Function) {
        for _ in 0..POINTER_BUDGET {
            if func.definition(self.base).is_some_and(|(_, op)| !matches!(op, Op::Gep(_) | Op::Cast(_))) {
                break;
            }
            let Some((base, step, flags)) = step_of(func, self.base).filter(|_| self.terms.len() < TERM_BUDGET) else {
                break;
            };
            self.base = base;
            self.never_wraps &= flags.contains(Flags::INBOUNDS);
            self.add_constant(step.constant, 1);
            for (value, scale) in step.scaled {
                let is_narrow = func.module.int_width(func.ty(value)) < Some(self.width.into());
                let extension = if is_narrow { Extension::Signed } else { Extension::None };
                self.add_index(func, Term { value, extension, scale }, INDEX_DEPTH);
            }
        }
    }

    fn add_index(&mut self, func: &Function, term: Term, depth: u32) {
        let Term { value, extension, scale } = term;
        let constant = |value| {
            let int = func.module.int(value).filter(|int| int.width() <= 64)?;
            if extension == Extension::Unsigned { i64::try_from(int.unsigned()).ok() } else { int.to_i64() }
        };
        if let Some(constant) = constant(value) {
            return self.add_constant(constant, scale);
        }
        let Some((inst, op)) = func.definition(value).filter(|_| depth > 0) else { return self.add_term(term) };
        let flags = func.flags(inst);
        let part = |position, extension, scale| Term { value: func.operand(inst, position), extension, scale };
        let operation = match op {
            Op::Cast(CastOp::SExt) if extension != Extension::Unsigned => {
                return self.add_index(func, part(0, Extension::Signed, scale), depth - 1);
            }
            Op::Cast(CastOp::ZExt) => return self.add_index(func, part(0, Extension::Unsigned, scale), depth - 1),
            Op::Binary(operation) => operation,
            _ => return self.add_term(term),
        };
        let promise = if extension == Extension::Unsigned { Flags::NUW } else { Flags::NSW };
        let is_exact = flags.intersects(promise | Flags::DISJOINT);
        let factors = match (operation, constant(func.operand(inst, 1))) {
            _ if !is_exact && extension != Extension::None => return self.add_term(term),
            (BinaryOp::Add, _) => [1, 1],
            (BinaryOp::Or, _) if is_exact => [1, 1],
            (BinaryOp::Sub, _) => [1, -1],
            (BinaryOp::Mul, Some(factor)) => [factor, 0],
            (BinaryOp::Shl, Some(count @ 0..63)) => [1 << count, 0],
            _ => return self.add_term(term),
        };
        self.never_wraps &= is_exact;
        for (position, factor) in factors.into_iter().enumerate().filter(|&(_, factor)| factor != 0) {
            let scale = self.product(scale, factor);
            self.add_index(func, part(position, extension, scale), depth - 1);
        }
    }

    fn add_term(&mut self, term: Term) {
        let like = self.terms.iter().position(|it| (it.value, it.extension) == (term.value, term.extension));
        let earlier = like.map_or(0, |position| self.terms.remove(position).scale);
        let scale = self.narrow(i128::from(earlier) + i128::from(term.scale));
        if scale != 0 {
            self.terms.push(Term { scale, ..term });
        }
    }

    fn add_constant(&mut self, constant: i64, scale: i64) {
        self.offset = self.narrow(i128::from(self.offset) + i128::from(constant) * i128::from(scale));
    }

    fn product(&mut self, a: i64, b: i64) -> i64 {
        self.narrow(i128::from(a) * i128::from(b))
    }

    fn narrow(&mut self, exact: i128) -> i64 {
        let wrapped = self.wrap(exact as i64);
        self.never_wraps &= exact == wrapped.into();
        wrapped
    }

    #[inline]
    fn wrap(&self, number: i64) -> i64 {
        number << (64 - self.width) >> (64 - self.width)
    }
}

/// The pointer that this one is an offset from.
fn step_of(func: &Function, pointer: Value) -> Option<(Value, GepOffset, Flags)> {
    let module = func.module;
    let is_known = module.data_layout().is_known;
    match func.definition(pointer) {
        Some((inst, Op::Gep(_))) if is_known => Some((func.operand(inst, 0), func.gep_offset(inst)?, func.flags(inst))),
        Some((inst, Op::Cast(CastOp::BitCast))) if module.is_pointer(func.ty(func.operand(inst, 0))) => {
            Some((func.operand(inst, 0), GepOffset::default(), Flags::INBOUNDS))
        }
        Some(_) => None,
        None => {
            let Constant::Expression(expression) = module.constant(pointer)? else { return None };
            let (Op::Gep(source), true) = (expression.op, is_known) else { return None };
            let step = module.gep_offset(source, func.ty(pointer), expression.operands[1..].iter().copied())?;
            Some((expression.operands[0], step, expression.flags))
        }
    }
}
