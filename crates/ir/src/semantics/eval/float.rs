//! Operations on floats, rounded to nearest and with subnormals kept. Where the result is a NaN, it is one of those
//! that the language allows, and need not be the one that a machine gives.

use std::cmp::Ordering;

use rustc_apfloat::ieee::{BFloat, Double, Half, Quad, Single, X87DoubleExtended};
use rustc_apfloat::{Float as _, FloatConvert, Round, Status};

use super::{Fault, poison_if};
use crate::{BinaryOp, Flags, FloatKind, Int, Intrinsic};

/// A number in any format but `ppc_fp128`, whose arithmetic is not exactly specified.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Float {
    kind: FloatKind,
    bits: u128,
}

/// Evaluates `$body` with `$format` naming the library's type for this kind.
macro_rules! in_format {
    ($kind:expr, $format:ident => $body:expr) => {
        in_format!($kind, $format, $body,
            Half Half, BFloat BFloat, Float Single, Double Double, X86Fp80 X87DoubleExtended, Fp128 Quad)
    };
    ($kind:expr, $format:ident, $body:expr, $($variant:ident $type:ident),*) => {
        match $kind {
            $(FloatKind::$variant => {
                type $format = $type;
                $body
            })*
            FloatKind::PpcFp128 => unreachable!("no `Float` has this format"),
        }
    };
}

impl Float {
    pub fn new(kind: FloatKind, bits: u128) -> Option<Self> {
        (kind != FloatKind::PpcFp128).then_some(Self { kind, bits })
    }

    pub fn from_int(kind: FloatKind, int: Int, signed: bool) -> Option<Self> {
        Some(Self::new(kind, 0)?.with_bits(in_format!(kind, F => {
            if signed { F::from_i128(int.signed()) } else { F::from_u128(int.unsigned()) }.value.to_bits()
        })))
    }

    /// The positive quiet NaN with no payload.
    pub fn nan(kind: FloatKind) -> Option<Self> {
        Some(Self::new(kind, 0)?.with_bits(in_format!(kind, F => F::NAN.to_bits())))
    }

    pub fn bits(self) -> u128 {
        self.bits
    }

    pub fn kind(self) -> FloatKind {
        self.kind
    }

    fn with_bits(self, bits: u128) -> Self {
        Self { bits, ..self }
    }

    fn sign_bit(self) -> u128 {
        1 << (self.kind.bits() - 1)
    }

    pub fn is_negative(self) -> bool {
        self.bits & self.sign_bit() != 0
    }

    pub fn is_zero(self) -> bool {
        self.bits & !self.sign_bit() == 0
    }

    pub fn is_one(self) -> bool {
        Self::from_int(self.kind, Int::one(8), false) == Some(self)
    }

    pub fn is_nan(self) -> bool {
        in_format!(self.kind, F => F::from_bits(self.bits).is_nan())
    }

    pub fn is_infinite(self) -> bool {
        in_format!(self.kind, F => F::from_bits(self.bits).is_infinite())
    }

    pub fn is_subnormal(self) -> bool {
        in_format!(self.kind, F => F::from_bits(self.bits).is_denormal())
    }

    fn is_signaling(self) -> bool {
        in_format!(self.kind, F => F::from_bits(self.bits).is_signaling())
    }

    /// The bit of `llvm.is.fpclass`'s mask that this number has.
    pub fn class(self) -> u32 {
        if self.is_nan() {
            return if self.is_signaling() { 1 } else { 2 };
        }
        let magnitude = match () {
            () if self.is_zero() => 0,
            () if self.is_subnormal() => 1,
            () if self.is_infinite() => 3,
            () => 2,
        };
        1 << if self.is_negative() { 5 - magnitude } else { 6 + magnitude }
    }

    /// The number itself, unless it breaks `nnan` or `ninf`. Both speak of operands as well as of results.
    pub fn checked(self, flags: Flags) -> Result<Self, Fault> {
        let broken =
            (flags.contains(Flags::NNAN) && self.is_nan()) || (flags.contains(Flags::NINF) && self.is_infinite());
        poison_if(broken, self)
    }

    pub fn negated(self) -> Self {
        self.with_bits(self.bits ^ self.sign_bit())
    }

    /// `None` if either is a NaN.
    pub fn compare(self, other: Self) -> Option<Ordering> {
        in_format!(self.kind, F => F::from_bits(self.bits).partial_cmp(&F::from_bits(other.bits)))
    }

    /// An `fpext` or `fptrunc`.
    pub fn convert(self, kind: FloatKind) -> Option<Self> {
        // Every format fits in a quad, so this rounds only once.
        let exact: Quad = in_format!(self.kind, F => F::from_bits(self.bits).convert(&mut false).value);
        Some(Self::new(kind, 0)?.with_bits(in_format!(kind, F => {
            FloatConvert::<F>::convert(exact, &mut false).value.to_bits()
        })))
    }

    /// An `fptosi` or `fptoui`.
    pub fn to_int(self, width: u32, signed: bool) -> Result<Int, Fault> {
        let whole = self.rounded(Round::TowardZero);
        if whole.is_zero() {
            return Ok(Int::zero(width));
        }
        let magnitude = in_format!(self.kind, F => F::from_bits(whole.bits).abs().to_u128(128));
        let limit = match (signed, self.is_negative()) {
            (true, true) => Int::signed_min(width),
            (true, false) => Int::signed_max(width),
            (false, true) => Int::zero(width),
            (false, false) => Int::all_ones(width),
        };
        let int = Int::new(width, magnitude.value);
        let misfits = magnitude.status.contains(Status::INVALID_OP) || magnitude.value > limit.unsigned();
        poison_if(misfits, if self.is_negative() { -int } else { int })
    }

    /// An `llvm.fptosi.sat` or `llvm.fptoui.sat`.
    pub fn to_int_saturating(self, width: u32, signed: bool) -> Int {
        self.to_int(width, signed).unwrap_or_else(|_| match (signed, self.is_negative()) {
            _ if self.is_nan() => Int::zero(width),
            (true, true) => Int::signed_min(width),
            (true, false) => Int::signed_max(width),
            (false, true) => Int::zero(width),
            (false, false) => Int::all_ones(width),
        })
    }

    /// The number times a power of two. A NaN comes out quiet.
    pub fn scaled(self, exponent: i32) -> Self {
        self.with_bits(in_format!(self.kind, F => F::from_bits(self.bits).scalbn(exponent).to_bits()))
    }

    fn rounded(self, round: Round) -> Self {
        self.with_bits(in_format!(self.kind, F => F::from_bits(self.bits).round_to_integral(round).value.to_bits()))
    }
}

/// Panics on an integer operation.
#[inline]
pub fn binary(op: BinaryOp, a: Float, b: Float) -> Float {
    // The host is far faster, and differs only in which NaN it gives.
    macro_rules! on_host {
        ($float:ident) => {{
            let (x, y) = ($float::from_bits(a.bits as _), $float::from_bits(b.bits as _));
            let result = match op {
                BinaryOp::FAdd => x + y,
                BinaryOp::FSub => x - y,
                BinaryOp::FMul => x * y,
                BinaryOp::FDiv => x / y,
                _ => $float::NAN,
            };
            (!result.is_nan()).then(|| a.with_bits(result.to_bits().into()))
        }};
    }
    let quick = match a.kind {
        FloatKind::Float => on_host!(f32),
        FloatKind::Double => on_host!(f64),
        _ => None,
    };
    quick.unwrap_or_else(|| binary_in_software(op, a, b))
}

fn binary_in_software(op: BinaryOp, a: Float, b: Float) -> Float {
    a.with_bits(in_format!(a.kind, F => {
        let (x, y) = (F::from_bits(a.bits), F::from_bits(b.bits));
        let result = match op {
            BinaryOp::FAdd => x + y,
            BinaryOp::FSub => x - y,
            BinaryOp::FMul => x * y,
            BinaryOp::FDiv => x / y,
            BinaryOp::FRem => x.c_fmod(y),
            _ => panic!("{op:?} is not a floating-point operation"),
        };
        result.value.to_bits()
    }))
}

/// An intrinsic from floats to a float. `None` unless every conforming machine gives the same result.
pub fn intrinsic(intrinsic: Intrinsic, operands: &[Float]) -> Option<Float> {
    use Intrinsic::*;
    let fused = |a: Float, b: Float, c: Float| {
        a.with_bits(in_format!(a.kind, F => {
            F::from_bits(a.bits).mul_add(F::from_bits(b.bits), F::from_bits(c.bits)).value.to_bits()
        }))
    };
    Some(match (intrinsic, operands) {
        (FAbs, &[a]) => a.with_bits(a.bits & !a.sign_bit()),
        (CopySign, &[a, b]) => a.with_bits(a.bits & !a.sign_bit() | b.bits & b.sign_bit()),
        _ if operands.iter().any(|it| it.is_signaling()) => return None,
        (Floor, &[a]) => a.rounded(rustc_apfloat::Round::TowardNegative),
        (Ceil, &[a]) => a.rounded(rustc_apfloat::Round::TowardPositive),
        (Trunc, &[a]) => a.rounded(rustc_apfloat::Round::TowardZero),
        (Round, &[a]) => a.rounded(rustc_apfloat::Round::NearestTiesToAway),
        (Rint | NearbyInt | RoundEven, &[a]) => a.rounded(rustc_apfloat::Round::NearestTiesToEven),
        (Fma, &[a, b, c]) => fused(a, b, c),
        (FMulAdd, &[a, b, c]) => {
            Some(fused(a, b, c)).filter(|&it| it == binary(BinaryOp::FAdd, binary(BinaryOp::FMul, a, b), c))?
        }
        (Sqrt, &[a]) if !a.is_nan() && (a.is_zero() || !a.is_negative()) => a.with_bits(match a.kind {
            FloatKind::Float => f32::from_bits(a.bits as u32).sqrt().to_bits().into(),
            FloatKind::Double => f64::from_bits(a.bits as u64).sqrt().to_bits().into(),
            _ => return None,
        }),
        (MinNum | MaxNum | Minimum | Maximum, &[a, b]) => {
            let takes_first = match a.compare(b) {
                None => a.is_nan() == matches!(intrinsic, Minimum | Maximum),
                // Versions of LLVM differ on whether these two order the zeros.
                Some(Ordering::Equal) if a != b && matches!(intrinsic, MinNum | MaxNum) => return None,
                Some(order) => {
                    order.then(b.is_negative().cmp(&a.is_negative())).is_lt() == matches!(intrinsic, MinNum | Minimum)
                }
            };
            if takes_first { a } else { b }
        }
        _ => return None,
    })
}
