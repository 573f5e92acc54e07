//! Calls of intrinsics and of mathematical functions.

use backedge_ir::Intrinsic::{self, *};
use backedge_ir::{Attr, CallSite, Flags, Int, Op, Tail, Type, Value};

use super::Simplifier;
use crate::values::patterns::{Patterns, both_orders};
use crate::values::{fold, range_of};

impl Simplifier<'_> {
    pub(super) fn call(
        self,
        site: CallSite,
        flags: Flags,
        ty: Type,
        arguments: &[Value],
        callee: Value,
    ) -> Option<Value> {
        let (func, module) = (self.func, self.module);
        let (site, id) = (module.call_site(site), module.as_global(callee)?);
        let (global, header) = (module.global(id), module.global(id).header()?);
        let fits = match header.implicit {
            true => header.intrinsic?.accepts(module, module.signature(site.function_type)),
            false => global.value_type == site.function_type,
        };
        let is_pinned = !site.bundles.is_empty()
            || site.tail == Some(Tail::Must)
            || module.has_attr(site.attributes.function, Attr::StrictFp);
        if !fits || is_pinned || ty == Type::VOID {
            return None;
        }
        let fold = || {
            let exact = header.intrinsic.and_then(|it| fold::fold_intrinsic(func, it, flags, ty, arguments));
            exact.or_else(|| fold::fold_library_call(func, site, id, ty, arguments))
        };
        let folded = arguments.iter().all(|it| it.is_constant()).then(fold).flatten();
        folded.or_else(|| self.intrinsic(header.intrinsic?, ty, arguments))
    }

    fn intrinsic(self, intrinsic: Intrinsic, ty: Type, arguments: &[Value]) -> Option<Value> {
        let (func, module) = (self.func, self.module);
        let inner = |value| func.intrinsic_of(value);
        let rounds = |it| matches!(it, Floor | Ceil | Trunc | Rint | NearbyInt | Round | RoundEven);
        let is_strict = intrinsic.is_commutative()
            || rounds(intrinsic)
            || matches!(intrinsic, Abs | Ctlz | Cttz | Ctpop | FAbs | Sqrt);
        match (intrinsic, arguments) {
            _ if is_strict && arguments.iter().any(|&it| it.is_poison()) => Some(module.poison(ty)),
            (SMax | SMin | UMax | UMin, &[a, b]) => self.extreme(intrinsic, a, b),
            (Abs, &[a, _]) => range_of(func, a)?.is_non_negative().then_some(a),
            (FAbs, &[a]) => (inner(a)?.1 == FAbs).then_some(a),
            (_, &[a]) if rounds(intrinsic) => rounds(inner(a)?.1).then_some(a),
            (ByteSwap | BitReverse, &[a]) => inner(a).filter(|it| it.1 == intrinsic).map(|it| func.operand(it.0, 0)),
            (Fshl | Fshr, &[high, low, amount]) => {
                let is_whole = module.splat_int(amount).is_some_and(|it| it.unsigned() % u128::from(it.width()) == 0);
                is_whole.then_some(if intrinsic == Fshl { high } else { low })
            }
            (SAddSat | UAddSat | SSubSat | USubSat | SShlSat | UShlSat, &[a, b]) if module.is_zero(b) => Some(a),
            (SAddSat | UAddSat, &[a, b]) if module.is_zero(a) => Some(b),
            (SSubSat | USubSat | SCmp | UCmp, &[a, b]) if a == b => Some(module.const_zero(ty)),
            (USubSat, &[a, _]) if module.is_zero(a) => Some(a),
            (MinNum | MaxNum | Minimum | Maximum | CopySign, &[a, b]) if a == b => Some(a),
            (SMulWithOverflow | UMulWithOverflow, &[a, b]) if module.is_zero(a) || module.is_zero(b) => {
                Some(module.const_zero(ty))
            }
            (PtrMask, &[pointer, mask]) => module.splat_int(mask).is_some_and(Int::is_all_ones).then_some(pointer),
            _ => None,
        }
        .filter(|&value| func.ty(value) == ty)
    }

    fn extreme(self, intrinsic: Intrinsic, a: Value, b: Value) -> Option<Value> {
        let (func, preference) = (self.func, intrinsic.preference()?);
        both_orders([a, b]).find_map(|(a, b)| {
            let compare = Op::ICmp(preference);
            let answer = self.deeper()?.operation(
                compare,
                Flags::empty(),
                self.module.shaped_like(func.ty(a), Type::I1),
                &[a, b],
            );
            answer.is_some_and(|it| self.is_all_ones(it) && !a.is_undef_or_poison()).then_some(a)
        })
    }
}
