//! A small C project in a folder of its own.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::{Ran, cc_command, run, with_shared_cache};

pub const JAMMED: &str = "void rows(int n, int m, const float *a, float *y) {\n#pragma unroll_and_jam(2)\n  \
    for (int i = 0; i < n; i++) {\n    float s = 0;\n    for (int j = 0; j < m; j++) s += a[i * m + j];\n    y[i] = s;\n  }\n}\n";
pub const REFUSED: &str = "int total(const int *a, int n) {\n  int s = 0;\n#pragma clang loop unroll(full)\n  \
    for (int i = 0; i < n; i++) s += a[i];\n  return s;\n}\n";
pub const MAIN: &str = "#include <stdio.h>\nvoid rows(int, int, const float *, float *);\nint main(void) {\n  \
    float a[6] = {1, 2, 3, 4, 5, 6}, y[3];\n  rows(3, 2, a, y);\n  printf(\"%g %g %g\\n\", y[0], y[1], y[2]);\n}\n";
pub const APPLIED: &str = "#pragma unroll_and_jam(2): applied: jammed 2";

/// A folder to work in, and another for temporary files, which must stay empty.
pub struct Project {
    pub folder: tempfile::TempDir,
    pub temporary: tempfile::TempDir,
}

impl Project {
    pub fn new() -> Self {
        let project = Self { folder: tempfile::tempdir().unwrap(), temporary: tempfile::tempdir().unwrap() };
        for (name, text) in [("jammed.c", JAMMED), ("refused.c", REFUSED), ("main.c", MAIN)] {
            project.write(name, text);
        }
        project
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, text: impl AsRef<[u8]>) {
        fs::write(self.path(name), text).unwrap();
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    pub fn script(&self, name: &str, text: &str) {
        // A shell writes it, as a file that this process has open for writing may be too busy to run.
        self.run(Command::new("sh").args(["-c", "cat >\"$0\"", name]), &format!("#!/bin/sh\n{text}\n")).success();
        fs::set_permissions(self.path(name), fs::Permissions::from_mode(0o755)).unwrap();
    }

    pub fn prepare<'a>(&self, command: &'a mut Command) -> &'a mut Command {
        with_shared_cache(command).current_dir(&self.folder).env("TMPDIR", self.temporary.path())
    }

    pub fn run(&self, command: &mut Command, input: &str) -> Ran {
        let ran = run(self.prepare(command), input);
        assert_eq!(names_in(self.temporary.path()), [""; 0], "{command:?} has left temporary files");
        ran
    }

    pub fn cc(&self, line: &str) -> Ran {
        self.run(cc_command().args(line.split(' ')), "")
    }

    pub fn plain(&self, line: &str) -> Ran {
        self.run(Command::new("env").args(line.split(' ')), "")
    }

    #[track_caller]
    pub fn jams(&self, line: &str) -> String {
        let ran = self.cc(&format!("--strict --report-hints {line}"));
        assert!(ran.err.contains(APPLIED), "{line}: {}", ran.err);
        ran.success()
    }

    #[track_caller]
    pub fn expect_right_sums(&self, program: &str) {
        assert_eq!(self.run(&mut Command::new(self.path(program)), "").success(), "3 7 11\n");
    }
}

pub fn names_in(folder: &Path) -> Vec<String> {
    let mut names: Vec<_> =
        fs::read_dir(folder).unwrap().map(|it| it.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}
