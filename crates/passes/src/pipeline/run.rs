//! One function's way through the pipeline.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Instant;

use backedge_ir::{Attr, Function, Hints, PropertyKind};
use backedge_text::{Writer, describe_node};

use super::{Context, PassFilter, Pipeline, Report, Settings, verdicts};
use crate::registry::Kind;
use crate::{inspect, lcssa, loop_simplify, loopify};

/// Runs a pipeline, which must not be empty, on one function of the writer's module, and makes it ready to print.
pub fn optimize_function(func: &mut Function, writer: &Writer, pipeline: &Pipeline) -> Report {
    Runner { pipeline, settings: &Settings::default(), writer }.run(func, 0)
}

pub(super) struct Runner<'a> {
    pub pipeline: &'a Pipeline,
    pub settings: &'a Settings,
    pub writer: &'a Writer<'a>,
}

impl Runner<'_> {
    /// Runs all steps on the function, which has this place among the definitions, and makes it ready to print.
    pub fn run(&self, func: &mut Function, function_number: usize) -> Report {
        let mut report = Report::default();
        let requests = self.settings.report_hints.then(|| verdicts::Requests::of(func));
        let optional_steps = self.pipeline.steps.iter().filter(|step| step.pass.kind >= Kind::Function).count();
        let mut bisect_number = function_number * optional_steps;
        for (index, step) in self.pipeline.steps.iter().enumerate() {
            let mut cx = Context { step, settings: self.settings, report: &mut report, function_number };
            let started = self.settings.time_passes.then(Instant::now);
            let is_optional = step.pass.kind >= Kind::Function;
            bisect_number += usize::from(is_optional);
            let is_last = index + 1 == self.pipeline.steps.len();
            let work = || {
                if !is_optional || self.may_optimize(func, &mut cx, bisect_number) {
                    self.watched_step(func, &mut cx);
                }
                if is_last {
                    func.lower_edge_data();
                    warn_of_unowned_hints(func, &mut cx);
                }
            };
            if catch_unwind(AssertUnwindSafe(work)).is_err() {
                let name = step.pass.name;
                let advice = if step.foreign.is_none() {
                    "; please report this bug, with the input and the command"
                } else {
                    ""
                };
                cx.fail(func, format!("the pass '{name}' crashed{advice}"));
            }
            report.times.extend(started.map(|started| started.elapsed()));
            if report.failed {
                break;
            }
        }
        if let Some(requests) = requests.filter(|_| !report.failed) {
            report.log += &requests.report(func, &report.verdicts);
        }
        report
    }

    fn may_optimize(&self, func: &Function, cx: &mut Context, bisect_number: usize) -> bool {
        let within_limit = self.settings.bisect_limit.is_none_or(|limit| bisect_number <= limit);
        if self.settings.bisect_limit.is_some() {
            let verb = if within_limit { "running" } else { "NOT running" };
            cx.print(format!("BISECT: {verb} pass ({bisect_number}) {} on {}", cx.step.pass.name, func.name()));
        }
        within_limit && !func.has_attr(Attr::OptNone)
    }

    fn watched_step(&self, func: &mut Function, cx: &mut Context) {
        let pass = cx.step.pass;
        self.dump(&self.settings.print_before, "Before", func, cx);
        if pass.kind >= Kind::Annotate {
            func.lift_edge_data();
        }
        let checks_stamps = self.settings.loopify_each && pass.kind >= Kind::Function;
        let adds_stamps = checks_stamps && !loopify::is_stamped(func);
        if adds_stamps {
            loopify::stamp(func, cx);
        }
        if pass.kind >= Kind::Function && func.remove_unreachable_blocks() {
            func.settle();
        }
        if pass.kind == Kind::Loop {
            loop_simplify::simplify_loops(func);
            lcssa::close_loops(func);
        }
        (pass.run)(func, cx);
        func.settle();
        let verifies = self.settings.verify_each || cx.step.foreign.is_some();
        if let Some(problem) = verifies.then(|| inspect::invalidity(func)).flatten() {
            cx.fail(func, format!("the pass '{}' left invalid IR: {problem}", pass.name));
        }
        for fault in checks_stamps.then(|| loopify::examine(func).faults).into_iter().flatten() {
            cx.fail(func, format!("after the pass '{}', {fault}", pass.name));
        }
        if adds_stamps {
            loopify::remove_stamps(func);
        }
        self.dump(&self.settings.print_after, "After", func, cx);
    }

    fn dump(&self, filter: &Option<PassFilter>, when: &str, func: &Function, cx: &mut Context) {
        let name = cx.step.pass.name;
        if filter.as_ref().is_some_and(|accepts| accepts(name)) {
            let text = self.writer.function_text(func);
            cx.print(format!("; *** IR Dump {when} {name} on {} ***{}", func.name(), String::from_utf8_lossy(&text)));
        }
    }
}

fn warn_of_unowned_hints(func: &mut Function, cx: &mut Context) {
    let module = func.module;
    for warning in func.take_hint_warnings() {
        let hints = Hints::from_id(module, warning.id).unwrap_or_default();
        let requests: Vec<String> =
            hints.of_kind(module, PropertyKind::Request).map(|it| describe_node(module, it)).collect();
        let message = format!("the loop hint {} belongs to no loop: {}", requests.join(", "), warning.reason);
        cx.warn(func, hints.location(module).as_ref(), message);
    }
}
