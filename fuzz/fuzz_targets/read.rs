//! Any bytes give an error that has a place in them, or a module whose text reads back to the same text.
#![no_main]

use backedge_driver::Pipeline;
use backedge_fuzz::{optimize, reprint};

libfuzzer_sys::fuzz_target!(|source: &[u8]| {
    match optimize(source, &Pipeline::default()) {
        Ok(text) => {
            assert!(lines(&reprint(&text)).eq(lines(&text)), "the output changes when it is read and written again")
        }
        Err(error) => {
            let line = source.split(|&byte| byte == b'\n').nth(error.line - 1);
            assert!(line.is_some_and(|line| error.column <= line.len() + 1), "there is no such place: {error}");
        }
    }
});

/// Blank lines part the kinds of item, and so depend on whether metadata was written in place.
fn lines(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split(|&byte| byte == b'\n').filter(|line| !line.is_empty())
}
