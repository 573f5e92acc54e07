//! The calls that a nest may have beside fills and copies: those that only read, and those that only set `errno`.

use backedge_analysis::dependence::Access;
use backedge_analysis::memory::{AliasAnalysis, Iterations};
use backedge_analysis::values::library_name;
use backedge_ir::{Function, Inst, Loop, MdKind, tbaa};

/// The most bytes that an `int` has.
const ERRNO_SIZE: u64 = 4;

/// What a function of the mathematical library can set `errno` to.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Errors {
    Domain,
    Range,
    Either,
}

#[derive(Clone, Copy)]
pub struct Call {
    pub inst: Inst,
    /// `None` if it only reads.
    errors: Option<Errors>,
}

impl Call {
    pub fn of(func: &Function, inst: Inst) -> Option<Self> {
        let errors = errors(func, inst);
        let only_reads = func.always_continues(inst) && !func.memory_access(inst).writes();
        (errors.is_some() || only_reads).then_some(Self { inst, errors })
    }

    pub fn sets_errno(self) -> bool {
        self.errors.is_some()
    }

    /// Whether the order of the two can matter. It cannot if all that either may do is to write the same number.
    pub fn conflicts_with_call(self, other: Self) -> bool {
        self.errors != other.errors || self.errors == Some(Errors::Either)
    }

    pub fn conflicts_with(self, func: &Function, alias: &AliasAnalysis, nest: Loop, access: Access) -> bool {
        let location = access.location(func, alias).untyped();
        let effect = alias.effect_on(func, self.inst, &location, Iterations::Of(nest));
        match self.errors {
            None => effect.reads() && access.writes(func),
            Some(_) => {
                effect.writes()
                    && location.extent.bytes().is_none_or(|bytes| bytes <= ERRNO_SIZE)
                    && !has_other_type_than_errno(func, access.inst)
            }
        }
    }
}

/// C allows a sine or tangent to report an underflow, but the libraries that set `errno` do so only for an infinity.
fn errors(func: &Function, inst: Inst) -> Option<Errors> {
    let call = func.call(inst).filter(|call| call.site.bundles.is_empty())?;
    let name = library_name(func, call.site, call.target?.0).filter(|_| func.memory_access(inst).writes())?;
    let by_name = |name: &str| match name {
        "sqrt" | "sin" | "cos" | "tan" | "acos" | "acosh" | "fmod" => Some(Errors::Domain),
        "exp" | "exp2" | "expm1" | "sinh" | "cosh" | "tanh" | "atan" | "hypot" | "erf" | "erfc" => Some(Errors::Range),
        "log" | "log2" | "log10" | "log1p" | "pow" | "asin" | "atan2" | "atanh" => Some(Errors::Either),
        _ => None,
    };
    let takes_numbers = func.operands(inst).take(call.argument_count()).all(|it| func.ty(it) == func.ty(inst));
    func.module.float_kind(func.ty(inst)).filter(|_| takes_numbers)?;
    by_name(name).or_else(|| by_name(name.strip_suffix(['f', 'l'])?))
}

/// Whether its tag shows that it is to a member of a structure, or to a type through which C forbids reaching an `int`.
fn has_other_type_than_errno(func: &Function, access: Inst) -> bool {
    let module = func.module;
    func.attached(access, MdKind::Tbaa).and_then(|tag| tbaa::Tag::read(module, tag)).is_some_and(|tag| {
        let is_other = |ty| matches!(module.md_tag(ty), Some(b"float" | b"_Float16" | b"short" | b"any pointer"));
        !module.same_node(tag.base, tag.access) || tbaa::lineage(module, tag.access).any(is_other)
    })
}
