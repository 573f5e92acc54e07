//! What passes have to say.

use std::time::Duration;

use super::{Remark, Verdicts};

/// What running the pipeline had to say, about one function or a whole module.
#[derive(Default)]
pub struct Report {
    /// For standard error.
    pub log: String,
    /// Whether the log holds an error.
    pub failed: bool,
    pub remarks: Vec<Remark>,
    /// What `loop-nest` has explained. It is in the log too.
    pub explanations: Vec<String>,
    /// Files that passes want written: the function's name, an extension, and the contents.
    pub files: Vec<(String, &'static str, String)>,
    /// A count for a pass and a description, with repeats.
    pub statistics: Vec<((&'static str, &'static str), usize)>,
    /// The time of each step of the pipeline, over all threads.
    pub times: Vec<Duration>,
    pub verdicts: Verdicts,
}

impl Report {
    /// Whether it would add nothing to the report of a module.
    pub fn is_empty(&self) -> bool {
        let lengths = [self.log.len(), self.remarks.len(), self.files.len(), self.statistics.len(), self.times.len()];
        !self.failed && lengths == [0; 5]
    }

    pub fn absorb(&mut self, other: Self) {
        self.log += &other.log;
        self.failed |= other.failed;
        self.remarks.extend(other.remarks);
        self.explanations.extend(other.explanations);
        self.files.extend(other.files);
        self.statistics.extend(other.statistics);
        self.times.resize(self.times.len().max(other.times.len()), Duration::ZERO);
        self.times.iter_mut().zip(other.times).for_each(|(total, time)| *total += time);
    }
}
