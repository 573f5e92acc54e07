//! Writing a file whole or not at all.

use std::fs;
use std::io::{self, BufWriter, Seek, Write};
use std::path::{Path, PathBuf};

use backedge_toolchain::process::create_temporary;
use tempfile::NamedTempFile;

use super::Failure;

const BUFFER_BYTES: usize = 1 << 18;
/// These may lead to a plain file, which its owner still has open.
const OPEN_FILES: [&str; 4] = ["/dev/fd", "/dev/stderr", "/dev/stdout", "/proc/self/fd"];
/// Opened afresh, these would have a position of their own, and what else we print would go over their text.
const STANDARD_OUTPUT: [&str; 4] = ["-", "/dev/stdout", "/dev/fd/1", "/proc/self/fd/1"];
const STANDARD_ERROR: [&str; 3] = ["/dev/stderr", "/dev/fd/2", "/proc/self/fd/2"];
/// As many as Linux follows.
const MAX_LINKS: usize = 40;

pub fn write_whole(path: &Path, contents: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<(), Failure> {
    let mut draft = Draft::new(path, 0)?;
    let written = contents(draft.out());
    draft.publish(written)
}

/// An output that nobody sees until it is published, and that leaves no trace if it is dropped.
pub struct Draft<'p> {
    path: &'p Path,
    place: Place,
}

enum Place {
    /// For standard output (`-`), a device or a pipe.
    Memory(Vec<u8>),
    /// A new file, which will take the place of `target`.
    File { file: BufWriter<NamedTempFile>, target: PathBuf },
}

impl<'p> Draft<'p> {
    /// The size is a guess.
    pub fn new(path: &'p Path, size: usize) -> Result<Self, Failure> {
        let old = fs::metadata(path).ok();
        let is_stream = |old: &fs::Metadata| !old.is_file() || OPEN_FILES.iter().any(|name| path.starts_with(name));
        let place = match path == "-" || old.as_ref().is_some_and(is_stream) {
            true => Place::Memory(Vec::with_capacity(size)),
            false => new_file(path, old, size).map_err(|error| failure(path, &error))?,
        };
        Ok(Self { path, place })
    }

    pub fn out(&mut self) -> &mut (dyn Write + Send) {
        match &mut self.place {
            Place::Memory(text) => text,
            Place::File { file, .. } => file,
        }
    }

    /// `written` is how writing to [`out`](Self::out) went.
    pub fn publish(self, written: io::Result<()>) -> Result<(), Failure> {
        let published = written.and_then(|()| match self.place {
            Place::Memory(text) if STANDARD_OUTPUT.iter().any(|&name| self.path == name) => {
                io::stdout().write_all(&text).and_then(|()| io::stdout().flush())
            }
            Place::Memory(text) if STANDARD_ERROR.iter().any(|&name| self.path == name) => {
                io::stderr().write_all(&text)
            }
            Place::Memory(text) => fs::OpenOptions::new().append(true).open(self.path)?.write_all(&text),
            Place::File { mut file, target } => {
                // This gives back what was set aside and not used.
                let size = file.stream_position()?;
                file.get_ref().as_file().set_len(size)?;
                file.into_inner()?.persist(target).map(drop).map_err(|failed| failed.error)
            }
        });
        published.map_err(|error| failure(self.path, &error))
    }
}

fn new_file(path: &Path, old: Option<fs::Metadata>, size: usize) -> io::Result<Place> {
    // A symbolic link stays, and what it points to is replaced.
    let follow = |link: &PathBuf| Some(link.parent()?.join(link.read_link().ok()?));
    let target = std::iter::successors(Some(std::path::absolute(path)?), follow).take(MAX_LINKS + 1).last();
    let target = target.filter(|it| !it.is_symlink()).ok_or(rustix::io::Errno::LOOP)?;
    let folder = target.parent().unwrap_or(&target);
    let file = tempfile::Builder::new().prefix(".backedge").make_in(folder, create_temporary)?;
    if let Some(old) = old {
        file.as_file().set_permissions(old.permissions())?;
    }
    #[cfg(target_os = "linux")]
    reserve(file.as_file(), size);
    Ok(Place::File { file: BufWriter::with_capacity(BUFFER_BYTES, file), target })
}

/// With its blocks set aside, ext4 writes and replaces a file faster. Elsewhere that may mean filling it with zeros.
#[cfg(target_os = "linux")]
fn reserve(file: &fs::File, size: usize) {
    const EXT4: rustix::fs::FsWord = 0xef53;
    if size > BUFFER_BYTES && rustix::fs::fstatfs(file).is_ok_and(|system| system.f_type == EXT4) {
        _ = rustix::fs::fallocate(file, rustix::fs::FallocateFlags::KEEP_SIZE, 0, size as u64);
    }
}

fn failure(path: &Path, error: &io::Error) -> Failure {
    match error.kind() {
        io::ErrorKind::BrokenPipe => Failure::silent(),
        _ if path == Path::new("-") => Failure::new(format!("cannot write to standard output: {error}")),
        _ => Failure::new(format!("cannot write {}: {error}", path.display())),
    }
}
