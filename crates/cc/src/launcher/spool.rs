//! A pipe can be read only once, but a second run may need what came through it.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, Read, Seek};
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use rustix::io::{FdFlags, fcntl_setfd};

/// Files without names, which the compiler inherits and which go when it ends.
#[derive(Default)]
pub struct Spools(Vec<File>);

impl Spools {
    /// Returns a path at which all that was in the stream can be read, any number of times.
    pub fn keep(&mut self, stream: &mut impl Read) -> io::Result<PathBuf> {
        let file = self.0.push_mut(tempfile::tempfile()?);
        io::copy(stream, file)?;
        file.rewind()?;
        fcntl_setfd(&file, FdFlags::empty())?;
        Ok(format!("/dev/fd/{}", file.as_raw_fd()).into())
    }

    /// The argument, with a file in place of a response file that is a pipe.
    pub fn settle(&mut self, argument: &OsStr) -> io::Result<OsString> {
        let is_pipe = |path: &&Path| path.metadata().is_ok_and(|it| !it.is_file() && !it.is_dir());
        match argument.as_bytes().strip_prefix(b"@").map(|name| Path::new(OsStr::from_bytes(name))).filter(is_pipe) {
            Some(pipe) => Ok(format!("@{}", self.keep(&mut File::open(pipe)?)?.display()).into()),
            None => Ok(argument.into()),
        }
    }
}
