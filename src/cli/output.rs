//! Writing a file whole or not at all.

use std::fs;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use backedge_toolchain::process::create_temporary;

use super::Failure;

const BUFFER_BYTES: usize = 1 << 18;

/// Writes to standard output for `-`, straight into a device or a pipe, and otherwise to a new file that then takes
/// the old one's place.
pub fn write_whole(path: &Path, contents: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<(), Failure> {
    let send = |sink: &mut dyn Write| {
        let mut buffered = BufWriter::with_capacity(BUFFER_BYTES, sink);
        contents(&mut buffered).and_then(|()| buffered.flush())
    };
    let result = match fs::metadata(path) {
        _ if path == Path::new("-") => send(&mut io::stdout().lock()),
        // `/dev/stdout` may lead to a plain file, which its owner still has open.
        Ok(existing) if !existing.is_file() || path.starts_with("/dev/fd") || path == Path::new("/dev/stdout") => {
            fs::OpenOptions::new().append(true).open(path).and_then(|mut device| send(&mut device))
        }
        existing => replace(path, existing.ok(), send),
    };
    result.map_err(|error| match error.kind() {
        io::ErrorKind::BrokenPipe => Failure::silent(),
        _ => Failure::new(format!("cannot write {}: {error}", path.display())),
    })
}

fn replace(
    path: &Path,
    old: Option<fs::Metadata>,
    send: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    // A symbolic link stays, and what it points to is replaced.
    let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
    let folder = path.parent().unwrap_or(&path);
    let mut file = tempfile::Builder::new().prefix(".backedge").make_in(folder, create_temporary)?;
    send(file.as_file_mut())?;
    if let Some(old) = old {
        file.as_file().set_permissions(old.permissions())?;
    }
    file.persist(&path).map(drop).map_err(|failed| failed.error)
}
