//! Turning a switch that only picks constants into a lookup.
//!
//! ```text
//! switch x, other, [3: a, 4: b, 6: c]     =>  i = x - 3; br i <= 3, lookup, other
//! join:  phi [10, a], [42, b], [7, c], …      lookup:  load table[i]; br join
//! ```
//!
//! Results that lie on a line are computed, and small ones are shifted out of one integer. A value between the cases gets
//! the default's results, so those must be constants too, unless the default is never taken.

use backedge_analysis::references::is_same_everywhere;
use backedge_ir::{
    Access, BinaryOp, Block, CastOp, Constant, Edge, EntityRef, Flags, Function, Inst, Int, IntPredicate, Module, Op,
    Terminator, Type, Value,
};

use super::switches::case_constant;
use crate::context::Context;
use crate::utils::cfg::Change;
use crate::utils::cfg::graph::{Graph, is_bare};
use crate::utils::weights;

const MIN_CASES: usize = 3;
/// A table may have this many entries for two cases.
const ENTRIES_PER_TWO_CASES: usize = 5;
const MAX_TABLES: usize = 4;

const TO_LOOKUP: Change = Change("SwitchToLookup", "replaced a switch with a lookup", "switches turned into lookups");

/// The edge on which a case reaches the block that has the phis.
fn arrival(graph: &Graph, edge: Edge) -> Edge {
    let arm = graph.func.target(edge);
    let is_empty = is_bare(graph.func, arm) && graph.func.jump_target(arm).is_some() && !graph.is_header(arm);
    if is_empty { Edge::new(arm, 0) } else { edge }
}

pub fn to_lookup(graph: &mut Graph, cx: &mut Context, block: Block) -> bool {
    let Some((first, rows)) = rows(graph, block) else { return false };
    let func = &mut *graph.func;
    let (module, switch, default) = (func.module, func.terminator(block), Edge::new(block, 0));
    let columns: Vec<Vec<Value>> = func
        .phis(func.target(rows[0]))
        .map(|phi| rows.iter().map(|&edge| func.phi_value(phi, edge)).collect())
        .collect();
    let varying = || columns.iter().filter(|column| column.iter().any(|&value| value != column[0]));
    let fits_table = |&value: &Value| is_same_everywhere(module, value) && is_relocatable_scalar(module, value);
    if !(1..=MAX_TABLES).contains(&varying().count()) || !varying().flatten().all(fits_table) {
        return false;
    }
    TO_LOOKUP.report(cx, func, switch);
    let (tested, lookup) = (func.operand(switch, 0), func.new_block(block, block, ".lookup"));
    let index = if first.is_zero() {
        tested
    } else {
        func.before(switch).binary(BinaryOp::Add, tested, module.const_int(-first))
    };
    let at = func.terminator(lookup.block());
    func.set_location(at, func.location(switch));
    let stem = format!("switch.table.{}", cx.function_number);
    let results: Vec<Value> = columns.iter().map(|column| look_up(func, at, index, column, &stem)).collect();
    let onward = func.route(rows[0]).with_values(&results);
    func.set_terminator(lookup.block(), Terminator::Jump(onward));

    let split = weights::of(func, block).map(|all| [all[1..].iter().sum(), all[0]]);
    let last = module.const_int(Int::new(first.width(), rows.len() as u128 - 1));
    if func.op(func.first_inst(func.target(default))) == Op::Unreachable {
        graph.set_terminator(block, Terminator::Jump(lookup.route(&[])));
    } else {
        let (condition, if_false) = (func.before(switch).icmp(IntPredicate::Ule, index, last), func.route(default));
        graph.set_terminator(block, Terminator::Branch { condition, if_true: lookup.route(&[]), if_false });
        weights::set(graph.func, block, split.as_ref().map(|weights| &weights[..]));
    }
    true
}

/// The least case, and the edge that each value from there on arrives by.
fn rows(graph: &Graph, block: Block) -> Option<(Int, Vec<Edge>)> {
    let (func, module) = (&*graph.func, graph.func.module);
    let is_wanted = func.successor_count(block) > MIN_CASES
        && module.data_layout().is_known
        && module.data_layout().is_native_width(32)
        && module.string_attr(func.header().attributes.function, "no-jump-tables") != Some(b"true");
    let model =
        is_wanted.then(|| arrival(graph, Edge::new(block, 1))).filter(|&model| func.has_phis(func.target(model)))?;
    let like_model = |edge| {
        Some(arrival(graph, edge))
            .filter(|&it| func.target(it) == func.target(model) && func.closes_loop(it) == func.closes_loop(model))
    };
    let case = |edge| Some((module.int(case_constant(func, edge)).filter(|it| it.width() <= 64)?, like_model(edge)?));
    let cases: Vec<(Int, Edge)> = func.out_edges(block).skip(1).map(case).collect::<Option<_>>()?;
    let first = cases.iter().map(|case| case.0).min_by_key(|it| it.signed())?;
    let span = cases.iter().map(|case| (case.0 - first).unsigned()).max()?;
    let mut rows =
        vec![None; usize::try_from(span).ok().filter(|&span| span < cases.len() * ENTRIES_PER_TWO_CASES / 2)? + 1];
    cases.iter().for_each(|&(value, edge)| rows[(value - first).unsigned() as usize] = Some(edge));
    let default = Edge::new(block, 0);
    let filler = if func.op(func.first_inst(func.target(default))) == Op::Unreachable {
        Some(model)
    } else {
        like_model(default)
    };
    Some((first, rows.into_iter().map(|row| row.or(filler)).collect::<Option<_>>()?))
}

fn look_up(func: &mut Function, at: Inst, index: Value, column: &[Value], stem: &str) -> Value {
    let (module, ty) = (func.module, func.ty(column[0]));
    if column.iter().all(|&value| value == column[0]) {
        return column[0];
    }
    let mut builder = func.before(at);
    if let Some(ints) = column.iter().map(|&value| module.int(value)).collect::<Option<Vec<Int>>>() {
        let (step, width) = (ints[1] - ints[0], ints[0].width());
        if ints.windows(2).all(|pair| pair[1] - pair[0] == step) {
            let index = builder.resize(index, ty, CastOp::ZExt);
            let scaled = builder.binary(BinaryOp::Mul, index, module.const_int(step));
            return builder.binary(BinaryOp::Add, scaled, column[0]);
        }
        let total = (ints.len() as u64 * u64::from(width)).next_power_of_two().max(32);
        if let Some(total) =
            u32::try_from(total).ok().filter(|&total| total <= 64 && module.data_layout().is_native_width(total))
        {
            let packed = ints.iter().rev().fold(0, |packed, int| packed << width | int.unsigned());
            let index = builder.resize(index, module.int_type(total), CastOp::ZExt);
            let shift = builder.binary(BinaryOp::Mul, index, module.const_int(Int::new(total, width.into())));
            let shifted = builder.binary(BinaryOp::LShr, module.const_int(Int::new(total, packed)), shift);
            return builder.cast(CastOp::Trunc, shifted, ty);
        }
    }
    let table = module.add_constant(
        stem,
        at.index(),
        module.const_aggregate(module.array_type(column.len() as u64, ty), column),
    );
    let pointer: Type = module.constant_type(table);
    let index = builder.resize(index, module.index_type(pointer), CastOp::ZExt);
    let address = builder.add_inst(Op::Gep(ty), Flags::INBOUNDS, pointer, &[table, index]);
    builder.load(ty, address, Access::simple(module.abi_align(ty))).into()
}

/// Whether an object file can hold it: a number, null, or a global's address plus an offset.
fn is_relocatable_scalar(module: &Module, value: Value) -> bool {
    let ty = module.constant_type(value);
    match module.constant(value) {
        _ if module.is_aggregate(ty) || module.is_vector(ty) => false,
        Some(Constant::Expression(it)) => {
            matches!(it.op, Op::Gep(_))
                && it.operands[1..].iter().all(|&index| module.int(index).is_some())
                && is_relocatable_scalar(module, it.operands[0])
        }
        // Under ARM's ROPI and RWPI, which the IR does not show, an address is known only as the program runs.
        Some(Constant::Global(_)) => !module
            .architecture()
            .is_some_and(|it| (it.starts_with(b"arm") && !it.starts_with(b"arm64")) || it.starts_with(b"thumb")),
        other => matches!(other, None | Some(Constant::Int(_) | Constant::Float(_) | Constant::Zero)),
    }
}
