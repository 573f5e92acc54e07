//! Turning verdicts into findings: where they are, in whose words, and how sure.

use std::collections::BTreeSet;
use std::path::Path;

use super::source::{LoopNumber, SourceLoop};
use super::suspects::Sighting;
use super::verdict::Verdict;
use super::{Audit, suspects, written};
use crate::finding::{FRONT_END, Finding, Kind, Place, UNKNOWN};
use crate::scan;

impl Audit<'_> {
    /// Each with the loop that it is about. `result` is what the pipeline makes of the stamped module.
    pub fn findings(&self, verdicts: &[Verdict], result: &str) -> Vec<(LoopNumber, Finding)> {
        let compilation = self.session.compilation;
        let is_request = |verdict: &Verdict| !self.stamped.loops[verdict.about].is_stamped;
        let own_result = verdicts.iter().any(is_request).then(|| self.session.output(&compilation.unchanged()));
        let own_shapes = own_result.and_then(Result::ok).as_deref().map(suspects::shapes).unwrap_or_default();
        let shapes = std::cell::LazyCell::new(|| suspects::shapes(result));
        let input = std::cell::LazyCell::new(|| compilation.input_text());
        let mut seen = BTreeSet::new();
        let mut findings = Vec::new();
        for verdict in verdicts {
            let (source, step) = (&self.stamped.loops[verdict.about], &verdict.blame.step);
            if !seen.insert((verdict.about, verdict.kind, &step.pass, &step.function)) {
                continue;
            }
            let hint = written::hint_words(source);
            let subject = hint.as_ref().map_or("the loop's stamp".into(), |hint| format!("'{hint}'"));
            let mut notes = Vec::new();
            if step.pass.is_none() {
                notes.push("the pass was not found: either time ran out, or LLVM prints no dump after it".into());
            }
            if source.function != *step.function {
                notes.push(format!("the loop is a copy of one in '{}'", source.function));
            }
            if is_request(verdict)
                && step.pass.as_deref() != Some(FRONT_END)
                && own_shapes.get(&*verdict.seen_in) != shapes.get(&*verdict.seen_in)
            {
                notes.push(
                    "not confirmed: the command itself, without the audit's marks, does not give the same code".into(),
                );
            }
            findings.push((
                verdict.about,
                Finding {
                    kind: verdict.kind,
                    pass: step.pass.as_deref().unwrap_or(UNKNOWN).into(),
                    function: step.function.to_string(),
                    place: source.place.clone().unwrap_or_else(|| place_in_ir(&compilation.file(), &input, source)),
                    hint,
                    message: format!("{subject} {}", verdict.predicate),
                    notes,
                    before: verdict.blame.before.clone(),
                    after: verdict.blame.after.clone(),
                    reproducer: None,
                },
            ));
        }
        findings
    }
}

pub fn dropped_by_front_end(source: &SourceLoop) -> Option<Finding> {
    let hint = written::dropped_options(source)?;
    Some(Finding {
        kind: Kind::HintIgnored,
        pass: FRONT_END.into(),
        function: source.function.clone(),
        place: source.place.clone()?,
        message: format!("'{hint}' is never read: the front end drops it because of unroll(full)"),
        hint: Some(hint),
        notes: Vec::new(),
        before: None,
        after: None,
        reproducer: None,
    })
}

/// No finding must not be taken to mean that pragmas are obeyed, where the command does not get that far.
pub fn unread_note(audit: &Audit) -> Option<String> {
    let passes = &audit.pipeline.passes;
    let has_requests = audit.stamped.loops.iter().any(|source| !source.requests.is_empty());
    (has_requests && !passes.is_empty() && passes.iter().all(|pass| pass.name != "loop-vectorize")).then(|| {
        let file = audit.session.compilation.file();
        format!(
            "{}: the passes that act on pragmas do not run here (-O0 or ThinLTO), so only losses are found",
            file.display()
        )
    })
}

pub fn unfollowed_note(audit: &Audit, doubtful: &BTreeSet<Sighting>) -> Option<String> {
    let functions: BTreeSet<&str> = doubtful.iter().map(|(_, function)| function.as_str()).collect();
    (!functions.is_empty()).then(|| {
        format!(
            "{}: stamps may also be lost in these functions, which are too costly to follow in so large a module: {}",
            audit.session.compilation.file().display(),
            Vec::from_iter(functions).join(", ")
        )
    })
}

/// For IR without debug info: the line of the loop's header in the input, if that is text.
fn place_in_ir(file: &Path, input: &str, source: &SourceLoop) -> Place {
    let body = scan::bodies(input).find(|body| body.name == source.function);
    let offset = body.and_then(|body| Some(body.offset + body.blocks().get(source.header)?.range.start));
    Place::in_text(file.into(), input, offset)
}
