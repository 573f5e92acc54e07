//! Any bytes give an error that has a place in them, or a module whose text reads back to the same text.
#![no_main]

use backedge_fuzz::{optimize, reprint};
use backedge_passes::pipeline::Pipeline;

libfuzzer_sys::fuzz_target!(|source: &[u8]| {
    match optimize(source, &Pipeline::default()) {
        Ok(text) => assert!(reprint(&text) == text, "the output changes when it is read and written again"),
        Err(error) => {
            let line = source.split(|&byte| byte == b'\n').nth(error.line - 1);
            assert!(line.is_some_and(|line| error.column <= line.len() + 1), "there is no such place: {error}");
        }
    }
});
