//! What LLVM's last step did with the requests that were handed to it, read from its remarks.

use backedge_ir::{Factor, Request, SourceLocation};
use rustc_hash::FxHashMap;

use super::source_loops::{Shield, SourceLoop, SourceLoops, Verdict};
use backedge_toolchain::clang::Remark;

/// LLVM passes over larger numbers, and any that is no power of two, without a word.
const MAX_WIDTH: u64 = 64;
const MAX_INTERLEAVE: u64 = 16;

/// With `is_for_linker`, loop passes are still to come, so no remark does not mean no loop.
pub fn record_from_remarks(loops: &mut SourceLoops, mut remarks: Vec<Remark>, is_for_linker: bool) {
    remarks.iter_mut().filter_map(|remark| remark.location.as_mut()).for_each(|place| restore_name(loops, place));
    let accounts = accounts(loops, &remarks);
    for (source, account) in loops.hinted.iter_mut().zip(accounts) {
        if source.shield == Shield::Raised && !account.is_empty() && !account.iter().any(|remark| is_deed(remark)) {
            source.shield = Shield::InVain;
        }
        let said = Said(account);
        let is_unrolled_by_us = source.asked.iter().any(|asked| {
            matches!((&asked.request, &asked.verdict), (Request::Unroll(_), Verdict::Applied(_)))
                && !asked.is_handed_over
        });
        for asked in &mut source.asked {
            let verdict = match asked.request {
                Request::Unroll(_) if is_unrolled_by_us => {
                    said.unrolling().map(|how| refused(format!("LLVM has then {how}")))
                }
                _ if !asked.is_handed_over => None,
                _ if (is_for_linker || source.extent.is_none()) && said.0.is_empty() => Some(Verdict::PassedOn),
                Request::Unroll(Factor::Any | Factor::Count(_))
                    if source.is_short && said.named("Vectorized").is_some() && said.unrolling().is_none() =>
                {
                    Some(Verdict::Applied("one step of the vector loop does it all".into()))
                }
                _ => said.verdict(&asked.request, source.is_innermost),
            };
            verdict.into_iter().for_each(|verdict| asked.record(verdict));
        }
    }
}

/// LLVM cuts the name of a file short at the first byte that is not UTF-8.
fn restore_name(loops: &SourceLoops, place: &mut SourceLocation) {
    if place.file.ends_with(char::REPLACEMENT_CHARACTER) {
        let extents = loops.hinted.iter().filter_map(|source| source.extent.as_ref());
        let mut around = extents.filter(|it| (it.start.line..=it.end.line).contains(&place.line));
        if let Some(extent) = around.find(|extent| extent.start.file.starts_with(&place.file)) {
            place.file.clone_from(&extent.start.file);
        }
    }
}

/// The remarks about each hinted loop.
fn accounts<'a>(loops: &SourceLoops, remarks: &'a [Remark]) -> Vec<Vec<&'a Remark>> {
    let name = |(source, number): (&SourceLoop, usize)| {
        Some((SourceLocation { column: source.remark_column, ..source.extent.as_ref()?.start.clone() }, number))
    };
    let numbers: FxHashMap<SourceLocation, usize> = loops.hinted.iter().zip(0..).filter_map(name).collect();
    let (mut accounts, mut unclaimed) = (vec![Vec::new(); loops.hinted.len()], Vec::new());
    // A reason names the instruction at fault. The conclusion that follows it names the loop.
    let names_a_loop = |place: &SourceLocation| numbers.contains_key(place) || loops.others.contains(place);
    for story in remarks.split_inclusive(|remark| !is_reason(remark) || remark.location.iter().any(names_a_loop)) {
        let Some(place) = story.last().and_then(|conclusion| conclusion.location.as_ref()) else { continue };
        match numbers.get(place) {
            Some(&number) => accounts[number].extend(story),
            None if !loops.others.contains(place) => unclaimed.push((place, story)),
            None => {}
        }
    }
    // A `nodebug` function has no positions at all.
    for (source, account) in loops.hinted.iter().zip(&mut accounts).filter(|it| it.0.extent.is_none()) {
        let own = remarks.iter().filter(|remark| remark.location.is_none() && remark.function == source.function);
        if own.clone().any(|remark| remark.pass == "transform-warning") {
            account.extend(own);
        }
    }
    // A loop that has lost its id is named by some instruction of its own.
    for (source, account) in loops.hinted.iter().zip(&mut accounts).filter(|it| it.0.is_innermost && it.1.is_empty()) {
        let inside = unclaimed.iter().filter(|(place, _)| source.extent.iter().any(|extent| extent.contains(place)));
        account.extend(inside.flat_map(|&(_, story)| story));
    }
    accounts
}

fn is_reason(remark: &Remark) -> bool {
    let is_conclusion = is_deed(remark) || ["MissedDetails", "NotDistributed"].contains(&remark.name.as_str());
    ["loop-vectorize", "loop-distribute"].contains(&speaker(remark)) && !is_conclusion
}

fn speaker(remark: &Remark) -> &str {
    match remark.pass.as_str() {
        "" if remark.message().starts_with("loop not distributed") => "loop-distribute",
        "" => "loop-vectorize",
        pass => pass,
    }
}

fn is_deed(remark: &Remark) -> bool {
    ["Vectorized", "Interleaved", "FullyUnrolled", "PartialUnrolled", "Distribute"].contains(&remark.name.as_str())
}

fn refused(reason: impl Into<String>) -> Verdict {
    Verdict::Refused(reason.into())
}

/// The remarks about all copies of one loop.
struct Said<'a>(Vec<&'a Remark>);

impl Said<'_> {
    /// `None` if the loop is gone.
    fn verdict(&self, request: &Request, is_innermost: bool) -> Option<Verdict> {
        let applied = |how: String| Some(Verdict::Applied(how));
        let (widths, interleavings) = (self.values("VectorizationFactor"), self.values("InterleaveCount"));
        let failure = || self.vectorizer_failure(is_innermost).map(refused);
        match *request {
            Request::Unroll(Factor::Never) => match self.unrolling() {
                Some(how) => Some(refused(format!("LLVM has {how}"))),
                None => applied("not unrolled".into()),
            },
            Request::Unroll(factor) => {
                let counts = self.values("UnrollCount");
                let is_full = self.named("FullyUnrolled").is_some();
                match (factor, counts.first()) {
                    (Factor::Count(asked), Some(&count)) if !is_full && count != asked.to_string() => {
                        Some(refused(format!("LLVM has unrolled the loop {count} times")))
                    }
                    (_, Some(count)) => applied(format!("unrolled {count} times by LLVM")),
                    _ if self.0.is_empty() => None,
                    _ => Some(refused("LLVM cannot unroll what its vectorizer has left")),
                }
            }
            Request::Vectorize(false) => match widths.first() {
                Some(width) => Some(refused(format!("LLVM has vectorized the loop, {width} wide"))),
                None => applied("not vectorized".into()),
            },
            Request::Vectorize(true) | Request::Predicate(true) => failure().or_else(|| match widths.first() {
                Some(width) => applied(format!("vectorized, {width} wide")),
                None => applied(format!("interleaved {} times", interleavings.first()?)),
            }),
            Request::Width { lanes, scalable } => {
                let wanted = if scalable { format!("vscale x {lanes}") } else { lanes.to_string() };
                failure().or_else(|| match widths.iter().find(|&&width| width != wanted) {
                    Some(width) => Some(refused(format!("the width is {width}: {}", self.why_other(lanes, MAX_WIDTH)))),
                    None if widths.is_empty() => interleavings.first().map(|_| refused("the loop is only interleaved")),
                    None => applied(format!("vectorized, {wanted} wide")),
                })
            }
            Request::Interleave(count) => match interleavings.iter().find(|&&it| it != count.to_string()) {
                Some(other) => {
                    Some(refused(format!("the count is {other}: {}", self.why_other(count, MAX_INTERLEAVE))))
                }
                None if count == 1 => applied("not interleaved".into()),
                None if interleavings.is_empty() => failure().or_else(|| self.reason("loop-vectorize").map(refused)),
                None => failure().or_else(|| applied(format!("interleaved {count} times"))),
            },
            Request::Distribute(true) => match self.named("Distribute") {
                Some(_) => applied("distributed".into()),
                None if !is_innermost => Some(refused("LLVM distributes only innermost loops")),
                None => self.reason("loop-distribute").or_else(|| self.unrolled_away()).map(refused),
            },
            Request::Distribute(false) => applied("not distributed".into()),
            Request::Jam(_) | Request::Predicate(false) | Request::NoHoisting | Request::Other(_) => {
                Some(Verdict::PassedOn)
            }
        }
    }

    fn named(&self, name: &str) -> Option<&Remark> {
        self.0.iter().copied().find(|remark| remark.name == name)
    }

    fn values(&self, key: &str) -> Vec<&str> {
        self.0.iter().filter(|remark| is_deed(remark)).filter_map(|remark| remark.part(key)).collect()
    }

    fn unrolling(&self) -> Option<String> {
        Some(format!("unrolled the loop {} times", self.values("UnrollCount").first()?))
    }

    fn unrolled_away(&self) -> Option<String> {
        self.named("FullyUnrolled").map(|_| "LLVM has unrolled the loop fully before that".into())
    }

    /// Why some copy of a loop that asked to be vectorized or interleaved was not.
    fn vectorizer_failure(&self, is_innermost: bool) -> Option<String> {
        let was_considered = self.0.iter().any(|remark| remark.pass == "loop-vectorize");
        let has_failed = self.0.iter().any(|remark| {
            ["MissedDetails", "FailedRequestedVectorization", "FailedRequestedInterleaving"].contains(&&*remark.name)
        });
        if !is_innermost && !was_considered {
            Some("LLVM vectorizes only innermost loops".into())
        } else if has_failed {
            Some(self.vectorizer_reason())
        } else {
            self.unrolled_away().filter(|_| !was_considered)
        }
    }

    /// The first thing that a pass has said against the loop.
    fn reason(&self, pass: &str) -> Option<String> {
        let message = self.0.iter().find(|remark| is_reason(remark) && speaker(remark) == pass)?.message();
        let reason = message.strip_prefix("loop not ").and_then(|it| it.split_once(": ")).map_or(&*message, |it| it.1);
        let (first, rest) = reason.lines().next()?.trim_end_matches('.').split_at_checked(1)?;
        Some(first.to_lowercase() + rest)
    }

    fn vectorizer_reason(&self) -> String {
        self.reason("loop-vectorize").unwrap_or_else(|| "LLVM's vectorizer gives no reason".into())
    }

    fn why_other(&self, asked: u64, most: u64) -> String {
        if !asked.is_power_of_two() || asked > most {
            return format!("LLVM takes only powers of two up to {most}");
        }
        self.vectorizer_reason()
    }
}
