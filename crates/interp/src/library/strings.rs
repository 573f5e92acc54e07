//! The functions of `<string.h>` and `<strings.h>`, in the C locale.

use backedge_ir::ReadWrite;

use super::{Family, OWN_STATE, Request};
use crate::code::Access;
use crate::machine::{Machine, Spot};
use crate::shape::Leaf;
use crate::stop::{Run, undefined};
use crate::value::{Scalar, mask};

const NULL: Scalar = Scalar::new(0);
const UNLIMITED: u64 = u64::MAX;

pub const ROUTINES: &[Family] = &[
    ("memcpy memmove mempcpy", "pppz", |machine, request| {
        let (to, size) = (request.arguments[0], request.size(2));
        machine.copy(&to, &request.arguments[1], size, request.name == "memmove", &Access::PLAIN)?;
        Ok(to.plus(if request.name == "mempcpy" { size } else { 0 }))
    }),
    ("memset", "ppiz", |machine, request| {
        let (to, byte) = (request.arguments[0], Scalar::new(request.arguments[1].bits & 0xff));
        machine.fill(&to, &byte, request.size(2), &Access::PLAIN).map(|()| to)
    }),
    ("bzero", "vpz", |machine, request| {
        machine.fill(&request.arguments[0], &NULL, request.size(1), &Access::PLAIN).map(|()| NULL)
    }),
    ("memset_pattern4 memset_pattern8 memset_pattern16", "vppz", |machine, request| {
        let period = request.name.trim_start_matches("memset_pattern").parse().unwrap_or(16);
        for offset in (0..request.size(2)).step_by(period) {
            let (to, size) = (request.arguments[0].plus(offset), (request.size(2) - offset).min(period as u64));
            machine.copy(&to, &request.arguments[1], size, true, &Access::PLAIN)?;
            machine.spend(1)?;
        }
        Ok(NULL)
    }),
    ("memcmp bcmp", "ippz", |machine, request| {
        // Both must have all the bytes, wherever they first differ.
        let (size, mut spots) = (request.size(2), Vec::new());
        for pointer in request.arguments[..2].iter().filter(|_| size > 0) {
            spots.push(machine.admit(pointer, size, &Access::PLAIN, ReadWrite::READ)?);
        }
        let bytes = |spot: &Spot| {
            Some(&machine.memory.slots[spot.slot]).filter(|it| !it.dormant)?.contents.plain_bytes(spot.range())
        };
        match &spots[..] {
            [a, b] if bytes(a).is_some() && bytes(a) == bytes(b) => {
                machine.spend(size / Machine::BYTES_PER_STEP).map(|()| NULL)
            }
            _ => compare(machine, request, size),
        }
    }),
    ("strcmp strcasecmp", "ipp", |machine, request| compare(machine, request, UNLIMITED)),
    ("strncmp strncasecmp", "ippz", |machine, request| compare(machine, request, request.size(2))),
    ("memchr", "ppiz", |machine, request| {
        let (start, wanted) = (request.arguments[0], request.arguments[1].bits as u8);
        let length = machine.bytes_before(&start, request.size(2), Some(wanted))?.len() as u64;
        Ok(if length < request.size(2) { start.plus(length) } else { NULL })
    }),
    ("strlen", "zp", |machine, request| Ok(count(machine.string(&request.arguments[0], UNLIMITED)?.len()))),
    ("strnlen", "zpz", |machine, request| Ok(count(machine.string(&request.arguments[0], request.size(1))?.len()))),
    ("strchr", "ppi", |machine, request| search(machine, request, &[request.arguments[1].bits as u8])),
    ("strstr", "ppp", |machine, request| {
        let wanted = machine.string(&request.arguments[1], UNLIMITED)?;
        if wanted.is_empty() { Ok(request.arguments[0]) } else { search(machine, request, &wanted) }
    }),
    ("strrchr", "ppi", |machine, request| {
        let text = machine.string_until(&request.arguments[0], |_| false)?;
        Ok(found(request, memchr::memrchr(request.arguments[1].bits as u8, &text)))
    }),
    ("strpbrk", "ppp", |machine, request| {
        let length = span(machine, request, false)?;
        let is_end = machine.byte(&request.arguments[0].plus(length as u64))? == 0;
        Ok(found(request, (!is_end).then_some(length)))
    }),
    ("strspn strcspn", "zpp", |machine, request| span(machine, request, request.name == "strspn").map(count)),
    ("strcpy stpcpy strcat", "ppp", |machine, request| append(machine, request, UNLIMITED)),
    ("strncat", "pppz", |machine, request| append(machine, request, request.size(2))),
    ("strncpy", "pppz", |machine, request| {
        let (to, size) = (request.arguments[0], request.size(2));
        let length = machine.string(&request.arguments[1], size)?.len() as u64;
        machine.copy(&to, &request.arguments[1], length, false, &Access::PLAIN)?;
        machine.fill(&to.plus(length), &NULL, size - length, &Access::PLAIN).map(|()| to)
    }),
    ("strdup", "pp", |machine, request| duplicate(machine, request, UNLIMITED)),
    ("strndup", "ppz", |machine, request| duplicate(machine, request, request.size(1))),
    ("strtok", "ppp", next_token),
];

fn duplicate(machine: &mut Machine, request: &Request, limit: u64) -> Run<Scalar> {
    let text = machine.string(&request.arguments[0], limit)?;
    let copy = machine.heap(text.len() as u64 + 1, 1, true)?;
    machine.write_string(&copy, &text).map(|()| copy)
}

fn next_token(machine: &mut Machine, request: &Request) -> Run<Scalar> {
    machine.doubt("the C library keeps a pointer of its")?;
    machine.note_progress();
    machine.check_outside_effects(OWN_STATE, false)?;
    let Some(mut start) = Some(request.arguments[0]).filter(|it| it.bits != 0).or(machine.library.next_token) else {
        return undefined("strtok has no string to go on with");
    };
    let separators = machine.string(&request.arguments[1], UNLIMITED)?;
    while separators.contains(&machine.byte(&start)?) {
        start = start.plus(1);
    }
    let (mut end, enders) = (start, [&separators[..], &[0]].concat());
    while !enders.contains(&machine.byte(&end)?) {
        end = end.plus(1);
    }
    let has_more = machine.byte(&end)? != 0;
    if has_more {
        machine.write_string(&end, &[])?;
    }
    machine.library.next_token = Some(end.plus(has_more.into()));
    Ok(if start.bits == end.bits { NULL } else { start })
}

fn count(count: usize) -> Scalar {
    Scalar::new(count as u128)
}

fn found(request: &Request, offset: Option<usize>) -> Scalar {
    offset.map_or(NULL, |offset| request.arguments[0].plus(offset as u64))
}

fn search(machine: &mut Machine, request: &Request, wanted: &[u8]) -> Run<Scalar> {
    let text = machine.string_until(&request.arguments[0], |text| text.ends_with(wanted))?;
    Ok(found(request, text.strip_suffix(wanted).map(<[u8]>::len)))
}

/// How many bytes at the start of the first string are all in the second, or all not.
fn span(machine: &mut Machine, request: &Request, is_in: bool) -> Run<usize> {
    let set = machine.string(&request.arguments[1], UNLIMITED)?;
    let is_past = |text: &[u8]| text.last().is_some_and(|byte| set.contains(byte) != is_in);
    Ok(machine.string_until(&request.arguments[0], is_past)?.len() - 1)
}

pub fn compare(machine: &mut Machine, request: &Request, limit: u64) -> Run<Scalar> {
    let (ignores_case, ends_at_null) = (request.name.contains("case"), request.name.starts_with("str"));
    for offset in 0..limit {
        let a = machine.byte(&request.arguments[0].plus(offset))?;
        let b = machine.byte(&request.arguments[1].plus(offset))?;
        let [a, b] = [a, b].map(|it| if ignores_case { it.to_ascii_lowercase() } else { it });
        if a != b {
            // Only the sign is fixed, and that it is not zero; for `bcmp` only the latter.
            let difference = (i32::from(a) - i32::from(b)) as u32;
            let free = mask(if request.name == "bcmp" { 32 } else { 31 });
            return Ok(machine.chosen(difference.into(), free));
        }
        if a == 0 && ends_at_null {
            break;
        }
    }
    Ok(NULL)
}

fn append(machine: &mut Machine, request: &Request, limit: u64) -> Run<Scalar> {
    let (to, from) = (request.arguments[0], request.arguments[1]);
    let start = to.plus(if request.name.ends_with("cat") { machine.string(&to, UNLIMITED)?.len() as u64 } else { 0 });
    let length = machine.string(&from, limit)?.len() as u64;
    if start.address().abs_diff(from.address()) <= length {
        machine.doubt("it copies a string over itself")?;
    }
    machine.copy(&start, &from, length, false, &Access::PLAIN)?;
    machine.write_string(&start.plus(length), &[])?;
    Ok(if request.name == "stpcpy" { start.plus(length) } else { to })
}

impl Machine<'_, '_> {
    pub(super) fn byte(&mut self, pointer: &Scalar) -> Run<u8> {
        self.spend(1)?;
        let byte = self.load(pointer, Leaf::int(8), &Access::PLAIN)?;
        Ok(self.decisive(&byte, "a byte that the C library reads")? as u8)
    }

    /// At most `limit` bytes, up to the first that is `end`.
    pub(super) fn bytes_before(&mut self, pointer: &Scalar, limit: u64, end: Option<u8>) -> Run<Vec<u8>> {
        let bytes = (0..limit).map(|offset| self.byte(&pointer.plus(offset)));
        bytes.take_while(|byte| byte.as_ref().ok().is_none_or(|&byte| Some(byte) != end)).collect()
    }

    pub(super) fn string(&mut self, pointer: &Scalar, limit: u64) -> Run<Vec<u8>> {
        self.bytes_before(pointer, limit, Some(0))
    }

    /// The start of a string, up to and including its null or the byte with which it is enough.
    pub(super) fn string_until(&mut self, pointer: &Scalar, is_enough: impl Fn(&[u8]) -> bool) -> Run<Vec<u8>> {
        let mut text = Vec::new();
        while text.last().is_none_or(|&last| last != 0 && !is_enough(&text)) {
            text.push(self.byte(&pointer.plus(text.len() as u64))?);
        }
        Ok(text)
    }

    pub(super) fn write_string(&mut self, pointer: &Scalar, text: &[u8]) -> Run {
        let spot = self.admit(pointer, text.len() as u64 + 1, &Access::PLAIN, ReadWrite::WRITE)?;
        self.modify(spot, |contents| {
            contents.write_bytes(spot.offset, text);
            contents.write_bytes(spot.offset + text.len(), &[0]);
        })
    }
}
