//! Describes the loops of a module, and then makes each call `@on_iteration(i32 DEPTH)` whenever it repeats.
//!
//! The pass gives every loop a new latch and never thinks of hints, yet each `!llvm.loop` ends up on the new latch.
//!
//! `cargo run --example count_iterations examples/row_sums.ll`

use std::io::Write;

use backedge::{Editor, Module, Pipeline};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let path = std::env::args_os().nth(1).ok_or("give the path of a .ll file")?;
    // A front end keeps its counters in memory, where no analysis can follow them.
    let module = Module::read(backedge::optimize(std::fs::read(path)?, "sroa")?.ir)?;
    for function in module.functions()? {
        for each in function.loops() {
            let count = each.trip_count.expression.as_deref().unwrap_or("an unknown number of");
            eprintln!("{}: a loop at depth {} repeats {count} times", function.name(), each.depth);
            each.hints.iter().for_each(|hint| eprintln!("  hint {hint}"));
            for dependence in function.dependences(&each) {
                let [first, second] = [dependence.first, dependence.second].map(|it| function.opcode(it));
                let distances: Vec<_> = dependence.distances.iter().map(|distance| distance.constant).collect();
                eprintln!("  a {first} may meet a {second}, at distances {distances:?}");
            }
        }
    }
    let pipeline = Pipeline::new().then_run("count-iterations", count_iterations).then("simplifycfg")?;
    Ok(std::io::stdout().write_all(&module.optimize(&pipeline)?.ir)?)
}

fn count_iterations(function: &mut Editor) {
    for each in function.loops() {
        let depth = function.integer(32, each.depth.into());
        for edge in each.back_edges {
            if let Some(latch) = function.split_edge(edge) {
                function.insert_call(function.terminator(latch), "on_iteration", &[depth]);
            }
        }
    }
}
