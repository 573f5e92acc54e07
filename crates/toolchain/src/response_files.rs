//! The words that `@file` stands for, in a command of clang or opt.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::{fs, io};

/// How many response files one command may read. They can name each other.
const MAX_FILES: usize = 1000;

/// Fails on a file in UTF-16, or one whose quotes are not paired, of which LLVM makes something all the same.
pub fn expand(arguments: &[OsString], directory: &Path) -> io::Result<Vec<OsString>> {
    let (mut words, mut pending): (Vec<OsString>, Vec<_>) = (Vec::new(), arguments.iter().rev().cloned().collect());
    let mut files = 0..MAX_FILES;
    while let Some(word) = pending.pop() {
        let file = word.as_bytes().strip_prefix(b"@").map(|name| directory.join(OsStr::from_bytes(name)));
        match file.filter(|file| file.is_file() && files.next().is_some()) {
            Some(file) => {
                // LLVM's quoting is near enough to a shell's, but a carriage return is a space to it.
                let text = String::from_utf8_lossy(&fs::read(&file)?).replace(['\r', '\u{feff}'], " ");
                if text.contains('\0') {
                    return Err(io::Error::other(format!("{}: it is not in UTF-8", file.display())));
                }
                let inner =
                    shell_words::split(&text).map_err(|it| io::Error::other(format!("{}: {it}", file.display())));
                pending.extend(inner?.into_iter().rev().map(OsString::from));
            }
            None => words.push(word),
        }
    }
    Ok(words)
}
