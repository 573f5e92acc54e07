//! The members of `std::string` that optimized code still calls.
//!
//! A string has three words: its data, its length and its capacity. A short text lies in the object, over the third.

use crate::code::Access;
use crate::library::{Family, Request};
use crate::machine::Machine;
use crate::shape::Leaf;
use crate::stop::{Run, unsupported};
use crate::value::Scalar;

const CLASS: &str = "St7__cxx1112basic_stringIcSt11char_traitsIcESaIcEE";
const LENGTH: u64 = 1;
const CAPACITY: u64 = 2;
const SHORT_CAPACITY: u64 = 15;

/// By the ends of their names.
pub const MEMBERS: &[Family] = &[
    ("9_M_createERmm", "pppz", |machine, request| {
        let capacity = grown(machine.size_at(&request.arguments[1], 0)?, request.size(2));
        machine.set_size_at(&request.arguments[1], 0, capacity)?;
        machine.text_buffer(capacity)
    }),
    ("12_M_constructEmc", "vpz.", |machine, request| {
        machine.set_size_at(&request.arguments[0], LENGTH, 0)?;
        repeat(machine, request, 0, 0)
    }),
    ("14_M_replace_auxEmmmc", "ppzzz.", |machine, request| repeat(machine, request, request.size(1), request.size(2))),
    ("10_M_replaceEmmPKcm", "ppzzpz", replace),
    // Its callers go on to set the length that this has set already.
    ("9_M_mutateEmmPKcm", "vpzzpz", replace),
    ("9_M_appendEPKcm", "pppz", |machine, request| {
        let (string, text) =
            (request.arguments[0], machine.bytes_before(&request.arguments[1], request.size(2), None)?);
        let length = machine.size_at(&string, LENGTH)?;
        machine.splice_text(&string, length, 0, &text)
    }),
    ("9_M_assignERKS4_", "vpp", |machine, request| {
        let (string, text) = (request.arguments[0], machine.text_of(&request.arguments[1])?);
        let length = machine.size_at(&string, LENGTH)?;
        machine.splice_text(&string, 0, length, &text)
    }),
    ("8_M_eraseEmm", "vpzz", |machine, request| {
        machine.splice_text(&request.arguments[0], request.size(1), request.size(2), &[])
    }),
    ("7reserveEm", "vpz", |machine, request| machine.reserve_text(&request.arguments[0], request.size(1))),
    ("7compareEPKc", "ipp", |machine, request| {
        let order = machine.text_of(&request.arguments[0])?.cmp(&machine.string(&request.arguments[1], u64::MAX)?);
        Ok(Scalar::new((order as i32 as u32).into()))
    }),
];

/// For a member of `std::string`, its name after that of the class.
pub fn member(name: &str) -> Option<&str> {
    name.strip_prefix("_ZN")?.trim_start_matches('K').strip_prefix(CLASS)
}

/// A buffer that grows at all at least doubles.
fn grown(wanted: u64, old: u64) -> u64 {
    if wanted > old { wanted.max(old.saturating_mul(2)) } else { wanted }
}

/// With no text, it only makes room for one.
fn replace(machine: &mut Machine, request: &Request) -> Run<Scalar> {
    let (string, text, size) = (request.arguments[0], request.arguments[3], request.size(4));
    let text = (text.bits != 0).then(|| machine.bytes_before(&text, size, None)).transpose()?;
    match text {
        Some(text) => machine.splice_text(&string, request.size(1), request.size(2), &text),
        None => machine.open_gap(&string, request.size(1), request.size(2), size).map(|_| string),
    }
}

/// The last two arguments are a count and a character.
fn repeat(machine: &mut Machine, request: &Request, at: u64, removed: u64) -> Run<Scalar> {
    let &[string, .., count, character] = request.arguments else { return unsupported("a call with this type") };
    let gap = machine.open_gap(&string, at, removed, count.address())?;
    machine.fill(&gap, &character, count.address(), &Access::PLAIN).map(|()| string)
}

impl Machine<'_, '_> {
    fn size_at(&mut self, object: &Scalar, index: u64) -> Run<u64> {
        let size = self.load(&self.word(object, index), Leaf::int(self.pointer.width), &Access::PLAIN)?;
        Ok(self.decisive(&size, "a size in a string")? as u64)
    }

    fn set_size_at(&mut self, object: &Scalar, index: u64, size: u64) -> Run {
        self.store(&self.word(object, index), Leaf::int(self.pointer.width), &Scalar::new(size.into()), &Access::PLAIN)
    }

    fn text_of(&mut self, string: &Scalar) -> Run<Vec<u8>> {
        let (data, length) = (self.pointer_at(string, 0)?, self.size_at(string, LENGTH)?);
        self.bytes_before(&data, length, None)
    }

    fn text_buffer(&mut self, capacity: u64) -> Run<Scalar> {
        let buffer = self.heap(capacity.saturating_add(1), 1, true)?;
        if buffer.bits == 0 { unsupported("a string that is too long") } else { Ok(buffer) }
    }

    /// Returns the data.
    fn reserve_text(&mut self, string: &Scalar, wanted: u64) -> Run<Scalar> {
        let old = self.pointer_at(string, 0)?;
        let is_short = old.bits == self.word(string, CAPACITY).bits;
        let capacity = if is_short { SHORT_CAPACITY } else { self.size_at(string, CAPACITY)? };
        if wanted <= capacity {
            return Ok(old);
        }
        let (capacity, length) = (grown(wanted, capacity), self.size_at(string, LENGTH)?);
        let new = self.text_buffer(capacity)?;
        self.copy(&new, &old, length.saturating_add(1), false, &Access::PLAIN)?;
        if !is_short {
            self.free(&old)?;
        }
        self.store(string, self.pointer, &new, &Access::PLAIN)?;
        self.set_size_at(string, CAPACITY, capacity).map(|()| new)
    }

    /// Puts room for `added` characters in the place of `removed` ones, and returns where it starts.
    fn open_gap(&mut self, string: &Scalar, at: u64, removed: u64, added: u64) -> Run<Scalar> {
        let tail = self.size_at(string, LENGTH)?.saturating_sub(at.saturating_add(removed));
        let length = at.saturating_add(added).saturating_add(tail);
        let data = self.reserve_text(string, length)?;
        let gap = data.plus(at);
        self.copy(&gap.plus(added), &gap.plus(removed), tail, true, &Access::PLAIN)?;
        self.write_string(&data.plus(length), &[])?;
        self.set_size_at(string, LENGTH, length).map(|()| gap)
    }

    /// Returns the string.
    fn splice_text(&mut self, string: &Scalar, at: u64, removed: u64, text: &[u8]) -> Run<Scalar> {
        let gap = self.open_gap(string, at, removed, text.len() as u64)?;
        self.write_bytes(&gap, text).map(|()| *string)
    }
}
