//! What alias analysis and the C library say of two instructions that touch memory.

use backedge_analysis::memory::{Extent, Location, Tags};
use backedge_analysis::values::library_name;
use backedge_ir::{Function, Inst, MdKind, tbaa};

use super::Lifter;

/// The most bytes that an `int` has.
const ERRNO_SIZE: u64 = 4;

/// What a function of the mathematical library can set `errno` to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ErrnoUse {
    Domain,
    Range,
    Either,
}

/// C allows a sine or tangent to report an underflow, but the libraries that set `errno` do so only for an infinity.
pub fn errno_use(func: &Function, inst: Inst) -> Option<ErrnoUse> {
    let call = func.call(inst).filter(|call| call.site.bundles.is_empty())?;
    let name = library_name(func, call.site, call.target?.0).filter(|_| func.memory_access(inst).writes())?;
    let by_name = |name: &str| match name {
        "sqrt" | "sin" | "cos" | "tan" | "acos" | "acosh" | "fmod" => Some(ErrnoUse::Domain),
        "exp" | "exp2" | "expm1" | "sinh" | "cosh" | "tanh" | "atan" | "hypot" | "erf" | "erfc" => {
            Some(ErrnoUse::Range)
        }
        "log" | "log2" | "log10" | "log1p" | "pow" | "asin" | "atan2" | "atanh" => Some(ErrnoUse::Either),
        _ => None,
    };
    let takes_numbers = func.operands(inst).take(call.argument_count()).all(|it| func.ty(it) == func.ty(inst));
    func.module.float_kind(func.ty(inst)).filter(|_| takes_numbers)?;
    by_name(name).or_else(|| by_name(name.strip_suffix(['f', 'l'])?))
}

impl Lifter<'_, '_> {
    /// What a load, a store, a fill or one side of a copy touches. Any other call has no one place.
    pub(super) fn location(&self, (inst, writes): (Inst, bool)) -> Option<Location> {
        let func = self.func;
        match func.intrinsic(inst) {
            Some(it) if it.is_fill() || it.is_copy() => {
                Some(Location::at(func, func.operand(inst, usize::from(!writes)), Extent::Onward, Tags::of(func, inst)))
            }
            _ => Location::of(func, inst),
        }
    }

    /// Whether the order of two accesses may matter, in any iterations. Each comes with whether it writes.
    pub(super) fn may_conflict(&self, a: (Inst, bool), b: (Inst, bool)) -> bool {
        let (func, iterations) = (self.func, self.region.iterations);
        let (call, access, location) = match (self.location(a), self.location(b)) {
            _ if !a.1 && !b.1 => return false,
            (Some(a), Some(b)) => return self.alias.may_overlap(func, &a, &b, iterations),
            // The order does not matter if all that either may do is to write the same number.
            (None, None) => {
                return errno_use(func, a.0) != errno_use(func, b.0) || errno_use(func, a.0) == Some(ErrnoUse::Either);
            }
            (None, Some(location)) => (a.0, b, location),
            (Some(location), None) => (b.0, a, location),
        };
        let effect = self.alias.effect_on(func, call, &location.untyped(), iterations);
        match errno_use(func, call) {
            None => effect.reads() && access.1,
            Some(_) => {
                let may_be_int = location.extent.bytes().is_none_or(|bytes| bytes <= ERRNO_SIZE);
                effect.writes() && may_be_int && !has_other_type_than_errno(func, access.0)
            }
        }
    }
}

/// Whether its tag shows that it is to a member of a structure, or to a type through which C forbids reaching an `int`.
fn has_other_type_than_errno(func: &Function, access: Inst) -> bool {
    let module = func.module;
    func.attached(access, MdKind::Tbaa).and_then(|tag| tbaa::Tag::read(module, tag)).is_some_and(|tag| {
        let is_other = |ty| matches!(module.md_tag(ty), Some(b"float" | b"_Float16" | b"short" | b"any pointer"));
        !module.same_node(tag.base, tag.access) || tbaa::lineage(module, tag.access).any(is_other)
    })
}
