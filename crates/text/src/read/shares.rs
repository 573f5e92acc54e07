//! Reading the top level on several threads.
//!
//! Each further thread starts at a line that looks like the start of an item. That is a guess, since the line may be
//! inside a string or a comment, so its share counts only if the share before it ends exactly there. Otherwise, and
//! after any error, the first thread reads on by itself. So the result never depends on the number of threads.

use std::thread;

use backedge_ir::{Module, Span};
use memchr::memchr_iter;

use super::Parser;
use super::top_level::TopLevel;
use crate::error::Parsed;

/// A smaller share is not worth a thread.
const MIN_SHARE_BYTES: usize = 1 << 18;
/// The stack that a thread needs for input that nests as deeply as the reader allows.
pub const STACK_BYTES: usize = 64 << 20;

/// Reads all items from the parser's place on.
pub(super) fn read_items(top: &mut TopLevel, parser: &mut Parser, threads: usize) -> Parsed<()> {
    let module = parser.module;
    // A constant needs the definition of its type, and LLVM writes those first.
    while matches!(parser.peek(), b'%' | b'$') {
        top.item(parser)?;
    }
    let (starts, types) = (share_starts(module.source(), parser.at, threads), top.type_count());
    thread::scope(|scope| {
        let spawn = |share: &[usize]| {
            let (start, end) = (share[0], share[1]);
            let builder = thread::Builder::new().stack_size(STACK_BYTES);
            (start, builder.spawn_scoped(scope, move || read_share(module, start, end)))
        };
        for (start, helper) in starts.windows(2).map(spawn).collect::<Vec<_>>() {
            while parser.at < start {
                top.item(parser)?;
            }
            let share = helper.ok().and_then(|it| it.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
            if let Some((share, mut after)) = share.filter(|_| parser.at == start && top.type_count() == types) {
                top.append(share);
                parser.deferred.iter_mut().zip(&mut after.deferred).for_each(|(all, more)| all.append(more));
                (parser.at, parser.previous_end) = (after.at, after.previous_end);
            }
        }
        Ok(())
    })?;
    while !parser.at_end() {
        top.item(parser)?;
    }
    Ok(())
}

/// Where each share but the first starts, and then the end of the text.
fn share_starts(text: &[u8], first: usize, threads: usize) -> Vec<usize> {
    let rest = text.len() - first;
    let count = threads.min(rest / MIN_SHARE_BYTES);
    let starts_item = |&at: &usize| text[at..].starts_with(b"define ") || matches!(text[at..], [b'!', b'0'..=b'9', ..]);
    let start = |number: usize| {
        let [from, to] = [number, number + 1].map(|number| first + rest / count * number);
        memchr_iter(b'\n', &text[from..to]).map(|distance| from + distance + 1).find(starts_item)
    };
    (1..count).filter_map(start).chain([text.len()]).collect()
}

/// To define a type has an effect on the module, so that is never done on a guess.
fn read_share(module: &Module, start: usize, end: usize) -> Option<(TopLevel, Parser<'_>)> {
    let (mut share, mut parser) = (TopLevel::default(), Parser::new(module, Span::new(start, module.source().len())));
    parser.deferred = Some(Vec::new());
    while parser.at < end {
        (parser.peek() != b'%').then(|| share.item(&mut parser).ok())??;
    }
    Some((share, parser))
}
