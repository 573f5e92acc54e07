//! `print<scalar-evolution>`: not built yet.

pub fn print(_: &mut backedge_ir::Function, _: &mut crate::pipeline::Context) {}
