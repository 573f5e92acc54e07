//! `print<nest>`: each loop nest as a tree, with its dependences and what has been assumed.

use backedge_ir::Function;
use backedge_nest::lift::Purpose;
use backedge_nest::print::Printer;

use crate::context::Context;
use crate::nests::Snapshot;
use crate::utils::emit::Emittable;

pub fn run(func: &mut Function, cx: &mut Context) {
    let func = super::dependences::in_loop_form(func);
    let loops = func.loops();
    let snapshot = Snapshot::new(&func, &loops);
    cx.print(format!("Nests in function '{}':", func.name()));
    snapshot.outermost_first(|id| {
        let name = snapshot.names().block(loops.header(id));
        let lifted = snapshot.lift(&[id], Purpose::Transform).and_then(|nest| Emittable::new(&func, nest));
        let tree = lifted
            .map_err(|refusal| cx.print(format!("Loop {name} is not lifted: {}", snapshot.explain(refusal))))
            .ok()?;
        let printer = Printer { func: &func, names: snapshot.names(), nest: &tree.nest, shows_leftovers: true };
        cx.print(format!("Loop {name}:\n{}", printer.tree().trim_end()));
        printer.dependences().iter().for_each(|line| cx.print(format!("  dependence: {line}")));
        printer.guard(&tree.magnitudes).iter().for_each(|line| cx.print(format!("  assumes: {line}")));
        Some(())
    });
}
