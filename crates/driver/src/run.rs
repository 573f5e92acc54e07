//! A function's way through the pipeline.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Instant;

use backedge_ir::{Attr, Function, Hints, PropertyKind};
use backedge_text::{Writer, describe_node};

use crate::registry::Kind;
use crate::{Pipeline, Settings, Step, verdicts};
use backedge_passes::context::{Context, PassFilter, Progress, Report};
use backedge_passes::inspect;
use backedge_passes::loop_form;
use backedge_passes::pragmas::loopify;

/// Runs a pipeline, which must not be empty, on one function of the writer's module, and makes it ready to print.
pub fn optimize_function(func: &mut Function, writer: &Writer, pipeline: &Pipeline) -> Report {
    optimize_function_with(func, writer, pipeline, &Settings::default())
}

pub fn optimize_function_with(
    func: &mut Function,
    writer: &Writer,
    pipeline: &Pipeline,
    settings: &Settings,
) -> Report {
    Runner { pipeline, settings, writer }.run(&mut [(func, 0)]).swap_remove(0)
}

pub(super) struct Runner<'a> {
    pub pipeline: &'a Pipeline,
    pub settings: &'a Settings,
    pub writer: &'a Writer<'a>,
}

impl Runner<'_> {
    /// Runs all steps on the functions, each with its place among the definitions, and makes them ready to print.
    ///
    /// A step goes over all of them before the next begins, which keeps its code in the processor's caches.
    pub fn run(&self, batch: &mut [(&mut Function, usize)]) -> Vec<Report> {
        let mut reports: Vec<Report> = batch.iter().map(|_| Report::default()).collect();
        let mut progress: Vec<Progress> = batch.iter().map(|_| Progress::default()).collect();
        let asked = batch.iter().filter(|_| self.settings.report_hints);
        let requests: Vec<_> = asked.map(|(func, _)| verdicts::Requests::of(func)).collect();
        let is_optional = |step: &&Step| step.pass.kind >= Kind::Function;
        let optional_steps = self.pipeline.steps.iter().filter(is_optional).count();
        let mut optional_so_far = 0;
        for (index, step) in self.pipeline.steps.iter().enumerate() {
            optional_so_far += usize::from(is_optional(&step));
            let is_last = index + 1 == self.pipeline.steps.len();
            let all = batch.iter_mut().zip(&mut progress).zip(&mut reports);
            for (((func, function_number), progress), report) in all.filter(|it| !it.1.failed) {
                let bisect_number = is_optional(&step).then_some(*function_number * optional_steps + optional_so_far);
                let cx = Context {
                    pass: step.pass.name,
                    options: &step.options,
                    settings: &self.settings.passes,
                    report,
                    progress,
                    function_number: *function_number,
                };
                self.guarded_step(step, func, cx, bisect_number, is_last);
            }
        }
        for (((func, _), report), requests) in batch.iter().zip(&mut reports).zip(requests) {
            if self.pipeline.steps.is_empty() {
                verdicts::note_survivors(&mut report.verdicts, func);
            }
            if !report.failed {
                report.log += &requests.report(func, &report.verdicts);
            }
        }
        reports
    }

    fn guarded_step(
        &self,
        step: &Step,
        func: &mut Function,
        mut cx: Context,
        bisect_number: Option<usize>,
        is_last: bool,
    ) {
        let started = self.settings.time_passes.then(Instant::now);
        let work = || {
            if bisect_number.is_none_or(|number| self.may_optimize(func, &mut cx, number)) {
                self.watched_step(step, func, &mut cx);
            }
            if is_last {
                if self.settings.report_hints {
                    verdicts::note_survivors(&mut cx.report.verdicts, func);
                }
                func.lower_edge_data();
                warn_of_unowned_hints(func, &mut cx);
            }
        };
        if catch_unwind(AssertUnwindSafe(work)).is_err() {
            let name = cx.pass;
            let advice =
                if step.foreign.is_none() { "; please report this bug, with the input and the command" } else { "" };
            cx.fail(func, format!("the pass '{name}' crashed{advice}"));
        }
        cx.report.times.extend(started.map(|started| started.elapsed()));
    }

    fn may_optimize(&self, func: &Function, cx: &mut Context, bisect_number: usize) -> bool {
        let within_limit = self.settings.bisect_limit.is_none_or(|limit| bisect_number <= limit);
        if self.settings.bisect_limit.is_some() {
            let verb = if within_limit { "running" } else { "NOT running" };
            cx.print(format!("BISECT: {verb} pass ({bisect_number}) {} on {}", cx.pass, func.name()));
        }
        within_limit && !func.has_attr(Attr::OptNone)
    }

    fn watched_step(&self, step: &Step, func: &mut Function, cx: &mut Context) {
        let pass = step.pass;
        self.settings.print_before.iter().for_each(|filter| self.dump(filter, "Before", func, cx));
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
        if pass.kind == Kind::Loop && func.may_have_loops() && cx.progress.loops_formed_at != Some(func.version()) {
            loop_form::simplify_loops(func);
            loop_form::close_loops(func);
            cx.progress.loops_formed_at = Some(func.version());
        }
        let control_flow_before = func.cfg_version();
        if pass.kind != Kind::Loop || func.may_have_loops() {
            match &step.foreign {
                Some(run) => run(func),
                None => (pass.run)(func, cx),
            }
            func.settle();
        }
        let has_restructured = pass.kind == Kind::Loop && func.cfg_version() != control_flow_before;
        let verifies = self.settings.verify_each || has_restructured || step.foreign.is_some();
        if let Some(problem) = verifies.then(|| inspect::invalidity(func)).flatten() {
            cx.fail(func, format!("the pass '{}' left invalid IR: {problem}", pass.name));
        }
        for fault in checks_stamps.then(|| loopify::examine(func).faults).into_iter().flatten() {
            cx.fail(func, format!("after the pass '{}', {fault}", pass.name));
        }
        if adds_stamps {
            loopify::remove_stamps(func);
        }
        self.settings.print_after.iter().for_each(|filter| self.dump(filter, "After", func, cx));
    }

    fn dump(&self, accepts: &PassFilter, when: &str, func: &Function, cx: &mut Context) {
        let name = cx.pass;
        if accepts(name) {
            let text = self.writer.function_text(func);
            cx.print(format!("; *** IR Dump {when} {name} on {} ***{}", func.name(), String::from_utf8_lossy(&text)));
        }
    }
}

fn warn_of_unowned_hints(func: &mut Function, cx: &mut Context) {
    let module = func.module;
    for warning in func.take_hint_warnings() {
        let hints = Hints::from_id(module, warning.id).unwrap_or_default();
        let asked = hints.of_kind(module, PropertyKind::Request).filter(|&it| verdicts::is_asked(module, it));
        let requests: Vec<String> = asked.map(|it| describe_node(module, it)).collect();
        if requests.is_empty() {
            continue;
        }
        let message = format!("the loop hint {} belongs to no loop: {}", requests.join(", "), warning.reason);
        cx.warn(func, hints.location(module).as_ref(), message);
    }
}
