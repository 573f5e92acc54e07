//! `sroa`: splits each `alloca` into the parts that are used separately, and promotes those to SSA values.
//!
//! It takes an `alloca` only if every use is a load, store, copy or fill at a constant offset, so that nothing else can
//! see its bytes or its address. Parts with a volatile or atomic access, and parts too large for a register, stay in
//! memory.
//!
//! A copy keeps a poison byte apart from its neighbours, and so must its replacement. Where the bytes are next read as
//! one scalar they are loaded as that scalar, and objects are split in an order that makes this the common case. Bytes
//! that are copied in and out again travel as `<N x i8>`, frozen if they must pass through a wider lane. A pointer
//! would lose its provenance that way, so it stays in memory.
//!
//! To access one of two addresses it may turn their `select` into a branch, unless it is given `preserve-cfg`.

mod aggregates;
mod objects;
mod partition;
mod rewrite;
mod unfold;

use backedge_ir::Function;
use objects::Objects;

use crate::context::Context;
use crate::utils::mem2reg::variables::Variables;
use crate::utils::mem2reg::{accesses, promotable, promote, static_type};

pub const OPTIONS: &[&str] = &["modify-cfg", "preserve-cfg"];

/// Promoting a slot that held another's address can free that one too. This many levels are followed.
const MAX_ROUNDS: usize = 12;

pub fn run(func: &mut Function, cx: &mut Context) {
    // Most allocas are plain variables, and need none of the machinery below.
    let direct = accesses(func);
    let mut plain = promotable(func, &direct);
    let splits = func.module.data_layout().is_known;
    let has_members = |ty| func.module.is_aggregate(ty) && func.module.alloc_size(ty).is_some();
    plain.retain(|&alloca| !splits || !static_type(func, alloca).is_some_and(has_members));
    cx.count("allocas promoted", plain.len());
    promote(func, &plain, &direct);
    for round in 1..=MAX_ROUNDS {
        let Some(mut objects) = splits.then(|| Objects::scan(func)).flatten() else { return };
        let mut variables = Variables::new(func);
        let mut scalars = Vec::new();
        while let Some(object) = objects.next_pending() {
            cx.count(
                "allocas split",
                usize::from(rewrite::split(func, &mut objects, &mut variables, object, &mut scalars)),
            );
        }
        cx.count("allocas promoted", scalars.len());
        if !scalars.is_empty() {
            promote(func, &scalars, &accesses(func));
        }
        let unfolded = unfold::unfold_merges(func, &objects.merges(), cx.flag("preserve-cfg") != Some(true));
        if round == MAX_ROUNDS || !(unfolded || objects.any_escape_has_gone(func)) {
            for (alloca, user) in objects.escapes() {
                cx.missed(func, user, "AllocaEscapes", || {
                    let name =
                        func.value_name(alloca).map_or("an alloca".into(), |it| String::from_utf8_lossy(it.stem));
                    format!("{name} stays in memory, because this `{}` uses its address", func.op(user).name())
                });
            }
            return;
        }
    }
}
