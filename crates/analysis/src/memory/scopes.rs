//! Scoped no-alias metadata. Each run of a scope's declaration starts a new scope, unrelated to the one before.

use backedge_ir::{Constant, Function, Inst, Intrinsic, Md, MdOperand, Module};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// Longer lists of scopes say nothing.
const LIST_BUDGET: usize = 64;

/// Where each scope is declared.
pub(super) struct Declarations(FxHashMap<Md, SmallVec<[Inst; 1]>>);

impl Declarations {
    pub fn compute(func: &Function) -> Self {
        let mut declarations = Self(FxHashMap::default());
        for inst in func.all_insts().filter(|&inst| func.intrinsic(inst) == Some(Intrinsic::NoAliasScopeDecl)) {
            if let Some(&Constant::Metadata(MdOperand::Node(list))) = func.module.constant(func.operand(inst, 0)) {
                members(func.module, list).for_each(|scope| declarations.0.entry(scope).or_default().push(inst));
            }
        }
        declarations
    }

    pub fn of(&self, scope: Md) -> &[Inst] {
        self.0.get(&scope).map_or(&[], |insts| insts)
    }
}

pub(super) fn members(module: &Module, list: Md) -> impl Iterator<Item = Md> {
    module.md_operands(list).iter().filter_map(|operand| operand.node())
}

/// Whether, in some domain, `no_alias` lists every one of `scopes`, and each of those `holds`.
pub(super) fn excludes(module: &Module, no_alias: Md, scopes: Md, holds: impl Fn(Md) -> bool) -> bool {
    let domain = |scope| module.md_operands(scope).get(1).and_then(|operand| operand.node());
    let is_excluded = |scope| members(module, no_alias).any(|listed| listed == scope) && holds(scope);
    let covers_domain = |own: Md| {
        members(module, scopes)
            .filter(|&scope| domain(scope).is_none_or(|it| module.same_node(it, own)))
            .all(is_excluded)
    };
    module.md_operands(scopes).len().max(module.md_operands(no_alias).len()) <= LIST_BUDGET
        && members(module, scopes).filter(|&scope| is_excluded(scope)).filter_map(domain).any(covers_domain)
}
