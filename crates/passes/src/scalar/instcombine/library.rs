//! Calls of the C library on constant strings.

use backedge_analysis::memory::Address;
use backedge_analysis::values::library_name;
use backedge_ir::{BinaryOp, CastOp, Constant, Function, Inst, Intrinsic, Linkage, Type, Value};

/// Adds what does the call's work, and returns its result.
pub fn rewrite(func: &mut Function, inst: Inst) -> Option<Value> {
    let (module, call, ty) = (func.module, func.call(inst)?, func.ty(inst));
    let name =
        matches!(call.name(), b"strlen" | b"sprintf").then(|| library_name(func, call.site, call.target?.0))??;
    let arguments = &func.operand_list(inst)[..call.argument_count()];
    let is_plain = call.site.bundles.is_empty()
        && !func.ends_in_pinned_call(func.block_of(inst))
        && module.data_layout().is_known
        && module.int_width(ty).is_some()
        && arguments.iter().all(|&it| func.ty(it) == Type::PTR);
    let size = module.index_type(Type::PTR);
    let (to, from, length) = match (name, arguments) {
        _ if !is_plain => return None,
        ("strlen", &[text]) => return Some(module.const_signed(ty, string_at(func, text)?.len() as i128)),
        ("sprintf", &[to, format]) => {
            let text = string_at(func, format).filter(|text| !text.contains(&b'%'))?;
            (to, format, module.const_signed(size, text.len() as i128))
        }
        ("sprintf", &[to, format, from]) if string_at(func, format)? == b"%s" && can_call_strlen(func, size) => {
            (to, from, func.before(inst).call_named("strlen", size, &[from]).into())
        }
        _ => return None,
    };
    let mut builder = func.before(inst);
    let with_end = builder.binary(BinaryOp::Add, length, module.const_signed(size, 1));
    builder.transfer(Intrinsic::MemCpy, [to, from, with_end], [None, None]);
    Some(builder.resize(length, ty, CastOp::ZExt))
}

/// The bytes up to the first zero.
fn string_at<'m>(func: &Function<'m>, pointer: Value) -> Option<&'m [u8]> {
    let module = func.module;
    let address = pointer.is_constant().then(|| Address::of(func, pointer)).filter(Address::has_constant_offset)?;
    let contents = module.global(module.as_global(address.base)?).constant_contents(module)?;
    let &Constant::Bytes(text) = module.constant(contents)? else { return None };
    let text = module.bytes(text).get(usize::try_from(address.offset).ok()?..)?;
    text.get(..text.iter().position(|&byte| byte == 0)?)
}

/// The module may have something else of that name.
fn can_call_strlen(func: &Function, size: Type) -> bool {
    let module = func.module;
    let is_library = |id| {
        let global = module.global(id);
        global.linkage == Linkage::External
            && global.value_type == module.function_type(size, &[Type::PTR], false)
            && global.header().is_some_and(|header| header.body.is_none() && header.calling_convention.is_none())
    };
    // Under `-mregparm` a library function takes its arguments `inreg`.
    let passes_in_registers = module.flag(b"NumRegisterParameters").is_some();
    !passes_in_registers
        && module.string_attr(func.header().attributes.function, "no-builtin-strlen").is_none()
        && module.find_global("strlen").is_none_or(is_library)
}
