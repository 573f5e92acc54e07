//! Bitcode, which goes in and out through LLVM's own `llvm-dis` and `llvm-as`.

use std::io;
use std::ops::RangeInclusive;
use std::process::Command;

use backedge_toolchain::process::capture;

use super::Failure;

const VERSIONS: RangeInclusive<u32> = 16..=22;

pub fn is_bitcode(bytes: &[u8]) -> bool {
    bytes.starts_with(b"BC\xc0\xde") || bytes.starts_with(b"\xde\xc0\x17\x0b")
}

/// The major version in the string that bitcode opens with, such as `LLVM19.1.7`, in six bits a character.
pub fn producer_version(bitcode: &[u8]) -> Option<u32> {
    const ALPHABET: &[u8; 64] = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._";
    let character = |bit: usize| {
        let pair = u16::from_le_bytes(*bitcode.get(bit / 8..)?.first_chunk()?);
        Some(ALPHABET[usize::from(pair >> (bit % 8)) & 63])
    };
    (0..512).find_map(|start| {
        let text: Vec<u8> = (0..6).map_while(|position| character(start + 6 * position)).collect();
        leading_number(text.strip_prefix(b"LLVM")?)
    })
}

/// The major version of the clang that the text says it came from.
pub fn clang_version(text: &[u8]) -> Option<u32> {
    const MARK: &[u8] = b"clang version ";
    leading_number(&text[memchr::memmem::rfind(text, MARK)? + MARK.len()..])
}

fn leading_number(text: &[u8]) -> Option<u32> {
    str::from_utf8(text.get(..2)?).ok()?.parse().ok()
}

pub fn disassemble(bitcode: &[u8], version: Option<u32>) -> Result<Vec<u8>, Failure> {
    convert("llvm-dis", version, bitcode, "reading bitcode", "give the input as text")
}

pub fn assemble(text: &[u8], version: Option<u32>) -> Result<Vec<u8>, Failure> {
    convert("llvm-as", version, text, "writing bitcode", "use -S to write text")
}

/// Prefers the tool of the input's own version, so that the LLVM that wrote the input can read the output.
fn convert(tool: &str, version: Option<u32>, input: &[u8], purpose: &str, advice: &str) -> Result<Vec<u8>, Failure> {
    let versioned = |version| format!("{tool}-{version}");
    let (same_or_newer, older) = (version.unwrap_or(*VERSIONS.end())..=*VERSIONS.end(), VERSIONS.rev());
    for program in same_or_newer.map(versioned).chain([tool.to_owned()]).chain(older.map(versioned)) {
        match filter_through(&program, input) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {}
            result => return result.map_err(|error| Failure::new(format!("{program} failed: {error}"))),
        }
    }
    Err(Failure::new(format!("{purpose} needs LLVM's {tool}, which is not on the PATH; install LLVM, or {advice}")))
}

fn filter_through(program: &str, input: &[u8]) -> io::Result<Vec<u8>> {
    let output = capture(Command::new(program).args(["-", "-o", "-"]), input, None)?;
    let message = String::from_utf8_lossy(&output.stderr);
    if output.status.success() { Ok(output.stdout) } else { Err(io::Error::other(message.trim_end())) }
}
