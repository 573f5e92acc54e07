//! The commands that clang's driver would run, as `-###` prints them. So no flag of the driver needs to be understood.

use std::ffi::OsString;
use std::io;
use std::os::unix::ffi::OsStringExt;
use std::process::Command;

use super::Job;
use crate::process::capture;

pub struct Plan {
    pub jobs: Vec<Job>,
    /// The driver's own warnings.
    pub diagnostics: Vec<u8>,
    /// The driver's version and installation, which `-v` would show.
    pub banner: Vec<u8>,
}

impl Plan {
    /// Asks the driver, which runs nothing. If it rejects the command, the error holds its message.
    pub fn of(driver: &mut Command) -> io::Result<Self> {
        // In front, where a `--` cannot make a file name of it.
        let mut dry_run = Command::new(driver.get_program());
        dry_run.arg("-###").args(driver.get_args()).current_dir(driver.get_current_dir().unwrap_or(".".as_ref()));
        dry_run.envs(driver.get_envs().filter_map(|(name, value)| Some((name, value?))));
        let output = capture(&mut dry_run, &[], None)?;
        let mut plan = Self::parse(&output.stderr);
        plan.jobs.iter_mut().for_each(forget_dry_run);
        // Before version 18 the driver exits with 0 after an error.
        if !output.status.success() || memchr::memmem::find(&plan.diagnostics, b"error: ").is_some() {
            return Err(io::Error::other(String::from_utf8_lossy(&plan.diagnostics).trim_end()));
        }
        Ok(plan)
    }

    fn parse(mut text: &[u8]) -> Self {
        const BANNER: [&[u8]; 6] = [
            b"Target: ",
            b"Thread model: ",
            b"InstalledDir: ",
            b"Configuration file: ",
            b"Build config: ",
            b"System c",
        ];
        let mut plan = Self { jobs: Vec::new(), diagnostics: Vec::new(), banner: Vec::new() };
        while !text.is_empty() {
            let mut words = Vec::new();
            while let Some(word) = quoted_word(&mut text) {
                words.push(word);
            }
            let (line, rest) = text.split_at(memchr::memchr(b'\n', text).map_or(text.len(), |end| end + 1));
            text = rest;
            if !words.is_empty() {
                plan.jobs.push(Job { program: words.remove(0), arguments: words });
            } else if plan.banner.is_empty() && memchr::memmem::find(line, b"clang version ").is_some()
                || BANNER.iter().any(|start| line.starts_with(start))
            {
                plan.banner.extend(line);
            } else if line != b" (in-process)\n" {
                plan.diagnostics.extend(line);
            }
        }
        plan
    }
}

/// The command line that is to be recorded in the output has our flag too.
fn forget_dry_run(job: &mut Job) {
    for index in 1..job.arguments.len() {
        if ["-record-command-line", "-dwarf-debug-flags"].iter().any(|flag| job.arguments[index - 1] == *flag) {
            job.arguments[index] = job.arguments[index].to_string_lossy().replacen(" -###", "", 1).into();
        }
    }
}

/// Takes a space and a word in double quotes, in which a backslash protects the next byte.
fn quoted_word(text: &mut &[u8]) -> Option<OsString> {
    let (mut bytes, mut word) = (text.strip_prefix(b" \"")?.iter(), Vec::new());
    loop {
        match *bytes.next()? {
            b'"' => break,
            b'\\' => word.push(*bytes.next()?),
            byte => word.push(byte),
        }
    }
    *text = bytes.as_slice();
    Some(OsString::from_vec(word))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn separates_jobs_from_warnings_and_keeps_odd_words_whole() {
        let plan = Plan::parse(
            b"Vendor clang version 22.1.0\nTarget: x86_64\nclang: warning: unused\n (in-process)\n \
              \"clang\" \"-cc1\" \"a b\\$\\\"\n.c\" \"\"\n \"ld\" \"-o\" \"a\"\n",
        );
        assert_eq!(plan.jobs[0].arguments, ["-cc1", "a b$\"\n.c", ""]);
        assert_eq!(plan.jobs[1].program, "ld");
        assert_eq!(plan.diagnostics, b"clang: warning: unused\n");
        assert_eq!(plan.banner, b"Vendor clang version 22.1.0\nTarget: x86_64\n");
    }
}
