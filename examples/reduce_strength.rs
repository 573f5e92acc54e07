//! Strength reduction: gives each product of an induction variable and an invariant an induction variable of its own.
//!
//! ```text
//! i = phi [start], [i + step]        i = phi [start], [i + step]
//! use i * width                  =>  j = phi [start * width], [j + step * width]
//!                                    use j
//! ```
//!
//! `cargo run --example reduce_strength examples/row_sums.ll`

use std::io::Write;

use backedge::{Editor, Instruction, Loop, Module, Pipeline, Value};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let path = std::env::args_os().nth(1).ok_or("give the path of a .ll file")?;
    let pipeline = Pipeline::new().then("sroa")?.then_run("reduce-strength", reduce_strength);
    let optimized = Module::read(std::fs::read(path)?)?.optimize(&pipeline)?;
    Ok(std::io::stdout().write_all(&optimized.ir)?)
}

fn reduce_strength(function: &mut Editor) {
    function.simplify_loops();
    for each in function.loops() {
        let phis = function.instructions(each.header).into_iter().take_while(|&it| function.opcode(it) == "phi");
        for phi in phis.collect::<Vec<_>>() {
            for user in function.users(phi) {
                if reduce(function, &each, phi, user).is_some() {
                    eprintln!("{}: a product at depth {} is now a sum", function.name(), each.depth);
                }
            }
        }
    }
}

fn reduce(function: &mut Editor, each: &Loop, phi: Instruction, product: Instruction) -> Option<()> {
    let (preheader, &[back]) = (each.preheader?, &each.back_edges[..]) else { return None };
    let start = function.incoming(phi, function.edges_from(preheader)[0]);
    let step = invariant_beside(function, each, function.incoming(phi, back).as_instruction()?, "add", phi)?;
    let factor = invariant_beside(function, each, product, "mul", phi)?;

    let mut builder = function.before(function.terminator(preheader))?;
    // It is used twice from here on, and must be the same both times.
    let factor = builder.freeze(factor);
    let (first, stride) = (builder.binary("mul", start, factor), builder.binary("mul", step, factor));
    let scaled = function.add_phi(each.header, first);
    let next = function.before(function.terminator(function.ends(back).0))?.binary("add", scaled.into(), stride);
    function.set_incoming(scaled, back, next);
    function.replace_uses(product, scaled.into());
    function.remove_if_dead(product);
    Some(())
}

/// The other operand, if the instruction combines the phi with something that the loop does not change.
fn invariant_beside(
    function: &Editor,
    each: &Loop,
    instruction: Instruction,
    opcode: &str,
    phi: Instruction,
) -> Option<Value> {
    let operands = (function.opcode(instruction) == opcode).then(|| function.operands(instruction))?;
    let position = operands.iter().position(|&operand| operand == phi.into())?;
    Some(operands[1 - position]).filter(|&other| function.is_invariant(each, other))
}
