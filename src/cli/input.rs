//! The module that a command works on.

use std::fs::File;
use std::io::{self, Read};
use std::os::unix::fs::FileExt;
use std::path::Path;

use backedge_text::{MAX_SOURCE_BYTES, Team};

use super::{Failure, bitcode};

/// How much of a file one thread reads at a time.
const SHARE_BYTES: usize = 1 << 18;
const HUGE_PAGE_BYTES: usize = 2 << 20;

pub struct Input {
    /// What messages call it.
    pub name: String,
    /// As text, even if it came as bitcode.
    pub source: Vec<u8>,
    /// The LLVM that wrote it, if it came as bitcode.
    pub llvm_version: Option<u32>,
}

impl Input {
    /// `None` unless it is a plain file.
    pub fn size(path: &Path) -> Option<usize> {
        path.metadata().ok().filter(|it| it.is_file() && path != "-")?.len().try_into().ok()
    }

    /// `-` is standard input.
    pub fn read(path: &Path) -> Result<Self, Failure> {
        Self::read_on(path, &Team::ALONE)
    }

    pub fn read_on(path: &Path, team: &Team) -> Result<Self, Failure> {
        let name = if path == Path::new("-") { "<stdin>".into() } else { path.to_string_lossy().into_owned() };
        let source = read_input(path, team).map_err(|error| Failure::new(format!("cannot read {name}: {error}")))?;
        if !bitcode::is_bitcode(&source) {
            return Ok(Self { name, source, llvm_version: None });
        }
        let llvm_version = bitcode::producer_version(&source);
        Ok(Self { name, source: bitcode::disassemble(&source, llvm_version)?, llvm_version })
    }
}

/// Reads at most one byte past the limit, which is enough for the reader to refuse it.
fn read_input(path: &Path, team: &Team) -> io::Result<Vec<u8>> {
    let (mut source, limit) = (Vec::new(), MAX_SOURCE_BYTES + 1);
    match Input::size(path) {
        Some(size @ SHARE_BYTES..) => {
            let (file, starts) = (File::open(path)?, (0..).step_by(SHARE_BYTES));
            source = zeroed(size.min(limit), team);
            let read =
                team.map(source.chunks_mut(SHARE_BYTES).zip(starts), |(share, at)| file.read_exact_at(share, at));
            read.into_iter().collect::<io::Result<()>>()?;
        }
        _ if path == "-" => _ = io::stdin().take(limit as u64).read_to_end(&mut source)?,
        _ => _ = File::open(path)?.take(limit as u64).read_to_end(&mut source)?,
    }
    Ok(source)
}

/// Most of the time goes on faults for fresh pages, which threads can take side by side. The allocator would take them
/// all on one.
fn zeroed(size: usize, team: &Team) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(size);
    team.map(bytes.spare_capacity_mut().chunks_mut(HUGE_PAGE_BYTES), |page| _ = page[page.len() - 1].write(0));
    bytes.resize(size, 0);
    bytes
}
