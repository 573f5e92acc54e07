//! The functions of `<math.h>`, and those of `<stdlib.h>` on numbers.

use backedge_ir::eval::float::Float;
use backedge_ir::{BinaryOp, Int, Intrinsic};

use super::characters::is_space;
use super::{Family, Request};
use crate::code::Access;
use crate::compute::Maths;
use crate::machine::Machine;
use crate::shape::{Kind, Leaf};
use crate::stop::{Run, undefined, unsupported};
use crate::value::Scalar;

const OUT_OF_DOMAIN: u32 = 33;
const OUT_OF_RANGE: u32 = 34;

pub const ROUTINES: &[Family] = &[
    ("sin cos tan asin acos atan sinh cosh tanh exp exp2 exp10 expm1 log log2 log10 log1p cbrt", "ff", maths),
    ("sqrt fabs floor ceil trunc round rint nearbyint roundeven", "ff", maths),
    ("pow atan2 hypot fmod fmin fmax copysign", "fff", maths),
    ("fma", "ffff", maths),
    ("ldexp scalbn", "ffi", maths),
    ("frexp", "ffp", split_exponent),
    ("lround llround lrint llrint", "lf", |machine, request| {
        machine.round_to_int(
            request.name,
            request.leaves[0],
            request.result.unwrap_or(Leaf::int(64)),
            request.arguments[0],
        )
    }),
    ("abs labs llabs", "ll", |_, request| match request.arguments[0].int(request.leaves[0].width) {
        value if value == Int::signed_min(value.width()) => undefined("the absolute value of the least integer"),
        value => Ok(if value.is_negative() { -value } else { value }.into()),
    }),
    ("atoi atol atoll", "lp", |machine, request| parse(machine, request, 10)),
    ("atof", "fp", parse_float),
    ("strtod", "fpp", parse_float),
    ("strtol strtoll strtoul strtoull", "lppi", |machine, request| {
        parse(machine, request, request.arguments[2].bits as u32)
    }),
];

fn maths(machine: &mut Machine, request: &Request) -> Run<Scalar> {
    let (flags, leaf, arguments) = (machine.detail().flags, request.leaves[0], request.arguments);
    let name = match request.name {
        "fmin" => "minnum",
        "fmax" => "maxnum",
        other => other,
    };
    let result = match (name, Maths::named(name), Intrinsic::from_name(name.as_bytes())) {
        (_, Some(maths), _) => machine.maths(maths, flags, leaf, arguments)?,
        (_, _, Some(intrinsic)) => machine.lane_intrinsic(intrinsic, flags, request.leaves, arguments, leaf)?,
        ("fmod", ..) => machine.float_binary(BinaryOp::FRem, flags, leaf, arguments[0], arguments[1])?,
        _ => machine.scale(flags, leaf, arguments[0], arguments[1])?,
    };
    let float = |leaf: &Leaf, value: &Scalar| {
        if let Kind::Float(kind) = leaf.kind { Float::new(kind, value.bits) } else { None }
    };
    let any = |test: fn(Float) -> bool| {
        request.leaves.iter().zip(arguments).filter_map(|(leaf, it)| float(leaf, it)).any(test)
    };
    match float(&leaf, &result) {
        _ if machine.tracks_nondeterminism || any(Float::is_nan) => {}
        Some(result) if result.is_nan() => machine.set_errno(OUT_OF_DOMAIN)?,
        Some(result) if result.is_infinite() && !any(Float::is_infinite) => machine.set_errno(OUT_OF_RANGE)?,
        _ => {}
    }
    Ok(result)
}

fn split_exponent(machine: &mut Machine, request: &Request) -> Run<Scalar> {
    let (leaf, bits) = (request.leaves[0], machine.decisive(&request.arguments[0], "an argument")?);
    let number = if leaf.width == 32 { f32::from_bits(bits as u32).into() } else { f64::from_bits(bits as u64) };
    // A subnormal number is made normal first, so that its exponent can be read from its bits.
    let (normal, shift) = if number.is_subnormal() { (number * 2f64.powi(64), 64) } else { (number, 0) };
    let exponent = if normal.is_normal() { (normal.to_bits() >> 52 & 0x7ff) as i32 - 1022 - shift } else { 0 };
    let int = |value: i32| Scalar::new((value as u32).into());
    machine.store(&request.arguments[1], Leaf::int(32), &int(exponent), &Access::PLAIN)?;
    machine.scale(machine.detail().flags, leaf, request.arguments[0], int(-exponent))
}

fn parse(machine: &mut Machine, request: &Request, mut base: u32) -> Run<Scalar> {
    if base == 1 || base > 36 {
        return unsupported(format!("{} in the base {base}", request.name));
    }
    let (start, width) = (request.arguments[0], request.result.map_or(64, |leaf| leaf.width));
    let text = machine.string_until(&start, is_past_number)?;
    let mut at = text.iter().take_while(|byte| is_space(byte)).count();
    let is_negative = text.get(at) == Some(&b'-');
    at += usize::from(matches!(text.get(at), Some(b'-' | b'+')));
    match (base, &text[at..]) {
        (0 | 16, [b'0', b'x' | b'X', digit, ..]) if digit.is_ascii_hexdigit() => (base, at) = (16, at + 2),
        (0, rest) => base = if rest.starts_with(b"0") { 8 } else { 10 },
        _ => {}
    }
    let digits = text[at..].iter().map_while(|&byte| char::from(byte).to_digit(base));
    let magnitude =
        digits.clone().fold(0i128, |all, digit| all.saturating_mul(base.into()).saturating_add(digit.into()));
    let (value, length) = (if is_negative { -magnitude } else { magnitude }, digits.count());
    let clamped = match Int::all_ones(width).unsigned() as i128 {
        most if request.name.starts_with("strtou") => {
            if magnitude > most {
                most
            } else {
                value
            }
        }
        _ => value.clamp(Int::signed_min(width).signed(), Int::signed_max(width).signed()),
    };
    match request.arguments.get(1) {
        None if clamped != value => return undefined(format!("the number that {} reads does not fit", request.name)),
        Some(_) if clamped != value => machine.set_errno(OUT_OF_RANGE)?,
        _ => {}
    }
    store_end(machine, request, if length == 0 { 0 } else { at + length })?;
    Ok(Int::from_signed(width, clamped).into())
}

fn parse_float(machine: &mut Machine, request: &Request) -> Run<Scalar> {
    let text = machine.string_until(&request.arguments[0], is_past_number)?;
    let start = text.iter().take_while(|byte| is_space(byte)).count();
    let signed = |at: usize| at + usize::from(matches!(text.get(at), Some(b'-' | b'+')));
    let digits = |at: usize| at + text.iter().skip(at).take_while(|byte| byte.is_ascii_digit()).count();
    let mut end = digits(signed(start));
    end = if text.get(end) == Some(&b'.') { digits(end + 1) } else { end };
    let is_zero = !text[..end].iter().any(|byte| matches!(byte, b'1'..=b'9'));
    if matches!(text.get(end), Some(b'e' | b'E')) && digits(signed(end + 1)) > signed(end + 1) {
        end = digits(signed(end + 1));
    }
    let value = String::from_utf8_lossy(&text[start..end]).parse::<f64>().ok();
    let begins = |word: &&str| {
        text[signed(start)..].get(..word.len()).is_some_and(|it| it.eq_ignore_ascii_case(word.as_bytes()))
    };
    if ["0x", "inf", "nan"].iter().any(begins) || value.is_some_and(|it| !is_zero && !it.is_normal()) {
        return unsupported(format!("{} of a number that is not decimal, or is out of range", request.name));
    }
    store_end(machine, request, if value.is_some() { end } else { 0 })?;
    Ok(Scalar::new(value.unwrap_or(0.0).to_bits().into()))
}

/// Whether the last byte can be part of no number that starts the text.
fn is_past_number(text: &[u8]) -> bool {
    match text {
        [.., b'e' | b'E', b'-' | b'+'] => false,
        [before @ .., last] if is_space(last) || b"-+".contains(last) => before.last().is_some_and(|it| !is_space(it)),
        [.., last] => !last.is_ascii_alphanumeric() && *last != b'.',
        [] => false,
    }
}

/// Tells the caller where the number ends, if it has asked.
fn store_end(machine: &mut Machine, request: &Request, length: usize) -> Run {
    let Some(end) = request.arguments.get(1).filter(|end| end.bits != 0) else { return Ok(()) };
    machine.store(end, machine.pointer, &request.arguments[0].plus(length as u64), &Access::PLAIN)
}
