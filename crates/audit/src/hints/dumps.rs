//! Reading what `-print-changed` writes, as it comes, into events.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::remarks::Remark;
use crate::pipeline::Pipeline;
use crate::session::Line;

pub enum Event<'e> {
    /// A pass has run on these functions or on one of their loops, or on the module if there are none.
    Ran {
        pass: &'e Arc<str>,
        functions: &'e [&'e str],
    },
    /// The IR as the pass that comes next found it.
    Before(&'e str),
    /// The IR as the pass that has just run left it.
    After {
        pass: &'e Arc<str>,
        ir: &'e str,
    },
    /// A pass has deleted the loop or the group of functions that it ran on, so LLVM prints nothing.
    Invalidated(&'e Arc<str>),
    Remark(Remark),
}

enum Section {
    None,
    Before,
    After(Arc<str>),
}

pub struct DumpReader<'p> {
    pipeline: &'p Pipeline,
    /// The names of the passes by their classes.
    names: FxHashMap<String, Arc<str>>,
    section: Section,
    /// The functions of the current dump. The rest of a module is not kept.
    ir: String,
    in_function: bool,
}

impl<'p> DumpReader<'p> {
    pub fn new(pipeline: &'p Pipeline) -> Self {
        Self { pipeline, names: FxHashMap::default(), section: Section::None, ir: String::new(), in_function: false }
    }

    pub fn read(&mut self, line: &str, handle: &mut impl FnMut(Event)) -> Line {
        if self.in_function || line.starts_with("define ") {
            self.in_function = !line.starts_with('}');
            if !matches!(self.section, Section::None) {
                self.ir += line;
            }
        } else if let Some(title) = line.strip_prefix("*** IR ").and_then(|it| it.trim_end().strip_suffix(" ***")) {
            self.finish(handle);
            self.start(title, handle);
        } else if let Some(remark) = Remark::parse(line) {
            self.finish(handle);
            handle(Event::Remark(remark));
        } else if ["error", "ERROR", "Assertion"].iter().any(|word| line.contains(word)) && !line.contains('@') {
            return Line::Message;
        }
        Line::Taken
    }

    /// Ends the current dump.
    pub fn finish(&mut self, handle: &mut impl FnMut(Event)) {
        match std::mem::replace(&mut self.section, Section::None) {
            Section::None => {}
            Section::Before => handle(Event::Before(&self.ir)),
            Section::After(pass) => handle(Event::After { pass: &pass, ir: &self.ir }),
        }
        self.ir.clear();
    }

    fn start(&mut self, title: &str, handle: &mut impl FnMut(Event)) {
        if title.starts_with("Dump Before ") {
            self.section = Section::Before;
        } else if let Some(class) = title.strip_prefix("Pass ").and_then(|it| it.strip_suffix(" invalidated")) {
            if !class.contains("PassManager") && !class.contains("Adaptor") && !class.contains("RepeatedPass") {
                handle(Event::Invalidated(&self.name_of(class)));
            }
        } else if let Some((class, unit)) = title.strip_prefix("Dump After ").and_then(|it| it.split_once(" on ")) {
            let pass = self.name_of(class);
            let silent = unit.strip_suffix(" omitted because no change").or(unit.strip_suffix(" filtered out"));
            handle(Event::Ran { pass: &pass, functions: &functions_in(silent.unwrap_or(unit)) });
            if silent.is_none() {
                self.section = Section::After(pass);
            }
        }
    }

    fn name_of(&mut self, class: &str) -> Arc<str> {
        if !self.names.contains_key(class) {
            self.names.insert(class.into(), self.pipeline.name_of(class).into());
        }
        self.names[class].clone()
    }
}

/// Before LLVM 18 a loop is named without its function, and gives a name that no function is known by.
fn functions_in(unit: &str) -> Vec<&str> {
    match (unit.split_once(" in function "), unit.strip_prefix('(').and_then(|it| it.strip_suffix(')'))) {
        _ if unit == "[module]" => Vec::new(),
        (Some((_, function)), _) if unit.starts_with("loop %") => vec![function],
        (_, Some(group)) => group.split(", ").collect(),
        _ => vec![unit],
    }
}
