//! What can go wrong.

use backedge_text::ParseError;

/// Why there is no result.
#[derive(Debug)]
#[non_exhaustive]
pub enum Error {
    /// The list of passes is not valid.
    Pipeline(String),
    /// The input is not valid IR.
    #[non_exhaustive]
    Input {
        /// Counted from one.
        line: usize,
        /// Counted from one, in bytes.
        column: usize,
        /// What is wrong there.
        message: String,
    },
    /// A pass has failed, crashed or left invalid IR, as this log says.
    Pass(String),
}

impl std::fmt::Display for Error {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Pipeline(message) | Self::Pass(message) => f.write_str(message.trim_end()),
            Self::Input { line, column, message } => write!(f, "{line}:{column}: {message}"),
        }
    }
}

impl std::error::Error for Error {}

impl Error {
    pub(super) fn in_input(ParseError { line, column, message, .. }: ParseError) -> Self {
        Self::Input { line, column, message }
    }
}
