//! Calls that do nothing, and calls of the C library whose result is known.

use backedge_analysis::memory::Address;
use backedge_analysis::values::library_name;
use backedge_ir::{Constant, Function, Inst, Intrinsic, Md, MdKind, Value};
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

/// `strlen` of a constant string.
pub fn fold_library_call(func: &mut Function, inst: Inst) -> Option<Value> {
    let (module, call) = (func.module, func.call(inst).filter(|call| call.argument_count() == 1)?);
    let argument = Some(func.operand(inst, 0)).filter(|&it| it.is_constant() && module.is_pointer(func.ty(it)))?;
    let is_plain = call.site.bundles.is_empty() && !func.ends_in_pinned_call(func.block_of(inst));
    (is_plain && library_name(func, call.site, call.target?.0)? == "strlen").then_some(())?;
    let address = Some(Address::of(func, argument)).filter(Address::has_constant_offset)?;
    let &Constant::Bytes(text) =
        module.constant(module.global(module.as_global(address.base)?).constant_contents(module)?)?
    else {
        return None;
    };
    let length = module.bytes(text).get(usize::try_from(address.offset).ok()?..)?.iter().position(|&byte| byte == 0)?;
    module.int_width(func.ty(inst)).map(|_| module.const_signed(func.ty(inst), length as i128))
}
