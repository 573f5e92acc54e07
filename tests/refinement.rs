//! Every one of our passes must refine random programs that have been given the strongest facts that a run allows.
//! `SEEDS=0:500` runs more than the default few.

mod support;

use std::collections::BTreeSet;
use std::sync::Mutex;

use backedge_driver::registry::{Kind, PASSES, Pass, Run};
use backedge_driver::{Pipeline, Settings, optimize_module};
use backedge_interp::Program;
use backedge_ir::Function;
use backedge_refine::{Behaviour, Coverage, Effort, Verdict, decorate, observe};
use backedge_text::{LocalNames, Team, describe_inst, read_module};
use support::generate::{program, seeds};
use support::{check_each, opt};

/// Functions that are checked on inputs of their own, at some stage of being optimized.
fn random_source(seed: u64) -> String {
    let source = program(seed, 2).replace("define i32 @main", "define internal i32 @unused");
    let stages = ["dce", "sroa", "mem2reg,simplifycfg", "sroa,loop(loop-rotate)"];
    let passes = format!("-passes={}", stages[seed as usize % stages.len()]);
    opt(&[&passes], source.replace("define void @", "define internal void @")).success()
}

fn transforming_passes() -> impl Iterator<Item = &'static Pass> {
    // These have nests of their own in `schedules.rs`.
    let on_nests =
        ["loop-distribute", "loop-fusion", "loop-interchange", "loop-nest", "loop-tile", "loop-vectorize-outer"];
    PASSES.iter().filter(move |pass| pass.kind >= Kind::Function && !on_nests.contains(&pass.name))
}

fn with_random_options(pass: &Pass, random: &mut fastrand::Rng) -> String {
    let flags: Vec<&str> = pass.options.iter().copied().filter(|it| !it.ends_with('=') && random.bool()).collect();
    format!("{}<{}>", pass.name, flags.join(";"))
}

fn optimized(source: &[u8], pipeline: &Pipeline) -> Result<Vec<u8>, String> {
    let (module, mut text) = (read_module(source.into()).unwrap(), Vec::new());
    let settings = Settings { verify_each: true, loopify_each: true, ..Settings::default() };
    let report = optimize_module(&module, pipeline, &settings, &Team::ALONE, &mut text).unwrap().report;
    if report.failed { Err(report.log) } else { Ok(text) }
}

/// The instructions without their metadata, whose numbers a change to another function can shift.
fn code_of(func: &Function) -> Vec<String> {
    let names = LocalNames::new(func);
    func.all_insts().map(|inst| describe_inst(func, &names, inst).split(", !").take(1).collect()).collect()
}

/// How many attributes it has in each place.
fn header_of(func: &Function) -> Vec<usize> {
    let attributes = &func.header().attributes;
    attributes.parameters.iter().chain([&attributes.function]).map(|&set| func.module.attributes(set).len()).collect()
}

/// Checks the passes on one source. Tells whether they changed a function that a compared run entered.
fn compare(text: &[u8], source: &Program, behaviours: &[Behaviour], passes: &str) -> Result<bool, String> {
    let mut pipeline: Pipeline = passes.parse().unwrap();
    let module = read_module(optimized(text, &pipeline)?).unwrap();
    let (target, mut coverage) = (Program::new(&module, &[]).unwrap(), Coverage::new(source));
    for behaviour in behaviours {
        match behaviour.check(&target) {
            Verdict::Differs(witness) => return Err(witness.to_string()),
            verdict => coverage.note(behaviour, &verdict),
        }
    }
    // What the driver does to prepare for a pass is not that pass's change.
    pipeline.steps.iter_mut().for_each(|step| step.pass.run = Run::Function(|_, _| {}));
    let prepared = read_module(optimized(text, &pipeline)?).unwrap();
    let prepared = Program::new(&prepared, &[]).unwrap();
    let has_changed = |after: &Function| {
        let before = prepared.functions().iter().find(|before| before.name() == after.name()).unwrap();
        code_of(before) != code_of(after) || header_of(before) != header_of(after)
    };
    let mut checked = target.functions().iter().filter(|after| coverage.is_checked(&after.name())).peekable();
    Ok(checked.peek().is_some() && (prepared.functions().len() != target.functions().len() || checked.any(has_changed)))
}

/// Returns the passes of which some change was checked.
fn check_source(name: &str, plain: &str, seed: u64) -> Result<Vec<&'static str>, String> {
    let effort = Effort { seed, program_steps: 0 };
    let plain = read_module(plain.into()).unwrap();
    let decorated = decorate(Program::new(&plain, &[]).unwrap(), effort).unwrap();
    let module = read_module(decorated.text.clone()).unwrap();
    let source = Program::new(&module, &[]).unwrap();
    let behaviours: Vec<_> = decorated.observe(&source).chain(observe(&source, effort)).collect();
    let check = |passes: &str| {
        compare(&decorated.text, &source, &behaviours, passes).map_err(|fault| {
            let path = format!("{}/{name}{seed}.ll", env!("CARGO_TARGET_TMPDIR"));
            std::fs::write(&path, &decorated.text).unwrap();
            format!("{path} '{passes}':\n{fault}")
        })
    };
    let (mut random, mut checked) = (fastrand::Rng::with_seed(seed), Vec::new());
    for pass in transforming_passes() {
        checked.extend(check(&with_random_options(pass, &mut random))?.then_some(pass.name));
    }
    if check("default<O2>")? { Ok(checked) } else { Err(format!("{name} with seed {seed} compares nothing")) }
}

#[test]
fn each_pass_refines_its_input() {
    let unchecked = Mutex::new(transforming_passes().map(|pass| pass.name).collect::<BTreeSet<_>>());
    check_each(&seeds(0..12), |&seed| {
        for (name, source) in [
            ("random", &*random_source(seed)),
            ("loops", include_str!("data/loops.ll")),
            ("calls", include_str!("data/calls.ll")),
        ] {
            let checked = check_source(name, source, seed)?;
            unchecked.lock().unwrap().retain(|pass| !checked.contains(pass));
        }
        Ok(())
    });
    let unchecked = unchecked.into_inner().unwrap();
    assert!(unchecked.is_empty(), "these passes changed no function that was checked: {unchecked:?}");
}
