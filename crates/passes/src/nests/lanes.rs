//! `loop-unroll-and-jam` and `loop-vectorize-outer`: the requests to run several iterations of an outer loop through its
//! inner loops together. [`run_in_lanes`] does both.

use backedge_ir::{Block, Factor, Function, Hints, Loop, Property, Request, Role, Transform};
use backedge_nest::lift::Purpose;
use backedge_nest::model::Scope;
use backedge_nest::obstacle::{Obstacle, Refusal};
use backedge_nest::plan::{Target, code_size, slowdown, vector_widths};
use backedge_nest::transform::{Lanes, edit_loops, replace_scalars, run_in_lanes};
use backedge_nest::tree::{self, Mode};
use backedge_nest::{Nest, dependence};

use super::{Snapshot, remark, replace_all};
use crate::context::{Context, Deed, RemarkKind, Verdict};
use crate::utils::emit::{Emittable, Emitted};
use crate::utils::loops::MAX_REQUESTED_SIZE;

/// The count of a jam where the choice is ours.
pub const DEFAULT_COUNT: u32 = 4;
/// The largest nest that is jammed unasked, in about as many instructions.
const MAX_UNASKED_SIZE: usize = 100;
/// A request for vectors is one for speed, so it is refused where they are expected to take this many times as long.
const MAX_SLOWDOWN: f64 = 1.5;
const MAX_VECTOR_LANES: u64 = 1024;

/// How many lanes a loop is to have.
#[derive(Clone, Copy)]
enum Wish {
    Exactly(u64),
    /// Vectors that suit the target.
    Natural,
    /// A jam that nobody has asked for.
    IfSharing,
}

pub fn jam(func: &mut Function, cx: &mut Context) {
    run(func, cx, Transform::Jam);
}

pub fn vectorize(func: &mut Function, cx: &mut Context) {
    run(func, cx, Transform::Vectorize);
}

fn run(func: &mut Function, cx: &mut Context, transform: Transform) {
    let loops = func.loops();
    for header in loops.innermost_first().into_iter().map(|id| loops.header(id)).filter(|_| transform == Transform::Jam)
    {
        if func.loop_hints(header).factor(func.module, transform) == Some(Factor::Never) {
            cx.answer_request(func, func.loop_hints(header), &Verdict::Applied(Deed::Withheld(transform)));
        }
    }
    let planner =
        Planner { snapshot: Snapshot::new(func, &loops), transform, target: Target::of(func, cx.settings.processor) };
    let plans = planner.snapshot.outermost_first(|id| planner.plan(cx, id));
    replace_all(
        func,
        &loops,
        plans,
        if transform == Transform::Jam { ".jam" } else { ".vec" },
        |func, _, served, emitted| {
            for (header, width) in served {
                let is_guarded = emitted.has_fallback;
                let deed = match transform {
                    Transform::Jam => Deed::Jammed { count: width, is_guarded },
                    _ => Deed::Vectorized { width, is_guarded },
                };
                report(func, cx, header, &Verdict::Applied(deed));
                hand_out_hints(func, &loops, header, transform, emitted);
            }
        },
    );
}

struct Planner<'a, 'm> {
    snapshot: Snapshot<'a, 'm>,
    transform: Transform,
    target: Option<Target>,
}

impl Planner<'_, '_> {
    fn wish(&self, cx: &Context, id: Loop) -> Option<Wish> {
        let Snapshot { func, loops, .. } = self.snapshot;
        let hints = func.loop_hints(loops.header(id));
        if self.transform == Transform::Vectorize {
            return vector_wish(func, hints).filter(|_| !self.snapshot.is_innermost(id));
        }
        match hints.factor(func.module, Transform::Jam) {
            Some(Factor::Never) => None,
            Some(Factor::Count(count)) => Some(Wish::Exactly(count)),
            Some(Factor::Any | Factor::Full) => Some(Wish::Exactly(DEFAULT_COUNT.into())),
            None => {
                let count = cx.settings.unroll_and_jam_count.map(|count| Wish::Exactly(count.into()));
                let wish = count.or(cx.settings.allow_unroll_and_jam.then_some(Wish::IfSharing))?;
                let mut neighbours = loops.enclosing(loops.header(id)).chain(loops.children(id).iter().copied());
                let is_free = !neighbours.any(|id| func.loop_hints(loops.header(id)).has_plans(func.module));
                (is_free && loops.children(id).iter().any(|&inner| self.snapshot.is_innermost(inner))).then_some(wish)
            }
        }
    }

    /// The tree in which this loop has its lanes, and each loop in it that has got its wish, with the number of lanes.
    fn plan(&self, cx: &mut Context, id: Loop) -> Option<(Emittable, Vec<(Block, u32)>)> {
        let (Snapshot { func, loops, .. }, wish) = (&self.snapshot, self.wish(cx, id)?);
        let refuse = |cx: &mut Context, id, refusal| {
            report(func, cx, loops.header(id), &Verdict::Refused(self.transform, self.snapshot.explain(refusal)));
        };
        let lifted = self.snapshot.lift(&[id], Purpose::RunInLanes);
        let (mut tree, width) =
            lifted.and_then(|nest| self.grant(nest, id, wish)).map_err(|refusal| refuse(cx, id, refusal)).ok()?;
        let mut served = vec![(loops.header(id), width)];
        for inner in loops.blocks(id)[1..].iter().filter_map(|&block| loops.headed_by(block)) {
            match self.wish(cx, inner).map(|wish| self.grant(tree.nest.clone(), inner, wish)) {
                Some(Ok((both, width))) => {
                    tree = both;
                    served.push((loops.header(inner), width));
                }
                Some(Err(refusal)) => refuse(cx, inner, refusal),
                None => {}
            }
        }
        let mut staged = tree.nest.clone();
        replace_scalars(&mut staged.model, &Scope::default(), &mut staged.body);
        Some((Emittable::new(func, staged).unwrap_or(tree), served))
    }

    fn grant(&self, mut nest: Nest, id: Loop, wish: Wish) -> Result<(Emittable, u32), Refusal> {
        let (func, header) = (self.snapshot.func, self.snapshot.loops.header(id));
        let is_wanted = |it: &tree::Loop| it.source == header && it.is_heir && !it.is_short;
        let own = tree::loops(&nest.body).into_iter().find(|it| is_wanted(it));
        let (size, most) = own.map_or((0, None), |it| (code_size(&it.body), it.constant_extent()));
        let mut widths = match wish {
            _ if self.snapshot.is_innermost(id) => return Err(Obstacle::NoInnerLoop.into()),
            Wish::Exactly(count) => vec![count.into()],
            Wish::Natural => vector_widths(func, self.target, &nest),
            Wish::IfSharing if size <= MAX_UNASKED_SIZE && own.is_some_and(|it| shares_a_load(&nest, it)) => {
                vec![DEFAULT_COUNT.into()]
            }
            Wish::IfSharing => return Err(Obstacle::NotProfitable.into()),
        };
        widths.iter_mut().for_each(|width| *width = most.unwrap_or(*width).min(*width));
        let count = widths.first().map_or(0, |&width| width as u64);
        if count < 2 {
            return Err(Obstacle::SingleIteration.into());
        } else if count.saturating_mul(size as u64) > MAX_REQUESTED_SIZE {
            return Err(Obstacle::TooManyCopies { count, size: size as u64, limit: MAX_REQUESTED_SIZE }.into());
        }
        let before = nest.clone();
        let lanes = Lanes {
            mode: if self.transform == Transform::Jam { Mode::Unrolled } else { Mode::Vector },
            widths: &widths,
        };
        edit_loops(&Scope::default(), &mut nest.body, &is_wanted, &mut |scope, each| {
            run_in_lanes(func, &mut nest.model, scope, each, lanes)
        })?;
        if lanes.mode == Mode::Vector
            && !tree::loops(&nest.body).iter().any(|it| it.mode == Mode::Vector && it.source == header)
        {
            return Err(Obstacle::NotVectorizable.into());
        }
        let is_slower =
            |target: Target| target.vector_bits > 0 && slowdown(func, &target, &before, &nest) > MAX_SLOWDOWN;
        if lanes.mode == Mode::Vector && self.target.is_some_and(is_slower) {
            return Err(Obstacle::SlowerThanInnerVectors.into());
        }
        Ok((Emittable::new(func, nest)?, count.try_into().unwrap_or(u32::MAX)))
    }
}

fn vector_wish(func: &Function, hints: &Hints) -> Option<Wish> {
    let (mut is_asked, mut lanes, mut vectors) = (false, None, 1);
    for (_, property) in hints.properties(func.module) {
        match property {
            Property::Request(Request::Vectorize(false) | Request::Width { lanes: 1, .. }) => return None,
            Property::Request(Request::Vectorize(true)) => is_asked = true,
            Property::Request(Request::Width { lanes: width @ 2.., .. }) => lanes = Some(width),
            Property::Request(Request::Interleave(count)) => vectors = count.max(1),
            _ => {}
        }
    }
    let exact = lanes.map(|lanes| Wish::Exactly(lanes.saturating_mul(vectors).min(MAX_VECTOR_LANES)));
    exact.or(is_asked.then_some(Wish::Natural))
}

/// Whether an inner loop walks through memory in the same way in each iteration of this one.
fn shares_a_load(nest: &Nest, outer: &tree::Loop) -> bool {
    dependence::sites(&outer.body).iter().any(|site| {
        let is_walking = site.loops.last().is_some_and(|inner| site.access.mentions(inner.variable));
        is_walking
            && !site.writes
            && !nest.model.is_temporary(site.access.array)
            && !site.access.mentions(outer.variable)
    })
}

/// The old nest is one more remainder.
fn hand_out_hints(
    func: &mut Function,
    loops: &backedge_ir::LoopForest,
    header: Block,
    transform: Transform,
    emitted: &Emitted,
) {
    let (asking, id) = (func.loop_hints(header).clone(), loops.headed_by(header).expect("it heads a loop"));
    let old =
        loops.blocks(id).iter().filter(|&&block| loops.headed_by(block).is_some()).map(|&block| (block, block, true));
    let heirs = emitted.loops.iter().filter(|it| it.is_heir && loops.contains(id, it.source));
    for (own, source, is_remainder) in
        heirs.map(|it| (it.header, it.source, it.is_short || it.is_in_leftover)).chain(old)
    {
        let [outer, inner] = match transform {
            Transform::Jam if is_remainder => [Role::RemainderOuter, Role::RemainderInner],
            Transform::Jam => [Role::Outer, Role::Inner],
            _ => [Role::All; 2],
        };
        if source == header {
            func.mark_transformed(own, transform, outer);
        } else if transform == Transform::Jam && loops.headed_by(source).is_some_and(|it| loops.children(it).is_empty())
        {
            func.apply_follow_ups(own, &asking, transform, inner);
        }
    }
}

fn report(func: &Function, cx: &mut Context, header: Block, verdict: &Verdict) {
    let (hints, is_jam) = (func.loop_hints(header), verdict.transform() == Transform::Jam);
    if !is_jam || hints.factor(func.module, Transform::Jam).is_some() {
        cx.answer_request(func, hints, verdict);
    }
    let (kind, name) = match verdict.is_met() {
        true => (RemarkKind::Passed, if is_jam { "Jammed" } else { "Vectorized" }),
        false => (RemarkKind::Missed, if is_jam { "NotJammed" } else { "NotVectorized" }),
    };
    cx.count(if is_jam { "nests jammed" } else { "outer loops vectorized" }, verdict.is_met().into());
    remark(func, cx, header, kind, name, || verdict.to_string());
}
