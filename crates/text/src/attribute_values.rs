//! The small languages inside `memory(…)`, `captures(…)` and the like, both ways.
//!
//! Only words that the input had, or that are as old as the attribute itself, are written. A value with a word that we do
//! not know is not read at all, and passes through as [`AttrValue::Opaque`].

use std::ops::Range;

use backedge_ir::{
    AllocKind, Attr, AttrValue, CaptureParts, Captures, FloatClasses, MemoryAttribute, MemoryPlace, Module, ReadWrite,
};
use bitflags::Flags;

/// Words and what they stand for. Among sets of bits, a word comes before those for its parts.
type Words<T> = [(&'static str, T)];

const ACCESSES: &Words<ReadWrite> = &[
    ("none", ReadWrite::empty()),
    ("read", ReadWrite::READ),
    ("write", ReadWrite::WRITE),
    ("readwrite", ReadWrite::all()),
];

const PLACES: &Words<MemoryPlace> = &[
    ("argmem", MemoryPlace::Arguments),
    ("inaccessiblemem", MemoryPlace::Inaccessible),
    ("errnomem", MemoryPlace::Errno),
    ("target_mem0", MemoryPlace::Target0),
    ("target_mem1", MemoryPlace::Target1),
];

const CAPTURE_PARTS: &Words<CaptureParts> = &[
    ("address", CaptureParts::ADDRESS),
    ("address_is_null", CaptureParts::ADDRESS_IS_NULL),
    ("provenance", CaptureParts::PROVENANCE),
    ("read_provenance", CaptureParts::READ_PROVENANCE),
];

const FLOAT_CLASSES: &Words<FloatClasses> = &[
    ("all", FloatClasses::all()),
    ("nan", FloatClasses::SIGNALING_NAN.union(FloatClasses::QUIET_NAN)),
    ("snan", FloatClasses::SIGNALING_NAN),
    ("qnan", FloatClasses::QUIET_NAN),
    ("inf", FloatClasses::NEGATIVE_INFINITY.union(FloatClasses::POSITIVE_INFINITY)),
    ("ninf", FloatClasses::NEGATIVE_INFINITY),
    ("pinf", FloatClasses::POSITIVE_INFINITY),
    ("zero", FloatClasses::NEGATIVE_ZERO.union(FloatClasses::POSITIVE_ZERO)),
    ("nzero", FloatClasses::NEGATIVE_ZERO),
    ("pzero", FloatClasses::POSITIVE_ZERO),
    ("sub", FloatClasses::NEGATIVE_SUBNORMAL.union(FloatClasses::POSITIVE_SUBNORMAL)),
    ("nsub", FloatClasses::NEGATIVE_SUBNORMAL),
    ("psub", FloatClasses::POSITIVE_SUBNORMAL),
    ("norm", FloatClasses::NEGATIVE_NORMAL.union(FloatClasses::POSITIVE_NORMAL)),
    ("nnorm", FloatClasses::NEGATIVE_NORMAL),
    ("pnorm", FloatClasses::POSITIVE_NORMAL),
];

const ALLOC_KINDS: &Words<AllocKind> = &[
    ("alloc", AllocKind::ALLOC),
    ("realloc", AllocKind::REALLOC),
    ("free", AllocKind::FREE),
    ("uninitialized", AllocKind::UNINITIALIZED),
    ("zeroed", AllocKind::ZEROED),
    ("aligned", AllocKind::ALIGNED),
];

/// The value that `text` gives `attr`. The text is on one line, and has no comments.
pub(crate) fn read(module: &Module, attr: Attr, text: &[u8]) -> Option<AttrValue> {
    let text = str::from_utf8(text).ok()?;
    match attr {
        Attr::Memory => read_memory(text).map(AttrValue::Memory),
        Attr::Captures => read_captures(text).map(AttrValue::Captures),
        Attr::NoFpClass => read_float_classes(text).map(AttrValue::FloatClasses),
        Attr::AllocKind => {
            let words = text.strip_prefix('"')?.strip_suffix('"')?.split(',');
            read_set(ALLOC_KINDS, words).map(AttrValue::AllocKind)
        }
        Attr::AllocSize => Some(match text.split_once(',') {
            Some((size, count)) => {
                AttrValue::AllocSize { size: size.parse().ok()?, count: Some(count.trim_ascii().parse().ok()?) }
            }
            None => AttrValue::AllocSize { size: text.parse().ok()?, count: None },
        }),
        Attr::Initializes => Some(AttrValue::ByteRanges(module.intern_byte_ranges(&read_byte_ranges(text)?))),
        _ => None,
    }
}

fn meaning<T: Copy>(words: &Words<T>, word: &str) -> Option<T> {
    words.iter().find(|entry| entry.0 == word).map(|entry| entry.1)
}

fn read_set<'t, T: Flags + Copy>(words: &Words<T>, mut list: impl Iterator<Item = &'t str>) -> Option<T> {
    list.try_fold(T::empty(), |set, word| Some(set.union(meaning(words, word)?)))
}

/// The fewest words for a set.
fn spell_set<T: Flags + Copy>(words: &Words<T>, mut set: T, separator: &str) -> String {
    let mut needed = Vec::new();
    for &(word, bits) in words {
        if set.contains(bits) {
            set.remove(bits);
            needed.push(word);
        }
    }
    needed.join(separator)
}

fn read_memory(text: &str) -> Option<MemoryAttribute> {
    let mut memory = MemoryAttribute::everywhere(ReadWrite::empty());
    for (position, part) in text.split(',').enumerate() {
        let access = |word: &str| meaning(ACCESSES, word.trim_ascii());
        match part.split_once(':') {
            Some((place, word)) => memory.list(meaning(PLACES, place.trim_ascii())?, access(word)?),
            None if position == 0 => memory = MemoryAttribute::everywhere(access(part)?),
            None => return None,
        }
    }
    Some(memory)
}

pub(crate) fn spell_memory(memory: MemoryAttribute) -> String {
    let word = |access| ACCESSES.iter().find(|entry| entry.1 == access).expect("each access has a word").0;
    let listed = |&(name, place)| Some(format!("{name}: {}", word(memory.listed(place)?)));
    let mut parts: Vec<String> = PLACES.iter().filter_map(listed).collect();
    if parts.is_empty() || !memory.default.is_empty() {
        parts.insert(0, word(memory.default).into());
    }
    parts.join(", ")
}

fn read_captures(text: &str) -> Option<Captures> {
    let parts = |list: &str| match list.trim_ascii() {
        "none" => Some(CaptureParts::empty()),
        list => read_set(CAPTURE_PARTS, list.split(',').map(str::trim_ascii)),
    };
    let Some((before, by_result)) = text.split_once(':') else {
        return parts(text).map(|parts| Captures { by_result: parts, otherwise: parts });
    };
    let otherwise = match before.strip_suffix("ret")?.trim_ascii() {
        "" => CaptureParts::empty(),
        list => parts(list.strip_suffix(',')?)?,
    };
    Some(Captures { by_result: parts(by_result)?, otherwise })
}

pub(crate) fn spell_captures(Captures { by_result, otherwise }: Captures) -> String {
    let spell =
        |parts: CaptureParts| if parts.is_empty() { "none".into() } else { spell_set(CAPTURE_PARTS, parts, ", ") };
    if by_result == otherwise {
        spell(otherwise)
    } else if otherwise.is_empty() {
        format!("ret: {}", spell(by_result))
    } else {
        format!("{}, ret: {}", spell(otherwise), spell(by_result))
    }
}

fn read_float_classes(text: &str) -> Option<FloatClasses> {
    let classes = match text.parse() {
        Ok(mask) => FloatClasses::from_bits(mask),
        Err(_) => read_set(FLOAT_CLASSES, text.split_ascii_whitespace()),
    };
    classes.filter(|classes| !classes.is_empty())
}

pub(crate) fn spell_float_classes(classes: FloatClasses) -> String {
    spell_set(FLOAT_CLASSES, classes, " ")
}

pub(crate) fn spell_alloc_kind(kind: AllocKind) -> String {
    format!("\"{}\"", spell_set(ALLOC_KINDS, kind, ","))
}

/// `(0, 4), (8, 12)`
fn read_byte_ranges(text: &str) -> Option<Vec<Range<i64>>> {
    let range = |pair: &str| {
        let (start, end) = pair.trim_ascii().strip_prefix('(')?.split_once(',')?;
        Some(start.parse().ok()?..end.trim_ascii().parse().ok()?)
    };
    text.strip_suffix(')')?.split("),").map(range).collect()
}

#[cfg(test)]
mod tests {
    use backedge_ir::MemoryEffects;

    use super::*;

    #[test]
    fn every_set_is_read_as_it_is_spelled() {
        for classes in (1..=FloatClasses::all().bits()).map(FloatClasses::from_bits_retain) {
            assert_eq!(read_float_classes(&spell_float_classes(classes)), Some(classes));
        }
        let addresses = [CaptureParts::empty(), CaptureParts::ADDRESS_IS_NULL, CaptureParts::ADDRESS];
        let provenances = [CaptureParts::empty(), CaptureParts::READ_PROVENANCE, CaptureParts::PROVENANCE];
        let parts = || addresses.into_iter().flat_map(|address| provenances.map(|provenance| address | provenance));
        for captures in parts().flat_map(|by_result| parts().map(move |otherwise| Captures { by_result, otherwise })) {
            assert_eq!(read_captures(&spell_captures(captures)), Some(captures));
        }
    }

    #[test]
    fn a_place_that_is_not_listed_takes_the_default() {
        let (none, read, write) = (ReadWrite::empty(), ReadWrite::READ, ReadWrite::WRITE);
        for (text, [arguments, inaccessible, other]) in [
            ("read, argmem: none", [none, read, read]),
            ("errnomem: write", [none, none, write]),
            ("target_mem1: read", [none, read, none]),
            ("write, inaccessiblemem: none", [write, none, write]),
            ("write, inaccessiblemem: none, target_mem0: none", [write, write, write]),
        ] {
            let memory = read_memory(text).unwrap();
            assert_eq!(memory.effects(), MemoryEffects { arguments, inaccessible, other }, "{text}");
            assert_eq!(spell_memory(memory), text);
        }
    }
}
