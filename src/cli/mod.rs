//! The command line.

mod arguments;
mod audit;
mod bitcode;
mod cc;
mod check;
mod gate;
mod input;
mod opt;
mod output;
mod run;
mod tables;

use std::process::ExitCode;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use arguments::Command;
use backedge_text::ParseError;

pub fn run() -> Result<ExitCode, Failure> {
    match arguments::parse(std::env::args_os())? {
        Command::Audit(arguments) => Ok(gate::exit_code(audit::run(&arguments))),
        Command::Check(arguments) => Ok(gate::exit_code(check::run(&arguments))),
        Command::Cc(arguments) => cc::run(&arguments),
        Command::Completions { shell } => {
            output::write_whole("-".as_ref(), |out| out.write_all(&arguments::completions(shell)))
                .map(|()| ExitCode::SUCCESS)
        }
        Command::Opt(arguments) => opt::run(&arguments).map(|()| ExitCode::SUCCESS),
        Command::Plugin { compiler } => cc::print_plugin(&compiler).map(|()| ExitCode::SUCCESS),
        Command::ServePlugin { protocol } => Ok(backedge_cc::serve(&protocol).map(|()| ExitCode::SUCCESS)?),
        Command::Run(arguments) => run::run(&arguments),
    }
}

/// What is printed on standard error before exiting with status 1.
pub struct Failure(String);

impl Failure {
    fn new(message: impl std::fmt::Display) -> Self {
        Self(format!("error: {message}\n"))
    }

    /// For an error that has been reported already.
    fn silent() -> Self {
        Self(String::new())
    }

    /// An error in the input: `file:line:column` as compilers write it, and the line with a mark under the place.
    fn in_input(file: &str, error: &ParseError) -> Self {
        let (line, mark) = (error.excerpt.concat(), error.excerpt[0].len());
        let snippet =
            Snippet::source(&line).line_start(error.line).annotation(AnnotationKind::Primary.span(mark..mark));
        let excerpt = Renderer::plain().render(&[Group::with_level(Level::ERROR).element(snippet)]);
        Self(format!("{file}:{}:{}: error: {}\n{excerpt}\n", error.line, error.column, error.message))
    }
}

impl From<std::io::Error> for Failure {
    fn from(error: std::io::Error) -> Self {
        Self::new(error)
    }
}

impl std::fmt::Display for Failure {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}
