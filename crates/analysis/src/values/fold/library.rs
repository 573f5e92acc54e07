//! Calls of the C library's mathematical functions, and of the intrinsics that stand for them.
//!
//! Libraries differ in the last bit of a result that has to be rounded. So a call is folded only if IEEE 754 fixes its
//! result, as for `sqrt`, or if the result is exact, as for `pow(2, 10)`.

use backedge_ir::eval::float::{self, Float};
use backedge_ir::{Attr, CallSiteData, FloatKind, Function, GlobalId, Intrinsic, Linkage, Type, Value};
use smallvec::SmallVec;

use super::float_constant;

/// The name of the callee, if it may be taken for the C library's function of that name.
pub fn library_name<'m>(func: &Function<'m>, site: &CallSiteData, id: GlobalId) -> Option<&'m str> {
    let (module, global) = (func.module, func.module.global(id));
    let (header, name) = (global.header()?, str::from_utf8(module.global_name_bytes(id)).ok()?);
    let forbids = |key: &str| module.string_attr(func.header().attributes.function, key).is_some();
    let is_own = header.body.is_some()
        || global.linkage != Linkage::External
        || [site.attributes.function, header.attributes.function]
            .iter()
            .any(|&it| module.has_attr(it, Attr::NoBuiltin))
        || forbids("no-builtins")
        || forbids(&format!("no-builtin-{name}"));
    (!is_own && !func.has_attr(Attr::StrictFp)).then_some(name)
}

/// Folds a call that is known to leave `errno` alone.
pub fn fold_library_call(
    func: &Function,
    site: &CallSiteData,
    id: GlobalId,
    ty: Type,
    arguments: &[Value],
) -> Option<Value> {
    let (module, global) = (func.module, func.module.global(id));
    let kind = module.float_kind(ty).filter(|it| matches!(it, FloatKind::Float | FloatKind::Double))?;
    let number = |&value: &Value| float_constant(module, value).filter(|&it| func.ty(value) == ty && is_ordinary(it));
    let numbers: SmallVec<[Float; 2]> = arguments.iter().map(number).collect::<Option<_>>()?;
    let header = global.header()?;
    let name = match header.intrinsic {
        Some(intrinsic) => intrinsic.name(),
        None => {
            let name = library_name(func, site, id)?;
            if kind == FloatKind::Float { name.strip_suffix('f')? } else { name }
        }
    };
    let exact = Intrinsic::from_name(name.as_bytes()).filter(|it| !it.is_commutative());
    let result = match exact.and_then(|intrinsic| float::intrinsic(intrinsic, &numbers)) {
        Some(result) => result,
        None => exact_result(name, &numbers, kind)?,
    };
    is_ordinary(result).then(|| module.const_float(ty, result.bits()))
}

fn is_ordinary(number: Float) -> bool {
    !number.is_nan() && !number.is_infinite() && !number.is_subnormal()
}

/// The result of a transcendental function, where this format holds it without rounding.
fn exact_result(name: &str, numbers: &[Float], kind: FloatKind) -> Option<Float> {
    let widen = |it: &Float| Some(f64::from_bits(it.convert(FloatKind::Double)?.bits() as u64));
    let result = match (name, &numbers.iter().map(widen).collect::<Option<SmallVec<[f64; 2]>>>()?[..]) {
        ("sin" | "tan" | "asin" | "atan" | "sinh" | "tanh" | "log1p", &[zero @ 0.0]) => zero,
        ("cos" | "cosh" | "exp", [0.0]) | ("pow", [1.0, _] | [_, 0.0]) => 1.0,
        ("acos" | "log" | "log10", [1.0]) => 0.0,
        ("atan2", &[zero @ 0.0, x]) if x > 0.0 => zero,
        ("exp2", &[exponent]) => exact_power(2.0, exponent)?,
        ("log2", &[x]) => exact_log2(x)?,
        ("pow", &[base, exponent]) => exact_power(base, exponent)?,
        ("fmod", [x, y]) => x % y,
        _ => return None,
    };
    let wide = Float::new(FloatKind::Double, result.to_bits().into())?;
    wide.convert(kind).filter(|narrow| narrow.convert(FloatKind::Double) == Some(wide))
}

/// A whole power, if no step to it has to be rounded.
fn exact_power(base: f64, exponent: f64) -> Option<f64> {
    if exponent.fract() != 0.0 || exponent.abs() > f64::MAX_EXP.into() {
        return None;
    }
    // The error of a product is computed exactly, unless it is too small for the format.
    let is_product = |a: f64, b: f64, product: f64| {
        (product * f64::EPSILON * f64::EPSILON).is_normal() && a.mul_add(b, -product) == 0.0
    };
    let times_base = |so_far: f64, _| Some(so_far * base).filter(|&product| is_product(so_far, base, product));
    let power = (0..exponent.abs() as u32).try_fold(1.0, times_base)?;
    if exponent < 0.0 { Some(1.0 / power).filter(|&inverse| is_product(inverse, power, 1.0)) } else { Some(power) }
}

/// The logarithm of a power of two.
fn exact_log2(x: f64) -> Option<f64> {
    let fraction_bits = f64::MANTISSA_DIGITS - 1;
    let is_power_of_two = x > 0.0 && x.to_bits().trailing_zeros() >= fraction_bits;
    is_power_of_two.then(|| f64::from((x.to_bits() >> fraction_bits) as i32 - (f64::MAX_EXP - 1)))
}
