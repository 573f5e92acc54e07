//! Every one of our passes must refine random programs that have been given the strongest facts that a run allows.
//! `SEEDS=0:500` runs more than the default few.

mod support;

use backedge_driver::registry::{Kind, PASSES};
use backedge_interp::Program;
use backedge_refine::{Behaviour, Effort, Verdict, decorate, observe};
use backedge_text::read_module;
use support::generate::{program, seeds};
use support::{check_each, opt};

/// Functions that are checked on inputs of their own, at some stage of being optimized.
fn plain_source(seed: u64) -> String {
    let source = program(seed, 2).replace("define i32 @main", "define internal i32 @unused");
    let stages = ["dce", "sroa", "mem2reg,simplifycfg", "sroa,loop(loop-rotate)"];
    let passes = format!("-passes={}", stages[seed as usize % stages.len()]);
    opt(&[&passes], source.replace("define void @", "define internal void @")).success()
}

/// Each pass alone with a random choice of its options, and the whole pipeline.
fn pipelines(seed: u64) -> Vec<String> {
    let mut random = fastrand::Rng::with_seed(seed);
    let alone = PASSES.iter().filter(|pass| pass.kind >= Kind::Function).map(|pass| {
        let flags: Vec<&str> = pass.options.iter().copied().filter(|it| !it.ends_with('=') && random.bool()).collect();
        format!("{}<{}>", pass.name, flags.join(";"))
    });
    alone.chain(["default<O2>".into()]).collect()
}

/// Returns how many functions were compared.
fn compare(behaviours: &[Behaviour], source: &[u8], passes: &str) -> Result<usize, String> {
    let optimized = opt(&[&format!("-passes={passes}")], source);
    if optimized.status != 0 {
        return Err(format!("'{passes}': {}", optimized.err));
    }
    let module = read_module(optimized.out.into()).unwrap();
    let target = Program::new(&module, &[]).unwrap();
    behaviours.iter().try_fold(0, |count, behaviour| match behaviour.check(&target) {
        Verdict::Differs(witness) => Err(format!("'{passes}':\n{witness}")),
        verdict => Ok(count + usize::from(matches!(verdict, Verdict::Refines))),
    })
}

#[test]
fn each_pass_refines_its_input() {
    check_each(&seeds(0..12), |&seed| {
        let effort = Effort { seed, program_steps: 0 };
        let plain = read_module(plain_source(seed).into()).unwrap();
        let decorated = decorate(Program::new(&plain, &[]).unwrap(), effort).unwrap();
        let module = read_module(decorated.text.clone()).unwrap();
        let source = Program::new(&module, &[]).unwrap();
        let behaviours: Vec<_> = decorated.observe(&source).chain(observe(&source, effort)).collect();
        let compared = pipelines(seed).iter().map(|it| compare(&behaviours, &decorated.text, it)).sum();
        match compared {
            Ok(0) => Err(format!("seed {seed} compares nothing")),
            Ok(_) => Ok(()),
            Err(fault) => {
                let path = format!("{}/facts{seed}.ll", env!("CARGO_TARGET_TMPDIR"));
                std::fs::write(&path, &decorated.text).unwrap();
                Err(format!("{path} {fault}"))
            }
        }
    });
}
