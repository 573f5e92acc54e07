//! Random programs through random orders of all passes. `SEEDS=0:5000` runs more than the default few.

mod support;

use backedge_driver::registry::{Kind, PASSES};
use support::generate::{program, seeds};
use support::{check_each, llvm, opt};

const FUNCTIONS: usize = 6;

fn passes(seed: u64) -> String {
    let mut rng = fastrand::Rng::with_seed(seed);
    let transforms: Vec<_> = PASSES.iter().filter(|pass| pass.kind >= Kind::Function).collect();
    let mut steps = vec![["sroa", "sroa", "mem2reg", "dce", "default<O2>"][rng.usize(..5)].to_owned()];
    for _ in 0..8 {
        let pass = rng.choice(&transforms).unwrap();
        let flags: Vec<&str> =
            pass.options.iter().copied().filter(|option| !option.ends_with(['=', 'N']) && rng.bool()).collect();
        steps.push(format!("{}<{}>", pass.name, flags.join(";")));
    }
    format!("-passes={}", steps.join(","))
}

/// Where a seed has failed, its program is kept for a look.
fn fault(seed: u64, what: &str) -> String {
    let path = format!("{}/seed{seed}.ll", env!("CARGO_TARGET_TMPDIR"));
    std::fs::write(&path, program(seed, FUNCTIONS)).unwrap();
    format!("{path} '{}': {what}", passes(seed))
}

#[test]
fn passes_keep_the_ir_valid_and_every_stamp_in_place() {
    check_each(&seeds(0..40), |&seed| {
        let (source, passes) = (program(seed, FUNCTIONS), passes(seed));
        let checked = opt(&[&passes, "-j3"], &source);
        if checked.status != 0 {
            return Err(fault(
                seed,
                &checked.err.lines().filter(|line| !line.starts_with("warning")).collect::<String>(),
            ));
        }
        let (again, reread) = (opt(&[&passes, "-j1"], &source), opt(&[], &checked.out));
        match () {
            () if again.out != checked.out => Err(fault(seed, "the output depends on the number of threads")),
            () if reread.status != 0 => Err(fault(seed, &reread.err)),
            () => Ok(()),
        }
    });
}

#[test]
#[ignore = "needs LLVM 22"]
fn passes_keep_what_programs_print() {
    check_each(&seeds(0..40), |&seed| {
        let source = program(seed, FUNCTIONS);
        let (before, after) =
            (llvm("lli", &["-O0"], &source).success(), llvm("lli", &["-O0"], opt(&[&passes(seed)], &source).out));
        match before.lines().zip(after.out.lines().chain([""])).position(|(a, b)| a != b) {
            None if (after.status, &after.out) == (0, &before) => Ok(()),
            None => Err(fault(seed, &format!("it ends in another way {}", after.err))),
            Some(line) => Err(fault(seed, &format!("line {} differs {}", line + 1, after.err))),
        }
    });
}

#[test]
#[ignore = "needs LLVM 22"]
fn passes_keep_the_ir_of_llvm_stress_valid() {
    check_each(&seeds(0..30), |&seed| {
        let flags = [format!("-seed={seed}"), format!("-size={}", [30, 100, 400][seed as usize % 3])];
        let source = llvm("llvm-stress", &[&flags[0], &flags[1]], "").success();
        [passes(seed), "-O2".into()].iter().try_for_each(|passes| {
            let ours = opt(&[passes], &source);
            let checked = if ours.status == 0 { llvm("opt", &["-disable-output"], ours.out) } else { ours };
            if checked.status == 0 { Ok(()) } else { Err(format!("{flags:?} '{passes}': {}", checked.err)) }
        })
    });
}
