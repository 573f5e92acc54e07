//! Stepping over text without parsing it, minding only strings and comments.

use memchr::{memchr, memchr2, memchr3, memmem};

/// The end of the comment that starts at `at`, if one does.
#[inline]
pub(super) fn comment_end(text: &[u8], at: usize) -> Option<usize> {
    let length = match &text[at..] {
        [b';', rest @ ..] => memchr2(b'\n', b'\r', rest).unwrap_or(rest.len()) + 1,
        [b'/', b'*', rest @ ..] => memmem::find(rest, b"*/")? + 4,
        _ => return None,
    };
    Some(at + length)
}

/// The position after the string, comment or other single byte that starts at `at`.
#[inline]
fn step(text: &[u8], at: usize) -> usize {
    match text[at] {
        b'"' => memchr(b'"', &text[at + 1..]).map_or(text.len(), |length| at + length + 2),
        // A comment that never ends runs to the end, so that it is searched only once.
        b'/' if text.get(at + 1) == Some(&b'*') => comment_end(text, at).unwrap_or(text.len()),
        _ => comment_end(text, at).unwrap_or(at + 1),
    }
}

/// The position of the partner of the `(` or `{` at `start`.
pub(super) fn closing_bracket(text: &[u8], start: usize) -> Option<usize> {
    let open = text[start];
    let close = if open == b'(' { b')' } else { b'}' };
    let (mut at, mut depth) = (start + 1, 1usize);
    loop {
        at = next_of(text, at, [open, close, b'"', b';', b'/'])?;
        depth = depth + usize::from(text[at] == open) - usize::from(text[at] == close);
        if depth == 0 {
            return Some(at);
        }
        at = step(text, at);
    }
}

/// The position of the next of these bytes.
#[inline]
fn next_of(text: &[u8], at: usize, wanted: [u8; 5]) -> Option<usize> {
    find(text, at, |byte| wanted.iter().fold(false, |any, &it| any | (byte == it)))
}

/// The position of the next byte that matters. If the test has no branch, each round is a few vector instructions.
#[inline(always)]
pub(super) fn find(text: &[u8], mut at: usize, matters: impl Fn(u8) -> bool) -> Option<usize> {
    while let Some(chunk) = text[at..].first_chunk::<16>() {
        match u128::from_le_bytes(chunk.map(|byte| if matters(byte) { 0xff } else { 0 })) {
            0 => at += 16,
            hits => return Some(at + hits.trailing_zeros() as usize / 8),
        }
    }
    Some(at + text[at..].iter().position(|&byte| matters(byte))?)
}

/// The position after each use of a keyword that takes parentheses, outside strings and comments.
pub(crate) fn keyword_uses<'a>(text: &'a [u8], keyword: &'a str) -> impl Iterator<Item = usize> + 'a {
    let mut code_from = 0;
    memmem::find_iter(text, keyword).filter_map(move |hit| {
        let end = hit + keyword.len();
        let is_in_name =
            text[..hit].last().is_some_and(|&byte| crate::spelling::is_name_byte(byte) || b"@%!".contains(&byte));
        if is_in_name || !text[end..].trim_ascii_start().starts_with(b"(") {
            return None;
        }
        while let Some(distance) = text.get(code_from..hit).and_then(|between| memchr3(b'"', b';', b'/', between)) {
            code_from = step(text, code_from + distance);
        }
        let is_code = code_from <= hit;
        code_from = code_from.max(hit);
        is_code.then_some(end)
    })
}
