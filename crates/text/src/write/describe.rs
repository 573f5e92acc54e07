//! Single things as text, for messages and reports.

use backedge_ir::{Function, Inst, Md, Module, Type, Value};

use super::instructions::BodyPrinter;
use super::local_names::LocalNames;
use super::printer::Printer;

fn describe<'m>(module: &'m Module, print: impl FnOnce(&mut Printer<'m>)) -> String {
    let mut printer = Printer::new(module, None);
    print(&mut printer);
    String::from_utf8_lossy(&printer.chunk.text).into_owned()
}

pub fn describe_type(module: &Module, ty: Type) -> String {
    describe(module, |printer| _ = printer.ty(ty))
}

pub fn describe_constant(module: &Module, constant: Value) -> String {
    describe(module, |printer| _ = printer.constant(constant))
}

/// The contents of a node, such as `!{!"llvm.loop.unroll.count", i32 4}`.
pub fn describe_node(module: &Module, node: Md) -> String {
    describe(module, |printer| _ = printer.node_contents(node))
}

pub fn describe_inst(func: &Function, names: &LocalNames, inst: Inst) -> String {
    describe(func.module, |out| BodyPrinter { out, func, names }.inst(inst))
}
