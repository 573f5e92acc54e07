//! An error in the input, with its place.

/// How much of a long line is kept on each side of the error.
const CONTEXT_BYTES: usize = 200;

#[derive(Clone, Debug)]
pub struct ParseError {
    pub message: String,
    /// Counted from one.
    pub line: usize,
    /// Counted from one, in bytes.
    pub column: usize,
    /// The text of the line before the error, and from there on.
    pub excerpt: [String; 2],
}

impl std::fmt::Display for ParseError {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}:{}: {}", self.line, self.column, self.message)
    }
}

impl std::error::Error for ParseError {}

/// An error whose line has not been worked out yet.
pub(crate) struct Fault(Box<(usize, String)>);

pub(crate) type Parsed<T> = Result<T, Fault>;

impl Fault {
    #[cold]
    pub fn new(offset: usize, message: impl Into<String>) -> Self {
        Self(Box::new((offset, message.into())))
    }

    pub fn locate(self, source: &[u8]) -> ParseError {
        let (offset, message) = *self.0;
        let (before, after) = source.split_at(offset.min(source.len()));
        let head = &before[memchr::memrchr(b'\n', before).map_or(0, |newline| newline + 1)..];
        let tail = &after[..memchr::memchr2(b'\n', b'\r', after).unwrap_or(after.len())];
        let parts = [&head[head.len().saturating_sub(CONTEXT_BYTES)..], &tail[..tail.len().min(CONTEXT_BYTES)]];
        ParseError {
            message,
            line: memchr::memchr_iter(b'\n', before).count() + 1,
            column: head.len() + 1,
            excerpt: parts.map(|part| String::from_utf8_lossy(part).into_owned()),
        }
    }
}
