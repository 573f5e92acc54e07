//! Runs every `.ll` file under `tests/cases`. `CASES=licm cargo test --test cases` runs those whose path holds `licm`.
//!
//! A case has `; ARGS:` for the flags, `; CHECK…:` lines for the output and `; STDERR…:` lines for the messages (see
//! `support/check.rs`), and `; EXIT:` unless that is zero. With `; PRINTS:`, LLVM also runs it, before and after.

mod support;

use std::path::{Path, PathBuf};

use support::check::check;
use support::{Ran, check_each, llvm, opt};

struct Case {
    path: PathBuf,
    text: String,
}

impl Case {
    fn header(&self, key: &str) -> Option<&str> {
        self.text.lines().find_map(|line| line.strip_prefix("; ")?.strip_prefix(key)?.strip_prefix(':')).map(str::trim)
    }

    fn run(&self) -> Ran {
        opt(&self.header("ARGS").unwrap_or_default().split_whitespace().collect::<Vec<_>>(), &self.text)
    }
}

fn for_each_case(test: impl Fn(&Case, &Ran) -> Result<(), String> + Sync) {
    let list =
        |folder: &Path| std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect::<Vec<_>>();
    let wanted = std::env::var("CASES").unwrap_or_default();
    let paths = list(Path::new("tests/cases")).into_iter().flat_map(|folder| list(&folder));
    let read = |path: PathBuf| Case { text: std::fs::read_to_string(&path).unwrap(), path };
    let cases: Vec<Case> = paths.filter(|path| path.to_string_lossy().contains(&wanted)).map(read).collect();
    check_each(&cases, |case| {
        let ran = case.run();
        test(case, &ran).map_err(|fault| format!("--- {}: {fault}\n{}{}", case.path.display(), ran.err, ran.out))
    });
}

#[test]
fn cases_give_what_they_expect() {
    for_each_case(|case, ran| {
        if ran.status.to_string() != case.header("EXIT").unwrap_or("0") {
            return Err(format!("exit status {}", ran.status));
        }
        match (check(&case.text, "CHECK", &ran.out)?, check(&case.text, "STDERR", &ran.err)?) {
            (0, 0) => Err("it checks nothing".into()),
            (_, 0) if !ran.err.is_empty() => Err("unexpected messages".into()),
            _ => Ok(()),
        }
    });
}

#[test]
#[ignore = "needs LLVM 22"]
fn llvm_accepts_each_output_and_programs_print_the_same() {
    for_each_case(|case, ran| {
        let verified = llvm("opt", &["-disable-output"], &ran.out);
        if verified.status != 0 || !verified.err.is_empty() {
            return Err(format!("LLVM refuses the output: {}", verified.err));
        }
        let Some(expected) = case.header("PRINTS") else { return Ok(()) };
        // LLVM's own optimizer trusts every fact that was kept, so it can expose a false one.
        for text in [&case.text, &ran.out, &llvm("opt", &["-S", "-O2"], &ran.out).out] {
            let executed = llvm("lli", &["-O0"], text);
            if executed.status != 0 || executed.out.split_whitespace().ne(expected.split_whitespace()) {
                return Err(format!("it prints {:?}, with status {}", executed.out, executed.status));
            }
        }
        Ok(())
    });
}
