//! The module that a command works on.

use std::fs::File;
use std::io::{self, Read};
use std::num::NonZeroUsize;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::Mutex;
use std::thread;

use backedge_text::MAX_SOURCE_BYTES;

use super::{Failure, bitcode};

/// A smaller share of a file is not worth a thread.
const MIN_SHARE_BYTES: usize = 1 << 19;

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
        Self::read_on(path, NonZeroUsize::MIN)
    }

    pub fn read_on(path: &Path, threads: NonZeroUsize) -> Result<Self, Failure> {
        let name = if path == Path::new("-") { "<stdin>".into() } else { path.to_string_lossy().into_owned() };
        let source = read_input(path, threads).map_err(|error| Failure::new(format!("cannot read {name}: {error}")))?;
        if !bitcode::is_bitcode(&source) {
            return Ok(Self { name, source, llvm_version: None });
        }
        let llvm_version = bitcode::producer_version(&source);
        Ok(Self { name, source: bitcode::disassemble(&source, llvm_version)?, llvm_version })
    }
}

/// Reads at most one byte past the limit, which is enough for the reader to refuse it.
fn read_input(path: &Path, threads: NonZeroUsize) -> io::Result<Vec<u8>> {
    let (mut source, limit) = (Vec::new(), MAX_SOURCE_BYTES as u64 + 1);
    if path == Path::new("-") {
        io::stdin().take(limit).read_to_end(&mut source)?;
        return Ok(source);
    }
    let file = File::open(path)?;
    let size = file.metadata()?.len().min(limit) as usize;
    if size > MIN_SHARE_BYTES {
        return read_in_shares(&file, size, size.div_ceil(threads.get()).max(MIN_SHARE_BYTES));
    }
    // A pipe has no size.
    file.take(limit).read_to_end(&mut source)?;
    Ok(source)
}

/// Most of the time goes on faults for fresh pages, which threads can take side by side.
fn read_in_shares(file: &File, size: usize, share: usize) -> io::Result<Vec<u8>> {
    let mut source = vec![0; size];
    let shares = Mutex::new(source.chunks_mut(MIN_SHARE_BYTES / 2).zip((0..).step_by(MIN_SHARE_BYTES / 2)));
    let read =
        || std::iter::from_fn(|| shares.lock().ok()?.next()).try_for_each(|(bytes, at)| file.read_exact_at(bytes, at));
    thread::scope(|scope| {
        let spawn = |_| thread::Builder::new().spawn_scoped(scope, read).ok();
        let others: Vec<_> = (1..size.div_ceil(share)).filter_map(spawn).collect();
        read().and(others.into_iter().try_for_each(|other| other.join().expect("reading does not panic")))
    })?;
    Ok(source)
}
