//! One lane of floating-point arithmetic. Licences such as `reassoc` are not used: the result is the exact one, of which
//! a run that tracks nondeterminism knows that another may differ.

use backedge_ir::eval::Fault;
use backedge_ir::eval::float::{self, Float};
use backedge_ir::{BinaryOp, CastOp, Flags, FloatKind, FloatPredicate, Int, Intrinsic};
use smallvec::SmallVec;

use crate::machine::Machine;
use crate::shape::{Kind, Leaf};
use crate::stop::{Births, Run, unsupported};
use crate::value::{Scalar, State, mask};

const INEXACT: Flags = Flags::REASSOC.union(Flags::ARCP).union(Flags::CONTRACT).union(Flags::AFN);
const FINITE: Flags = Flags::NNAN.union(Flags::NINF);

/// A function of the C library or an intrinsic whose result is only near the true one. The host computes it.
#[derive(Clone, Copy)]
pub struct Maths {
    pub operands: usize,
    double: fn(f64, f64) -> f64,
    single: fn(f32, f32) -> f32,
}

impl Maths {
    pub fn named(name: &str) -> Option<Self> {
        macro_rules! functions {
            ($($unary:literal $one:ident,)* ; $($binary:literal $two:ident,)*) => {
                match name {
                    $($unary => Some(Self { operands: 1, double: |x, _| x.$one(), single: |x, _| x.$one() }),)*
                    $($binary => Some(Self { operands: 2, double: f64::$two, single: f32::$two }),)*
                    "exp10" => Some(Self { operands: 1, double: |x, _| 10f64.powf(x), single: |x, _| 10f32.powf(x) }),
                    _ => None,
                }
            };
        }
        functions! {
            "sin" sin, "cos" cos, "tan" tan, "asin" asin, "acos" acos, "atan" atan, "sinh" sinh, "cosh" cosh, "tanh" tanh,
            "exp" exp, "exp2" exp2, "expm1" exp_m1, "log" ln, "log2" log2, "log10" log10, "log1p" ln_1p, "cbrt" cbrt, ;
            "pow" powf, "atan2" atan2, "hypot" hypot,
        }
    }
}

fn as_float(leaf: Leaf, bits: u128) -> Option<Float> {
    if let Kind::Float(kind) = leaf.kind { Float::new(kind, bits) } else { None }
}

/// The sign and the payload of a NaN.
fn free_bits_of_nan(kind: FloatKind) -> u128 {
    let quiet = Float::nan(kind).map_or(0, Float::bits);
    1 << (kind.bits() - 1) | mask(quiet.trailing_zeros() + 1)
}

/// Whether this is a small multiple of 1/16. Sums of such numbers are exact in any order, and so are their products.
fn is_round(leaf: Leaf, bits: u128) -> bool {
    let number = match leaf.kind {
        Kind::Float(FloatKind::Float) => f64::from(f32::from_bits(bits as u32)),
        Kind::Float(FloatKind::Double) => f64::from_bits(bits as u64),
        _ => return false,
    };
    number.abs() <= 2048.0 && (number * 16.0).fract() == 0.0
}

/// Whether the value is a NaN whatever the choices, which only picked its sign and payload.
fn is_some_nan(leaf: Leaf, value: &Scalar) -> bool {
    let Kind::Float(kind) = leaf.kind else { return false };
    value.state == State::CHOSEN
        && value.nondeterministic & !free_bits_of_nan(kind) == 0
        && as_float(leaf, value.bits).is_some_and(Float::is_nan)
}

impl Machine<'_, '_> {
    /// Applies `work` to the operands, of which those that are floats are of the type `from`.
    fn float_lane(
        &mut self,
        flags: Flags,
        (from, to): (Leaf, Leaf),
        operands: &[Scalar],
        work: impl Fn(&[Float]) -> Result<u128, Fault>,
    ) -> Run<Scalar> {
        if as_float(from, 0).is_none() || (to.kind != Kind::Int && as_float(to, 0).is_none()) {
            return unsupported("arithmetic on ppc_fp128");
        }
        let settle = |value: &Scalar| if is_some_nan(from, value) { Scalar::new(value.bits) } else { *value };
        let operands: SmallVec<[Scalar; 3]> = operands.iter().map(settle).collect();
        let is_all_undef = operands.iter().any(|it| it.is_undef() && it.nondeterministic == mask(from.width));
        let can_poison = flags.intersects(FINITE) || is_all_undef || (to.kind == Kind::Int && to.width > 1);
        let mut result = self.lane(to.width, can_poison, &operands, is_all_undef.then_some(u128::MAX), |inputs| {
            let floats = inputs.iter().filter_map(|&bits| as_float(from, bits)).map(|it| it.checked(flags));
            let bits = work(&floats.collect::<Result<SmallVec<[_; 3]>, _>>()?)?;
            as_float(to, bits).map_or(Ok(bits), |it| it.checked(flags).map(Float::bits))
        })?;
        // With `fast`, the programmer has said that the order does not matter, not even to overflow.
        let is_born_here = result.is_poison() && !operands.iter().any(Scalar::is_poison);
        if is_born_here && flags.contains(Flags::REASSOC) && !flags.contains(Flags::FAST) {
            result = self.poison(Births::REORDERED);
        }
        if !self.tracks_nondeterminism || !result.is_plain() {
            return Ok(result);
        }
        let any = |test: fn(Float) -> bool| operands.iter().filter_map(|it| as_float(from, it.bits)).any(test);
        Ok(match (as_float(to, result.bits), to.kind) {
            (Some(_), _) if flags.intersects(INEXACT) => self.inexact(flags, to, result),
            (Some(value), Kind::Float(kind)) if value.is_nan() => self.chosen(result.bits, free_bits_of_nan(kind)),
            (Some(value), _) if flags.contains(Flags::NSZ) && value.is_zero() => {
                self.chosen(result.bits, 1 << (to.width - 1))
            }
            (Some(_), _) if flags.contains(Flags::NSZ) && any(Float::is_zero) => self.inexact(flags, to, result),
            (None, _)
                if flags.contains(Flags::AFN) && any(|it| it.is_subnormal() || it.is_nan() || it.is_infinite()) =>
            {
                self.inexact(flags, to, result)
            }
            _ => result,
        })
    }

    fn inexact(&self, flags: Flags, leaf: Leaf, result: Scalar) -> Scalar {
        let result =
            if (result.state - State::CHOSEN).is_empty() { self.chosen(result.bits, mask(leaf.width)) } else { result };
        if flags.intersects(FINITE) { self.maybe_poison(result) } else { result }
    }

    /// The result of an operation that only moves bits, once its flags have had their say.
    pub(super) fn pass_float(&mut self, flags: Flags, leaf: Leaf, value: Scalar) -> Run<Scalar> {
        let Some(float) = as_float(leaf, value.bits).filter(|_| !flags.is_empty() && !value.is_poison()) else {
            return Ok(value);
        };
        if float.checked(flags).is_err() {
            return Ok(self.poison("a flag was broken or an operand was out of range"));
        }
        let is_unusual = float.is_subnormal() || float.is_nan() || float.is_infinite();
        let is_free = (flags.intersects(Flags::NSZ | Flags::AFN) && float.is_zero())
            || (flags.contains(Flags::AFN) && is_unusual);
        Ok(if is_free || !value.is_plain() { self.inexact(flags, leaf, value) } else { value })
    }

    pub fn float_binary(&mut self, op: BinaryOp, flags: Flags, leaf: Leaf, a: Scalar, b: Scalar) -> Run<Scalar> {
        if let Some(result) = self.round_arithmetic(op, flags, leaf, a, b) {
            return Ok(result);
        }
        self.float_lane(flags, (leaf, leaf), &[a, b], |it| Ok(float::binary(op, it[0], it[1]).bits()))
    }

    /// A sum or product of round numbers, which no licence can change but for the sign of a zero.
    fn round_arithmetic(&self, op: BinaryOp, flags: Flags, leaf: Leaf, a: Scalar, b: Scalar) -> Option<Scalar> {
        let sign = 1 << (leaf.width - 1);
        let is_some_zero =
            |it: &Scalar| it.state == State::CHOSEN && it.nondeterministic == sign && it.bits & !sign == 0;
        let is_known = |it: &Scalar| (it.is_plain() || is_some_zero(it)) && is_round(leaf, it.bits);
        if !matches!(op, BinaryOp::FAdd | BinaryOp::FSub | BinaryOp::FMul) || !is_known(&a) || !is_known(&b) {
            return None;
        }
        let result = float::binary(op, as_float(leaf, a.bits)?, as_float(leaf, b.bits)?);
        // A zero hides the other factors of a product, which may overflow among themselves.
        let hides_factors = op == BinaryOp::FMul && result.is_zero() && flags.contains(Flags::REASSOC);
        let is_sign_free = flags.intersects(INEXACT | Flags::NSZ) || !a.is_plain() || !b.is_plain();
        let free = if result.is_zero() && is_sign_free { sign } else { 0 };
        (is_round(leaf, result.bits()) && !hides_factors).then(|| self.chosen(result.bits(), free))
    }

    pub(super) fn compare_floats(
        &mut self,
        predicate: FloatPredicate,
        flags: Flags,
        leaf: Leaf,
        a: Scalar,
        b: Scalar,
    ) -> Run<Scalar> {
        let is_constant = matches!(predicate, FloatPredicate::False | FloatPredicate::True);
        let [a, b] = [a, b].map(|it| if is_constant && it.is_undef() { Scalar::new(it.bits) } else { it });
        self.float_lane(flags, (leaf, Leaf::int(1)), &[a, b], |it| Ok(predicate.accepts(it[0].compare(it[1])).into()))
    }

    pub(super) fn cast_float(&mut self, op: CastOp, flags: Flags, from: Leaf, to: Leaf, value: Scalar) -> Run<Scalar> {
        match (op, to.kind) {
            (CastOp::UiToFp | CastOp::SiToFp, Kind::Float(kind)) if kind != FloatKind::PpcFp128 => {
                self.lane(to.width, !flags.is_empty(), &[value], None, |it| {
                    let int = Int::new(from.width, it[0]);
                    let float = Float::from_int(kind, int, op == CastOp::SiToFp).map(Float::bits);
                    float.filter(|_| !(flags.contains(Flags::NNEG) && int.is_negative())).ok_or(Fault::Poison)
                })
            }
            (_, Kind::Float(kind)) => self.float_lane(flags, (from, to), &[value], |it| {
                it[0].convert(kind).map(Float::bits).ok_or(Fault::Poison)
            }),
            _ => {
                let result = self.float_lane(flags, (from, to), &[value], |it| {
                    it[0].to_int(to.width, op == CastOp::FpToSi).map(Int::unsigned)
                })?;
                Ok(if value.is_plain() { result } else { self.maybe_poison(result) })
            }
        }
    }

    /// An intrinsic whose first operand is a float.
    pub(super) fn float_intrinsic(
        &mut self,
        intrinsic: Intrinsic,
        flags: Flags,
        from: Leaf,
        operands: &[Scalar],
        to: Leaf,
    ) -> Run<Scalar> {
        use Intrinsic::*;
        let (sign, types) = (1 << (from.width - 1), (from, to));
        match (intrinsic, operands) {
            (FAbs | CopySign, [magnitude, donor @ ..]) if from.kind != Kind::Float(FloatKind::PpcFp128) => {
                let donor = self.pass_float(flags, from, donor.first().copied().unwrap_or_default())?;
                let nondeterministic = magnitude.nondeterministic & !sign | donor.nondeterministic & sign;
                let joined = self.lane(to.width, false, &[*magnitude, donor], Some(nondeterministic), |it| {
                    Ok(it[0] & !sign | it[1] & sign)
                })?;
                self.pass_float(flags, to, joined)
            }
            (IsFpClass, [value, classes]) => {
                let result = self.float_lane(flags, types, &[*value], |it| {
                    Ok((u128::from(it[0].class()) & classes.bits != 0).into())
                })?;
                let tells_nans_apart = matches!(classes.bits & 3, 1 | 2);
                Ok(if tells_nans_apart && !value.is_plain() { self.inexact(flags, to, result) } else { result })
            }
            (FpToSiSat | FpToUiSat, _) => self.float_lane(flags, types, operands, |it| {
                Ok(it[0].to_int_saturating(to.width, intrinsic == FpToSiSat).unsigned())
            }),
            (Canonicalize, _) => self.float_lane(flags, types, operands, |it| Ok(it[0].scaled(0).bits())),
            _ => match Maths::named(intrinsic.name()) {
                Some(maths) => self.maths(maths, flags, from, operands),
                None => self.exact_intrinsic(intrinsic, flags, from, operands),
            },
        }
    }

    /// Where the shared arithmetic has no one answer, this picks one that is allowed.
    fn exact_intrinsic(&mut self, intrinsic: Intrinsic, flags: Flags, leaf: Leaf, operands: &[Scalar]) -> Run<Scalar> {
        if intrinsic == Intrinsic::Sqrt && !matches!(leaf.kind, Kind::Float(FloatKind::Float | FloatKind::Double)) {
            return unsupported("llvm.sqrt of this type");
        }
        if let (Intrinsic::FMulAdd, &[a, b, c], false) = (intrinsic, operands, self.tracks_nondeterminism) {
            let product = self.float_binary(BinaryOp::FMul, flags, leaf, a, b)?;
            return self.float_binary(BinaryOp::FAdd, flags, leaf, product, c);
        }
        if let (Intrinsic::FMulAdd, &[a, b, c]) = (intrinsic, operands)
            && let Some(product) = self.round_arithmetic(BinaryOp::FMul, flags, leaf, a, b)
            && let Some(sum) = self.round_arithmetic(BinaryOp::FAdd, flags, leaf, product, c)
        {
            return Ok(sum);
        }
        let is_open = std::cell::Cell::new(false);
        let result = self.float_lane(flags, (leaf, leaf), operands, |it| {
            let pick = || match (intrinsic, it) {
                (Intrinsic::FMulAdd, &[a, b, c]) => {
                    float::binary(BinaryOp::FAdd, float::binary(BinaryOp::FMul, a, b), c)
                }
                (Intrinsic::MinNum | Intrinsic::MaxNum, &[a, b]) if !a.is_nan() && !b.is_nan() => {
                    if a.is_negative() == (intrinsic == Intrinsic::MinNum) { a } else { b }
                }
                _ => Float::nan(it[0].kind()).unwrap_or(it[0]),
            };
            let exact = float::intrinsic(intrinsic, it);
            is_open.set(is_open.get() || (exact.is_none() && intrinsic != Intrinsic::Sqrt));
            Ok(exact.unwrap_or_else(pick).bits())
        })?;
        // A NaN that was computed may be a signalling one, which these two treat in a way of their own.
        let is_unsure =
            matches!(intrinsic, Intrinsic::MinNum | Intrinsic::MaxNum) && operands.iter().any(|it| !it.is_plain());
        Ok(if is_open.get() || is_unsure { self.inexact(flags, leaf, result) } else { result })
    }

    pub fn maths(&mut self, maths: Maths, flags: Flags, leaf: Leaf, operands: &[Scalar]) -> Run<Scalar> {
        if operands.len() != maths.operands || !matches!(leaf.kind, Kind::Float(FloatKind::Float | FloatKind::Double)) {
            return unsupported("a mathematical function of this type");
        }
        let result = self.float_lane(flags, (leaf, leaf), operands, |it| {
            let (x, y) = (it[0].bits(), it[it.len() - 1].bits());
            Ok(match leaf.width {
                32 => (maths.single)(f32::from_bits(x as u32), f32::from_bits(y as u32)).to_bits().into(),
                _ => (maths.double)(f64::from_bits(x as u64), f64::from_bits(y as u64)).to_bits().into(),
            })
        })?;
        Ok(self.inexact(flags, leaf, result))
    }

    /// A float times a power of two.
    pub fn scale(&mut self, flags: Flags, leaf: Leaf, value: Scalar, exponent: Scalar) -> Run<Scalar> {
        if !exponent.is_plain() {
            return if exponent.is_poison() {
                Ok(exponent)
            } else {
                unsupported("ldexp with an exponent that is not fixed")
            };
        }
        self.float_lane(flags, (leaf, leaf), &[value], |it| Ok(it[0].scaled(exponent.bits as i32).bits()))
    }
}
