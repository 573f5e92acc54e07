//! The oracle of the nest framework: random legal schedules of random nests give the same results in the interpreter.
//! `SEEDS=0:20000` runs more.

mod support;

use std::collections::BTreeSet;
use std::ops::Range;
use std::process::Command;
use std::sync::{Arc, Mutex};

use backedge_driver::{Pipeline, Settings, Step, optimize_module};
use backedge_ir::{Access, Align, Function, Type, Value};
use backedge_nest::Nest;
use backedge_nest::lift::Purpose;
use backedge_nest::model::Scope;
use backedge_nest::obstacle::{Obstacle, Refusal};
use backedge_nest::poly::Symbol;
use backedge_nest::transform::{
    Lanes, distribute, edit_loops, fuse, pack, permute, replace_scalars, run_in_lanes, strip_mine,
};
use backedge_nest::tree::{self, Loop, Mode, Node};
use backedge_passes::nests::{Emittable, Snapshot};
use backedge_text::{Team, read_module};
use fastrand::Rng;
use support::affine_nests::program;
use support::generate::seeds;
use support::{check_each, run};

const NESTS_PER_PROGRAM: usize = 20;
/// Programs that each hold one rare shape.
const OUTGROWN_WINDOW: Range<u64> = 11160..11180;
const FUSED_WITH_ITS_COPY: Range<u64> = 4340..4360;
const LANES_AROUND_LANES: Range<u64> = 18600..18620;
const GROUP_CUT_SHORT: Range<u64> = 20300..20320;
const LOOP_WITHOUT_START: Range<u64> = 14260..14280;
const STATEMENTS_IN_NO_LOOP: Range<u64> = 16660..16680;
const PREPARATIONS: [&str; 3] = [
    "sroa,simplifycfg",
    "sroa,early-cse<memssa>,simplifycfg,loop-mssa(loop-rotate,licm),indvars",
    "sroa,simplifycfg,loop-mssa(loop-rotate,licm),indvars,gvn,simplifycfg,loop-mssa(licm)",
];

/// Those that form lanes come last, from the outside in.
const REORDERINGS: [&str; 5] = ["interchange", "tile", "distribute", "fuse", "pack"];
const LANES: [&str; 2] = ["jam", "vectorize"];

static APPLIED: Mutex<BTreeSet<&str>> = Mutex::new(BTreeSet::new());

/// Applies one transformation to the loop at this depth around a statement.
fn transform(
    func: &Function,
    nest: &mut Nest,
    kind: &str,
    statement: u32,
    depth: usize,
    random: &mut Rng,
) -> Result<(), Refusal> {
    let (loops, own) = tree::chain(&nest.body, statement).ok_or(Obstacle::NoInnerLoop)?;
    let chosen = loops.get(depth).filter(|it| it.mode == Mode::Sequential).ok_or(Obstacle::NoInnerLoop)?.variable;
    let mut order: Vec<Symbol> = loops.iter().map(|it| it.variable).collect();
    let read =
        random.choice(own.value.reads()).filter(|it| it.is_affine() && !nest.model.is_temporary(it.array)).cloned();
    if kind == "interchange" {
        random.shuffle(&mut order[depth..]);
        nest.body = permute(&mut nest.model, &Scope::default(), &nest.body, statement, &order)?;
        return Ok(());
    }
    let (model, size) = (&mut nest.model, random.i128(2..5));
    let is_chosen = |it: &Loop| it.variable == chosen && it.mode == Mode::Sequential && !it.is_short;
    edit_loops(&Scope::default(), &mut nest.body, &is_chosen, &mut |scope, mut whole| match kind {
        "tile" => Ok(vec![
            strip_mine(model, scope, &scope.variables[random.usize(..=scope.variables.len())..], whole, size)?.into(),
        ]),
        "distribute" if whole.body.len() > 1 => {
            Ok(distribute(model, scope, &whole, random.usize(1..whole.body.len()))?.map(Node::from).into())
        }
        "fuse" => {
            let positions: Vec<usize> =
                (0..whole.body.len()).filter(|&it| whole.body[it].as_loop().is_some()).collect();
            let [first, second, ..] = positions[..] else { return Err(Obstacle::NotAdjacent.into()) };
            let fused = fuse(model, &scope.inside(&whole), &whole.body[first..=second])?;
            whole.body.splice(first..=second, fused);
            Ok(vec![whole.into()])
        }
        "pack" => {
            let read = read.as_ref().ok_or(Obstacle::NotProfitable)?;
            let filling: Vec<Symbol> = order[depth..].iter().copied().filter(|&it| read.mentions(it)).collect();
            let mut layout = filling.clone();
            random.shuffle(&mut layout);
            Some(pack(model, scope, whole, read, &layout, &filling))
                .filter(|it| it.len() > 1)
                .ok_or(Obstacle::NotProfitable.into())
        }
        "jam" => run_in_lanes(func, model, scope, whole, Lanes { mode: Mode::Unrolled, widths: &[size] }),
        "vectorize" => {
            run_in_lanes(func, model, scope, whole, Lanes { mode: Mode::Vector, widths: &[4, 2][size as usize % 2..] })
        }
        _ => Err(Obstacle::NothingToSplit.into()),
    })
}

fn random_schedule(func: &Function, nest: Nest, random: &mut Rng) -> Option<Emittable> {
    let mut tree = Emittable::new(func, nest).ok()?;
    let reorderings: Vec<_> =
        (0..random.usize(..8)).map(|_| (REORDERINGS[random.usize(..5)], random.usize(..4))).collect();
    let mut lanes: Vec<_> = (0..random.usize(..3)).map(|_| (LANES[random.usize(..2)], random.usize(..3))).collect();
    lanes.sort_by_key(|it| it.1);
    lanes.dedup_by_key(|it| it.0);
    // Few loops can be fused, so that is always tried.
    for (kind, depth) in [("fuse", 0), ("fuse", 1)].into_iter().chain(reorderings).chain([("fuse", 0)]).chain(lanes) {
        let mut nest = tree.nest.clone();
        let statement = random.choice(tree::statements(&nest.body))?.id;
        // Each loop that has got lanes has become two, around the others.
        let around = tree::chain(&nest.body, statement)?.0;
        let depth = around.iter().rposition(|it| it.mode == Mode::Last).map_or(depth, |it| it + 2);
        let has_lanes_inside =
            around.get(depth).is_some_and(|it| tree::loops(&it.body).iter().any(|it| it.mode == Mode::Last));
        if let Ok(new) =
            transform(func, &mut nest, kind, statement, if has_lanes_inside { usize::MAX } else { depth }, random)
                .and_then(|()| Emittable::new(func, nest))
        {
            APPLIED.lock().unwrap().insert(kind);
            tree = new;
        }
    }
    if random.bool() {
        replace_scalars(&mut tree.nest.model, &Scope::default(), &mut tree.nest.body);
    }
    Emittable::new(func, tree.nest).ok()
}

/// Each new nest sets the function's argument `%entered`.
fn schedule_at_random(func: &mut Function) {
    let Some(seed) = func.name().strip_prefix("nest").map(|it| it.parse().unwrap()) else { return };
    let (loops, mut random) = (func.loops(), Rng::with_seed(seed));
    let (snapshot, purpose) =
        (Snapshot::new(func, &loops), [Purpose::Transform, Purpose::RunInLanes][random.usize(..2)]);
    let plans =
        snapshot.outermost_first(|id| random_schedule(snapshot.func, snapshot.lift(&[id], purpose).ok()?, &mut random));
    for (_, tree) in plans {
        for new in tree.emit(func, ".new").loops {
            let one = func.module.const_signed(Type::I32, 1);
            func.at_end(new.header).store(one, Value::argument(6), Access::simple(Align::ONE));
        }
    }
    func.remove_unreachable_blocks();
}

fn optimized(source: &str, pipeline: &Pipeline) -> Result<String, String> {
    let (module, mut text) = (read_module(source.into()).unwrap(), Vec::new());
    let settings = Settings { verify_each: true, ..Settings::default() };
    let report = optimize_module(&module, pipeline, &settings, &Team::ALONE, &mut text).unwrap().report;
    if report.failed { Err(report.log) } else { Ok(String::from_utf8(text).unwrap()) }
}

/// The checksums, and the number of runs that have entered a new nest.
fn interpret(ir: &str) -> Result<(Vec<String>, usize), String> {
    let ran = run(Command::new(env!("CARGO_BIN_EXE_backedge")).args(["run", "-"]), ir);
    let mut lines: Vec<String> = ran.out.lines().map(str::to_owned).collect();
    let entries = lines.pop().and_then(|it| it.parse().ok()).filter(|_| ran.status == 0).ok_or(ran.err)?;
    Ok((lines, entries))
}

/// Returns what the pipeline makes of the source, with the number of entries.
fn compare(source: &str, expected: &[String], pipeline: &Pipeline) -> Result<(String, usize), String> {
    let text = optimized(source, pipeline)?;
    let fail = |fault: String| {
        let path = format!("{}/schedule{}", env!("CARGO_TARGET_TMPDIR"), expected[0].split(' ').next().unwrap());
        [("in", source), ("out", &text)]
            .iter()
            .for_each(|(side, ir)| std::fs::write(format!("{path}.{side}.ll"), ir).unwrap());
        format!("{path}.out.ll: {fault}")
    };
    let (checksums, entries) = interpret(&text).map_err(fail)?;
    match expected.iter().find(|&line| !checksums.contains(line)) {
        Some(line) => Err(fail(format!("this seed and checksum are missing: {line}"))),
        None => Ok((text, entries)),
    }
}

fn prepared(seeds: &[u64]) -> Result<(String, Vec<String>), String> {
    let preparation = PREPARATIONS[seeds[0] as usize / NESTS_PER_PROGRAM % PREPARATIONS.len()];
    let source = optimized(&program(seeds), &format!("{preparation},loop-simplify,lcssa").parse().unwrap())?;
    let (expected, _) = interpret(&source)?;
    Ok((source, expected))
}

#[test]
fn random_schedules_keep_the_results() {
    let (seeds, entries) = (
        [
            seeds(0..240),
            OUTGROWN_WINDOW.collect(),
            FUSED_WITH_ITS_COPY.collect(),
            LANES_AROUND_LANES.collect(),
            GROUP_CUT_SHORT.collect(),
        ]
        .concat(),
        Mutex::new(0),
    );
    let pipeline = Pipeline { steps: vec![Step::foreign("schedule", Arc::new(schedule_at_random))] };
    check_each(&seeds.chunks(NESTS_PER_PROGRAM).collect::<Vec<_>>(), |seeds| {
        let (source, expected) = prepared(seeds)?;
        let (_, count) = compare(&source, &expected, &pipeline)?;
        *entries.lock().unwrap() += count;
        Ok(())
    });
    assert_eq!(*APPLIED.lock().unwrap(), REORDERINGS.into_iter().chain(LANES).collect());
    assert!(entries.into_inner().unwrap() >= 2 * seeds.len(), "too few runs pass the guards");
}

#[test]
fn the_passes_on_nests_keep_the_results() {
    let passes = ["loop-interchange", "loop-distribute", "loop-fusion", "loop-tile<3>", "loop-nest"];
    let idle = Mutex::new(BTreeSet::from(passes));
    let seeds = [seeds(0..100), LOOP_WITHOUT_START.collect(), STATEMENTS_IN_NO_LOOP.collect()].concat();
    check_each(&seeds.chunks(NESTS_PER_PROGRAM).collect::<Vec<_>>(), |seeds| {
        let (source, expected) = prepared(seeds)?;
        for pass in passes {
            let (text, _) =
                compare(&source, &expected, &pass.parse().unwrap()).map_err(|fault| format!("{pass}: {fault}"))?;
            idle.lock().unwrap().retain(|&it| it != pass || !text.contains(".fallback"));
        }
        Ok(())
    });
    assert_eq!(idle.into_inner().unwrap(), BTreeSet::new(), "these passes changed nothing");
}
