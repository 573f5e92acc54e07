//! `-loopify-each` must catch passes that mishandle hints, and name them.

use backedge_driver::registry::{Kind, Pass};
use backedge_driver::{Context, Pipeline, Settings, optimize_module};
use backedge_ir::{Edge, Function, Hints, Terminator, Value};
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
    log_with(
        Pass::new("suspect", Kind::Function, run, ""),
        Settings { loopify_each: true, verify_each: true, ..Settings::default() },
    )
}

fn log_with(pass: Pass, settings: Settings) -> (bool, String) {
    let module = read_module(NEST.into()).unwrap();
    let mut pipeline: Pipeline = "dce,dce,dce".parse().unwrap();
    pipeline.steps[1].pass = pass;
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
fn a_back_edge_rebuilt_from_the_route_of_an_entry_fails_the_pass() {
    let (failed, log) = log_of(|func, _| {
        let (loops, id) = (func.loops(), func.loops().outermost()[0]);
        let (entry, back) = (loops.entry_edges(func, id).next().unwrap(), loops.back_edge(func, id).unwrap());
        let route = func.route(entry);
        func.redirect(back, route);
    });
    assert!(failed && log.contains("the pass 'suspect' crashed"), "{log}");
}

#[test]
fn a_new_block_that_comes_to_head_a_loop_fails_the_pass() {
    let (failed, log) = log_of(|func, _| {
        let last = func.blocks().last().unwrap();
        let new = func.new_block(last, last, ".again");
        for block in [last, new.block()] {
            func.set_terminator(block, Terminator::Jump(new.route(&[])));
        }
    });
    assert!(failed && log.contains("the pass 'suspect' crashed"), "{log}");
}

#[test]
fn a_loop_pass_that_changes_control_flow_is_verified_unasked() {
    let spoil: fn(&mut Function, &mut Context) = |func, _| {
        let middle = func.split_edge(Edge::new(func.entry(), 0), ".spoiled");
        func.set_terminator(middle, Terminator::Return(Some(Value::TRUE)));
    };
    let (failed, log) = log_with(Pass::new("suspect", Kind::Loop, spoil, ""), Settings::default());
    assert!(failed && log.contains("in function 'nest': the pass 'suspect' left invalid IR"), "{log}");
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
        func.overrule_hints(outer, inner_hints);
        func.overrule_hints(inner, outer_hints);
    };
    assert_caught(exchange, "stamp 1.2 has moved to the loop at %outer");
    let spread: fn(&mut Function, &mut Context) = |func, _| {
        let [(outer_hints, _), (_, inner)] = hints_and_headers(func);
        func.overrule_hints(inner, outer_hints);
    };
    assert_caught(spread, "stamp 1.1 is repeated");
}

#[test]
fn a_crash_names_the_pass_and_the_function() {
    let (failed, log) = log_of(|_, _| panic!("on purpose"));
    assert!(failed && log.contains("in function 'nest': the pass 'suspect' crashed"), "{log}");
}
