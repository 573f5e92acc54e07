//! The characters of names and strings, for the reader and the writer alike.

use std::borrow::Cow;

use backedge_ir::Flags;
use wide::u8x16;

const WORD: u8 = 1;
const NAME: u8 = 2;

static CLASSES: [u8; 256] = {
    let mut classes = [0; 256];
    let mut byte = 0u8;
    while byte < 128 {
        if byte.is_ascii_alphanumeric() || byte == b'_' {
            classes[byte as usize] = WORD | NAME;
        } else if matches!(byte, b'-' | b'$' | b'.') {
            classes[byte as usize] = NAME;
        }
        byte += 1;
    }
    classes
};

/// In the order that LLVM prints them. Each is printed only if an earlier one has not covered its bits.
pub(crate) static FLAG_WORDS: [(&str, Flags); 16] = [
    ("inbounds", Flags::INBOUNDS),
    ("nusw", Flags::NUSW),
    ("nuw", Flags::NUW),
    ("nsw", Flags::NSW),
    ("exact", Flags::EXACT),
    ("disjoint", Flags::DISJOINT),
    ("nneg", Flags::NNEG),
    ("samesign", Flags::SAMESIGN),
    ("fast", Flags::FAST),
    ("reassoc", Flags::REASSOC),
    ("nnan", Flags::NNAN),
    ("ninf", Flags::NINF),
    ("nsz", Flags::NSZ),
    ("arcp", Flags::ARCP),
    ("contract", Flags::CONTRACT),
    ("afn", Flags::AFN),
];

#[inline]
pub(crate) fn is_word_byte(byte: u8) -> bool {
    CLASSES[byte as usize] & WORD != 0
}

#[inline]
pub(crate) fn is_name_byte(byte: u8) -> bool {
    CLASSES[byte as usize] & NAME != 0
}

/// A bit for each byte that LLVM prints in a name without quotes: all of a name's but `$`.
#[inline(always)]
pub(crate) fn bare_bytes(bytes: u8x16) -> u32 {
    (word_bytes(bytes) | within(bytes, b'-', b'.')).to_bitmask()
}

/// All ones in place of each [byte of a word](is_word_byte).
#[inline(always)]
pub(crate) fn word_bytes(bytes: u8x16) -> u8x16 {
    within(bytes | u8x16::splat(32), b'a', b'z') | within(bytes, b'0', b'9') | bytes.simd_eq(u8x16::splat(b'_'))
}

#[inline(always)]
fn within(bytes: u8x16, first: u8, last: u8) -> u8x16 {
    (bytes - u8x16::splat(first)).saturating_sub(u8x16::splat(last - first)).simd_eq(u8x16::splat(0))
}

/// Decodes `\\` and `\xx`. Any other backslash stands for itself.
pub fn unescape(text: &[u8]) -> Cow<'_, [u8]> {
    if memchr::memchr(b'\\', text).is_none() {
        return text.into();
    }
    let hex = |digit: u8| char::from(digit).to_digit(16);
    let (mut bytes, mut rest) = (Vec::with_capacity(text.len()), text);
    while let [first, tail @ ..] = rest {
        let (byte, length) = match (first, tail) {
            (b'\\', [b'\\', ..]) => (b'\\', 2),
            (b'\\', &[high, low, ..]) if let (Some(high), Some(low)) = (hex(high), hex(low)) => {
                ((high << 4 | low) as u8, 3)
            }
            _ => (*first, 1),
        };
        bytes.push(byte);
        rest = &rest[length..];
    }
    bytes.into()
}

/// Whether the test sets a bit for each byte. It is given whole vectors, in which some bytes may be repeated.
#[inline(always)]
fn all_bytes(bytes: &[u8], test: impl Fn(u8x16) -> u32) -> bool {
    let holds = |chunk: [u8; 16]| test(u8x16::from_array(chunk)) == 0xffff;
    match *bytes {
        _ if let Some(&last) = bytes.last_chunk() => holds(last) && bytes.as_chunks().0.iter().copied().all(holds),
        _ if let (Some(&first), Some(&last)) = (bytes.first_chunk(), bytes.last_chunk()) => {
            holds((u128::from(u64::from_le_bytes(first)) << 64 | u128::from(u64::from_le_bytes(last))).to_le_bytes())
        }
        _ => bytes.iter().all(|&byte| test(u8x16::splat(byte)) != 0),
    }
}

pub(crate) fn push_escape(out: &mut Vec<u8>, byte: u8) {
    let hex = |digit: u8| b"0123456789ABCDEF"[digit as usize];
    out.extend([b'\\', hex(byte >> 4), hex(byte & 15)]);
}

pub(crate) fn push_quoted(out: &mut Vec<u8>, bytes: &[u8]) {
    let is_special = |bytes: u8x16| bytes.simd_eq(u8x16::splat(b'"')) | bytes.simd_eq(u8x16::splat(b'\\'));
    out.push(b'"');
    if all_bytes(bytes, |bytes| (within(bytes, b' ', b'~') & !is_special(bytes)).to_bitmask()) {
        out.extend_from_slice(bytes);
    } else {
        for &byte in bytes {
            match byte {
                b'\\' => out.extend(b"\\\\"),
                b' '..=b'~' if byte != b'"' => out.push(byte),
                _ => push_escape(out, byte),
            }
        }
    }
    out.push(b'"');
}

/// Writes a name without its sigil, in quotes if it needs them.
pub(crate) fn push_name(out: &mut Vec<u8>, name: &[u8]) {
    let is_bare = match name.len() {
        ..8 => name.iter().all(|&byte| is_name_byte(byte) && byte != b'$'),
        _ => all_bytes(name, bare_bytes),
    };
    if is_bare && name.first().is_some_and(|first| !first.is_ascii_digit()) {
        out.extend_from_slice(name);
    } else {
        push_quoted(out, name);
    }
}

/// Appends the first bytes of an array. To copy all and take some back is faster than a copy of varying length.
#[inline]
pub(crate) fn push_prefix<const N: usize>(out: &mut Vec<u8>, bytes: &[u8; N], length: usize) {
    let end = out.len() + length;
    out.extend_from_slice(bytes);
    out.truncate(end);
}

#[inline]
pub(crate) fn push_number<T: itoa::Integer + TryInto<u32>>(out: &mut Vec<u8>, number: T) {
    let Ok(mut rest @ ..100_000_000) = number.try_into() else {
        return out.extend_from_slice(itoa::Buffer::new().format(number).as_bytes());
    };
    let (mut digits, mut length) = (0u64, 0);
    while length == 0 || rest > 0 {
        (digits, rest, length) = (digits << 8 | u64::from(rest % 10) | u64::from(b'0'), rest / 10, length + 1);
    }
    push_prefix(out, &digits.to_le_bytes(), length);
}
