//! Reading standard input, and `sscanf`.

use std::collections::VecDeque;

use super::characters::is_space;
use super::{Family, Request};
use crate::code::Access;
use crate::machine::Machine;
use crate::memory::Origin;
use crate::shape::Leaf;
use crate::stop::{Run, Stop, undefined, unsupported};
use crate::value::{Scalar, mask};

const END: Scalar = Scalar::new(u32::MAX as u128);

/// Bytes that have been read ahead or put back, and whether no more will come.
#[derive(Default)]
pub struct Pending {
    bytes: VecDeque<u8>,
    has_ended: bool,
}

pub const ROUTINES: &[Family] = &[
    ("getchar", "i", |machine, _| machine.next_character()),
    ("getc fgetc", "ip", |machine, request| machine.require_input(&request.arguments[0])?.next_character()),
    ("ungetc", "iip", |machine, request| {
        let pending = &mut machine.require_input(&request.arguments[1])?.library.pending;
        if request.arguments[0] != END {
            pending.bytes.push_front(request.arguments[0].bits as u8);
        }
        Ok(request.arguments[0])
    }),
    ("feof", "ip", |machine, request| {
        let pending = &machine.require_input(&request.arguments[0])?.library.pending;
        Ok((pending.has_ended && pending.bytes.is_empty()).into())
    }),
    ("ferror", "ip", |_, _| Ok(false.into())),
    ("fgets", "ppip", |machine, request| {
        let room = (request.size(1) as i32).max(1) as u64 - 1;
        let line = machine.require_input(&request.arguments[2])?.take_line(room)?;
        if line.is_empty() && room > 0 {
            return Ok(Scalar::new(0));
        }
        machine.write_string(&request.arguments[0], &line).map(|()| request.arguments[0])
    }),
    ("fread", "zpzzp", |machine, request| {
        let size = request.size(1).saturating_mul(request.size(2));
        let bytes = machine.require_input(&request.arguments[3])?.take_while(size, |_| true)?;
        machine.write_bytes(&request.arguments[0], &bytes)?;
        Ok(Scalar::new((bytes.len() as u64 / request.size(1).max(1)).into()))
    }),
    ("read", "zipz", |machine, request| {
        let bytes =
            if request.size(0) == 0 { machine.take_line(request.size(2))? } else { unsupported("reading a file")? };
        machine.write_bytes(&request.arguments[1], &bytes).map(|()| Scalar::new(bytes.len() as u128))
    }),
    ("scanf __isoc99_scanf __isoc23_scanf", "ip.", |machine, request| scan(machine, request.arguments)),
    ("fscanf __isoc99_fscanf __isoc23_fscanf", "ipp.", |machine, request| {
        scan(machine.require_input(&request.arguments[0])?, &request.arguments[1..])
    }),
    ("sscanf __isoc99_sscanf __isoc23_sscanf", "ipp.", scan_string),
];

fn scan_string(machine: &mut Machine, request: &Request) -> Run<Scalar> {
    let text = Pending { bytes: machine.string(&request.arguments[0], u64::MAX)?.into(), has_ended: true };
    let input = std::mem::replace(&mut machine.library.pending, text);
    let count = scan(machine, &request.arguments[1..]);
    machine.library.pending = input;
    count
}

/// `arguments` starts with the format.
fn scan(machine: &mut Machine, arguments: &[Scalar]) -> Run<Scalar> {
    let (format, mut targets, mut count) = (machine.string(&arguments[0], u64::MAX)?, arguments[1..].iter(), 0);
    let mut rest = &format[..];
    while let Some(&character) = rest.split_off_first() {
        let is_literal = character != b'%' || rest.starts_with(b"%");
        if is_space(&character) {
            machine.take_while(u64::MAX, |byte| is_space(&byte))?;
            continue;
        }
        let mut leading = |wanted: fn(&u8) -> bool| rest.split_off(..rest.iter().take_while(|it| wanted(it)).count());
        let has_matched = if is_literal {
            rest = &rest[usize::from(character == b'%')..];
            !machine.take_while(1, |it| it == character)?.is_empty()
        } else {
            let is_kept = leading(|&it| it == b'*').is_none_or(<[u8]>::is_empty);
            let width = leading(u8::is_ascii_digit).and_then(|digits| str::from_utf8(digits).ok()?.parse().ok());
            let size = leading(|it| b"hlzjt".contains(it)).unwrap_or_default();
            let conversion = rest.split_off_first().copied().unwrap_or(0);
            let bytes = machine.scan_conversion(conversion, size, width)?;
            if let Some(bytes) = bytes.as_ref().filter(|_| is_kept) {
                let Some(target) = targets.next() else {
                    return undefined("a format has more conversions than there are arguments");
                };
                machine.write_bytes(target, bytes)?;
                count += 1;
            }
            bytes.is_some()
        };
        if !has_matched {
            return Ok(if count == 0 && machine.peek()?.is_none() { END } else { Scalar::new(count) });
        }
    }
    Ok(Scalar::new(count))
}

impl Machine<'_, '_> {
    fn require_input(&mut self, file: &Scalar) -> Run<&mut Self> {
        let is_input = self.memory.object(file).is_some_and(|object| object.origin == Origin::Stream(0));
        if is_input { Ok(self) } else { unsupported("reading a file") }
    }

    fn peek(&mut self) -> Run<Option<u8>> {
        self.note_progress();
        let pending = &mut self.library.pending;
        if let Some(input) = self.input.as_mut().filter(|_| pending.bytes.is_empty() && !pending.has_ended) {
            // A prompt must be seen before the program waits.
            (self.output)(crate::Stream::Output, &[]).map_err(|error| Box::new(Stop::Output(error)))?;
            let mut bytes = [0; 4096];
            let count = input.read(&mut bytes).map_err(|error| Box::new(Stop::Output(error)))?;
            pending.bytes.extend(&bytes[..count]);
            pending.has_ended = count == 0;
        }
        Ok(pending.bytes.front().copied())
    }

    fn take_while(&mut self, limit: u64, mut is_wanted: impl FnMut(u8) -> bool) -> Run<Vec<u8>> {
        let mut bytes = Vec::new();
        while (bytes.len() as u64) < limit && self.peek()?.is_some_and(&mut is_wanted) {
            self.spend(1)?;
            bytes.extend(self.library.pending.bytes.pop_front());
        }
        Ok(bytes)
    }

    fn take_line(&mut self, limit: u64) -> Run<Vec<u8>> {
        let mut line = self.take_while(limit, |byte| byte != b'\n')?;
        line.extend(self.take_while((limit - line.len() as u64).min(1), |_| true)?);
        Ok(line)
    }

    fn next_character(&mut self) -> Run<Scalar> {
        Ok(self.take_while(1, |_| true)?.first().map_or(END, |&byte| Scalar::new(byte.into())))
    }

    pub(super) fn write_bytes(&mut self, pointer: &Scalar, bytes: &[u8]) -> Run {
        (0..).zip(bytes).try_for_each(|(offset, &byte)| {
            self.store(&pointer.plus(offset), Leaf::int(8), &Scalar::new(byte.into()), &Access::PLAIN)
        })
    }

    /// The bytes that one conversion stores, if the input matches it.
    fn scan_conversion(&mut self, conversion: u8, size: &[u8], width: Option<u64>) -> Run<Option<Vec<u8>>> {
        if conversion == b'c' {
            return Ok(Some(self.take_while(width.unwrap_or(1), |_| true)?).filter(|it| !it.is_empty()));
        }
        self.take_while(u64::MAX, |byte| is_space(&byte))?;
        let (radix, mut previous) = (if conversion == b'x' { 16 } else { 10 }, None);
        let is_part = |byte: u8| {
            let (last, is_sign) = (previous.replace(byte), matches!(byte, b'+' | b'-'));
            match conversion {
                b's' => !is_space(&byte),
                b'f' | b'e' | b'g' if is_sign => matches!(last, None | Some(b'e' | b'E')),
                b'f' | b'e' | b'g' => byte.is_ascii_digit() || matches!(byte, b'.' | b'e' | b'E'),
                _ => char::from(byte).is_digit(radix) || (is_sign && last.is_none()) || (radix == 16 && byte == b'x'),
            }
        };
        let word = self.take_while(width.unwrap_or(u64::MAX), is_part)?;
        let text = String::from_utf8_lossy(&word);
        let (bits, width) = match (conversion, size) {
            (b's', []) => return Ok((!word.is_empty()).then(|| [&word[..], &[0]].concat())),
            (b'f' | b'e' | b'g', []) => (text.parse::<f32>().ok().map(|it| it.to_bits().into()), 32),
            (b'f' | b'e' | b'g', b"l") => (text.parse::<f64>().ok().map(|it| it.to_bits().into()), 64),
            (b'd' | b'u' | b'x', _) => {
                let width = match size {
                    b"hh" => 8,
                    b"h" => 16,
                    b"" => 32,
                    b"ll" | b"j" => 64,
                    _ => self.pointer.width,
                };
                (
                    i128::from_str_radix(&text.replacen("0x", "", 1), radix).ok().map(|it| it as u128 & mask(width)),
                    width,
                )
            }
            _ => return unsupported(format!("scanf's %{}", char::from(conversion))),
        };
        let bytes = |bits: u128| match self.big_endian {
            true => bits.to_be_bytes()[16 - width as usize / 8..].to_vec(),
            false => bits.to_le_bytes()[..width as usize / 8].to_vec(),
        };
        Ok(bits.map(bytes))
    }
}
