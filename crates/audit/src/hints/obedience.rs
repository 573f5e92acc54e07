//! Whether LLVM did what a hint asks, where the hint has stayed on its loop.

use std::sync::Arc;

use super::remarks::Outcome;
use super::snapshot::Blame;
use super::verdict::{Ending, Fate};
use backedge_ir::{Factor, Request, Transform};

pub struct Shortfall {
    pub pass: &'static str,
    /// The run of that pass, if it changed the loop.
    pub blame: Option<Arc<Blame>>,
    /// What follows the hint's name in the message.
    pub text: String,
}

/// The pass that has the last word on a request.
pub fn reader(request: &Request) -> Option<&'static str> {
    Some(match request.transform()? {
        Transform::Unroll => "loop-unroll",
        Transform::Jam => "loop-unroll-and-jam",
        Transform::Vectorize => "loop-vectorize",
        Transform::Distribute => "loop-distribute",
    })
}

/// Whether a request goes unmet if its loop is unrolled away before it is read.
pub fn minds_unrolling(request: &Request, all: &[Request]) -> bool {
    match request {
        Request::Unroll(factor) => *factor == Factor::Never,
        Request::Vectorize(true) | Request::Width { .. } => !all.iter().any(Request::unrolls),
        _ => false,
    }
}

/// The first request that was not met.
pub fn shortfall(fate: &Fate, requests: &[Request]) -> Option<Shortfall> {
    let mut in_order: Vec<&Request> = requests.iter().collect();
    // Later transformations wait in the follow-ups of earlier ones, and fail with them.
    let order = ["loop-distribute", "loop-vectorize", "loop-unroll-and-jam", "loop-unroll"];
    in_order.sort_by_key(|request| order.iter().position(|&pass| reader(request) == Some(pass)));
    in_order.into_iter().find_map(|request| {
        let pass = reader(request)?;
        let has_run = |pass| fate.standing.read_by.contains(&pass);
        let text = match (compare(fate, request), &fate.ending) {
            (Met::Otherwise(done), _) if has_run(pass) => format!("is not obeyed by {pass}: {done}"),
            (Met::No, Ending::Unrolled(blame)) if minds_unrolling(request, requests) && !has_run(pass) => {
                let text = format!("is never read: {} unrolls the loop away first", blame.step.pass.as_deref()?);
                return Some(Shortfall { pass, blame: Some(blame.clone()), text });
            }
            (Met::No, Ending::Survived) if has_run(pass) => format!("is not obeyed by {pass}{}", reason(fate, pass)),
            (Met::No, Ending::Survived) if has_run("transform-warning") => {
                format!("is never read: the pipeline does not run {pass} on it")
            }
            _ => return None,
        };
        let blame = fate.standing.rewritten.clone().filter(|blame| blame.step.pass.as_deref() == Some(pass));
        Some(Shortfall { pass, blame, text })
    })
}

enum Met {
    Yes,
    No,
    /// What was done instead.
    Otherwise(String),
}

fn compare(fate: &Fate, request: &Request) -> Met {
    // Remarks are about all copies of the loop in the function. One that still has the input's id was left alone.
    let survived = matches!(fate.ending, Ending::Survived);
    let is_untouched = survived && fate.standing.rewritten.is_none();
    let outcomes = || fate.remarks.iter().map(|remark| &remark.outcome).filter(|_| !is_untouched);
    // A request is met if any remark says so, and met otherwise if the first that speaks of it says something else.
    let judge = |compare: &dyn Fn(&Outcome) -> Option<Result<(), String>>| match outcomes().find_map(compare) {
        _ if outcomes().any(|outcome| compare(outcome) == Some(Ok(()))) => Met::Yes,
        Some(Err(done)) => Met::Otherwise(done),
        _ => Met::No,
    };
    let may_be_unrolled = !survived || outcomes().any(|it| *it == Outcome::PerhapsUnrolled);
    let is_vectorized =
        || fate.standing.rewritten.as_ref().is_some_and(|it| it.step.pass.as_deref() == reader(request));
    let check = |is_met: bool, done: String| Some(if is_met { Ok(()) } else { Err(done) });
    match *request {
        Request::Unroll(Factor::Never)
        | Request::Jam(Factor::Never)
        | Request::Vectorize(false)
        | Request::Interleave(1)
        | Request::Distribute(false)
        | Request::Predicate(_)
        | Request::NoHoisting
        | Request::Other(_) => Met::Yes,
        Request::Unroll(_) if may_be_unrolled && !outcomes().any(|it| matches!(it, Outcome::Unrolled(_))) => Met::Yes,
        Request::Unroll(factor) => judge(&|outcome| match (outcome, factor) {
            (&Outcome::Unrolled(done), Factor::Count(count)) => {
                check(done == count, format!("it unrolls the loop by {done}"))
            }
            (&Outcome::Unrolled(done), _) => check(
                !survived || factor == Factor::Any && !fate.has(&Outcome::TooLargeToUnroll),
                format!("it unrolls the loop by {done}, and a loop remains"),
            ),
            (Outcome::FullyUnrolled, _) if !survived || factor != Factor::Full => Some(Ok(())),

            _ => None,
        }),
        Request::Jam(factor) => judge(&|outcome| match (outcome, factor) {
            (&Outcome::Jammed(Some(done)), Factor::Count(count)) => check(done == count, format!("it jams by {done}")),
            (Outcome::Jammed(_), _) => Some(Ok(())),
            _ => None,
        }),
        // The remark on an outer loop has no place, but only a loop that was vectorized gets a new id from that pass.
        Request::Vectorize(true) | Request::Width { .. } if fate.remarks.is_empty() && is_vectorized() => Met::Yes,
        Request::Distribute(true) => judge(&|outcome| (*outcome == Outcome::Distributed).then_some(Ok(()))),
        Request::Vectorize(true) | Request::Width { .. } | Request::Interleave(_) => judge(&|outcome| {
            let &Outcome::Vectorized { lanes, scalable, interleaved } = outcome else { return None };
            let is_met = match *request {
                Request::Width { lanes: wanted, scalable: wants_scalable } => {
                    (lanes, scalable) == (wanted, wants_scalable)
                }
                Request::Interleave(count) => interleaved == count,
                // `interleave(enable)` is written the same way.
                _ => true,
            };
            let scale = if scalable { "vscale x " } else { "" };
            check(is_met, format!("it uses a width of {scale}{lanes} and interleaves by {interleaved}"))
        }),
    }
}

/// LLVM's own words for a refusal, if it has any.
fn reason(fate: &Fate, pass: &str) -> String {
    let topic = if pass == "loop-vectorize" { "vectoriz" } else { &pass["loop-".len()..] };
    let refusals = fate.remarks.iter().filter(|it| matches!(it.outcome, Outcome::Other | Outcome::TooLargeToUnroll));
    let text =
        refusals.map(|remark| remark.text.as_str()).find(|text| text.contains(topic) && !text.contains("-Rpass"));
    text.map_or(", which leaves the loop as it is".into(), |text| {
        format!(", which says: {}", text.trim_end_matches('.'))
    })
}
