//! Calls of the C library's mathematical functions, and of the intrinsics that stand for them.
//!
//! As in LLVM, the result is that of this machine's library, whose last bit may differ from the target's.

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

/// Folds a call that is sure to leave `errno` alone.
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
        None => approximate(name, &numbers)?.convert(kind).filter(|it| {
            // A zero may be an underflow, unless it comes from a zero or a one.
            !it.is_zero() || numbers[0].is_zero() || numbers[0].is_one()
        })?,
    };
    is_ordinary(result).then(|| module.const_float(ty, result.bits()))
}

fn is_ordinary(number: Float) -> bool {
    !number.is_nan() && !number.is_infinite() && !number.is_subnormal()
}

fn approximate(name: &str, numbers: &[Float]) -> Option<Float> {
    let widen = |it: &Float| Some(f64::from_bits(it.convert(FloatKind::Double)?.bits() as u64));
    let result = match (name, &numbers.iter().map(widen).collect::<Option<SmallVec<[f64; 2]>>>()?[..]) {
        ("sin", [x]) => x.sin(),
        ("cos", [x]) => x.cos(),
        ("tan", [x]) => x.tan(),
        ("asin", [x]) => x.asin(),
        ("acos", [x]) => x.acos(),
        ("atan", [x]) => x.atan(),
        ("sinh", [x]) => x.sinh(),
        ("cosh", [x]) => x.cosh(),
        ("tanh", [x]) => x.tanh(),
        ("exp", [x]) => x.exp(),
        ("exp2", [x]) => x.exp2(),
        ("log", [x]) => x.ln(),
        ("log2", [x]) => x.log2(),
        ("log10", [x]) => x.log10(),
        ("log1p", [x]) => x.ln_1p(),
        ("atan2", &[y, x]) if x != 0.0 || y != 0.0 => y.atan2(x),
        ("pow", &[x, y]) if x != 0.0 => x.powf(y),
        ("fmod", [x, y]) => x % y,
        _ => return None,
    };
    Float::new(FloatKind::Double, result.to_bits().into())
}
