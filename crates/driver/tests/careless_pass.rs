//! `-loopify-each` must catch passes that mishandle hints, and name them.

use backedge_driver::registry::{Kind, Pass};
use backedge_driver::{Context, Pipeline, Settings, optimize_module};
use backedge_ir::{Function, Hints, Route};
use backedge_text::{Team, read_module};

const NEST: &str = "
define void @nest(ptr %p, i1 %c) {
entry:
  br label %outer
outer:
  store volatile i32 1, ptr %p
  br label %inner
inner:
  store volatile i32 2, ptr %p
  br i1 %c, label %inner, label %latch
latch:
  br i1 %c, label %outer, label %done
done:
  ret void
}";

fn log_of(run: fn(&mut Function, &mut Context)) -> (bool, String) {
    let module = read_module(NEST.into()).unwrap();
    let mut pipeline: Pipeline = "dce,dce,dce".parse().unwrap();
    pipeline.steps[1].pass = Pass::new("suspect", Kind::Function, run, "");
    let settings = Settings { loopify_each: true, verify_each: true, ..Settings::default() };
    let report = optimize_module(&module, &pipeline, &settings, &Team::ALONE, &mut Vec::new()).unwrap().report;
    (report.failed, report.log)
}

#[track_caller]
fn assert_caught(run: fn(&mut Function, &mut Context), fault: &str) {
    let (failed, log) = log_of(run);
    assert!(failed && log.contains(&format!("in function 'nest': after the pass 'suspect', {fault}")), "{log}");
}

fn hints_and_headers(func: &Function) -> [(Hints, backedge_ir::Block); 2] {
    let loops = func.loops();
    let headers: Vec<_> = loops.all().map(|id| loops.header(id)).collect();
    [0, 1].map(|index| (func.loop_hints(headers[index]).clone(), headers[index]))
}

#[test]
fn a_back_edge_rebuilt_from_a_bare_target_loses_its_stamp() {
    let rebuild: fn(&mut Function, &mut Context) = |func, _| {
        let loops = func.loops();
        let edge = loops.back_edge(func, loops.outermost()[0]).unwrap();
        func.redirect(edge, Route::forward(func.target(edge), &[]));
    };
    assert_caught(rebuild, "stamp 1.1 is lost");
}

#[test]
fn a_back_edge_rebuilt_from_its_own_route_keeps_it() {
    let rebuild: fn(&mut Function, &mut Context) = |func, _| {
        let loops = func.loops();
        let edge = loops.back_edge(func, loops.outermost()[0]).unwrap();
        let route = func.route(edge);
        func.redirect(edge, route);
    };
    assert_eq!(log_of(rebuild), (false, String::new()));
}

#[test]
fn hints_on_the_wrong_loop_are_caught() {
    let exchange: fn(&mut Function, &mut Context) = |func, _| {
        let [(outer_hints, outer), (inner_hints, inner)] = hints_and_headers(func);
        func.set_loop_hints(outer, inner_hints);
        func.set_loop_hints(inner, outer_hints);
    };
    assert_caught(exchange, "stamp 1.2 has moved to the loop at %outer");
    let spread: fn(&mut Function, &mut Context) = |func, _| {
        let [(outer_hints, _), (_, inner)] = hints_and_headers(func);
        func.set_loop_hints(inner, outer_hints);
    };
    assert_caught(spread, "stamp 1.1 is repeated");
}

#[test]
fn a_crash_names_the_pass_and_the_function() {
    let (failed, log) = log_of(|_, _| panic!("on purpose"));
    assert!(failed && log.contains("in function 'nest': the pass 'suspect' crashed"), "{log}");
}
