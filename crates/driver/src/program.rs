//! A module's way through a pipeline that has module passes. All bodies are read first, and printed last.
//!
//! The pipeline falls into stages: function passes, which run on all functions side by side; walks up the call graph, where
//! the functions of one wave do; and module passes, which run alone.

use std::cmp::Reverse;
use std::io::{self, Write};
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Mutex, PoisonError};
use std::time::Instant;

use backedge_ir::{Function, GlobalId, Module};
use backedge_passes::context::{Context, Progress, Verdicts};
use backedge_passes::ipo::{Callees, Program};
use backedge_text::{BodyReader, Joiner, ParseError, Part, Team};
use rustc_hash::FxHashMap;

use crate::registry::Run;
use crate::run::{self, Runner, Subject};
use crate::verdicts::Requests;
use crate::{Outcome, Report, Step};

/// How many instructions make a batch.
const BATCH_SIZE: usize = 4000;
/// With fewer than this in all, waking another thread costs more than it saves.
const SHARED_SIZE: usize = 200;

struct Stages<'a, 'm> {
    runner: &'a Runner<'a>,
    team: &'a Team,
    program: Program<'m>,
    numbers: FxHashMap<GlobalId, usize>,
    /// By the numbers of the functions, and then that of the module passes.
    reports: Vec<Report>,
}

pub(super) fn optimize(
    module: &Module,
    runner: &Runner,
    team: &Team,
    out: &mut (dyn Write + Send),
) -> Result<Outcome, ParseError> {
    let ids: Vec<GlobalId> = module.definitions().collect();
    let read = team.map_with(|| BodyReader::new(module), ids.iter(), |reader, &id| reader.read(id));
    let functions: Vec<Function> = read.into_iter().collect::<Result<_, _>>()?;
    let (mut reports, requests): (Vec<Report>, Vec<Option<Requests>>) =
        functions.iter().map(|func| runner.begin(func)).unzip();
    reports.push(Report::default());
    let numbers = ids.into_iter().zip(0..).collect();
    let mut stages = Stages { runner, team, program: Program { module, functions }, numbers, reports };
    let written = match stages.run_all() {
        true => stages.print(out)?,
        false => Ok(()),
    };
    let mut verdicts = Verdicts::default();
    stages.reports.iter_mut().for_each(|report| verdicts.absorb(std::mem::take(&mut report.verdicts)));
    let (mut whole, has_failed) = (Report::default(), stages.has_failed());
    for (mut report, requests) in stages.reports.into_iter().zip(requests.into_iter().chain([None])) {
        report.log.extend(requests.filter(|_| !has_failed).map(|requests| requests.report(module, &verdicts)));
        whole.absorb(report);
    }
    Ok(Outcome { report: whole, written })
}

fn is_on_module(step: &Step) -> bool {
    matches!(step.pass.run, Run::Module(_))
}

impl<'m> Stages<'_, 'm> {
    fn has_failed(&self) -> bool {
        self.reports.iter().any(|report| report.failed)
    }

    /// Returns whether all went well.
    fn run_all(&mut self) -> bool {
        let (steps, mut start) = (&self.runner.pipeline.steps, 0);
        for stage in steps.chunk_by(|a, b| a.is_bottom_up == b.is_bottom_up && !is_on_module(a) && !is_on_module(b)) {
            let range = start..start + stage.len();
            start = range.end;
            match stage[0].pass.run {
                Run::Module(run) => self.run_on_module(range.start, run),
                _ if stage[0].is_bottom_up => self.walk_up(range),
                _ => {
                    let mut functions = std::mem::take(&mut self.program.functions);
                    self.run_side_by_side(&mut functions, range, None);
                    self.program.functions = functions;
                }
            }
            if self.has_failed() {
                return false;
            }
        }
        true
    }

    fn walk_up(&mut self, steps: Range<usize>) {
        let (mut callees, waves) = Callees::plan_walk(&self.program.functions);
        let mut waiting: Vec<Option<Function>> = self.program.functions.drain(..).map(Some).collect();
        for wave in waves {
            let mut functions: Vec<Function> = wave.into_iter().filter_map(|place| waiting[place].take()).collect();
            if !self.run_side_by_side(&mut functions, steps.clone(), Some(&callees)) {
                return;
            }
            functions.into_iter().for_each(|func| callees.finish(func));
            self.program.module.forget_call_traits();
        }
        self.program.functions = callees.into_functions();
    }

    /// Returns whether all went well.
    fn run_side_by_side(
        &mut self,
        functions: &mut [Function<'m>],
        steps: Range<usize>,
        callees: Option<&Callees<'m>>,
    ) -> bool {
        let (runner, last) = (self.runner, &self.runner.pipeline.steps[steps.end - 1]);
        self.for_each_batch(functions, |batch| {
            batch.iter_mut().for_each(|subject| subject.func.see_published_headers());
            runner.run_steps(batch, steps.clone(), callees);
            // The function may be gone by the end.
            for Subject { func, number, report } in batch.iter_mut().filter(|it| !it.report.failed) {
                run::warn_of_unowned_hints(func, &mut runner.context(last, *number, report, &mut Progress::default()));
            }
        })
    }

    /// Large functions go first, so that none is left to run alone. Returns whether all went well.
    fn for_each_batch(&mut self, functions: &mut [Function<'m>], work: impl Fn(&mut [Subject<'_, 'm>]) + Sync) -> bool {
        let numbers: Vec<usize> = functions.iter().map(|func| self.numbers[&func.id]).collect();
        let mut reports: Vec<Report> =
            numbers.iter().map(|&number| std::mem::take(&mut self.reports[number])).collect();
        let all = functions.iter_mut().zip(&numbers).zip(&mut reports);
        let mut subjects: Vec<Subject> =
            all.map(|((func, &number), report)| Subject { func, number, report }).collect();
        subjects.sort_by_key(|subject| Reverse(subject.func.inst_count()));
        let total: usize = subjects.iter().map(|subject| subject.func.inst_count()).sum();
        let limit = BATCH_SIZE.min(total / self.team.size() / 8);
        let (mut batches, mut rest) = (Vec::new(), &mut subjects[..]);
        while !rest.is_empty() {
            let sizes =
                rest.iter().scan(0, |sum, subject| Some(std::mem::replace(sum, *sum + subject.func.inst_count())));
            let length = sizes.take_while(|&before| before <= limit).count();
            batches.extend(rest.split_off_mut(..length));
        }
        let team = if batches.len() > 1 && total >= SHARED_SIZE { self.team } else { &Team::ALONE };
        team.map(batches.into_iter(), &work);
        let is_well = reports.iter().all(|report| !report.failed);
        numbers.into_iter().zip(reports).for_each(|(number, report)| self.reports[number] = report);
        is_well
    }

    fn run_on_module(&mut self, index: usize, run: fn(&mut Program, &mut Context)) {
        let (runner, step, program) = (self.runner, &self.runner.pipeline.steps[index], &mut self.program);
        let (started, count) = (runner.settings.time_passes.then(Instant::now), self.numbers.len());
        let (report, progress) = (&mut self.reports[count], &mut Progress::default());
        let cx = &mut runner.context(step, count, report, progress);
        // The module counts as one more function.
        let bisect_number =
            count * runner.optional_steps_before(runner.pipeline.steps.len()) + runner.optional_steps_before(index + 1);
        if !runner.is_within_bisect_limit(bisect_number, &|| "the module".into(), cx) {
            return;
        }
        let work = || {
            let dumped = program.functions.iter().filter_map(|func| Some((func.id, runner.dump_before(func, cx)?)));
            let mut texts: FxHashMap<GlobalId, String> = dumped.collect();
            run(program, cx);
            program.module.forget_call_traits();
            for func in &mut program.functions {
                func.settle();
                if runner.settings.verify_each {
                    run::verify(func, cx);
                }
                runner.dump_after(func, texts.remove(&func.id), cx);
            }
        };
        if catch_unwind(AssertUnwindSafe(work)).is_err() {
            cx.print(format!("error: {}", run::crash_message(step)));
            report.failed = true;
        }
        runner.note_time(report, index, started);
    }

    fn print(&mut self, out: &mut (dyn Write + Send)) -> Result<io::Result<()>, ParseError> {
        let (runner, mut functions) = (self.runner, std::mem::take(&mut self.program.functions));
        if !self.for_each_batch(&mut functions, |batch| batch.iter_mut().for_each(|subject| runner.finish(subject))) {
            return Ok(Ok(()));
        }
        self.program.module.close_gaps_in_numbers();
        let mut bodies: FxHashMap<GlobalId, Function> = functions.into_iter().map(|func| (func.id, func)).collect();
        let with_body = |part| if let Part::Function(id) = part { (part, bodies.remove(&id)) } else { (part, None) };
        let jobs: Vec<(Part, Option<Function>)> = runner.writer.parts().into_iter().map(with_body).collect();
        let output = Mutex::new((Joiner::new(runner.writer, out), Ok(())));
        let printed = self.team.map(jobs.into_iter().enumerate(), |(place, (part, func))| {
            let chunk = match (part, func) {
                (Part::Items(range), _) => runner.writer.print_items(range)?,
                (_, Some(func)) if !runner.settings.discard_output => runner.writer.print_function(&func),
                _ => Default::default(),
            };
            let (joiner, written) = &mut *output.lock().unwrap_or_else(PoisonError::into_inner);
            if written.is_ok() {
                *written = joiner.add(place, chunk);
            }
            Ok(())
        });
        printed.into_iter().collect::<Result<(), ParseError>>()?;
        let (joiner, written) = output.into_inner().unwrap_or_else(PoisonError::into_inner);
        Ok(written.and_then(|()| joiner.finish()))
    }
}
