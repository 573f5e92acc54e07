//! The formats of `printf`.

use backedge_ir::FloatKind;
use backedge_ir::eval::float::Float;

use crate::machine::Machine;
use crate::shape::{Kind, Leaf};
use crate::stop::{Run, undefined, unsupported};
use crate::value::Scalar;

/// The largest width or precision, and the longest result.
const MAX_FIELD: usize = 60_000;
const MAX_RESULT: usize = 1 << 28;

pub enum Arguments<'a> {
    Given(&'a [Leaf], &'a [Scalar]),
    /// Where the next one of a `va_list` lies.
    InMemory(Scalar),
}

/// One conversion, such as `%-08.3lx`.
struct Conversion<'a> {
    flags: &'a [u8],
    width: i64,
    precision: Option<usize>,
    length: &'a [u8],
    letter: u8,
}

fn take_while<'a>(text: &mut &'a [u8], accepts: impl Fn(&u8) -> bool) -> &'a [u8] {
    text.split_off(..text.iter().take_while(|byte| accepts(byte)).count()).unwrap_or_default()
}

impl Conversion<'_> {
    fn has(&self, flag: u8) -> bool {
        self.flags.contains(&flag)
    }

    fn sign(&self, is_negative: bool) -> &'static str {
        [(is_negative, "-"), (self.has(b'+'), "+"), (self.has(b' '), " ")].iter().find(|it| it.0).map_or("", |it| it.1)
    }

    fn pad(&self, prefix: &str, body: &[u8], takes_zeros: bool, out: &mut Vec<u8>) {
        let (start, room) = (out.len(), (self.width.unsigned_abs() as usize).saturating_sub(prefix.len() + body.len()));
        let is_left = self.width < 0 || self.has(b'-');
        let zeros = if takes_zeros && self.has(b'0') && !is_left { room } else { 0 };
        out.resize(start + if is_left { 0 } else { room - zeros }, b' ');
        out.extend(prefix.bytes().chain(std::iter::repeat_n(b'0', zeros)).chain(body.iter().copied()));
        out.resize(start + prefix.len() + body.len() + room, b' ');
    }

    fn integer(&self, value: &Scalar, width: u32, out: &mut Vec<u8>) {
        let (int, is_signed) = (value.int(width), matches!(self.letter, b'd' | b'i'));
        let magnitude = if is_signed { int.signed().unsigned_abs() } else { int.unsigned() };
        let digits = match self.letter {
            _ if magnitude == 0 => String::new(),
            b'o' => format!("{}{magnitude:o}", if self.has(b'#') { "0" } else { "" }),
            b'x' | b'p' => format!("{magnitude:x}"),
            b'X' => format!("{magnitude:X}"),
            _ => magnitude.to_string(),
        };
        let prefix = match self.letter {
            b'x' | b'X' if self.has(b'#') && magnitude != 0 => {
                if self.letter == b'x' {
                    "0x"
                } else {
                    "0X"
                }
            }
            b'p' => "0x",
            _ => {
                if is_signed {
                    self.sign(int.is_negative())
                } else {
                    ""
                }
            }
        };
        let least = self.precision.unwrap_or(1).max((self.letter == b'o' && self.has(b'#')).into());
        self.pad(prefix, format!("{digits:0>least$}").as_bytes(), self.precision.is_none(), out);
    }

    fn float(&self, value: f64, out: &mut Vec<u8>) {
        let (magnitude, precision) = (value.abs(), self.precision.unwrap_or(6));
        let scientific = |precision: usize| {
            let text = format!("{magnitude:.precision$e}");
            let (digits, exponent) = text.split_once('e').unwrap_or_default();
            (digits.to_owned(), Some(exponent.parse::<i64>().unwrap_or(0)))
        };
        let fixed = |precision: usize| (format!("{magnitude:.precision$}"), None);
        let (mut text, exponent) = match self.letter.to_ascii_lowercase() {
            _ if !value.is_finite() => (if value.is_nan() { "nan" } else { "inf" }.to_owned(), None),
            b'f' => fixed(precision),
            b'e' => scientific(precision),
            _ => match scientific(precision.max(1) - 1) {
                (_, Some(exponent @ -4..)) if exponent < precision.max(1) as i64 => {
                    fixed((precision.max(1) as i64 - 1 - exponent) as usize)
                }
                other => other,
            },
        };
        match (self.has(b'#'), text.contains('.')) {
            (true, false) if value.is_finite() => text.push('.'),
            (false, true) if self.letter.eq_ignore_ascii_case(&b'g') => {
                text.truncate(text.trim_end_matches('0').trim_end_matches('.').len())
            }
            _ => {}
        }
        text.extend(exponent.map(|exponent| format!("e{exponent:+03}")));
        if self.letter.is_ascii_uppercase() {
            text.make_ascii_uppercase();
        }
        self.pad(self.sign(value.is_sign_negative()), text.as_bytes(), value.is_finite(), out);
    }
}

impl Machine<'_, '_> {
    pub(super) fn format(&mut self, mut format: &[u8], mut arguments: Arguments) -> Run<Vec<u8>> {
        let mut out = Vec::new();
        loop {
            out.extend_from_slice(take_while(&mut format, |&byte| byte != b'%'));
            if format.split_off_first().is_none() {
                return self.spend(out.len() as u64 / Self::BYTES_PER_STEP).map(|()| out);
            }
            let flags = take_while(&mut format, |byte| b"-+ #0".contains(byte));
            let width = self.field(&mut format, &mut arguments)?;
            let has_precision = !take_while(&mut format, |&byte| byte == b'.').is_empty();
            let precision = if has_precision { self.field(&mut format, &mut arguments)?.try_into().ok() } else { None };
            let length = take_while(&mut format, |byte| b"hljztL".contains(byte));
            let letter = format.split_off_first().copied().unwrap_or(b'?');
            self.convert(&Conversion { flags, width, precision, length, letter }, &mut arguments, &mut out)?;
            if out.len() > MAX_RESULT {
                return unsupported("formatting a text that is this long");
            }
        }
    }

    fn field(&mut self, format: &mut &[u8], arguments: &mut Arguments) -> Run<i64> {
        let number = match format.split_first() {
            Some((b'*', rest)) => {
                *format = rest;
                (self.next(arguments, Leaf::int(32))?.bits as i32).into()
            }
            _ => take_while(format, u8::is_ascii_digit)
                .iter()
                .fold(0i64, |all, digit| all.saturating_mul(10).saturating_add((digit - b'0').into())),
        };
        if number.unsigned_abs() > MAX_FIELD as u64 {
            unsupported(format!("a width or precision of {number}"))
        } else {
            Ok(number)
        }
    }

    fn next(&mut self, arguments: &mut Arguments, wanted: Leaf) -> Run<Scalar> {
        let value = match arguments {
            Arguments::InMemory(next) => self.next_argument(next, wanted)?,
            Arguments::Given(leaves, values) => match leaves.split_off_first().zip(values.split_off_first()) {
                // Every target passes the low half of a wider integer where a narrower one is looked for.
                Some((leaf, value)) if leaf.kind == wanted.kind && leaf.width >= wanted.width => *value,
                Some(_) => return undefined("an argument has another type than the format says"),
                None => return undefined("a format has more conversions than there are arguments"),
            },
        };
        self.decisive(&value, "a value that is printed").map(|_| value)
    }

    fn convert(&mut self, conversion: &Conversion, arguments: &mut Arguments, out: &mut Vec<u8>) -> Run {
        let bits = match conversion.length {
            b"" => Some(32),
            b"hh" => Some(8),
            b"h" => Some(16),
            b"l" | b"z" | b"t" => Some(self.pointer.width),
            b"ll" | b"j" => Some(64),
            _ => None,
        };
        // Elsewhere a `long double` has another format.
        let is_x86 = matches!(self.program.triple(), [] | [b'x', b'8', b'6', ..] | [b'i', _, b'8', b'6', ..]);
        let float = |kind: FloatKind| Leaf { kind: Kind::Float(kind), width: kind.bits() };
        match (conversion.letter, conversion.length, bits) {
            (b'%', b"", _) => out.push(b'%'),
            (b'd' | b'i' | b'u' | b'o' | b'x' | b'X', _, Some(bits)) => {
                conversion.integer(&self.next(arguments, Leaf::int(bits.max(32)))?, bits, out)
            }
            (b'c', b"", _) => conversion.pad("", &[self.next(arguments, Leaf::int(32))?.bits as u8], false, out),
            (b's', b"", _) => {
                let pointer = self.next(arguments, self.pointer)?;
                conversion.pad(
                    "",
                    &self.string(&pointer, conversion.precision.map_or(u64::MAX, |it| it as u64))?,
                    false,
                    out,
                );
            }
            (b'p', b"", _) => match self.next(arguments, self.pointer)? {
                pointer if pointer.bits == 0 => conversion.pad("", b"(nil)", false, out),
                pointer => self.doubt("it prints an address").map(|()| conversion.integer(&pointer, 64, out))?,
            },
            (b'e' | b'E' | b'f' | b'F' | b'g' | b'G', b"" | b"l", _) => {
                conversion.float(f64::from_bits(self.next(arguments, float(FloatKind::Double))?.address()), out);
            }
            (b'e' | b'E' | b'f' | b'F' | b'g' | b'G', b"L", _) if is_x86 => {
                let long = Float::new(FloatKind::X86Fp80, self.next(arguments, float(FloatKind::X86Fp80))?.bits);
                match long
                    .and_then(|it| it.convert(FloatKind::Double))
                    .filter(|it| it.convert(FloatKind::X86Fp80) == long)
                {
                    Some(double) => conversion.float(f64::from_bits(double.bits() as u64), out),
                    None => return unsupported("printing a long double that is not also a double"),
                }
            }
            (letter, length, _) => {
                return unsupported(format!("the conversion %{}{}", length.escape_ascii(), letter.escape_ascii()));
            }
        }
        Ok(())
    }
}
