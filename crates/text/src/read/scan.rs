//! Stepping over text without parsing it, minding only strings and comments.

use memchr::{memchr3, memmem};
use wide::u8x16;

use crate::spelling::{bare_bytes, is_name_byte, word_bytes};

/// The end of the comment that starts at `at`, if one does.
#[inline]
pub(super) fn comment_end(text: &[u8], at: usize) -> Option<usize> {
    let length = match &text[at..] {
        [b';', rest @ ..] => next_of(rest, 0, *b"\n\r").unwrap_or(rest.len()) + 1,
        [b'/', b'*', rest @ ..] => memmem::find(rest, b"*/")? + 4,
        _ => return None,
    };
    Some(at + length)
}

/// The start of the next token, past any space and comments.
#[inline]
pub(super) fn end_of_space(text: &[u8], mut at: usize) -> usize {
    while let Some(&byte) = text.get(at) {
        at = match byte {
            b' ' => end_of_blanks(text, at),
            b'\n' | b'\t' | b'\r' | 0 => at + 1,
            b';' | b'/' if let Some(end) = comment_end(text, at) => end,
            _ => break,
        };
    }
    at
}

/// The same tokens on one line, with no comments between them and no space around them.
pub(super) fn on_one_line(text: &[u8]) -> Vec<u8> {
    let (mut line, mut at) = (Vec::with_capacity(text.len()), end_of_space(text, 0));
    while at < text.len() {
        let end = step(text, at);
        let next = end_of_space(text, end);
        line.extend(&text[at..end]);
        if next > end && text[at] != b'(' && text.get(next).is_some_and(|byte| !b",:)".contains(byte)) {
            line.push(b' ');
        }
        at = next;
    }
    line
}

/// The position after the string, comment or other single byte that starts at `at`.
#[inline]
fn step(text: &[u8], at: usize) -> usize {
    match text[at] {
        b'"' => next_of(text, at + 1, [b'"']).map_or(text.len(), |end| end + 1),
        // A comment that never ends runs to the end, so that it is searched only once.
        b'/' if text.get(at + 1) == Some(&b'*') => comment_end(text, at).unwrap_or(text.len()),
        _ => comment_end(text, at).unwrap_or(at + 1),
    }
}

/// The position of the partner of the `(` or `{` at `start`.
pub(super) fn closing_bracket(text: &[u8], start: usize) -> Option<usize> {
    if text[start] == b'(' { partner::<b'(', b')'>(text, start) } else { partner::<b'{', b'}'>(text, start) }
}

#[inline(always)]
fn partner<const OPEN: u8, const CLOSE: u8>(text: &[u8], start: usize) -> Option<usize> {
    let (mut at, mut depth) = (start + 1, 1usize);
    loop {
        at = next_of(text, at, [OPEN, CLOSE, b'"', b';', b'/'])?;
        depth = depth + usize::from(text[at] == OPEN) - usize::from(text[at] == CLOSE);
        if depth == 0 {
            return Some(at);
        }
        at = step(text, at);
    }
}

/// The position of the next of these bytes.
#[inline(always)]
pub(super) fn next_of<const N: usize>(text: &[u8], at: usize, wanted: [u8; N]) -> Option<usize> {
    find(text, at, |bytes| among(bytes, wanted))
}

/// A bit for each of the bytes that is wanted.
#[inline(always)]
pub(super) fn among<const N: usize>(bytes: u8x16, wanted: [u8; N]) -> u32 {
    wanted.iter().fold(u8x16::splat(0), |any, &it| any | bytes.simd_eq(u8x16::splat(it))).to_bitmask()
}

/// The position of the next byte that matters, given a test that sets a bit for each.
#[inline(always)]
fn find(text: &[u8], mut at: usize, matter: impl Fn(u8x16) -> u32) -> Option<usize> {
    while let Some(&chunk) = text[at..].first_chunk() {
        match matter(u8x16::from_array(chunk)) {
            0 => at += 16,
            hits => return Some(at + hits.trailing_zeros() as usize),
        }
    }
    Some(at + matter(padded(&text[at..])).trailing_zeros() as usize).filter(|&found| found < text.len())
}

#[cold]
fn padded(rest: &[u8]) -> u8x16 {
    let mut chunk = [0; 16];
    chunk[..rest.len()].copy_from_slice(rest);
    u8x16::from_array(chunk)
}

#[inline]
pub(super) fn end_of_blanks(text: &[u8], at: usize) -> usize {
    find(text, at, |bytes| among(bytes, [b' ']) ^ 0xffff).unwrap_or(text.len())
}

#[inline(always)]
pub(super) fn end_of_word(text: &[u8], at: usize) -> usize {
    find(text, at, |bytes| word_bytes(bytes).to_bitmask() ^ 0xffff).unwrap_or(text.len())
}

#[inline(always)]
pub(super) fn end_of_name(text: &[u8], at: usize) -> usize {
    find(text, at, |bytes| (bare_bytes(bytes) | among(bytes, [b'$'])) ^ 0xffff).unwrap_or(text.len())
}

/// The position after each use of a keyword that takes parentheses, outside strings and comments.
pub(crate) fn keyword_uses<'a>(text: &'a [u8], keyword: &'a str) -> impl Iterator<Item = usize> + 'a {
    let mut code_from = 0;
    memmem::find_iter(text, keyword).filter_map(move |hit| {
        let end = hit + keyword.len();
        let is_in_name = text[..hit].last().is_some_and(|&byte| is_name_byte(byte) || b"@%!".contains(&byte));
        if is_in_name || text.get(end).is_some_and(|&byte| is_name_byte(byte)) {
            return None;
        }
        while let Some(distance) = text.get(code_from..hit).and_then(|between| memchr3(b'"', b';', b'/', between)) {
            code_from = step(text, code_from + distance);
        }
        let is_code = code_from <= hit;
        code_from = code_from.max(hit);
        (is_code && text.get(end_of_space(text, end)) == Some(&b'(')).then_some(end)
    })
}

/// The number of up to seven digits that is the whole name at `at`, and its end.
#[inline(always)]
pub(super) fn short_number(text: &[u8], at: usize) -> Option<(u32, usize)> {
    let bytes = *text.get(at..)?.first_chunk()?;
    let (length, number) = short_decimal(bytes)?;
    (length > 0 && !is_name_byte(bytes[length])).then_some((number as u32, at + length))
}

/// How many digits these bytes start with, and their value, unless all are digits. It has no loop to mispredict.
#[inline(always)]
pub(super) fn short_decimal(bytes: [u8; 8]) -> Option<(usize, u64)> {
    const EACH: u64 = u64::MAX / 255;
    let digits = u64::from_le_bytes(bytes) ^ (EACH * 0x30);
    // A carry can spoil only the bytes after the first that is no digit.
    let others = std::num::NonZeroU64::new((digits | digits.wrapping_add(EACH * 0x76)) & (EACH * 0x80))?;
    let length = others.trailing_zeros() / 8;
    let padded = digits << 8 << (56 - 8 * length);
    let pairs = (padded.wrapping_mul(10 << 8 | 1) >> 8) & 0x00ff_00ff_00ff_00ff;
    let fours = (pairs.wrapping_mul(100 << 16 | 1) >> 16) & 0x0000_ffff_0000_ffff;
    Some((length as usize, fours.wrapping_mul(10_000 << 32 | 1) >> 32))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::read::tokens::decimal;

    #[test]
    fn text_on_one_line_stays_as_it_is() {
        for (text, line) in [(" a; )\n: b ", "a: b"), ("(/**/a\t,\0\"; \")", "(a, \"; \")"), ("\x0ca\0b", "\x0ca b")] {
            assert_eq!(on_one_line(text.as_bytes()), line.as_bytes());
            assert_eq!(on_one_line(line.as_bytes()), line.as_bytes());
        }
    }

    #[test]
    fn blanks_are_dropped_like_any_other_space() {
        for text in ["ret : address ,  provenance", "ret\t: address\n,\tprovenance"] {
            assert_eq!(on_one_line(text.as_bytes()), b"ret: address, provenance");
        }
    }

    #[test]
    fn short_numbers_end_at_any_other_byte() {
        for (length, end) in (0..8).flat_map(|length| (0..=255).map(move |end: u8| (length, end))) {
            let mut bytes = *b"90817263";
            let wanted = decimal(&bytes[..length]).map(|number| (length, number));
            bytes[length] = end;
            assert!(end.is_ascii_digit() || short_decimal(bytes) == wanted, "{bytes:?}");
        }
        assert_eq!(short_decimal(*b"12345678"), None);
    }
}
