//! Comparing two printed modules, and telling what that has covered.

use std::path::Path;

use backedge_interp::Program;
use backedge_refine::{Behaviour, Effort, Plan, Witness, compare};
use backedge_text::{ParseError, read_module};

use super::{FactOptions, changes};
use crate::finding::{Counts, Gap, Omission, Place, Report};
use crate::scan;

pub fn with_program<T>(text: &str, work: impl FnOnce(Program) -> T) -> Result<T, ParseError> {
    let module = read_module(text.into())?;
    Program::new(&module, &[]).map(work)
}

/// How modules are compared.
#[derive(Clone, Copy)]
pub struct Comparer<'a> {
    pub options: FactOptions,
    /// What the report calls the source.
    pub file: &'a Path,
    pub runs_unchanged: bool,
    /// Is told of each function before it is run, and says whether to go on.
    pub goes_on: &'a (dyn Fn(&str) -> bool + Sync),
}

impl Comparer<'_> {
    pub fn effort(&self, round: u64) -> Effort {
        Effort { seed: self.options.seed.wrapping_add(round), program_steps: self.options.max_steps }
    }

    pub fn with_source<T>(&self, text: &str, work: impl FnOnce(Program) -> T) -> Result<T, ParseError> {
        with_program(text, |mut source| {
            if self.options.reorders_loops {
                source.allow_reordering();
            }
            work(source)
        })
    }

    /// Also returns the counts and the gaps. The inputs of `known` are tried first.
    pub fn compare(&self, before: &str, after: &str, known: &[Behaviour]) -> (Vec<Witness>, Report) {
        let unchanged = changes::unchanged(before, after);
        let plan = Plan {
            effort: self.effort(0),
            known,
            is_changed: &|function| !unchanged.contains(function),
            runs_unchanged: self.runs_unchanged,
            goes_on: self.goes_on,
        };
        let both = |source: Program| {
            with_program(after, |target| {
                let comparison = compare(&source, &target, &plan);
                let coverage = &comparison.coverage;
                let unchecked = coverage.unchecked().map(|(name, why)| self.gap(name, Omission::Unchecked(why.into())));
                let cut_short = coverage.cut_short().map(|(name, limit)| self.gap(name, Omission::CutShort(limit)));
                // The search stops at a fault, so what it has not reached by then says nothing.
                let is_faulty = |name: &String| comparison.witnesses.iter().any(|it| it.function() == name);
                let unreached = coverage.unreached(&target).into_iter().filter(|(name, _)| !is_faulty(name));
                let unreached = unreached.map(|(name, blocks)| self.gap(&name, Omission::Unreached(blocks)));
                let functions = Counts { checked: coverage.checked(), unchecked: coverage.unchecked().count() };
                let gaps = unchecked.chain(cut_short).chain(unreached).collect();
                (comparison.witnesses, Report { functions, gaps, ..Report::default() })
            })
        };
        self.with_source(before, both).flatten().unwrap_or_else(|error| {
            (Vec::new(), none_checked(self.file, before, &format!("backedge cannot read the IR: {}", error.message)))
        })
    }

    fn gap(&self, function: &str, omission: Omission) -> Gap {
        Gap { place: Place { file: self.file.into(), ..Place::default() }, function: function.into(), omission }
    }
}

/// Counts all functions of a module as unchecked.
pub fn none_checked(file: &Path, module: &str, reason: &str) -> Report {
    let place = Place { file: file.into(), ..Place::default() };
    let gap = |body: scan::Body| Gap {
        place: place.clone(),
        function: body.name,
        omission: Omission::Unchecked(reason.into()),
    };
    let gaps: Vec<Gap> = scan::bodies(module).map(gap).collect();
    Report { functions: Counts { checked: 0, unchecked: gaps.len() }, gaps, ..Report::default() }
}
