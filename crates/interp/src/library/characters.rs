//! `<ctype.h>` in the C locale, with the tables that glibc's macros read.

use super::Family;
use crate::machine::Machine;
use crate::memory::Origin;
use crate::shape::Leaf;
use crate::stop::{Run, undefined};
use crate::value::{Scalar, mask};

/// Those that glibc's tables have an entry for.
const CHARACTERS: std::ops::Range<i32> = -128..256;

type Class = (&'static str, fn(&u8) -> bool);

/// In the order of their bits, in big-endian bytes.
const CLASSES: [Class; 12] = [
    ("isupper", u8::is_ascii_uppercase),
    ("islower", u8::is_ascii_lowercase),
    ("isalpha", u8::is_ascii_alphabetic),
    ("isdigit", u8::is_ascii_digit),
    ("isxdigit", u8::is_ascii_hexdigit),
    ("isspace", is_space),
    ("isprint", |byte| matches!(byte, b' '..=b'~')),
    ("isgraph", u8::is_ascii_graphic),
    ("isblank", |byte| matches!(byte, b' ' | b'\t')),
    ("iscntrl", u8::is_ascii_control),
    ("ispunct", u8::is_ascii_punctuation),
    ("isalnum", u8::is_ascii_alphanumeric),
];

pub const ROUTINES: &[Family] = &[
    (
        "isupper islower isalpha isdigit isxdigit isspace isprint isgraph isblank iscntrl ispunct isalnum",
        "ii",
        |machine, request| {
            let character = request.arguments[0].bits as i32;
            if !CHARACTERS.contains(&character) {
                return undefined(format!("the argument of {} is no character", request.name));
            }
            let bits = classes(character, machine.big_endian, |name| name == request.name);
            Ok(machine.chosen(bits.into(), if bits == 0 { 0 } else { mask(31) }))
        },
    ),
    ("toupper tolower", "ii", |_, request| Ok(converted(request.name, request.arguments[0].bits as i32))),
    ("__ctype_b_loc __ctype_toupper_loc __ctype_tolower_loc", "p", |machine, request| {
        machine.doubt("it reads the tables of the locale")?;
        match machine.library.tables.get(request.name) {
            Some(&variable) => Ok(variable),
            None => table(machine, request.name).inspect(|&it| _ = machine.library.tables.insert(request.name, it)),
        }
    }),
];

pub fn is_space(byte: &u8) -> bool {
    matches!(byte, b' ' | b'\t'..=b'\r')
}

fn classes(character: i32, big_endian: bool, is_wanted: impl Fn(&str) -> bool) -> u16 {
    let has = |&((name, test), _): &(Class, _)| is_wanted(name) && test(&(character as u8));
    let bits: u16 = CLASSES.into_iter().zip(0..).filter(has).map(|(_, bit)| 1 << bit).sum();
    if big_endian { bits } else { bits.swap_bytes() }
}

fn converted(name: &str, character: i32) -> Scalar {
    let convert = if name.contains("upper") { u8::to_ascii_uppercase } else { u8::to_ascii_lowercase };
    let is_byte = CHARACTERS.contains(&character) && character != -1;
    Scalar::new(if is_byte { convert(&(character as u8)).into() } else { (character as u32).into() })
}

/// A variable that points to the entry for zero.
fn table(machine: &mut Machine, name: &str) -> Run<Scalar> {
    let (is_classes, big_endian, pointer) = (name == "__ctype_b_loc", machine.big_endian, machine.pointer);
    let leaf = Leaf::int(if is_classes { 16 } else { 32 });
    let table = machine.memory.allocate(Origin::Library, (CHARACTERS.len() * leaf.bytes()) as u64, 8, false)?;
    let contents = &mut machine.memory.slots[table.provenance.slot as usize].contents;
    for (index, character) in CHARACTERS.enumerate() {
        let entry = match is_classes {
            true => Scalar::new(classes(character, big_endian, |_| true).into()),
            false => converted(name, character),
        };
        contents.write(index * leaf.bytes(), leaf, &entry, big_endian);
    }
    let variable = machine.memory.allocate(Origin::Library, pointer.bytes() as u64, 8, false)?;
    let zero = table.plus(u64::from(CHARACTERS.start.unsigned_abs()) * leaf.bytes() as u64);
    machine.memory.slots[variable.provenance.slot as usize].contents.write(0, pointer, &zero, big_endian);
    Ok(variable)
}
