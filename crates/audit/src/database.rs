//! Reading `compile_commands.json`.

use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::{fs, io};

use serde::Deserialize;

use super::UserCommand;

#[derive(Deserialize)]
struct Entry {
    directory: PathBuf,
    file: PathBuf,
    arguments: Option<Vec<String>>,
    command: Option<String>,
}

/// The commands of a compilation database, or of the one in a folder, in the order of their files.
pub fn read_database(path: &Path) -> io::Result<Vec<UserCommand>> {
    let path = if path.is_dir() { path.join("compile_commands.json") } else { path.into() };
    let located = |error: &dyn std::fmt::Display| io::Error::other(format!("{}: {error}", path.display()));
    let text = fs::read(&path).map_err(|error| located(&error))?;
    let entries: Vec<Entry> =
        serde_json::from_slice(text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&text)).map_err(|it| located(&it))?;
    let command = |Entry { directory, file, arguments, command }| {
        let words = arguments.or_else(|| shell_words::split(&command?).ok());
        let words = words.ok_or_else(|| located(&format!("the entry for {} has no valid command", file.display())))?;
        let directory = path.with_file_name("").join(directory);
        let words = words.into_iter().map(OsString::from).collect();
        Ok(UserCommand { words, file: Some(directory.join(file)), directory })
    };
    let mut commands = entries.into_iter().map(command).collect::<io::Result<Vec<_>>>()?;
    // Build systems do not keep one order, and shards on different machines must agree.
    commands.sort_by(|a, b| (&a.file, &a.words).cmp(&(&b.file, &b.words)));
    Ok(commands)
}

/// One of several parts of a database, written `I/N` with `I` from 1 to `N`.
#[derive(Clone, Copy, Debug)]
pub struct Shard {
    number: NonZeroUsize,
    count: NonZeroUsize,
}

impl Shard {
    pub fn of(self, commands: Vec<UserCommand>) -> Vec<UserCommand> {
        commands.into_iter().skip(self.number.get() - 1).step_by(self.count.get()).collect()
    }
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let shard =
            |(number, count): (&str, &str)| Some(Self { number: number.parse().ok()?, count: count.parse().ok()? });
        text.split_once('/').and_then(shard).filter(|it| it.number <= it.count).ok_or("write I/N, with I from 1 to N")
    }
}
