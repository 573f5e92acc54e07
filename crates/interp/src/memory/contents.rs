//! The bytes of one allocation. Each table beside the data is empty until some byte needs it.
//!
//! A sparse allocation holds only its first bytes, as far as it has been touched. The rest are zero, or noise.

use std::ops::Range;

use crate::shape::{Kind, Leaf};
use crate::value::{Provenance, Scalar, State, mask};

// A byte's mark is the bits of its `State`, and these.
const STATE: u8 = 15;
/// Only some bits of the byte are nondeterministic.
const PARTLY: u8 = 16;
/// The first byte of a pointer, and each later one.
const HEAD: u8 = 32;
const TAIL: u8 = 64;
/// A byte of an input that nothing has touched, so that it may still be given any value.
const OPEN: u8 = 128;

const POINTER_MARKS: [u8; 8] = [HEAD, TAIL, TAIL, TAIL, TAIL, TAIL, TAIL, TAIL];
/// No two pointers start within this many bytes.
const GRANULE: usize = 4;
/// A sparse allocation grows by a multiple of this.
const SPARSE_STEP: usize = 256;

#[derive(Clone, Debug, Default)]
pub struct Contents {
    size: usize,
    /// Whether the bytes that are not held yet are open.
    is_rest_open: bool,
    /// What those bytes are derived from. If this is zero, so are they.
    noise: u64,
    data: Vec<u8>,
    marks: Vec<u8>,
    /// The nondeterministic bits of a byte that is partly so. A byte of poison keeps its birth here and in `data`.
    detail: Vec<u8>,
    provenance: Vec<Provenance>,
}

fn noise_at(seed: u64, at: usize) -> u8 {
    (seed.wrapping_mul(at as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 56) as u8
}

impl Contents {
    /// Makes this `size` bytes of zero or of undef, keeping the buffers.
    pub fn reset(&mut self, size: usize, undef: bool) {
        (self.size, self.is_rest_open, self.noise) = (size, false, 0);
        self.marks.clear();
        self.detail.clear();
        self.provenance.clear();
        if size > self.data.capacity() {
            self.data = vec![0; size];
        } else {
            self.data.clear();
            self.data.resize(size, 0);
        }
        if undef {
            self.marks.resize(size, State::UNDEF.bits());
        }
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.size
    }

    /// `size` bytes of zero, of which none is held.
    pub fn sparse(size: usize) -> Self {
        Self { size, ..Self::default() }
    }

    /// How many of the first bytes are held.
    #[inline]
    pub fn held(&self) -> usize {
        self.data.len()
    }

    /// Holds at least the bytes before `end`.
    #[inline]
    pub fn hold(&mut self, end: usize) {
        if end > self.held() {
            self.grow(end);
        }
    }

    #[cold]
    fn grow(&mut self, end: usize) {
        let end = end.next_multiple_of(SPARSE_STEP).min(self.size);
        if self.is_rest_open || !self.marks.is_empty() {
            self.marks.resize(self.data.len(), 0);
            self.marks.resize(end, if self.is_rest_open { OPEN } else { 0 });
        }
        if !self.detail.is_empty() {
            self.detail.resize(end, 0);
        }
        if !self.provenance.is_empty() {
            self.provenance.resize(end.div_ceil(GRANULE), Provenance::NONE);
        }
        match self.noise {
            0 => self.data.resize(end, 0),
            noise => self.data.extend((self.data.len()..end).map(|at| noise_at(noise, at))),
        }
    }

    /// Makes the bytes that are not held yet look random, so that it shows when they are overwritten or copied.
    pub fn set_noise(&mut self, seed: u64) {
        self.noise = seed;
    }

    /// A copy in which no byte is open.
    pub fn snapshot(&self) -> Self {
        let mut copy = Self { is_rest_open: false, ..self.clone() };
        if self.is_rest_open {
            copy.marks.iter_mut().for_each(|mark| *mark &= !OPEN);
        }
        copy
    }

    /// The scalar, if it is an ordinary one of 1, 2, 4 or 8 little-endian bytes.
    #[inline(always)]
    pub fn read_plain(&self, at: usize, leaf: Leaf) -> Option<Scalar> {
        match leaf.width {
            8 => self.read_sized::<1>(at, false),
            16 => self.read_sized::<2>(at, false),
            32 => self.read_sized::<4>(at, leaf.kind == Kind::Pointer),
            64 => self.read_sized::<8>(at, leaf.kind == Kind::Pointer),
            _ => None,
        }
    }

    #[inline(always)]
    pub(crate) fn read_sized<const N: usize>(&self, at: usize, is_pointer: bool) -> Option<Scalar> {
        let mut bytes = [0; 8];
        *bytes.first_chunk_mut::<N>()? = *self.data.get(at..at + N)?.first_chunk()?;
        let bits = u64::from_le_bytes(bytes);
        match self.marks.get(at..at + N) {
            Some(marks) if is_pointer && *marks == POINTER_MARKS[..N] => {
                Some(Scalar::pointer(bits, self.provenance[at / GRANULE]))
            }
            Some(marks) if *marks != [0; N] => None,
            _ if is_pointer => Some(Scalar::pointer(bits, Provenance::of_address(bits.into()))),
            _ => Some(Scalar::new(bits.into())),
        }
    }

    /// Any scalar, and whether some of its bytes belong to a pointer. It has the provenance of a pointer that it
    /// covers exactly. Undef bits are as they were stored.
    pub fn read(&self, at: usize, leaf: Leaf, big_endian: bool) -> (Scalar, bool) {
        let (size, mut bits, mut nondeterministic, mut all_marks) = (leaf.bytes(), 0, 0, 0);
        for index in 0..size {
            let (byte, shift) = (self.byte(at + index), 8 * if big_endian { size - 1 - index } else { index });
            if byte.is_poison() {
                return (byte, false);
            }
            bits |= byte.bits << shift;
            nondeterministic |= byte.nondeterministic << shift;
            all_marks |= self.mark(at + index);
        }
        let kept = mask(leaf.width);
        let mut scalar =
            Scalar::mixed(bits & kept, nondeterministic & kept, State::from_bits_truncate(all_marks & STATE));
        scalar.provenance = self.pointer_at(at, size).unwrap_or_default();
        (scalar, all_marks & (HEAD | TAIL) != 0)
    }

    /// The provenance of the pointer of this size that starts here, if one does.
    pub fn pointer_at(&self, at: usize, size: usize) -> Option<Provenance> {
        let is_whole = size >= GRANULE && self.marks.get(at..at + size)? == POINTER_MARKS.get(..size)?;
        (is_whole && self.mark(at + size) != TAIL).then(|| self.provenance[at / GRANULE])
    }

    #[inline]
    fn mark(&self, at: usize) -> u8 {
        self.marks.get(at).copied().unwrap_or(0)
    }

    pub fn is_part_of_pointer(&self, at: usize) -> bool {
        self.mark(at) & (HEAD | TAIL) != 0
    }

    pub fn pointers(&self) -> impl Iterator<Item = Provenance> {
        memchr::memchr_iter(HEAD, &self.marks).map(|at| self.provenance[at / GRANULE])
    }

    /// The bytes, if all are held and ordinary.
    pub fn plain_bytes(&self, range: Range<usize>) -> Option<&[u8]> {
        let is_plain =
            self.marks.get(range.clone()).is_none_or(|marks| marks.iter().fold(0, |all, mark| all | mark) == 0);
        self.data.get(range).filter(|_| is_plain)
    }

    pub fn byte(&self, at: usize) -> Scalar {
        let (mark, data) = (self.mark(at), self.data.get(at).copied().unwrap_or_else(|| noise_at(self.noise, at)));
        let (state, detail) = (State::from_bits_truncate(mark & STATE), self.detail.get(at).copied().unwrap_or(0));
        if state.contains(State::POISON) {
            return Scalar::poison(u16::from_le_bytes([data, detail]));
        }
        let is_nondeterministic = state.intersects(State::UNDEF | State::CHOSEN);
        let nondeterministic = if mark & PARTLY != 0 { detail } else { 0xff * u8::from(is_nondeterministic) };
        Scalar { nondeterministic: nondeterministic.into(), state, ..Scalar::new(data.into()) }
    }

    #[inline(always)]
    pub fn write(&mut self, at: usize, leaf: Leaf, value: &Scalar, big_endian: bool) {
        self.hold(at + leaf.bytes());
        match leaf.width {
            _ if big_endian || !value.is_plain() => self.write_any(at, leaf, value, big_endian),
            8 => self.write_sized::<1>(at, value),
            16 => self.write_sized::<2>(at, value),
            32 => self.write_sized::<4>(at, value),
            64 => self.write_sized::<8>(at, value),
            _ => self.write_any(at, leaf, value, big_endian),
        }
    }

    #[inline(always)]
    pub(crate) fn write_sized<const N: usize>(&mut self, at: usize, value: &Scalar) {
        self.data[at..at + N].copy_from_slice(&value.address().to_le_bytes()[..N]);
        if N >= GRANULE && value.provenance.is_known() {
            self.mark_pointer(at, N, value.provenance);
        } else if let Some(marks) = self.marks.get_mut(at..at + N).and_then(<[_]>::first_chunk_mut) {
            *marks = [0; N];
        }
    }

    #[inline(always)]
    fn mark_pointer(&mut self, at: usize, size: usize, provenance: Provenance) {
        self.marks_mut()[at..at + size].copy_from_slice(&POINTER_MARKS[..size]);
        self.provenance_mut()[at / GRANULE] = provenance;
    }

    fn write_any(&mut self, at: usize, leaf: Leaf, value: &Scalar, big_endian: bool) {
        let size = leaf.bytes();
        for index in 0..size {
            let shift = 8 * if big_endian { size - 1 - index } else { index };
            let byte = Scalar::mixed(value.bits >> shift & 0xff, value.nondeterministic >> shift & 0xff, value.state);
            self.fill(at + index..at + index + 1, &Scalar { birth: value.birth, ..byte });
        }
        // An integer that is an address is chosen only in that the place of its object is.
        let is_address = value.is_plain() || (value.state == State::CHOSEN && leaf.kind == Kind::Int);
        if is_address && value.provenance.is_known() && matches!(leaf.width, 32 | 64) {
            self.mark_pointer(at, size, value.provenance);
        }
    }

    pub fn fill(&mut self, range: Range<usize>, byte: &Scalar) {
        let [data, detail] =
            if byte.is_poison() { byte.birth.to_le_bytes() } else { [byte.bits as u8, byte.nondeterministic as u8] };
        self.hold(range.end);
        let is_partial = !byte.is_poison() && !matches!(detail, 0 | 0xff);
        self.data[range.clone()].fill(data);
        if !byte.is_plain() || !self.marks.is_empty() {
            self.marks_mut()[range.clone()].fill(byte.state.bits() | if is_partial { PARTLY } else { 0 });
        }
        if is_partial || byte.is_poison() {
            self.detail.resize(self.data.len(), 0);
            self.detail[range].fill(detail);
        }
    }

    pub fn write_bytes(&mut self, at: usize, bytes: &[u8]) {
        self.hold(at + bytes.len());
        self.data[at..at + bytes.len()].copy_from_slice(bytes);
        if let Some(marks) = self.marks.get_mut(at..at + bytes.len()) {
            marks.fill(0);
        }
    }

    /// Makes `part` a copy of these bytes.
    pub fn extract(&self, range: Range<usize>, part: &mut Self) {
        part.reset(range.len(), false);
        part.paste(0, self, range);
    }

    pub fn paste(&mut self, at: usize, from: &Self, range: Range<usize>) {
        let target = at..at + range.len();
        self.write_bytes(at, &from.data[range.clone()]);
        let Some(marks) = from.marks.get(range.clone()).filter(|marks| marks.iter().any(|&mark| mark != 0)) else {
            return;
        };
        self.marks_mut()[target.clone()].copy_from_slice(marks);
        if let Some(detail) = from.detail.get(range.clone()) {
            self.detail.resize(self.data.len(), 0);
            self.detail[target].copy_from_slice(detail);
        }
        for index in memchr::memchr_iter(HEAD, marks) {
            self.provenance_mut()[(at + index) / GRANULE] = from.provenance[(range.start + index) / GRANULE];
        }
    }

    /// Whether the byte here is the same as the one at `there` in `other`.
    pub fn same_byte(&self, at: usize, other: &Self, there: usize) -> bool {
        self.byte(at) == other.byte(there)
    }

    /// Leaves the plain bytes open: the environment is asked for their value when they are first read.
    pub fn open(&mut self) {
        self.is_rest_open = true;
        self.marks_mut().iter_mut().for_each(|mark| *mark = if *mark == 0 { OPEN } else { *mark });
    }

    /// Whether all these bytes were open. None is afterwards.
    pub fn close(&mut self, range: Range<usize>) -> bool {
        let Some(marks) = self.marks.get_mut(range) else { return false };
        let were_open = marks.iter().all(|&mark| mark == OPEN);
        marks.iter_mut().for_each(|mark| *mark &= !OPEN);
        were_open
    }

    #[inline]
    fn marks_mut(&mut self) -> &mut [u8] {
        if self.marks.is_empty() {
            self.marks.resize(self.data.len(), 0);
        }
        &mut self.marks
    }

    #[inline]
    fn provenance_mut(&mut self) -> &mut [Provenance] {
        if self.provenance.is_empty() {
            self.provenance.resize(self.data.len().div_ceil(GRANULE), Provenance::NONE);
        }
        &mut self.provenance
    }
}
