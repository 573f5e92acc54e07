//! Float literals. Decimal and plain hexadecimal ones are always doubles, which must fit their type exactly.

use backedge_ir::FloatKind;
use rustc_apfloat::ieee::{BFloat, Double, Half, Single};
use rustc_apfloat::{Float, FloatConvert};

const DOUBLE_FRACTION_BITS: u32 = 52;

/// The bits of a literal in the given format, if it is one of that format.
pub(crate) fn parse(literal: &str, kind: FloatKind) -> Option<u128> {
    let hex =
        |digits: &str| if digits.is_empty() { Some(0) } else { u64::from_str_radix(digits, 16).ok().map(u128::from) };
    let double = match literal.strip_prefix("0x") {
        None => literal.parse::<f64>().ok().filter(|_| literal.contains('.'))?.to_bits().into(),
        Some(digits) => match (digits.split_at_checked(1)?, kind) {
            (("H", rest), FloatKind::Half) | (("R", rest), FloatKind::BFloat) => {
                return hex(rest).filter(|&bits| bits < 1 << 16);
            }
            (("K", rest), FloatKind::X86Fp80) => {
                let (high, low) = rest.split_at(rest.len().min(4));
                return Some(hex(high)? << 64 | hex(low)?);
            }
            (("L", rest), FloatKind::Fp128) | (("M", rest), FloatKind::PpcFp128) => {
                let (low, high) = rest.split_at_checked(16).unwrap_or(("", rest));
                return Some(hex(high)? << 64 | hex(low)?);
            }
            _ => hex(digits)?,
        },
    };
    match kind {
        FloatKind::Double => Some(double),
        FloatKind::Float => narrow::<Single>(double),
        FloatKind::Half => narrow::<Half>(double),
        FloatKind::BFloat => narrow::<BFloat>(double),
        _ => None,
    }
}

fn narrow<To: Float>(bits: u128) -> Option<u128>
where
    Double: FloatConvert<To>,
{
    let double = Double::from_bits(bits);
    if double.is_nan() {
        // Converting would quieten a signalling NaN.
        let dropped = DOUBLE_FRACTION_BITS - (To::PRECISION as u32 - 1);
        let fraction = bits & ((1 << DOUBLE_FRACTION_BITS) - 1);
        let sign = bits >> 63 << (To::BITS - 1);
        return (fraction.trailing_zeros() >= dropped).then(|| sign | To::INFINITY.to_bits() | fraction >> dropped);
    }
    let mut loses_information = false;
    let narrowed: To = double.convert(&mut loses_information).value;
    (!loses_information).then(|| narrowed.to_bits())
}

pub(crate) fn format(bits: u128, kind: FloatKind) -> String {
    let (high, low) = ((bits >> 64) as u64, bits as u64);
    let double = match kind {
        FloatKind::Half => return format!("0xH{low:04X}"),
        FloatKind::BFloat => return format!("0xR{low:04X}"),
        FloatKind::X86Fp80 => return format!("0xK{high:04X}{low:016X}"),
        FloatKind::Fp128 => return format!("0xL{low:016X}{high:016X}"),
        FloatKind::PpcFp128 => return format!("0xM{low:016X}{high:016X}"),
        FloatKind::Double => low,
        FloatKind::Float => match f32::from_bits(low as u32) {
            nan if nan.is_nan() => low >> 31 << 63 | f64::INFINITY.to_bits() | (low & 0x7f_ffff) << 29,
            number => f64::from(number).to_bits(),
        },
    };
    let decimal = format!("{:.6e}", f64::from_bits(double));
    match decimal.split_once('e').filter(|_| decimal.parse().map(f64::to_bits) == Ok(double)) {
        Some((digits, exponent)) => format!("{digits}e{:+03}", exponent.parse::<i32>().unwrap_or_default()),
        None => format!("0x{double:016X}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn literals_come_back_as_written() {
        for (literal, kind) in [
            ("1.500000e+00", FloatKind::Float),
            ("-2.500000e-101", FloatKind::Double),
            ("0x3FB99999A0000000", FloatKind::Float),
            ("0x7FF4000000000000", FloatKind::Float),
            ("0xFFF0000000000000", FloatKind::Double),
            ("0xH7C01", FloatKind::Half),
            ("0xK3FFF8000000000000000", FloatKind::X86Fp80),
            ("0xL00000000000000013FFF000000000000", FloatKind::Fp128),
        ] {
            assert_eq!(format(parse(literal, kind).unwrap(), kind), literal);
        }
    }

    #[test]
    fn a_literal_must_fit_its_type_exactly() {
        assert_eq!(parse("1.0", FloatKind::Half), Some(0x3c00));
        assert_eq!(parse("0.1", FloatKind::Float), None);
        assert_eq!(parse("0xH3C00", FloatKind::Float), None);
    }
}
