//! `loop-deletion`: not built yet.

pub fn run(_: &mut backedge_ir::Function, _: &mut crate::pipeline::Context) {}
