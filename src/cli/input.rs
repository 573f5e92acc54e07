//! The module that a command works on.

use std::io::{self, Read};
use std::path::Path;

use backedge_text::MAX_SOURCE_BYTES;

use super::{Failure, bitcode};

pub struct Input {
    /// What messages call it.
    pub name: String,
    /// As text, even if it came as bitcode.
    pub source: Vec<u8>,
    /// The LLVM that wrote it, if it came as bitcode.
    pub llvm_version: Option<u32>,
}

impl Input {
    /// `-` is standard input.
    pub fn read(path: &Path) -> Result<Self, Failure> {
        let name = if path == Path::new("-") { "<stdin>".into() } else { path.to_string_lossy().into_owned() };
        let source = read_input(path).map_err(|error| Failure::new(format!("cannot read {name}: {error}")))?;
        if !bitcode::is_bitcode(&source) {
            return Ok(Self { name, source, llvm_version: None });
        }
        let llvm_version = bitcode::producer_version(&source);
        Ok(Self { name, source: bitcode::disassemble(&source, llvm_version)?, llvm_version })
    }
}

/// Reads at most one byte past the limit, which is enough for the reader to refuse it.
fn read_input(path: &Path) -> io::Result<Vec<u8>> {
    let (mut source, limit) = (Vec::new(), MAX_SOURCE_BYTES as u64 + 1);
    if path == Path::new("-") {
        io::stdin().take(limit).read_to_end(&mut source)?;
    } else {
        let file = std::fs::File::open(path)?;
        source.try_reserve_exact(file.metadata()?.len().min(limit) as usize + 1)?;
        file.take(limit).read_to_end(&mut source)?;
    }
    Ok(source)
}
