//! Writing to the standard streams and to strings. There are no other files.

use backedge_ir::GlobalId;

use super::format::Arguments;
use super::{Family, OWN_STATE, Request};
use crate::Stream;
use crate::machine::Machine;
use crate::memory::Origin;
use crate::stop::{Run, Stop, unsupported};
use crate::value::{Scalar, mask};

pub const ROUTINES: &[Family] = &[
    ("printf", "ip.", |machine, request| print(machine, request, Stream::Output, 0)),
    ("vprintf", "ipp", |machine, request| print(machine, request, Stream::Output, 0)),
    ("fprintf", "ipp.", |machine, request| print(machine, request, machine.stream(&request.arguments[0])?, 1)),
    ("vfprintf", "ippp", |machine, request| print(machine, request, machine.stream(&request.arguments[0])?, 1)),
    ("sprintf", "ipp.", |machine, request| print_to_string(machine, request, u64::MAX, 1)),
    ("vsprintf", "ippp", |machine, request| print_to_string(machine, request, u64::MAX, 1)),
    ("snprintf", "ipzp.", |machine, request| print_to_string(machine, request, request.size(1), 2)),
    ("vsnprintf", "ipzpp", |machine, request| print_to_string(machine, request, request.size(1), 2)),
    ("puts", "ip", |machine, request| {
        let mut text = machine.string(&request.arguments[0], u64::MAX)?;
        text.push(b'\n');
        machine.emit(Stream::Output, &text).map(|()| machine.chosen(text.len() as u128, mask(31)))
    }),
    ("fputs", "ipp", |machine, request| {
        let text = machine.string(&request.arguments[0], u64::MAX)?;
        machine.emit(machine.stream(&request.arguments[1])?, &text).map(|()| machine.chosen(1, mask(31)))
    }),
    ("putchar", "ii", |machine, request| put(machine, request, Stream::Output)),
    ("putc fputc", "iip", |machine, request| put(machine, request, machine.stream(&request.arguments[1])?)),
    ("fwrite", "zpzzp", |machine, request| {
        let bytes =
            machine.bytes_before(&request.arguments[0], request.size(1).saturating_mul(request.size(2)), None)?;
        machine.emit(machine.stream(&request.arguments[3])?, &bytes)?;
        Ok(if bytes.is_empty() { Scalar::new(0) } else { request.arguments[2] })
    }),
    ("write", "zipz", |machine, request| {
        let bytes = machine.bytes_before(&request.arguments[1], request.size(2), None)?;
        machine.emit(by_descriptor(request.arguments[0].bits)?, &bytes).map(|()| request.arguments[2])
    }),
    // Without a buffer of the program's, these change only when output appears.
    ("setbuf", "vpp", set_buffer),
    ("setvbuf", "ippiz", set_buffer),
    ("fflush", "ip", |machine, request| {
        let stream =
            if request.arguments[0].bits == 0 { Stream::Output } else { machine.stream(&request.arguments[0])? };
        machine.emit(stream, &[]).map(|()| Scalar::new(0))
    }),
];

fn by_descriptor(descriptor: u128) -> Run<Stream> {
    match descriptor {
        1 => Ok(Stream::Output),
        2 => Ok(Stream::Error),
        _ => unsupported("writing to a file"),
    }
}

fn set_buffer(machine: &mut Machine, request: &Request) -> Run<Scalar> {
    if request.arguments[1].bits != 0 || request.arguments.get(2).is_some_and(|mode| mode.bits > 2) {
        return unsupported("this buffering of a stream");
    }
    machine.emit(machine.stream(&request.arguments[0])?, &[]).map(|()| Scalar::new(0))
}

fn put(machine: &mut Machine, request: &Request, stream: Stream) -> Run<Scalar> {
    let byte = request.arguments[0].bits as u8;
    machine.emit(stream, &[byte]).map(|()| Scalar::new(byte.into()))
}

fn formatted(machine: &mut Machine, request: &Request, format: usize) -> Run<Vec<u8>> {
    let arguments = match request.name.starts_with('v') {
        true => Arguments::InMemory(machine.passed_arguments(&request.arguments[format + 1])?),
        false => Arguments::Given(&request.leaves[format + 1..], &request.arguments[format + 1..]),
    };
    let format = machine.string(&request.arguments[format], u64::MAX)?;
    machine.format(&format, arguments)
}

fn print(machine: &mut Machine, request: &Request, stream: Stream, format: usize) -> Run<Scalar> {
    let text = formatted(machine, request, format)?;
    machine.emit(stream, &text).map(|()| Scalar::new(text.len() as u128))
}

fn print_to_string(machine: &mut Machine, request: &Request, room: u64, format: usize) -> Run<Scalar> {
    let text = formatted(machine, request, format)?;
    if room > 0 {
        machine.write_string(&request.arguments[0], &text[..(room - 1).min(text.len() as u64) as usize])?;
    }
    Ok(Scalar::new(text.len() as u128))
}

impl Machine<'_, '_> {
    pub(super) fn emit(&mut self, stream: Stream, bytes: &[u8]) -> Run {
        self.note_progress();
        self.check_outside_effects(OWN_STATE, false)?;
        (self.output)(stream, bytes).map_err(|error| Box::new(Stop::Output(error)))
    }

    fn stream(&self, file: &Scalar) -> Run<Stream> {
        match self.memory.object(file).map(|object| object.origin) {
            Some(Origin::Stream(descriptor)) => by_descriptor(descriptor.into()),
            _ => unsupported("writing to a file"),
        }
    }

    /// The address of a variable that the C library defines.
    pub fn library_variable(&mut self, id: GlobalId) -> Run<Option<Scalar>> {
        let names = [&b"stdin"[..], b"stdout", b"stderr"];
        let Some(descriptor) = names.iter().position(|&name| name == self.program.module.global_name_bytes(id)) else {
            return Ok(None);
        };
        let file = self.memory.allocate(Origin::Stream(descriptor as u8), 0, 8, false)?;
        let variable = self.memory.allocate(Origin::Library, self.pointer.bytes() as u64, 8, false)?;
        self.memory.slots[variable.provenance.slot as usize].contents.write(0, self.pointer, &file, self.big_endian);
        Ok(Some(variable))
    }
}
