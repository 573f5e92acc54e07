//! `indvars`: not built yet.

pub const OPTIONS: &[&str] = &[];

pub fn run(_: &mut backedge_ir::Function, _: &mut crate::pipeline::Context) {}
