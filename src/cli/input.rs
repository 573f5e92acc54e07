//! The module that a command works on.

use std::fs::File;
use std::io::{self, Read};
use std::os::unix::fs::FileExt;
use std::path::Path;

use backedge_text::{MAX_SOURCE_BYTES, Team};

use super::{Failure, bitcode};

/// A smaller file is read by one thread.
const MIN_SHARED_BYTES: usize = 1 << 18;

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
        // Most of the time goes on faults for fresh pages. With one long share each, threads do not meet on a huge page.
        Some(size @ MIN_SHARED_BYTES..) => {
            source = vec![0; size.min(limit)];
            let share_bytes = source.len().div_ceil(team.size().get());
            let (file, starts) = (File::open(path)?, (0..).step_by(share_bytes));
            let read =
                team.map(source.chunks_mut(share_bytes).zip(starts), |(share, at)| file.read_exact_at(share, at));
            read.into_iter().collect::<io::Result<()>>()?;
        }
        _ if path == "-" => _ = io::stdin().take(limit as u64).read_to_end(&mut source)?,
        _ => _ = File::open(path)?.take(limit as u64).read_to_end(&mut source)?,
    }
    Ok(source)
}
