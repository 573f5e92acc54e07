//! The characters of names and strings, for the reader and the writer alike.

use std::borrow::Cow;

use backedge_ir::Flags;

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
pub(crate) const FLAG_WORDS: [(&str, Flags); 16] = [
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

/// Whether LLVM prints this in a name without quotes: all but `$`. With no table and no branch, it becomes vector code.
#[inline]
pub(crate) fn is_bare_byte(byte: u8) -> bool {
    ((byte | 32).wrapping_sub(b'a') < 26)
        | (byte.wrapping_sub(b'0') < 10)
        | (byte == b'_')
        | (byte.wrapping_sub(b'-') < 2)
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

/// Tests whole vectors of bytes, of which the last may overlap the one before.
#[inline]
fn all_bytes(bytes: &[u8], holds: impl Fn(u8) -> bool) -> bool {
    fn by<const N: usize>(bytes: &[u8], holds: &impl Fn(u8) -> bool) -> Option<bool> {
        let all = |chunk: &[u8; N]| chunk.iter().fold(true, |all, &byte| all & holds(byte));
        bytes.last_chunk().map(|last| all(last) && bytes.as_chunks().0.iter().all(all))
    }
    by::<16>(bytes, &holds).or_else(|| by::<4>(bytes, &holds)).unwrap_or_else(|| bytes.iter().all(|&byte| holds(byte)))
}

pub(crate) fn push_escape(out: &mut Vec<u8>, byte: u8) {
    let hex = |digit: u8| b"0123456789ABCDEF"[digit as usize];
    out.extend([b'\\', hex(byte >> 4), hex(byte & 15)]);
}

pub(crate) fn push_quoted(out: &mut Vec<u8>, bytes: &[u8]) {
    let is_plain = |byte: u8| matches!(byte, b' '..=b'~') & (byte != b'"') & (byte != b'\\');
    out.push(b'"');
    if all_bytes(bytes, is_plain) {
        out.extend_from_slice(bytes);
    } else {
        for &byte in bytes {
            match byte {
                b'\\' => out.extend(b"\\\\"),
                _ if is_plain(byte) => out.push(byte),
                _ => push_escape(out, byte),
            }
        }
    }
    out.push(b'"');
}

/// Writes a name without its sigil, in quotes if it needs them.
pub(crate) fn push_name(out: &mut Vec<u8>, name: &[u8]) {
    if name.first().is_some_and(|first| !first.is_ascii_digit()) && all_bytes(name, is_bare_byte) {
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
