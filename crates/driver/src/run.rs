//! A function's way through the pipeline.

use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::{Duration, Instant};

use backedge_ir::{Attr, Function, Hints, PropertyKind};
use backedge_passes::context::{Context, Progress, Report};
use backedge_passes::ipo::Callees;
use backedge_passes::pragmas::loopify;
use backedge_passes::{inspect, loop_form};
use backedge_text::{Writer, describe_node};

use crate::registry::{Kind, Run};
use crate::verdicts::{self, Requests};
use crate::{Pipeline, Settings, Step};

/// Runs a pipeline on one function of the writer's module, and makes it ready to print. Passes that need the other
/// functions are left out.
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

/// A function on its way.
pub(super) struct Subject<'f, 'm> {
    pub func: &'f mut Function<'m>,
    /// Its place among the definitions of the input.
    pub number: usize,
    pub report: &'f mut Report,
}

impl Runner<'_> {
    /// Runs all steps on the functions, each with its place among the definitions, and makes them ready to print.
    pub fn run(&self, batch: &mut [(&mut Function, usize)]) -> Vec<Report> {
        let (mut reports, requests): (Vec<Report>, Vec<Option<Requests>>) =
            batch.iter().map(|(func, _)| self.begin(func)).unzip();
        let all = batch.iter_mut().zip(&mut reports);
        let mut subjects: Vec<Subject> =
            all.map(|((func, number), report)| Subject { func, number: *number, report }).collect();
        self.run_steps(&mut subjects, 0..self.pipeline.steps.len(), None);
        for (subject, requests) in subjects.iter_mut().zip(requests) {
            self.finish(subject);
            if let Some(requests) = requests.filter(|_| !subject.report.failed) {
                subject.report.log += &requests.report(subject.func.module, &subject.report.verdicts);
            }
        }
        reports
    }

    /// Takes down what is to be compared with the end.
    pub fn begin(&self, func: &Function) -> (Report, Option<Requests>) {
        let report = Report { log: self.dump_at_start(func).unwrap_or_default(), ..Report::default() };
        (report, self.settings.report_hints.then(|| Requests::of(func)))
    }

    /// A step goes over all the functions before the next begins, which keeps its code in the processor's caches.
    pub fn run_steps<'m>(&self, batch: &mut [Subject<'_, 'm>], steps: Range<usize>, callees: Option<&Callees<'m>>) {
        let mut progress: Vec<Progress> = batch.iter().map(|_| Progress::default()).collect();
        let optional_steps = self.optional_steps_before(self.pipeline.steps.len());
        for index in steps {
            let (step, optional_so_far) = (&self.pipeline.steps[index], self.optional_steps_before(index + 1));
            for (subject, progress) in batch.iter_mut().zip(&mut progress).filter(|it| !it.0.report.failed) {
                let bisect_number = subject.number * optional_steps + optional_so_far;
                let started = self.settings.time_passes.then(Instant::now);
                let mut cx = self.context(step, subject.number, subject.report, progress);
                guarded(subject.func, &mut cx, step, |func, cx| {
                    if step.pass.kind < Kind::Function || self.may_optimize(func, cx, bisect_number) {
                        self.watched_step(step, func, cx, callees);
                    }
                });
                self.note_time(subject.report, index, started);
            }
        }
    }

    /// It is worked out only for `-opt-bisect-limit`.
    pub fn optional_steps_before(&self, end: usize) -> usize {
        let count = || self.pipeline.steps[..end].iter().filter(|step| step.pass.kind >= Kind::Function).count();
        self.settings.bisect_limit.map_or(0, |_| count())
    }

    pub fn context<'c>(
        &'c self,
        step: &'c Step,
        function_number: usize,
        report: &'c mut Report,
        progress: &'c mut Progress,
    ) -> Context<'c> {
        Context {
            pass: step.pass.name,
            options: &step.options,
            settings: &self.settings.passes,
            report,
            progress,
            function_number,
        }
    }

    pub fn note_time(&self, report: &mut Report, step: usize, started: Option<Instant>) {
        if let Some(started) = started {
            report.times.resize(self.pipeline.steps.len(), Duration::ZERO);
            report.times[step] += started.elapsed();
        }
    }

    /// Makes the function ready to print.
    pub fn finish(&self, subject: &mut Subject) {
        if self.settings.report_hints && !subject.report.failed {
            verdicts::note_survivors(&mut subject.report.verdicts, subject.func);
        }
        let Some(last) = self.pipeline.steps.last().filter(|_| !subject.report.failed) else { return };
        let progress = &mut Progress::default();
        guarded(subject.func, &mut self.context(last, subject.number, subject.report, progress), last, |func, cx| {
            func.lower_edge_data();
            warn_of_unowned_hints(func, cx);
        });
    }

    fn may_optimize(&self, func: &Function, cx: &mut Context, bisect_number: usize) -> bool {
        self.is_within_bisect_limit(bisect_number, &|| func.name().into_owned(), cx) && !func.has_attr(Attr::OptNone)
    }

    pub fn is_within_bisect_limit(&self, number: usize, subject: &dyn Fn() -> String, cx: &mut Context) -> bool {
        let Some(limit) = self.settings.bisect_limit else { return true };
        let verb = if number <= limit { "running" } else { "NOT running" };
        cx.print(format!("BISECT: {verb} pass ({number}) {} on {}", cx.pass, subject()));
        number <= limit
    }

    fn watched_step<'m>(&self, step: &Step, func: &mut Function<'m>, cx: &mut Context, callees: Option<&Callees<'m>>) {
        let (pass, text_before) = (step.pass, self.dump_before(func, cx));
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
        let has_loops = pass.kind == Kind::Loop && func.may_have_loops();
        if has_loops && cx.progress.loops_formed_at != Some(func.version()) {
            loop_form::simplify_loops(func);
            loop_form::close_loops(func);
            cx.progress.loops_formed_at = Some(func.version());
        }
        let control_flow_before = func.cfg_version();
        if pass.kind != Kind::Loop || has_loops {
            run_pass(step, func, cx, callees);
        }
        let has_restructured = pass.kind == Kind::Loop && func.cfg_version() != control_flow_before;
        if self.settings.verify_each || has_restructured || step.foreign.is_some() {
            verify(func, cx);
        }
        for fault in checks_stamps.then(|| loopify::examine(func).faults).into_iter().flatten() {
            cx.fail(func, format!("after the pass '{}', {fault}", pass.name));
        }
        if adds_stamps {
            loopify::remove_stamps(func);
        }
        self.dump_after(func, text_before, cx);
    }
}

/// A pass that found nothing to do is not run again until the function has changed.
fn run_pass<'m>(step: &Step, func: &mut Function<'m>, cx: &mut Context, callees: Option<&Callees<'m>>) {
    let (name, version) = (step.pass.name, func.version());
    let is_repeatable = step.pass.kind >= Kind::Function && step.options.is_empty() && step.foreign.is_none();
    if is_repeatable && cx.progress.was_idle(name, version) {
        return;
    }
    match (&step.foreign, step.pass.run, callees) {
        (Some(run), ..) => run(func),
        (_, Run::Function(run), _) => run(func, cx),
        (_, Run::BottomUp(run), Some(callees)) => run(func, callees, cx),
        _ => {}
    }
    func.settle();
    if is_repeatable && func.version() == version {
        cx.progress.note_idle(name, version);
    }
}

pub(super) fn verify(func: &Function, cx: &mut Context) {
    if let Some(problem) = inspect::invalidity(func) {
        cx.fail(func, format!("the pass '{}' left invalid IR: {problem}", cx.pass));
    }
}

fn guarded<'m>(
    func: &mut Function<'m>,
    cx: &mut Context,
    step: &Step,
    work: impl FnOnce(&mut Function<'m>, &mut Context),
) {
    if catch_unwind(AssertUnwindSafe(|| work(func, cx))).is_err() {
        cx.fail(func, crash_message(step));
    }
}

pub(super) fn crash_message(step: &Step) -> String {
    let advice = if step.foreign.is_none() { "; please report this bug, with the input and the command" } else { "" };
    format!("the pass '{}' crashed{advice}", step.pass.name)
}

pub(super) fn warn_of_unowned_hints(func: &mut Function, cx: &mut Context) {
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
