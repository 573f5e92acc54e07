//! Reading the top level on several threads.
//!
//! Each share starts at a line that looks like the start of an item. That is a guess, since the line may be inside a
//! string or a comment, so a share counts only if the one before it ends exactly there. Otherwise, and after any error,
//! its text is read again in order. So the result never depends on the number of threads.

use std::ops::Range;

use backedge_ir::Span;
use memchr::memchr_iter;

use super::Parser;
use super::top_level::Share;
use crate::Team;
use crate::error::Parsed;

const SHARE_BYTES: usize = 1 << 17;

/// Reads all items from the parser's place on. `first` has those before it.
pub(super) fn read_items(mut first: Share, parser: &mut Parser, team: &Team) -> Parsed<Vec<Share>> {
    // A constant needs the definition of its type, and LLVM writes those first.
    first.read(parser, |parser| parser.peek() == b'%' || parser.at_word("module"))?;
    let module = parser.module;
    let ranges = share_ranges(module.source(), parser.at);
    // To define a type has an effect on the module, so that is never done on a guess.
    let guess = |range: Range<usize>| {
        // A wrong guess must not search all the rest for the end of a string or a body.
        let horizon = module.source().len().min(range.end + SHARE_BYTES);
        let (mut share, mut parser) = (Share::default(), Parser::at_top_level(module, Span::new(range.start, horizon)));
        share.read(&mut parser, |parser| parser.at < range.end && parser.peek() != b'%').ok()?;
        (parser.at == range.end).then_some(share)
    };
    let mut guesses = if team.size().get() > 1 { team.map(ranges.iter().cloned(), guess) } else { Vec::new() };
    guesses.resize_with(ranges.len(), || None);

    let (mut shares, mut has_late_types) = (vec![first], false);
    for (range, guess) in ranges.into_iter().zip(guesses) {
        let mut share = Share::default();
        match guess.filter(|_| parser.at == range.start && !has_late_types) {
            Some(guess) => (share, parser.at) = (guess, range.end),
            None => share.read(parser, |parser| parser.at < range.end)?,
        }
        has_late_types |= share.defines_types();
        shares.push(share);
    }
    Ok(shares)
}

fn share_ranges(text: &[u8], first: usize) -> Vec<Range<usize>> {
    let starts_item = |&at: &usize| {
        matches!(text[at..], [b'@' | b'$', ..] | [b'!', b'0'..=b'9', ..])
            || [&b"define "[..], b"declare "].iter().any(|word| text[at..].starts_with(word))
    };
    let start_after = |from: usize| {
        let lines = memchr_iter(b'\n', &text[from..text.len().min(from + SHARE_BYTES)]);
        lines.map(|distance| from + distance + 1).find(starts_item)
    };
    let later = (first..text.len()).step_by(SHARE_BYTES).skip(1).filter_map(start_after);
    let bounds: Vec<usize> = [first].into_iter().chain(later).chain([text.len()]).collect();
    bounds.windows(2).map(|pair| pair[0]..pair[1]).collect()
}
