//! Running the first so many passes of a pipeline, to find the one after which a fault appears.

use std::io;
use std::path::PathBuf;

use rustc_hash::FxHashSet;

use crate::scan;
use crate::session::{Line, Session};

/// How many lines of the verifier's complaint are kept.
const MAX_COMPLAINT_LINES: usize = 4;

/// The greatest limit is taken for none, and then no pass is listed.
const NO_LIMIT: usize = i32::MAX as usize - 1;

pub enum Outcome {
    Ir(String),
    /// The compiler crashed or its verifier refused the result, with these words.
    Broken(String),
}

impl Outcome {
    pub fn ir(&self) -> Option<&str> {
        if let Self::Ir(text) = self { Some(text) } else { None }
    }
}

/// One run of one pass.
#[derive(Clone, Default)]
pub struct Blame {
    /// Counted from one. Zero stands for the passes that cannot be skipped.
    pub step: usize,
    /// By its class or its name, as the compiler has it.
    pub pass: Option<String>,
    pub function: Option<String>,
}

impl Blame {
    /// Reads a line such as `BISECT: running pass (6) licm on loop %body in function f`.
    fn read(line: &str, previous: &Self, is_function: impl Fn(&str) -> bool) -> Option<Self> {
        let (step, rest) = line.strip_prefix("BISECT: running pass (")?.split_once(") ")?;
        let (pass, unit) = rest.trim_end().split_once(" on ")?;
        // LLVM 16 names a loop by its header alone, in a line that follows one about the loop's function.
        let is_loop = previous.function.is_some() && !is_function(unit);
        let function = match unit.split_once(" in function ") {
            Some((_, function)) => Some(function.into()),
            None if unit.starts_with(['[', '(']) => None,
            None if is_loop => previous.function.clone(),
            None => Some(unit.into()),
        };
        Some(Self { step: step.parse().ok()?, pass: Some(pass.into()), function })
    }
}

pub struct Runs<'a> {
    pub session: &'a Session<'a>,
    path: PathBuf,
    functions: FxHashSet<String>,
}

impl<'a> Runs<'a> {
    pub fn new(session: &'a Session, input: &str) -> io::Result<Self> {
        Ok(Self { session, path: session.file(input)?, functions: scan::bodies(input).map(|it| it.name).collect() })
    }

    pub fn all(&self) -> io::Result<Outcome> {
        Ok(self.run(None)?.0)
    }

    pub fn first(&self, steps: usize) -> io::Result<Outcome> {
        Ok(self.run(Some(steps))?.0)
    }

    /// Also returns the last pass that ran, if there is a limit.
    fn run(&self, limit: Option<usize>) -> io::Result<(Outcome, Blame)> {
        let flags = limit.map(|limit| format!("-opt-bisect-limit={limit}"));
        let job = self
            .session
            .compilation
            .optimizing(&self.path, flags)
            .without(&["-disable-llvm-verifier", "-disable-verify"]);
        let (mut last, mut complaint, mut has_crashed, mut has_refused) = (Blame::default(), Vec::new(), false, false);
        let output = self.session.stream(&job, |line| {
            if line.starts_with("BISECT: ") {
                last = Blame::read(line, &last, |name| self.functions.contains(name)).unwrap_or_else(|| last.clone());
                return Line::Taken;
            }
            // A fatal error other than the verifier's is a refusal of the command, though it also ends in a stack dump.
            let is_fatal = line.contains("LLVM ERROR: ") || line.contains("error in backend: ");
            has_refused |= is_fatal && !line.contains("Broken ");
            has_crashed |= is_fatal || line.starts_with("PLEASE submit") || line.starts_with("Stack dump");
            let is_aside = line.starts_with("remark: ") || line.starts_with("warning: ");
            if !has_crashed && !is_aside && complaint.len() < MAX_COMPLAINT_LINES {
                complaint.push(line.to_owned());
            }
            Line::Message
        });
        match output {
            // `debugify` writes the file's name into the module, and a report must not change with it.
            Ok(text) => Ok((Outcome::Ir(text.replace(&*self.path.to_string_lossy(), "module.ll")), last)),
            Err(error) if has_crashed && !has_refused && error.kind() != io::ErrorKind::TimedOut => {
                let status = error.to_string().lines().next().unwrap_or_default().to_owned();
                Ok((Outcome::Broken(if complaint.is_empty() { status } else { complaint.concat() }), last))
            }
            Err(error) => Err(error),
        }
    }

    /// For each fault of the whole pipeline, a pass before which it is absent and after which it is there.
    ///
    /// `recur` says for each of some faults how it shows in an outcome, if it does. Faults share runs while they can.
    pub fn bisect<F>(
        &self,
        faults: Vec<F>,
        recur: impl Fn(&Outcome, &[&F]) -> Vec<Option<F>>,
    ) -> io::Result<Vec<(Blame, F)>> {
        if faults.is_empty() {
            return Ok(Vec::new());
        }
        // The least number of passes that may show the faults, and the last pass of a run that does.
        let (mut pending, mut blamed) = (vec![(0, self.run(Some(NO_LIMIT))?.1, faults)], Vec::new());
        while let Some((least, guilty, faults)) = pending.pop() {
            if least >= guilty.step {
                blamed.extend(faults.into_iter().map(|fault| (guilty.clone(), fault)));
                continue;
            }
            let middle = least.midpoint(guilty.step);
            let (outcome, last) = self.run(Some(middle))?;
            let (mut earlier, mut later) = (Vec::new(), Vec::new());
            for (shown, fault) in recur(&outcome, &faults.iter().collect::<Vec<_>>()).into_iter().zip(faults) {
                match shown {
                    Some(shown) => earlier.push(shown),
                    None => later.push(fault),
                }
            }
            pending.extend(
                [(middle + 1, guilty, later), (least, last, earlier)].into_iter().filter(|it| !it.2.is_empty()),
            );
        }
        Ok(blamed)
    }
}
