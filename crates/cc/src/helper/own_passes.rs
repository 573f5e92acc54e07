//! Running our own passes on a function. Its body comes back only if they have changed it.

use std::io;

use backedge_driver::{PassSettings, Pipeline, RemarkKind, Report, Settings, optimize_function_with};
use backedge_ir::{Function, Module, Transform};
use backedge_passes::context::{Deed, Processor, Verdict as PassVerdict};
use backedge_text::{Part, Writer, read_function, read_module};

use super::protocol::{Command, Diagnostic, Place, Target};
use super::{Session, tags};
use crate::messages::causes::Scene;
use crate::messages::ledger::Verdict;

/// What a pass of ours has said of one copy of a source loop.
pub struct Answer {
    pub source: usize,
    pub transform: Transform,
    pub verdict: Verdict,
}

/// How a run has ended. On an error the function is as LLVM had it.
pub type Run = Result<Outcome, String>;

pub struct Outcome {
    pub is_changed: bool,
    pub answers: Vec<Answer>,
}

impl Session<'_> {
    /// A module with a copy of the current function, on which LLVM has run `preparation`.
    pub(super) fn fetch_body(&mut self, preparation: &str) -> io::Result<Result<Module, String>> {
        let text: Result<String, String> = self.shim.ask(&Command::Body { text: preparation })?;
        let unreadable =
            |error: backedge_text::ParseError| format!("backedge cannot read the function: {}", error.message);
        Ok(text.and_then(|text| read_module(text.into_bytes()).map_err(unreadable)))
    }

    pub(super) fn run_own_passes(&mut self, preparation: &str, passes: &str) -> io::Result<Run> {
        let module = match self.fetch_body(preparation)? {
            Ok(module) => module,
            Err(reason) => return Ok(Err(reason)),
        };
        let mut func = match only_function(&module) {
            Ok(func) => func,
            Err(reason) => return Ok(Err(reason)),
        };
        let (before, writer) = (func.clone(), Writer::new(&module));
        let pipeline: Pipeline = passes.parse().map_err(io::Error::other)?;
        let (explain_nests, processor) = (self.invocation.options.explain, Some(self.processor()?));
        let passes =
            PassSettings { record_remarks: true, mark_nests: true, explain_nests, processor, ..Default::default() };
        let settings = Settings { passes, ..Default::default() };
        let report = optimize_function_with(&mut func, &writer, &pipeline, &settings);
        if report.failed {
            let fault = report.log.lines().last().unwrap_or_default();
            return Ok(Err(format!("backedge has failed: {}", fault.split_once("': ").map_or(fault, |it| it.1))));
        }
        let is_changed = report.remarks.iter().any(|remark| remark.kind == RemarkKind::Passed);
        if is_changed && let Some(fault) = self.send_body(&writer, &func)? {
            return Ok(Err(format!(
                "LLVM rejects what backedge has made of the function (please report this): {fault}"
            )));
        }
        self.pass_on_remarks(&report)?;
        for text in &report.explanations {
            self.shim.order(&Command::Print { text });
        }
        Ok(Ok(Outcome { is_changed, answers: self.answers(before, &report) }))
    }

    fn processor(&mut self) -> io::Result<Processor> {
        let Target { vector_bits, vector_registers, l1_bytes, l2_bytes } = self.shim.ask(&Command::Target)?;
        let last =
            self.invocation.last_flag(&["-fvectorize", "-fno-vectorize", "-ftree-vectorize", "-fno-tree-vectorize"]);
        let vector_bits = if last.is_some_and(|flag| flag.starts_with("-fno-")) { 0 } else { vector_bits };
        Ok(Processor { vector_bits, registers: vector_registers, cache_bytes: [l1_bytes, l2_bytes] })
    }

    fn send_body(&mut self, writer: &Writer, func: &Function) -> io::Result<Option<String>> {
        let print = |part| match part {
            Part::Items(range) => writer.print_items(range),
            Part::Function(_) => Ok(writer.print_function(func)),
        };
        match writer.parts().into_iter().map(print).collect() {
            Ok(chunks) => self.shim.ask(&Command::Replace { text: &String::from_utf8_lossy(&writer.join(chunks)) }),
            Err(error) => Ok(Some(error.message)),
        }
    }

    fn pass_on_remarks(&mut self, report: &Report) -> io::Result<()> {
        for remark in &report.remarks {
            if self.shim.ask(&Command::WantsRemarks { text: remark.pass })? {
                let kind = if remark.kind == RemarkKind::Passed { Diagnostic::Passed } else { Diagnostic::Missed };
                let place = remark.location.clone().map(|it| Place { file: it.file, line: it.line, column: it.column });
                let (pass, name, function, text) = (remark.pass, remark.name, &*remark.function, &*remark.message);
                self.shim.order(&Command::Say { kind, pass, name, function, place: place.as_ref(), text });
            }
        }
        Ok(())
    }

    fn answers(&self, mut before: Function, report: &Report) -> Vec<Answer> {
        before.lift_edge_data();
        let (loops, mut answers) = (before.loops(), Vec::new());
        for id in loops.all() {
            let hints = before.loop_hints(loops.header(id));
            let Some(source) = tags::number(before.module, hints) else { continue };
            let scene = Scene { func: &before, id, invocation: &self.invocation };
            for said in hints.nodes().filter_map(|request| report.verdicts.get(hints.origin(), request)) {
                let verdict = match said {
                    PassVerdict::Applied(Deed::Withheld(_)) => continue,
                    // The count is that of the header's runs, which can be one more than the body's.
                    PassVerdict::Applied(Deed::UnrolledFully { .. }) => Verdict::Applied("unrolled fully".into()),
                    PassVerdict::Applied(deed) => Verdict::Applied(deed.to_string()),
                    PassVerdict::Refused(_, obstacle) => scene.refusal_by_us(obstacle),
                    shortfall => Verdict::Refused(shortfall.to_string().into()),
                };
                answers.push(Answer { source, transform: said.transform(), verdict });
            }
        }
        answers
    }
}

pub fn only_function(module: &Module) -> Result<Function<'_>, String> {
    let id = module.definitions().next().ok_or("the function has no body")?;
    read_function(module, id).map_err(|error| format!("backedge cannot read the function: {}", error.message))
}
