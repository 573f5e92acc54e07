//! Calls that do nothing.

use backedge_ir::{Function, Inst, Intrinsic, Md, MdKind};
use rustc_hash::FxHashSet;

/// Removes a copy or a fill of nothing, and a copy onto itself. Declarations of scopes are collected.
pub fn remove_if_idle(func: &mut Function, call: Inst, declarations: &mut Vec<Inst>) -> bool {
    let Some(intrinsic) = func.intrinsic(call) else { return false };
    let is_idle = match intrinsic {
        Intrinsic::NoAliasScopeDecl => {
            declarations.push(call);
            false
        }
        _ if intrinsic.is_copy() || intrinsic.is_fill() => {
            let [to, from, length] = func.operand_array(call);
            !func.is_volatile(call) && (func.module.is_zero(length) || (intrinsic.is_copy() && to == from))
        }
        _ => false,
    };
    if is_idle {
        let operands = func.operand_list(call);
        func.remove(call);
        operands.into_iter().for_each(|operand| func.remove_if_dead(operand));
    }
    is_idle
}

/// A scope says something only while one access lies in it and another excludes it.
pub fn remove_idle_declarations(func: &mut Function, declarations: &[Inst]) {
    if declarations.is_empty() {
        return;
    }
    let module = func.module;
    let members = |list: Md| module.md_operands(list).iter().filter_map(|it| it.node());
    let [inside, outside]: [FxHashSet<Md>; 2] = [MdKind::AliasScope, MdKind::NoAlias].map(|kind| {
        let mut lists = FxHashSet::default();
        func.all_insts()
            .filter_map(|inst| func.attached(inst, kind))
            .filter(|&list| lists.insert(list))
            .flat_map(members)
            .collect()
    });
    for &declaration in declarations {
        let list = func.has_inst(declaration).then(|| func.declared_scopes(declaration)).flatten();
        if list.is_some_and(|list| !members(list).any(|scope| inside.contains(&scope) && outside.contains(&scope))) {
            func.remove(declaration);
        }
    }
}
