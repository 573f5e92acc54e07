//! Remarks, and the YAML that LLVM's viewers read.

use std::fmt::{self, Write};

use backedge_ir::SourceLocation;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RemarkKind {
    Passed,
    Missed,
    Analysis,
}

#[derive(Clone, Debug)]
pub struct Remark {
    pub kind: RemarkKind,
    pub pass: &'static str,
    pub name: &'static str,
    pub function: String,
    pub location: Option<SourceLocation>,
    pub message: String,
}

impl Remark {
    pub fn write_yaml(&self, out: &mut impl Write) -> fmt::Result {
        writeln!(out, "--- !{:?}\nPass:            {}\nName:            {}", self.kind, self.pass, self.name)?;
        if let Some(SourceLocation { file, line, column }) = &self.location {
            writeln!(out, "DebugLoc:        {{ File: {}, Line: {line}, Column: {column} }}", quoted(file))?;
        }
        writeln!(
            out,
            "Function:        {}\nArgs:\n  - String:          {}\n...",
            quoted(&self.function),
            quoted(&self.message)
        )
    }
}

/// LLVM's reader strips only single quotes, so those are used unless the text needs escapes.
fn quoted(text: &str) -> String {
    if !text.contains(char::is_control) {
        return format!("'{}'", text.replace('\'', "''"));
    }
    let escape =
        |c: char| if c.is_control() || c == '"' || c == '\\' { format!("\\x{:02X}", u32::from(c)) } else { c.into() };
    format!("\"{}\"", text.chars().map(escape).collect::<String>())
}
